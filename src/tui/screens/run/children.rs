//! A parent's children: their rows in the tree, and the page about one of them.

use crate::base::{Message, t, text};
use crate::tui::render::Look;
use crate::tui::render::{inline, wrap};
use crate::workflow::family::{self, ChildLine};
use crate::workflow::graph::{self, Graph, race};
use crate::workflow::{Run, Status};
use ratatui::text::{Line, Span};

/// Deeper tasks stand no further in.
const DEEPEST: usize = 5;
/// More of a prompt than fits on any screen.
const PROMPT_BYTES: usize = 4096;

/// Each task stands one step further in than what it needs. With `now`, those at work spin.
pub fn rows(
    run: &Run,
    is_going: bool,
    selected: Option<usize>,
    now: Option<u64>,
    columns: usize,
    look: &Look,
) -> Vec<Line<'static>> {
    let Some(graph) = &run.start.graph else {
        return Vec::new();
    };
    let levels = graph::levels(&graph.nodes);
    let row = |(at, line): (usize, ChildLine)| {
        let is_selected = selected == Some(at);
        let depth = levels[at].unwrap_or(0).min(DEEPEST);
        // No line is drawn, since the row above need not be one of its needs.
        let indent = "  ".repeat(depth);
        let name = vec![
            look.span("accent", if is_selected { "› " } else { "  " }),
            indent.into(),
            look.glyph(line.status, now),
            text::one_line(&line.node.id).into(),
        ];
        let row = wrap::spread(name, vec![note(graph, &line, look)], columns);
        if is_selected { look.selected(row) } else { row }
    };
    family::children(run, is_going)
        .into_iter()
        .enumerate()
        .map(row)
        .collect()
}

fn note(graph: &Graph, line: &ChildLine, look: &Look) -> Span<'static> {
    let words = text::one_line(&line.note.to_string());
    match line.status {
        Status::Pending if !line.node.needs.is_empty() => look.span(
            "dim",
            t!(
                "graph.after",
                tasks = text::listed(&graph.needs_of(line.node))
            ),
        ),
        Status::Running | Status::Passed => look.span("muted", words),
        status => Span::styled(words, look.status(status)),
    }
}

pub fn page(run: &Run, line: &ChildLine, columns: usize, look: &Look) -> Vec<Line<'static>> {
    let paragraph =
        |words: &str, colour| inline::paragraph(words, look.fg(colour), columns, "  ", look);
    let each = |lines: &[Message], colour| {
        lines
            .iter()
            .flat_map(|line| paragraph(&line.to_string(), colour))
            .collect::<Vec<_>>()
    };
    let child = line.child;
    let mut rows = wrap::paragraph(
        &line.note.to_string(),
        look.status(line.status).bold(),
        columns,
        look.glyph(line.status, None),
    );
    rows.extend(paragraph(&facts(run, line).join(" · "), "muted"));
    rows.extend(
        child
            .question()
            .into_iter()
            .flat_map(|question| paragraph(question, "warning")),
    );
    rows.extend(each(&child.reasons, "text"));
    let account = child.account.as_ref().filter(|_| !child.is_going());
    let scores = if run.is_race() && line.status == Status::Passed {
        race::scores(child)
    } else {
        Vec::new()
    };
    let criteria: Vec<Message> = line
        .node
        .criteria
        .iter()
        .map(|criterion| Message::literal(format!("• {criterion}")))
        .collect();
    let sections = [
        (t!("race.scores"), each(&scores, "text")),
        (
            t!("summary.checks"),
            account
                .map(|account| each(&account.evidence, "text"))
                .unwrap_or_default(),
        ),
        (
            t!("summary.files"),
            account
                .map(|account| paragraph(&account.files.join("\n"), "text"))
                .unwrap_or_default(),
        ),
        (
            t!("closing.title"),
            account
                .map(|account| paragraph(&account.words, "text"))
                .unwrap_or_default(),
        ),
        (
            t!("graph.task"),
            [
                paragraph(text::head(&line.node.prompt, PROMPT_BYTES), "text"),
                each(&criteria, "muted"),
            ]
            .concat(),
        ),
    ];
    for (title, body) in sections.into_iter().filter(|(_, body)| !body.is_empty()) {
        rows.push(Line::default());
        rows.push(Line::styled(title, look.fg("mdHeading")));
        rows.extend(body);
    }
    rows
}

fn facts(run: &Run, line: &ChildLine) -> Vec<String> {
    let mut facts = vec![line.node.workflow.clone()];
    facts.extend(line.child.run.clone());
    if let Some(graph) = run
        .start
        .graph
        .as_ref()
        .filter(|_| !line.node.needs.is_empty())
    {
        facts.push(t!(
            "graph.after",
            tasks = graph.needs_of(line.node).join(", ")
        ));
    }
    facts.extend(
        line.child
            .account
            .as_ref()
            .map(|account| text::duration(account.active_ms)),
    );
    facts.extend(
        line.child
            .standing
            .usage
            .cost
            .filter(|cost| *cost > 0.0)
            .map(|cost| format!("${cost:.3}")),
    );
    facts
}
