//! The commands that the wizards ask for beside the tests.

use crate::support::*;
use serde_json::json;

const LINT: &str = "! grep -n FIXME *.sh /dev/null\n";
const OLD_WARNING: &str = "# FIXME: floats\n";

fn linted() -> Project {
    let project = Project::new();
    project.write("add.sh", format!("{BROKEN}{OLD_WARNING}"));
    project.write("lint", LINT);
    let commands = "[commands]\ntest = 'sh test.sh'\nlint = 'sh lint'\n";
    project.commit(".devdeck/config.toml", commands);
    project
}

#[test]
fn an_old_warning_does_not_block_though_it_has_moved() {
    let project = linted();
    project.worker_writes(&[("add.sh", &format!("\n\n{FIXED}{OLD_WARNING}"))]);
    project.run("fix").exits(0).says("no new warning");
    assert_eq!(project.prompts("worker").len(), 1);
    assert_has(&project.receipt(), "`sh lint`");
    project.devdeck(&["prove"]).exits(0).says("no new warning");
}

#[test]
fn a_new_warning_goes_back_to_the_worker_without_the_old_ones() {
    let project = linted();
    let sloppy = format!("# FIXME: later\n{FIXED}{OLD_WARNING}");
    project.worker_writes(&[("add.sh", &sloppy)]);
    project.run("quick").exits(1).says("a new warning");
    assert_has(&project.prompts("worker")[1], "add.sh:1:# FIXME: later");
    assert_lacks(&project.prompts("worker")[1], "floats");
    project.devdeck(&["prove"]).exits(1).says("FIXME: later");
}

#[test]
fn the_old_warnings_of_one_linter_hide_no_new_one_of_the_next() {
    let project = linted();
    project.write("tabs", "! grep -n TABS *.sh /dev/null\n");
    let commands = "[commands]\ntest = 'sh test.sh'\nlint = 'cd . && sh lint && sh tabs'\n";
    project.commit(".devdeck/config.toml", commands);
    project.write("add.sh", format!("{FIXED}{OLD_WARNING}"));
    project.devdeck(&["prove"]).exits(0).says("no new warning");
    project.write("add.sh", format!("{FIXED}{OLD_WARNING}# TABS\n"));
    project.devdeck(&["prove"]).exits(1).says("# TABS");
}

#[test]
fn a_detected_linter_runs_only_in_style_or_once_it_is_set() {
    let project = Project::new();
    project.write("make", "#!/bin/sh\n! grep -n FIXME add.sh /dev/null\n");
    project.sh("chmod +x make");
    project.install("make", &project.root.join("make"));
    project.commit("Makefile", "lint:\n\tsh lint\n");
    let sloppy = format!("{FIXED}{OLD_WARNING}");
    project.script(&[json!({"do": [{"edit": ["add.sh", sloppy]}, {"say": CLEAN_REVIEW}]})]);
    let set = [
        "run",
        "quick",
        "--prompt=Add",
        "--set=lint_command=make lint",
    ];
    for (arguments, exit) in [
        (&set[..3], 0),
        (&set, 1),
        (&["run", "style", "--prompt=Add"], 1),
    ] {
        project.sh("git checkout -q .");
        project.devdeck(arguments).exits(exit);
    }
}

#[test]
fn a_missing_linter_pauses_the_run_before_any_turn() {
    let project = Project::new();
    project
        .devdeck(&["run", "fix", "--prompt=Add", "--set=lint_command=nolint ."])
        .exits(3)
        .says("nolint");
    let refusing = "--set=lint_command=grep --no-such-flag";
    project
        .devdeck(&["run", "fix", "--prompt=Add", refusing])
        .exits(3)
        .says("no-such-flag");
    assert_eq!(project.roles(), "");
}

#[test]
fn a_file_that_the_linter_rewrites_is_named() {
    let project = Project::new();
    project.commit("old.sh", "untidy\n");
    project.worker_writes(&[("add.sh", FIXED)]);
    let tidying = "--set=lint_command=grep -qx tidy old.sh || echo tidy > old.sh";
    project
        .devdeck(&["run", "quick", "--prompt=Add", tidying])
        .exits(0);
    assert_has(&project.receipt(), "the linter changed old.sh");
}

/// Its benchmark prints what `cost.sh` says, so that no clock decides.
fn measured() -> Project {
    let project = Project::new();
    project.write("add.sh", FIXED);
    project.write("cost.sh", "each=4\n");
    let log = project.aside("order");
    let bench = format!(". ./cost.sh\necho $each >> {log:?}\necho \"load: $((each * 100)) ms\"\n");
    project.write("bench.sh", bench);
    let commands = "[commands]\ntest = 'sh test.sh'\nbench = 'sh bench.sh'\n";
    project.commit(".devdeck/config.toml", commands);
    project
}

#[test]
fn perf_runs_the_benchmark_on_both_sides_in_turns_and_reports_their_spread() {
    let project = measured();
    project.worker_writes(&[("cost.sh", "each=1\n")]);
    let figure = "load: 400.0 ms (400.0 to 400.0) before, 100.0 ms (100.0 to 100.0) after, 4.0 times as fast";
    project.run("perf").exits(0).says(figure);
    assert_eq!(project.read(project.aside("order")), "4\n1\n".repeat(6));
    assert_has(&project.receipt(), figure);
    assert_has(&project.prompts("reviewer")[0], figure);
    let figures = &project.show()["evidence"]["benchmark"];
    assert_eq!(
        figures[0]["after"],
        json!({"median": 0.1, "least": 0.1, "most": 0.1})
    );
    assert_eq!(
        (&figures[1]["name"], &figures[1]["runs"]),
        (&json!(null), &json!(5))
    );
}

#[test]
fn a_smaller_workload_is_no_gain() {
    let project = measured();
    let smaller = project.read("bench.sh").replace("100", "10");
    project.worker_writes(&[("bench.sh", &smaller)]);
    project.run("perf").says("after, no clear difference");
}

#[test]
fn a_broken_benchmark_is_no_pass() {
    let project = measured();
    project.worker_writes(&[("cost.sh", "each=1\n")]);
    project
        .devdeck(&[
            "run",
            "perf",
            "--prompt=Faster",
            "--set=bench_command=sh bnch.sh",
        ])
        .exits(4)
        .says("the benchmark fails");
}

#[test]
fn a_change_that_slows_anything_down_needs_a_person() {
    let project = measured();
    let with_a_gain = project
        .read("bench.sh")
        .replace("\necho \"", "\necho \"save: $((64 / each)) ms\"\necho \"");
    project.commit("bench.sh", &with_a_gain);
    project.worker_writes(&[("cost.sh", "each=8\n")]);
    project.run("perf").exits(4).says("2.0 times as slow");
    project.devdeck(&["approve", "benchmark"]).exits(0);
    project.devdeck(&["resume"]).exits(0);
}
