//! Files that were committed encrypted, and would now be committed as plain text. That happens when
//! a file moves away from its filter, when the repository is locked, or when nobody encrypts it again.

use super::item::Item;
use crate::base::Result;
use crate::git::{Change, ChangeKind, Repo, UNTRACKED_LIMIT, Version};
use std::collections::{BTreeSet, HashMap};

/// How git-crypt, transcrypt, Ansible Vault and age begin a file.
const STARTS: [&[u8]; 5] = [
    b"\0GITCRYPT\0",
    b"U2FsdGVkX1",
    b"$ANSIBLE_VAULT;",
    b"age-encryption.org/v1\n",
    b"-----BEGIN AGE ENCRYPTED FILE-----",
];

fn is_encrypted(version: Option<&Version>, blobs: &HashMap<String, Vec<u8>>) -> bool {
    let bytes = version.and_then(|version| blobs.get(&version.id));
    bytes.is_some_and(|bytes| STARTS.iter().any(|start| bytes.starts_with(start)))
}

/// The names of the encrypted files that the `items` delete. git does not see such a file's move.
pub(super) fn deleted_names(repo: &Repo, items: &[Item], batch: usize) -> Result<BTreeSet<String>> {
    let of_kind = |kind| {
        items
            .iter()
            .map(|it| &it.change)
            .filter(move |it| it.kind == kind)
    };
    let added: BTreeSet<&str> = of_kind(ChangeKind::Added).map(name_of).collect();
    let moved: Vec<&Change> = of_kind(ChangeKind::Deleted)
        .filter(|change| added.contains(name_of(change)))
        .collect();
    let mut names = BTreeSet::new();
    for changes in moved.chunks(batch) {
        let versions = changes.iter().flat_map(|change| &change.old);
        let blobs = repo.blobs(versions.map(|version| version.id.as_str()), UNTRACKED_LIMIT)?;
        let encrypted = changes
            .iter()
            .filter(|it| is_encrypted(it.old.as_ref(), &blobs));
        names.extend(encrypted.map(|change| name_of(change).to_owned()));
    }
    Ok(names)
}

fn name_of(change: &Change) -> &str {
    change.folder_and_name().1
}

/// `blobs` has the change's versions, and `deleted` is from [`deleted_names`].
pub(super) fn is_exposed(
    change: &Change,
    blobs: &HashMap<String, Vec<u8>>,
    deleted: &BTreeSet<String>,
) -> bool {
    let was_encrypted = is_encrypted(change.old.as_ref(), blobs)
        || (change.kind == ChangeKind::Added && deleted.contains(name_of(change)));
    was_encrypted && change.new.is_some() && !is_encrypted(change.new.as_ref(), blobs)
}
