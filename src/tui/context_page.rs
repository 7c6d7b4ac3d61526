//! `/context`: what fills the model's window, how fast it answers, and what each role has cost.

use super::gauges::{Gauge, Gauges};
use super::look::Look;
use super::wrap;
use crate::agent::Window;
use crate::usage::{self, Usage};
use crate::{t, text};
use ratatui::text::{Line, Span};

const WIDTH: usize = 72;

fn known<T>(value: Option<T>, show: impl FnOnce(T) -> String) -> String {
    value.map_or_else(|| "?".to_owned(), show)
}

fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

pub fn lines(gauges: &Gauges, of_chat: bool, columns: usize, look: &Look) -> Vec<Line<'static>> {
    let columns = columns.min(WIDTH);
    let Some(gauge) = gauges
        .shown(of_chat)
        .filter(|_| gauges.total() != Usage::default())
    else {
        return wrap::paragraph(
            &t!("context.empty"),
            look.fg("muted"),
            columns,
            Span::raw(""),
        );
    };
    let heading = |text: String| Line::styled(text::one_line(&text), look.fg("mdHeading").bold());
    let row = |name: String, value: String| {
        wrap::spread(
            vec![text::one_line(&name).into()],
            vec![value.into()],
            columns,
        )
    };
    let mut rows = vec![heading(format!(
        "{} · {}",
        gauge.role,
        known(gauge.identity.full_model(), |model| model)
    ))];
    rows.extend(window(gauge.window, columns, look));
    rows.push(Line::default());
    rows.extend(speed(gauge).map(|(name, value)| row(t!(name), value)));
    rows.extend([Line::default(), heading(t!("context.by_role"))]);
    let mut roles: Vec<_> = gauges
        .all()
        .iter()
        .filter(|gauge| gauge.total != Usage::default())
        .map(|gauge| (gauge.role.clone(), gauge.total))
        .collect();
    roles.sort_by(|a, b| a.0.cmp(&b.0));
    for (role, used) in roles
        .into_iter()
        .chain([(t!("context.total"), gauges.total())])
    {
        let partial = used.is_lower_bound().then(|| t!("hud.partial"));
        let fields: Vec<String> = partial.into_iter().chain(used.token_fields()).collect();
        rows.push(row(
            role,
            format!(
                "{}  {:>8}",
                fields.join(" "),
                known(used.cost, |cost| format!("${cost:.3}"))
            ),
        ));
    }
    rows
}

fn speed(gauge: &Gauge) -> [(&'static str, String); 3] {
    let (tokens, seconds) = gauge.generated;
    let latest = known(gauge.rate, |(rate, estimated)| {
        format!("{}{rate:.1} t/s", if estimated { "~" } else { "" })
    });
    let average = known((seconds > 0.0).then(|| tokens / seconds), |rate| {
        format!("{rate:.1} t/s")
    });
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

/// Only the whole is counted by the provider. The parts are estimated from their text, where the agent gives them.
fn window(
    Window {
        used,
        size,
        estimated,
        opening,
    }: Window,
    columns: usize,
    look: &Look,
) -> Vec<Line<'static>> {
    let [system, tools, skills] = [0, 1, 2].map(|at| opening.map(|parts| parts[at]));
    let conversation = opening
        .zip(used)
        .map(|(parts, used)| parts.into_iter().fold(used, u64::saturating_sub));
    let parts = [
        ("█", "accent", "context.system", system, true),
        ("▓", "mdLink", "context.tools", tools, true),
        ("▞", "warning", "context.skills", skills, true),
        ("▒", "success", "context.conversation", conversation, true),
        (" ", "success", "context.used", used, estimated),
        (
            "·",
            "dim",
            "context.free",
            size.zip(used).map(|(size, used)| size.saturating_sub(used)),
            estimated,
        ),
    ];
    let mut rows = Vec::new();
    // With no size to measure against, any bar would look full.
    if let Some(whole) = size.filter(|whole| *whole > 0) {
        let filled = if opening.is_some() {
            parts[..4].to_vec()
        } else {
            vec![("▒", "success", "", used, false)]
        };
        let mut room = columns;
        let mut bar: Vec<Span> = Vec::new();
        for (glyph, colour, _, tokens, _) in filled {
            let cells = ((tokens.unwrap_or(0) as f64 / whole as f64 * columns as f64).ceil()
                as usize)
                .min(room);
            room -= cells;
            bar.push(look.span(colour, glyph.repeat(cells)));
        }
        rows.push(Line::from(
            [bar, vec![look.span("dim", "·".repeat(room))]].concat(),
        ));
    }
    for (glyph, colour, name, tokens, is_estimate) in parts {
        let count = known(tokens, |tokens| {
            format!(
                "{}{}",
                if is_estimate && tokens > 0 { "~" } else { "" },
                usage::tokens(tokens)
            )
        });
        let share = known(tokens.zip(size), |(tokens, size)| {
            percent(tokens as f64 / size as f64)
        });
        let name = t!(name, window = known(size, usage::tokens));
        rows.push(wrap::spread(
            vec![look.span(colour, format!("{glyph} ")), name.into()],
            vec![format!("{count}  {share:>6}").into()],
            columns,
        ));
    }
    rows
}
