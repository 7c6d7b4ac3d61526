//! A wizard from its first field to a run: form, preview, Grill, PRD, workflow, mode.

mod consult;
mod launching;

use super::driver::Driver;
use super::ui::Picked;
use super::workspace::Project;
use super::{Ui, Workspace, launch, resuming};
use crate::config::Tailoring;
use crate::config::template::Template;
use crate::form::{Choice, Form, Response};
use crate::messages::Errand;
use crate::problem::{Problem, Result};
use crate::wizard::{Draft, Opening, Wizard, grill};
use crate::workflow::Run;
use crate::{t, text};
use std::path::PathBuf;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

pub enum Launched {
    Run(Box<Driver>),
    Chat(String),
    Demo,
    Nothing,
}

enum Stage {
    Fields {
        first: usize,
    },
    Preview,
    WriteGrill,
    Grill {
        first: Option<usize>,
        only: bool,
    },
    Overview {
        selected: Option<usize>,
    },
    WritePrd,
    Prd,
    Failed {
        errand: Errand,
        problem: Problem,
    },
    Workflow,
    /// With the row to open on.
    Steps(String, Option<usize>),
    Mode(String, Tailoring),
    Over(Launched),
}

struct Flow {
    workspace: Workspace,
    ui: Ui,
    wizard: Wizard,
    draft: Draft,
    file: PathBuf,
    /// Holds the token that stops an agent that is writing for the wizard.
    writing: watch::Sender<CancellationToken>,
    quit: CancellationToken,
}

pub async fn run(
    project: Project,
    ui: Ui,
    name: String,
    task: String,
    writing: watch::Sender<CancellationToken>,
    quit: CancellationToken,
) -> Result<Launched> {
    let workspace = project.open()?;
    let wizard = Wizard::load(&workspace.assets, &name, &mut Vec::new())?;
    // A missing agent or a broken workflow is better known before the form is filled in.
    match &wizard.workflow {
        Some(workflow) => drop(launch::preflight(
            &workspace,
            workflow,
            None,
            &mut Vec::new(),
        )?),
        None => drop(workspace.agent(Workspace::MAIN, None)?),
    }
    let (file, first) = (
        project.state_folder("drafts")?.join(format!("{name}.json")),
        usize::from(!task.is_empty()),
    );
    let mut values = wizard.detected(project.root(), &workspace.settings.commands);
    values.insert(Wizard::TASK.to_owned(), task);
    let mut flow = Flow {
        workspace,
        ui,
        wizard,
        draft: Draft::new(values),
        file,
        writing,
        quit: quit.clone(),
    };
    let stopped = || Ok(Stage::Over(Launched::Nothing));
    let mut stage = quit
        .run_until_cancelled(flow.opening(first))
        .await
        .unwrap_or_else(stopped)?;
    loop {
        stage = match stage {
            Stage::Over(launched) => return Ok(launched),
            _ if quit.is_cancelled() => return Ok(Launched::Nothing),
            // These have a child to end first, so they watch for the quit themselves.
            Stage::WriteGrill => flow.write_questions().await,
            Stage::WritePrd => flow.write_prd().await,
            stage => quit
                .run_until_cancelled(flow.ask(stage))
                .await
                .unwrap_or_else(stopped)?,
        };
    }
}

impl Flow {
    fn question(&self, label: String, body: String) -> Form {
        Form::question(self.wizard.title.clone(), label, body)
    }

    fn save(&self) {
        if let Err(problem) = self.draft.save(&self.file) {
            self.ui.error(problem);
        }
    }

    fn leave(&self) -> Stage {
        if self.file.exists() {
            self.ui
                .notice(t!("wizard.draft_kept", name = self.wizard.command));
        }
        Stage::Over(Launched::Nothing)
    }

    /// This wizard's latest run, if it stopped short of its end.
    fn unfinished_run(&self) -> Option<Run> {
        let runs = &self.workspace.project.runs;
        let mut recent = runs
            .list()
            .into_iter()
            .take(20)
            .filter_map(|folder| folder.read().ok());
        let latest = recent.find(|run| {
            run.start.wizard.as_ref().unwrap_or(&run.start.workflow) == &self.wizard.name
        })?;
        (!latest.is_complete()
            && latest.fate.is_none()
            && !runs.is_live(latest.id())
            && runs.live().is_none())
        .then_some(latest)
    }

    async fn opening(&mut self, first: usize) -> Result<Stage> {
        enum Pick {
            Resume(String),
            Draft(Draft),
            New,
        }
        let mut options = Vec::new();
        if let Some(run) = self.unfinished_run() {
            let choice = Choice::new(t!("wizard.resume", title = run.start.title));
            options.push((
                choice.note(format!("{} · {}", run.id(), run.status(false).label())),
                Pick::Resume(run.id().to_owned()),
            ));
        }
        let kept = Draft::load(&self.file)?;
        let task = text::headline(
            self.draft
                .values
                .get(Wizard::TASK)
                .map_or("", String::as_str),
            60,
        );
        let start_new = Choice::new(t!(
            if task.is_empty() {
                "wizard.start_new"
            } else {
                "wizard.start_with"
            },
            task = task
        ))
        .note(
            kept.as_ref()
                .map(|_| t!("wizard.replaces_draft"))
                .unwrap_or_default(),
        );
        if let Some(draft) = kept {
            let task = text::headline(
                draft.values.get(Wizard::TASK).map_or("", String::as_str),
                60,
            );
            options.push((
                Choice::new(t!("wizard.continue_draft", task = task)),
                Pick::Draft(draft),
            ));
        }
        if options.is_empty() {
            return Ok(Stage::Fields { first });
        }
        options.push((start_new, Pick::New));
        Ok(
            match self
                .ui
                .choose(
                    self.question(t!("wizard.unfinished"), String::new()),
                    options,
                )
                .await
            {
                Picked::One(Pick::Resume(run), _) => {
                    let driver = resuming::continue_run(
                        self.workspace.project.clone(),
                        self.ui.clone(),
                        Some(run),
                    )
                    .await?;
                    Stage::Over(
                        driver.map_or(Launched::Nothing, |driver| Launched::Run(Box::new(driver))),
                    )
                }
                Picked::One(Pick::Draft(draft), _) => {
                    self.draft = draft;
                    self.draft
                        .prd
                        .take_if(|prd| !self.workspace.project.root().join(&prd.file).exists());
                    match (&self.draft.prompt, self.draft.questions.is_empty()) {
                        (None, _) => Stage::Fields { first: 0 },
                        _ if self.draft.prd.is_some() => Stage::Prd,
                        (Some(_), true) => Stage::Preview,
                        (Some(_), false) => Stage::Grill {
                            first: None,
                            only: false,
                        },
                    }
                }
                Picked::One(Pick::New, _) => Stage::Fields { first },
                Picked::Back | Picked::Dismissed => Stage::Over(Launched::Nothing),
            },
        )
    }

    async fn ask(&mut self, stage: Stage) -> Result<Stage> {
        match stage {
            Stage::Fields { first } => self.fields(first).await,
            Stage::Preview => Ok(self.preview().await),
            Stage::Grill { first, only } => Ok(self.grill(first, only).await),
            Stage::Overview { selected } => Ok(self.overview(selected).await),
            Stage::Prd => self.prd().await,
            Stage::Failed { errand, problem } => Ok(self.offer_retry(errand, &problem).await),
            Stage::Workflow => self.workflow().await,
            Stage::Steps(workflow, selected) => self.tailor(workflow, selected).await,
            Stage::Mode(workflow, tailoring) => self.mode(workflow, tailoring).await,
            stage => Ok(stage),
        }
    }

    async fn fields(&mut self, first: usize) -> Result<Stage> {
        let form = self.wizard.form(&self.draft.values);
        // A command that only wants its task has it already.
        if first == 1 && self.wizard.opens_with.is_some() {
            return self.assemble();
        }
        // A task that came with the command is a draft already.
        if first == 1 {
            self.save();
        }
        let form = Form {
            first: first.min(form.fields.len() - 1),
            ..form
        };
        let ui = self.ui.clone();
        let mut keep = |answers: &[_]| {
            let values = self.wizard.values(answers);
            // An edited prompt stands for as long as the fields that it was made from.
            if values != self.draft.values {
                (self.draft.values, self.draft.prompt) = (values, None);
            }
            self.save();
        };
        let Response::Done(answers) = ui.ask(form, &mut keep).await else {
            return Ok(self.leave());
        };
        keep(&answers);
        self.assemble()
    }

    fn assemble(&mut self) -> Result<Stage> {
        if self.draft.prompt.is_none() {
            self.draft.prompt = Some(self.wizard.assemble(&self.draft.values)?);
            self.save();
        }
        Ok(match self.wizard.opens_with {
            Some(Opening::Grill) if self.draft.questions.is_empty() => Stage::WriteGrill,
            Some(Opening::Prd) if self.draft.prd.is_none() => Stage::WritePrd,
            _ => Stage::Preview,
        })
    }

    fn prompt(&self) -> &str {
        self.draft.prompt.as_deref().unwrap_or_default()
    }

    async fn preview(&mut self) -> Stage {
        let row = |key: &str| Choice::new(t!(key));
        let mut options = match (&self.wizard.grill, self.draft.questions.is_empty()) {
            (None, _) => vec![(
                row(if self.wizard.workflow.is_some() {
                    "wizard.go_on"
                } else {
                    "wizard.to_chat"
                }),
                Some(Stage::Workflow),
            )],
            (Some(_), true) => vec![
                (
                    row("wizard.grill").note(t!("wizard.grill_note")),
                    Some(Stage::WriteGrill),
                ),
                (row("wizard.no_grill"), Some(Stage::Workflow)),
            ],
            (Some(_), false) => vec![
                (
                    row("wizard.back_to_grill"),
                    Some(Stage::Grill {
                        first: None,
                        only: false,
                    }),
                ),
                (row("wizard.with_answers"), Some(Stage::Workflow)),
            ],
        };
        options.push((
            row("wizard.edit_prompt").typing(String::new(), self.prompt()),
            None,
        ));
        let earlier = self
            .draft
            .edited
            .clone()
            .filter(|edited| edited != self.prompt());
        options.extend(earlier.as_ref().map(|_| {
            (
                row("wizard.earlier_edit").note(t!("wizard.earlier_edit_note")),
                None,
            )
        }));
        let is_whole = self.draft.questions.is_empty() && self.draft.prd.is_none();
        let form = self.question(
            t!(if is_whole {
                "wizard.preview"
            } else {
                "wizard.preview_and_more"
            }),
            self.prompt().to_owned(),
        );
        let (form, ui) = (
            Form {
                keeps_draft: true,
                ..form.with_previous()
            },
            self.ui.clone(),
        );
        let keep = |typed: &str| {
            self.draft.edited = Some(typed.to_owned());
            self.save();
        };
        match ui.choose_keeping(form, options, keep).await {
            Picked::One(Some(next), _) => next,
            Picked::One(None, edited) => {
                self.draft.edited = if edited.is_empty() {
                    earlier
                } else {
                    Some(edited)
                };
                self.draft.prompt.clone_from(&self.draft.edited);
                self.save();
                Stage::Preview
            }
            Picked::Back => Stage::Fields { first: usize::MAX },
            Picked::Dismissed => self.leave(),
        }
    }

    /// The last page before the PRD and the choice of workflow.
    fn after_prompt(&self) -> Stage {
        if self.draft.questions.is_empty() {
            Stage::Preview
        } else {
            Stage::Overview { selected: None }
        }
    }

    fn with_decisions(&self) -> Result<String> {
        grill::with_record(
            &self.workspace.assets,
            self.prompt(),
            &self.draft.questions,
            &self.draft.answers,
        )
    }

    fn final_prompt(&self) -> Result<String> {
        let Some(prd) = &self.draft.prd else {
            return self.with_decisions();
        };
        let document = prd.read(self.workspace.project.root())?;
        let values = serde_json::json!({"file": prd.file, "document": document.trim(), "instruction": prd.instruction.trim()});
        Ok(format!(
            "{}\n\n{}",
            self.with_decisions()?,
            Template::named(&self.workspace.assets, "prd-record")?.render(values)?
        ))
    }
}
