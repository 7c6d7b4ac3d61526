//! One change that can be put into a commit.

use crate::base::{Result, t};
use crate::git::{Change, ChangeKind, Edit, Repo, Tree, Version};
use std::collections::HashMap;
use std::path::PathBuf;

/// Why a change stays out of the commits until the user agrees. No model ever sees it.
#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Hold {
    Secret,
    Large,
    /// It cannot be told apart from edits that were there before the run.
    Mixed,
    /// It was ignored until an agent changed the rules.
    Ignored,
    /// It is no source, the user had not committed it, and an agent has moved it.
    Moved,
    /// The user has staged its removal and kept the file, as `git rm --cached` does.
    Untracked,
    /// An agent has written the mark that it was shown in the place of a secret.
    Masked,
    /// It was encrypted in the last commit, and no longer is.
    Decrypted,
    /// It is new, and an editor or a database keeps it beside another file.
    Working,
}

impl Hold {
    pub fn label(self) -> String {
        t!(match self {
            Hold::Secret => "commit.secret",
            Hold::Large => "commit.large",
            Hold::Masked => "commit.masked",
            Hold::Decrypted => "commit.decrypted",
            Hold::Working => "commit.working_file",
            Hold::Mixed => "commit.mixed",
            Hold::Ignored => "commit.was_ignored",
            Hold::Moved => "commit.moved",
            Hold::Untracked => "commit.untracked",
        })
    }
}

/// One file's change. A rename is one, so it stays in one commit.
#[derive(Debug, Clone)]
pub struct Item {
    pub change: Change,
    pub is_staged: bool,
    pub hold: Option<Hold>,
    /// Its content is no use to a model, or is secret although the change is not.
    pub is_opaque: bool,
    pub(super) edits: Vec<Edit>,
    /// What the index gets once it is committed.
    pub(super) restaged: Vec<Edit>,
    /// Too large to store before the user has agreed.
    pub(super) unstored: Option<PathBuf>,
}

impl Item {
    /// Every differing path is in exactly one of them, also one whose name is not UTF-8.
    pub(super) fn between(repo: &Repo, from: &Tree, to: &Tree) -> Result<Vec<Self>> {
        let mut unclaimed = EditsByName::new();
        for (path, _, new) in repo.changed_paths(from, to)? {
            let name = path.to_string_lossy().into_owned();
            unclaimed.entry(name).or_default().push((path, new));
        }
        let mut items = Vec::new();
        for change in repo.changes(from, to)? {
            let mut edits = Vec::new();
            if let Some(old_name) = &change.from {
                edits.extend(claim(&mut unclaimed, old_name, None));
            }
            edits.extend(claim(&mut unclaimed, &change.path, change.new.as_ref()));
            items.push(Self {
                change,
                is_staged: false,
                hold: None,
                is_opaque: false,
                restaged: edits.clone(),
                edits,
                unstored: None,
            });
        }
        Ok(items)
    }

    /// The index has it already.
    pub(super) fn staged(self) -> Self {
        Self {
            is_staged: true,
            restaged: Vec::new(),
            ..self
        }
    }

    /// An untracked file that is too large to store unasked.
    pub(super) fn large(file: PathBuf) -> Self {
        let change = Change {
            path: file.display().to_string(),
            kind: ChangeKind::Added,
            from: None,
            lines: None,
            old: None,
            new: None,
        };
        Self {
            change,
            is_staged: false,
            hold: Some(Hold::Large),
            is_opaque: true,
            edits: vec![(file.clone(), None)],
            restaged: Vec::new(),
            unstored: Some(file),
        }
    }
}

/// Several paths that are not UTF-8 may show as the same name.
type EditsByName = HashMap<String, Vec<Edit>>;

fn claim(edits: &mut EditsByName, name: &str, version: Option<&Version>) -> Option<Edit> {
    let named = edits.get_mut(name)?;
    let at = named.iter().position(|(_, new)| new.as_ref() == version)?;
    Some(named.remove(at))
}
