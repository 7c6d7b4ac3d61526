//! Everything that decides how a run goes, fixed when it begins so that no agent can edit it.

use super::Gate;
use super::definition::{Position, Step, Workflow};
use super::loader::{Link, Loader};
use crate::config::assets::Assets;
use crate::config::template::Template;
use crate::config::{Commands, Settings};
use crate::problem::{Problem, Result};
use crate::t;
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
        warnings.extend(
            survey
                .unreached
                .into_iter()
                .take(1)
                .map(|(_, problem)| problem),
        );
        Ok(setup)
    }

    pub fn survey(
        assets: &Assets,
        settings: &Settings,
        name: &str,
        warnings: &mut Vec<Problem>,
    ) -> Survey {
        let failed = |problem| Survey {
            problems: vec![problem],
            ..Survey::default()
        };
        Self::read(assets, settings, [name; 2], warnings).map_or_else(failed, |(_, survey)| survey)
    }

    fn read(
        assets: &Assets,
        settings: &Settings,
        names: [&str; 2],
        warnings: &mut Vec<Problem>,
    ) -> Result<(Self, Survey)> {
        let (roles, problems, places) = Default::default();
        let mut loader = Loader {
            assets,
            settings,
            roles,
            problems,
            places,
        };
        let (mut workflows, mut links) = (BTreeMap::new(), Vec::new());
        for name in BTreeSet::from(names) {
            let (workflow, own) = loader.load(name, warnings)?;
            workflows.insert(name.to_owned(), workflow);
            links.extend(own);
        }
        let mut checked = 0;
        while let Some(Link { to, place, .. }) = links.get(checked) {
            checked += 1;
            let (to, place) = (to.clone(), place.clone());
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
            loader
                .problems
                .extend(workflows[&to.workflow].find(&to).err().map(blame));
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
        };
        let reached = setup.reachable(names[0], &links);
        // A step without `next` ends the workflow, which surprises those who expect the next table to follow.
        let lost = |(at, place): (Position, Option<String>)| {
            let message = format!(
                "nothing leads to the step `{}` of the workflow `{}`",
                at.step, at.workflow
            );
            let problem = Problem::new(message)
                .hint(format!("add next = \"{}\" to the step before it", at.step));
            (at, Problem { place, ..problem })
        };
        let own = loader
            .places
            .into_iter()
            .filter(|(at, _)| at.workflow == names[0] && !reached.contains(at));
        let unreached = own.map(lost).collect();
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
        let (mut reached, mut pending) = (BTreeSet::new(), Vec::from_iter(self.start(name)));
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

    /// What `newer` would change, for a person to read.
    pub fn differences(&self, newer: &Setup) -> Vec<String> {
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
            commands
                .get(name)
                .map_or_else(|| t!("adopt.unset"), |command| format!("`{command}`"))
        };
        let commands = changed(&self.commands, &newer.commands)
            .into_iter()
            .map(|name| {
                t!(
                    "adopt.command",
                    name = name,
                    old = shown(&self.commands, name),
                    new = shown(&newer.commands, name)
                )
            });
        let workflows = changed(&self.workflows, &newer.workflows)
            .into_iter()
            .flat_map(|name| {
                let both = self.workflows.get(name).zip(newer.workflows.get(name));
                let steps = both
                    .map(|(old, new)| step_differences(name, old, new))
                    .filter(|steps| !steps.is_empty());
                steps.unwrap_or_else(|| vec![t!("adopt.workflow", name = name)])
            });
        let roles = changed(&self.roles, &newer.roles)
            .into_iter()
            .map(|name| t!("adopt.role", name = name));
        let prompts =
            (&self.work_prompt, &self.review_prompt) != (&newer.work_prompt, &newer.review_prompt);
        commands
            .chain(workflows)
            .chain(roles)
            .chain(prompts.then(|| t!("adopt.prompts")))
            .collect()
    }
}

/// Gates are spelled out, since a change to them decides what a pass proves.
fn step_differences(name: &str, old: &Workflow, new: &Workflow) -> Vec<String> {
    let listed =
        |gates: &[Gate]| format!("{:?}", gates.iter().map(Gate::as_str).collect::<Vec<_>>());
    let gates = |step: &str, old: &[Gate], new: &[Gate]| {
        (old != new).then(|| {
            t!(
                "adopt.gates",
                step = format!("{name}:{step}"),
                old = listed(old),
                new = listed(new)
            )
        })
    };
    let ids: BTreeSet<&String> = old
        .steps
        .iter()
        .chain(&new.steps)
        .map(|step| &step.id)
        .collect();
    let describe = |id: &String| {
        let [old, new] =
            [old, new].map(|workflow| workflow.steps.iter().find(|step| step.id == *id));
        let key = match (old, new) {
            _ if old == new => return None,
            (Some(old), Some(new)) if old.gates != new.gates => {
                return gates(id, &old.gates, &new.gates);
            }
            (Some(old), Some(new))
                if old.next != new.next || old.fail_routes != new.fail_routes =>
            {
                "adopt.routes"
            }
            (None, _) => "adopt.step_added",
            (_, None) => "adopt.step_removed",
            _ => "adopt.step",
        };
        Some(t!(key, step = format!("{name}:{id}")))
    };
    ids.into_iter()
        .filter_map(describe)
        .chain(gates("final_gates", &old.final_gates, &new.final_gates))
        .collect()
}
