//! Keeping secrets and very large files out of commits, and away from the model.

use super::encrypted::{self, Deleted};
use super::item::{Hold, Item};
use crate::base::Result;
use crate::base::secret_text::{MARK, holds_token, sets_password};
use crate::git::secret_paths::{is_agents_settings, is_secret_path};
use crate::git::working_files::is_working_file;
use crate::git::{Change, ChangeKind, Repo, UNTRACKED_LIMIT, Version};
use crate::guard::secrets::masked;
use crate::review::generated;
use crate::sys::Secrets;
use std::collections::{BTreeSet, HashMap};
use std::path::Path;

/// So many files are in memory at once.
const BATCH: usize = 200;

/// Sets each item's `hold` and `is_opaque`.
pub fn screen(repo: &Repo, items: &mut [Item], secrets: &Secrets) -> Result<()> {
    let moved = lines_of_moved_secrets(repo, items)?;
    let secrets = secrets.and(repo.real_secret_values());
    let is_secret = |line: &str| secrets.are_in(line) || moved.contains(line) || holds_token(line);
    let withheld = repo.withheld()?;
    let mut deleted = Vec::new();
    for batch in items.chunks_mut(BATCH) {
        let blobs = blobs_of(repo, batch.iter().map(|item| &item.change))?;
        Deleted::find(repo, batch, &blobs, &mut deleted);
        for item in batch {
            let has_keys = is_agents_settings(Path::new(&item.change.path));
            screen_item(item, &blobs, |line| {
                is_secret(line) || (has_keys && sets_password(line))
            });
            if encrypted::is_decrypted(&item.change, &blobs) {
                item.hold = Some(Hold::Decrypted);
            }
            if gains_mark(&item.change, &blobs) {
                item.hold.get_or_insert(Hold::Masked);
            }
            let is_new = item.change.kind != ChangeKind::Modified && item.change.new.is_some();
            if is_new && is_working_file(Path::new(&item.change.path)) {
                item.hold.get_or_insert(Hold::Working);
            }
            if is_new && withheld.covers(Path::new(&item.change.path)) {
                item.hold.get_or_insert(Hold::Ignored);
            }
        }
    }
    hold_moved_plain_text(repo, items, &deleted)
}

fn blobs_of<'a>(
    repo: &Repo,
    changes: impl Iterator<Item = &'a Change>,
) -> Result<HashMap<String, Vec<u8>>> {
    let versions = changes.flat_map(Change::versions);
    repo.blobs(versions.map(|version| version.id.as_str()), UNTRACKED_LIMIT)
}

/// The deletion stays behind too, or the next commit would see only an ordinary new file.
fn hold_moved_plain_text(repo: &Repo, items: &mut [Item], deleted: &[Deleted]) -> Result<()> {
    if deleted.is_empty() {
        return Ok(());
    }
    let mut held = BTreeSet::new();
    let mut added: Vec<&Change> = items.iter().map(|item| &item.change).collect();
    added.retain(|change| change.kind == ChangeKind::Added);
    for batch in added.chunks(BATCH) {
        let blobs = blobs_of(repo, batch.iter().copied())?;
        for change in batch {
            for gone in deleted.iter().filter(|it| it.is_exposed_by(change, &blobs)) {
                held.extend([gone.path.clone(), change.path.clone()]);
            }
        }
    }
    for item in items.iter_mut().filter(|it| held.contains(&it.change.path)) {
        item.hold = Some(Hold::Decrypted);
    }
    Ok(())
}

/// The files of a commit that has been made already.
pub struct Screened {
    pub files: Vec<String>,
    /// Those that are likely secrets, or too large.
    pub held: Vec<String>,
}

pub fn screen_commit(repo: &Repo, commit: &str, secrets: &Secrets) -> Result<Screened> {
    let before = repo.tree_before(commit, 1)?;
    let mut items = Item::between(repo, &before, &repo.tree_of(commit)?)?;
    screen(repo, &mut items, secrets)?;
    let path = |item: &Item| item.change.path.clone();
    let is_held = |item: &&Item| {
        matches!(
            item.hold,
            Some(Hold::Secret | Hold::Decrypted | Hold::Large)
        )
    };
    Ok(Screened {
        files: items.iter().map(path).collect(),
        held: items.iter().filter(is_held).map(path).collect(),
    })
}

fn gains_mark(change: &Change, blobs: &HashMap<String, Vec<u8>>) -> bool {
    let has_mark = |version: &Option<Version>| {
        let bytes = version.as_ref().and_then(|version| blobs.get(&version.id));
        bytes.is_some_and(|bytes| String::from_utf8_lossy(bytes).contains(MARK))
    };
    has_mark(&change.new) && !has_mark(&change.old)
}

fn has_secret_name(change: &Change) -> bool {
    change.paths().any(|path| is_secret_path(path.as_ref()))
}

/// Projects commit an `.npmrc` for its settings. npm takes a login only from a key that begins with
/// `_` or with a registry's `//`, from `key`, or from an address.
fn adds_only_npm_settings(change: &Change, blobs: &HashMap<String, Vec<u8>>) -> bool {
    let text = |version: &Option<Version>| {
        let bytes = blobs.get(&version.as_ref()?.id)?;
        Some(String::from_utf8_lossy(bytes))
    };
    if change.kind != ChangeKind::Modified || change.folder_and_name().1 != ".npmrc" {
        return false;
    }
    let (Some(old), Some(new)) = (text(&change.old), text(&change.new)) else {
        return false;
    };
    let is_setting = |line: &str| {
        let (name, value) = line.split_once('=').unwrap_or((line, ""));
        !name.contains(['_', '/']) && !value.contains('@') && masked(line) == line
    };
    let old: BTreeSet<&str> = old.lines().collect();
    new.lines()
        .all(|line| old.contains(line) || is_setting(line))
}

/// What was in a secret file stays secret under another name.
fn lines_of_moved_secrets(repo: &Repo, items: &[Item]) -> Result<BTreeSet<String>> {
    let mut ids = Vec::new();
    for Item { change, .. } in items {
        if let Some(old) = &change.old
            && change.kind != ChangeKind::Modified
            && has_secret_name(change)
        {
            ids.push(old.id.as_str());
        }
    }
    let mut lines = BTreeSet::new();
    for bytes in repo.blobs(ids.into_iter(), UNTRACKED_LIMIT)?.values() {
        let text = String::from_utf8_lossy(bytes);
        lines.extend(text.lines().filter(|line| line.len() > 8).map(String::from));
    }
    Ok(lines)
}

/// `blobs` lacks the versions that are too large.
fn screen_item(
    item: &mut Item,
    blobs: &HashMap<String, Vec<u8>>,
    is_secret: impl Fn(&str) -> bool,
) {
    let secret_lines = |version: Option<&Version>| -> BTreeSet<String> {
        let Some(bytes) = version.and_then(|version| blobs.get(&version.id)) else {
            return BTreeSet::new();
        };
        let text = String::from_utf8_lossy(bytes);
        text.lines()
            .filter(|line| is_secret(line))
            .map(String::from)
            .collect()
    };
    let change = &item.change;
    let old_secrets = secret_lines(change.old.as_ref());
    let adds_secret = !secret_lines(change.new.as_ref()).is_subset(&old_secrets);
    let is_named = has_secret_name(change);
    let is_large = change
        .new
        .as_ref()
        .is_some_and(|new| !new.is_submodule() && !blobs.contains_key(&new.id));
    if is_named || is_large || !old_secrets.is_empty() || generated::by_name(&change.path) {
        item.is_opaque = true;
    }
    let stores_content = change.new.is_some() && change.new != change.old;
    let may_hold_secret = is_named
        && !adds_only_npm_settings(change, blobs)
        && !encrypted::is_encrypted_again(change, blobs);
    if stores_content && (may_hold_secret || adds_secret) {
        item.hold = Some(Hold::Secret);
    } else if stores_content && is_large {
        item.hold = Some(Hold::Large);
    }
}
