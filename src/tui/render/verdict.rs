//! A reviewer's JSON, drawn for a person.

use super::inline;
use super::look::Look;
use super::{markdown, wrap};
use crate::base::{t, text};
use crate::review::{Finding, Verdict};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use std::cmp::Reverse;

/// `None` unless the Markdown ends in a whole verdict, so that anything else is shown as it was
/// written.
pub fn lines(message: &str, columns: usize, look: &Look) -> Option<Vec<Line<'static>>> {
    let (prose, mut verdict) = split(message)?;
    verdict
        .findings
        .sort_by_key(|finding| Reverse(finding.severity));
    let indented = |text: &str, style| inline::paragraph(text, style, columns, "  ", look);
    let mut rows = markdown::render(prose, columns, look);
    let heading = t!("transcript.verdict", tally = verdict.tally());
    rows.push(look.span("dim", format!("▹ {heading}")).into());
    rows.extend(indented(&verdict.summary, Style::new()));
    for finding in &verdict.findings {
        rows.push(Line::default());
        rows.extend(finding_title(finding, columns, &[Span::raw("  ")], look));
        rows.extend(indented(&finding.detail, look.fg("muted")));
    }
    Some(rows)
}

/// The prose, and the verdict after it. Most messages hold none, so one that does not parse is no
/// fault.
fn split(message: &str) -> Option<(&str, Verdict)> {
    let unclosed = message.trim_end().strip_suffix("```");
    let fenced = unclosed.and_then(|text| text.split_once("```json"));
    let (prose, json) = fenced.unwrap_or(("", message));
    if !json.trim_start().starts_with('{') {
        return None;
    }
    let verdict: Verdict = serde_json::from_str(json).ok()?;
    // The engine also reads counts beside the findings, which may be worse.
    let is_whole = Verdict::parse(message).is_ok_and(|read| read == verdict);
    is_whole.then_some((prose, verdict))
}

/// `critical  Expiry uses local time (src/a.rs:12)`, after `margin`.
pub fn finding_title(
    finding: &Finding,
    columns: usize,
    margin: &[Span<'static>],
    look: &Look,
) -> Vec<Line<'static>> {
    let severity = Span::styled(
        format!("{} ", finding.severity.label()),
        look.severity(finding.severity).bold(),
    );
    let mut spans = vec![severity];
    spans.extend(inline::inline(&finding.title, Style::new(), look));
    if let Some(place) = finding.place() {
        spans.push(look.span("muted", format!("  {}", text::one_line(&place))));
    }
    wrap::wrap(spans, columns, margin, margin)
}
