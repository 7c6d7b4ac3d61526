//! `backlog.json` and `progress.md`: DevFlow's account of its loop. They follow the run, and never steer it.

use super::layout;
use crate::base::{Problem, Result, msg, text};
use crate::config::Places;
use crate::sys::files::{self, MIB};
use crate::undo::links;
use crate::workflow::{Ending, Entry, Event, Outcome, Position, Run, Status, Step, Visit, reason};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Backlog {
    pub source: String,
    pub tasks: Vec<Task>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    earlier_tasks: Vec<Task>,
    #[serde(flatten)]
    others: Map<String, Value>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Task {
    pub id: String,
    workflow_id: String,
    step_id: String,
    pub title: String,
    pub passes: bool,
    checkpoint_id: Option<String>,
    metadata: Map<String, Value>,
    #[serde(flatten)]
    others: Map<String, Value>,
}

impl Backlog {
    pub fn path(places: &Places) -> PathBuf {
        layout::folder(places).join("backlog.json")
    }

    pub fn read(places: &Places) -> Result<Option<Self>> {
        let path = Self::path(places);
        if !path.exists() {
            return Ok(None);
        }
        let text = files::read_text(&path, 16 * MIB)?;
        if text.trim().is_empty() {
            return Ok(None);
        }
        serde_json::from_str(&text).map(Some).map_err(|error| {
            Problem::new(msg!("error.unreadable_backlog", error = error))
                .at(&path.display().to_string(), error.line())
                .hint(msg!("hint.sync_backlog"))
        })
    }

    /// The steps of the workflow that `run` is in, all pending.
    pub fn of(run: &Run) -> Self {
        let source = run
            .last_position()
            .map(|at| at.workflow.clone())
            .unwrap_or_default();
        let task = |step: &Step| Task {
            id: step.id.clone(),
            workflow_id: source.clone(),
            step_id: step.id.clone(),
            title: step.name.clone(),
            ..Task::default()
        };
        let tasks = match run.start.setup.workflows.get(&source) {
            Some(workflow) => workflow.steps.iter().map(task).collect(),
            None => Vec::new(),
        };
        Self {
            tasks,
            source,
            ..Self::default()
        }
    }

    /// [`Backlog::of`], with the steps that the run has passed.
    pub fn so_far(run: &Run) -> Self {
        let mut backlog = Self::of(run);
        let has_jumped = backlog.source != run.start.workflow;
        let ahead: Vec<Position> = run.upcoming().into_iter().map(|(at, _)| at).collect();
        for task in &mut backlog.tasks {
            let at = Position {
                workflow: task.workflow_id.clone(),
                step: task.step_id.clone(),
            };
            // Steps from before the run was adopted are known only from its history.
            let adopted =
                run.tally.history.contains(&at.step) && !run.tally.failures.contains_key(&at.step);
            // A jump into the workflow leaves nothing to do in the steps before its target.
            let is_behind = adopted || !ahead.contains(&at);
            task.passes = match run.visits.iter().rfind(|visit| visit.position == at) {
                Some(visit) => held(visit.left),
                None if has_jumped => is_behind,
                None => adopted,
            };
        }
        backlog
    }

    /// Takes over what the user has added to `old`. A task that has such additions and no place
    /// here any more is kept under `earlier_tasks`.
    pub fn with_notes_of(mut self, old: Option<Self>) -> Self {
        let Some(old) = old else { return self };
        self.others = old.others;
        self.earlier_tasks = old.earlier_tasks;
        for old in old.tasks {
            let is_same = |it: &&mut Task| it.id == old.id && it.workflow_id == old.workflow_id;
            if let Some(task) = self.tasks.iter_mut().find(is_same) {
                task.metadata = old.metadata;
                task.others = old.others;
            } else if !old.metadata.is_empty() || !old.others.is_empty() {
                self.earlier_tasks.push(old);
            }
        }
        self
    }

    pub fn reset(&mut self) {
        for task in &mut self.tasks {
            task.passes = false;
            task.checkpoint_id = None;
        }
    }

    pub fn save(&self, places: &Places) -> Result<()> {
        let path = Self::path(places);
        let json = serde_json::to_vec_pretty(self)
            .map_err(|error| Problem::io("io.write", &path, &error.into()))?;
        links::refuse_way_out(&places.root, &path)?;
        files::replace(&path, &json)
    }
}

fn held(left: Option<Status>) -> bool {
    matches!(left, Some(Status::Passed | Status::Unverified))
}

/// Records what `entry` did to `run`.
pub fn follow(places: &Places, run: &Run, entry: &Entry) -> Result<()> {
    let ended = ended_visits(run, entry);
    if !run.outside && layout::is_project(places) {
        for visit in &ended {
            log(places, &visit_line(run, visit))?;
        }
        for event in &entry.events {
            if let Event::Stopped(ending) = event
                && matches!(ending.outcome, Outcome::Failed | Outcome::Paused)
            {
                log(places, &stop_line(run, ending))?;
            }
        }
    }
    update_backlog(places, run, &ended)
}

/// The stays that `entry` ended, oldest first.
fn ended_visits<'a>(run: &'a Run, entry: &Entry) -> Vec<&'a Visit> {
    let count = entry
        .events
        .iter()
        .filter(|event| matches!(event, Event::Left { .. }))
        .count();
    let mut ended: Vec<&Visit> = run
        .visits
        .iter()
        .filter(|visit| visit.left.is_some())
        .collect();
    ended.split_off(ended.len().saturating_sub(count))
}

/// The tree after the latest turn.
fn checkpoint(run: &Run) -> Option<&str> {
    let mut latest_first = run.activities.iter().rev();
    let after = latest_first.find_map(|activity| activity.turn()?.after.as_ref())?;
    Some(&after.tree.0)
}

fn last_step(run: &Run) -> &str {
    run.last_position().map_or("", |at| &at.step)
}

fn visit_line(run: &Run, visit: &Visit) -> String {
    let step = &visit.position.step;
    match visit.left {
        left if held(left) => {
            let checkpoint = checkpoint(run).unwrap_or("none");
            format!("Completed {step}. Checkpoint: {checkpoint}")
        }
        Some(Status::Failed) => format!("Routed on failure: {step} -> {}", last_step(run)),
        _ => format!("Skipped {step}"),
    }
}

fn stop_line(run: &Run, ending: &Ending) -> String {
    let step = last_step(run);
    let by_agent = run
        .activities
        .last()
        .is_some_and(|last| last.turn().is_some() && last.status == Status::Failed);
    let what = if by_agent {
        "Agent failed for"
    } else {
        "Blocked at"
    };
    let reasons: Vec<String> = ending
        .reasons
        .iter()
        .map(|reason| reason::without_step(reason, step).to_string())
        .collect();
    format!("{what} {step}: {}", reasons.join("; "))
}

fn update_backlog(places: &Places, run: &Run, ended: &[&Visit]) -> Result<()> {
    let Some(latest) = ended.last() else {
        return Ok(());
    };
    let Some(mut backlog) = Backlog::read(places)? else {
        return Ok(());
    };
    let has_jumped = run
        .last_position()
        .is_some_and(|at| at.workflow != latest.position.workflow);
    if has_jumped {
        return Backlog::so_far(run)
            .with_notes_of(Some(backlog))
            .save(places);
    }
    for task in &mut backlog.tasks {
        let is_over = ended
            .iter()
            .any(|visit| visit.position.step == task.step_id && held(visit.left));
        if run.position().is_some_and(|at| at.step == task.step_id) {
            task.passes = false;
        } else if is_over {
            task.passes = true;
            task.checkpoint_id = checkpoint(run).map(String::from);
        }
    }
    backlog.save(places)
}

fn log(places: &Places, line: &str) -> Result<()> {
    let path = places.devflow().join("progress.md");
    links::refuse_way_out(&places.root, &path)?;
    let now = jiff::Timestamp::now().strftime("%Y-%m-%d %H:%M");
    let entry = format!("## {now} — {}\n\n", text::one_line(line));
    File::options()
        .create(true)
        .append(true)
        .open(&path)
        .and_then(|mut file| file.write_all(entry.as_bytes()))
        .map_err(|error| Problem::io("io.write", &path, &error))
}
