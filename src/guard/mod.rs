//! Allow, ask or deny one tool call.
//!
//! `effects` lists what a call would do, with `analysis` for shell commands and paths. [`Guard`]
//! weighs that against the agent's [`Access`], the user's [`Autonomy`] and their saved [`Rules`].

mod analysis;
pub mod audit;
pub mod contract;
mod effects;
mod holdings;
mod judge;
mod policy;
mod prefix;
mod rules;
pub mod secrets;
#[cfg(test)]
mod tests;

pub use judge::Guard;
pub use policy::{Access, Autonomy, Concern, Phase, Ruling};
pub use rules::Rules;
