//! Guarding the user's files while a gate's command runs among them.

use super::active::{ActiveRun, GateEnd};
use crate::base::Result;
use crate::check::{CheckResult, Interruption};
use crate::git::Snapshot;
use crate::project::Project;
use crate::protocol::EventSink;
use crate::sys::blocking;
use crate::undo::{Watch, Watched};

pub struct GateWatch {
    watch: Option<Watch>,
    project: Project,
    run: String,
    events: EventSink,
}

impl GateWatch {
    /// Without `now` it watches nothing. Nor does it in a worktree, which has none of the user's files.
    pub async fn begin(
        active: &ActiveRun,
        now: Option<&Snapshot>,
        is_baseline: bool,
    ) -> Result<Self> {
        let run = active.run();
        let watched = Watched {
            since_ms: active.taken_up_at,
            // What the user's own tests clear there is their output.
            ignored_too: !is_baseline,
        };
        let watch = match now.filter(|_| run.start.worktree.is_none()).cloned() {
            Some(now) => {
                active
                    .git(move |repo, _| Watch::begin(repo, &now, watched))
                    .await?
            }
            None => None,
        };
        Ok(Self {
            watch,
            project: active.workspace.project.clone(),
            run: run.id().to_owned(),
            events: active.events().clone(),
        })
    }

    /// The check's result, and what was lost meanwhile. If the check is interrupted, a notice names that.
    pub async fn over(
        self,
        check: impl Future<Output = std::result::Result<CheckResult, Interruption>>,
    ) -> GateEnd {
        let result = check.await;
        let Some(watch) = self.watch else {
            return Ok((result?, Vec::new()));
        };
        let lost = blocking(move || watch.end(|| self.project.conflicts(&self.run))).await?;
        if result.is_err()
            && let Some(notice) = Watch::describe(&lost)
        {
            self.events.notice(notice);
        }
        Ok((result?, lost))
    }
}
