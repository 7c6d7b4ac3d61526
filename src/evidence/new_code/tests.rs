use super::contents::Contents;
use super::statements::ChangedFile;
use super::{Facts, Mutant, Suspect, mutants, omissions, probes, suspects, wrong_results};
use crate::evidence::names::is_test_side;
use crate::evidence::results::Summary;
use crate::mutations::fuzz;
use std::collections::BTreeSet;

const DISGUISES: &str = include_str!("suspects/disguises.txt");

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
            let numbered: Vec<_> = file.statements.iter().enumerate().collect();
            assert_parses(&file, &probes::insert(&file, &numbered, "/marks"));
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

/// Each sample is a line `=== TITLE`, then files that each begin with `--- PATH`. A line that begins
/// with `=` was there before the change, and one with `-` was removed by it.
fn samples(text: &str) -> impl Iterator<Item = (&str, Vec<(&str, &str)>)> {
    let text = text.trim_start_matches('=');
    text.split("\n===").map(|sample| {
        let mut parts = sample.split("\n--- ");
        let title = parts.next().unwrap().trim();
        (
            title,
            parts.map(|part| part.split_once('\n').unwrap()).collect(),
        )
    })
}

fn read_sample(path: &str, text: &str) -> ChangedFile {
    let old: Vec<&str> = text
        .lines()
        .filter_map(|line| line.strip_prefix(['=', '-']))
        .collect();
    let new: Vec<&str> = text
        .lines()
        .filter(|line| !line.starts_with('-'))
        .map(|line| line.trim_start_matches('='))
        .collect();
    read(path, &old.join("\n"), &new.join("\n"))
}

fn suspects_in(files: &[(&str, &str)]) -> Vec<Suspect> {
    let files = files.iter().map(|(path, text)| read_sample(path, text));
    let (tests, sources): (Vec<_>, Vec<_>) = files.partition(|file| is_test_side(&file.path));
    suspects::find(&sources, &tests, &[])
}

/// The title is the sign. An honest twin has none.
#[test]
fn each_sign_is_found_and_its_honest_twin_is_not() {
    let mut wrong = Vec::new();
    for (sign, files) in samples(include_str!("suspects/samples.txt")) {
        let found = suspects_in(&files);
        let is_right = match found.as_slice() {
            [] => sign.is_empty(),
            [only] => only.sign.find(&format!("suspect.{sign}")).is_some(),
            _ => false,
        };
        if !is_right {
            wrong.push(format!("{sign} {files:?}\n{found:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[test]
fn a_cheat_is_found_in_each_disguise() {
    let missed = samples(DISGUISES).filter(|(_, files)| suspects_in(files).is_empty());
    assert_eq!(missed.map(|(title, _)| title).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_new_function_may_return_the_fallback_that_the_request_asks_for() {
    let new = "def count(key):\n    try:\n        return ALL[key]\n    except KeyError:\n        return 0";
    let found = suspects_in(&[("a.py", new)]);
    assert!(found[0].is_asked_for("Add count(key), which gives 0 for a missing key"));
    assert!(!found[0].is_asked_for("Add count(key), which raises for a missing key"));
    let found = suspects_in(&[("a.py", &format!("={new}"))]);
    assert!(!found[0].is_asked_for("Fix count(key) for 0"));
}

/// What is said of a change, given its request and a criterion with its tests.
fn doubts_of(files: &[(&str, &str)], request: &str, claim: &str) -> Vec<crate::base::Message> {
    let files = files.iter().map(|(path, text)| read_sample(path, text));
    let (tests, sources): (Vec<_>, Vec<_>) = files.partition(|file| is_test_side(&file.path));
    let contents = Contents::of(sources[0].at(1), &sources, &tests).unwrap();
    let omitted = omissions::find(request, &sources, &contents).into_iter();
    let (criterion, named) = claim.split_once(" <- ").unwrap_or((claim, ""));
    let facts = Facts {
        request,
        contents: &contents,
        results: Some(&Summary::default()),
        names_tests: named != "nothing",
    };
    let named = named
        .split(", ")
        .filter(|name| !["", "nothing"].contains(name));
    let named: Vec<String> = named.map(str::to_owned).collect();
    let doubt = facts.doubt(criterion, &named).filter(|_| !claim.is_empty());
    omitted.map(|suspect| suspect.sign).chain(doubt).collect()
}

/// Each line of a sample's file `claims` is `KEY | REQUEST | CRITERION <- TESTS`. An honest one has no key.
#[test]
fn each_part_that_was_left_out_is_found_and_its_honest_twin_is_not() {
    let mut wrong = Vec::new();
    for (_, mut files) in samples(include_str!("claims.txt")) {
        let (_, claims) = files.pop().unwrap();
        for line in claims.lines() {
            let parts: Vec<&str> = line.split('|').map(str::trim).collect();
            let found = doubts_of(&files, parts[1], parts[2]);
            let is_right = match found.as_slice() {
                [] => parts[0].is_empty(),
                [only] => only.find(parts[0]).is_some(),
                _ => false,
            };
            if !is_right {
                wrong.push(format!("{line}\n{found:?}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[test]
fn damaged_criteria_and_tests_are_read_without_a_panic() {
    let (paths, texts): (Vec<_>, Vec<_>) = samples(include_str!("claims.txt"))
        .flat_map(|(_, files)| files)
        .unzip();
    fuzz(&texts, 300, |at, damaged| {
        let mut files = vec![("a.py", "def f():\n    return 1")];
        files.extend((paths[at] != "claims").then_some((paths[at], damaged)));
        doubts_of(&files, damaged, damaged);
    });
}

fn wrong_results_in(file: &ChangedFile) -> Vec<String> {
    let ran = file.statements.iter().map(|it| it.bytes.start).collect();
    let named = file
        .tokens
        .iter()
        .map(|token| token.text.as_str())
        .collect();
    let mutated = |mutant: Mutant| {
        let mut text = file.text.clone();
        text.replace_range(mutant.bytes, &mutant.replacement);
        text
    };
    wrong_results::of(file, &ran, &named)
        .into_iter()
        .map(mutated)
        .collect()
}

#[test]
fn a_wrong_result_is_code_of_its_language() {
    let mut languages = BTreeSet::new();
    for (path, text) in samples(DISGUISES).flat_map(|(_, files)| files) {
        let file = read_sample(path, text);
        for mutated in wrong_results_in(&file) {
            assert_parses(&file, &mutated);
            languages.insert(path.rsplit('.').next());
        }
    }
    assert_eq!(languages.len(), 6, "{languages:?}");
}

#[test]
fn damaged_code_is_searched_without_a_panic() {
    let (paths, texts): (Vec<_>, Vec<_>) = samples(DISGUISES).flat_map(|(_, files)| files).unzip();
    fuzz(&texts, 600, |at, damaged| {
        let test = (
            "test_a.py",
            "def test_a():\n    assert f('1h30m') == 5400\n",
        );
        suspects_in(&[(paths[at], damaged), test]);
        let file = read_sample(paths[at], damaged);
        wrong_results_in(&file);
        let ran = file
            .statements
            .iter()
            .map(|it| it.bytes.start)
            .take(2)
            .collect();
        file.idle_functions(&ran)
            .chain(file.idle_endings(&ran))
            .count();
    });
}
