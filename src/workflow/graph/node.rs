//! What a parent is to run, and what a child knows of its parent.

use crate::config::Tailoring;
use crate::git::{Change, Tree};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Graph {
    pub nodes: Vec<Node>,
    /// How many children may work at once.
    pub jobs: usize,
    pub race: Option<Race>,
    /// Otherwise the run's request only lists the tasks, and no child needs it.
    pub has_request: bool,
    /// These two are for the children.
    pub blind_tests: bool,
    pub tailoring: Tailoring,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Race {
    Best,
    First,
}

/// A task, or an entrant.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Node {
    pub id: String,
    pub title: String,
    /// An entrant has the parent's request instead.
    pub prompt: String,
    pub workflow: String,
    /// By their places among the nodes.
    pub needs: Vec<usize>,
    pub criteria: Vec<String>,
    pub agent: Option<String>,
    pub model: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Parent {
    pub run: String,
    /// The child's id in it.
    pub node: String,
    /// What the child's agents are told of the larger work.
    pub context: String,
}

impl Parent {
    /// The approval with which a child lands although a commit would hold some of its files back.
    pub const HELD_BACK: &str = "held_back";
}

/// A run's work, as it is to be on another commit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Rebase {
    pub commit: String,
    /// That commit's.
    pub base: Tree,
    /// The worktree's files before, and after.
    pub from: Tree,
    pub tree: Tree,
    pub files: Vec<Change>,
    /// What the worker has to mend first. Without it, only the gates run again.
    pub note: String,
}

impl Graph {
    pub fn new(nodes: Vec<Node>, jobs: usize, race: Option<Race>) -> Self {
        Self {
            nodes,
            jobs,
            race,
            has_request: true,
            blind_tests: false,
            tailoring: Tailoring::default(),
        }
    }

    pub fn needs_of(&self, node: &Node) -> Vec<String> {
        let needed = node.needs.iter().filter_map(|at| self.nodes.get(*at));
        needed.map(|need| need.id.clone()).collect()
    }
}

/// For each node, the length of the longest chain of needs that leads to it. One that is in a
/// circle, or behind one, has none.
pub fn levels(nodes: &[Node]) -> Vec<Option<usize>> {
    let mut levels = vec![None; nodes.len()];
    loop {
        let mut has_moved = false;
        for (at, node) in nodes.iter().enumerate() {
            if levels[at].is_some() {
                continue;
            }
            levels[at] = node
                .needs
                .iter()
                .try_fold(0, |level, need| Some(level.max((*levels.get(*need)?)? + 1)));
            has_moved |= levels[at].is_some();
        }
        if !has_moved {
            return levels;
        }
    }
}
