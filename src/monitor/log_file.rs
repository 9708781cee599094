//! Follows one broker's log file, across rotation and truncation.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use tracing::{info, warn};

use crate::core::cluster::broker_log::{Lines, Splitter};

/// How much of what a file already holds is read, for the rebalances that a replay shows.
const LONGEST_BACKLOG: u64 = 16 << 20;

pub struct LogFile {
    path: PathBuf,
    open: Option<OpenFile>,
    /// How the last look went. `None` before the first.
    last_look: Option<Result<(), ErrorKind>>,
}

struct OpenFile {
    file: File,
    splitter: Splitter,
}

impl LogFile {
    pub fn new(path: PathBuf) -> Self {
        Self {
            path,
            open: None,
            last_look: None,
        }
    }

    /// The lines that have been finished since the last call.
    pub fn read(&mut self) -> Lines {
        let mut lines = Lines {
            are_new: matches!(self.last_look, Some(Ok(()) | Err(ErrorKind::NotFound))),
            ..Lines::default()
        };
        let outcome = self.read_into(&mut lines);
        let look = outcome.as_ref().copied().map_err(io::Error::kind);
        if self.last_look != Some(look) {
            let path = self.path.display();
            match outcome {
                Ok(()) => info!(%path, "following the broker's log"),
                Err(error) => {
                    warn!(%path, "cannot read the broker's log, and will keep trying: {error}")
                }
            }
        }
        self.last_look = Some(look);
        lines
    }

    fn read_into(&mut self, lines: &mut Lines) -> io::Result<()> {
        // Looked at first, so that the old file is read to its end after it has been replaced.
        let current = std::fs::metadata(&self.path);
        if let Some(open) = &mut self.open {
            open.read_to_end(lines)?;
            if open.file.metadata()?.ino() == current?.ino() {
                return Ok(());
            }
        }

        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(
            file.metadata()?.len().saturating_sub(LONGEST_BACKLOG),
        ))?;
        let open = self.open.insert(OpenFile {
            file,
            splitter: Splitter::default(),
        });
        open.read_to_end(lines)
    }
}

impl OpenFile {
    fn read_to_end(&mut self, lines: &mut Lines) -> io::Result<()> {
        let was_truncated = self.file.metadata()?.len() < self.file.stream_position()?;
        if was_truncated {
            self.file.rewind()?;
            self.splitter = Splitter::default();
        }
        let mut buffer = [0; 8192];
        loop {
            match self.file.read(&mut buffer)? {
                0 => return Ok(()),
                length => self.splitter.feed(&buffer[..length], lines),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::path::Path;

    use super::*;
    use crate::core::cluster::broker_log::Event;

    fn append(path: &Path, text: &str) {
        let mut file = File::options()
            .create(true)
            .append(true)
            .open(path)
            .unwrap();
        file.write_all(text.as_bytes()).unwrap();
    }

    fn failure_of(member: &str) -> String {
        format!(
            "INFO [GroupCoordinator 1]: Member {member} in group g has failed, removing it from \
             the group\n"
        )
    }

    fn members(lines: Lines) -> Vec<String> {
        let member = |event| match event {
            Event::Exit { member_id, .. } => member_id.to_string(),
            Event::Start { .. } => panic!("no rebalance began"),
        };
        lines.events.into_iter().map(member).collect()
    }

    #[test]
    fn no_line_is_lost_or_repeated_across_rotation_and_truncation() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("server.log");
        append(&path, &failure_of("before-the-start"));
        let mut log = LogFile::new(path.clone());
        let backlog = log.read();
        assert!(!backlog.are_new);
        assert_eq!(members(backlog), ["before-the-start"]);

        append(&path, &failure_of("last-of-the-old"));
        std::fs::rename(&path, folder.path().join("server.log.1")).unwrap();
        append(&path, &failure_of("first-of-the-new"));
        let lines = log.read();
        assert!(lines.are_new);
        assert_eq!(members(lines), ["last-of-the-old", "first-of-the-new"]);

        std::fs::write(&path, failure_of("cut")).unwrap();
        assert_eq!(members(log.read()), ["cut"]);
        assert!(members(log.read()).is_empty());
    }

    #[test]
    fn a_file_that_is_not_there_yet_is_read_when_it_comes() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("server.log");
        let mut log = LogFile::new(path.clone());
        assert!(members(log.read()).is_empty());

        let line = failure_of("late");
        let (first_half, second_half) = line.split_at(40);
        append(&path, first_half);
        assert!(members(log.read()).is_empty());
        append(&path, second_half);
        let lines = log.read();
        assert!(lines.are_new);
        assert_eq!(members(lines), ["late"]);
    }
}
