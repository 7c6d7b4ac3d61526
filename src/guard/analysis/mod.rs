//! What a command line or a path would do. It needs nothing else of devdeck's, so that it can be
//! fuzzed alone.
//!
//! `walker` follows a command line as a shell would, and notes an [`Effect`] for each thing that
//! it would do. It asks `knowledge` about programs, `places` about paths, and `definitions` about
//! the scripts of the project.

mod arguments;
mod definitions;
mod effect;
mod holding;
mod knowledge;
mod letters;
mod places;
mod scripts;
mod source;
mod walker;
mod word;

pub use effect::{Effect, Risk};
pub use holding::Holding;
pub use knowledge::Knowledge;
pub use places::{Places, Use, resolve};
pub use walker::{Analysis, Context, Findings};
