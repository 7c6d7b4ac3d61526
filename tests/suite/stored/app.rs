//! What the app had stored: open questions, transcripts, chats, reviews and providers.

use super::case::Case;
use crate::builtin_apis::{KEY, builtin};
use crate::support::keys::*;
use crate::support::*;
use serde_json::json;

fn open_review(case: &Case) -> App {
    let mut app = App::open(case);
    app.press(TAB).press(TAB).sees("[Review]");
    app
}

#[test]
fn a_question_that_was_open_is_asked_again_and_answered() {
    for (name, shown, answer) in [
        ("asks-start", "The sign in add is wrong", "Run it"),
        ("asks-baseline", "add 2 3 gave -1", IT_IS_THE_BUG),
        (
            "asks-another-round",
            "A missing argument",
            "Yes, send it back",
        ),
        ("asks-timeout", "ran out of time", "Try again"),
        ("asks-approval", "T-7", "Approve"),
    ] {
        let case = Case::restore(name);
        let mut app = App::open(&case);
        assert_has(&app.enter("/dev-workflow-continue").sees(answer), shown);
        app.pick(answer).sees(": passed");
        assert_eq!(case.show()["outcome"], "passed", "{name}");
    }
}

#[test]
fn the_run_screen_shows_a_stored_run_with_its_transcript() {
    let case = Case::restore("failed-gate");
    let mut app = App::open(&case);
    app.sees("Make add add");
    app.press(TAB).sees("still failed after 2 attempts");
    app.press(UP).sees("add 2 3 gave -1");
    app.press(UP).sees("Got this far.");
}

#[test]
fn a_chat_comes_back_with_its_phase_and_its_contract() {
    let case = Case::restore("contract");
    let mut app = App::launch(&case, &["--continue"], 120, 40);
    let screen = app.sees("Stuck.");
    for text in ["PLAN", "✓ Read the code", "no evidence", "✗ $ sh test.sh"] {
        assert_has(&screen, text);
    }
    app.enter("/security-review").sees("Step 3 says \"delete\"");
}

#[test]
fn a_compacted_conversation_goes_on_from_its_summary() {
    let (project, server) = builtin(&[]);
    let case = Case::restore_into(project, "compacted");
    let mut app = App::launch(&case, &["--continue"], 120, 60);
    app.sees("Remember the number 42");
    app.sees("from the shell");
    app.enter("And now?").sees("Done.");
    let messages = &server.requests()[0]["messages"];
    let roles: Vec<_> = messages
        .as_array()
        .unwrap()
        .iter()
        .map(|message| &message["role"])
        .collect();
    assert_eq!(
        roles,
        [
            "system",
            "user",
            "user",
            "assistant",
            "tool",
            "assistant",
            "user"
        ]
    );
    let sent = messages.to_string();
    assert_has(&sent, "The number to keep is 42.");
    assert_has(&sent, "echo $(($1 - $2))");
    assert_lacks(&sent, "Remember the number 42");
}

#[test]
fn a_reviews_finding_a_mark_a_half_typed_comment_and_a_revert_come_back() {
    let case = Case::restore("review");
    let mut app = open_review(&case);
    app.sees("✓ 1/2 files");
    app.press("h").sees("R1 critical A missing argument");
    app.press("l").sees("+ Notes");
    app.press("c").sees("› Half typed");
    app.press(ESC).loses("On notes.md");
    assert!(!case.has("scrap.md"));
    app.press("u").sees("3 files");
    assert_eq!(case.read("scrap.md"), "Worth keeping\n");
}

#[test]
fn a_dismissed_finding_and_a_sent_comment_keep_their_state() {
    let case = Case::restore("notes-sent");
    let app = open_review(&case);
    app.sees("F1 critical (dismissed)");
    app.sees("Default to zero");
}

#[test]
fn a_checkpoint_of_pi_that_was_declined_is_not_offered_again() {
    const CHECKPOINT: &str = ".pi-dev-output/pi-workflow/checkpoint.json";
    let case = Case::restore("pi-checkpoint");
    case.script(&[json!({"do": [{"say": "Here."}]})]);
    let mut app = App::open(&case);
    let screen = app.enter("Hello").until("the turn's end", |screen| {
        screen.contains("Here.") && !screen.contains("Esc stop")
    });
    assert_lacks(&screen, "Start fix");
    // An offer that comes while the user types is only counted at first.
    assert_lacks(&screen, "question waits");
    drop(app);
    case.write(CHECKPOINT, case.read(CHECKPOINT).replace("w1", "w2"));
    App::launch(&case, &[], 120, 40).sees("Start fix");
}

#[test]
fn a_providers_key_and_its_fetched_models_are_used() {
    let case = Case::restore("provider");
    case.sh("chmod 600 ../.config/devdeck/keys/proxy");
    let server = ModelServer::start(&case, &[json!({"role": "login", "key": KEY})]);
    case.user_config(&format!(
        "model = 'proxy/coder'\n[providers.proxy]\napi = 'openai'\nbase_url = '{}/v1'\n",
        server.url
    ));
    let list = "../.config/devdeck/models/proxy.json";
    case.write(
        list,
        case.read(list)
            .replace("http://127.0.0.1:8080", &server.url),
    );
    let mut app = App::open(&case);
    app.enter("/provider list").sees("key stored · 2 models");
    assert!(server.exchanges().is_empty());
    app.enter("Hello").sees("Done.");
    app.sees("%/8.0k");
}
