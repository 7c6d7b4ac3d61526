//! DevFlow's commands, under devdeck's name or through a link named `devflow`. Each takes an
//! `Invocation` and gives a `Reply` in both text and JSON. Their lines are in English in every
//! language, because agents and scripts look for them.

mod arguments;
mod block;
mod dispatch;
mod documents;
mod invocation;
mod judging;
mod looping;
mod reply;
mod setup;
mod steps;

#[cfg(test)]
pub use arguments::Alias;
pub use arguments::{Flow, Format};
pub use dispatch::{main, run};
pub use looping::run_loop;
