//! What a server has refused, so that a request can go again without it. Servers share no codes for
//! this, so their words are searched.

use super::exchange::Request;
use super::message::{Image, Message};
use crate::base::msg;
use crate::config::models::{THINKING_LEVELS, nearest_level};
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

const LEAST_OUTPUT: u32 = 1024;

#[derive(Clone, Copy, PartialEq)]
pub enum Field {
    /// The wish to be shown the model's thinking.
    Summary,
    EarlierThinking,
    CacheKey,
    Usage,
}

const FIELD_SIGNS: [(Field, &str, &[&str]); 4] = [
    (
        Field::Summary,
        "mend.summary",
        &[
            "reasoning.summary",
            "reasoning summar",
            ".display",
            "include_thoughts",
            "includethoughts",
        ],
    ),
    (
        Field::EarlierThinking,
        "mend.thinking",
        &[
            "reasoning_content",
            "reasoning_details",
            "signature",
            "encrypted",
            "redacted_thinking",
        ],
    ),
    (Field::CacheKey, "mend.cache_key", &["prompt_cache_key"]),
    (Field::Usage, "mend.usage", &["stream_options"]),
];
const LEVEL_SIGNS: [&str; 3] = ["effort", "thinking", "reasoning"];
const OUTPUT_SIGNS: [&str; 4] = [
    "max_tokens",
    "max_output_tokens",
    "max_completion_tokens",
    "maxoutputtokens",
];

/// They hold for one model, for as long as the agent's process lasts.
#[derive(Default)]
pub struct Mends {
    fields: Vec<Field>,
    /// The server's words, by each image's fingerprint.
    images: HashMap<u64, String>,
    /// Once a level has been refused, those that may still do.
    levels: Option<Vec<&'static str>>,
    pub output_limit: Option<u32>,
}

fn fingerprint(image: &Image) -> u64 {
    let mut hasher = DefaultHasher::new();
    image.base64.hash(&mut hasher);
    hasher.finish()
}

impl Mends {
    pub fn allows(&self, field: Field) -> bool {
        !self.fields.contains(&field)
    }

    pub fn refusal_of(&self, image: &Image) -> Option<&String> {
        if self.images.is_empty() {
            return None;
        }
        self.images.get(&fingerprint(image))
    }

    pub fn level<'a>(&self, wanted: Option<&'a str>) -> Option<&'a str> {
        match &self.levels {
            Some(levels) => nearest_level(wanted?, levels.iter().copied()),
            None => wanted,
        }
    }

    /// Takes out what `refusal` names, and says what that was. `None` if nothing is left to try.
    /// `max_output` is the limit that `sent` had.
    pub fn mend(
        &mut self,
        refusal: &str,
        sent: Request,
        max_output: Option<u32>,
    ) -> Option<crate::base::Message> {
        let words = refusal.to_lowercase();
        let names = |signs: &[&str]| signs.iter().any(|sign| words.contains(sign));
        for (field, key, signs) in FIELD_SIGNS {
            if self.allows(field) && names(signs) {
                self.fields.push(field);
                return Some(msg!(key));
            }
        }
        if words.contains("image") && self.drop_images(refusal, sent.messages) {
            return Some(msg!("mend.images"));
        }
        if let Some(limit) =
            max_output.filter(|limit| *limit > LEAST_OUTPUT && names(&OUTPUT_SIGNS))
        {
            let numbers = words
                .split(|c: char| !c.is_ascii_digit())
                .filter_map(|number| number.parse().ok());
            let named = numbers
                .filter(|number| (LEAST_OUTPUT..limit).contains(number))
                .min();
            let lower = named.unwrap_or(limit / 2);
            self.output_limit = Some(lower);
            return Some(msg!("mend.output", limit = lower));
        }
        let refused = sent.thinking.filter(|_| names(&LEVEL_SIGNS))?;
        // A second refusal leaves no level at all.
        let offered = if self.levels.is_none() {
            offered_levels(&words, refused)
        } else {
            Vec::new()
        };
        self.levels = Some(offered);
        Some(match self.level(Some(refused)) {
            Some(level) => msg!("mend.level", level = level),
            None => msg!("mend.no_level"),
        })
    }

    /// The server has taken those before the last reply, so they go only if that is not enough.
    fn drop_images(&mut self, refusal: &str, messages: &[Message]) -> bool {
        let is_reply = |message: &Message| matches!(message, Message::Assistant { .. });
        let last_reply = messages.iter().rposition(is_reply).unwrap_or(0);
        let before = self.images.len();
        for suspects in [&messages[last_reply..], messages] {
            for image in suspects.iter().flat_map(Message::images) {
                self.images
                    .entry(fingerprint(image))
                    .or_insert_with(|| refusal.to_owned());
            }
            if self.images.len() > before {
                return true;
            }
        }
        false
    }
}

/// As in `Supported values are: 'none', 'low' and 'high'`.
fn offered_levels(words: &str, refused: &str) -> Vec<&'static str> {
    let named: Vec<&str> = words.split(|c: char| !c.is_alphabetic()).collect();
    let is_named =
        |level: &str| named.contains(&level) || (level == "off" && named.contains(&"none"));
    THINKING_LEVELS
        .into_iter()
        .filter(|level| *level != refused && is_named(level))
        .collect()
}
