//! The Work Contract in the chat: putting it to the user, and running its commands.

use crate::agent::{Decision, ToolCall, ToolKind};
use crate::base::form::{Choice, Form};
use crate::base::{Result, msg, t, text};
use crate::config::template::{Template, fenced};
use crate::guard::contract::{Contract, Mark, Progress};
use crate::guard::{Access, Autonomy, Phase, Ruling};
use crate::project::Workspace;
use crate::project::transcript::Recorder;
use crate::protocol::{Event, EventSink, Picked, TranscriptItem};
use crate::sys::files::MIB;
use crate::turn::{Approver, Observed, shell};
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

/// Renders the `phase` template. What `values` does not name is null.
pub fn phase_prompt(workspace: &Workspace, mut values: Value) -> Result<String> {
    for name in ["phase", "contract", "failed", "problem"] {
        values[name] = values[name].take();
    }
    Template::named(&workspace.assets, "phase")?.render(values)
}

/// What the guard makes of the plan's commands and paths, and the steps whose words call for care.
pub fn concerns(workspace: &Workspace, progress: &Progress) -> Result<Vec<String>> {
    let guard = workspace.guard()?;
    let mut concerns = Vec::new();
    for call in planned_commands(progress)
        .into_iter()
        .chain(planned_edits(progress))
    {
        match guard.judge(&call, Access::Work, Autonomy::Guarded) {
            Ruling::Allow(_) => {}
            Ruling::Ask(concern) => concerns.push(concern.reason),
            Ruling::Deny(reason) => concerns.push(reason),
        }
    }
    for (at, (step, _)) in progress.steps.iter().enumerate() {
        let step = step.to_lowercase();
        if let Some(word) = RISKY_WORDS.iter().find(|word| step.contains(**word)) {
            concerns.push(t!(
                "contract.risky_step",
                number = at + 1,
                word = word.trim()
            ));
        }
    }
    if progress.checks.is_empty() {
        concerns.push(t!("contract.no_commands"));
    }
    Ok(concerns)
}

/// The checks, and what the steps quote in backticks.
fn planned_commands(progress: &Progress) -> Vec<ToolCall> {
    let mut commands: Vec<&str> = progress
        .checks
        .iter()
        .map(|(command, _)| command.as_str())
        .collect();
    for (step, _) in &progress.steps {
        let quoted = step.split('`').skip(1).step_by(2);
        commands.extend(quoted.filter(|code| code.contains(' ')));
    }
    commands.into_iter().map(ToolCall::running).collect()
}

/// An edit of each word in the scope and the steps that looks like a path.
fn planned_edits(progress: &Progress) -> Vec<ToolCall> {
    let mut texts = Vec::new();
    if let Some(contract) = &progress.contract {
        texts.extend(&contract.scope);
    }
    texts.extend(progress.steps.iter().map(|(step, _)| step));
    let mut edits = Vec::new();
    for word in texts
        .iter()
        .flat_map(|text| text.split([' ', '`', ',', '，']))
    {
        if word.len() > 2 && word.contains(['/', '.']) {
            edits.push(ToolCall {
                kind: ToolKind::Edit,
                paths: vec![word.trim_end_matches('.').to_owned()],
                ..ToolCall::default()
            });
        }
    }
    edits
}

enum Response {
    Accept,
    Edit,
    Decline,
}

/// Accepting approves the contract's commands. So it is not the first option if the guard would ask
/// about one of them, and no option at all if the guard would refuse one.
fn responses(
    workspace: &Workspace,
    contract: &Contract,
    typed: &str,
) -> Result<Vec<(Choice, Response)>> {
    let guard = workspace.guard()?;
    let mut options = vec![
        (
            Choice::new(t!("contract.edit")).typing(String::new(), typed),
            Response::Edit,
        ),
        (Choice::new(t!("contract.decline")), Response::Decline),
    ];
    let mut position = 0;
    for command in &contract.commands {
        match guard.judge(&ToolCall::running(command), Access::Work, Autonomy::Guarded) {
            Ruling::Allow(_) => {}
            Ruling::Ask(_) => position = options.len(),
            Ruling::Deny(_) => return Ok(options),
        }
    }
    let accept = Choice::new(t!("contract.accept")).note(t!("contract.accept_note"));
    options.insert(position, (accept, Response::Accept));
    Ok(options)
}

/// The contract as the user accepted it, if they did.
async fn put_to_user(
    workspace: &Workspace,
    events: &EventSink,
    mut contract: Contract,
) -> Result<Option<Contract>> {
    let mut typed = contract.as_text();
    let mut edit_error = None;
    loop {
        let mut notes = concerns(workspace, &Progress::of(contract.clone()))?;
        if let Some(why) = edit_error.take() {
            notes.insert(0, why);
        }
        let mut body: String = notes.iter().map(|note| format!("- {note}\n\n")).collect();
        body += &fenced(&text::reveal(&contract.as_text()), "");
        let form = Form::question(t!("contract.title"), t!("contract.question"), body);
        let options = responses(workspace, &contract, &typed)?;
        match events.choose(form.interrupting(), options).await {
            Picked::One(Response::Accept, _) => return Ok(Some(contract)),
            Picked::One(Response::Edit, text) => {
                match Contract::from_text(&text) {
                    Ok(edited) => contract = edited,
                    Err(why) => edit_error = Some(why),
                }
                typed = text;
            }
            _ => return Ok(None),
        }
    }
}

/// Marks the steps that the agent gets done. `latest_text` gathers its words since its last call.
pub fn follow(
    progress: &mut Progress,
    latest_text: &mut String,
    observed: Observed,
    events: &EventSink,
) {
    let before = progress.steps.clone();
    let has_plan = !before.is_empty();
    match observed {
        Observed::Said(text) if has_plan && latest_text.len() < MIB => latest_text.push_str(&text),
        Observed::Called {
            summary,
            has_succeeded,
        } => {
            progress.read_claims(&std::mem::take(latest_text));
            if has_plan && has_succeeded {
                progress.calls.push(summary);
            }
        }
        Observed::Planned(entries) => progress.follow(&entries),
        _ => {}
    }
    if progress.steps != before {
        events.emit(Event::Plan(Box::new(progress.clone())));
    }
}

/// What the contract needs to decide whether the main agent gets another turn.
pub struct BetweenTurns<'a> {
    pub workspace: &'a Workspace,
    pub approver: &'a Approver,
    pub recorder: &'a mut Recorder,
    pub cancel: &'a CancellationToken,
    pub progress: &'a mut Progress,
    /// How many times the agent has been answered without the user.
    pub round: usize,
}

impl BetweenTurns<'_> {
    /// What to tell the agent next, if anything.
    pub async fn next_prompt(mut self, reply: &str) -> Result<Option<String>> {
        let values = match self.approver.services.policy.phase() {
            Phase::Plan => self.consider_proposal(reply).await?,
            Phase::Work => self.check_work().await?,
            Phase::Chat => None,
        };
        self.events()
            .emit(Event::Plan(Box::new(self.progress.clone())));
        values
            .map(|values| phase_prompt(self.workspace, values))
            .transpose()
    }

    fn events(&self) -> &EventSink {
        &self.approver.services.events
    }

    async fn consider_proposal(&mut self, reply: &str) -> Result<Option<Value>> {
        let proposed = match Contract::proposed_in(reply) {
            None => return Ok(None),
            Some(Ok(contract)) => contract,
            Some(Err(problem)) => {
                self.events()
                    .notice(msg!("contract.unusable", problem = problem));
                return Ok((self.round == 0).then(|| json!({"problem": problem})));
            }
        };
        let asking = put_to_user(self.workspace, self.events(), proposed);
        let answered = self.cancel.run_until_cancelled(asking).await;
        let Some(contract) = answered.unwrap_or(Ok(None))? else {
            self.events().notice(msg!("contract.declined"));
            return Ok(None);
        };
        self.events().notice(msg!("contract.accepted"));
        self.approver.services.policy.set_phase(Phase::Work);
        let values = json!({"contract": contract.as_text()});
        *self.progress = Progress::of(contract);
        Ok(Some(values))
    }

    async fn check_work(&mut self) -> Result<Option<Value>> {
        let has_progress = self
            .progress
            .steps
            .iter()
            .any(|(_, mark)| *mark != Mark::Open);
        if !self.recorder.acted && !has_progress {
            return Ok(None);
        }
        let failed = self.run_checks().await?;
        if failed.is_empty() {
            return Ok(None);
        }
        if self.round >= FOLLOW_UPS {
            let error = msg!("contract.still_fails", count = FOLLOW_UPS);
            self.recorder.record(TranscriptItem::Error(error)).await;
            return Ok(None);
        }
        if self.cancel.is_cancelled() {
            return Ok(None);
        }
        Ok(Some(json!({"failed": failed})))
    }

    /// Gives the output of those that fail.
    async fn run_checks(&mut self) -> Result<Vec<String>> {
        let mut failed = Vec::new();
        for (command, mark) in &mut self.progress.checks {
            if let Decision::Refuse(reason) = self.approver.accepted(&ToolCall::running(command)) {
                *mark = Mark::Failed(reason);
                continue;
            }
            let notice = msg!("contract.running", command = *command);
            self.recorder.record(TranscriptItem::Notice(notice)).await;
            let running = shell::run(self.workspace, command, self.recorder, self.cancel);
            let output = match tokio::time::timeout(COMMAND_LIMIT, running).await {
                Ok(Ok(finished)) if finished.succeeded => {
                    *mark = Mark::Done(String::new());
                    continue;
                }
                Ok(finished) => finished?.output,
                Err(_) => {
                    let limit = text::duration(COMMAND_LIMIT.as_millis() as u64);
                    t!("gate.timed_out", limit = limit)
                }
            };
            *mark = Mark::Failed(t!("status.failed"));
            failed.push(format!("$ {command}\n{output}"));
        }
        Ok(failed)
    }
}
