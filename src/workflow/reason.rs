//! Reasons that are about one step.

use crate::base::{Message, msg};

const AT_STEP: &str = "reason.at_step";

pub fn at_step(step: &str, reason: &Message) -> Message {
    msg!(AT_STEP, step = step, reason = reason)
}

/// For a line that names `step` itself.
pub fn without_step<'a>(reason: &'a Message, step: &str) -> &'a Message {
    if reason.argument(AT_STEP, "step") != Some(&Message::literal(step)) {
        return reason;
    }
    reason.argument(AT_STEP, "reason").unwrap_or(reason)
}
