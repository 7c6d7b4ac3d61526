//! Confining a command's writes: with Landlock on Linux, and with `sandbox-exec` on macOS.

#[cfg(target_os = "linux")]
mod landlock;
#[cfg(any(target_os = "macos", test))]
mod seatbelt;

#[cfg(target_os = "linux")]
pub use landlock::{ARGUMENT, confining, is_available, main};
#[cfg(target_os = "macos")]
pub use seatbelt::{confining, is_available};
