//! What a tool gives the model, and where output goes that is too long for it.

use crate::base::text::{self, Tail};
use crate::provider::Image;
use crate::sys::files::MIB;
use std::fs::File;
use std::io::Write;
use std::path::Path;

/// The most that one call gives the model.
pub const OUTPUT_BYTES: usize = 50_000;
pub const OUTPUT_LINES: usize = 2000;
/// A command that never stops printing must not fill the disk.
const KEPT_LIMIT: usize = 256 * MIB;

/// Is shown a running command's output so far.
pub type Show<'a> = &'a mut (dyn FnMut(&str) + Send);

pub struct Output {
    pub text: String,
    pub images: Vec<Image>,
}

impl From<String> for Output {
    fn from(text: String) -> Self {
        Self {
            text,
            images: Vec::new(),
        }
    }
}

/// Output whose end is for the model, and whose whole goes to a file if the end is not all of it.
pub struct Overflowing<'a> {
    path: &'a Path,
    /// Absent if it could not be written. The model then gets the end alone, and is told so.
    file: Option<File>,
    end: Tail,
    length: usize,
}

impl<'a> Overflowing<'a> {
    pub fn new(path: &'a Path) -> Self {
        let file = match File::create(path) {
            Ok(file) => Some(file),
            Err(error) => {
                tracing::warn!(%error, "cannot create the file for a tool's output");
                None
            }
        };
        Self {
            path,
            file,
            end: Tail::new(OUTPUT_BYTES),
            length: 0,
        }
    }

    pub fn push(&mut self, text: &str) {
        self.end.push(text);
        if self.length < KEPT_LIMIT
            && let Some(file) = &mut self.file
            && let Err(error) = file.write_all(text.as_bytes())
        {
            tracing::warn!(%error, "cannot save a tool's output");
            self.file = None;
        }
        self.length += text.len();
    }

    /// The end of the output so far.
    pub fn end(&self) -> &str {
        self.end.as_str()
    }

    pub fn finish(self) -> String {
        let end = self.end.as_str();
        let shown_bytes: usize = end
            .split_inclusive('\n')
            .rev()
            .take(OUTPUT_LINES)
            .map(str::len)
            .sum();
        let shown = text::clean(text::tail(end, shown_bytes));
        if shown_bytes == self.length {
            // The model has all of it, so a file that stays behind does no harm.
            if let Err(error) = std::fs::remove_file(self.path) {
                tracing::debug!(%error, "cannot remove the file for a tool's output");
            }
            return shown.trim_end().to_owned();
        }
        let whole = match &self.file {
            None => "The rest could not be saved".to_owned(),
            Some(_) if self.length > KEPT_LIMIT => {
                format!(
                    "Its first {} MiB are in {}",
                    KEPT_LIMIT / MIB,
                    self.path.display()
                )
            }
            Some(_) => format!("All of it is in {}", self.path.display()),
        };
        format!(
            "[This is the end of {} bytes of output. {whole}]\n{}",
            self.length,
            shown.trim_end()
        )
    }
}
