//! The baseline, which goes on beside the planner if it is slow.

use super::active::{ActiveRun, Deferred};
use super::gate_watch::GateWatch;
use crate::base::{Problem, msg, t};
use crate::check::{self, CheckResult, Interruption, Known, Site};
use crate::git::unheld::UnheldChange;
use crate::sys::Lock;
use crate::workflow::Check;
use std::time::Duration;

/// A command that cannot start has said so by then. One that is still going need not hold the planner up.
const BASELINE_ALONE: Duration = Duration::from_millis(1500);

/// All that a gate needs in order to go on by itself.
pub struct Gate {
    pub site: Site,
    pub check: Check,
    pub known: Known,
    pub watch: GateWatch,
    /// Its turn at the project's checks.
    pub turn: Option<Lock>,
}

/// Starts this gate of the baseline, unless it is going already. `None` if it is left to go on.
pub async fn take(
    active: &mut ActiveRun,
    gate: Gate,
    label: &str,
) -> Result<Option<(CheckResult, Vec<UnheldChange>)>, Interruption> {
    let Gate {
        mut site,
        check,
        known,
        watch,
        turn,
    } = gate;
    let mut going = match active.baseline.take_if(|going| going.label == label) {
        Some(going) => {
            site.announce(&t!("baseline.output_above")).await;
            going
        }
        None => {
            let mut memory = std::mem::take(&mut active.memory);
            Deferred {
                label: label.to_owned(),
                cancel: site.cancel.clone(),
                task: tokio::spawn(async move {
                    let judging = check::judge(&mut site, check, &known, &mut memory);
                    let result = watch.over(judging).await;
                    drop(turn);
                    (result, memory)
                }),
            }
        }
    };
    let ended = if active.run().may_defer_baseline() {
        tokio::time::timeout(BASELINE_ALONE, &mut going.task)
            .await
            .ok()
    } else {
        Some((&mut going.task).await)
    };
    let Some(ended) = ended else {
        active.baseline = Some(going);
        return Ok(None);
    };
    let (result, memory) = ended
        .map_err(|error| Problem::new(msg!("error.job_stopped", error = error.to_string())))?;
    active.memory = memory;
    result.map(Some)
}
