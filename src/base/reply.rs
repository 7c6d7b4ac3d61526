//! Finding the JSON in an agent's final message. Broken JSON is never repaired.

use crate::base::{Message, msg, text};
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use serde::de::DeserializeOwned;

/// Why a reply could not be used. The agent is told in English.
pub type Rejection = Message;

/// The text of the last fenced `json` block, and where the block starts.
pub fn last_json_block(message: &str) -> Option<(usize, String)> {
    let mut last = None;
    let mut events = Parser::new(message).into_offset_iter();
    while let Some((event, range)) = events.next() {
        if let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) = event
            && language.trim().eq_ignore_ascii_case("json")
        {
            let lines = events.by_ref().map_while(|(event, _)| match event {
                Event::Text(text) => Some(text.into_string()),
                _ => None,
            });
            last = Some((range.start, lines.collect()));
        }
    }
    last
}

/// The last fenced `json` block of `message`, or else the whole message, as a `T`.
pub fn typed<T: DeserializeOwned>(message: &str) -> Result<T, Rejection> {
    let message = message.trim_start_matches('\u{feff}').trim();
    match last_json_block(message) {
        Some((_, block)) => parse(&block),
        None if message.starts_with(['{', '[']) => parse(message),
        None if message.is_empty() => Err(msg!("reply.empty")),
        None => Err(msg!("reply.no_block")),
    }
}

pub fn parse<T: DeserializeOwned>(json: &str) -> Result<T, Rejection> {
    serde_json::from_str(json).map_err(|error| {
        let error = error.to_string();
        msg!("reply.invalid", error = text::head(&error, 300))
    })
}

/// A document without the line that announces it, such as "Here is the plan:".
pub fn without_preface(message: &str) -> &str {
    let Some((first, rest)) = message.split_once("\n\n") else {
        return message;
    };
    let rest = rest.trim_start();
    let after_rule = rest.strip_prefix("---\n").map(str::trim_start);
    let document = after_rule.unwrap_or(rest);
    let words = first.trim_end().to_lowercase().replace('’', "'");
    let announces = words.ends_with([':', '：'])
        || ["here is ", "here's "].iter().any(|it| words.contains(it))
        || after_rule.is_some();
    let is_one_line = first.len() < 200 && !first.contains('\n') && !first.starts_with('#');
    if announces && is_one_line && document.starts_with('#') {
        document
    } else {
        message
    }
}
