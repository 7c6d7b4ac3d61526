//! A TOML file being checked: every problem gets the file's name and a line.

use super::assets::Asset;
use crate::problem::{Problem, Result, near_miss};
use serde::de::DeserializeOwned;
use std::ops::Range;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

/// The keys that each table may hold. A table's path is dotted, with `*` for any key or list item.
pub type Schema<'a> = &'a [(&'a str, &'a [&'a str])];

pub struct Document<'a> {
    asset: &'a Asset,
    errors: Vec<Problem>,
    warnings: &'a mut Vec<Problem>,
}

impl<'a> Document<'a> {
    /// An unknown key is an error when it looks mistyped or misplaced, and otherwise a warning, so
    /// that files written for a later release still open.
    pub fn parse<T: DeserializeOwned>(
        asset: &'a Asset,
        schema: Schema,
        warnings: &'a mut Vec<Problem>,
    ) -> Result<(Self, T)> {
        let located = |error: toml::de::Error, hint: &str| {
            asset
                .problem(
                    error.span().map_or(0, |span| span.start),
                    error.message().trim(),
                )
                .hint(hint)
        };
        let table = DeTable::parse(&asset.text).map_err(|error| {
            located(
                error,
                "this is not valid TOML; check the quotes and brackets on this line",
            )
        })?;
        let mut document = Self {
            asset,
            errors: Vec::new(),
            warnings,
        };
        let root = Spanned::new(table.span(), DeValue::Table(table.get_ref().clone()));
        for (path, known) in schema {
            let path: Vec<&str> = path.split('.').filter(|part| !part.is_empty()).collect();
            document.check_keys(root.get_ref(), &path, known, schema);
        }
        match T::deserialize(toml::Deserializer::from(table)) {
            Ok(value) => Ok((document, value)),
            Err(error) => {
                let hint = "give this key the kind of value it expects: text in \"quotes\", a time as \"30m\", a list in [brackets]";
                Problem::any(document.errors)?;
                let is_missing = error.message().starts_with("missing field");
                Err(located(
                    error,
                    if is_missing { "add that key" } else { hint },
                ))
            }
        }
    }

    fn check_keys(&mut self, value: &DeValue, path: &[&str], known: &[&str], schema: Schema) {
        match (value, path) {
            (DeValue::Table(table), []) => {
                for key in table
                    .keys()
                    .filter(|key| !known.contains(&key.get_ref().as_ref()))
                {
                    let name = key.get_ref();
                    let problem = self
                        .problem(key.span(), format!("unknown key `{name}`"))
                        .among(name, known);
                    let only_describes =
                        ["id", "name", "description", "version"].contains(&name.as_ref());
                    let home = schema
                        .iter()
                        .find(|(_, keys)| !only_describes && keys.contains(&name.as_ref()));
                    match (near_miss(name, known), home) {
                        (Some(_), _) => self.errors.push(problem),
                        (_, Some(("", _))) => self
                            .errors
                            .push(problem.hint("move it above the first [table]")),
                        (_, Some((table, _))) => self
                            .errors
                            .push(problem.hint(format!("it belongs under [{table}]"))),
                        _ => self.warnings.push(problem),
                    }
                }
            }
            (DeValue::Table(table), [part, rest @ ..]) => {
                for (_, inner) in table
                    .iter()
                    .filter(|(key, _)| *part == "*" || key.get_ref() == part)
                {
                    self.check_keys(inner.get_ref(), rest, known, schema);
                }
            }
            (DeValue::Array(items), ["*", rest @ ..]) => {
                items
                    .iter()
                    .for_each(|item| self.check_keys(item.get_ref(), rest, known, schema));
            }
            _ => {}
        }
    }

    pub fn problem(&self, span: Range<usize>, message: impl Into<String>) -> Problem {
        self.asset.problem(span.start, message)
    }

    pub fn fail(&mut self, problem: Problem) {
        self.errors.push(problem);
    }

    pub fn warn(&mut self, problem: Problem) {
        self.warnings.push(problem);
    }

    /// The value of `parse`, or else its problem recorded, at `source`'s line unless it names a place of its own.
    pub fn convert<S, T>(
        &mut self,
        source: &Spanned<S>,
        parse: impl FnOnce(&S) -> Result<T>,
    ) -> Option<T> {
        let place = |problem: Problem| Problem {
            place: problem
                .place
                .clone()
                .or(self.problem(source.span(), "").place),
            ..problem
        };
        let converted = parse(source.get_ref()).map_err(place);
        converted.map_err(|problem| self.fail(problem)).ok()
    }

    /// An optional duration such as `"15m"`, in milliseconds.
    pub fn duration(&mut self, source: Option<&Spanned<String>>) -> Option<u64> {
        self.convert(source?, |text| parse_duration(text))
    }

    pub fn finish<T>(self, value: T) -> Result<T> {
        Problem::any(self.errors).map(|()| value)
    }
}

pub fn parse_duration(text: &str) -> Result<u64> {
    const WEEK: u64 = 7 * 24 * 3_600_000;
    let parsed = text
        .trim()
        .to_lowercase()
        .parse::<jiff::SignedDuration>()
        .ok();
    let millis = parsed.and_then(|duration| u64::try_from(duration.as_millis()).ok());
    millis
        .filter(|millis| (1..=WEEK).contains(millis))
        .ok_or_else(|| {
            Problem::new(format!("`{text}` is not a duration")).hint(
                "write a number and a unit, such as \"90s\", \"15m\" or \"1h30m\", up to \"168h\"",
            )
        })
}
