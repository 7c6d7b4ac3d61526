//! The files that a message names, and that go to the agent with it: `@file`, and any image's path.

use crate::base::secret_text::holds_token;
use crate::base::{Image, Message, msg, text};
use crate::config::Places;
use crate::config::template::fenced;
use crate::git::secret_paths::{is_secret_file, is_secret_path};
use crate::project::Project;
use crate::sys::files;
use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};

/// Of one text. The agent can read a larger file in parts.
const TEXT_LIMIT: usize = 50 * 1024;
const FILES_LIMIT: usize = 10;
const IMAGE_ENDINGS: [&str; 5] = [".png", ".jpg", ".jpeg", ".gif", ".webp"];
/// A longer word is no path.
const PATH_LIMIT: usize = 4096;

#[derive(Default)]
pub struct Attachments {
    /// Goes after the message.
    pub text: String,
    pub images: Vec<Image>,
    /// For the user: what was sent, and what was not.
    pub notices: Vec<Message>,
}

enum Content {
    Text(String),
    Image(Image),
}

/// In a worktree, a name means the file there. One that only the user's own tree has means that.
pub fn of(message: &str, project: &Project) -> Attachments {
    let at_work = Places {
        root: project.root().to_owned(),
        ..project.places.clone()
    };
    let mut attachments = Attachments::default();
    let mut sent = Vec::new();
    let mut seen = BTreeSet::new();
    for name in names_in(message) {
        let places = if at_work.typed_path(&name).exists() {
            &at_work
        } else {
            &project.places
        };
        let path = places.typed_path(&name);
        // Anything else is a folder, or a word that only looks like a path.
        if !path.is_file() || !seen.insert(path.clone()) {
            continue;
        }
        let content = if sent.len() < FILES_LIMIT {
            read(&name, &path, places)
        } else {
            Err(msg!("attach.too_many", limit = FILES_LIMIT))
        };
        let name = text::one_line(&name);
        match content {
            Ok(Content::Text(text)) => {
                attachments.text += &format!("\n\n{name} holds:\n\n{}", fenced(&text, ""));
            }
            Ok(Content::Image(image)) => attachments.images.push(image),
            Err(why) => {
                attachments
                    .notices
                    .push(msg!("attach.not_sent", file = name, why = why));
                continue;
            }
        }
        sent.push(name);
    }
    if !sent.is_empty() {
        attachments
            .notices
            .insert(0, msg!("attach.sent", files = sent.join(", ")));
    }
    attachments
}

/// A terminal pastes a dropped file in quotes, or with a backslash before each space.
fn names_in(message: &str) -> Vec<String> {
    let mut names = Vec::new();
    let mut rest = message.trim_start();
    while !rest.is_empty() {
        let opened = rest.trim_start_matches('(');
        let after_mark = opened.strip_prefix('@');
        let (name, after) = first_name(after_mark.unwrap_or(opened));
        let lower = name.to_lowercase();
        if after_mark.is_some() || IMAGE_ENDINGS.iter().any(|ending| lower.ends_with(ending)) {
            names.push(name);
        }
        rest = after.trim_start();
    }
    names
}

/// The path that `text` begins with, and what follows it.
fn first_name(text: &str) -> (String, &str) {
    const PUNCTUATION: &[char] = &['.', ',', ';', ':', '!', '?', ')'];
    const CHINESE_PUNCTUATION: &[char] = &['。', '，', '；', '：', '！', '？', '）', '、'];
    for quote in ['"', '\'', '`'] {
        if let Some(inside) = text.strip_prefix(quote)
            && let Some(end) = text::head(inside, PATH_LIMIT).find([quote, '\n'])
            && inside[end..].starts_with(quote)
        {
            return (inside[..end].to_owned(), &inside[end + 1..]);
        }
    }
    let mut ends =
        text.match_indices(|c: char| c.is_whitespace() || CHINESE_PUNCTUATION.contains(&c));
    let (word, rest) = match ends.find(|(at, _)| !text[..*at].ends_with('\\')) {
        Some((at, mark)) => (&text[..at], &text[at + mark.len()..]),
        None => (text, ""),
    };
    (word.trim_end_matches(PUNCTUATION).replace("\\ ", " "), rest)
}

/// The error says why it is not sent.
fn read(name: &str, path: &Path, places: &Places) -> Result<Content, Message> {
    let unreadable = |error: std::io::Error| Message::literal(error.to_string());
    let real: PathBuf = path.canonicalize().map_err(unreadable)?;
    let inner = real.strip_prefix(&places.root).unwrap_or(&real);
    let leads_into_git = real != path && inner.iter().any(|part| part == ".git");
    if is_secret_path(path) || is_secret_file(&places.root, inner) || leads_into_git {
        return Err(msg!("attach.secret"));
    }
    // A cloned repository can hold a link to any of the user's files.
    let means_outside =
        name.starts_with(['/', '~']) && !path.starts_with(&places.root) || name.starts_with("../");
    if !means_outside && !real.starts_with(&places.root) {
        return Err(msg!("attach.link"));
    }
    let mut bytes = Vec::new();
    let file = std::fs::File::open(&real).map_err(unreadable)?;
    file.take(Image::LIMIT + 1)
        .read_to_end(&mut bytes)
        .map_err(unreadable)?;
    let too_large = |limit: u64| Err(msg!("attach.too_large", limit = limit / 1024));
    match Image::media_type(&bytes) {
        Some(_) if bytes.len() as u64 > Image::LIMIT => too_large(Image::LIMIT),
        Some(media_type) => Ok(Content::Image(Image::new(media_type, &bytes))),
        None if bytes.len() > TEXT_LIMIT => too_large(TEXT_LIMIT as u64),
        None => match files::read_text(&real, TEXT_LIMIT) {
            Ok(text) if text.lines().any(holds_token) => Err(msg!("attach.secret")),
            Ok(text) if !text.contains('\0') => Ok(Content::Text(text)),
            _ => Err(msg!("attach.no_text")),
        },
    }
}
