//! Deciding one tool call: by the guard, or else by the judging model or the user.

use super::ui::Picked;
use super::{Ui, Workspace, judge};
use crate::agent::{Confinement, Decision, ToolCall, ToolKind};
use crate::config::template::fenced;
use crate::form::{Choice, Form};
use crate::guard::{Access, Autonomy, Concern, Guard, Phase, Ruling, audit};
use crate::messages::{Event, Meter};
use crate::problem::Result;
use crate::usage::Usage;
use crate::{sys, t, text};
use serde_json::json;
use std::sync::Arc;

const JUDGE: &str = "judge";
/// How long the user has to override the model's refusal.
const COUNTDOWN_MS: u64 = 10_000;

/// What an agent may do.
#[derive(Clone, Copy)]
pub enum Rights {
    Fixed(Access),
    /// The main agent follows the phase, and writes only while no run has the work tree, be it this process's or another's.
    OfPhase,
}

#[derive(Clone)]
pub struct Approver {
    pub ui: Ui,
    pub guard: Guard,
    pub rights: Rights,
    pub role: String,
    pub workspace: Arc<Workspace>,
}

enum Verdict {
    Once,
    Always,
    Edit,
    Refuse,
}

impl Approver {
    pub fn new(workspace: &Workspace, ui: &Ui, rights: Rights, role: &str) -> Result<Self> {
        Ok(Self {
            ui: ui.clone(),
            guard: workspace.guard()?,
            rights,
            role: role.to_owned(),
            workspace: Arc::new(workspace.clone()),
        })
    }

    pub fn access(&self) -> Access {
        match (self.rights, self.ui.policy(|policy| policy.phase)) {
            (Rights::Fixed(access), _) => access,
            (_, Phase::Work) if self.workspace.project.runs.live().is_some() => Access::SharedTree,
            (_, phase) => phase.into(),
        }
    }

    fn autonomy(&self) -> Autonomy {
        self.ui.policy(|policy| policy.autonomy)
    }

    fn ruling(&self, call: &ToolCall) -> Ruling {
        self.guard.judge(call, self.access(), self.autonomy())
    }

    /// For a call that somebody has approved. The run or the phase may have changed while they were asked.
    fn approved(&self, call: &ToolCall, by_person: bool) -> Decision {
        match (self.ruling(call), self.access()) {
            (Ruling::Deny(reason), _) => Decision::Refuse(reason),
            (_, Access::Work) => Decision::Allow(if by_person {
                Confinement::None
            } else {
                Confinement::Project
            }),
            _ => Decision::Allow(Confinement::ReadOnly),
        }
    }

    /// For a command of a contract that the user has accepted.
    pub fn accepted(&self, call: &ToolCall) -> Decision {
        self.logged(call, "user", self.approved(call, true))
    }

    fn logged(&self, call: &ToolCall, by: &str, decision: Decision) -> Decision {
        let hide = |text: &str| {
            crate::guard::secrets::masked(text::head(
                &self.workspace.settings.secrets().hide(text.to_owned()),
                4000,
            ))
        };
        let (word, reason) = match &decision {
            Decision::Allow(_) => ("allow", None),
            Decision::Instead(command, _) => ("edit", Some(hide(command))),
            Decision::Refuse(reason) => ("deny", Some(hide(reason))),
        };
        let (shown, by) = (
            hide(&call.summary()),
            if word == "deny" && matches!(self.ruling(call), Ruling::Deny(_)) {
                "guard"
            } else {
                by
            },
        );
        let entry = json!({
            "version": 1, "at": sys::local_time(sys::now(), "%Y-%m-%dT%H:%M:%S%.3f%:z"), "run": self.ui.run(), "role": self.role,
            "access": self.access(), "autonomy": self.autonomy(), "call": shown, "decision": word, "by": by, "reason": reason,
        });
        self.workspace
            .project
            .state_folder("")
            .and_then(|state| audit::append(&state, &entry))
            .unwrap_or_else(|problem| self.ui.error(problem));
        (word == "deny").then(|| self.ui.emit(Event::Blocked(text::headline(&shown, 200))));
        decision
    }

    /// The decision, or else why somebody has to make it.
    pub fn rule(&self, call: &ToolCall) -> std::result::Result<Decision, Concern> {
        // The operation inside it is judged when it arrives.
        if call.capability.is_some() && self.access() != Access::Chat {
            return Ok(Decision::Allow(Confinement::ReadOnly));
        }
        let take_edited = || {
            self.ui.policy(|policy| {
                policy
                    .edited
                    .extract_if(.., |own| Some(&*own) == call.command.as_ref())
                    .count()
                    > 0
            })
        };
        Ok(match self.ruling(call) {
            Ruling::Allow(confinement) => self.logged(call, "guard", Decision::Allow(confinement)),
            Ruling::Deny(reason) => self.logged(call, "guard", Decision::Refuse(reason)),
            Ruling::Ask(_) if take_edited() => self.logged(call, "user", self.approved(call, true)),
            Ruling::Ask(concern) => return Err(concern),
        })
    }

    /// `takes_edits` if the agent can be given another command to run.
    pub async fn ask(&self, call: &ToolCall, concern: Concern, takes_edits: bool) -> Decision {
        let is_auto = self.autonomy() == Autonomy::Auto && !concern.needs_person;
        if is_auto
            && self
                .ui
                .may_judge(&call.summary(), self.workspace.settings.guard.max_calls)
        {
            return self.ask_model(call, &concern).await;
        }
        if !self.ui.attended {
            return self.logged(
                call,
                "guard",
                Decision::Refuse(t!("guard.nobody_to_ask", reason = concern.reason)),
            );
        }
        // An earlier answer in the queue may have settled it.
        let _turn = self.ui.turn_to_ask().await;
        let (mut edited, mut concern) = (
            call.clone(),
            match self.rule(call) {
                Ok(decision) => return decision,
                Err(concern) => concern,
            },
        );
        let decision = loop {
            match self.ask_person(&edited, &concern).await {
                Ok(decision) => break decision,
                Err(command) => edited.command = Some(command),
            }
            match self.ruling(&edited) {
                Ruling::Allow(confinement) => break Decision::Allow(confinement),
                Ruling::Ask(new) => concern = new,
                Ruling::Deny(reason) => {
                    concern = Concern {
                        reason,
                        rules: Vec::new(),
                        needs_person: true,
                    }
                }
            }
        };
        let decision = match (
            decision,
            edited
                .command
                .filter(|own| Some(own) != call.command.as_ref()),
        ) {
            (Decision::Allow(confinement), Some(command)) if takes_edits => {
                Decision::Instead(command, confinement)
            }
            (Decision::Allow(_), Some(command)) => {
                self.ui.policy(|policy| policy.edited.push(command.clone()));
                Decision::Refuse(t!("permit.run_instead", command = command))
            }
            (decision, _) => decision,
        };
        self.logged(call, "user", decision)
    }

    async fn ask_model(&self, call: &ToolCall, concern: &Concern) -> Decision {
        let (mut usage, workspace) = (
            Usage::default(),
            self.workspace
                .project
                .open()
                .unwrap_or_else(|_| (*self.workspace).clone()),
        );
        let verdict = judge::ask(
            &workspace,
            call,
            &concern.reason,
            &self.guard.goal,
            &mut usage,
        )
        .await;
        self.ui.meter(JUDGE, Meter::Used(usage));
        let why = match verdict {
            Ok(verdict) if verdict.allow && self.autonomy() == Autonomy::Auto => {
                return self.logged(call, "model", self.approved(call, false));
            }
            Ok(verdict) => t!(
                "auto.refused",
                reason = text::headline(&verdict.reason, 600)
            ),
            Err(why) => t!("auto.no_verdict", reason = text::headline(&why, 600)),
        };
        let options = vec![
            (Choice::new(t!("permit.refuse")), false),
            (Choice::new(t!("auto.override")), true),
        ];
        let form = Form {
            countdown_ms: Some(COUNTDOWN_MS),
            ..self.form(call, &why)
        };
        match self.ui.attended
            && matches!(self.ui.choose(form, options).await, Picked::One(true, _))
        {
            true => self.logged(call, "user", self.approved(call, true)),
            false => self.logged(call, "model", Decision::Refuse(why)),
        }
    }

    fn form(&self, call: &ToolCall, why: &str) -> Form {
        let command =
            (call.kind == ToolKind::Execute).then(|| call.command.as_ref().unwrap_or(&call.title));
        let block = |content: &str, language| fenced(&text::reveal(content), language);
        let shown = match (command, &call.diff, &call.arguments) {
            (Some(command), ..) => block(command, "sh"),
            (_, Some(diff), _) => block(diff, "diff"),
            (_, _, Some(arguments)) => block(arguments, "json"),
            _ => String::new(),
        };
        let label = match &call.folder {
            _ if command.is_none() => t!(
                "permit.tool",
                role = self.role,
                call = text::one_line(&call.summary())
            ),
            Some(folder) if self.guard.root() != folder.as_str() => {
                t!(
                    "permit.command_in",
                    role = self.role,
                    folder = text::one_line(folder)
                )
            }
            _ => t!("permit.command", role = self.role),
        };
        Form::question(
            t!("permit.title"),
            format!("{label}\n{}", text::one_line(why)),
            shown,
        )
        .interrupting()
    }

    /// `Err` is the command as the user has edited it.
    async fn ask_person(
        &self,
        call: &ToolCall,
        concern: &Concern,
    ) -> std::result::Result<Decision, String> {
        let mut form = self.form(call, &concern.reason);
        let rules = text::reveal(&concern.rules.join("\n"));
        let is_whole = Some(&rules) == call.command.as_ref();
        if !rules.is_empty() && !is_whole {
            form.fields[0].body += &format!(
                "\n\n{}\n\n{}",
                t!("permit.always_saves"),
                fenced(&rules, "")
            );
        }
        let always = Choice::new(t!("permit.always")).note(t!(if is_whole {
            "permit.always_command"
        } else {
            "permit.always_rules"
        }));
        let options = [
            (!matches!(self.ruling(call), Ruling::Deny(_)))
                .then(|| (Choice::new(t!("permit.once")), Verdict::Once)),
            (!rules.is_empty()).then_some((always, Verdict::Always)),
            call.command.as_ref().map(|command| {
                (
                    Choice::new(t!("permit.edit")).typing(String::new(), command),
                    Verdict::Edit,
                )
            }),
            Some((Choice::new(t!("permit.refuse")), Verdict::Refuse)),
            Some((
                Choice::new(t!("permit.refuse_with")).typing(t!("permit.reason_placeholder"), ""),
                Verdict::Refuse,
            )),
        ];
        Ok(
            match self
                .ui
                .choose(form, options.into_iter().flatten().collect())
                .await
            {
                Picked::One(Verdict::Refuse, reason) if !reason.trim().is_empty() => {
                    Decision::Refuse(t!("permit.refused_because", reason = reason.trim()))
                }
                Picked::One(Verdict::Refuse, _) | Picked::Back | Picked::Dismissed => {
                    Decision::Refuse(t!("permit.refused"))
                }
                Picked::One(Verdict::Edit, command) => return Err(command.trim().to_owned()),
                Picked::One(Verdict::Always, _) => {
                    self.guard
                        .rules
                        .change(|rules| rules.extend(concern.rules.clone()))
                        .unwrap_or_else(|problem| self.ui.error(problem));
                    self.approved(call, true)
                }
                Picked::One(Verdict::Once, _) => self.approved(call, true),
            },
        )
    }
}
