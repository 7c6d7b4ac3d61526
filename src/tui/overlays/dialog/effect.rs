//! What a key has done to a form, and how the session hears of it.

use crate::base::form::{Answer, Form, Response};
use crate::protocol::Command;
use crate::tui::component::{Context, Outcome, Request};

pub enum Effect {
    None,
    /// The answers changed.
    Edited,
    Ended(Response),
}

pub fn answers(form: &Form) -> Vec<Answer> {
    form.fields
        .iter()
        .map(|field| field.answer.clone())
        .collect()
}

/// Takes all of `revised` but its answers, since the user may have typed on meanwhile.
pub fn revise(form: &mut Form, mut revised: Form) {
    if revised.fields.len() != form.fields.len() {
        return;
    }
    for (new, old) in revised.fields.iter_mut().zip(&mut form.fields) {
        new.answer = std::mem::take(&mut old.answer);
    }
    *form = revised;
}

impl Effect {
    pub fn report(self, id: u64, form: &Form, cx: &mut Context) -> Outcome {
        match self {
            Effect::None => Outcome::Handled,
            Effect::Edited => {
                cx.send(Command::Drafted {
                    form: id,
                    answers: answers(form),
                });
                Outcome::Handled
            }
            Effect::Ended(response) => {
                if !form.interrupts && !form.is_last && response != Response::Dismissed {
                    cx.request(Request::AwaitAnswer);
                }
                cx.send(Command::Respond { form: id, response });
                Outcome::Close
            }
        }
    }
}
