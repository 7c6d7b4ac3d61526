//! API keys, so that they can be taken out of whatever is shown, stored or sent to a model.

use std::sync::Arc;

#[derive(Clone, Default)]
pub struct Secrets(Arc<[String]>);

impl std::fmt::Debug for Secrets {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(Self::MARK)
    }
}

impl Secrets {
    pub const MARK: &str = "[hidden API key]";

    /// A short key is a placeholder for a server that wants none, and may be an ordinary word.
    pub fn new(keys: impl IntoIterator<Item = String>) -> Self {
        Self(keys.into_iter().filter(|key| key.len() >= 12).collect())
    }

    pub fn are_in(&self, text: &str) -> bool {
        self.0.iter().any(|key| text.contains(key))
    }

    pub fn hide(&self, text: String) -> String {
        self.0.iter().fold(text, |text, key| {
            if text.contains(key) {
                text.replace(key, Self::MARK)
            } else {
                text
            }
        })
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
