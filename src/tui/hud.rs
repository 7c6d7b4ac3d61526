//! The two lines at the bottom: where you are, what was used, and who is working.

use super::gauges::{Gauge, Gauges};
use super::look::Look;
use super::wrap::{self, Spans};
use crate::agent::{Identity, Window};
use crate::guard::{Autonomy, Phase};
use crate::usage::{self, Usage};
use crate::{t, text};
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

#[derive(Debug, Clone, Default)]
pub struct Place {
    pub folder: String,
    pub branch: Option<String>,
    pub is_demo: bool,
}

#[derive(Debug, Default)]
pub struct Hud {
    pub place: Place,
    pub session: String,
    pub gauges: Gauges,
    pub policy: (Phase, Autonomy),
    /// The last call that was refused.
    pub blocked: Option<String>,
}

impl Hud {
    pub fn new(place: Place) -> Self {
        Self {
            place,
            ..Self::default()
        }
    }

    /// The totals are of every agent since the app opened. The rest is of the one that the screen is about.
    pub fn lines(
        &self,
        columns: usize,
        in_chat: bool,
        run_is_live: bool,
        look: &Look,
    ) -> [Line<'static>; 2] {
        let none = Gauge::default();
        let (gauge, read_only) = (
            self.gauges.shown(in_chat).unwrap_or(&none),
            in_chat && run_is_live,
        );
        let branch = self
            .place
            .branch
            .as_ref()
            .map(|branch| format!(" ({branch})"))
            .unwrap_or_default();
        let session = if self.session.is_empty() {
            String::new()
        } else {
            format!(" • {}", self.session)
        };
        let place = look.span(
            "dim",
            text::one_line(&format!("{}{branch}{session}", self.place.folder)),
        );

        let asks = gauge.agent.as_ref().is_none_or(|(_, asks)| *asks);
        let phase = match self.policy.0 {
            Phase::Chat => "hud.chat",
            Phase::Plan => "hud.plan",
            Phase::Work if read_only && asks => "hud.read_only",
            Phase::Work => "hud.work",
        };
        let level = match self.policy.1 {
            _ if !asks => "hud.unguarded",
            Autonomy::Guarded => "hud.guarded",
            Autonomy::Auto => "hud.auto",
            Autonomy::AutoAll => "hud.auto_all",
        };
        let status = look.span(
            if (phase, level) == ("hud.work", "hud.guarded") {
                "dim"
            } else {
                "warning"
            },
            format!("{} · {}", t!(phase), t!(level)),
        );
        let blocked = self
            .blocked
            .iter()
            .map(|call| look.span("warning", t!("hud.blocked", call = text::one_line(call))));
        let blocked = wrap::cut(blocked.collect(), columns / 2);
        // The status always stays. The extras give way first, then the provider, the totals, and the model's name.
        let (mut totals, context, extras) = figures(self.gauges.total(), gauge, look);
        let room = columns.saturating_sub(status.width() + 2);
        let [mut provider, name, level] = model(gauge);
        let needed = |totals: &[String], provider: &str| {
            totals.concat().width()
                + context.width()
                + format!(" · {provider}{name}{level}").width()
        };
        if needed(&totals, &provider) > room {
            provider.clear();
        }
        while needed(&totals, &provider) > room && !totals.is_empty() {
            // The last is the cost, which outlasts the counts.
            totals.remove(totals.len().saturating_sub(2));
        }
        let mut left = wrap::cut(vec![look.span("dim", totals.concat()), context], room);
        let name = vec![look.span("dim", format!(" · {provider}{name}"))];
        let name = wrap::cut(
            name,
            room.saturating_sub(wrap::width(&left) + level.width()),
        );
        let model = if wrap::width(&name) > 3 {
            [name, vec![look.span("dim", level)]].concat()
        } else {
            Vec::new()
        };
        for extra in extras {
            if wrap::width(&left) + extra.width() + wrap::width(&model) <= room {
                left.push(extra);
            }
        }
        let right = wrap::cut([vec![status], model].concat(), columns);
        let gap = " ".repeat(columns.saturating_sub(wrap::width(&left) + wrap::width(&right)));
        [
            if blocked.is_empty() {
                wrap::cut(vec![place], columns).into()
            } else {
                wrap::spread(vec![place], blocked, columns)
            },
            [left, vec![gap.into()], right].concat().into(),
        ]
    }
}

/// The totals, the use of the window, and the extras.
fn figures(total: Usage, gauge: &Gauge, look: &Look) -> (Vec<String>, Span<'static>, Spans) {
    let mut fields = total.token_fields();
    let caches = total.cache_read > Some(0) || total.cache_write > Some(0);
    fields.extend(
        gauge
            .cache_hit
            .filter(|_| caches)
            .map(|hit| format!("CH{:.1}%", hit * 100.0)),
    );
    // One field, so that no total is ever shown without its caveat.
    let last: Vec<_> = total
        .cost_field()
        .into_iter()
        .chain(total.is_lower_bound().then(|| t!("hud.partial")))
        .collect();
    fields.extend((!last.is_empty()).then(|| last.join(" ")));

    let Window {
        used,
        size: window,
        estimated,
        ..
    } = gauge.window;
    let percent = used
        .zip(window)
        .map(|(used, window)| used as f64 * 100.0 / window as f64);
    let colour = match percent {
        Some(percent) if percent > 90.0 => "error",
        Some(percent) if percent > 70.0 => "warning",
        _ => "dim",
    };
    let unknown = || "?".to_owned();
    let context = format!(
        "{}/{}",
        percent.map_or_else(unknown, |percent| format!(
            "{}{percent:.1}%",
            if estimated { "~" } else { "" }
        )),
        window.map_or_else(unknown, usage::tokens)
    );
    let totals = fields.into_iter().map(|field| field + " ").collect();

    let rate = gauge
        .rate
        .map(|(rate, estimated)| format!(" · {}{rate:.1} t/s", if estimated { "~" } else { "" }));
    let extras = [
        gauge
            .identity
            .compacts
            .then(|| format!(" {}", t!("hud.compacts"))),
        rate,
    ];
    (
        totals,
        look.span(colour, context),
        extras
            .into_iter()
            .flatten()
            .map(|extra| look.span("dim", extra))
            .collect(),
    )
}

/// The provider, the name and the thinking level.
fn model(gauge: &Gauge) -> [String; 3] {
    let Identity {
        provider,
        model,
        thinking,
        ..
    } = &gauge.identity;
    let provider = provider
        .as_ref()
        .map(|provider| format!("({}) ", text::one_line(provider)))
        .unwrap_or_default();
    let model = model
        .clone()
        .or(gauge.agent.as_ref().map(|(name, _)| name.clone()))
        .unwrap_or_else(|| t!("hud.no_model"));
    let thinking = thinking
        .as_ref()
        .filter(|level| *level != "off")
        .map(|level| format!(" • {}", text::one_line(level)))
        .unwrap_or_default();
    [provider, text::one_line(&model), thinking]
}
