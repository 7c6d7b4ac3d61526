//! Files that change while a reviewer reads or the final gates run, told from what test commands leave behind.

use super::driver::Driver;
use crate::git::{Change, Tree};
use crate::problem::Result;
use crate::proof::Language;
use crate::workflow::engine::Input;

impl Driver {
    /// Without those that may be a test command's: untracked, no source code, and not an agent's work.
    async fn beyond_litter(&self, paths: Vec<String>) -> Result<Vec<String>> {
        if paths.is_empty() {
            return Ok(paths);
        }
        let asked = paths.clone();
        let tracked = self
            .git(move |repo, _| repo.is_tracked(&asked))
            .await?
            .unwrap_or_default();
        let counts = |(path, is_tracked): &(String, bool)| {
            *is_tracked || Language::of(path).is_some() || self.run().touched.paths.contains(path)
        };
        Ok(paths
            .into_iter()
            .zip(tracked)
            .filter(counts)
            .map(|(path, _)| path)
            .collect())
    }

    async fn moved(&self, from: Tree, to: Tree) -> Result<Vec<String>> {
        let changed = self
            .git(move |repo, _| repo.changed_paths(&from, &to))
            .await?
            .unwrap_or_default();
        Ok(changed
            .into_iter()
            .map(|(path, ..)| path.display().to_string())
            .collect())
    }

    /// What voids the review that began at `before`. A reviewer may run the tests, and so rewrite what the gates wrote.
    pub(super) async fn changed_under_review(
        &self,
        before: &Tree,
        changes: &[Change],
    ) -> Result<Vec<String>> {
        let Some(checked) = self
            .run()
            .evidence
            .checked
            .clone()
            .filter(|_| !changes.is_empty())
        else {
            return Ok(changes.iter().map(|change| change.path.clone()).collect());
        };
        let by_gates = self.moved(checked, before.clone()).await?;
        let (again, new): (Vec<_>, Vec<_>) = changes
            .iter()
            .map(|change| change.path.clone())
            .partition(|path| by_gates.contains(path));
        Ok([new, self.beyond_litter(again).await?].concat())
    }

    /// Seals the tree as the final gates left it, unless it is no longer the one that they judged.
    pub(super) async fn after_final_gates(&self, judged: Tree) -> Result<Input> {
        let now = self
            .snapshot()
            .await?
            .map_or(judged.clone(), |snapshot| snapshot.tree);
        let shifted = self
            .beyond_litter(self.moved(judged, now.clone()).await?)
            .await?;
        Ok(if shifted.is_empty() {
            Input::Sealed(now)
        } else {
            Input::Shifted(shifted)
        })
    }
}
