//! The built-in agent's tools, as any ACP client meets them.

use crate::builtin_apis::{builtin, builtin_with, replying};
use crate::support::*;
use serde_json::{Value, json};

/// What the model got for each call.
fn results(server: &ModelServer) -> Vec<String> {
    let messages = server.requests().pop().unwrap()["messages"]
        .as_array()
        .unwrap()
        .clone();
    messages
        .iter()
        .filter(|message| message["role"] == "tool")
        .map(|message| message["content"].as_str().unwrap().to_owned())
        .collect()
}

fn perform(prepare: impl FnOnce(&Project), calls: Value) -> (Project, Vec<String>) {
    let (project, server) = builtin(&replying(json!([{"calls": calls}])));
    prepare(&project);
    let mut client = AcpClient::open(&project);
    assert_eq!(client.prompt("Go"), "end_turn");
    assert_eq!(client.asked.len(), calls.as_array().unwrap().len());
    (project, results(&server))
}

#[test]
fn read_gives_ranges_listings_and_matches_within_its_limits() {
    let prepare = |project: &Project| {
        project.write(
            "long.txt",
            (1..=3000)
                .map(|line| format!("line {line}\n"))
                .collect::<String>(),
        );
        project.write("wide.txt", format!("{}\nend", "x".repeat(1_000_000)));
        project.write("heavy.txt", format!("{}\n", "y".repeat(999)).repeat(100));
        project.write("docs/窗口.txt", "\u{feff}one\r\ntwo\r\n");
        project.write("blob", b"\x00\x01");
        project.write("empty", "");
    };
    let read = |arguments: Value| json!(["read", arguments]);
    let calls = json!([
        read(json!({"path": "long.txt", "offset": 10, "limit": 2})),
        read(json!({"path": "long.txt"})),
        read(json!({"path": "long.txt", "offset": 5000})),
        read(json!({"path": "wide.txt"})),
        read(json!({"path": "heavy.txt"})),
        read(json!({"path": "docs/窗口.txt"})),
        read(json!({"path": "docs"})),
        read(json!({"path": ".", "pattern": "^two|line 2999"})),
        read(json!({"path": "long.txt", "pattern": "absent"})),
        read(json!({"path": "blob"})),
        read(json!({"path": "empty"})),
        read(json!({"path": "/dev/zero"})),
    ]);
    let (_project, got) = perform(prepare, calls);
    assert_eq!(
        got[0],
        "line 10\nline 11\n[Lines 10 to 11. There are more: read on with offset 12.]"
    );
    assert!(
        got[1].ends_with("line 2000\n[Lines 1 to 2000. There are more: read on with offset 2001.]")
    );
    assert_has(&got[2], "it has only 3000 lines");
    assert!(got[3].len() < 5000 && got[3].ends_with("[…this line is cut]\nend\n"));
    assert!(got[4].ends_with("read on with offset 51.]"));
    assert_eq!(
        got[5..9],
        [
            "one\ntwo\n",
            "窗口.txt\n",
            "docs/窗口.txt:2:two\nlong.txt:2999:line 2999",
            "[Nothing matches.]"
        ]
    );
    assert_has(&got[9], "it is binary");
    assert_eq!(
        got[10..],
        [
            "[It is empty.]",
            "Error: /dev/zero is neither a file nor a folder."
        ]
    );
}

#[test]
fn an_image_reaches_the_model_in_every_dialect() {
    for api in ["openai", "openai-responses", "anthropic", "gemini"] {
        let rules = [json!({"when": "Look", "replies": [{"calls": [["read", {"path": "shot"}]]}]})];
        let (project, server) = builtin_with(api, "", &rules);
        project.write("shot", b"\x89PNG\r\n\x1a\n");
        AcpClient::open(&project).prompt("Look");
        for part in ["image/png", "iVBORw0KGgo="] {
            assert_has(&server.requests()[1].to_string(), part);
        }
    }
}

#[test]
fn edits_keep_line_ends_mode_and_links_and_need_one_exact_match() {
    let prepare = |project: &Project| {
        project.write("run.sh", "\u{feff}one\r\ntwo\r\ntwo\r\n");
        project.write("other.txt", "\u{feff}old\r\n");
        project.write("latin.txt", b"caf\xe9");
        project.sh("chmod 751 run.sh");
        std::os::unix::fs::symlink("run.sh", project.root.join("link")).unwrap();
    };
    let edit = |path, old, new| json!(["edit", {"path": path, "old_text": old, "new_text": new}]);
    let calls = json!([
        edit("run.sh", "two", "2"),
        edit("run.sh", "One", "1"),
        edit("latin.txt", "caf", "x"),
        edit("link", "one\ntwo", "1\n1.5\n2"),
        ["write", {"path": "other.txt", "content": "a\nb\n"}],
        ["write", {"path": "new/deep/file", "content": "a\n"}],
    ]);
    let (project, got) = perform(prepare, calls);
    assert_has(&got[0], "more than once, on lines 2 and 3");
    assert_has(&got[1], "is not in the file");
    assert_has(&got[2], "UTF-8");
    let texts = ["run.sh", "other.txt", "new/deep/file"].map(|path| project.read(path));
    assert_eq!(
        texts,
        [
            "\u{feff}1\r\n1.5\r\n2\r\ntwo\r\n",
            "\u{feff}a\r\nb\r\n",
            "a\n"
        ]
    );
    let mode = std::os::unix::fs::PermissionsExt::mode(
        &project
            .root
            .join("run.sh")
            .metadata()
            .unwrap()
            .permissions(),
    );
    assert!(mode & 0o777 == 0o751 && project.root.join("link").is_symlink());
}

#[test]
fn a_commands_output_is_cut_with_the_rest_in_a_file_and_its_time_is_limited() {
    let bash = |command: &str| json!(["bash", {"command": command}]);
    let calls = json!([
        bash("echo out; echo err >&2; cat; exit 3"),
        bash("echo first; yes | head -n 5000"),
        bash("yes 'a much longer line, so that bytes run out before lines do' | head -c 3000000"),
        ["bash", {"command": "echo started; sleep 600 & echo $! > pid; wait", "timeout": 2}],
        bash(&format!("true '{}'", "x".repeat(200_000))),
    ]);
    let (project, got) = perform(|_| {}, calls);
    assert_eq!(got[0], "Error: out\nerr\n[The command failed: exit 3.]");
    let (note, shown) = got[1].split_once("]\n").unwrap();
    assert_eq!(shown.lines().count(), 2000);
    assert_eq!(
        project.read(note.split_once("All of it is in ").unwrap().1),
        format!("first\n{}", "y\n".repeat(5000))
    );
    assert!((49_000..50_300).contains(&got[2].len()) && got[2].contains("3000000 bytes"));
    assert_eq!(
        got[3..],
        [
            "Error: started\n[The command was ended after 2 seconds.]",
            "[No output.]"
        ]
    );
    assert_eq!(process_state(&project.read("pid")), None);
}

#[test]
fn output_streams_and_a_cancel_ends_the_command_but_not_the_conversation() {
    let calls = json!([["bash", {"command": "echo $$ > pid; echo tick; sleep 600"}], ["write", {"path": "marker", "content": ""}]]);
    let (project, server) = builtin(&[json!({"when": "Slow", "replies": [{"calls": calls}]})]);
    let mut client = AcpClient::open(&project);
    client.begin("Slow");
    client
        .until(|message| message["params"]["update"]["content"][0]["content"]["text"] == "tick\n");
    client.send(json!({"method": "session/cancel", "params": {"sessionId": client.session}}));
    assert_eq!(client.answer()["result"]["stopReason"], "cancelled");
    until(
        || "the command's end".into(),
        || process_state(&project.read("pid")).is_none().then_some(()),
    );
    assert_eq!(client.prompt("Next"), "end_turn");
    assert!(
        results(&server)
            .iter()
            .filter(|result| result.contains("was interrupted"))
            .count()
            == 2
            && project.has("add.sh")
    );
}

#[test]
fn a_refused_call_does_not_run_and_devdecks_reason_reaches_the_model_in_the_same_turn() {
    let (project, server) = builtin(&replying(
        json!([{"calls": [["bash", {"command": "rm add.sh"}], ["read", {"path": "../.gitconfig"}]]}]),
    ));
    let mut client = AcpClient::open(&project);
    client.refuses = true;
    client.prompt("Go");
    assert!(
        results(&server)
            .iter()
            .all(|result| result.ends_with("did not run. The user did not allow it."))
    );

    project.workflow("w", "[[steps]]\nid = 'a'\nprompt = 'x'");
    project.run("w").exits(0);
    assert_has(&results(&server)[0], "can destroy work");
    assert_has(&results(&server)[1], "reaches outside the project");
    assert!(server.requests().len() == 4 && project.has("add.sh"));
}

#[test]
fn the_clients_mcp_servers_give_tools_and_one_that_fails_is_left_out() {
    let (project, server) = builtin(&replying(
        json!([{"calls": [["mcp__echo__say_it", {"text": "world"}]]}]),
    ));
    let servers = json!([
        {"name": "echo", "command": scripted(), "args": ["mcp"], "env": [{"name": "GREETING", "value": "hello"}]},
        {"name": "broken", "command": "sh", "args": ["-c", "echo no database >&2"], "env": []},
    ]);
    let mut client = AcpClient::with_servers(&project, servers);
    assert_eq!(client.prompt("Go"), "end_turn");
    assert_eq!(
        (results(&server), &client.asked[0]["rawInput"]),
        (vec!["hello world".to_owned()], &json!({"text": "world"}))
    );
    assert_has(
        &json!(client.updates).to_string(),
        "`broken` was left out: no database",
    );
}

#[test]
fn a_model_that_repeats_one_call_is_stopped() {
    let (project, server) = builtin(&replying(json!(vec![
        json!({"calls": [["read", {"path": "add.sh"}]]});
        50
    ])));
    assert_has(
        &AcpClient::open(&project).prompt("Go"),
        "the same call 6 times",
    );
    assert_eq!(server.requests().len(), 6);
}

#[test]
#[ignore = "needs PowerShell; .ci/run installs it"]
fn powershell_takes_and_gives_utf8_and_reports_failure() {
    let run = |command: &str| json!(["powershell", {"command": command}]);
    let calls = json!([
        run("Write-Output ('中文 é' + '😀'.Length); '管道' | cat"),
        run("sh -c 'exit 7'"),
        run("Get-Item 没有")
    ]);
    let (mut project, server) = builtin(&replying(json!([{"calls": calls}])));
    project.write(".devdeck/config.toml", "shell = 'PowerShell'");
    project.install("pwsh", &which::which("pwsh").unwrap());
    let settings = [
        ("POWERSHELL_TELEMETRY_OPTOUT", "1"),
        ("POWERSHELL_UPDATECHECK", "Off"),
        ("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1"),
    ];
    project
        .env
        .extend(settings.map(|(name, value)| (name.into(), value.into())));
    AcpClient::open(&project).prompt("Go");
    let got = results(&server);
    assert_eq!(
        got[..2],
        ["中文 é2\n管道", "Error: \n[The command failed: exit 7.]"]
    );
    assert!(
        got[2].contains("没有") && got[2].ends_with("exit 1.]"),
        "{}",
        got[2]
    );
}

#[test]
fn hard_links_and_encodings_survive_and_a_tilde_makes_no_folder() {
    let write = |path| json!(["write", {"path": path, "content": "new\n"}]);
    let edit = json!(["edit", {"path": "a", "old_text": "new", "new_text": "newer"}]);
    let calls = json!([
        write("~/x"),
        write("latin"),
        write("wide"),
        write("a"),
        edit
    ]);
    let (project, server) = builtin(&replying(json!([{"calls": calls}])));
    let encoded = [("latin", b"caf\xe9"), ("wide", b"a\0b\0")];
    for (path, bytes) in &encoded {
        project.write(path, bytes);
    }
    project.write("a", "old\r\n");
    std::fs::hard_link(project.root.join("a"), project.root.join("b")).unwrap();
    AcpClient::open(&project).prompt("Go");
    let got = results(&server);
    assert!(got[0].contains("not expanded") && !project.root.join("~").exists());
    for result in &got[1..3] {
        assert_has(result, "would change its encoding");
    }
    for (path, bytes) in &encoded {
        assert_eq!(std::fs::read(project.root.join(path)).unwrap(), *bytes);
    }
    assert_eq!(project.read("b"), "newer\r\n");
}

#[test]
fn a_write_over_what_the_user_saved_meanwhile_is_refused_until_the_file_is_read_again() {
    let read = json!(["read", {"path": "add.sh"}]);
    let part = json!(["read", {"path": "add.sh", "limit": 2}]);
    let cat = json!(["bash", {"command": "cat add.sh"}]);
    let other = json!(["bash", {"command": "cat test.sh"}]);
    let edit = json!(["edit", {"path": "add.sh", "old_text": "add()", "new_text": "sum()"}]);
    let write = json!(["write", {"path": "add.sh", "content": FIXED}]);
    for (look, then) in [
        (&read, json!([write])),
        (&read, json!([edit, write])),
        (&read, json!([part, write])),
        (&cat, json!([write])),
        (&cat, json!([other, write])),
    ] {
        let (project, server) = builtin(&replying(json!([{"calls": [look]}])));
        let mut client = AcpClient::open(&project);
        client.prompt("Look");
        project.write("add.sh", format!("{BROKEN}# mine\n"));
        // The clock of files lags a little behind the system's.
        let file = std::fs::File::open(project.root.join("add.sh")).unwrap();
        file.set_modified(std::time::SystemTime::now()).unwrap();

        server.script(&replying(json!([{"calls": then}])));
        client.prompt("Write");
        assert_has(results(&server).last().unwrap(), "has changed since");
        assert_has(&project.read("add.sh"), "# mine");

        server.script(&replying(json!([{"calls": [read, write, write]}])));
        client.prompt("Again");
        assert_eq!(results(&server).last().unwrap(), "Wrote add.sh.");
        assert_eq!(project.read("add.sh"), FIXED);
    }
}

#[test]
fn a_search_gives_nothing_of_an_untracked_secret() {
    let prepare = |project: &Project| {
        project.write("web/.env.local", "MY_KEY=abcdef123456\n");
        project.write(".npmrc", "my_key=hidden\n");
        project.write("web/notes", "my_key is needed\n");
    };
    let calls = json!([
        ["grep", {"pattern": "my_key", "ignore_case": true}],
        ["grep", {"pattern": "my_key", "ignore_case": true, "path": "web", "glob": "*"}],
        ["bash", {"command": "grep -r MY_KEY web"}],
        ["read", {"path": "web/.env.local"}],
        ["bash", {"command": "echo 'MY_KEY=[hidden secret]' > web/.env.local"}],
    ]);
    let (_, results) = perform(prepare, calls);
    for found in &results[..2] {
        assert_eq!(found.trim(), "web/notes:1:my_key is needed");
    }
    for shown in &results[2..4] {
        assert_has(shown, "MY_KEY=[hidden");
    }
    assert_has(&results[4], "a password that you cannot see");
}

#[test]
fn a_write_over_a_file_that_the_user_moved_in_meanwhile_is_refused() {
    for moves in ["mv ../old/notes docs/notes", "rm -r docs; mv ../old docs"] {
        let (project, server) = builtin(&replying(json!([{"say": "Hello."}])));
        project.sh("mkdir ../old docs; echo mine > ../old/notes");
        let mut client = AcpClient::open(&project);
        client.prompt("Hello");
        project.sh(moves);
        let write = json!(["write", {"path": "docs/notes", "content": "agent"}]);
        server.script(&replying(json!([{"calls": [write]}])));
        client.prompt("Write");
        assert_has(results(&server).last().unwrap(), "has changed since");
        assert_eq!(project.read("docs/notes"), "mine\n");
    }
}
