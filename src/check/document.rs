//! Judging a document that a step must write.

use super::result::CheckResult;
use crate::base::{Message, msg};
use crate::sys::files::{self, MIB};
use pulldown_cmark::{CowStr, Event, Options, Parser, Tag, TagEnd};
use sha2::{Digest, Sha256};
use std::path::Path;

const SIZE_LIMIT: usize = 64 * MIB;

fn read(root: &Path, path: &str) -> Result<String, Message> {
    let file = root.join(path);
    if !file.is_file() {
        return Err(msg!("gate.no_file", path = path));
    }
    files::read_text(&file, SIZE_LIMIT)
        .map_err(|problem| msg!("gate.unreadable", path = path, reason = problem.message))
}

/// The same for two texts that differ only in their frame or in white space.
fn digest_of(text: &str) -> String {
    let mut hash = Sha256::new();
    for piece in content(text) {
        for word in piece.split_whitespace() {
            hash.update(word);
        }
    }
    format!("{:x}", hash.finalize())
}

/// `None` for one that cannot be read, which its gate reports.
pub fn digest(root: &Path, path: &str) -> Option<String> {
    read(root, path).ok().map(|text| digest_of(&text))
}

/// Front matter, headings and comments are a document's frame, and not its content.
fn content(text: &str) -> impl Iterator<Item = CowStr<'_>> {
    let mut in_frame = false;
    let options = Options::ENABLE_YAML_STYLE_METADATA_BLOCKS | Options::ENABLE_TASKLISTS;
    Parser::new_ext(text.trim_start(), options).filter_map(move |event| {
        match event {
            Event::Start(Tag::Heading { .. } | Tag::MetadataBlock(_)) => in_frame = true,
            Event::End(TagEnd::Heading(_) | TagEnd::MetadataBlock(_)) => in_frame = false,
            Event::Text(text) | Event::Code(text) if !in_frame => return Some(text),
            _ => {}
        }
        None
    })
}

fn has_content(text: &str) -> bool {
    content(text).any(|piece| piece.contains(char::is_alphanumeric))
}

/// It fails if the document is missing, empty, or the one whose digest is `old`.
pub(super) fn judge(root: &Path, path: &str, old: Option<&str>) -> CheckResult {
    match read(root, path) {
        Err(why) => CheckResult::failed(why),
        Ok(text) if !has_content(&text) => CheckResult::failed(msg!("gate.empty", path = path)),
        Ok(text) if old == Some(&digest_of(&text)) => {
            CheckResult::failed(msg!("gate.stale", path = path))
        }
        Ok(_) => CheckResult::passed(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_is_no_content() {
        let empty = [
            "",
            " \n\t",
            "# Cause\n\n## Fix\n",
            "\n---\nstatus: draft\n---\n# A",
            "- [ ] <!-- later -->",
            "...",
        ];
        let written = [
            "x",
            "# Cause\nThe sign.",
            "---\nid: 1\n---\n原因",
            "```\nok\n```",
            "# A\n\n- `add`",
        ];
        assert_eq!(empty.map(has_content), [false; 6]);
        assert_eq!(written.map(has_content), [true; 5]);
    }
}
