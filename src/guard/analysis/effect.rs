//! One thing that a call would do, and how much is at stake.

use serde::Deserialize;

/// From the least to the most.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Risk {
    Read,
    /// One of the project's own `[commands]`.
    #[serde(skip)]
    Configured,
    /// Builds, tests and tools, which run the project's code.
    Run,
    /// A `git commit`, which goes past devdeck's own.
    #[serde(skip)]
    Commit,
    Write,
    #[serde(skip)]
    OutsideRead,
    #[serde(skip)]
    Spend,
    Secret,
    #[serde(skip)]
    SecretWrite,
    Outside,
    #[default]
    Unknown,
    Publish,
    /// Replaces a file whose content exists nowhere else.
    #[serde(skip)]
    Overwrite,
    Destroy,
    /// Not understood, and it names a protected path.
    #[serde(skip)]
    MayBeProtected,
    Protected,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Effect {
    pub risk: Risk,
    /// The command or the path.
    pub subject: String,
    /// What allows exactly this from now on.
    pub rule: String,
}
