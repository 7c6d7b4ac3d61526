//! What a change did to the tests, read from two trees. Running them is its caller's part.
//!
//! [`Examined`] is the way in. `suite` finds the tests in a file, by its `tokens` and their
//! `marks`, and `compare` pairs the old with the new. `settings` and `sabotage` look for other ways
//! of switching tests off. `results` reads what a test runner reported, and `reconcile` sets that
//! beside the source. `failure` is for a runner that names no test.
//! `new_code` is about what the tests prove of the change itself. `warnings` and `timings` read what
//! a linter and a benchmark print.

mod compare;
pub mod failure;
mod marks;
mod names;
pub mod new_code;
mod reconcile;
pub mod results;
mod sabotage;
mod settings;
pub mod source;
mod suite;
#[cfg(test)]
mod tests;
pub mod timings;
mod tokens;
mod trees;
pub mod warnings;
mod weakening;

pub use names::{Language, is_foreign, is_test_side};
pub use reconcile::{Reconciled, reconcile};
pub use trees::Examined;
pub use weakening::Weakening;
