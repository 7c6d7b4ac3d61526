//! The values of a script's variables and arguments: all that they may have, and the one that is sure.

use super::super::word::{self, Word};
use super::Analysis;
use super::conditions::{expansion, name_in};

/// A variable with more values than this counts as not known.
const VALUES_LIMIT: usize = 4;
const VALUE_LENGTH_LIMIT: usize = 4096;
/// Of the ways to read one text, and of the variables that are filled in for one of them.
const READINGS_LIMIT: usize = 32;

/// It may stand for more words than one, or for none.
pub fn may_split(word: &Word) -> bool {
    word.splits || word.text.contains(['*', '?', '['])
}

impl Analysis<'_> {
    /// A variable keeps every value that it has had, for where the way to a command is not sure.
    pub(super) fn remember(&mut self, name: &str, value: Option<&str>) {
        self.unsettle(name);
        let values = self.variables.entry(name.to_owned()).or_default();
        let value = value
            .filter(|value| values.len() < VALUES_LIMIT && value.len() <= VALUE_LENGTH_LIMIT)
            .map(String::from);
        if !values.contains(&value) {
            values.push(value);
        }
    }

    /// A value that is not known still says something, as `"dist/$name"` and `"rm -r $old"` do.
    pub(super) fn remember_source(&mut self, name: &str, text: &str) {
        let sources = self.sources.entry(name.to_owned()).or_default();
        if !sources.iter().any(|known| known == text) {
            sources.push(text.to_owned());
        }
    }

    /// A variable that is given what a command reads, or anything else that has no text.
    pub(super) fn remember_input(&mut self, name: &str) {
        self.remember(name, None);
        self.remember_source(name, "$_");
    }

    pub(super) fn settle(&mut self, name: &str, value: &str) {
        if let Some(flow) = self.flow().filter(|flow| flow.is_sure()) {
            flow.settled.insert(name.to_owned(), value.to_owned());
        }
    }

    pub(super) fn unsettle(&mut self, name: &str) {
        self.exported.remove(name);
        if let Some(flow) = self.flow() {
            flow.settled.remove(name);
        }
    }

    /// For a statement that changes variables in a way that is not followed, as `((count++))` does.
    pub(super) fn unsettle_all_in(&mut self, text: &str) {
        for name in text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_') {
            self.unsettle(name);
        }
    }

    pub(super) fn settled(&self, name: &str) -> Option<&String> {
        let frame = self.frames.last().filter(|_| !self.is_undecided)?;
        frame.flow.settled.get(name)
    }

    /// `$name`, `$1`, `$#` or `${name:-default}`, without the `$` and the braces.
    pub(super) fn script_value(&self, expression: &str) -> Option<String> {
        let frame = self.frames.last()?;
        if let Some(name) = expression.strip_suffix("%/*") {
            let value = self.script_value(name)?;
            return Some(value.rsplit_once('/')?.0.to_owned());
        }
        let plain = expression.strip_suffix('-').filter(|it| !it.ends_with(':'));
        let expression = plain.unwrap_or(expression);
        let (name, default) = match expression.split_once(":-") {
            Some((name, default)) => (name, Some(default.trim_matches('"'))),
            None => (expression, None),
        };
        let default = default.filter(|default| !default.contains(['$', '"', '\'', '\\', '~']));
        if ["0", "BASH_SOURCE", "BASH_SOURCE[0]"].contains(&name) {
            return frame.file.clone();
        }
        let value = if let Some((_, value)) = self.bound.iter().rfind(|(bound, _)| bound == name) {
            value
        } else if name == "#" {
            let arguments = frame.arguments.as_ref()?;
            return (!arguments.iter().any(may_split)).then(|| arguments.len().to_string());
        } else if let Ok(number) = name.parse::<usize>() {
            let arguments = frame.arguments.as_ref()?;
            let at = number.checked_sub(1)?;
            match arguments.get(at) {
                _ if arguments.iter().take(at).any(may_split) => return None,
                Some(word) if word.is_known => &word.text,
                Some(_) => return None,
                None => "",
            }
        } else if let Some(value) = self.settled(name) {
            value
        } else {
            match self.variables.get(name).map(Vec::as_slice) {
                Some([value]) => value.as_deref()?,
                Some(_) => return None,
                None => default?,
            }
        };
        let has_default = value.is_empty() && expression != name;
        Some(if has_default { default? } else { value }.to_owned())
    }

    /// A word that is nothing but `"$@"` or a bare variable, and so may be any number of words.
    pub(super) fn script_words(&self, text: &str) -> Option<Vec<Word>> {
        // The parser takes the end of `-run=^Sum$` for the start of a variable.
        if let Some(start) = text.strip_suffix('$')
            && start
                .chars()
                .all(|c| c.is_alphanumeric() || "^=_-./".contains(c))
        {
            return Some(vec![Word::known(text)]);
        }
        let frame = self.frames.last()?;
        let bare = text.trim_matches('"');
        if text == "\"$*\"" {
            let arguments = frame.arguments.as_ref()?;
            let are_known = arguments.iter().all(|word| word.is_known);
            return are_known.then(|| vec![Word::known(word::texts(arguments).join(" "))]);
        }
        if ["$@", "${@}", "$*"].contains(&bare) {
            return frame.arguments.clone();
        }
        if let Some(default) = bare
            .strip_prefix("${@:-")
            .and_then(|it| it.strip_suffix('}'))
        {
            let arguments = frame.arguments.clone()?;
            if arguments.is_empty() {
                return (!default.contains(['$', '`', ' '])).then(|| vec![Word::known(default)]);
            }
            return Some(arguments);
        }
        if let Some(first) = bare
            .strip_prefix("${@:")
            .and_then(|it| it.strip_suffix('}'))
            && let Some(count) = first.parse::<usize>().ok().and_then(|it| it.checked_sub(1))
        {
            let arguments = frame.arguments.as_ref()?;
            let is_countable = !arguments.iter().take(count).any(may_split);
            return is_countable.then(|| arguments.iter().skip(count).cloned().collect());
        }
        let name = text.strip_prefix('$')?;
        let name = match name.strip_prefix('{') {
            Some(name) => name.strip_suffix('}')?,
            None => name,
        };
        let value = self.script_value(name)?;
        let is_plain = !name.contains(['}', '`']) && !value.contains(['*', '?', '[']);
        is_plain.then(|| value.split_whitespace().map(Word::known).collect())
    }

    /// Each way to read `text`, without its quotes, and with what its variables were made from.
    /// A variable of which nothing is known stays as it is.
    pub(super) fn readings(&self, text: &str) -> Vec<String> {
        let mut done = Vec::new();
        let mut waiting = vec![(String::new(), text.to_owned(), 0)];
        while let Some((start, rest, count)) = waiting.pop() {
            let has_room = count < READINGS_LIMIT
                && done.len() + waiting.len() < READINGS_LIMIT
                && rest.len() <= VALUE_LENGTH_LIMIT;
            let Some((before, after)) = rest.split_once('$').filter(|_| has_room) else {
                done.push((start + &rest).replace(['"', '\''], ""));
                continue;
            };
            let start = start + before;
            let (expression, end) = expansion(after).unwrap_or(("", after));
            let texts = self.texts_of(expression);
            if texts.is_empty() {
                waiting.push((start.clone() + "$", after.to_owned(), count));
            }
            for text in texts {
                waiting.push((start.clone(), text + end, count + 1));
            }
        }
        done
    }

    fn texts_of(&self, expression: &str) -> Vec<String> {
        if let Some(value) = self.script_value(expression) {
            return vec![value];
        }
        let name = name_in(expression);
        let values = self.variables.get(name).into_iter().flatten();
        let sources = self.sources.get(name).into_iter().flatten();
        let mut texts: Vec<String> = values.clone().flatten().chain(sources).cloned().collect();
        texts.extend(expression.split_once(":-").map(|(_, it)| it.to_owned()));
        // What `${path%/*}` leaves of a value, or a value with no source, may be anything.
        let is_cut = !["", "[@]", "[*]"].contains(&expression.trim_start_matches(name))
            && !expression.contains(":-");
        let is_lacking = values.clone().any(Option::is_none) && !self.sources.contains_key(name);
        if is_cut || is_lacking {
            texts.push("$_".into());
        }
        texts
    }
}
