//! The wizard's two stages that need an agent: the Grill and the PRD.

use super::OpenWizard;
use super::stage::{GrillStart, Stage, Writing};
use crate::base::form::{Choice, Form, Response};
use crate::base::reply::Rejection;
use crate::base::usage::Usage;
use crate::base::{Problem, Result, msg, t, text};
use crate::config::role::Role;
use crate::config::template::{Template, fenced};
use crate::project::{Project, Workspace};
use crate::protocol::{BusyReason, Channel, Picked};
use crate::sys;
use crate::turn::{Answer, Consultation};
use crate::wizard::{Wizard, grill, prd};
use serde_json::json;

impl OpenWizard {
    /// One read-only turn of `role`, on the prompt so far. `None` if the user stopped it.
    async fn consult<T>(
        &self,
        writing: Writing,
        role: &str,
        parse: fn(&str) -> std::result::Result<T, Rejection>,
    ) -> Result<Option<T>> {
        let (reason, template) = match writing {
            Writing::Questions => (BusyReason::Grill, "grill"),
            Writing::Prd => (BusyReason::Prd, "prd"),
        };
        let workspace = Workspace::open(&self.workspace.project)?;
        let asked: Vec<&String> = self
            .draft
            .questions
            .iter()
            .map(|question| &question.question)
            .collect();
        let instructions = Role::load(&workspace.assets, role)?.instructions;
        let values = json!({
            "instructions": instructions,
            "request": self.with_decisions()?,
            "asked": asked,
        });
        let prompt = Template::named(&workspace.assets, template)?.render(values)?;
        let cancel = self.context.cancel.child_token();
        self.turn.send_replace(cancel.clone());
        let _busy = self.events().busy(reason);
        let mut consultation = Consultation {
            workspace: &workspace,
            services: &self.context.services,
            role,
            agent: None,
            step: template,
            channel: Channel::Chat,
            hides_text: writing == Writing::Questions,
            cancel: &cancel,
            file: self.draft_file.clone(),
            usage: Usage::default(),
        };
        match consultation.ask(prompt, parse).await? {
            Answer::Given(value) => Ok(Some(value)),
            Answer::Missing(why) => Err(Problem::new(why)),
            Answer::Cancelled => Ok(None),
        }
    }

    pub(super) async fn write_questions(&mut self) -> Stage {
        let Some(role) = &self.wizard.grill else {
            return Stage::Workflow;
        };
        let questions = match self.consult(Writing::Questions, role, grill::parse).await {
            Ok(Some(questions)) => questions,
            Ok(None) => return self.after_prompt(),
            Err(problem) => return Stage::Failed(Writing::Questions, problem),
        };
        if questions.is_empty() {
            self.events().notice(msg!("grill.no_questions"));
            return Stage::Workflow;
        }
        let first_new = self.draft.questions.len();
        self.draft.questions.extend(questions);
        self.save();
        Stage::Grill(GrillStart::At(first_new))
    }

    pub(super) async fn offer_retry(&self, writing: Writing, problem: &Problem) -> Stage {
        let label = match writing {
            Writing::Questions => t!("grill.failed"),
            Writing::Prd => t!("prd.failed"),
        };
        let options = vec![
            (Choice::new(t!("ask.retry")), Stage::Write(writing)),
            (Choice::new(t!("wizard.without_it")), Stage::Workflow),
        ];
        let form = self.question(label, fenced(&problem.to_string(), ""));
        match self.events().choose(form.with_previous(), options).await {
            Picked::One(next, _) => next,
            Picked::Back => self.after_prompt(),
            Picked::Dismissed => self.leave(),
        }
    }

    pub(super) async fn grill(&mut self, start: GrillStart) -> Stage {
        let mut form = grill::form(&self.draft.questions, &self.draft.answers);
        let mut selected = None;
        match start {
            GrillStart::WhereLeft => {}
            GrillStart::At(at) => form.first = at,
            GrillStart::Last => form.first = form.fields.len().saturating_sub(1),
            GrillStart::Only(at) => {
                form.first = at;
                form.asks_one = true;
                selected = Some(at);
            }
        }
        let events = self.events().clone();
        let mut keep = |answers: &[_]| {
            self.draft.answers = answers.to_vec();
            self.save();
        };
        match events.ask(form, &mut keep).await {
            Response::Done(answers) => {
                keep(&answers);
                Stage::Overview { selected }
            }
            Response::Back => Stage::Preview,
            Response::Dismissed => self.leave(),
        }
    }

    pub(super) async fn overview(&self, selected: Option<usize>) -> Stage {
        let questions = &self.draft.questions;
        let mut answered = 0;
        let mut options = vec![
            (Choice::new(t!("wizard.go_on")), Stage::Workflow),
            (
                Choice::new(t!("grill.follow_up")).note(t!("grill.follow_up_note")),
                Stage::Write(Writing::Questions),
            ),
        ];
        let leading = options.len();
        for (at, question) in questions.iter().enumerate() {
            let answer = self
                .draft
                .answers
                .get(at)
                .and_then(|answer| question.answer(answer));
            let note = match answer {
                Some(answer) => {
                    answered += 1;
                    text::headline(answer, 100)
                }
                None => t!("grill.skipped"),
            };
            let choice =
                Choice::new(text::headline(&question.question, 100)).note(format!("→ {note}"));
            options.push((choice, Stage::Grill(GrillStart::Only(at))));
        }
        let label = t!(
            "grill.overview",
            answered = answered,
            count = questions.len()
        );
        let mut form = Form::question(t!("grill.title"), label, String::new()).with_previous();
        form.fields[0].selected = selected.map(|at| leading + at);
        match self.events().choose(form, options).await {
            Picked::One(next, _) => next,
            Picked::Back => Stage::Grill(GrillStart::Last),
            Picked::Dismissed => self.leave(),
        }
    }

    pub(super) async fn write_prd(&mut self) -> Stage {
        let saved = match self.consult(Writing::Prd, prd::ROLE, prd::parse).await {
            Ok(Some(document)) => self.save_prd(&document),
            Ok(None) => return Stage::Workflow,
            Err(problem) => Err(problem),
        };
        match saved {
            Ok(file) => {
                self.draft.prd = Some(prd::Prd {
                    file,
                    instruction: String::new(),
                });
                self.save();
                Stage::Prd
            }
            Err(problem) => Stage::Failed(Writing::Prd, problem),
        }
    }

    /// What the PRD's file is named after.
    fn prd_subject(&self) -> String {
        for field in ["target", Wizard::TASK] {
            let Some(value) = self.draft.values.get(field) else {
                continue;
            };
            let name = text::slug(value);
            // "无" is what a user of Chinese types for "none".
            if !name.is_empty() && name != "无" {
                return name;
            }
        }
        "feature".to_owned()
    }

    fn save_prd(&self, document: &str) -> Result<String> {
        let project = &self.workspace.project;
        let date = sys::local_time(sys::now(), "%Y%m%d");
        let stem = format!("{}/prd/{}-{date}", Project::OUTPUT, self.prd_subject());
        let mut file = format!("{stem}.md");
        let mut number = 1;
        while project.root().join(&file).exists() {
            number += 1;
            file = format!("{stem}-{number}.md");
        }
        project.write_output(&file, document)?;
        Ok(file)
    }

    pub(super) async fn prd(&mut self) -> Result<Stage> {
        let Some(saved) = self.draft.prd.clone() else {
            return Ok(Stage::Workflow);
        };
        let options = vec![
            (Choice::new(t!("prd.start")), true),
            (
                Choice::new(t!("prd.start_with"))
                    .typing(t!("ask.instruction_placeholder"), &saved.instruction),
                true,
            ),
            (Choice::new(t!("prd.later")), false),
        ];
        let document = saved.read(self.workspace.project.root())?;
        let mut form = self
            .question(t!("prd.saved", file = saved.file), document)
            .with_previous();
        form.keeps_draft = true;
        let events = self.events().clone();
        let mut keep = |typed: &str| {
            self.draft.prd = Some(prd::Prd {
                instruction: typed.to_owned(),
                ..saved.clone()
            });
            self.save();
        };
        let picked = events.choose_keeping(form, options, &mut keep).await;
        Ok(match picked {
            Picked::One(true, instruction) => {
                keep(&instruction);
                Stage::Workflow
            }
            Picked::Back => self.after_prompt(),
            Picked::One(false, _) | Picked::Dismissed => self.leave(),
        })
    }
}
