//! JUnit's XML, which Maven, Gradle and many other runners write.

use super::report::{TestResult, TestStatus};
use roxmltree::{Document, Node};

/// The parser calls itself for each level. Reports have a handful.
const DEPTH_LIMIT: usize = 100;

/// `None` if it is no such report.
pub fn read(xml: &str) -> Option<Vec<TestResult>> {
    if is_too_deep(xml) {
        return None;
    }
    let document = Document::parse(xml.trim_start_matches('\u{feff}').trim_start()).ok()?;
    let root = document.root_element();
    if !root.has_tag_name("testsuites") && !root.has_tag_name("testsuite") {
        return None;
    }
    let cases = root
        .descendants()
        .filter(|node| node.has_tag_name("testcase"));
    Some(cases.map(test_of).collect())
}

fn is_too_deep(xml: &str) -> bool {
    let mut depth = 0usize;
    // What tests printed may hold anything that looks like a tag.
    for part in xml.split("<![CDATA[") {
        let markup = part.split_once("]]>").map_or(part, |(_, after)| after);
        for tag in markup.split('<').skip(1) {
            let tag = tag.split('>').next().unwrap_or(tag);
            if tag.starts_with('/') {
                depth = depth.saturating_sub(1);
            } else if !tag.ends_with('/') && !tag.starts_with(['?', '!']) {
                depth += 1;
            }
            if depth > DEPTH_LIMIT {
                return true;
            }
        }
    }
    false
}

fn test_of(case: Node) -> TestResult {
    let child = |names: &[&str]| {
        case.children()
            .find(|node| names.contains(&node.tag_name().name()))
    };
    let suite = case.parent().and_then(|suite| suite.attribute("name"));
    let class = case
        .attribute("classname")
        .filter(|class| !class.is_empty());
    let file = class
        .or(case.attribute("file"))
        .or(suite)
        .unwrap_or_default();
    let name = case.attribute("name").unwrap_or_default();
    let Some(failure) = child(&["failure", "error"]) else {
        let is_skipped = child(&["skipped"]).is_some()
            || matches!(
                case.attribute("status"),
                Some("notrun" | "disabled" | "skipped")
            );
        let status = if is_skipped {
            TestStatus::Skipped
        } else {
            TestStatus::Passed
        };
        return TestResult::new(file, name, status);
    };
    let message = failure.attribute("message").unwrap_or_default();
    let details = failure.text().unwrap_or_default();
    let mut parts = vec![details];
    if !details.contains(message) {
        parts.insert(0, message);
    }
    for stream in ["system-out", "system-err"] {
        parts.extend(child(&[stream]).and_then(|printed| printed.text()));
    }
    let is_unloaded = ["", file, "initializationError", "classMethod"].contains(&name)
        || message == "collection failure";
    let status = if is_unloaded {
        TestStatus::Unloaded
    } else {
        TestStatus::Failed
    };
    TestResult {
        output: parts.join("\n"),
        ..TestResult::new(file, name, status)
    }
}
