//! The theme as styles, and the few shapes that every screen shares.

use super::contrast::Inks;
use super::fallback::Depth;
use super::highlight::Highlighter;
use super::wrap::{self, Spans};
use crate::base::text;
use crate::config::theme::{Background, Colour, Theme};
use crate::git::{Change, ChangeKind};
use crate::review::Severity;
use crate::tui::keys::Keymap;
use crate::workflow::Status;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Padding};
use std::cell::RefCell;

pub const SPINNER_MS: u64 = 100;

/// What a click on a part of the screen means.
#[derive(Debug, Clone, Copy)]
pub enum Click {
    Tab(usize),
    Option(usize),
    Run(usize),
    Child(usize),
    File(usize),
    /// An item of the Review screen's page, or a cell of a transcript.
    Item(usize),
}

pub struct Look {
    theme: Theme,
    background: Background,
    depth: Depth,
    inks: Inks,
    pub keys: Keymap,
    /// What the last frame drew that can be clicked.
    clicks: RefCell<Vec<(Rect, Click)>>,
    pub highlighter: Highlighter,
}

impl Look {
    pub fn new(theme: &Theme, highlighter: Highlighter) -> Self {
        Self {
            theme: theme.clone(),
            background: Background::Dark,
            depth: Depth::of_terminal(),
            inks: Inks::default(),
            keys: Keymap::default(),
            clicks: RefCell::default(),
            highlighter,
        }
    }

    /// Nothing is laid out again unless the theme differs.
    pub fn set_theme(&mut self, theme: &Theme) {
        if self.theme != *theme {
            self.theme = theme.clone();
            self.highlighter.outdate();
        }
    }

    pub fn set_background(&mut self, background: Background) {
        if self.background != background {
            self.background = background;
            self.highlighter.outdate();
        }
    }

    #[cfg(test)]
    pub fn set_depth(&mut self, depth: Depth) {
        self.depth = depth;
        self.inks = Inks::default();
        self.highlighter.outdate();
    }

    /// For a frame that is complete.
    pub fn keep_readable(&mut self, screen: &mut Buffer) {
        self.inks.apply(screen, self.depth);
    }

    pub fn forget_clicks(&mut self) {
        self.clicks.get_mut().clear();
    }

    /// What is at this cell. The targets go with it, because they are true only of the frame that
    /// the user saw.
    pub fn take_click(&mut self, at: Position) -> Option<Click> {
        let mut targets = self.clicks.take().into_iter();
        targets
            .rfind(|(area, _)| area.contains(at))
            .map(|(_, click)| click)
    }

    /// Makes each row of `area` a target, from the top.
    pub fn clickable(&self, area: Rect, clicks: impl IntoIterator<Item = Click>) {
        self.clicks.borrow_mut().extend(area.rows().zip(clicks));
    }

    fn colour(&self, key: &str) -> Color {
        self.depth.colour(self.theme.colour(key, self.background))
    }

    pub fn fg(&self, key: &str) -> Style {
        Style::new().fg(self.colour(key))
    }

    pub fn bg(&self, key: &str) -> Style {
        Style::new().bg(self.colour(key))
    }

    /// For the changed words of a line with that background: a step towards its colour, or an
    /// underline.
    pub fn strong(&self, background: &str, colour: &str) -> Style {
        let mix = |from: u8, to: u8| ((u16::from(from) * 7 + u16::from(to) * 3) / 10) as u8;
        match (
            self.theme.colour(background, self.background),
            self.theme.colour(colour, self.background),
            self.depth,
        ) {
            (Colour::Rgb(r, g, b), Colour::Rgb(red, green, blue), Depth::Full) => Style::new()
                .bg(Color::Rgb(mix(r, red), mix(g, green), mix(b, blue)))
                .bold(),
            _ => Style::new().bold().underlined(),
        }
    }

    pub fn span(&self, key: &str, text: impl Into<String>) -> Span<'static> {
        Span::styled(text.into(), self.fg(key))
    }

    pub fn selected(&self, line: Line<'static>) -> Line<'static> {
        line.style(self.bg("selectedBg"))
    }

    pub fn status(&self, status: Status) -> Style {
        self.fg(match status {
            Status::Passed => "success",
            Status::Failed => "error",
            Status::Running => "accent",
            Status::Pending | Status::Skipped => "dim",
            Status::Queued => "muted",
            Status::Waiting
            | Status::Unverified
            | Status::Paused
            | Status::Cancelled
            | Status::Interrupted => "warning",
        })
    }

    /// A status's glyph and a space. Given the time, a running one spins.
    pub fn glyph(&self, status: Status, now: Option<u64>) -> Span<'static> {
        const FRAMES: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];
        let glyph = match now {
            Some(now) if status == Status::Running => {
                FRAMES[(now / SPINNER_MS) as usize % FRAMES.len()]
            }
            _ => status.glyph(),
        };
        Span::styled(format!("{glyph} "), self.status(status))
    }

    pub fn severity(&self, severity: Severity) -> Style {
        self.fg(match severity {
            Severity::Critical => "error",
            Severity::Medium => "warning",
            Severity::Low => "muted",
        })
    }

    /// For a reviewer's finding, or with no severity for the user's own comment.
    pub fn note(&self, severity: Option<Severity>) -> Style {
        severity.map_or(self.fg("accent"), |severity| self.severity(severity))
    }

    /// `M src/a.rs`, and `+4 −1` to stand at the right.
    pub fn change(&self, change: &Change) -> (Spans, Spans) {
        let name = vec![
            self.change_letter(change),
            self.span("text", change.label()),
        ];
        (name, self.change_counts(change))
    }

    pub fn change_letter(&self, change: &Change) -> Span<'static> {
        let colour = match change.kind {
            ChangeKind::Added => "toolDiffAdded",
            ChangeKind::Deleted => "toolDiffRemoved",
            ChangeKind::Modified | ChangeKind::Renamed => "warning",
        };
        self.span(colour, format!("{} ", change.kind.letter()))
    }

    pub fn change_counts(&self, change: &Change) -> Spans {
        change
            .lines
            .map_or_else(Vec::new, |(added, removed)| self.counts(added, removed))
    }

    pub fn counts(&self, added: u64, removed: u64) -> Spans {
        let mut spans = Vec::new();
        if added > 0 {
            spans.push(self.span("toolDiffAdded", format!("+{added}")));
        }
        if removed > 0 {
            let gap = if added > 0 { " " } else { "" };
            spans.push(self.span("toolDiffRemoved", format!("{gap}−{removed}")));
        }
        spans
    }

    pub fn pane(&self, title: &str, width: u16) -> Block<'static> {
        let room = usize::from(width).saturating_sub(4);
        let title = wrap::cut(vec![Span::raw(text::one_line(title))], room);
        Block::bordered()
            .border_type(BorderType::Rounded)
            .border_style(self.fg("borderMuted"))
            .padding(Padding::horizontal(1))
            .title(Line::from(wrap::pad(title)).style(self.fg("accent")))
    }

    /// With `note` at the right of its title, which gives way to it.
    pub fn pane_with_note(&self, title: &str, note: &str, width: u16) -> Block<'static> {
        let note = wrap::pad(vec![self.span("muted", note)]);
        let taken = u16::try_from(wrap::width(&note) + 1).unwrap_or(u16::MAX);
        self.pane(title, width.saturating_sub(taken))
            .title(Line::from(note).right_aligned())
    }
}
