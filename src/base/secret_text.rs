//! Secrets that can be told by their shape. A password that looks like ordinary text is not seen.

use percent_encoding::percent_decode_str;
use std::collections::BTreeSet;

pub const AGE_KEY: &str = concat!("AGE-SECRET", "-KEY-1");
/// How SOPS begins a value that it has encrypted.
pub const SOPS_VALUE: &str = concat!("ENC[AES256", "_GCM,data:");
const STARTS: [&str; 12] = [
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
    AGE_KEY,
];
/// A key is written in lines of 64 or 70 characters. Code has few words that come near that.
const KEY_LINE: usize = 32;
/// What models, reports and logs get in the place of a secret.
pub const MARK: &str = "[hidden secret]";

pub fn is_token(word: &str) -> bool {
    let shortest = if word.starts_with(AGE_KEY) { 74 } else { 20 };
    word.len() >= shortest
        && word.contains(|c: char| c.is_ascii_digit())
        && STARTS.iter().any(|start| word.starts_with(start))
}

fn ends_word(c: char) -> bool {
    !c.is_ascii_alphanumeric() && c != '-' && c != '_'
}

fn is_base64(c: char) -> bool {
    c.is_ascii_alphanumeric() || "+/=".contains(c)
}

pub fn begins_key(line: &str) -> bool {
    line.contains("-----BEGIN ") && line.contains(concat!("PRIVATE", " KEY"))
}

/// A known kind of token, or the start of a private key.
pub fn holds_token(line: &str) -> bool {
    begins_key(line) || line.split(ends_word).any(is_token)
}

/// Without tokens and private keys. Each line keeps its place.
pub fn without_tokens(text: &str) -> String {
    let mut hidden = String::with_capacity(text.len());
    let mut is_in_key = false;
    for line in text.split_inclusive('\n') {
        // A key may stand in a string of a program, with code around it.
        is_in_key |= begins_key(line);
        if is_in_key {
            hidden += &without_words(line, |c| !is_base64(c), |word| word.len() >= KEY_LINE);
        } else {
            let mut line = without_words(line, ends_word, is_token);
            // Markdown writes `ghp\_…`.
            if line.contains('\\') {
                let is_escaped_token = |word: &str| is_token(&word.replace('\\', ""));
                line = without_words(&line, |c| ends_word(c) && c != '\\', is_escaped_token);
            }
            hidden += &line;
        }
        is_in_key &= !line.contains("-----END ");
    }
    hidden
}

fn without_words(line: &str, ends: impl Fn(char) -> bool, is_secret: fn(&str) -> bool) -> String {
    let mut hidden = String::new();
    for piece in line.split_inclusive(&ends) {
        let word = piece.trim_end_matches(&ends);
        hidden += if is_secret(word) { MARK } else { word };
        hidden += &piece[word.len()..];
    }
    hidden
}

/// Text from a file, for a model or a report.
pub fn shareable(text: &str, is_secret_file: bool) -> String {
    if is_secret_file {
        without_values(text)
    } else {
        without_tokens(text)
    }
}

/// Only the names of the settings. Each line keeps its place.
fn without_values(text: &str) -> String {
    let mut hidden = String::new();
    for line in text.split_inclusive('\n') {
        let content = line.trim_end();
        // The `=` that ends a line of base64 follows no name.
        let name = content.trim_end_matches('=').split_once('=');
        match name {
            Some((name, _)) => hidden += &format!("{}={MARK}", without_tokens(name)),
            None if content.is_empty() => {}
            None => hidden += MARK,
        }
        hidden += &line[content.len()..];
    }
    hidden
}

fn names_a_secret(name: &str) -> bool {
    const ENDINGS: [&str; 11] = [
        "PASS",
        "PASSPHRASE",
        "PASSWD",
        "PASSWORD",
        "PWD",
        "SECRET",
        "TOKEN",
        "KEY",
        "CREDENTIALS",
        "SALT",
        "WEBHOOK",
    ];
    /// As in `SSH_KEY_PATH`.
    const ABOUT_ONE: &str = "PATH FILE DIR PREFIX NAME TYPE ALGORITHM HASHER HEADER \
        MODEL ENCODING TTL EXPIRY ISSUER AUDIENCE ALIAS SITE_KEY";
    let name = name.trim().to_uppercase();
    let mut words = name.split(|c: char| !c.is_ascii_alphabetic());
    !ABOUT_ONE.split(' ').any(|last| name.ends_with(last))
        && !words
            .clone()
            .any(|word| ["PUBLIC", "PUBLISHABLE"].contains(&word))
        && words.any(|word| ENDINGS.iter().any(|ending| word.ends_with(ending)))
}

fn unquoted(value: &str) -> Option<&str> {
    let value = value.trim();
    match value.strip_prefix(['"', '\'']) {
        Some(rest) => {
            let mut quotes = rest.match_indices(&value[..1]).map(|(at, _)| &rest[..at]);
            quotes.find(|inside| !inside.ends_with('\\')).or(Some(rest))
        }
        None => value.split(" #").next().map(str::trim),
    }
}

fn is_path(value: &str) -> bool {
    let ending = value.rsplit_once('.').map_or("", |(_, ending)| ending);
    let has_ending = (1..=5).contains(&ending.len()) && ending.chars().all(char::is_alphanumeric);
    ["./", "../", "~/", "${"]
        .iter()
        .any(|start| value.starts_with(start))
        || (has_ending && value.contains('/'))
}

/// The secrets in one setting. An address or a connection string has them inside its value.
fn secrets_in<'a>(name: &str, value: &'a str) -> Vec<&'a str> {
    let mut found = Vec::new();
    let is_address = value.contains("://");
    if names_a_secret(name) && (!is_address || name.to_uppercase().contains("WEBHOOK")) {
        found.push(value);
    }
    if is_address && let Some((login, _)) = value.rsplit_once('@') {
        found.extend(login.splitn(3, ':').nth(2));
    }
    for (inner, value) in value
        .split([';', '&', '?'])
        .filter_map(|it| it.split_once('='))
    {
        if names_a_secret(inner) {
            found.push(value);
        }
    }
    found
}

/// A placeholder such as `change-me-in-production`, or a name such as `customer_account_id`.
pub fn looks_made_up(value: &str) -> bool {
    const WORDS: &str = "change replace example sample dummy placeholder secret password postgres";
    /// A random key has these by chance, so they count only as whole words.
    const SHORT_WORDS: [&str; 6] = ["your", "test", "testing", "local", "dev", "development"];
    let is_name = value.contains('_') && value.chars().all(|c| c.is_ascii_lowercase() || c == '_');
    let value = value.to_lowercase();
    let mut parts = value.split(|c: char| !c.is_ascii_alphabetic());
    is_name
        || value.contains("xxxx")
        || WORDS.split(' ').any(|word| value.contains(word))
        || parts.any(|part| SHORT_WORDS.contains(&part))
}

/// The passwords and keys in a file of settings.
pub fn secret_values(text: &str) -> Vec<String> {
    let mut values: Vec<&str> = text.split(ends_word).filter(|it| is_token(it)).collect();
    for (name, value) in text.lines().filter_map(|line| line.split_once('=')) {
        values.extend(secrets_in(name, unquoted(value).unwrap_or_default()));
    }
    if text.lines().any(begins_key) {
        // A key goes on for many lines, whose ends may be written as `\n`.
        let lines = text.lines().flat_map(|line| line.split("\\n"));
        values.extend(lines.filter(|line| line.chars().all(is_base64)));
    }
    values.retain(|value| !is_path(value) && !value.starts_with(SOPS_VALUE));
    let all = values.into_iter().flat_map(spellings);
    all.filter(|value| is_distinct(value)).collect()
}

/// Whether a line of JSON, YAML or TOML gives a real value to a name such as `apiKey`.
pub fn sets_password(line: &str) -> bool {
    let words = || line.split([' ', '\t', '"', '\'', ',', '(', ')', '[', ']', '{', '}']);
    let parts = words().flat_map(|word| word.split([':', '=']));
    let parts: Vec<&str> = parts.filter(|part| !part.is_empty()).collect();
    let mut values: Vec<&str> = words().flat_map(|word| secrets_in("", word)).collect();
    for pair in parts.windows(2) {
        if pair[0] == "Bearer" || names_a_secret(pair[0]) {
            values.push(pair[1]);
        }
    }
    // One in capitals names a variable.
    values.into_iter().any(|it| {
        let is_given = it.contains(char::is_lowercase) && !it.contains('$') && !it.starts_with('/');
        is_given && is_distinct(it) && !is_path(it) && !looks_made_up(it)
    })
}

/// A short plain word would be met in other text too.
fn is_distinct(value: &str) -> bool {
    let is_mixed = value.contains(char::is_numeric) && value.contains(char::is_alphabetic);
    value.len() >= if is_mixed { 8 } else { 16 }
}

/// As `.env` has it, as a program reads it from there, and as most languages print that.
fn spellings(value: &str) -> BTreeSet<String> {
    let mut unescaped = value.to_owned();
    for (escape, meant) in [("$$", "$"), (r"\$", "$"), ("\\\"", "\""), (r"\\", r"\")] {
        unescaped = unescaped.replace(escape, meant);
    }
    let decoded = percent_decode_str(value).decode_utf8_lossy().into_owned();
    BTreeSet::from([
        value.to_owned(),
        unescaped,
        decoded,
        value.replace('\\', r"\\"),
    ])
}
