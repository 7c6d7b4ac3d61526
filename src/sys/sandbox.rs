//! Confining a command's writes with Landlock. The binary restricts itself, and then becomes the command.

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    path_beneath_rules,
};
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

/// The first argument that makes the binary do that.
pub const ARGUMENT: &str = "__confine";
/// From this version on, truncating a file counts as writing it.
const VERSION: ABI = ABI::V3;

fn ruleset() -> Result<landlock::RulesetCreated, landlock::RulesetError> {
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(VERSION))?
        .create()
}

pub fn is_available() -> bool {
    static IS: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| ruleset().is_ok());
    *IS
}

/// `command`, able to write only below `writable`.
pub fn confining(writable: &[PathBuf], command: Vec<String>) -> Vec<String> {
    let folders = writable.iter().map(|folder| folder.display().to_string());
    [super::process::own_path(), ARGUMENT.to_owned()]
        .into_iter()
        .chain(folders)
        .chain(["--".to_owned()])
        .chain(command)
        .collect()
}

/// Arguments: the folders, `--`, and the command. If it cannot be confined it does not run.
pub fn main(arguments: &[OsString]) -> ExitCode {
    let mut parts = arguments.splitn(2, |word| word == "--");
    let (folders, command) = (
        parts.next().unwrap_or_default(),
        parts.next().unwrap_or_default(),
    );
    let rules = path_beneath_rules(folders, AccessFs::from_write(VERSION));
    let why = match (
        ruleset().and_then(|set| set.add_rules(rules)?.restrict_self()),
        command,
    ) {
        (Ok(_), [program, arguments @ ..]) => {
            Command::new(program).args(arguments).exec().to_string()
        }
        (Ok(_), []) => "there is no command".to_owned(),
        (Err(error), _) => error.to_string(),
    };
    eprintln!("cannot run this in the sandbox: {why}");
    ExitCode::from(126)
}
