//! A program that was written against the release's command line keeps working.

use super::STORED;
use crate::support::*;
use serde_json::Value;
use std::collections::BTreeSet;

fn released(project: &Project) -> Value {
    serde_json::from_str(&project.read(format!("{STORED}/interface.json"))).unwrap()
}

fn add_keys(value: &Value, above: &str, keys: &mut BTreeSet<String>) {
    for item in value.as_array().into_iter().flatten() {
        add_keys(item, &format!("{above}/*"), keys);
    }
    for (key, inner) in value.as_object().into_iter().flatten() {
        let path = format!("{above}/{key}");
        add_keys(inner, &path, keys);
        keys.insert(path);
    }
}

#[test]
fn every_command_still_has_each_of_its_flags() {
    let project = Project::new();
    for (command, flags) in released(&project)["flags"].as_object().unwrap() {
        let words: Vec<&str> = command.split_whitespace().collect();
        project
            .devdeck(&[&words[..], &["--help"]].concat())
            .exits(0);
        for flag in flags.as_str().unwrap().split_whitespace() {
            // The parser names the first flag that it does not know, and nothing is run.
            let ran = project.devdeck(&[&words[..], &[flag, "--help"]].concat());
            assert_lacks(&ran.stderr, "unexpected argument");
        }
    }
    project
        .devdeck(&["run", "--absent", "--help"])
        .says("unexpected argument");
}

#[test]
fn each_command_exits_as_it_did_and_prints_every_key_that_it_printed() {
    let project = Project::without_git();
    project.sh(&format!("git init -q; sh {STORED}/interface.sh"));
    for then in released(&project)["printed"].as_array().unwrap() {
        let words: Vec<&str> = then["command"].as_str().unwrap().split(' ').collect();
        let ran = project
            .devdeck(&words)
            .exits(then["exit"].as_i64().unwrap() as i32);
        let mut keys = BTreeSet::new();
        for value in serde_json::Deserializer::from_str(&ran.stdout).into_iter::<Value>() {
            let value = value.unwrap();
            let kind = value["type"].as_str().map(|kind| format!("/{kind}"));
            add_keys(&value, &kind.unwrap_or_default(), &mut keys);
        }
        let mut lost: Vec<&str> = then["keys"].as_str().unwrap().split(' ').collect();
        lost.retain(|key| !keys.contains(*key));
        assert!(lost.is_empty(), "{words:?} no longer prints {lost:?}");
    }
}
