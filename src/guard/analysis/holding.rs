//! Whether what a path holds could be had again.

use std::path::Path;

/// From the least to the most at stake. A folder counts as the worst that is in it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holding {
    /// It is absent or empty, git has it, or the agent has just written all that git lacks.
    Nothing,
    Ignored,
    Untracked,
    /// Tracked, with changes that are not staged.
    Changed,
}

/// The analysis knows no git, so its caller answers this, for a real path.
pub type Holdings<'a> = &'a dyn Fn(&Path) -> Holding;
