//! The one model behind every dialog: wizards, the Grill, a run's questions and approvals.

use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Form {
    pub title: String,
    pub layout: Layout,
    pub fields: Vec<Field>,
    /// The field to open on.
    pub first: usize,
    /// Going back from its start leads to an earlier form.
    pub has_previous: bool,
    /// Raised by background work. It never takes keys that were meant for something else, and
    /// Esc puts it off instead of dismissing it.
    pub interrupts: bool,
    /// What is typed for an option is saved in a draft.
    pub keeps_draft: bool,
    /// It closes by itself after this long. A key adds a minute.
    pub countdown_ms: Option<u64>,
    /// No question follows it, so keys need not wait for one.
    pub is_last: bool,
    /// The options are themes, and the selected one is shown at once.
    pub previews_themes: bool,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub enum Layout {
    /// One field, under the screen.
    #[default]
    Question,
    /// All fields at once. The last is the prompt that they make: its body is the assembled text,
    /// its answer's text the user's own version, and its second option puts that version to use.
    Wizard {
        /// What follows the prompt, and is not edited with it.
        appendix: String,
    },
    /// Questions, one at a time. The last field holds the ways on from the overview of them.
    Grill,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Field {
    pub label: String,
    /// Its name among other fields, in a word or two.
    pub caption: String,
    /// Markdown to read before answering.
    pub body: String,
    /// With none, the answer is typed.
    pub options: Vec<Choice>,
    pub input: TextInput,
    pub answer: Answer,
    /// The option to open on, where there is no answer yet.
    pub selected: Option<usize>,
    /// The other answers leave it without meaning.
    pub is_hidden: bool,
    /// Its one option sums up a form of its own, which the user can open.
    pub opens: bool,
    /// In Markdown, to what the user has asked back, in the same order.
    pub replies: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub label: String,
    pub note: String,
    /// Picking this asks for text as well.
    pub input: Option<TextInput>,
    /// It comes last, and its digit is 0 however many come before it.
    pub cancels: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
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
    /// Options that are chosen together. With any, `choice` is the first of them.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub marked: BTreeSet<usize>,
    /// It goes with whichever options are chosen.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub note: String,
    /// What the user has asked back.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub asked: Vec<String>,
    /// What they have typed so far of the next thing to ask back.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub asking: String,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Response {
    Done(Vec<Answer>),
    /// The form behind this field is wanted.
    Open(usize),
    Back,
    Dismissed,
}

impl Form {
    pub fn takes_a_secret(&self) -> bool {
        let options = self.fields.iter().flat_map(|field| &field.options);
        options.flat_map(|it| &it.input).any(|input| input.secret)
    }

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

impl Answer {
    pub fn chosen(choice: usize) -> Self {
        Self {
            choice: Some(choice),
            ..Self::default()
        }
    }

    pub fn typed(text: String) -> Self {
        Self {
            text,
            ..Self::default()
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

    pub fn cancelling(self) -> Self {
        Self {
            cancels: true,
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
