//! `done` and `check`.

use super::block;
use super::invocation::Invocation;
use super::reply::{FlowResult, Reply, routine};
use crate::base::text;
use crate::config::program;
use crate::workflow::{Check, CommandEnd, Event, GateResult, GateStatus, Outcome, Run, Status};
use serde_json::{Value, json};

/// Of a failed command's output. The gate's log has all of it.
const LINES_SHOWN: usize = 60;
const HEADING: &str = "Checking Gate conditions...";

#[derive(PartialEq)]
enum Purpose {
    MoveOn,
    /// Nothing counts, and the run stays where it is.
    Rehearse,
}

/// What happened to the run during one command.
struct Judged {
    run: Run,
    /// The step that the run was in before.
    from: String,
    gates: Vec<GateResult>,
    /// How that step was left, if it was.
    left: Option<Status>,
}

pub fn check(invocation: &mut Invocation) -> FlowResult {
    let judged = judge(invocation, Purpose::Rehearse)?;
    let run = &judged.run;
    let passed = !judged.has_stopped_short() && !judged.has_failed_gate();
    let mut text = format!("{HEADING}\n\n");
    for result in &judged.gates {
        text += &gate_lines(run, result);
    }
    if judged.has_stopped_short() {
        text += &reason_lines(run);
    }
    if passed {
        text += &format!(
            "\n✓ All conditions satisfied. Move on with: {} done",
            program::name()
        );
    } else {
        text += "\n✗ Step not complete (no attempt was counted)";
    }
    let reply = Reply {
        text,
        json: block::place(run),
        code: if passed { 0 } else { judged.failure_code() },
    };
    Ok(reply.with(json!({"passed": passed, "results": judged.gates_json()})))
}

pub fn done(invocation: &mut Invocation) -> FlowResult {
    let judged = judge(invocation, Purpose::MoveOn)?;
    let run = &judged.run;
    let passed = matches!(judged.left, Some(Status::Passed | Status::Unverified))
        && !judged.has_stopped_short();
    let attempt = run.tally.failures.get(&judged.from).copied();
    let unmet: String = judged
        .gates
        .iter()
        .filter(|result| result.status != GateStatus::Passed)
        .map(|result| gate_lines(run, result))
        .collect();
    let verdict = match attempt {
        _ if passed && unmet.is_empty() => "✓ All conditions satisfied\n".to_owned(),
        _ if passed => "✓ Step complete, with conditions that could not be checked\n\n".to_owned(),
        Some(attempt) => format!("✗ Step not complete (attempt {attempt})\n\n"),
        None => "✗ Step not complete\n\n".to_owned(),
    };
    let step = run.last_position().and_then(|at| run.start.setup.step(at));
    let block = match step {
        Some(step) => block::of(run, step),
        None => Reply::new(String::new(), block::place(run)),
    };
    let again = format!("\nFix and run again: {} done", program::name());
    let (result, next) = match judged.left {
        _ if run.is_complete() => ("complete", format!("\n{}", block::completion(run))),
        _ if run.ending.is_some() => ("failed", reason_lines(run) + &again),
        Some(Status::Failed) => {
            let name = step.map_or("", |step| &step.name);
            ("routed", format!("→ Routing to: {name}\n\n{}", block.text))
        }
        Some(_) => ("advanced", format!("\n{}", block.text)),
        None if judged.has_failed_gate() => ("failed", again),
        None => (
            "failed",
            format!("  ✗ The reviewer has blocking findings\n\n{}", block.text),
        ),
    };
    let reply = Reply {
        text: format!("{HEADING}\n\n{verdict}{unmet}{next}"),
        json: block.json,
        code: if passed { 0 } else { judged.failure_code() },
    };
    Ok(reply.with(json!({
        "passed": passed,
        "result": result,
        "from": judged.from,
        "attempt": attempt,
        "results": judged.gates_json(),
    })))
}

fn judge(invocation: &mut Invocation, purpose: Purpose) -> FlowResult<Judged> {
    let mut outside = invocation.open(None)?;
    outside.refuse_if_live()?;
    let from = outside.step().map(|(_, step)| step.id.clone());
    // Edits that were taken in are stored even if there is no step.
    outside.save()?;
    let from = from.map_err(routine)?;
    let driver = outside.submit(purpose == Purpose::Rehearse)?;
    let (run, events) = invocation.drive(driver)?;
    let mut judged = Judged {
        run,
        from,
        gates: Vec::new(),
        left: None,
    };
    for event in events {
        match event {
            Event::GateEnded { result } => judged.gates.push(result),
            Event::Left { status } if judged.left.is_none() => judged.left = Some(status),
            _ => {}
        }
    }
    Ok(judged)
}

impl Judged {
    fn has_stopped_short(&self) -> bool {
        self.run.ending.is_some() && !self.run.is_complete()
    }

    fn has_failed_gate(&self) -> bool {
        self.gates
            .iter()
            .any(|result| result.status == GateStatus::Failed)
    }

    fn failure_code(&self) -> u8 {
        match &self.run.ending {
            Some(ending) if ending.outcome == Outcome::Cancelled => Outcome::Cancelled.exit_code(),
            _ => Outcome::Failed.exit_code(),
        }
    }

    fn gates_json(&self) -> Value {
        self.gates.iter().map(gate_json).collect()
    }
}

fn gate_json(result: &GateResult) -> Value {
    json!({
        "gate": result.gate,
        "label": result.label,
        "status": result.status,
        "detail": result.detail.to_string(),
        "output": result.output,
    })
}

fn reason_lines(run: &Run) -> String {
    run.reasons()
        .iter()
        .map(|reason| format!("  ✗ {reason}\n"))
        .collect()
}

fn gate_lines(run: &Run, result: &GateResult) -> String {
    let glyph = Status::from(result.status).glyph();
    let mut lines = format!("  {glyph} {}\n", gate_headline(run, result));
    for line in shown_output(result) {
        lines += &format!("    │ {}\n", text::head(line, 500));
    }
    lines
}

fn gate_headline(run: &Run, result: &GateResult) -> String {
    let GateResult { label, detail, .. } = result;
    let is_command = matches!(run.resolve(&result.gate), Check::Command(_));
    match (result.status, result.gate.command_name()) {
        (GateStatus::Passed, _) => label.clone(),
        (GateStatus::Skipped, Some(name)) if !is_command => {
            let program = program::name();
            format!("Not checked: {label} ({detail}; run: {program} set {name}_command COMMAND)")
        }
        (GateStatus::Skipped, _) => format!("Not checked: {label} ({detail})"),
        _ if !is_command || !program::allows_shell() => detail.to_string(),
        _ if result.end == Some(CommandEnd::TimedOut) => {
            format!("Command timed out: {label} ({detail})")
        }
        _ => format!("Command failed: {label} ({detail})"),
    }
}

fn shown_output(result: &GateResult) -> Vec<&str> {
    let mut lines: Vec<&str> = result.output.lines().collect();
    if !result.weakened.is_empty() {
        lines.retain(|line| !line.is_empty());
    }
    if lines.len() <= LINES_SHOWN {
        return lines;
    }
    // A build's first errors are at the start, and a test run's verdict at the end.
    let start = LINES_SHOWN / 3;
    let end = lines.len() - (LINES_SHOWN - start);
    [&lines[..start], &["…"], &lines[end..]].concat()
}
