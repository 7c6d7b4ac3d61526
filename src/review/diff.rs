//! One changed file, as lines to show.

use crate::git::{Change, Repo};
use crate::problem::Result;
use crate::sys::Secrets;
use crate::sys::files::MIB;
use crate::t;
use similar::{Algorithm, ChangeTag};
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Larger files are listed but not loaded.
pub const FILE_LIMIT: usize = 2 * MIB;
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

/// Both versions come whole, since colours depend on what precedes a hunk, and a reader may want more of it.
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

/// Lines end at `\n` alone, as git counts them, so that a finding's line number holds.
pub(super) fn line_ops(old: &[&str], new: &[&str]) -> Vec<similar::DiffOp> {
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

impl FileDiff {
    pub fn load(repo: &Repo, change: Change, secrets: &Secrets) -> Result<Self> {
        Ok(Self::load_all(repo, &[change], secrets)?.remove(0))
    }

    pub fn load_all(repo: &Repo, changes: &[Change], secrets: &Secrets) -> Result<Vec<Self>> {
        let versions = changes
            .iter()
            .flat_map(|change| [&change.old, &change.new])
            .flatten();
        let blobs = repo.blobs(
            versions
                .filter(|version| !version.is_submodule())
                .map(|version| version.id.as_str()),
            FILE_LIMIT,
        )?;
        let marked = repo.marked_generated(
            changes
                .iter()
                .map(|change| std::path::Path::new(&change.path)),
        )?;
        let load = |change: &Change| {
            let versions = [&change.old, &change.new];
            let body = match versions.map(|version| {
                version.as_ref().map_or(Some(&[][..]), |version| {
                    blobs.get(&version.id).map(Vec::as_slice)
                })
            }) {
                _ if versions
                    .into_iter()
                    .flatten()
                    .any(|version| version.is_submodule()) =>
                {
                    DiffBody::Submodule
                }
                [Some(old), Some(new)] if old.contains(&0) || new.contains(&0) => {
                    DiffBody::Binary(old.len(), new.len())
                }
                [Some(old), Some(new)] => DiffBody::Text(TextDiff::hiding(
                    &String::from_utf8_lossy(old),
                    &String::from_utf8_lossy(new),
                    secrets,
                )),
                _ => DiffBody::TooLarge,
            };
            let says_so =
                matches!(&body, DiffBody::Text(text) if super::generated::says_so(&text.new));
            let is_generated = says_so
                || super::generated::by_name(&change.path)
                || marked.contains(std::path::Path::new(&change.path));
            Self {
                change: change.clone(),
                body,
                is_generated,
            }
        };
        Ok(changes.iter().map(load).collect())
    }

    /// What its lines do not show.
    pub fn remarks(&self) -> Vec<String> {
        let Change { old, new, from, .. } = &self.change;
        let modes = old
            .as_ref()
            .zip(new.as_ref())
            .filter(|(old, new)| old.mode != new.mode);
        let commit = |version: &Option<crate::git::Version>| {
            version
                .as_ref()
                .map_or("–".to_owned(), |version| format!("{:.10}", version.id))
        };
        let about_body = match &self.body {
            DiffBody::Binary(old, new) => Some(t!("review.binary", old = old, new = new)),
            DiffBody::Submodule => {
                Some(t!("review.submodule", old = commit(old), new = commit(new)))
            }
            DiffBody::TooLarge => Some(t!("review.too_large", size = FILE_LIMIT / MIB)),
            DiffBody::Text(text) if text.old.is_empty() && text.new.is_empty() => {
                Some(t!("review.no_text"))
            }
            DiffBody::Text(text) if text.lines.iter().all(|line| line.side == Side::Both) => {
                Some(t!("review.same_text"))
            }
            DiffBody::Text(text) => (text.old != text.new && text.old.lines().eq(text.new.lines()))
                .then(|| t!("review.line_ends")),
        };
        let remarks = [
            from.as_ref()
                .map(|from| t!("review.renamed", from = crate::text::one_line(from))),
            modes.map(|(old, new)| t!("review.mode", old = old.mode, new = new.mode)),
            new.as_ref()
                .filter(|new| new.is_link())
                .map(|_| t!("review.link")),
            about_body,
        ];
        remarks.into_iter().flatten().collect()
    }
}

impl TextDiff {
    /// Keys go after the comparison, so that one key in place of another still shows as a change.
    pub fn hiding(old: &str, new: &str, secrets: &Secrets) -> Self {
        let ops = line_ops(&split(old), &split(new));
        let [old, new]: [Arc<str>; 2] = [old, new].map(|text| secrets.hide(text.to_owned()).into());
        let ranges = |text: &str| -> Vec<Range<usize>> {
            text.split_inclusive('\n')
                .scan(0, |at, line| {
                    Some(std::mem::replace(at, *at + line.len())..*at)
                })
                .collect()
        };
        let (old_ranges, new_ranges, mut lines) =
            (ranges(&old), ranges(&new), Vec::<DiffLine>::new());
        for op in &ops {
            let (tag, olds, news) = op.as_tag_tuple();
            let line = |side, old: Option<usize>, new: Option<usize>| {
                let bytes = new
                    .map_or_else(|| old_ranges.get(old?), |at| new_ranges.get(at))
                    .cloned()
                    .unwrap_or_default();
                DiffLine {
                    side,
                    old: old.map(|at| at + 1),
                    new: new.map(|at| at + 1),
                    partner: None,
                    bytes,
                }
            };
            if tag == similar::DiffTag::Equal {
                lines.extend(
                    olds.zip(news)
                        .map(|(old, new)| line(Side::Both, Some(old), Some(new))),
                );
                continue;
            }
            let (first, removed, pairs) = (lines.len(), olds.len(), olds.len().min(news.len()));
            lines.extend(
                olds.map(|at| line(Side::Old, Some(at), None))
                    .chain(news.map(|at| line(Side::New, None, Some(at)))),
            );
            for at in first..first + pairs {
                (lines[at].partner, lines[at + removed].partner) = (Some(at + removed), Some(at));
            }
        }
        let is_crlf = [&old, &new]
            .iter()
            .flat_map(|text| text.split_inclusive('\n'))
            .all(|line| line.ends_with("\r\n") || !line.ends_with('\n'));
        Self {
            lines,
            old,
            new,
            is_crlf,
        }
    }

    fn whole(&self, at: usize) -> &str {
        let line = &self.lines[at];
        &(if line.new.is_some() {
            &self.new
        } else {
            &self.old
        })[line.bytes.clone()]
    }

    pub fn text(&self, at: usize) -> &str {
        self.whole(at).trim_end_matches('\n').trim_end_matches('\r')
    }

    /// What is odd about the end of a changed line.
    pub fn ending(&self, at: usize) -> Option<String> {
        match self.whole(at) {
            _ if self.lines[at].side == Side::Both => None,
            line if line.ends_with("\r\n") => (!self.is_crlf).then(|| "␍".into()),
            line => (!line.ends_with('\n')).then(|| format!("  {}", t!("review.no_newline"))),
        }
    }

    /// The bytes of the words in which a line differs from its partner, if the two are alike at all.
    pub fn changed_words(&self, at: usize) -> Vec<Range<usize>> {
        let (own, other) = (
            self.text(at),
            self.lines[at]
                .partner
                .map_or("", |partner| self.text(partner)),
        );
        if other.is_empty() || own.len().max(other.len()) > WORDS_LIMIT {
            return Vec::new();
        }
        let is_old = self.lines[at].side == Side::Old;
        let [old, new] = if is_old { [own, other] } else { [other, own] }.map(words);
        let (mut changed, mut at, mut same) = (Vec::<Range<usize>>::new(), 0, 0);
        for change in similar::capture_diff_slices(Algorithm::Myers, &old, &new)
            .iter()
            .flat_map(|op| op.iter_changes(&old, &new))
        {
            let length = change.value().len();
            match change.tag() {
                ChangeTag::Equal => same += change.value().trim().len(),
                tag if (tag == ChangeTag::Delete) != is_old => continue,
                _ => match changed
                    .last_mut()
                    .filter(|last| own[last.end..at].trim().is_empty())
                {
                    Some(last) => last.end = at + length,
                    None => changed.push(at..at + length),
                },
            }
            at += length;
        }
        let solid = |text: &str| text.split_whitespace().map(str::len).sum::<usize>();
        if same * 5 >= solid(own) + solid(other) {
            changed
        } else {
            Vec::new()
        }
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
        near[at].then(|| Hunk {
            old: range(|line| line.old),
            new: range(|line| line.new),
        })
    }
}

/// Runs of ASCII letters and digits, and every other character alone.
fn words(text: &str) -> Vec<&str> {
    let (mut words, mut rest) = (Vec::new(), text);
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
            let diff = TextDiff::hiding(old, new, &Secrets::default());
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
