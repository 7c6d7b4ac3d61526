//! The terminal is the user's: it is given back as it was, and only devdeck draws on it.

use crate::support::keys::*;
use crate::support::*;
use nix::sys::signal::Signal;
use serde_json::json;

/// Whether the terminal is dark or light.
const QUESTION: &str = "\x1b]11;?\x1b\\";

fn is_restored(app: &App) -> bool {
    let echoes = format!("{:?}", app.master.get_termios().unwrap().local_flags).contains("ICANON");
    let seen = app.seen();
    let screen = seen.parser.screen();
    let bytes = String::from_utf8_lossy(&seen.bytes);
    let keyboard_flags_popped =
        bytes.matches("\x1b[>1u").count() == bytes.matches("\x1b[<1u").count();
    let is_mouse_off = screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None;
    echoes
        && keyboard_flags_popped
        && is_mouse_off
        && !(screen.alternate_screen() || screen.hide_cursor() || screen.bracketed_paste())
}

#[track_caller]
fn await_restored(app: &App) {
    until(
        || "the terminal as it was".into(),
        || is_restored(app).then_some(()),
    );
}

#[track_caller]
fn suspend(app: &mut App) {
    app.press("\x1a");
    until(
        || "the stop".into(),
        || (process_state(&app.pid()) == Some('T')).then_some(()),
    );
    await_restored(app);
}

#[test]
fn the_terminal_is_restored_after_a_quit_or_a_signal_and_no_agent_is_left() {
    for signal in [
        None,
        Some(Signal::SIGTERM),
        Some(Signal::SIGINT),
        Some(Signal::SIGHUP),
    ] {
        let project = Project::with(&[
            json!({"do": [{"unasked": "echo $PPID > ../pid"}, {"say": "Busy"}, {"hang": true}]}),
        ]);
        let mut app = App::open(&project);
        app.enter("Hello").sees("Busy");
        assert!(!is_restored(&app));
        match signal {
            Some(signal) => app.signal(signal),
            None => {
                app.press("\x03\x03");
            }
        }
        assert_eq!(app.exit_code(), if signal.is_some() { 130 } else { 0 });
        await_restored(&app);
        assert_eq!(process_state(&project.read("../pid")), None);
    }
}

#[test]
fn a_suspend_gives_the_terminal_back_and_takes_it_again() {
    let project = Project::new();
    let mut app = App::open(&project);
    app.press("half typed").sees("half typed");
    suspend(&mut app);
    app.signal(Signal::SIGCONT);
    assert_has(&app.sees("F1 help"), "half typed");
    assert!(!is_restored(&app));
}

#[test]
#[cfg(target_os = "linux")]
fn mouse_reporting_stops_before_echo_returns() {
    let project = Project::new();
    let mut app = App::open(&project);
    suspend(&mut app);
    // Outside raw mode the terminal now writes capitals, so a code that is sent too late switches nothing off.
    let terminal = format!("/proc/{}/fd/0", app.pid());
    Running::start(
        project
            .command(which::which("stty").unwrap())
            .args(["-F", &terminal, "olcuc"]),
    )
    .finish()
    .exits(0);
    app.signal(Signal::SIGCONT);
    app.sees("F1 help");
    assert_ne!(
        app.seen().parser.screen().mouse_protocol_mode(),
        vt100::MouseProtocolMode::None
    );
    let wheel = "\x1b[<64;10;10M".repeat(20);
    assert_eq!(app.press(&format!("{wheel}\x03\x03{wheel}")).exit_code(), 0);
    await_restored(&app);
    assert_lacks(&String::from_utf8_lossy(&app.seen().bytes), "64;10;10M");
}

#[test]
fn agent_output_cannot_send_control_codes() {
    let codes = "\x1b[3J\x1b]0;title\x07\x1b]52;c;aGk=\x07\u{9b}5n\x1bP+q\x1b\\&#27;]9;note&#7;";
    let actions = json!([{"think": codes}, {"say": "\x1b]0;ti"}, {"say": "tle\x07"}, {"say": codes}, {"edit": [format!("f{codes}"), codes]},
        {"unasked": format!("echo '{codes}' >&2; echo '{codes}' > /dev/tty")}, {"say": "The end"}, {"bash": format!("echo {codes}")}]);
    let project = Project::with(&[json!({"do": actions})]);
    project.write(".devdeck/config.toml", "notify = false");
    let mut app = App::open(&project);
    app.press("\x0f").enter("Hello").sees("Allow once");
    let bytes = String::from_utf8_lossy(&app.seen().bytes).replacen(QUESTION, "", 1);
    for code in ["\x1b[3J", "\x1b]", "\x07", "\u{9b}", "\x1bP"] {
        assert!(!bytes.contains(code), "{code:?}");
    }
    assert_has(&app.screen(), "echo ␛[3J␛]0;title␇");
}

#[test]
fn streaming_never_clears_the_screen_and_each_frame_is_one_update() {
    let project =
        Project::with(&[json!({"do": [{"stream": ["A line.\n\n", 1000]}, {"say": "The end"}]})]);
    let mut app = App::open(&project);
    // The first frame may not have been read to its end yet.
    let start = "\x1b[?2026h";
    let before = String::from_utf8_lossy(&app.seen().bytes).rfind(start);
    app.enter("Go").sees("The end");
    let written = String::from_utf8_lossy(&app.seen().bytes)[before.unwrap()..].to_owned();
    assert_lacks(&written, "\x1b[2J");
    assert!(
        written
            .split_inclusive("\x1b[?2026l")
            .all(|frame| frame.starts_with("\x1b[?2026h"))
    );
}

#[test]
fn two_plain_keys_add_a_line() {
    let project = Project::new();
    let mut app = App::open(&project);
    for (key, line) in [("", "one"), ("\n", "two"), ("\x1b\r", "three")] {
        app.press(key).press(line).sees(line);
    }
    app.press(ENTER);
    assert_eq!(project.await_prompt("main", 0), "one\ntwo\nthree");
}

#[test]
fn after_resizes_the_screen_is_as_if_freshly_drawn() {
    let project = Project::new();
    let fresh = App::launch(&project, &[], 90, 30).sees("scripted");
    let app = App::open(&project);
    for (columns, rows) in [(40, 10), (2, 2), (200, 60), (90, 30)] {
        app.resize(columns, rows);
    }
    app.until("a fresh frame", |screen| {
        screen
            .lines()
            .map(str::trim_end)
            .eq(fresh.lines().map(str::trim_end))
    });
}

#[test]
fn the_real_cursor_follows_wide_characters_and_a_paste_is_not_sent() {
    let project = Project::new();
    let mut app = App::open(&project);
    let column = |app: &App| app.seen().parser.screen().cursor_position().1;
    let start = column(&app);
    app.press("你好ab").sees("你好ab");
    assert_eq!(column(&app), start + 6);
    app.paste("one\rtwo\rthree").sees("three");
    app.press(ENTER);
    assert_eq!(project.await_prompt("main", 0), "你好abone\ntwo\nthree");
}

#[test]
fn the_terminals_answer_about_its_background_chooses_the_colours_and_types_nothing() {
    let holds = |app: &App, typed: &str| {
        app.until(typed, |screen| {
            screen.lines().any(|line| line.trim() == typed)
        });
    };
    let on_dark = vt100::Color::Rgb(0xc9, 0xa8, 0x4c);
    let mut project = Project::new();
    project.env.push(("COLORTERM".into(), "truecolor".into()));
    // The first frame is there, and nothing has been answered.
    let mut app = App::open(&project);
    let accent = |app: &App| app.seen().parser.screen().cell(0, 1).unwrap().fgcolor();
    let questions = |app: &App| {
        String::from_utf8_lossy(&app.seen().bytes)
            .matches(QUESTION)
            .count()
    };
    assert_eq!((accent(&app), questions(&app)), (on_dark, 1));

    holds(app.press("a\x1b]11;rgb:ffff/FFFF/dddd\x1b\\b"), "› ab");
    assert_ne!(accent(&app), on_dark);
    app.press("\x0c");
    until(
        || "the second question".into(),
        || (questions(&app) == 2).then_some(()),
    );
    // As over a slow link.
    for byte in "\x1b]11;rgb:1e/1e/1e\x07".split_inclusive(|_| true) {
        app.press(byte);
        std::thread::yield_now();
    }
    holds(app.press("c"), "› abc");
    assert_eq!(accent(&app), on_dark);
}

#[test]
fn control_keys_work_as_the_kitty_protocol_reports_them() {
    let project = Project::new();
    let mut app = App::open(&project);
    app.press("half typed").sees("half typed");
    // Ctrl+C on a Russian layout, and then Ctrl+_.
    app.press("\x1b[1089;5u").loses("half typed");
    app.press("\x1b[45;6u").sees("half typed");
}
