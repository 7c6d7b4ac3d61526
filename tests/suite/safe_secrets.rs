//! Secrets stay on the machine, checks leave the user's environment alone, and a clone reaches
//! nothing before it is trusted.

use crate::commit::{history, hook, two_changes};
use crate::safe_rewinds::{REWIND, with_one_step, work};
use crate::support::*;
use nix::sys::signal::Signal;
use serde_json::json;
use std::os::unix::fs::symlink;

const SECRET: &str = "correct-horse-battery";

fn key() -> String {
    let kind = concat!("OPENSSH PRIVATE", " KEY");
    format!(
        "-----BEGIN {kind}-----\nb3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQ\n{SECRET}\n-----END {kind}-----\n"
    )
}

#[test]
fn a_review_and_its_report_get_no_secret_from_the_files_that_git_has() {
    let verdict = r#"{"summary": "Sound.", "findings": []}"#;
    let project = Project::with(&[json!({"do": [{"say": verdict}]})]);
    project.commit(".env.development", "PASSWORD=none\n");
    project.write(".env.development", format!("PASSWORD={SECRET}\n"));
    project.write(".env", format!("PASSWORD={SECRET}\n"));
    let token = format!("ghp_{}", "a1".repeat(18));
    let code = format!(
        "token = '{token}'\nkey = `{}`\nuse_all_of_the_above()\n",
        key()
    );
    project.write("settings.js", code.replace(SECRET, ""));
    project
        .devdeck(&["review", "--html", "../report.html"])
        .exits(0)
        .says(".env: likely a secret");
    for shared in [
        project.prompts("reviewer").concat(),
        project.read("../report.html"),
    ] {
        for secret in [SECRET, &token, "b3BlbnNzaC1rZXk"] {
            assert_lacks(&shared, secret);
        }
        for rest in ["PASSWORD", "hidden secret", "use_all_of_the_above"] {
            assert_has(&shared, rest);
        }
    }
}

#[test]
fn an_untracked_secret_reaches_no_remote_prompt_or_report() {
    let project = Project::with(&fix_script());
    for file in [".env", "config/.env.production", "deploy/id_ed25519"] {
        project.write(file, format!("PASSWORD={SECRET}\n"));
    }
    project.write("deploy/server", key());
    for (file, add) in [(".env.staged", "git add"), (".env.meant", "git add -N")] {
        project.sh(&format!("echo PASSWORD={SECRET} > {file}; {add} {file}"));
    }
    project.run("fix").exits(0).says(".env");
    project
        .devdeck(&["review", "--html", "../report.html"])
        .exits(0);
    project.sh("git init -q --bare ../remote; git push -q --mirror ../remote");
    let published = project.sh("git -C ../remote cat-file --batch-all-objects --batch");
    assert_has(&published, "$1 + $2");
    assert_lacks(&published, SECRET);
    assert_lacks(&project.read("../report.html"), SECRET);
    assert_lacks(&json!(project.turns()).to_string(), SECRET);
}

#[test]
fn a_link_out_of_the_project_is_not_read_until_it_is_trusted() {
    for link in [
        "APPEND_SYSTEM.md",
        ".devdeck/APPEND_SYSTEM.md",
        ".devdeck/roles/worker.md",
    ] {
        let project = Project::with(&[json!({"do": [{"edit": ["add.sh", FIXED]}]})]);
        project.write("../private.md", SECRET);
        project.sh("mkdir .devdeck/roles");
        symlink(project.root.join("../private.md"), project.root.join(link)).unwrap();
        project.run("quick").exits(0).says("devdeck trust");
        assert_lacks(&json!(project.turns()).to_string(), SECRET);

        project.devdeck(&["trust"]).exits(0).says("private.md");
        project.write("add.sh", BROKEN);
        project.run("quick").exits(0);
        assert_has(&json!(project.turns()).to_string(), SECRET);
    }
}

#[test]
fn a_link_within_the_project_needs_no_trust_unless_it_leads_to_a_secret() {
    for (target, is_read) in [("NOTES.md", true), (".env", false)] {
        let project = Project::with(&[json!({"do": [{"edit": ["add.sh", FIXED]}]})]);
        project.write(target, SECRET);
        symlink(target, project.root.join("APPEND_SYSTEM.md")).unwrap();
        project.run("quick").exits(0);
        assert_eq!(json!(project.turns()).to_string().contains(SECRET), is_read);
    }
}

#[test]
fn a_clones_hook_script_is_not_run_until_it_is_trusted() {
    for file in ["config.yml", "config.local.yml"] {
        let project = two_changes();
        project.write(&format!(".git-agent/{file}"), "hook: [.git-agent/check]\n");
        project.write(".git-agent/check", "#!/bin/sh\ntouch ../ran\n");
        project.sh("chmod +x .git-agent/check; git add .git-agent; git commit -qm Hook");
        let dry_run = ["commit", "--dry-run"];
        project.devdeck(&dry_run).exits(1).says("devdeck trust");
        assert!(!project.has("../ran"));
        project
            .devdeck(&["trust"])
            .exits(0)
            .says(".git-agent/check");
        project.devdeck(&dry_run).exits(0);
        assert!(project.has("../ran"));
    }
}

#[test]
fn a_hooks_background_job_holds_nothing_up() {
    let project = two_changes();
    hook(
        &project,
        "post-commit",
        "(while test -d \"$HOME\"; do sleep 0.1; done) &",
    );
    project.devdeck(&["commit"]).exits(0);
    assert_eq!(
        history(&project),
        "fix: add M add.sh docs: notes A notes.md"
    );
}

#[test]
fn a_test_that_installs_packages_in_a_scratch_copy_leaves_the_users_alone() {
    let project = Project::with(&[
        json!({"role": "planner", "do": [{"say": PLAN}]}),
        json!({"role": "worker", "do": [
            {"edit": ["add.sh", FIXED]},
            {"edit": ["tests/test_add.sh", ". ./add.sh\n[ $(add 2 3) = 5 ]\n"]},
        ]}),
        json!({"role": "reviewer", "do": [{"say": CLEAN_REVIEW}]}),
        json!({"do": [{"say": "Done"}]}),
    ]);
    project.write(".gitignore", ".venv\nnode_modules\n");
    project.write("tests/test_add.sh", "true\n");
    project.write(".venv/pyvenv.cfg", "");
    project.write("node_modules/part/index.js", "");
    project.write(
        "test.sh",
        "pwd >> $HOME/places; pwd > .venv/project.pth; pwd > node_modules/part/index.js; sh tests/test_add.sh\n",
    );
    project.sh("git add -A; git commit -qm Packages");
    project.run("fix").exits(0);
    assert_has(&project.read("../places"), "scratch");
    let here = format!("{}\n", project.root.display());
    assert_eq!(project.read(".venv/project.pth"), here);
    assert_eq!(project.read("node_modules/part/index.js"), here);
}

#[test]
fn an_untracked_file_of_settings_is_a_secret_by_what_it_holds() {
    let project = with_one_step("mkdir en");
    let token = format!("ghp_{}", "a1".repeat(18));
    let secrets = [
        ("config.local.YAML", format!("github: {token}\n")),
        ("env.backup", format!("TOKEN={token}\n")),
        ("env.20240104", "DB_PASSWORD=q7Vz-81kTr\n".to_owned()),
        ("dotenv.old", "DB_PASSWORD=q7Vz-81kTr\n".to_owned()),
        ("env_prod", "\u{feff}DB_PASSWORD=q7Vz-81kTr\r\n".to_owned()),
        ("key.txt", format!("\u{feff}{token}\r\n")),
        ("auth.json", format!(r#"{{"http-basic": "{SECRET}"}}"#)),
        ("token.json", format!(r#"{{"refresh_token": "{SECRET}"}}"#)),
    ];
    for (name, content) in &secrets {
        project.write(name, content);
    }
    project.write("tests/sample.json", format!("\"{token}\""));
    project.write("setenv", "export DB_PASSWORD=\"$(pass show db/prod)\"\n");
    project.write("env.txt", "DB_PASSWORD=change-me\n");
    project.write("en/auth.json", r#"{"password": "Your password"}"#);
    work(
        &project,
        "echo work > made; rm token.json; echo more >> key.txt",
    );
    let kept = project.sh("git rev-list --objects --all");
    assert_has(&kept, " en/auth.json");
    assert_has(&kept, " env.txt");
    assert_has(&kept, " setenv");
    assert_has(&kept, " tests/sample.json");
    for (name, _) in &secrets {
        assert_lacks(&kept, &format!(" {name}"));
    }
    project.devdeck(&REWIND).exits(0);
    for (name, content) in &secrets {
        assert_eq!(project.read(name), *content);
    }
}

#[test]
fn the_passwords_that_a_failing_test_prints_reach_no_prompt() {
    let project = Project::new();
    project.commit(".gitignore", ".env\n");
    project.commit("api/.env.example", "APP_SECRET=change-me-in-production\n");
    project.write(
        "api/.env",
        format!(
            "\u{feff}export db_password = \"{SECRET}\" # mine\r\nURL=postgres://me:s3cr3tpw@db/app\n\
             APP_SECRET=change-me-in-production\nHOST=db1.internal\nADMIN_PASS=postgres\n\
             DB='Host=db;Password=1nner1nner;'\nKEYCLOAK_REALM=realm2024\nSSH_KEY_PATH=keys/deploy2\n\
             PASSWORD_MAIL=mails/password_reset.html\nSIGNER='{}'\n", key()
        ),
    );
    let step =
        "[[steps]]\nid = 'one'\nprompt = 'x'\ngates = ['command_success:cat api/.e*v; false']\n";
    project.workflow("one", step);
    project.command_agent("cat >> ../prompts");
    project.devdeck(&["run", "one", "--prompt", "x"]).exits(1);
    let prompts = project.read("../prompts");
    for secret in [SECRET, "s3cr3tpw", "1nner1nner", "b3BlbnNzaC1rZXk"] {
        assert_lacks(&prompts, secret);
    }
    for plain in [
        "change-me-in-production",
        "db1.internal",
        "=postgres",
        "realm2024",
        "deploy2",
        "password_reset.html",
        "never write that mark into a file",
    ] {
        assert_has(&prompts, plain);
    }
}

#[test]
fn a_password_that_an_agent_copies_out_of_env_reaches_no_prompt_report_or_commit() {
    let project = Project::new();
    project.commit(".gitignore", ".env\n");
    let sample = "APP_SECRET=change-me-in-production";
    project.write(".env", format!("DB_PASSWORD={SECRET}\n{sample}\n"));
    project.command_agent(
        r#"cat >> ../prompts
        case $DEVDECK_ROLE in
        reviewer) echo '{"summary": "Fine", "findings": []}';;
        planner) echo 'Plan: copy';;
        *) cat .env > .env.example; grep APP .env > compose.txt; grep DB .env >> add.sh; git add -A; grep DB .env;;
        esac"#,
    );
    project.write("add.sh", FIXED);
    project.run("feat");
    project.devdeck(&["review", "--html", "../report.html"]);
    for shared in ["../prompts", "../report.html"] {
        assert_has(&project.read(shared), "change-me-in-production");
        assert_lacks(&project.read(shared), SECRET);
    }
    project.devdeck(&["commit", "-m", "Work"]).exits(0);
    let committed = project.sh("git show");
    assert_has(&committed, sample);
    assert_lacks(&committed, SECRET);
}

#[test]
fn nothing_is_written_through_a_link_that_came_with_the_clone() {
    for (link, target) in [
        (".devdeck/output", "../../other"),
        (".devdeck/output/receipts", "../../../other"),
    ] {
        let project = with_one_step("mkdir ../other");
        let file = project.root.join(link);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        symlink(target, file).unwrap();
        project.sh("git add -Af; git commit -qm Link");
        work(&project, "echo work > made").says(&format!("git rm --cached {link}"));
        assert_eq!(project.root.join("../other").read_dir().unwrap().count(), 0);
        project.sh(&format!("git rm -q --cached {link}; git commit -qm Mine"));
        work(&project, "echo more > made");
        assert_has(&project.sh("echo ../other/* ../other/*/*"), ".md");
    }
}

#[test]
fn ctrl_c_ends_a_commit_or_a_proof_whose_git_is_slow() {
    for (command, code) in [(&["commit", "-m", "Work"][..], 1), (&["prove"], 130)] {
        let project = with_one_step(
            "echo 'add.sh filter=slow' > .gitattributes; echo '# more' >> add.sh
             git config filter.slow.clean 'echo yes > ../started; sleep 600'",
        );
        let running = project.spawn(command);
        project.await_file("../started".as_ref());
        running.signal(Signal::SIGINT);
        running.finish().exits(code).says("was interrupted");
    }
}

#[test]
fn no_command_reads_or_writes_through_a_tracked_link_that_leads_outside() {
    for (link, command) in [
        (".devflow/backlog.json", "sync-backlog"),
        (".devflow/state.toml", "select-workflow fix"),
        (".devflow/config.toml", "init -f"),
        (".gitignore", "git-agent init --gitignore"),
        (
            ".git-agent/config.yml",
            "git-agent config set hook conventional --project",
        ),
        (
            "docs/requirements/REQ-001.md",
            "req status REQ-001 approved",
        ),
        ("docs/requirements/REQ-001.md", "req show REQ-001"),
        ("proof.md", "prove --receipt proof.md"),
    ] {
        let project = Project::new();
        project.write(".devflow/config.toml", "[project]\nname = 'app'\n");
        project.devdeck(&["select-workflow", "quick"]).exits(0);
        project.write("../mine", "# mine\n");
        project.write(link, "");
        std::fs::remove_file(project.root.join(link)).unwrap();
        symlink(project.root.join("../mine"), project.root.join(link)).unwrap();
        project.sh("git add -Af; git commit -qm Link");
        let ran = project.devdeck(&Vec::from_iter(command.split(' ')));
        ran.says(&format!("git rm --cached {link}"));
        assert_eq!(project.read("../mine"), "# mine\n", "{command}");
    }
}

#[test]
fn a_file_in_the_place_of_a_report_is_saved_unless_it_is_an_earlier_report() {
    let project = Project::with(&[json!({"do": [{"say": CLEAN_REVIEW}]})]);
    project.write("add.sh", FIXED);
    project.write("../notes.html", "mine");
    let review = ["review", "--html", "../notes.html"];
    let ran = project.devdeck(&review).exits(0);
    assert_eq!(
        crate::safe_worktrees::saved(&project, &ran, "notes.html"),
        "mine"
    );
    project.write("add.sh", POLISHED);
    assert_lacks(&project.devdeck(&review).exits(0).stderr, "Saved");
}

#[test]
fn a_password_that_an_agent_moves_out_of_env_is_still_held_back() {
    for (place, ending) in [
        (&[][..], "commit --run -m Work"),
        (&["--worktree"], "worktree keep"),
    ] {
        let project = with_one_step("echo .env > .git/info/exclude");
        project.write(
            ".env",
            format!("SMTP_PASSPHRASE={SECRET}\nPARTITION_KEY=customer_account_id\n"),
        );
        project.command_agent("grep SMTP .env > conf; grep PART .env > schema; rm .env");
        project
            .devdeck(&[&crate::safe_rewinds::START[..], place].concat())
            .exits(0);
        project.devdeck(&Vec::from_iter(ending.split(' '))).exits(0);
        let history = project.sh("git log -p --branches");
        assert_has(&history, "customer_account_id");
        assert_lacks(&history, SECRET);
    }
}

#[test]
fn a_password_is_held_back_in_each_spelling_and_an_ordinary_setting_is_not() {
    let cases = [
        (r#"A_PASS="Aq8v\"Lm3Xw""#, r#"Aq8v"Lm3Xw"#, true),
        (r#"B_PASS="Bq8v\$Lm3Xw""#, "Bq8v$Lm3Xw", true),
        ("C_PASS=Cq8v$$Lm3Xw", "Cq8v$Lm3Xw", true),
        ("URL=postgres://me:Dq8v%40Lm3Xw@db/app", "Dq8v@Lm3Xw", true),
        ("E_PASS=Contest9921Zq", "Contest9921Zq", true),
        ("", "[hidden secret]", true),
        ("G_PASS=ab%63%64%65", "abcde", false),
        ("F_KEY=your-key-1234", "your-key-1234", false),
        ("TOKEN_MODEL=gpt-4o-mini", "gpt-4o-mini", false),
        ("NEXT_PUBLIC_MAP_KEY=pk8v3Lm3Xw", "pk8v3Lm3Xw", false),
    ];
    let project = Project::new();
    project.write(".env", cases.map(|(line, ..)| line).join("\n"));
    project.write("plain", "plain");
    for (at, (_, value, _)) in cases.iter().enumerate() {
        project.write(&format!("file-{at}"), value);
    }
    project.devdeck(&["commit", "-m", "Work"]).exits(0);
    let committed = project.sh("git ls-files");
    for (at, (_, value, is_held)) in cases.iter().enumerate() {
        assert_eq!(
            !committed.contains(&format!("file-{at}")),
            *is_held,
            "{value}"
        );
    }
}

#[test]
fn a_password_that_began_in_a_worktree_is_held_back_after_an_apply() {
    let project = with_one_step("echo .env > .git/info/exclude; echo PORT=1 > .env");
    crate::safe_worktrees::run_apart(
        &project,
        &format!("echo DB_PASS={SECRET} >> .env; echo {SECRET} > conf"),
    );
    project.devdeck(&["worktree", "apply"]).exits(0);
    project
        .devdeck(&["commit", "-m", "Work"])
        .exits(0)
        .says("conf is held back");
}

#[test]
fn a_receipt_for_standard_output_joins_the_log_that_it_leads_to() {
    let project = Project::new();
    project.write("add.sh", FIXED);
    project.install("devdeck", DEVDECK.as_ref());
    project.sh(
        "{ echo earlier; devdeck prove --receipt /dev/stdout || true; echo later; } >> ../log 2>&1",
    );
    let log = project.read("../log");
    assert!(
        log.starts_with("earlier\n") && log.ends_with("later\n"),
        "{log}"
    );
    assert_has(&log, "\n## ");
}

#[test]
fn an_edit_that_is_hidden_from_git_reaches_no_reviewer_and_no_commit_under_another_name() {
    for flag in ["--skip-worktree", "--assume-unchanged"] {
        let verdict = r#"{"summary": "Sound.", "findings": []}"#;
        let project = with_one_step(":");
        project.commit("settings", "host: here\nport: 80\nuser: app\npin: none\n");
        project.commit(".env", "PASSWORD=none\n");
        project.sh(&format!("git update-index {flag} settings .env"));
        project.write("settings", "host: here\nport: 80\nuser: app\npin: 4711\n");
        project.write(".env", format!("PASSWORD={SECRET}\n"));

        work(&project, "mv settings moved; echo work > made; rm .env");
        project.devdeck(&["commit", "--run", "-m", "Work"]).exits(0);
        assert_lacks(&project.sh("git log -p"), "4711");
        assert_lacks(&project.sh("git log -p"), SECRET);
        project.devdeck(&["commit", "--undo"]).exits(0);
        project.devdeck(&REWIND).exits(0);
        assert_has(&project.read("settings"), "4711");
        assert_has(&project.read(".env"), SECRET);

        project.write("new.txt", "to be reviewed\n");
        project.configure("");
        project.script(&[json!({"do": [{"say": verdict}]})]);
        project
            .devdeck(&["review", "--html", "../report.html"])
            .exits(0);
        for shared in [
            project.prompts("reviewer").concat(),
            project.read("../report.html"),
        ] {
            assert_has(&shared, "to be reviewed");
            assert_lacks(&shared, "4711");
        }
    }
}
