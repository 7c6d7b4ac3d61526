//! What a user edits in place while an outside agent drives: it applies, is shown, and is journalled.

use super::Ledger;
use crate::devflow::state;
use crate::problem::Result;
use crate::runtime::{launch, selection};
use crate::t;
use crate::workflow::Standing;
use crate::workflow::engine::Input;
use std::sync::Arc;

impl Ledger {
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
        let found = selection::read_state(&self.workspace.project);
        let known = self.selection.mirrored.clone();
        if found
            .as_ref()
            .is_ok_and(|found| found.as_ref().map(|asset| &asset.text) == known.as_ref())
        {
            return Ok(());
        }
        let parsed = found.and_then(|found| {
            found
                .map(|asset| Ok((state::parse(&asset)?, asset.text)))
                .transpose()
        });
        let (theirs, text) = match (parsed, &known) {
            (Ok(Some((document, _))), Some(_)) if document.is_empty() => return Ok(()),
            // DevFlow leaves one when it is killed as it writes.
            (Ok(Some((document, _))), None) if document.is_empty() => {
                self.ui.notice(t!("flow.state_was_lost"));
                return Ok(());
            }
            (Ok(Some(edited)), _) => edited,
            (Err(problem), None) => return Err(problem),
            (Err(_), Some(_)) => return Ok(()),
            // That is how DevFlow's users start over.
            (Ok(None), _) => {
                self.ui.notice(t!("flow.state_deleted"));
                self.selection.mirrored = None;
                return self.replace(Standing::default());
            }
        };
        let base = known
            .as_deref()
            .unwrap_or_default()
            .parse()
            .unwrap_or_default();
        let (ours, edited) = (self.standing(), state::standing(&theirs));
        let merged = ours.clone().merged(&state::standing(&base), edited);
        if merged != ours {
            if self.run().is_some() {
                self.note(state::differences(&base, &theirs), None)?;
            }
            self.put(merged)?;
        }
        self.selection.mirrored = Some(text);
        Ok(())
    }

    pub(super) fn take_in_setup(&mut self) -> Result<()> {
        let Some(run) = self.run().filter(|run| run.outside) else {
            return Ok(());
        };
        let (setup, changes) = launch::drift(&self.workspace, run)?;
        self.note(changes, Some(Arc::new(setup)))
    }

    fn note(
        &mut self,
        changes: Vec<String>,
        setup: Option<Arc<crate::workflow::Setup>>,
    ) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        self.ui
            .notice(t!("flow.edited", changes = changes.join("; ")));
        self.write(Input::Edited { changes, setup })
    }
}
