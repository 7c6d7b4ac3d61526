//! What looks like a secret.

use crate::base::secret_files;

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
const STARTS: [&str; 11] = [
    "sk-",
    "sk_live_",
    "ghp_",
    "gho_",
    "ghs_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "xoxp-",
    "AKIA",
    "AIza",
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

fn is_token(word: &str) -> bool {
    word.len() >= 20
        && word.contains(|c: char| c.is_ascii_digit())
        && STARTS.iter().any(|start| word.starts_with(start))
}

/// A known kind of token, or the start of a private key. A password with no telling shape is not
/// seen.
pub fn holds_token(line: &str) -> bool {
    let begins_key = line.contains("-----BEGIN ") && line.contains(concat!("PRIVATE", " KEY"));
    begins_key
        || line
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_')
            .any(is_token)
}

pub fn is_secret_file(path: &str) -> bool {
    secret_files::is_secret(path.rsplit('/').next().unwrap_or(path))
}
