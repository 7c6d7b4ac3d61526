//! What the app's commands ask the user, and how they show that they are waiting.

use crate::base::form::{Choice, Form};
use crate::base::{Problem, Result, msg, t};
use crate::config::template::fenced;
use crate::project::{Project, Workspace};
use crate::protocol::{BusyReason, EventSink, Picked};

/// Each method gives `None` if the user closes the question. A `title` is a key of the catalogue.
#[derive(Clone, Copy)]
pub struct Dialogs<'a> {
    pub project: &'a Project,
    pub events: &'a EventSink,
}

impl Dialogs<'_> {
    pub async fn wait<T>(self, work: impl Future<Output = T>) -> T {
        self.events.busy(BusyReason::Settings).during(work).await
    }

    /// For a question with no body, and options that take no text.
    pub async fn select<T>(
        self,
        title: &str,
        label: String,
        options: Vec<(Choice, T)>,
    ) -> Option<T> {
        let (value, _) = self.pick(title, label, String::new(), options).await?;
        Some(value)
    }

    /// The option, and the text that was typed for it.
    pub async fn pick<T>(
        self,
        title: &str,
        label: String,
        body: String,
        options: Vec<(Choice, T)>,
    ) -> Option<(T, String)> {
        self.pick_checked(title, label, body, options, |_, _| Ok(()))
            .await
    }

    /// Asks again, with the reason, until `check` takes the answer, so that a slip loses no earlier one.
    pub async fn pick_checked<T>(
        self,
        title: &str,
        label: String,
        mut body: String,
        mut options: Vec<(Choice, T)>,
        check: impl Fn(&T, &str) -> Result<()>,
    ) -> Option<(T, String)> {
        loop {
            let choices = options.iter().map(|(choice, _)| choice.clone());
            let numbered: Vec<(Choice, usize)> = choices.zip(0..).collect();
            let form = Form::question(t!(title), label.clone(), body);
            let Picked::One(at, text) = self.events.choose(form, numbered).await else {
                return None;
            };
            let (choice, value) = options.get(at)?;
            let text = text.trim();
            let checked = match &choice.input {
                Some(input) if !input.secret => self.refuse_keys(text),
                _ => Ok(()),
            };
            match checked.and_then(|()| check(value, text)) {
                Ok(()) => return Some((options.swap_remove(at).1, text.to_owned())),
                Err(problem) => body = fenced(&problem.to_string(), ""),
            }
        }
    }

    /// What is typed for a command is repeated in errors and saved in `config.toml`.
    pub fn refuse_keys(self, typed: &str) -> Result<()> {
        let secrets = Workspace::open(self.project)?.settings.secrets();
        if secrets.are_in(typed) {
            return Err(Problem::new(msg!("models.holds_key")));
        }
        Ok(())
    }
}
