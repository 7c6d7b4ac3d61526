//! What the process that hosts a run adds to its journal: how it was started, and what the run
//! waits for. None of it is a decision of the engine's.

use crate::base::Message;
use crate::base::form::{Answer, Choice, Form, Response};
use crate::base::strings::Language;
use crate::config::{Choices, template};
use crate::guard::Autonomy;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "what", rename_all = "snake_case")]
pub enum HostEvent {
    /// A process in the background has the run, or its autonomy has changed.
    Hosted(Hosting),
    Asked(Asking),
    Answered {
        id: String,
        reply: Reply,
    },
    /// Nobody waits for its answer any more.
    Withdrawn {
        id: String,
    },
    Queued {
        reason: Message,
    },
    Admitted,
    /// A message of the user's waits for an agent.
    Steered {
        text: String,
    },
}

/// What was chosen in the app or by a flag. A host that takes the place of a dead one has the same.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Hosting {
    pub autonomy: Autonomy,
    pub choices: Choices,
    pub language: Language,
    /// Its parent runs in a foreground, so a question pauses it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_unattended: bool,
}

/// A question for a person, in the words in which they read it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Asking {
    /// The run's id, a hyphen and a number.
    pub id: String,
    pub title: String,
    pub label: String,
    pub body: String,
    pub options: Vec<Choice>,
    pub interrupts: bool,
    pub countdown_ms: Option<u64>,
    /// The user has stopped the turn. An app shows that on its Run screen, and opens no dialog.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_stop: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    /// From 0. There is none if the question was closed unanswered.
    pub option: Option<usize>,
    pub text: String,
}

/// The fold of a run's [`HostEvent`]s.
#[derive(Debug, Clone, Default)]
pub struct HostState {
    pub hosting: Option<Hosting>,
    /// Those that are open, oldest first.
    pub questions: Vec<Asking>,
    /// How many there have been.
    pub asked: usize,
    /// To a question of the engine's, until the engine has had it.
    pub answer: Option<(Asking, Reply)>,
    /// Why the run waits its turn.
    pub queued: Option<Message>,
    /// Messages that no agent has yet.
    pub unheard: Vec<String>,
}

impl Asking {
    pub fn new(id: String, form: Form) -> Self {
        let field = form.fields.into_iter().next().unwrap_or_default();
        Self {
            id,
            title: form.title,
            label: field.label,
            body: field.body,
            options: field.options,
            interrupts: form.interrupts,
            countdown_ms: form.countdown_ms,
            is_stop: false,
        }
    }

    pub fn form(&self) -> Form {
        let mut form = Form::question(self.title.clone(), self.label.clone(), self.body.clone());
        form.fields[0].options.clone_from(&self.options);
        form.interrupts = self.interrupts;
        form.countdown_ms = self.countdown_ms;
        form.is_last = true;
        form
    }

    /// One with a countdown goes by itself.
    pub fn needs_person(&self) -> bool {
        self.countdown_ms.is_none()
    }

    /// An answer to the one is an answer to the other.
    pub fn is_like(&self, other: &Self) -> bool {
        self.label == other.label && self.body == other.body && self.options == other.options
    }

    pub fn text(&self) -> String {
        format!("{}\n\n{}", self.label, self.plain_body())
            .trim_end()
            .to_owned()
    }

    /// For a reader that draws no Markdown.
    pub fn plain_body(&self) -> String {
        template::unescaped(&self.body)
    }

    pub fn option_labels(&self) -> Vec<&str> {
        self.options
            .iter()
            .map(|option| option.label.as_str())
            .collect()
    }
}

impl From<Response> for Reply {
    fn from(response: Response) -> Self {
        let Response::Done(mut answers) = response else {
            return Self::default();
        };
        let answer = answers.pop().unwrap_or_default();
        Self {
            option: answer.choice,
            text: answer.text,
        }
    }
}

impl From<Reply> for Response {
    fn from(reply: Reply) -> Self {
        match reply.option {
            Some(option) => Response::Done(vec![Answer {
                text: reply.text,
                ..Answer::chosen(option)
            }]),
            None => Response::Dismissed,
        }
    }
}

impl HostState {
    /// The run's clocks stand still.
    pub fn is_waiting(&self) -> bool {
        !self.questions.is_empty() || self.queued.is_some()
    }

    pub fn question(&self, id: &str) -> Option<&Asking> {
        self.questions.iter().find(|asking| asking.id == id)
    }

    /// The oldest that holds the run up until somebody answers.
    pub fn question_for_person(&self) -> Option<&Asking> {
        self.questions.iter().find(|asking| asking.needs_person())
    }

    /// `engine_asks` if the run's task is a question. Otherwise it is about a tool call, and an
    /// approval must not be used a second time after a kill.
    pub(super) fn apply(&mut self, event: &HostEvent, engine_asks: bool) {
        match event {
            HostEvent::Hosted(hosting) => self.hosting = Some(hosting.clone()),
            HostEvent::Asked(asking) => {
                self.asked += 1;
                self.answer = None;
                self.questions.push(asking.clone());
            }
            HostEvent::Answered { id, reply } => {
                let asking = self.question(id).filter(|_| engine_asks).cloned();
                self.answer = asking.map(|asking| (asking, reply.clone()));
                self.questions.retain(|asking| asking.id != *id);
            }
            HostEvent::Withdrawn { id } => self.questions.retain(|asking| asking.id != *id),
            HostEvent::Queued { reason } => self.queued = Some(reason.clone()),
            HostEvent::Admitted => self.queued = None,
            HostEvent::Steered { text } => self.unheard.push(text.clone()),
        }
    }

    pub(super) fn stop_waiting(&mut self) {
        self.questions.clear();
        self.queued = None;
    }

    pub(super) fn note_heard(&mut self, text: &str) {
        if let Some(at) = self.unheard.iter().position(|message| message == text) {
            self.unheard.remove(at);
        }
    }
}
