//! The gates about the work's own code: `code_changed`, and whether tests prove it, which are
//! `covered` and `mutants`.

use super::known::Known;
use super::memory::{Memory, Probed};
use super::result::{CheckResult, Interruption};
use super::scratch::Scratch;
use super::site::Site;
use super::test_run::{self, TestRun};
use super::{mixed_tree, needed};
use crate::base::{Message, Problem, Result, msg, t, text};
use crate::evidence::new_code::{Line, Mutant, Mutation, NewCode, Survivor};
use crate::evidence::results::{TestResult, TestStatus};
use crate::sys::files;
use crate::workflow::{CommandEnd, Gate, GateStatus, Measure};
use std::sync::Arc;
use std::time::{Duration, Instant};

type Tried<T> = std::result::Result<T, Interruption>;

/// So many mutants are tried that build, out of at most twice as many.
const MUTANTS: usize = 4;
const MUTANTS_IF_STRICT: usize = 20;
/// Beyond three times what the suite takes, before a mutant counts as hung.
const GRACE: Duration = Duration::from_secs(10);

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
    let mutation = match probed.mutation.clone() {
        Some(mutation) => mutation,
        None => mutate(site, &scratch, code, probed).await?,
    };
    probed.mutation = Some(mutation.clone());
    Ok(judge_mutation(known, code, mutation))
}

fn judge_coverage(known: &Known, code: &NewCode, probed: &Probed) -> CheckResult {
    let coverage = code.coverage(&probed.ran);
    if let Some(why) = &probed.failure
        && coverage.covered < coverage.changed
    {
        return unmeasured(known, msg!("new_code.probes_failed", why = why));
    }
    Found {
        gate: Gate::COVERED,
        summary: msg!(
            "new_code.covered",
            covered = coverage.covered,
            changed = coverage.changed
        ),
        gaps: coverage.uncovered.iter().map(Line::to_string).collect(),
        proves_some: coverage.covered > 0,
        request: t!("new_code.write_test"),
        measure: Measure {
            digest: code.digest.clone(),
            coverage: Some(coverage),
            // Tests that the probes have broken stop short of their assertions.
            suspects: match probed.failure {
                None => code.idle_assertions(&probed.ran),
                Some(_) => Vec::new(),
            },
            ..Measure::default()
        },
    }
    .judged(known)
}

fn judge_mutation(known: &Known, code: &NewCode, mutation: Mutation) -> CheckResult {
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
        mutation: None,
    })
}

async fn mutate(
    site: &mut Site,
    scratch: &Scratch<'_>,
    code: &Arc<NewCode>,
    probed: &Probed,
) -> Tried<Mutation> {
    let is_strict = scratch.known.is_strict;
    let wanted = if is_strict {
        MUTANTS_IF_STRICT
    } else {
        MUTANTS
    };
    let tested = scratch
        .known
        .tested()
        .and_then(|tested| tested.tests.as_deref());
    let likely = match (scratch.report, tested) {
        (Some(report), Some(tested)) => {
            test_run::choose(report, &[tested.new.as_slice(), &tested.fixed].concat())
        }
        _ => Vec::new(),
    };
    let usual_limit = site.time_limit_ms;
    let limit = u64::try_from((probed.took * 3 + GRACE).as_millis()).unwrap_or(usual_limit);
    site.time_limit_ms = limit.min(usual_limit);
    let began = Instant::now();
    let mut mutation = Mutation::default();
    for mutant in code
        .mutants(&probed.ran, wanted)
        .into_iter()
        .take(2 * wanted)
    {
        // Once the gate holds, more are worth only so much waiting.
        let with_one_more = began
            .elapsed()
            .mul_f64(1.0 + 1.0 / mutation.tried.max(1) as f64);
        let has_enough = !is_strict
            && mutation.killed > 0
            && with_one_more > probed.took.max(Duration::from_secs(2));
        if mutation.tried == wanted || has_enough {
            break;
        }
        match is_noticed(site, scratch, code, &mutant, &likely).await? {
            Some(true) => mutation.killed += 1,
            Some(false) => mutation.survived.push(mutant.survivor),
            None => continue,
        }
        mutation.tried += 1;
    }
    site.time_limit_ms = usual_limit;
    Ok(mutation)
}

/// `None` if it only broke the build or a linter, which says nothing of the tests.
async fn is_noticed(
    site: &mut Site,
    scratch: &Scratch<'_>,
    code: &Arc<NewCode>,
    mutant: &Mutant,
    likely: &[TestResult],
) -> Tried<Option<bool>> {
    let code = code.clone();
    let fault = mutant.clone();
    let tree = site.git(move |repo| code.mutated(repo, &fault)).await?;
    let title = t!("new_code.mutant", fault = mutant.survivor.describe());
    let has_failed = |run: &TestRun| {
        let status = |id: &String| run.report().and_then(|report| report.status_of(id));
        run.result.end == Some(CommandEnd::TimedOut)
            || scratch
                .newly_red(run)
                .iter()
                .any(|id| status(id) == Some(TestStatus::Failed))
    };
    if !likely.is_empty() {
        let run = scratch.run(site, tree.clone(), &title, likely).await?;
        if has_failed(&run) {
            return Ok(Some(true));
        }
        if !run.is_green() && run.report().is_none_or(|report| report.counts.passed == 0) {
            return Ok(None);
        }
    }
    let run = scratch.run(site, tree, &title, &[]).await?;
    if has_failed(&run) || scratch.is_as_good_as_now(&run) {
        return Ok(Some(has_failed(&run)));
    }
    let CheckResult {
        end,
        output,
        detail,
        ..
    } = &run.result;
    let has_run =
        scratch.report.is_none() && mixed_tree::why_never_ran(*end, output, detail).is_none();
    Ok(has_run.then_some(true))
}
