//! One block of a transcript, and how it is drawn.

use super::cache::{Cached, LayoutKey, Lines};
use crate::agent::{ToolCall, ToolKind, ToolStatus};
use crate::base::{t, text};
use crate::tui::render::wrap::{self, Spans};
use crate::tui::render::{Look, markdown, verdict};
use crate::workflow::Status;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

/// Rows of output that a folded call still shows while it runs, or after it failed.
const GLIMPSE: usize = 3;

#[derive(Debug, Clone, PartialEq)]
pub enum Kind {
    User,
    Prompt,
    Markdown,
    Thinking,
    Output,
    Notice,
    Error,
    Tool(Box<ToolCall>),
}

/// Whether prompts, thinking and tool calls are shown whole.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fold {
    Closed,
    Open,
}

impl Fold {
    pub fn toggled(self) -> Self {
        match self {
            Self::Closed => Self::Open,
            Self::Open => Self::Closed,
        }
    }
}

/// How a cell stands to the one before it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Join {
    /// Nothing comes before it.
    First,
    /// After a blank row.
    Spaced,
    Continues,
}

#[derive(Debug, PartialEq)]
struct CellKey {
    layout: LayoutKey,
    fold: Fold,
    live: bool,
}

#[derive(Debug)]
pub struct Cell {
    pub kind: Kind,
    pub text: String,
    /// The length of the code fence that it repeats from the cell before.
    pub repeats: usize,
    /// It may still change.
    pub live: bool,
    /// A reviewer wrote it, so it may be a verdict.
    pub is_review: bool,
    join: Join,
    cache: Cached<CellKey>,
}

impl Cell {
    pub fn new(kind: Kind, join: Join) -> Self {
        Self {
            kind,
            text: String::new(),
            repeats: 0,
            live: true,
            is_review: false,
            join,
            cache: Cached::default(),
        }
    }

    pub fn size(&self) -> usize {
        let call = if let Kind::Tool(call) = &self.kind {
            call.output.len() + call.diff.as_ref().map_or(0, String::len)
        } else {
            0
        };
        size_of::<Self>() + self.text.len() + call
    }

    /// `query` is in lower case.
    pub fn holds(&self, query: &str) -> bool {
        let has = |text: &str| text.to_lowercase().contains(query);
        match &self.kind {
            Kind::Tool(call) => [&call.title, &call.output]
                .into_iter()
                .chain(&call.command)
                .chain(&call.diff)
                .chain(&call.paths)
                .any(|text| has(text)),
            _ => has(&self.text),
        }
    }

    pub fn forget_layout(&mut self) {
        self.cache = Cached::default();
    }

    pub fn lines(&mut self, columns: usize, fold: Fold, look: &Look) -> Lines {
        let key = CellKey {
            layout: LayoutKey::new(columns, look),
            fold,
            live: self.live,
        };
        let mut cache = std::mem::take(&mut self.cache);
        let lines = cache.get(key, || {
            let mut rows = self.lay_out(columns, fold, look);
            if self.join == Join::Spaced && !rows.is_empty() {
                rows.insert(0, Line::default());
            }
            rows
        });
        self.cache = cache;
        lines
    }

    fn lay_out(&self, columns: usize, fold: Fold, look: &Look) -> Vec<Line<'static>> {
        let is_open = fold == Fold::Open;
        let continues = self.join == Join::Continues;
        let block = |style, lead: Span<'static>| wrap::paragraph(&self.text, style, columns, lead);
        let arrow = if is_open { "▾" } else { "▹" };
        let heading = |title: String| Line::from(look.span("dim", format!("{arrow} {title}")));
        match &self.kind {
            Kind::User => block(
                Style::new().bold(),
                look.span("accent", if continues { "  " } else { "› " }),
            ),
            Kind::Markdown
                if self.is_review
                    && !is_open
                    && let Some(rows) = verdict::lines(&self.text, columns, look) =>
            {
                rows
            }
            // Text that is still growing is not worth highlighting yet.
            Kind::Markdown if self.live => markdown::render_plain(&self.text, columns, look),
            Kind::Markdown => markdown::render(&self.text, columns, look),
            Kind::Output => block(Style::new(), Span::raw("")),
            Kind::Notice => block(look.fg("muted"), look.span("warning", "! ")),
            Kind::Error => block(look.fg("error"), look.glyph(Status::Failed, None)),
            Kind::Prompt => {
                let mut rows = vec![heading(t!(
                    "transcript.prompt",
                    count = self.text.lines().count()
                ))];
                if is_open {
                    rows.extend(block(look.fg("muted"), Span::raw("  ")));
                }
                rows
            }
            Kind::Thinking => {
                let body = || block(look.fg("thinkingText").italic(), Span::raw("  "));
                let mut rows = Vec::new();
                if !continues {
                    rows.push(heading(t!("transcript.thinking")));
                }
                if is_open {
                    rows.extend(body());
                } else if self.live {
                    rows.extend(wrap::last_rows(body(), GLIMPSE));
                }
                rows
            }
            Kind::Tool(call) if is_open => whole_call(call, self.status_of(call), columns, look),
            Kind::Tool(call) => folded_call(call, self.status_of(call), columns, look),
        }
    }

    fn status_of(&self, call: &ToolCall) -> Status {
        match call.status {
            ToolStatus::Running if self.live => Status::Running,
            ToolStatus::Running => Status::Cancelled,
            ToolStatus::Done => Status::Passed,
            ToolStatus::Failed => Status::Failed,
        }
    }
}

fn call_title(call: &ToolCall, look: &Look) -> Spans {
    let summary = call.summary();
    let (verb, subject) = summary.split_once(' ').unwrap_or((&summary, ""));
    vec![
        look.span("toolTitle", text::one_line(verb)),
        Span::raw(format!(" {}", text::one_line(text::head(subject, 4096)))),
    ]
}

fn diff_lines(call: &ToolCall) -> impl Iterator<Item = &str> {
    call.diff.as_deref().unwrap_or("").lines()
}

fn folded_call(call: &ToolCall, status: Status, columns: usize, look: &Look) -> Vec<Line<'static>> {
    let count = |sign| {
        diff_lines(call)
            .filter(|line| line.starts_with(sign))
            .count() as u64
    };
    let title = [vec![look.glyph(status, None)], call_title(call, look)].concat();
    let mut rows = vec![wrap::spread(
        title,
        look.counts(count('+'), count('-')),
        columns,
    )];
    let is_running_command = status == Status::Running && call.kind == ToolKind::Execute;
    if status == Status::Failed || is_running_command {
        let output = text::tail(call.output.trim_end(), 1024);
        let output = wrap::paragraph(output, look.fg("muted"), columns, Span::raw("  "));
        rows.extend(wrap::last_rows(output, GLIMPSE));
    }
    rows
}

fn whole_call(call: &ToolCall, status: Status, columns: usize, look: &Look) -> Vec<Line<'static>> {
    let indented =
        |text: &str, colour| wrap::paragraph(text, look.fg(colour), columns, Span::raw("  "));
    let mut rows = wrap::wrap(
        call_title(call, look),
        columns,
        &[look.glyph(status, None)],
        &[Span::raw("  ")],
    );
    for line in diff_lines(call) {
        let colour = match line.chars().next() {
            Some('+') => "toolDiffAdded",
            Some('-') => "toolDiffRemoved",
            _ => "muted",
        };
        rows.extend(indented(line, colour));
    }
    rows.extend(indented(call.output.trim_end(), "muted"));
    rows
}
