//! The stored journals hold all that the release could write, and each reads as it did.

use super::STORED;
use super::case::{self, Case};
use crate::support::*;
use serde_json::Value;
use std::collections::BTreeSet;
use std::path::Path;

const EVENT_KINDS: [&str; 48] = [
    "began",
    "resumed",
    "adopted",
    "set",
    "unset",
    "approved",
    "read",
    "revoked",
    "handed_over",
    "tallied",
    "edited",
    "found",
    "entered",
    "due",
    "instructed",
    "planned",
    "plan_read",
    "turn_started",
    "used",
    "credited",
    "turn_ended",
    "attempted",
    "gate_started",
    "gate_ended",
    "measured",
    "checked",
    "failure_counted",
    "reviewed",
    "doubted",
    "left",
    "stopped",
    "baselined",
    "excused",
    "accepted",
    "sent_back",
    "left_open",
    "voided",
    "shifted",
    "sealed",
    "limited",
    "budgeted",
    "rewound",
    "rewind_undone",
    "dismissed",
    "detour",
    "setting_up",
    "set_up",
    "settled",
];

fn events() -> Vec<Value> {
    let mut events = Vec::new();
    for file in case::files_under(&Path::new(STORED).join("cases")) {
        if file.ends_with("journal.jsonl") {
            for entry in json_lines(&std::fs::read_to_string(file).unwrap()) {
                assert_eq!(entry["version"], 1);
                events.extend_from_slice(entry["events"].as_array().unwrap());
            }
        }
    }
    events
}

/// The names at `pointer` are exactly `wanted`. An object is named by its key.
#[track_caller]
fn assert_names(events: &[Value], pointer: &str, wanted: &[&str]) {
    let mut found = BTreeSet::new();
    for event in events {
        match event.pointer(pointer) {
            Some(Value::String(name)) => found.extend([name.as_str()]),
            Some(Value::Object(tagged)) => found.extend(tagged.keys().map(String::as_str)),
            _ => {}
        }
    }
    assert_eq!(found, wanted.iter().copied().collect(), "{pointer}");
}

#[test]
fn they_hold_every_kind_of_event() {
    assert_names(&events(), "/type", &EVENT_KINDS);
}

#[test]
fn they_hold_every_variant_that_an_event_carries() {
    let events = events();
    let variants: [(&str, &[&str]); 9] = [
        (
            "/task/kind",
            &[
                "work",
                "gates",
                "review",
                "ask",
                "baseline",
                "final_gates",
                "nothing",
            ],
        ),
        (
            "/task/question/about",
            &[
                "start",
                "another_round",
                "red_baseline",
                "weakened",
                "timed_out",
                "agent_failed",
                "approval",
            ],
        ),
        (
            "/end/how",
            &["replied", "timed_out", "failed", "interrupted", "limited"],
        ),
        ("/fate", &["applied", "kept", "discarded"]),
        ("/budget", &["dollars", "tokens"]),
        (
            "/outcome",
            &["passed", "failed", "paused", "unverified", "cancelled"],
        ),
        ("/mode", &["full-auto", "attended", "full-attended"]),
        (
            "/status",
            &["passed", "unverified", "failed", "skipped", "cancelled"],
        ),
        (
            "/result/status",
            &["passed", "failed", "skipped", "waiting"],
        ),
    ];
    for (pointer, wanted) in variants {
        assert_names(&events, pointer, wanted);
    }
}

#[test]
fn every_case_prints_what_the_release_printed() {
    for name in case::names() {
        let case = Case::restore(&name);
        case.assert_reads_as_released();
        assert_eq!(case.roles(), "", "{name}");
    }
}

#[test]
fn a_reason_that_was_stored_in_chinese_is_shown_to_a_person() {
    let case = Case::restore("failed-in-chinese");
    let reason = case.show()["reasons"][0].as_str().unwrap().to_owned();
    assert!(!reason.is_ascii(), "{reason}");
    case.devdeck(&["show"]).exits(0).says(&reason);
    case.devdeck(&["runs"]).exits(0).says("修好加法");
}
