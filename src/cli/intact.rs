//! `intact`: the reading half of the `tests_intact` gate, for any two revisions.

use super::output;
use crate::problem::Result;
use crate::proof::Examined;
use crate::runtime::Project;
use crate::t;

pub fn compare(project: &Project, base: &str, revision: Option<&str>, json: bool) -> Result<u8> {
    let (repo, commands) = (project.git()?, project.open()?.settings.commands);
    let now = revision.map_or_else(
        || repo.glance().map(|snapshot| snapshot.tree),
        |revision| repo.tree_of(revision),
    )?;
    let found = Examined::between(
        repo,
        &repo.tree_of(base)?,
        &now,
        commands.get("test").map_or("", String::as_str),
    )?
    .weakened;
    match (json, found.is_empty()) {
        (true, _) => output::json(&serde_json::json!({"weakened": found})),
        (false, true) => output::line(&t!("intact.whole")),
        (false, false) => found
            .iter()
            .for_each(|weakening| output::line(&weakening.describe())),
    }
    Ok(u8::from(!found.is_empty()))
}
