//! `intact`: the reading half of the `tests_intact` gate, for any two revisions.

use super::output;
use crate::base::{Result, t};
use crate::evidence::Examined;
use crate::project::{Project, Workspace};

pub fn compare(project: &Project, base: &str, revision: Option<&str>, json: bool) -> Result<u8> {
    let repo = project.git()?;
    let commands = Workspace::open(project)?.settings.commands;
    let now = match revision {
        Some(revision) => repo.tree_of(revision)?,
        None => repo.unkept_snapshot()?.tree,
    };
    let test_command = commands.get("test").map_or("", String::as_str);
    let found = Examined::between(repo, &repo.tree_of(base)?, &now, test_command)?.weakened;
    if json {
        output::json(&serde_json::json!({"weakened": found}));
    } else if found.is_empty() {
        output::line(&t!("intact.whole"));
    } else {
        for weakening in &found {
            output::line(&weakening.describe().to_string());
        }
    }
    Ok(u8::from(!found.is_empty()))
}
