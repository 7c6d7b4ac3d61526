//! git-agent's commands, with its flags, JSON and exit codes. `commit` and `related` are devdeck's
//! commands too. The others are reached only under git-agent's name.

mod commit;
mod dispatch;
mod options;
mod related;
mod settings;

pub use commit::{Commit, Invoked};
pub use dispatch::{NAME, commit, main, related, usage_error};
pub use options::Shared;
pub use related::Related;
