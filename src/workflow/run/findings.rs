//! A run's findings from round to round.

use super::Run;
use super::parts::Detour;
use crate::review::{Finding, Verdict, identity};
use crate::workflow::event::Task;
use crate::workflow::{PLANNER, Position, WORKER, blind};

impl Run {
    pub fn fixed_findings(&self) -> impl Iterator<Item = &Finding> {
        self.steps.values().flat_map(|step| &step.fixed)
    }

    pub fn dismissed_findings(&self) -> Vec<&Finding> {
        self.dismissed.iter().map(|(_, finding)| finding).collect()
    }

    /// The verdict of the review that has just ended, as the journal is to have it.
    pub fn identified(&self, mut verdict: Verdict) -> Verdict {
        blind::take_rulings(&mut verdict, &self.open_blind_failures());
        let mut known = Vec::new();
        if let Some(step) = self.progress() {
            known.extend(&step.findings);
            known.extend(&step.fixed);
        }
        let all = self
            .findings()
            .into_iter()
            .chain(self.fixed_findings())
            .chain(self.dismissed_findings());
        let mut count = all
            .filter_map(|finding| finding.id.get(1..)?.parse::<u64>().ok())
            .max()
            .unwrap_or(0);
        identity::identify(
            &mut verdict.findings,
            &known,
            &self.dismissed_findings(),
            || {
                count += 1;
                format!("F{count}")
            },
        );
        let tree = self
            .activities
            .last()
            .and_then(|review| Some(review.turn()?.before.as_ref()?.tree.clone()));
        for finding in &mut verdict.findings {
            finding.seen_on.clone_from(&tree);
        }
        verdict
    }

    pub(super) fn dismiss(&mut self, id: &str, is_dismissed: bool) {
        for (at, step) in &mut self.steps {
            if is_dismissed {
                self.dismissed.extend(
                    step.findings
                        .extract_if(.., |found| found.id == id)
                        .map(|found| (at.clone(), found)),
                );
            } else {
                step.findings.extend(
                    self.dismissed
                        .extract_if(.., |(origin, found)| origin == at && found.id == id)
                        .map(|(_, found)| found),
                );
            }
        }
        self.evidence.is_outdated = true;
    }

    /// The step's reviewer takes over every open finding, since any of them may have been sent.
    pub(super) fn begin_detour(&mut self, then: Option<Position>) {
        let Some(here) = self.position().cloned() else {
            return;
        };
        let reviews = self.step().is_some_and(|step| step.review.is_some());
        let mut open = Vec::new();
        if reviews {
            for step in self.steps.values_mut() {
                open.append(&mut step.findings);
            }
        }
        let step = self.steps.entry(here).or_default();
        step.findings.extend(open);
        step.pass.detour = Some(Detour { then });
    }

    /// The latest step that the run has been in whose agent is a planner, or else one that changes files.
    pub fn step_for_notes(&self, is_plan: bool) -> Option<&Position> {
        if is_plan {
            return self.latest_step_by(|role| role == PLANNER);
        }
        self.latest_step_by(|role| role == WORKER)
            .or_else(|| self.latest_step_by(|role| role != PLANNER))
            .or(self
                .children
                .step_for_notes
                .as_ref()
                .filter(|_| self.due != Task::Children))
    }

    fn latest_step_by(&self, is_wanted_role: impl Fn(&str) -> bool) -> Option<&Position> {
        let mut positions = self.stays().map(|(_, visit)| &visit.position);
        positions.rfind(|at| {
            let work = self
                .start
                .setup
                .step(at)
                .and_then(|step| step.work.as_ref());
            work.is_some_and(|work| is_wanted_role(&work.role))
        })
    }
}
