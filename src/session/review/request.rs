//! What the task that holds the Review screen's sheet can be asked to do.

use crate::protocol::Reviewing;
use crate::review::Scope;

pub enum PaneRequest {
    FromScreen(Reviewing),
    /// The user's choice, which the screen does not know yet.
    Show(Scope),
    /// Closes the note with this id, or else opens it again.
    Close(String),
}
