//! The wizard's form, and the preview of the prompt that is made from it.

use super::OpenWizard;
use super::stage::{FieldsStart, GrillStart, Stage, Writing};
use crate::base::form::{Choice, Response};
use crate::base::{Result, t};
use crate::protocol::Picked;
use crate::wizard::Opening;

enum PreviewAction {
    GoTo(Stage),
    Edit,
}

impl OpenWizard {
    pub(super) async fn fields(&mut self, start: FieldsStart) -> Result<Stage> {
        if start == FieldsStart::AfterTask {
            // A command that only wants its task has it already.
            if self.wizard.opens_with.is_some() {
                return self.assemble();
            }
            // A task that came with the command is a draft already.
            self.save();
        }
        let mut form = self.wizard.form(&self.draft.values);
        let last = form.fields.len() - 1;
        form.first = match start {
            FieldsStart::First => 0,
            FieldsStart::AfterTask => last.min(1),
            FieldsStart::Last => last,
        };
        let events = self.events().clone();
        let mut keep = |answers: &[_]| {
            let values = self.wizard.values(answers);
            // An edited prompt stands for as long as the fields that it was made from.
            if values != self.draft.values {
                self.draft.values = values;
                self.draft.prompt = None;
            }
            self.save();
        };
        let Response::Done(answers) = events.ask(form, &mut keep).await else {
            return Ok(self.leave());
        };
        keep(&answers);
        self.assemble()
    }

    fn assemble(&mut self) -> Result<Stage> {
        if self.draft.prompt.is_none() {
            self.draft.prompt = Some(self.wizard.assemble(&self.draft.values)?);
            self.save();
        }
        Ok(match self.wizard.opens_with {
            Some(Opening::Grill) if self.draft.questions.is_empty() => {
                Stage::Write(Writing::Questions)
            }
            Some(Opening::Prd) if self.draft.prd.is_none() => Stage::Write(Writing::Prd),
            _ => Stage::Preview,
        })
    }

    /// The options that lead on from the preview.
    fn ways_on(&self) -> Vec<(Choice, PreviewAction)> {
        let option = |key: &str, stage| (Choice::new(t!(key)), PreviewAction::GoTo(stage));
        if self.wizard.grill.is_none() {
            let key = if self.wizard.workflow.is_some() {
                "wizard.go_on"
            } else {
                "wizard.to_chat"
            };
            vec![option(key, Stage::Workflow)]
        } else if self.draft.questions.is_empty() {
            let (grill, action) = option("wizard.grill", Stage::Write(Writing::Questions));
            vec![
                (grill.note(t!("wizard.grill_note")), action),
                option("wizard.no_grill", Stage::Workflow),
            ]
        } else {
            vec![
                option("wizard.back_to_grill", Stage::Grill(GrillStart::WhereLeft)),
                option("wizard.with_answers", Stage::Workflow),
            ]
        }
    }

    pub(super) async fn preview(&mut self) -> Stage {
        let mut options = self.ways_on();
        let edit = Choice::new(t!("wizard.edit_prompt")).typing(String::new(), self.prompt());
        options.push((edit, PreviewAction::Edit));
        let earlier_edit = self
            .draft
            .edited
            .clone()
            .filter(|edited| edited != self.prompt());
        if earlier_edit.is_some() {
            // It takes no text, and an edit with no text restores the earlier one.
            let restore =
                Choice::new(t!("wizard.earlier_edit")).note(t!("wizard.earlier_edit_note"));
            options.push((restore, PreviewAction::Edit));
        }
        let label = if self.draft.questions.is_empty() && self.draft.prd.is_none() {
            t!("wizard.preview")
        } else {
            t!("wizard.preview_and_more")
        };
        let mut form = self
            .question(label, self.prompt().to_owned())
            .with_previous();
        form.keeps_draft = true;
        let events = self.events().clone();
        let keep = |typed: &str| {
            self.draft.edited = Some(typed.to_owned());
            self.save();
        };
        match events.choose_keeping(form, options, keep).await {
            Picked::One(PreviewAction::GoTo(next), _) => next,
            Picked::One(PreviewAction::Edit, edited) => {
                self.draft.edited = if edited.is_empty() {
                    earlier_edit
                } else {
                    Some(edited)
                };
                self.draft.prompt.clone_from(&self.draft.edited);
                self.save();
                Stage::Preview
            }
            Picked::Back => Stage::Fields(FieldsStart::Last),
            Picked::Dismissed => self.leave(),
        }
    }
}
