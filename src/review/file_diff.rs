//! One changed file, loaded from the repository to be shown.

use super::diff::{Side, TextDiff};
use super::generated;
use crate::base::{Result, secret_text, t, text};
use crate::git::secret_paths::is_secret_path;
use crate::git::{Change, Repo, Version};
use crate::sys::Secrets;
use crate::sys::files::MIB;
use std::collections::HashMap;
use std::path::Path;

/// Larger files are listed but not loaded.
pub const FILE_LIMIT: usize = 2 * MIB;

#[derive(Debug, Clone, PartialEq)]
pub enum DiffBody {
    Text(TextDiff),
    /// With the two sizes.
    Binary(usize, usize),
    Submodule,
    TooLarge,
}

#[derive(Debug, Clone, PartialEq)]
pub struct FileDiff {
    pub change: Change,
    pub body: DiffBody,
    pub is_generated: bool,
}

impl DiffBody {
    /// `blobs` lacks the versions that are too large.
    fn of(
        change: &Change,
        blobs: &HashMap<String, Vec<u8>>,
        hide: impl Fn(&str) -> String,
    ) -> Self {
        if change.versions().any(Version::is_submodule) {
            return Self::Submodule;
        }
        let bytes = |version: &Option<Version>| match version {
            Some(version) => blobs.get(&version.id).map(Vec::as_slice),
            None => Some(&[][..]),
        };
        let (Some(old), Some(new)) = (bytes(&change.old), bytes(&change.new)) else {
            return Self::TooLarge;
        };
        if old.contains(&0) || new.contains(&0) {
            return Self::Binary(old.len(), new.len());
        }
        let old = String::from_utf8_lossy(old);
        let new = String::from_utf8_lossy(new);
        Self::Text(TextDiff::hiding(&old, &new, hide))
    }
}

impl FileDiff {
    pub fn load(repo: &Repo, change: Change, secrets: &Secrets) -> Result<Self> {
        Ok(Self::load_all(repo, &[change], |_, text| secrets.hide(text.to_owned()))?.remove(0))
    }

    /// For a model or a report, which must not get what a commit would hold back as a secret.
    pub fn load_to_share(repo: &Repo, changes: &[Change], secrets: &Secrets) -> Result<Vec<Self>> {
        Self::load_all(repo, changes, |change, text| {
            let is_named = change.paths().any(|path| is_secret_path(Path::new(path)));
            secrets.hide(secret_text::shareable(text, is_named))
        })
    }

    fn load_all(
        repo: &Repo,
        changes: &[Change],
        hide: impl Fn(&Change, &str) -> String,
    ) -> Result<Vec<Self>> {
        let ids = changes
            .iter()
            .flat_map(Change::versions)
            .filter(|version| !version.is_submodule())
            .map(|version| version.id.as_str());
        let blobs = repo.blobs(ids, FILE_LIMIT)?;
        let marked = repo.marked_generated(changes.iter().map(|change| Path::new(&change.path)))?;
        let mut diffs = Vec::new();
        for change in changes {
            let body = DiffBody::of(change, &blobs, |text| hide(change, text));
            let says_so = matches!(&body, DiffBody::Text(diff) if generated::says_so(&diff.new));
            let is_generated = says_so
                || generated::by_name(&change.path)
                || marked.contains(Path::new(&change.path));
            diffs.push(Self {
                change: change.clone(),
                body,
                is_generated,
            });
        }
        Ok(diffs)
    }

    /// What its lines do not show.
    pub fn remarks(&self) -> Vec<String> {
        let Change { old, new, from, .. } = &self.change;
        let mut remarks = Vec::new();
        if let Some(from) = from {
            remarks.push(t!("review.renamed", from = text::one_line(from)));
        }
        if let (Some(old), Some(new)) = (old, new)
            && old.mode != new.mode
        {
            remarks.push(t!("review.mode", old = old.mode, new = new.mode));
        }
        if new.as_ref().is_some_and(Version::is_link) {
            remarks.push(t!("review.link"));
        }
        remarks.extend(self.remark_on_body());
        remarks
    }

    fn remark_on_body(&self) -> Option<String> {
        let commit = |version: &Option<Version>| match version {
            Some(version) => format!("{:.10}", version.id),
            None => "–".to_owned(),
        };
        let remark = match &self.body {
            DiffBody::Binary(old, new) => t!("review.binary", old = old, new = new),
            DiffBody::Submodule => {
                let Change { old, new, .. } = &self.change;
                t!("review.submodule", old = commit(old), new = commit(new))
            }
            DiffBody::TooLarge => t!("review.too_large", size = FILE_LIMIT / MIB),
            DiffBody::Text(diff) if diff.old.is_empty() && diff.new.is_empty() => {
                t!("review.no_text")
            }
            DiffBody::Text(diff) if diff.lines.iter().all(|line| line.side == Side::Both) => {
                t!("review.same_text")
            }
            DiffBody::Text(diff)
                if diff.old != diff.new && diff.old.lines().eq(diff.new.lines()) =>
            {
                t!("review.line_ends")
            }
            DiffBody::Text(_) => return None,
        };
        Some(remark)
    }
}
