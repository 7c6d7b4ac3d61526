//! Which comments are open, their place in Review, and the reply that each gets.

use super::issue::quoted;
use super::record::Round;
use super::site::Site;
use crate::base::{Result, t, text};
use crate::forge::{Comment, Failure, Pull};
use crate::review::Sending;
use crate::review::{Note, Spot, State};
use crate::sys::files::MIB;
use std::collections::BTreeMap;

/// Starts the hidden line by which a reply names its comment.
const MARK: &str = "<!-- devdeck:reply ";
const WORDS_BYTES: usize = 4000;

/// An agent's words for a forge, where they must neither call people, close issues nor hide a mark.
pub fn inert(words: &str) -> String {
    let mut inert = String::new();
    let mut is_code = false;
    let mut chars = text::clean(words.trim())
        .chars()
        .collect::<Vec<_>>()
        .into_iter()
        .peekable();
    while let Some(c) = chars.next() {
        inert.push(c);
        is_code ^= c == '`';
        let next = chars.peek().copied().unwrap_or(' ');
        let is_live =
            matches!((c, next), ('@', 'a'..='z' | 'A'..='Z' | '0'..='9') | ('#', '0'..='9'));
        if (is_live && !is_code) || (c, next) == ('<', '!') {
            inert.push('\u{2060}');
        }
    }
    inert
}

/// The comment that this one is devdeck's reply to. Anybody can write the mark, so the author counts too.
fn replies_to<'a>(comment: &'a Comment, pull: &Pull) -> Option<&'a str> {
    let key = comment
        .body
        .lines()
        .last()?
        .strip_prefix(MARK)?
        .strip_suffix(" -->")?;
    (comment.author == pull.author).then_some(key)
}

/// Those that have no reply of devdeck's: by people with write access, and by others.
pub async fn unanswered(
    site: &Site,
    pull: &Pull,
    all: &[Comment],
    writers: &mut BTreeMap<String, bool>,
) -> std::result::Result<(Vec<Comment>, usize), Failure> {
    let replied: Vec<&str> = all
        .iter()
        .filter_map(|comment| replies_to(comment, pull))
        .collect();
    let mut open = Vec::new();
    let mut by_others = 0;
    for comment in all {
        let version = comment.version();
        if replies_to(comment, pull).is_some()
            || replied.contains(&version.as_str())
            || site.record.answered.contains(&version)
        {
            continue;
        }
        if !writers.contains_key(&comment.author) {
            let is_writer = site
                .forge
                .is_by_writer(&site.record.target, comment)
                .await?;
            writers.insert(comment.author.clone(), is_writer);
        }
        if writers[&comment.author] {
            open.push(comment.clone());
        } else {
            by_others += 1;
        }
    }
    Ok((open, by_others))
}

/// What writers, and devdeck, have said before `comment` in its thread.
pub fn earlier(
    comment: &Comment,
    pull: &Pull,
    all: &[Comment],
    writers: &BTreeMap<String, bool>,
) -> String {
    let is_in_thread = |other: &&Comment| {
        comment.file.is_some()
            && (other.thread, &other.file) == (comment.thread, &comment.file)
            && (other.thread.is_some() || other.line == comment.line)
    };
    let is_trusted =
        |other: &&Comment| other.author == pull.author || writers.get(&other.author) == Some(&true);
    let before = all
        .iter()
        .take_while(|other| other.key != comment.key)
        .filter(is_in_thread)
        .filter(is_trusted);
    let posts: Vec<String> = before
        .map(|other| format!("{}: {}", other.author, text::head(&other.body, WORDS_BYTES)))
        .collect();
    quoted(&posts.join("\n\n"))
}

/// Puts the round's comments on their lines in Review, which then follows what becomes of them.
pub fn show_in_review(site: &Site, round: &Round) -> Result<()> {
    let project = &site.workspace.project;
    let repo = project.git()?;
    project.notebook(|book| {
        for comment in &round.comments {
            let id = format!(
                "#{}-{}",
                site.record.number.unwrap_or_default(),
                comment.key
            );
            let tree = repo
                .tree_of(&comment.commit)
                .or_else(|_| repo.tree_of(&round.base))?;
            let text = comment
                .file
                .as_ref()
                .and_then(|file| repo.text_in(&tree, file, MIB));
            let note = Note {
                id: id.clone(),
                spot: comment.file.clone().map(|file| Spot {
                    file,
                    lines: comment.line.map(|line| (line, line)),
                    is_old: false,
                }),
                title: site
                    .workspace
                    .hide_keys(format!("{}: {}", comment.author, comment.body)),
                state: State::Sent,
                ..Note::default()
            };
            book.put(
                note,
                site.run.id(),
                text.map(|text| site.workspace.hide_keys(text)).as_deref(),
            )?;
            if let Some(stored) = book.find(&id) {
                stored.sent = Some(Sending {
                    run: round.run.clone(),
                    visit: 0,
                });
                stored.run = Some(site.run.id().to_owned());
            }
        }
        Ok(())
    })
}

/// The worker's line for this comment, or else all its words.
fn answer_in<'a>(words: &'a str, key: &str) -> &'a str {
    let own = words.lines().find_map(|line| {
        let rest = line
            .trim_start_matches([' ', '-', '*', '`'])
            .strip_prefix(key)?;
        rest.trim_start_matches(['*', '`']).strip_prefix(':')
    });
    own.map_or(words, |answer| answer.trim_start_matches('*').trim())
}

/// It looks first, since an earlier reply may have arrived without devdeck hearing so.
pub async fn send(
    site: &mut Site,
    pull: &Pull,
    round: &Round,
    words: &str,
) -> std::result::Result<(), Failure> {
    let all = site
        .forge
        .comments(&site.record.target, pull.number)
        .await?;
    for comment in &round.comments {
        let version = comment.version();
        let has_reply = site.record.answered.contains(&version)
            || all
                .iter()
                .any(|other| replies_to(other, pull) == Some(&version));
        let is_there = all.iter().any(|other| other.key == comment.key);
        if is_there && !has_reply {
            let mut parts = Vec::new();
            if comment.thread.is_none() {
                parts.push(format!(
                    "> [{}]({}): {}",
                    comment.author,
                    comment.url,
                    inert(&text::headline(&comment.body, 200))
                ));
            }
            parts.push(inert(text::head(
                answer_in(words, &comment.key),
                WORDS_BYTES,
            )));
            parts.push(match &round.commit {
                Some(commit) => t!("pull.reply_changed", commit = commit),
                None => t!("pull.reply_unchanged"),
            });
            let body = format!("{}\n\n{MARK}{version} -->", site.public(parts.join("\n\n")));
            site.forge
                .reply(&site.record.target, pull.number, comment, &body)
                .await?;
        }
        site.record.answered.insert(version);
        site.save()?;
    }
    Ok(())
}
