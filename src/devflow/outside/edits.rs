//! What a user edits in place while an outside agent drives: it applies, is shown, and is journalled.

use super::OutsideRun;
use crate::base::{Message, Result, msg};
use crate::devflow::selection::StateFile;
use crate::devflow::state;
use crate::runner;
use crate::workflow::engine::Input;
use crate::workflow::{DevflowState, Setup};
use std::sync::Arc;
use toml_edit::DocumentMut;

impl OutsideRun {
    /// What is not taken in here is set aside when the state is next written.
    pub(super) fn take_in_state(&mut self) -> Result<()> {
        // The agent of a run that was killed may have written it.
        if self.is_selected()
            && self
                .run()
                .is_some_and(|run| !run.outside && run.ending.is_none())
        {
            return Ok(());
        }
        match (
            StateFile::read(&self.workspace.project),
            &self.selection.mirrored,
        ) {
            (StateFile::Missing, None) | (StateFile::Empty | StateFile::Broken(_), Some(_)) => {}
            (StateFile::Read { text, .. }, Some(known)) if text == *known => {}
            (StateFile::Read { document, text }, _) => {
                self.merge(&document)?;
                self.selection.mirrored = Some(text);
            }
            (StateFile::Empty, None) => self.context.events().notice(msg!("flow.state_was_lost")),
            (StateFile::Broken(problem), None) => return Err(problem),
            // That is how DevFlow's users start over.
            (StateFile::Missing, Some(_)) => {
                self.context.events().notice(msg!("flow.state_deleted"));
                self.selection.mirrored = None;
                self.replace(DevflowState::default())?;
            }
        }
        Ok(())
    }

    fn merge(&mut self, edited: &DocumentMut) -> Result<()> {
        let base = self.selection.mirrored_document();
        let ours = self.devflow_state();
        let merged = ours
            .clone()
            .merged(&state::read(&base), state::read(edited));
        if merged == ours {
            return Ok(());
        }
        if self.run().is_some() {
            self.note(state::differences(&base, edited), None)?;
        }
        self.put(merged)
    }

    pub(super) fn take_in_setup(&mut self) -> Result<()> {
        let Some(run) = self.run().filter(|run| run.outside) else {
            return Ok(());
        };
        let (setup, changes) = runner::drift(&self.workspace, run)?;
        self.note(changes, Some(Arc::new(setup)))
    }

    fn note(&mut self, changes: Vec<Message>, setup: Option<Arc<Setup>>) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        self.context
            .events()
            .notice(msg!("flow.edited", changes = Message::join(&changes, "; ")));
        self.write(Input::Edited { changes, setup })
    }
}
