//! Everything that depends on the operating system: child processes, files and locks, signals,
//! sockets and the clock. No other module makes a system call of its own or reads `/proc`.

mod blocking;
mod clock;
pub mod desktop;
pub mod detached;
mod file_watcher;
pub mod files;
pub mod helpers;
pub mod http;
#[cfg(target_os = "linux")]
mod inotify;
pub mod keyboard;
pub mod lines;
mod lock;
pub mod mirror;
mod parallel;
pub mod paths;
mod plug_and_play;
mod portable;
pub mod process;
mod process_table;
mod process_tree;
mod queue;
pub mod sandbox;
mod secrets;
mod shared_installs;
pub mod signals;
pub mod socket;
pub mod supervisor;

pub use blocking::blocking;
pub use clock::{local_time, now};
pub use file_watcher::{FileWatcher, until_deleted};
pub use lock::Lock;
pub use parallel::{map_on_all_cores, share_among_cores};

pub use process_tree::end_leftovers;
pub use queue::{Queue, Ticket};
pub use secrets::Secrets;
pub use shared_installs::SharedInstalls;
