//! Which run DevFlow's commands are about, and what `state.toml` says of it.

use super::{layout, state};
use crate::base::{Message, Problem, Result, msg};
use crate::config::assets::Asset;
use crate::project::{Project, RunFolder, WriteLock};
use crate::protocol::EventSink;
use crate::sys::files::{self, MIB};
use crate::sys::{self, lines};
use crate::undo::links;
use crate::workflow::DevflowState;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use tokio_util::sync::CancellationToken;
use toml_edit::DocumentMut;

const VERSION: u32 = 1;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    version: u32,
    /// The name of the run's folder.
    pub run: Option<String>,
    /// What there is to know while there is no run.
    pub pending: DevflowState,
    /// `state.toml` as devdeck last saw it, which tells an edit from its own writing.
    pub mirrored: Option<String>,
}

fn path(project: &Project) -> PathBuf {
    project.state.join("selection.json")
}

/// Whether `run` with no workflow named has one to go on with.
pub fn exists(project: &Project) -> bool {
    layout::is_project(&project.places) || path(project).exists()
}

/// `state.toml` as it is now.
pub fn read_state(project: &Project) -> Result<Option<Asset>> {
    let path = state::path(&project.places);
    if !path.exists() {
        return Ok(None);
    }
    let text = files::read_text(&path, 16 * MIB)?;
    Ok(Some(Asset {
        origin: path.display().to_string(),
        text,
    }))
}

/// What `state.toml` holds now.
pub(super) enum StateFile {
    Missing,
    /// DevFlow leaves one when it is killed as it writes.
    Empty,
    Broken(Problem),
    Read {
        document: DocumentMut,
        text: String,
    },
}

impl StateFile {
    pub fn read(project: &Project) -> Self {
        let asset = match read_state(project) {
            Ok(Some(asset)) => asset,
            Ok(None) => return Self::Missing,
            Err(problem) => return Self::Broken(problem),
        };
        match state::parse(&asset) {
            Ok(document) if document.is_empty() => Self::Empty,
            Ok(document) => Self::Read {
                document,
                text: asset.text,
            },
            Err(problem) => Self::Broken(problem),
        }
    }
}

impl Selection {
    /// For the selection and DevFlow's files. Whoever needs a run's write lock too takes this first.
    pub fn lock(project: &Project, cancel: &CancellationToken) -> Result<WriteLock> {
        let state = project.state_folder("")?;
        WriteLock::take(&state.join("selection.lock"), &state, cancel)
    }

    pub fn read(project: &Project) -> Result<Self> {
        let mut selection = Self::default();
        if path(project).exists() {
            lines::read(&path(project), "selection", VERSION, |stored| {
                selection = stored;
            })?;
        }
        Ok(selection)
    }

    pub fn names(&self, folder: &RunFolder) -> bool {
        self.run.as_deref() == Some(folder.name())
    }

    /// `None` too if the run has been removed.
    pub fn folder(&self, project: &Project) -> Option<RunFolder> {
        project.runs.named(self.run.as_ref()?)
    }

    /// Empty before there was one. Only text that has parsed is ever stored here.
    pub(super) fn mirrored_document(&self) -> DocumentMut {
        let parsed = self.mirrored.as_ref().and_then(|text| text.parse().ok());
        parsed.unwrap_or_default()
    }

    fn store(&mut self, project: &Project) -> Result<()> {
        self.version = VERSION;
        lines::Appender::create(&path(project), self)?;
        Ok(())
    }

    /// Writes only what differs from `stored`.
    pub(super) fn save(
        &mut self,
        _: &WriteLock,
        project: &Project,
        events: &EventSink,
        now: &DevflowState,
        stored: &Self,
    ) -> Result<()> {
        // The run is named first, so that a `state.toml` that cannot be written loses nothing.
        if self != stored {
            self.store(project)?;
        }
        let has_state = self.mirrored.is_some() || *now != DevflowState::default();
        if !has_state || !layout::is_project(&project.places) {
            return Ok(());
        }
        let mirrored = Some(self.mirror(project, events, now)?);
        if mirrored != self.mirrored {
            self.mirrored = mirrored;
            self.store(project)?;
        }
        Ok(())
    }

    /// Writes `state.toml`, and gives its text. What is in it and was not taken in is set aside first.
    fn mirror(&self, project: &Project, events: &EventSink, now: &DevflowState) -> Result<String> {
        links::refuse_way_out(&project.places.root, &state::path(&project.places))?;
        let known = self.mirrored_document();
        let found = StateFile::read(project);
        let mut updated = match &found {
            StateFile::Read { document, .. } => document.clone(),
            _ => known.clone(),
        };
        state::update(&mut updated, now);
        let updated_text = updated.to_string();
        match found {
            StateFile::Read { text, .. } if text == updated_text => return Ok(text),
            StateFile::Read { document, .. } => {
                let differs = |ours| !state::differences(&document, ours).is_empty();
                if differs(&known) && differs(&updated) {
                    set_aside(project, events, &msg!("flow.state_edited"))?;
                }
            }
            StateFile::Broken(problem) => set_aside(project, events, &problem.message)?,
            StateFile::Missing | StateFile::Empty if known.is_empty() => {}
            StateFile::Missing | StateFile::Empty => events.notice(msg!("flow.state_was_empty")),
        }
        files::replace(&state::path(&project.places), updated_text.as_bytes())?;
        Ok(updated_text)
    }
}

fn set_aside(project: &Project, events: &EventSink, why: &Message) -> Result<()> {
    let file = state::path(&project.places);
    let aside = project.state.join(format!("state-{}.toml", sys::now()));
    std::fs::copy(&file, &aside).map_err(|error| Problem::io("io.copy", &file, &error))?;
    events.notice(msg!(
        "flow.state_restored",
        why = why,
        file = aside.display()
    ));
    Ok(())
}
