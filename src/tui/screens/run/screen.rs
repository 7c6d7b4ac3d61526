//! The Run screen's keys and panes. What it shows is kept with each run.

use super::children;
use super::next::{self, Next};
use super::summary;
use super::tree::Tree;
use crate::base::{t, text};
use crate::config::template::fenced;
use crate::protocol::{Addressee, Command, TranscriptItem};
use crate::tui::component::{Component, Context, Outcome, Request, Screen};
use crate::tui::keys::{Action, KeyContext, KeyPress, Move};
use crate::tui::render::{Look, markdown, wrap};
use crate::tui::runs::{RunView, Runs, Subject};
use crate::tui::widgets::{Hints, LayoutKey, Showing, Transcript, clock, layout};
use crate::workflow::graph::Stage;
use crate::workflow::{Activity, Run, Step};
use crate::workflow::{Task, family};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Text};
use ratatui::widgets::Block;

/// With less room, the plan is not shown.
const PLAN_ROWS: u16 = 8;
/// More of it than fits on any screen.
const PLAN_BYTES: usize = 4096;

pub struct RunScreen;

impl Component for RunScreen {
    fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &mut Context) {
        let showing = cx.showing(cx.runs.live().is_some());
        let Some(view) = cx.runs.shown_mut() else {
            return;
        };
        let look = &cx.look;
        let selected = view.selected();
        let is_wide = layout::is_wide(area);
        let height = if is_wide {
            area.height
        } else {
            area.height * 2 / 5
        };
        let most_rows = usize::from(height.saturating_sub(2));
        let tree = Tree {
            run: &view.run,
            counted: view.counted,
            edited: &view.edited,
            is_stopped: view.is_stopped(),
            is_live: view.is_live(),
            is_going: view.is_going(),
            is_blocked: cx.work_is_blocked,
            selected,
            now: cx.now,
            columns: layout::list_width(area).saturating_sub(4).into(),
            look,
        };
        let (rows, selected_row) = tree.rows(most_rows);
        let stacked_rows = match selected {
            // The summary lists the steps itself, and needs the room more.
            Subject::Summary => 0,
            // Above a tall question, the tree would be a border around nothing.
            _ if most_rows == 0 => 0,
            _ => rows.len().min(most_rows) as u16 + 2,
        };
        let [mut list, detail] = layout::list_and_detail(area, stacked_rows);
        // A question about the plan shows it itself.
        if is_wide && view.is_going() && !cx.work_is_blocked {
            list.height -= draw_plan(view, rows.len(), frame, list, look);
        }
        let pane = run_pane(view, cx.now, list.width, look);
        let first = (selected_row + 2)
            .saturating_sub(most_rows)
            .min(rows.len().saturating_sub(most_rows))
            .min(selected_row);
        frame.render_widget(
            Text::from_iter(rows.into_iter().skip(first)),
            pane.inner(list),
        );
        frame.render_widget(pane, list);

        match selected {
            Subject::Activity(at) => draw_activity(view, at, frame, detail, showing, look),
            Subject::Child(at) => draw_child(view, at, frame, detail, look),
            Subject::Summary => {
                let pane = if is_wide {
                    look.pane(&t!("run.summary"), detail.width)
                } else {
                    run_pane(view, cx.now, detail.width, look)
                };
                draw_summary(view, pane, frame, detail, look);
            }
        }
    }

    fn key_contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::Composer, KeyContext::Run]
    }

    fn key(&mut self, key: KeyPress, cx: &mut Context) -> Outcome {
        let Some(view) = cx.runs.shown_mut() else {
            return Outcome::Ignored;
        };
        let run = view.run.id().to_owned();
        let child = selected_child(view);
        match key.action {
            Some(Action::Select(step)) => view.select(step),
            Some(Action::Accept) if let Some((_, child)) = child => {
                cx.request(Request::ShowRun(child));
            }
            Some(Action::Back) if let Some(parent) = &view.run.start.parent => {
                let parent = parent.run.clone();
                cx.request(Request::ShowRun(parent));
            }
            Some(Action::Unfold)
                if view.run.is_race()
                    && let Some((at, _)) = child =>
            {
                cx.send(Command::Compare { run, at });
            }
            Some(Action::CommitRun)
                if let Some((at, _)) = child
                    && can_pick(view, at) =>
            {
                cx.send(Command::Pick { run, at });
                cx.request(Request::AwaitAnswer);
            }
            Some(Action::Rewind) => cx.request(Request::Slash("rewind".to_owned())),
            Some(Action::Escape) if view.has_turn() && !view.is_stopped() => {
                view.follow();
                cx.send(Command::StopTurn { run });
            }
            Some(Action::Accept) if view.is_stopped() => cx.send(Command::GoOn { run }),
            Some(action) if !view.is_going() => {
                let Some(command) = next::command(&view.run, action) else {
                    return Outcome::Ignored;
                };
                cx.send(command);
                cx.request(Request::AwaitAnswer);
            }
            _ => return Outcome::Ignored,
        }
        Outcome::Handled
    }

    fn hints(&self, cx: &Context) -> Hints {
        let mut hints = Hints::new(KeyContext::Run);
        let Some(view) = cx.runs.shown() else {
            return hints.key("key.next_screen");
        };
        if let Some((at, _)) = selected_child(view) {
            hints = hints
                .key("key.open_child")
                .key_if(view.run.is_race(), "key.compare")
                .key_if(can_pick(view, at), "key.pick");
        }
        hints = hints.key_if(view.run.start.parent.is_some(), "key.to_parent");
        if view.is_stopped() {
            hints = hints.key("key.go_on");
        } else if view.has_turn() && cx.queue.holds_any(&addressee(view)) {
            hints = hints.key("key.stop_and_send");
        } else if view.has_turn() {
            hints = hints.key("key.stop");
        } else if !view.is_going() {
            for next in Next::offered(&view.run) {
                hints = hints.key(next.hint());
            }
        }
        hints
            .key_if(view.is_live(), "key.cancel_run")
            .key("key.select")
            .key_if(
                matches!(view.selected(), Subject::Activity(_)),
                "key.unfold",
            )
            .key_if(view.run.start.graph.is_none(), "key.rewind")
            .key_if(
                view.is_going() || view.run.files.is_empty(),
                "key.next_screen",
            )
    }

    fn scroll(&mut self, movement: Move, cx: &mut Context) -> Outcome {
        let Some(view) = cx.runs.shown_mut() else {
            return Outcome::Ignored;
        };
        if !matches!(view.selected(), Subject::Activity(_)) {
            view.summary_scroll.go(movement);
        } else if let Some(transcript) = view.selected_transcript() {
            transcript.scroll.go(movement);
        }
        Outcome::Handled
    }
}

impl Screen for RunScreen {
    fn name(&self) -> &'static str {
        "screen.run"
    }

    fn empty_text(&self, cx: &Context) -> Option<String> {
        cx.runs.shown().is_none().then(|| t!("run.empty"))
    }

    fn opened(&mut self, cx: &mut Context) {
        cx.refresh_run();
    }

    /// Asks for the selected transcript, once.
    fn prepare(&mut self, cx: &mut Context) {
        let Some(view) = cx.runs.shown_mut() else {
            return;
        };
        let Subject::Activity(at) = view.selected() else {
            return;
        };
        let Some(activity) = view.run.activities.get(at) else {
            return;
        };
        if view.transcripts.contains_key(&at) {
            return;
        }
        if activity.is_outside() {
            let text = instruction(&view.run, activity);
            view.set_transcript(at, vec![TranscriptItem::Text(text), TranscriptItem::End]);
        } else {
            view.transcripts.insert(at, Transcript::default());
            let run = view.run.id().to_owned();
            cx.send(Command::LoadTranscript { run, activity: at });
        }
    }

    fn panel(&self, columns: usize, cx: &Context) -> Vec<Line<'static>> {
        match cx.runs.live() {
            Some(view) => cx.queue.rows(&addressee(view), columns, &cx.look),
            None => Vec::new(),
        }
    }

    fn placeholder(&self, cx: &Context) -> Option<String> {
        let view = cx.runs.live()?;
        let run = &view.run;
        Some(match run.activities.last() {
            _ if run.due == Task::Children => t!("composer.steer_children"),
            Some(turn) if view.is_stopped() => t!("composer.stopped", role = turn.name),
            Some(turn) if run.open_turn().is_some() => t!("composer.steer", role = turn.name),
            _ => t!("composer.steer_next"),
        })
    }

    fn steer(&self, message: &str, cx: &Context) -> Option<Command> {
        Some(Command::Steer {
            run: cx.runs.live()?.run.id().to_owned(),
            message: message.to_owned(),
        })
    }

    fn transcript<'a>(&'a mut self, runs: &'a mut Runs) -> Option<&'a mut Transcript> {
        runs.shown_mut()?.selected_transcript()
    }
}

/// Fills the room under a tree of `tree_rows` with the start of the plan. Gives the rows taken.
fn draw_plan(
    view: &mut RunView,
    tree_rows: usize,
    frame: &mut Frame,
    area: Rect,
    look: &Look,
) -> u16 {
    // The tree has room to grow, so that the plan does not move with each new row.
    let reserved = (tree_rows + 2).max(usize::from(area.height / 2));
    let height = usize::from(area.height).saturating_sub(reserved) as u16;
    let Some(plan) = view.run.plan.as_ref().filter(|_| height >= PLAN_ROWS) else {
        return 0;
    };
    let area = Rect {
        y: area.bottom() - height,
        height,
        ..area
    };
    let pane = look.pane(&t!("run.plan"), area.width);
    let inner = pane.inner(area);
    let columns = usize::from(inner.width);
    let start = text::head(&plan.text, PLAN_BYTES);
    let key = (LayoutKey::new(columns, look), start.to_owned());
    let lines = view
        .plan
        .get(key, || markdown::render_plain(start, columns, look));
    let mut shown: Vec<Line> = lines.iter().take(inner.height.into()).cloned().collect();
    if lines.len() > shown.len()
        && let Some(last) = shown.last_mut()
    {
        *last = look.span("dim", "…").into();
    }
    frame.render_widget(Text::from(shown), inner);
    frame.render_widget(pane, area);
    height
}

/// With the run's time and cost so far at the right.
fn run_pane(view: &RunView, now: u64, width: u16, look: &Look) -> Block<'static> {
    let usage = &view.run.usage;
    let mut facts = clock(view.elapsed(now));
    if view.run.due == Task::Children {
        facts = format!("{} · {facts}", family::progress(&view.run));
    }
    if let Some(cost) = usage.cost.filter(|cost| *cost > 0.0) {
        let digits = if cost < 0.01 { 3 } else { 2 };
        let more = if usage.is_lower_bound() { "+" } else { "" };
        facts += &format!(" · ${cost:.digits$}{more}");
    }
    look.pane_with_note(&run_title(&view.run), &facts, width)
}

fn draw_summary(
    view: &mut RunView,
    pane: Block<'static>,
    frame: &mut Frame,
    area: Rect,
    look: &Look,
) {
    let inner = pane.inner(area);
    let columns = usize::from(inner.width);
    let lines = view.summary.get(LayoutKey::new(columns, look), || {
        let keys = next::rows(&view.run, columns, look);
        summary::lines(&view.run, keys, columns, look)
    });
    let shown = view.summary_scroll.view_all(&lines, inner.height.into());
    frame.render_widget(Text::from(shown), inner);
    frame.render_widget(view.summary_scroll.note_more(pane, look), area);
}

fn draw_child(view: &mut RunView, at: usize, frame: &mut Frame, area: Rect, look: &Look) {
    let lines = family::children(&view.run, view.is_going());
    let Some(line) = lines.get(at) else { return };
    let pane = look.pane(
        format!("{} · {}", line.node.id, line.node.title).trim_end_matches([' ', '·']),
        area.width,
    );
    let inner = pane.inner(area);
    let rows = children::page(&view.run, line, inner.width.into(), look);
    let shown = view
        .summary_scroll
        .view_all(&rows.into(), inner.height.into());
    frame.render_widget(Text::from(shown), inner);
    frame.render_widget(view.summary_scroll.note_more(pane, look), area);
}

/// The selected child, if it has begun: its place, and its run.
fn selected_child(view: &RunView) -> Option<(usize, String)> {
    let Subject::Child(at) = view.selected() else {
        return None;
    };
    Some((at, view.run.children.all.get(at)?.run.clone()?))
}

fn can_pick(view: &RunView, at: usize) -> bool {
    let children = &view.run.children;
    let is_another = children
        .winner
        .as_ref()
        .is_some_and(|(winner, _)| *winner != at);
    is_another
        && !view.is_going()
        && view.run.worktree_outcome.is_none()
        && children.all[at].stage == Stage::Passed
}

fn draw_activity(
    view: &mut RunView,
    at: usize,
    frame: &mut Frame,
    area: Rect,
    showing: Showing,
    look: &Look,
) {
    let activity = view.run.activities.get(at);
    let title = match activity {
        Some(activity) => activity_title(&view.run, activity),
        None => run_title(&view.run),
    };
    let pane = look.pane(&title, area.width);
    let inner = pane.inner(area);
    if activity.is_some()
        && let Some(transcript) = view.transcripts.get_mut(&at)
        && !transcript.is_empty()
    {
        transcript.draw(frame, inner, showing, look);
        frame.render_widget(transcript.scroll.note_more(pane, look), area);
        return;
    }
    let text = match activity {
        Some(activity) if activity.ended_at.is_none() && view.is_going() => t!("run.no_output_yet"),
        Some(activity) if activity.detail.is_empty() => t!("run.no_output"),
        Some(activity) => activity.detail.to_string(),
        None if let Some(reason) = &view.run.host.queued => reason.to_string(),
        None => t!("run.not_begun"),
    };
    let rows = wrap::paragraph(&text, look.fg("muted"), inner.width.into(), "".into());
    frame.render_widget(Text::from(rows), inner);
    frame.render_widget(pane, area);
}

fn addressee(view: &RunView) -> Addressee {
    Addressee::Run(view.run.id().to_owned())
}

fn run_title(run: &Run) -> String {
    format!("{} · {}", run.start.workflow, run.start.title)
}

fn activity_title(run: &Run, activity: &Activity) -> String {
    if let Some(turn) = activity.turn()
        && let Some(step) = step_of(run, activity)
        && step.is_loop()
        && let Some(review) = &step.review
    {
        let rounds = review.max_rounds;
        return t!(
            "run.round_title",
            role = activity.title(),
            round = turn.round.min(rounds),
            rounds = rounds
        );
    }
    activity.title()
}

fn step_of<'a>(run: &'a Run, activity: &Activity) -> Option<&'a Step> {
    let visit = run.visits.get(activity.visit?)?;
    run.start.setup.step(&visit.position)
}

/// An outside agent leaves no transcript, so its turn shows what it was told.
fn instruction(run: &Run, activity: &Activity) -> String {
    let Some(step) = step_of(run, activity) else {
        return String::new();
    };
    let mut text = format!("{}\n\n", run.instruction(step));
    if !step.gates.is_empty() {
        let gates: String = run
            .gates_of(step)
            .into_iter()
            .map(|gate| run.label(gate) + "\n")
            .collect();
        text += &format!("**{}**\n\n{}", t!("summary.checks"), fenced(&gates, ""));
    }
    text
}
