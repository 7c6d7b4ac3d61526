//! Confining a command's writes with Landlock. The binary restricts itself, and then becomes the
//! command.

use crate::sys::process;
use ::landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    path_beneath_rules,
};
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::sync::LazyLock;

/// The first argument that makes the binary do that.
pub const ARGUMENT: &str = "__confine";
/// From this version on, truncating a file counts as writing it.
const VERSION: ABI = ABI::V3;

fn ruleset() -> Result<::landlock::RulesetCreated, ::landlock::RulesetError> {
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(VERSION))?
        .create()
}

pub fn is_available() -> bool {
    static AVAILABLE: LazyLock<bool> = LazyLock::new(|| ruleset().is_ok());
    *AVAILABLE
}

/// `command`, able to write only below `writable`.
pub fn confining(writable: &[PathBuf], command: Vec<String>) -> Vec<String> {
    let mut words = vec![process::own_path(), ARGUMENT.to_owned()];
    words.extend(writable.iter().map(|folder| folder.display().to_string()));
    words.push("--".to_owned());
    words.extend(command);
    words
}

fn confine(writable: &[OsString]) -> Result<(), ::landlock::RulesetError> {
    let rules = path_beneath_rules(writable, AccessFs::from_write(VERSION));
    ruleset()?.add_rules(rules)?.restrict_self()?;
    Ok(())
}

/// Arguments: the folders, `--`, and the command. If it cannot be confined it does not run.
pub fn main(arguments: &[OsString]) -> ExitCode {
    let mut parts = arguments.splitn(2, |word| word == "--");
    let folders = parts.next().unwrap_or_default();
    let command = parts.next().unwrap_or_default();
    let why = match (confine(folders), command) {
        (Ok(()), [program, arguments @ ..]) => {
            Command::new(program).args(arguments).exec().to_string()
        }
        (Ok(()), []) => "there is no command".to_owned(),
        (Err(error), _) => error.to_string(),
    };
    eprintln!("cannot run this in the sandbox: {why}");
    ExitCode::from(126)
}
