//! The result of each test, as its runner gives it.
//!
//! A [`Collector`] makes a [`Report`] from what our hooks write, from what `cargo` and `go` print,
//! and from `junit` files. A [`Summary`] sets one report beside the baseline's.

mod cargo;
mod collector;
mod go;
mod java;
mod junit;
mod nextest;
mod report;
mod summary;
#[cfg(test)]
mod tests;

pub use collector::{Collected, Collector};
pub use report::{Counts, Report, TestResult, TestStatus, goes_by, is_part_of};
pub use summary::{Summary, lost_tests};
