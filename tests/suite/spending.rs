//! Budgets, rate limits and stalls.

use crate::support::*;
use nix::sys::signal::Signal;
use serde_json::json;

const TEN_TRIES: &str =
    "[[steps]]\nid = 'work'\nprompt = 'x'\ngates = ['check:test']\nmax_attempts = 10\n";

fn spender() -> Project {
    let project = Project::with(&[
        json!({"do": [{"unasked": "echo x >> notes"}, {"usage": [300, 0, 100, 0.4]}]}),
    ]);
    project.workflow("tries", TEN_TRIES);
    project
}

#[test]
fn no_turn_starts_once_the_budget_is_crossed() {
    let project = spender();
    project
        .devdeck(&["run", "tries", "--budget", "1"])
        .exits(3)
        .says("the budget of $1.00 is spent ($1.20)");
    assert_eq!(project.turns().len(), 3);
    project.devdeck(&["resume"]).exits(3);
    assert_eq!(project.turns().len(), 3);
    project.devdeck(&["resume", "--budget", "$2"]).exits(3);
    assert_eq!(project.turns().len(), 5);
    project.devdeck(&["resume", "--budget", "off"]).exits(1);
    project
        .devdeck(&["run", "tries", "--budget", "lots"])
        .exits(2)
        .says("write dollars as");
}

#[test]
fn a_budget_in_tokens_can_come_from_the_config() {
    let project = spender();
    project.write(
        ".devdeck/config.toml",
        "budget = '700 tokens'\n[commands]\ntest = 'false'\n",
    );
    project
        .devdeck(&["run", "tries"])
        .exits(3)
        .says("the budget of 700 tokens is spent (800 tokens)")
        .says("with a budget of 700 tokens");
}

#[test]
fn a_turn_that_crosses_the_budget_makes_no_further_call() {
    let project =
        Project::with(&[json!({"do": [{"usage": [1, 0, 1, 2.0]}, {"edit": ["add.sh", FIXED]}]})]);
    project
        .devdeck(&["run", "quick", "--prompt", "x", "--budget", "1"])
        .exits(3);
    assert_eq!(
        (
            project.read("add.sh"),
            &project.show()["steps"][0]["attempts"]
        ),
        (BROKEN.into(), &json!(0))
    );
}

#[test]
fn a_dollar_budget_says_which_agent_it_cannot_count() {
    let project = Project::new();
    project.command_agent("true");
    let said = project
        .devdeck(&["run", "quick", "--prompt", "x", "--budget", "1"])
        .stderr;
    assert!(said.starts_with("note: shell reports no cost"), "{said}");
    assert_eq!(said.matches("reports no cost").count(), 1);
    project.configure("");
    project
        .devdeck(&["run", "quick", "--prompt", "x", "--budget", "1"])
        .says("scripted reports no cost");
}

#[test]
fn a_rate_limit_is_waited_out_and_spends_no_attempt() {
    let project = Project::new();
    let once = project.aside("once");
    project.command_agent(&format!(
        "test -e {once:?} || {{ touch {once:?}; echo 'HTTP 429: try again in 1s' >&2; exit 1; }}; printf %s '{FIXED}' > add.sh"
    ));
    project
        .run("quick")
        .exits(0)
        .says("A quota or rate limit was hit");
    assert_eq!(project.show()["steps"][0]["attempts"], 1);

    project.command_agent("echo 'usage limit reached, try again in 2 hours' >&2; exit 1");
    let running = project.spawn(&["run", "quick", "--prompt", "x"]);
    until(
        || running.printed("err"),
        || {
            running
                .printed("err")
                .contains("Trying again in")
                .then_some(())
        },
    );
    running.signal(Signal::SIGINT);
    running.finish().exits(130);

    project.command_agent("echo 'usage limit reached, try again in 3 days' >&2; exit 1");
    project.devdeck(&["resume"]).exits(3).says("lasts too long");
}

#[test]
fn three_turns_with_the_same_tree_and_failure_stop_a_loop_and_progress_does_not() {
    let project = spender();
    project.devdeck(&["run", "tries"]).exits(1);
    assert_eq!(project.turns().len(), 10);

    let routed = "[[steps]]\nid = 'work'\nprompt = 'x'\nnext = 'test'\n[[steps]]\nid = 'test'\ngates = ['check:test']\n[[steps.fail_route]]\nmin_fails = 1\ntarget = 'work'\n";
    let reviewed = "[[steps]]\nid = 'work'\nprompt = 'x'\nreview = { max_rounds = 9 }\n";
    for (workflow, code) in [(TEN_TRIES, 1), (routed, 1), (reviewed, 4)] {
        let project = Project::with(&[
            json!({"role": "reviewer", "do": [{"say": CRITICAL_REVIEW}]}),
            json!({"do": [{"edit": ["notes", "same"]}]}),
        ]);
        project.write(
            ".devdeck/config.toml",
            "[commands]\ntest = 'echo $$ | tr 0-9 a-j > noise.log; echo took $$; false'\n",
        );
        project.workflow("tries", workflow);
        project
            .devdeck(&["run", "tries"])
            .exits(code)
            .says("stalled");
        assert_eq!(project.prompts("worker").len(), 3);
    }
}
