//! What changes when devdeck is started by DevFlow's name.

use std::path::Path;

/// Whether this process was started through a link named `devflow`.
pub fn is_alias() -> bool {
    std::env::args_os().next().is_some_and(|path| {
        Path::new(&path)
            .file_stem()
            .is_some_and(|name| name == "devflow")
    })
}

/// The name to use in a command that the user or an agent should type.
pub fn name() -> &'static str {
    if is_alias() { "devflow" } else { "devdeck" }
}

pub fn allows_shell() -> bool {
    let is_yes =
        |value: String| ["1", "true", "yes"].contains(&value.trim().to_lowercase().as_str());
    !is_alias() || std::env::var("DEVFLOW_ALLOW_SHELL").is_ok_and(is_yes)
}
