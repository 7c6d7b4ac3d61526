//! What checks keep from one call to the next, so that nothing is found out twice.

use crate::base::Message;
use crate::evidence::new_code::Mutation;
use crate::git::Tree;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

/// How the tests fared on a tree that mixes one side's tests with the other's code.
#[derive(Clone)]
pub(super) enum Trial {
    Passes,
    /// Twice, while the tree as it is passes in the same place. Each test comes with its output;
    /// by an exit code there is one, with no name.
    Fails(Vec<(String, String)>),
    /// A build error, a missing package or a timeout kept them from running.
    NeverRan(Message),
    /// Even the tree as it is fails there.
    Unusable(Message),
}

/// What a run with probes showed of the work's code.
pub(super) struct Probed {
    /// Of that code.
    pub digest: String,
    /// The numbers of the statements that ran.
    pub ran: BTreeSet<usize>,
    /// Why the tests did not go as they do without probes.
    pub failure: Option<Message>,
    pub took: Duration,
    pub mutation: Option<Mutation>,
}

#[derive(Default)]
pub struct Memory {
    pub(super) probed: Option<Probed>,
    /// By the tree and the command.
    pub(super) trials: BTreeMap<(Tree, String), Trial>,
    /// The test command fails with our hooks, and passes without them.
    pub(super) needs_no_hooks: bool,
    /// Files that a command writes each time, and leaves as they were.
    pub(super) rewritten: BTreeSet<String>,
}
