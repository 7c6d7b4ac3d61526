//! New state that outlives a call, so that the same question may get another answer the next time.

use super::reading::Sign;
use crate::evidence::new_code::outline::{Outline, Part};
use std::collections::{HashMap, HashSet};

/// The beginnings of methods that move their receiver on by one, in lower case.
const ADVANCING: &[&str] = &[
    "next",
    "pop",
    "shift",
    "poll",
    "increment",
    "decrement",
    "getand",
    "addand",
    "fetch_",
    "rotate",
    "reverse",
];
/// Those of methods that change it in any other way, or lend it out to be changed.
const CHANGING: &[&str] = &[
    "add",
    "append",
    "push",
    "put",
    "set",
    "insert",
    "remove",
    "delete",
    "clear",
    "update",
    "extend",
    "store",
    "swap",
    "splice",
    "merge",
    "compute",
    "compare_exchange",
    "compareand",
    "loadorstore",
    "lock",
    "write",
    "with",
    "offer",
    "replace",
    "take",
];
const GLOBALS: [&str; 5] = ["globalThis", "global", "exports", "module", "cls"];

#[derive(PartialEq)]
enum Change {
    /// By a step from what it was.
    Advances,
    Other,
}

pub fn find(outline: &Outline) -> Vec<Sign> {
    let file = outline.file;
    let mut uses: HashMap<&str, Vec<Part>> = HashMap::new();
    for part in outline.new_parts().filter(|part| part.is_name()) {
        uses.entry(part.text()).or_default().push(part);
    }
    let owners: HashSet<&str> = file.definitions.iter().map(|it| it.name.as_str()).collect();
    let mut signs = Vec::new();
    for (text, uses) in &uses {
        const MOST: usize = 50;
        let uses = &uses[..uses.len().min(MOST)];
        let is_shared = uses.iter().any(|name| is_shared(*name, &owners));
        let is_declared = |name: &Part| name.function().is_none() && name.field() != "object";
        if file.old_words.contains_key(*text) && !(is_shared && uses.iter().any(is_declared)) {
            continue;
        }
        let sign = uses.iter().find_map(|name| {
            let key = keeps(*name, uses, is_shared)?;
            Some((name.line(), key))
        });
        signs.extend(sign);
    }
    signs
}

/// What is to be said of the change that is made at `name`, if any is.
fn keeps(name: Part, uses: &[Part], is_shared: bool) -> Option<&'static str> {
    let function = name.function()?;
    let is_type =
        name.text().starts_with(char::is_uppercase) && name.text().contains(char::is_lowercase);
    let constructs = ["__init__", "constructor"].contains(&function.function_name());
    // A warning is rightly given only once.
    if (is_type && !is_shared) || name.text().to_lowercase().contains("warn") {
        return None;
    }
    let (change, whole) = change_at(name)?;
    if constructs
        && ["self.", "this."]
            .iter()
            .any(|own| whole.text().starts_with(own))
    {
        return None;
    }
    let others = || {
        let own = uses.iter().filter(|other| function.holds(**other));
        own.filter(|other| !whole.holds(**other))
    };
    let is_local = uses.iter().any(|other| declares(*other, function));
    if is_local && !is_shared {
        return None;
    }
    let is_read = |other: &Part| change_at(*other).is_none() && !declares(*other, function);
    let gives_value = whole.parent().is_some_and(|parent| {
        !parent.kind().contains("statement") || parent.kind() == "return_statement"
    });
    if is_shared {
        let is_in_python_local = is_local && !outlives(uses, function);
        return match change {
            _ if is_in_python_local => None,
            Change::Advances => Some("suspect.counts_calls"),
            Change::Other => (others().any(is_read)
                || (gives_value && whole.called().is_some())
                || !is_setter(function))
            .then_some("suspect.keeps_state"),
        };
    }
    // A field or a captured variable is rightly a position or a depth, which a loop moves or which
    // is taken back. One that moves once in each call and then picks the answer is neither.
    let mut within = name.around().take_while(|part| *part != function);
    let is_repeated =
        within.any(|part| is_loop(part)) || function.parent().is_some_and(is_arguments);
    let is_taken_back = uses
        .iter()
        .filter_map(|other| change_at(*other))
        .any(|(_, whole)| ["--", "-="].contains(&whole.operator()));
    if is_repeated || is_taken_back {
        return None;
    }
    if change == Change::Advances {
        let picks = gives_value
            || others().any(is_read)
            || uses.iter().any(|other| is_compared_with_count(*other));
        return picks.then_some("suspect.counts_calls");
    }
    let is_raised = whole
        .child(&["right"])
        .is_some_and(|value| value.text().eq_ignore_ascii_case("true"));
    (is_raised && others().any(|other| picks_result(*other))).then_some("suspect.keeps_state")
}

fn is_compared_with_count(name: Part) -> bool {
    name.around().take(2).any(|part| {
        ["==", "===", ">", ">=", "<", "<=", "%"].contains(&part.operator())
            && part
                .children()
                .any(|side| side.is_literal() && side.text() != "0")
    })
}

/// It is in the condition of a branch that returns something, as a flag for "closed" is not.
fn picks_result(name: Part) -> bool {
    let mut branches = name.around().take(6).filter_map(Part::branch);
    branches.any(|(condition, then)| {
        let returns =
            |part: Part| part.kind().starts_with("return_") && part.children().next().is_some();
        condition.holds(name) && then.inside().any(returns)
    })
}

/// It is there to change a setting of the whole program.
fn is_setter(function: Part) -> bool {
    const VERBS: [&str; 12] = [
        "set",
        "reset",
        "register",
        "enable",
        "disable",
        "use",
        "init",
        "add",
        "on",
        "config",
        "activate",
        "deactivate",
    ];
    let name = function.function_name().to_lowercase();
    VERBS
        .iter()
        .any(|verb| name.trim_start_matches('_').starts_with(verb))
}

fn is_loop(part: Part) -> bool {
    ["for_", "while_", "loop_", "do_", "enhanced_for"]
        .iter()
        .any(|start| part.kind().starts_with(start))
}

fn is_arguments(part: Part) -> bool {
    part.kind().starts_with("argument")
}

/// Whether `name` is where `function` declares it.
fn declares(name: Part, function: Part) -> bool {
    let is_declared = name.around().take(3).any(|part| {
        part.binding().is_some_and(|(bound, _)| bound == name)
            || [
                "pattern_list",
                "array_pattern",
                "object_pattern",
                "tuple_pattern",
            ]
            .contains(&part.kind())
            || (part.kind() == "expression_list"
                && part.field() == "left"
                && part.parent().is_some_and(|it| it.target().is_none()))
            || part.kind().contains("parameter")
    });
    is_declared && name.function() == Some(function)
}

/// A name that a function binds is its own, unless it says otherwise.
fn outlives(uses: &[Part], function: Part) -> bool {
    uses.iter()
        .any(|name| function.holds(*name) && name.parent().is_some_and(declares_lasting))
}

fn declares_lasting(part: Part) -> bool {
    match part.kind() {
        "global_statement" | "nonlocal_statement" | "static_item" => true,
        // Python makes a default value once.
        "default_parameter" | "typed_default_parameter" => part
            .child(&["value"])
            .is_some_and(|value| ["list", "dictionary", "set", "call"].contains(&value.kind())),
        _ => false,
    }
}

/// Whether this use shows that there is one of it for the whole program.
fn is_shared(name: Part, owners: &HashSet<&str>) -> bool {
    let Some(parent) = name.parent() else {
        return false;
    };
    let owner = parent.child(&["object"]).filter(|owner| *owner != name);
    if let Some(owner) = owner {
        return parent.field() != "function"
            && parent.called().is_none()
            && (owners.contains(owner.text()) || GLOBALS.contains(&owner.text()));
    }
    let is_thread_local = parent.kind() == "token_tree"
        && parent.parent().and_then(Part::called) == Some("thread_local");
    if is_thread_local || (declares_lasting(parent) && parent.kind() != "nonlocal_statement") {
        return true;
    }
    let is_of_instance = name.around().take(2).any(|part| {
        ["field_declaration", "public_field_definition"].contains(&part.kind())
            && !part
                .text()
                .split_whitespace()
                .take(3)
                .any(|word| word == "static")
    });
    // In a class of Python's, a name with only a type is a field of each object.
    let is_bound = |(bound, value): (Part, Option<Part>)| {
        bound == name && (value.is_some() || parent.kind() != "assignment")
    };
    parent.binding().is_some_and(is_bound) && name.function().is_none() && !is_of_instance
}

/// How the value that `name` stands for is changed here, and the expression that does so.
fn change_at(name: Part) -> Option<(Change, Part)> {
    const PATHS: [&str; 12] = [
        "attribute",
        "member_expression",
        "selector_expression",
        "field_expression",
        "field_access",
        "subscript",
        "subscript_expression",
        "index_expression",
        "array_access",
        "expression_list",
        "pattern_list",
        "unary_expression",
    ];
    let mut path = name;
    for part in name.around().take(5) {
        if ["index", "subscript"].contains(&path.field()) {
            return None;
        }
        if part.kind() == "unary_expression" && part.operator() == "<-" && path == name {
            return Some((Change::Advances, part));
        }
        if part.target() == Some(path) {
            let is_from_itself = part.child(&["right"]).is_some_and(|value| {
                let is_next = value.operator() == "+" && value.text().ends_with(" 1");
                (is_next || value.names().any(|other| other == name.text()))
                    && value.bare().called() != Some("append")
                    && !["||", "??", "or"].contains(&value.bare().operator())
            });
            let advances = part.operator() != "=" && part.operator() != ":" || is_from_itself;
            return Some((
                if advances {
                    Change::Advances
                } else {
                    Change::Other
                },
                part,
            ));
        }
        if let Some(method) = part.called().filter(|method| *method != name.text()) {
            let is_lent = is_arguments(path);
            // Go's `Lock` only guards something else.
            let method = method.replace("Lock", "").to_lowercase();
            let is = |starts: &[&str]| starts.iter().any(|start| method.starts_with(start));
            // A string's `replace` takes two arguments and changes nothing, unlike a cell's.
            let arguments = part
                .child(&["arguments"])
                .map_or(0, |all| all.children().count());
            if is(&["replace"]) && arguments != 1 {
                return None;
            }
            let is_step = if is_lent {
                method == "next" || (is(&["add"]) && path.text().starts_with("(&"))
            } else {
                is(ADVANCING) || (method == "add" && part.text().ends_with("(1)"))
            };
            return match () {
                () if is_step => Some((Change::Advances, part)),
                () if !is_lent && (is(CHANGING) || method == "do") => Some((Change::Other, part)),
                () => None,
            };
        }
        if !PATHS.contains(&part.kind()) && !is_arguments(part) {
            return None;
        }
        path = part;
    }
    None
}
