//! One exchange with a model: the request, the progress of its reply, and the whole reply.

use super::message::{Message, Part, ToolSpec};
use crate::base::usage::Usage;
use std::time::Duration;

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub system: &'a str,
    pub tools: &'a [ToolSpec],
    pub messages: &'a [Message],
    pub thinking: Option<&'a str>,
    /// Names the conversation, for providers that route by it to their cache.
    pub cache_key: &'a str,
    /// Some models end a turn with no word once their calls have run.
    pub may_be_empty: bool,
}

pub enum Progress {
    Text(String),
    Thinking(String),
    /// A call is being written, and its arguments are this long so far.
    Call {
        tool: String,
        bytes: usize,
    },
    /// What was streamed so far is void.
    Retrying {
        why: String,
        wait: Duration,
    },
    /// The request was refused, and goes again without something.
    Mended(crate::base::Message),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Stop {
    Finished,
    OutOfTokens,
    /// devdeck ended it, since it only repeated itself.
    Circling,
    /// The prompt and the reply so far fill the model's window.
    WindowFull,
    Refused,
}

#[derive(Debug)]
pub struct Completion {
    pub parts: Vec<Part>,
    pub stop: Stop,
    pub usage: Usage,
    pub first_token: Duration,
    /// From the first token to the last.
    pub generation: Duration,
}

pub type Listener<'a> = &'a mut (dyn FnMut(Progress) + Send);

impl Completion {
    pub fn text(&self) -> String {
        Part::join_texts(&self.parts)
    }
}
