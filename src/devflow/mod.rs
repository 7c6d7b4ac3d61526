//! Outside agents and DevFlow's files. An [`OutsideRun`] is the selected run, open for one of
//! DevFlow's commands. The journal knows nothing of those files: an observer keeps them in step
//! with it, which is why every run is moved with this module's [`context`].

pub mod backlog;
pub mod documents;
pub mod init;
mod layout;
mod mirror;
mod outside;
pub mod selection;
pub mod state;
pub mod tasks;

pub use layout::is_project;
pub use mirror::context;
pub use outside::OutsideRun;
