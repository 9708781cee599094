//! A password or a token, given as text or in a file.

use std::fmt::Display;
use std::path::PathBuf;

/// Has no `Debug` or `Display`, so that it cannot be logged by accident.
#[derive(Clone, PartialEq)]
pub enum Secret {
    Text(String),
    File(PathBuf),
}

impl Secret {
    /// Reads a file anew each time, so that rotation works.
    pub fn reveal(&self) -> Result<String, String> {
        match self {
            Self::Text(text) => Ok(text.clone()),
            Self::File(path) => {
                let blame = |why: &dyn Display| format!("cannot read {}: {why}", path.display());
                let bytes = crate::files::read(path).map_err(|error| blame(&error))?;
                let text = String::from_utf8(bytes).map_err(|_| blame(&"it is not UTF-8 text"))?;
                Ok(text
                    .trim_start_matches('\u{feff}')
                    .trim_end_matches(['\r', '\n'])
                    .to_owned())
            }
        }
    }

    pub fn file(&self) -> Option<&PathBuf> {
        match self {
            Self::Text(_) => None,
            Self::File(path) => Some(path),
        }
    }
}
