//! Choosing agents, providers, models and thinking levels in the app, and the demo.

use crate::builtin_apis::{KEY, builtin, builtin_with};
use crate::support::keys::*;
use crate::support::*;
use serde_json::{Value, json};

const CONFIG: &str = "../.config/devdeck/config.toml";

fn asked(server: &ModelServer) -> Value {
    let request = server.requests().pop().unwrap();
    json!([request["model"], request["reasoning_effort"]])
}

/// Sends a message, and waits for the end of the reply to it.
fn talk(app: &mut App, server: &ModelServer, message: &str) {
    app.enter(message);
    until(
        || format!("a request with {message}"),
        || {
            json!(server.requests())
                .to_string()
                .contains(message)
                .then_some(())
        },
    );
    app.until("the reply", |screen| {
        screen.rsplit(message).next().unwrap().contains("Done.") && !screen.contains("Working")
    });
}

fn listing() -> Value {
    json!({"role": "list", "models": {"data": [{"id": "coder", "meta": {"n_ctx": 8000}}, {"id": "large"}]}})
}

#[test]
fn model_switches_in_mid_conversation_and_saving_keeps_the_users_layout() {
    let (project, server) = builtin_with("openai", "[providers.local.models.large]", &[]);
    let written = format!(
        "\u{feff}# Mine\n{}\n# The end\n",
        project
            .read(CONFIG)
            .replace("model = 'local/coder'", "model   =  'local/coder'  # why")
    )
    .replace('\n', "\r\n");
    project.write(CONFIG, &written);
    let mut app = App::open(&project);
    talk(&mut app, &server, "First words");
    app.enter("/model")
        .pick("local/large")
        .sees("(local) large");
    app.sees("Saved.");
    talk(&mut app, &server, "Second words");
    assert_eq!(asked(&server), json!(["large", null]));
    assert_has(&server.requests()[1].to_string(), "First words");
    assert_eq!(
        project.read(CONFIG),
        written.replace("'local/coder'", "\"local/large\"")
    );

    app.enter("/model nowhere/x").sees("no provider named");
    assert_lacks(&project.read(CONFIG), "nowhere");
    app.enter("/model cod").sees("(local) coder");
}

#[test]
fn model_works_for_another_acp_agent_too() {
    let project = Project::with(&[json!({"do": [{"say": "Here."}]})]);
    let mut app = App::open(&project);
    app.enter("/model large").sees("Saved.");
    app.enter("/thinklev high")
        .sees("It has no thinking level to set");
    app.enter("Hello").sees("Here.");
    assert_eq!(project.turns()[0]["model"], "local/large");
}

#[test]
fn thinking_is_saved_at_the_chosen_scope_and_the_hud_shows_what_was_applied() {
    let (project, server) = builtin_with(
        "openai",
        "[providers.local.models.plain]\nthinking_levels = ['low', 'high']",
        &[],
    );
    let mut app = App::open(&project);
    app.enter("/thinklev")
        .pick("xhigh")
        .pick("For local/coder")
        .sees("coder • xhigh");
    app.sees("Saved.");
    app.enter("/thinklev max all")
        .sees("a narrower setting takes over");
    app.enter("/thinklev minimal session")
        .sees("This holds until");
    talk(&mut app, &server, "First words");
    assert_eq!(asked(&server), json!(["coder", "minimal"]));
    drop(app);

    let mut app = App::open(&project);
    talk(&mut app, &server, "Second words");
    assert_eq!(asked(&server), json!(["coder", "xhigh"]));
    assert_has(
        &app.enter("/model plain")
            .sees("the nearest that it has to max"),
        "plain • high",
    );
    talk(&mut app, &server, "Third words");
    assert_eq!(asked(&server), json!(["plain", "high"]));
    app.enter("/thinklev lots").sees("off, minimal, low");
}

#[test]
fn tiers_are_filled_chosen_and_emptied() {
    let (project, server) = builtin(&[]);
    let mut app = App::open(&project);
    app.enter("/tier L0").sees("the tier L0 has no model");
    app.enter("/tier-add l0 anthropic/other")
        .sees("L0: anthropic/other.");
    app.enter("/tier-add L0 local small --thinking low")
        .sees("L0: anthropic/other, local/small. Thinking is low.");
    app.enter("/tier").pick("L0 fast").sees("small • low");
    app.enter("/tier-set-thinking L0 medium")
        .sees("small • medium");
    talk(&mut app, &server, "First words");
    assert_eq!(asked(&server), json!(["small", "medium"]));
    assert_has(&project.read(CONFIG), "tier = \"L0\"");
    app.enter("/tier-remove L0 anthropic/other")
        .sees("L0: local/small.");
    app.enter("/tier-remove L0").sees("(local) coder");
    project.devdeck(&["validate"]).exits(0);
}

#[test]
fn the_first_run_offers_what_it_finds_and_contacts_only_what_is_picked() {
    let mut project = Project::new();
    let server = ModelServer::start(&project, &[listing()]);
    project.sh(&format!("rm {CONFIG}"));
    project.install("opencode", &which::which("touch").unwrap());
    project.env.push(("DEEPSEEK_API_KEY".into(), KEY.into()));
    let mut app = App::open(&project);
    let screen = app.sees("Which coding agent");
    for offer in [
        "1. opencode",
        "with deepseek  key in DEEPSEEK_API_KEY",
        "a local server",
        "the demo",
    ] {
        assert_has(&screen, offer);
    }
    assert_lacks(&screen, "anthropic");
    app.pick("a local server")
        .press(server.url.trim_start_matches("http://"))
        .sees("› 127.0.0.1:");
    assert!(server.exchanges().is_empty());
    app.press(ENTER).pick("coder").sees("Saved.");
    talk(&mut app, &server, "First words");
    app.sees("%/8.0k");
    assert_lacks(&json!(server.exchanges()).to_string(), KEY);
    assert_eq!(app.press("/quit\r").exit_code(), 0);
    assert_lacks(
        &App::open(&project).sees("· (local) coder"),
        "Which coding agent",
    );
}

#[test]
fn a_server_with_no_model_yet_is_asked_again_once_it_has_one() {
    for none in [json!(null), json!([])] {
        let project = Project::new();
        let empty = json!({"role": "list", "models": {"object": "list", "data": none}});
        let server = ModelServer::start(&project, &[empty]);
        project.sh(&format!("rm {CONFIG}"));
        let mut app = App::open(&project);
        app.pick("a local server")
            .enter(&server.url)
            .sees("has no model yet");
        server.script(&[listing()]);
        app.press(ENTER).pick("coder").sees("Saved.");
    }
}

#[test]
fn a_provider_is_added_with_a_hidden_key_then_listed_tested_and_removed() {
    let project = Project::new();
    let server = ModelServer::start(&project, &[json!({"role": "login", "key": KEY}), listing()]);
    let mut app = App::open(&project);
    app.enter("/provider")
        .pick("Add a provider")
        .pick("Another, by its address")
        .enter(&server.url);
    app.pick(". anthropic").pick("Another name").enter("proxy");
    app.pick("Paste the key").paste(KEY).sees("••••");
    app.press(ENTER)
        .pick("2. No")
        .enter("/provider list")
        .sees("key stored · 2 models");
    app.enter("/provider models proxy")
        .sees("has 2 models: coder, large");
    app.enter("/provider test proxy")
        .pick("large")
        .sees("proxy/large answers");
    assert_lacks(&String::from_utf8_lossy(&app.seen().bytes), &KEY[..10]);
    assert_eq!(
        project.sh(&format!("grep -rl {KEY} ..")),
        "../.config/devdeck/keys/proxy\n"
    );
    assert_has(
        &project.read(CONFIG),
        "[providers.proxy]\napi = \"anthropic\"",
    );

    app.enter("/provider remove proxy")
        .pick("Remove it")
        .sees("Removed the provider");
    project.sh(&format!("! grep -r -e proxy -e {KEY} ../.config"));
}

#[test]
fn context_shows_the_window_and_the_cost_by_role() {
    let (project, server) =
        builtin(&[json!({"replies": [{"say": "Done.", "input": 20_000, "cached": 15_000}]})]);
    let mut app = App::open(&project);
    talk(&mut app, &server, "First words");
    let page = app
        .enter("/context")
        .sees("Time to first token")
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    for wanted in [
        "main · local/coder",
        "System prompt ~",
        "Tools ~",
        "Skills 0",
        "In all 20k 20.1%",
        "Free, of 100k 80k",
        "75.0% latest",
        "main ↑5.0k ↓50 R15k $0.020",
    ] {
        assert_has(&page, wanted);
    }
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn continue_reopens_the_last_chat_for_the_user_and_the_model_and_new_leaves_it() {
    let (project, server) = builtin(&[]);
    let mut app = App::open(&project);
    talk(&mut app, &server, "First words");
    app.press("/quit\r").exit_code();
    let mut app = App::launch(&project, &["--continue"], 120, 40);
    assert_has(&app.sees("Done."), "› First words");
    talk(&mut app, &server, "Second words");
    crate::builtin_apis::assert_extends(&server.requests()[1], &server.requests()[0]);
    app.enter("/compact").sees("Compacted from about");
    app.loses("Working");
    app.enter("/new").loses("First words");
    talk(&mut app, &server, "Third words");
    assert_eq!(
        server.requests()[3]["messages"].as_array().unwrap().len(),
        2
    );
}

#[test]
fn the_demo_plays_a_grill_a_failed_gate_and_a_finding_and_touches_nothing_of_the_users() {
    let project = Project::new();
    project.install("sed", &which::which("sed").unwrap());
    project.sh(&format!("rm {CONFIG}"));
    let mut app = App::open(&project);
    app.pick("Show me the demo").sees("Press Enter");
    let pages = [
        "Grill me",
        "question 1/2",
        "question 2/2",
        "2 of 2 answered",
        "This fails before",
        "This is the plan",
        "Digits are lost",
        "Start Docs?",
    ];
    for page in pages {
        assert_has(
            &app.press(ENTER).until(page, |screen| {
                screen.contains(page)
                    && (screen.contains("1-9 choose") || screen.contains("Enter start"))
            }),
            "DEMO · recorded replies",
        );
    }
    let summary = app.press(ENTER).sees("Changed files");
    for wanted in [
        ": passed",
        "✗ sh test.sh",
        "1 critical",
        "DEMO · recorded replies",
    ] {
        assert_has(&summary, wanted);
    }
    app.press("\x13").sees("2 docs: say what a slug keeps");
    app.press(ENTER).sees("Commits made: 2");
    assert_lacks(&app.enter("/context").sees("Free, of ?"), "▒▒");
    app.press(ESC).loses("Free, of ?");
    app.enter("/provider list").sees("recorded · no key");
    assert_eq!(app.press("/quit\r").exit_code(), 0);
    assert!(
        project.aside("tmp").read_dir().unwrap().next().is_none()
            && !project.has(CONFIG)
            && !project.has("../.cache")
    );
    assert_eq!(project.sh("git status --porcelain"), "");
}

#[test]
fn the_review_screen_hides_a_known_key() {
    let edit = json!([["edit", {"path": "cfg.txt", "old_text": "X=1", "new_text": "X=2"}]]);
    let (project, _server) = builtin(&[json!({"replies": [{"calls": edit}]})]);
    project.write("cfg.txt", format!("K={KEY}\nX=1\n"));
    project.write(".devdeck/config.toml", "[commands]\ntest = 'true'");
    project.sh("git add -A && git commit -qm key");
    project.run("quick").exits(0);
    let mut app = App::open(&project);
    app.press(TAB).sees("Changed files");
    assert_has(&app.press(TAB).sees("+ X=2"), "K=[hidden secret]");
    assert_lacks(&String::from_utf8_lossy(&app.seen().bytes), KEY);
}

#[test]
fn a_key_file_that_holds_more_than_the_key_is_refused_by_name() {
    let (mut project, server) = builtin(&[]);
    project.env.pop();
    let store = |text: String| {
        project.write("../.config/devdeck/keys/local", text);
        project.sh("chmod 600 ../.config/devdeck/keys/local");
    };
    for text in [
        "LOCAL_KEY=@",
        "export LOCAL_KEY=@\n",
        "\"@\"",
        "'@'",
        "# mine\n@",
    ] {
        store(text.replace('@', KEY));
        let ran = project
            .run("quick")
            .exits(2)
            .says("devdeck/keys/local")
            .says("more than a key");
        assert_lacks(&(ran.stdout + &ran.stderr), KEY);
    }
    assert!(server.exchanges().is_empty());
    store("c2VjcmV0c2VjcmV0MQ==\n".into());
    project.devdeck(&["doctor"]).exits(0);
}

#[test]
fn a_key_in_the_wrong_place_is_neither_repeated_nor_saved() {
    let (project, _server) = builtin(&[]);
    let before = project.read(CONFIG);
    let mut app = App::open(&project);
    for command in [
        "/model ",
        "/model local/",
        "/provider add ",
        "/tier-add L0 local/",
    ] {
        assert_lacks(
            &app.enter(&format!("{command}{KEY}"))
                .sees("holds an API key"),
            KEY,
        );
        app.enter("/new").loses("holds an API key");
    }
    app.enter("/model")
        .pick("Type a name")
        .enter(&format!("local/{KEY}"));
    assert_lacks(&app.sees("holds an API key"), KEY);
    assert_eq!(project.read(CONFIG), before);

    project.write(
        CONFIG,
        before.replace("LOCAL_KEY", "gsk_inline0123456789abcdefXYZ"),
    );
    let ran = project.devdeck(&["doctor"]).exits(2);
    assert_has(&ran.stdout, "and not the key");
    assert_lacks(&(ran.stdout + &ran.stderr), "gsk_inline");
}

#[test]
fn model_chooses_the_first_model_when_setup_was_left_without_one() {
    let project = Project::new();
    let server = ModelServer::start(&project, &[listing()]);
    project.sh(&format!("rm {CONFIG}"));
    let mut app = App::open(&project);
    app.pick("a local server")
        .enter(&server.url)
        .sees("Which model?");
    app.press(ESC).sees("No model is chosen yet");
    app.enter("/model").pick("local/large").sees("Saved.");
    drop(app);

    project.user_config(&format!(
        "[providers.local]\nbase_url = '{}/v1'",
        server.url
    ));
    let mut app = App::open(&project);
    app.enter("/model local/coder").sees("Saved.");
    talk(&mut app, &server, "First words");
    assert_eq!(asked(&server), json!(["coder", null]));
}

#[test]
fn changing_tiers_leaves_each_comment_in_its_place() {
    let (project, _server) = builtin(&[]);
    let tiers = "[tiers.L1]\nmodels = [ # in order\n  'local/a', # cheap\n  # the fallback\n  'local/b' # slow\n]\n";
    let mut expected = project
        .read(CONFIG)
        .replace("[providers.local]", "tier='L1' # why\n[providers.local]")
        + tiers;
    project.write(CONFIG, &expected);
    let mut app = App::open(&project);
    for (command, said, old, new) in [
        (
            "/tier-add L1 local/c",
            "local/b, local/c.",
            "'local/b' # slow\n",
            "'local/b', # slow\n  \"local/c\"\n",
        ),
        (
            "/tier-remove L1 local/a",
            "L1: local/b, local/c.",
            "  'local/a', # cheap\n",
            "",
        ),
        (
            "/tier-remove L1 local/c",
            "L1: local/b.",
            ", # slow\n  \"local/c\"\n",
            " # slow\n",
        ),
        (
            "/model local/coder",
            "The tier L1 is switched off",
            "'local/coder'\ntier=",
            "\"local/coder\"\n# tier = ",
        ),
    ] {
        app.enter(command).sees(said);
        expected = expected.replace(old, new);
        assert_eq!(project.read(CONFIG), expected);
    }
    app.enter("/tier-remove L0 x").sees("the tier is empty");
    drop(app);

    project.write(CONFIG, format!("# Mine\ntier = 'L1' # why\n{tiers}"));
    App::open(&project)
        .enter("/tier-remove L1")
        .sees("L1: no model yet");
    let emptied =
        "# Mine\n# tier = 'L1' # why\n[tiers.L1]\nmodels = [ # in order\n  # the fallback\n]\n";
    assert_eq!(project.read(CONFIG), emptied);
}

#[test]
fn model_typed_during_a_reply_is_queued_and_outlives_esc() {
    let (project, server) = builtin_with("openai", "[providers.local.models.large]", &[]);
    server.script(&[
        json!({"replies": [{"say": "Halfway there", "wait_for": project.aside("never")}]}),
    ]);
    let mut app = App::open(&project);
    app.enter("First words").sees("Halfway");
    app.enter("/model large")
        .sees("Queued until the reply ends");
    assert_has(&app.press(ESC).sees("Saved."), "(local) large");
    assert_eq!(
        app.enter("/model coder")
            .sees("The model is local/coder")
            .matches("Queued")
            .count(),
        1
    );
}

#[test]
fn model_warns_of_an_unlisted_name_and_of_a_project_setting_that_wins() {
    let (project, _server) = builtin_with("openai", "[providers.local.models.large]", &[]);
    project.write(".devdeck/config.toml", "model = 'local/coder'");
    let mut app = App::open(&project);
    assert_lacks(
        &app.enter("/model large")
            .sees("a narrower setting takes over"),
        "not in the list",
    );
    app.enter("/model local/typo")
        .sees("local/typo is not in the list of models");
}

#[test]
fn the_comments_above_a_removed_provider_stay_in_place() {
    let (project, _server) = builtin(&[]);
    let start = project.read(CONFIG);
    let table =
        |name| format!("[providers.{name}]\napi = 'openai'\nbase_url = 'http://127.0.0.1:9'\n");
    let [a, b] = ["a", "b"].map(table);
    let rest = "\n[tiers.L1]\nmodels = []\n\n# Last\n";
    project.write(
        CONFIG,
        format!("{start}# first = true\n{a}{rest}{b}# End\n"),
    );
    let mut app = App::open(&project);
    for name in ["a", "b"] {
        app.enter(&format!("/provider remove {name}"))
            .pick("Remove it")
            .sees(&format!("Removed the provider {name}"));
    }
    let expected = format!("{start}# first = true\n{rest}# End\n");
    assert_eq!(project.read(CONFIG), expected);
}

#[test]
fn the_hud_shows_the_model_and_level_from_the_start_and_when_narrow() {
    let (project, server) =
        builtin(&[json!({"replies": [{"say": "Done.", "input": 20_000, "cached": 15_000}]})]);
    project.write(".devdeck/config.toml", "thinking = 'high'");
    let mut app = App::launch(&project, &[], 80, 24);
    app.sees("· (local) coder • high");
    talk(&mut app, &server, "First words");
    let finish = json!({"choices": [{"delta": {}, "finish_reason": "stop"}]});
    server.script(&[json!({"when": "Second words", "replies": [{"say": "Done.", "ending": [finish, "[DONE]"]}]})]);
    assert_has(&app.enter("Second words").sees("(partial)"), "coder • high");
}

#[test]
fn a_provider_is_added_by_a_new_name_despite_slips_and_its_models_go_with_it() {
    let (project, _server) = builtin(&[]);
    let other = Project::new();
    let server = ModelServer::start(&other, &[json!({"role": "login", "key": KEY}), listing()]);
    let mut app = App::open(&project);
    app.enter("/provider add mine")
        .pick("Type its address")
        .enter("ftp://x")
        .sees("not a plain http");
    app.pick("Type its address")
        .enter(&server.url)
        .pick(". openai");
    app.pick("Name the variable")
        .enter("my key")
        .sees("not the name of an environment variable");
    app.pick("Paste the key")
        .paste(&format!("K={KEY}"))
        .press(ENTER)
        .sees("more than a key");
    app.pick("Name the variable")
        .enter("LOCAL_KEY")
        .pick("2. No");
    app.enter("/model").sees("mine/large");
    app.press(ESC).loses("Which model?");
    app.enter("/provider remove local")
        .pick("Remove it")
        .sees("Removed the provider");
    assert_lacks(&app.enter("/model").sees("mine/large"), "local/coder");
}

#[test]
fn setup_offers_to_install_the_adapter_of_an_agent_that_is_there() {
    let project = Project::new();
    project.sh(&format!("rm {CONFIG}"));
    project.write("../../bin/codex", "#!/bin/sh\n");
    project.write("../../bin/npm", "#!/bin/sh\necho \"$@\" > $HOME/asked; cat $HOME/allowed || exit 1; mv $0 $HOME/../bin/codex-acp");
    project.sh("chmod +x ../../bin/codex ../../bin/npm");
    let mut app = App::open(&project);
    assert_lacks(&app.sees("codex, after installing"), "claude, after");
    app.pick("codex, after installing")
        .sees("was not installed");
    project.write("../allowed", "");
    app.enter("/setup").pick("codex, after installing");
    assert_has(&project.await_file(CONFIG.as_ref()), "codex");
    assert_eq!(
        project.read("../asked"),
        "install -g @agentclientprotocol/codex-acp\n"
    );
}

#[test]
fn the_question_for_a_key_opens_at_once_so_that_a_quick_paste_reaches_no_agent() {
    let project = Project::new();
    project.configure(
        "[providers.local]\napi = 'openai'\nbase_url = 'http://127.0.0.1:1/v1'\napi_key_env = 'LOCAL_KEY'",
    );
    let mut app = App::open(&project);
    app.enter("/provider add local").sees("needs a valid key");
    assert_lacks(&String::from_utf8_lossy(&app.seen().bytes), "waits");
}
