//! The engine's questions, put to a person.

use super::active::ActiveRun;
use super::rewinding;
use crate::base::form::{Choice as Row, Form};
use crate::base::{Result, msg, t, text};
use crate::config::template::fenced;
use crate::project::known_failures;
use crate::protocol::{EventSink, Picked};
use crate::sys;
use crate::sys::files::{self, MIB};
use crate::workflow::engine::{Choice, Input, Resumption};
use crate::workflow::{Gate, GateStatus, Question, Run, Step, Task};
use std::path::Path;

const DOCUMENT_LIMIT: usize = 8 * MIB;
/// Of each document, in a question about it.
const DOCUMENT_SHOWN: usize = MIB / 16;

enum Pick {
    Plain(Choice),
    Instruct,
    EditPlan,
    /// With the name of the command.
    Narrow(String),
    AcceptFailures,
    Back,
}

/// A question in words, with its options.
struct Wording {
    label: String,
    body: String,
    options: Vec<(Row, Pick)>,
}

/// What follows a rewind that the user has agreed to.
pub struct AfterRewind {
    pub resumes: bool,
    pub instruction: String,
}

/// Returns with nothing decided if the run is cancelled, or the user closes the question.
pub async fn ask(active: &mut ActiveRun, question: &Question) -> Result<()> {
    if !active.events().attended {
        return active.feed(Input::NobodyToAsk);
    }
    // What changes while the question is open was not what the person read.
    let read = match question {
        Question::Approval { .. } => active.record.documents_read(),
        _ => None,
    };
    let Wording {
        label,
        body,
        mut options,
    } = word(active.workspace.project.root(), active.run(), question);
    options.push((
        Row::new(t!("ask.cancel")).note(t!("ask.cancel_note")),
        Pick::Plain(Choice::Cancel),
    ));
    let form = Form::question(title(active.run()), label, body).interrupting();
    let picked = active
        .cancel()
        .run_until_cancelled(active.events().choose(form, options))
        .await;
    let shown_plan = active.run().plan.as_ref().map(|plan| plan.text.clone());
    take_edited_plan(active)?;
    let Some(Picked::One(pick, typed)) = picked else {
        return Ok(());
    };
    match pick {
        Pick::Plain(choice) => {
            if let Some(read) = read {
                active.feed(read)?;
            }
            active.feed(Input::Chose(choice))
        }
        Pick::Instruct => active.feed(Input::Chose(Choice::GoWith(typed))),
        Pick::Narrow(name) => active.feed(Input::Narrow(name, typed.trim().to_owned())),
        Pick::AcceptFailures => {
            known_failures::accept(&active.workspace.project, active.run().old_failures())?;
            active.feed(Input::Approve(Gate::KNOWN_FAILURES.to_owned()))
        }
        Pick::Back => go_back(active).await,
        Pick::EditPlan => replace_plan(active, shown_plan.as_deref(), &typed),
    }
}

/// A version that was saved from an editor since `shown` was on the screen is set aside.
fn replace_plan(active: &mut ActiveRun, shown: Option<&str>, typed: &str) -> Result<()> {
    let Some(plan) = &active.run().plan else {
        return Ok(());
    };
    let project = &active.workspace.project;
    if shown != Some(&plan.text) {
        let aside = format!("{}-{}.md", plan.file.trim_end_matches(".md"), sys::now());
        project.write_output(&aside, &plan.text)?;
        active
            .events()
            .notice(msg!("ask.plan_conflict", file = aside));
    }
    project.write_output(&plan.file, typed.trim())?;
    take_edited_plan(active)
}

/// While a plan waits to be read, its file is the user's to edit with any editor.
pub fn take_edited_plan(active: &mut ActiveRun) -> Result<()> {
    let run = active.run();
    let Some(plan) = &run.plan else { return Ok(()) };
    let path = active.workspace.project.places.root.join(&plan.file);
    if plan.read
        || run.due
            != (Task::Ask {
                question: Question::Start,
            })
        || !path.exists()
    {
        return Ok(());
    }
    let edited = files::read_text(&path, DOCUMENT_LIMIT)?;
    let edited = edited.trim();
    if edited.is_empty() || edited == plan.text {
        return Ok(());
    }
    active.feed(Input::PlanEdited(edited.to_owned()))
}

/// From the question before a step, to before the last one that an agent worked in.
async fn go_back(active: &mut ActiveRun) -> Result<()> {
    let Some(visit) = rewinding::previous(active.run()) else {
        return Ok(());
    };
    let run = active.run().clone();
    let project = active.workspace.project.clone();
    let Some(plan) = active
        .git(move |_, _| rewinding::plan(&project, &run, visit))
        .await?
    else {
        active.events().notice(msg!("gate.no_git"));
        return Ok(());
    };
    let confirming = confirm_rewind(active.events(), active.run(), visit, plan.preview());
    let Some(Some(after)) = active.cancel().run_until_cancelled(confirming).await else {
        return Ok(());
    };
    for saved in rewinding::rewind_record(&mut active.record, visit)? {
        active.events().notice(saved);
    }
    if !after.instruction.is_empty() {
        active.feed(Input::Instruct(after.instruction))?;
    }
    if after.resumes {
        active.feed(Input::Resume(Resumption::default()))?;
    }
    Ok(())
}

/// `None` if the user says no.
pub async fn confirm_rewind(
    events: &EventSink,
    run: &Run,
    visit: usize,
    preview: Vec<String>,
) -> Option<AfterRewind> {
    enum Then {
        Stop,
        Resume,
        Nothing,
    }
    let body = if preview.is_empty() {
        t!("rewind.no_files")
    } else {
        fenced(&preview.join("\n"), "")
    };
    let with_instruction =
        Row::new(t!("rewind.and_run_with")).typing(t!("ask.instruction_placeholder"), "");
    let options = vec![
        (
            Row::new(t!("rewind.only")).note(t!("rewind.only_note")),
            Then::Stop,
        ),
        (Row::new(t!("rewind.and_run")), Then::Resume),
        (with_instruction, Then::Resume),
        (Row::new(t!("rewind.no")), Then::Nothing),
    ];
    let form = Form::question(
        t!("rewind.title"),
        t!("rewind.question", step = run.visits[visit].name),
        body,
    );
    match events.choose(form, options).await {
        Picked::One(Then::Stop, instruction) => Some(AfterRewind {
            resumes: false,
            instruction,
        }),
        Picked::One(Then::Resume, instruction) => Some(AfterRewind {
            resumes: true,
            instruction,
        }),
        Picked::One(Then::Nothing, _) | Picked::Back | Picked::Dismissed => None,
    }
}

fn step_title(run: &Run) -> String {
    run.step()
        .map_or_else(|| t!("run.final_gates"), Step::title)
}

fn title(run: &Run) -> String {
    let workflow = run
        .last_position()
        .map_or(&run.start.workflow, |at| &at.workflow);
    let title = format!("{workflow} · {}", step_title(run));
    // Runs in worktrees ask side by side.
    if run.start.worktree.is_some() {
        format!("{title} · {}", run.start.title)
    } else {
        title
    }
}

/// The project's Markdown files that the step's gates name, since they are what a person approves.
fn documents(root: &Path, run: &Run) -> String {
    let mut shown = Vec::new();
    for path in run.documents() {
        // One that is not written yet has its own gate, and a link must not lead out of the project.
        let Ok(file) = root.join(&path).canonicalize() else {
            continue;
        };
        if !file.starts_with(root) || !file.is_file() {
            continue;
        }
        let content =
            files::read_text(&file, DOCUMENT_LIMIT).unwrap_or_else(|problem| problem.to_string());
        shown.push(format!(
            "*{path}*\n\n{}",
            text::head(&content, DOCUMENT_SHOWN)
        ));
    }
    shown.join("\n\n---\n\n")
}

pub fn approval_form(root: &Path, run: &Run, item: &str) -> Form {
    Form::question(
        title(run),
        t!("ask.approval", item = item),
        documents(root, run),
    )
}

fn plain(key: &str, choice: Choice) -> (Row, Pick) {
    (Row::new(t!(key)), Pick::Plain(choice))
}

fn instruct(key: &str) -> (Row, Pick) {
    (
        Row::new(t!(key)).typing(t!("ask.instruction_placeholder"), ""),
        Pick::Instruct,
    )
}

fn has_agent(run: &Run) -> bool {
    run.step().is_some_and(|step| step.work.is_some())
}

fn word(root: &Path, run: &Run, question: &Question) -> Wording {
    let role = run.activities.last().map_or("", |turn| &turn.name);
    match question {
        Question::Start => whether_to_start(run),
        Question::RedBaseline => red_baseline(run),
        Question::Weakened => weakened_tests(run),
        Question::AnotherRound => another_round(run),
        Question::Blocked { question } => Wording {
            label: t!("closing.question", role = role),
            body: question.clone(),
            options: vec![instruct("closing.answer"), plain("ask.skip", Choice::Skip)],
        },
        Question::TimedOut { reviews } => {
            let mut options = vec![plain("ask.retry", Choice::Go)];
            if !reviews && run.step().is_some_and(Step::is_loop) {
                options.push(plain("ask.to_review", Choice::MoveOn));
            }
            options.push(plain("ask.skip", Choice::Skip));
            Wording {
                label: t!("ask.timed_out", role = role),
                body: String::new(),
                options,
            }
        }
        Question::AgentFailed { reason, .. } => Wording {
            label: t!("ask.failed", role = role),
            body: fenced(&reason.to_string(), ""),
            options: vec![
                plain("ask.retry", Choice::Go),
                plain("ask.skip", Choice::Skip),
            ],
        },
        Question::Approval { item } => {
            let mut options = vec![plain("ask.approve", Choice::Go)];
            if has_agent(run) {
                options.push(instruct("ask.send_back"));
            }
            Wording {
                label: t!("ask.approval", item = item),
                body: documents(root, run),
                options,
            }
        }
    }
}

fn whether_to_start(run: &Run) -> Wording {
    let step = step_title(run);
    let mut options = vec![
        plain("ask.run", Choice::Go),
        instruct("ask.run_with"),
        plain("ask.skip", Choice::Skip),
    ];
    if let Some(visit) = rewinding::previous(run) {
        options.push((
            Row::new(t!("rewind.back_to", step = run.visits[visit].name)),
            Pick::Back,
        ));
    }
    let Some(plan) = run.plan.as_ref().filter(|plan| !plan.read) else {
        return Wording {
            label: t!("ask.start", step = step),
            body: String::new(),
            options,
        };
    };
    options.insert(
        1,
        (
            Row::new(t!("ask.edit_plan")).typing(String::new(), &plan.text),
            Pick::EditPlan,
        ),
    );
    Wording {
        label: t!("ask.start_with_plan", step = step),
        body: format!(
            "{}\n\n*{}*",
            plan.text,
            t!("ask.plan_file", file = plan.file)
        ),
        options,
    }
}

fn red_baseline(run: &Run) -> Wording {
    let mut outputs = Vec::new();
    let mut options = vec![plain("baseline.go_on", Choice::Go)];
    for gate in run.red_baseline() {
        let output = format!(
            "$ {}\n{}\n{}",
            gate.label,
            if gate.tests.is_some() {
                text::head(&gate.output, 2000)
            } else {
                text::tail(&gate.output, 2000)
            },
            gate.detail
        );
        outputs.push(fenced(&output, ""));
        if let Some(name) = gate.gate.command_name() {
            let row =
                Row::new(t!("baseline.narrow", name = name)).typing(String::new(), &gate.label);
            options.push((row, Pick::Narrow(name.to_owned())));
        }
    }
    if run.old_failures().is_empty() {
        options.push(plain("baseline.accept", Choice::MoveOn));
    } else {
        // With names, an old failure need cost nothing, so that comes first.
        options.insert(0, plain("baseline.leave", Choice::MoveOn));
        options.push((Row::new(t!("baseline.accept_names")), Pick::AcceptFailures));
    }
    Wording {
        label: t!("baseline.question"),
        body: outputs.join("\n\n"),
        options,
    }
}

fn weakened_tests(run: &Run) -> Wording {
    let found = run.evidence.weakened.iter().take(200);
    let lines: Vec<String> = found
        .map(|weakening| format!("- {}", weakening.describe()))
        .collect();
    let mut options = Vec::new();
    if has_agent(run) {
        options.push(plain("intact.send_back", Choice::Go));
        options.push(instruct("intact.send_back_with"));
    }
    options.push(plain("intact.accept", Choice::MoveOn));
    let is_only_a_doubt = run.gates_that(GateStatus::Failed).next().is_none();
    if is_only_a_doubt || !has_agent(run) {
        options.push(plain("intact.leave_open", Choice::Skip));
    }
    Wording {
        label: t!("intact.question"),
        body: lines.join("\n"),
        options,
    }
}

fn another_round(run: &Run) -> Wording {
    let mut findings = Vec::new();
    if let Some(position) = run.position() {
        for found in run.blocking(position) {
            findings.push(format!(
                "**{}** {}\n\n{}",
                found.severity.label(),
                found.headline(),
                found.detail
            ));
        }
    }
    Wording {
        label: t!("ask.blocked", count = findings.len()),
        body: findings.join("\n\n"),
        options: vec![
            plain("ask.another_round", Choice::Go),
            instruct("ask.another_round_with"),
            plain("ask.leave_open", Choice::MoveOn),
        ],
    }
}
