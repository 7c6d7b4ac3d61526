//! Markdown as styled rows.

use super::highlight::Source;
use super::look::Look;
use super::wrap::{self, Spans};
use crate::base::{syntax, text};
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

struct Renderer<'a> {
    look: &'a Look,
    columns: usize,
    highlights: bool,
    rows: Vec<Line<'static>>,
    line: Spans,
    styles: Vec<Style>,
    /// One for each open quote or list item.
    margins: Vec<Margin>,
    /// The next number of each open list.
    lists: Vec<Option<u64>>,
    code: Option<CodeBlock>,
    links: Vec<String>,
    table: Vec<Vec<Spans>>,
    wants_gap: bool,
}

/// What leads each row of a block.
struct Margin {
    /// Leads the first row in its place.
    marker: Option<Span<'static>>,
    indent: Span<'static>,
}

impl Margin {
    fn bar(indent: Span<'static>) -> Self {
        Self {
            marker: None,
            indent,
        }
    }
}

struct CodeBlock {
    language: String,
    text: String,
}

pub fn render(markdown: &str, columns: usize, look: &Look) -> Vec<Line<'static>> {
    let mut renderer = Renderer::new(columns, look);
    renderer.highlights = true;
    renderer.render(markdown)
}

/// With no syntax colours, which take work on another thread.
pub fn render_plain(markdown: &str, columns: usize, look: &Look) -> Vec<Line<'static>> {
    Renderer::new(columns, look).render(markdown)
}

impl<'a> Renderer<'a> {
    fn new(columns: usize, look: &'a Look) -> Self {
        Self {
            look,
            columns,
            highlights: false,
            rows: Vec::new(),
            line: Vec::new(),
            styles: Vec::new(),
            margins: Vec::new(),
            lists: Vec::new(),
            code: None,
            links: Vec::new(),
            table: Vec::new(),
            wants_gap: false,
        }
    }

    fn render(mut self, markdown: &str) -> Vec<Line<'static>> {
        let options =
            Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
        for event in Parser::new_ext(&text::clean(markdown), options) {
            self.read(event);
        }
        self.end_line();
        self.rows
    }

    /// `style` over those of the open tags.
    fn nested(&self, style: Style) -> Style {
        self.styles.last().map_or(style, |outer| outer.patch(style))
    }

    fn read(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.open(tag),
            Event::End(tag) => self.close(tag),
            Event::Text(text) if let Some(code) = &mut self.code => code.text.push_str(&text),
            Event::Text(text) | Event::InlineHtml(text) => self.write(&text, Style::new()),
            Event::Html(text) => {
                self.write(text.trim_end(), Style::new());
                self.end_line();
            }
            Event::Code(code) => self.write(&code, self.look.fg("mdCode")),
            // People and agents mean their line breaks.
            Event::SoftBreak | Event::HardBreak => self.end_line(),
            Event::Rule => {
                self.write(&"─".repeat(self.columns.min(40)), self.look.fg("mdHr"));
                self.end_block();
            }
            Event::TaskListMarker(done) => {
                self.write(if done { "[x] " } else { "[ ] " }, self.look.fg("muted"));
            }
            _ => {}
        }
    }

    fn write(&mut self, text: &str, style: Style) {
        // An entity such as `&#27;` turns into a control code only now.
        self.line
            .push(Span::styled(text::one_line(text), self.nested(style)));
    }

    fn push_style(&mut self, style: Style) {
        self.styles.push(self.nested(style));
    }

    fn open(&mut self, tag: Tag) {
        match tag {
            Tag::Heading { .. } => self.push_style(self.look.fg("mdHeading").bold()),
            Tag::Emphasis => self.push_style(Style::new().italic()),
            Tag::Strong | Tag::TableHead => self.push_style(Style::new().bold()),
            Tag::Table(_) => self.table.push(Vec::new()),
            Tag::Strikethrough => self.push_style(Style::new().crossed_out()),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.push_style(self.look.fg("mdLink"));
                self.links.push(dest_url.into_string());
            }
            Tag::BlockQuote(_) => {
                self.end_line();
                self.push_style(self.look.fg("mdQuote"));
                self.margins
                    .push(Margin::bar(self.look.span("mdQuote", "│ ")));
            }
            Tag::List(first) => {
                self.end_line();
                self.lists.push(first);
            }
            Tag::Item => {
                let marker = match self.lists.last_mut() {
                    Some(Some(number)) => {
                        let marker = format!("{number}. ");
                        *number = number.saturating_add(1);
                        marker
                    }
                    _ => "• ".to_owned(),
                };
                let indent = Span::raw(" ".repeat(marker.chars().count()));
                let marker = Some(self.look.span("mdListBullet", marker));
                self.margins.push(Margin { marker, indent });
            }
            Tag::CodeBlock(kind) => {
                self.end_line();
                let language = match &kind {
                    CodeBlockKind::Fenced(info) => {
                        info.split([' ', ',']).next().unwrap_or_default()
                    }
                    CodeBlockKind::Indented => "",
                };
                self.code = Some(CodeBlock {
                    language: language.to_owned(),
                    text: String::new(),
                });
            }
            _ => {}
        }
    }

    fn close(&mut self, tag: TagEnd) {
        use TagEnd::{
            BlockQuote, Emphasis, Heading, Image, Link, Strikethrough, Strong, TableHead,
        };
        if matches!(
            tag,
            Heading(_)
                | Emphasis
                | Strong
                | Strikethrough
                | Link
                | Image
                | BlockQuote(_)
                | TableHead
        ) {
            self.styles.pop();
        }
        match tag {
            TagEnd::Paragraph | TagEnd::HtmlBlock | Heading(_) => self.end_block(),
            Link | Image => {
                if let Some(address) = self.links.pop()
                    && self
                        .line
                        .last()
                        .is_none_or(|label| label.content != address)
                {
                    self.write(&format!(" ({address})"), self.look.fg("mdLinkUrl"));
                }
            }
            BlockQuote(_) | TagEnd::Item => {
                self.end_line();
                self.margins.pop();
            }
            TagEnd::List(_) => {
                self.lists.pop();
                self.wants_gap |= self.lists.is_empty();
            }
            TagEnd::CodeBlock => self.end_code(),
            TagEnd::TableCell => {
                if let Some(row) = self.table.last_mut() {
                    row.push(std::mem::take(&mut self.line));
                }
            }
            TagEnd::TableRow | TableHead => self.table.push(Vec::new()),
            TagEnd::Table => self.end_table(),
            _ => {}
        }
    }

    fn end_block(&mut self) {
        self.end_line();
        self.wants_gap = true;
    }

    fn end_line(&mut self) {
        if self.line.is_empty() {
            return;
        }
        if std::mem::take(&mut self.wants_gap) && !self.rows.is_empty() {
            self.rows.push(Line::default());
        }
        // Deep nesting must leave room for the text.
        let shown = self.margins.len().saturating_sub((self.columns / 8).max(1));
        let mut first = Spans::new();
        let mut rest = Spans::new();
        for margin in &mut self.margins[shown..] {
            first.push(
                margin
                    .marker
                    .take()
                    .unwrap_or_else(|| margin.indent.clone()),
            );
            rest.push(margin.indent.clone());
        }
        self.rows.extend(wrap::wrap(
            std::mem::take(&mut self.line),
            self.columns,
            &first,
            &rest,
        ));
    }

    fn end_code(&mut self) {
        let Some(code) = self.code.take() else { return };
        let colours = if self.highlights && !code.language.is_empty() {
            let source = Source::new(&code.language, code.text.as_str().into());
            self.look.highlighter.colours(&source)
        } else {
            None
        };
        self.margins
            .push(Margin::bar(self.look.span("mdCodeBlockBorder", "▏ ")));
        for (number, line) in code.text.lines().enumerate() {
            let line_colours = colours.as_ref().and_then(|colours| colours.get(number));
            for (class, part) in syntax::paint(line, line_colours) {
                self.line.push(self.look.span(class, part));
            }
            self.end_line();
        }
        self.margins.pop();
        self.wants_gap = true;
    }

    /// Columns line up if the table fits. If not, each row wraps as a line.
    fn end_table(&mut self) {
        let rows = std::mem::take(&mut self.table);
        let widest = |column| {
            rows.iter()
                .filter_map(|row| row.get(column))
                .map(|cell: &Spans| wrap::width(cell))
                .max()
                .unwrap_or(0)
        };
        let mut widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(widest).collect();
        narrow_to_fit(&mut widths, self.columns);
        for row in rows {
            let cells: Vec<Vec<Line>> = row
                .into_iter()
                .zip(&widths)
                .map(|(cell, width)| wrap::wrap(cell, (*width).max(1), &[], &[]))
                .collect();
            for at in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
                for (column, (cell, width)) in cells.iter().zip(&widths).enumerate() {
                    let spans = cell
                        .get(at)
                        .map(|line| line.spans.clone())
                        .unwrap_or_default();
                    let padding = " ".repeat(width.saturating_sub(wrap::width(&spans)));
                    if column > 0 {
                        self.line.push(self.look.span("mdHr", " │ "));
                    }
                    self.line
                        .extend(spans.into_iter().chain([Span::raw(padding)]));
                }
                self.end_line();
            }
        }
        self.wants_gap = true;
    }
}

/// Takes from the widest columns of a table, until it fits or they would be too narrow to read.
fn narrow_to_fit(widths: &mut [usize], columns: usize) {
    const NARROWEST: usize = 6;
    let room = (columns + 3).saturating_sub(3 * widths.len());
    let fits = |most: &usize| widths.iter().map(|width| width.min(most)).sum::<usize>() <= room;
    let most = (NARROWEST..=columns).rev().find(fits).unwrap_or(NARROWEST);
    for width in widths {
        *width = most.min(*width);
    }
}
