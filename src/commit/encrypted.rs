//! Files that were committed encrypted, and would now be committed as plain text. That happens when
//! a file moves away from its filter, when the repository is locked, or when nobody encrypts it again.

use super::item::Item;
use crate::base::secret_text::SOPS_VALUE;
use crate::git::secret_paths::is_secret_path;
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
const SOPS_ENDINGS: [&str; 5] = [".yaml", ".yml", ".json", ".env", ".ini"];
/// Each takes a run of its filter.
const DELETED_LIMIT: usize = 200;

/// A document or a test may only quote what SOPS writes.
fn is_encrypted(path: &str, bytes: &[u8]) -> bool {
    let has_settings =
        SOPS_ENDINGS.iter().any(|ending| path.ends_with(ending)) || is_secret_path(path.as_ref());
    STARTS.iter().any(|start| bytes.starts_with(start))
        || (has_settings && String::from_utf8_lossy(bytes).contains(SOPS_VALUE))
}

/// A file such as `{}` has nothing to give away.
fn is_plain_text(path: &str, bytes: &[u8]) -> bool {
    bytes
        .iter()
        .any(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii())
        && !is_encrypted(path, bytes)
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
                && bytes_of(Some(old), blobs).is_some_and(|it| is_encrypted(&change.path, it))
            {
                let plain = repo.smudged(change.path.as_ref(), old).ok();
                found.push(Self {
                    path: change.path.clone(),
                    plain: plain
                        .filter(|it| is_plain_text(&change.path, it))
                        .unwrap_or_default(),
                });
            }
        }
    }

    /// Whether the file that `change` adds has most of its lines, or is `db.yml` for `db.yml.age`.
    pub fn is_exposed_by(&self, change: &Change, blobs: &Blobs) -> bool {
        let new = bytes_of(change.new.as_ref(), blobs);
        let Some(new) = new.filter(|it| is_plain_text(&change.path, it)) else {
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
    bytes_of(change.old.as_ref(), blobs).is_some_and(|it| is_encrypted(&change.path, it))
        && bytes_of(change.new.as_ref(), blobs).is_some_and(|new| is_plain_text(&change.path, new))
}

/// An encrypted value, a line with no value, or one of the notes that SOPS keeps in the file.
fn is_written_by_sops(line: &[u8]) -> bool {
    const NOTES: [&str; 4] = ["enc", "created_at", "lastmodified", "version"];
    let line = String::from_utf8_lossy(line);
    let Some((name, value)) = line.split_once(['=', ':']) else {
        // The encrypted key has such lines, and so has a list or a comment.
        return !line.starts_with("- ") && !line.starts_with(['#', '"']);
    };
    let name = name.trim_matches(['-', ' ', '"']);
    line.contains(SOPS_VALUE)
        || !value.contains(char::is_alphanumeric)
        || name.starts_with("sops_")
        || NOTES.contains(&name)
}

/// The file was encrypted, and gains nothing that is not.
pub(super) fn is_encrypted_again(change: &Change, blobs: &Blobs) -> bool {
    let [Some(old), Some(new)] = [&change.old, &change.new].map(|it| bytes_of(it.as_ref(), blobs))
    else {
        return false;
    };
    let is_whole = STARTS.iter().any(|start| new.starts_with(start));
    let added = &lines_of(new) - &lines_of(old);
    is_encrypted(&change.path, old)
        && is_encrypted(&change.path, new)
        && (is_whole || added.into_iter().all(is_written_by_sops))
}
