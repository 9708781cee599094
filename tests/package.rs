//! `cargo install`, from the packaged crate and from a git URL.
//!
//! It borrows the tests' build folder, to save compiling librdkafka again. That replaces the binary
//! there, so this is a program of its own, which Cargo runs after `live`.

use std::process::Command;

use harness::{Kafka, Lagtail, output, repository, scratch};

#[test]
fn an_installed_binary_works_outside_the_checkout() {
    let kafka = Kafka::with("");
    let folder = scratch();
    kafka.create_topic("first", 1);
    kafka.commit("first", "first", 0, 0);
    let run = |program: &str, arguments: &str| {
        output(
            Command::new(program)
                .args(arguments.split_whitespace())
                .current_dir(&folder),
        )
    };
    let package = [
        "package",
        "--locked",
        "--no-verify",
        "--allow-dirty",
        "--target-dir",
    ];
    output(
        Command::new(env!("CARGO"))
            .args(package)
            .arg(&folder)
            .current_dir(repository()),
    );
    let name = format!("lagtail-{}", env!("CARGO_PKG_VERSION"));
    run("tar", &format!("xzf package/{name}.crate"));
    let url = format!("file://{}", repository().display());
    for source in [&["--path", &name][..], &["--git", &url, "lagtail"]] {
        let root = scratch();
        let mut install = Command::new(env!("CARGO"));
        install
            .env("CARGO_TARGET_DIR", repository().join("target"))
            .current_dir(&folder);
        output(
            install
                .args(["install", "--locked", "--debug", "--root"])
                .arg(&root)
                .args(source)
                .args(cfg!(feature = "kerberos").then_some("--features=kerberos")),
        );
        let mut installed = Lagtail::command(root.join("bin/lagtail"));
        let lagtail = Lagtail::start(
            installed
                .args(["--kafka.server", &kafka.bootstrap, "--group=first"])
                .current_dir(scratch()),
        )
        .ready();
        let page = lagtail.get("/").1;
        assert!(
            page.contains("prefers-color-scheme") && page.contains("groups/first"),
            "{page}"
        );
    }
}
