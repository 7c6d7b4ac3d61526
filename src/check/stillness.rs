//! A command's result counts only for a tree that stood still while it ran.

use super::known::Known;
use super::memory::Memory;
use super::result::{CheckResult, Interruption};
use super::site::Site;
use super::{bytecode, command, concurrent_edits, lint, verdict};
use crate::base::{Result, msg, t, text};
use crate::git::{Repo, Snapshot, Survey, Tree};
use crate::workflow::CommandEnd;
use std::collections::BTreeSet;
use std::sync::Arc;

const TRIES: usize = 3;
/// Of the files that a command writes, so many are remembered.
const OUTPUTS_LIMIT: usize = 1000;

/// What happened to the tree while a command ran.
#[derive(Default)]
struct Movement {
    changed: Vec<String>,
    /// Written to, and now as they were, as after `git stash` and `git stash pop`.
    restored: Vec<String>,
    /// Untracked, no source, and changed. Those that an agent has changed too are also in `changed`.
    wrote: Vec<String>,
}

/// If the files change, the site's tree becomes the new one.
pub(super) async fn judge(
    site: &mut Site,
    command: &str,
    known: &Known,
    memory: &mut Memory,
) -> std::result::Result<CheckResult, Interruption> {
    bytecode::remove_stale(site.place().root(), &known.work.paths);
    let mut last = Movement::default();
    for _ in 0..TRIES {
        let Some(tree) = site.tree.clone() else {
            return once(site, command, known, memory).await;
        };
        let survey = site.git(Repo::survey).await?;
        let mut result = once(site, command, known, memory).await?;
        if result.end == Some(CommandEnd::TimedOut) {
            return Ok(result);
        }
        let (seen, mut movement) = look_again(site, known, tree, survey).await?;
        let now = seen.tree.clone();
        site.seen = Some(seen);
        // What happens twice running is the command's own doing.
        movement
            .changed
            .retain(|path| !(movement.wrote.contains(path) && last.changed.contains(path)));
        if movement.changed.is_empty() && movement.restored == last.restored {
            memory.rewritten.extend(movement.restored.iter().cloned());
        }
        movement
            .restored
            .retain(|path| !memory.rewritten.contains(path));
        if movement.changed.is_empty() && movement.restored.is_empty() {
            if known.is_lint && !last.changed.is_empty() {
                let rewrote = msg!("lint.rewrote", files = text::listed(&last.changed));
                result.detail = if result.detail.is_empty() {
                    rewrote
                } else {
                    msg!("lint.and", first = result.detail, second = rewrote)
                };
            }
            return Ok(CheckResult {
                tree: Some(now),
                wrote: movement.wrote,
                ..result
            });
        }
        let changes_each_time = !movement.changed.is_empty() && movement.changed == last.changed;
        if !movement.changed.is_empty() {
            site.tree = Some(now);
            if !known.is_repeatable {
                return Ok(result);
            }
        }
        last = movement;
        if changes_each_time {
            break;
        }
        site.announce(&t!("gate.moved", files = last.files())).await;
    }
    Ok(CheckResult::unknown(msg!(
        "gate.kept_moving",
        files = last.files()
    )))
}

impl Movement {
    fn files(&self) -> String {
        text::listed(&[self.changed.as_slice(), &self.restored].concat())
    }
}

async fn once(
    site: &mut Site,
    command: &str,
    known: &Known,
    memory: &mut Memory,
) -> std::result::Result<CheckResult, Interruption> {
    if known.test_command.as_deref() == Some(command) {
        return verdict::judge(site, site.place(), command, known, memory).await;
    }
    if known.is_lint {
        return lint::judge(site, site.place(), command, known).await;
    }
    let result = command::run_command(site, command).await?;
    Ok(command::beside_baseline(result, command, known))
}

async fn look_again(
    site: &Site,
    known: &Known,
    before: Tree,
    survey: Arc<Survey>,
) -> Result<(Snapshot, Movement)> {
    let keeper = site.keeper.clone();
    let work = known.work.paths.clone();
    site.git(move |repo| {
        let now = repo.snapshot(&keeper)?;
        let mut wrote = repo.changed_names(&before, &now.tree)?;
        let changed = concurrent_edits::without_test_output(repo, wrote.clone(), &work)?;
        let no_output =
            concurrent_edits::without_test_output(repo, wrote.clone(), &BTreeSet::new())?;
        wrote.retain(|path| !no_output.contains(path));
        wrote.truncate(OUTPUTS_LIMIT);
        let touched = repo.touched_between(&before, &survey, &*repo.survey()?)?;
        let mut restored = concurrent_edits::without_test_output(repo, touched, &work)?;
        restored.retain(|path| changed.binary_search(path).is_err());
        Ok((
            now,
            Movement {
                changed,
                restored,
                wrote,
            },
        ))
    })
    .await
}
