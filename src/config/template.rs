//! Prompt templates, in Jinja syntax.

use super::assets::{Asset, Assets, Kind};
use crate::problem::{Problem, Result};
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
    "retry",
    "timed_out",
    "interrupted",
    "writes_plan",
    "related",
];

/// The templates in `templates/`, and the variables that each may use.
const NAMED: [(&str, &[&str]); 17] = [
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
    ("prd", &["instructions", "request"]),
    ("prd-record", &["file", "document", "instruction"]),
    ("skill", &["instructions", "folder", "request"]),
    ("grill-record", &["decisions"]),
    ("agent", &["folder", "shell", "skills", "instructions"]),
    ("compact", &["focus"]),
    ("phase", &["phase", "contract", "failed", "problem"]),
    ("notes", &["notes", "document"]),
    (
        "review-task",
        &["title", "is_history", "focus", "part", "parts", "files"],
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
            "accepted",
            "approvals",
            "fixed",
            "open",
            "dismissed",
            "files",
            "authors",
            "steps",
            "total",
        ],
    ),
];

fn environment() -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_fuel(Some(1_000_000));
    environment.set_syntax(
        SyntaxConfig::builder()
            .trim_blocks(true)
            .lstrip_blocks(true)
            .build()
            .unwrap_or_default(),
    );
    environment.add_filter("fenced", fenced);
    environment.add_filter("plain", plain);
    environment.add_filter("code", code);
    environment
}

impl Template {
    pub fn named(assets: &Assets, name: &str) -> Result<Self> {
        let unknown = || {
            Problem::new(format!("devdeck has no template named `{name}` to replace"))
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
            let message = format!("bad template: {}", error.detail().unwrap_or("syntax error"));
            let problem = asset.problem(
                start + error.range().map_or(0, |range| range.start),
                message,
            );
            problem.hint("check the {{ }} and {% %} marks on this line and above it")
        })?;
        let mut used = template.undeclared_variables(false).into_iter();
        match used.find(|name| !variables.contains(&name.as_str())) {
            None => Ok(Self(source.to_owned())),
            Some(name) => {
                let in_tag = |at: &usize| source[..*at].rfind('{') > source[..*at].rfind('}');
                let at = source
                    .match_indices(&name)
                    .map(|(at, _)| at)
                    .find(in_tag)
                    .unwrap_or(0);
                Err(asset
                    .problem(start + at, format!("unknown variable `{name}`"))
                    .among(&name, variables))
            }
        }
    }

    /// For a turn outside a run, which has nothing for most of a turn's variables.
    pub fn render_with_blanks(&self, mut values: serde_json::Value) -> Result<String> {
        for name in TURN_VARIABLES {
            values[name] = values[name].take();
        }
        self.render(values)
    }

    pub fn render(&self, values: impl Serialize) -> Result<String> {
        let text = environment()
            .render_str(&self.0, minijinja::value::Serde(values))
            .map_err(|error| {
                Problem::new(format!("a prompt template failed: {error}"))
                    .hint("correct your copy in templates/ or wizards/")
            })?;
        Ok(text.trim().to_owned())
    }
}

/// `text` on one line, with nothing in it that Markdown or HTML would act on but its `code`.
fn plain(text: &str) -> String {
    let escape = |c| ["\\`*_[]<>|#&@~".contains(c).then_some('\\'), Some(c)];
    let line = crate::text::one_line(text);
    let is_balanced = line.matches('`').count().is_multiple_of(2) && !line.contains("``");
    let part = |(at, part): (usize, &str)| {
        if at % 2 == 1 {
            code(part)
        } else {
            part.chars().flat_map(escape).flatten().collect()
        }
    };
    if is_balanced {
        line.split('`').enumerate().map(part).collect()
    } else {
        part((0, &line))
    }
}

/// `text` as inline code that a table's cell can hold.
fn code(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, pad) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!(
        "{fence}{pad}{}{pad}{fence}",
        crate::text::one_line(text).replace('|', "\\|")
    )
}

/// `text` as a Markdown code block that nothing inside it can close.
pub fn fenced(text: &str, language: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!(
        "{fence}{language}\n{}\n{fence}",
        text.trim_end_matches('\n')
    )
}
