//! Prompt templates, in Jinja syntax.

use super::assets::{Asset, Assets, Kind};
use crate::base::{Message, Problem, Result, msg, text};
use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, UndefinedBehavior};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Template(String);

const TURN_VARIABLES: &[&str] = &[
    "role",
    "instructions",
    "task",
    "request",
    "plan",
    "earlier_plan",
    "user_instructions",
    "checks",
    "failed_gates",
    "findings",
    "dismissed",
    "changed_files",
    "diff",
    "diff_file",
    "left_out",
    "edited_meanwhile",
    "old_failures",
    "must_mend",
    "evidence",
    "blind_failures",
    "blind_tests",
    "last_words",
    "criteria",
    "undone",
    "retry",
    "timed_out",
    "interrupted",
    "writes_plan",
    "related",
    "named_criteria",
    "later_steps",
    "base",
];

/// The templates in `templates/`, and the variables that each may use.
const NAMED: [(&str, &[&str]); 26] = [
    ("issue-record", &["number", "url", "text"]),
    ("round", &["checks", "comments", "request"]),
    (
        "split",
        &["instructions", "request", "titles", "earlier", "remark"],
    ),
    ("task", &["request", "landed", "others"]),
    (
        "merge",
        &["conflicts", "failed", "landed", "theirs", "ours"],
    ),
    (
        "blind-tests",
        &[
            "instructions",
            "request",
            "user_instructions",
            "signatures",
            "command",
        ],
    ),
    ("work", TURN_VARIABLES),
    ("review", TURN_VARIABLES),
    (
        "follow-up",
        &[
            "refusals",
            "results",
            "messages",
            "rejection",
            "wants_answer",
        ],
    ),
    (
        "commit",
        &[
            "instructions",
            "intent",
            "language",
            "is_strict",
            "is_conventional",
            "scopes",
            "titles",
            "amended",
            "staged",
            "others",
            "rejected",
        ],
    ),
    ("reminders", &["notes", "goal", "results"]),
    (
        "sub-agent",
        &["instructions", "task", "context", "writes", "earlier"],
    ),
    ("grill", &["instructions", "request", "asked"]),
    (
        "grill-reply",
        &["instructions", "request", "question", "earlier", "asked"],
    ),
    ("chat-record", &["chat"]),
    ("prd", &["instructions", "request"]),
    ("prd-record", &["file", "document", "instruction"]),
    ("runs-record", &["runs"]),
    ("skill", &["instructions", "folder", "request"]),
    ("grill-record", &["decisions"]),
    ("agent", &["folder", "shell", "skills", "instructions"]),
    ("compact", &["focus"]),
    ("phase", &["phase", "contract", "failed", "problem"]),
    ("notes", &["notes", "document"]),
    (
        "review-task",
        &[
            "title",
            "is_history",
            "is_whole",
            "focus",
            "part",
            "parts",
            "files",
        ],
    ),
    (
        "receipt",
        &[
            "title",
            "headline",
            "outcome",
            "tree",
            "request",
            "decisions",
            "unverified",
            "baseline",
            "gates",
            "tests",
            "gaps",
            "last_words",
            "criteria",
            "accepted",
            "approvals",
            "fixed",
            "open",
            "dismissed",
            "files",
            "authors",
            "steps",
            "children",
            "children_title",
            "race",
            "total",
        ],
    ),
];

fn environment() -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_fuel(Some(1_000_000));
    let syntax = SyntaxConfig::builder()
        .trim_blocks(true)
        .lstrip_blocks(true)
        .build();
    environment.set_syntax(syntax.expect("the default delimiters are valid"));
    environment.add_filter("fenced", fenced);
    environment.add_filter("plain", plain);
    environment.add_filter("code", code);
    environment
}

impl Template {
    pub fn named(assets: &Assets, name: &str) -> Result<Self> {
        let unknown = || {
            Problem::new(msg!("error.no_template", name = name))
                .among(name, NAMED.map(|(name, _)| name))
        };
        let (_, variables) = NAMED
            .iter()
            .find(|(known, _)| *known == name)
            .ok_or_else(unknown)?;
        let asset = assets.load(Kind::Template, name)?;
        Self::parse(&asset, 0, &asset.text, variables)
    }

    /// Checks `source`, which starts at byte `offset` of `asset` and may use only `variables`.
    pub fn parse(asset: &Asset, offset: usize, source: &str, variables: &[&str]) -> Result<Self> {
        let start = asset
            .text
            .get(offset..)
            .and_then(|rest| rest.find(source))
            .map_or(offset, |found| offset + found);
        let environment = environment();
        let template = environment.template_from_str(source).map_err(|error| {
            let why = match error.detail() {
                Some(detail) => Message::literal(detail),
                None => msg!("error.template_syntax"),
            };
            let message = msg!("error.bad_template", why = why);
            let problem = asset.problem(
                start + error.range().map_or(0, |range| range.start),
                message,
            );
            problem.hint(msg!("hint.check_marks"))
        })?;
        let mut used = template.undeclared_variables(false).into_iter();
        let Some(name) = used.find(|name| !variables.contains(&name.as_str())) else {
            return Ok(Self(source.to_owned()));
        };
        let in_tag = |at: &usize| source[..*at].rfind('{') > source[..*at].rfind('}');
        let at = source
            .match_indices(&name)
            .map(|(at, _)| at)
            .find(in_tag)
            .unwrap_or(0);
        let problem = asset.problem(
            start + at,
            msg!("error.unknown_value", noun = "variable", typed = name),
        );
        Err(problem.among(&name, variables))
    }

    /// For a turn outside a run, which has nothing for most of a turn's variables.
    pub fn render_with_blanks(&self, mut values: serde_json::Value) -> Result<String> {
        for name in TURN_VARIABLES {
            if values.get(name).is_none() {
                values[name] = serde_json::Value::Null;
            }
        }
        self.render(values)
    }

    pub fn render(&self, values: impl Serialize) -> Result<String> {
        let text = environment()
            .render_str(&self.0, minijinja::value::Serde(values))
            .map_err(|error| {
                Problem::new(msg!("error.template_failed", error = error))
                    .hint(msg!("hint.correct_template"))
            })?;
        Ok(text.trim().to_owned())
    }
}

/// `text` on one line, with nothing in it that Markdown or HTML would act on but its `code`.
pub fn plain(text: &str) -> String {
    let line = text::one_line(&text.lines().collect::<Vec<_>>().join(" "));
    let is_balanced = line.matches('`').count().is_multiple_of(2) && !line.contains("``");
    if !is_balanced {
        return escaped(&line);
    }
    let mut shown = String::new();
    for (at, part) in line.split('`').enumerate() {
        let is_code = at % 2 == 1;
        shown += &if is_code { code(part) } else { escaped(part) };
    }
    shown
}

/// Takes back what [`plain`] has added. Code stays as it is.
pub fn unescaped(markdown: &str) -> String {
    let mut shown = String::new();
    let mut is_code = false;
    let mut rest = markdown.chars().peekable();
    while let Some(c) = rest.next() {
        let escaped = rest.next_if(|next| c == '\\' && !is_code && MARKS.contains(*next));
        shown.push(escaped.unwrap_or(c));
        is_code ^= c == '`' && rest.peek() != Some(&'`');
    }
    shown
}

const MARKS: &str = "\\`*_[]<>|#&@~";

fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        if MARKS.contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

fn most_backticks_in_a_row(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// `text` as inline code that a table's cell can hold.
fn code(text: &str) -> String {
    let longest = most_backticks_in_a_row(text);
    let fence = "`".repeat(longest + 1);
    let pad = if longest > 0 { " " } else { "" };
    format!(
        "{fence}{pad}{}{pad}{fence}",
        text::one_line(text).replace('|', "\\|")
    )
}

/// `text` as a Markdown code block that nothing inside it can close.
pub fn fenced(text: &str, language: &str) -> String {
    let longest = most_backticks_in_a_row(text);
    let fence = "`".repeat(longest.max(2) + 1);
    format!(
        "{fence}{language}\n{}\n{fence}",
        text.trim_end_matches('\n')
    )
}
