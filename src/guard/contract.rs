//! The Work Contract that an agent proposes in Plan, and how far the work on it has come.

use crate::base::{reply, t};
use serde::{Deserialize, Serialize};

const ITEMS_LIMIT: usize = 20;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Contract {
    pub objective: String,
    pub scope: Vec<String>,
    pub acceptance: Vec<String>,
    /// devdeck runs these itself.
    pub commands: Vec<String>,
    pub steps: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub enum Mark {
    #[default]
    Open,
    /// The agent says that it is done, and did nothing that could show it.
    Claimed,
    Done(String),
    Failed(String),
}

/// What the plan panel shows.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// Absent for an agent's own plan.
    pub contract: Option<Contract>,
    pub steps: Vec<(String, Mark)>,
    pub checks: Vec<(String, Mark)>,
    /// The tool calls that have succeeded, and have closed no step yet.
    #[serde(skip)]
    pub calls: Vec<String>,
}

/// A step that the agent calls done, by its place in the list.
struct Claim {
    step: usize,
    /// The agent's own words for the evidence, if it gave any.
    evidence: Option<String>,
}

impl Claim {
    /// `STEP 2 DONE: evidence`.
    fn read(line: &str) -> Option<Self> {
        let (number, evidence) = line
            .trim_start_matches([' ', '*', '-', '`'])
            .strip_prefix("STEP ")?
            .split_once(" DONE:")?;
        let step = number.parse::<usize>().ok()?.checked_sub(1)?;
        let evidence = evidence.trim_matches([' ', '*', '`']);
        (!evidence.is_empty()).then(|| Self {
            step,
            evidence: Some(evidence.to_owned()),
        })
    }
}

#[derive(Clone, Copy)]
enum Section {
    Objective,
    Scope,
    Acceptance,
    Commands,
    Steps,
}

impl Section {
    fn named(heading: &str) -> Option<Self> {
        match heading.to_lowercase().as_str() {
            "objective" => Some(Self::Objective),
            "scope" => Some(Self::Scope),
            "acceptance" => Some(Self::Acceptance),
            "commands" => Some(Self::Commands),
            "steps" => Some(Self::Steps),
            _ => None,
        }
    }
}

/// A list's item without its `- ` or `1. `.
fn without_marker(line: &str) -> &str {
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    line.strip_prefix("- ")
        .or(after_number.strip_prefix(". "))
        .unwrap_or(line)
}

impl Contract {
    /// `None` if the message proposes none.
    pub fn proposed_in(message: &str) -> Option<Result<Self, String>> {
        let json: serde_json::Value = reply::typed(message).ok()?;
        let proposal = json.get("contract").unwrap_or(&json);
        proposal.get("objective")?;
        Some(
            Self::deserialize(proposal)
                .map_err(|error| error.to_string())
                .and_then(Self::checked),
        )
    }

    fn checked(self) -> Result<Self, String> {
        let lists = [&self.scope, &self.steps, &self.acceptance, &self.commands];
        let is_whole = !self.objective.trim().is_empty()
            && !self.scope.is_empty()
            && !self.steps.is_empty()
            && (!self.acceptance.is_empty() || !self.commands.is_empty());
        let is_short = |list: &Vec<String>| {
            list.len() <= ITEMS_LIMIT && !list.iter().any(|item| item.contains('\n'))
        };
        if is_whole && lists.into_iter().all(is_short) {
            Ok(self)
        } else {
            Err(t!("contract.incomplete", most = ITEMS_LIMIT))
        }
    }

    /// As a person edits it, and as the agent gets it.
    pub fn as_text(&self) -> String {
        let list = |items: &[String]| {
            items
                .iter()
                .map(|item| format!("- {item}\n"))
                .collect::<String>()
        };
        let steps: String = self
            .steps
            .iter()
            .zip(1..)
            .map(|(step, number)| format!("{number}. {step}\n"))
            .collect();
        format!(
            "Objective: {}\n\nScope:\n{}\nAcceptance:\n{}\nCommands:\n{}\nSteps:\n{steps}",
            self.objective,
            list(&self.scope),
            list(&self.acceptance),
            list(&self.commands)
        )
    }

    pub fn from_text(text: &str) -> Result<Self, String> {
        let mut contract = Self::default();
        let mut section = Section::Objective;
        for mut line in text.lines().map(str::trim) {
            if let Some((heading, rest)) = line.split_once(':')
                && let Some(named) = Section::named(heading)
            {
                section = named;
                line = rest.trim();
            }
            let item = without_marker(line).to_owned();
            if item.is_empty() {
                continue;
            }
            match section {
                Section::Objective => {
                    contract.objective = format!("{} {item}", contract.objective).trim().to_owned();
                }
                Section::Scope => contract.scope.push(item),
                Section::Acceptance => contract.acceptance.push(item),
                Section::Commands => contract.commands.push(item),
                Section::Steps => contract.steps.push(item),
            }
        }
        contract.checked()
    }
}

impl Progress {
    pub fn of(contract: Contract) -> Self {
        let open = |items: &[String]| {
            items
                .iter()
                .map(|item| (item.clone(), Mark::Open))
                .collect()
        };
        Self {
            steps: open(&contract.steps),
            checks: open(&contract.commands),
            contract: Some(contract),
            calls: Vec::new(),
        }
    }

    pub fn is_done(&self) -> bool {
        !self.steps.is_empty()
            && self
                .steps
                .iter()
                .chain(&self.checks)
                .all(|(_, mark)| matches!(mark, Mark::Done(_)))
    }

    /// Words alone close nothing: each step takes a tool call that has succeeded.
    fn close(&mut self, mut claims: Vec<Claim>) {
        claims.retain(|claim| {
            self.steps
                .get(claim.step)
                .is_some_and(|(_, mark)| !matches!(mark, Mark::Done(_)))
        });
        if claims.is_empty() {
            return;
        }
        let mut calls = std::mem::take(&mut self.calls);
        for claim in claims {
            self.steps[claim.step].1 = match calls.pop() {
                Some(call) => Mark::Done(claim.evidence.unwrap_or(call)),
                None => Mark::Claimed,
            };
        }
    }

    fn position(&self, text: &str) -> Option<usize> {
        self.steps.iter().position(|(step, _)| step == text)
    }

    /// Takes the lines `STEP 2 DONE: evidence` of a message.
    pub fn read_claims(&mut self, message: &str) {
        self.close(message.lines().filter_map(Claim::read).collect());
    }

    /// An agent's own plan, with whether it calls each entry complete. It cannot replace a
    /// contract's steps.
    pub fn follow(&mut self, entries: &[(String, bool)]) {
        if self.contract.is_none() {
            let mut steps = Vec::new();
            for (text, _) in entries.iter().take(5 * ITEMS_LIMIT) {
                let mark = self
                    .position(text)
                    .map_or(Mark::Open, |at| self.steps[at].1.clone());
                steps.push((text.clone(), mark));
            }
            self.steps = steps;
        }
        // A plan as long as ours may have the same steps in other words.
        let is_parallel = entries.len() == self.steps.len();
        let mut claims = Vec::new();
        for (at, (text, is_complete)) in entries.iter().enumerate() {
            let step = self.position(text).or(is_parallel.then_some(at));
            if *is_complete && let Some(step) = step {
                claims.push(Claim {
                    step,
                    evidence: None,
                });
            }
        }
        self.close(claims);
    }
}
