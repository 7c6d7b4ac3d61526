//! The evidence of a run that belongs on a sheet.

use crate::base::{Message, Result, text};
use crate::git::{Repo, Tree};
use crate::project::{self, Project};
use crate::review::proof::{Judged, Line, Mark, Proof};
use crate::review::{Scope, Sheet};
use crate::workflow::{Gate, GateStatus, Run, Status, summary};

/// The latest run, if it left the files as the sheet shows them.
fn run_behind(project: &Project, sheet: &Sheet) -> Option<Run> {
    let (_, shown) = sheet.trees.as_ref()?;
    // A review of other work needs no run, nor one that can be read.
    let run = project.runs.latest().ok()??.read().ok()?;
    (run.last_tree() == Some(shown)).then_some(run)
}

/// `run` is the sheet's own. What was found in another version of a file is left out.
pub(super) fn marks(project: &Project, sheet: &Sheet, run: Option<&Run>) -> Result<Proof> {
    let Some((_, shown)) = &sheet.trees else {
        return Ok(Proof::default());
    };
    match run {
        Some(run) => marks_of(project.git()?, run, shown),
        None if let Some(run) = run_behind(project, sheet) => marks_of(project.git()?, &run, shown),
        None => Ok(Proof::default()),
    }
}

fn marks_of(repo: &Repo, run: &Run, shown: &Tree) -> Result<Proof> {
    let evidence = &run.evidence;
    let measured_on = |gate| evidence.measured.get(gate)?.tree.as_ref();
    let suspects = run
        .suspects()
        .map(|found| (&found.at, Mark::Suspect(found.sign.to_string())));
    let survived = run.mutation().into_iter().flat_map(|found| &found.survived);
    let survived = survived.map(|found| (&found.at, Mark::Survived(text::one_line(&found.change))));
    let uncovered = run
        .coverage()
        .into_iter()
        .flat_map(|found| &found.uncovered);
    let kinds: [(_, Vec<_>); 3] = [
        (evidence.checked.as_ref(), suspects.collect()),
        (measured_on(Gate::MUTANTS), survived.collect()),
        (
            measured_on(Gate::COVERED),
            uncovered.map(|at| (at, Mark::NeverRan)).collect(),
        ),
    ];
    let mut proof = Proof::default();
    for (tree, marks) in kinds {
        let Some(tree) = tree.filter(|_| !marks.is_empty()) else {
            continue;
        };
        let edited = repo.changed_names(tree, shown)?;
        for (at, mark) in marks {
            if !edited.contains(&at.file) {
                proof
                    .marks
                    .entry((at.file.clone(), at.line))
                    .or_default()
                    .push(mark);
            }
        }
    }
    Ok(proof)
}

/// Of the run whose result the sheet shows, if there is one and it has stopped.
pub(super) fn outcome(project: &Project, sheet: &Sheet) -> Result<Option<Judged>> {
    let run = match &sheet.scope {
        Scope::Run(id) => Some(project::read_run(project, &project.runs.find(Some(id))?)?),
        _ => run_behind(project, sheet),
    };
    Ok(run.as_ref().and_then(judged))
}

fn judged(run: &Run) -> Option<Judged> {
    let status = run.ending.as_ref()?.outcome.status();
    let mut checks = Vec::new();
    for result in run.latest_results() {
        let detail = match &result.tests {
            Some(tests) if result.status == GateStatus::Passed => tests.describe(),
            _ => result.detail.clone(),
        };
        let parts = [result.label.clone(), detail.to_string()];
        checks.push(Line {
            glyph: Status::from(result.status).glyph(),
            has_passed: result.status == GateStatus::Passed,
            text: text::one_line(parts.join(": ").trim_end_matches(": ")),
        });
    }
    Some(Judged {
        headline: Line {
            glyph: status.glyph(),
            has_passed: status == Status::Passed,
            text: summary::headline(run, false),
        },
        reasons: Message::texts(run.reasons()),
        checks,
    })
}
