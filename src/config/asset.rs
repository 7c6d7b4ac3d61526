//! The text of one config or asset file, with the name to blame for its problems.

use crate::base::{Message, Problem, Result};
use crate::sys::files::{self, MIB};
use std::path::Path;

#[derive(Debug, Clone)]
pub struct Asset {
    /// The file's path, for messages.
    pub origin: String,
    pub text: String,
}

impl Asset {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self {
            origin: path.display().to_string(),
            text: files::read_text(path, MIB)?,
        })
    }

    pub fn read_if_present(path: &Path) -> Result<Option<Self>> {
        if !path.exists() {
            return Ok(None);
        }
        Self::read(path).map(Some)
    }

    /// A problem at a byte offset of the text.
    pub fn problem(&self, offset: usize, message: Message) -> Problem {
        Problem {
            place: Some(self.place(offset)),
            ..Problem::new(message)
        }
    }

    /// `file:line`.
    pub fn place(&self, offset: usize) -> String {
        let line = 1 + self
            .text
            .bytes()
            .take(offset)
            .filter(|byte| *byte == b'\n')
            .count();
        format!("{}:{line}", self.origin)
    }
}
