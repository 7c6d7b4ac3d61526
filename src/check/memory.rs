//! What checks keep from one call to the next, so that nothing is found out twice.

use super::known::Known;
use super::site::Site;
use crate::base::{Message, Result};
use crate::evidence::new_code::{NewCode, Tally};
use crate::evidence::timings::Figure;
use crate::git::{Repo, Tree};
use crate::sys::blocking;
use crate::workflow::{Touched, blind};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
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
    pub tally: Option<Tally>,
}

#[derive(Default)]
pub struct Memory {
    /// With the work and the tree that it was read from.
    code: Option<(Touched, Tree, Arc<NewCode>)>,
    pub(super) probed: Option<Probed>,
    /// With the digest of the code that they ran on.
    pub(super) blind: Option<(String, blind::Results)>,
    /// With the digest of the code that no test needs, or that one does.
    pub(super) is_needless: Option<(String, bool)>,
    /// By the digest of the code, and the command.
    pub(super) figures: BTreeMap<(String, String), Vec<Figure>>,
    /// By the tree and the command.
    pub(super) trials: BTreeMap<(Tree, String), Trial>,
    /// The test command fails with our hooks, and passes without them.
    pub(super) needs_no_hooks: bool,
    /// Files that a command writes each time, and leaves as they were.
    pub(super) rewritten: BTreeSet<String>,
}

impl Memory {
    pub fn forget_blind_tests(&mut self) {
        self.blind = None;
    }

    /// The work's code as it stands. `None` outside git.
    pub(super) async fn new_code(
        &mut self,
        site: &Site,
        known: &Known,
    ) -> Result<Option<Arc<NewCode>>> {
        match (&site.project.repo, &site.tree) {
            (Some(repo), Some(now)) => self.code_of(repo, &known.work, now).await.map(Some),
            _ => Ok(None),
        }
    }

    pub async fn code_of(
        &mut self,
        repo: &Repo,
        work: &Touched,
        now: &Tree,
    ) -> Result<Arc<NewCode>> {
        if let Some((read, tree, code)) = &self.code
            && (read, tree) == (work, now)
        {
            return Ok(code.clone());
        }
        let repo = repo.clone();
        let work = work.clone();
        let now = now.clone();
        let reading = blocking(move || {
            let code =
                NewCode::between(&repo, work.base.as_ref().unwrap_or(&now), &now, &work.paths)?;
            Ok((work, now, Arc::new(code)))
        });
        let (.., code) = self.code.insert(reading.await?);
        Ok(code.clone())
    }
}
