//! Every screen, drawn from plain state with a fixed clock.

mod colours;
mod driving;
mod states;

use super::app::App;
use super::hud::Place;
use super::keys::{Action, Keymap};
use super::render::{Highlighter, Look, markdown};
use super::screens::{AgentsScreen, BoardScreen, ReviewScreen, RunScreen};
use super::terminal::Tty;
use crate::agent::{Doing, Identity, ToolCall, ToolKind, ToolStatus, Window};
use crate::base::Message;
use crate::base::form::{Answer, Choice, Field, Form, Layout};
use crate::base::usage::Usage;
use crate::commit::{self, Changes, Plan};
use crate::config::assets::Assets;
use crate::config::theme::Theme;
use crate::config::{Places, Settings, TerminalSettings};
use crate::git::{Change, ChangeKind, Repo, Snapshot, Tree};
use crate::protocol::{
    Addressee, Channel, ChildRow, ChildState, Command, Event, Library, Meter, Offer, Pulse, RunRow,
    TranscriptItem,
};
use crate::review::{DiffBody, FileDiff, Note, Scope, Sheet, State, TextDiff, Verdict};
use crate::wizard::{Values, Wizard, grill};
use crate::workflow::engine::{self, Input, TurnResult};
use crate::workflow::{Gate, GateResult, GateStatus, Mode, Run, Setup, Start, Status, Worked};
use crossterm::event::{self, KeyCode, MouseButton, MouseEventKind};
use driving::*;
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use states::*;
use tokio::sync::mpsc::{self, UnboundedReceiver};

#[test]
fn every_screen_looks_as_recorded() {
    for (name, mut app) in screens() {
        insta::assert_snapshot!(
            name,
            format!("{}\n{}", draw(&mut app, 80, 24), draw(&mut app, 120, 20))
        );
    }
}

#[test]
fn every_screen_draws_at_every_small_size_with_the_hud_in_its_last_two_lines() {
    // The other tests are over long before this one, which would leave a core idle.
    std::thread::scope(|scope| {
        scope.spawn(|| draw_every_screen(0..=28));
        draw_every_screen(29..=40);
    });
}

fn draw_every_screen(widths: std::ops::RangeInclusive<u16>) {
    for (name, mut app) in screens() {
        for (columns, rows) in widths
            .clone()
            .flat_map(|columns| (0..=15).map(move |rows| (columns, rows)))
        {
            let screen = draw(&mut app, columns, rows);
            if columns >= 20 && rows >= 2 {
                let hud: Vec<&str> = screen.lines().skip(usize::from(rows) - 2).collect();
                assert!(
                    hud[0].contains("~/projects/app") && hud[1].contains("GUARDED"),
                    "{name}:\n{screen}"
                );
            }
        }
    }
}

/// An input method opens its window at the terminal's own cursor.
#[test]
fn in_every_text_field_the_real_cursor_is_on_a_free_cell_after_what_was_typed() {
    let fields = [
        ("empty_chat", ""),
        ("run", ""),
        ("agents", ""),
        ("palette", ""),
        ("search", ""),
        ("form", ""),
        ("grill", ""),
        ("commit_plan", "e"),
        ("review", "/"),
    ];
    for (name, opener) in fields {
        let (_, mut app) = screens()
            .into_iter()
            .find(|(screen, _)| *screen == name)
            .unwrap();
        draw(&mut app, 80, 24);
        press(&mut app, opener.chars().map(KeyCode::Char));
        let mut terminal = Terminal::new(TestBackend::new(80, 24)).unwrap();
        // Wide characters, and enough of them to wrap twice.
        for typed in ('一'..).take(90) {
            press(&mut app, [KeyCode::Char(typed)]);
            app.settle();
            let cells = terminal
                .draw(|frame| app.draw(frame))
                .unwrap()
                .buffer
                .clone();
            let at = terminal.get_cursor_position().unwrap();
            let around =
                [at.x.saturating_sub(2), at.x].map(|column| cells[(column, at.y)].symbol());
            assert_eq!(
                around,
                [typed.to_string().as_str(), " "],
                "{name} {opener}:\n{}",
                terminal.backend()
            );
        }
    }
}

#[test]
fn no_sequence_of_keys_panics() {
    use KeyCode::{
        BackTab, Backspace, Char, Down, End, Enter, Esc, F, Left, PageDown, PageUp, Right, Up,
    };
    let keys = [
        Up,
        Down,
        Left,
        Right,
        Enter,
        Esc,
        KeyCode::Tab,
        BackTab,
        PageUp,
        PageDown,
        End,
        Backspace,
        F(1),
        Char('/'),
        Char('n'),
        Char('b'),
        Char('2'),
        Char('中'),
    ];
    let mut rng = fastrand::Rng::with_seed(11);
    for (_, mut app) in screens() {
        for _ in 0..200 {
            press(&mut app, [keys[rng.usize(..keys.len())]]);
            if rng.u8(..6) == 0 {
                control(
                    &mut app,
                    rng.choice(['p', 'f', 'y', 's', 'r']).unwrap(),
                    rng.choice(["", "@", "e"]).unwrap(),
                );
            }
            let kind = rng
                .choice([
                    MouseEventKind::ScrollUp,
                    MouseEventKind::Down(MouseButton::Left),
                ])
                .unwrap();
            let column = rng.u16(..60);
            let row = rng.u16(..30);
            let modifiers = event::KeyModifiers::NONE;
            app.input(event::Event::Mouse(event::MouseEvent {
                kind,
                column,
                row,
                modifiers,
            }));
            app.cx.now += rng.u64(..600);
            assert_eq!(draw(&mut app, rng.u16(1..110), 12).lines().count(), 12);
        }
    }
}

#[test]
fn an_app_that_is_idle_or_waits_for_a_person_sets_no_timer() {
    for (name, mut app) in screens() {
        app.cx.now += 1000;
        app.settle();
        assert_eq!(
            app.next_wake().is_some(),
            [
                "run",
                "watching",
                "unfolding",
                "review",
                "review_side_by_side",
                "context"
            ]
            .contains(&name),
            "{name}"
        );
    }
}

#[test]
fn a_complete_cache_miss_shows_and_an_unreported_turn_marks_the_totals() {
    let mut app = app();
    work(&mut app, Channel::Chat);
    app.deliver(
        None,
        Event::Meter(
            "worker".into(),
            Meter::Used(Usage {
                input: Some(1000),
                cache_read: Some(0),
                ..Usage::default()
            }),
        ),
    );
    app.deliver(
        None,
        Event::Meter("worker".into(), Meter::Used(Usage::UNREPORTED)),
    );
    assert!(
        draw(&mut app, 120, 4).contains("↑68k ↓22k R50k W2.0k CH0.0% $0.085 (partial) 3.2%/1.0M")
    );
}

/// It runs itself again in a pseudo-terminal, where it takes the screen and panics on another
/// thread.
#[test]
fn a_panic_gives_the_terminal_back_before_it_is_reported() {
    if std::env::var_os("PANIC_IN_TERMINAL").is_some() {
        let _screen = Tty::enter().unwrap();
        std::thread::spawn(|| panic!("on purpose")).join().unwrap();
    }
    let pair = portable_pty::native_pty_system()
        .openpty(Default::default())
        .unwrap();
    let mut command = portable_pty::CommandBuilder::new(std::env::current_exe().unwrap());
    command.args(["a_panic_gives_the_terminal_back", "--nocapture"]);
    command.env_clear();
    command.env("PANIC_IN_TERMINAL", "1");
    let mut child = pair.slave.spawn_command(command).unwrap();
    drop(pair.slave);
    let output = std::io::read_to_string(pair.master.try_clone_reader().unwrap()).unwrap();
    assert_eq!(child.wait().unwrap().exit_code(), 101);
    let order = ["\x1b[?1049h", "\x1b[?1049l", "on purpose"].map(|part| output.find(part).unwrap());
    assert!(order.is_sorted(), "{output:?}");
    assert!(format!("{:?}", pair.master.get_termios().unwrap().local_flags).contains("ICANON"));
}

#[test]
fn no_damaged_markdown_panics_or_overflows() {
    let look = app().cx.look;
    let sample = "# A\n\n> - **b** `c` [d](e)\n>   1. f\n\n| g | h |\n|---|--:|\n| 中文 | i |\n\n```rust\nfn j() {}\n```\n\n- [x] k\n\n---\n";
    crate::mutations::fuzz(&[sample], 500, |_, text| {
        let fits = |line: &ratatui::text::Line| {
            ratatui::text::Span::raw(line.to_string().trim_end()).width() <= 30
        };
        assert!(markdown::render_plain(text, 30, &look).iter().all(fits));
    });
}

#[test]
fn each_action_has_a_key_that_terminals_pass_on() {
    let keymap = Keymap::default();
    let keys: Vec<_> = keymap
        .bindings()
        .iter()
        .flat_map(|binding| &binding.keys)
        .collect();
    let is_plain = |key: &str| !key.starts_with("Ctrl+Shift") && key != "Shift+Enter";
    // In a dialog, the key for the next screen skips.
    for (_, action) in keys.iter().filter(|(_, action)| *action != Action::Skip) {
        assert!(
            keys.iter()
                .any(|(key, other)| other == action && is_plain(key)),
            "{action:?}"
        );
    }
}

fn seen(app: &mut App, id: &str) {
    let run = Box::new(new_run(id, 0));
    app.deliver(
        None,
        Event::RunSeen {
            run,
            is_going: false,
        },
    );
}

#[test]
fn a_run_that_is_seen_never_displaces_a_driven_one_and_is_forgotten_when_it_is_not_shown() {
    let mut app = app();
    seen(&mut app, "old");
    assert_eq!(app.cx.runs.shown_id(), Some("old"));

    open_run(&mut app, "first");
    seen(&mut app, "other");
    assert_eq!(app.cx.runs.shown_id(), Some("first"));
    assert!(!app.cx.runs.has("other") && !app.cx.runs.has("old"));

    open_run(&mut app, "second");
    assert!(app.cx.runs.is_in_background("first"));
    app.deliver(Some("first"), Event::RunClosed);
    assert!(!app.cx.runs.has("first"));
    assert_eq!(app.cx.runs.live().unwrap().run.id(), "second");
}

#[test]
fn an_event_reaches_its_own_run_and_a_command_names_the_shown_one() {
    let (mut app, mut commands) = app_with_commands();
    let mut first = open_run(&mut app, "first");
    open_run(&mut app, "second");
    feed(&mut app, &mut first, 1, Input::TurnStarted { before: None });
    assert_eq!(
        app.cx.runs.get_mut("first").unwrap().run.activities.len(),
        1
    );
    assert!(app.cx.runs.shown().unwrap().run.activities.is_empty());

    submit(&mut app, "use UTC");
    control(&mut app, 'q', "");
    control(&mut app, 'q', "");
    submit(&mut app, "/worktree");
    submit(&mut app, "/dev-workflow-continue old");
    let mut sent: Vec<Command> = std::iter::from_fn(|| commands.try_recv().ok()).collect();
    sent.retain(|command| !matches!(command, Command::Remember(_)));
    let expected = [
        Command::Steer {
            run: "second".into(),
            message: "use UTC".into(),
        },
        Command::CancelRun {
            run: "second".into(),
        },
        Command::SettleWorktree {
            run: Some("second".into()),
        },
        Command::ContinueRun {
            run: Some("old".into()),
        },
    ];
    assert_eq!(sent, expected);
}

#[test]
fn the_last_word_of_a_command_means_the_shortest_one_that_has_it() {
    for (typed, meant) in [("/commit", "/git-commit"), ("/push", "/git-push")] {
        let [short, full] = [typed, meant].map(|line| {
            let (mut app, mut commands) = app_with_commands();
            submit(&mut app, line);
            let mut sent = std::iter::from_fn(|| commands.try_recv().ok());
            sent.find(|command| matches!(command, Command::Git(_)))
        });
        assert!(full.is_some());
        assert_eq!(short, full);
    }
}
