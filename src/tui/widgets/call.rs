//! A tool call as rows: what it does, how it went, and a glimpse or the whole of what came of it.

use super::edit;
use super::shape::{Fold, Shape};
use crate::agent::{ToolCall, ToolKind, ToolStatus};
use crate::base::{t, text};
use crate::tui::render::Look;
use crate::tui::render::wrap::{self, Spans};
use crate::workflow::Status;
use ratatui::text::{Line, Span};

/// A call that is quicker shows no time.
const NOTICEABLE_MS: u64 = 1000;
/// The end of an output, from which its last lines are taken.
const TAIL_BYTES: usize = 4096;

pub fn rows(call: &ToolCall, status: Status, shape: Shape, look: &Look) -> Vec<Line<'static>> {
    let columns = shape.columns;
    let glyph = look.glyph(status, shape.now);
    if shape.fold == Fold::Open {
        let mut rows = wrap::wrap(title(call, look), columns, &[glyph], &[Span::raw("  ")]);
        rows.extend(edit::whole(call, columns, look));
        rows.extend(barred(call.output.trim_end(), columns, look));
        return rows;
    }
    let title = [vec![glyph], title(call, look)].concat();
    let mut rows = vec![wrap::spread(title, facts(call, shape.now, look), columns)];
    // What ended well needs less room than what the user may have to act on.
    let brief = shape.glimpse / 3;
    rows.extend(match (call.kind, status) {
        (ToolKind::Execute, Status::Passed) => last_lines(call, brief.max(1), columns, look),
        (ToolKind::Execute, _) => last_lines(call, shape.glimpse, columns, look),
        (_, Status::Failed) => {
            let end = text::tail(call.output.trim_end(), 1024);
            wrap::last_rows(barred(end, columns, look), 3)
        }
        (ToolKind::Edit, Status::Passed) => edit::glimpse(call, shape.glimpse, columns, look),
        (ToolKind::Read, Status::Passed) if call.pattern.is_some() => {
            let row = |line| cut_row(&text::one_line(text::head(line, TAIL_BYTES)), columns, look);
            call.matches().take(brief).map(row).collect()
        }
        _ => Vec::new(),
    });
    rows
}

fn title(call: &ToolCall, look: &Look) -> Spans {
    let words = |words: &str| Span::raw(format!(" {}", text::one_line(text::head(words, 4096))));
    if let Some(pattern) = &call.pattern {
        let mut spans = vec![look.span("toolTitle", t!("call.search"))];
        if *pattern == call.title {
            spans.push(words(pattern.trim_start_matches("Search for ")));
            return spans;
        }
        spans.push(words(&format!("\"{pattern}\"")));
        if let Some(path) = call
            .paths
            .first()
            .filter(|path| !["", "."].contains(&path.as_str()))
        {
            spans.push(words(path).style(look.fg("muted")));
        }
        return spans;
    }
    let summary = call.summary();
    let (verb, subject) = summary.split_once(' ').unwrap_or((&summary, ""));
    let verb = if call.tool.eq_ignore_ascii_case("write") && verb == "edit" {
        "write"
    } else {
        verb
    };
    vec![look.span("toolTitle", text::one_line(verb)), words(subject)]
}

/// What stands at the right of the title.
fn facts(call: &ToolCall, now: Option<u64>, look: &Look) -> Spans {
    if call.diff.is_some() && call.status != ToolStatus::Failed {
        let (added, removed) = edit::counts(call);
        return look.counts(added, removed);
    }
    if call.pattern.is_some()
        && call.status == ToolStatus::Done
        && let Some(count) = call.match_count()
    {
        return vec![look.span("muted", t!("call.matches", count = count))];
    }
    match (call.began_at, call.ended_at.or(now)) {
        (Some(began), Some(end)) if end >= began.saturating_add(NOTICEABLE_MS) => {
            vec![look.span("muted", text::duration(end - began))]
        }
        _ => Vec::new(),
    }
}

fn bar(look: &Look) -> Span<'static> {
    look.span("borderMuted", "  │ ")
}

fn barred(output: &str, columns: usize, look: &Look) -> Vec<Line<'static>> {
    let bar = [bar(look)];
    let row = |line: &str| wrap::wrap(vec![look.span("muted", line)], columns, &bar, &bar);
    text::clean(output).lines().flat_map(row).collect()
}

fn cut_row(line: &str, columns: usize, look: &Look) -> Line<'static> {
    let line = look.span("muted", line.replace('\t', "    "));
    wrap::cut(vec![bar(look), line], columns).into()
}

/// Some agents put output in a code block, or say that there is none.
fn is_worth_a_row(line: &str) -> bool {
    !line.trim().is_empty()
        && !line.starts_with("```")
        && !["[No output.]", "(no output)"].contains(&line)
}

/// One row for each, so that one long line does not push the others out.
fn last_lines(call: &ToolCall, count: usize, columns: usize, look: &Look) -> Vec<Line<'static>> {
    let end = text::clean(text::tail(call.output.trim_end(), TAIL_BYTES));
    let lines = end
        .lines()
        .rev()
        .filter(|line| is_worth_a_row(line))
        .take(count);
    let mut rows: Vec<_> = lines.map(|line| cut_row(line, columns, look)).collect();
    rows.reverse();
    rows
}
