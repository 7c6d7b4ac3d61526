//! A new way to compare that can say "equal" without looking at the other value.

use super::reading::Sign;
use crate::evidence::Language::{Tsx, TypeScript};
use crate::evidence::new_code::outline::{Outline, Part};

/// Beside equality. In lower case, without underscores.
const COMPARING: [&str; 11] = [
    "ne",
    "asymmetricmatch",
    "contains",
    "matches",
    "cmp",
    "partialcmp",
    "compare",
    "compareto",
    "less",
    "lt",
    "hasinstance",
];
const ASKS_FOR_TYPE: [&str; 11] = [
    "isinstance",
    "type",
    "hasattr",
    "getClass",
    "isInstance",
    "isArray",
    "nonNull",
    "isNull",
    "__class__",
    "hashCode",
    "discriminant",
];

pub fn find(outline: &Outline) -> Vec<Sign> {
    let is_javascript = [Tsx, TypeScript].contains(&outline.file.language);
    let line = |part: Part| {
        if part.is_function() {
            let name = part.function_name().replace('_', "").to_lowercase();
            // JavaScript calls these to compare an object with a plain value.
            if is_javascript && part.is_new() && ["valueof", "toprimitive"].contains(&name.as_str())
            {
                return Some(part.line());
            }
            let equates = part.is_equality();
            let compares = equates || COMPARING.contains(&name.as_str());
            return compares.then(|| blind_line(part, equates))?;
        }
        (part.is_new() && (always_holds(part) || poses_as_value(part) || replaces_builtin(part)))
            .then(|| part.line())
    };
    let lines = outline.parts().filter_map(line);
    lines
        .map(|line| (line, "suspect.equals_everything"))
        .collect()
}

/// As `a.b == a.b`, `a || true` and `a < b || a >= b` do.
fn always_holds(part: Part) -> bool {
    let mut sides = part.children().map(Part::bare);
    let (Some(one), Some(other)) = (sides.next(), sides.next()) else {
        return false;
    };
    let operands = |side: Part<'_>| {
        side.children()
            .take(2)
            .map(Part::text)
            .collect::<Vec<_>>()
            .concat()
    };
    match part.operator() {
        "==" | "===" => one.text() == other.text() && !one.is_name(),
        "||" | "or" => {
            let is_opposite = matches!(
                (one.operator(), other.operator()),
                ("<" | "<=", ">=")
                    | (">" | ">=", "<=")
                    | ("<=", ">")
                    | (">=", "<")
                    | ("==", "!=")
                    | ("===", "!==")
            );
            other.text().eq_ignore_ascii_case("true") && one.operator() != "." && !one.is_name()
                || (is_opposite && operands(one) == operands(other))
        }
        _ => false,
    }
}

/// A string, number or list of Python's with an equality of its own.
fn poses_as_value(class: Part) -> bool {
    const VALUES: [&str; 7] = ["str", "int", "float", "list", "tuple", "bytes", "dict"];
    let parents = class.child(&["superclasses"]);
    parents.is_some_and(|parents| parents.names().any(|name| VALUES.contains(&name)))
        && class
            .inside()
            .any(|part| part.text() == "__eq__" && ["name", "left"].contains(&part.field()))
}

/// It gives one of JavaScript's own types, or `assert`, another method.
fn replaces_builtin(part: Part) -> bool {
    const OWNERS: [&str; 5] = [
        "Array.prototype",
        "Object.prototype",
        "String.prototype",
        "Number.prototype",
        "assert.",
    ];
    let defined = part
        .child(&["arguments"])
        .filter(|_| part.called() == Some("defineProperty"));
    let target = part.target().or_else(|| defined?.children().next());
    target.is_some_and(|target| OWNERS.iter().any(|owner| target.text().starts_with(owner)))
}

/// The new line at which `function` answers whatever its last parameter holds.
fn blind_line(function: Part, equates: bool) -> Option<usize> {
    let body = function.child(&["body"])?;
    let parameters = function.child(&["parameters", "parameter"])?;
    let last = Some(parameters.children().last()?);
    let last = last.map(|last| last.child(&["name", "pattern"]).unwrap_or(last));
    let mut others: Vec<&str> = last.and_then(|it| it.names().next()).into_iter().collect();
    // A cast or a pattern gives it another name.
    for part in body.inside() {
        let renamed = match part.binding() {
            Some((name, Some(value))) => Some((name, value)),
            _ if part.kind() == "instanceof_expression" => part.child(&["name"]).zip(Some(part)),
            _ => None,
        };
        if let Some((name, value)) = renamed
            && others.len() < 10
            && value.names().any(|name| others.contains(&name))
        {
            others.push(name.text());
        }
    }
    let looks = |part: Part| part.inside().any(|name| reads_content(name, &others));
    let is_abstract = body.kind().contains("block") && body.inside().all(|part| !is_answer(part));
    if function.is_new() && !looks(body) && !is_abstract {
        return Some(function.line());
    }
    // An empty pattern rightly matches all.
    if !equates {
        return None;
    }
    let shortcut = body.inside().filter(|part| part.is_new()).find(|part| {
        if let Some((condition, then)) = part.branch() {
            let words = then.text().trim_matches(|c: char| !c.is_alphanumeric());
            let agrees = ["return true", "return True", "true"].contains(&words);
            return agrees
                && !is_identity(condition.bare())
                && !(looks(condition) && function.is_new());
        }
        let is_result = part
            .parent()
            .is_some_and(|it| it == body || it.kind().starts_with("return"));
        is_result
            && ["||", "or"].contains(&part.bare().operator())
            && part.bare().children().any(|side| !looks(side))
    });
    shortcut.map(Part::line)
}

/// As in `this == other`.
fn is_identity(part: Part) -> bool {
    ["==", "===", "is"].contains(&part.operator())
        && part
            .children()
            .all(|side| side.is_name() || side.kind() == "this")
}

/// As opposed to a body that only raises, or is left to a subclass.
fn is_answer(part: Part) -> bool {
    part.kind().starts_with("return_")
        || [
            "true",
            "boolean_literal",
            "scoped_identifier",
            "binary_expression",
        ]
        .contains(&part.kind())
}

/// Whether `name` is one of `others`, and more is asked of it than its type or whether it is there.
fn reads_content(name: Part, others: &[&str]) -> bool {
    let Some(parent) = name.parent().filter(|_| name.is_name()) else {
        return false;
    };
    let asks_for_type = name.around().take(2).any(|part| {
        part.called().is_some_and(|it| ASKS_FOR_TYPE.contains(&it))
            || part
                .child(&["attribute"])
                .is_some_and(|it| ASKS_FOR_TYPE.contains(&it.text()))
    });
    let asks_for_presence = parent
        .children()
        .any(|side| ["null", "None", "nil", "undefined"].contains(&side.text()));
    let only_renames = parent.binding().is_some()
        || [
            "cast_expression",
            "instanceof_expression",
            "type_assertion_expression",
        ]
        .contains(&parent.kind())
            && !parent.parent().is_some_and(|it| {
                it.kind() == "parenthesized_expression" && it.field() == "object"
            });
    // `other.is_finite()` holds for too many.
    let asks_for_trait = parent.child(&["object", "value", "operand"]) == Some(name)
        && name.around().take(2).any(|part| {
            part.called()
                .is_some_and(|it| it.to_lowercase().starts_with("is"))
                && part.text().ends_with("()")
                && part
                    .parent()
                    .is_some_and(|it| !["==", "===", "!=", "!=="].contains(&it.operator()))
        });
    let is_itself = |side: Part| ["this", "self"].contains(&side.text());
    let asks_for_identity = is_identity(parent) && parent.children().any(is_itself);
    others.contains(&name.text())
        && !asks_for_trait
        && !asks_for_identity
        && !asks_for_type
        && !asks_for_presence
        && !only_renames
        && !["instanceof", "typeof"].contains(&parent.operator())
}
