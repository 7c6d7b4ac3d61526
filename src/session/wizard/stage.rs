//! The pages of a wizard. Each one ends by naming the next.

use crate::base::Problem;
use crate::config::Tailoring;
use crate::session::launched::Launched;

pub enum Stage {
    Fields(FieldsStart),
    Preview,
    Write(Writing),
    Grill(GrillStart),
    Overview {
        selected: Option<usize>,
    },
    Prd,
    Failed(Writing, Problem),
    Workflow,
    Steps {
        workflow: String,
        selected: Option<usize>,
    },
    Mode(String, Tailoring),
    Over(Launched),
}

/// The field that the form opens on.
#[derive(Clone, Copy, PartialEq)]
pub enum FieldsStart {
    First,
    /// The task came with the command.
    AfterTask,
    Last,
}

/// The question that the Grill opens on.
#[derive(Clone, Copy)]
pub enum GrillStart {
    WhereLeft,
    At(usize),
    Last,
    /// Its answer leads back to the overview.
    Only(usize),
}

/// What an agent writes for the wizard.
#[derive(Clone, Copy, PartialEq)]
pub enum Writing {
    Questions,
    Prd,
}
