//! Files that were committed encrypted, and would now be committed as plain text. That happens when
//! a file moves away from its filter, when the repository is locked, or when nobody encrypts it again.

use super::item::Item;
use crate::git::{Change, ChangeKind, Repo, Version};
use std::collections::{BTreeSet, HashMap};

type Blobs = HashMap<String, Vec<u8>>;

/// How git-crypt, transcrypt, Ansible Vault and age begin a file.
const STARTS: [&[u8]; 5] = [
    b"\0GITCRYPT\0",
    b"U2FsdGVkX1",
    b"$ANSIBLE_VAULT;",
    b"age-encryption.org/v1\n",
    b"-----BEGIN AGE ENCRYPTED FILE-----",
];
/// How SOPS begins a value.
const VALUE_START: &str = concat!("ENC[AES256", "_GCM,data:");
/// Each takes a run of its filter.
const DELETED_LIMIT: usize = 200;

fn is_encrypted(bytes: &[u8]) -> bool {
    STARTS.iter().any(|start| bytes.starts_with(start))
        || String::from_utf8_lossy(bytes).contains(VALUE_START)
}

fn bytes_of<'a>(version: Option<&Version>, blobs: &'a Blobs) -> Option<&'a [u8]> {
    blobs.get(&version?.id).map(Vec::as_slice)
}

fn lines_of(bytes: &[u8]) -> BTreeSet<&[u8]> {
    let lines = bytes.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
    lines.filter(|line| !line.is_empty()).collect()
}

/// An encrypted file that goes. git does not see that it has only moved.
pub(super) struct Deleted {
    pub path: String,
    /// Empty if no filter gives it.
    plain: Vec<u8>,
}

impl Deleted {
    /// Adds those among `items`, whose versions are in `blobs`.
    pub fn find(repo: &Repo, items: &[Item], blobs: &Blobs, found: &mut Vec<Self>) {
        for Item { change, .. } in items {
            if let (ChangeKind::Deleted, Some(old)) = (change.kind, &change.old)
                && found.len() < DELETED_LIMIT
                && bytes_of(Some(old), blobs).is_some_and(is_encrypted)
            {
                let plain = repo.smudged(change.path.as_ref(), old).ok();
                found.push(Self {
                    path: change.path.clone(),
                    plain: plain.filter(|it| !is_encrypted(it)).unwrap_or_default(),
                });
            }
        }
    }

    /// Whether `change` adds most of its lines, or `db.yml` for `db.yml.age`.
    pub fn is_exposed_by(&self, change: &Change, blobs: &Blobs) -> bool {
        let new = bytes_of(change.new.as_ref(), blobs);
        let Some(new) = new.filter(|it| change.kind == ChangeKind::Added && !is_encrypted(it))
        else {
            return false;
        };
        let own = lines_of(&self.plain);
        self.path
            .rsplit_once('.')
            .is_some_and(|(plain, _)| plain == change.path)
            || own.intersection(&lines_of(new)).count() * 2 > own.len()
    }
}

pub(super) fn is_decrypted(change: &Change, blobs: &Blobs) -> bool {
    bytes_of(change.old.as_ref(), blobs).is_some_and(is_encrypted)
        && bytes_of(change.new.as_ref(), blobs).is_some_and(|new| !is_encrypted(new))
}
