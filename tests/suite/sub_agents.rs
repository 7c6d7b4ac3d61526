//! Sub-agents as real child processes: through the router, under a driven agent, and on the Agents screen.

use crate::builtin_apis::builtin;
use crate::capabilities::calling;
use crate::safe_pauses::await_pause;
use crate::support::keys::*;
use crate::support::*;
use serde_json::{Value, json};

const SPAWN: &str = "parallel_agent.spawn_agent";
const CHECK: &str = "parallel_agent.check_agent_results";
const CONTROL: &str = "parallel_agent.control_agent";

fn tasks(names: &[&str], phase: &str) -> Value {
    json!({"tasks": names.iter().map(|name| json!({"id": name, "prompt": format!("Do {name}."), "phase": phase})).collect::<Vec<_>>()})
}

fn rule(name: &str, actions: Value) -> Value {
    json!({"when": format!("# Task\n\nDo {name}."), "do": actions})
}

fn all_results(router: &mut Router) -> String {
    router.call(CHECK, json!({"wait": true}))
}

#[test]
fn eight_go_in_two_waves_over_two_jobs_and_each_result_is_delivered_once() {
    let project = Project::new();
    let names = ["a", "b", "c", "d", "e", "f", "g", "h"];
    let go = project.aside("go");
    project.script(&names.map(|name| {
        rule(
            name,
            json!([{"say": "Chatter"}, {"bash": "cat add.sh"}, {"wait_for": go}, {"say": format!("Found {name}!")}]),
        )
    }));
    let mut router = Router::start(&project, "guarded");
    router.refuses(SPAWN, tasks(&["a"; 9], "plan"), "from 1 to 8");
    router.refuses(SPAWN, tasks(&["a"; 2], "plan"), "Two tasks have the id");
    for job in names.chunks(4) {
        router.call(SPAWN, tasks(job, "plan"));
    }
    project.await_prompt("sub-agent", 3);
    let states = router.call(CHECK, json!({}));
    assert_eq!(
        (
            states.matches(": running").count(),
            states.matches(": queued").count(),
            router.children()
        ),
        (4, 4, 4)
    );
    std::fs::write(go, "").unwrap();
    let told = all_results(&mut router) + &all_results(&mut router);
    assert_eq!(
        names.map(|name| told.matches(&format!("Found {name}!")).count()),
        [1; 8]
    );
    assert_lacks(&told, "Chatter");
    assert_has(
        &router.call("parallel_agent.read_agent_output", json!({"taskId": "c"})),
        "Chatter\n[bash cat add.sh]",
    );
}

#[test]
fn silence_a_crash_and_a_timeout_are_no_success_and_a_timeout_is_resumed_with_its_files() {
    let project = Project::with(&[
        rule(
            "silent",
            json!([{"say": "Let me look."}, {"bash": "cat add.sh"}]),
        ),
        rule("crash", json!([{"say": "All done!"}, {"exit": 0}])),
        rule(
            "slow",
            json!([{"edit": ["half", "Half"]}, {"say": "Got this far"}, {"hang": true}]),
        ),
        rule(
            "rest",
            json!([{"bash": "mv half whole"}, {"say": "Finished"}]),
        ),
    ]);
    let mut router = Router::start(&project, "guarded");
    router.call(SPAWN, tasks(&["silent", "crash"], "plan"));
    let told = all_results(&mut router);
    for text in ["## silent (job-1): incomplete", "## crash (job-1): failed"] {
        assert_has(&told, text);
    }
    router.call(
        SPAWN,
        json!({"tasks": [{"id": "slow", "prompt": "Do slow."}], "timeout": 4}),
    );
    let told = all_results(&mut router);
    assert_has(&told, "## slow (job-2): timed_out");
    let save = told.split("saveId: ").nth(1).unwrap().to_owned();
    drop(router);

    let mut router = Router::start(&project, "guarded");
    router.refuses(
        SPAWN,
        json!({"tasks": [{"prompt": "Do rest.", "resumeFrom": "../agent"}]}),
        "there is no such save",
    );
    router.call(
        SPAWN,
        json!({"tasks": [{"id": "rest", "prompt": "Do rest.", "resumeFrom": save}]}),
    );
    assert_has(&all_results(&mut router), "+Half");
    assert_has(project.prompts("sub-agent").last().unwrap(), "Got this far");
    router.call(CONTROL, json!({"action": "apply", "taskId": "rest"}));
    assert_eq!(
        project.sh("git status --short; cat whole"),
        "?? whole\nHalf"
    );
}

#[test]
fn writers_work_apart_on_the_users_edits_and_a_conflict_is_named_and_changes_nothing() {
    let project = Project::with(&[
        rule(
            "one",
            json!([{"edit": ["add.sh", FIXED]}, {"bash": "cat draft > copy"}, {"say": "One"}]),
        ),
        rule(
            "two",
            json!([{"edit": ["add.sh", POLISHED]}, {"edit": ["extra", "x"]}, {"edit": ["a.log", "Log"]}, {"say": "Two"}]),
        ),
    ]);
    project.write("draft", "Mine");
    project.write(".git/info/exclude", "*.log");
    let mut router = Router::start(&project, "guarded");
    router.call(SPAWN, tasks(&["one", "two"], "work"));
    let told = all_results(&mut router);
    for text in [
        "+Mine",
        "+  echo $(($1 + $2))",
        "Another sub-agent also changed: add.sh",
    ] {
        assert_has(&told, text);
    }
    assert_eq!(
        project.sh("git status --short; git branch; git worktree list | wc -l"),
        "?? draft\n* main\n1\n"
    );
    assert_eq!(project.sh("cat .devdeck/output/agents/*/a.log"), "Log");
    router.call(CONTROL, json!({"action": "apply", "taskId": "one"}));
    router.refuses(
        CONTROL,
        json!({"action": "apply", "taskId": "two"}),
        "conflict: add.sh",
    );
    assert!(project.read("add.sh") == FIXED && !project.has("extra"));
    project.devdeck(&["rewind", "--undo", "--yes"]).exits(0);
    assert_eq!(project.sh("git status --short"), "?? draft\n");
    project
        .devdeck(&["clean", "--older-than", "0"])
        .exits(0)
        .says("never applied. Do two.")
        .says("never applied. Do one.");
}

#[test]
fn a_child_cannot_spawn_or_outdo_its_parent_and_its_result_follows_the_parents_turn_once() {
    let update = calling(
        "parallel_agent.update_agent_task",
        json!({"status": "blocked"}),
    );
    let write = json!({"calls": [["write", {"path": "made", "content": "x"}]]});
    let (project, server) = builtin(&[
        json!({"when": "have ended", "replies": [calling(CHECK, json!({})), {"say": PLAN}]}),
        json!({"when": "Do look.", "replies": [calling(SPAWN, tasks(&["deeper"], "plan")), write, update, {"say": "Could not."}]}),
        json!({"replies": [calling(SPAWN, tasks(&["write"], "work")), calling(SPAWN, tasks(&["look"], "plan")), {"say": "Waiting."}]}),
    ]);
    project.workflow("w", "[[steps]]\nid = 'a'\nrole = 'planner'");
    project
        .run("w")
        .exits(0)
        .says("Refused spawn_agent")
        .says("sub-agent look: blocked");
    assert_has(
        &json!(server.requests()).to_string(),
        "A sub-agent cannot start",
    );
    let last = server.requests().pop().unwrap().to_string();
    assert!(
        last.matches("Could not.").count() == 1 && !project.has("made"),
        "{last}"
    );
    assert_eq!(project.show()["usage"]["output"], server.total("output"));
}

#[test]
fn what_the_user_writes_while_the_parent_waits_is_neither_rewound_nor_committed() {
    let (project, server) = builtin(&[]);
    let write = json!({"calls": [["write", {"path": "made", "content": "agent\n"}]]});
    let spawn = calling(SPAWN, tasks(&["look"], "plan"));
    server.script(&[
        json!({"when": "Do look.", "replies": [{"wait_for": project.root.join("../go"), "say": "Seen."}]}),
        json!({"replies": [write, spawn, calling(CHECK, json!({"wait": true})), {"say": "Done."}]}),
    ]);
    project.workflow("one", "[[steps]]\nid = 'one'\nprompt = 'x'\n");
    let running = project.spawn(&["run", "one", "--prompt", "x"]);
    await_pause(&project, "agent");
    let is_waiting = || server.requests().len() == 4;
    until(|| "the wait".into(), || is_waiting().then_some(()));
    project.write("notes", "mine");
    project.write("../go", "");
    running.finish().exits(0);
    let committed = project.devdeck(&["commit", "--run", "-m", "Work"]).exits(0);
    committed.says("are not committed: notes");
    project.devdeck(&["rewind", "one", "--yes"]).exits(0);
    assert_has(&project.sh("git status --short"), "?? notes");
}

#[test]
fn children_share_the_runs_budget_and_none_starts_once_it_is_spent() {
    let spawn = json!({"tasks": (0..8).map(|_| json!({"prompt": "Spend", "agent": "scripted", "phase": "plan"})).collect::<Vec<_>>()});
    let (project, _server) = builtin(&[json!({"replies": [calling(SPAWN, spawn)]})]);
    let agent = format!(
        "\n[agents.scripted]\ncommand = [{:?}, 'agent', {:?}]",
        scripted(),
        project.aside("agent.json")
    );
    project.user_config(&(project.read("../.config/devdeck/config.toml") + &agent));
    project.script(&[json!({"do": [{"usage": [10, 0, 10, 0.4]}, {"say": "Spent"}]})]);
    project.workflow("w", "[[steps]]\nid = 'a'\nprompt = 'Go'");
    project
        .devdeck(&["run", "w", "--prompt", "Go", "--budget", "1"])
        .exits(3)
        .says("sub-agent task-8: stopped");
    assert!(project.turns().len() <= 6 && project.show()["usage"]["cost"].as_f64().unwrap() > 1.0);
}

#[test]
fn the_agents_screen_shows_steers_and_stops_them() {
    let (project, server) = builtin(&[]);
    let milestone = calling(
        "parallel_agent.update_agent_task",
        json!({"currentStep": "Reading add.sh", "progress": 40}),
    );
    let pause = json!({"say": "Looking closely", "wait_for": project.aside("go")});
    server.script(&[
        json!({"when": "have ended", "replies": [{"say": "All heard."}]}),
        json!({"when": "Be brief", "replies": [{"say": "Briefly done"}]}),
        json!({"when": "# Task", "replies": [milestone, pause]}),
        json!({"replies": [calling(SPAWN, tasks(&["first", "second", "third"], "plan")), {"say": "Waiting."}]}),
    ]);
    let mut app = App::open(&project);
    app.enter("Split it").sees("Sub-agents at work: 3");
    app.press(TAB)
        .press(TAB)
        .press(TAB)
        .until("three milestones", |screen| {
            screen.matches("· Reading add.sh").count() == 3
        });
    for text in ["40%", "$0.0", "local/coder"] {
        assert_has(&app.sees("Looking closely"), text);
    }
    app.enter("Be brief").press(DOWN).sees("Steer second");
    app.press(ESC).sees("Press Esc again");
    app.press(ESC).sees("2 of 3 not ended");
    app.enter("/subagent-stop third").sees("1 of 3 not ended");
    std::fs::write(project.aside("go"), "").unwrap();
    app.sees("completed");
    app.press(TAB).press(TAB).sees("All heard.");
    let last = server.requests().pop().unwrap().to_string();
    for text in [
        "Briefly done",
        "second (job-1): killed",
        "third (job-1): killed",
    ] {
        assert_has(&last, text);
    }
}

#[test]
fn a_result_whose_prompt_failed_comes_with_the_next_and_a_late_message_adds_to_the_conclusion() {
    let (project, server) = builtin(&[
        json!({"when": "Again", "replies": [{"say": "Heard."}]}),
        json!({"when": "have ended", "replies": [{"status": 400, "say": "Bad request"}]}),
        json!({"when": "# Task", "replies": [{"say": "Found it!"}]}),
        json!({"replies": [calling(SPAWN, tasks(&["look"], "plan"))]}),
    ]);
    let mut app = App::open(&project);
    app.enter("Split it").until("the failure", |screen| {
        screen.contains("Bad request") && !screen.contains("Esc")
    });
    app.enter("Again").sees("Heard.");
    assert_eq!(
        server
            .requests()
            .pop()
            .unwrap()
            .to_string()
            .matches("Found it!")
            .count(),
        1
    );

    let project = Project::new();
    project.script(&[
        rule(
            "a",
            json!([{"wait_for": project.aside("go")}, {"say": "Findings"}]),
        ),
        json!({"do": [{"say": "Also this"}]}),
    ]);
    let mut router = Router::start(&project, "guarded");
    router.call(SPAWN, tasks(&["a"], "plan"));
    project.await_prompt("sub-agent", 0);
    router.call(
        "parallel_agent.send_agent_message",
        json!({"to": "a", "payload": "And?"}),
    );
    std::fs::write(project.aside("go"), "").unwrap();
    assert_has(&all_results(&mut router), "Findings\n\nAlso this");
}

#[test]
fn all_that_stays_in_a_writers_worktree_is_named() {
    let script = "echo 1 > made; echo 1 > a.db; yes | head -c 6000000 > large";
    let project = Project::with(&[rule("one", json!([{"unasked": script}, {"say": "One"}]))]);
    project.write(".git/info/exclude", "*.db");
    let mut router = Router::start(&project, "guarded");
    router.call(SPAWN, tasks(&["one"], "work"));
    assert_has(&all_results(&mut router), ": a.db, large.");
    router.call(CONTROL, json!({"action": "apply", "taskId": "one"}));
    let cleaned = project.devdeck(&["clean", "--older-than", "0"]);
    cleaned.says("may have files that are nowhere else");
}

#[test]
fn a_writer_that_drops_the_ignore_rules_brings_no_ignored_file_into_its_diff_or_a_ref() {
    let project = Project::with(&[rule(
        "one",
        json!([{"unasked": "echo other > .gitignore; git add -f ."}, {"say": "One"}]),
    )]);
    project.commit(".gitignore", "local.py\n");
    project.write("local.py", "mine\n");
    let mut router = Router::start(&project, "guarded");
    router.call(SPAWN, tasks(&["one"], "work"));
    let told = all_results(&mut router);
    assert_has(&told, "+other");
    assert_lacks(&told, "+mine");
    assert_lacks(&project.sh("git rev-list --objects --all"), "local.py");
}

#[test]
fn an_ignored_file_in_a_folder_that_a_writer_moves_reaches_no_diff_or_ref() {
    let project = Project::with(&[rule(
        "one",
        json!([{"unasked": "git mv src lib"}, {"say": "One"}]),
    )]);
    project.commit("src/a.py", "shared\n");
    project.commit(".gitignore", "src/local_settings.py\n");
    project.write("src/local_settings.py", "mine\n");
    let mut router = Router::start(&project, "guarded");
    router.call(SPAWN, tasks(&["one"], "work"));
    let told = all_results(&mut router);
    assert_has(&told, "lib/a.py");
    assert_has(&told, "is kept as");
    assert_lacks(&told, "+mine");
    assert_lacks(
        &project.sh("git rev-list --objects --all"),
        "local_settings",
    );
}
