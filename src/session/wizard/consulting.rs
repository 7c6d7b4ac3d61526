//! Having an agent write something for the wizard.

use super::OpenWizard;
use super::stage::{Stage, Writing};
use crate::base::form::Choice;
use crate::base::reply::Rejection;
use crate::base::usage::Usage;
use crate::base::{Problem, Result, t};
use crate::config::role::Role;
use crate::config::template::{Template, fenced};
use crate::project::{Project, Workspace};
use crate::protocol::TranscriptItem;
use crate::protocol::{BusyReason, Channel, Picked};
use crate::turn::{Answer, Consultation, Services};
use crate::wizard::Wizard;
use serde_json::{Value, json};
use std::path::PathBuf;
use tokio_util::sync::CancellationToken;

type Parse<T> = fn(&str) -> std::result::Result<T, Rejection>;

/// One read-only turn. It borrows nothing, so the user can go on answering while it lasts.
pub struct Inquiry {
    project: Project,
    services: Services,
    file: PathBuf,
    role: String,
    template: &'static str,
    values: Value,
    pub channel: Channel,
    pub hides_text: bool,
    pub cancel: CancellationToken,
}

impl Inquiry {
    /// `None` if it was stopped.
    pub async fn ask<T>(mut self, parse: Parse<T>) -> Result<Option<T>> {
        let workspace = Workspace::open(&self.project)?;
        self.values["instructions"] =
            json!(Role::load(&workspace.assets, &self.role)?.instructions);
        let prompt = Template::named(&workspace.assets, self.template)?.render(&self.values)?;
        let mut consultation = Consultation {
            workspace: &workspace,
            services: &self.services,
            role: &self.role,
            agent: None,
            step: self.template,
            channel: self.channel,
            hides_text: self.hides_text,
            cancel: &self.cancel,
            file: self.file,
            usage: Usage::default(),
        };
        match consultation.ask(prompt, parse).await? {
            Answer::Given(value) => Ok(Some(value)),
            Answer::Missing(why) => Err(Problem::new(why)),
            Answer::Cancelled => Ok(None),
        }
    }
}

impl OpenWizard {
    /// The template gets the prompt so far and the role's instructions, beside `values`.
    pub(super) fn inquiry(
        &self,
        role: &str,
        template: &'static str,
        mut values: Value,
    ) -> Result<Inquiry> {
        values["request"] = json!(self.request_so_far()?);
        Ok(Inquiry {
            project: self.workspace.project.clone(),
            services: self.context.services.clone(),
            file: self.draft_file.clone(),
            role: role.to_owned(),
            template,
            values,
            channel: Channel::Hidden,
            hides_text: true,
            cancel: self.context.cancel.child_token(),
        })
    }

    /// A turn that the user watches in the chat. `None` if they stopped it.
    pub(super) async fn consult<T>(
        &self,
        writing: Writing,
        role: &str,
        parse: Parse<T>,
    ) -> Result<Option<T>> {
        let (reason, template) = match writing {
            Writing::Questions => (BusyReason::Grill, "grill"),
            Writing::Prd => (BusyReason::Prd, "prd"),
        };
        let questions = self.draft.questions.iter();
        let asked: Vec<&String> = questions.map(|question| &question.question).collect();
        let mut inquiry = self.inquiry(role, template, json!({"asked": asked}))?;
        inquiry.channel = Channel::Chat;
        inquiry.hides_text = writing == Writing::Questions;
        self.turn.send_replace(inquiry.cancel.clone());
        if asked.is_empty() {
            let task = self
                .draft
                .values
                .get(Wizard::TASK)
                .map_or("", String::as_str);
            let typed = self
                .workspace
                .hide_keys(format!("/{} {task}", self.wizard.command));
            self.events()
                .say(Channel::Chat, TranscriptItem::User(typed))
                .await;
        }
        self.events().busy(reason).during(inquiry.ask(parse)).await
    }

    pub(super) async fn offer_retry(&mut self, writing: Writing, problem: &Problem) -> Stage {
        let label = match writing {
            Writing::Questions => t!("grill.failed"),
            Writing::Prd => t!("prd.failed"),
        };
        let options = vec![
            (Choice::new(t!("ask.retry")), true),
            (Choice::new(t!("wizard.without_it")), false),
        ];
        let form = self.question(label, fenced(&problem.to_string(), ""));
        match self.events().choose(form.with_previous(), options).await {
            Picked::One(true, _) => Stage::Write(writing),
            Picked::One(false, _) if writing == Writing::Questions => {
                self.choices.grill = false;
                self.after_grill()
            }
            Picked::One(false, _) => {
                self.choices.prd = false;
                self.after_prd()
            }
            Picked::Back => Stage::Page(None),
            Picked::Dismissed => self.leave(),
        }
    }
}
