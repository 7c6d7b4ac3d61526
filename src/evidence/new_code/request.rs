//! The functions and options that a request names, so that one that was left out can be told.

use std::collections::BTreeSet;

/// So many names are looked up.
const LIMIT: usize = 30;

fn is_of_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Those written as `name(`, and those in backticks that are spelt as only code is.
pub fn names(request: &str) -> BTreeSet<&str> {
    let mut names = BTreeSet::new();
    let mut before = ' ';
    // The `feat` of `feat(parser): add a flag` is no function.
    let request = match request.split_once("): ") {
        Some((start, rest)) if !start.contains(char::is_whitespace) => rest,
        _ => request,
    };
    for piece in request.split_inclusive(|c| !is_of_name(c)) {
        let name = piece.trim_end_matches(|c| !is_of_name(c));
        let after = piece[name.len()..].chars().next().unwrap_or(' ');
        let has_hump = name.as_bytes().array_windows().any(|[one, next]| {
            one.is_ascii_lowercase() && (next.is_ascii_uppercase() || *next == b'_')
        });
        let is_code = after == '(' || (before == '`' && after == '`' && has_hump);
        let is_name = name.len() > 3 && !name.starts_with(|c: char| c.is_ascii_digit());
        if is_code && is_name && names.len() < LIMIT {
            names.insert(name);
        }
        before = after;
    }
    names
}

pub fn is_word_of(text: &str, name: &str) -> bool {
    text.contains(name) && text.split(|c| !is_of_name(c)).any(|word| word == name)
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_what_is_written_as_code_is_a_name() {
        assert_eq!(
            Vec::from_iter(super::names("feat(parser): add split()")),
            ["split"]
        );
        let request =
            "Add Set.first() and `lastOf`, as in JavaScript (see `docs`). 加 to_list(2) `a_b c`";
        assert_eq!(
            Vec::from_iter(super::names(request)),
            ["first", "lastOf", "to_list"]
        );
    }
}
