//! One frame: the tabs, a screen, a dialog or the composer, and the HUD.

use super::app::{App, Armed, Page, Tab};
use super::keymap::{self, Context};
use super::look::Click;
use super::wrap::{self, Spans};
use super::{context_page, help, markdown};
use crate::messages::Errand;
use crate::t;
use crate::workflow::Status;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::text::{Line, Span, Text};

const COMPOSER_ROWS: u16 = 8;
const COMPLETION_ROWS: usize = 8;
/// Long lines are hard to read.
const DIALOG_WIDTH: u16 = 120;
/// With less room than this above a dialog, the screen behind it is not drawn.
const SCREEN_ROWS: u16 = 6;

pub fn draw(frame: &mut Frame, app: &mut App) {
    let rows = [
        Constraint::Length(u16::from(frame.area().height > 5)),
        Constraint::Fill(1),
        Constraint::Length(2),
    ];
    let [top, middle, hud] = Layout::vertical(rows).areas(frame.area());
    app.look.clicks.take();
    frame.render_widget(tabs(app, top), top);
    let in_chat = app.tab == Tab::Chat;
    frame.render_widget(
        Text::from_iter(app.hud.lines(
            hud.width.into(),
            in_chat,
            app.live_run().is_some(),
            &app.look,
        )),
        hud,
    );

    if let Some((page, scroll)) = &mut app.page {
        let (look, columns) = (&app.look, middle.width.saturating_sub(4).into());
        let (title, rows) = match page {
            Page::Help => ("key.title", help::lines(columns, look)),
            Page::Context => (
                "context.title",
                context_page::lines(&app.hud.gauges, in_chat, columns, look),
            ),
        };
        let pane = look.pane(&t!(title), middle.width).title_bottom(
            [
                vec![" ".into()],
                keymap::hints(Context::Dialog, &["key.close"], columns, look),
                vec![" ".into()],
            ]
            .concat(),
        );
        let inner = pane.inner(middle);
        frame.render_widget(
            Text::from(scroll.view_all(&rows.into(), inner.height.into())),
            inner,
        );
        return frame.render_widget(look.with_more(pane, scroll.has_more), middle);
    }
    if let Some(pane) = &mut app.commit {
        return pane.draw(
            frame,
            Rect {
                width: middle.width.min(DIALOG_WIDTH),
                ..middle
            },
            &app.look,
        );
    }
    let width = middle.width.min(DIALOG_WIDTH);
    let Some(height) = app
        .layers
        .top()
        .map(|dialog| dialog.height(width, &app.look))
    else {
        return without_dialog(frame, middle, app);
    };
    let status = status(app, true);
    let rows = [
        Constraint::Fill(1),
        Constraint::Length((!status.is_empty()).into()),
        Constraint::Length(
            height.min(middle.height - u16::from(!status.is_empty()).min(middle.height)),
        ),
    ];
    let [behind, line, dialog] = Layout::vertical(rows).areas(middle);
    let suggestions = app.suggestions.menu.lines(
        width.into(),
        COMPLETION_ROWS.min(behind.height.into()),
        &app.look,
    );
    let [behind, list] = Layout::vertical([
        Constraint::Fill(1),
        Constraint::Length(suggestions.len() as u16),
    ])
    .areas(behind);
    if behind.height >= SCREEN_ROWS {
        screen(frame, behind, app, false);
    }
    frame.render_widget(Text::from(suggestions), list);
    frame.render_widget(Line::from([vec![Span::raw(" ")], status].concat()), line);
    app.layers
        .top()
        .into_iter()
        .for_each(|top| top.draw(frame, Rect { width, ..dialog }, &app.look));
}

fn without_dialog(frame: &mut Frame, area: Rect, app: &mut App) {
    let composes = app.tab.composes() || app.finder.is_some();
    let composer_rows = if app.finder.is_some() {
        1
    } else if composes {
        app.composer
            .height(area.width.saturating_sub(1))
            .min(COMPOSER_ROWS)
            .min((area.height / 2).max(1))
    } else {
        0
    };
    let limit = if composes {
        COMPLETION_ROWS.min(usize::from(area.height / 2))
    } else {
        0
    };
    let completions = app
        .suggestions
        .menu
        .lines(area.width.into(), limit, &app.look);
    let rows = [
        Constraint::Fill(1),
        Constraint::Length(completions.len() as u16),
        Constraint::Length(1),
        Constraint::Length(composer_rows),
    ];
    let [body, list, rule, composer] = Layout::vertical(rows).areas(area);
    let plan = if app.tab == Tab::Chat {
        app.plan
            .lines(body.width.saturating_sub(2).into(), app.unfolded, &app.look)
    } else {
        Vec::new()
    };
    let plan_rows = (plan.len() as u16 + u16::from(!plan.is_empty())).min(if app.unfolded {
        body.height
    } else {
        body.height / 2
    });
    let [body, panel] =
        Layout::vertical([Constraint::Fill(1), Constraint::Length(plan_rows)]).areas(body);
    screen(frame, body, app, true);
    frame.render_widget(
        Text::from_iter([Line::default()].into_iter().chain(plan)),
        panel.inner(Margin::new(1, 0)),
    );
    frame.render_widget(Text::from(completions), list);
    if let Some(missed) = app
        .transcript()
        .and_then(|shown| shown.search.as_ref()?.miss())
    {
        app.remark = Some(missed);
    }
    frame.render_widget(status_rule(app, rule.width.into()), rule);

    let placeholder = match (app.tab, app.live_run()) {
        (Tab::Run, Some(screen)) => screen.working().map_or_else(
            || t!("composer.steer_next"),
            |role| t!("composer.steer", role = role),
        ),
        (Tab::Agents, _) if let Some(child) = app.agents.working() => {
            t!(
                "composer.steer_child",
                id = crate::text::one_line(&child.id)
            )
        }
        (_, Some(_)) => t!("composer.chat_read_only"),
        (_, None) => t!("composer.chat"),
    };
    let [_, composer] =
        Layout::horizontal([Constraint::Length(1), Constraint::Fill(1)]).areas(composer);
    match &mut app.finder {
        Some(finder) => finder.draw(frame, composer, &app.look),
        None => app.composer.draw(frame, composer, &placeholder, &app.look),
    }
}

fn screen(frame: &mut Frame, area: Rect, app: &mut App, greets: bool) {
    let text_area = area.inner(Margin::new(1, 0));
    let empty = match (app.tab, &mut app.run) {
        (Tab::Chat, _) if !app.chat.is_empty() => {
            return app.chat.draw(frame, text_area, app.unfolded, &app.look);
        }
        (Tab::Run, Some(run)) => {
            return run.draw(
                frame,
                area,
                app.now,
                app.layers.blocks_work(),
                app.unfolded,
                &app.look,
            );
        }
        (Tab::Review, _) if !app.review.is_empty() => {
            return app.review.draw(frame, area, &app.look);
        }
        (Tab::Agents, _) if !app.agents.is_empty() => {
            return app
                .agents
                .draw(frame, area, app.now, app.unfolded, &app.look);
        }
        (Tab::History, _) if app.history.selected().is_some() => {
            return app.history.draw(frame, area, &app.look);
        }
        _ if !greets || !app.busy.is_empty() && app.tab == Tab::Chat => return,
        (Tab::Chat, _) if app.hud.place.is_demo => "chat.demo",
        (Tab::Chat, _) => "chat.empty",
        (Tab::Run, None) => "run.empty",
        (Tab::Review, _) => {
            let rows = markdown::render(
                &app.review.empty_text(),
                text_area.width.into(),
                &app.look,
                false,
            );
            return frame.render_widget(Text::from(rows), text_area.inner(Margin::new(0, 1)));
        }
        (Tab::Agents, _) => "child.empty",
        (Tab::History, _) => "history.empty",
    };
    let rows = markdown::render(&t!(empty), text_area.width.into(), &app.look, false);
    frame.render_widget(Text::from(rows), text_area.inner(Margin::new(0, 1)));
}

fn tabs(app: &App, area: Rect) -> Line<'static> {
    let (look, columns) = (&app.look, usize::from(area.width));
    let mut spans = vec![Span::styled(" devdeck ", look.fg("accent").bold())];
    for (tab, name) in Tab::ALL.into_iter().zip([
        "screen.chat",
        "screen.run",
        "screen.review",
        "screen.agents",
        "screen.history",
    ]) {
        let x = wrap::width(&spans) as u16;
        spans.push(match tab == app.tab {
            true => Span::styled(format!(" [{}]", t!(name)), look.fg("text").bold()),
            false => look.span("muted", format!("  {} ", t!(name))),
        });
        look.clickable(
            Rect {
                x,
                width: wrap::width(&spans) as u16 - x,
                ..area
            },
            [Click::Tab(tab as usize)],
        );
        spans.push(look.span(
            "accent",
            if (tab == Tab::Chat && app.chat_unread)
                || (tab == Tab::Agents && app.agents.at_work() > 0)
            {
                "•"
            } else {
                " "
            },
        ));
    }
    let demo = app
        .hud
        .place
        .is_demo
        .then(|| Span::styled(t!("screen.demo"), look.fg("warning").bold()));
    let taken = wrap::width(&spans) + demo.as_ref().map_or(0, |demo| demo.width() + 2) + 2;
    let help = keymap::hints(
        Context::Everywhere,
        &["key.help"],
        columns.saturating_sub(taken),
        look,
    );
    let gap = (demo.is_some() && !help.is_empty()).then(|| Span::raw("  "));
    wrap::spread(
        spans,
        demo.into_iter()
            .chain(gap)
            .chain(help)
            .chain([" ".into()])
            .collect(),
        columns,
    )
}

/// The one thing that most needs saying now. Above a dialog, only what needs a key.
fn status(app: &App, urgent_only: bool) -> Spans {
    let look = &app.look;
    let working = |text: String| {
        vec![
            look.glyph(Status::Running, Some(app.now)),
            look.span("muted", text),
        ]
    };
    let run = app.live_run();
    match (
        app.armed,
        &app.remark,
        app.layers.waiting(),
        app.busy.first(),
    ) {
        _ if app.stopping => working(t!("run.stopping")),
        (Some((Armed::CancelRun, _)), ..) => vec![look.span("warning", t!("confirm.cancel"))],
        (Some((Armed::StopChild, _)), ..) => vec![look.span("warning", t!("confirm.stop_child"))],
        (Some((Armed::Quit, _)), ..) => {
            vec![look.span(
                "warning",
                t!(if app.drives_any() {
                    "confirm.quit_running"
                } else {
                    "confirm.quit"
                }),
            )]
        }
        (_, Some(remark), ..) => vec![look.span("warning", remark.clone())],
        (_, _, count @ 1.., _) => [
            vec![look.span("warning", t!("dialog.waiting", count = count) + "  ")],
            keymap::hints(Context::Everywhere, &["key.answer"], 40, look),
        ]
        .concat(),
        _ if urgent_only => Vec::new(),
        _ if let Some(left) =
            run.and_then(|screen| screen.run.wait.as_ref()?.until.checked_sub(app.now)) =>
        {
            vec![look.span(
                "warning",
                t!(
                    "limit.countdown",
                    time = crate::text::duration(left.next_multiple_of(1000))
                ),
            )]
        }
        _ if app.tab == Tab::Chat && app.agents.at_work() > 0 => {
            working(t!("child.at_work", count = app.agents.at_work()))
        }
        (.., Some(Errand::Settings)) => working(t!("models.waiting")),
        (.., Some(Errand::Grill)) => working(t!("grill.writing")),
        (.., Some(Errand::Review)) => working(t!("review.working")),
        _ if app.waiting_commit.is_some() => vec![look.span("warning", t!("commit.waits"))],
        (.., Some(Errand::Commit)) => working(t!("commit.busy")),
        (.., Some(Errand::Prd)) => working(t!("prd.writing")),
        (.., Some(Errand::Chat | Errand::Shell)) if app.tab == Tab::Chat => {
            working(t!("chat.working"))
        }
        _ if app.tab == Tab::Chat && app.chat.scroll.has_more => {
            vec![look.span("warning", t!("transcript.below"))]
        }
        _ => {
            let step = run
                .filter(|_| app.tab != Tab::Run)
                .and_then(|screen| Some((&screen.run.start.workflow, screen.run.step()?.title())));
            step.map(|(workflow, step)| {
                working(crate::text::one_line(&format!("{workflow} · {step}")))
            })
            .or_else(|| {
                (!app.other_runs.is_empty()).then(|| {
                    vec![look.span("muted", t!("worktree.others", count = app.other_runs.len()))]
                })
            })
            .unwrap_or_default()
        }
    }
}

/// The rule above the composer, with the status at its left and the screen's keys at its right.
fn status_rule(app: &App, columns: usize) -> Line<'static> {
    let (has_run, is_live, has_pages) = (
        app.run.is_some(),
        app.live_run().is_some(),
        !app.review.is_empty(),
    );
    let (context, hinted): (_, &[(bool, &str)]) = match app.tab {
        _ if let Some(finder) = &app.finder => (
            Context::Finder,
            &[
                (finder.searches && app.tab != Tab::Review, "key.older"),
                (finder.searches && app.tab == Tab::Review, "key.matches"),
                (!finder.searches, "key.select"),
                (true, "key.close"),
            ],
        ),
        _ if app.suggestions.menu.selected().is_some() => (
            Context::Run,
            &[
                (true, "key.select"),
                (true, "key.complete"),
                (true, "key.close"),
            ],
        ),
        Tab::Agents => (
            Context::Agents,
            &[
                (!app.agents.is_empty(), "key.select"),
                (app.agents.working().is_some(), "key.stop_child"),
                (true, "key.next_screen"),
            ],
        ),
        Tab::History => (
            Context::History,
            &[
                (true, "key.select"),
                (true, "key.open"),
                (true, "key.next_screen"),
            ],
        ),
        Tab::Chat => (
            Context::Chat,
            &[
                (!app.busy.is_empty(), "key.stop"),
                (true, "key.next_screen"),
                (true, "key.newline"),
                (!app.chat.is_empty(), "key.unfold"),
                (true, "key.palette"),
            ],
        ),
        Tab::Run => (
            Context::Run,
            &[
                (has_run, "key.select"),
                (is_live, "key.cancel_run"),
                (
                    app.run
                        .as_ref()
                        .is_some_and(|screen| !screen.is_going && screen.run.offers_commit()),
                    "key.commit_run",
                ),
                (true, "key.next_screen"),
                (has_run, "key.rewind"),
                (has_run, "key.unfold"),
            ],
        ),
        Tab::Review => (
            Context::Review,
            &[
                (app.review.has_chosen(), "key.send_notes"),
                (has_pages, "key.comment"),
                (app.review.is_on_note(), "key.dismiss"),
                (app.review.is_on_note(), "key.mark"),
                (has_pages, "key.file"),
                (has_pages, "key.hunk"),
                (has_pages, "key.finding"),
                (true, "key.scope"),
                (has_pages, "key.viewed"),
                (has_pages, "key.split"),
                (true, "key.next_screen"),
            ],
        ),
    };
    let hinted: Vec<&str> = hinted
        .iter()
        .filter(|(applies, _)| *applies)
        .map(|(_, hint)| *hint)
        .collect();
    let rule = |length: usize| app.look.span("borderMuted", "─".repeat(length));
    let padded = |spans: Spans| {
        if spans.is_empty() {
            spans
        } else {
            [vec![" ".into()], spans, vec![" ".into()]].concat()
        }
    };
    let status = padded(wrap::cut(status(app, false), columns.saturating_sub(4)));
    let hints = padded(keymap::hints(
        context,
        &hinted,
        columns.saturating_sub(wrap::width(&status) + 6),
        &app.look,
    ));
    let middle = rule(columns.saturating_sub(wrap::width(&status) + wrap::width(&hints) + 2));
    [vec![rule(1)], status, vec![middle], hints, vec![rule(1)]]
        .concat()
        .into()
}
