//! Cuts a file's bytes into lines, whatever the sizes in which they come.

use super::{LineKind, Lines, parse};

/// A line about one member is far shorter. One that lists thousands is of no use.
const LONGEST_LINE: usize = 64 * 1024;

#[derive(Default)]
pub struct Splitter {
    unfinished: Vec<u8>,
    is_overlong: bool,
}

impl Splitter {
    /// Adds what each finished line says to `lines`.
    pub fn feed(&mut self, bytes: &[u8], lines: &mut Lines) {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.is_overlong |= self.unfinished.len() + piece.len() > LONGEST_LINE;
            if !self.is_overlong {
                self.unfinished.extend_from_slice(piece);
            }
            if piece.ends_with(b"\n") {
                let kind = self.finish_line(lines);
                lines.counts[kind as usize] += 1;
            }
        }
    }

    fn finish_line(&mut self, lines: &mut Lines) -> LineKind {
        let Self {
            unfinished,
            is_overlong,
        } = std::mem::take(self);
        if is_overlong {
            return LineKind::Overlong;
        }
        let events = parse(String::from_utf8_lossy(&unfinished).trim_end());
        let kind = if events.is_empty() {
            LineKind::Unknown
        } else {
            LineKind::Used
        };
        lines.events.extend(events);
        kind
    }
}
