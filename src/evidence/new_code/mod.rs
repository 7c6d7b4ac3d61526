//! The code that a change adds or alters, and ways of finding out whether tests prove it.
//!
//! [`NewCode`] finds the changed `statements`. `probes` makes each leave a mark when it runs,
//! `mutants` and `wrong_results` put faults into them, and `tally` counts how the tests met those.
//! `suspects` points out code that only looks like a solution, and `request` and `omissions` what
//! was left out. `claims` sets a criterion's `wording` beside the `contents` of the change.

mod cases;
mod change;
mod claims;
mod contents;
mod definitions;
mod findings;
mod mutants;
mod omissions;
mod outline;
mod probes;
mod request;
mod statements;
mod suspects;
mod tally;
#[cfg(test)]
mod tests;
mod wording;
mod wrong_results;

pub use change::NewCode;
pub use claims::Facts;
pub use contents::Coverage;
pub use findings::{Line, Mutation, Reach, Survivor, Suspect};
pub use mutants::Mutant;
pub use tally::{Fate, Tally};
