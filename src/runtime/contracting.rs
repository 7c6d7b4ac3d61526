//! The Work Contract in the chat: putting it to the user, and running its commands.

use super::approval::Approver;
use super::conversation::Observed;
use super::transcript::Recorder;
use super::ui::Picked;
use super::{Ui, Workspace, shell};
use crate::agent::{Decision, ToolCall, ToolKind};
use crate::config::template::{Template, fenced};
use crate::form::{Choice, Form};
use crate::guard::contract::{Contract, Mark, Progress};
use crate::guard::{Access, Autonomy, Phase, Ruling};
use crate::messages::{Event, Piece};
use crate::problem::Result;
use crate::{t, text};
use serde_json::{Value, json};
use std::time::Duration;
use tokio_util::sync::CancellationToken;

/// How often devdeck answers the agent by itself after one message of the user's.
const FOLLOW_UPS: usize = 3;
const COMMAND_LIMIT: Duration = Duration::from_secs(600);
const RISKY_WORDS: [&str; 14] = [
    "delete",
    "drop ",
    "truncate",
    "force",
    "production",
    "deploy",
    "publish",
    "password",
    "secret",
    "credential",
    "删除",
    "生产",
    "密钥",
    "发布",
];

pub fn words(workspace: &Workspace, mut values: Value) -> Result<String> {
    ["phase", "contract", "failed", "problem"]
        .into_iter()
        .for_each(|name| values[name] = values[name].take());
    Template::named(&workspace.assets, "phase")?.render(values)
}

/// What the guard makes of the plan's commands and paths, and the steps whose words call for care.
pub fn concerns(workspace: &Workspace, progress: &Progress) -> Result<Vec<String>> {
    let (guard, steps) = (
        workspace.guard()?,
        progress.steps.iter().map(|(step, _)| step),
    );
    let quoted = steps
        .clone()
        .flat_map(|step| step.split('`').skip(1).step_by(2))
        .filter(|code| code.contains(' '));
    let scope = progress
        .contract
        .iter()
        .flat_map(|contract| &contract.scope)
        .chain(steps.clone())
        .flat_map(|item| item.split([' ', '`', ',', '，']));
    let edit = |path: &str| ToolCall {
        kind: ToolKind::Edit,
        paths: vec![path.to_owned()],
        ..ToolCall::default()
    };
    let paths = scope
        .filter(|word| word.len() > 2 && word.contains(['/', '.']))
        .map(|word| edit(word.trim_end_matches('.')));
    let calls = progress
        .checks
        .iter()
        .map(|(command, _)| command.as_str())
        .chain(quoted)
        .map(ToolCall::running)
        .chain(paths);
    let reasons =
        calls.filter_map(
            |call| match guard.judge(&call, Access::Work, Autonomy::Guarded) {
                Ruling::Allow(_) => None,
                Ruling::Ask(concern) => Some(concern.reason),
                Ruling::Deny(reason) => Some(reason),
            },
        );
    let worded = steps.zip(1..).filter_map(|(step, number)| {
        Some(t!(
            "contract.risky_step",
            number = number,
            word = RISKY_WORDS
                .iter()
                .find(|word| step.to_lowercase().contains(**word))?
                .trim()
        ))
    });
    let unchecked = progress
        .checks
        .is_empty()
        .then(|| t!("contract.no_commands"));
    Ok(reasons.chain(worded).chain(unchecked).collect())
}

async fn put_to_user(
    workspace: &Workspace,
    ui: &Ui,
    mut contract: Contract,
) -> Result<Option<Contract>> {
    let (mut typed, mut problem) = (contract.as_text(), None);
    loop {
        let notes = problem
            .take()
            .into_iter()
            .chain(concerns(workspace, &Progress::of(contract.clone()))?);
        let body = notes
            .map(|note| format!("- {note}\n\n"))
            .collect::<String>()
            + &fenced(&text::reveal(&contract.as_text()), "");
        let mut options = vec![
            (
                Choice::new(t!("contract.accept")).note(t!("contract.accept_note")),
                Some(true),
            ),
            (
                Choice::new(t!("contract.edit")).typing(String::new(), &typed),
                None,
            ),
            (Choice::new(t!("contract.decline")), Some(false)),
        ];
        // Accepting approves its commands, so one Enter must not do that for a command that the guard would stop.
        let guard = workspace.guard()?;
        let rulings: Vec<Ruling> = contract
            .commands
            .iter()
            .map(|command| {
                guard.judge(&ToolCall::running(command), Access::Work, Autonomy::Guarded)
            })
            .collect();
        options.rotate_left(
            rulings
                .iter()
                .any(|ruling| !matches!(ruling, Ruling::Allow(_)))
                .into(),
        );
        options.truncate(
            if rulings
                .iter()
                .any(|ruling| matches!(ruling, Ruling::Deny(_)))
            {
                2
            } else {
                3
            },
        );
        match ui
            .choose(
                Form::question(t!("contract.title"), t!("contract.question"), body).interrupting(),
                options,
            )
            .await
        {
            Picked::One(Some(true), _) => return Ok(Some(contract)),
            Picked::One(None, text) => {
                Contract::from_text(&text)
                    .map_or_else(|why| problem = Some(why), |edited| contract = edited);
                typed = text;
            }
            _ => return Ok(None),
        }
    }
}

/// `said` gathers the agent's words since its last call.
pub fn follow(progress: &mut Progress, said: &mut String, observed: Observed, ui: &Ui) {
    let before = progress.steps.clone();
    match observed {
        Observed::Said(text) if !before.is_empty() && said.len() < crate::sys::files::MIB => {
            return said.push_str(&text);
        }
        Observed::Called(call, has_succeeded) => {
            progress.hear(&std::mem::take(said));
            progress
                .calls
                .extend(has_succeeded.then_some(call).filter(|_| !before.is_empty()));
        }
        Observed::Planned(entries) => progress.follow(&entries),
        _ => {}
    }
    (progress.steps != before).then(|| ui.emit(Event::Plan(Box::new(progress.clone()))));
}

/// Between two turns of the main agent.
pub struct Interval<'a> {
    pub workspace: &'a Workspace,
    pub ui: &'a Ui,
    pub approver: &'a Approver,
    pub recorder: &'a mut Recorder,
    pub cancel: &'a CancellationToken,
    pub progress: &'a mut Progress,
    /// How many times the agent has been answered without the user.
    pub round: usize,
}

impl Interval<'_> {
    /// What to tell the agent next, if anything.
    pub async fn after(mut self, reply: &str) -> Result<Option<String>> {
        let values = match (
            self.ui.policy(|policy| policy.phase),
            Contract::proposed_in(reply),
        ) {
            (Phase::Plan, Some(Err(problem))) => {
                self.ui.notice(t!("contract.unusable", problem = problem));
                (self.round == 0).then(|| json!({"problem": problem}))
            }
            (Phase::Plan, Some(Ok(contract))) => {
                let accepted = self
                    .cancel
                    .run_until_cancelled(put_to_user(self.workspace, self.ui, contract))
                    .await
                    .transpose()?
                    .flatten();
                self.ui.notice(t!(if accepted.is_some() {
                    "contract.accepted"
                } else {
                    "contract.declined"
                }));
                accepted.map(|contract| {
                    self.ui.set_phase(Phase::Work);
                    *self.progress = Progress::of(contract.clone());
                    json!({"contract": contract.as_text()})
                })
            }
            (Phase::Work, _)
                if self.recorder.acted
                    || self
                        .progress
                        .steps
                        .iter()
                        .any(|(_, mark)| *mark != Mark::Open) =>
            {
                let failed = self.run_checks().await?;
                if !failed.is_empty() && self.round >= FOLLOW_UPS {
                    self.recorder
                        .record(Piece::Error(t!("contract.still_fails", count = FOLLOW_UPS)))
                        .await;
                }
                (!failed.is_empty() && self.round < FOLLOW_UPS && !self.cancel.is_cancelled())
                    .then(|| json!({"failed": failed}))
            }
            _ => None,
        };
        self.ui.emit(Event::Plan(Box::new(self.progress.clone())));
        values
            .map(|values| words(self.workspace, values))
            .transpose()
    }

    /// Gives the output of those that fail.
    async fn run_checks(&mut self) -> Result<Vec<String>> {
        let mut failed = Vec::new();
        for (command, mark) in &mut self.progress.checks {
            if let Decision::Refuse(reason) = self.approver.accepted(&ToolCall::running(command)) {
                *mark = Mark::Failed(reason);
                continue;
            }
            self.recorder
                .record(Piece::Notice(t!("contract.running", command = command)))
                .await;
            let running = shell::run(self.workspace, command, self.recorder, self.cancel);
            let late = || {
                Ok((
                    false,
                    t!(
                        "gate.timed_out",
                        limit = text::duration(COMMAND_LIMIT.as_millis() as u64)
                    ),
                ))
            };
            let (has_passed, output) = tokio::time::timeout(COMMAND_LIMIT, running)
                .await
                .unwrap_or_else(|_| late())?;
            *mark = if has_passed {
                Mark::Done(String::new())
            } else {
                Mark::Failed(t!("status.failed"))
            };
            failed.extend((!has_passed).then(|| format!("$ {command}\n{output}")));
        }
        Ok(failed)
    }
}
