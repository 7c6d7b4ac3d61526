//! What the start and the end of a turn or a gate do to a run.

use super::Run;
use super::parts::{Activity, ActivityKind, Turn, Wait};
use crate::base::usage::Usage;
use crate::base::{Message, msg};
use crate::config::Places;
use crate::git::unheld::Why;
use crate::git::{Change, Snapshot, Tree};
use crate::review::Verdict;
use crate::workflow::{Author, GateResult, GateStatus, Status, Task, TurnEnd, Worked};

impl Run {
    fn start_activity(&mut self, name: &str, kind: ActivityKind, at: u64) {
        let visit = self.position().map(|_| self.visits.len() - 1);
        self.activities.push(Activity {
            visit,
            name: name.to_owned(),
            kind,
            status: Status::Running,
            detail: Message::default(),
            started_at: at,
            ended_at: None,
            waited_ms: 0,
        });
    }

    pub(super) fn end_activity(&mut self, status: Status, detail: Message, at: u64) {
        if let Some(activity) = self
            .activities
            .last_mut()
            .filter(|activity| activity.ended_at.is_none())
        {
            activity.status = status;
            activity.detail = detail;
            activity.ended_at = Some(at);
        }
    }

    fn last_turn_mut(&mut self) -> Option<&mut Turn> {
        match &mut self.activities.last_mut()?.kind {
            ActivityKind::Turn(turn) => Some(turn),
            ActivityKind::Gate { .. } => None,
        }
    }

    pub(super) fn start_set_up(&mut self, command: &str, at: u64) {
        let kind = ActivityKind::Gate {
            is_command: true,
            is_baseline: false,
        };
        self.start_activity(command, kind, at);
    }

    pub(super) fn end_set_up(&mut self, failure: Option<&Message>, at: u64) {
        match failure {
            Some(why) => self.end_activity(Status::Failed, why.clone(), at),
            None => self.end_activity(Status::Passed, Message::default(), at),
        }
    }

    pub(super) fn start_turn(
        &mut self,
        role: &str,
        reviews: bool,
        timeout_ms: u64,
        before: Option<Snapshot>,
        at: u64,
    ) {
        if let Some(before) = &before {
            self.touched.base.get_or_insert(before.tree.clone());
            self.update(|step| {
                step.pass.touched.base.get_or_insert(before.tree.clone());
            });
        }
        if reviews {
            self.update(|step| step.cut_files.clear());
        } else {
            // Results from before an agent works say nothing about the tree after it.
            self.gates.clear();
        }
        let turn = Turn {
            reviews,
            round: self.progress().map_or(0, |step| step.pass.rounds) + 1,
            timeout_ms,
            before,
            after: None,
            changes: Vec::new(),
            unheld: Vec::new(),
            cut: None,
            usage: Usage::default(),
            author: None,
        };
        self.start_activity(role, ActivityKind::Turn(Box::new(turn)), at);
    }

    pub(super) fn add_usage(&mut self, usage: &Usage) {
        self.usage.add(usage);
        if let Some(turn) = self.last_turn_mut() {
            turn.usage.add(usage);
        }
    }

    pub(super) fn credit(&mut self, author: &Author) {
        if let Some(turn) = self.last_turn_mut() {
            turn.author = Some(author.clone());
        }
    }

    pub(super) fn end_turn(&mut self, end: &TurnEnd, worked: Option<&Worked>, at: u64) {
        let has_only_talked = self.last_turn_mut().is_some_and(|turn| !turn.reviews)
            && worked.is_some_and(|worked| worked.changes.is_empty())
            && self
                .progress()
                .is_some_and(|step| step.closing.called_no_tool);
        match end {
            TurnEnd::Replied if has_only_talked => {
                self.end_activity(Status::Passed, msg!("run.called_no_tool"), at);
            }
            TurnEnd::Replied => self.end_activity(Status::Passed, Message::default(), at),
            TurnEnd::TimedOut => self.end_activity(Status::Failed, msg!("run.timed_out"), at),
            TurnEnd::Failed { reason } => self.end_activity(Status::Failed, reason.clone(), at),
            TurnEnd::Interrupted => self.end_activity(Status::Cancelled, Message::default(), at),
            TurnEnd::Limited => self.end_activity(Status::Paused, msg!("limit.short"), at),
        }
        if *end != TurnEnd::Limited {
            self.wait = None;
        }
        // Only a turn that devdeck started can be cut off.
        let was_cut = *end == TurnEnd::Interrupted;
        if self.last_turn_mut().is_some_and(|turn| !turn.reviews) && !(self.outside && was_cut) {
            self.update(|step| step.pass.last_work = Some(end.clone()));
        }
        let Some(Worked {
            after,
            changes,
            total,
            rebased,
            unheld,
            cut,
        }) = worked
        else {
            self.reviewed = false;
            return;
        };
        if let Some(rebased) = rebased {
            self.rebase_turn(rebased);
        }
        let paths = || changes.iter().flat_map(Change::paths).cloned();
        self.touched.paths.extend(paths());
        let is_setup = |path: &String| {
            !self.outside
                && path
                    .split('/')
                    .any(|part| [Places::PROJECT_FOLDER, Places::DEVFLOW_FOLDER].contains(&part))
        };
        self.tampered.extend(paths().filter(is_setup));
        self.unread.extend(paths());
        self.update(|step| step.pass.touched.paths.extend(paths()));
        self.reviewed &= changes.is_empty();
        self.left_out.clone_from(&after.left_out);
        if let Some(turn) = self.last_turn_mut() {
            turn.after = Some(after.clone());
            turn.changes.clone_from(changes);
            turn.unheld.clone_from(unheld);
            turn.cut.clone_from(cut);
        }
        let files = total.clone().unwrap_or_else(|| self.files.clone());
        self.set_files(&files);
    }

    /// A file that has only left the snapshots looks deleted in them, and is not.
    pub(super) fn set_files(&mut self, files: &[Change]) {
        let is_there = |path: &String| {
            let mut changes = self.turns_since(0).flat_map(|turn| &turn.unheld);
            let latest = changes.rfind(|it| it.path == *path && it.why != Why::Staged);
            latest.is_some_and(|it| it.why != Why::Filtered && it.after.is_some())
        };
        let mut files = files.to_vec();
        files.retain(|change| change.new.is_some() || !is_there(&change.path));
        self.files = files;
    }

    /// What counted from the turn's start now counts from `start`.
    fn rebase_turn(&mut self, start: &Snapshot) {
        let old = self
            .last_turn_mut()
            .and_then(|turn| turn.before.replace(start.clone()))
            .map(|before| before.tree);
        let rebase = |base: &mut Option<Tree>| {
            if *base == old {
                *base = Some(start.tree.clone());
            }
        };
        rebase(&mut self.touched.base);
        self.update(|step| rebase(&mut step.pass.touched.base));
    }

    pub(super) fn record_review(&mut self, verdict: Option<&Verdict>, spends_round: bool) {
        self.reviewed = verdict.is_some();

        if let Some(verdict) = verdict {
            self.review_summary.clone_from(&verdict.summary);
        }
        if verdict.is_some() {
            let read = self.under_review().paths.clone();
            self.unread.retain(|path| !read.contains(path));
        }
        self.update(|step| {
            step.has_late_verdict |= step.lacks_verdict;
            step.lacks_verdict = verdict.is_none();
            step.rounds += u32::from(spends_round);
            step.pass.rounds += u32::from(spends_round);
            // Without a verdict, what the last round found is still open.
            if let Some(Verdict { findings, .. }) = verdict {
                step.fixed.append(&mut step.findings);
                step.findings.clone_from(findings);
                step.fixed
                    .retain(|old| findings.iter().all(|open| open.id != old.id));
            }
        });
        let blocked = self
            .position()
            .is_some_and(|at| self.blocking(at).next().is_some());

        let Some(review) = self.activities.last_mut() else {
            return;
        };
        if let Some(verdict) = verdict {
            review.status = if blocked {
                Status::Failed
            } else {
                Status::Passed
            };
            review.detail = Message::literal(verdict.tally());
        } else {
            review.status = Status::Unverified;
            review.detail = msg!("run.no_verdict");
        }
    }

    pub(super) fn void_review(&mut self, files: &[String]) {
        self.update(|step| step.pass.voided.push(files.to_vec()));
        if let Some(review) = self.activities.last_mut() {
            review.status = Status::Unverified;
            review.detail = msg!("run.void");
        }
    }

    pub(super) fn wait_until(&mut self, until: u64) {
        let count = self.wait.as_ref().map_or(0, |wait| wait.count) + 1;
        self.wait = Some(Wait { until, count });
    }

    pub(super) fn start_gate(&mut self, label: &str, is_command: bool, at: u64) {
        let kind = ActivityKind::Gate {
            is_command,
            is_baseline: self.due == Task::Baseline,
        };
        self.start_activity(label, kind, at);
    }

    pub(super) fn end_gate(&mut self, result: &GateResult, at: u64) {
        let detail = match result.status {
            GateStatus::Waiting => Message::default(),
            _ => result.detail.clone(),
        };
        self.end_activity(result.status.into(), detail, at);
        self.lost_under_gates.extend_from_slice(&result.lost);
        self.gates.push(result.clone());
    }

    /// Weakened tests that go back to the agent count as a failure, even if they were only a doubt.
    pub(super) fn send_back(&mut self) {
        for gate in &mut self.gates {
            if !gate.weakened.is_empty() {
                gate.status = GateStatus::Failed;
            }
        }
        self.record_check();
    }

    pub(super) fn record_check(&mut self) {
        let failed: Vec<_> = self.gates_that(GateStatus::Failed).cloned().collect();
        if failed.is_empty() {
            self.count_failures(0);
            self.update(|step| step.pass.unrouted_failures = 0);
        }
        self.update(|step| step.failed_gates = failed);
    }
}
