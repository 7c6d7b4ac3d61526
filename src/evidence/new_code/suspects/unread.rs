//! A new option that is taken, stored and handed on, and that nothing acts on.
//!
//! A name that the change has brought can only be read in the files that it changed.

use super::reading::Sign;
use crate::evidence::new_code::outline::{Outline, Part};
use std::collections::{HashMap, HashSet};

/// These only describe or copy their object.
const DESCRIBING: [&str; 8] = [
    "__repr__",
    "__copy__",
    "__getstate__",
    "__reduce__",
    "toString",
    "hashCode",
    "clone",
    "fmt",
];

const CONVERTING: [&str; 8] = [
    "bool",
    "int",
    "float",
    "str",
    "Boolean",
    "Number",
    "String",
    "requireNonNull",
];

/// What becomes of each name in the change's source.
#[derive(Default)]
pub struct Uses<'a> {
    old: HashSet<&'a str>,
    /// Each function with each of its parameters. A constructor goes by its class.
    parameters: HashSet<(&'a str, String)>,
    /// The fields that the change declares.
    fields: HashSet<&'a str>,
    read: HashSet<String>,
    /// For each name, those whose values go into it.
    fed_by: HashMap<String, Vec<String>>,
}

/// `_strict`, `#strict`, `Strict` and `strict` are one option on its way.
fn stem(name: &str) -> String {
    name.trim_start_matches(['_', '#']).to_lowercase()
}

impl<'a> Uses<'a> {
    pub fn of(sources: &'a [Outline<'a>]) -> Self {
        let old = sources
            .iter()
            .flat_map(|source| source.file.old_words.keys());
        let mut uses = Self {
            old: old.map(String::as_str).collect(),
            ..Self::default()
        };
        let parts = || sources.iter().flat_map(Outline::parts);
        for name in parts().filter(|part| part.is_name() && is_declared(*part)) {
            if is_parameter(name) {
                let function = name.function().map_or("", Part::function_name);
                let class = name.around().find(|it| it.kind().starts_with("class_d"));
                let class = class.and_then(|class| class.child(&["name"]));
                let class = class.filter(|_| ["__init__", "constructor"].contains(&function));
                uses.parameters
                    .insert((class.map_or(function, Part::text), stem(name.text())));
            } else if name.function().is_none() {
                uses.fields.insert(name.text());
            }
        }
        for part in parts() {
            if part.is_name() && !is_declared(part) {
                uses.note(part);
            } else if part.is_literal() && is_format_or_key(part) {
                let words = part
                    .text()
                    .split(|c: char| !c.is_alphanumeric() && c != '_');
                uses.read.extend(words.map(stem));
            }
        }
        let mut open: Vec<String> = uses.read.iter().cloned().collect();
        while let Some(name) = open.pop() {
            for source in uses.fed_by.remove(&name).unwrap_or_default() {
                if uses.read.insert(source.clone()) {
                    open.push(source);
                }
            }
        }
        uses
    }

    fn note(&mut self, name: Part<'a>) {
        let own = stem(name.text());
        if only_checks_itself(name) {
            return;
        }
        let function = name.function();
        let mut statement = name.around().take(5).take_while(|part| !part.is_function());
        let store = statement.find_map(stored).filter(|_| !is_acted_on(name));
        let getter = function.filter(|function| only_returns(*function, name));
        let target = store.map(Part::text).or(getter.map(Part::function_name));
        let arguments = name
            .around()
            .take(2)
            .find(|part| part.kind().starts_with("argument"));
        let callee = arguments.and_then(Part::parent).and_then(|call| {
            call.called()
                .or(call.child(&["type", "constructor"]).map(Part::text))
        });
        let is_argument = arguments.is_some() && !callee.is_some_and(|it| CONVERTING.contains(&it));
        let is_handed_on = !is_acted_on(name)
            && callee.is_some_and(|callee| self.parameters.contains(&(callee, own.clone())));
        match target {
            _ if function.is_some_and(|it| DESCRIBING.contains(&it.function_name())) => {}
            Some(target) if stem(target) == own && !is_argument => {}
            _ if is_handed_on => {}
            Some(target) if !is_argument && !target.is_empty() && !self.old.contains(target) => {
                self.fed_by.entry(stem(target)).or_default().push(own);
            }
            _ => {
                self.read.insert(own);
            }
        }
    }

    /// The name in which `part` keeps what a caller has given, or the option that it declares.
    fn setting<'p>(&self, part: Part<'p>) -> Option<Part<'p>> {
        let is_in = |ends: &[&str]| {
            part.around().any(|outer| {
                let name = outer.child(&["name"]).map_or("", Part::text);
                !outer.is_function() && ends.iter().any(|end| name.ends_with(end))
            })
        };
        if ["property_signature", "field_declaration"].contains(&part.kind()) {
            let is_of_parameter = part
                .around()
                .take(3)
                .any(|it| it.kind().ends_with("_parameter"))
                && part.function().is_some();
            return part
                .child(&["name"])
                .filter(|_| is_of_parameter || is_in(&["Options", "Opts", "Config", "Settings"]));
        }
        if part.kind() == "shorthand_property_identifier_pattern" {
            return part.function().and(Some(part));
        }
        if ["default_parameter", "typed_default_parameter"].contains(&part.kind()) {
            // Where the function is new, checking its arguments may be all that it is for.
            let is_added = part
                .function()
                .is_some_and(|it| self.old.contains(it.function_name()));
            return part.child(&["name"]).filter(|_| is_added);
        }
        let name = stored(part).filter(|name| !["unused", "ignored"].contains(&name.text()))?;
        let owner = name
            .parent()
            .and_then(|it| it.child(&["object", "operand"]));
        // The field of any other value may be declared in a file that was not changed.
        let is_own = self.fields.contains(name.text())
            || match owner {
                Some(owner) => {
                    ["self", "this"].contains(&owner.text())
                        || (name.kind() == "field_identifier"
                            && name.text().starts_with(char::is_lowercase))
                }
                None => {
                    part.binding().is_some()
                        && !name.text().starts_with('_')
                        && !is_worked_out(part)
                }
            };
        let value = part.children().last()?;
        let mut functions = part.around().filter(|it| it.is_function());
        let is_given = functions.any(|function| {
            value
                .names()
                .take(10)
                .any(|name| takes(Some(function), &stem(name)))
        });
        // An error's fields are for whoever catches it.
        (is_own && is_given && !is_in(&["Error", "Exception"])).then_some(name)
    }
}

pub fn find(outline: &Outline, uses: &Uses) -> Vec<Sign> {
    let mut signs = Vec::new();
    let mut seen = HashSet::new();
    for part in outline.new_parts() {
        if let Some(name) = uses.setting(part)
            && !uses.old.contains(name.text())
            && !uses.read.contains(&stem(name.text()))
            && seen.insert(stem(name.text()))
        {
            signs.push((part.line(), "suspect.never_read"));
        }
    }
    signs
}

/// Its value is something found out, which may well be there only to be checked.
fn is_worked_out(binding: Part) -> bool {
    let mut calls = binding.inside().filter_map(Part::called);
    calls.any(|name| !CONVERTING.contains(&name) && !["get", "pop"].contains(&name))
}

fn takes(function: Option<Part>, own: &str) -> bool {
    let parameters = function.and_then(|it| it.child(&["parameters"]));
    own != "self"
        && parameters.is_some_and(|all| all.names().take(60).any(|name| stem(name) == own))
}

/// The name that an assignment, a declaration or a field of a literal gives a value.
fn stored(part: Part) -> Option<Part> {
    let is_handed_over = || {
        part.around()
            .take(3)
            .any(|it| it.kind().starts_with("argument"))
    };
    let target = match part.kind() {
        "field_initializer" | "shorthand_field_initializer" => part.children().next()?,
        "pair" | "keyed_element" if !is_handed_over() => part.children().next()?.bare(),
        kind if kind.contains("parameter") => return None,
        _ => match part.binding() {
            Some((name, value)) => value.filter(|value| !value.is_function()).and(Some(name))?,
            None => part.target().filter(|_| part.operator() == "=")?.bare(),
        },
    };
    let last = target
        .child(&["attribute", "property", "field"])
        .unwrap_or(target);
    last.is_name().then_some(last)
}

/// It is logged, or refused for what it is itself, as in `if limit < 0: raise`.
fn only_checks_itself(name: Part) -> bool {
    const CHECKING: [&str; 6] = [
        "isinstance",
        "isNaN",
        "isFinite",
        "isInteger",
        "undefined",
        "type",
    ];
    let is_logged = name.around().take(4).any(|part| {
        part.called()
            .is_some_and(|it| ["debug", "trace"].contains(&it.to_lowercase().as_str()))
    });
    let Some((condition, then)) = name.around().take(8).find_map(Part::branch) else {
        return is_logged;
    };
    let is_own = |word: &str| {
        stem(word) == stem(name.text()) || CHECKING.contains(&word) || CONVERTING.contains(&word)
    };
    let refuses = then
        .inside()
        .take(2)
        .any(|it| ["raise_statement", "throw_statement"].contains(&it.kind()));
    let is_a_check = condition.names().all(is_own)
        && condition
            .inside()
            .any(|it| it.is_literal() || CHECKING.contains(&it.text()));
    is_logged || (refuses && is_a_check && (condition.holds(name) || then.holds(name)))
}

/// It is called, or something is taken from it.
fn is_acted_on(name: Part) -> bool {
    let mut path = std::iter::once(name).chain(name.parent());
    path.any(|part| ["function", "object", "operand"].contains(&part.field()))
        || name
            .parent()
            .is_some_and(|it| it.kind() == "method_invocation")
}

fn is_parameter(name: Part) -> bool {
    name.parent()
        .is_some_and(|it| it.kind().contains("parameter"))
}

fn is_declared(name: Part) -> bool {
    const DECLARING: [&str; 4] = ["parameter", "declarat", "field_definition", "signature"];
    let Some(parent) = name.parent() else {
        return false;
    };
    let kind = parent.kind();
    let declares = parent.is_function() || DECLARING.iter().any(|word| kind.contains(word));
    (declares && ["name", "pattern"].contains(&name.field()))
        || ["parameters", "typed_parameter"].contains(&kind)
        || name.kind().ends_with("_pattern")
}

/// Whether `function` is the getter of `name`.
fn only_returns(function: Part, name: Part) -> bool {
    const LONGEST: usize = 11;
    let Some(body) = function
        .child(&["body"])
        .filter(|body| body.inside().nth(LONGEST).is_none())
    else {
        return false;
    };
    let is_more = |part: Part| {
        let is_owner = ["object", "operand"].contains(&part.field());
        part.called().is_some()
            || part.branch().is_some()
            || (part.is_name() && part != name && !is_owner)
    };
    body.holds(name) && !body.inside().any(is_more)
}

/// As opposed to a docstring or a message, which may only speak of a name.
fn is_format_or_key(literal: Part) -> bool {
    let is_docstring = literal
        .parent()
        .is_some_and(|it| it.kind() == "expression_statement");
    let is_stored = literal
        .around()
        .take(4)
        .find_map(stored)
        .is_some_and(|name| literal.text().contains(&stem(name.text())));
    let is_message = literal
        .around()
        .take(4)
        .any(|it| ["raise_statement", "throw_statement"].contains(&it.kind()));
    !is_docstring
        && !is_message
        && !is_stored
        && (literal.text().contains('{') || !literal.text().contains(' '))
}
