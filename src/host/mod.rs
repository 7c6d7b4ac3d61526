//! A run's process, and how others reach it. Whichever process drives a run is its [`Host`]: it
//! holds the run's lock, listens on a private socket, journals questions, and tells of the end.
//! [`launch`] starts one that outlives its starter. A [`Connection`] gives a host orders, and a
//! [`Follower`] turns what it hears into a screen's events.

mod clients;
mod connection;
mod follower;
pub mod launch;
pub mod notices;
mod notifier;
pub mod orders;
pub mod process;
mod relay;
mod serving;
mod watch;
mod wire;

pub use follower::{Followed, Follower};
pub use notifier::Notifier;
pub use serving::Host;
pub use watch::Watch;
pub use wire::{Order, Work, closed};
