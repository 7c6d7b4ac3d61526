//! The list of sub-agents, its keys and its drawing.

use crate::base::{t, text};
use crate::protocol::{Addressee, ChildRow, Command, TranscriptItem};
use crate::tui::component::{Component, Confirm, Context, Outcome, Request, Screen};
use crate::tui::keys::{Action, KeyContext, KeyPress, Move};
use crate::tui::render::{Click, wrap};
use crate::tui::runs::Runs;
use crate::tui::widgets::{Hints, Transcript, layout};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span, Text};

/// Past this many, the oldest that has ended leaves the screen.
const KEPT: usize = 24;
const MILESTONES_SHOWN: usize = 3;

#[derive(Default)]
pub struct AgentsScreen {
    children: Vec<Child>,
    selected: usize,
}

struct Child {
    /// Absent for one of the chat's.
    run: Option<String>,
    row: ChildRow,
    transcript: Transcript,
}

impl Child {
    fn is_at_work(&self) -> bool {
        self.row.ended_at.is_none()
    }

    /// How far it has come, how long it has taken and what it has cost.
    fn facts(&self, now: u64) -> String {
        let row = &self.row;
        let mut facts = vec![match row.progress {
            Some(percent) if self.is_at_work() => format!("{percent}%"),
            _ => t!(row.state.look().0),
        }];
        if let Some(began) = row.began_at {
            facts.push(text::duration(
                row.ended_at.unwrap_or(now).saturating_sub(began),
            ));
        }
        if row.usage.cost.is_some() {
            facts.extend(row.usage.cost_field());
        }
        facts.join(" ")
    }
}

impl AgentsScreen {
    pub fn at_work(&self) -> usize {
        self.children
            .iter()
            .filter(|child| child.is_at_work())
            .count()
    }

    fn numbered(&mut self, number: usize) -> Option<&mut Child> {
        self.children
            .iter_mut()
            .find(|child| child.row.number == number)
    }

    pub fn update(&mut self, run: Option<&str>, row: ChildRow) {
        if let Some(known) = self.numbered(row.number) {
            known.row = row;
            return;
        }
        if self.at_work() == 0 {
            self.selected = self.children.len();
        }
        self.children.push(Child {
            run: run.map(String::from),
            row,
            transcript: Transcript::default(),
        });
        if self.children.len() > KEPT
            && let Some(oldest) = self.children.iter().position(|child| !child.is_at_work())
        {
            self.children.remove(oldest);
            if self.selected > oldest {
                self.selected -= 1;
            }
        }
    }

    pub fn push(&mut self, number: usize, item: TranscriptItem) {
        if let Some(child) = self.numbered(number) {
            child.transcript.push(item);
        }
    }

    /// The selected one, unless it has ended.
    fn working(&self) -> Option<&ChildRow> {
        let child = self.children.get(self.selected)?;
        child.is_at_work().then_some(&child.row)
    }

    fn rows(&self, at: usize, columns: usize, cx: &Context) -> Vec<Line<'static>> {
        let look = &cx.look;
        let child = &self.children[at];
        let row = &child.row;
        let (_, status) = row.state.look();
        let name = vec![
            look.glyph(status, Some(cx.now)),
            Span::raw(text::one_line(&row.id)),
        ];
        let head = wrap::spread(name, vec![look.span("muted", child.facts(cx.now))], columns);
        let under = |text: String| {
            let span = look.span("dim", format!("  {}", text::one_line(&text)));
            Line::from(wrap::cut(vec![span], columns))
        };
        let mut rows = Vec::new();
        let milestones = if at == self.selected {
            rows.push(look.selected(head).patch_style(look.fg("text").bold()));
            rows.push(under(format!(
                "{} {}",
                row.model,
                row.usage.token_fields().join(" ")
            )));
            MILESTONES_SHOWN
        } else {
            rows.push(head);
            usize::from(child.is_at_work())
        };
        for step in &row.milestones[row.milestones.len().saturating_sub(milestones)..] {
            rows.push(under(format!("· {step}")));
        }
        rows
    }
}

impl Component for AgentsScreen {
    fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &mut Context) {
        let look = &cx.look;
        let columns = layout::list_width(area).saturating_sub(4).into();
        let mut rows = Vec::new();
        let mut clicks = Vec::new();
        let mut selected_row = 0;
        for at in 0..self.children.len() {
            if at == self.selected {
                selected_row = rows.len();
            }
            rows.extend(self.rows(at, columns, cx));
            clicks.resize(rows.len(), Click::Child(at));
        }
        let [list, detail] =
            layout::list_and_detail(area, (rows.len() as u16 + 2).min(area.height / 2));
        let title = t!(
            "child.title",
            count = self.at_work(),
            all = self.children.len()
        );
        let pane = look.pane(&title, list.width);
        let inner = pane.inner(list);
        let first = selected_row
            .saturating_sub(usize::from(inner.height / 4))
            .min(rows.len().saturating_sub(inner.height.into()));
        look.clickable(inner, clicks.into_iter().skip(first));
        frame.render_widget(Text::from_iter(rows.into_iter().skip(first)), inner);
        frame.render_widget(pane, list);
        if let Some(Child {
            row, transcript, ..
        }) = self.children.get_mut(self.selected)
        {
            let pane = look.pane(&format!("{} · {}", row.id, row.task), detail.width);
            let showing = cx.showing(row.ended_at.is_none());
            transcript.draw(frame, pane.inner(detail), showing, look);
            frame.render_widget(transcript.scroll.note_more(pane, look), detail);
        }
    }

    fn key_contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::Composer, KeyContext::Agents]
    }

    fn key(&mut self, key: KeyPress, cx: &mut Context) -> Outcome {
        match key.action {
            Some(Action::Escape) => {
                if let Some(child) = self.working() {
                    let stop = Command::StopChildren(format!("#{}", child.number));
                    cx.request(Request::Confirm(Confirm::StopChild, stop));
                }
            }
            Some(Action::Select(step)) => {
                let last = self.children.len().saturating_sub(1);
                self.selected = self.selected.saturating_add_signed(step).min(last);
            }
            _ => return Outcome::Ignored,
        }
        Outcome::Handled
    }

    fn hints(&self, _cx: &Context) -> Hints {
        Hints::new(KeyContext::Agents)
            .key_if(!self.children.is_empty(), "key.select")
            .key_if(self.working().is_some(), "key.stop_child")
            .key("key.next_screen")
    }

    fn scroll(&mut self, movement: Move, _cx: &mut Context) -> Outcome {
        if let Some(child) = self.children.get_mut(self.selected) {
            child.transcript.scroll.go(movement);
        }
        Outcome::Handled
    }

    fn click(&mut self, click: Click, _cx: &mut Context) -> Outcome {
        let Click::Child(at) = click else {
            return Outcome::Ignored;
        };
        self.selected = at;
        Outcome::Handled
    }
}

impl Screen for AgentsScreen {
    fn name(&self) -> &'static str {
        "screen.agents"
    }

    fn empty_text(&self, _cx: &Context) -> Option<String> {
        self.children.is_empty().then(|| t!("child.empty"))
    }

    fn has_news(&self) -> bool {
        self.at_work() > 0
    }

    fn panel(&self, columns: usize, cx: &Context) -> Vec<Line<'static>> {
        match self.working() {
            Some(child) => cx
                .queue
                .rows(&Addressee::Child(child.number), columns, &cx.look),
            None => Vec::new(),
        }
    }

    fn placeholder(&self, _cx: &Context) -> Option<String> {
        Some(t!(
            "composer.steer_child",
            id = text::one_line(&self.working()?.id)
        ))
    }

    fn steer(&self, message: &str, _cx: &Context) -> Option<Command> {
        Some(Command::SteerChild {
            number: self.working()?.number,
            run: self.children.get(self.selected)?.run.clone(),
            message: message.to_owned(),
        })
    }

    fn transcript<'a>(&'a mut self, _runs: &'a mut Runs) -> Option<&'a mut Transcript> {
        Some(&mut self.children.get_mut(self.selected)?.transcript)
    }
}
