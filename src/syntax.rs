//! Syntax colours, as the names of theme colours.

use syntect::easy::HighlightLines;
use syntect::highlighting::{Color, StyleModifier, Theme, ThemeItem};
use syntect::parsing::SyntaxSet;

/// Each theme colour, with the scopes that get it. Later, more exact scopes win.
const CLASSES: [(&str, &str); 12] = [
    ("text", "none"),
    ("syntaxComment", "comment, punctuation.definition.comment"),
    (
        "syntaxKeyword",
        "keyword, storage, entity.name.tag, markup.heading",
    ),
    (
        "syntaxFunction",
        "entity.name.function, support.function, variable.function, support.macro",
    ),
    (
        "syntaxVariable",
        "variable.parameter, variable.language, entity.other.attribute-name, meta.diff.range",
    ),
    (
        "syntaxString",
        "string, punctuation.definition.string, markup.raw",
    ),
    ("syntaxNumber", "constant"),
    (
        "syntaxType",
        "entity.name, support.type, support.class, entity.other.inherited-class",
    ),
    ("syntaxOperator", "keyword.operator"),
    ("syntaxPunctuation", "punctuation"),
    (
        "toolDiffAdded",
        "markup.inserted, punctuation.definition.inserted",
    ),
    (
        "toolDiffRemoved",
        "markup.deleted, punctuation.definition.deleted",
    ),
];

/// Grammars can take very long on minified code, and nobody reads that far.
const LINE_LIMIT: usize = 2000;
const LINES_LIMIT: usize = 10_000;

/// For each line, its runs of bytes and their theme colours.
pub type Colours = Vec<Vec<(&'static str, usize)>>;

/// A theme whose red channel is an index into [`CLASSES`], so that results suit any real theme.
fn class_theme() -> Theme {
    let class = |r| {
        Some(Color {
            r,
            g: 0,
            b: 0,
            a: 255,
        })
    };
    let item = |((_, scopes), index): (&(&str, &str), u8)| {
        Some(ThemeItem {
            scope: scopes.parse().ok()?,
            style: StyleModifier {
                foreground: class(index),
                ..StyleModifier::default()
            },
        })
    };
    let mut theme = Theme {
        scopes: CLASSES.iter().zip(0..).filter_map(item).collect(),
        ..Theme::default()
    };
    theme.settings.foreground = class(0);
    theme
}

pub struct Grammars {
    syntaxes: SyntaxSet,
    theme: Theme,
}

impl Grammars {
    pub fn load() -> Self {
        Self {
            syntaxes: two_face::syntax::extra_newlines(),
            theme: class_theme(),
        }
    }

    /// `language` is a name, a file extension or a file's name.
    pub fn highlight(&self, language: &str, code: &str) -> Colours {
        let Self { syntaxes, theme } = self;
        let names = [language, language.rsplit('.').next().unwrap_or_default()];
        let Some(syntax) = names
            .into_iter()
            .find_map(|name| syntaxes.find_syntax_by_token(name))
        else {
            return Vec::new();
        };
        let mut state = HighlightLines::new(syntax, theme);
        let line = |line: &str| {
            let runs = (line.len() <= LINE_LIMIT)
                .then(|| state.highlight_line(line, syntaxes).ok())
                .flatten()
                .unwrap_or_default();
            runs.iter()
                .map(|(style, text)| {
                    (
                        CLASSES
                            .get(usize::from(style.foreground.r))
                            .map_or("text", |class| class.0),
                        text.len(),
                    )
                })
                .collect()
        };
        code.split_inclusive('\n')
            .take(LINES_LIMIT)
            .map(line)
            .collect()
    }
}

/// `text` in its colours; whatever the runs do not cover is plain.
pub fn paint<'a>(
    text: &'a str,
    runs: Option<&Vec<(&'static str, usize)>>,
) -> Vec<(&'static str, &'a str)> {
    let mut rest = text;
    let mut parts = Vec::new();
    for (class, length) in runs.into_iter().flatten() {
        let (part, after) = rest.split_at(rest.floor_char_boundary(*length));
        parts.push((*class, part));
        rest = after;
    }
    parts.push(("text", rest));
    parts
}

/// `parts`, cut where the bytes of `words` begin and end, each with whether it is in one.
pub fn emphasise<'a>(
    parts: Vec<(&'static str, &'a str)>,
    words: &[std::ops::Range<usize>],
) -> Vec<(&'static str, &'a str, bool)> {
    let (mut cut, mut at) = (Vec::new(), 0);
    for (class, mut rest) in parts {
        while !rest.is_empty() {
            let next = words.iter().find(|word| word.end > at);
            let is_in = next.is_some_and(|word| word.start <= at);
            let (part, after) = rest.split_at(rest.ceil_char_boundary(next.map_or(
                rest.len(),
                |word| if is_in { word.end } else { word.start } - at,
            )));
            cut.push((class, part, is_in));
            (at, rest) = (at + part.len(), after);
        }
    }
    cut
}
