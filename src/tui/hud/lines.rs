//! The two lines: where you are, what was used, and who is working.

use super::gauges::{Focus, Gauge, Gauges};
use crate::agent::Window;
use crate::base::usage::Usage;
use crate::base::{t, text, usage};
use crate::guard::{Autonomy, Phase};
use crate::tui::render::{Look, wrap};
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

/// A narrower line has no room to count the runs.
const WIDTH_WITH_COUNTS: usize = 50;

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
    phase: Phase,
    autonomy: Autonomy,
    /// That of the run on the screen, which may differ from the app's.
    pub run_autonomy: Option<Autonomy>,
    /// In the project, whoever started them.
    pub runs_going: usize,
    pub runs_waiting: usize,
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

    pub fn set_policy(&mut self, phase: Phase, autonomy: Autonomy) {
        self.phase = phase;
        self.autonomy = autonomy;
    }

    /// The totals are of every agent since the app opened. The rest is of the one in focus.
    pub fn lines(&self, columns: usize, focus: Focus, look: &Look) -> [Line<'static>; 2] {
        let none = Gauge::default();
        let gauge = self.gauges.of(focus).unwrap_or(&none);
        let policy = self.policy(gauge, focus, look);
        [
            self.place_line(columns, look),
            self.usage_line(gauge, policy, columns, look),
        ]
    }

    fn place_line(&self, columns: usize, look: &Look) -> Line<'static> {
        let mut place = self.place.folder.clone();
        if let Some(branch) = &self.place.branch {
            place += &format!(" ({branch})");
        }
        if !self.session.is_empty() {
            place += &format!(" • {}", self.session);
        }
        let place = vec![look.span("dim", text::one_line(&place))];
        let mut notes = Vec::new();
        if let Some(call) = &self.blocked {
            let blocked = t!("hud.blocked", call = text::one_line(call));
            notes.push(look.span("warning", blocked));
        }
        if self.runs_going > 0 && columns >= WIDTH_WITH_COUNTS {
            notes.push(look.span("dim", t!("hud.going", count = self.runs_going)));
        }
        if self.runs_waiting > 0 && columns >= WIDTH_WITH_COUNTS {
            notes.push(look.span("warning", t!("hud.waiting", count = self.runs_waiting)));
        }
        if notes.is_empty() {
            return wrap::cut(place, columns).into();
        }
        let parted = notes
            .into_iter()
            .flat_map(|note| [look.span("dim", " · "), note]);
        wrap::spread(
            place,
            wrap::cut(parted.skip(1).collect(), columns / 2),
            columns,
        )
    }

    /// What the agent may do. Anything but guarded work stands out.
    fn policy(&self, gauge: &Gauge, focus: Focus, look: &Look) -> Span<'static> {
        let is_read_only = focus == Focus::ChatBesideRun && !gauge.is_unguarded;
        let phase = match self.phase {
            Phase::Chat => "hud.chat",
            Phase::Plan => "hud.plan",
            Phase::Work if is_read_only => "hud.read_only",
            Phase::Work => "hud.work",
        };
        let autonomy = self.run_autonomy.unwrap_or(self.autonomy);
        let level = match autonomy {
            _ if gauge.is_unguarded => "hud.unguarded",
            Autonomy::Guarded => "hud.guarded",
            Autonomy::Auto => "hud.auto",
            Autonomy::AutoAll => "hud.auto_all",
        };
        let is_guarded = autonomy == Autonomy::Guarded && !gauge.is_unguarded;
        let is_usual = self.phase == Phase::Work && is_guarded && !is_read_only;
        look.span(
            if is_usual { "dim" } else { "warning" },
            format!("{} · {}", t!(phase), t!(level)),
        )
    }

    /// The policy always stays. The extras give way first, then the provider, the totals, and the
    /// model's name.
    fn usage_line(
        &self,
        gauge: &Gauge,
        policy: Span<'static>,
        columns: usize,
        look: &Look,
    ) -> Line<'static> {
        let mut totals = totals(self.gauges.total(), gauge);
        let window = window_use(gauge.window, look);
        let Model {
            mut provider,
            name,
            thinking,
        } = Model::of(gauge);
        let room = columns.saturating_sub(policy.width() + 2);
        let needed = |totals: &[String], provider: &str| {
            totals.concat().width()
                + window.width()
                + format!(" · {provider}{name}{thinking}").width()
        };
        if needed(&totals, &provider) > room {
            provider.clear();
        }
        while needed(&totals, &provider) > room && !totals.is_empty() {
            // The last is the cost, which outlasts the counts.
            totals.remove(totals.len().saturating_sub(2));
        }
        let mut totals = totals.concat();
        if window.width() == 0 {
            totals.pop();
        }
        let mut left = wrap::cut(vec![look.span("dim", totals), window], room);
        let name = vec![look.span("dim", format!(" · {provider}{name}"))];
        let mut model = wrap::cut(
            name,
            room.saturating_sub(wrap::width(&left) + thinking.width()),
        );
        if wrap::width(&model) > 3 {
            model.push(look.span("dim", thinking));
        } else {
            model.clear();
        }
        for mut extra in extras(gauge) {
            if wrap::width(&left) == 0 {
                extra = extra.trim_start_matches([' ', '·']).to_owned();
            }
            if wrap::width(&left) + extra.width() + wrap::width(&model) <= room {
                left.push(look.span("dim", extra));
            }
        }
        let right = wrap::cut([vec![policy], model].concat(), columns);
        let gap = " ".repeat(columns.saturating_sub(wrap::width(&left) + wrap::width(&right)));
        [left, vec![gap.into()], right].concat().into()
    }
}

/// Each field ends in a space. What no agent has reported is left out.
fn totals(total: Usage, gauge: &Gauge) -> Vec<String> {
    let is_known = |field: &String| !field.ends_with('?');
    let mut fields = total.token_fields();
    fields.retain(is_known);
    let has_cache = total.cache_read > Some(0) || total.cache_write > Some(0);
    if has_cache && let Some(hit) = gauge.cache_hit {
        fields.push(format!("CH{:.1}%", hit * 100.0));
    }
    // One field, so that no total is ever shown without its caveat.
    let mut last = Vec::from_iter(total.cost_field().filter(is_known));
    if total.is_lower_bound() {
        last.push(t!("hud.partial"));
    }
    if !last.is_empty() {
        fields.push(last.join(" "));
    }
    fields.into_iter().map(|field| field + " ").collect()
}

/// `3.2%/1.0M`, in a colour that warns as the window fills. Empty unless both are known.
fn window_use(window: Window, look: &Look) -> Span<'static> {
    let (Some(used), Some(whole)) = (window.used, window.size) else {
        return Span::default();
    };
    let size = usage::tokens(whole);
    let percent = used as f64 * 100.0 / whole as f64;
    let colour = if percent > 90.0 {
        "error"
    } else if percent > 70.0 {
        "warning"
    } else {
        "dim"
    };
    let mark = if window.estimated { "~" } else { "" };
    look.span(colour, format!("{mark}{percent:.1}%/{size}"))
}

fn extras(gauge: &Gauge) -> Vec<String> {
    let mut extras = Vec::new();
    if gauge.identity.compacts && gauge.window.used.is_some() && gauge.window.size.is_some() {
        extras.push(format!(" {}", t!("hud.compacts")));
    }
    if let Some(rate) = gauge.rate {
        extras.push(format!(" · {rate}"));
    }
    extras
}

/// The parts of `(local) qwen • high`. One that is not known is empty.
struct Model {
    provider: String,
    name: String,
    thinking: String,
}

impl Model {
    fn of(gauge: &Gauge) -> Self {
        let identity = &gauge.identity;
        let provider = match &identity.provider {
            Some(provider) => format!("({}) ", text::one_line(provider)),
            None => String::new(),
        };
        let name = match identity.model.as_ref().or(gauge.agent.as_ref()) {
            Some(name) => text::one_line(name),
            None => String::new(),
        };
        let thinking = match identity.thinking.as_deref() {
            None | Some("off") => String::new(),
            Some(level) => format!(" • {}", text::one_line(level)),
        };
        Self {
            provider,
            name,
            thinking,
        }
    }
}
