//! Each of the engine's questions in words, with what a person needs to decide it.

use crate::base::form::{Choice as Row, Form};
use crate::base::{t, text};
use crate::config::template::{fenced, plain as as_text};
use crate::review::Finding;
use crate::runner::rewinding;
use crate::sys::files::{self, MIB};
use crate::workflow::engine::Choice;
use crate::workflow::{GateStatus, PLANNER, Position, Question, Run, Status, Step};
use std::path::Path;

pub const DOCUMENT_LIMIT: usize = 8 * MIB;
/// Of each document, in a question about it.
const DOCUMENT_SHOWN: usize = MIB / 16;

pub enum Pick {
    Plain(Choice),
    Instruct,
    EditPlan,
    /// By the agent of this step, and by what the user types.
    RevisePlan(Position),
    /// In another round of this step.
    Fix(Position, Vec<Finding>),
    /// With the name of the command.
    Narrow(String),
    AcceptFailures,
    Back,
}

/// A question in words, with its options.
pub struct Wording {
    pub label: String,
    pub body: String,
    pub options: Vec<(Row, Pick)>,
}

fn step_title(run: &Run) -> String {
    run.step()
        .map_or_else(|| t!("run.final_gates"), Step::title)
}

pub fn title(run: &Run) -> String {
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

pub fn word(root: &Path, run: &Run, question: &Question) -> Wording {
    let role = run.activities.last().map_or("", |turn| &turn.name);
    match question {
        Question::Start => whether_to_start(run),
        Question::RedBaseline => red_baseline(run),
        Question::Weakened => weakened_tests(run),
        Question::AnotherRound => another_round(run),
        Question::Blocked { question } => Wording {
            label: t!("closing.question", role = role),
            body: question.clone(),
            options: vec![
                (
                    Row::new(t!("closing.answer")).typing(t!("ask.answer_placeholder"), ""),
                    Pick::Instruct,
                ),
                plain("ask.skip", Choice::Skip),
            ],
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

/// Rows that are not always there come last, so that the others keep their digits.
fn whether_to_start(run: &Run) -> Wording {
    let step = step_title(run);
    let mut options = vec![
        plain("ask.run", Choice::Go),
        instruct("ask.run_with"),
        plain("ask.skip", Choice::Skip),
    ];
    if let Some(visit) = rewinding::previous(run) {
        options.push((
            Row::new(t!("rewind.back_to", step = run.visits[visit].name))
                .note(t!("rewind.back_note")),
            Pick::Back,
        ));
    }
    let Some(plan) = run.plan.as_ref().filter(|plan| !plan.read) else {
        let minor = left_by_last_review(run);
        let Some(worker) = run.step_for_notes(false).filter(|_| !minor.is_empty()) else {
            return Wording {
                label: t!("ask.start", step = step),
                body: String::new(),
                options,
            };
        };
        let label = t!("ask.start_with_findings", count = minor.len(), step = step);
        options[0].0.note = t!("ask.findings_stay");
        let body = listed(&minor);
        let fix = Row::new(t!("ask.fix_first")).note(t!("ask.fix_first_note"));
        options.push((fix, Pick::Fix(worker.clone(), minor)));
        return Wording {
            label,
            body,
            options,
        };
    };

    if let Some(planner) = run
        .step_for_notes(true)
        .filter(|at| run.position() != Some(at))
    {
        let revise = Row::new(t!("ask.revise_plan"))
            .note(t!("ask.revise_note"))
            .typing(t!("ask.revise_placeholder"), "");
        options.push((revise, Pick::RevisePlan(planner.clone())));
    }
    let edit = Row::new(t!("ask.edit_plan")).typing(String::new(), &plan.text);
    options.push((edit, Pick::EditPlan));
    let plans = run
        .activities
        .iter()
        .filter(|turn| turn.name == PLANNER && turn.status == Status::Passed);
    let key = if plans.count() > 1 {
        "ask.start_with_new_plan"
    } else {
        "ask.start_with_plan"
    };
    Wording {
        label: t!(key, step = step),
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

/// Its body needs the repository, and is added by whoever asks. Accepting comes last, so that no
/// Enter that was meant for something else does it.
fn weakened_tests(run: &Run) -> Wording {
    let mut options = Vec::new();
    if has_agent(run) {
        options.push(plain("intact.send_back", Choice::Go));
        options.push(instruct("intact.send_back_with"));
    }
    let is_only_a_doubt = run.gates_that(GateStatus::Failed).next().is_none();
    if is_only_a_doubt || !has_agent(run) {
        options.push(plain("intact.leave_open", Choice::Skip));
    }
    options.push(plain("intact.accept", Choice::MoveOn));
    Wording {
        label: t!("intact.question"),
        body: String::new(),
        options,
    }
}

fn listed(findings: &[Finding]) -> String {
    let paragraph = |found: &Finding| {
        format!(
            "- **{}:** {}\n\n  {}",
            found.severity.label(),
            as_text(&found.headline()),
            found.detail.replace('\n', "\n  ")
        )
    };
    findings
        .iter()
        .map(paragraph)
        .collect::<Vec<_>>()
        .join("\n\n")
}

/// What the review of this step found that does not hold the run back, worst first.
fn not_blocking(run: &Run, at: &Position) -> Vec<Finding> {
    let all = run
        .steps
        .get(at)
        .into_iter()
        .flat_map(|step| &step.findings);
    let minor = all.filter(|found| !run.blocking(at).any(|blocking| blocking == *found));
    let mut minor: Vec<Finding> = minor.cloned().collect();
    minor.sort_by_key(|found| std::cmp::Reverse(found.severity));
    minor
}

/// Of the step that the run has just left, so that the same findings are offered only once.
fn left_by_last_review(run: &Run) -> Vec<Finding> {
    match run.stays().rfind(|(_, visit)| visit.left.is_some()) {
        Some((_, visit)) => not_blocking(run, &visit.position),
        None => Vec::new(),
    }
}

fn another_round(run: &Run) -> Wording {
    let mut options = vec![
        plain("ask.another_round", Choice::Go),
        instruct("ask.another_round_with"),
        plain("ask.leave_open", Choice::MoveOn),
    ];
    let here = run.position();
    let blocking: Vec<Finding> = here
        .iter()
        .flat_map(|at| run.blocking(at))
        .cloned()
        .collect();
    let mut body = listed(&blocking);
    if let Some(here) = here
        && let minor = not_blocking(run, here)
        && !minor.is_empty()
    {
        body += &format!("\n\n*{}*\n\n{}", t!("ask.not_blocking"), listed(&minor));
        options.push((Row::new(t!("ask.fix_all")), Pick::Fix(here.clone(), minor)));
    }
    Wording {
        label: t!("ask.blocked", count = blocking.len()),
        body,
        options,
    }
}
