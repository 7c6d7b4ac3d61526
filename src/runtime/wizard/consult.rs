//! The wizard's two stages that need an agent: the Grill and the PRD.

use super::{Flow, Stage};
use crate::config::role::Role;
use crate::config::template::{Template, fenced};
use crate::form::{Choice, Form, Response};
use crate::messages::{Channel, Errand, Event};
use crate::problem::{Problem, Result};
use crate::reply::Rejection;
use crate::runtime::consulting::Consultation;
use crate::runtime::ui::Picked;
use crate::runtime::workspace::Project;
use crate::wizard::{Wizard, grill, prd};
use crate::{sys, t, text};
use serde_json::json;

impl Flow {
    /// One read-only turn of `role`, on the prompt so far. `None` if the user stopped it.
    async fn consult<T>(
        &self,
        errand: Errand,
        name: &str,
        template: &str,
        parse: fn(&str) -> std::result::Result<T, Rejection>,
    ) -> Result<Option<T>> {
        let workspace = self.workspace.project.open()?;
        let asked: Vec<&String> = self
            .draft
            .questions
            .iter()
            .map(|question| &question.question)
            .collect();
        let instructions = Role::load(&workspace.assets, name)?.instructions;
        let values = json!({"instructions": instructions, "request": self.with_decisions()?, "asked": asked});
        let (prompt, cancel) = (
            Template::named(&workspace.assets, template)?.render(values)?,
            self.quit.child_token(),
        );
        self.writing.send_replace(cancel.clone());
        self.ui.emit(Event::Busy {
            task: errand,
            doing: true,
        });
        let mut consultation = Consultation {
            workspace: &workspace,
            ui: &self.ui,
            role: name,
            agent: None,
            step: template,
            channel: Channel::Chat,
            hides_text: errand == Errand::Grill,
            cancel: &cancel,
            file: self.file.clone(),
            usage: Default::default(),
        };
        let answer = consultation.ask(prompt, parse).await;
        self.ui.emit(Event::Busy {
            task: errand,
            doing: false,
        });
        answer?.transpose().map_err(Problem::new)
    }

    pub(super) async fn write_questions(&mut self) -> Stage {
        let Some(role) = self.wizard.grill.clone() else {
            return Stage::Workflow;
        };
        let before = self.after_prompt();
        match self
            .consult(Errand::Grill, &role, "grill", grill::parse)
            .await
        {
            Ok(Some(questions)) if questions.is_empty() => {
                self.ui.notice(t!("grill.no_questions"));
                Stage::Workflow
            }
            Ok(Some(questions)) => {
                let first = self.draft.questions.len();
                self.draft.questions.extend(questions);
                self.save();
                Stage::Grill {
                    first: Some(first),
                    only: false,
                }
            }
            Ok(None) => before,
            Err(problem) => Stage::Failed {
                errand: Errand::Grill,
                problem,
            },
        }
    }

    pub(super) async fn offer_retry(&self, errand: Errand, problem: &Problem) -> Stage {
        let (label, again) = if errand == Errand::Grill {
            ("grill.failed", Stage::WriteGrill)
        } else {
            ("prd.failed", Stage::WritePrd)
        };
        let options = vec![
            (Choice::new(t!("ask.retry")), again),
            (Choice::new(t!("wizard.without_it")), Stage::Workflow),
        ];
        match self
            .ui
            .choose(
                self.question(t!(label), fenced(&problem.to_string(), ""))
                    .with_previous(),
                options,
            )
            .await
        {
            Picked::One(next, _) => next,
            Picked::Back => self.after_prompt(),
            Picked::Dismissed => self.leave(),
        }
    }

    /// With `only`, one answer leads back to the overview.
    pub(super) async fn grill(&mut self, first: Option<usize>, only: bool) -> Stage {
        let form = grill::form(&self.draft.questions, &self.draft.answers);
        let (form, ui) = (
            Form {
                first: first.unwrap_or(form.first),
                asks_one: only,
                ..form
            },
            self.ui.clone(),
        );
        let mut keep = |answers: &[_]| {
            self.draft.answers = answers.to_vec();
            self.save();
        };
        match ui.ask(form, &mut keep).await {
            Response::Done(answers) => {
                keep(&answers);
                Stage::Overview {
                    selected: first.filter(|_| only),
                }
            }
            Response::Back => Stage::Preview,
            Response::Dismissed => self.leave(),
        }
    }

    pub(super) async fn overview(&self, selected: Option<usize>) -> Stage {
        let (questions, mut answered) = (&self.draft.questions, 0);
        let mut options = vec![
            (Choice::new(t!("wizard.go_on")), Stage::Workflow),
            (
                Choice::new(t!("grill.follow_up")).note(t!("grill.follow_up_note")),
                Stage::WriteGrill,
            ),
        ];
        let leading = options.len();
        for (at, question) in questions.iter().enumerate() {
            let answer = self
                .draft
                .answers
                .get(at)
                .and_then(|answer| question.answer(answer));
            answered += usize::from(answer.is_some());
            let note = format!(
                "→ {}",
                answer.map_or_else(|| t!("grill.skipped"), |answer| text::headline(answer, 100))
            );
            options.push((
                Choice::new(text::headline(&question.question, 100)).note(note),
                Stage::Grill {
                    first: Some(at),
                    only: true,
                },
            ));
        }
        let mut form = Form::question(
            t!("grill.title"),
            t!(
                "grill.overview",
                answered = answered,
                count = questions.len()
            ),
            String::new(),
        )
        .with_previous();
        form.fields[0].selected = selected.map(|at| leading + at);
        match self.ui.choose(form, options).await {
            Picked::One(next, _) => next,
            Picked::Back => Stage::Grill {
                first: Some(usize::MAX),
                only: false,
            },
            Picked::Dismissed => self.leave(),
        }
    }

    pub(super) async fn write_prd(&mut self) -> Stage {
        let saved = self
            .consult(Errand::Prd, prd::ROLE, "prd", prd::parse)
            .await
            .and_then(|document| document.map(|text| self.save_prd(&text)).transpose());
        match saved {
            Ok(Some(file)) => {
                self.draft.prd = Some(prd::Prd {
                    file,
                    instruction: String::new(),
                });
                self.save();
                Stage::Prd
            }
            Ok(None) => Stage::Workflow,
            Err(problem) => Stage::Failed {
                errand: Errand::Prd,
                problem,
            },
        }
    }

    fn save_prd(&self, document: &str) -> Result<String> {
        let names = ["target", Wizard::TASK].map(|field| {
            self.draft
                .values
                .get(field)
                .map(|value| text::slug(value))
                .unwrap_or_default()
        });
        let module = names
            .iter()
            .find(|name| !name.is_empty() && *name != "无")
            .map_or("feature", String::as_str);
        let (project, stem) = (
            &self.workspace.project,
            format!(
                "{}/prd/{module}-{}",
                Project::OUTPUT,
                sys::local_time(sys::now(), "%Y%m%d")
            ),
        );
        let mut files = [format!("{stem}.md")]
            .into_iter()
            .chain((2..).map(|number| format!("{stem}-{number}.md")));
        let file = files
            .find(|file| !project.root().join(file).exists())
            .unwrap_or_default();
        project.write_output(&file, document).map(|()| file)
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
        let form = self.question(
            t!("prd.saved", file = saved.file),
            saved.read(self.workspace.project.root())?,
        );
        let (form, ui) = (
            Form {
                keeps_draft: true,
                ..form.with_previous()
            },
            self.ui.clone(),
        );
        let mut keep = |typed: &str| {
            self.draft.prd = Some(prd::Prd {
                instruction: typed.to_owned(),
                ..saved.clone()
            });
            self.save();
        };
        Ok(match ui.choose_keeping(form, options, &mut keep).await {
            Picked::One(true, instruction) => {
                keep(&instruction);
                Stage::Workflow
            }
            Picked::Back => self.after_prompt(),
            Picked::One(false, _) | Picked::Dismissed => self.leave(),
        })
    }
}
