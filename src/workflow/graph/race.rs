//! Ranking the entrants that have passed.

use super::children::{Child, Children, Stage};
use super::node::{Graph, Race};
use crate::base::usage::Budget;
use crate::base::{Message, ToMessage, msg, text};

/// What entrants are compared by, weightiest first. Less is better in each.
#[derive(Clone, Copy, PartialEq)]
enum Measure {
    RivalsTests,
    Doubts,
    Gaps,
    Critical,
    Medium,
    Low,
    Lines,
    Cost,
    Time,
}

const MEASURES: [Measure; 9] = [
    Measure::RivalsTests,
    Measure::Doubts,
    Measure::Gaps,
    Measure::Critical,
    Measure::Medium,
    Measure::Low,
    Measure::Lines,
    Measure::Cost,
    Measure::Time,
];
/// Costs are compared in this part of a dollar.
const COST_UNIT: f64 = 1e-6;

impl Measure {
    /// `None` if it is not known.
    fn of(self, child: &Child) -> Option<u64> {
        let account = child.account.as_ref()?;
        let usage = child.standing.usage;
        Some(match self {
            Self::RivalsTests => child
                .crossed
                .values()
                .filter(|holds| **holds == Some(false))
                .count() as u64,
            Self::Doubts => account.doubts as u64,
            Self::Gaps => account.gaps as u64,
            Self::Critical => account.findings[0] as u64,
            Self::Medium => account.findings[1] as u64,
            Self::Low => account.findings[2] as u64,
            Self::Lines => account.lines.0.saturating_add(account.lines.1),
            Self::Cost => (usage.cost? / COST_UNIT) as u64,
            Self::Time => account.active_ms,
        })
    }

    fn show(self, value: u64) -> Message {
        match self {
            Self::Cost => Budget::Dollars(value as f64 * COST_UNIT).to_message(),
            Self::Time => Message::literal(text::duration(value)),
            _ => value.to_message(),
        }
    }

    fn name(self) -> Message {
        match self {
            Self::RivalsTests => msg!("race.rivals_tests"),
            Self::Doubts => msg!("race.doubts"),
            Self::Gaps => msg!("race.gaps"),
            Self::Critical => msg!("race.critical"),
            Self::Medium => msg!("race.medium"),
            Self::Low => msg!("race.low"),
            Self::Lines => msg!("race.lines"),
            Self::Cost => msg!("race.cost"),
            Self::Time => msg!("race.time"),
        }
    }
}

fn passed(children: &Children) -> Vec<usize> {
    let mut passed = children.order.clone();
    passed.retain(|at| children.all[*at].stage == Stage::Passed);
    passed
}

/// A measure that is not known of every entrant ranks none.
fn measures(children: &Children) -> Vec<Measure> {
    let passed = passed(children);
    let is_known = |measure: &Measure| {
        passed
            .iter()
            .all(|at| measure.of(&children.all[*at]).is_some())
    };
    MEASURES.into_iter().filter(is_known).collect()
}

/// Those that have passed, best first.
pub fn ranking(graph: &Graph, children: &Children) -> Vec<usize> {
    let mut ranking = passed(children);
    if graph.race == Some(Race::Best) {
        let measures = measures(children);
        ranking.sort_by_cached_key(|at| {
            measures
                .iter()
                .map(|measure| measure.of(&children.all[*at]))
                .collect::<Vec<_>>()
        });
    }
    ranking
}

/// The first of the ranking, with what puts it before the second.
pub fn best(graph: &Graph, children: &Children) -> Option<(usize, Message)> {
    let (first, second) = match ranking(graph, children)[..] {
        [] => return None,
        [first, ..] if graph.race == Some(Race::First) => {
            return Some((first, msg!("race.was_first")));
        }
        [only] => return Some((only, msg!("race.only_one"))),
        [first, second, ..] => (first, second),
    };
    let lead = measures(children).into_iter().find_map(|measure| {
        let ours = measure.of(&children.all[first])?;
        let theirs = measure.of(&children.all[second])?;
        (ours != theirs).then(|| {
            msg!(
                "race.ahead",
                measure = measure.name(),
                ours = measure.show(ours),
                theirs = measure.show(theirs),
                rival = graph.nodes[second].id
            )
        })
    });
    Some((first, lead.unwrap_or(msg!("race.was_first"))))
}

/// A line for each measure of one entrant.
pub fn scores(child: &Child) -> Vec<Message> {
    let line = |measure: Measure| {
        Some(msg!(
            "error.about",
            subject = measure.name(),
            why = measure.show(measure.of(child)?)
        ))
    };
    MEASURES.into_iter().filter_map(line).collect()
}

/// Each pair of an entrant and a rival whose tests have yet to be tried on its code.
pub fn uncrossed(graph: &Graph, children: &Children) -> Vec<(usize, usize)> {
    let passed = passed(children);
    let mut pairs = Vec::new();
    for at in passed.iter().filter(|_| graph.race == Some(Race::Best)) {
        let is_new =
            |rival: &&usize| *rival != at && !children.all[*at].crossed.contains_key(*rival);
        pairs.extend(passed.iter().filter(is_new).map(|rival| (*at, *rival)));
    }
    pairs
}
