//! Syntax colours, as the names of theme colours.

use std::ops::Range;
use syntect::easy::HighlightLines;
use syntect::highlighting::{Color, Style, StyleModifier, Theme, ThemeItem};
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
    let mut theme = Theme::default();
    theme.settings.foreground = Some(class_colour(0));
    for (index, (_, scopes)) in (0..).zip(CLASSES) {
        theme.scopes.push(ThemeItem {
            scope: scopes.parse().expect("the scopes are tested"),
            style: StyleModifier {
                foreground: Some(class_colour(index)),
                ..StyleModifier::default()
            },
        });
    }
    theme
}

fn class_colour(index: u8) -> Color {
    Color {
        r: index,
        ..Color::BLACK
    }
}

fn class_of(style: Style) -> &'static str {
    CLASSES
        .get(usize::from(style.foreground.r))
        .map_or("text", |(class, _)| class)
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
        let mut colours = Vec::new();
        for line in code.split_inclusive('\n').take(LINES_LIMIT) {
            let mut runs = Vec::new();
            if line.len() <= LINE_LIMIT {
                match state.highlight_line(line, syntaxes) {
                    Ok(styled) => runs = styled,
                    Err(error) => tracing::debug!(%error, "a line is shown without colours"),
                }
            }
            colours.push(
                runs.iter()
                    .map(|(style, text)| (class_of(*style), text.len()))
                    .collect(),
            );
        }
        colours
    }
}

/// `text` in its colours; whatever the runs do not cover is plain.
pub fn paint<'a>(
    text: &'a str,
    runs: Option<&Vec<(&'static str, usize)>>,
) -> Vec<(&'static str, &'a str)> {
    let mut rest = text;
    let mut parts = Vec::new();
    for (class, length) in runs.map_or(&[][..], Vec::as_slice) {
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
    words: &[Range<usize>],
) -> Vec<(&'static str, &'a str, bool)> {
    let mut cut = Vec::new();
    let mut at = 0;
    for (class, mut rest) in parts {
        while !rest.is_empty() {
            let next = words.iter().find(|word| word.end > at);
            let is_in = next.is_some_and(|word| word.start <= at);
            let length = match next {
                Some(word) if is_in => word.end - at,
                Some(word) => word.start - at,
                None => rest.len(),
            };
            let (part, after) = rest.split_at(rest.ceil_char_boundary(length));
            cut.push((class, part, is_in));
            at += part.len();
            rest = after;
        }
    }
    cut
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_gets_the_names_of_theme_colours() {
        let colours = Grammars::load().highlight("main.rs", "// why\n");
        assert_eq!(colours[0][0].0, "syntaxComment");
    }
}
