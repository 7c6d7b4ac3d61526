//! Reading one workflow file, with the steps that it inherits.

use super::Gate;
use super::definition::{
    Assignment, FailRoute, GATE_TIMEOUT_MS, Position, REVIEWER, Review, Step, WORKER, Workflow,
};
use crate::base::{Problem, Result, msg};
use crate::config::Settings;
use crate::config::assets::{Assets, Kind};
use crate::config::document::{Document, Schema};
use crate::config::role::Role;
use crate::review::Severity;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::num::NonZeroU32;
use toml::Spanned;

const MINUTE: u64 = 60_000;
const STEPS_LIMIT: usize = 1000;

const SCHEMA: Schema = &[
    ("", &["workflow", "steps"]),
    (
        "workflow",
        &[
            "id",
            "name",
            "description",
            "version",
            "extends",
            "final_gates",
        ],
    ),
    (
        "steps.*",
        &[
            "id",
            "name",
            "role",
            "prompt",
            "prompt_file",
            "gates",
            "review",
            "confirm",
            "timeout",
            "gate_timeout",
            "max_attempts",
            "next",
            "fail_route",
        ],
    ),
    (
        "steps.*.review",
        &["role", "max_rounds", "block_on", "timeout"],
    ),
    (
        "steps.*.fail_route.*",
        &["min_fails", "max_fails", "target"],
    ),
];

type Text = Option<Spanned<String>>;

#[derive(Deserialize, Default)]
#[serde(default)]
struct RawFile {
    workflow: RawHeader,
    steps: Vec<Spanned<RawStep>>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct RawHeader {
    name: String,
    description: String,
    extends: Vec<Spanned<String>>,
    final_gates: Option<Vec<Spanned<String>>>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct RawStep {
    id: Text,
    name: String,
    role: Text,
    prompt: String,
    prompt_file: Text,
    gates: Vec<Spanned<String>>,
    review: Option<RawReview>,
    confirm: bool,
    timeout: Text,
    gate_timeout: Text,
    max_attempts: Option<NonZeroU32>,
    next: Text,
    fail_route: Vec<Spanned<RawRoute>>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct RawReview {
    role: Text,
    max_rounds: Option<NonZeroU32>,
    block_on: Text,
    timeout: Text,
}

#[derive(Deserialize)]
struct RawRoute {
    min_fails: Option<i64>,
    max_fails: Option<i64>,
    target: Text,
}

/// A place that a step leads to, and the line to blame if it does not exist.
pub struct Link {
    pub from: Position,
    pub to: Position,
    pub place: Option<String>,
}

#[derive(Default)]
struct Layer {
    title: String,
    description: String,
    final_gates: Option<Vec<Gate>>,
    steps: Vec<(Step, Vec<Link>)>,
}

pub struct Loader<'a> {
    pub assets: &'a Assets,
    pub settings: &'a Settings,
    /// The roles that the loaded steps use.
    pub roles: BTreeMap<String, Role>,
    /// What is wrong in files that could still be read to their end, so that all of it is told at once.
    pub problems: Vec<Problem>,
    /// The line of each step that its workflow does not inherit.
    pub places: BTreeMap<Position, Option<String>>,
}

impl Loader<'_> {
    pub fn load(
        &mut self,
        name: &str,
        warnings: &mut Vec<Problem>,
    ) -> Result<(Workflow, Vec<Link>)> {
        let layer = self.read(name, name, warnings)?;
        let (steps, links): (_, Vec<_>) = layer.steps.into_iter().unzip();
        let title = if layer.title.is_empty() {
            name.to_owned()
        } else {
            layer.title
        };
        let workflow = Workflow {
            title,
            description: layer.description,
            final_gates: layer.final_gates.unwrap_or_default(),
            steps,
        };
        Ok((workflow, links.into_iter().flatten().collect()))
    }

    /// Reads `file` as part of the workflow `owner`. As in DevFlow, only the owner's `extends` counts.
    fn read(&mut self, file: &str, owner: &str, warnings: &mut Vec<Problem>) -> Result<Layer> {
        let asset = self.assets.load(Kind::Workflow, file)?;
        let (mut document, raw) = Document::parse::<RawFile>(&asset, SCHEMA, warnings)?;
        if raw.steps.len() > STEPS_LIMIT {
            return Err(asset
                .problem(0, msg!("error.too_many_steps", limit = STEPS_LIMIT))
                .hint(msg!("hint.split_workflow")));
        }
        let final_gates = raw
            .workflow
            .final_gates
            .map(|gates| parse_gates(&mut document, &gates));
        let mut layer = Layer {
            title: raw.workflow.name,
            description: raw.workflow.description,
            final_gates,
            steps: Vec::new(),
        };
        for raw in &raw.steps {
            let (step, links) = self.step(&mut document, owner, raw);
            let span = raw.get_ref().id.as_ref().map_or(raw.span(), Spanned::span);
            if step.id.is_empty() || step.id.contains(':') {
                document.fail(
                    document
                        .problem(span.clone(), msg!("error.step_id"))
                        .hint(msg!("hint.add_id")),
                );
            } else if layer.steps.iter().any(|(earlier, _)| earlier.id == step.id) {
                document.fail(
                    document
                        .problem(span.clone(), msg!("error.duplicate_step", id = step.id))
                        .hint(msg!("hint.rename_one")),
                );
            }
            if file == owner {
                let position = Position {
                    workflow: owner.to_owned(),
                    step: step.id.clone(),
                };
                self.places.insert(position, Some(document.place(span)));
            }
            layer.steps.push((step, links));
        }
        for parent in raw
            .workflow
            .extends
            .iter()
            .filter(|parent| file == owner && parent.get_ref() != owner)
        {
            if let Some(inherited) =
                document.convert(parent, |parent| self.read(parent, owner, &mut Vec::new()))
            {
                layer = layer.over(inherited);
            }
        }
        if file == owner && layer.steps.is_empty() {
            document.fail(
                asset
                    .problem(0, msg!("error.no_steps"))
                    .hint(msg!("hint.add_steps")),
            );
        }
        if let Err(problem) = document.finish(()) {
            self.problems.push(problem);
        }
        Ok(layer)
    }

    fn step(
        &mut self,
        document: &mut Document,
        owner: &str,
        spanned: &Spanned<RawStep>,
    ) -> (Step, Vec<Link>) {
        let raw = spanned.get_ref();
        let id = raw
            .id
            .as_ref()
            .map(|id| id.get_ref().clone())
            .unwrap_or_default();
        let mut prompt = raw.prompt.clone();
        if prompt.is_empty()
            && let Some(file) = &raw.prompt_file
            && let Some(text) = document.convert(file, |file| self.assets.prompt_file(file))
        {
            prompt = text;
        }
        let mut work = None;
        if raw.role.is_some() || !prompt.trim().is_empty() {
            let role = role_or(&raw.role, WORKER, spanned);
            work = Some(self.assignment(document, &role, &raw.timeout));
        }
        let review = match &raw.review {
            Some(review) => Some(self.review(document, review, spanned)),
            // A step whose own agent is the reviewer is one round of review.
            None => work.take_if(|work| work.role == REVIEWER).map(|by| Review {
                by,
                max_rounds: 1,
                block_on: Severity::Critical,
            }),
        };

        let mut exits = Exits {
            from: Position {
                workflow: owner.to_owned(),
                step: id.clone(),
            },
            links: Vec::new(),
        };
        let next = match &raw.next {
            Some(next) if !next.get_ref().is_empty() => Some(exits.link(document, next)),
            _ => None,
        };
        let fail_routes = exits.fail_routes(document, &raw.fail_route);
        let step = Step {
            name: if raw.name.is_empty() {
                id.clone()
            } else {
                raw.name.clone()
            },
            id,
            prompt,
            work,
            gates: parse_gates(document, &raw.gates),
            review,
            confirm: raw.confirm,
            gate_timeout_ms: document
                .duration(raw.gate_timeout.as_ref())
                .unwrap_or(GATE_TIMEOUT_MS),
            max_attempts: raw.max_attempts.map_or(3, NonZeroU32::get),
            next,
            fail_routes,
        };
        (step, exits.links)
    }

    fn review(
        &mut self,
        document: &mut Document,
        raw: &RawReview,
        step: &Spanned<RawStep>,
    ) -> Review {
        let role = role_or(&raw.role, REVIEWER, step);
        let by = self.assignment(document, &role, &raw.timeout);
        let severity = |name: &String| {
            Severity::try_from(name.clone())
                .map_err(|why| Problem::new(why).hint(msg!("hint.one_of_those")))
        };
        let block_on = raw
            .block_on
            .as_ref()
            .and_then(|name| document.convert(name, severity));
        Review {
            by,
            max_rounds: raw.max_rounds.map_or(3, NonZeroU32::get),
            block_on: block_on.unwrap_or(Severity::Critical),
        }
    }

    /// The step's own timeout wins, then the config's for the role, then the role file's.
    fn assignment(
        &mut self,
        document: &mut Document,
        role: &Spanned<String>,
        timeout: &Text,
    ) -> Assignment {
        let name = role.get_ref().clone();
        if !self.roles.contains_key(&name)
            && let Some(loaded) = document.convert(role, |name| Role::load(self.assets, name))
        {
            self.roles.insert(name.clone(), loaded);
        }
        let configured = self.settings.roles.get(&name).and_then(|role| role.timeout);
        let usual = self.roles.get(&name).and_then(|role| role.timeout);
        let timeout_ms = document
            .duration(timeout.as_ref())
            .or(configured)
            .or(usual)
            .unwrap_or(30 * MINUTE);
        Assignment {
            role: name,
            timeout_ms,
        }
    }
}

/// The role that a step leaves unnamed is blamed on the step's own line.
fn role_or(named: &Text, usual: &str, step: &Spanned<RawStep>) -> Spanned<String> {
    named
        .clone()
        .unwrap_or_else(|| Spanned::new(step.span(), usual.to_owned()))
}

/// Gathers the places that one step leads to.
struct Exits {
    from: Position,
    links: Vec<Link>,
}

impl Exits {
    fn link(&mut self, document: &Document, target: &Spanned<String>) -> Position {
        let name = target.get_ref();
        let (workflow, step) = name.split_once(':').unwrap_or((&self.from.workflow, name));
        let to = Position {
            workflow: workflow.to_owned(),
            step: step.to_owned(),
        };
        self.links.push(Link {
            from: self.from.clone(),
            to: to.clone(),
            place: Some(document.place(target.span())),
        });
        to
    }

    fn fail_routes(
        &mut self,
        document: &mut Document,
        routes: &[Spanned<RawRoute>],
    ) -> Vec<FailRoute> {
        let count = |number: i64| u32::try_from(number.max(0)).unwrap_or(u32::MAX);
        let mut fail_routes = Vec::new();
        for route in routes {
            let raw = route.get_ref();
            let min_fails = raw.min_fails.map_or(1, count);
            let max_fails = raw.max_fails.map(count);
            let has_range = (1..=max_fails.unwrap_or(u32::MAX)).contains(&min_fails);
            if has_range
                && let Some(target) = &raw.target
                && !target.get_ref().is_empty()
            {
                fail_routes.push(FailRoute {
                    min_fails,
                    max_fails,
                    target: self.link(document, target),
                });
            } else {
                let problem = document.problem(route.span(), msg!("error.dead_route"));
                document.warn(problem.hint(msg!("hint.route_form")));
            }
        }
        fail_routes
    }
}

fn parse_gates(document: &mut Document, gates: &[Spanned<String>]) -> Vec<Gate> {
    gates
        .iter()
        .filter_map(|gate| document.convert(gate, |gate| Gate::parse(gate)))
        .collect()
}

impl Layer {
    /// A step with the same id replaces the parent's in its place; new steps go last.
    fn over(self, mut parent: Layer) -> Layer {
        for step in self.steps {
            match parent
                .steps
                .iter_mut()
                .find(|(inherited, _)| inherited.id == step.0.id)
            {
                Some(inherited) => *inherited = step,
                None => parent.steps.push(step),
            }
        }
        let or = |own: String, inherited| if own.is_empty() { inherited } else { own };
        Layer {
            title: or(self.title, parent.title),
            description: or(self.description, parent.description),
            final_gates: self.final_gates.or(parent.final_gates),
            steps: parent.steps,
        }
    }
}
