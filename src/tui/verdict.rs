//! A reviewer's JSON, drawn for a person.

use super::look::Look;
use super::{markdown, wrap};
use crate::review::{Finding, Verdict};
use crate::{t, text};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

/// `None` unless the Markdown ends in a whole verdict, so that anything else is shown as it was written.
pub fn lines(message: &str, columns: usize, look: &Look) -> Option<Vec<Line<'static>>> {
    let fenced = message
        .trim_end()
        .strip_suffix("```")
        .and_then(|open| open.split_once("```json"));
    let (prose, json) = fenced.unwrap_or(("", message));
    let verdict: Verdict = serde_json::from_str(json)
        .ok()
        .filter(|_| json.trim_start().starts_with('{'))?;
    // The engine also reads counts beside the findings, which may be worse.
    Verdict::parse(message)
        .ok()
        .filter(|read| *read == verdict)?;

    let indented = |text: &str, style, lead| {
        let rows = (!text.trim().is_empty())
            .then(|| wrap::paragraph(text.trim(), style, columns, Span::raw(lead)));
        rows.unwrap_or_default()
    };
    let mut rows = if prose.trim().is_empty() {
        Vec::new()
    } else {
        markdown::render(prose, columns, look, true)
    };
    rows.push(
        look.span(
            "dim",
            format!("▹ {}", t!("transcript.verdict", tally = verdict.tally())),
        )
        .into(),
    );
    rows.extend(indented(&verdict.summary, Style::new(), "  "));
    for finding in &verdict.findings {
        rows.push(Line::default());
        rows.extend(finding_title(finding, columns, &[Span::raw("  ")], look));
        rows.extend(indented(&finding.detail, look.fg("muted"), "  "));
    }
    Some(rows)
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
    let place = finding
        .place()
        .map(|place| look.span("muted", format!("  {}", text::one_line(&place))));
    wrap::wrap(
        [severity, text::one_line(&finding.title).into()]
            .into_iter()
            .chain(place)
            .collect(),
        columns,
        margin,
        margin,
    )
}
