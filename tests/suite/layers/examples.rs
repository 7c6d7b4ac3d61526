//! The checker itself, on small trees: a clean one, and bad ones for each rule.

use super::rules;
use tempfile::TempDir;

/// Each file's path below `src`, and its code.
type Files<'a> = &'a [(&'a str, &'a str)];

fn tree(files: Files) -> TempDir {
    let src = tempfile::tempdir().unwrap();
    for (path, code) in files {
        let path = src.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, code).unwrap();
    }
    src
}

#[track_caller]
fn assert_faults(files: Files, expected: &[&str]) {
    assert_eq!(rules::check(tree(files).path()), expected);
}

#[test]
fn a_clean_tree_has_no_faults() {
    let main = "mod base; mod sys; mod workflow; mod tui;
        #[cfg(test)] mod helpers;
        fn main() { tui::draw(); }";
    let base = "mod text; mod problem;
        pub use text::{text, Line};
        pub use problem::*;
        pub struct Shared;
        // crate::tui::draw and /proc, in a comment
        const NOTE: &str = \"crate::tui::draw, /process and src/proc\";
        enum Kind { Line }
        fn f(text: Shared, nix: Shared) { text.text(); }
        #[cfg(test)]
        /// Tests may import anything.
        mod tests { use crate::tui::draw; use nix::Pid; }";
    let text = "use super::{Shared, Problem};
        pub struct Line;
        pub fn text() {}
        impl Shared {}
        impl Clone for Problem {}";
    let sys = "pub use nix::Pid; fn f() { rustix::f(\"/proc/self\"); std::fs::read(); }";
    let tui = "use crate::{base::*, sys::Pid, workflow};
        pub fn draw() { ratatui::init(); tokio::spawn(text()); }";
    assert_faults(
        &[
            ("main.rs", main),
            ("helpers.rs", "use crate::tui::draw;"),
            ("base/mod.rs", base),
            ("base/text.rs", text),
            ("base/problem.rs", "pub struct Problem;"),
            ("sys.rs", sys),
            ("workflow.rs", "mod tests; use std::fmt;"),
            ("workflow/tests.rs", "#![cfg(test)]\nuse std::fs;"),
            ("tui.rs", tui),
        ],
        &[],
    );
}

#[test]
fn an_import_from_a_lower_row_is_found_however_it_is_written() {
    let ways = [
        "use crate::cli::run;",
        "use crate::{base::{self as own}, cli::{self}};",
        "use super::cli::*;",
        "pub use crate::cli::run as go;",
        "fn f() { use crate::cli; }",
        "fn f() { crate::cli::run::<u8>(); }",
        "fn f(_: Vec<self::super::cli::Options>) {}",
        "mod inner { fn f() { super::super::cli::run(); } }",
        "fn f() { crate::renamed(); }",
        "fn f() { println!(\"{}\", crate::cli::run()); }",
        "macro_rules! m { () => { $crate::cli::run() }; }",
        "macro_rules! m { () => { use $crate::{cli::run}; }; }",
        "fn f() { t!(\"key\"); }",
        "fn f() { vec![crate::t!(\"key\")]; }",
        "use crate::t;",
        "struct S { #[serde(default = \"crate::cli::run\")] field: u8 }",
        "#[cfg(not(test))] use crate::cli::run;",
    ];
    let cli = "pub fn run() {} pub struct Options; #[macro_export] macro_rules! t { () => {}; }";
    for way in ways {
        let src = tree(&[
            ("main.rs", "mod base; mod cli; use cli::run as renamed;"),
            ("base.rs", &format!("//! The top row.\n{way}")),
            ("cli.rs", cli),
        ]);
        let expected = ["src/base.rs:2: `base` imports `cli`, which is in a lower row"];
        assert_eq!(rules::check(src.path()), expected, "{way}");
    }
}

#[test]
fn an_import_from_the_same_row_or_from_main_is_a_fault() {
    assert_faults(
        &[
            ("main.rs", "mod config; mod git; const NAME: u8 = 0;"),
            ("config.rs", "use crate::git::Repo;\nuse crate::NAME;"),
            ("git.rs", "pub struct Repo;"),
        ],
        &[
            "src/config.rs:1: `config` imports `git`, which is in the same row",
            "src/config.rs:2: `config` imports `main`, which is in a lower row",
        ],
    );
}

#[test]
fn each_group_of_files_that_import_each_other_shows_a_shortest_circle() {
    let base = "mod a; mod b; mod c; pub use self::{a::A, b::B}; pub(crate) use c::*;";
    assert_faults(
        &[
            ("main.rs", "mod base; mod sys;"),
            ("base/mod.rs", base),
            ("base/a.rs", "pub struct A(super::B);"),
            ("base/b.rs", "\npub struct B(crate::base::C);"),
            ("base/c.rs", "use super::*;\npub struct C(A,\nB);"),
            ("sys.rs", "mod lock;\npub use lock::Lock;\nfn f(_: Lock) {}"),
            ("sys/lock.rs", "use super::f; pub struct Lock;"),
        ],
        &[
            "src/base/b.rs:2 -> src/base/c.rs:3 -> src/base/b.rs: a circle, \
             the shortest among base/a.rs, base/b.rs, base/c.rs",
            "src/sys.rs:3 -> src/sys/lock.rs:1 -> src/sys.rs: a circle",
        ],
    );
}

#[test]
fn a_macro_does_not_hide_a_circle() {
    let text = "macro_rules! msg { () => { $crate::base::usage::total() }; }";
    assert_faults(
        &[
            ("main.rs", "mod base;"),
            ("base/mod.rs", "#[macro_use] mod text; mod usage;"),
            ("base/text.rs", text),
            ("base/usage.rs", "pub fn total() {\nmsg!(); }"),
        ],
        &["src/base/text.rs:1 -> src/base/usage.rs:2 -> src/base/text.rs: a circle"],
    );
}

#[test]
fn an_inherent_impl_beside_or_above_its_type_is_a_fault() {
    let runner = "mod driver; mod turns; pub use driver::Driver;\nimpl driver::Driver<u8> {}";
    assert_faults(
        &[
            ("main.rs", "mod runner;"),
            ("runner/mod.rs", runner),
            ("runner/driver.rs", "mod below; pub struct Driver<T>(T);"),
            ("runner/driver/below.rs", "impl<T> super::Driver<T> {}"),
            (
                "runner/turns.rs",
                "use super::Driver;\nimpl<T> Driver<T> {}",
            ),
        ],
        &[
            "src/runner/mod.rs:2: `impl driver::Driver` is outside its type's module, \
             src/runner/driver.rs",
            "src/runner/turns.rs:2: `impl Driver` is outside its type's module, \
             src/runner/driver.rs",
        ],
    );
}

#[test]
fn a_crate_away_from_home_is_a_fault() {
    let git = "use ratatui::Frame;
        fn f() { ::nix::unistd::getpid(); }
        fn g() { assert!(rustix::f()); }
        fn h() { format!(\"/proc/{pid}\"); }";
    assert_faults(
        &[
            ("main.rs", "mod git; mod workflow;"),
            ("git.rs", git),
            (
                "workflow.rs",
                "use std::{fmt, fs};\n#[tokio::main] fn f() {}",
            ),
        ],
        &[
            "src/git.rs:1: `ratatui` belongs in `tui`",
            "src/git.rs:2: `nix` belongs in `sys`",
            "src/git.rs:3: `rustix` belongs in `sys`",
            "src/git.rs:4: `/proc` belongs in `sys`",
            "src/workflow.rs:1: `std::fs` has no place in `workflow`",
            "src/workflow.rs:2: `tokio` has no place in `workflow`",
        ],
    );
}

#[test]
fn tui_imports_nothing_from_project_to_session() {
    let tui = "use crate::protocol::Event;\nuse crate::project::Run;\nuse crate::session::Reply;";
    assert_faults(
        &[
            (
                "main.rs",
                "mod protocol; mod project; mod session; mod tui;",
            ),
            ("protocol.rs", "pub struct Event;"),
            ("project.rs", "pub struct Run;"),
            ("session.rs", "pub use crate::protocol::Event as Reply;"),
            ("tui.rs", tui),
        ],
        &[
            "src/tui.rs:2: `tui` imports `project`, which it may reach only through `protocol`",
            "src/tui.rs:3: `tui` imports `session`, which it may reach only through `protocol`",
        ],
    );
}

#[test]
fn a_module_that_the_table_lacks_is_a_fault() {
    assert_faults(
        &[
            ("main.rs", "mod base {}\n#[path = \"misc.rs\"] mod utils;"),
            ("misc.rs", ""),
        ],
        &["src/main.rs:2: `utils` is missing from the table of modules"],
    );
}

#[test]
fn code_that_cannot_be_parsed_is_not_passed_over() {
    assert_faults(
        &[("main.rs", "mod base;"), ("base.rs", "\nstruct 1;")],
        &["src/base.rs:2: tree-sitter cannot parse this"],
    );
}

#[test]
fn a_module_is_oversized_above_15_percent_unless_it_is_tui() {
    let src = tree(&[
        ("tui/mod.rs", &"\n".repeat(69)),
        ("git.rs", &"\n".repeat(15)),
        ("sys.rs", &"\n".repeat(8)),
        ("sys/linux/lock.rs", &"\n".repeat(8)),
    ]);
    assert_eq!(
        rules::oversized_modules(src.path()),
        ["`sys` holds 16 of 100 lines"]
    );
}
