//! A word's characters with their quoting: backslashes, braces and patterns.

const BRACES_LIMIT: usize = 64;

/// Each character, and whether it is quoted.
pub type Letters = Vec<(char, bool)>;

const OPEN: (char, bool) = ('{', false);
const CLOSE: (char, bool) = ('}', false);
const COMMA: (char, bool) = (',', false);

#[derive(Clone, Copy, PartialEq)]
pub enum Quoting {
    Bare,
    /// Between double quotes.
    Double,
}

pub fn quoted(text: &str) -> Letters {
    text.chars().map(|c| (c, true)).collect()
}

/// A variable's value. `None` if the shell would split it or take it for a pattern.
pub fn substituted(value: &str, quoting: Quoting) -> Option<Letters> {
    let stays_whole =
        quoting == Quoting::Double || !value.contains([' ', '\t', '\n', '*', '?', '[']);
    stays_whole.then(|| quoted(value))
}

/// `None` if the text holds more than literal characters.
pub fn unescaped(text: &str, quoting: Quoting) -> Option<Letters> {
    let in_quotes = quoting == Quoting::Double;
    let mut letters = Letters::new();
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        match c {
            '\\' => match chars.next()? {
                '\n' => {}
                next if in_quotes && !"$`\"\\".contains(next) => {
                    letters.extend([('\\', true), (next, true)]);
                }
                next => letters.push((next, true)),
            },
            // The parser misses these in some places.
            '`' => return None,
            '$' if !in_quotes
                || chars
                    .clone()
                    .next()
                    .is_some_and(|next| next.is_alphanumeric() || "({[_@*#?!$-".contains(next)) =>
            {
                return None;
            }
            c if !in_quotes && (c.is_whitespace() && c.is_ascii() || ";&|<>()'\"".contains(c)) => {
                return None;
            }
            c => letters.push((c, in_quotes)),
        }
    }
    Some(letters)
}

/// Where the first innermost pair of braces with a comma in it opens and closes.
fn alternatives(word: &Letters) -> Option<(usize, usize)> {
    let mut open = None;
    for (at, letter) in word.iter().enumerate() {
        if *letter == OPEN {
            open = Some(at);
        } else if *letter == CLOSE
            && let Some(start) = open.take()
            && word[start..at].contains(&COMMA)
        {
            return Some((start, at));
        }
    }
    None
}

/// Braces that a shell may still expand. git's `@{1}..HEAD` is no range.
fn has_other_braces(word: &Letters) -> bool {
    let has_range =
        word.windows(2).any(|pair| pair == [('.', false); 2]) && !word.contains(&('@', false));
    word.contains(&OPEN) && (word.contains(&COMMA) || has_range)
}

/// `a{b,c}` is `ab` and `ac`. `None` for a range, or for too many.
pub fn without_braces(letters: Letters) -> Option<Vec<Letters>> {
    let mut done = Vec::new();
    let mut pending = vec![letters];
    while let Some(word) = pending.pop() {
        match alternatives(&word) {
            Some((start, end)) => {
                for part in word[start + 1..end].rsplit(|letter| *letter == COMMA) {
                    pending.push([&word[..start], part, &word[end + 1..]].concat());
                }
            }
            None if has_other_braces(&word) => return None,
            None => done.push(word),
        }
        if done.len() + pending.len() > BRACES_LIMIT {
            return None;
        }
    }
    Some(done)
}

/// The word as a pattern for the `glob` crate, if the shell takes it for one.
pub fn glob_pattern(letters: &Letters) -> Option<String> {
    if !letters
        .iter()
        .any(|(c, is_quoted)| !is_quoted && "*?[".contains(*c))
    {
        return None;
    }
    let mut pattern = String::new();
    for &(c, is_quoted) in letters {
        if is_quoted {
            pattern += &glob::Pattern::escape(&c.to_string());
        } else {
            pattern.push(c);
        }
    }
    Some(pattern.replace("**", "*").replace("[^", "[!"))
}
