//! The one model behind every dialog: wizards, the Grill, a run's questions and approvals.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Form {
    pub title: String,
    /// Shown one at a time.
    pub fields: Vec<Field>,
    /// The field to open on.
    pub first: usize,
    /// The fields are Grill questions: counted as such, with lettered options.
    pub is_grill: bool,
    /// Going back from the first field leads to an earlier form.
    pub has_previous: bool,
    /// Raised by background work. It never takes keys that were meant for something else, and
    /// Esc puts it off instead of dismissing it.
    pub interrupts: bool,
    /// What is typed for an option is saved in a draft.
    pub keeps_draft: bool,
    /// One answer ends it.
    pub asks_one: bool,
    /// It closes by itself after this long. A key adds a minute.
    pub countdown_ms: Option<u64>,
    /// No question follows it, so keys need not wait for one.
    pub is_last: bool,
    /// The options are themes, and the selected one is shown at once.
    pub previews_themes: bool,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Field {
    pub label: String,
    /// Markdown to read before answering.
    pub body: String,
    /// With none, the answer is typed.
    pub options: Vec<Choice>,
    pub input: TextInput,
    pub answer: Answer,
    /// The option to open on, where there is no answer yet.
    pub selected: Option<usize>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Choice {
    pub label: String,
    pub note: String,
    /// Picking this asks for text as well.
    pub input: Option<TextInput>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct TextInput {
    pub placeholder: String,
    pub initial: String,
    pub required: bool,
    /// It is masked, and kept nowhere.
    pub secret: bool,
    /// Its last word is completed as a path, even with no `@`.
    pub is_path: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub choice: Option<usize>,
    pub text: String,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Response {
    Done(Vec<Answer>),
    Back,
    Dismissed,
}

impl Form {
    /// A form of one question. Its options are added when it is asked.
    pub fn question(title: String, label: String, body: String) -> Self {
        Self {
            title,
            fields: vec![Field {
                label,
                body,
                ..Field::default()
            }],
            ..Self::default()
        }
    }

    pub fn interrupting(self) -> Self {
        Self {
            interrupts: true,
            ..self
        }
    }

    pub fn with_previous(self) -> Self {
        Self {
            has_previous: true,
            ..self
        }
    }
}

impl Choice {
    pub fn new(label: String) -> Self {
        Self {
            label,
            ..Self::default()
        }
    }

    pub fn note(self, note: String) -> Self {
        Self { note, ..self }
    }

    pub fn typing(self, placeholder: String, initial: &str) -> Self {
        Self {
            input: Some(TextInput {
                placeholder,
                initial: initial.to_owned(),
                required: true,
                ..TextInput::default()
            }),
            ..self
        }
    }

    pub fn secret(self) -> Self {
        Self {
            input: Some(TextInput {
                required: true,
                secret: true,
                ..TextInput::default()
            }),
            ..self
        }
    }
}
