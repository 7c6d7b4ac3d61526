//! The theme as styles, and the few shapes that every screen shares.

use super::fallback::Depth;
use super::highlight::Highlighter;
use super::keymap::{self, Keymap};
use crate::config::theme::{Colour, Theme};
use crate::git::{Change, ChangeKind};
use crate::review::Severity;
use crate::workflow::Status;
use ratatui::layout::Rect;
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
    /// An item of the Review screen's page.
    Item(usize),
}

pub struct Look {
    theme: Theme,
    pub depth: Depth,
    pub keys: Keymap,
    /// What the last frame drew that can be clicked.
    pub clicks: RefCell<Vec<(Rect, Click)>>,
    pub highlighter: Highlighter,
}

impl Look {
    pub fn new(theme: &Theme, highlighter: Highlighter) -> Self {
        Self {
            theme: theme.clone(),
            depth: Depth::of_terminal(),
            keys: Keymap(keymap::usual()),
            clicks: RefCell::default(),
            highlighter,
        }
    }

    /// True if that changes the screen.
    pub fn wear(&mut self, theme: &Theme) -> bool {
        let differs = self.theme != *theme;
        if differs {
            self.theme = theme.clone();
            self.highlighter.outdate();
        }
        differs
    }

    /// Makes each row of `area` a target, from the top.
    pub fn clickable(&self, area: Rect, clicks: impl IntoIterator<Item = Click>) {
        self.clicks.borrow_mut().extend(area.rows().zip(clicks));
    }

    fn colour(&self, key: &str) -> Color {
        self.depth.colour(self.theme.colour(key))
    }

    pub fn fg(&self, key: &str) -> Style {
        Style::new().fg(self.colour(key))
    }

    pub fn bg(&self, key: &str) -> Style {
        Style::new().bg(self.colour(key))
    }

    /// For the changed words of a line with that background: a step towards its colour, or an underline.
    pub fn strong(&self, background: &str, colour: &str) -> Style {
        let mix = |from: u8, to: u8| ((u16::from(from) * 7 + u16::from(to) * 3) / 10) as u8;
        match (
            self.theme.colour(background),
            self.theme.colour(colour),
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

    pub fn status(&self, status: Status) -> Style {
        self.fg(match status {
            Status::Passed => "success",
            Status::Failed => "error",
            Status::Running => "accent",
            Status::Pending | Status::Skipped => "dim",
            Status::Unverified | Status::Paused | Status::Cancelled | Status::Interrupted => {
                "warning"
            }
        })
    }

    /// A status's glyph and a space. Given the time, a running one spins.
    pub fn glyph(&self, status: Status, now: Option<u64>) -> Span<'static> {
        const FRAMES: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];
        let frame = now
            .filter(|_| status == Status::Running)
            .map(|now| FRAMES[(now / SPINNER_MS) as usize % FRAMES.len()]);
        Span::styled(
            format!("{} ", frame.unwrap_or(status.glyph())),
            self.status(status),
        )
    }

    pub fn severity(&self, severity: Severity) -> Style {
        self.fg(match severity {
            Severity::Critical => "error",
            Severity::Medium => "warning",
            Severity::Low => "muted",
        })
    }

    /// `M src/a.rs`, and `+4 −1` to stand at the right.
    pub fn change(&self, change: &Change) -> (Vec<Span<'static>>, Vec<Span<'static>>) {
        let colour = match change.kind {
            ChangeKind::Added => "toolDiffAdded",
            ChangeKind::Deleted => "toolDiffRemoved",
            ChangeKind::Modified | ChangeKind::Renamed => "warning",
        };
        (
            vec![
                self.span(colour, format!("{} ", change.kind.letter())),
                self.span("text", change.label()),
            ],
            self.counts(change.lines.unwrap_or_default()),
        )
    }

    pub fn counts(&self, (added, removed): (u64, u64)) -> Vec<Span<'static>> {
        let sides = [
            ("toolDiffAdded", '+', added),
            ("toolDiffRemoved", '−', removed),
        ]
        .into_iter()
        .filter(|side| side.2 > 0);
        sides
            .enumerate()
            .map(|(at, (colour, sign, count))| {
                self.span(colour, format!("{}{sign}{count}", " ".repeat(at)))
            })
            .collect()
    }

    /// Says at the foot of a pane that its text goes on.
    pub fn with_more(&self, pane: Block<'static>, has_more: bool) -> Block<'static> {
        let note = Line::from(self.span("warning", format!(" {} ", crate::t!("transcript.below"))))
            .right_aligned();
        if has_more {
            pane.title_bottom(note)
        } else {
            pane
        }
    }

    pub fn pane(&self, title: &str, width: u16) -> Block<'static> {
        let title = super::wrap::cut(
            vec![Span::raw(crate::text::one_line(title))],
            usize::from(width).saturating_sub(4),
        );
        let title = Line::from([vec![Span::raw(" ")], title, vec![Span::raw(" ")]].concat())
            .style(self.fg("accent"));
        Block::bordered()
            .border_type(BorderType::Rounded)
            .border_style(self.fg("borderMuted"))
            .padding(Padding::horizontal(1))
            .title(title)
    }
}
