//! Paths as text, for lists that are stored as JSON. A byte that is not UTF-8 becomes a character
//! for private use, so that the file is found again.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

const FIRST: u32 = 0x10_FE00;

pub fn name_of(path: &Path) -> String {
    let mut name = String::new();
    for chunk in path.as_os_str().as_bytes().utf8_chunks() {
        name += chunk.valid();
        let bytes = chunk.invalid().iter();
        name.extend(bytes.filter_map(|byte| char::from_u32(FIRST + u32::from(*byte))));
    }
    name
}

pub fn path_of(name: &str) -> PathBuf {
    let mut bytes = Vec::with_capacity(name.len());
    for c in name.chars() {
        match u8::try_from(u32::from(c).wrapping_sub(FIRST)) {
            Ok(byte) if !byte.is_ascii() => bytes.push(byte),
            _ => bytes.extend(c.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    OsString::from_vec(bytes).into()
}
