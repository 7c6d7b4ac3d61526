//! A product requirements document, written between the Grill and the run.

use crate::base::reply::Rejection;
use crate::base::{Result, msg, reply};
use crate::sys::files::{self, MIB};
use pulldown_cmark::{Event, Parser, Tag};
use serde::{Deserialize, Serialize};
use std::path::Path;

pub const ROLE: &str = "prd-writer";
const SECTIONS: usize = 7;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Prd {
    /// Relative to the project.
    pub file: String,
    pub instruction: String,
}

impl Prd {
    /// As it is now: the user may have edited it.
    pub fn read(&self, root: &Path) -> Result<String> {
        files::read_text(&root.join(&self.file), 8 * MIB)
    }
}

/// Sections are counted and not named, since they may be in any language.
pub fn parse(message: &str) -> std::result::Result<String, Rejection> {
    let headings = Parser::new(message)
        .filter(|event| matches!(event, Event::Start(Tag::Heading { .. })))
        .count();
    if headings < SECTIONS {
        return Err(msg!(
            "reply.few_headings",
            headings = headings,
            sections = SECTIONS
        ));
    }
    Ok(reply::without_preface(message).to_owned())
}
