//! Every screen, drawn from plain state with a fixed clock.

use super::app::App;
use super::hud::Place;
use super::keys::{Action, Keymap};
use super::render::{Highlighter, Look, markdown};
use super::screens::{AgentsScreen, HistoryScreen, ReviewScreen, RunScreen};
use super::terminal::Tty;
use crate::agent::{Identity, ToolCall, ToolKind, ToolStatus, Window};
use crate::base::Message;
use crate::base::form::{Answer, Choice, Form};
use crate::base::usage::Usage;
use crate::commit::{self, Changes, Plan};
use crate::config::assets::Assets;
use crate::config::theme::Theme;
use crate::config::{Places, Settings, TerminalSettings};
use crate::git::{Change, ChangeKind, Repo, Snapshot, Tree};
use crate::protocol::{
    Channel, ChildRow, ChildState, Command, Event, Library, Meter, Offer, RunRow, TranscriptItem,
};
use crate::review::{DiffBody, FileDiff, Note, Scope, Sheet, State, TextDiff, Verdict};
use crate::wizard::{Values, Wizard, grill};
use crate::workflow::engine::{self, Input, TurnResult};
use crate::workflow::{Gate, GateResult, GateStatus, Mode, Run, Setup, Start, Status, Worked};
use crossterm::event::{self, KeyCode, MouseButton, MouseEventKind};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use tokio::sync::mpsc::{self, UnboundedReceiver};

const RUN: &str = "3f2a9c1e";
const OLD: &str = "fn expired(token: &Token) -> bool {\n    token.until < Local::now()\n}\n";
const NEW: &str = "fn expired(token: &Token) -> bool {\n    token.until < Utc::now()\n}\n";
const VERDICT: &str = r#"{"findings": [
    {"severity": "critical", "file": "src/login.rs", "line": 2, "title": "A token is valid at its last instant", "detail": "Use `<=`."},
    {"severity": "low", "title": "The module has no doc comment"}]}"#;

fn places() -> Places {
    Places {
        root: "/nonexistent".into(),
        user: None,
        home: None,
        data: None,
    }
}

fn app() -> App {
    app_with_commands().0
}

fn app_with_commands() -> (App, UnboundedReceiver<Command>) {
    let (sender, commands) = mpsc::unbounded_channel();
    let theme = Theme::load(&Assets::new(&places()), "claude-code").unwrap();
    let place = Place {
        folder: "~/projects/app".into(),
        branch: Some("main".into()),
        is_demo: false,
    };
    let mut app = App::new(
        Look::new(&theme, Highlighter::new().0),
        place,
        TerminalSettings::default(),
        sender,
    );
    app.cx.now = 1000;
    let offer = |(name, description): (&str, &str)| Offer {
        name: format!("dev-{name}"),
        description: description.into(),
        wizard: Some(name.into()),
    };
    let offers = [("feat", "Build a feature"), ("fix", "Fix a bug")]
        .map(offer)
        .into();
    app.deliver(
        None,
        Event::Library(Box::new(Library {
            offers,
            ..Library::default()
        })),
    );
    (app, commands)
}

fn press(app: &mut App, keys: impl IntoIterator<Item = KeyCode>) {
    for key in keys {
        app.input(event::Event::Key(key.into()));
    }
}

fn control(app: &mut App, key: char, then: &str) {
    app.input(event::Event::Key(event::KeyEvent::new(
        KeyCode::Char(key),
        event::KeyModifiers::CONTROL,
    )));
    press(app, then.chars().map(KeyCode::Char));
}

fn draw(app: &mut App, columns: u16, rows: u16) -> String {
    let mut terminal = Terminal::new(TestBackend::new(columns, rows)).unwrap();
    app.settle();
    terminal.draw(|frame| app.draw(frame)).unwrap();
    // The test backend cannot print a screen with no columns.
    if columns == 0 {
        String::new()
    } else {
        terminal.backend().to_string()
    }
}

fn change() -> Change {
    Change {
        path: "src/login.rs".into(),
        kind: ChangeKind::Modified,
        from: None,
        lines: Some((1, 1)),
        old: None,
        new: None,
    }
}

fn review(app: &mut App) {
    app.screens.show::<ReviewScreen>();
    let run = &app.cx.runs.shown().unwrap().run;
    let notes = run
        .findings()
        .into_iter()
        .map(|finding| Note::of(finding, State::Open))
        .collect();
    let sheet = Sheet {
        scope: Scope::Run(run.id().into()),
        title: "feat · log in".into(),
        files: vec![change()],
        notes,
        ..Sheet::default()
    };
    app.settle();
    app.deliver(
        None,
        Event::Sheet {
            sheet: sheet.into(),
            is_chosen: false,
        },
    );
    let body = DiffBody::Text(TextDiff::hiding(OLD, NEW, &Default::default()));
    app.deliver(
        None,
        Event::Diff(
            change(),
            Ok(FileDiff {
                change: change(),
                body,
                is_generated: false,
            }
            .into()),
        ),
    );
}

fn work(app: &mut App, channel: Channel) {
    let call = |id: &str, kind, status| ToolCall {
        id: id.into(),
        kind,
        status,
        ..ToolCall::default()
    };
    let edit = ToolCall {
        paths: vec!["src/login.rs".into()],
        diff: Some("-a\n+b\n+c\n".into()),
        ..call("1", ToolKind::Edit, ToolStatus::Done)
    };
    let test = ToolCall {
        command: Some("cargo test auth".into()),
        output: "running 14 tests".into(),
        ..call("2", ToolKind::Execute, ToolStatus::Running)
    };
    let text = "The expiry check uses **local** time:\n\n```rust\ntoken.until < Local::now()\n```\n\n1. 改用 UTC\n2. Add a test";
    let items = [
        TranscriptItem::Thinking("Hmm".into()),
        TranscriptItem::Text(text.into()),
        TranscriptItem::Tool(edit.into()),
        TranscriptItem::Tool(test.into()),
    ];
    for item in items {
        let run = matches!(channel, Channel::Activity(_)).then_some(RUN);
        app.deliver(run, Event::Said { channel, item });
    }
    let identity = Identity {
        provider: Some("local".into()),
        model: Some("qwen".into()),
        thinking: Some("high".into()),
        compacts: true,
        models: Vec::new(),
    };
    let used = Usage {
        input: Some(67_000),
        output: Some(22_000),
        cache_read: Some(50_000),
        cache_write: Some(2000),
        cost: Some(0.085),
        partial: false,
    };
    let context = Meter::Window(Window {
        used: Some(32_000),
        size: Some(1_000_000),
        estimated: false,
        opening: Some([1200, 800, 0]),
    });
    let meters = [
        Meter::Identity(identity),
        Meter::Used(used),
        context,
        Meter::Generated {
            tokens: 482,
            seconds: 10.0,
        },
        Meter::FirstToken(640),
    ];
    for meter in meters {
        app.deliver(None, Event::Meter("worker".into(), meter));
    }
}

fn feed(app: &mut App, run: &mut Run, seconds: u64, input: Input) {
    app.cx.now += seconds * 1000;
    let entry = engine::advance(run, input, app.cx.now);
    app.deliver(Some(run.id()), Event::RunMoved(entry));
}

/// A `feat` that has just begun.
fn new_run(id: &str, now: u64) -> Run {
    let assets = Assets::new(&places());
    let setup = Setup::load(
        &assets,
        &Settings::load(&places()).unwrap(),
        "feat",
        &mut Vec::new(),
    )
    .unwrap();
    let title = "log in with email".to_owned();
    let variables = Default::default();
    let start = Start {
        run: id.into(),
        workflow: "feat".into(),
        request: title.clone(),
        title,
        wizard: None,
        mode: Mode::FullAuto,
        agent: None,
        variables,
        max_iterations: 50,
        tailoring: Default::default(),
        budget: None,
        worktree: None,
        setup: setup.into(),
    };
    engine::begin(start, None, now).0
}

fn open_run(app: &mut App, id: &str) -> Run {
    let run = new_run(id, app.cx.now);
    app.deliver(Some(id), Event::RunOpened(Box::new(run.clone())));
    run
}

/// A `feat` in its worker's second round.
fn running() -> (App, Run) {
    let mut app = app();
    let mut run = open_run(&mut app, RUN);
    let after = Snapshot {
        tree: Tree("t".into()),
        left_out: Vec::new(),
        exact: None,
    };
    let worked = Some(Worked {
        after,
        changes: vec![change()],
        total: Some(vec![change()]),
    });
    let gate = Gate::parse("check:test").unwrap();
    let label = "cargo test".to_owned();
    let tested = GateResult {
        end: None,
        weakened: Vec::new(),
        gate,
        label: label.clone(),
        status: GateStatus::Passed,
        detail: Message::default(),
        output: String::new(),
    };
    let started = || (0, Input::TurnStarted { before: None });
    let inputs = [
        started(),
        (
            0,
            Input::Used(Usage {
                cost: Some(0.04),
                ..Usage::default()
            }),
        ),
        (
            119,
            Input::TurnEnded {
                result: TurnResult::Plan {
                    text: "A plan".into(),
                    file: "plan.md".into(),
                },
                worked: None,
            },
        ),
        (0, Input::Checked { tree: None }),
        started(),
        (
            52,
            Input::TurnEnded {
                result: TurnResult::Done,
                worked,
            },
        ),
        (
            0,
            Input::GateStarted {
                label,
                is_command: true,
            },
        ),
        (4, Input::GateEnded(tested)),
        (0, Input::Checked { tree: None }),
        started(),
        (
            20,
            Input::TurnEnded {
                result: TurnResult::Verdict(Verdict::parse(VERDICT)),
                worked: None,
            },
        ),
        started(),
    ];
    for (seconds, input) in inputs {
        feed(&mut app, &mut run, seconds, input);
    }
    work(&mut app, Channel::Activity(4));
    app.cx.now += 8300;
    (app, run)
}

fn asking(mut app: App, form: Form) -> App {
    app.deliver(None, Event::Ask { id: 1, form });
    app
}

fn commit_plan(app: &mut App) {
    let folder = tempfile::tempdir().unwrap();
    Repo::init(folder.path()).unwrap();
    for file in ["login.rs", "登录.md", ".env"] {
        std::fs::write(folder.path().join(file), "line\n").unwrap();
    }
    let repo = Repo::discover(folder.path()).unwrap();
    let changes = Changes::gather(&repo, &commit::Scope::Everything, &Default::default()).unwrap();
    let plan = Plan::single(
        &changes,
        "fix(auth): compare expiry in UTC\n\n- use UTC\n\nLogins ended early.",
    );
    app.deliver(
        None,
        Event::CommitPlan {
            changes: changes.into(),
            plan,
            verifies: false,
            problem: Some("`git commit` failed: lint".into()),
        },
    );
    app.settle();
    press(
        app,
        [
            KeyCode::Down,
            KeyCode::Down,
            KeyCode::Right,
            KeyCode::Up,
            KeyCode::Up,
        ],
    );
}

fn with(mut app: App, change: impl FnOnce(&mut App)) -> App {
    change(&mut app);
    app
}

fn type_text(app: &mut App, text: &str) {
    press(app, text.chars().map(KeyCode::Char));
}

fn submit(app: &mut App, text: &str) {
    type_text(app, text);
    press(app, [KeyCode::Enter]);
}

fn empty_review(app: &mut App) {
    app.screens.show::<ReviewScreen>();
    let sheet = Box::new(Sheet {
        title: "Uncommitted work".into(),
        ..Sheet::default()
    });
    app.deliver(
        None,
        Event::Sheet {
            sheet,
            is_chosen: false,
        },
    );
}

fn chat(app: &mut App) {
    let item = TranscriptItem::User("Why do logins expire early?".into());
    app.deliver(
        None,
        Event::Said {
            channel: Channel::Chat,
            item,
        },
    );
    work(app, Channel::Chat);
}

fn search(app: &mut App) {
    work(app, Channel::Chat);
    control(app, 'f', "UTC");
}

fn mention(app: &mut App) {
    let paths = ["README.md", "src/login.rs", "src/"].map(String::from);
    app.deliver(None, Event::Paths(paths.into()));
    type_text(app, "看一下@slg");
}

fn history(app: &mut App) {
    let row = |id: &str, status| RunRow {
        id: id.into(),
        status,
        started: "2026-03-01 09:30".into(),
        workflow: "fix".into(),
        title: "登录过早失效".into(),
    };
    let rows = vec![
        row(RUN, Status::Passed),
        row("77b0d2aa", Status::Unverified),
    ];
    app.deliver(None, Event::Runs(rows));
    app.screens.show::<HistoryScreen>();
}

fn agents(app: &mut App) {
    let states = [
        ("tokens", ChildState::Running),
        ("sessions", ChildState::TimedOut),
        ("docs", ChildState::Queued),
    ];
    for ((id, state), number) in states.into_iter().zip(1..) {
        let mut row = ChildRow {
            number,
            id: id.to_owned(),
            task: format!("Check the {id}"),
            model: "local/qwen".to_owned(),
            state,
            ..ChildRow::default()
        };
        if state != ChildState::Queued {
            row.began_at = Some(app.cx.now);
            row.milestones.push("Reading login.rs".into());
        }
        if state == ChildState::TimedOut {
            row.ended_at = Some(app.cx.now + 600_000);
        }
        app.deliver(None, Event::Child(Box::new(row)));
    }
    work(app, Channel::Child(1));
    app.screens.show::<AgentsScreen>();
}

fn side_by_side(app: &mut App) {
    review(app);
    type_text(app, "dt");
}

fn grill_form() -> Form {
    let options = [
        "Expire it at once, and make every device that holds it log in again the next time that it is used",
        "Keep it",
    ];
    let question = grill::Question {
        question: "What happens to a token when the password changes?".into(),
        options: options.map(String::from).into(),
    };
    let answer = Answer {
        choice: Some(0),
        text: String::new(),
    };
    grill::form(&vec![question; 18], &vec![answer; 2])
}

fn permission_form() -> Form {
    let mut form = Form::question(
        "Permission".into(),
        "worker wants to run this command.".into(),
        "```sh\nrm -r build\n```".into(),
    );
    form.fields[0].options = ["Allow once", "Refuse"]
        .map(|label| Choice::new(label.into()))
        .into();
    form.interrupting()
}

fn ended() -> App {
    let (mut app, mut run) = running();
    let failure = Input::TurnEnded {
        result: TurnResult::Failed(Message::literal("exit 3")),
        worked: None,
    };
    feed(&mut app, &mut run, 1, failure);
    app.deliver(Some(RUN), Event::RunClosed);
    app
}

fn screens() -> Vec<(&'static str, App)> {
    let wizard = Wizard::load(&Assets::new(&places()), "fix", &mut Vec::new()).unwrap();
    vec![
        ("empty_chat", app()),
        (
            "empty_run",
            with(app(), |app| app.screens.show::<RunScreen>()),
        ),
        ("empty_review", with(app(), empty_review)),
        ("help", with(app(), |app| press(app, [KeyCode::F(1)]))),
        ("completion", with(app(), |app| type_text(app, "/de"))),
        ("chat", with(app(), chat)),
        ("context", with(running().0, |app| submit(app, "/context"))),
        ("palette", with(app(), |app| control(app, 'p', "the"))),
        ("search", with(app(), search)),
        ("mention", with(app(), mention)),
        ("history", with(app(), history)),
        ("agents", with(app(), agents)),
        ("commit_plan", with(app(), commit_plan)),
        ("demo", with(app(), |app| app.cx.hud.place.is_demo = true)),
        ("form", asking(app(), wizard.form(&Values::new()))),
        ("grill", asking(app(), grill_form())),
        ("run", running().0),
        ("permission", asking(running().0, permission_form())),
        ("summary", ended()),
        ("review", with(running().0, review)),
        ("review_side_by_side", with(running().0, side_by_side)),
    ]
}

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
    for (name, mut app) in screens() {
        for (columns, rows) in
            (0..=40).flat_map(|columns| (0..=15).map(move |rows| (columns, rows)))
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
            ["run", "review", "review_side_by_side", "context"].contains(&name),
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
    assert_eq!(app.cx.runs.background_count(), 0);

    open_run(&mut app, "second");
    assert!(app.cx.runs.is_in_background("first"));
    app.deliver(Some("first"), Event::RunClosed);
    assert_eq!(app.cx.runs.background_count(), 0);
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
    press(&mut app, [KeyCode::Esc, KeyCode::Esc]);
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
