//! Where a check takes place.

use super::place::Place;
use super::reports::Reports;
use crate::base::Result;
use crate::git::{Repo, Snapshot, Tree};
use crate::project::Project;
use crate::project::transcript::Recorder;
use crate::protocol::TranscriptItem;
use crate::sys::blocking;
use crate::sys::process::Launch;
use std::path::PathBuf;
use tokio_util::sync::CancellationToken;

pub struct Site {
    /// At work in the folder that is checked.
    pub project: Project,
    /// The files that are in it. Absent outside git.
    pub tree: Option<Tree>,
    /// The files as the latest command left them.
    pub seen: Option<Snapshot>,
    /// The name under which git keeps the trees that a check makes.
    pub keeper: String,
    /// The folder and the environment that a command starts with.
    pub launch: Launch,
    pub time_limit_ms: u64,
    /// Takes all that the commands print.
    pub log: Recorder,
    pub reports: Reports,
    pub cancel: CancellationToken,
}

impl Site {
    pub(super) fn place(&self) -> Place {
        Place {
            launch: self.launch.clone(),
            trees: self.project.trees(),
        }
    }

    pub(super) async fn scratch_copy(&self, tree: Tree) -> Result<Place> {
        self.copy_in(tree, self.project.scratch()?).await
    }

    /// Beside the scratch copy, for a check that needs two trees at once.
    pub(super) async fn second_copy(&self, tree: Tree) -> Result<Place> {
        self.copy_in(tree, self.project.scratch()?.join(".second"))
            .await
    }

    async fn copy_in(&self, tree: Tree, folder: PathBuf) -> Result<Place> {
        let launch = self.launch.clone();
        let copy = self
            .git(move |repo| repo.check_out_in(&tree, &folder, &launch))
            .await?;
        Ok(self.place().in_copy(&copy))
    }

    /// Tells whoever reads the log what runs next.
    pub async fn announce(&mut self, what: &str) {
        self.log
            .record(TranscriptItem::Output(format!("\n# {what}\n")))
            .await;
    }
    /// Runs `work` with the repository, away from the tasks that stream output.
    pub async fn git<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Repo) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let repo = self.project.git()?.clone();
        blocking(move || work(&repo)).await
    }
}
