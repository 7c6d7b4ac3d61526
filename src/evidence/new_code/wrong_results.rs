//! The mutant in which a function gives a result of the right type and the wrong value.
//!
//! It seldom crashes anything, so only a test that knows the right value notices it.

use super::findings::Survivor;
use super::mutants::Mutant;
use super::outline::{Outline, Part};
use super::statements::ChangedFile;
use crate::base::t;
use crate::evidence::names::Language::{Go, Java, Python, Rust, Shell, Tsx, TypeScript};
use std::collections::{BTreeSet, HashSet};

const IN_PYTHON: &str = "(lambda v: not v if v is None or isinstance(v, bool) \
    else v + 1 if isinstance(v, (int, float)) else '?' + v if isinstance(v, str) \
    else v + v if type(v) in (list, tuple) and v \
    else dict.fromkeys(v, '?') if type(v) is dict and v else None)((";
/// In a string, no type checker has anything to say to it.
const IN_JAVASCRIPT: &str = "Function(\"v\", \"return v == null || v === !!v ? !v \
    : typeof v == 'number' ? v + 1 : typeof v == 'string' ? '?' + v \
    : Array.isArray(v) && v.length ? v.concat(v) \
    : v.constructor == Object && Object.keys(v).length \
    ? Object.fromEntries(Object.keys(v).map(k => [k, '?'])) : undefined\")((";

/// One for each equality, and then for each function that is `named`. `ran` has the start of each
/// changed statement that ran.
pub fn of(file: &ChangedFile, ran: &BTreeSet<usize>, named: &HashSet<&str>) -> Vec<Mutant> {
    let outline = Outline::of(file);
    let mut functions: Vec<Part> = outline.parts().filter(|part| part.is_function()).collect();
    functions.retain(|function| {
        let name = match function.function_name() {
            "fmt" => "to_string",
            "__str__" => "str",
            "__repr__" => "repr",
            name => name,
        };
        let is_named = function.function().is_none() && named.contains(name);
        is_named || function.is_equality()
    });
    functions.sort_by_key(|function| !function.is_equality());
    functions
        .into_iter()
        .filter_map(|function| mutant(file, function, ran))
        .collect()
}

fn mutant(file: &ChangedFile, function: Part, ran: &BTreeSet<usize>) -> Option<Mutant> {
    let (before, after) = if function.is_equality() {
        always_true(file)
    } else {
        wrapping(file, function)?
    };
    let mut insertions = Vec::new();
    let mut line = None;
    for (statement, value) in results(file, function) {
        if ran.contains(&statement.bytes().start) {
            line.get_or_insert(value.line());
            insertions.push((value.bytes().start, &before));
            insertions.push((value.bytes().end, &after));
        }
    }
    insertions.sort_by_key(|(at, _)| *at);
    let start = insertions.first()?.0;
    let mut done = start;
    let mut replacement = String::new();
    for (at, insertion) in insertions {
        replacement += file.text.get(done..at)?;
        replacement += insertion;
        done = at;
    }
    Some(Mutant {
        survivor: Survivor {
            at: file.at(line?),
            change: t!("new_code.wrong_result", name = function.function_name()),
        },
        is_wrong_result: true,
        bytes: start..done,
        replacement,
    })
}

/// Each statement that gives the function's result, with that result.
fn results<'a>(file: &ChangedFile, function: Part<'a>) -> Vec<(Part<'a>, Part<'a>)> {
    let is_own = |part: &Part| {
        let mut around = part.around();
        around.find(|outer| outer.is_function() || outer.kind() == "closure_expression")
            == Some(function)
    };
    let returns = function
        .inside()
        .filter(|part| part.kind().starts_with("return_"))
        .filter(is_own);
    let mut results: Vec<_> = returns
        .filter_map(|part| Some((part, part.children().next()?)))
        .collect();
    if let Some(body) = function.child(&["body"]) {
        let last = body.children().last();
        match file.language {
            Rust => results.extend(
                last.filter(|last| !last.text().ends_with(';'))
                    .map(|last| (last, last)),
            ),
            Tsx | TypeScript if body.kind() != "statement_block" => results.push((body, body)),
            _ => {}
        }
    }
    results.retain_mut(|(_, value)| {
        if file.language == Go {
            // Beside an error, a result means nothing.
            let values: Vec<Part> = value.children().collect();
            match values.as_slice() {
                [only] => *value = *only,
                [first, last] if ["nil", "true"].contains(&last.text()) => *value = *first,
                _ => return false,
            }
        }
        !["self", "this", "None", "null", "undefined"].contains(&value.text())
            && !value.text().starts_with("Err(")
    });
    results
}

/// An equality is wrong in the way that a test is least likely to ask about.
fn always_true(file: &ChangedFile) -> (String, String) {
    let (before, after) = match file.language {
        Python => ("(True or (", "))"),
        Go => ("func(bool) bool { return true }(", ")"),
        Rust => ("{ let _: bool = ", "; true }"),
        _ => ("(true || (", "))"),
    };
    (before.to_owned(), after.to_owned())
}

/// What goes before a result, and after it. `None` for a type with no wrong value to hand.
fn wrapping(file: &ChangedFile, function: Part) -> Option<(String, String)> {
    let declared = function.child(&["result", "return_type", "type"]);
    match file.language {
        Python => Some((IN_PYTHON.to_owned(), "))".to_owned())),
        Tsx | TypeScript => Some((IN_JAVASCRIPT.to_owned(), "))".to_owned())),
        Java => {
            let before = match declared?.text() {
                "boolean" | "Boolean" => "!(",
                "String" => "\"?\" + (",
                "int" | "long" | "double" | "float" | "Integer" | "Long" | "Double" => "1 + (",
                _ => return in_place_of_object(function, declared?.text()),
            };
            Some((before.to_owned(), ")".to_owned()))
        }
        Go => {
            let first = declared?.inside().find(|part| part.field() == "type");
            let is_list = declared?.kind() == "parameter_list";
            let name = first.filter(|_| is_list).or(declared)?.text();
            let wrong = match name {
                "bool" => "!v".to_owned(),
                "string" => "\"?\" + v".to_owned(),
                _ if name.starts_with("[]") => format!("append(make({name}, 1), v...)"),
                _ if is_number(name) || name == "time.Duration" => "v + 1".to_owned(),
                _ => return None,
            };
            let before = format!("func(v {name}) {name} {{ return {wrong} }}(");
            Some((before, ")".to_owned()))
        }
        Rust if function.function_name() == "fmt" => in_display(function),
        Rust => {
            let name = declared?.text();
            let wrong = wrong_in_rust(name).map(str::to_owned).or_else(|| {
                let (outer, inner) = name.split_once('<')?;
                let wrong = wrong_in_rust(inner.split([',', '>']).next()?)?;
                // Without a value there is none to alter, and the mutant must not pass for the code.
                match outer {
                    "Option" => Some(format!("Some(v.map(|v| {wrong}).unwrap())")),
                    _ if outer.ends_with("Result") => {
                        Some(format!("Ok(v.ok().map(|v| {wrong}).unwrap())"))
                    }
                    _ => None,
                }
            })?;
            Some((format!("{{ let v: {name} = "), format!("; {wrong} }}")))
        }
        Shell => None,
    }
}

/// In Java: an empty collection for a full one, or the object itself for another of its class.
fn in_place_of_object(method: Part, declared: &str) -> Option<(String, String)> {
    let class = method.around().find_map(|part| part.child(&["name"]));
    let is_static = method.children().next()?.text().contains("static");
    let (before, after) = match declared.split('<').next()? {
        "List" | "Collection" => (
            "((",
            ").isEmpty() ? null : java.util.Collections.emptyList())",
        ),
        "Set" => (
            "((",
            ").isEmpty() ? null : java.util.Collections.emptySet())",
        ),
        "Map" => (
            "((",
            ").isEmpty() ? null : java.util.Collections.emptyMap())",
        ),
        "Optional" => ("((", ").isPresent() ? java.util.Optional.empty() : null)"),
        _ if !is_static && class.is_some_and(|it| it.text() == declared) => {
            ("(true ? this : (", "))")
        }
        _ => return None,
    };
    Some((before.to_owned(), after.to_owned()))
}

/// What `Display` writes is its result.
fn in_display(function: Part) -> Option<(String, String)> {
    let implemented = function.around().find_map(|part| part.child(&["trait"]))?;
    let formatter = function
        .child(&["parameters"])?
        .children()
        .last()?
        .child(&["pattern"])?;
    let before = format!("{{ {}.write_str(\"?\")?; ", formatter.text());
    implemented
        .text()
        .ends_with("Display")
        .then(|| (before, " }".to_owned()))
}

fn wrong_in_rust(name: &str) -> Option<&'static str> {
    Some(match name {
        "bool" => "!v",
        "String" => "v + \"?\"",
        "&str" | "&'static str" => "{ let _ = v; \"?\" }",
        "Duration" | "StdDuration" | "SystemTime" => "v + core::time::Duration::from_secs(1)",
        "f32" | "f64" => "v + 1.0",
        _ if is_number(name) => "v ^ 1",
        _ if name.starts_with("Vec<") => "{ let mut v = v; v.remove(0); v }",
        _ => return None,
    })
}

/// In Go or Rust.
fn is_number(name: &str) -> bool {
    let sort = name.trim_end_matches(|c: char| c.is_ascii_digit());
    ["int", "uint", "float", "i", "u", "isize", "usize"].contains(&sort)
}
