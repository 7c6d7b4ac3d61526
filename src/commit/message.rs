//! The style of commit messages: a repository's own, and git-agent's rules, which hold where `hook`
//! lists `conventional`.

use crate::base::{t, text};
use crate::git::Repo;
use textwrap::{WordSeparator, WordSplitter};

pub const TITLE_LIMIT: usize = 50;
const LINE_LIMIT: usize = 72;
const TYPES: [&str; 11] = [
    "feat", "fix", "docs", "style", "refactor", "perf", "test", "chore", "build", "ci", "revert",
];

/// A Conventional Commit's scope, if it has one, and its text.
pub fn parse_title(title: &str) -> Option<(Option<&str>, &str)> {
    let (head, text) = title
        .split_once(": ")
        .filter(|(_, text)| !text.trim().is_empty())?;
    let head = head.strip_suffix('!').unwrap_or(head);
    let (kind, scope) = head
        .strip_suffix(')')
        .and_then(|head| head.split_once('('))
        .map_or((head, None), |(kind, scope)| (kind, Some(scope)));
    let is_plain = |scope: &str| {
        !scope.is_empty()
            && scope
                .chars()
                .all(|c| matches!(c, 'a'..='z' | '0'..='9' | '_' | '-'))
    };
    (TYPES.contains(&kind) && scope.is_none_or(is_plain)).then_some((scope, text))
}

fn is_typed(title: &str) -> bool {
    let kind = title.split([':', '(', '!']).next().unwrap_or_default();
    title.contains(": ") && TYPES.contains(&kind)
}

/// Whether a repository with these recent titles writes Conventional Commits. A new one may as well.
pub fn are_conventional(titles: &[String]) -> bool {
    const FEWEST: usize = 3;
    titles.len() < FEWEST || are_mostly_typed(titles)
}

fn are_mostly_typed(titles: &[String]) -> bool {
    let typed = titles.iter().filter(|title| is_typed(title)).count();
    typed > 0 && 2 * typed >= titles.len()
}

/// Those that people wrote, up to `commit`.
pub fn recent_titles(repo: &Repo, commit: &str) -> Vec<String> {
    // A repository with no commit yet has no log.
    let log = repo.log(commit, 100).unwrap_or_default();
    log.iter()
        .filter(|(_, title)| !is_automatic(title))
        .take(30)
        .map(|(_, title)| text::headline(title, 100))
        .collect()
}

pub(super) fn wrapped(paragraph: &str, first_indent: &str, later_indent: &str) -> String {
    let options = textwrap::Options::new(LINE_LIMIT)
        .initial_indent(first_indent)
        .subsequent_indent(later_indent)
        .break_words(false)
        .word_splitter(WordSplitter::NoHyphenation)
        .word_separator(WordSeparator::AsciiSpace);
    textwrap::fill(&text::clean(paragraph.trim()), options)
}

/// `title` as a Conventional Commit's, of the type that `workflow` is for.
fn typed(title: &str, workflow: &str) -> String {
    let title = title.trim_end_matches('.');
    let (label, title) = match title.split_once(": ") {
        Some((label, rest)) if label.eq_ignore_ascii_case("bug") => ("fix".to_owned(), rest),
        Some((label, rest)) if TYPES.contains(&&*label.to_lowercase()) => {
            (label.to_lowercase(), rest)
        }
        _ => (String::new(), title),
    };
    // commitlint refuses a subject that begins with a capital, but a name or a ticket needs its own.
    let (first, rest) = title.split_at(title.find(' ').unwrap_or(title.len()));
    let is_name = first.chars().skip(1).any(char::is_uppercase);
    let first = if is_name {
        first.to_owned()
    } else {
        first.to_lowercase()
    };
    let kind = match workflow {
        _ if !label.is_empty() => &label,
        "doc" => "docs",
        "security" => "fix",
        kind if kind != "feat" && TYPES.contains(&kind) => kind,
        _ if first == "fix" => "fix",
        _ => "feat",
    };
    text::headline(&format!("{kind}: {first}{rest}"), LINE_LIMIT)
}

/// For the work of a `workflow` on top of `base`, where no model writes the message.
pub fn in_style(repo: &Repo, base: &str, workflow: &str, title: &str, body: &str) -> String {
    let title = if are_mostly_typed(&recent_titles(repo, base)) && !is_typed(title) {
        typed(title, workflow)
    } else {
        title.to_owned()
    };
    format!("{title}\n\n{}", wrapped(body, "", ""))
}

/// Those that git or a dependency bot writes say nothing of people's habit.
pub fn is_automatic(title: &str) -> bool {
    let starts = [
        "Merge ",
        "Revert \"",
        "Bump ",
        "build(deps",
        "chore(deps",
        "fixup!",
        "[pre-commit.ci]",
    ];
    starts.iter().any(|start| title.starts_with(start))
}

fn is_footer(line: &str) -> bool {
    line.split_once(':').is_some_and(|(key, _)| {
        key == "BREAKING CHANGE"
            || (!key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'))
    })
}

/// Bullets, and after them a line of prose.
fn has_body(lines: &[&str]) -> bool {
    let Some(last_bullet) = lines.iter().rposition(|line| line.starts_with("- ")) else {
        return false;
    };
    lines[last_bullet + 1..]
        .iter()
        .any(|line| !line.trim().is_empty() && !line.starts_with("  ") && !is_footer(line))
}

/// Each rule that it breaks.
pub fn faults(message: &str, scopes: &[&str]) -> Vec<String> {
    let lines: Vec<&str> = message.lines().collect();
    let title = lines.first().copied().unwrap_or_default();
    let mut faults = Vec::new();
    let (scope, text) = parse_title(title).unwrap_or((None, ""));
    if text.is_empty() {
        faults.push(t!("rule.form", types = TYPES.join(", ")));
    }
    if !scopes.is_empty() && scope.is_some_and(|scope| !scopes.contains(&scope)) {
        faults.push(t!("rule.scope", scopes = scopes.join(", ")));
    }
    if title.chars().count() > TITLE_LIMIT {
        faults.push(t!("rule.length", most = TITLE_LIMIT));
    }
    if title.ends_with('.') {
        faults.push(t!("rule.period"));
    }
    // Other languages need their capitals.
    if message.is_ascii() && text.contains(char::is_uppercase) {
        faults.push(t!("rule.capitals"));
    }
    if lines.get(1).is_some_and(|second| !second.trim().is_empty()) {
        faults.push(t!("rule.blank"));
    }
    if !has_body(&lines) {
        faults.push(t!("rule.body"));
    }
    if lines
        .iter()
        .any(|line| line.trim().eq_ignore_ascii_case("co-authored-by:"))
    {
        faults.push(t!("rule.credit"));
    }
    faults
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_gets_its_type_and_keeps_its_names() {
        for (title, workflow, wanted) in [
            ("Add export.", "quick", "feat: add export"),
            ("Explain it", "doc", "docs: explain it"),
            ("PROJ-12: Add export", "feat", "feat: PROJ-12: Add export"),
            ("MAX_TRIES is ignored", "fix", "fix: MAX_TRIES is ignored"),
            ("Fix: Handle capitals", "quick", "fix: handle capitals"),
            ("Bug: login fails", "feat", "fix: login fails"),
        ] {
            assert_eq!(typed(title, workflow), wanted);
        }
    }

    #[test]
    fn each_rule_is_checked() {
        let count = |title: &str, body: &str| faults(&format!("{title}{body}"), &["cli"]).len();
        let body = "\n\n- add it\n\nIt was missing.\n\nCo-Authored-By: A";
        let long = format!("fix: {}", "修".repeat(45));
        assert_eq!(
            [
                "feat(cli)!: add x",
                "docs: add x",
                "fix: 修复 CSV 导出",
                &long
            ]
            .map(|title| count(title, body)),
            [0; 4]
        );
        assert_eq!(
            [
                "Add x",
                "feat(web): add x",
                "feat(Cli): x",
                "fix: add X",
                "fix: x.",
                &(long + "a")
            ]
            .map(|title| count(title, body)),
            [1; 6]
        );
        let bodies = [
            "",
            "\n- a\n\nWhy.",
            "\n\nWhy.",
            "\n\n- a\n  more\n\nSigned-off-by: A",
            "\n\n- a\n\nWhy.\n\nCo-Authored-By:",
        ];
        assert_eq!(bodies.map(|body| count("fix: x", body)), [1; 5]);
    }
}
