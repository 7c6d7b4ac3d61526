//! `done` and `check`.

use super::{Outcome, Reply, Session, block, routine};
use crate::cli::{block_on, headless};
use crate::devflow::program;
use crate::messages;
use crate::sys::signals::Signals;
use crate::workflow::{self, Check, Event, GateResult, GateStatus, Run, Status};
use crate::{t, text};
use serde_json::{Value, json};

/// Of a failed command's output, from its end. The gate's log has all of it.
const LINES_SHOWN: usize = 60;

/// What happened to the run during one command.
#[derive(Default)]
struct Happened {
    gates: Vec<GateResult>,
    /// How the step was left, if it was.
    left: Option<Status>,
}

pub fn judge(session: &mut Session, is_rehearsal: bool) -> Outcome {
    let mut ledger = session.open(None)?;
    ledger.refuse_if_live()?;
    let from = ledger.step().map(|(_, step)| step.id.clone());
    ledger.save()?;
    let from = from.map_err(routine)?;
    let (driver, mut happened) = (ledger.submit(is_rehearsal)?, Happened::default());
    let mut events = std::mem::replace(
        &mut session.events,
        tokio::sync::mpsc::unbounded_channel().1,
    );
    let observe = |event: messages::Event| {
        session.hear(&event);
        let messages::Event::RunMoved(entry) = event else {
            return;
        };
        for event in entry.events {
            match event {
                Event::GateEnded { result } => happened.gates.push(result),
                Event::Left { status } => happened.left = happened.left.or(Some(status)),
                _ => {}
            }
        }
    };
    let run = block_on(async {
        Ok(headless::follow(driver, &mut events, Signals::stop_requests()?, observe).await)
    })?;
    let run = run.ok_or_else(|| crate::problem::Problem::new(t!("reason.crashed")))?;
    Ok(if is_rehearsal {
        rehearsed(&run, &happened)
    } else {
        judged(&run, &happened, &from)
    })
}

fn gate_lines(run: &Run, result: &GateResult) -> String {
    let is_command = matches!(run.resolve(&result.gate), Check::Command(_));
    let reason = match result.status {
        GateStatus::Passed => result.label.clone(),
        GateStatus::Skipped
            if let Some(name) = result.gate.command_name().filter(|_| !is_command) =>
        {
            format!(
                "Not checked: {} ({}; run: {} set {name}_command COMMAND)",
                result.label,
                result.detail,
                program()
            )
        }
        GateStatus::Skipped => format!("Not checked: {} ({})", result.label, result.detail),
        _ if !is_command || !crate::devflow::allows_shell() => result.detail.clone(),
        _ if result.timed_out => format!("Command timed out: {} ({})", result.label, result.detail),
        _ => format!("Command failed: {} ({})", result.label, result.detail),
    };
    let output: Vec<&str> = result
        .output
        .lines()
        .filter(|line| !line.is_empty() || result.weakened.is_empty())
        .collect();
    let hidden = output.len().saturating_sub(LINES_SHOWN);
    // A build's first errors are at the start, and a test run's verdict at the end.
    let (start, end) = if hidden > 0 {
        (
            &output[..LINES_SHOWN / 3],
            &output[hidden + LINES_SHOWN / 3..],
        )
    } else {
        (&output[..], &[][..])
    };
    let shown = start
        .iter()
        .copied()
        .chain((hidden > 0).then_some("…"))
        .chain(end.iter().copied());
    let output: String = shown
        .map(|line| format!("\n    │ {}", text::head(line, 500)))
        .collect();
    format!(
        "  {} {reason}{output}\n",
        Status::from(result.status).glyph()
    )
}

fn gates_json(happened: &Happened) -> Value {
    let gate = |result: &GateResult| json!({"gate": result.gate, "label": result.label, "status": result.status, "detail": result.detail, "output": result.output});
    happened.gates.iter().map(gate).collect()
}

fn has_failed(happened: &Happened) -> bool {
    happened
        .gates
        .iter()
        .any(|result| result.status == GateStatus::Failed)
}

fn stop_code(run: &Run) -> u8 {
    if run
        .ending
        .as_ref()
        .is_some_and(|ending| ending.outcome == workflow::Outcome::Cancelled)
    {
        130
    } else {
        1
    }
}

fn rehearsed(run: &Run, happened: &Happened) -> Reply {
    let is_whole = run.ending.is_none() || run.is_complete();
    let passed = is_whole && !has_failed(happened);
    let lines: String = happened
        .gates
        .iter()
        .map(|result| gate_lines(run, result))
        .collect();
    let stopped: String = run
        .ending
        .iter()
        .filter(|_| !is_whole)
        .flat_map(|ending| &ending.reasons)
        .map(|reason| format!("  ✗ {reason}\n"))
        .collect();
    let verdict = match passed {
        true => format!(
            "✓ All conditions satisfied. Move on with: {} done",
            program()
        ),
        false => "✗ Step not complete (no attempt was counted)".into(),
    };
    Reply {
        text: format!("Checking Gate conditions...\n\n{lines}{stopped}\n{verdict}"),
        json: block::joined(
            block::place(run),
            json!({"passed": passed, "results": gates_json(happened)}),
        ),
        code: if passed { 0 } else { stop_code(run) },
    }
}

fn judged(run: &Run, happened: &Happened, from: &str) -> Reply {
    let passed = matches!(happened.left, Some(Status::Passed | Status::Unverified))
        && (run.ending.is_none() || run.is_complete());
    let attempt = run.tally.failures.get(from).copied();
    let unmet = happened
        .gates
        .iter()
        .filter(|result| result.status != GateStatus::Passed);
    let lines: String = unmet.map(|result| gate_lines(run, result)).collect();
    let mut text = match (passed, attempt) {
        (true, _) if !lines.is_empty() => {
            "✓ Step complete, with conditions that could not be checked\n\n".to_owned()
        }
        (true, _) => "✓ All conditions satisfied\n\n".to_owned(),
        (false, Some(attempt)) => format!("✗ Step not complete (attempt {attempt})\n\n"),
        (false, None) => "✗ Step not complete\n\n".to_owned(),
    } + &lines;
    let step = run.last_position().and_then(|at| run.start.setup.step(at));
    let block = step.map_or_else(
        || Reply::new(String::new(), block::place(run)),
        |step| block::of(run, step),
    );
    let again = format!("\nFix and run again: {} done", program());
    let (result, rest) = match (&run.ending, happened.left) {
        _ if run.is_complete() => ("complete", format!("\n{}", block::completion(run))),
        (Some(ending), _) => (
            "failed",
            ending
                .reasons
                .iter()
                .map(|reason| format!("  ✗ {reason}\n"))
                .collect::<String>()
                + &again,
        ),
        (None, Some(Status::Failed)) => (
            "routed",
            format!(
                "→ Routing to: {}\n\n{}",
                step.map_or("", |step| &step.name),
                block.text
            ),
        ),
        (None, Some(_)) => ("advanced", format!("\n{}", block.text)),
        (None, None) if has_failed(happened) => ("failed", again),
        (None, None) => (
            "failed",
            format!("  ✗ The reviewer has blocking findings\n\n{}", block.text),
        ),
    };
    text = format!("Checking Gate conditions...\n\n{text}{rest}")
        .replace("satisfied\n\n\n", "satisfied\n\n");
    let about = json!({"passed": passed, "result": result, "from": from, "attempt": attempt, "results": gates_json(happened)});
    Reply {
        text,
        code: if passed { 0 } else { stop_code(run) },
        ..block.with(about)
    }
}
