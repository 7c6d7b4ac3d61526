//! Everything that decides how a run goes, fixed when it begins so that no agent can edit it.

use super::Gate;
use super::definition::{Position, Step, Workflow};
use super::loader::{Link, Loader};
use crate::base::{Message, Problem, Result, msg};
use crate::config::assets::{self, Assets};
use crate::config::role::Role;
use crate::config::template::Template;
use crate::config::{Commands, ProofSettings, Settings};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    /// The chosen workflow, and every one that it can jump to.
    pub workflows: BTreeMap<String, Workflow>,
    /// Each role's instructions.
    pub roles: BTreeMap<String, String>,
    pub work_prompt: Template,
    pub review_prompt: Template,
    pub commands: Commands,
    /// The names of those that no config sets.
    #[serde(default)]
    pub detected: BTreeSet<String>,
    #[serde(default)]
    pub proof: ProofSettings,
    /// Tells this release's built-in workflows, roles and templates from those of another.
    #[serde(default)]
    pub built_ins: String,
}

/// What `validate` learns from one workflow.
#[derive(Default)]
pub struct Survey {
    pub problems: Vec<Problem>,
    /// The steps, of any workflow, that a run of this one can come to.
    pub reached: BTreeSet<Position>,
    /// Its own steps that are not among them.
    pub unreached: Vec<(Position, Problem)>,
}

impl Setup {
    pub fn load(
        assets: &Assets,
        settings: &Settings,
        name: &str,
        warnings: &mut Vec<Problem>,
    ) -> Result<Self> {
        Self::load_with(assets, settings, name, name, warnings)
    }

    /// With the workflow `also`, even if `name` no longer leads there.
    pub fn load_with(
        assets: &Assets,
        settings: &Settings,
        name: &str,
        also: &str,
        warnings: &mut Vec<Problem>,
    ) -> Result<Self> {
        let (setup, survey) = Self::read(assets, settings, [name, also], warnings)?;
        Problem::any(survey.problems)?;
        if let Some((_, first)) = survey.unreached.into_iter().next() {
            warnings.push(first);
        }
        Ok(setup)
    }

    pub fn survey(
        assets: &Assets,
        settings: &Settings,
        name: &str,
        warnings: &mut Vec<Problem>,
    ) -> Survey {
        match Self::read(assets, settings, [name; 2], warnings) {
            Ok((_, survey)) => survey,
            Err(problem) => Survey {
                problems: vec![problem],
                ..Survey::default()
            },
        }
    }

    fn read(
        assets: &Assets,
        settings: &Settings,
        names: [&str; 2],
        warnings: &mut Vec<Problem>,
    ) -> Result<(Self, Survey)> {
        let mut loader = Loader {
            assets,
            settings,
            roles: BTreeMap::new(),
            problems: Vec::new(),
            places: BTreeMap::new(),
        };
        let mut workflows = BTreeMap::new();
        let mut links = Vec::new();
        for name in BTreeSet::from(names) {
            let (workflow, more) = loader.load(name, warnings)?;
            workflows.insert(name.to_owned(), workflow);
            links.extend(more);
        }
        let mut checked = 0;
        while let Some(Link { to, place, .. }) = links.get(checked) {
            checked += 1;
            let to = to.clone();
            let place = place.clone();
            let blame = |problem: Problem| Problem {
                place: problem.place.clone().or(place),
                ..problem
            };
            if !workflows.contains_key(&to.workflow) {
                match loader.load(&to.workflow, warnings) {
                    Ok((workflow, more)) => {
                        workflows.insert(to.workflow.clone(), workflow);
                        links.extend(more);
                    }
                    Err(problem) => {
                        loader.problems.push(blame(problem));
                        continue;
                    }
                }
            }
            if let Err(problem) = workflows[&to.workflow].find(&to) {
                loader.problems.push(blame(problem));
            }
        }
        let setup = Self {
            workflows,
            roles: loader
                .roles
                .into_iter()
                .map(|(name, role)| (name, role.instructions))
                .collect(),
            work_prompt: Template::named(assets, "work")?,
            review_prompt: Template::named(assets, "review")?,
            commands: settings.commands.clone(),
            detected: settings.detected.clone(),
            proof: settings.proof.clone(),
            built_ins: assets::built_in_digest(),
        };
        let reached = setup.reachable(names[0], &links);
        let mut unreached = Vec::new();
        for (at, place) in loader.places {
            if at.workflow == names[0] && !reached.contains(&at) {
                let problem = unreached_step(&at, place);
                unreached.push((at, problem));
            }
        }
        Ok((
            setup,
            Survey {
                problems: loader.problems,
                reached,
                unreached,
            },
        ))
    }

    fn reachable(&self, name: &str, links: &[Link]) -> BTreeSet<Position> {
        let mut reached = BTreeSet::new();
        let mut pending = Vec::from_iter(self.start(name));
        while let Some(position) = pending.pop() {
            if reached.insert(position.clone()) {
                pending.extend(
                    links
                        .iter()
                        .filter(|link| link.from == position)
                        .map(|link| link.to.clone()),
                );
            }
        }
        reached
    }

    pub fn start(&self, workflow: &str) -> Option<Position> {
        Some(Position {
            workflow: workflow.to_owned(),
            step: self.workflows.get(workflow)?.steps.first()?.id.clone(),
        })
    }

    pub fn step(&self, at: &Position) -> Option<&Step> {
        self.workflows
            .get(&at.workflow)?
            .steps
            .iter()
            .find(|step| step.id == at.step)
    }

    pub fn workers_step(&self, workflow: &str) -> Option<Position> {
        let mut steps = self.workflows.get(workflow)?.steps.iter();
        Some(Position {
            workflow: workflow.to_owned(),
            step: steps.find(|step| step.is_workers())?.id.clone(),
        })
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.workflows.values().flat_map(|workflow| &workflow.steps)
    }

    /// The steps from `first` on, if no gate sends the run elsewhere.
    pub fn path_from(&self, first: Option<Position>) -> Vec<(Position, &Step)> {
        let mut seen = BTreeSet::new();
        let positions = std::iter::successors(first, |at| self.step(at)?.next.clone());
        positions
            .take_while(|at| seen.insert(at.clone()))
            .filter_map(|at| self.step(&at).map(|step| (at, step)))
            .collect()
    }

    /// The steps that are new or other than in `old`, and that a run `at` that place will not come to.
    pub fn changed_steps_behind(&self, old: &Setup, at: Option<&Position>) -> Vec<String> {
        let ahead = self.path_from(at.cloned());
        let mut behind = Vec::new();
        for workflow in self.workflows.keys() {
            for (position, step) in self.path_from(self.start(workflow)) {
                if position.workflow == *workflow
                    && old.step(&position) != Some(step)
                    && !ahead.iter().any(|(other, _)| *other == position)
                {
                    behind.push(position.step);
                }
            }
        }
        behind
    }

    /// This setup, as it would be had it begun after an upgrade of devdeck: with each part that
    /// `current` takes from the built-in ones. What still differs from `current` is a person's edit.
    pub fn upgraded(&self, current: &Setup, settings: &Settings) -> Setup {
        let mut upgraded = self.clone();
        if self.built_ins == current.built_ins {
            return upgraded;
        }
        let built_in = Assets::default();
        for (name, workflow) in &current.workflows {
            let usual = Setup::load(&built_in, settings, name, &mut Vec::new());
            if usual.is_ok_and(|usual| usual.workflows.get(name) == Some(workflow)) {
                upgraded.workflows.insert(name.clone(), workflow.clone());
            }
        }
        for (name, instructions) in &current.roles {
            if Role::load(&built_in, name).is_ok_and(|usual| usual.instructions == *instructions) {
                upgraded.roles.insert(name.clone(), instructions.clone());
            }
        }
        for (name, old, new) in [
            ("work", &mut upgraded.work_prompt, &current.work_prompt),
            (
                "review",
                &mut upgraded.review_prompt,
                &current.review_prompt,
            ),
        ] {
            if Template::named(&built_in, name).as_ref() == Ok(new) {
                old.clone_from(new);
            }
        }
        upgraded
    }

    /// What `newer` would change, for a person to read.
    pub fn differences(&self, newer: &Setup) -> Vec<Message> {
        fn changed<'a, V: PartialEq>(
            old: &'a BTreeMap<String, V>,
            new: &'a BTreeMap<String, V>,
        ) -> BTreeSet<&'a String> {
            old.keys()
                .chain(new.keys())
                .filter(|name| old.get(*name) != new.get(*name))
                .collect()
        }
        let shown = |commands: &Commands, name| {
            commands.get(name).map_or_else(
                || msg!("adopt.unset"),
                |command| Message::literal(format!("`{command}`")),
            )
        };
        let mut differences = Vec::new();
        for name in changed(&self.commands, &newer.commands) {
            differences.push(msg!(
                "adopt.command",
                name = name,
                old = shown(&self.commands, name),
                new = shown(&newer.commands, name)
            ));
        }
        for name in changed(&self.workflows, &newer.workflows) {
            let steps = match (self.workflows.get(name), newer.workflows.get(name)) {
                (Some(old), Some(new)) => step_differences(name, old, new),
                _ => Vec::new(),
            };
            if steps.is_empty() {
                differences.push(msg!("adopt.workflow", name = name));
            }
            differences.extend(steps);
        }
        for name in changed(&self.roles, &newer.roles) {
            differences.push(msg!("adopt.role", name = name));
        }
        if self.proof != newer.proof {
            differences.push(msg!("adopt.proof"));
        }
        if self.work_prompt != newer.work_prompt || self.review_prompt != newer.review_prompt {
            differences.push(msg!("adopt.prompts"));
        }
        differences
    }
}

/// A step without `next` ends the workflow, which surprises those who expect the next table to follow.
fn unreached_step(at: &Position, place: Option<String>) -> Problem {
    let message = msg!(
        "error.unreached_step",
        step = at.step,
        workflow = at.workflow
    );
    let problem = Problem::new(message).hint(msg!("hint.add_next", step = at.step));
    Problem { place, ..problem }
}

fn step_differences(name: &str, old: &Workflow, new: &Workflow) -> Vec<Message> {
    let ids: BTreeSet<&String> = old
        .steps
        .iter()
        .chain(&new.steps)
        .map(|step| &step.id)
        .collect();
    let mut differences = Vec::new();
    for id in ids {
        let step = format!("{name}:{id}");
        let before = old.steps.iter().find(|step| step.id == *id);
        let after = new.steps.iter().find(|step| step.id == *id);
        match (before, after) {
            _ if before == after => {}
            (Some(old), Some(new)) => differences.extend(changes_to_step(&step, old, new)),
            (None, _) => differences.push(msg!("adopt.step_added", step = step)),
            (_, None) => differences.push(msg!("adopt.step_removed", step = step)),
        }
    }
    if old.final_gates != new.final_gates {
        let step = format!("{name}:final_gates");
        differences.push(gate_difference(&step, &old.final_gates, &new.final_gates));
    }
    differences
}

/// Each change that bears on what a pass proves is named, so that none hides behind another.
fn changes_to_step(step: &str, old: &Step, new: &Step) -> Vec<Message> {
    let mut changes = Vec::new();
    if old.gates != new.gates {
        changes.push(gate_difference(step, &old.gates, &new.gates));
    }
    match (&old.review, &new.review) {
        (Some(_), None) => changes.push(msg!("adopt.review_removed", step = step)),
        (old, new) if old != new => changes.push(msg!("adopt.review", step = step)),
        _ => {}
    }
    if old.next != new.next || old.fail_routes != new.fail_routes {
        changes.push(msg!("adopt.routes", step = step));
    }
    if changes.is_empty() {
        changes.push(msg!("adopt.step", step = step));
    }
    changes
}

/// Gates are spelled out, since a change to them decides what a pass proves.
fn gate_difference(step: &str, old: &[Gate], new: &[Gate]) -> Message {
    let listed =
        |gates: &[Gate]| format!("{:?}", gates.iter().map(Gate::as_str).collect::<Vec<_>>());
    msg!(
        "adopt.gates",
        step = step,
        old = listed(old),
        new = listed(new)
    )
}
