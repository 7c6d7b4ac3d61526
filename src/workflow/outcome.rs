//! Whether a run that reached its end has proven anything.

use super::{Ending, GateStatus, Outcome, Run, Status};
use crate::t;

/// Passed only if nothing at all stands against it.
pub fn judge(run: &Run) -> Ending {
    let mut reasons: Vec<String> = Vec::new();
    for (_, visit) in run.stays() {
        let doubts = run
            .steps
            .get(&visit.position)
            .into_iter()
            .flat_map(|step| step.doubts.iter().cloned());
        let open = run.blocking(&visit.position).map(|finding| {
            t!(
                "reason.open_finding",
                step = visit.position.step,
                severity = finding.severity.label(),
                finding = finding.headline()
            )
        });
        reasons.extend(doubts.chain(open));
    }
    reasons.extend(run.gates_that(GateStatus::Skipped).map(|gate| {
        t!(
            "reason.gate_skipped",
            gate = gate.label,
            detail = gate.detail
        )
    }));
    let shifted = run.evidence.shifts.get(super::engine::DISTURBANCES - 1);
    reasons.extend(
        shifted.map(|files| t!("reason.kept_changing", files = crate::text::listed(files))),
    );
    if run.touched.base.is_some()
        && run.files.is_empty()
        && run.gates_behind().any(|gate| gate.as_str() == "changed")
    {
        reasons.push(t!("reason.nothing_left"));
    }
    if reasons.is_empty()
        && run
            .stays()
            .all(|(_, visit)| visit.left == Some(Status::Skipped))
    {
        reasons.push(t!("reason.all_skipped"));
    }
    let mut seen = std::collections::BTreeSet::new();
    reasons.retain(|reason| seen.insert(reason.clone()));
    Ending {
        outcome: if reasons.is_empty() {
            Outcome::Passed
        } else {
            Outcome::Unverified
        },
        reasons,
    }
}
