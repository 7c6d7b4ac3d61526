//! Judging a gate on a tree. A check is a function of a [`Site`], which is a folder with its tree,
//! a gate, and what is [`Known`] beforehand. It gives a [`CheckResult`], and knows of no run,
//! journal or agent.
//!
//! A gate's command passes through `stillness`, which watches the tree. The test command goes on
//! through `verdict`, `reruns` and `test_run`, which has the `hooks` name each test.

mod benchmark;
mod blind;
mod bytecode;
mod command;
pub mod concurrent_edits;
pub mod document;
mod files;
mod gate;
mod hooks;
mod intact;
mod junit_files;
mod known;
mod lint;
mod memory;
mod mixed_tree;
mod mutants;
mod needed;
mod new_code;
mod place;
mod reports;
mod reproduces;
mod reruns;
mod result;
pub mod rivals;
mod scratch;
mod site;
mod stale_packages;
mod stillness;
mod test_run;
pub mod unseen;
mod verdict;

pub use command::run_command;
pub use files::judge_file;
pub use gate::{judge, judge_base};
pub use known::Known;
pub use memory::Memory;
pub use place::missing_program;
pub use reports::Reports;
pub use result::{CheckResult, Interruption};
pub use site::Site;
