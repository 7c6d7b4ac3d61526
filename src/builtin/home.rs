//! The project that the agent works in.

use crate::base::Result;
use crate::config::{Places, Settings};
use std::path::{Path, PathBuf};

/// What the agent needs to know about the project that a folder is in.
pub struct Home {
    pub places: Places,
    pub settings: Settings,
    /// Where conversations are saved.
    pub conversations: PathBuf,
}

/// Finds the [`Home`] of a folder, with the settings as they are now.
pub type Locate = fn(&Path) -> Result<Home>;
