//! Cutting results to a size that a model's window can take.

use crate::sys::files::MIB;
use crate::text;
use std::collections::VecDeque;

/// In characters.
pub const PAGE: usize = 16_000;
/// Room for what an operation says around a page of its own.
const MARGIN: usize = 2000;
const RESULTS_KEPT: usize = 4;
const KEPT_LIMIT: usize = 4 * MIB;

/// `more` says how to get the page that begins at the offset which it is given.
pub fn page(whole: &str, offset: usize, most: usize, more: impl FnOnce(usize) -> String) -> String {
    let (total, part) = (
        whole.chars().count(),
        whole
            .chars()
            .skip(offset)
            .take(most.clamp(1, PAGE))
            .collect::<String>(),
    );
    match offset.saturating_add(part.chars().count()) {
        _ if offset > 0 && part.is_empty() => format!("[It has only {total} characters.]"),
        end if end < total => format!(
            "{part}\n\n[Characters {offset} to {end} of {total}. For more: {}]",
            more(end)
        ),
        _ => part,
    }
}

/// The latest results that were too long, since the call that gave one may not be safe to repeat.
#[derive(Default)]
pub struct Pages {
    count: usize,
    kept: VecDeque<(usize, String)>,
}

impl Pages {
    pub fn cap(&mut self, whole: String) -> String {
        if whole.chars().nth(PAGE + MARGIN).is_none() {
            return whole;
        }
        self.count += 1;
        let end = if whole.len() > KEPT_LIMIT {
            "\n[The rest, past 4 MiB, was dropped.]"
        } else {
            ""
        };
        self.kept.push_front((
            self.count,
            format!("{}{end}", text::head(&whole, KEPT_LIMIT)),
        ));
        self.kept.truncate(RESULTS_KEPT);
        self.read(self.count, 0).unwrap_or_default()
    }

    pub fn read(&self, result: usize, offset: usize) -> Result<String, String> {
        let gone = || {
            format!(
                "There is no result {result}. Only the latest {RESULTS_KEPT} that were cut are kept."
            )
        };
        let (_, whole) = self
            .kept
            .iter()
            .find(|(number, _)| *number == result)
            .ok_or_else(gone)?;
        let more = |offset| {
            format!(
                "session_context's read_more with {{\"result\": {result}, \"offset\": {offset}}}"
            )
        };
        Ok(page(whole, offset, PAGE, more))
    }
}
