//! Cutting results to a size that a model's window can take.

use crate::base::text;
use crate::sys::files::MIB;
use std::collections::VecDeque;

/// In characters.
pub const PAGE: usize = 16_000;
/// Room for what an operation says around a page of its own.
const MARGIN: usize = 2000;
const RESULTS_KEPT: usize = 4;
const KEPT_LIMIT: usize = 4 * MIB;

/// `more` says how to get the page that begins at the offset which it is given.
pub fn page(whole: &str, offset: usize, most: usize, more: impl FnOnce(usize) -> String) -> String {
    let total = whole.chars().count();
    let part = whole
        .chars()
        .skip(offset)
        .take(most.clamp(1, PAGE))
        .collect::<String>();
    if offset > 0 && part.is_empty() {
        return format!("[It has only {total} characters.]");
    }
    let end = offset.saturating_add(part.chars().count());
    if end >= total {
        return part;
    }
    format!(
        "{part}\n\n[Characters {offset} to {end} of {total}. For more: {}]",
        more(end)
    )
}

/// A page of the kept result with this number.
fn result_page(result: usize, whole: &str, offset: usize) -> String {
    let more = |offset| {
        format!("session_context's read_more with {{\"result\": {result}, \"offset\": {offset}}}")
    };
    page(whole, offset, PAGE, more)
}

/// The latest results that were too long, since the call that gave one may not be safe to repeat.
#[derive(Default)]
pub struct Pages {
    count: usize,
    kept: VecDeque<(usize, String)>,
}

impl Pages {
    /// A short result as it is, or the first page of a long one.
    pub fn cap(&mut self, whole: String) -> String {
        if whole.chars().nth(PAGE + MARGIN).is_none() {
            return whole;
        }
        self.count += 1;
        let mut kept = text::head(&whole, KEPT_LIMIT).to_owned();
        if whole.len() > KEPT_LIMIT {
            kept += "\n[The rest, past 4 MiB, was dropped.]";
        }
        let first_page = result_page(self.count, &kept, 0);
        self.kept.push_front((self.count, kept));
        self.kept.truncate(RESULTS_KEPT);
        first_page
    }

    pub fn read(&self, result: usize, offset: usize) -> Result<String, String> {
        match self.kept.iter().find(|(number, _)| *number == result) {
            Some((_, whole)) => Ok(result_page(result, whole, offset)),
            None => Err(format!(
                "There is no result {result}. Only the latest {RESULTS_KEPT} that were cut are kept."
            )),
        }
    }
}
