//! `/related`: the files that usually change with others.

use super::dialogs::Dialogs;
use crate::base::form::Choice;
use crate::base::{Result, msg, t, text};
use crate::commit::related::Query;
use crate::config::template::fenced;
use crate::project::{Project, related};
use crate::sys::blocking;

/// One file's name may hold spaces. Anything else is a list of words.
fn typed_paths(project: &Project, typed: &str) -> Vec<String> {
    let words = if project.root().join(typed).is_file() {
        vec![typed]
    } else {
        typed.split_whitespace().collect()
    };
    words
        .into_iter()
        .map(|word| word.trim_start_matches('@').to_owned())
        .filter(|path| !path.is_empty())
        .collect()
}

/// Picking a file shows the commits that it shares, and its own partners.
pub async fn browse(dialogs: Dialogs<'_>, typed: &str) -> Result<()> {
    let project = dialogs.project;
    let mut paths = typed_paths(project, typed);
    let mut folder = project.root().to_owned();
    let mut body = String::new();
    loop {
        let repo = project.git()?.clone();
        let asking = blocking(move || related::ask(&repo, &folder, &paths, &Query::default()));
        let (seeds, partners) = dialogs.wait(asking).await?;
        if partners.is_empty() {
            let key = if seeds.is_empty() {
                "related.no_seeds"
            } else {
                "related.none"
            };
            dialogs.events.notice(msg!(key));
            return Ok(());
        }
        let mut options = Vec::new();
        for partner in related::few(partners) {
            let choice = Choice::new(text::one_line(&partner.path)).note(partner.evidence());
            options.push((choice, partner));
        }
        let label = t!("related.heading", files = text::listed(&seeds));
        let Some((picked, _)) = dialogs.pick("related.title", label, body, options).await else {
            return Ok(());
        };
        let commits: String = picked
            .commits
            .iter()
            .map(|commit| format!("{:.7} {}\n", commit.sha, commit.subject))
            .collect();
        let heading = t!("related.shared", files = text::listed(&picked.related_to));
        body = format!("{heading}\n\n{}", fenced(&commits, ""));
        paths = vec![picked.path];
        folder = project.git()?.root.clone();
    }
}
