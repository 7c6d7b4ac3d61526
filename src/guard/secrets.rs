//! What looks like a secret.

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

/// Without what looks like a secret: the value after such a name, a known kind of token, and a password in an address.
pub fn masked(text: &str) -> String {
    let (mut out, mut is_due) = (String::new(), false);
    for piece in text.split_inclusive(|c: char| c.is_whitespace() || "=:\"'&,;@".contains(c)) {
        let word = piece.trim_end_matches(|c: char| c.is_whitespace() || "=:\"'&,;@".contains(c));
        let (lower, end) = (word.to_lowercase(), &piece[word.len()..]);
        let is_scheme = ["bearer", "basic"].contains(&lower.as_str());
        let is_password =
            out.ends_with(':') && (end == "@" || out.rsplit(' ').nth(1) == Some("-u"));
        let hides = !word.is_empty() && !is_scheme && (is_due || is_token(word) || is_password);
        out += &[if hides { MASK } else { word }, end].concat();
        let is_name = NAMES.iter().any(|name| lower.contains(name))
            && (word.starts_with('-') || ["=", ":", "\""].contains(&end));
        is_due = if word.is_empty() {
            is_due
        } else {
            is_scheme || (is_name && !hides)
        };
    }
    out
}

fn is_token(word: &str) -> bool {
    word.len() >= 20
        && word.contains(|c: char| c.is_ascii_digit())
        && STARTS.iter().any(|start| word.starts_with(start))
}

/// A known kind of token, or the start of a private key. A password with no telling shape is not seen.
pub fn holds_token(line: &str) -> bool {
    let begins_key = line.contains("-----BEGIN ") && line.contains(concat!("PRIVATE", " KEY"));
    begins_key
        || line
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_')
            .any(is_token)
}

pub fn is_secret_file(path: &str) -> bool {
    super::analysis::is_secret(path.rsplit('/').next().unwrap_or(path))
}
