//! What the user means by their answer to a Grill question.

use crate::base::form::Answer;
use std::collections::BTreeSet;

#[derive(Debug, PartialEq)]
pub struct Decision<'a> {
    /// The options, or else the user's own words.
    pub chosen: Vec<&'a str>,
    pub note: &'a str,
    /// Some of it was typed, and may speak of options that it does not name.
    pub is_typed: bool,
}

/// What a text that is typed at a question comes to.
#[derive(Debug, PartialEq)]
pub enum Meaning<'a> {
    Nothing,
    AsksBack,
    /// Named by their letters, with the rest as a note.
    Options(BTreeSet<usize>, &'a str),
    Own,
}

impl<'a> Decision<'a> {
    /// `None` if it is open. Text that was typed beside options and never accepted is no answer.
    pub fn of(options: &[&'a str], given: &'a Answer) -> Option<Self> {
        let is_own = match given.choice {
            Some(choice) => choice >= options.len(),
            None if options.is_empty() => meaning(&given.text, 0) == Meaning::Own,
            None => return None,
        };
        if is_own {
            let text = given.text.trim();
            return (!text.is_empty()).then(|| Self {
                chosen: vec![text],
                note: "",
                is_typed: true,
            });
        }
        let mut rows = given.marked.clone();
        rows.insert(given.choice?);
        let note = given.note.trim();
        Some(Self {
            chosen: rows
                .iter()
                .filter_map(|row| options.get(*row).copied())
                .collect(),
            note,
            is_typed: !note.is_empty(),
        })
    }
}

/// `count` is the number of the question's options.
pub fn meaning(typed: &str, count: usize) -> Meaning<'_> {
    let typed = typed.trim();
    if typed.is_empty() {
        return Meaning::Nothing;
    }
    if typed.ends_with(['?', '？']) {
        return Meaning::AsksBack;
    }
    if let Some(rows) = only_letters(typed, count) {
        return Meaning::Options(rows, "");
    }
    for (at, mark) in typed.char_indices() {
        let note = &typed[at + mark.len_utf8()..];
        // A mark inside a word, as in `c:\temp`, `e.g.` or `a-z`, ends no name of an option.
        let is_break = "，：；。）".contains(mark)
            || (",:;.)-".contains(mark) && (note.is_empty() || note.starts_with(' ')));
        if is_break {
            return match only_letters(&typed[..at], count) {
                Some(rows) => Meaning::Options(rows, note.trim()),
                None => Meaning::Own,
            };
        }
    }
    Meaning::Own
}

/// The options of a text such as `b`, `(b)` or `a and c`.
fn only_letters(text: &str, count: usize) -> Option<BTreeSet<usize>> {
    let text = text
        .strip_prefix('(')
        .unwrap_or(text)
        .replace(" and ", " ")
        .replace(" + ", " ");
    let mut rows = BTreeSet::new();
    for word in text
        .split([' ', ',', '，', '、', '和'])
        .filter(|word| !word.is_empty())
    {
        let &[letter] = word.as_bytes() else {
            return None;
        };
        let row = usize::from(letter.to_ascii_lowercase().checked_sub(b'a')?);
        if row >= count || !letter.is_ascii_alphabetic() {
            return None;
        }
        rows.insert(row);
    }
    (!rows.is_empty()).then_some(rows)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn letters_name_options_only_where_they_stand_alone() {
        let options = |rows: &[usize], note| Meaning::Options(rows.iter().copied().collect(), note);
        for (typed, wanted) in [
            ("b", options(&[1], "")),
            ("B.", options(&[1], "")),
            ("b, but export it too", options(&[1], "but export it too")),
            ("(a) with a limit", options(&[0], "with a limit")),
            ("b - for now", options(&[1], "for now")),
            ("b，但要导出", options(&[1], "但要导出")),
            ("a, c", options(&[0, 2], "")),
            ("a and c: both matter", options(&[0, 2], "both matter")),
            ("what is the difference?", Meaning::AsksBack),
            ("b 有什么区别？", Meaning::AsksBack),
            ("a cache, for now", Meaning::Own),
            ("a-z only", Meaning::Own),
            ("c:\\temp", Meaning::Own),
            ("C++", Meaning::Own),
            ("d, which is none", Meaning::Own),
            ("3, then give up", Meaning::Own),
            (" ", Meaning::Nothing),
        ] {
            assert_eq!(meaning(typed, 3), wanted, "{typed}");
        }
    }
}
