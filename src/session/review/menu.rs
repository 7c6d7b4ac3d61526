//! Choosing what the Review screen shows.

use crate::base::form::{Choice, Form};
use crate::base::{Result, t, text};
use crate::config::assets::files_under;
use crate::project::Project;
use crate::protocol::{EventSink, Picked};
use crate::review::Scope;
use crate::sys::blocking;
use crate::workflow::Run;
use std::cmp::Reverse;

const COMMITS_OFFERED: usize = 50;
const DOCUMENTS_OFFERED: usize = 30;

enum Entry {
    Scope(Scope),
    Submenu(Vec<(Choice, Entry)>),
    /// Made from what the user types.
    Typed(fn(&str) -> Scope),
}

/// Each step that changed files, and under one with several, each turn that did.
fn steps_and_rounds(run: &Run) -> Vec<(Choice, Entry)> {
    let scope = |activities, title: String| {
        Entry::Scope(Scope::Turns {
            run: run.id().to_owned(),
            activities,
            title,
        })
    };
    let mut options = Vec::new();
    for (at, visit) in run.stays() {
        let mut turns = Vec::new();
        for (index, activity) in run.activities.iter().enumerate() {
            let has_changes = activity.turn().is_some_and(|turn| !turn.changes.is_empty());
            if activity.visit == Some(at) && has_changes {
                turns.push(index);
            }
        }
        let (Some(&first), Some(&last)) = (turns.first(), turns.last()) else {
            continue;
        };
        let step = scope(first..last + 1, visit.name.clone());
        options.push((Choice::new(visit.name.clone()), step));
        if turns.len() == 1 {
            continue;
        }
        for (number, index) in turns.into_iter().enumerate() {
            let role = run.activities[index].title();
            let round = t!("scope.round", role = role, round = number + 1);
            let choice = Choice::new(format!("  {round}"));
            options.push((choice, scope(index..index + 1, round)));
        }
    }
    options
}

/// Plans and PRDs, newest first.
fn documents(project: &Project, run: Option<&Run>) -> Vec<(Choice, Entry)> {
    let output = project.places.root.join(Project::OUTPUT);
    let mut files = files_under(&output.join("plans"), 0);
    files.extend(files_under(&output.join("prd"), 0));
    // One whose time cannot be read comes last.
    files.sort_by_cached_key(|file| Reverse(file.metadata().and_then(|meta| meta.modified()).ok()));
    let mut options = Vec::new();
    for file in files.iter().take(DOCUMENTS_OFFERED) {
        let Some(name) = file
            .strip_prefix(&output)
            .ok()
            .and_then(|name| name.to_str())
        else {
            continue;
        };
        let path = format!("{}/{name}", Project::OUTPUT);
        let planned_by = run
            .filter(|run| run.plan.as_ref().is_some_and(|plan| plan.file == path))
            .map(|run| run.id().to_owned());
        let scope = Scope::Document(path, planned_by);
        options.push((Choice::new(name.to_owned()), Entry::Scope(scope)));
    }
    options
}

fn commits(project: &Project) -> Vec<(Choice, Entry)> {
    let mut options = Vec::new();
    // A repository with no commit yet has no log.
    if let Some(repo) = &project.repo
        && let Ok(log) = repo.log("HEAD", COMMITS_OFFERED)
    {
        for (id, subject) in log {
            let choice = Choice::new(format!("{id} {}", text::headline(&subject, 90)));
            options.push((choice, Entry::Scope(Scope::Commit(id))));
        }
    }
    let other = Choice::new(t!("scope.other_commit")).typing("HEAD~3".into(), "");
    options.push((other, Entry::Typed(|typed| Scope::Commit(typed.into()))));
    options
}

fn options(project: &Project, run: Option<&str>) -> Result<Vec<(Choice, Entry)>> {
    let run = match run {
        Some(id) => Some(project.runs.find(Some(id))?.read()?),
        None => None,
    };
    let row = |key: &str| Choice::new(t!(key));
    let mut options = Vec::new();
    if let Some(run) = &run {
        let whole = Entry::Scope(Scope::Run(run.id().to_owned()));
        options.push((row("scope.run").note(run.start.title.clone()), whole));
        options.push((row("scope.step"), Entry::Submenu(steps_and_rounds(run))));
    }
    options.push((row("scope.since"), Entry::Scope(Scope::SinceLooked)));
    options.push((row("scope.uncommitted"), Entry::Scope(Scope::Uncommitted)));
    options.push((row("scope.commit"), Entry::Submenu(commits(project))));
    let last_ones = row("scope.last_ones").typing(t!("scope.how_many"), "");
    options.push((last_ones, Entry::Typed(Scope::parse)));
    let trunk = project.repo.as_ref().and_then(|repo| repo.trunk());
    let against = row("scope.against").typing("main".into(), &trunk.unwrap_or_default());
    options.push((against, Entry::Typed(|base| Scope::Branch(base.into()))));
    let documents = documents(project, run.as_ref());
    options.push((row("scope.document"), Entry::Submenu(documents)));
    options.retain(|(_, entry)| !matches!(entry, Entry::Submenu(inner) if inner.is_empty()));
    Ok(options)
}

pub(super) async fn pick(
    project: &Project,
    events: &EventSink,
    run: Option<String>,
) -> Result<Option<Scope>> {
    let project = project.clone();
    let mut options = blocking(move || options(&project, run.as_deref())).await?;
    loop {
        let form = Form::question(t!("screen.review"), t!("scope.which"), String::new());
        match events.choose(form, options).await {
            Picked::One(Entry::Scope(scope), _) => return Ok(Some(scope)),
            Picked::One(Entry::Typed(make), typed) => return Ok(Some(make(typed.trim()))),
            Picked::One(Entry::Submenu(inner), _) => options = inner,
            Picked::Back | Picked::Dismissed => return Ok(None),
        }
    }
}
