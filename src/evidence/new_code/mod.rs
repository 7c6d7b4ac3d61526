//! The code that a change adds or alters, and ways of finding out whether tests prove it.
//!
//! [`NewCode`] finds the changed `statements`. `probes` makes each leave a mark when it runs,
//! `mutants` puts faults into them, and `suspects` points out code that only looks like a solution.

mod change;
mod definitions;
mod findings;
mod mutants;
mod probes;
mod statements;
mod suspects;
#[cfg(test)]
mod tests;

pub use change::NewCode;
pub use findings::{Coverage, Line, Mutation, Survivor, Suspect};
pub use mutants::Mutant;
