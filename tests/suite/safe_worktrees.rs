//! Settling a worktree loses nothing that exists only there.

use crate::safe_git_state::earlier_version;
use crate::support::*;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

const START: [&str; 5] = ["run", "quick", "--prompt", "Make add add", "--worktree"];

/// A shell command that mends `add.sh`.
pub fn mend() -> String {
    format!("cat > add.sh <<'END'\n{FIXED}END\n")
}

/// Runs `work` as the agent in a worktree, and gives its folder.
pub fn run_apart(project: &Project, work: &str) -> PathBuf {
    project.command_agent(&format!("{}{work}", mend()));
    project.devdeck(&START).exits(0);
    project.show()["worktree"]["folder"]
        .as_str()
        .unwrap()
        .into()
}

/// The text of the copy of `name` that a command said it had saved.
pub fn saved(project: &Project, ran: &Ran, name: &str) -> String {
    let output = format!("{}{}", ran.stdout, ran.stderr);
    let mut named = output
        .lines()
        .filter_map(|line| Some(line.split_once("Saved: ")?.1));
    let copy = named.find(|copy| copy.ends_with(name));
    project.read(copy.unwrap_or_else(|| panic!("{name} is not named in:\n{output}")))
}

pub fn add_submodule(project: &Project) {
    for tool in ["basename", "sed", "uname", "dirname"] {
        project.install(tool, &which::which(tool).unwrap());
    }
    project.sh("git config --global protocol.file.allow always
         git init -q ../library && cd ../library && echo old > part && git add -A && git commit -qm part
         cd ../app && git submodule -q add ../library library && git commit -qm library");
}

#[test]
fn a_worktree_whose_checkout_was_killed_is_made_again() {
    let project = Project::new();
    let stall = project.aside("stall");
    let filter = format!(
        "test -e {0} && {{ echo $PPID > {0}; sleep 600; }}; cat",
        stall.display()
    );
    project.sh(&format!(
        "echo 'm filter=slow' > .gitattributes; for name in m x y z; do echo $name > $name; done
         git add -A; git commit -qm files; git config filter.slow.smudge '{filter}'; touch {stall:?}"
    ));
    project.command_agent(&mend());
    let running = project.spawn(&START);
    let git: i32 = project.await_file(&stall).trim().parse().unwrap();
    drop(running);
    let group = nix::unistd::getpgid(Some(Pid::from_raw(git))).unwrap();
    kill(Pid::from_raw(-group.as_raw()), Signal::SIGKILL).unwrap();
    std::fs::remove_file(stall).unwrap();

    project.devdeck(&["resume"]).exits(0);
    project.devdeck(&["worktree", "apply"]).exits(0);
    assert_eq!(project.sh("git status --short"), " M add.sh\n");
}

#[test]
fn work_in_a_submodule_is_refused_and_a_discard_saves_it() {
    let project = Project::new();
    add_submodule(&project);
    let apart = run_apart(&project, "echo mended > library/part");
    for action in ["apply", "keep"] {
        project
            .devdeck(&["worktree", action])
            .exits(2)
            .says("library/part");
    }
    assert_eq!(project.read(apart.join("library/part")), "mended\n");
    assert_eq!(project.read("add.sh"), BROKEN);
    let ran = project.devdeck(&["worktree", "discard"]).exits(0);
    assert_eq!(saved(&project, &ran, "library/part"), "mended\n");
}

#[test]
fn ignored_files_and_commits_made_in_a_worktree_outlive_it() {
    for action in ["apply", "keep", "discard"] {
        let project = Project::new();
        project.sh(
            "printf '*.sqlite\\nnode_modules\\n' > .gitignore; git add -A; git commit -qm ignore",
        );
        let apart = run_apart(
            &project,
            "echo rows > orders.sqlite; mkdir node_modules; echo code > node_modules/left",
        );
        project.sh(&format!(
            "cd {apart:?}; echo idea > idea; git add idea; git commit -qm 'My idea'; git rm -q idea; git commit -qm Later"
        ));
        let ran = project.devdeck(&["worktree", action]).exits(0);
        assert_eq!(saved(&project, &ran, "orders.sqlite"), "rows\n");
        assert_lacks(&ran.stdout, "node_modules");
        assert_has(&ran.stdout, "devdeck/");
        assert!(!apart.exists());
        project.devdeck(&["clean", "--older-than", "0"]).exits(0);
        assert_has(&project.sh("git log --branches --format=%s"), "My idea");
    }
}

#[test]
fn keeping_holds_back_what_commit_would_and_runs_hooks_from_an_ignored_folder() {
    let project = Project::new();
    project.write(".husky/_/.gitignore", "*\n");
    project.write(
        ".husky/_/commit-msg",
        "#!/bin/sh\necho 'Hooked: yes' >> \"$1\"\n",
    );
    project.sh("chmod +x .husky/_/commit-msg; git config core.hooksPath .husky/_");
    let token = format!("ghp_{}", "a1B2c3D4e5F6".repeat(3));
    run_apart(
        &project,
        &format!(
            "echo KEY=1 > .env; echo private > id_rsa; echo 'token = \"{token}\"' > client.py; yes | head -c 20000000 > dump"
        ),
    );
    let branch = project.show()["worktree"]["branch"].clone();
    let ran = project.devdeck(&["worktree", "keep"]).exits(0);
    let commit = project.sh(&format!("git show --format=%B --name-only {branch}"));
    assert_has(&commit, "Hooked: yes");
    assert!(commit.ends_with("\n\nadd.sh\n"), "{commit}");
    assert_eq!(saved(&project, &ran, ".env"), "KEY=1\n");
    assert_eq!(saved(&project, &ran, "id_rsa"), "private\n");
    assert_has(&saved(&project, &ran, "client.py"), &token);
    assert_eq!(saved(&project, &ran, "dump").len(), 20_000_000);
}

/// File modes bind root only once it has given up its capabilities.
fn unprivileged(project: &Project, arguments: &[&str]) -> Ran {
    if project.root.metadata().unwrap().uid() != 0 {
        return project.devdeck(arguments);
    }
    let mut command = project.command(which::which("setpriv").unwrap());
    command.args(["--bounding-set=-all", "--inh-caps=-all", DEVDECK]);
    Running::start(command.args(arguments)).finish()
}

#[test]
fn a_read_only_folder_stops_neither_apply_nor_clean() {
    let project = Project::new();
    project.sh("echo target > .gitignore; git add -A; git commit -qm ignore");
    let lock_up = "mkdir -p target/mod; echo x > target/mod/x; chmod -R a-w target";
    let applied = run_apart(&project, lock_up);
    unprivileged(&project, &["worktree", "apply"]).exits(0);
    assert_eq!(project.read("add.sh"), FIXED);

    let cleaned = run_apart(&project, lock_up);
    project.sh(&format!("cd {cleaned:?}; git commit -qam Mend"));
    unprivileged(&project, &["clean", "--older-than", "0"]).exits(0);
    assert!(!applied.exists() && !cleaned.exists());
}

#[test]
fn a_worktree_whose_record_git_has_lost_can_still_be_settled() {
    let project = Project::new();
    let apart = run_apart(&project, "");
    std::fs::write(apart.join("mine"), "typed by hand").unwrap();
    project.sh("rm -rf .git/worktrees");
    let ran = project.devdeck(&["worktree", "apply"]).exits(0);
    assert_eq!(project.read("add.sh"), FIXED);
    let output = ran.stdout + &ran.stderr;
    let remains = output.split(' ').find(|word| word.contains(".remains-"));
    let remains = remains
        .unwrap()
        .lines()
        .next()
        .unwrap()
        .trim_end_matches('.');
    assert_eq!(
        project.read(Path::new(remains).join("mine")),
        "typed by hand"
    );
}

#[test]
fn what_both_trees_have_pulled_is_no_conflict() {
    let project = Project::new();
    let apart = run_apart(&project, "");
    project.sh(&format!(
        "echo theirs > pulled; git add pulled; git commit -qm Theirs; git -C {apart:?} merge -q main; echo mine > pulled"
    ));
    project.devdeck(&["worktree", "apply"]).exits(0);
    assert_eq!(project.read("pulled"), "mine\n");
    assert_eq!(project.read("add.sh"), FIXED);
}

#[test]
fn a_copy_that_was_kept_in_a_worktrees_turn_outlives_the_worktree() {
    for is_killed in [false, true] {
        let project = Project::new();
        project.sh(
            "printf '[worktree]\\nsetup = \"echo rows > local.db\"\\n' >> .devdeck/config.toml
             echo '*.db' > .gitignore; git add -A; git commit -qm Ignore",
        );
        if is_killed {
            project.command_agent("rm local.db; echo yes > $HOME/started; sleep 600");
            let _running = project.spawn(&START);
            project.await_file(Path::new("../started"));
        } else {
            run_apart(&project, "rm local.db");
        }
        let ran = project.devdeck(&["worktree", "discard"]).exits(0);
        let (copy, _) = earlier_version(&project);
        if is_killed {
            ran.says(&copy);
        }
        project.devdeck(&["clean", "--older-than", "0"]).exits(0);
        assert_eq!(project.read(copy), "rows\n");
    }
}

#[test]
fn an_apply_that_was_taken_back_can_be_done_again() {
    let project = Project::new();
    run_apart(&project, "");
    let apply = ["worktree", "apply"];
    project.devdeck(&apply).exits(0);
    for _ in 0..2 {
        project.devdeck(&apply).exits(2).says("no worktree");
        let undone = project.devdeck(&["rewind", "--undo"]).exits(0);
        assert_eq!(project.read("add.sh"), BROKEN);
        project.devdeck(&apply).exits(0);
        assert_eq!(project.read("add.sh"), FIXED);
        undone.says("devdeck worktree apply");
    }
    assert_eq!(project.show()["outcome"], "passed");
}

#[test]
fn one_undo_takes_back_an_apply_that_was_cut_off_and_done_again() {
    let project = Project::new();
    project.sh("mkdir z; echo old > z/last; git add -A; git commit -qm Last");
    run_apart(&project, "echo agent > z/last");
    // It stops between two files, as after a kill.
    project.sh("chmod a-w z");
    unprivileged(&project, &["worktree", "apply"]).exits(2);
    assert_eq!(project.sh("git status --short"), " M add.sh\n");
    project.sh("chmod u+w z");
    project.devdeck(&["worktree", "apply"]).exits(0);
    project.devdeck(&["rewind", "--undo"]).exits(0);
    assert_eq!(project.sh("git status --short"), "");
}

#[test]
fn apply_leaves_out_what_only_the_worktree_has_pulled() {
    for pull in [
        "git pull -q --no-rebase --no-edit origin main",
        "git pull -q --no-rebase --no-edit $HOME/theirs main",
        "git commit -qam Mend; git pull -q --no-rebase --no-edit origin main",
        "git commit -qam Mend; git pull -q --rebase origin main; git push -q origin HEAD",
    ] {
        let project = Project::new();
        project.sh("git clone -q . ../theirs; git remote add origin $HOME/theirs
             echo own > own; git add own; git commit -qm Unpushed
             cd ../theirs; echo pulled > pulled; echo '# pulled' >> test.sh; git add -A; git commit -qm Theirs");
        run_apart(&project, pull);
        let ran = project.devdeck(&["worktree", "apply"]).exits(0);
        assert_eq!(project.sh("git status --short"), " M add.sh\n", "{pull}");
        let theirs = project.sh("git -C ../theirs rev-parse main");
        ran.says(&format!("git merge {theirs:.12}"));
    }
}

#[test]
fn a_copy_of_a_project_leaves_the_originals_worktree_alone() {
    let project = Project::with(&[json!({"do": [{"edit": ["add.sh", FIXED]}]})]);
    project
        .devdeck(&["run", "quick", "--prompt", "x", "--worktree"])
        .exits(0);
    project.install("cp", &which::which("cp").unwrap());
    for action in ["keep", "discard", "apply"] {
        let said = project.sh(&format!(
            "cp -a . ../{action}; cd ../{action}; {DEVDECK} worktree {action} 2>&1; true"
        ));
        assert_has(&said, "of which this one is a copy");
    }
    project.devdeck(&["worktree", "apply"]).exits(0);
    assert_eq!(project.read("add.sh"), FIXED);

    project.write("add.sh", "changed since");
    project
        .devdeck(&["resume"])
        .exits(4)
        .says("not checked together");
}

#[test]
fn a_script_in_an_ignored_folder_called_build_is_saved_and_a_builds_output_is_not() {
    let project = Project::new();
    project.commit(".gitignore", "build/\n");
    let apart = run_apart(&project, "");
    project.sh(&format!(
        "cd {apart:?}; mkdir -p scripts/build build; echo mine > scripts/build/release
         echo made > build/output"
    ));
    let ran = project.devdeck(&["worktree", "apply"]).exits(0);
    assert_eq!(saved(&project, &ran, "scripts/build/release"), "mine\n");
    assert_lacks(&ran.stdout, "build/output");
}

#[test]
fn a_discard_saves_what_the_user_wrote_in_the_worktree_and_not_the_agents_work() {
    let project = Project::new();
    let apart = run_apart(&project, "");
    project.write(apart.join("mine.md").to_str().unwrap(), "mine\n");
    let ran = project.devdeck(&["worktree", "discard"]).exits(0);
    assert_eq!(saved(&project, &ran, "mine.md"), "mine\n");
    assert_lacks(&ran.stdout, "add.sh");
}

#[test]
fn apply_refuses_a_worktree_in_the_middle_of_a_rebase() {
    let project = Project::new();
    let apart = run_apart(&project, "");
    project.commit("add.sh", "# another\n");
    project.sh(&format!(
        "cd {apart:?}; git commit -qam Mend; git rebase main || true"
    ));
    project
        .devdeck(&["worktree", "apply"])
        .exits(2)
        .says(&format!("{}: a rebase", apart.display()));
    assert_eq!(project.read("add.sh"), "# another\n");
}

#[test]
fn clean_names_the_snapshots_that_a_removed_work_tree_has_left() {
    let project = Project::new();
    project.sh("git update-ref refs/devdeck/0123abcd/1 'HEAD^{tree}'");
    let ran = project.devdeck(&["clean", "--older-than", "0"]).exits(0);
    let mut commands = ran.stderr.split('`');
    let command = commands.find(|it| it.starts_with("git for-each-ref"));
    project.sh(&command.unwrap().replace("ID", "0123abcd"));
    assert_eq!(project.sh("git for-each-ref refs/devdeck"), "");
    ran.says("0123abcd");
}

#[test]
fn a_discard_saves_what_the_user_wrote_before_a_resume() {
    let project = Project::new();
    project.command_agent("exit 1");
    project.devdeck(&START).exits(1);
    let apart = project.show()["worktree"]["folder"].clone();
    project.sh(&format!("cd {apart}; echo mine > mine.md"));
    project.command_agent(&mend());
    project.devdeck(&["resume"]).exits(0);
    let ran = project.devdeck(&["worktree", "discard"]).exits(0);
    assert_eq!(saved(&project, &ran, "mine.md"), "mine\n");
    assert_lacks(&ran.stdout, "add.sh");
}

#[test]
fn a_worktree_outlasts_a_move_of_its_repository() {
    let mut project = Project::new();
    let folder = run_apart(&project, "");
    project.sh(&format!(
        "cd {folder:?}; echo staged > own; git add own; echo later > own"
    ));
    let moved = project.root.with_file_name("moved");
    std::fs::rename(&project.root, &moved).unwrap();
    project.root = moved;
    let ran = project.devdeck(&["worktree", "apply"]).exits(0);
    assert_eq!(project.read("own"), "later\n");
    assert_eq!(saved(&project, &ran, "own"), "staged\n");
}

#[test]
fn a_worktree_that_is_made_again_has_what_the_user_had_committed_there() {
    let project = Project::new();
    let folder = run_apart(&project, "echo agent > made");
    project.sh(&format!(
        "cd {folder:?}; echo own > own; echo mine > made; git add own made; git commit -qm Own"
    ));
    std::fs::remove_dir_all(&folder).unwrap();
    project.devdeck(&["worktree", "keep"]).exits(0);
    assert_eq!(
        project.sh("git log -1 --format= --name-status --branches=devdeck"),
        "M\tadd.sh\n"
    );
}

#[test]
fn a_race_whose_winner_drops_the_ignore_rules_keeps_an_ignored_file_out_of_git() {
    let project = Project::new();
    project.commit(".gitignore", "local.py\n");
    project.write("local.py", "mine\n");
    project.command_agent(&format!("{}echo other > .gitignore", mend()));
    project
        .devdeck(&["run", "quick", "--prompt", "x", "--race", "shell,shell"])
        .exits(0);
    project.devdeck(&["worktree", "keep"]).exits(0);
    assert_lacks(&project.sh("git rev-list --objects --all"), "local.py");
}

#[test]
fn a_commit_off_the_runs_branch_is_named_although_the_folder_was_deleted() {
    for (leaves, ending, said) in [
        (
            "--detach",
            "worktree discard",
            "stays, since no other has its commits",
        ),
        ("-c own", "worktree apply", "which is on another branch"),
    ] {
        let project = Project::new();
        let folder = run_apart(&project, "");
        project.sh(&format!(
            "cd {folder:?}; git switch -q {leaves}; git commit -qam Own"
        ));
        std::fs::remove_dir_all(&folder).unwrap();
        project
            .devdeck(&Vec::from_iter(ending.split(' ')))
            .exits(0)
            .says(said);
        assert_has(&project.sh("git log --branches --format=%s"), "Own");
    }
}

#[test]
fn cleaning_a_copy_of_the_project_leaves_the_originals_worktree() {
    let mut project = Project::new();
    project.install_all(&["cp"]);
    let folder = run_apart(&project, "");
    project.sh(&format!("cp -a . ../copy; echo mine > {folder:?}/own"));
    project.root = project.root.with_file_name("copy");
    project
        .devdeck(&["clean", "--older-than", "0"])
        .exits(0)
        .says("belongs to");
    assert!(folder.join("own").exists());
}

#[test]
fn keeping_commits_an_edit_outside_a_sparse_checkout_and_saves_one_that_is_hidden_from_git() {
    let project = Project::new();
    project.commit("docs/guide", "guide\n");
    project.commit("docs/other", "other\n");
    project.sh("git sparse-checkout init --cone; git sparse-checkout set .devdeck");
    let folder = run_apart(&project, "mkdir docs; echo new guide > docs/guide");
    let branch = project.show()["worktree"]["branch"].clone();
    project.devdeck(&["worktree", "keep"]).exits(0);
    assert!(!folder.exists());
    let kept = project.sh(&format!("git diff --name-status main {branch}"));
    assert_eq!(kept, "M\tadd.sh\nM\tdocs/guide\n");

    project.sh("git sparse-checkout disable");
    let folder = run_apart(&project, ":");
    project.sh(&format!(
        "cd {folder:?}; git update-index --skip-worktree docs/other; echo mine > docs/other"
    ));
    let kept = project.devdeck(&["worktree", "keep"]).exits(0);
    assert_eq!(saved(&project, &kept, "docs/other"), "mine\n");
}

#[test]
fn keeping_commits_a_lock_file_that_the_tests_wrote_but_not_their_report() {
    let project = Project::new();
    let tests = project.read("test.sh");
    project.commit(
        "test.sh",
        &format!("echo results > report.json; echo v1 > go.sum; mkdir -p golden; echo 1 > golden/report.txt\n{tests}"),
    );
    run_apart(&project, ":");
    let kept = project.devdeck(&["worktree", "keep"]).exits(0);
    assert_eq!(saved(&project, &kept, "report.json"), "results\n");
    kept.says("reports of the tests: report.json");
    let shown = project.show();
    assert_eq!(shown["outcome"], "passed");
    let branch = &shown["worktree"]["branch"];
    assert_eq!(
        project.sh(&format!("git diff --name-only main {branch}")),
        "add.sh\ngo.sum\ngolden/report.txt\n"
    );
}
