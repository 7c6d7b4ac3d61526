//! The stages of a wizard. Each one ends by naming the next.

use crate::base::Problem;
use crate::session::launched::Launched;

pub enum Stage {
    /// It opens on this setting, or else on the first field.
    Page(Option<Setting>),
    /// With the row that is selected.
    Steps(Option<usize>),
    Write(Writing),
    /// It opens on this question, or else where it was left.
    Grill(Option<usize>),
    Prd,
    /// The PRD is cut into tasks.
    Split,
    Failed(Writing, Problem),
    Launch,
    Over(Launched),
}

/// A row of the page that is chosen and not typed.
#[derive(Clone, Copy, PartialEq)]
pub enum Setting {
    Chat,
    Grill,
    Prd,
    Workflow,
    Steps,
    Mode,
    Worktree,
    BlindTests,
}

impl Setting {
    pub const ALL: [Self; 8] = [
        Self::Chat,
        Self::Grill,
        Self::Prd,
        Self::Workflow,
        Self::Steps,
        Self::Mode,
        Self::Worktree,
        Self::BlindTests,
    ];
}

/// What an agent writes for the wizard.
#[derive(Clone, Copy, PartialEq)]
pub enum Writing {
    Questions,
    Prd,
}
