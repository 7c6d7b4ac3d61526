//! Sorting a known command's arguments into flags, values and operands.

use super::knowledge::Known;
use super::words::Word;
use super::{Risk, Use};

#[derive(Default)]
pub struct Sorted {
    pub flags: Vec<String>,
    /// Each with its flag.
    pub values: Vec<(String, Word, Use)>,
    pub operands: Vec<Word>,
    /// A wrapper's command.
    pub rest: Vec<Word>,
}

/// Many programs take the start of a long flag for the flag.
pub fn is_among(flag: &str, listed: &[String]) -> bool {
    listed.iter().any(|own| {
        own == flag || (flag.starts_with("--") && flag.len() > 2 && own.starts_with(flag))
    })
}

impl Known {
    fn value_of(&self, flag: &str) -> Option<Use> {
        // Only the whole name says that the next word is no operand.
        let is_text = self.text.iter().any(|own| own == flag);
        [
            (is_among(flag, &self.writes) && !is_text, Use::Write),
            (self.reads.iter().any(|own| own == flag), Use::Read),
            (is_text, Use::Text),
        ]
        .into_iter()
        .find(|(is, _)| *is)
        .map(|(_, how)| how)
    }

    pub fn sort(&self, arguments: &[Word]) -> Sorted {
        let (mut sorted, mut words, mut has_flags) = (Sorted::default(), arguments.iter(), true);
        while let Some(word) = words.next() {
            let text = word.text.as_str();
            if has_flags && text == "--" {
                has_flags = false;
            } else if !has_flags || !word.is_known || !text.starts_with('-') || text == "-" {
                if self.wraps == Some(sorted.operands.len()) {
                    sorted.rest = [word].into_iter().chain(words).cloned().collect();
                    break;
                }
                sorted.operands.push(word.clone());
            } else if text.starts_with("--") || self.whole_flags {
                let (flag, attached) =
                    text.split_once('=').map_or((text, None), |(flag, value)| {
                        (flag, Some(Word::known(value)))
                    });
                let how = self.value_of(flag);
                let value = attached.or_else(|| how.and_then(|_| words.next().cloned()));
                sorted
                    .values
                    .extend(value.map(|value| (flag.to_owned(), value, how.unwrap_or_default())));
                sorted.flags.push(flag.to_owned());
            } else {
                for (at, letter) in text.char_indices().skip(1) {
                    let (flag, attached) = (format!("-{letter}"), &text[at + letter.len_utf8()..]);
                    let how = self
                        .value_of(&flag)
                        .or(attached.starts_with(['/', '.', '~']).then_some(Use::Read));
                    sorted.flags.push(flag.clone());
                    if let Some(how) = how {
                        let value = if attached.is_empty() {
                            words.next().cloned()
                        } else {
                            Some(Word::known(attached))
                        };
                        sorted.values.extend(value.map(|value| (flag, value, how)));
                        break;
                    }
                }
            }
        }
        sorted
    }
}

impl Sorted {
    pub fn has(&self, listed: &[String]) -> bool {
        self.flags.iter().any(|flag| is_among(flag, listed))
    }

    pub fn risk(&self, known: &Known) -> Risk {
        let only_lists = self.flags.iter().any(|flag| known.lists.contains(flag));
        let plain = known
            .with_operands
            .filter(|_| !self.operands.is_empty() && !only_lists)
            .unwrap_or(known.does);
        known
            .flags
            .iter()
            .filter(|(_, flags)| self.has(flags))
            .map(|(risk, _)| *risk)
            .fold(plain, Ord::max)
    }
}
