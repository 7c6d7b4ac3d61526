//! Whether a chat message asks for a review.

const VERBS: [&str; 4] = ["审查", "审阅", "评审", "审核"];
const OBJECTS: [&str; 13] = [
    "code",
    "diff",
    "commit",
    "change",
    "branch",
    "pr",
    "patch",
    "work",
    "html",
    "report",
    "edit",
    "uncommitted",
    "staged",
];
const CHINESE_OBJECTS: [&str; 7] = ["代码", "改动", "修改", "变更", "提交", "分支", "报告"];
/// After these, `review` is a thing that is talked about.
const BEFORE_A_NOUN: [&str; 8] = ["the", "your", "this", "that", "last", "of", "in", "from"];
/// A longer message is a task that mentions a review.
const LENGTH_LIMIT: usize = 400;

fn words(message: &str) -> Vec<&str> {
    message
        .split(|c: char| !c.is_ascii_alphanumeric() && !"_-/".contains(c))
        .filter(|word| !word.is_empty())
        .collect()
}

pub fn asks_for_review(message: &str) -> bool {
    let message = message.to_lowercase();
    let words = words(&message);
    let is_verb = |at: usize| {
        ["review", "code-review"].contains(&words[at])
            && (at == 0 || !BEFORE_A_NOUN.contains(&words[at - 1]))
    };
    let has_verb = (0..words.len()).any(is_verb) || VERBS.iter().any(|verb| message.contains(verb));
    let has_object = words
        .iter()
        .any(|word| OBJECTS.contains(&word.trim_end_matches('s')) || *word == "code-review")
        || CHINESE_OBJECTS
            .iter()
            .any(|object| message.contains(object));
    let has_object = has_object || words.first() == Some(&"review") || message.contains("一下");
    has_verb && has_object && !message.starts_with('/') && message.len() <= LENGTH_LIMIT
}

/// How many of the latest commits it names, if it is about commits.
pub fn commits_named(message: &str) -> Option<u32> {
    let message = message.to_lowercase().replace("未提交", "");
    let words = words(&message);
    let is_about_commits = message.contains("提交")
        || words
            .iter()
            .any(|word| word.trim_end_matches('s') == "commit");
    if !is_about_commits {
        return None;
    }
    match words.iter().find_map(|word| word.parse().ok()) {
        Some(count @ 1..1000) => Some(count),
        _ => Some(1),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_for_a_review_is_told_from_a_mention() {
        let asks = [
            "Review my changes",
            "can you do a code review?",
            "review the last 3 commits",
            "帮我审查一下这次改动",
            "请review代码",
        ];
        let others = [
            "preview the html",
            "fix the review screen's code",
            "open src/review/diff.rs",
            "解释这段代码",
            "/review-diff the code",
        ];
        assert_eq!(
            (asks.map(asks_for_review), others.map(asks_for_review)),
            ([true; 5], [false; 5])
        );
        assert_eq!(
            [
                "review the last 3 commits",
                "审查最近的提交",
                "审查未提交的代码"
            ]
            .map(commits_named),
            [Some(3), Some(1), None]
        );
    }
}
