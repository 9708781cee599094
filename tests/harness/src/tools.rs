//! Fetches Kafka's jars and builds the test clients, once, under target/.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex};

use crate::{LATEST, output, repository, scratch};

fn cache(name: &str) -> PathBuf {
    let folder = repository().join("target/harness");
    std::fs::create_dir_all(&folder).unwrap();
    folder.join(name)
}

fn clients(language: &str) -> PathBuf {
    repository().join("tests/clients").join(language)
}

fn jars(version: &str) -> String {
    jars_of("java", &format!("kafka-{version}"), version)
}

/// Those that the pom in this folder of tests/clients lists, cached under this name.
fn jars_of(client: &str, name: &str, version: &str) -> String {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    let folder = cache(name);
    let pom = clients(client).join("pom.xml");
    if std::fs::read(folder.join("pom.xml")).ok() != std::fs::read(&pom).ok() {
        std::fs::remove_dir_all(&folder).ok();
        let options = [
            format!("-Dkafka={version}"),
            format!("-DoutputDirectory={}", folder.display()),
        ];
        output(
            Command::new("mvn")
                .args(["-q", "-B", "dependency:copy-dependencies", "-f"])
                .arg(&pom)
                .args(options),
        );
        std::fs::copy(pom, folder.join("pom.xml")).unwrap();
    }
    format!("{}/*", folder.display())
}

/// The same as `java`, but it logs to this file in the layout that Kafka ships with.
pub fn java_logging_to(version: &str, file: &Path) -> Command {
    static LOGGER: LazyLock<String> = LazyLock::new(|| {
        let folder = cache("reload4j");
        for artifact in [
            "ch.qos.reload4j:reload4j:1.2.25",
            "org.slf4j:slf4j-reload4j:1.7.36",
        ] {
            output(
                Command::new("mvn")
                    .args(["-q", "-B", "dependency:copy"])
                    .arg(format!("-Dartifact={artifact}"))
                    .arg(format!("-DoutputDirectory={}", folder.display())),
            );
        }
        format!("{}/*", folder.display())
    });
    let settings = scratch().join("log4j.properties");
    let lines = [
        "log4j.rootLogger=INFO, file",
        "log4j.appender.file=org.apache.log4j.FileAppender",
        &format!("log4j.appender.file.File={}", file.display()),
        "log4j.appender.file.layout=org.apache.log4j.PatternLayout",
        "log4j.appender.file.layout.ConversionPattern=[%d] %p %m (%c)%n",
    ];
    std::fs::write(&settings, lines.join("\n")).unwrap();
    let mut java = java_with_logger(version, &LOGGER);
    java.arg(format!("-Dlog4j.configuration=file:{}", settings.display()));
    java
}

/// `java` with one Kafka version's jars, and with the latest, the classes of tests/clients/java.
pub fn java(version: &str) -> Command {
    let logger = cache(&format!("kafka-{version}/slf4j-simple-1.7.36.jar"));
    java_with_logger(version, &logger.display().to_string())
}

/// The logger goes first, since older versions bring another that would win and print nothing.
fn java_with_logger(version: &str, logger: &str) -> Command {
    static CLASSES: LazyLock<String> = LazyLock::new(|| compile("java", &jars(LATEST)));
    let own = if version == LATEST {
        format!(":{}", *CLASSES)
    } else {
        String::new()
    };
    java_with_classpath(&format!("{logger}:{}{own}", jars(version)))
}

/// `java` with Flink's jars, and the classes of tests/clients/flink.
pub fn flink() -> Command {
    let jars = jars_of("flink", "flink", LATEST);
    java_with_classpath(&format!("{jars}:{}", compile("flink", &jars)))
}

/// Returns a class path with the classes, and with their folder for its resources.
fn compile(client: &str, jars: &str) -> String {
    let classes = scratch();
    let files = std::fs::read_dir(clients(client)).unwrap();
    let files = files.map(|file| file.unwrap().path());
    let mut javac = Command::new("javac");
    javac.args([
        "-proc:none",
        "-Xlint:all,-path,-classfile",
        "-Werror",
        "-cp",
        jars,
        "-d",
    ]);
    javac.arg(&classes);
    output(javac.args(files.filter(|file| file.extension().is_some_and(|it| it == "java"))));
    format!("{}:{}", classes.display(), clients(client).display())
}

fn java_with_classpath(classpath: &str) -> Command {
    let mut java = Command::new("java");
    // These start a JVM in about half the time.
    java.args([
        "-Xmx512m",
        "-XX:+UseSerialGC",
        "-XX:TieredStopAtLevel=1",
        "-XX:-UsePerfData",
        "-Dfile.encoding=UTF-8",
    ]);
    java.arg(format!("-Djava.io.tmpdir={}", scratch().display()));
    java.args(["-cp", classpath]);
    java
}

pub fn kafka_go() -> Command {
    static BINARY: LazyLock<PathBuf> = LazyLock::new(|| {
        output(
            Command::new("go")
                .args(["build", "-buildvcs=false", "-o"])
                .arg(cache("kafka-go"))
                .current_dir(clients("go")),
        );
        cache("kafka-go")
    });
    Command::new(&*BINARY)
}

pub fn kafkajs() -> Command {
    node("member.mjs")
}

/// Runs a script of tests/clients/node.
pub fn node(script: &str) -> Command {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        let folder = clients("node");
        let is_installed = |package| folder.join("node_modules").join(package).exists();
        if !is_installed("kafkajs") || !is_installed("playwright-core") {
            output(
                Command::new("npm")
                    .args(["ci", "--omit=dev", "--no-audit"])
                    .current_dir(&folder),
            );
        }
        folder
    });
    let mut node = Command::new("node");
    node.arg(FOLDER.join(script));
    node
}
