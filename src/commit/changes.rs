//! What there is to commit. Each change is stored in git when it is gathered, so a later edit cannot slip into a commit.

use crate::git::{Change, ChangeKind, Edit, Repo, Tree, UNTRACKED_LIMIT, Version};
use crate::guard;
use crate::problem::Result;
use crate::sys::Secrets;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;

#[derive(Debug, Clone)]
pub enum Scope {
    Everything,
    Staged,
    /// What agents did to `paths` between two trees.
    Run {
        base: Tree,
        last: Tree,
        paths: BTreeSet<String>,
    },
}

/// Why a change stays out of the commits until the user agrees. No model ever sees it.
#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Hold {
    Secret,
    Large,
    /// It cannot be told apart from edits that were there before the run.
    Mixed,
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

#[derive(Debug, Clone)]
pub struct Changes {
    pub head: Option<String>,
    pub base: Tree,
    pub staged: Tree,
    /// The staged ones first.
    pub items: Vec<Item>,
}

impl Hold {
    pub fn label(self) -> String {
        crate::t!(match self {
            Hold::Secret => "commit.secret",
            Hold::Large => "commit.large",
            Hold::Mixed => "commit.mixed",
        })
    }
}

/// Every differing path is in exactly one of them, also one whose name is not UTF-8.
fn items(repo: &Repo, from: &Tree, to: &Tree, is_staged: bool) -> Result<Vec<Item>> {
    let mut by_name: HashMap<String, Vec<Edit>> = HashMap::new();
    for (path, _, new) in repo.changed_paths(from, to)? {
        by_name
            .entry(path.to_string_lossy().into_owned())
            .or_default()
            .push((path, new));
    }
    let item = |change: Change| {
        let mut take = |name: &String, version: Option<&Version>| {
            let same = by_name.get_mut(name)?;
            Some(same.remove(same.iter().position(|(_, own)| own.as_ref() == version)?))
        };
        let edits: Vec<Edit> = change
            .from
            .as_ref()
            .and_then(|old| take(old, None))
            .into_iter()
            .chain(take(&change.path, change.new.as_ref()))
            .collect();
        Item {
            restaged: if is_staged { Vec::new() } else { edits.clone() },
            edits,
            change,
            is_staged,
            hold: None,
            is_opaque: false,
            unstored: None,
        }
    };
    Ok(repo.changes(from, to)?.into_iter().map(item).collect())
}

/// `onto`, with what changed from `old` to `new`. The outer `None` if that conflicts.
fn carried(
    repo: &Repo,
    onto: Option<&Version>,
    old: Option<&Version>,
    new: Option<&Version>,
) -> Result<Option<Option<Version>>> {
    let all = match (onto, old, new) {
        _ if onto == old || onto == new => return Ok(Some(new.cloned())),
        (Some(onto), Some(old), Some(new)) => [onto, old, new],
        _ => return Ok(None),
    };
    let blobs = repo.blobs(
        all.iter().map(|version| version.id.as_str()),
        UNTRACKED_LIMIT,
    )?;
    let [Some(ours), Some(base), Some(theirs)] = all.map(|version| blobs.get(&version.id)) else {
        return Ok(None);
    };
    let mode = all[if all[0].mode == all[1].mode { 2 } else { 0 }]
        .mode
        .clone();
    repo.merged(ours, base, theirs)?
        .map(|merged| {
            Ok(Some(Version {
                mode,
                id: repo.store(&merged)?,
            }))
        })
        .transpose()
}

impl Changes {
    pub fn gather(repo: &Repo, scope: &Scope, secrets: &Secrets) -> Result<Self> {
        repo.refuse_unfinished()?;
        let head = repo.head().ok();
        let mut changes = Self {
            base: repo.tree_before("HEAD", 0)?,
            staged: repo.staged_tree()?,
            head,
            items: Vec::new(),
        };
        match scope {
            Scope::Run { base, last, paths } => changes.take_run(repo, base, last, paths)?,
            _ => changes.items = items(repo, &changes.base, &changes.staged, true)?,
        }
        if let Scope::Everything = scope {
            let (work, large) = repo.addable_tree()?;
            changes
                .items
                .extend(items(repo, &changes.staged, &work, false)?);
            changes.items.extend(large.into_iter().map(|file| {
                let change = Change {
                    path: file.display().to_string(),
                    kind: ChangeKind::Added,
                    from: None,
                    lines: None,
                    old: None,
                    new: None,
                };
                let (edits, restaged) = (vec![(file.clone(), None)], Vec::new());
                Item {
                    change,
                    is_staged: false,
                    hold: Some(Hold::Large),
                    is_opaque: true,
                    edits,
                    restaged,
                    unstored: Some(file),
                }
            }));
        }
        changes.screen(repo, secrets).map(|()| changes)
    }

    /// The run's changes are carried onto HEAD and onto the index, so that what was staged or dirty before stays so.
    fn take_run(
        &mut self,
        repo: &Repo,
        base: &Tree,
        last: &Tree,
        paths: &BTreeSet<String>,
    ) -> Result<()> {
        let (committed, staged) = (repo.listing(&self.base)?, repo.listing(&self.staged)?);
        let (mut edits, mut restaged, mut mixed) = (Vec::new(), BTreeMap::new(), BTreeSet::new());
        for (path, old, new) in repo
            .changed_paths(base, last)?
            .into_iter()
            .filter(|(path, ..)| paths.contains(path.to_string_lossy().as_ref()))
        {
            let [in_head, in_index] =
                [&committed, &staged].map(|files| files.get(&path).map(|(version, _)| version));
            let alone = carried(repo, in_head, old.as_ref(), new.as_ref())?;
            let with_staged = alone
                .as_ref()
                .map(|alone| carried(repo, in_index, in_head, alone.as_ref()))
                .transpose()?
                .flatten();
            // An agent may have staged its own work.
            let both = alone.zip(with_staged.or((in_index == new.as_ref()).then(|| new.clone())));
            mixed.extend(both.is_none().then(|| path.clone()));
            let (version, for_index) = both.unwrap_or((new.clone(), new));
            restaged.insert(path.clone(), for_index);
            edits.push((path, version));
        }
        self.items = items(
            repo,
            &self.base,
            &repo.tree_with(&self.base, edits.iter())?,
            false,
        )?;
        for item in &mut self.items {
            item.restaged = item
                .edits
                .iter()
                .filter_map(|(path, _)| restaged.remove_entry(path))
                .collect();
            item.hold = item
                .edits
                .iter()
                .any(|(path, _)| mixed.contains(path))
                .then_some(Hold::Mixed);
        }
        Ok(())
    }

    fn screen(&mut self, repo: &Repo, secrets: &Secrets) -> Result<()> {
        // What was in a secret file stays secret under another name.
        let named = self.items.iter().filter(|item| {
            item.change
                .paths()
                .any(|path| guard::secrets::is_secret_file(path))
        });
        let moved = repo.blobs(
            named
                .filter(|item| item.change.kind != ChangeKind::Modified)
                .filter_map(|item| Some(item.change.old.as_ref()?.id.as_str())),
            UNTRACKED_LIMIT,
        )?;
        let moved: Vec<_> = moved
            .values()
            .map(|bytes| String::from_utf8_lossy(bytes))
            .collect();
        let moved: BTreeSet<&str> = moved
            .iter()
            .flat_map(|text| text.lines())
            .filter(|line| line.len() > 8)
            .collect();
        for batch in self.items.chunks_mut(200) {
            let versions = batch
                .iter()
                .flat_map(|item| [&item.change.old, &item.change.new])
                .flatten();
            let blobs = repo.blobs(versions.map(|version| version.id.as_str()), UNTRACKED_LIMIT)?;
            for Item {
                change,
                hold,
                is_opaque,
                ..
            } in batch
            {
                let text = |version: &Option<Version>| {
                    version
                        .as_ref()
                        .and_then(|own| blobs.get(&own.id))
                        .map(|bytes| String::from_utf8_lossy(bytes))
                };
                let (old, new) = (text(&change.old).unwrap_or_default(), text(&change.new));
                let is_secret = |line: &&str| {
                    secrets.are_in(line)
                        || moved.contains(line)
                        || guard::secrets::holds_token(line)
                };
                let (had, is_named) = (
                    old.lines().filter(is_secret).collect::<BTreeSet<_>>(),
                    change
                        .paths()
                        .any(|path| guard::secrets::is_secret_file(path)),
                );
                let adds_secret = new
                    .iter()
                    .flat_map(|new| new.lines())
                    .filter(is_secret)
                    .any(|line| !had.contains(line));
                let is_large =
                    new.is_none() && change.new.as_ref().is_some_and(|new| !new.is_submodule());
                *is_opaque |= is_named
                    || is_large
                    || !had.is_empty()
                    || crate::review::generated::by_name(&change.path);
                *hold = match change.new != change.old && change.new.is_some() {
                    true if is_named || adds_secret => Some(Hold::Secret),
                    true if is_large => Some(Hold::Large),
                    _ => *hold,
                };
            }
        }
        Ok(())
    }

    /// The same for the same changes.
    pub fn fingerprint(&self, intent: &str) -> String {
        use sha2::Digest;
        let each: Vec<_> = self
            .items
            .iter()
            .map(|item| (&item.change, item.is_staged))
            .collect();
        format!(
            "{:x}",
            sha2::Sha256::digest(serde_json::json!([self.head, each, intent]).to_string())
        )
    }
}
