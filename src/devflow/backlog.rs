//! `backlog.json` and `progress.md`: DevFlow's account of its loop. They follow the run, and never steer it.

use crate::config::Places;
use crate::problem::{Problem, Result};
use crate::sys::files::{self, MIB};
use crate::workflow::{Entry, Event, Outcome, Position, Run, Status};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::io::Write;
use std::path::PathBuf;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Backlog {
    pub source: String,
    pub tasks: Vec<Task>,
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
        super::folder(places).join("backlog.json")
    }

    pub fn read(places: &Places) -> Result<Option<Self>> {
        let path = Self::path(places);
        let text = path
            .exists()
            .then(|| files::read_text(&path, 16 * MIB))
            .transpose()?;
        let parse = |text: String| {
            serde_json::from_str(&text).map_err(|error| {
                Problem::new(format!("this backlog cannot be read: {error}"))
                    .at(&path.display().to_string(), error.line())
                    .hint("correct it, or write a new one with `sync-backlog`")
            })
        };
        text.filter(|text| !text.trim().is_empty())
            .map(parse)
            .transpose()
    }

    /// The steps of the workflow that `run` is in, all pending.
    pub fn of(run: &Run) -> Self {
        let source = run
            .last_position()
            .map(|at| at.workflow.clone())
            .unwrap_or_default();
        let task = |step: &crate::workflow::Step| Task {
            id: step.id.clone(),
            workflow_id: source.clone(),
            step_id: step.id.clone(),
            title: step.name.clone(),
            ..Task::default()
        };
        let steps = run
            .start
            .setup
            .workflows
            .get(&source)
            .into_iter()
            .flat_map(|workflow| &workflow.steps);
        Self {
            tasks: steps.map(task).collect(),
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
            task.passes = run
                .visits
                .iter()
                .rfind(|visit| visit.position == at)
                .map_or(if has_jumped { is_behind } else { adopted }, |visit| {
                    held(visit.left)
                });
        }
        backlog
    }

    pub fn reset(&mut self) {
        self.tasks
            .iter_mut()
            .for_each(|task| (task.passes, task.checkpoint_id) = (false, None));
    }

    pub fn save(&self, places: &Places) -> Result<()> {
        files::replace(
            &Self::path(places),
            serde_json::to_string_pretty(self)
                .unwrap_or_default()
                .as_bytes(),
        )
    }
}

fn held(left: Option<Status>) -> bool {
    matches!(left, Some(Status::Passed | Status::Unverified))
}

/// Records what `entry` did to `run`.
pub fn follow(places: &Places, run: &Run, entry: &Entry) -> Result<()> {
    let count = |is_wanted: fn(&Event) -> bool| {
        entry.events.iter().filter(|event| is_wanted(event)).count()
    };
    let left = count(|event| matches!(event, Event::Left { .. }));
    let ended = run
        .visits
        .iter()
        .rev()
        .filter(|visit| visit.left.is_some())
        .take(left)
        .collect::<Vec<_>>();
    let checkpoint = run
        .activities
        .iter()
        .rev()
        .find_map(|activity| activity.turn()?.after.clone())
        .map(|tree| tree.0);
    let here = run.last_position().map_or("", |at| &at.step);
    let mut lines = Vec::new();
    for visit in ended.iter().rev() {
        let step = &visit.position.step;
        lines.push(match visit.left {
            left if held(left) => format!(
                "Completed {step}. Checkpoint: {}",
                checkpoint.as_deref().unwrap_or("none")
            ),
            Some(Status::Failed) => format!("Routed on failure: {step} -> {here}"),
            _ => format!("Skipped {step}"),
        });
    }
    for event in &entry.events {
        if let Event::Stopped(ending) = event
            && matches!(ending.outcome, Outcome::Failed | Outcome::Paused)
        {
            let by_agent = run
                .activities
                .last()
                .is_some_and(|last| last.turn().is_some() && last.status == Status::Failed);
            let what = if by_agent {
                "Agent failed for"
            } else {
                "Blocked at"
            };
            let reasons = ending
                .reasons
                .iter()
                .map(|reason| reason.strip_prefix(&format!("{here}: ")).unwrap_or(reason));
            lines.push(format!(
                "{what} {here}: {}",
                reasons.collect::<Vec<_>>().join("; ")
            ));
        }
    }
    if !run.outside && super::is_project(places) {
        log(places, &lines)?;
    }
    let Some(mut backlog) = (left > 0)
        .then(|| Backlog::read(places))
        .transpose()?
        .flatten()
    else {
        return Ok(());
    };
    if run
        .last_position()
        .is_some_and(|at| at.workflow != ended[0].position.workflow)
    {
        return Backlog::so_far(run).save(places);
    }
    for task in &mut backlog.tasks {
        let is_over = ended
            .iter()
            .any(|visit| visit.position.step == task.step_id && held(visit.left));
        if run.position().is_some_and(|at| at.step == task.step_id) {
            task.passes = false;
        } else if is_over {
            (task.passes, task.checkpoint_id) = (true, checkpoint.clone());
        }
    }
    backlog.save(places)
}

fn log(places: &Places, lines: &[String]) -> Result<()> {
    let (path, now) = (
        places.devflow().join("progress.md"),
        jiff::Timestamp::now().strftime("%Y-%m-%d %H:%M"),
    );
    let append = |line: &String| {
        let entry = format!("## {now} — {}\n\n", crate::text::one_line(line));
        std::fs::File::options()
            .create(true)
            .append(true)
            .open(&path)?
            .write_all(entry.as_bytes())
    };
    lines
        .iter()
        .try_for_each(append)
        .map_err(|error| Problem::io("write", &path, &error))
}
