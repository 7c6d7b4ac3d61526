//! Two versions of a text, as lines to show.

use crate::base::t;
use similar::{Algorithm, ChangeTag, DiffOp, DiffTag};
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Unchanged lines on each side of a change.
const CONTEXT: usize = 3;
/// Longer lines are not compared word by word.
const WORDS_LIMIT: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Side {
    Old,
    New,
    Both,
}

impl Side {
    pub fn class_and_sign(self) -> (&'static str, char) {
        match self {
            Side::Old => ("old", '-'),
            Side::New => ("new", '+'),
            Side::Both => ("same", ' '),
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct DiffLine {
    pub side: Side,
    /// Line numbers, from 1.
    pub old: Option<usize>,
    pub new: Option<usize>,
    /// The line of the other side that took its place, or whose place it took.
    pub partner: Option<usize>,
    bytes: Range<usize>,
}

/// Both versions come whole, since colours depend on what precedes a hunk, and a reader may want
/// more of it.
#[derive(Debug, Clone, PartialEq)]
pub struct TextDiff {
    pub lines: Vec<DiffLine>,
    pub old: Arc<str>,
    pub new: Arc<str>,
    /// Both versions end every line in CRLF, so that is not worth showing.
    is_crlf: bool,
}

/// Which lines of each version, from 0.
#[derive(Debug, Clone, PartialEq)]
pub struct Hunk {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// Lines end at `\n` alone, as git counts them, so that a finding's line number holds.
pub(super) fn line_ops(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    similar::capture_diff_slices_deadline(
        Algorithm::Patience,
        old,
        new,
        Some(Instant::now() + Duration::from_secs(1)),
    )
}

pub(super) fn split(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

fn is_crlf(text: &str) -> bool {
    text.split_inclusive('\n')
        .all(|line| line.ends_with("\r\n") || !line.ends_with('\n'))
}

/// The bytes of each line.
fn line_ranges(text: &str) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        ranges.push(start..start + line.len());
        start += line.len();
    }
    ranges
}

fn diff_lines(ops: &[DiffOp], old: &str, new: &str) -> Vec<DiffLine> {
    let old_ranges = line_ranges(old);
    let new_ranges = line_ranges(new);
    let line = |side, old: Option<usize>, new: Option<usize>| {
        let bytes = match new {
            Some(at) => new_ranges.get(at),
            None => old.and_then(|at| old_ranges.get(at)),
        };
        DiffLine {
            side,
            old: old.map(|at| at + 1),
            new: new.map(|at| at + 1),
            partner: None,
            bytes: bytes.cloned().unwrap_or_default(),
        }
    };
    let mut lines = Vec::new();
    for op in ops {
        let (tag, olds, news) = op.as_tag_tuple();
        if tag == DiffTag::Equal {
            for (old, new) in olds.zip(news) {
                lines.push(line(Side::Both, Some(old), Some(new)));
            }
            continue;
        }
        let first = lines.len();
        let removed = olds.len();
        let pairs = removed.min(news.len());
        lines.extend(olds.map(|at| line(Side::Old, Some(at), None)));
        lines.extend(news.map(|at| line(Side::New, None, Some(at))));
        for at in first..first + pairs {
            lines[at].partner = Some(at + removed);
            lines[at + removed].partner = Some(at);
        }
    }
    lines
}

impl TextDiff {
    /// Keys go after the comparison, so that one key in place of another still shows as a change.
    pub fn hiding(old: &str, new: &str, hide: impl Fn(&str) -> String) -> Self {
        let ops = line_ops(&split(old), &split(new));
        let old: Arc<str> = hide(old).into();
        let new: Arc<str> = hide(new).into();
        Self {
            lines: diff_lines(&ops, &old, &new),
            is_crlf: is_crlf(&old) && is_crlf(&new),
            old,
            new,
        }
    }

    fn whole(&self, at: usize) -> &str {
        let line = &self.lines[at];
        let version = if line.new.is_some() {
            &self.new
        } else {
            &self.old
        };
        &version[line.bytes.clone()]
    }

    pub fn text(&self, at: usize) -> &str {
        self.whole(at).trim_end_matches('\n').trim_end_matches('\r')
    }

    /// What is odd about the end of a changed line.
    pub fn ending(&self, at: usize) -> Option<String> {
        let line = self.whole(at);
        if self.lines[at].side == Side::Both {
            None
        } else if line.ends_with("\r\n") && !self.is_crlf {
            Some("␍".into())
        } else if !line.ends_with('\n') {
            Some(format!("  {}", t!("review.no_newline")))
        } else {
            None
        }
    }

    /// The bytes of the words in which a line differs from its partner, if the two are alike at
    /// all.
    pub fn changed_words(&self, at: usize) -> Vec<Range<usize>> {
        let line = self.text(at);
        let partner = self.lines[at]
            .partner
            .map_or("", |partner| self.text(partner));
        if partner.is_empty() || line.len().max(partner.len()) > WORDS_LIMIT {
            return Vec::new();
        }
        let is_old = self.lines[at].side == Side::Old;
        let old = words(if is_old { line } else { partner });
        let new = words(if is_old { partner } else { line });
        let only_in_partner = if is_old {
            ChangeTag::Insert
        } else {
            ChangeTag::Delete
        };
        let ops = similar::capture_diff_slices(Algorithm::Myers, &old, &new);
        let mut changed = Vec::<Range<usize>>::new();
        let mut start = 0;
        let mut shared = 0;
        for word in ops.iter().flat_map(|op| op.iter_changes(&old, &new)) {
            if word.tag() == only_in_partner {
                continue;
            }
            let end = start + word.value().len();
            if word.tag() == ChangeTag::Equal {
                shared += word.value().trim().len();
            } else if let Some(last) = changed.last_mut()
                && line[last.end..start].trim().is_empty()
            {
                last.end = end;
            } else {
                changed.push(start..end);
            }
            start = end;
        }
        let without_spaces = |text: &str| text.split_whitespace().map(str::len).sum::<usize>();
        let are_alike = shared * 5 >= without_spaces(line) + without_spaces(partner);
        if are_alike { changed } else { Vec::new() }
    }

    /// For each line, whether it is a change or near one.
    pub fn near_changes(&self) -> Vec<bool> {
        let is_changed = |line: &DiffLine| line.side != Side::Both;
        let near = |at: usize| {
            self.lines[at.saturating_sub(CONTEXT)..self.lines.len().min(at + CONTEXT + 1)]
                .iter()
                .any(is_changed)
        };
        (0..self.lines.len()).map(near).collect()
    }

    /// The changed lines around the line `at`, up to the first stretch that would be folded.
    pub fn hunk_at(&self, at: usize) -> Option<Hunk> {
        let near = self.near_changes();
        if !near[at] {
            return None;
        }
        let first = near[..at]
            .iter()
            .rposition(|near| !near)
            .map_or(0, |far| far + 1);
        let end = near[at..]
            .iter()
            .position(|near| !near)
            .map_or(near.len(), |far| at + far);
        let count = |end: usize, number: fn(&DiffLine) -> Option<usize>| {
            self.lines[..end].iter().rev().find_map(number).unwrap_or(0)
        };
        let range = |number| count(first, number)..count(end, number);
        Some(Hunk {
            old: range(|line| line.old),
            new: range(|line| line.new),
        })
    }
}

/// Runs of ASCII letters and digits, and every other character alone.
fn words(text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let length = rest
            .find(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .unwrap_or(rest.len())
            .max(first.len_utf8());
        words.push(&rest[..length]);
        rest = &rest[length..];
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_words_that_differ_in_like_lines_stand_out() {
        let changed = |old: &str, new: &str| {
            let diff = TextDiff::hiding(old, new, str::to_owned);
            [0, 1].map(|at| {
                diff.changed_words(at)
                    .into_iter()
                    .map(|bytes| &diff.text(at)[bytes])
                    .collect::<Vec<_>>()
                    .join("|")
            })
        };
        assert_eq!(
            changed("until < Local::now() + 1", "until <= Utc::now() + 1"),
            ["Local", "= Utc"]
        );
        assert_eq!(changed("改用本地时间", "改用世界时间"), ["本地", "世界"]);
        assert_eq!(changed("let total = 1;", "return Err(problem);"), ["", ""]);
    }
}
