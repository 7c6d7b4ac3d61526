//! Ways in which a reply goes wrong that the model can put right, once it is told.

use crate::base::{Message, msg, text};
use crate::provider::{self, Part, Stop, ToolSpec};

/// Of a reply that was cut off, so that one that ran in circles does not fill the window.
const KEPT_BYTES: usize = 500;
/// How the chat templates of open models mark a call.
const CALL_MARKS: [&str; 5] = [
    "<tool_call>",
    "[TOOL_CALLS]",
    "<function=",
    "<|python_tag|>",
    "```tool_",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Slip {
    /// It reached the token limit.
    CutOff,
    /// It says the same thing over and over.
    Circling,
    /// It has neither a word nor a call.
    Silence,
    /// It describes a call and makes none.
    CallInProse,
}

impl Slip {
    /// `unused` are the tools, while the turn has yet to call one. A model that has made a real call
    /// knows how, and may well be writing about one, unless its reply ends in it.
    pub fn of(reply: &provider::Message, stop: Stop, unused: &[ToolSpec]) -> Option<Self> {
        let words = reply.text();
        match stop {
            Stop::OutOfTokens => Some(Slip::CutOff),
            Stop::Circling => Some(Slip::Circling),
            Stop::Refused | Stop::WindowFull => None,
            Stop::Finished if reply.calls().next().is_some() => None,
            Stop::Finished if words.trim().is_empty() => Some(Slip::Silence),
            Stop::Finished if words.trim_end().ends_with("</tool_call>") => Some(Slip::CallInProse),
            Stop::Finished => describes_call(&words, unused).then_some(Slip::CallInProse),
        }
    }

    /// How often in a row the model is told.
    pub fn reminders(self) -> usize {
        match self {
            Slip::Silence => 1,
            Slip::CutOff | Slip::Circling | Slip::CallInProse => 2,
        }
    }

    pub fn for_model(self) -> &'static str {
        match self {
            Slip::CutOff => {
                "Your reply reached the token limit, so it was thrown away and none of its calls ran. Go on in \
                 smaller steps: think less at a time, make one call, and write a long file in several parts."
            }
            Slip::Circling => {
                "Your reply kept repeating itself, so it was stopped and none of its calls ran. Do not start it \
                again. Make one tool call for the next step, or give your answer in a few sentences."
            }
            Slip::Silence => {
                "Your reply was empty. If the task is done, say what you did. If not, go on with it."
            }
            Slip::CallInProse => {
                "No tool was called, and nothing has run or changed: you wrote the call as text. Make it as a \
                 real tool call. If you meant no call, give your answer again without it."
            }
        }
    }

    pub fn for_user(self) -> Message {
        match self {
            Slip::CutOff => msg!("slip.cut_off"),
            Slip::Circling => msg!("slip.circling"),
            Slip::Silence => msg!("slip.silence"),
            Slip::CallInProse => msg!("slip.call_in_prose"),
        }
    }
}

/// What the history keeps of a reply that was cut off.
pub fn stump(parts: &[Part]) -> Vec<Part> {
    let words = Part::join_texts(parts);
    vec![Part::Text(format!(
        "{}\n[cut off]",
        text::head(&words, KEPT_BYTES)
    ))]
}

fn describes_call(words: &str, tools: &[ToolSpec]) -> bool {
    // Some models quote as Python does.
    let packed: String = words.replace('\'', "\"").split_whitespace().collect();
    let names = |tool: &ToolSpec| {
        let name = &tool.name;
        let required = tool.schema["required"][0].as_str().unwrap_or("path");
        let as_json = ["name", "tool"]
            .iter()
            .any(|key| packed.contains(&format!("\"{key}\":\"{name}\"")));
        let as_code = [
            format!("{name}({required}="),
            format!("{name}({{\"{required}\""),
        ];
        (as_json && packed.contains(required)) || as_code.iter().any(|code| packed.contains(code))
    };
    !tools.is_empty()
        && (CALL_MARKS.iter().any(|mark| words.contains(mark)) || tools.iter().any(names))
}
