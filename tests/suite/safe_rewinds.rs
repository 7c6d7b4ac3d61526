//! A rewind in a repository that the user goes on working in, and with files that no snapshot holds.

use crate::safe_git_state::earlier_version;
use crate::safe_worktrees::{add_submodule, saved};
use crate::support::*;
use nix::sys::signal::Signal;
use serde_json::json;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

pub const START: [&str; 4] = ["run", "one", "--prompt", "x"];
pub const REWIND: [&str; 3] = ["rewind", "one", "--yes"];

pub fn with_one_step(start: &str) -> Project {
    let project = Project::new();
    project.workflow("one", "[[steps]]\nid = 'one'\nprompt = 'x'\n");
    project.sh(&format!("git add -A; git commit -qm workflow\n{start}"));
    project
}

pub fn work(project: &Project, script: &str) -> Ran {
    project.command_agent(script);
    project.devdeck(&START).exits(0)
}

/// Starts a turn that does `script`, and then lasts until `../go` is there.
pub fn mid_turn(project: &Project, script: &str) -> Running {
    project.command_agent(&format!(
        "{script}\necho yes > ../started; until test -e ../go; do sleep 0.02; done"
    ));
    let running = project.spawn(&START);
    project.await_file(Path::new("../started"));
    running
}

const COLLEAGUE: &str = "git clone -q . ../theirs; git remote add origin ../theirs
    cd ../theirs; echo pulled > pulled; echo '# pulled' >> test.sh; git add -A; git commit -qm Theirs";

#[test]
fn what_the_user_pulls_or_commits_during_a_turn_is_not_the_agents() {
    for moves in [
        "git pull -q origin main",
        "echo own > own; git add own; git commit -qm Own; git pull -q --rebase --autostash origin main",
        "git fetch -q; git switch -qc other origin/main",
    ] {
        let project = with_one_step(COLLEAGUE);
        let running = mid_turn(&project, "echo agent >> add.sh");
        project.sh(&format!("{moves}; touch ../go"));
        running.finish().exits(0);
        assert_eq!(
            project.show()["files"],
            json!([{"path": "add.sh", "status": "modified"}]),
            "{moves}"
        );
        project.devdeck(&REWIND).exits(0).says("HEAD has moved");
        assert_eq!(project.sh("git status --short"), "", "{moves}");
        assert!(project.has("pulled"));
    }
}

#[test]
fn a_rewind_leaves_a_merge_that_stopped_on_a_conflict_or_was_aborted_during_the_turn() {
    let merge = "git pull -q --no-rebase origin main || true";
    for (before, during) in [
        ("", merge),
        ("", "git pull -q --rebase origin main || true"),
        ("", "git pull -q --squash --no-rebase origin main || true"),
        ("git fetch -q", "git cherry-pick origin/main || true"),
        (merge, "git merge --abort"),
    ] {
        let project = with_one_step(COLLEAGUE);
        project.sh(&format!(
            "echo own > own; echo '# own' >> test.sh; git add -A; git commit -qm Own\n{before}"
        ));
        let running = mid_turn(&project, "echo agent > made");
        project.sh(&format!("{during}; touch ../go"));
        let ran = running.finish();
        if during.contains("--squash") {
            ran.exits(4);
        }
        if before != merge {
            let files = &project.show()["files"];
            let names = [0, 1, 2].map(|at| files[at]["path"].as_str());
            assert_eq!(names, [Some("made"), Some("test.sh"), None], "{during}");
        }
        let state = "git status --short | grep -v made; cat test.sh";
        let as_git_left_it = project.sh(state);
        project
            .devdeck(&REWIND)
            .exits(0)
            .says("! test.sh  stays: it is part of a merge");
        assert_eq!(project.sh(state), as_git_left_it, "{during}");
        assert!(!project.has("made"));
    }
}

#[test]
fn an_edit_that_a_stopped_rebase_has_put_aside_is_not_the_agents() {
    let project = with_one_step(COLLEAGUE);
    project.sh("echo '# own' >> test.sh; git commit -qam Own; echo '# mine' >> add.sh");
    let running = mid_turn(&project, "echo agent > made");
    project.sh("git pull -q --rebase --autostash origin main || true; touch ../go");
    running.finish();
    assert_lacks(&project.show()["files"].to_string(), "add.sh");
    project.devdeck(&REWIND).exits(0);
    project.sh(
        "git checkout -q --theirs test.sh; git add test.sh; GIT_EDITOR=: git rebase --continue",
    );
    assert!(project.read("add.sh").ends_with("}\n# mine\n"));
}

#[test]
fn an_edit_that_was_aside_when_the_turn_began_stays_or_is_named() {
    for (script, is_lost) in [
        ("git rebase --abort", false),
        ("git rebase --abort; git reset -q --hard", true),
    ] {
        let project = with_one_step(COLLEAGUE);
        project.sh(
            "echo '# own' >> test.sh; git commit -qam Own; echo '# mine' >> add.sh
             git pull -q --rebase --autostash origin main || true",
        );
        project.command_agent(script);
        let ran = project.devdeck(&START);
        let cure = ran
            .stderr
            .split('`')
            .find(|it| it.starts_with("git stash store"));
        assert_eq!(cure.is_some(), is_lost, "{}", ran.stderr);
        project.devdeck(&REWIND).exits(0);
        if let Some(cure) = cure {
            project.sh(&format!("{cure}; git stash pop -q"));
        }
        assert_has(&project.read("add.sh"), "# mine");
    }
}

#[test]
fn a_commit_of_other_lines_does_not_keep_the_agents_change_from_a_rewind() {
    for (staging, is_taken_back) in [("", true), ("git add add.sh", false)] {
        let project = with_one_step("(echo '# mine'; cat add.sh) > new; mv new add.sh; git add -A");
        work(&project, "echo '# agent' >> add.sh");
        project.sh(&format!("{staging}\ngit commit -qm Mine"));
        project.devdeck(&REWIND).exits(0);
        let file = project.read("add.sh");
        assert!(file.starts_with("# mine"));
        assert_eq!(!file.contains("# agent"), is_taken_back);
    }
}

#[test]
fn a_draft_that_the_agent_removed_is_saved_although_a_stopped_merge_then_brought_its_file() {
    let project = with_one_step(COLLEAGUE);
    project.sh("echo '# own' >> test.sh; git commit -qam Own; echo mine > pulled");
    let running = mid_turn(&project, "rm pulled; echo agent > made");
    project.sh("git pull -q --no-rebase origin main || true; touch ../go");
    running.finish();
    let ran = project.devdeck(&REWIND).exits(0);
    assert_eq!(saved(&project, &ran, "pulled"), "mine\n");
    assert_eq!(project.read("pulled"), "pulled\n");
}

#[test]
fn what_the_agent_squashes_picks_or_reverts_without_a_commit_is_its_work() {
    let side =
        "git switch -qc side; echo agent > made; echo '# side' >> test.sh; git add made test.sh
        git commit -qm Side; git switch -q main";
    let conflict = "echo '# main' >> test.sh; git commit -qm Main test.sh";
    for (before, script) in [
        ("", format!("{side}; git merge -q --squash side")),
        (
            "",
            format!("{side}; {conflict}; git cherry-pick side || true"),
        ),
        (
            "echo own > made; git add made; git commit -qm Own",
            "git revert --no-commit HEAD".into(),
        ),
    ] {
        let project = with_one_step(before);
        project.command_agent(&script);
        project.devdeck(&START);
        assert_eq!(project.show()["files"][0]["path"], "made", "{script}");
    }
}

#[test]
fn an_ignored_file_is_watched_in_a_source_folder_that_is_called_build() {
    let project = with_one_step(
        "mkdir -p packages/build dist; touch packages/build/index.js dist/.gitkeep; git add -A
         printf '*.db\\n' > .gitignore; git add -A; git commit -qm Packages
         echo mine > packages/build/local.db; echo built > dist/made.db",
    );
    work(&project, "rm packages/build/local.db dist/made.db");
    assert_eq!(earlier_version(&project).1, "mine\n");
    assert_eq!(project.show()["outside_snapshots"][1], json!(null));
}

#[test]
fn clean_keeps_what_a_turn_deleted_before_it_was_killed() {
    let project = with_one_step("echo KEY=1 > .env; echo mine > notes");
    drop(mid_turn(&project, "rm .env notes"));
    let ran = until(
        || "the run to be removed".into(),
        || {
            let ran = project.devdeck(&["clean", "--older-than", "0"]);
            ran.stdout.contains("Removed 1").then_some(ran)
        },
    );
    assert_eq!(kept_copies(&project, &ran.stderr), ["KEY=1\n", "mine\n"]);
}

#[test]
fn what_the_agent_commits_itself_is_still_its_work() {
    let project = with_one_step("");
    work(
        &project,
        "echo agent > made; git add made; git commit -qm Made",
    );
    assert_eq!(project.show()["files"][0]["path"], "made");
}

#[test]
fn a_rewind_on_another_branch_leaves_what_is_committed_there() {
    let project = with_one_step(
        "git switch -qc other; echo theirs > add.sh; echo theirs > made; git add -A; git commit -qm Other; git switch -q main",
    );
    work(&project, "echo agent > add.sh; echo agent > made");
    project.sh("git add -A; git commit -qm Work; git switch -q other");
    project.devdeck(&REWIND).exits(0).says("HEAD has moved");
    assert_eq!(project.sh("git status --short"), "");
}

#[test]
fn work_after_a_kill_is_not_taken_for_the_agents() {
    let project = with_one_step("");
    let running = mid_turn(&project, "echo agent > made");
    drop(running);
    // The supervisor notes the time a moment after the agent has ended, and file times are coarse.
    let is_later = "touch ../now; mark=.git/devdeck/run.died
        if test -e $mark && test ../now -nt $mark; then echo yes; fi";
    until(
        || "the kill to be noted".into(),
        || (project.sh(is_later) == "yes\n").then_some(()),
    );
    project.sh("echo later > committed; git add committed; git commit -qm Later; echo later > loose; echo later >> add.sh");
    project.devdeck(&REWIND).exits(0);
    assert_eq!(project.sh("git status --short"), " M add.sh\n?? loose\n");
}

#[test]
fn changes_that_no_snapshot_holds_are_named_and_their_bytes_kept() {
    let project = with_one_step(
        "echo '*.db' > .gitignore; echo rows > local.db; echo KEY=1 > .env; yes | head -c 6000000 > big
         git init -q inner; echo mine > inner/file",
    );
    let ran = work(
        &project,
        "rm big local.db; echo agent > inner/file; echo KEY=2 > .env; echo new > new.db",
    );
    for line in ["D big", "D local.db", "M inner/file", "M .env", "A new.db"] {
        assert_has(&format!("{}{}", ran.stdout, ran.stderr), line);
    }
    let shown = project.show();
    let changes = shown["outside_snapshots"].as_array().unwrap();
    let nested = changes.iter().find(|change| change["path"] == "inner/file");
    let earlier = nested.unwrap()["earlier_version"].as_str().unwrap();
    assert_eq!(project.read(earlier), "mine\n");

    project
        .devdeck(&["rewind", "one"])
        .exits(3)
        .says("A big")
        .says("inner/file")
        .says(earlier);
    project.devdeck(&REWIND).exits(0);
    assert_eq!(project.read("big").len(), 6_000_000);
    assert_eq!(project.read("local.db"), "rows\n");
    assert_eq!(project.read(".env"), "KEY=1\n");
}

/// The content of each saved copy that `output` names.
pub fn kept_copies(project: &Project, output: &str) -> Vec<String> {
    let copies = output.split_whitespace().filter(|it| it.contains("/kept/"));
    copies.map(|copy| project.read(copy)).collect()
}

#[test]
fn clean_leaves_the_only_copy_of_a_deleted_file() {
    let project =
        with_one_step("echo '*.db' > .gitignore; echo mine > local.db; echo mine > notes");
    work(&project, "rm local.db notes add.sh");
    let ran = project.devdeck(&["clean", "--older-than", "0"]).exits(0);
    let output = ran.stdout + &ran.stderr;
    let copies = kept_copies(&project, &output);
    assert_eq!(copies, ["mine\n"; 2], "{output}");
}

#[test]
fn clean_leaves_uncommitted_work_that_an_agent_overwrote_and_not_what_it_built_on() {
    let project = with_one_step("echo draft > notes; echo kept > plan; echo '# mine' >> add.sh");
    let overwrites = "echo agent > notes; echo agent >> plan; git show HEAD:add.sh > add.sh";
    work(&project, overwrites);
    let preview = project.devdeck(&["clean", "--older-than", "0", "--dry-run"]);
    let ran = project.devdeck(&["clean", "--older-than", "0"]).exits(0);
    assert_eq!(preview.stderr.replace("would be kept", "stays"), ran.stderr);
    let output = ran.stdout + &ran.stderr;
    let copies = kept_copies(&project, &output);
    assert_eq!(copies, [format!("{BROKEN}# mine\n"), "draft\n".into()]);
}

#[test]
fn a_plan_that_an_agent_cleans_away_comes_back() {
    let project = with_one_step("");
    let plan = ".devdeck/output/plans/mine.md";
    let list = ".devdeck/output/tasks/mine.toml";
    project.write(".devdeck/output/.gitignore", "*\n");
    project.write(plan, "edited\n");
    project.write(list, "edited\n");
    let ran = work(
        &project,
        &format!("echo '# more' >> add.sh; echo '# more' >> {list}"),
    );
    assert_lacks(&(ran.stdout + &ran.stderr), list);
    work(&project, "git clean -fdxq; echo '# more' >> add.sh").says(plan);
    project.devdeck(&REWIND).exits(0);
    assert_eq!(
        project.read(plan) + &project.read(list),
        "edited\nedited\n# more\n"
    );
    assert_eq!(project.sh("git status --short"), " M add.sh\n");
}

#[test]
#[ignore = "needs git-lfs"]
fn an_lfs_file_comes_back_after_a_prune() {
    let project = with_one_step("");
    project.install("git-lfs", &which::which("git-lfs").unwrap());
    project.sh("git lfs install --local; git lfs track '*.psd'; echo first > art.psd; git add -A; git commit -qm Art
         echo mine > art.psd");
    work(&project, "echo agent > art.psd; echo agent >> add.sh");
    project.sh("git lfs prune");
    project.devdeck(&REWIND).exits(0);
    assert_eq!(project.read("art.psd"), "mine\n");
    assert_eq!(project.read("add.sh"), BROKEN);
}

#[test]
fn a_killed_rewind_leaves_nothing_among_the_sources() {
    let many = "for n in 1 2 3 4 5 6 7 8 9; do for m in 1 2 3 4 5 6 7 8 9; do yes $0 | head -c 99999 > many/$n$m; done; done";
    let project = with_one_step(&format!(
        "mkdir many; sh -c '{many}' mine; git add -A; git commit -qm Many"
    ));
    work(&project, &format!("sh -c '{many}' agent"));
    for watched in ["11", "34", "67"] {
        let mut running = project.spawn(&REWIND);
        let file = project.root.join("many").join(watched);
        // Polling with pauses would miss the few milliseconds that it writes for.

        while !project.read(&file).starts_with("mine") && !running.has_ended() {}
        drop(running);
        assert_eq!(project.sh("git ls-files --others --exclude-standard"), "");
        project.devdeck(&["rewind", "--undo"]).exits(0);
        assert_eq!(project.sh("grep -l mine many/* | wc -l").trim(), "0");
    }
}

#[test]
#[ignore = "needs root"]
fn as_root_a_rewind_keeps_owners() {
    let project = with_one_step("mkdir kept; echo x > kept/gone; git add -A; git commit -qm More");
    work(&project, "echo agent >> add.sh; rm kept/gone");
    for path in ["add.sh", "kept"] {
        std::os::unix::fs::chown(project.root.join(path), Some(1234), Some(1234)).unwrap();
    }
    project.devdeck(&REWIND).exits(0);
    for path in ["add.sh", "kept/gone"] {
        assert_eq!(project.root.join(path).metadata().unwrap().uid(), 1234);
    }
}

#[test]
fn untracked_data_and_a_gates_output_are_stored_within_their_totals() {
    let project = with_one_step(
        "mkdir data; for n in 1 2 3 4 5 6 7 8 9 a b c d e f g h; do yes $n | head -c 4000000 > data/$n; done; echo small > small",
    );
    let gate = "command_success:yes | head -c 70000000; echo The end";
    project.workflow(
        "one",
        &format!("[[steps]]\nid = 'one'\nprompt = 'x'\ngates = ['{gate}']\n"),
    );
    work(&project, "echo agent >> add.sh").says("64 MiB in all");
    let shown = project.show();
    assert_eq!(shown["left_out"].as_array().unwrap().len(), 17);
    let held = project.sh(&format!("git ls-tree -r --name-only {}", shown["tree"]));
    assert_has(&held, "small");
    assert_lacks(&held, "data/");

    let folder = Path::new(shown["journal"].as_str().unwrap())
        .parent()
        .unwrap();
    let log = project.sh(&format!("grep -rl 'MiB of output are left out' {folder:?}"));
    let output = project.read(log.trim());
    assert!(output.len() < 51 << 20 && output.ends_with("The end\n"));
}

#[test]
fn ctrl_c_ends_a_snapshot_that_is_slow() {
    let project = with_one_step(
        "echo 'slow filter=slow' > .gitattributes; echo x > slow
         git config filter.slow.clean 'echo yes > ../started; sleep 600'",
    );
    project.command_agent("true");
    let running = project.spawn(&START);
    project.await_file(Path::new("../started"));
    running.signal(Signal::SIGINT);
    running.finish().exits(130);
    project.sh("git config filter.slow.clean cat");
    project.devdeck(&["resume"]).exits(0);
}

#[test]
fn a_conflict_with_later_work_saves_the_users_version() {
    let project = with_one_step("");
    work(&project, "echo agent > add.sh");
    project.write("add.sh", "mine\n");
    let ran = project.devdeck(&REWIND).exits(0);
    assert_eq!(saved(&project, &ran, "add.sh"), "mine\n");
}

#[test]
fn an_uncommitted_version_is_saved_when_the_user_has_committed_the_agents() {
    let project = with_one_step("echo mine > add.sh");
    let running = mid_turn(&project, "echo agent > add.sh");
    project.sh("git commit -qam All; touch ../go");
    running.finish().exits(0);
    let ran = project.devdeck(&REWIND).exits(0);
    assert_eq!(project.read("add.sh"), "agent\n");
    assert_eq!(saved(&project, &ran, "add.sh"), "mine\n");
}

#[test]
fn what_a_clean_filter_strips_outlives_a_rewind() {
    let project = with_one_step(
        "echo 'book filter=strip' > .gitattributes; git config filter.strip.clean 'grep -v output'
         printf 'output\n1\n2\n3\n' > book; git add -A; git commit -qm Book",
    );
    work(&project, "echo agent >> book");
    project.devdeck(&REWIND).exits(0);
    assert_eq!(project.read("book"), "output\n1\n2\n3\n");
}

#[test]
fn a_file_that_leaves_the_snapshots_has_its_earlier_version_named() {
    for leave in [
        "echo own >> .gitignore",
        "yes | head -c 6000000 >> own/notes",
        "git init -q own",
    ] {
        let project = with_one_step("mkdir own; echo mine > own/notes");
        work(&project, &format!("echo the agent > own/notes; {leave}"));
        let shown = project.show();
        let earlier = shown["outside_snapshots"][0]["earlier_version"]
            .as_str()
            .unwrap();
        assert_eq!(project.read(earlier), "mine\n", "{leave}");
        project.devdeck(&REWIND).exits(0).says(earlier);
    }
}

#[test]
fn a_git_clean_is_named_and_taken_back_but_a_nested_history_is_only_named() {
    let project = with_one_step(
        "echo env > .gitignore; git add -A; git commit -qm Ignore; git init -q inner",
    );
    let precious = ["env/prod.yml", ".devdeck/output/conflicts/earlier/rows"];
    project.write(".devdeck/output/.gitignore", "*\n");
    for file in precious {
        project.write(file, "mine");
    }
    work(&project, "git clean -qffdx").says("D inner/.git");
    project.devdeck(&REWIND).exits(0).says("! inner/.git");
    assert_eq!(precious.map(|file| project.read(file)), ["mine"; 2]);
}

#[test]
fn a_stash_that_was_popped_during_a_turn_is_saved() {
    let project = with_one_step("echo stashed > test.sh; git stash -q");
    let running = mid_turn(&project, "echo agent >> add.sh");
    project.sh("git stash pop -q; touch ../go");
    running.finish().exits(0);
    let ran = project.devdeck(&REWIND).exits(0);
    assert_eq!(saved(&project, &ran, "test.sh"), "stashed\n");
}

#[test]
fn a_commit_that_the_agent_reset_away_is_named() {
    let project = with_one_step("echo mine > mine; git add mine; git commit -qm Mine");
    let commit = project.sh("git rev-parse --short=7 HEAD");
    work(&project, "git reset -q --hard HEAD~");
    project
        .devdeck(&REWIND)
        .exits(0)
        .says(&format!("git branch NAME {}", commit.trim()));
}

#[test]
fn a_submodules_files_are_taken_back_together() {
    for script in [
        "echo agent > library/part; rm library/mine; echo agent > library/new",
        "rm -rf library",
    ] {
        let project = with_one_step("");
        add_submodule(&project);
        project.write("library/mine", "mine\n");
        work(&project, script);
        let ran = project.devdeck(&REWIND).exits(0);
        assert_eq!(project.sh("git -C library status --short"), "?? mine\n");
        assert_lacks(&ran.stdout, "! library");
    }
}

#[test]
fn a_submodule_that_is_at_another_commit_stays_whole() {
    let project = with_one_step("");
    add_submodule(&project);
    work(
        &project,
        "cd library; git mv part renamed; git commit -qm Rename",
    );
    let (copy, _) = earlier_version(&project);
    project.devdeck(&REWIND).exits(0).says(&copy);
    assert_eq!(project.sh("git -C library status --short"), "");
}

#[test]
fn folders_come_back_with_their_modes() {
    let project = with_one_step(
        "echo ignored > .gitignore; mkdir -m 700 gone ignored emptied
         for folder in gone ignored emptied; do echo mine > $folder/file; done",
    );
    work(
        &project,
        "rm -r gone ignored; mv emptied/file emptied/moved; mkdir -m 700 made; echo agent > made/file",
    );
    let mode = |folder: &str| project.root.join(folder).metadata().unwrap().mode() & 0o777;
    project.devdeck(&REWIND).exits(0);
    assert_eq!(["gone", "ignored", "emptied"].map(mode), [0o700; 3]);
    project.devdeck(&["rewind", "--undo"]).exits(0);
    assert_eq!(mode("made"), 0o700);
}

#[test]
fn a_rewind_in_which_every_file_stays_says_so() {
    let project = with_one_step("");
    work(&project, "echo agent > add.sh");
    project.sh("git commit -qam Work");
    let ran = project.devdeck(&REWIND).exits(0);
    assert_lacks(&ran.stdout, "Rewound.");
    ran.says("No file was taken back. These stay as they are: add.sh");
}

#[test]
fn a_file_that_leaves_the_snapshots_is_not_shown_as_deleted() {
    for leave in [
        "yes | head -c 6000000 >> notes",
        "echo notes > .gitignore; echo same > notes",
    ] {
        let project = with_one_step("echo mine > notes");
        let steps = "[[steps]]\nid = 'one'\nprompt = 'x'\nnext = 'two'\n[[steps]]\nid = 'two'\nprompt = 'x'\n";
        project.workflow("one", steps);
        let script = format!("if grep -q mine notes; then echo edit > notes; else {leave}; fi");
        let ran = work(&project, &format!("{script}; echo agent >> add.sh"));
        assert_lacks(&format!("{}{}", ran.stdout, ran.stderr), "D notes");
        assert_eq!(earlier_version(&project).1, "edit\n", "{leave}");
    }
}

#[test]
fn what_a_clean_filter_strips_comes_back_after_the_agent_removed_it() {
    for script in ["rm book", "echo agent > book", "echo 1 > book"] {
        let project = with_one_step(
            "echo 'book filter=strip' > .gitattributes; git config filter.strip.clean 'grep -v output'
             printf 'output\n1\n' > book; git add -A; git commit -qm Book",
        );
        work(&project, script);
        project.devdeck(&REWIND).exits(0);
        assert_eq!(project.read("book"), "output\n1\n", "{script}");
    }
}

#[test]
fn a_filtered_file_that_was_committed_anew_during_a_turn_stays() {
    let project = with_one_step(
        "echo 'book filter=strip' > .gitattributes; git config filter.strip.clean 'grep -v output'
         printf 'output\n1\n' > book; git add -A; git commit -qm Book",
    );
    let running = mid_turn(&project, "echo agent >> add.sh");
    project.sh("echo 2 > book; git commit -qm Two book; touch ../go");
    running.finish().exits(0);
    let (copy, _) = earlier_version(&project);
    project.devdeck(&REWIND).exits(0).says(&copy);
    assert_eq!(project.read("book"), "2\n");
}

#[test]
fn the_file_that_a_linked_secret_leads_to_is_watched() {
    let project = with_one_step("echo KEY=1 > ../shared");
    std::os::unix::fs::symlink("../shared", project.root.join(".env")).unwrap();
    work(&project, "echo KEY=2 > .env").says("home/shared");
    let (copy, text) = earlier_version(&project);
    assert_eq!(text, "KEY=1\n");
    project.devdeck(&REWIND).exits(0).says(&copy);
    assert_eq!(project.read("../shared"), "KEY=2\n");
}

#[test]
fn a_file_that_answers_to_two_spellings_comes_back_under_the_old_one() {
    let rename = json!({"unasked": "mv notes.md Notes.md; echo more >> Notes.md"});
    let project = Project::with(&[json!({"do": [{"edit": ["add.sh", FIXED]}, rename]})]);
    project.write("notes.md", "mine\n");
    project.run("quick").exits(0);
    // As on a disk that ignores letter case, the old name leads to the file, and git does not list it.
    std::fs::hard_link(project.root.join("Notes.md"), project.root.join("notes.md")).unwrap();
    project.write(".git/info/exclude", "notes.md\n");
    project.devdeck(&["rewind", "implement", "--yes"]).exits(0);
    assert_eq!(project.read("notes.md"), "mine\n");
    assert!(!project.has("Notes.md"));
}

#[test]
fn what_an_agent_committed_in_one_turn_and_left_behind_in_the_next_comes_back() {
    for (first, second) in [
        (
            "git add -A; git commit -qm wip",
            "git reset -q --hard HEAD~",
        ),
        (
            "git checkout -qb try; git add -A; git commit -qm wip",
            "git checkout -q main",
        ),
    ] {
        let project = Project::new();
        let steps = "[[steps]]\nid = 'one'\nprompt = 'x'\nnext = 'two'\n[[steps]]\nid = 'two'\nprompt = 'x'\n";
        project.workflow("one", steps);
        project
            .sh("git add -A; git commit -qm workflow; echo mine > add.sh; echo mine > notes.txt");
        work(
            &project,
            &format!("if [ $DEVDECK_STEP = one ]; then {first}; else {second}; fi"),
        )
        .says("D notes.txt");
        project.devdeck(&REWIND).exits(0);
        assert_eq!(project.read("add.sh"), "mine\n", "{second}");
        assert_eq!(project.read("notes.txt"), "mine\n", "{second}");
    }
}

#[test]
fn a_file_that_git_was_told_not_to_look_at_closely_is_seen_to_change() {
    let sparse = "mkdir far; echo 1 > far/x; git add -A; git commit -qm far; git sparse-checkout set .devdeck";
    work(&with_one_step(sparse), "mkdir far; echo 2 > far/x").says("M far/x");

    let project =
        with_one_step("git config core.trustctime false; touch -d 2001-01-01 add.sh; git status");
    // Only its inode tells it from the file that was there.
    project.sh("git config core.checkStat minimal");
    work(
        &project,
        "tr - + < add.sh > ../new; touch -r add.sh ../new; mv ../new add.sh",
    )
    .says("M add.sh");
}

#[test]
#[ignore = "needs git-lfs"]
fn a_file_that_the_agent_took_out_of_lfs_does_not_become_a_pointer() {
    let project = with_one_step("");
    project.install("git-lfs", &which::which("git-lfs").unwrap());
    project.sh("git lfs install --local; git lfs track '*.psd'; echo first > art.psd; git add -A; git commit -qm Art
         echo mine > art.psd");
    work(&project, "git lfs untrack '*.psd'");
    project.devdeck(&REWIND).exits(0);
    assert_eq!(project.read("art.psd"), "mine\n");
}

#[test]
fn source_in_a_repository_that_the_agent_made_is_no_pass_and_a_clone_is() {
    let project = with_one_step("");
    project.command_agent("git init -q lib; echo 'x = 1' > lib/part.py");
    project.devdeck(&START).exits(4).says("lib/part.py");
    work(&with_one_step(""), "git clone -q . copy");
}

#[test]
fn ignored_source_stays_unseen_through_a_kill_and_a_later_edit() {
    let project = with_one_step("echo gen > .gitignore; git add -A; git commit -qm ignore");
    drop(mid_turn(&project, "mkdir gen; echo 'x = 1' > gen/part.py"));
    project.command_agent("echo more > made");
    project.devdeck(&["resume"]).exits(4).says("gen/part.py");
    project.sh("echo '# mine' >> gen/part.py");
    project.devdeck(&["resume"]).exits(4).says("gen/part.py");
    project.sh("git add --force gen");
    project.devdeck(&["resume"]).exits(0);
}

#[test]
fn clean_keeps_the_users_version_of_an_ignored_file_that_an_agent_overwrote() {
    let project = with_one_step("echo settings > .gitignore; echo mine > settings");
    project.workflow(
        "one",
        "[[steps]]\nid = 'one'\nprompt = 'x'\nnext = 'two'\n[[steps]]\nid = 'two'\nprompt = 'x'\n",
    );
    work(&project, "echo $DEVDECK_STEP > settings");
    assert_eq!(kept_by_clean(&project), ["mine\n"]);
}

/// The text of each copy that `clean` says it keeps.
pub fn kept_by_clean(project: &Project) -> Vec<String> {
    let ran = project.devdeck(&["clean", "--older-than", "0"]).exits(0);
    let output = format!("{}{}", ran.stdout, ran.stderr);
    let copies = output
        .lines()
        .filter_map(|line| line.split_once(" stays: "));
    copies
        .map(|(copy, _)| project.read(copy.trim_start_matches("note: ")))
        .collect()
}

#[test]
fn a_run_that_was_killed_in_a_turn_is_not_committed_without_that_turn() {
    let project = with_one_step("");
    drop(mid_turn(&project, "echo agent > made"));
    project
        .devdeck(&["commit", "--run", "-m", "Work"])
        .exits(1)
        .says("devdeck resume");
    assert_eq!(project.sh("git status --short"), "?? made\n");
}

#[test]
fn a_plan_that_the_user_has_edited_is_saved_when_a_new_one_takes_its_place() {
    let project = Project::new();
    project.workflow(
        "one",
        "[[steps]]\nid = 'one'\nrole = 'planner'\nprompt = 'x'\n",
    );
    let plan_again = |plan: &str| {
        project.devdeck(&REWIND).exits(0);
        project.command_agent(&format!("echo {plan}"));
        project.devdeck(&["resume"]).exits(0)
    };
    work(&project, "echo First");
    assert_lacks(&plan_again("Second").stderr, "Saved");
    project.write(project.show()["plan"].as_str().unwrap(), "Mine");
    plan_again("Third").says("one that you had edited. Saved: .devdeck/output/conflicts/");
    assert_eq!(project.sh("cat .devdeck/output/conflicts/*/*"), "Mine");
}

#[test]
fn a_rewind_leaves_the_folder_that_the_user_is_in() {
    let project = with_one_step(":");
    work(&project, "mkdir new; echo work > new/made");
    project.sh(&format!(
        "cd new; {DEVDECK} {}; {DEVDECK} rewind --undo --yes",
        REWIND.join(" ")
    ));
    assert_eq!(project.read("new/made"), "work\n");
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "its disks refuse such names")]
fn files_outside_snapshots_come_back_whatever_the_encoding_of_their_names() {
    let name = r"$(printf 'caf\351')";
    let project = with_one_step(&format!(
        "echo '*.own' > .gitignore; mkdir {name}; echo key > {name}/.env
         echo notes > {name}.own; echo stays > other{name}.own"
    ));
    work(&project, "rm -r caf*; echo work > made");
    assert_eq!(
        project.show()["outside_snapshots"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
    project.devdeck(&REWIND).exits(0);
    assert_eq!(project.sh("cat caf*/.env caf*.own"), "key\nnotes\n");
}

#[test]
fn an_env_file_that_is_a_pipe_holds_nothing_up() {
    let project = with_one_step("echo .env > .gitignore");
    project.install_all(&["mkfifo"]);
    project.sh("mkfifo .env");
    work(&project, "echo work > made");
    project.devdeck(&REWIND).exits(0);
    assert!(!project.has("made"));
}
