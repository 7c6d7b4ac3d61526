//! `/context`: what fills the model's window, how fast it answers, and what each role has cost.

use crate::agent::Window;
use crate::base::usage::Usage;
use crate::base::{t, text, usage};
use crate::tui::hud::{Focus, Gauge, Gauges};
use crate::tui::render::{Look, wrap};
use ratatui::text::{Line, Span};

const WIDTH: usize = 72;

fn known<T>(value: Option<T>, show: impl FnOnce(T) -> String) -> String {
    value.map_or_else(|| "?".to_owned(), show)
}

fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

pub fn lines(gauges: &Gauges, focus: Focus, columns: usize, look: &Look) -> Vec<Line<'static>> {
    let columns = columns.min(WIDTH);
    let total = gauges.total();
    let gauge = match gauges.of(focus) {
        Some(gauge) if total != Usage::default() => gauge,
        _ => {
            return wrap::paragraph(
                &t!("context.empty"),
                look.fg("muted"),
                columns,
                Span::raw(""),
            );
        }
    };
    let heading = |text: String| Line::styled(text::one_line(&text), look.fg("mdHeading").bold());
    let row = |name: &str, value: String| {
        wrap::spread(
            vec![text::one_line(name).into()],
            vec![value.into()],
            columns,
        )
    };
    let model = known(gauge.identity.full_model(), |model| model);
    let mut rows = vec![heading(format!("{} · {model}", gauge.role))];
    rows.extend(window(gauge.window, columns, look));
    rows.push(Line::default());
    rows.extend(speed(gauge).map(|(name, value)| row(&t!(name), value)));
    rows.extend([Line::default(), heading(t!("context.by_role"))]);
    let mut spenders: Vec<&Gauge> = gauges
        .all()
        .iter()
        .filter(|gauge| gauge.total != Usage::default())
        .collect();
    spenders.sort_by_key(|gauge| &gauge.role);
    for gauge in spenders {
        rows.push(row(&gauge.role, spending(gauge.total)));
    }
    rows.push(row(&t!("context.total"), spending(total)));
    rows
}

fn spending(used: Usage) -> String {
    let mut fields = used.token_fields();
    if used.is_lower_bound() {
        fields.insert(0, t!("hud.partial"));
    }
    let cost = known(used.cost, |cost| format!("${cost:.3}"));
    format!("{}  {cost:>8}", fields.join(" "))
}

fn speed(gauge: &Gauge) -> [(&'static str, String); 3] {
    let latest = known(gauge.rate, |rate| rate.to_string());
    let average = known(gauge.average_rate(), |rate| rate.to_string());
    let both =
        |latest: String, overall: String| t!("context.both", latest = latest, overall = overall);
    [
        (
            "context.first_token",
            known(gauge.first_token_ms, text::duration),
        ),
        ("context.rate", both(latest, average)),
        (
            "context.cache",
            both(
                known(gauge.cache_hit, percent),
                known(gauge.total.cache_hit(), percent),
            ),
        ),
    ]
}

/// A row of the window's legend.
struct Part {
    glyph: &'static str,
    colour: &'static str,
    /// A key of the catalogue.
    name: &'static str,
    tokens: Option<u64>,
    is_estimate: bool,
}

/// Only the whole is counted by the provider. The parts are estimated from their text, where the
/// agent gives them.
fn window(window: Window, columns: usize, look: &Look) -> Vec<Line<'static>> {
    let Window {
        used,
        size,
        estimated,
        opening,
    } = window;
    let estimate = |glyph, colour, name, tokens| Part {
        glyph,
        colour,
        name,
        tokens,
        is_estimate: true,
    };
    let counted = |glyph, colour, name, tokens| Part {
        glyph,
        colour,
        name,
        tokens,
        is_estimate: estimated,
    };
    let [system, tools, skills] = opening.map_or([None; 3], |parts| parts.map(Some));
    let conversation = opening
        .zip(used)
        .map(|(parts, used)| parts.into_iter().fold(used, u64::saturating_sub));
    let free = size.zip(used).map(|(size, used)| size.saturating_sub(used));
    let parts = [
        estimate("█", "accent", "context.system", system),
        estimate("▓", "mdLink", "context.tools", tools),
        estimate("▞", "warning", "context.skills", skills),
        estimate("▒", "success", "context.conversation", conversation),
    ];
    let totals = [
        counted(" ", "success", "context.used", used),
        counted("·", "dim", "context.free", free),
    ];
    let mut rows = Vec::new();
    // With no size to measure against, any bar would look full.
    if let Some(size @ 1..) = size {
        let whole = [counted("▒", "success", "context.used", used)];
        let filled: &[Part] = if opening.is_some() { &parts } else { &whole };
        rows.push(bar(filled, size, columns, look));
    }
    for part in parts.iter().chain(&totals) {
        rows.push(legend_row(part, size, columns, look));
    }
    rows
}

fn bar(parts: &[Part], size: u64, columns: usize, look: &Look) -> Line<'static> {
    let mut room = columns;
    let mut bar = Line::default();
    for part in parts {
        let share = part.tokens.unwrap_or(0) as f64 / size as f64;
        let cells = ((share * columns as f64).ceil() as usize).min(room);
        room -= cells;
        bar.push_span(look.span(part.colour, part.glyph.repeat(cells)));
    }
    bar.push_span(look.span("dim", "·".repeat(room)));
    bar
}

fn legend_row(part: &Part, size: Option<u64>, columns: usize, look: &Look) -> Line<'static> {
    let count = known(part.tokens, |tokens| {
        let mark = if part.is_estimate && tokens > 0 {
            "~"
        } else {
            ""
        };
        format!("{mark}{}", usage::tokens(tokens))
    });
    let share = known(part.tokens.zip(size), |(tokens, size)| {
        percent(tokens as f64 / size as f64)
    });
    let name = t!(part.name, window = known(size, usage::tokens));
    wrap::spread(
        vec![
            look.span(part.colour, format!("{} ", part.glyph)),
            name.into(),
        ],
        vec![format!("{count}  {share:>6}").into()],
        columns,
    )
}
