//! Committing from the app: the plan's pane, the passphrase, and a run's changes.

use crate::app_wizard::{open_fix, start};
use crate::commit::{history, hook, two_changes};
use crate::support::keys::*;
use crate::support::*;
use serde_json::json;

const RIGHT: &str = "\x1b[C";

#[test]
fn exactly_the_plan_as_the_user_left_it_is_applied_even_after_a_restart_and_a_failed_hook() {
    let project = two_changes();
    for file in ["extra", "skipped", ".env"] {
        project.write(file, file);
    }
    let mut app = App::open(&project);
    app.enter("Mend the sum").until("the turn's end", |screen| {
        screen.contains("(local) small") && !screen.contains("Esc")
    });
    assert_has(
        &app.enter("/git-commit").sees("› 1 fix: add"),
        "likely a secret",
    );
    assert_has(&project.prompts("committer")[0], "Mend the sum");
    app.press(DOWN).press(DOWN).sees("›   A extra");
    app.press(RIGHT).press(RIGHT).sees("3 No message yet");
    app.press("echore: extra").sees("3 chore: extra");
    app.press(ENTER)
        .press(UP)
        .press(UP)
        .press(UP)
        .press(UP)
        .sees("›   A skipped");
    app.press("x").until("it to be left out", |screen| {
        screen.find("Left out") < screen.find("skipped")
    });
    app.press(ESC).loses("Commit plan");
    app.press("/quit\r").exit_code();

    hook(
        &project,
        "commit-msg",
        "if grep -q extra $1; then echo Not today; exit 1; fi",
    );
    let mut app = App::open(&project);
    app.enter("/git-agent")
        .pick("commit ")
        .sees("3 chore: extra");
    project.write("notes.md", "Later");
    app.press(ENTER).sees("Not today");
    project.sh("rm .git/hooks/commit-msg");
    app.press(ENTER).sees("Commits made: 3");
    assert_eq!(
        history(&project),
        "fix: add M add.sh docs: notes A notes.md chore: extra A extra"
    );
    assert_eq!(
        (
            project.sh("git status --short").as_str(),
            project.prompts("committer").len()
        ),
        (" M notes.md\n?? .env\n?? skipped\n", 1)
    );
    app.enter("/git-agent undo").sees("Commits taken back: 3");
}

#[test]
fn the_app_steps_aside_for_a_passphrase_and_a_wrong_one_commits_nothing() {
    let project = two_changes();
    let signer = "#!/bin/sh\ncat >/dev/null; printf 'Passphrase: ' >/dev/tty; read typed </dev/tty; [ \"$typed\" = open ] || exit 1\n\
                  printf '\\n[GNUPG:] SIG_CREATED x\\n' >&2; printf -- '-----BEGIN PGP SIGNATURE-----\\nx\\n-----END PGP SIGNATURE-----\\n'";
    project.write("../signer", signer);
    project.sh(
        "chmod +x ../signer; git config commit.gpgsign true; git config gpg.program $PWD/../signer",
    );
    project.sh("git init -q --bare ../remote; git remote add origin ../remote");
    let mut app = App::open(&project);
    app.enter("/git-commit-push fix: all of it")
        .sees("1 fix: all of it");
    for (typed, then) in [
        ("wrong\r", "failed to sign"),
        ("\x03", "SIGINT"),
        ("open\r", "Pushed to origin/main"),
    ] {
        assert_eq!(history(&project), "");
        app.press(ENTER);
        until(
            || app.screen(),
            || {
                (!app.seen().parser.screen().alternate_screen()
                    && app.screen().trim_end().ends_with("Passphrase:"))
                .then_some(())
            },
        );
        app.press(typed).sees(then);
    }
    assert_has(
        &project.sh("git -C ../remote cat-file commit main"),
        "gpgsig",
    );
    assert_eq!(project.roles(), "");
}

#[test]
fn a_run_that_has_ended_offers_its_own_changes_and_credits_the_model_that_made_them() {
    let plan = json!({"groups": [{"files": ["add.sh"], "title": "fix: add"}]});
    let project = Project::with(&[
        json!({"role": "committer", "do": [{"say": plan.to_string()}]}),
        json!({"do": [{"edit": ["add.sh", FIXED]}]}),
    ]);
    project.write("mine", "x");
    let mut app = App::open(&project);
    start(open_fix(&mut app), "quick", "full-auto").sees("Ctrl+S commit");
    assert_lacks(&app.press("\x13").sees("1 fix: add"), "mine");
    app.press(ENTER).sees("Commits made: 1");
    assert_eq!(
        project.sh("git log -1 --format=%b; git status --short"),
        "Co-Authored-By: Small <noreply@models.git-agent.dev>\n\n?? mine\n"
    );
    assert_lacks(&app.press(TAB).sees("Summary"), "Ctrl+S");
}

#[test]
fn a_message_that_was_typed_is_saved_when_the_plan_is_left() {
    let project = Project::new();
    project.write("new", "new");
    let mut app = App::open(&project);
    app.enter("/git-commit").sees("Commit plan");
    app.press("e").enter("My words").sees("Enter commit");
    app.press(ESC).sees("Saved: .devdeck/output/conflicts/");
    assert_has(&project.sh("cat .devdeck/output/conflicts/*/*"), "My words");
}

#[test]
fn titles_follow_the_habit_of_the_repository() {
    for (titles, wanted) in [
        (
            "'Add a' 'cli: Mend b' 'fix: c' 'chore(deps): d' 'chore(deps): e'",
            "does not write Conventional",
        ),
        (
            "'feat(UI)!: a' 'fix: b' 'Merge c' 'Merge d'",
            "A title is a Conventional Commit",
        ),
    ] {
        let project = two_changes();
        project.sh(&format!(
            "for title in {titles}; do git commit -q --allow-empty --only -m \"$title\"; done"
        ));
        project.devdeck(&["commit", "--dry-run"]).exits(0);
        assert_has(&project.prompts("committer")[0], wanted);
    }
}
