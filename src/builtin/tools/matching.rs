//! Finding the passage that an edit means. Models drop trailing spaces and indentation, and
//! straighten quotes. That is forgiven where just one place fits. Every line end here is `\n`.

use crate::base::text;
use std::collections::HashMap;
use std::ops::Range;

/// Of the nearest passage, when none fits.
const BYTES_SHOWN: usize = 3000;
const LEAST_LIKENESS: f64 = 0.5;
const UNSURE_INDENT: &str = "old_text lacks the indentation that it has in the file, so that of \
    new_text is unclear. Give both as whole lines, indented as they are to stand in the file.";

/// What to replace in the file, and with what.
pub type Splice = (Range<usize>, String);

pub fn find(file: &str, old: &str, new: &str) -> Result<Splice, String> {
    if let Some(start) = only_place(file, old)? {
        let before = file[..start].rsplit('\n').next().unwrap_or_default();
        if would_lose_indent(before, old, new) {
            return Err(UNSURE_INDENT.into());
        }
        return Ok((start..start + old.len(), new.to_owned()));
    }
    let plain = Plain::of(file);
    if let Some(splice) = plain.splice(old, new)? {
        return Ok(splice);
    }
    if let Some(indent) = missing_indent(&plain.text, &Plain::of(old).text)?
        && let Some(splice) = plain.splice(&indented(old, indent), &indented(new, indent))?
    {
        // Either `new` has the indentation that `old` lacks, or it is meant to go one level deeper.
        if !indent.is_empty() && indent_of(new) == format!("{indent}{}", indent_of(old)) {
            return Err(UNSURE_INDENT.into());
        }
        return Ok(splice);
    }
    Err(not_found(file, old))
}

/// Of the first line that is not blank.
fn indent_of(passage: &str) -> &str {
    let line = passage
        .lines()
        .find(|line| !line.trim().is_empty())
        .unwrap_or_default();
    &line[..line.len() - line.trim_start().len()]
}

/// A line was quoted without the indentation `before` it, and a line is added below it in the same way.
fn would_lose_indent(before: &str, old: &str, new: &str) -> bool {
    let is_indent = !before.is_empty() && before.trim().is_empty();
    let second = new.lines().nth(1).filter(|line| !line.trim().is_empty());
    is_indent && !old.contains('\n') && second.is_some_and(|line| indent_of(line) == indent_of(old))
}

fn ambiguous(first: usize, last: usize) -> String {
    format!(
        "old_text occurs more than once, on lines {} and {}. Include more of the text around it.",
        first + 1,
        last + 1
    )
}

fn only_place(file: &str, passage: &str) -> Result<Option<usize>, String> {
    let line = |at: usize| file[..at].matches('\n').count();
    match (file.find(passage), file.rfind(passage)) {
        (Some(first), Some(last)) if first != last => Err(ambiguous(line(first), line(last))),
        (first, _) => Ok(first),
    }
}

/// A text without trailing spaces, and with plain quotes, dashes and spaces.
struct Plain {
    text: String,
    /// Where it stops keeping step with the original: a place in it, and the same place there.
    shifts: Vec<(usize, usize)>,
}

impl Plain {
    fn of(original: &str) -> Self {
        let mut text = String::new();
        let mut shifts = vec![(0, 0)];
        let mut offset = 0;
        for line in original.split_inclusive('\n') {
            let kept = line.strip_suffix('\n').map_or(line, str::trim_end);
            for (at, c) in kept.char_indices() {
                let plain = match c {
                    '‘' | '’' => '\'',
                    '“' | '”' => '"',
                    '–' | '—' => '-',
                    '\u{a0}' => ' ',
                    _ => c,
                };
                text.push(plain);
                if plain != c {
                    shifts.push((text.len(), offset + at + c.len_utf8()));
                }
            }
            offset += line.len();
            if line.ends_with('\n') {
                text.push('\n');
                shifts.push((text.len(), offset));
            }
        }
        Self { text, shifts }
    }

    fn in_original(&self, at: usize) -> usize {
        let (here, there) = self.shifts[self.shifts.partition_point(|(here, _)| *here <= at) - 1];
        there + (at - here)
    }

    /// Replaces only what differs between the two, so the rest keeps its own spaces and quotes.
    fn splice(&self, old: &str, new: &str) -> Result<Option<Splice>, String> {
        let old = Self::of(old).text;
        if old.trim().is_empty() {
            return Ok(None);
        }
        let Some(start) = only_place(&self.text, &old)? else {
            return Ok(None);
        };
        let plain_new = Self::of(new);
        if plain_new.text == old {
            return Ok(None);
        }
        let head = shared_bytes(old.chars(), plain_new.text.chars());
        let tail = shared_bytes(
            old[head..].chars().rev(),
            plain_new.text[head..].chars().rev(),
        );
        let range = self.in_original(start + head)..self.in_original(start + old.len() - tail);
        let middle =
            plain_new.in_original(head)..plain_new.in_original(plain_new.text.len() - tail);
        Ok(Some((range, new[middle].to_owned())))
    }
}

fn shared_bytes(one: impl Iterator<Item = char>, other: impl Iterator<Item = char>) -> usize {
    one.zip(other)
        .take_while(|(a, b)| a == b)
        .map(|(c, _)| c.len_utf8())
        .sum()
}

/// What every line of `old` lacks at its start, if that makes it lines of the file.
fn missing_indent<'a>(file: &'a str, old: &str) -> Result<Option<&'a str>, String> {
    let lines: Vec<&str> = file.lines().collect();
    let wanted: Vec<&str> = old.lines().collect();
    let Some(first) = wanted.iter().position(|line| !line.is_empty()) else {
        return Ok(None);
    };
    let mut places = lines
        .windows(wanted.len())
        .enumerate()
        .filter_map(|(at, window)| {
            let indent = window[first]
                .strip_suffix(wanted[first])
                .filter(|indent| indent.trim().is_empty())?;
            let fits = |(line, wanted): (&&str, &&str)| {
                line.strip_prefix(indent).unwrap_or(line) == *wanted
            };
            window.iter().zip(&wanted).all(fits).then_some((at, indent))
        });
    match (places.next(), places.next()) {
        (Some((first, _)), Some((second, _))) => Err(ambiguous(first, second)),
        (place, _) => Ok(place.map(|(_, indent)| indent)),
    }
}

fn indented(passage: &str, indent: &str) -> String {
    let lines = passage.split_inclusive('\n');
    lines
        .map(|line| {
            if line.trim().is_empty() {
                line.to_owned()
            } else {
                format!("{indent}{line}")
            }
        })
        .collect()
}

fn not_found(file: &str, old: &str) -> String {
    let lines: Vec<&str> = file.lines().collect();
    let wanted: Vec<&str> = old.lines().map(str::trim).collect();
    let Some(start) = nearest(&lines, &wanted) else {
        return "old_text is not in the file. Read the file again, and copy the passage exactly."
            .into();
    };
    let passage = lines[start..lines.len().min(start + wanted.len())].join("\n");
    format!(
        "old_text is not in the file. The nearest passage, from line {}, reads:\n{}",
        start + 1,
        text::head(&passage, BYTES_SHOWN)
    )
}

/// The start of the passage that shares the most text with `wanted`, or else of the most similar line.
fn nearest(lines: &[&str], wanted: &[&str]) -> Option<usize> {
    let places: HashMap<&str, usize> = wanted.iter().copied().zip(0..).collect();
    let mut shared = vec![0; lines.len()];
    for (at, line) in lines.iter().enumerate() {
        if let Some(place) = places.get(line.trim()) {
            shared[at.saturating_sub(*place)] += line.trim().len();
        }
    }
    let best = (0..lines.len()).rev().max_by_key(|at| shared[*at])?;
    if shared[best] > 0 {
        return Some(best);
    }
    let first = text::head(wanted.iter().find(|line| !line.is_empty())?, 200);
    let likeness = lines
        .iter()
        .map(|line| strsim::sorensen_dice(text::head(line, 200), first));
    let (best, likeness) = likeness.enumerate().max_by(|a, b| a.1.total_cmp(&b.1))?;
    (likeness >= LEAST_LIKENESS).then_some(best)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit(file: &str, old: &str, new: &str) -> Result<String, String> {
        let (range, new) = find(file, old, new)?;
        Ok([&file[..range.start], &new, &file[range.end..]].concat())
    }

    #[test]
    fn what_a_model_leaves_out_is_forgiven_and_stays_in_the_file() {
        for (file, old, new, edited) in [
            ("a  \nb \nc\n", "a\nb\nc", "a\nB\nc", "a  \nB \nc\n"),
            (
                "say “hi” — 1\n",
                "\"hi\" - 1",
                "\"hi\" - 2",
                "say “hi” — 2\n",
            ),
            (
                "x\n    if a:\n        b\n",
                "if a:\n    b\n",
                "if a:\n    b\n    c\n",
                "x\n    if a:\n        b\n        c\n",
            ),
        ] {
            assert_eq!(edit(file, old, new).as_deref(), Ok(edited));
        }
    }

    #[test]
    fn it_never_chooses_between_two_places_and_shows_the_nearest_when_none_fits() {
        for file in ["a \nb\na  \nb\n", "  a\n  b\n    a\n    b\n"] {
            assert!(
                edit(file, "a\nb", "c")
                    .unwrap_err()
                    .contains("lines 1 and 3")
            );
        }
        let error = edit("one\nlet total = 1;\nend\n", "let total = 2;\nend", "x").unwrap_err();
        assert!(
            error.ends_with("from line 2, reads:\nlet total = 1;\nend"),
            "{error}"
        );
    }

    #[test]
    fn it_does_not_guess_how_new_lines_are_indented() {
        let file = "class A:\n    def g(self):\n        y = 3\n";
        for (old, new) in [
            ("def g(self):\n    y = 3", "    def g(self):\n        y = 9"),
            ("y = 3", "y = 3\nz = 4"),
            ("    y = 3", "    y = 3\n    z = 4"),
        ] {
            assert_eq!(edit(file, old, new).unwrap_err(), UNSURE_INDENT);
        }
        let edited = edit(file, "y = 3", "y = 3\n        z = 4").unwrap();
        assert!(edited.ends_with("        y = 3\n        z = 4\n"));
    }

    #[test]
    fn no_text_makes_it_panic() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..20_000 {
            let pieces = ["a", "b", " ", "\n", "“", "\"", "中", "\u{a0}"];
            let [file, old, new] = [12, 5, 5].map(|most| {
                (0..random.usize(1..most))
                    .map(|_| pieces[random.usize(..8)])
                    .collect::<String>()
            });
            let _ = edit(&file, &old, &new);
        }
    }
}
