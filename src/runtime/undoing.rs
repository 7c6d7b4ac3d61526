//! Rewinding, and deciding on a worktree, from the app.

use super::driver::{Driver, Remote};
use super::launch::{self, Resume, Resumed};
use super::ui::Picked;
use super::wizard::Launched;
use super::{Project, Ui, blocking, rewinding, worktrees};
use crate::config::template::fenced;
use crate::form::{Choice, Form};
use crate::messages::Rewind;
use crate::problem::{Problem, Result};
use crate::t;
use crate::workflow::engine::{Input, Resumption};
use crate::workflow::{Fate, Run, summary};

/// What follows a rewind that the user has agreed to.
struct Then {
    resumes: bool,
    instruction: String,
}

async fn confirm(ui: &Ui, run: &Run, visit: usize, preview: Vec<String>) -> Option<Then> {
    let body = if preview.is_empty() {
        t!("rewind.no_files")
    } else {
        fenced(&preview.join("\n"), "")
    };
    let options = vec![
        (
            Choice::new(t!("rewind.only")).note(t!("rewind.only_note")),
            Some(false),
        ),
        (Choice::new(t!("rewind.and_run")), Some(true)),
        (
            Choice::new(t!("rewind.and_run_with")).typing(t!("ask.instruction_placeholder"), ""),
            Some(true),
        ),
        (Choice::new(t!("rewind.no")), None),
    ];
    let form = Form::question(
        t!("rewind.title"),
        t!("rewind.question", step = run.visits[visit].name),
        body,
    );
    let Picked::One(Some(resumes), instruction) = ui.choose(form, options).await else {
        return None;
    };
    Some(Then {
        resumes,
        instruction,
    })
}

async fn pick_step(ui: &Ui, run: &Run) -> Option<usize> {
    let option = |(at, visit): (usize, &crate::workflow::Visit)| {
        let status = visit.left.unwrap_or(run.status(true)).label();
        let is_again = run
            .stays()
            .any(|(earlier, other)| earlier < at && other.position == visit.position);
        (
            Choice::new(visit.name.clone()).note(if is_again {
                t!("rewind.again", status = status)
            } else {
                status
            }),
            at,
        )
    };
    let form = Form::question(t!("rewind.title"), t!("rewind.which"), String::new());
    let Picked::One(at, _) = ui
        .choose(form, run.stays().rev().map(option).collect())
        .await
    else {
        return None;
    };
    Some(at)
}

/// `remote` reaches the run if this app drives it.
pub(super) async fn rewind(
    project: Project,
    ui: Ui,
    id: Option<String>,
    remote: Option<Remote>,
    wish: Rewind,
) -> Result<Launched> {
    let (workspace, folder) = (project.open()?, project.runs.find(id.as_deref())?);
    let (run, for_work) = (folder.read()?, (workspace.clone(), ui.clone()));
    let visit = match wish {
        Rewind::Undo => {
            ui.notice(
                blocking(move || rewinding::undo(&for_work.0, &for_work.1))
                    .await?
                    .join("\n"),
            );
            return Ok(Launched::Nothing);
        }
        Rewind::Back => {
            Some(rewinding::previous(&run).ok_or_else(|| Problem::new(t!("rewind.at_first")))?)
        }
        Rewind::To(Some(step)) => Some(rewinding::find(&run, &step)?),
        Rewind::To(None) => pick_step(&ui, &run).await,
    };
    let Some(visit) = visit else {
        return Ok(Launched::Nothing);
    };
    let (run, preview) = blocking(move || {
        rewinding::preview(&for_work.0, &for_work.1, &run, visit).map(|lines| (run, lines))
    })
    .await?;
    let Some(then) = confirm(&ui, &run, visit, preview).await else {
        return Ok(Launched::Nothing);
    };
    if let Some(remote) = remote {
        remote.cancel.cancel();
        remote.messages.closed().await;
    }
    blocking(move || {
        let saved = rewinding::rewind(&workspace, &ui, &folder, visit)?;
        let done = [t!("rewind.done_in_app", step = run.visits[visit].name)]
            .into_iter()
            .chain((!then.resumes).then(|| t!("rewind.goes_on")));
        ui.notice([saved, done.collect()].concat().join("\n"));
        let resume = || {
            launch::resume(
                workspace,
                &ui,
                Resume {
                    run: Some(run.id().to_owned()),
                    ..Resume::default()
                },
            )
        };
        let Some(Resumed::Going(driver)) = then.resumes.then(resume).transpose()? else {
            return Ok(Launched::Nothing);
        };
        let _ = Some(then.instruction)
            .filter(|text| !text.is_empty())
            .map(|text| driver.remote().messages.send(text));
        Ok(Launched::Run(driver))
    })
    .await
}

impl Driver {
    /// From the question before a step.
    pub(super) async fn go_back(&mut self) -> Result<()> {
        let (Some(visit), run, ui) = (
            rewinding::previous(self.run()),
            self.run().clone(),
            self.record.ui.clone(),
        ) else {
            return Ok(());
        };
        let Some(plan) = self
            .git(move |repo, _| rewinding::plan(repo, &run, visit))
            .await?
        else {
            ui.notice(t!("gate.no_git"));
            return Ok(());
        };
        let Some(Some(then)) = self
            .cancel
            .run_until_cancelled(confirm(&ui, self.run(), visit, plan.preview()))
            .await
        else {
            return Ok(());
        };
        self.record
            .rewind(visit)?
            .into_iter()
            .for_each(|saved| ui.notice(saved));
        if !then.instruction.is_empty() {
            self.record.feed(Input::Instruct(then.instruction))?;
        }
        if then.resumes {
            self.record.feed(Input::Resume(Resumption::default()))
        } else {
            Ok(())
        }
    }
}

/// `interrupts` when the run has only just ended, and nobody asked.
pub(super) async fn settle_worktree(
    project: Project,
    ui: Ui,
    id: Option<String>,
    interrupts: bool,
) -> Result<()> {
    let reader = project.clone();
    let run = blocking(move || reader.read_run(&reader.runs.find(id.as_deref())?)).await?;
    let worktree = run
        .start
        .worktree
        .clone()
        .filter(|_| run.fate.is_none())
        .ok_or_else(|| Problem::new(t!("worktree.none")))?;
    let options = vec![
        (
            Choice::new(t!("worktree.later")).note(t!("worktree.later_note")),
            None,
        ),
        (Choice::new(t!("worktree.apply")), Some(Fate::Applied)),
        (
            Choice::new(t!("worktree.keep")).note(worktree.branch),
            Some(Fate::Kept),
        ),
        (Choice::new(t!("worktree.discard")), Some(Fate::Discarded)),
    ];
    let reasons = run.ending.iter().flat_map(|ending| ending.reasons.clone());
    let files = run
        .files
        .iter()
        .map(|change| format!("{} {}", change.kind.letter(), change.label()));
    let body = [summary::headline(&run, false)]
        .into_iter()
        .chain(reasons)
        .chain(files)
        .collect::<Vec<_>>()
        .join("\n");
    let form = Form {
        interrupts,
        ..Form::question(
            run.start.title.clone(),
            t!("worktree.question"),
            fenced(&body, ""),
        )
    };
    let Picked::One(Some(fate), _) = ui.choose(form, options).await else {
        return Ok(());
    };
    blocking(move || {
        worktrees::settle(&project.open()?, &ui, Some(run.id()), fate).map(|said| ui.notice(said))
    })
    .await
}
