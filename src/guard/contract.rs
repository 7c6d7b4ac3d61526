//! The Work Contract that an agent proposes in Plan, and how far the work on it has come.

use crate::t;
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

impl Contract {
    /// `None` if the message proposes none.
    pub fn proposed_in(message: &str) -> Option<Result<Self, String>> {
        let json: serde_json::Value = crate::reply::typed(message).ok()?;
        let own = json.get("contract").unwrap_or(&json);
        own.get("objective")?;
        Some(
            Self::deserialize(own)
                .map_err(|error| error.to_string())
                .and_then(Self::checked),
        )
    }

    fn checked(self) -> Result<Self, String> {
        let lists = [&self.scope, &self.steps, &self.acceptance, &self.commands];
        let is_whole = !self.objective.trim().is_empty()
            && !self.scope.is_empty()
            && !self.steps.is_empty()
            && lists[2..].iter().any(|list| !list.is_empty());
        match is_whole
            && lists.iter().all(|list| list.len() <= ITEMS_LIMIT)
            && !lists
                .iter()
                .copied()
                .flatten()
                .any(|item| item.contains('\n'))
        {
            true => Ok(self),
            false => Err(t!("contract.incomplete", most = ITEMS_LIMIT)),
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
        let (mut contract, mut heading) = (Self::default(), String::new());
        for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let named = line.split_once(':').filter(|(name, _)| {
                ["objective", "scope", "acceptance", "commands", "steps"]
                    .contains(&name.to_lowercase().as_str())
            });
            heading = named.map_or(heading, |(name, _)| name.to_lowercase());
            let line = named.map_or(line, |(_, rest)| rest.trim());
            let item = line
                .strip_prefix("- ")
                .or(line
                    .trim_start_matches(|c: char| c.is_ascii_digit())
                    .strip_prefix(". "))
                .unwrap_or(line)
                .to_owned();
            match heading.as_str() {
                _ if item.is_empty() => {}
                "scope" => contract.scope.push(item),
                "acceptance" => contract.acceptance.push(item),
                "commands" => contract.commands.push(item),
                "steps" => contract.steps.push(item),
                _ => {
                    contract.objective = format!("{} {item}", contract.objective).trim().to_owned()
                }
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
    fn close(&mut self, steps: Vec<(usize, String)>) {
        let is_open = |(at, _): &(usize, String)| {
            self.steps
                .get(*at)
                .is_some_and(|(_, mark)| !matches!(mark, Mark::Done(_)))
        };
        let steps: Vec<_> = steps.into_iter().filter(is_open).collect();
        let mut calls = if steps.is_empty() {
            Vec::new()
        } else {
            std::mem::take(&mut self.calls)
        };
        for (at, words) in steps {
            self.steps[at].1 = calls.pop().map_or(Mark::Claimed, |call| {
                Mark::Done(if words.is_empty() { call } else { words })
            });
        }
    }

    /// Takes the lines `STEP 2 DONE: evidence` of a message.
    pub fn hear(&mut self, message: &str) {
        let closing = |line: &str| {
            let (number, evidence) = line
                .trim_start_matches([' ', '*', '-', '`'])
                .strip_prefix("STEP ")?
                .split_once(" DONE:")?;
            Some((
                number.parse::<usize>().ok()?.checked_sub(1)?,
                evidence.trim_matches([' ', '*', '`']).to_owned(),
            ))
            .filter(|(_, evidence)| !evidence.is_empty())
        };
        self.close(message.lines().filter_map(closing).collect());
    }

    /// An agent's own plan, with whether it calls each entry complete. It cannot replace a contract's steps.
    pub fn follow(&mut self, entries: &[(String, bool)]) {
        if self.contract.is_none() {
            let mark = |text: &String| {
                self.steps
                    .iter()
                    .find(|(own, _)| own == text)
                    .map(|(_, mark)| mark.clone())
                    .unwrap_or_default()
            };
            self.steps = entries
                .iter()
                .take(5 * ITEMS_LIMIT)
                .map(|(text, _)| (text.clone(), mark(text)))
                .collect();
        }
        let place = |at: usize, text: &String| {
            self.steps
                .iter()
                .position(|(own, _)| own == text)
                .or((entries.len() == self.steps.len()).then_some(at))
        };
        let complete = entries
            .iter()
            .enumerate()
            .filter(|(_, (_, is_complete))| *is_complete);
        self.close(
            complete
                .filter_map(|(at, (text, _))| Some((place(at, text)?, String::new())))
                .collect(),
        );
    }
}
