//! No text makes the shell analysis panic or hang, and none hides a command that stands before it. Nothing is run.
#![no_main]

#[path = "../../src/guard/analysis/mod.rs"]
#[allow(dead_code, unused_imports, reason = "devdeck uses the rest")]
mod analysis;

#[path = "../../src/base"]
mod base {
    pub mod secret_files;
}

#[path = "../../src/sys"]
mod sys {
    pub mod paths;
}

use analysis::{Analysis, Context, Holding, Knowledge, Places, Risk};
use std::sync::LazyLock;

static KNOWLEDGE: LazyLock<Knowledge> =
    LazyLock::new(|| toml::from_str(include_str!("../../assets/commands.toml")).unwrap());

libfuzzer_sys::fuzz_target!(|text: &str| {
    let root = std::path::PathBuf::from("/absent/app");
    let places = Places {
        root: root.clone(),
        home: Some("/absent".into()),
        state: root.join(".git"),
        protected: vec![],
    };
    let context = Context {
        places: &places,
        knowledge: &KNOWLEDGE,
        configured: &[],
        holdings: &|_| Holding::Nothing,
    };
    let worst = |line| {
        Analysis::of(line, root.clone(), context)
            .effects
            .iter()
            .map(|effect| effect.risk)
            .max()
    };
    worst(text);
    assert!(worst(&format!("git push\n{text}")) > Some(Risk::Write));
});
