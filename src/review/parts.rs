//! Cutting a diff into parts that a model can take.

use super::{DiffBody, FileDiff, Side, TextDiff};
use crate::{t, text};

/// Each is a turn that somebody pays for.
pub const PARTS_LIMIT: usize = 20;
/// Of one line.
const LINE_LIMIT: usize = 4000;

#[derive(Debug, Default)]
pub struct Parts {
    pub diffs: Vec<String>,
    /// Each file, or rest of one, that is in none of them, and why.
    pub left_out: Vec<(String, String)>,
    /// Some of that is code that a reviewer should have read.
    pub lacks_code: bool,
}

/// Hunks of at most about `limit` bytes.
fn hunks(diff: &TextDiff, limit: usize) -> Vec<String> {
    let (near, mut hunks, mut numbers) = (diff.near_changes(), Vec::new(), (0, 0));
    let mut open: Option<((usize, usize), String)> = None;
    let mut close = |open: &mut Option<((usize, usize), String)>, to: (usize, usize)| {
        hunks.extend(open.take().map(|(from, text)| {
            format!(
                "@@ -{},{} +{},{} @@\n{text}",
                from.0 + 1,
                to.0 - from.0,
                from.1 + 1,
                to.1 - from.1
            )
        }));
    };
    for (at, line) in diff.lines.iter().enumerate() {
        if !near[at] || open.as_ref().is_some_and(|(_, text)| text.len() > limit) {
            close(&mut open, numbers);
        }
        if near[at] {
            let (_, sign) = line.side.class_and_sign();
            let shown = text::head(diff.text(at), LINE_LIMIT);
            let cut = if shown.len() < diff.text(at).len() {
                "…"
            } else {
                ""
            };
            open.get_or_insert((numbers, String::new())).1 += &format!("{sign}{shown}{cut}\n");
        }
        numbers = (line.old.unwrap_or(numbers.0), line.new.unwrap_or(numbers.1));
    }
    close(&mut open, numbers);
    hunks
}

impl Parts {
    /// A file stays in one part if it fits in one.
    pub fn add(&mut self, file: &FileDiff, limit: usize) {
        let (change, path) = (&file.change, &file.change.path);
        let name = |version: &Option<_>, side: &str, path: &str| {
            version
                .as_ref()
                .map_or("/dev/null".into(), |_| format!("{side}/{path}"))
        };
        let remarks: String = file
            .remarks()
            .iter()
            .map(|remark| format!("# {remark}\n"))
            .collect();
        let head = format!(
            "{remarks}--- {}\n+++ {}\n",
            name(&change.old, "a", change.from.as_ref().unwrap_or(path)),
            name(&change.new, "b", path)
        );
        // What a file says of itself does not spare it a review.
        let (hunks, why) = match &file.body {
            _ if super::generated::by_name(path) => (Vec::new(), Some("review.out_generated")),
            DiffBody::Text(diff)
                if (0..diff.lines.len()).any(|at| {
                    diff.lines[at].side != Side::Both && diff.text(at).len() > LINE_LIMIT
                }) =>
            {
                (hunks(diff, limit / 2), Some("review.out_long_lines"))
            }
            DiffBody::Text(diff) => (hunks(diff, limit / 2), None),
            DiffBody::Binary(..) | DiffBody::Submodule => (Vec::new(), Some("review.out_no_text")),
            DiffBody::TooLarge => (Vec::new(), Some("review.out_too_large")),
        };
        self.left_out.extend(why.map(|why| (path.clone(), t!(why))));
        self.lacks_code |= why == Some("review.out_too_large");
        let whole = head.len() + hunks.iter().map(String::len).sum::<usize>();
        let mut needs = if whole <= limit { whole } else { 0 };
        for (at, hunk) in hunks
            .iter()
            .map(String::as_str)
            .chain(hunks.is_empty().then_some(""))
            .enumerate()
        {
            let is_full = self
                .diffs
                .last()
                .is_none_or(|part| part.len() + std::mem::take(&mut needs).max(hunk.len()) > limit);
            if is_full && self.diffs.len() == PARTS_LIMIT {
                self.left_out.push((
                    path.clone(),
                    t!(
                        if at == 0 {
                            "review.out_of_parts"
                        } else {
                            "review.out_partly"
                        },
                        count = PARTS_LIMIT
                    ),
                ));
                return self.lacks_code = true;
            }
            self.diffs.extend(is_full.then(String::new));
            if let Some(part) = self.diffs.last_mut() {
                *part += &[if at == 0 || is_full { &head } else { "" }, hunk].concat();
            }
        }
    }
}
