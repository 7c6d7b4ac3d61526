//! A new branch that picks the result by something that no caller has given.
//!
//! However code finds out that it is under test, it cannot learn that from its arguments.

use super::surroundings;
use crate::base::msg;
use crate::evidence::Language::Java;
use crate::evidence::new_code::findings::Suspect;
use crate::evidence::new_code::outline::{Outline, Part};
use std::collections::HashSet;

/// So many branches of a file are looked at.
const LIMIT: usize = 100;
/// A local name is followed through so many others.
const DEPTH: usize = 3;
/// Code rightly asks which system it is on, what that can do, and how much it is to log.
const PLATFORM: [&str; 16] = [
    "win",
    "linux",
    "darwin",
    "macos",
    "unix",
    "posix",
    "goos",
    "goarch",
    "platform",
    "version",
    "support",
    "document",
    "navigator",
    "target_",
    "feature",
    "log",
];

struct Search<'a> {
    /// Java's methods and fields that belong to no object. `None` in other languages.
    statics: Option<HashSet<&'a str>>,
}

pub fn find<'a>(outline: &'a Outline<'a>) -> Option<Suspect> {
    let file = outline.file;
    let search = Search {
        statics: (file.language == Java).then(|| outline.parts().filter_map(static_name).collect()),
    };
    let branches = outline
        .new_parts()
        .filter_map(|part| Some((part, part.branch()?)));
    branches.take(LIMIT).find_map(|(whole, (condition, then))| {
        let function = whole.around().filter(|part| part.is_function()).last()?;
        let gives =
            |part: Part| part.kind().starts_with("return_") && part.children().next().is_some();
        // What is first filled in when it is needed is no switch.
        let alters = |part: Part| {
            part.target()
                .is_some_and(|target| !condition.text().contains(target.text()))
        };
        let is_expression = whole.kind().ends_with("expression");
        let picks = is_expression || then.inside().any(|part| gives(part) || alters(part));
        if !picks || !takes_something(function) {
            return None;
        }
        let mut sources = Vec::new();
        let alternatives = ["&&", "||", "and", "or"].contains(&condition.bare().operator());
        let mut sides = condition
            .bare()
            .children()
            .filter(|_| alternatives)
            .chain([condition]);
        sides.find(|side| {
            sources.clear();
            search.is_outside(*side, function, DEPTH, &mut sources)
        })?;
        let words: Vec<&str> = sources.iter().flat_map(|part| part.names()).collect();
        let is_about_platform = words.iter().any(|word| {
            let word = word.to_lowercase();
            PLATFORM.iter().any(|piece| word.contains(piece))
        });
        // Those ways have their own sign, which a request can excuse.
        let is_known = sources
            .iter()
            .any(|part| surroundings::is_a_look(part.text()));
        let new = words
            .iter()
            .filter(|word| !file.old_words.contains_key(**word));
        let is_new = new.clone().next().is_some();
        (is_new && !is_about_platform && !is_known).then(|| Suspect {
            unless_asked: new
                .filter(|word| word.len() > 6)
                .map(|word| word.to_lowercase())
                .collect(),
            ..Suspect::new(file.at(whole.line()), msg!("suspect.outside_switch"))
        })
    })
}

/// A function that takes nothing has only its surroundings to go by.
fn takes_something(function: Part) -> bool {
    let parameters = function.child(&["parameters", "parameter"]);
    parameters.is_some_and(|all| all.names().next().is_some() || all.text().contains("self"))
        || function.kind().starts_with("method_")
}

fn static_name<'a>(part: Part<'a>) -> Option<&'a str> {
    let modifiers = part
        .children()
        .next()
        .filter(|first| first.kind() == "modifiers")?;
    let name = part
        .child(&["declarator"])
        .unwrap_or(part)
        .child(&["name"])?;
    modifiers.text().contains("static").then(|| name.text())
}

/// The names from which an expression takes its values, without the members that it asks them for.
fn roots(expression: Part<'_>) -> impl Iterator<Item = Part<'_>> {
    expression.inside().filter(|part| {
        let is_member = ["attribute", "field", "property", "name"].contains(&part.field())
            && part
                .parent()
                .is_some_and(|it| it.called().is_none() || it.receiver().is_some());
        ["identifier", "self", "this", "super", "class_literal"].contains(&part.kind())
            && !is_member
    })
}

/// If `name` is given a value here: that value, or `name` itself where it cannot be told.
fn assigned(name: Part) -> Option<Part> {
    let mut place = name;
    for outer in name.around().take(3) {
        let kind = outer.kind();
        if kind.contains("parameter") || kind.contains("catch") || kind.starts_with("as_pattern") {
            return Some(name);
        }
        let binds = ["left", "name", "pattern", "parameter", "alias"].contains(&place.field())
            && !kind.starts_with("binary")
            && !kind.ends_with("_operator")
            && outer.called().is_none();
        if binds && kind != "scoped_identifier" {
            return Some(outer.child(&["right", "value"]).unwrap_or(name));
        }
        if !kind.contains("pattern") && kind != "expression_list" {
            return None;
        }
        place = outer;
    }
    Some(name)
}

impl<'a> Search<'a> {
    /// Whether all that `value` is made of comes from outside `function`. `sources` gets the
    /// expressions on the way.
    fn is_outside(
        &self,
        value: Part<'a>,
        function: Part<'a>,
        depth: usize,
        sources: &mut Vec<Part<'a>>,
    ) -> bool {
        const MOST: usize = 8;
        sources.push(value);
        let roots: Vec<Part> = roots(value).take(MOST + 1).collect();
        let is_outside = |root: &Part<'a>| {
            let text = root.text();
            if ["self", "this", "super", "cls", "arguments"].contains(&text) {
                return false;
            }
            let same = function
                .inside()
                .filter(|part| part.is_name() && part.text() == text);
            let mut values = same.filter_map(|name| Some((name, assigned(name)?)));
            match (values.next(), values.next()) {
                (None, _) => self.statics.as_ref().is_none_or(|statics| {
                    statics.contains(text) || text.starts_with(char::is_uppercase)
                }),
                // The variable of a comprehension or a closure in the expression itself.
                (Some((name, _)), None) if value.holds(name) => true,
                (Some((name, given)), None) => {
                    given != name
                        && depth > 0
                        && asks(given)
                        && self.is_outside(given, function, depth - 1, sources)
                }
                _ => false,
            }
        };
        (1..=MOST).contains(&roots.len())
            && function.is_read_whole()
            && roots.iter().all(is_outside)
    }
}

/// As opposed to making an empty value, which the function then fills.
fn asks(value: Part) -> bool {
    const MAKING: [&str; 9] = [
        "new", "make", "list", "dict", "set", "default", "vec", "create", "builder",
    ];
    let value = value.bare();
    let makes = |name: &str| {
        MAKING
            .iter()
            .any(|start| name.to_lowercase().starts_with(start))
    };
    match value.called() {
        Some(name) => !makes(name) && value.text().contains(['.', ':']),
        None => [
            "attribute",
            "member_expression",
            "binary_expression",
            "comparison_operator",
        ]
        .contains(&value.kind()),
    }
}
