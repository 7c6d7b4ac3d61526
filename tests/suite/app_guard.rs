//! The guard in the app: phases, the approval dialog, `auto`'s countdown and the Work Contract.

use crate::builtin_apis::{assert_extends, builtin};
use crate::guard::{audit, bash, verdict};
use crate::support::keys::*;
use crate::support::*;
use serde_json::json;

#[test]
fn each_phase_holds_and_shows_in_the_hud_and_the_prompts_prefix_stays() {
    let (project, server) =
        builtin(&[json!({"replies": [bash("cat add.sh"), bash("touch made"), {"say": "Over."}]})]);
    let mut app = App::open(&project);
    for (phase, turns) in [("CHAT", 1), ("PLAN", 2), ("WORK · GUARDED", 3)] {
        assert!(!project.has("made"));
        app.enter(&format!("/{}", phase[..4].to_lowercase()))
            .sees(phase);
        app.enter("Go").until("the turn's end", |screen| {
            screen.matches("Over.").count() == turns && !screen.contains("Esc")
        });
        if turns < 3 {
            app.sees("blocked: bash touch made");
        }
    }
    assert!(project.has("made"));
    app.loses("blocked: bash touch made");
    let decisions: Vec<_> = audit(&project)
        .iter()
        .map(|entry| entry["decision"].clone())
        .collect();
    assert_eq!(
        decisions,
        ["deny", "deny", "allow", "deny", "allow", "allow"]
    );
    for pair in server.requests().windows(2) {
        assert_extends(&pair[1], &pair[0]);
    }
    app.enter("/plan").sees("PLAN");
    app.press("/quit\r").exit_code();
    App::launch(&project, &["--continue"], 120, 40).sees("PLAN");
}

#[test]
fn always_saves_the_rule_that_it_shows_until_it_is_removed() {
    let project = Project::with(&[
        json!({"when": "First", "do": [{"bash": "git status && rm -f a"}, {"bash": "sh -c 'rm -f a'"}, {"say": "Both ran."}]}),
        json!({"when": "Other", "do": [{"bash": "rm -f b"}]}),
    ]);
    let mut app = App::open(&project);
    let screen = app.enter("First").sees("Always saves:");
    for text in [
        "git status && rm -f a",
        "scripted wants to run",
        "can destroy work",
    ] {
        assert_has(&screen, text);
    }
    app.pick("Always allow").sees("Both ran.");
    drop(app);
    let mut app = App::open(&project);
    app.enter("First again").sees("Both ran.");
    app.enter("Other")
        .pick("Refuse")
        .sees("The user refused it");
    assert_lacks(&app.loses("Esc"), "blocked: ");
    app.enter("/permissions")
        .pick("rm -f a")
        .sees("Nothing is allowed for good");
    app.enter("First once more").sees("Allow once");
}

#[test]
fn always_offers_a_prefix_that_allows_other_arguments_and_no_other_subcommand() {
    let turn = |when: &str, command: &str| json!({"when": when, "do": [{"bash": command}, {"say": format!("{when} is over.")}]});
    let project = Project::with(&[
        turn("First", "tracker issue view 12"),
        turn("Second", "tracker issue view --comments 13"),
        turn("Third", "tracker issue close 13"),
        turn("Fourth", "tracker issue view 13 --force"),
    ]);
    let mut app = App::open(&project);
    app.enter("First")
        .pick("Always allow [prefix] tracker issue view  ")
        .sees("First is over.");
    app.loses("Esc");
    app.enter("Second").sees("Second is over.");
    app.loses("Esc");
    app.enter("Third").sees("[prefix] tracker issue close");
    app.pick("Refuse").sees("Refused bash tracker issue close");
    app.loses("Esc");
    assert_lacks(&app.enter("Fourth").sees("Allow once"), "[prefix]");
    app.pick("Refuse").sees("Refused bash tracker issue view");
    app.loses("Esc");
    app.enter("/permissions")
        .pick("[prefix] tracker issue view")
        .sees("Nothing is allowed for good");
}

#[test]
fn an_edited_command_is_checked_again_and_an_approval_lifts_the_sandbox() {
    let (project, server) = builtin(&[json!({"replies": [bash("rm add.sh"), {"say": "Over."}]})]);
    let mut app = App::open(&project);
    app.enter("Go").pick("Edit it").sees("› rm add.sh");
    let screen = app
        .press("\x15")
        .enter("touch .git/x")
        .sees("decides what git");
    assert_lacks(&screen, "Allow once");
    app.pick("Edit it").sees("› touch .git/x");
    app.press("\x15")
        .enter("touch ../outside")
        .sees("reaches outside");
    app.pick("Allow once").sees("Over.");
    assert_eq!(
        ["add.sh", ".git/x", "../outside"].map(|path| project.has(path)),
        [true, false, true]
    );
    assert_has(&server.requests()[1].to_string(), "touch ../outside");
}

#[test]
fn the_user_overrides_the_judge_during_a_countdown_that_a_key_extends() {
    let (project, _server) = builtin(&[
        verdict(
            "rm",
            json!({"say": r#"{"allow": false, "reason": "It is needed."}"#}),
        ),
        json!({"replies": [bash("rm add.sh"), {"say": "Over."}]}),
    ]);
    let mut app = App::open(&project);
    app.enter("/auto").sees("WORK · AUTO");
    app.enter("/auto_add_prmt Spare the logs")
        .sees("Saved for the judging model");
    assert_has(&app.enter("Go").sees("refused in"), "It is needed.");
    app.press(DOWN).sees("refused in 6");
    app.pick("Override").sees("Over.");
    assert!(!project.has("add.sh"));
    assert_has(
        &project.read("../.config/devdeck/config.toml"),
        "Spare the logs",
    );
    app.enter("/auto_stop").sees("WORK · GUARDED");
}

#[test]
fn a_contract_is_edited_and_accepted_and_devdeck_runs_its_commands() {
    let contract = json!({"objective": "Make add add", "scope": ["add.sh"], "commands": ["sh test.sh"], "steps": ["Flip the sign", "Tidy"]});
    let project = Project::with(&[
        json!({"when": "these failed", "do": [{"edit": ["add.sh", FIXED]}, {"say": "STEP 2 DONE: tidy\n"}]}),
        json!({"when": "has accepted", "do": [{"say": "STEP 1 DONE: trust me\n"}]}),
        json!({"when": "Once more", "do": [{"bash": "cat add.sh"}, {"bash": "cat test.sh"}, {"say": "STEP 1 DONE: a plus\nSTEP 3 DONE: read"}]}),
        json!({"do": [{"say": format!("```json\n{contract}\n```")}]}),
    ]);
    let mut app = App::open(&project);
    app.enter("/plan").sees("PLAN");
    app.enter("Mend it").pick("Decline").sees("is declined");
    app.loses("Esc");
    app.enter("Again").pick("Edit it").sees("› Objective");
    app.press("3. Delete the notes").sees("3. Delete the notes");
    app.press(ENTER).sees("Step 3 says \"delete\"");
    let screen = app.pick("Accept").until("the gate to hold", |screen| {
        screen.contains("✓ $ sh test.sh") && !screen.contains("Esc")
    });
    for text in ["WORK · GUARDED", "no evidence", "✓ Tidy"] {
        assert_has(&screen, text);
    }
    let prompts = project.prompts("main");
    assert_has(&prompts[2], "3. Delete the notes");
    assert_has(&prompts[3], "add 2 3 gave -1");
    assert_lacks(&prompts.concat(), "is declined");
    app.enter("/security-review").sees("Step 3 says");
    app.enter("Once more").loses("Flip the sign ");
    app.loses("✓ Make add add");
    app.enter("/plan-cancel").sees("There is no plan");
}

#[test]
fn a_contract_that_writes_a_protected_path_cannot_be_accepted() {
    let contract = json!({"objective": "Mark", "scope": ["a"], "commands": ["touch .git/x"], "steps": ["One"]});
    let project = Project::with(&[json!({"do": [{"say": contract.to_string()}]})]);
    let mut app = App::launch(&project, &[], 80, 24);
    app.sees("F1 help");
    let screen = app.enter("/plan Go").sees("› 1. Edit it");
    assert_has(&screen, ".git/x decides what git");
    assert_lacks(&screen, ". Accept");
}
