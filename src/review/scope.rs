//! What is being reviewed, and all that the pane needs to show it.

use super::Note;
use super::proof::Proof;
use crate::base::{t, text};
use crate::git::{Change, Tree};
use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

#[derive(Debug, Clone, Default, PartialEq)]
pub enum Scope {
    Run(String),
    /// A step or a round, as a run's activities.
    Turns {
        run: String,
        activities: Range<usize>,
        title: String,
    },
    SinceLooked,
    #[default]
    Uncommitted,
    Commit(String),
    Last(u32),
    /// HEAD against where it left this branch.
    Branch(String),
    /// Each file in a folder, or one file, as it stands. The path counts from the project's root.
    Files(String),
    /// A plan or a PRD, by its path, with the run that it belongs to.
    Document(String, Option<String>),
}

#[derive(Debug, Clone, Default)]
pub struct Sheet {
    pub scope: Scope,
    pub title: String,
    /// What the files' paths start from.
    pub root: PathBuf,
    pub trees: Option<(Tree, Tree)>,
    pub files: Vec<Change>,
    /// Untracked files that are too large for a snapshot.
    pub left_out: Vec<String>,
    pub document: Option<Arc<str>>,
    /// Their lines count in the files as they are shown.
    pub notes: Vec<Note>,
    pub viewed: BTreeSet<String>,
    pub proof: Proof,
    /// The reviewer's, or why there is nothing to show.
    pub summary: String,
    /// What the findings of a standalone review are filed under.
    pub key: String,
}

impl Scope {
    pub fn run(&self) -> Option<&str> {
        match self {
            Scope::Run(run) | Scope::Turns { run, .. } => Some(run),
            Scope::Document(_, run) => run.as_deref(),
            _ => None,
        }
    }

    /// `3`, `main...`, `HEAD~2`, or nothing for uncommitted work.
    pub fn parse(typed: &str) -> Self {
        match typed.trim() {
            "" => Scope::Uncommitted,
            count if let Ok(count @ 1..1000) = count.parse() => Scope::Last(count),
            range if let Some(base) = range.trim_end_matches("HEAD").strip_suffix("..") => {
                Scope::Branch(base.trim_end_matches('.').to_owned())
            }
            file if file.ends_with(".md") => {
                Scope::Document(file.trim_start_matches('@').to_owned(), None)
            }
            revision => Scope::Commit(revision.to_owned()),
        }
    }
}

impl Sheet {
    pub fn left_out_line(&self) -> String {
        let paths = text::listed(&self.left_out);
        if paths.is_empty() {
            paths
        } else {
            t!("review.untracked_out", files = paths)
        }
    }

    /// Reviewers write paths from the project's root, from `./`, from `/`, or as the diff has them.
    pub fn file_named(&self, name: &str) -> Option<&Change> {
        let name = name.trim_start_matches("./");
        let is_end = |whole: &str, end: &str| {
            whole
                .strip_suffix(end)
                .is_some_and(|start| start.ends_with('/'))
        };
        let exact = self
            .files
            .iter()
            .find(|change| change.paths().any(|path| path == name));
        let is_prefixed = name.starts_with('/') || name.starts_with("b/");
        exact.or_else(|| {
            self.files
                .iter()
                .filter(|change| is_prefixed && is_end(name, &change.path))
                .max_by_key(|change| change.path.len())
        })
    }
}
