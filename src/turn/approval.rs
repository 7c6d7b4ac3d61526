//! Deciding one tool call: by the guard, or else by the judging model or the user.

use super::judge;
use super::services::Services;
use crate::agent::{Confinement, Decision, ToolCall, ToolKind};
use crate::base::form::{Choice, Form};
use crate::base::usage::Usage;
use crate::base::{Result, t, text};
use crate::config::template::fenced;
use crate::guard::secrets::masked;
use crate::guard::{Access, Autonomy, Concern, Guard, Phase, Ruling, audit};
use crate::project::Workspace;
use crate::protocol::{Event, Meter, Picked};
use crate::sys;
use serde::Serialize;
use serde_json::json;
use std::sync::Arc;

const JUDGE_ROLE: &str = "judge";
/// How long the user has to override the model's refusal.
const COUNTDOWN_MS: u64 = 10_000;

/// What an agent may do.
#[derive(Clone, Copy)]
pub enum Rights {
    Fixed(Access),
    /// The main agent follows the phase, and writes only while no run has the work tree, be it
    /// this process's or another's.
    OfPhase,
}

#[derive(Clone)]
pub struct Approver {
    pub services: Services,
    pub guard: Guard,
    pub rights: Rights,
    pub role: String,
    pub workspace: Arc<Workspace>,
}

/// What the guard makes of a call by itself.
pub enum FirstRuling {
    Decided(Decision),
    /// A person or the judging model has to decide.
    Open(Concern),
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Decider {
    Guard,
    Model,
    User,
}

enum Pick {
    Once,
    /// With the rules to save.
    Always(Vec<String>),
    Edit,
    Refuse,
}

enum Reply {
    Decided(Decision),
    /// The command as the user has rewritten it.
    Edited(String),
}

impl Approver {
    pub fn new(
        workspace: &Workspace,
        services: &Services,
        rights: Rights,
        role: &str,
    ) -> Result<Self> {
        Ok(Self {
            services: services.clone(),
            guard: workspace.guard()?,
            rights,
            role: role.to_owned(),
            workspace: Arc::new(workspace.clone()),
        })
    }

    pub fn access(&self) -> Access {
        match (self.rights, self.services.policy.phase()) {
            (Rights::Fixed(access), _) => access,
            (_, Phase::Work) if self.workspace.project.runs.live().is_some() => Access::SharedTree,
            (_, phase) => phase.into(),
        }
    }

    fn autonomy(&self) -> Autonomy {
        self.services.policy.autonomy()
    }

    fn ruling(&self, call: &ToolCall) -> Ruling {
        self.guard.judge(call, self.access(), self.autonomy())
    }

    fn is_denied(&self, call: &ToolCall) -> bool {
        matches!(self.ruling(call), Ruling::Deny(_))
    }

    /// For a call that somebody has approved. The run or the phase may have changed while they
    /// were asked.
    fn approved(&self, call: &ToolCall, by: Decider) -> Decision {
        match (self.ruling(call), self.access()) {
            (Ruling::Deny(reason), _) => Decision::Refuse(reason),
            (_, Access::Work) if by == Decider::User => Decision::Allow(Confinement::None),
            (_, Access::Work) => Decision::Allow(Confinement::Project),
            _ => Decision::Allow(Confinement::ReadOnly),
        }
    }

    /// For a call that the user has agreed to, such as a command of their contract.
    pub fn accepted(&self, call: &ToolCall) -> Decision {
        self.logged(call, Decider::User, self.approved(call, Decider::User))
    }

    /// Writes the decision to the audit log, and gives it back.
    fn logged(&self, call: &ToolCall, by: Decider, decision: Decision) -> Decision {
        let hide =
            |text: &str| masked(text::head(&self.workspace.hide_keys(text.to_owned()), 4000));
        let (word, reason) = match &decision {
            Decision::Allow(_) => ("allow", None),
            Decision::Instead(command, _) => ("edit", Some(hide(command))),
            Decision::Refuse(reason) => ("deny", Some(hide(reason))),
        };
        let is_refused = matches!(decision, Decision::Refuse(_));
        let by = if is_refused && self.is_denied(call) {
            Decider::Guard
        } else {
            by
        };
        let shown = hide(&call.summary());
        let events = &self.services.events;
        let entry = json!({
            "version": 1,
            "at": sys::local_time(sys::now(), "%Y-%m-%dT%H:%M:%S%.3f%:z"),
            "run": events.run(),
            "role": self.role,
            "access": self.access(),
            "autonomy": self.autonomy(),
            "call": shown,
            "decision": word,
            "by": by,
            "reason": reason,
        });
        let state = self.workspace.project.state_folder("");
        events.report(state.and_then(|state| audit::append(&state, &entry)));
        // The user knows what they have refused themselves.
        if is_refused && by != Decider::User {
            events.emit(Event::Blocked(text::headline(&shown, 200)));
        }
        decision
    }

    pub fn rule(&self, call: &ToolCall) -> FirstRuling {
        // The operation inside it is judged when it arrives.
        if call.capability.is_some() && self.access() != Access::Chat {
            return FirstRuling::Decided(Decision::Allow(Confinement::ReadOnly));
        }
        let is_the_users = |command: &str| self.services.policy.take_allowed(command);
        FirstRuling::Decided(match self.ruling(call) {
            Ruling::Allow(confinement) => {
                self.logged(call, Decider::Guard, Decision::Allow(confinement))
            }
            Ruling::Deny(reason) => self.logged(call, Decider::Guard, Decision::Refuse(reason)),
            Ruling::Ask(_) if call.command.as_deref().is_some_and(is_the_users) => {
                self.accepted(call)
            }
            Ruling::Ask(concern) => return FirstRuling::Open(concern),
        })
    }

    /// `takes_edits` if the agent can be given another command to run.
    pub async fn ask(&self, call: &ToolCall, concern: Concern, takes_edits: bool) -> Decision {
        let Services { events, policy, .. } = &self.services;
        let is_auto = self.autonomy() == Autonomy::Auto && !concern.needs_person;
        if is_auto && policy.may_judge(&call.summary(), self.workspace.settings.guard.max_calls) {
            return self.ask_model(call, &concern).await;
        }
        if !events.attended {
            let reason = t!("guard.nobody_to_ask", reason = concern.reason);
            return self.logged(call, Decider::Guard, Decision::Refuse(reason));
        }
        let _turn = policy.turn_to_ask().await;
        // An earlier answer in the queue may have settled it.
        let concern = match self.rule(call) {
            FirstRuling::Decided(decision) => return decision,
            FirstRuling::Open(concern) => concern,
        };
        let mut edited = call.clone();
        let place = &self.services.place;
        place.leave();
        let mut decision = self.ask_until_decided(&mut edited, concern).await;
        events.report(place.take(events).await);
        if let Decision::Allow(confinement) = decision
            && edited.command != call.command
            && let Some(command) = edited.command
        {
            decision = if takes_edits {
                Decision::Instead(command, confinement)
            } else {
                policy.allow_once(command.clone());
                Decision::Refuse(t!("permit.run_instead", command = command))
            };
        }
        self.logged(call, Decider::User, decision)
    }

    /// A command that the user edits is judged anew.
    async fn ask_until_decided(&self, call: &mut ToolCall, mut concern: Concern) -> Decision {
        loop {
            match self.ask_person(call, &concern).await {
                Reply::Decided(decision) => return decision,
                Reply::Edited(command) => call.command = Some(command),
            }
            concern = match self.ruling(call) {
                Ruling::Allow(confinement) => return Decision::Allow(confinement),
                Ruling::Ask(concern) => concern,
                Ruling::Deny(reason) => Concern {
                    reason,
                    rules: Vec::new(),
                    prefixes: Vec::new(),
                    needs_person: true,
                },
            };
        }
    }

    async fn ask_model(&self, call: &ToolCall, concern: &Concern) -> Decision {
        let events = &self.services.events;
        // The user may have chosen another judge since the turn began.
        let workspace = Workspace::open(&self.workspace.project).unwrap_or_else(|problem| {
            tracing::warn!(%problem, "the judge keeps the settings of the turn's start");
            (*self.workspace).clone()
        });
        let mut usage = Usage::default();
        let verdict = judge::ask(
            &workspace,
            call,
            &concern.reason,
            &self.guard.goal,
            &mut usage,
        )
        .await;
        events.meter(JUDGE_ROLE, Meter::Used(usage));
        let why = match verdict {
            Ok(verdict) if verdict.allow && self.autonomy() == Autonomy::Auto => {
                return self.logged(call, Decider::Model, self.approved(call, Decider::Model));
            }
            Ok(verdict) => t!(
                "auto.refused",
                reason = text::headline(&verdict.reason, 600)
            ),
            Err(problem) => t!(
                "auto.no_verdict",
                reason = text::headline(&problem.in_one_line(), 600)
            ),
        };
        let options = vec![
            (Choice::new(t!("permit.refuse")), Pick::Refuse),
            (Choice::new(t!("auto.override")), Pick::Once),
        ];
        let form = Form {
            countdown_ms: Some(COUNTDOWN_MS),
            ..self.form(call, &why)
        };
        if events.attended
            && let Picked::One(Pick::Once, _) = events.choose(form, options).await
        {
            return self.accepted(call);
        }
        self.logged(call, Decider::Model, Decision::Refuse(why))
    }

    fn form(&self, call: &ToolCall, why: &str) -> Form {
        let command =
            (call.kind == ToolKind::Execute).then(|| call.command.as_ref().unwrap_or(&call.title));
        let block = |content: &str, language| fenced(&text::reveal(content), language);
        let body = match (command, &call.diff, &call.arguments) {
            (Some(command), ..) => block(command, "sh"),
            (_, Some(diff), _) => block(diff, "diff"),
            (_, _, Some(arguments)) => block(arguments, "json"),
            _ => String::new(),
        };
        let role = &self.role;
        let label = match &call.folder {
            _ if command.is_none() => t!(
                "permit.tool",
                role = role,
                call = text::one_line(&call.summary())
            ),
            Some(folder) if self.guard.root() != folder.as_str() => {
                t!(
                    "permit.command_in",
                    role = role,
                    folder = text::one_line(folder)
                )
            }
            _ => t!("permit.command", role = role),
        };
        Form::question(
            t!("permit.title"),
            format!("{label}\n{}", text::one_line(why)),
            body,
        )
        .interrupting()
    }

    /// What the user typed, if this is a refusal of theirs with a reason.
    pub fn users_reason(refusal: &str) -> Option<&str> {
        refusal.strip_prefix(&t!("permit.refused_because", reason = ""))
    }

    async fn ask_person(&self, call: &ToolCall, concern: &Concern) -> Reply {
        let mut form = self.form(call, &concern.reason);
        let mut options = Vec::new();
        if !self.is_denied(call) {
            options.push((Choice::new(t!("permit.once")), Pick::Once));
        }
        let rules = text::reveal(&concern.rules.join("\n"));
        if !rules.is_empty() {
            let note = if Some(&rules) == call.command.as_ref() {
                t!("permit.always_command")
            } else {
                form.fields[0].body += &format!(
                    "\n\n{}\n\n{}",
                    t!("permit.always_saves"),
                    fenced(&rules, "")
                );
                t!("permit.always_rules")
            };
            let always = Choice::new(t!("permit.always")).note(note);
            options.push((always, Pick::Always(concern.rules.clone())));
        }

        if let Some(command) = &call.command {
            options.push((
                Choice::new(t!("permit.edit")).typing(String::new(), command),
                Pick::Edit,
            ));
        }
        options.push((Choice::new(t!("permit.refuse")), Pick::Refuse));
        let with_reason =
            Choice::new(t!("permit.refuse_with")).typing(t!("permit.reason_placeholder"), "");
        options.push((with_reason, Pick::Refuse));
        // Last, so that the other rows keep their digits.
        if !concern.prefixes.is_empty() {
            let label = t!("permit.always_prefix", rules = concern.prefixes.join(", "));
            let always = Choice::new(label).note(t!("permit.always_prefix_note"));
            options.push((always, Pick::Always(concern.prefixes.clone())));
        }

        let events = &self.services.events;
        Reply::Decided(match events.choose(form, options).await {
            Picked::One(Pick::Edit, command) => return Reply::Edited(command.trim().to_owned()),
            Picked::One(Pick::Once, _) => self.approved(call, Decider::User),
            Picked::One(Pick::Always(more), _) => {
                events.report(self.guard.rules.change(|rules| rules.extend(more)));
                self.approved(call, Decider::User)
            }
            Picked::One(Pick::Refuse, reason) if !reason.trim().is_empty() => {
                Decision::Refuse(t!("permit.refused_because", reason = reason.trim()))
            }
            Picked::One(Pick::Refuse, _) | Picked::Back | Picked::Dismissed => {
                Decision::Refuse(t!("permit.refused"))
            }
        })
    }
}
