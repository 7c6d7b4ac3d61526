//! One word of a command, after the shell has expanded it.

#[derive(Debug, Clone, PartialEq)]
pub struct Word {
    /// As it is written, if its value is not known.
    pub text: String,
    pub is_known: bool,
    /// It may become several words.
    pub splits: bool,
}

impl Word {
    pub fn known(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            is_known: true,
            splits: false,
        }
    }

    pub fn is_one_of(&self, texts: &[&str]) -> bool {
        texts.contains(&self.text.as_str())
    }

    fn quoted(&self) -> String {
        let is_plain = |c: char| c.is_alphanumeric() || "-_./:=@,+%".contains(c);
        if !self.is_known || (!self.text.is_empty() && self.text.chars().all(is_plain)) {
            self.text.clone()
        } else {
            format!("'{}'", self.text.replace('\'', "'\\''"))
        }
    }
}

/// As a shell would need it.
pub fn joined(words: &[Word]) -> String {
    words.iter().map(Word::quoted).collect::<Vec<_>>().join(" ")
}

pub fn texts(words: &[Word]) -> Vec<&str> {
    words.iter().map(|word| word.text.as_str()).collect()
}

/// What stands before the first `--`, and what stands after it.
pub fn split_at_dashes(words: &[Word]) -> (&[Word], &[Word]) {
    match words.iter().position(|word| word.text == "--") {
        Some(at) => (&words[..at], &words[at + 1..]),
        None => (words, &[]),
    }
}

/// `prettier@3` is `prettier`, `python3.12` is `python3`, and GNU's `gsed` is `sed`.
pub fn without_version(name: &str) -> &str {
    let is_version = |text: &str| {
        text.chars()
            .all(|c| c.is_ascii_digit() || ".^~v".contains(c))
    };
    let pinned = name.rsplit_once('@').or(name.split_once("=="));
    if let Some((tool, version)) = pinned.or(name.rsplit_once("-v").filter(|_| name.contains('.')))
        && (version == "latest" || is_version(version))
    {
        return tool;
    }
    if ["gsed", "ggrep", "gfind", "gtar", "gxargs"].contains(&name) {
        return &name[1..];
    }
    if name.strip_prefix("python3.").is_some_and(is_version) {
        return "python3";
    }
    match name.rsplit_once('-') {
        Some((tool, version))
            if (tool.starts_with("clang") || ["gcc", "g++"].contains(&tool))
                && is_version(version) =>
        {
            tool
        }
        _ => name,
    }
}
