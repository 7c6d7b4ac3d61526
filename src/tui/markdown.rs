//! Markdown as styled rows.

use super::highlight::Source;
use super::look::Look;
use super::wrap::{self, Spans};
use crate::text;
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
    /// What leads a row inside each open quote or list item: its first row, and its others.
    margins: Vec<(Option<Span<'static>>, Span<'static>)>,
    /// The next number of each open list.
    lists: Vec<Option<u64>>,
    code: Option<(String, String)>,
    links: Vec<String>,
    table: Vec<Vec<Spans>>,
    wants_gap: bool,
}

/// Text that is still growing is not worth highlighting yet.
pub fn render(markdown: &str, columns: usize, look: &Look, highlights: bool) -> Vec<Line<'static>> {
    let mut renderer = Renderer {
        look,
        columns,
        highlights,
        rows: Vec::new(),
        line: Vec::new(),
        styles: Vec::new(),
        margins: Vec::new(),
        lists: Vec::new(),
        code: None,
        links: Vec::new(),
        table: Vec::new(),
        wants_gap: false,
    };
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    Parser::new_ext(&text::clean(markdown), options).for_each(|event| renderer.read(event));
    renderer.end_line();
    renderer.rows
}

impl Renderer<'_> {
    fn read(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.open(tag),
            Event::End(tag) => self.close(tag),
            Event::Text(text) if let Some((_, code)) = &mut self.code => code.push_str(&text),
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
                self.write(if done { "[x] " } else { "[ ] " }, self.look.fg("muted"))
            }
            _ => {}
        }
    }

    fn write(&mut self, text: &str, style: Style) {
        // An entity such as `&#27;` turns into a control code only now.
        self.line.push(Span::styled(
            text::one_line(text),
            self.styles.last().copied().unwrap_or_default().patch(style),
        ));
    }

    fn push_style(&mut self, style: Style) {
        self.styles
            .push(self.styles.last().copied().unwrap_or_default().patch(style));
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
                self.margins.push((None, self.look.span("mdQuote", "│ ")));
            }
            Tag::List(first) => {
                self.end_line();
                self.lists.push(first);
            }
            Tag::Item => {
                let marker = match self.lists.last_mut() {
                    Some(Some(number)) => {
                        format!("{}. ", std::mem::replace(number, number.saturating_add(1)))
                    }
                    _ => "• ".to_owned(),
                };
                let indent = Span::raw(" ".repeat(marker.chars().count()));
                self.margins
                    .push((Some(self.look.span("mdListBullet", marker)), indent));
            }
            Tag::CodeBlock(kind) => {
                self.end_line();
                let language = match &kind {
                    CodeBlockKind::Fenced(info) => {
                        info.split([' ', ',']).next().unwrap_or_default()
                    }
                    CodeBlockKind::Indented => "",
                };
                self.code = Some((language.to_owned(), String::new()));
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
                let address = self.links.pop().filter(|address| {
                    self.line
                        .last()
                        .is_none_or(|label| label.content != **address)
                });
                address.into_iter().for_each(|address| {
                    self.write(&format!(" ({address})"), self.look.fg("mdLinkUrl"))
                });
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
                self.table
                    .last_mut()
                    .into_iter()
                    .for_each(|row| row.push(std::mem::take(&mut self.line)));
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
        let margins = &mut self.margins[shown..];
        let first: Spans = margins
            .iter_mut()
            .map(|(first, rest)| first.take().unwrap_or_else(|| rest.clone()))
            .collect();
        let rest: Spans = margins.iter().map(|(_, rest)| rest.clone()).collect();
        self.rows.extend(wrap::wrap(
            std::mem::take(&mut self.line),
            self.columns,
            &first,
            &rest,
        ));
    }

    fn end_code(&mut self) {
        let (language, code) = self.code.take().unwrap_or_default();
        let wanted = self.highlights && !language.is_empty();
        let colours = wanted
            .then(|| {
                self.look
                    .highlighter
                    .colours(&Source::new(&language, code.as_str().into()))
            })
            .flatten();
        self.margins
            .push((None, self.look.span("mdCodeBlockBorder", "▏ ")));
        for (number, line) in code.lines().enumerate() {
            let parts = crate::syntax::paint(
                line,
                colours.as_ref().and_then(|colours| colours.get(number)),
            );
            self.line = parts
                .into_iter()
                .map(|(class, part)| self.look.span(class, part))
                .collect();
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
        let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(widest).collect();
        let fits = widths.iter().map(|width| width + 3).sum::<usize>() <= self.columns + 3;
        for row in rows {
            for (column, (cell, width)) in row.into_iter().zip(&widths).enumerate() {
                let padding = " ".repeat(if fits { width - wrap::width(&cell) } else { 0 });
                self.line
                    .extend((column > 0).then(|| self.look.span("mdHr", " │ ")));
                self.line
                    .extend(cell.into_iter().chain([Span::raw(padding)]));
            }
            self.end_line();
        }
        self.wants_gap = true;
    }
}
