//! A file that a command was told to write, in whose place the user may have one.

use super::output;
use crate::base::{Problem, Result};
use crate::project::Project;
use crate::sys::files;
use crate::undo::links;
use std::fs::File;
use std::io::Write;
use std::path::Path;

/// `/dev/stdout` may lead to a log that others still write to.
fn is_stream(file: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd"]
        .iter()
        .any(|place| file.starts_with(place))
        || file.metadata().is_ok_and(|meta| !meta.is_file())
}

/// What is there is saved and named, unless it is empty or `is_ours` says that devdeck wrote it.
pub fn write(project: &Project, file: &Path, text: &str, is_ours: fn(&str) -> bool) -> Result<()> {
    let absolute =
        std::path::absolute(file).map_err(|error| Problem::io("io.write", file, &error))?;
    links::refuse_way_out(&project.git_places().root, &absolute)?;
    if is_stream(&absolute) {
        let stream = File::options().append(true).open(file);
        let written = stream.and_then(|mut stream| stream.write_all(text.as_bytes()));
        return written.map_err(|error| Problem::io("io.write", file, &error));
    }
    if file.metadata().is_ok_and(|meta| meta.len() > 0)
        && !files::read_text_if_possible(file, 64 * files::MIB)
            .is_some_and(|old| old == text || is_ours(&old))
    {
        output::progress(&project.set_aside(file)?.to_string());
    }
    files::replace(file, text.as_bytes())
}
