//! API keys and passwords, so that they can be taken out of whatever is shown, stored or sent to a model.

use crate::base::lock;
use crate::base::secret_text::MARK;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

static SEEN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

#[derive(Clone, Default)]
pub struct Secrets(Arc<[String]>);

impl std::fmt::Debug for Secrets {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(MARK)
    }
}

impl Secrets {
    /// A short key is a placeholder for a server that wants none, and may be an ordinary word.
    pub fn new(keys: impl IntoIterator<Item = String>) -> Self {
        let secrets = Self(keys.into_iter().filter(|key| key.len() >= 12).collect());
        lock(&SEEN).extend(secrets.0.iter().cloned());
        secrets
    }

    /// These and `more`, of any length. The longest come first, since one may hold another.
    pub fn and(&self, more: Vec<String>) -> Self {
        let all: BTreeSet<String> = self.0.iter().cloned().chain(more).collect();
        let mut all = Vec::from_iter(all);
        all.sort_by_key(|key| std::cmp::Reverse(key.len()));
        Self(all.into())
    }

    /// Every key that this process has read, for the log, which outlasts any one config.
    pub fn all_seen() -> Self {
        Self(lock(&SEEN).iter().cloned().collect())
    }

    /// These, and each as `escape` writes it in a page.
    pub fn also_escaped(&self, escape: fn(&str) -> String) -> Self {
        self.and(self.0.iter().map(|key| escape(key)).collect())
    }

    pub fn are_in(&self, text: &str) -> bool {
        self.0.iter().any(|key| text.contains(key))
    }

    pub fn hide(&self, mut text: String) -> String {
        for key in self.0.iter() {
            if text.contains(key) {
                text = text.replace(key, MARK);
            }
        }
        text
    }

    /// How many bytes at the end of `text` could be the start of a key.
    pub fn unfinished(&self, text: &str) -> usize {
        let starts = self
            .0
            .iter()
            .flat_map(|key| key.char_indices().map(|(length, _)| &key[..length]));
        starts
            .filter(|start| text.ends_with(start))
            .map(str::len)
            .max()
            .unwrap_or(0)
    }
}
