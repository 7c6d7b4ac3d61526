//! What a wizard, a resume or a setup leads to.

use crate::base::Result;
use crate::host::{Follower, launch};
use crate::project::RunFolder;

pub enum Launched {
    Run(Box<Follower>),
    Chat(String),
    Demo,
    Nothing,
}

impl From<launch::Launched> for Launched {
    fn from(host: launch::Launched) -> Self {
        Self::Run(Box::new(host.into()))
    }
}

/// What has come of something that the app waited for.
pub enum RunNews {
    /// With nothing if the host has gone meanwhile.
    Joined(RunFolder, Result<Option<Box<Follower>>>),
    /// `is_own` if this app started or resumed it.
    Stopped {
        folder: RunFolder,
        is_own: bool,
    },
    Quit,
    Nothing,
}
