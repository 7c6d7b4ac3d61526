//! The one error type: what went wrong, where, and what cures it.

use std::fmt;
use std::path::Path;

/// Puts an English message or hint into the user's language, where it can.
pub static TRANSLATOR: std::sync::OnceLock<fn(&str) -> Option<String>> = std::sync::OnceLock::new();

pub type Result<T> = std::result::Result<T, Problem>;

#[derive(Debug, Clone, PartialEq)]
pub struct Problem {
    /// `file` or `file:line`.
    pub place: Option<String>,
    pub message: String,
    pub hint: Option<String>,
    /// Further problems that the same check found.
    pub more: Vec<Problem>,
}

/// For a model, which reads the cause and the cure as one text.
impl From<Problem> for String {
    fn from(problem: Problem) -> Self {
        problem.to_string()
    }
}

impl Problem {
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            place: None,
            message: message.into(),
            hint: None,
            more: Vec::new(),
        }
    }

    pub fn io(action: &str, path: &Path, error: &std::io::Error) -> Self {
        use std::io::ErrorKind;
        let hint = match error.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
                "free some disk space and try again"
            }
            ErrorKind::NotFound => "check the path",
            _ => "check the path and its permissions",
        };
        Self::new(format!("cannot {action} {}: {error}", path.display())).hint(hint)
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    pub fn in_one_line(&self) -> String {
        self.to_string()
            .lines()
            .map(str::trim)
            .collect::<Vec<_>>()
            .join("; ")
    }

    pub fn at(mut self, file: &str, line: usize) -> Self {
        self.place = Some(format!("{file}:{line}"));
        self
    }

    /// Suggests the known name closest to a mistyped one, or lists them all.
    pub fn among<S: AsRef<str>>(self, typed: &str, known: impl IntoIterator<Item = S>) -> Self {
        let known: Vec<S> = known.into_iter().collect();
        let known: Vec<&str> = known.iter().map(AsRef::as_ref).collect();
        match near_miss(typed, &known) {
            Some(name) => self.hint(format!("did you mean `{name}`?")),
            None => self.hint(format!("use one of: {}", known.join(", "))),
        }
    }

    /// This problem and the further ones, each alone.
    pub fn each(mut self) -> Vec<Problem> {
        let more = std::mem::take(&mut self.more);
        [self]
            .into_iter()
            .chain(more.into_iter().flat_map(Problem::each))
            .collect()
    }

    /// `Ok` when the list is empty, else one problem that carries the rest.
    pub fn any(problems: Vec<Problem>) -> Result<()> {
        let mut problems = problems.into_iter();
        match problems.next() {
            None => Ok(()),
            Some(mut first) => {
                first.more.extend(problems);
                Err(first)
            }
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(f, "{place}: ")?;
        }
        let shown = |text: &str| {
            TRANSLATOR
                .get()
                .and_then(|translate| translate(text))
                .unwrap_or_else(|| text.to_owned())
        };
        f.write_str(&shown(&self.message))?;
        if let Some(hint) = &self.hint {
            write!(f, "\n  {}", shown(&format!("hint: {}", shown(hint))))?;
        }
        self.more.iter().try_for_each(|next| write!(f, "\n{next}"))
    }
}

/// The known name that `typed` was probably meant to be.
pub fn near_miss<'a>(typed: &str, known: &[&'a str]) -> Option<&'a str> {
    let typed: String = typed.trim().to_lowercase().chars().take(64).collect();
    known
        .iter()
        .map(|name| {
            (
                strsim::damerau_levenshtein(&typed, &name.to_lowercase()),
                *name,
            )
        })
        .filter(|(distance, name)| {
            *distance <= (name.len() / 4).clamp(1, 3)
                || (*distance <= 3 && name.len() > 4 && typed.starts_with(name))
        })
        .min()
        .map(|(_, name)| name)
}
