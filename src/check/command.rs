//! Running a gate's command, and setting its result beside the baseline's.

use super::known::Known;
use super::result::{CheckResult, Interruption};
use super::site::Site;
use crate::base::text::{self, Tail};
use crate::base::{Message, msg, t};
use crate::evidence::failure;
use crate::evidence::results::Counts;
use crate::protocol::TranscriptItem;
use crate::sys::process::Launch;
use crate::workflow::{CommandEnd, GateStatus};
use std::path::Path;
use std::time::Duration;

/// An agent gets the start of a failed command's output, where build errors are, and its end.
const OUTPUT_HEAD: usize = 4 * 1024;
const OUTPUT_TAIL: usize = 16 * 1024;
/// Of what a linter or a benchmark prints, so much is read.
const WHOLE_LIMIT: usize = 16 * 1024 * 1024;

/// How often the count of finished tests is shown anew.
const COUNTING: Duration = Duration::from_millis(200);

/// Reads a command's results as it runs.
pub(super) trait Listener: Send {
    /// Gives the output as a person should see it.
    fn printed(&mut self, output: &str) -> String;
    /// Gives what it still held back.
    fn ended(&mut self) -> String;
    fn counts(&mut self) -> Counts;
}

/// Both ends of a command's output.
struct Excerpt {
    head: String,
    tail: Tail,
    length: usize,
}

impl Excerpt {
    fn new() -> Self {
        Self {
            head: String::new(),
            tail: Tail::new(OUTPUT_TAIL),
            length: 0,
        }
    }

    fn push(&mut self, mut output: &str) {
        self.length += output.len();
        if self.tail.as_str().is_empty() {
            let first = text::head(output, OUTPUT_HEAD - self.head.len());
            self.head.push_str(first);
            output = &output[first.len()..];
        }
        self.tail.push(output);
    }

    /// `log` has all of it.
    fn into_text(self, log: &Path) -> String {
        let mut whole = self.head;
        if self.length > whole.len() + self.tail.as_str().len() {
            whole += &format!("\n{}\n", t!("transcript.cut", path = log.display()));
        }
        whole += self.tail.as_str();
        text::clean(&whole).trim().to_owned()
    }
}

/// In the site's folder.
pub async fn run_command(site: &mut Site, command: &str) -> Result<CheckResult, Interruption> {
    run_as(site, site.place().launching(command), None).await
}

/// Keeps all that a command prints, up to a limit.
#[derive(Default)]
struct Whole(String);

impl Listener for Whole {
    fn printed(&mut self, output: &str) -> String {
        self.0 += text::head(output, WHOLE_LIMIT - self.0.len());
        output.to_owned()
    }

    fn ended(&mut self) -> String {
        String::new()
    }

    fn counts(&mut self) -> Counts {
        Counts::default()
    }
}

/// For a command whose output is its result.
pub(super) async fn run_keeping_output(
    site: &mut Site,
    launch: Launch,
) -> Result<(CheckResult, String), Interruption> {
    let mut whole = Whole::default();
    let mut result = run_as(site, launch, Some(&mut whole)).await?;
    if result.has_passed() {
        result.output.clear();
    }
    Ok((result, text::clean(&whole.0).into_owned()))
}

pub(super) async fn run_as(
    site: &mut Site,
    launch: Launch,
    mut listener: Option<&mut dyn Listener>,
) -> Result<CheckResult, Interruption> {
    let _installs = site.project.shared_installs(&launch);
    let (mut child, pipes) = launch.spawn()?;
    drop(pipes.stdin);
    let mut reader = launch.reader(pipes.stdout);
    let mut excerpt = Excerpt::new();
    let running = async {
        let mut ticks = tokio::time::interval(COUNTING);
        let mut shown = Counts::default();
        let mut has_ended = false;
        while !has_ended {
            let output = tokio::select! {
                output = reader.next() => output,
                _ = ticks.tick(), if listener.is_some() => {
                    let counts = listener.as_mut().map_or(shown, |listener| listener.counts());
                    if std::mem::replace(&mut shown, counts) != counts {
                        site.log.count(counts);
                    }
                    continue;
                }
            };
            has_ended = output.is_none();
            let output = match (&mut listener, output) {
                (Some(listener), Some(output)) => listener.printed(&output),
                (Some(listener), None) => listener.ended(),
                (None, output) => output.unwrap_or_default(),
            };
            if !output.is_empty() {
                excerpt.push(&output);
                site.log.record(TranscriptItem::Output(output)).await;
            }
        }
        child.wait().await
    };
    let in_time = tokio::time::timeout(Duration::from_millis(site.time_limit_ms), running);
    let ended = site.cancel.run_until_cancelled(in_time).await;
    child.stop(Duration::ZERO).await;
    let (end, detail) = match ended {
        None => return Err(Interruption::Cancelled),
        Some(Ok(exit)) => (
            CommandEnd::Exited(exit.0),
            Message::literal(exit.to_string()),
        ),
        Some(Err(_)) => (
            CommandEnd::TimedOut,
            msg!("gate.timed_out", limit = text::duration(site.time_limit_ms)),
        ),
    };
    tracing::debug!(command = launch.command.last(), folder = %launch.folder.display(), ?end, "a gate's command ended");
    let result = if end == CommandEnd::Exited(0) {
        CheckResult::passed()
    } else {
        CheckResult::failed(detail)
    };
    // A runner that was made to go on has failed all the same.
    let needs_output = !result.has_passed() || listener.is_some();
    Ok(CheckResult {
        end: Some(end),
        output: if needs_output {
            excerpt.into_text(site.log.path())
        } else {
            String::new()
        },
        ..result
    })
}

/// Says of a failure whether it was there before the work.
pub(super) fn beside_baseline(
    mut result: CheckResult,
    command: &str,
    known: &Known,
) -> CheckResult {
    if known.is_baseline
        && !result.has_passed()
        && let Some(program) = failure::missing_program(&result.output)
    {
        return CheckResult {
            detail: not_found(program),
            end: Some(CommandEnd::NotStarted),
            ..result
        };
    }
    let (GateStatus::Failed, Some(before)) = (result.status, known.baseline_of(command)) else {
        return result;
    };
    let broken = newly_failing(&before.output, &result.output);
    let detail = result.detail;
    result.detail = if before.status != GateStatus::Failed {
        msg!("baseline.broken", detail = detail)
    } else if !broken.is_empty() {
        msg!(
            "baseline.worse",
            detail = detail,
            tests = text::listed(&broken)
        )
    } else if known.excused.contains(command) {
        result.status = GateStatus::Skipped;
        msg!("baseline.excused", detail = detail)
    } else if let Some(program) = failure::missing_program(&result.output) {
        not_found(program)
    } else {
        msg!("baseline.already", detail = detail)
    };
    result
}

fn not_found(program: &str) -> Message {
    msg!(
        "baseline.no_program",
        program = text::headline(program, 100)
    )
}

fn newly_failing(before: &str, now: &str) -> Vec<String> {
    let failed_before = failure::failed_tests(before);
    // A baseline whose output was cut may not name all that failed.
    if failed_before.is_empty() || before.len() >= OUTPUT_TAIL {
        return Vec::new();
    }
    let failed_now = failure::failed_tests(now);
    failed_now
        .difference(&failed_before)
        .map(|name| text::headline(name, 100))
        .collect()
}
