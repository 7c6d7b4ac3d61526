//! The code that a change adds or alters, and ways of finding out whether tests prove it.
//!
//! [`NewCode`] finds the changed `statements`. `probes` makes each leave a mark when it runs,
//! `mutants` and `wrong_results` put faults into them, and `tally` counts how the tests met those.
//! `suspects` points out code that only looks like a solution, and `request` what was left out.

mod change;
mod definitions;
mod findings;
mod mutants;
mod outline;
mod probes;
mod request;
mod statements;
mod suspects;
mod tally;
#[cfg(test)]
mod tests;
mod wrong_results;

pub use change::NewCode;
pub use findings::{Coverage, Line, Mutation, Survivor, Suspect};
pub use mutants::Mutant;
pub use tally::{Fate, Tally};
