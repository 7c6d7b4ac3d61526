//! The engine's questions, put to a person.

use super::driver::Driver;
use super::ui::Picked;
use crate::config::template::fenced;
use crate::form::{Choice as Row, Form};
use crate::problem::Result;
use crate::sys::files::{self, MIB};
use crate::workflow::engine::{Choice, Input};
use crate::workflow::{GateResult, GateStatus, Question, Run};
use crate::{t, text};
use std::path::Path;

enum Pick {
    Plain(Choice),
    Instruct,
    EditPlan,
    /// With the name of the command.
    Narrow(String),
    Back,
}

impl Driver {
    pub(super) async fn ask(&mut self, question: &Question) -> Result<()> {
        if !self.record.ui.attended {
            return self.record.feed(Input::NobodyToAsk);
        }
        // What changes while the question is open was not what the person read.
        let read = self
            .record
            .documents_read()
            .filter(|_| matches!(question, Question::Approval { .. }));
        let (form, options) = describe(self.workspace.project.root(), self.run(), question);
        let picked = self
            .cancel
            .run_until_cancelled(self.record.ui.choose(form.interrupting(), options))
            .await;
        let plan = |driver: &Self| {
            driver
                .run()
                .plan
                .as_ref()
                .map(|plan| plan.text.clone())
                .unwrap_or_default()
        };
        let shown = plan(self);
        self.take_edited_plan()?;
        match picked {
            Some(Picked::One(Pick::Plain(choice), _)) => read
                .into_iter()
                .chain([Input::Chose(choice)])
                .try_for_each(|input| self.record.feed(input)),
            Some(Picked::One(Pick::Instruct, text)) => {
                self.record.feed(Input::Chose(Choice::GoWith(text)))
            }
            Some(Picked::One(Pick::Narrow(name), command)) => self
                .record
                .feed(Input::Narrow(name, command.trim().to_owned())),
            Some(Picked::One(Pick::Back, _)) => self.go_back().await,
            Some(Picked::One(Pick::EditPlan, text)) => {
                let file = self
                    .run()
                    .plan
                    .as_ref()
                    .map(|plan| plan.file.as_str())
                    .unwrap_or_default();
                if plan(self) != shown {
                    let aside =
                        format!("{}-{}.md", file.trim_end_matches(".md"), crate::sys::now());
                    self.workspace.project.write_output(&aside, &plan(self))?;
                    self.record.ui.notice(t!("ask.plan_conflict", file = aside));
                }
                self.workspace.project.write_output(file, text.trim())?;
                self.take_edited_plan()
            }
            Some(Picked::Back | Picked::Dismissed) | None => Ok(()),
        }
    }

    /// While a plan waits to be read, its file is the user's to edit with any editor.
    pub(super) fn take_edited_plan(&mut self) -> Result<()> {
        let waits = self.run().due
            == crate::workflow::Task::Ask {
                question: Question::Start,
            };
        let Some(plan) = self.run().plan.as_ref().filter(|plan| waits && !plan.read) else {
            return Ok(());
        };
        let path = self.workspace.project.places.root.join(&plan.file);
        let edited = path
            .exists()
            .then(|| files::read_text(&path, 8 * MIB))
            .transpose()?
            .unwrap_or_default();
        if edited.trim().is_empty() || edited.trim() == plan.text {
            return Ok(());
        }
        self.record
            .feed(Input::PlanEdited(edited.trim().to_owned()))
    }
}

fn step_title(run: &Run) -> String {
    run.step()
        .map_or_else(|| t!("run.final_gates"), |step| step.title())
}

fn title(run: &Run) -> String {
    // Runs in worktrees ask side by side.
    let which = run
        .start
        .worktree
        .as_ref()
        .map(|_| format!(" · {}", run.start.title))
        .unwrap_or_default();
    format!(
        "{} · {}{which}",
        run.last_position()
            .map_or(&run.start.workflow, |at| &at.workflow),
        step_title(run)
    )
}

/// With the project's Markdown files that the step's gates name, since they are what a person approves.
pub(super) fn approval_form(root: &Path, run: &Run, item: &str) -> Form {
    let shown = |path: &String| {
        let file = root
            .join(path)
            .canonicalize()
            .ok()
            .filter(|file| file.starts_with(root) && file.is_file())?;
        Some(format!(
            "*{path}*\n\n{}",
            text::head(&files::read_text(&file, 8 * MIB).ok()?, MIB / 16)
        ))
    };
    let body = run
        .documents()
        .iter()
        .filter_map(shown)
        .collect::<Vec<_>>()
        .join("\n\n---\n\n");
    Form::question(title(run), t!("ask.approval", item = item), body)
}

fn describe(root: &Path, run: &Run, question: &Question) -> (Form, Vec<(Row, Pick)>) {
    let step = step_title(run);
    let cancel = (
        Row::new(t!("ask.cancel")).note(t!("ask.cancel_note")),
        Pick::Plain(Choice::Cancel),
    );
    let role = run
        .activities
        .last()
        .map(|turn| turn.name.as_str())
        .unwrap_or_default();
    let plain = |key: &str, choice| (Row::new(t!(key)), Pick::Plain(choice));
    let instruct = |key: &str| {
        (
            Row::new(t!(key)).typing(t!("ask.instruction_placeholder"), ""),
            Pick::Instruct,
        )
    };
    let skip = || plain("ask.skip", Choice::Skip);
    let (label, body, mut options) = match question {
        Question::Start => {
            let mut options = vec![
                plain("ask.run", Choice::Go),
                instruct("ask.run_with"),
                skip(),
            ];
            let back = super::rewinding::previous(run)
                .map(|at| t!("rewind.back_to", step = run.visits[at].name));
            options.extend(back.map(|label| (Row::new(label), Pick::Back)));
            match run.plan.as_ref().filter(|plan| !plan.read) {
                None => (t!("ask.start", step = step), String::new(), options),
                Some(plan) => {
                    options.insert(
                        1,
                        (
                            Row::new(t!("ask.edit_plan")).typing(String::new(), &plan.text),
                            Pick::EditPlan,
                        ),
                    );
                    (
                        t!("ask.start_with_plan", step = step),
                        format!(
                            "{}\n\n*{}*",
                            plan.text,
                            t!("ask.plan_file", file = plan.file)
                        ),
                        options,
                    )
                }
            }
        }
        Question::RedBaseline => {
            let red = || run.red_baseline();
            let shown = |gate: &GateResult| {
                fenced(
                    &format!(
                        "$ {}\n{}\n{}",
                        gate.label,
                        text::tail(&gate.output, 2000),
                        gate.detail
                    ),
                    "",
                )
            };
            let narrow = |gate: &GateResult| {
                let name = gate.gate.command_name()?;
                Some((
                    Row::new(t!("baseline.narrow", name = name)).typing(String::new(), &gate.label),
                    Pick::Narrow(name.to_owned()),
                ))
            };
            let options = [plain("baseline.go_on", Choice::Go)]
                .into_iter()
                .chain(red().filter_map(narrow));
            let options = options
                .chain([plain("baseline.accept", Choice::MoveOn)])
                .collect();
            (
                t!("baseline.question"),
                red().map(shown).collect::<Vec<_>>().join("\n\n"),
                options,
            )
        }
        Question::Weakened => {
            let found: Vec<String> = run
                .evidence
                .weakened
                .iter()
                .take(200)
                .map(|weakening| format!("- {}", weakening.describe()))
                .collect();
            let is_doubt = run.gates_that(GateStatus::Failed).next().is_none();
            let has_agent = run.step().is_some_and(|step| step.work.is_some());
            let options = [
                has_agent.then(|| plain("intact.send_back", Choice::Go)),
                has_agent.then(|| instruct("intact.send_back_with")),
                Some(plain("intact.accept", Choice::MoveOn)),
                (is_doubt || !has_agent).then(|| plain("intact.leave_open", Choice::Skip)),
            ];
            (
                t!("intact.question"),
                found.join("\n"),
                options.into_iter().flatten().collect(),
            )
        }
        Question::AnotherRound => {
            let open: Vec<_> = run
                .position()
                .into_iter()
                .flat_map(|position| run.blocking(position))
                .collect();
            let items: Vec<_> = open
                .iter()
                .map(|found| {
                    format!(
                        "**{}** {}\n\n{}",
                        found.severity.label(),
                        found.headline(),
                        found.detail
                    )
                })
                .collect();
            let options = vec![
                plain("ask.another_round", Choice::Go),
                instruct("ask.another_round_with"),
                plain("ask.leave_open", Choice::MoveOn),
            ];
            (
                t!("ask.blocked", count = open.len()),
                items.join("\n\n"),
                options,
            )
        }
        Question::TimedOut { reviews } => {
            let to_review = (!reviews && run.step().is_some_and(|step| step.is_loop()))
                .then(|| plain("ask.to_review", Choice::MoveOn));
            let options = [
                Some(plain("ask.retry", Choice::Go)),
                to_review,
                Some(skip()),
            ];
            (
                t!("ask.timed_out", role = role),
                String::new(),
                options.into_iter().flatten().collect(),
            )
        }
        Question::AgentFailed { reason, .. } => (
            t!("ask.failed", role = role),
            fenced(reason, ""),
            vec![plain("ask.retry", Choice::Go), skip()],
        ),
        Question::Approval { item } => {
            let send_back = run
                .step()
                .is_some_and(|step| step.work.is_some())
                .then(|| instruct("ask.send_back"));
            let options = [
                Some(plain("ask.approve", Choice::Go)),
                send_back,
                Some(cancel),
            ];
            return (
                approval_form(root, run, item),
                options.into_iter().flatten().collect(),
            );
        }
    };
    options.push(cancel);
    (Form::question(title(run), label, body), options)
}
