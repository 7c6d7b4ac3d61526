//! Finding the JSON in an agent's final message. Broken JSON is never repaired.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use serde::de::DeserializeOwned;

/// Why a reply could not be used, in words for the agent.
pub type Rejection = String;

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
        None if message.is_empty() => Err("the reply is empty".into()),
        None => Err("the reply has no fenced `json` block".into()),
    }
}

pub fn parse<T: DeserializeOwned>(json: &str) -> Result<T, Rejection> {
    serde_json::from_str(json).map_err(|error| {
        format!(
            "the JSON is not valid: {}",
            crate::text::head(&error.to_string(), 300)
        )
    })
}
