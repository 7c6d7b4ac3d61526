//! A TOML file being checked: every problem gets the file's name and a line.

use super::asset::Asset;
use crate::base::problem::near_miss;
use crate::base::{Message, Problem, Result, msg};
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
        let located = |error: toml::de::Error| {
            let offset = error.span().map_or(0, |span| span.start);
            asset.problem(offset, Message::literal(error.message().trim()))
        };
        let table = DeTable::parse(&asset.text)
            .map_err(|error| located(error).hint(msg!("hint.check_toml")))?;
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
                Problem::any(document.errors)?;
                // serde's errors have no kind, only their text.
                let hint = if error.message().starts_with("missing field") {
                    msg!("hint.add_key")
                } else {
                    msg!("hint.value_kind")
                };
                Err(located(error).hint(hint))
            }
        }
    }

    /// Checks each table that `path` leads to from `value`.
    fn check_keys(&mut self, value: &DeValue, path: &[&str], known: &[&str], schema: Schema) {
        match (value, path) {
            (DeValue::Table(table), []) => {
                for key in table.keys() {
                    if !known.contains(&key.get_ref().as_ref()) {
                        self.report_unknown(key.get_ref(), key.span(), known, schema);
                    }
                }
            }
            (DeValue::Table(table), [part, rest @ ..]) => {
                for (key, inner) in table {
                    if *part == "*" || key.get_ref() == part {
                        self.check_keys(inner.get_ref(), rest, known, schema);
                    }
                }
            }
            (DeValue::Array(items), ["*", rest @ ..]) => {
                for item in items {
                    self.check_keys(item.get_ref(), rest, known, schema);
                }
            }
            _ => {}
        }
    }

    fn report_unknown(&mut self, name: &str, span: Range<usize>, known: &[&str], schema: Schema) {
        let problem = self
            .problem(span, msg!("error.unknown_key", name = name))
            .among(name, known);
        if near_miss(name, known).is_some() {
            self.fail(problem);
            return;
        }
        let only_describes = ["id", "name", "description", "version"].contains(&name);
        match schema.iter().find(|(_, keys)| keys.contains(&name)) {
            _ if only_describes => self.warn(problem),
            None => self.warn(problem),
            Some(("", _)) => self.fail(problem.hint(msg!("hint.move_above_tables"))),
            Some((table, _)) => self.fail(problem.hint(msg!("hint.belongs_under", table = table))),
        }
    }

    pub fn problem(&self, span: Range<usize>, message: Message) -> Problem {
        self.asset.problem(span.start, message)
    }

    pub fn place(&self, span: Range<usize>) -> String {
        self.asset.place(span.start)
    }

    pub fn fail(&mut self, problem: Problem) {
        self.errors.push(problem);
    }

    pub fn warn(&mut self, problem: Problem) {
        self.warnings.push(problem);
    }

    /// The value of `parse`, or else its problem recorded, at `source`'s line unless it names a
    /// place of its own.
    pub fn convert<S, T>(
        &mut self,
        source: &Spanned<S>,
        parse: impl FnOnce(&S) -> Result<T>,
    ) -> Option<T> {
        match parse(source.get_ref()) {
            Ok(value) => Some(value),
            Err(mut problem) => {
                if problem.place.is_none() {
                    problem.place = Some(self.place(source.span()));
                }
                self.fail(problem);
                None
            }
        }
    }

    /// [`Document::convert`], for a text that may be absent.
    pub fn optional<T>(
        &mut self,
        source: Option<&Spanned<String>>,
        parse: impl FnOnce(&str) -> Result<T>,
    ) -> Option<T> {
        self.convert(source?, |text| parse(text))
    }

    /// An optional duration such as `"15m"`, in milliseconds.
    pub fn duration(&mut self, source: Option<&Spanned<String>>) -> Option<u64> {
        self.optional(source, parse_duration)
    }

    pub fn finish<T>(self, value: T) -> Result<T> {
        Problem::any(self.errors)?;
        Ok(value)
    }
}

pub fn parse_duration(text: &str) -> Result<u64> {
    const WEEK: u64 = 7 * 24 * 3_600_000;
    if let Ok(duration) = text.trim().to_lowercase().parse::<jiff::SignedDuration>()
        && let Ok(millis @ 1..=WEEK) = u64::try_from(duration.as_millis())
    {
        return Ok(millis);
    }
    Err(Problem::new(msg!("error.not_a_duration", value = text)).hint(msg!("hint.duration_form")))
}
