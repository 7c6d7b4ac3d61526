//! How runs have gone, by agent, model and workflow, from their journals.

use crate::base::{Result, t, text};
use crate::project::{Project, Registry};
use crate::sys;
use crate::workflow::{Outcome, PLANNER, Run};
use serde::Serialize;
use std::collections::BTreeMap;
use unicode_width::UnicodeWidthStr;

#[derive(Serialize)]
pub struct Stats {
    pub agents: Vec<Row>,
    pub models: Vec<Row>,
    pub workflows: Vec<Row>,
}

#[derive(Serialize)]
pub struct Row {
    pub name: String,
    pub runs: usize,
    pub passed: usize,
    pub pass_rate: f64,
    pub rounds: Figure,
    pub seconds: Figure,
    /// In US dollars.
    pub cost: Figure,
}

/// With the number of runs that it rests on.
#[derive(Serialize)]
pub struct Figure {
    pub median: Option<f64>,
    pub runs: usize,
}

/// What counts of one run.
struct Facts {
    agent: Option<String>,
    model: Option<String>,
    workflow: String,
    has_passed: bool,
    rounds: f64,
    seconds: f64,
    cost: Option<f64>,
}

/// `None` for a run that has come to no verdict, and for a parent, whose children count themselves.
fn facts(run: &Run) -> Option<Facts> {
    let outcome = run.ending.as_ref()?.outcome;
    if matches!(outcome, Outcome::Paused | Outcome::Cancelled) || run.start.graph.is_some() {
        return None;
    }
    let turns = || {
        run.activities
            .iter()
            .filter_map(|activity| Some((activity, activity.turn()?)))
    };
    let mut working = turns().filter(|(activity, turn)| activity.name != PLANNER && !turn.reviews);
    // The first to change files did the work. A later one only trims or documents it.
    let (first, turn) = working.next().or(turns().next())?;
    let rounds = turns()
        .filter(|(activity, _)| activity.name == first.name)
        .count();
    Some(Facts {
        agent: turn.author.as_ref().map(|author| author.agent.clone()),
        model: turn.author.as_ref().and_then(|author| author.model.clone()),
        workflow: run.start.workflow.clone(),
        has_passed: outcome == Outcome::Passed,
        rounds: rounds as f64,
        seconds: run.active_ms as f64 / 1000.0,
        cost: run.usage.cost.filter(|_| !run.usage.partial),
    })
}

fn figure(values: impl Iterator<Item = f64>) -> Figure {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    let runs = values.len();
    let median = (runs > 0).then(|| f64::midpoint(values[(runs - 1) / 2], values[runs / 2]));
    Figure { median, runs }
}

/// Those with the most runs come first.
fn rows(all: &[Facts], name: impl Fn(&Facts) -> Option<&String>) -> Vec<Row> {
    let mut groups: BTreeMap<&String, Vec<&Facts>> = BTreeMap::new();
    for facts in all {
        if let Some(name) = name(facts) {
            groups.entry(name).or_default().push(facts);
        }
    }
    let mut rows = Vec::new();
    for (name, group) in groups {
        let passed = group.iter().filter(|facts| facts.has_passed).count();
        rows.push(Row {
            name: name.clone(),
            runs: group.len(),
            passed,
            pass_rate: passed as f64 / group.len() as f64,
            rounds: figure(group.iter().map(|facts| facts.rounds)),
            seconds: figure(group.iter().map(|facts| facts.seconds)),
            cost: figure(group.iter().filter_map(|facts| facts.cost)),
        });
    }
    rows.sort_by_key(|row| std::cmp::Reverse(row.runs));
    rows
}

pub fn gather(home: &Project, of_all: bool) -> Result<Stats> {
    let mut all = Vec::new();
    for project in Registry::projects(home, of_all) {
        // `runs` names a journal that cannot be read.
        let read =
            sys::map_on_all_cores(&project.runs.list()?, |folder| facts(&folder.read().ok()?));
        all.extend(read.into_iter().flatten());
    }
    Ok(Stats {
        agents: rows(&all, |facts| facts.agent.as_ref()),
        models: rows(&all, |facts| facts.model.as_ref()),
        workflows: rows(&all, |facts| Some(&facts.workflow)),
    })
}

impl Row {
    fn cells(&self) -> [String; 5] {
        let cost = match self.cost.median {
            Some(cost) => t!(
                "stats.cost_of",
                cost = format!("${cost:.3}"),
                count = self.cost.runs
            ),
            None => t!("summary.not_reported"),
        };
        [
            text::one_line(&self.name),
            t!(
                "stats.passed_of",
                share = format!("{:.0}%", self.pass_rate * 100.0),
                passed = self.passed,
                runs = self.runs
            ),
            self.rounds.median.unwrap_or_default().to_string(),
            text::duration((self.seconds.median.unwrap_or_default() * 1000.0) as u64),
            cost,
        ]
    }
}

impl Stats {
    /// Three tables with their columns in line, and what they count.
    pub fn lines(&self) -> Vec<String> {
        if self.workflows.is_empty() {
            return vec![t!("stats.none")];
        }
        let mut table = Vec::new();
        for (title, rows) in [
            (t!("stats.agent"), &self.agents),
            (t!("stats.model"), &self.models),
            (t!("stats.workflow"), &self.workflows),
        ] {
            if !rows.is_empty() {
                table.push([
                    title,
                    t!("stats.passed"),
                    t!("stats.rounds"),
                    t!("stats.time"),
                    t!("stats.cost"),
                ]);
                table.extend(rows.iter().map(Row::cells));
                table.push(Default::default());
            }
        }
        let widest = |column: usize| {
            table
                .iter()
                .map(|row| row[column].width())
                .max()
                .unwrap_or(0)
        };
        let widths = [0, 1, 2, 3, 4].map(widest);
        let padded = |(cell, width): (&String, usize)| {
            format!("{cell}{}", " ".repeat(width + 2 - cell.width()))
        };
        let mut lines: Vec<String> = table
            .iter()
            .map(|row| {
                row.iter()
                    .zip(widths)
                    .map(padded)
                    .collect::<String>()
                    .trim_end()
                    .to_owned()
            })
            .collect();
        lines.push(t!("stats.method"));
        lines
    }
}
