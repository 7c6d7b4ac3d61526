//! Reading the files that describe a project.

use crate::sys::files::{self, MIB};
use std::path::Path;

/// A file that cannot be read implies nothing.
pub fn read(root: &Path, name: &str) -> Option<String> {
    files::read_text_if_possible(&root.join(name), MIB)
}
