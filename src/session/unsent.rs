//! Text that is typed and not yet sent, kept on disk until the next app takes it up.

use super::stored;
use crate::base::Result;
use crate::project::Project;
use crate::protocol::{Event, EventSink};
use crate::sys::files::{self, MIB};
use crate::sys::{Lock, blocking};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use tokio::sync::watch;

const FOLDER: &str = "unsent";

#[derive(Serialize, Deserialize)]
struct Unsent {
    text: String,
}

/// What apps that have ended left unsent.
#[derive(Default)]
struct LeftBehind {
    files: Vec<PathBuf>,
    texts: Vec<String>,
}

impl LeftBehind {
    /// The editor's text often begins with what had been typed before it opened.
    fn add(&mut self, text: String) {
        self.texts.retain(|other| !text.starts_with(other));
        if !self.texts.iter().any(|other| other.starts_with(&text)) {
            self.texts.push(text);
        }
    }
}

pub fn folder(project: &Project) -> PathBuf {
    project.state.join(FOLDER)
}

/// Each app has a file of its own, with a lock beside it for as long as it runs. Returns when `typed` closes.
pub async fn keep(project: Project, events: EventSink, typed: watch::Receiver<String>) {
    events.report(restore_and_save(project, &events, typed).await);
}

async fn restore_and_save(
    project: Project,
    events: &EventSink,
    mut typed: watch::Receiver<String>,
) -> Result<()> {
    let left = left_behind(&project, events)?;
    let text = left.texts.join("\n\n");
    if !text.is_empty() {
        events.emit(Event::Returned(text));
    }
    let name = format!("{:016x}.json", fastrand::u64(..));
    let own = folder(&project).join(name);
    let mut saver = Saver {
        project,
        own,
        lock: None,
        inherited: left.files,
    };
    let mut has_failed = false;
    while typed.changed().await.is_ok() {
        let text = typed.borrow_and_update().clone();
        let saved;
        (saver, saved) = blocking(move || {
            let saved = saver.save(text);
            Ok((saver, saved))
        })
        .await?;
        // It is tried again at the next key, as a full disk may have room by then.
        let is_news = !std::mem::replace(&mut has_failed, saved.is_err());
        if is_news {
            events.report(saved);
        }
    }
    Ok(())
}

fn lock_of(file: &Path) -> PathBuf {
    file.with_extension("lock")
}

fn remove(file: &Path) {
    files::remove_leftover(file);
    files::remove_leftover(&lock_of(file));
}

/// A file that cannot be read is reported, and stays where it is.
fn left_behind(project: &Project, events: &EventSink) -> Result<LeftBehind> {
    let mut left = LeftBehind::default();
    for file in files::entries(&folder(project))? {
        if Lock::holder(&lock_of(&file)).is_some() {
            continue;
        }
        match read(&file) {
            Ok(Some(text)) => {
                left.add(text);
                left.files.push(file);
            }
            Ok(None) => {}
            Err(problem) => events.error(problem),
        }
    }
    Ok(left)
}

fn read(file: &Path) -> Result<Option<String>> {
    match file.extension().and_then(|ending| ending.to_str()) {
        Some("json") => Ok(stored::read(file, "unsent text")?.map(|Unsent { text }| text)),
        // The user's editor had it.
        Some("md") => Ok(Some(files::read_text(file, 16 * MIB)?.trim_end().into())),
        _ => Ok(None),
    }
}

struct Saver {
    project: Project,
    own: PathBuf,
    lock: Option<Lock>,
    inherited: Vec<PathBuf>,
}

impl Saver {
    /// Inherited files go only once their text is in ours, or the user has sent or cleared it.
    fn save(&mut self, text: String) -> Result<()> {
        if text.is_empty() {
            remove(&self.own);
            self.lock = None;
        } else {
            self.project.state_folder(FOLDER)?;
            if self.lock.is_none() {
                self.lock = Some(Lock::wait(&lock_of(&self.own))?);
            }
            stored::write(&self.own, &Unsent { text })?;
        }
        for file in self.inherited.drain(..) {
            remove(&file);
        }
        Ok(())
    }
}
