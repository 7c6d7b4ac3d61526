//! What a reviewer found, what a person noted, and the diffs that they read.
//!
//! A [`Verdict`] is a reviewer's reply. Its findings and a person's comments are both [`Note`]s,
//! which the [`Notebook`] stores. A [`Sheet`] holds all that one review shows. `parts` cuts its
//! diffs for a model, and `report` writes them as a page.

mod diff;
mod file_diff;
pub mod generated;
pub mod identity;
pub mod intent;
mod notebook;
mod notes;
pub mod parts;
pub mod proof;
pub mod report;
mod scope;
mod verdict;

pub use diff::{Hunk, Side, TextDiff};
pub use file_diff::{DiffBody, FILE_LIMIT, FileDiff};
pub use notebook::{Notebook, Sending, Stored};
pub use notes::{Note, Spot, State, as_markdown, follow};
pub use scope::{Scope, Sheet};
pub use verdict::{Finding, Ruling, Severity, Verdict, Wrong};
