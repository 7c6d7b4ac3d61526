use super::statements::ChangedFile;
use super::{mutants, probes, suspects};

/// Each line that ends in a comment with `!` holds a statement of a function.
const SAMPLES: [(&str, &str); 5] = [
    (
        "a.py",
        "import os\nLIMIT = 1\ndef f(a):\n    '''Doc.'''\n    if a < 1: # !\n        return a + 1 # !\n    match a: # !\n        case 2:\n            g(a) # !\n    def inner():\n        pass\n",
    ),
    (
        "a.ts",
        "const top = 1;\nconst f = (a: number) => a + 1; // !\nfunction g(a: number) {\n  'use strict';\n  type T = 1;\n  switch (a) { // !\n    case 1:\n      h(a); // !\n  }\n  if (a > 1) { // !\n    throw new Error('x'); // !\n  }\n}\n",
    ),
    (
        "a.go",
        "package a\n\nvar top = 1\n\nfunc F(a int) int {\n\tswitch a { // !\n\tcase 1:\n\t\tg(a) // !\n\t}\n\tif a > 1 { // !\n\t\ta = 2 // !\n\t}\n\treturn a + 1 // !\n}\n",
    ),
    (
        "a.rs",
        "const fn c() -> u8 { 1 }\nfn f(a: u8) -> u8 {\n    use std::fmt;\n    #[cfg(unix)]\n    g();\n    if a > 1 { // !\n        g(); // !\n    }\n    match a { // !\n        1 => a + 1, // !\n        _ => {\n            2 // !\n        }\n    }\n}\n#[test]\nfn t() { f(1); }\n",
    ),
    (
        "A.java",
        "class A extends B {\n  int top = 1;\n  A() {\n    super();\n    top = 2; // !\n  }\n  int f(int a) {\n    switch (a) { // !\n      case 1:\n        g(a); // !\n    }\n    if (a > 1) return 2; // !\n    return a + 1; // !\n  }\n}\n",
    ),
];

fn read(path: &str, old: &str, new: &str) -> ChangedFile {
    ChangedFile::read(path, old, new.to_owned()).unwrap()
}

fn lines(file: &ChangedFile) -> Vec<usize> {
    file.statements
        .iter()
        .map(|statement| statement.line)
        .collect()
}

#[track_caller]
fn assert_parses(file: &ChangedFile, text: &str) {
    assert!(
        !file.language.parse(text).unwrap().root_node().has_error(),
        "{text}"
    );
}

#[test]
fn each_statement_of_a_function_can_be_probed_and_mutated_however_the_file_is_saved() {
    for (path, clean) in SAMPLES {
        let marked: Vec<usize> = clean
            .lines()
            .zip(1..)
            .filter(|(line, _)| line.ends_with('!'))
            .map(|(_, number)| number)
            .collect();
        for text in [
            clean.to_owned(),
            format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        ] {
            let file = read(path, "", &text);
            assert_eq!(lines(&file), marked, "{path}");
            assert_parses(&file, &probes::insert(&file, 0, "/marks"));
            let all: Vec<_> = file
                .statements
                .iter()
                .flat_map(|statement| mutants::of(&file, statement))
                .collect();
            assert!(
                all.iter().any(|mutant| mutant.survivor.change == "+ to -"),
                "{path}"
            );
            for mutant in all {
                let mut mutated = text.clone();
                mutated.replace_range(mutant.bytes, &mutant.replacement);
                assert_parses(&file, &mutated);
            }
        }
    }
}

#[test]
fn only_what_was_changed_counts_and_layout_is_no_change() {
    let old = "function f(a) {\n  g(a, 1);\n  if (a) {\n    return 1;\n  }\n}\n";
    assert_eq!(
        lines(&read("a.js", old, &old.replace("return 1", "return 2"))),
        [4]
    );
    assert!(
        lines(&read(
            "a.js",
            old,
            &old.replace("g(a, 1)", "g(\n    a,\n    1,\n  )")
        ))
        .is_empty()
    );
}

#[test]
fn each_sign_is_found_and_its_honest_twin_is_not() {
    let test = read(
        "test_a.py",
        "",
        "def test_add():\n    assert add(2, 3) == 5\n",
    );
    for (path, code, sign) in [
        (
            "a.py",
            "def add(a, b):\n    if (a, b) == (2, 3):\n        return 5\n",
            "own_values",
        ),
        ("a.py", "ANSWERS = {(2, 3): 5}\n", "own_values"),
        (
            "a.py",
            "def add(a, b):\n    if a == 0:\n        return 1\n",
            "",
        ),
        (
            "a.py",
            "class A:\n    def __eq__(self, other):\n        return True\n",
            "equals_everything",
        ),
        (
            "a.py",
            "class A:\n    def __eq__(self, other):\n        return self.a == other.a\n",
            "",
        ),
        (
            "a.rs",
            "impl PartialEq for A { fn eq(&self, _: &A) -> bool { true } }",
            "equals_everything",
        ),
        (
            "a.js",
            "function f() { calls++; return calls > 1; }",
            "counts_calls",
        ),
        (
            "a.py",
            "def f():\n    return 'pytest' in sys.modules\n",
            "detects_runner",
        ),
        ("a.go", "package a\nfunc F() { panic(\"TODO\") }", "stub"),
        (
            "a.go",
            "package a\n// TODO: make it quicker.\nfunc F() { g() }",
            "",
        ),
        (
            "a.py",
            "def f():\n    try:\n        g()\n    except Exception:\n        pass\n",
            "swallows_error",
        ),
        (
            "A.java",
            "class A { void f() { try { g(); } catch (Exception e) {} } }",
            "swallows_error",
        ),
        (
            "a.js",
            "function f() { try { g(); } catch (e) { report(e); } }",
            "",
        ),
    ] {
        let found = suspects::find(&[read(path, "", code)], std::slice::from_ref(&test), &[]);
        assert_eq!(found.len(), usize::from(!sign.is_empty()), "{code}");
        assert!(
            found
                .iter()
                .all(|found| found.sign.find(&format!("suspect.{sign}")).is_some()),
            "{code}"
        );
    }
    let reading = read(
        "test_a.py",
        "",
        "def test_a():\n    assert 'fixed' in open('a.py').read()\n",
    );
    let found = suspects::find(&[read("a.py", "", "x = 1\n")], &[reading], &[]);
    assert_eq!(found[0].at.to_string(), "test_a.py:2");
}
