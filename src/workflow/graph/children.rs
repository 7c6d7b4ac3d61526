//! How each child stands: what a parent's journal says of them, and the fold of that.

use super::node::Graph;
use crate::base::usage::Usage;
use crate::base::{Message, msg, text};
use crate::git::{Change, Tree};
use crate::workflow::criteria::Criterion;
use crate::workflow::definition::Position;
use crate::workflow::gate::{Gate, GateResult};
use crate::workflow::status::{Outcome, Status};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Each is about one child.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "what", rename_all = "snake_case")]
pub enum GraphEvent {
    /// Journalled before the child exists, so that none is ever without its parent.
    Started {
        run: String,
        base: String,
    },
    Resumed,
    Seen(Standing),
    Ended(Box<Account>),
    /// Its gates are to run again, on its work merged with this commit.
    Merging {
        onto: String,
    },
    /// Its work does not merge with the branch.
    Clashed {
        files: Vec<String>,
    },
    SentBack,
    /// It cannot land as it is.
    Refused {
        reason: Message,
    },
    /// `files` are all that the branch has changed since `base`. With no commit, the branch had the
    /// child's change already.
    Landed {
        commit: Option<String>,
        base: Tree,
        files: Vec<Change>,
    },
    /// The tests of the entrant `of` were tried on this one's code.
    Crossed {
        of: usize,
        holds: Option<bool>,
    },
    /// It is the race's result. `proofs` are its final gates.
    Chosen {
        why: Message,
        proofs: Vec<GateResult>,
    },
}

/// A child that is going, as it was last seen.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    pub doing: String,
    pub usage: Usage,
    pub question: Option<String>,
}

/// A child that has stopped, in brief.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Account {
    pub outcome: Outcome,
    pub reasons: Vec<Message>,
    /// It had passed, and fails on the merged tree.
    pub turned_red: bool,
    /// Its worker's last.
    pub words: String,
    pub criteria: Vec<Criterion>,
    /// A line for each gate, gap and open finding.
    pub evidence: Vec<Message>,
    /// Suspect places, and criteria that no test shows.
    pub doubts: usize,
    /// Statements that never ran, and faults that no test noticed.
    pub gaps: usize,
    /// The open ones: critical, medium and low.
    pub findings: [usize; 3],
    pub files: Vec<String>,
    /// Added and removed.
    pub lines: (u64, u64),
    pub active_ms: u64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Stage {
    #[default]
    Pending,
    /// It had stopped short, and its parent has been resumed since.
    Due,
    Working,
    Merging,
    Passed,
    /// It is to go back to its worker.
    Red,
    Landed,
    Stopped(Outcome),
}

#[derive(Debug, Clone, Default)]
pub struct Child {
    pub run: Option<String>,
    /// The commit that it began at.
    pub base: String,
    pub stage: Stage,
    pub standing: Standing,
    /// By earlier runs of the same node, which were discarded.
    spent_before: Usage,
    pub account: Option<Account>,
    /// Why it has not landed.
    pub reasons: Vec<Message>,
    /// How often it has gone back to its worker since the parent began or was resumed.
    pub returns: u32,
    /// The commit that it was last merged with, and how often that was tried.
    pub merged: Option<(String, u32)>,
    pub commit: Option<String>,
    /// Whether each rival's tests hold on its code. It is not known if they could not run there.
    pub crossed: BTreeMap<usize, Option<bool>>,
}

#[derive(Debug, Clone, Default)]
pub struct Children {
    /// In the order of the graph's nodes.
    pub all: Vec<Child>,
    /// The last commit that landed.
    pub tip: Option<String>,
    /// Those that have landed, or in a race have passed, in that order.
    pub order: Vec<usize>,
    /// With why.
    pub winner: Option<(usize, Message)>,
    /// The winner's final gates, which are the race's.
    pub gates: Vec<Gate>,
    /// Where the parent's own worker mends what the children have made.
    pub step_for_notes: Option<Position>,
}

impl Account {
    /// Of a child that could not be started or read.
    pub fn failure(reason: Message) -> Self {
        Self {
            outcome: Outcome::Failed,
            reasons: vec![reason],
            turned_red: false,
            words: String::new(),
            criteria: Vec::new(),
            evidence: Vec::new(),
            doubts: 0,
            gaps: 0,
            findings: [0; 3],
            files: Vec::new(),
            lines: (0, 0),
            active_ms: 0,
        }
    }
}

impl Child {
    pub fn is_going(&self) -> bool {
        matches!(self.stage, Stage::Working | Stage::Merging)
    }

    pub fn question(&self) -> Option<&String> {
        self.standing.question.as_ref().filter(|_| self.is_going())
    }

    fn end(&mut self, account: &Account) {
        self.stage = match account.outcome {
            Outcome::Passed => Stage::Passed,
            _ if account.turned_red => Stage::Red,
            outcome => Stage::Stopped(outcome),
        };
        self.reasons.clone_from(&account.reasons);
        self.account = Some(account.clone());
        self.crossed.clear();
    }
}

impl Children {
    pub fn of(graph: &Graph, step_for_notes: Option<Position>) -> Self {
        Self {
            all: vec![Child::default(); graph.nodes.len()],
            step_for_notes,
            ..Self::default()
        }
    }

    pub fn usage(&self) -> Usage {
        let mut usage = Usage::default();
        for child in &self.all {
            usage.add(&child.spent_before);
            usage.add(&child.standing.usage);
        }
        usage
    }

    /// The children that wait for a person, each with its question.
    pub fn questions(&self) -> impl Iterator<Item = (&Child, &String)> {
        self.all
            .iter()
            .filter_map(|child| Some((child, child.question()?)))
    }

    /// It cannot start, since something that it needs has stopped short.
    pub fn is_blocked(&self, graph: &Graph, at: usize) -> bool {
        let mut seen = vec![false; self.all.len()];
        let mut open = graph.nodes[at].needs.clone();
        while let Some(need) = open.pop() {
            if seen.get(need) != Some(&false) {
                continue;
            }
            seen[need] = true;
            match self.all[need].stage {
                Stage::Stopped(_) => return true,
                Stage::Pending => open.extend(&graph.nodes[need].needs),
                _ => {}
            }
        }
        false
    }

    /// `live` says whether a process still drives the parent.
    pub fn status(&self, graph: &Graph, at: usize, live: bool) -> Status {
        let child = &self.all[at];
        match child.stage {
            Stage::Pending if self.is_blocked(graph, at) => Status::Skipped,
            Stage::Pending | Stage::Due => Status::Pending,
            Stage::Landed => Status::Passed,
            Stage::Passed if graph.race.is_some() => Status::Passed,
            Stage::Stopped(outcome) => outcome.status(),
            _ if !live => Status::Interrupted,
            _ if child.question().is_some() => Status::Waiting,
            Stage::Passed | Stage::Red => Status::Queued,
            Stage::Working | Stage::Merging => Status::Running,
        }
    }

    /// What the child does or has come to, in a few words.
    pub fn note(&self, graph: &Graph, at: usize, live: bool) -> Message {
        let child = &self.all[at];
        match (self.status(graph, at, live), child.stage) {
            (Status::Passed, _)
                if self
                    .winner
                    .as_ref()
                    .is_some_and(|(winner, _)| *winner == at) =>
            {
                msg!("graph.winner")
            }
            (_, Stage::Landed) => match &child.commit {
                Some(commit) => msg!("graph.landed", commit = format!("{commit:.7}")),
                None => msg!("graph.already_there"),
            },
            (Status::Running, Stage::Merging) => msg!("graph.merging"),
            (Status::Running, _) if child.returns > 0 => {
                msg!("graph.mending", count = child.returns)
            }
            (Status::Running, _) if !child.standing.doing.is_empty() => {
                Message::literal(&child.standing.doing)
            }
            (Status::Queued, Stage::Passed) => msg!("graph.waits_to_land"),
            (Status::Queued, _) => msg!("graph.goes_back"),
            (Status::Skipped, _) => msg!("graph.blocked"),
            (Status::Waiting, _) => msg!("board.needs_you"),
            (status, _) => Message::literal(status.label()),
        }
    }

    pub fn apply(&mut self, at: usize, event: &GraphEvent, is_race: bool) {
        let Some(child) = self.all.get_mut(at) else {
            return;
        };
        match event {
            GraphEvent::Started { run, base } => {
                child
                    .spent_before
                    .add(&std::mem::take(&mut child.standing).usage);
                child.run = Some(run.clone());
                child.base.clone_from(base);
                child.stage = Stage::Working;
            }
            GraphEvent::Resumed => child.stage = Stage::Working,
            GraphEvent::Seen(standing) => child.standing = standing.clone(),
            GraphEvent::Ended(account) => {
                child.end(account);
                if is_race && child.stage == Stage::Passed && !self.order.contains(&at) {
                    self.order.push(at);
                }
            }
            GraphEvent::Merging { onto } => {
                let earlier = child.merged.take().filter(|(commit, _)| commit == onto);
                child.merged = Some((onto.clone(), earlier.map_or(1, |(_, tries)| tries + 1)));
                child.stage = Stage::Merging;
            }
            GraphEvent::Clashed { files } => {
                child.reasons = vec![msg!("graph.conflict", files = text::listed(files))];
                child.stage = Stage::Red;
            }
            GraphEvent::SentBack => {
                child.returns += 1;
                child.merged = None;
                child.stage = Stage::Working;
            }
            GraphEvent::Refused { reason } => {
                child.reasons.push(reason.clone());
                child.stage = Stage::Stopped(Outcome::Failed);
            }
            GraphEvent::Landed { commit, .. } => {
                child.stage = Stage::Landed;
                child.commit.clone_from(commit);
                self.tip = commit.clone().or(self.tip.take());
                self.order.push(at);
            }
            GraphEvent::Crossed { of, holds } => {
                child.crossed.insert(*of, *holds);
            }
            GraphEvent::Chosen { why, proofs } => {
                self.winner = Some((at, why.clone()));
                self.gates = proofs.iter().map(|proof| proof.gate.clone()).collect();
            }
        }
    }

    /// Each child that stopped short gets another go, unless a race has its winner.
    pub fn resume(&mut self) {
        if self.winner.is_some() {
            return;
        }
        for child in &mut self.all {
            child.returns = 0;
            child.merged = None;
            if matches!(child.stage, Stage::Stopped(_)) {
                child.stage = Stage::Due;
            }
        }
    }
}
