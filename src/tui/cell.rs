//! One block of a transcript, and how it is drawn.

use super::look::Look;
use super::scroll::{Cached, Lines};
use super::{markdown, verdict, wrap};
use crate::agent::{ToolCall, ToolKind, ToolStatus};
use crate::workflow::Status;
use crate::{t, text};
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
    /// It goes on from the cell before it.
    tight: bool,
    /// Nothing comes before it.
    first: bool,
    cache: Cached<(usize, bool, bool, u64)>,
}

impl Cell {
    pub fn new(kind: Kind, tight: bool, first: bool) -> Self {
        Self {
            kind,
            text: String::new(),
            repeats: 0,
            live: true,
            is_review: false,
            tight,
            first,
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

    pub fn lines(&mut self, columns: usize, unfolded: bool, look: &Look) -> Lines {
        let mut cache = std::mem::take(&mut self.cache);
        let lines = cache.get(
            (columns, unfolded, self.live, look.highlighter.generation()),
            || {
                let rows = self.lay_out(columns, unfolded, look);
                (!self.tight && !self.first && !rows.is_empty())
                    .then(Line::default)
                    .into_iter()
                    .chain(rows)
                    .collect()
            },
        );
        self.cache = cache;
        lines
    }

    fn lay_out(&self, columns: usize, unfolded: bool, look: &Look) -> Vec<Line<'static>> {
        let block = |style, lead: Span<'static>| wrap::paragraph(&self.text, style, columns, lead);
        let fold = |title: String| {
            Line::from(look.span(
                "dim",
                format!("{} {title}", if unfolded { "▾" } else { "▹" }),
            ))
        };
        match &self.kind {
            Kind::User => block(
                Style::new().bold(),
                look.span("accent", if self.tight { "  " } else { "› " }),
            ),
            Kind::Markdown
                if self.is_review
                    && !unfolded
                    && let Some(rows) = verdict::lines(&self.text, columns, look) =>
            {
                rows
            }
            Kind::Markdown => markdown::render(&self.text, columns, look, !self.live),
            Kind::Output => block(Style::new(), Span::raw("")),
            Kind::Notice => block(look.fg("muted"), look.span("warning", "! ")),
            Kind::Error => block(look.fg("error"), look.glyph(Status::Failed, None)),
            Kind::Prompt => {
                let body = if unfolded {
                    block(look.fg("muted"), Span::raw("  "))
                } else {
                    Vec::new()
                };
                [fold(t!(
                    "transcript.prompt",
                    count = self.text.lines().count()
                ))]
                .into_iter()
                .chain(body)
                .collect()
            }
            Kind::Thinking => {
                let body = if unfolded || self.live {
                    block(look.fg("thinkingText").italic(), Span::raw("  "))
                } else {
                    Vec::new()
                };
                let hidden = if unfolded {
                    0
                } else {
                    body.len().saturating_sub(GLIMPSE)
                };
                (!self.tight)
                    .then(|| fold(t!("transcript.thinking")))
                    .into_iter()
                    .chain(body.into_iter().skip(hidden))
                    .collect()
            }
            Kind::Tool(call) => self.tool(call, columns, unfolded, look),
        }
    }

    fn tool(
        &self,
        call: &ToolCall,
        columns: usize,
        unfolded: bool,
        look: &Look,
    ) -> Vec<Line<'static>> {
        let status = match call.status {
            ToolStatus::Running if self.live => Status::Running,
            ToolStatus::Running => Status::Cancelled,
            ToolStatus::Done => Status::Passed,
            ToolStatus::Failed => Status::Failed,
        };
        let summary = call.summary();
        let (verb, subject) = summary.split_once(' ').unwrap_or((&summary, ""));
        let title = vec![
            look.span("toolTitle", text::one_line(verb)),
            Span::raw(format!(" {}", text::one_line(text::head(subject, 4096)))),
        ];
        let diff = call.diff.as_deref().unwrap_or_default();
        if !unfolded {
            let count = |sign| diff.lines().filter(|line| line.starts_with(sign)).count() as u64;
            let header = wrap::spread(
                [vec![look.glyph(status, None)], title].concat(),
                look.counts((count('+'), count('-'))),
                columns,
            );
            let worth_a_look = status == Status::Failed
                || (status == Status::Running && call.kind == ToolKind::Execute);
            let output = if worth_a_look {
                text::tail(call.output.trim_end(), 1024)
            } else {
                ""
            };
            let rows = wrap::paragraph(output, look.fg("muted"), columns, Span::raw("  "));
            let hidden = rows.len().saturating_sub(GLIMPSE);
            return [header]
                .into_iter()
                .chain(rows.into_iter().skip(hidden))
                .collect();
        }
        let mut rows = wrap::wrap(
            title,
            columns,
            &[look.glyph(status, None)],
            &[Span::raw("  ")],
        );
        for line in diff.lines() {
            let colour = match line.chars().next() {
                Some('+') => "toolDiffAdded",
                Some('-') => "toolDiffRemoved",
                _ => "muted",
            };
            rows.extend(wrap::paragraph(
                line,
                look.fg(colour),
                columns,
                Span::raw("  "),
            ));
        }
        rows.extend(wrap::paragraph(
            call.output.trim_end(),
            look.fg("muted"),
            columns,
            Span::raw("  "),
        ));
        rows
    }
}
