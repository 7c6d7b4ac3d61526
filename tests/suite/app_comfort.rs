//! Skills, prompts, themes, keys, and the everyday helps of the composer.

use crate::app_wizard::{focus, open_fix, start};
use crate::outcomes::fix_but;
use crate::support::keys::*;
use crate::support::*;
use serde_json::json;

fn chatty() -> Project {
    Project::with(&[json!({"do": [{"say": "Noted."}]})])
}

fn written(app: &App) -> String {
    String::from_utf8_lossy(&app.seen().bytes).into_owned()
}

pub fn click(app: &mut App, text: &str) {
    let screen = app.sees(text);
    let (row, line) = screen
        .lines()
        .enumerate()
        .find(|(_, line)| line.contains(text))
        .unwrap();
    app.press(&format!(
        "\x1b[<0;{};{}M",
        line[..line.find(text).unwrap()].chars().count() + 1,
        row + 1
    ));
}

#[test]
fn skills_prompts_and_wizards_from_files_become_commands_after_a_reload() {
    let project = chatty();
    let mut app = App::open(&project);
    app.enter("/skill:karpathy-guidelines the parser")
        .sees("Noted.");
    app.loses("Working");
    project.write(
        ".claude/skills/tidy/SKILL.md",
        "\u{feff}---\r\nname: tidy\r\ndescription: Tidy up\r\n---\r\nSort the imports.\r\n",
    );
    project.write(".devdeck/prompts/greet.md", "Say hello to $2 and $1.");
    project.write(
        ".devdeck/wizards/mine.toml",
        "[wizard]\ntitle = \"Mine\"\ntemplate = \"{{ task }}\"\n[[fields]]\nname = \"task\"\nlabel = \"What now?\"\n",
    );
    project.write(".devdeck/roles/worker.md", "---\ntimeout: soon\n---\nWork.");
    assert_has(&app.enter("/reload").sees("Reloaded."), "worker.md:2");
    app.enter("/skill:tidy src");
    assert_has(&project.await_prompt("main", 1), "Sort the imports.");
    app.until("two answers", |screen| {
        screen.matches("Noted.").count() == 2 && !screen.contains("Working")
    });
    app.enter("/greet \"the team\" me");
    assert_has(
        &project.await_prompt("main", 2),
        "Say hello to me and the team.",
    );
    app.enter("/dev-mine").sees("What now?");
}

#[test]
fn a_theme_shows_while_it_is_selected_and_stays_only_if_it_is_picked() {
    let mut project = chatty();
    project.env.push(("COLORTERM".into(), "truecolor".into()));
    project.write(
        ".devdeck/themes/dawn.json",
        r##"{"vars": {"a": "#010203"}, "colors": {"accent": "a"}}"##,
    );
    let mut app = App::open(&project);
    let is_dawn = |app: &App| {
        app.seen().parser.screen().cell(0, 1).unwrap().fgcolor() == vt100::Color::Rgb(1, 2, 3)
    };
    app.enter("/theme").sees("Which theme?");
    app.press(DOWN).press(DOWN).sees("› 3. dawn");
    assert!(is_dawn(&app));
    app.press(ESC).loses("Which theme?");
    assert!(!is_dawn(&app));
    app.enter("/theme").pick("dawn").sees("The theme is dawn");
    assert!(is_dawn(&App::open(&project)));
}

#[test]
fn plain_terminals_get_256_colours_none_or_ascii() {
    let output = |variable: (&str, &str)| {
        let mut project = fix_but(&[]);
        project.run("fix").exits(0);
        project.env.push((variable.0.into(), variable.1.into()));
        let mut app = App::open(&project);
        app.press(TAB).sees("Changed files");
        app.press(TAB).sees("echo");
        app.press("\x1bOP").sees("Everywhere");
        written(&app)
    };
    let indexed = output(("LANG", "en_US.UTF-8"));
    assert!(indexed.contains("38;5;") && !indexed.contains("38;2;"));
    assert_lacks(&output(("NO_COLOR", "1")), "38;5;");
    assert_eq!(
        output(("LANG", "C")).replace(|c: char| c.is_ascii(), ""),
        ""
    );
}

#[test]
fn a_changed_key_works_and_shows_in_the_hints_and_the_palette() {
    let project = chatty();
    project.configure("[keys]\nhelp = [\"f2\"]\npalette = [\"CTRL+K\"]");
    let mut app = App::launch(&project, &[], 120, 40);
    app.sees("F2 help");
    app.press("\x1bOQ").sees("Everywhere");
    app.press(ESC)
        .press("unsent")
        .press("\x0bwhat fills")
        .sees("› /context");
    app.press(ENTER).sees("No agent has used");
    app.press(ESC).sees("› unsent");
}

#[test]
fn earlier_messages_and_chats_come_back_after_a_restart() {
    let project = chatty();
    let mut app = App::open(&project);
    app.enter("the first topic").until("its answer", |screen| {
        screen.contains("Noted.") && !screen.contains("Working")
    });
    app.enter("/new").loses("Noted.");
    app.enter("the second topic").sees("Noted.");
    app.enter("/quit").exit_code();

    let mut app = App::open(&project);
    app.press(UP).sees("› the second topic");
    app.press(UP).sees("› /new");
    app.press(DOWN).press(DOWN).sees("Message the agent");
    app.enter("/resume").pick("the first topic").sees("Noted.");
}

#[test]
fn paths_complete_after_an_at_sign_and_in_a_path_field() {
    let project = chatty();
    project.write("src/报表/export.rs", "");
    let mut app = App::open(&project);
    app.press("看@sexp").sees("› src/报表/export.rs");
    app.press(TAB)
        .press("please")
        .sees("› 看@src/报表/export.rs please");
    focus(app.press("\x03").enter("/dev-fix x"), "Where");
    app.press("add.sh, tst").sees("› test.sh");
    app.press(TAB).sees("› add.sh, test.sh");
}

#[test]
fn a_command_of_the_users_reaches_the_agent_unless_it_is_private() {
    let project = chatty();
    let mut app = App::open(&project);
    app.enter("!sh test.sh").until("its end", |screen| {
        screen.contains("gave -1") && !screen.contains("Working")
    });
    app.enter("!!echo $((40 + 2))x").until("its end", |screen| {
        screen.contains("42x") && !screen.contains("Working")
    });
    app.enter("why?");
    let prompt = project.await_prompt("main", 0);
    assert_has(&prompt, "add 2 3 gave -1");
    assert_lacks(&prompt, "42x");
}

#[test]
fn a_transcript_is_searched_scrolled_by_the_wheel_and_copied() {
    let reply = format!(
        "```\n{}```",
        (1..=900)
            .map(|at| format!("Row {at} of it\n"))
            .collect::<String>()
    );
    let project = Project::with(&[json!({"do": [{"say": reply}]})]);
    let mut app = App::open(&project);
    app.enter("go").sees("Row 900");
    app.press("\x06").press("7 OF").sees("Row 897");
    app.press(&UP.repeat(30)).sees("Row 597");
    app.press("x").sees("No match");
    app.press(ESC)
        .press(&"\x1b[<64;5;5M".repeat(400))
        .sees("› go");
    app.press("\x19").sees("saved in .devdeck/output/copied.md");
    assert_eq!(project.read(".devdeck/output/copied.md").trim_end(), reply);
    assert_has(&written(&app), "\x1b]52;c;YGBgClJvdyAx");
}

#[test]
fn the_board_opens_an_earlier_run_by_mouse_until_the_mouse_is_off() {
    let project = fix_but(&[]);
    project
        .devdeck(&["run", "quick", "--prompt", "the older one"])
        .exits(0);
    project.devdeck(&["run", "security", "--prompt", "the newer one"]);
    let mut app = App::open(&project);
    click(&mut app, "Board");
    click(&mut app, "quick the older one");
    app.sees("› ✓ quick");
    click(&mut app, "quick the older one");
    app.sees("quick · the older one");
    app.press(TAB).sees("+   echo $(($1 + $2))");
    app.press("/mouse\r").sees("The mouse is off");
    assert_eq!(
        app.seen().parser.screen().mouse_protocol_mode(),
        vt100::MouseProtocolMode::None
    );
}

#[test]
fn the_users_editor_edits_a_field() {
    let mut project = chatty();
    project.write(
        "../edit.sh",
        "read -r typed; echo \" and $typed\" >> \"$1\"",
    );
    project
        .env
        .push(("EDITOR".into(), "echo editing; sh ../edit.sh".into()));
    let mut app = App::open(&project);
    app.enter("/dev-fix").sees("Enter start");
    app.press("this\x18");
    until(
        || "the editor".into(),
        || written(&app).contains("editing").then_some(()),
    );
    app.press("that\r").sees("› this and that");

    project.write("../edit.sh", "echo precious > \"$1\"; exit 1");
    app.press("\x18").sees("what you wrote is in");
    let screen = app.press(ESC).sees("Your answers are kept");
    assert_eq!(
        project.read(
            screen
                .split_whitespace()
                .find(|word| word.ends_with(".md"))
                .unwrap()
        ),
        "precious\n"
    );
}

#[test]
fn what_was_saved_in_the_editor_comes_back_after_a_kill() {
    let mut project = chatty();
    project.write(
        "../edit.sh",
        "echo ' and more' >> \"$1\"; echo yes > ../saved; read -r never",
    );
    project.set_env(&[("EDITOR", "sh ../edit.sh")]);
    let mut app = App::open(&project);
    app.press("Some\x18");
    project.await_file("../saved".as_ref());
    assert_lacks(&App::open(&project).sees("[Chat]"), "and more");
    app.signal(nix::sys::signal::Signal::SIGKILL);
    app.exit_code();
    App::open(&project).sees("› Some and more");
}

#[test]
fn a_message_waits_in_the_composer_while_a_command_runs() {
    let project = chatty();
    let mut app = App::open(&project);
    app.enter("!sleep 600").sees("Working");
    assert_has(&app.enter("hello").sees("stop it with Esc"), "› hello");
    app.press(ESC).sees("Stopped.");
}

#[test]
fn a_megabyte_pasted_with_or_without_marks_sends_nothing_and_stays_whole() {
    let project = chatty();
    let text = "一行 of pasted text\n".repeat(50_000);
    let mut app = App::open(&project);
    app.paste(&text).sees("[paste 1: 1074 KB]");
    app.press("\x1b[D\x7fx\x05Z").sees("[paste 1: 1074 KB]Z");
    app.press(&"unmarked line\r".repeat(20))
        .sees("unmarked line");
    app.press("\x1b[C").press("END").sees("END");
    assert_eq!(project.roles(), "");
    app.press(ENTER);
    assert!(
        project
            .await_prompt("main", 0)
            .ends_with(&format!("{text}Z{}END", "unmarked line\n".repeat(20)))
    );
}

#[test]
fn three_short_lines_in_one_burst_are_one_draft() {
    let project = chatty();
    let mut app = App::open(&project);
    app.press("a\rb\rthird").sees("third");
    app.press(ENTER);
    assert_eq!(project.await_prompt("main", 0), "a\nb\nthird");
}

#[test]
fn the_terminal_is_told_when_a_run_needs_the_user_and_when_it_ends() {
    let project = fix_but(&[]);
    let mut app = App::open(&project);
    start(open_fix(&mut app), "quick", "full-attended")
        .pick(IT_IS_THE_BUG)
        .sees("Run it");
    assert_has(&written(&app), "\x1b]9;devdeck needs your answer\x07\x07");
    app.pick("Run it").sees(": passed");
    assert_has(&written(&app), "\x1b]9;devdeck: quick");
}

#[test]
fn a_config_that_already_uses_the_key_that_cancels_still_holds() {
    let project = chatty();
    project.configure("[keys]\npalette = ['Ctrl+q']");
    let mut app = App::open(&project);
    assert_lacks(&app.press("\x11").sees("Type part of a command"), "✗");
}
