//! What looks like a secret.

use crate::base::secret_text::is_token;

const NAMES: [&str; 8] = [
    "key",
    "_pwd",
    "token",
    "secret",
    "password",
    "passwd",
    "authorization",
    "credential",
];
const MASK: &str = "[masked]";

fn is_separator(c: char) -> bool {
    c.is_whitespace() || "=:\"'&,;@".contains(c)
}

/// Whether the value after this word is a secret, as in `--token`, `api_key=` or `"password"`.
fn names_secret(word: &str, separator: &str) -> bool {
    let lower = word.to_lowercase();
    NAMES.iter().any(|name| lower.contains(name))
        && (word.starts_with('-') || ["=", ":", "\""].contains(&separator))
}

/// Without what looks like a secret: the value after such a name, a known kind of token, and a
/// password in an address.
pub fn masked(text: &str) -> String {
    let mut out = String::new();
    let mut secret_follows = false;
    for piece in text.split_inclusive(is_separator) {
        let word = piece.trim_end_matches(is_separator);
        let separator = &piece[word.len()..];
        if word.is_empty() {
            out += separator;
            continue;
        }
        // As in `https://user:password@host` and `curl -u user:password`.
        let is_password =
            out.ends_with(':') && (separator == "@" || out.rsplit(' ').nth(1) == Some("-u"));
        if ["bearer", "basic"].contains(&word.to_lowercase().as_str()) {
            out += word;
            secret_follows = true;
        } else if secret_follows || is_password || is_token(word) {
            out += MASK;
            secret_follows = false;
        } else {
            out += word;
            secret_follows = names_secret(word, separator);
        }
        out += separator;
    }
    out
}
