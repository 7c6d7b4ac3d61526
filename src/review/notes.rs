//! Findings and comments as one kind of thing, and how they follow their lines.

use super::diff::{line_ops, split};
use super::{Finding, Severity};
use crate::config::template::fenced;
use crate::t;
use serde::{Deserialize, Serialize};
use similar::DiffTag;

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
        let lines = self.lines.map(|(first, last)| {
            if first == last {
                format!(":{first}")
            } else {
                format!(":{first}-{last}")
            }
        });
        let side = if self.is_old {
            format!(" ({})", t!("note.removed"))
        } else {
            String::new()
        };
        format!("{}{}{side}", self.file, lines.unwrap_or_default())
    }

    pub fn quote(&self, text: &str) -> String {
        let (first, last) = self.lines.unwrap_or((1, 0));
        let lines = text
            .lines()
            .take(last)
            .skip(first.saturating_sub(1))
            .take(QUOTED_LINES);
        lines
            .map(|line| crate::text::head(line, 500))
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
        let (file, line) = (
            self.spot.as_ref().map(|spot| spot.file.clone()),
            self.lines().map(|(first, _)| first as u64),
        );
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

    pub fn ends_at(&self, line: &super::DiffLine) -> bool {
        let is_end = |spot: &Spot| {
            spot.lines.is_some_and(|(_, last)| {
                Some(last) == if spot.is_old { line.old } else { line.new }
            })
        };
        self.spot.as_ref().is_some_and(is_end)
    }

    pub fn kind(&self) -> String {
        self.severity
            .map_or_else(|| t!("note.comment"), Severity::label)
    }
}

/// Where `lines` of `from` are in `to`, and whether anything changed at them. Lines that are gone give the line after them.
pub fn follow((first, last): (usize, usize), from: &str, to: &str) -> ((usize, usize), bool) {
    let [old, new] = [from, to].map(|text| {
        split(text)
            .into_iter()
            .map(str::trim_end)
            .collect::<Vec<_>>()
    });
    let ops = line_ops(&old, &new);
    let moved = |line: usize| {
        let at = line.checked_sub(1)?;
        let (tag, olds, news) = ops
            .iter()
            .map(|op| op.as_tag_tuple())
            .find(|(_, olds, _)| olds.contains(&at))?;
        let likeness = |other: &usize| {
            (strsim::sorensen_dice(
                crate::text::head(old[at], 200),
                crate::text::head(new[*other], 200),
            ) * 100.0) as usize
        };
        // A line that was moved is a deletion here and an insertion there.
        let mut added = ops
            .iter()
            .filter(|op| op.tag() != DiffTag::Equal)
            .flat_map(|op| op.new_range());
        let to = match tag {
            DiffTag::Equal => news.start + at - olds.start,
            _ if old[at].trim().len() > 8
                && let Some(same) = added.find(|other| new[*other].trim() == old[at].trim()) =>
            {
                same
            }
            _ => news
                .clone()
                .take(500)
                .rev()
                .max_by_key(likeness)
                .unwrap_or(news.start),
        };
        Some((to + 1).min(new.len().max(1)))
    };
    let is_touched = ops.iter().any(|op| {
        op.tag() != DiffTag::Equal
            && op.old_range().start < last.saturating_add(NEAR)
            && op.old_range().end + NEAR >= first
    });
    let (first, last) = (moved(first).unwrap_or(first), moved(last).unwrap_or(last));
    ((first, last.max(first)), is_touched)
}

/// For an agent, or the clipboard.
pub fn as_markdown<'a>(notes: impl Iterator<Item = &'a Note>) -> String {
    let entry = |note: &Note| {
        let place = note
            .spot
            .as_ref()
            .map(|spot| format!(" at {}", crate::text::one_line(&spot.label())))
            .unwrap_or_default();
        let quote = if note.quote.is_empty() {
            String::new()
        } else {
            fenced(&note.quote, "")
        };
        let parts = [
            format!("### {} ({}){place}", note.id, note.kind()),
            quote,
            crate::text::clean(&note.title).into(),
            crate::text::clean(&note.detail).into(),
        ];
        parts
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join("\n\n")
    };
    notes.map(entry).collect::<Vec<_>>().join("\n\n")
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
