//! Imports in `src` run one way. `rules` holds the table of modules, `source` and `paths` read the
//! code, `resolve` finds what each path names, and `examples` tests all this on small trees.

mod circles;
mod examples;
mod paths;
mod resolve;
mod rules;
mod source;

use std::path::{Path, PathBuf};

fn src() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

#[test]
fn imports_run_one_way() {
    let faults = rules::check(&src());
    assert!(faults.is_empty(), "\n{}\n", faults.join("\n"));
}

#[test]
fn no_module_but_tui_holds_over_15_percent_of_the_lines() {
    let faults = rules::oversized_modules(&src());
    assert!(faults.is_empty(), "\n{}\n", faults.join("\n"));
}
