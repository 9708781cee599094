//! What a command is waiting for.

use std::io::IsTerminal;

use super::printable;

/// One line on a terminal, which is rewritten in place and cleared at the end.
#[derive(Default)]
pub struct ProgressLine {
    shown: String,
}

impl ProgressLine {
    pub fn show(&mut self, line: String) {
        if std::io::stderr().is_terminal() && line != self.shown {
            let fitting: String = printable(&line).chars().take(78).collect();
            eprint!("\r\x1b[K{fitting}");
            self.shown = line;
        }
    }
}

impl Drop for ProgressLine {
    fn drop(&mut self) {
        self.show(String::new());
    }
}
