//! What opens above a screen, and the stack that holds it.
//!
//! A new overlay implements `Component` and `Overlay`, and is opened with [`Overlays::push`].

mod commit_pane;
mod comparison;
mod context_page;
mod dialog;
mod finder;
mod help;
mod page;
mod stack;
mod unfolder;

pub use commit_pane::CommitPane;
pub use dialog::{Dialog, Grill, WizardPage};
pub use finder::{Palette, SearchField};
pub use page::Page;
pub use stack::Overlays;
pub use unfolder::Unfolder;
