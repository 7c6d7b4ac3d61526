//! `validate` and `trust`.

use super::output::{self, NO_RUN};
use crate::base::{Problem, Result, msg, t, text};
use crate::jobs::validate::{self, Validation};
use crate::project::{Project, Workspace};
use crate::tui::Keymap;
use serde_json::{Value, json};

pub fn validate(project: &Project, json: bool) -> u8 {
    let found = match Workspace::open(project) {
        Ok(workspace) => {
            let mut found = validate::validate(&workspace);
            let (_, key_problems) = Keymap::with(&workspace.settings.terminal.keys);
            found.errors.extend(key_problems);
            found
        }
        Err(problem) => Validation {
            errors: problem.each(),
            ..Validation::default()
        },
    };
    if json {
        output::json(&json!({
            "valid": found.errors.is_empty(),
            "errors": found.errors.iter().map(output::problem_json).collect::<Value>(),
            "warnings": found.warnings.iter().map(output::problem_json).collect::<Value>(),
        }));
    } else {
        for warning in &found.warnings {
            output::warning(warning);
        }
        for error in &found.errors {
            output::error(error);
        }
        if found.errors.is_empty() {
            output::line(&t!("cli.valid", count = found.checked));
        }
    }
    if found.errors.is_empty() { 0 } else { NO_RUN }
}

pub fn trust(project: &Project) -> Result<u8> {
    if std::env::var_os("DEVDECK_ROLE").is_some() {
        return Err(
            Problem::new(msg!("error.child_cannot_trust")).hint(msg!("hint.trust_yourself"))
        );
    }
    match Workspace::open(project)?.settings.untrusted {
        None => output::line(&t!("trust.nothing")),
        Some(restricted) => {
            restricted.grant()?;
            output::line(&format!(
                "{}\n{}",
                text::reveal(&restricted.as_toml()),
                t!("trust.granted")
            ));
        }
    }
    Ok(0)
}
