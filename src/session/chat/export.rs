//! `/export`: a chat as one Markdown file.

use super::saved::ChatFiles;
use crate::agent::ToolStatus;
use crate::base::{Problem, Result, msg, t, text};
use crate::config::template::fenced;
use crate::project::{Project, Workspace, transcript};
use crate::protocol::TranscriptItem;
use crate::sys::{self, files};

/// Gives the file, as the user would name it. One that exists is never replaced.
pub fn save(project: &Project, chat: &ChatFiles, wanted: &str) -> Result<String> {
    if !chat.has_begun() {
        return Err(Problem::new(msg!("export.empty")));
    }
    let workspace = Workspace::open(project)?;
    let title = workspace.for_others(chat.title());
    let page = workspace.for_others(markdown(&title, transcript::all_items(&chat.transcript())?));
    if wanted.is_empty() {
        let time = sys::local_time(sys::now(), "%Y%m%d-%H%M%S");
        let file = format!("{}/chats/{time}-{}.md", Project::OUTPUT, text::slug(&title));
        project.write_output(&file, &page)?;
        return Ok(file);
    }
    let wanted = wanted.trim_start_matches('@');
    let path = project.places.typed_path(wanted);
    if path.symlink_metadata().is_ok() {
        return Err(
            Problem::new(msg!("export.exists", file = wanted)).hint(msg!("export.name_another"))
        );
    }
    files::create_dir(path.parent().unwrap_or(project.root()))?;
    files::replace(&path, page.as_bytes())?;
    Ok(wanted.to_owned())
}

/// Thinking, and what devdeck itself sent, are left out. A tool call is one line.
fn markdown(title: &str, items: impl Iterator<Item = TranscriptItem>) -> String {
    let mut page = format!("# {title}\n");
    let mut awaits_agent = false;
    // Text and output come in pieces, which are joined until something else comes.
    let mut pieces: Option<TranscriptItem> = None;
    for item in items.chain([TranscriptItem::End]) {
        match (&mut pieces, &item) {
            (Some(TranscriptItem::Text(whole)), TranscriptItem::Text(more))
            | (Some(TranscriptItem::Output(whole)), TranscriptItem::Output(more)) => {
                *whole += more;
                continue;
            }
            _ => {}
        }
        let paragraph = match pieces.replace(item) {
            Some(TranscriptItem::User(message)) => {
                page += &format!("\n## {}\n\n{message}\n", t!("export.user"));
                awaits_agent = !message.starts_with('!');
                continue;
            }
            Some(TranscriptItem::Notice(words) | TranscriptItem::Error(words)) => {
                page += &format!("\n> {}\n", words.to_string().replace('\n', "\n> "));
                continue;
            }
            Some(TranscriptItem::Text(text)) => text,
            Some(TranscriptItem::Output(output)) => fenced(output.trim_end(), ""),
            Some(TranscriptItem::Tool(call)) if call.status != ToolStatus::Running => {
                let glyph = if call.status == ToolStatus::Done {
                    "✓"
                } else {
                    "✗"
                };
                let mut words = call.summary();
                if let Some(pattern) = call.pattern.filter(|it| !words.contains(it)) {
                    words = format!("{words} \"{pattern}\"");
                }
                format!("    {glyph} {}", text::headline(&words, 200))
            }
            _ => continue,
        };
        if std::mem::take(&mut awaits_agent) {
            page += &format!("\n## {}\n", t!("export.agent"));
        }
        page += &format!("\n{}\n", paragraph.trim_end());
    }
    text::clean(&page).into_owned()
}
