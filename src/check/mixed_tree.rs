//! Running one side's tests on the other side's code, in a scratch copy.

use super::command;
use super::known::Known;
use super::result::{CheckResult, Interruption};
use super::site::Site;
use crate::base::{Message, Result, t, text};
use crate::evidence::{Examined, failure};
use crate::git::Tree;
use crate::protocol::TranscriptItem;
use crate::sys::mirror::Mirror;
use crate::sys::process::Launch;
use crate::workflow::CommandEnd;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

/// How the tests fared on a mixed tree.
#[derive(Clone)]
pub(super) enum Trial {
    Passes,
    /// With their output. The tree as it is passes in the same place.
    Fails(String),
    /// A build error, a missing package or a timeout kept them from running.
    NeverRan(Message),
    /// Even the tree as it is fails there.
    Unusable(Message),
}

/// The trials so far, by the tree and the command.
#[derive(Default)]
pub struct Trials(BTreeMap<(Tree, String), Trial>);

impl Trials {
    /// Runs `command` on `mixed`, and if that fails also on `now`, to be sure that the place is not to blame.
    pub(super) async fn run(
        &mut self,
        site: &mut Site,
        mixed: Tree,
        now: &Tree,
        command: &str,
        title: &str,
    ) -> std::result::Result<Trial, Interruption> {
        let key = (mixed.clone(), command.to_owned());
        if let Some(known) = self.0.get(&key) {
            return Ok(known.clone());
        }
        let tried = run_on(site, mixed, command, title).await?;
        let trial = if tried.has_passed() {
            Trial::Passes
        } else {
            let control = run_on(site, now.clone(), command, &t!("proof.control")).await?;
            if !control.has_passed() {
                // It is not remembered, since a person may mend the place.
                let why = why_never_ran(control.end, &control.output, &control.detail);
                return Ok(Trial::Unusable(why.unwrap_or(control.detail)));
            }
            match why_never_ran(tried.end, &tried.output, &tried.detail) {
                Some(why) => Trial::NeverRan(why),
                None => Trial::Fails(tried.output),
            }
        };
        self.0.insert(key, trial.clone());
        Ok(trial)
    }
}

/// What the work did to the tests.
pub(super) async fn examine(site: &Site, known: &Known, now: &Tree) -> Result<Arc<Examined>> {
    let now = now.clone();
    let base = known.work.base.clone().unwrap_or(now.clone());
    let command = known.test_command.clone().unwrap_or_default();
    let examining =
        site.git(move |repo| Examined::between(repo, &base, &now, &command)?.with_hidden(repo));
    Ok(Arc::new(examining.await?))
}

/// For a command that failed: what kept its tests from running, if anything did.
pub(super) fn why_never_ran(
    end: Option<CommandEnd>,
    output: &str,
    detail: &Message,
) -> Option<Message> {
    if let Some(line) = failure::kept_from_running(output) {
        return Some(Message::literal(text::headline(line, 200)));
    }
    // A shell exits with 126 or 127 for a program that it cannot run or find.
    match end? {
        CommandEnd::Exited(126 | 127) | CommandEnd::TimedOut | CommandEnd::NotStarted => {
            Some(detail.clone())
        }
        CommandEnd::Exited(_) => None,
    }
}

async fn run_on(
    site: &mut Site,
    tree: Tree,
    command: &str,
    title: &str,
) -> std::result::Result<CheckResult, Interruption> {
    let project = site.project.clone();
    let copy = match site
        .git(move |repo| repo.check_out_in(&tree, &project.scratch()?))
        .await
    {
        Ok(copy) => copy,
        Err(problem) => return Ok(CheckResult::not_started(problem)),
    };
    let folder: std::path::PathBuf = copy.join(site.project.inner()).components().collect();
    site.log
        .record(TranscriptItem::Output(format!(
            "\n# {title}\n$ {command}\n"
        )))
        .await;
    let mut launch = relocated(site.launch.clone(), &folder);
    Mirror {
        original: &site.project.git()?.root,
        copy: &copy,
    }
    .redirect(&mut launch);
    command::run_as(site, launch, command).await
}

/// Keeps a command in `folder` from building into the user's tree, or importing from it.
fn relocated(mut launch: Launch, folder: &Path) -> Launch {
    let copy = folder.display().to_string();
    let mut python_path = format!("{copy}/src:{copy}");
    if let Ok(inherited) = std::env::var("PYTHONPATH") {
        python_path += &format!(
            ":{}",
            inherited.replace(&launch.folder.display().to_string(), &copy)
        );
    }
    launch.env.insert("PYTHONPATH".into(), python_path);
    let cargo_target = folder.with_file_name(".cargo-target");
    launch.env.insert(
        "CARGO_TARGET_DIR".into(),
        cargo_target.display().to_string(),
    );
    launch.folder = folder.to_owned();
    launch
}
