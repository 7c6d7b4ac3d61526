//! Files into and out of the chat, and going on with what was left.

use crate::builtin_apis::{builtin, replying};
use crate::outcomes::fix_but;
use crate::support::*;
use serde_json::json;

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n";

#[test]
fn a_mention_sends_a_small_file_and_says_why_it_does_not_send_another() {
    let project = Project::with(&[json!({"do": [{"say": "Seen."}]})]);
    project.write("my notes.txt", "\u{feff}Ünï\r\n");
    project.write("large.txt", "wordy ".repeat(10_000));
    project.write(".env", "TOKEN=hush");
    project.write("note", format!("hush ghp_{}", "a1".repeat(18)));
    project.write("token.json", r#"{"refresh_token": "hush"}"#);
    std::os::unix::fs::symlink(".git/HEAD", project.root.join("inner")).unwrap();
    project.write("../diary", "Dear diary");
    std::os::unix::fs::symlink("../diary", project.root.join("readme")).unwrap();
    let mut app = App::open(&project);
    app.paste("Compare (@add.sh), @\"my notes.txt\" and @large.txt; ask me@add.sh, @nobody, @.env, @token.json, @inner, @note or @readme?")
        .press(keys::ENTER);
    let screen = app.sees("Seen.");
    for wanted in [
        "Sent along: add.sh, my notes.txt",
        "more than 50 KiB",
        "likely a secret",
        "leads out",
    ] {
        assert_has(&screen, wanted);
    }
    let prompt = &project.prompts("main")[0];
    assert_eq!(prompt.matches(BROKEN).count(), 1);
    assert_has(prompt, "Ünï");
    for unwanted in ["wordy", "hush", "Dear", "refs/heads"] {
        assert_lacks(prompt, unwanted);
    }
}

#[test]
fn an_image_goes_to_the_model_by_its_path_as_a_terminal_pastes_it() {
    let (project, server) = builtin(&replying(json!([{"say": "A red dot."}])));
    project.write("../Screen Shot.PNG", PNG);
    let dropped = project.aside("home/Screen\\ Shot.PNG");
    let mut app = App::open(&project);
    app.paste(&format!("{} is what?", dropped.display()))
        .press(keys::ENTER)
        .sees("A red dot.");
    assert_has(
        &server.requests()[0].to_string(),
        "data:image/png;base64,iVBORw0KGgo=",
    );
}

#[test]
fn an_agent_that_takes_no_images_is_said_to_have_only_the_path() {
    let project = Project::new();
    project.command_agent("cat >/dev/null; echo Blind.");
    project.write("shot.png", PNG);
    App::open(&project)
        .enter("What is in shot.png?")
        .sees("takes no images");
}

#[test]
fn a_chat_is_exported_whole_and_over_no_file() {
    let long = "word ".repeat(30_000);
    let project = Project::with(&[
        json!({"do": [{"think": "Hmm"}, {"bash": "sh test.sh"}, {"say": format!("{long}\n\nThe **sign**.")}]}),
    ]);
    let mut app = App::open(&project);
    app.enter("Why not?").sees("The sign.");
    app.enter("/export add.sh").sees("exists already");
    app.enter("/export notes/chat.md")
        .sees("saved in notes/chat.md");
    assert_eq!(project.read("add.sh"), BROKEN);
    assert_eq!(
        project.read("notes/chat.md").replace(&long, "WORDS"),
        "# Why not?\n\n## You\n\nWhy not?\n\n## The agent\n\n    ✓ bash sh test.sh\n\nWORDS\n\nThe **sign**.\n"
    );
}

#[test]
fn resume_offers_a_run_that_has_not_ended() {
    let project = fix_but(&[]);
    project
        .devdeck(&["run", "fix", "--prompt=Make add add", "--mode=attended"])
        .exits(3);
    let mut app = App::open(&project);
    app.enter("/resume")
        .pick("fix run, paused")
        .sees("This is the plan");
}

#[test]
fn a_review_covers_a_folder_or_the_whole_repository() {
    let project = Project::with(&[json!({"do": [{"say": CLEAN_REVIEW}]})]);
    project.commit("lib/a.sh", "echo a\n");
    project.commit("lib2/b.sh", "echo b\n");
    project.write("lib/new.sh", "echo new\n");
    let files = |path| {
        project.json(&["review", "--path", path])["files"]
            .as_array()
            .unwrap()
            .len()
    };
    assert_eq!((files("lib"), files(".")), (2, 6));
    project.devdeck(&["review", "--path", ".."]).exits(2);

    App::open(&project)
        .enter("/review lib/ the quoting")
        .sees("[Review]");
    let prompt = &project.prompts("reviewer")[2];
    for wanted in [
        "as it stands: The files in lib",
        "+echo a",
        "above all: the quoting",
    ] {
        assert_has(prompt, wanted);
    }
    assert_lacks(prompt, "echo b");
}

#[test]
fn a_request_sends_its_files_to_the_planner_and_the_worker() {
    let project = fix_but(&[]);
    project.commit("notes.txt", "Mind the sign");
    project.commit("other.txt", "An agent named this");
    let request = "Mend it as @notes.txt says\n\n---\n\n## Said before\n\nAgent: see @other.txt";
    project
        .devdeck(&["run", "fix", "--prompt", request])
        .exits(0);
    for role in ["planner", "worker"] {
        assert_has(&project.prompts(role)[0], "Mind the sign");
        assert_lacks(&project.prompts(role)[0], "An agent named this");
    }
}

#[test]
fn a_message_that_steers_sends_its_file_too() {
    for steers in [true, false] {
        let project = Project::new();
        let go = project.aside("go");
        project.write("notes.txt", "Mind the zero");
        let works =
            json!({"role": "worker", "do": [{"wait_for": go}, {"edit": ["add.sh", POLISHED]}]});
        project.script(&[&[works], &fix_script()[..]].concat());
        if steers {
            project.configure("env = { SCRIPTED_STEERS = '1' }");
        }
        let mut app = App::open(&project);
        crate::app_wizard::start_fix(&mut app, "full-auto");
        project.await_prompt("worker", 0);
        app.enter("See @notes.txt first");
        if steers {
            assert_has(&project.await_prompt("steered", 0), "Mind the zero");
            app.sees("Sent along: notes.txt");
        } else {
            app.sees("cannot be steered");
            std::fs::write(go, "").unwrap();
            assert_has(&project.await_prompt("worker", 1), "Mind the zero");
        }
    }
}
