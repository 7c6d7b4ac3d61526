//! What a parent does next, and how it ends.

use super::children::{Child, Children, Stage};
use super::node::{Graph, Race};
use crate::base::{Message, msg, text};
use crate::workflow::status::{Ending, Outcome};

/// How often a conflict or a red merge goes back to a task's worker.
pub const RETURNS: u32 = 3;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Move {
    Start(usize),
    Land(usize),
    SendBack(usize),
    GiveUp(usize),
    Wait,
    /// No child is going, and none can be.
    End,
}

/// Those that are still at work are no longer wanted.
pub fn has_enough(graph: &Graph, children: &Children) -> bool {
    children.winner.is_some() || (graph.race == Some(Race::First) && !children.order.is_empty())
}

/// Without `may_spend`, no agent is given work.
pub fn next(graph: &Graph, children: &Children, may_spend: bool) -> Move {
    let all = &children.all;
    let find = |fits: &dyn Fn(&Child) -> bool| all.iter().position(fits);
    if graph.race.is_none()
        && let Some(at) = next_to_land(all)
    {
        return Move::Land(at);
    }
    if let Some(at) = find(&|child| child.stage == Stage::Red && child.returns >= RETURNS) {
        return Move::GiveUp(at);
    }
    let working = all.iter().filter(|child| child.stage == Stage::Working);
    if may_spend && working.count() < graph.jobs && !has_enough(graph, children) {
        if let Some(at) = find(&|child| child.stage == Stage::Red) {
            return Move::SendBack(at);
        }
        let has_landed = |need: &usize| {
            all.get(*need)
                .is_some_and(|need| need.stage == Stage::Landed)
        };
        let is_ready = |at: &usize| {
            matches!(all[*at].stage, Stage::Pending | Stage::Due)
                && graph.nodes[*at].needs.iter().all(has_landed)
        };
        if let Some(at) = (0..all.len()).find(is_ready) {
            return Move::Start(at);
        }
    }
    if all.iter().any(Child::is_going) {
        Move::Wait
    } else {
        Move::End
    }
}

/// One at a time, so that a merge is still with the branch's tip when its gates have held. One that
/// waits for a person holds nobody up, and is merged again if it has to be.
fn next_to_land(all: &[Child]) -> Option<usize> {
    if all
        .iter()
        .any(|child| child.stage == Stage::Merging && child.question().is_none())
    {
        return None;
    }
    let passed = (0..all.len()).filter(|at| all[*at].stage == Stage::Passed);
    passed.min_by_key(|at| all[*at].merged.is_none())
}

/// `None` if every task has landed, or the race has its winner.
pub fn ending(graph: &Graph, children: &Children) -> Option<Ending> {
    if children.winner.is_some()
        || children
            .all
            .iter()
            .all(|child| child.stage == Stage::Landed)
    {
        return None;
    }
    let mut reasons = Vec::from_iter(graph.race.map(|_| msg!("graph.no_winner")));
    let mut outcomes = Vec::new();
    let mut unstarted = Vec::new();
    for (node, child) in graph.nodes.iter().zip(&children.all) {
        match child.stage {
            Stage::Stopped(outcome) => {
                outcomes.push(outcome);
                let joined = |why, more| msg!("error.about", subject = why, why = more);
                let why = child
                    .reasons
                    .iter()
                    .cloned()
                    .reduce(joined)
                    .unwrap_or_else(|| Message::literal(outcome.status().label()));
                reasons.push(msg!("error.about", subject = node.id, why = why));
            }
            Stage::Pending | Stage::Due => unstarted.push(node.id.clone()),
            _ => {}
        }
    }
    if !unstarted.is_empty() {
        reasons.push(msg!("graph.unstarted", tasks = text::listed(&unstarted)));
    }
    let worst_first = [Outcome::Failed, Outcome::Paused, Outcome::Unverified];
    let outcome = worst_first
        .into_iter()
        .find(|outcome| outcomes.contains(outcome));
    Some(Ending {
        outcome: outcome.unwrap_or(Outcome::Failed),
        reasons,
    })
}
