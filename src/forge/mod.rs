//! Issues, pull requests, checks and comments on GitHub, Gitea and Forgejo.
//!
//! A [`Forge`] is found from the git remotes and `[forge]`. It asks what the two APIs have in common,
//! and leaves the rest to `github` and `gitea`. `api` does the paging, the waiting and the errors.

mod address;
mod api;
mod client;
mod finding;
mod gitea;
mod github;
mod model;

pub use address::IssueName;
pub use api::Failure;
pub use client::Forge;
pub use finding::Target;
pub use model::{Check, CheckState, Comment, NewPull, Pull};
