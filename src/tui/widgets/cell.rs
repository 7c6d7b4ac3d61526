//! One block of a transcript, and how it is drawn.

use super::cache::{Cached, LayoutKey, Lines};
use super::call;
use super::shape::{Fold, Shape};
use crate::agent::{ToolCall, ToolStatus};
use crate::base::{t, text};
use crate::tui::render::{Look, News, SPINNER_MS, markdown, verdict, wrap};
use crate::workflow::Status;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

#[derive(Debug, Clone, PartialEq)]
pub enum Kind {
    User,
    Prompt,
    Markdown,
    Thinking,
    Output,
    Notice(News),
    Error,
    Tool(Box<ToolCall>),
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
    shape: Shape,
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
    /// The user has unfolded this one.
    pub is_unfolded: bool,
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
            is_unfolded: false,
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
                .chain(&call.pattern)
                .chain(&call.paths)
                .any(|text| has(text)),
            _ => has(&self.text),
        }
    }

    pub fn forget_layout(&mut self) {
        self.cache = Cached::default();
    }

    /// It has more to show than it does when folded.
    pub fn folds(&self) -> bool {
        match &self.kind {
            Kind::Thinking => !self.continues_thinking(),
            Kind::Prompt | Kind::Tool(_) => true,
            Kind::Markdown => self.is_review && self.text.contains("\"findings\""),
            _ => false,
        }
    }

    /// It folds with the cell before it.
    pub fn continues_thinking(&self) -> bool {
        self.kind == Kind::Thinking && self.join == Join::Continues
    }

    pub fn lines(&mut self, mut shape: Shape, look: &Look) -> Lines {
        if self.is_unfolded {
            shape.fold = Fold::Open;
        }
        // Only a folded call that runs is laid out again as time passes, and that is short.
        let runs =
            matches!(&self.kind, Kind::Tool(call) if self.status_of(call) == Status::Running);
        shape.now = shape
            .now
            .filter(|_| runs && shape.fold == Fold::Closed)
            .map(|now| now - now % SPINNER_MS);
        let key = CellKey {
            layout: LayoutKey::new(shape.columns, look),
            shape,
            live: self.live,
        };
        let mut cache = std::mem::take(&mut self.cache);
        let lines = cache.get(key, || {
            let mut rows = self.lay_out(shape, look);
            if shape.is_pointed_at
                && let Some(title) = rows.first_mut()
            {
                let spans = std::mem::take(&mut title.spans);
                *title = look.selected(wrap::spread(spans, Vec::new(), shape.columns));
            }
            if self.join == Join::Spaced && !rows.is_empty() {
                rows.insert(0, Line::default());
            }
            rows
        });
        self.cache = cache;
        lines
    }

    fn lay_out(&self, shape: Shape, look: &Look) -> Vec<Line<'static>> {
        let columns = shape.columns;
        let is_open = shape.fold == Fold::Open;
        let continues = self.join == Join::Continues;
        let block = |style, lead: Span<'static>| wrap::paragraph(&self.text, style, columns, lead);
        let arrow = if is_open { "▾" } else { "▹" };
        let heading = |title: String| {
            Line::from(wrap::cut(
                vec![look.span("dim", format!("{arrow} {title}"))],
                columns,
            ))
        };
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
            Kind::Notice(News::Of(status)) => block(Style::new(), look.glyph(*status, None)),
            Kind::Notice(News::Plain) => block(look.fg("muted"), look.span("dim", "· ")),
            Kind::Notice(News::Warning) => block(look.fg("muted"), look.span("warning", "! ")),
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
                let title = t!("transcript.thinking");
                match shape.fold {
                    Fold::Open if continues => body(),
                    Fold::Open => [vec![heading(title)], body()].concat(),
                    Fold::Closed if self.live => wrap::last_rows(body(), shape.glimpse / 2 + 1),
                    Fold::Closed if continues => Vec::new(),
                    Fold::Closed => {
                        let start = text::one_line(&text::headline(&self.text, columns));
                        vec![heading(format!("{title} · {}", start.replace("**", "")))]
                    }
                }
            }
            Kind::Tool(call) => call::rows(call, self.status_of(call), shape, look),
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
