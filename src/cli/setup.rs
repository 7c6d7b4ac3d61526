//! `validate` and `trust`.

use super::output::{self, NO_RUN};
use crate::base::{Problem, Result, msg, t, text};
use crate::config::untrusted;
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
    let places = &project.places;
    let mut granted = Vec::new();
    for reach in [untrusted::links(places), untrusted::hooks(places)?].concat() {
        reach.trust(places)?;
        granted.push(reach.describe().to_string());
    }
    if let Some(restricted) = Workspace::open(project)?.settings.untrusted {
        restricted.grant()?;
        granted.push(restricted.as_toml());
    }
    if granted.is_empty() {
        output::line(&t!("trust.nothing"));
    } else {
        output::line(&text::reveal(&granted.join("\n")));
        output::line(&t!("trust.granted"));
    }
    Ok(0)
}
