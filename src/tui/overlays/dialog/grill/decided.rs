//! The Grill's decisions so far: as a pane beside the question, and as the overview at the end.

use super::state::{GrillState, decision_of};
use crate::base::form::Field;
use crate::base::{t, text};
use crate::tui::keys::KeyContext;
use crate::tui::overlays::dialog::options::{self, Rows};
use crate::tui::render::inline::inline;
use crate::tui::render::wrap::{self, Spans};
use crate::tui::render::{Click, Look};
use crate::tui::widgets::{Hints, Scroll};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span, Text};

/// Of a question or an answer in a list of them, in characters.
const SUMMARY_LIMIT: usize = 240;

fn summary(source: &str, colour: &str, look: &Look) -> Spans {
    inline(
        &text::headline(source, SUMMARY_LIMIT),
        look.fg(colour),
        look,
    )
}

fn answer_spans(field: &Field, look: &Look) -> Option<Spans> {
    let decision = decision_of(field)?;
    let mut spans = Spans::new();
    for chosen in decision.chosen {
        if !spans.is_empty() {
            spans.push(look.span("muted", " + "));
        }
        spans.extend(summary(chosen, "text", look));
    }
    if !decision.note.is_empty() {
        spans.push(look.span("muted", " + "));
        spans.extend(summary(decision.note, "text", look));
    }
    Some(spans)
}

/// With `has_room`, a question and its answer each get their own rows.
fn entry(state: &GrillState, at: usize, columns: usize, has_room: bool, look: &Look) -> Rows {
    let field = &state.questions()[at];
    let answer = answer_spans(field, look);
    let glyph = match &answer {
        _ if at == state.at => look.span("accent", "● "),
        Some(_) => look.span("success", "✓ "),
        None if !field.replies.is_empty() => look.span("accent", "? "),
        None => look.span("dim", "○ "),
    };
    let digits = state.questions().len().to_string().len();
    let lead = [look.span("muted", format!("{:>digits$} ", at + 1)), glyph];
    let colour = if at == state.at { "text" } else { "muted" };
    let question = summary(&field.label, colour, look);
    if !has_room {
        let mut row = lead.to_vec();
        if let Some(answer) = answer {
            row.extend(answer);
            row.push("  ".into());
        }
        row.extend(question);
        return vec![wrap::cut(row, columns).into()];
    }
    let indent = [Span::raw(" ".repeat(wrap::width(&lead)))];
    let mut rows = wrap::wrap(question, columns, &lead, &indent);
    if let Some(answer) = answer {
        rows.extend(wrap::wrap(answer, columns, &indent, &indent));
    }
    rows.push(Line::default());
    rows
}

pub fn draw_pane(
    state: &GrillState,
    scroll: &mut Scroll,
    frame: &mut Frame,
    area: Rect,
    look: &Look,
) {
    let pane = look.pane(&t!("grill.decided"), area.width);
    let inner = pane.inner(area);
    let count = state.questions().len();
    let has_room = usize::from(inner.height) >= (count * 3).min(15);
    scroll.reveal(state.at);
    let shown = scroll.view(count, inner.height.into(), |at| {
        entry(state, at, inner.width.into(), has_room, look).into()
    });
    look.clickable(inner, scroll.shown.iter().copied().map(Click::Item));
    let hints = Hints::new(KeyContext::Grill)
        .key("key.between_questions")
        .key("key.recommend")
        .key("key.finish");
    frame.render_widget(
        pane.title_bottom(hints.footer(inner.width.into(), look)),
        area,
    );
    frame.render_widget(Text::from(shown), inner);
}

pub fn draw_overview(state: &GrillState, frame: &mut Frame, area: Rect, look: &Look) {
    let pane = look
        .pane(&state.form.title, area.width)
        .border_style(look.fg("borderAccent"));
    let inner = pane.inner(area);
    let columns = usize::from(inner.width);
    let mut rows = Vec::new();
    for (at, way) in state.field().options.iter().enumerate() {
        let spans = options::spans(way, look);
        rows.push(options::rows(
            options::number(at),
            spans,
            at == state.selected,
            columns,
            look,
        ));
    }
    if let Some(last) = rows.last_mut() {
        last.push(Line::default());
    }
    let mut answered = 0;
    for field in state.questions() {
        let answer = answer_spans(field, look);
        answered += usize::from(answer.is_some());
        let glyph = if answer.is_some() { "✓  " } else { "○  " };
        let is_selected = rows.len() == state.selected;
        let mut entry = options::rows(
            glyph.to_owned(),
            summary(&field.label, "muted", look),
            is_selected,
            columns,
            look,
        );
        let answer = answer.unwrap_or_else(|| vec![look.span("warning", t!("grill.skipped"))]);
        entry.extend(wrap::wrap(
            answer,
            columns,
            &[look.span("muted", "     → ")],
            &["       ".into()],
        ));
        rows.push(entry);
    }
    let count = state.questions().len();
    let heading = t!("grill.overview", answered = answered, count = count);
    let hints = Hints::new(KeyContext::Grill)
        .key("key.digit")
        .key("key.accept")
        .key_if(answered < count, "key.recommend")
        .key("key.close");
    let [top, _, list] = Layout::vertical([Length(1), Length(1), Fill(1)]).areas(inner);
    frame.render_widget(pane.title_bottom(hints.footer(columns, look)), area);
    frame.render_widget(Span::styled(heading, Style::new().bold()), top);
    frame.render_widget(
        Text::from(options::visible(&rows, state.selected, list, look)),
        list,
    );
}
