//! Wizards: from a form to a prompt, and the Grill that sharpens it.
//!
//! A [`Wizard`] is read from a file, and a [`Draft`] keeps what has been typed into it. This module
//! makes forms and reads replies; asking the user or an agent is its caller's part.

mod choices;
pub mod decision;
mod definition;
mod draft;
pub mod grill;
pub mod prd;

pub use choices::{Choices, Route};
pub use definition::{Opening, Values, Wizard};
pub use draft::Draft;
pub use draft::DraftIssue;
