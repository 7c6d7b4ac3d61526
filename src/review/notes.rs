//! Findings and comments as one kind of thing, and how they follow their lines.

use super::diff::{DiffLine, line_ops, split};
use super::{Finding, Severity};
use crate::base::secret_text::shareable;
use crate::base::{t, text};
use crate::config::template::fenced;
use crate::git::secret_paths::is_secret_path;
use serde::{Deserialize, Serialize};
use similar::{DiffOp, DiffTag};

/// A change this near a note's lines counts as a change to them.
const NEAR: usize = 2;
const QUOTED_LINES: usize = 20;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    #[default]
    Open,
    /// It was sent, and the round ended with its lines as they were.
    Unchanged,
    Sent,
    Fixed,
    Dismissed,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Spot {
    pub file: String,
    /// The first and the last, from 1.
    pub lines: Option<(usize, usize)>,
    /// They were removed, and count in the old version.
    pub is_old: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Note {
    pub id: String,
    /// Absent for a person's comment.
    pub severity: Option<Severity>,
    pub spot: Option<Spot>,
    pub title: String,
    pub detail: String,
    pub state: State,
    /// Its lines as they were.
    pub quote: String,
}

impl State {
    pub fn is_open(self) -> bool {
        matches!(self, State::Open | State::Unchanged)
    }

    pub fn label(self) -> String {
        t!(match self {
            State::Open => "note.open",
            State::Unchanged => "note.unchanged",
            State::Sent => "note.sent",
            State::Fixed => "note.fixed",
            State::Dismissed => "note.dismissed",
        })
    }
}

impl Spot {
    pub fn label(&self) -> String {
        let mut label = match self.lines {
            Some((first, last)) if first == last => format!("{}:{first}", self.file),
            Some((first, last)) => format!("{}:{first}-{last}", self.file),
            None => self.file.clone(),
        };
        if self.is_old {
            label += &format!(" ({})", t!("note.removed"));
        }
        label
    }

    pub fn quote(&self, text: &str) -> String {
        let Some((first, last)) = self.lines else {
            return String::new();
        };
        let lines = text
            .lines()
            .take(last)
            .skip(first.saturating_sub(1))
            .take(QUOTED_LINES);
        lines
            .map(|line| text::head(line, 500))
            .collect::<Vec<_>>()
            .join("\n")
    }
}

impl Note {
    pub fn of(finding: &Finding, state: State) -> Self {
        let lines = finding
            .line
            .and_then(|line| usize::try_from(line).ok())
            .filter(|line| *line > 0)
            .map(|line| (line, line));
        let spot = finding.file.clone().map(|file| Spot {
            file,
            lines,
            is_old: false,
        });
        let Finding {
            id, title, detail, ..
        } = finding.clone();
        Self {
            id,
            severity: Some(finding.severity),
            spot,
            title,
            detail,
            state,
            quote: String::new(),
        }
    }

    pub fn finding(&self) -> Option<Finding> {
        let Self {
            id, title, detail, ..
        } = self.clone();
        let file = self.spot.as_ref().map(|spot| spot.file.clone());
        let line = self.lines().map(|(first, _)| first as u64);
        Some(Finding {
            id,
            severity: self.severity?,
            file,
            line,
            title,
            detail,
            seen_on: None,
        })
    }

    pub fn lines(&self) -> Option<(usize, usize)> {
        self.spot.as_ref()?.lines
    }

    pub fn ends_at(&self, line: &DiffLine) -> bool {
        let Some(spot) = &self.spot else { return false };
        let number = if spot.is_old { line.old } else { line.new };
        spot.lines.is_some_and(|(_, last)| Some(last) == number)
    }

    pub fn kind(&self) -> String {
        match self.severity {
            Some(severity) => severity.label(),
            None => t!("note.comment"),
        }
    }
}

/// Where `lines` of `from` are in `to`, and whether anything changed at them. Lines that are gone
/// give the line after them.
pub fn follow((first, last): (usize, usize), from: &str, to: &str) -> ((usize, usize), bool) {
    let old: Vec<&str> = split(from).into_iter().map(str::trim_end).collect();
    let new: Vec<&str> = split(to).into_iter().map(str::trim_end).collect();
    let ops = line_ops(&old, &new);
    let is_touched = ops.iter().any(|op| {
        op.tag() != DiffTag::Equal
            && op.old_range().start < last.saturating_add(NEAR)
            && op.old_range().end + NEAR >= first
    });
    let moved = |line: usize| match line
        .checked_sub(1)
        .and_then(|at| new_index(at, &old, &new, &ops))
    {
        Some(at) => (at + 1).min(new.len().max(1)),
        None => line,
    };
    let first = moved(first);
    ((first, moved(last).max(first)), is_touched)
}

/// Where `old[at]` is in `new`, or else the line most like it among those that took its place.
fn new_index(at: usize, old: &[&str], new: &[&str], ops: &[DiffOp]) -> Option<usize> {
    let op = ops.iter().find(|op| op.old_range().contains(&at))?;
    let (tag, olds, news) = op.as_tag_tuple();
    if tag == DiffTag::Equal {
        return Some(news.start + at - olds.start);
    }
    // A line that was moved is a deletion here and an insertion there.
    let code = old[at].trim();
    let mut added = ops
        .iter()
        .filter(|op| op.tag() != DiffTag::Equal)
        .flat_map(DiffOp::new_range);
    if code.len() > 8
        && let Some(same) = added.find(|other| new[*other].trim() == code)
    {
        return Some(same);
    }
    let percent_alike = |other: &usize| {
        let share = strsim::sorensen_dice(text::head(old[at], 200), text::head(new[*other], 200));
        (share * 100.0) as usize
    };
    let closest = news.clone().take(500).rev().max_by_key(percent_alike);
    Some(closest.unwrap_or(news.start))
}

/// For an agent, or the clipboard.
pub fn as_markdown<'a>(notes: impl Iterator<Item = &'a Note>) -> String {
    let mut paragraphs = Vec::new();
    for note in notes {
        let mut heading = format!("### {} ({})", note.id, note.kind());
        if let Some(spot) = &note.spot {
            heading += &format!(" at {}", text::one_line(&spot.label()));
        }
        paragraphs.push(heading);
        if !note.quote.is_empty() {
            let is_secret = note
                .spot
                .as_ref()
                .is_some_and(|spot| is_secret_path(spot.file.as_ref()));
            paragraphs.push(fenced(&shareable(&note.quote, is_secret), ""));
        }
        paragraphs.push(text::clean(&note.title).into_owned());
        paragraphs.push(text::clean(&note.detail).into_owned());
    }
    paragraphs.retain(|paragraph| !paragraph.is_empty());
    paragraphs.join("\n\n")
}

#[cfg(test)]
mod tests {
    use super::follow;

    #[test]
    fn a_line_is_followed_through_insertions_edits_and_moves() {
        let from = "a\nb\nc\nd\nlet total = price + tax;\ne\nf\ng\nh\n";
        let at = |to: &str| follow((5, 5), from, to);
        assert_eq!(
            at(&format!("x\ny\n{from}").replace('\n', "\r\n")),
            ((7, 7), false)
        );
        assert_eq!(
            at(&from.replace(
                "let total = price + tax;",
                "// Net.\nlet total = price - tax;"
            )),
            ((6, 6), true)
        );
        assert_eq!(
            at(&(from.replace("let total = price + tax;\n", "")
                + "    let total = price + tax;\n")),
            ((9, 9), true)
        );
        assert_eq!(at(""), ((1, 1), true));
    }
}
