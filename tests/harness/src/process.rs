//! Child processes and scratch folders that are cleaned up however this process ends.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::eventually;

/// Runs `action` once this process is gone. Statics are never dropped, and Ctrl-C drops nothing.
fn undertaker(action: &str, subject: impl AsRef<std::ffi::OsStr>) -> Child {
    let mut shell = Command::new("sh");
    shell
        .args(["-c", &format!("read _; {action}"), "sh"])
        .arg(subject)
        .process_group(0);
    shell
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap()
}

/// A new, empty folder.
pub fn scratch() -> PathBuf {
    static ROOT: LazyLock<(PathBuf, Child)> = LazyLock::new(|| {
        let root = tempfile::TempDir::with_prefix("lagtail-harness-")
            .unwrap()
            .keep();
        let undertaker = undertaker(r#"sleep 1; rm -rf "$1""#, &root);
        (root, undertaker)
    });
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let folder = ROOT.0.join(COUNT.fetch_add(1, Relaxed).to_string());
    std::fs::create_dir(&folder).unwrap();
    folder
}

fn missing(command: &Command, error: std::io::Error) -> ! {
    panic!(
        "cannot run {:?} ({error}); docs/development.md lists what must be installed",
        command.get_program()
    )
}

/// Runs a command that must succeed, and returns what it printed.
#[track_caller]
pub fn output(command: &mut Command) -> String {
    let output = command
        .output()
        .unwrap_or_else(|error| missing(command, error));
    let [printed, errors] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    assert!(
        output.status.success(),
        "{command:?} failed:\n{printed}\n{errors}"
    );
    printed
}

pub fn is_root() -> bool {
    output(Command::new("id").arg("-u")).trim() == "0"
}

pub struct Process {
    child: Child,
    undertaker: Child,
    log: PathBuf,
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        let log = scratch().join("log");
        let file = File::create(&log).unwrap();
        command
            .stdin(Stdio::null())
            .stdout(file.try_clone().unwrap())
            .stderr(file)
            .process_group(0);
        let child = command
            .spawn()
            .unwrap_or_else(|error| missing(command, error));
        Self {
            undertaker: undertaker(r#"kill -9 "$1""#, child.id().to_string()),
            child,
            log,
        }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Standard output and standard error.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap()).into()
    }

    /// Waits for `marker` in the log, and returns the word that follows it.
    #[track_caller]
    pub fn logs(&self, marker: &str) -> String {
        eventually(|| {
            let log = self.log();
            let word = log
                .split_once(marker)
                .and_then(|(_, rest)| Some(rest.split_once(char::is_whitespace)?.0.to_owned()));
            word.ok_or_else(|| {
                (
                    marker,
                    log.lines()
                        .rev()
                        .take(30)
                        .map(String::from)
                        .collect::<Vec<_>>(),
                )
            })
        })
    }

    pub fn signal(&self, name: &str) {
        output(Command::new("sh").args(["-c", &format!("kill -{name} {}", self.id())]));
    }

    pub fn terminate(&mut self) -> ExitStatus {
        self.signal("TERM");
        let status = eventually(|| self.child.try_wait().unwrap().ok_or("it ignores SIGTERM"));
        self.undertaker.kill().unwrap();
        status
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        for child in [&mut self.undertaker, &mut self.child] {
            child.kill().and_then(|()| child.wait()).ok();
        }
    }
}
