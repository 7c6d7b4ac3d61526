//! Having blind tests written, in a copy of the run's base, and keeping them if the user likes.

use super::active::ActiveRun;
use super::turns;
use crate::base::form::{Choice, Form};
use crate::base::{Message, Problem, Result, msg, t};
use crate::config::template::fenced;
use crate::evidence::{is_foreign, is_test_side};
use crate::git::{Change, Repo, Tree, Version};
use crate::protocol::Picked;
use crate::sys::blocking;
use crate::sys::files::{self, MIB};
use crate::sys::process::Launch;
use crate::workflow::Position;
use crate::workflow::blind::{TESTER, Written};
use crate::workflow::engine::{Input, Resumption, TurnResult};
use serde_json::json;
use std::io::Write;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

/// Of the tester's files, so many are used, and none that is larger than a mebibyte.
const FILES_LIMIT: usize = 100;

pub async fn write(active: &mut ActiveRun) -> Result<()> {
    let project = active.workspace.project.clone();
    let repo = project.git()?.clone();
    let (Some(tester), Some(base)) = (
        active.run().start.tester.clone(),
        active.run().touched.base.clone(),
    ) else {
        return Err(Problem::new(msg!("gate.no_git")));
    };
    let work = active.run().touched.clone();
    let now = active.run().last_tree().unwrap_or(&base).clone();
    let signatures = active
        .memory
        .code_of(&repo, &work, &now)
        .await?
        .signatures();
    let scratch = project.scratch()?.join(".blind");
    let copy = {
        let repo = repo.clone();
        let base = base.clone();
        let scratch = scratch.clone();
        blocking(move || fresh_copy(&repo, &base, &scratch)).await?
    };
    let run = active.run();
    let prompt = tester.prompt.render(json!({
        "instructions": tester.instructions,
        "request": run.bare_request(),
        "user_instructions": run.said_for_agent(),
        "signatures": signatures,
        "command": run.variable("test_command"),
    }))?;

    active.feed(Input::TurnStarted { before: None })?;
    active.workspace.project = project.in_copy(copy.clone());
    let result = turns::take_aside(active, TESTER, tester.timeout_ms, prompt).await;
    active.workspace.project = project;
    let mut result = result?;

    let is_done = matches!(result, TurnResult::Closed(_));
    if is_done || matches!(result, TurnResult::TimedOut) {
        let keeper = active.run().id().to_owned();
        let scratch = scratch.clone();
        let written =
            blocking(move || collect(&repo, &base, &scratch, &copy.root, &keeper)).await?;
        if is_done || !written.files.is_empty() {
            result = TurnResult::BlindTests(written);
        }
    }
    files::remove_leftover(&scratch);
    active.memory.forget_blind_tests();
    active.feed(Input::TurnEnded {
        result,
        worked: None,
    })?;
    if active.run().unkept_blind_tests().is_none() {
        return Ok(());
    }
    let page = fenced(&active.blind_diff(|_| true).await?, "diff");
    active
        .workspace
        .project
        .write_output(&active.run().blind_tests_file(), &page)
}

/// It is a repository of its own, so that git does not show the change either.
fn fresh_copy(repo: &Repo, base: &Tree, scratch: &Path) -> Result<Repo> {
    files::remove(scratch)?;
    let folder = repo.check_out_in(base, scratch, &Launch::default())?;
    Repo::init(&folder)?;
    Repo::discover(&folder).ok_or_else(|| Problem::new(msg!("gate.no_git")))
}

/// Only test files count, so that the tester cannot supply the code as well.
fn collect(repo: &Repo, base: &Tree, scratch: &Path, copy: &Path, keeper: &str) -> Result<Written> {
    let paths = repo.written_in(scratch, copy)?;
    let mut edits = Vec::new();
    for path in paths
        .iter()
        .filter(|path| is_test_side(path) && !is_foreign(path))
    {
        let file = copy.join(path);
        // A link, or a file that the tester has deleted, is no test.
        let Some(meta) = file
            .symlink_metadata()
            .ok()
            .filter(std::fs::Metadata::is_file)
        else {
            continue;
        };
        if meta.len() > MIB as u64 || edits.len() == FILES_LIMIT {
            continue;
        }
        let bytes = std::fs::read(&file).map_err(|error| Problem::io("io.read", &file, &error))?;
        let is_executable = meta.permissions().mode() & 0o100 != 0;
        let version = Version {
            mode: if is_executable { "100755" } else { "100644" }.to_owned(),
            id: repo.store(&bytes)?,
        };
        edits.push((path.as_str(), Some(version)));
    }
    let tree = repo.edited(base, &edits)?;
    repo.keep(&tree, keeper)?;
    Ok(Written {
        files: repo.changes(base, &tree)?,
        tree,
    })
}

/// Asks a person, before the final gates.
pub async fn offer(active: &mut ActiveRun) -> Result<()> {
    let run = active.run();
    let mut lines = Message::texts(&run.describe_blind_failures());
    lines.insert(
        0,
        t!(
            "blind.passed",
            passed = run.blind_results().map_or(0, |results| results.passed)
        ),
    );
    let diff = active.blind_diff(|_| true).await?;
    let is_heading = |line: &&str| {
        ["diff --git ", "index ", "new file ", "--- ", "@@ "]
            .iter()
            .any(|start| line.starts_with(start))
    };
    let tests: Vec<&str> = diff.lines().filter(|line| !is_heading(line)).collect();
    let body = format!(
        "- {}\n\n{}",
        lines.join("\n- "),
        fenced(&tests.join("\n"), "diff")
    );
    let form = Form::question(run.start.title.clone(), t!("blind.question"), body).interrupting();
    let options = vec![
        (
            Choice::new(t!("blind.keep")).note(t!("blind.keep_note")),
            true,
        ),
        (Choice::new(t!("blind.leave")), false),
    ];
    let asking = active.events().choose(form, options);
    match active.cancel().run_until_cancelled(asking).await {
        Some(Picked::One(true, _)) => match keep(active).await? {
            None => Ok(()),
            notes => active.feed(Input::Resume(Resumption {
                notes,
                ..Resumption::default()
            })),
        },
        Some(_) => active.feed(Input::SettleBlindTests {
            are_kept: false,
            added: Vec::new(),
        }),
        None => Ok(()),
    }
}

/// Adds each file that is not there yet. The worker gets the rest as notes, and the tests that fail.
pub async fn keep(active: &mut ActiveRun) -> Result<Option<(Position, String)>> {
    let Some(written) = active.run().unkept_blind_tests().cloned() else {
        return Ok(None);
    };
    let adding = active.git(move |repo, _| {
        let mut added = Vec::new();
        let mut to_merge = Vec::new();
        for change in written.files {
            if add_if_absent(repo, &change)? {
                added.push(change.path);
            } else {
                to_merge.push(change);
            }
        }
        Ok((added, to_merge))
    });
    let (added, to_merge) = adding.await?.unwrap_or_default();
    let mut notes = Vec::new();
    if !to_merge.is_empty() {
        let diff = fenced(
            &active.blind_diff(|file| to_merge.contains(file)).await?,
            "diff",
        );
        notes.push(msg!("blind.merge", diff = diff));
    }
    let failing = active.run().describe_blind_failures();
    if !failing.is_empty() {
        notes.push(msg!("blind.mend", tests = Message::Lines(failing)));
    }
    active.feed(Input::SettleBlindTests {
        are_kept: true,
        added,
    })?;
    let step = active
        .run()
        .step_for_notes(false)
        .filter(|_| !notes.is_empty());
    Ok(step.map(|step| (step.clone(), Message::Lines(notes).in_english())))
}

fn add_if_absent(repo: &Repo, change: &Change) -> Result<bool> {
    let path = repo.root.join(&change.path);
    let (None, Some(version), Err(_)) = (&change.old, &change.new, path.symlink_metadata()) else {
        return Ok(false);
    };
    let blobs = repo.blobs([version.id.as_str()].into_iter(), MIB)?;
    let Some(bytes) = blobs.get(&version.id) else {
        return Ok(false);
    };
    files::create_dir(path.parent().unwrap_or(&repo.root))?;
    let mut options = std::fs::File::options();
    let file = options
        .write(true)
        .create_new(true)
        .mode(version.usual_mode())
        .open(&path);
    file.and_then(|mut file| file.write_all(bytes))
        .map_err(|error| Problem::io("io.write", &path, &error))?;
    Ok(true)
}
