//! Sorting a known command's arguments into flags, values and operands.

use super::effect::Risk;
use super::knowledge::Known;
use super::places::Use;
use super::word::Word;
use std::slice::Iter;

/// What a flag is given, and what the command does with it.
pub struct FlagValue {
    pub flag: String,
    pub word: Word,
    pub how: Use,
}

#[derive(Default)]
pub struct Sorted {
    pub flags: Vec<String>,
    pub values: Vec<FlagValue>,
    pub operands: Vec<Word>,
    /// A wrapper's command.
    pub rest: Vec<Word>,
}

/// Many programs take the start of a long flag for the flag.
pub fn is_among(flag: &str, listed: &[String]) -> bool {
    listed.iter().any(|listed| {
        listed == flag || (flag.starts_with("--") && flag.len() > 2 && listed.starts_with(flag))
    })
}

/// What is done with a flag's value. `None` if it takes none.
fn value_use(known: &Known, flag: &str) -> Option<Use> {
    // Only the whole name says that the next word is no operand.
    let is_text = known
        .text
        .iter()
        .chain(&known.target_flags)
        .any(|listed| listed == flag);
    if known.empties.iter().any(|listed| listed == flag) {
        Some(Use::Replace)
    } else if !is_text && is_among(flag, &known.writes) {
        // A build replaces its own output all the time.
        Some(if known.does == Risk::Run {
            Use::Write
        } else {
            Use::Replace
        })
    } else if known.reads.iter().any(|listed| listed == flag) {
        Some(Use::Read)
    } else if is_text {
        Some(Use::Text)
    } else {
        None
    }
}

impl Sorted {
    pub fn new(known: &Known, arguments: &[Word]) -> Self {
        let mut sorted = Self::default();
        let mut words = arguments.iter();
        let mut has_flags = true;
        while let Some(word) = words.next() {
            let text = word.text.as_str();
            if has_flags && text == "--" {
                has_flags = false;
            } else if !has_flags || !word.is_known || !text.starts_with('-') || text == "-" {
                if known.wraps == Some(sorted.operands.len()) {
                    sorted.rest.push(word.clone());
                    sorted.rest.extend(words.cloned());
                    break;
                }
                sorted.operands.push(word.clone());
            } else if text.starts_with("--") || known.whole_flags {
                sorted.add_long_flag(known, text, &mut words);
            } else {
                sorted.add_short_flags(known, text, &mut words);
            }
        }
        sorted
    }

    /// `--flag`, `--flag=value` or `--flag value`.
    fn add_long_flag(&mut self, known: &Known, text: &str, following: &mut Iter<Word>) {
        if let Some((flag, value)) = text.split_once('=') {
            self.add_value(
                flag,
                Word::known(value),
                value_use(known, flag).unwrap_or(Use::Read),
            );
            self.flags.push(flag.to_owned());
            return;
        }
        if let Some(how) = value_use(known, text)
            && let Some(value) = following.next()
        {
            self.add_value(text, value.clone(), how);
        }
        self.flags.push(text.to_owned());
    }

    /// `-abc`, where the first flag that takes a value gets the rest, or else the next word.
    fn add_short_flags(&mut self, known: &Known, text: &str, following: &mut Iter<Word>) {
        for (at, letter) in text.char_indices().skip(1) {
            let flag = format!("-{letter}");
            let attached = &text[at + letter.len_utf8()..];
            self.flags.push(flag.clone());
            let how = match value_use(known, &flag) {
                Some(how) => how,
                None if attached.starts_with(['/', '.', '~']) => Use::Read,
                None => continue,
            };
            if !attached.is_empty() {
                self.add_value(&flag, Word::known(attached), how);
            } else if let Some(value) = following.next() {
                self.add_value(&flag, value.clone(), how);
            }
            return;
        }
    }

    pub fn add_value(&mut self, flag: &str, word: Word, how: Use) {
        self.values.push(FlagValue {
            flag: flag.to_owned(),
            word,
            how,
        });
    }

    pub fn has(&self, listed: &[String]) -> bool {
        self.flags.iter().any(|flag| is_among(flag, listed))
    }

    /// `does` is what it does with no flag and no operand.
    pub fn risk(&self, known: &Known, does: Risk) -> Risk {
        let only_lists = self.flags.iter().any(|flag| known.lists.contains(flag));
        let plain = match known.with_operands {
            Some(risk) if !self.operands.is_empty() && !only_lists => risk,
            _ => does,
        };
        known
            .flags
            .iter()
            .filter(|(_, flags)| self.has(flags))
            .map(|(risk, _)| *risk)
            .fold(plain, Ord::max)
    }
}
