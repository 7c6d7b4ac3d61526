//! Whether to do without what only Linux has: `/proc`, subreapers, inotify and abstract sockets.

use std::sync::LazyLock;

/// True on macOS. `DEVDECK_PORTABLE=1` makes it so on Linux, where the tests can then run what a Mac runs.
pub fn is_portable() -> bool {
    static IS_PORTABLE: LazyLock<bool> = LazyLock::new(|| {
        !cfg!(target_os = "linux")
            || std::env::var_os("DEVDECK_PORTABLE").is_some_and(|value| value == "1")
    });
    *IS_PORTABLE
}
