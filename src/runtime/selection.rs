//! Which run DevFlow's commands are about, and keeping DevFlow's files in step with it.

use super::record::Record;
use super::{Project, Ui};
use crate::config::assets::Asset;
use crate::devflow::{self, backlog, state};
use crate::problem::Result;
use crate::sys::files::{self, MIB};
use crate::sys::lines;
use crate::workflow::journal::Pen;
use crate::workflow::{Entry, Standing};
use crate::{sys, t};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

const VERSION: u32 = 1;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Selection {
    version: u32,
    /// The name of the run's folder.
    pub run: Option<String>,
    /// What there is to know while there is no run.
    pub pending: Standing,
    /// `state.toml` as devdeck last saw it, which tells an edit from its own writing.
    pub mirrored: Option<String>,
}

fn path(project: &Project) -> PathBuf {
    project.state.join("selection.json")
}

/// `state.toml` as it is now.
pub(super) fn read_state(project: &Project) -> Result<Option<Asset>> {
    let path = state::path(&project.places);
    let read = || {
        Ok(Asset {
            origin: path.display().to_string(),
            text: files::read_text(&path, 16 * MIB)?,
        })
    };
    path.exists().then(read).transpose()
}

impl Project {
    /// Whether `run` with no workflow named has one to go on with.
    pub fn has_selection(&self) -> bool {
        devflow::is_project(&self.places) || path(self).exists()
    }
}

impl Selection {
    pub fn read(project: &Project) -> Result<Self> {
        let mut selection = Self::default();
        if path(project).exists() {
            lines::read(&path(project), "selection", VERSION, |stored| {
                selection = stored
            })?;
        }
        Ok(selection)
    }

    /// After a driver has stored `entry`.
    pub fn follow(pen: &Pen, record: &Record, entry: &Entry) -> Result<()> {
        let stored = Self::read(&record.project)?;
        if stored.run.as_deref() != Some(record.journal.folder.name()) {
            return Ok(());
        }
        stored.clone().save(
            pen,
            &record.project,
            &record.ui,
            &record.run.standing(),
            &stored,
        )?;
        backlog::follow(&record.project.places, &record.run, entry)
    }

    /// Writes only what differs from `stored`.
    pub fn save(
        &mut self,
        _: &Pen,
        project: &Project,
        ui: &Ui,
        standing: &Standing,
        stored: &Self,
    ) -> Result<()> {
        let store = |selection: &mut Self| {
            selection.version = VERSION;
            lines::Appender::create(&path(project), selection).map(drop)
        };
        // The run is named first, so that a `state.toml` that cannot be written loses nothing.
        if self != stored {
            store(self)?;
        }
        let known = self.mirrored.clone();
        if devflow::is_project(&project.places)
            && (known.is_some() || *standing != Standing::default())
        {
            self.mirror(project, ui, standing)?;
        }
        if self.mirrored == known {
            Ok(())
        } else {
            store(self)
        }
    }

    /// What is in the file and was not taken in is set aside first.
    fn mirror(&mut self, project: &Project, ui: &Ui, standing: &Standing) -> Result<()> {
        let known: toml_edit::DocumentMut = self
            .mirrored
            .as_deref()
            .unwrap_or_default()
            .parse()
            .unwrap_or_default();
        let found = read_state(project);
        let parsed = found
            .clone()
            .and_then(|asset| asset.as_ref().map(state::parse).transpose());
        let usable = parsed
            .clone()
            .ok()
            .flatten()
            .filter(|document| !document.is_empty());
        let mut document = usable.clone().unwrap_or_else(|| known.clone());
        state::update(&mut document, standing);
        let is_foreign = |found| {
            [&known, &document]
                .iter()
                .all(|ours| !state::differences(found, ours).is_empty())
        };
        let file = state::path(&project.places);
        if parsed.is_err() || usable.as_ref().is_some_and(is_foreign) {
            let aside = project.state.join(format!("state-{}.toml", sys::now()));
            std::fs::copy(&file, &aside)
                .map_err(|error| crate::problem::Problem::io("copy", &file, &error))?;
            let why = parsed
                .err()
                .map_or_else(|| t!("flow.state_edited"), |problem| problem.message);
            ui.notice(t!("flow.state_restored", why = why, file = aside.display()));
        } else if usable.is_none() && !known.is_empty() {
            ui.notice(t!("flow.state_was_empty"));
        }
        let text = document.to_string();
        if !found.is_ok_and(|found| found.is_some_and(|asset| asset.text == text)) {
            files::replace(&file, text.as_bytes())?;
        }
        self.mirrored = Some(text);
        Ok(())
    }
}
