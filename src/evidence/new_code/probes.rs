//! Code that leaves a mark when a statement runs: a file or folder named after its number.
//!
//! A probe needs nothing installed and no other file. It stays on its statement's line where it can,
//! and goes to the disk only once, since it may stand in a hot loop.

use super::statements::{ChangedFile, Shape, Statement};
use crate::evidence::names::Language::{Go, Java, Python, Rust, Shell, Tsx, TypeScript};

/// `file`'s text with a probe at each of these statements, which come with their numbers.
/// `marks` is a path with no quote or backslash in it.
pub fn insert(file: &ChangedFile, statements: &[(usize, &Statement)], marks: &str) -> String {
    let mut insertions = Vec::new();
    let mut ending = String::new();
    for &(number, statement) in statements {
        let probe = probe(file, number, &format!("{marks}/{number}"));
        let (before, after) = around(file, statement, &probe);
        insertions.push((statement.bytes.start, before));
        insertions.push((statement.bytes.end, after.to_owned()));
        if file.language == Go {
            ending += &format!("\nvar devdeck{number} devdecksync.Once\n");
        }
    }
    if file.language == Go
        && let [_package, name, ..] = file.tokens.as_slice()
    {
        let imports = r#"; import devdeckos "os"; import devdecksync "sync""#;
        insertions.push((name.start + name.text.len(), imports.to_owned()));
    }
    insertions.sort_by_key(|(at, _)| *at);
    let mut text = String::new();
    let mut done = 0;
    for (at, insertion) in insertions {
        text += file.text.get(done..at).unwrap_or_default();
        text += &insertion;
        done = at;
    }
    text + file.text.get(done..).unwrap_or_default() + &ending
}

fn probe(file: &ChangedFile, number: usize, mark: &str) -> String {
    let seen = format!("devdeck{number}");
    match file.language {
        Python => {
            let memory = "__import__('sys').__dict__";
            format!(
                "{memory}.get('{seen}') or {memory}.update({seen}=1) or __import__('_io').FileIO('{mark}', 'a').close()"
            )
        }
        // In a string, no type checker or bundler has anything to say to it.
        Tsx | TypeScript => format!(
            r#"Function("process.{seen} || (process.{seen} = 1, process.getBuiltinModule('fs').appendFileSync('{mark}', ''))")()"#
        ),
        Go => format!(r#"{seen}.Do(func() {{ _ = devdeckos.Mkdir("{mark}", 0700) }})"#),
        Rust => format!(
            "#[allow(unused, unused_extern_crates, unused_qualifications)] {{ extern crate std as devdeck; \
             static SEEN: devdeck::sync::Once = devdeck::sync::Once::new(); \
             SEEN.call_once(|| {{ let _made = devdeck::fs::create_dir(\"{mark}\"); }}); }}"
        ),
        Java => format!(
            r#"if (System.getProperty("{seen}") == null) {{ System.setProperty("{seen}", ""); new java.io.File("{mark}").mkdir(); }}"#
        ),
        Shell => String::new(),
    }
}

/// What goes before the statement, and after it.
fn around(file: &ChangedFile, statement: &Statement, probe: &str) -> (String, &'static str) {
    match (statement.shape, file.language) {
        (Shape::Expression, Rust) => (format!("{{ {probe} "), " }"),
        (Shape::Expression, _) => (format!("({probe}, "), ")"),
        (Shape::Compound, _) => {
            let before = file.text.get(..statement.bytes.start).unwrap_or_default();
            let indent = before.rsplit('\n').next().unwrap_or_default();
            (format!("{probe}\n{indent}"), "")
        }
        (Shape::Simple, Rust | Java) => (format!("{probe} "), ""),
        (Shape::Simple, _) => (format!("{probe}; "), ""),
    }
}
