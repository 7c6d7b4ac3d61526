//! The gates about the work's own code: `code_changed`, and whether tests prove it, which are
//! `covered` and `mutants`.

use super::known::Known;
use super::memory::{Memory, Probed};
use super::result::{CheckResult, Interruption};
use super::scratch::Scratch;
use super::site::Site;
use super::{mixed_tree, mutants, needed};
use crate::base::{Message, Problem, Result, msg, t, text};
use crate::evidence::new_code::{Coverage, Line, NewCode, Survivor, Tally};
use crate::sys::files;
use crate::workflow::{Gate, GateStatus, Measure};
use std::sync::Arc;
use std::time::Instant;

type Tried<T> = std::result::Result<T, Interruption>;

pub(super) async fn judge_change(
    site: &Site,
    known: &Known,
    memory: &mut Memory,
) -> Result<CheckResult> {
    Ok(match memory.new_code(site, known).await? {
        None => CheckResult::unknown(msg!("gate.no_git")),
        Some(code) if code.changes_program || (code.changes_tests && !known.wants_fix) => {
            CheckResult::passed()
        }
        Some(code) if code.changes_tests => CheckResult::unknown(msg!("new_code.no_fix")),
        Some(_) => CheckResult::unknown(msg!("new_code.only_comments")),
    })
}

/// `gate` is `covered` or `mutants`.
pub(super) async fn judge(
    site: &mut Site,
    gate: &str,
    known: &Known,
    memory: &mut Memory,
) -> Tried<CheckResult> {
    let Some(code) = memory.new_code(site, known).await? else {
        return Ok(unmeasured(known, msg!("gate.no_git")));
    };
    let mut result = measure(site, gate, &code, known, memory).await?;
    if gate == Gate::COVERED
        && result.has_passed()
        && !known.has_failed_earlier()
        && let Some(suspect) = needed::suspect(site, &code, known, memory).await?
    {
        result
            .measure
            .get_or_insert_default()
            .suspects
            .push(suspect);
    }
    Ok(result)
}

async fn measure(
    site: &mut Site,
    gate: &str,
    code: &Arc<NewCode>,
    known: &Known,
    memory: &mut Memory,
) -> Tried<CheckResult> {
    if !code.has_statements() || (known.is_strict && !code.unread.is_empty()) {
        return Ok(match code.unread.as_slice() {
            [] => CheckResult::passed_because(msg!("new_code.nothing")),
            files => unmeasured(known, msg!("new_code.unread", files = text::listed(files))),
        });
    }
    let Some(command) = &known.test_command else {
        return Ok(unmeasured(known, msg!("gate.no_command", name = "test")));
    };
    if known.has_failed_earlier() {
        return Ok(CheckResult::unknown(msg!("proof.tests_fail")));
    }
    let report = site.reports.of(known.tested())?;
    let scratch = Scratch::new(command, known, report.as_ref(), memory);
    let probed = probe_once(site, &scratch, code, memory).await?;
    if gate == Gate::COVERED {
        return Ok(judge_coverage(known, code, probed));
    }
    if let Some(why) = &probed.failure {
        return Ok(unmeasured(known, msg!("new_code.probes_failed", why = why)));
    }
    let tally = match probed.tally.take() {
        Some(tally) => tally,
        None => mutants::try_some(site, &scratch, code, probed).await?,
    };
    Ok(judge_mutation(known, code, probed.tally.insert(tally)))
}

fn judge_coverage(known: &Known, code: &NewCode, probed: &Probed) -> CheckResult {
    let reach = code.reach(&probed.ran);
    if let Some(why) = &probed.failure
        && reach.covered < reach.changed
    {
        return unmeasured(known, msg!("new_code.probes_failed", why = why));
    }
    // Old tests rightly show work that is only meant to be faster.
    let changes_behaviour = known.wants_fix || known.wants_new_behaviour;
    let contents = changes_behaviour.then(|| code.contents()).flatten();
    Found {
        gate: Gate::COVERED,
        summary: msg!(
            "new_code.covered",
            covered = reach.covered,
            changed = reach.changed
        ),
        gaps: reach.uncovered.iter().map(Line::to_string).collect(),
        proves_some: reach.covered > 0,
        request: t!("new_code.write_test"),
        measure: Measure {
            digest: code.digest.clone(),
            coverage: Some(Coverage { reach, contents }),
            // Tests that the probes have broken stop short of their assertions.
            suspects: match probed.failure {
                None => code.idle_parts(&probed.ran),
                Some(_) => Vec::new(),
            },
            ..Measure::default()
        },
    }
    .judged(known)
}

fn judge_mutation(known: &Known, code: &NewCode, tally: &Tally) -> CheckResult {
    let mutation = tally.mutation();
    if mutation.tried == 0 {
        return CheckResult::passed_because(msg!("new_code.no_mutant"));
    }
    let survived: Vec<Message> = mutation.survived.iter().map(Survivor::describe).collect();
    Found {
        gate: Gate::MUTANTS,
        summary: msg!(
            "new_code.killed",
            killed = mutation.killed,
            tried = mutation.tried
        ),
        gaps: Message::texts(&survived),
        proves_some: mutation.killed > 0,
        request: t!("new_code.sharpen_test"),
        measure: Measure {
            digest: code.digest.clone(),
            mutation: Some(mutation),
            suspects: Vec::from_iter(tally.suspect()),
            ..Measure::default()
        },
    }
    .judged(known)
}

pub(super) fn unmeasured(known: &Known, why: Message) -> CheckResult {
    let status = if known.is_strict {
        GateStatus::Skipped
    } else {
        GateStatus::Passed
    };
    CheckResult::new(status, msg!("new_code.unmeasured", why = why))
}

/// By either gate.
struct Found {
    gate: &'static str,
    summary: Message,
    gaps: Vec<String>,
    proves_some: bool,
    /// What the worker is asked for, if the gaps are too many.
    request: String,
    measure: Measure,
}

impl Found {
    fn judged(mut self, known: &Known) -> CheckResult {
        const TOLD: usize = 50;
        let why = msg!(
            "error.about",
            subject = self.summary,
            why = text::listed(&self.gaps)
        );
        let mut result = if self.gaps.is_empty() || (self.proves_some && !known.is_strict) {
            CheckResult::passed_because(self.summary)
        } else {
            known.unless_accepted(self.gate, &self.measure.digest, why)
        };
        if result.status == GateStatus::Skipped && known.may_ask_for_test {
            self.gaps.truncate(TOLD);
            result.status = GateStatus::Failed;
            result.output = format!("{}\n\n{}", self.gaps.join("\n"), self.request);
        }
        CheckResult {
            measure: Some(Box::new(self.measure)),
            ..result
        }
    }
}

/// `covered` needs this run anyway, so another gate may use it to show that the copy is sound.
pub(super) async fn passes_with_probes(
    site: &mut Site,
    known: &Known,
    memory: &mut Memory,
) -> Tried<bool> {
    let code = memory
        .new_code(site, known)
        .await?
        .filter(|code| code.has_statements());
    let (Some(code), Some(command)) = (code, &known.test_command) else {
        return Ok(false);
    };
    let report = site.reports.of(known.tested())?;
    let scratch = Scratch::new(command, known, report.as_ref(), memory);
    Ok(probe_once(site, &scratch, &code, memory)
        .await?
        .failure
        .is_none())
}

async fn probe_once<'m>(
    site: &mut Site,
    scratch: &Scratch<'_>,
    code: &Arc<NewCode>,
    memory: &'m mut Memory,
) -> Tried<&'m mut Probed> {
    let probed = match memory
        .probed
        .take()
        .filter(|probed| probed.digest == code.digest)
    {
        Some(probed) => probed,
        None => probe(site, scratch, code).await?,
    };
    Ok(memory.probed.insert(probed))
}

async fn probe(site: &mut Site, scratch: &Scratch<'_>, code: &Arc<NewCode>) -> Tried<Probed> {
    let marks = tempfile::Builder::new()
        .prefix("devdeck-")
        .tempdir()
        .map_err(|error| Problem::io("io.create", &std::env::temp_dir(), &error))?;
    let folder = marks.path().display().to_string();
    let probing = code.clone();
    let tree = site.git(move |repo| probing.probed(repo, &folder)).await?;
    let began = Instant::now();
    let run = scratch
        .run(site, tree, &t!("new_code.probing"), &[])
        .await?;
    let numbers = files::readable_entries(marks.path())
        .filter_map(|mark| mark.file_name()?.to_str()?.parse().ok());
    let failure = match run.found.strays.first() {
        Some(file) => Some(msg!("tests.stray", file = text::one_line(file))),
        None if scratch.is_as_good_as_now(&run) => None,
        None => Some(mixed_tree::why_not(&run)),
    };
    Ok(Probed {
        digest: code.digest.clone(),
        ran: numbers.collect(),
        failure,
        took: began.elapsed(),
        tally: None,
    })
}
