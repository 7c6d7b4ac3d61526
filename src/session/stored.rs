//! The app's small state files, each of which is one JSON object with a `version`.

use crate::base::{Problem, Result, msg};
use crate::sys::files;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::io::ErrorKind;
use std::path::Path;

const VERSION: u32 = 1;

#[derive(Deserialize)]
struct Header {
    version: u32,
}

#[derive(Serialize)]
struct Versioned<'a, T> {
    version: u32,
    #[serde(flatten)]
    content: &'a T,
}

/// `None` if there is no such file. After an error, the caller must not write over the file.
pub fn read<T: DeserializeOwned>(path: &Path, noun: &str) -> Result<Option<T>> {
    let bytes = match std::fs::read(path) {
        Ok(bytes) => bytes,
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(Problem::io("io.read", path, &error)),
    };
    let file = path.display().to_string();
    let damaged = |error: serde_json::Error| {
        Problem::new(msg!("error.damaged", noun = noun, why = error))
            .at(&file, error.line())
            .hint(msg!("hint.repair_or_move"))
    };
    let Header { version } = serde_json::from_slice(&bytes).map_err(damaged)?;
    if version > VERSION {
        let message = msg!("error.newer_format", noun = noun, version = version);
        return Err(Problem::new(message)
            .at(&file, 1)
            .hint(msg!("hint.upgrade")));
    }
    serde_json::from_slice(&bytes).map(Some).map_err(damaged)
}

pub fn write<T: Serialize>(path: &Path, content: &T) -> Result<()> {
    let versioned = Versioned {
        version: VERSION,
        content,
    };
    let bytes = serde_json::to_vec(&versioned)
        .map_err(|error| Problem::io("io.write", path, &error.into()))?;
    files::write_atomic(path, &bytes)
}
