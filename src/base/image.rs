//! An image for a model.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Image {
    pub media_type: String,
    pub base64: String,
}

impl Image {
    /// In bytes. That is five million characters of base64, the most that Anthropic takes.
    pub const LIMIT: u64 = 3_750_000;

    /// `None` for a file that is in no format that providers take.
    pub fn media_type(start: &[u8]) -> Option<&'static str> {
        match start {
            [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
            [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
            [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
            [b'R', b'I', b'F', b'F', _, _, _, _, rest @ ..] if rest.starts_with(b"WEBP") => {
                Some("image/webp")
            }
            _ => None,
        }
    }

    pub fn new(media_type: &str, bytes: &[u8]) -> Self {
        Self {
            media_type: media_type.to_owned(),
            base64: BASE64_STANDARD.encode(bytes),
        }
    }
}
