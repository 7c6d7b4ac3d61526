//! Whether a test in a script surely holds or surely fails, as `[ "$1" = lint ]` may.

use super::Analysis;

/// The words of a test, with their quotes.
fn tokens(text: &str) -> Vec<&str> {
    let mut quote = None;
    let is_gap = |c: char| {
        match quote {
            Some(open) if open == c => quote = None,
            None if c == '"' || c == '\'' => quote = Some(c),
            _ => {}
        }
        quote.is_none() && c.is_whitespace()
    };
    text.split(is_gap).filter(|it| !it.is_empty()).collect()
}

/// What stands in the expansion that `text` begins with, after its `$`, and what follows it.
pub fn expansion(text: &str) -> Option<(&str, &str)> {
    if let Some(inside) = text.strip_prefix('{') {
        return inside.split_once('}');
    }
    let length = match text.chars().next()? {
        '0'..='9' | '#' => 1,
        _ => text
            .find(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .unwrap_or(text.len()),
    };
    (length > 0).then(|| text.split_at(length))
}

/// `MODE` for `MODE:-fast`.
pub fn name_in(expression: &str) -> &str {
    let mut parts = expression.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    parts.find(|part| !part.is_empty()).unwrap_or("")
}

/// `left && right`.
pub fn both(left: Option<bool>, right: Option<bool>) -> Option<bool> {
    match (left, right) {
        (Some(false), _) | (_, Some(false)) => Some(false),
        _ => left.and(right),
    }
}

/// `left || right`.
pub fn either(left: Option<bool>, right: Option<bool>) -> Option<bool> {
    both(left.map(|it| !it), right.map(|it| !it)).map(|it| !it)
}

impl Analysis<'_> {
    /// Whether a command succeeds, if that is sure. It is not walked.
    pub(super) fn truth(&self, command: &str) -> Option<bool> {
        let frame = self.frames.last().filter(|_| !self.is_undecided)?;
        let words = tokens(command);
        let is_redefined = |name: &&str| frame.functions.iter().any(|(own, _)| own == name);
        match &words[..] {
            [name, ..] if is_redefined(name) => None,
            ["[[", test @ .., "]]"]
                if !command.contains(['(', '`']) || command.contains("uname") =>
            {
                let all = |tests: &[&str]| {
                    let each = tests.split(|word| *word == "&&");
                    each.map(|it| self.test(it, true)).fold(Some(true), both)
                };
                let has_groups = test.iter().any(|word| word.starts_with(['(', ')']));
                let alternatives = test.split(|word| *word == "||").map(all);
                alternatives
                    .fold(Some(false), either)
                    .filter(|_| !has_groups)
            }
            ["[", test @ .., "]"] | ["test", test @ ..] => self.test(test, false),
            ["getopts", _, _] => match frame.arguments.as_deref()? {
                [first, ..] if !first.is_known || first.text.starts_with('-') => None,
                _ => Some(false),
            },
            [word] => self.sure_value(word)?.parse().ok(),
            _ => None,
        }
    }

    fn test(&self, words: &[&str], is_double: bool) -> Option<bool> {
        // Between single brackets, a bare word may vanish or become several.
        let value = |word: &str| {
            let is_one_word = |it: &String| !it.is_empty() && !it.contains([' ', '*', '?', '[']);
            let is_kept_whole = is_double || word.starts_with(['"', '\'']);
            self.sure_value(word)
                .filter(|it| is_kept_whole || is_one_word(it))
        };
        match *words {
            ["!", ref rest @ ..] => self.test(rest, is_double).map(|it| !it),
            ["-z", word] => Some(value(word)?.is_empty()),
            ["-n", word] | [word] => Some(!value(word)?.is_empty()),
            [left, sign @ ("=" | "==" | "!="), right] => {
                let is_same = if is_double {
                    self.fits(&value(left)?, right)?
                } else {
                    value(left)? == value(right)?
                };
                Some(is_same == (sign != "!="))
            }
            [left, sign, right] => {
                let number = |word: &str| value(word)?.parse::<i64>().ok();
                let order = number(left)?.cmp(&number(right)?);
                match sign {
                    "-eq" => Some(order.is_eq()),
                    "-ne" => Some(order.is_ne()),
                    "-lt" => Some(order.is_lt()),
                    "-le" => Some(order.is_le()),
                    "-gt" => Some(order.is_gt()),
                    "-ge" => Some(order.is_ge()),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// Whether `value` matches a pattern of `case` or of `[[`.
    pub(super) fn fits(&self, value: &str, pattern: &str) -> Option<bool> {
        let text = self.sure_value(pattern)?;
        if !text.contains(['*', '?', '[', '(']) {
            return Some(text == value);
        }
        if pattern.contains(['"', '\'']) || text.contains(['[', '(']) {
            return None;
        }
        Some(glob::Pattern::new(&text).ok()?.matches(value))
    }

    /// The one value that a word can have here.
    pub(super) fn sure_value(&self, word: &str) -> Option<String> {
        if self.is_undecided || !self.is_settled(word) {
            return None;
        }
        let mut value = String::new();
        let mut quote = None;
        let mut rest = word;
        while let Some(c) = rest.chars().next() {
            rest = &rest[c.len_utf8()..];
            match (c, quote) {
                (_, Some(open)) if open == c => quote = None,
                (_, Some('\'')) => value.push(c),
                ('"' | '\'', None) => quote = Some(c),
                ('\\' | '`', _) | ('~' | '{' | '<' | '>' | '|', None) => return None,
                ('$', _) => {
                    let mut asks = ["(uname)", "(uname -s)"].iter();
                    if let Some(after) = asks.find_map(|it| rest.strip_prefix(it)) {
                        value += self.system_name()?;
                        rest = after;
                    } else {
                        let (expression, after) = expansion(rest)?;
                        value += &self.script_value(expression)?;
                        rest = after;
                    }
                }
                _ => value.push(c),
            }
        }
        quote.is_none().then_some(value)
    }

    /// What `uname` prints.
    pub(super) fn system_name(&self) -> Option<&'static str> {
        match std::env::consts::OS {
            _ if self.container_depth.is_some() => None,
            "linux" => Some("Linux"),
            "macos" => Some("Darwin"),
            _ => None,
        }
    }

    /// False if `text` uses a variable that only some ways through the script have set.
    pub(super) fn is_settled(&self, text: &str) -> bool {
        let mut expressions = text.split('$').skip(1).map(name_in);
        expressions.all(|name| {
            self.settled(name).is_some()
                || self.bound.iter().any(|(bound, _)| bound == name) && self.is_loop_variable(name)
                || !self.variables.contains_key(name)
        })
    }

    fn is_loop_variable(&self, name: &str) -> bool {
        self.variables.get(name).is_none_or(|it| it.len() < 2)
    }
}
