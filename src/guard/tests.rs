//! Tests of the rulings, the masking of secrets and the contract.

use super::contract::{Contract, Mark, Progress};
use super::{Access, Autonomy, Guard, Ruling, secrets};
use crate::agent::{ToolCall, ToolKind};
use crate::config::{Places, Settings};
use std::os::unix::fs::symlink;

fn project() -> (tempfile::TempDir, Guard) {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap().join("app");
    std::fs::create_dir_all(root.join("src")).unwrap();
    symlink(folder.path(), root.join("out")).unwrap();
    symlink(folder.path().join("absent"), root.join("dangling")).unwrap();
    let places = Places {
        root: root.clone(),
        user: Some(root.with_file_name("config")),
        home: None,
        data: None,
    };
    let mut guard = Guard::new(
        &places,
        &Settings::load(&places).unwrap(),
        &root,
        &root.join(".git/devdeck"),
    )
    .unwrap();
    guard.commands = vec!["./odd.sh --all".into()];
    (folder, guard)
}

fn shell(command: &str) -> ToolCall {
    ToolCall::running(command)
}

/// A letter for each of Chat, Plan, a reading role, guarded and auto-all: allow, question or deny.
fn decisions(guard: &Guard, call: &ToolCall) -> String {
    let levels = [Access::Chat, Access::Plan, Access::Inspect, Access::Work]
        .map(|access| (access, Autonomy::Guarded));
    let letter = |(access, autonomy)| match guard.judge(call, access, autonomy) {
        Ruling::Allow(_) => 'a',
        Ruling::Ask(_) => '?',
        Ruling::Deny(_) => '-',
    };
    levels
        .into_iter()
        .chain([(Access::Work, Autonomy::AutoAll)])
        .map(letter)
        .collect()
}

#[test]
fn file_tools_are_judged_by_where_their_paths_really_lead() {
    let (_folder, guard) = project();
    for (kind, paths, wanted) in [
        (
            ToolKind::Read,
            &["a", "src/../a", ".git/config", ".env.example"][..],
            "-aaaa",
        ),
        (
            ToolKind::Read,
            &["../x", "out/x", "/etc/hosts", ".env", "certs/a.pem"],
            "-???a",
        ),
        (
            ToolKind::Edit,
            &[".gitignore", "src/../new/file.rs"],
            "---aa",
        ),
        (
            ToolKind::Edit,
            &["../app2/x", "~/x", "@../x", "out/../x", "dangling", ".env"],
            "---?a",
        ),
        (
            ToolKind::Edit,
            &[
                ".git/hooks/x",
                ".GIT/config",
                ".devdeck/config.toml",
                "node_modules/a/b",
                "out/app/.git/x",
                "../config/config.toml",
            ],
            "-----",
        ),
        (ToolKind::Other, &["src"], "---?a"),
    ] {
        for path in paths {
            assert_eq!(
                decisions(
                    &guard,
                    &ToolCall {
                        kind,
                        paths: vec![(*path).into()],
                        ..ToolCall::default()
                    }
                ),
                wanted,
                "{path}"
            );
        }
    }
    assert_eq!(
        decisions(&guard, &shell("./odd.sh --all 2>&1 | tail -3")),
        "--aaa"
    );
    assert_eq!(
        decisions(
            &guard,
            &ToolCall {
                folder: Some("src".into()),
                ..shell("./odd.sh --all")
            }
        ),
        "---?a"
    );
}

#[test]
fn a_saved_rule_allows_what_was_shown_however_it_is_wrapped_and_nothing_more() {
    let (_folder, guard) = project();
    let Ruling::Ask(concern) = guard.judge(
        &shell("git status && rm  'a'"),
        Access::Work,
        Autonomy::Guarded,
    ) else {
        panic!()
    };
    assert_eq!(concern.rules, ["rm a"]);
    guard
        .rules
        .change(|rules| rules.extend(concern.rules))
        .unwrap();
    let allows = |command| decisions(&guard, &shell(command)) == "---aa";
    assert_eq!(
        ["rm a", "bash -lc 'rm a'", "ls; rm \"a\""].map(allows),
        [true; 3]
    );
    assert_eq!(
        [
            "rm b",
            "rm a b",
            "rm a && git push",
            "cd src && rm a",
            "rm a > ../x",
            "PATH=. rm a"
        ]
        .map(allows),
        [false; 6]
    );
}

#[test]
fn however_a_dangerous_command_is_dressed_it_is_never_let_through_and_no_input_panics() {
    let (_folder, guard) = project();
    let cores = [
        "rm -rf src",
        "git push",
        "cat /etc/passwd",
        "echo x > ../y",
        "tee .git/config",
        "cat .env",
        "git reset --hard",
    ];
    let dresses: [fn(&str) -> String; 16] = [
        |core| format!("ls && {core}"),
        |core| format!("{core} || true"),
        |core| format!("ls\n{core}"),
        |core| format!("ls & {core}"),
        |core| format!("ls | {core}"),
        |core| format!("( {core} )"),
        |core| format!("{{ {core}; }}"),
        |core| format!("echo $({core})"),
        |core| format!("echo \"a $({core}) b\""),
        |core| format!("cat <({core})"),
        |core| {
            format!(
                "echo ${{x:-`{}`}}",
                core.replace('\\', "\\\\").replace('`', "\\`")
            )
        },
        |core| format!("cat <<END\n$({core})\nEND\ntrue"),
        |core| format!("timeout 5 env CI=1 sh -c '{}'", core.replace('\'', "'\\''")),
        |core| format!("for i in 1 2; do {core}; done"),
        |core| format!("if true; then {core}; fi"),
        |core| format!("x=$({core})"),
    ];
    let mut random = fastrand::Rng::with_seed(8);
    let pieces = [
        "'", "\"", "`", "$(", ")", "\\", "\n", "{", "}", ",", "*", "<<", ">", "#", " ", "中", "~",
        "$", "-", "[",
    ];
    for _ in 0..400 {
        let mut command = (0..random.usize(..5))
            .fold(random.choice(cores).unwrap().to_owned(), |core, _| {
                random.choice(dresses).unwrap()(&core)
            });
        assert!(
            !decisions(&guard, &shell(&command))[..4].contains('a'),
            "{command}"
        );
        for _ in 0..3 {
            command.insert_str(
                command.floor_char_boundary(random.usize(..=command.len())),
                random.choice(pieces).unwrap(),
            );
            decisions(&guard, &shell(&command));
        }
    }
    for huge in [
        "(".repeat(5000) + "ls" + &")".repeat(5000),
        "ls && ".repeat(20_000) + "rm x",
        "echo $(".repeat(500) + &")".repeat(500),
    ] {
        assert_eq!(decisions(&guard, &shell(&huge)), "---?a");
    }
}

#[test]
fn secrets_are_masked_and_the_rest_stays() {
    let text = "curl -H 'Authorization: Bearer abc' --token t0p https://me:pw@example.com/?api_key=k1&page=2 AWS_SECRET=s ghp_0123456789abcdefgh";
    let wanted = "curl -H 'Authorization: Bearer [masked]' --token [masked] https://me:[masked]@example.com/?api_key=[masked]&page=2 AWS_SECRET=[masked] [masked]";
    assert_eq!(secrets::masked(text), wanted);
}

#[test]
fn a_contract_reads_back_from_its_text_and_words_alone_close_no_step() {
    let json = r#"{"objective": "Add", "scope": ["a.sh"], "commands": ["sh test.sh"], "steps": ["Edit: a.sh", "Test"]}"#;
    let contract = Contract::proposed_in(json).unwrap().unwrap();
    assert_eq!(
        Contract::from_text(&contract.as_text().replace('\n', "\r\n")).unwrap(),
        contract
    );
    let mut progress = Progress {
        calls: vec!["edit a.sh".into()],
        ..Progress::of(contract)
    };
    progress.read_claims("STEP 1 DONE: edited\nSTEP 9 DONE: none\nSTEP 2 DONE: trust me");
    assert_eq!(
        progress
            .steps
            .into_iter()
            .map(|(_, mark)| mark)
            .collect::<Vec<_>>(),
        [Mark::Done("edited".into()), Mark::Claimed]
    );
}
