//! A new branch or table that is made for the very values of the new tests.
//!
//! Values are compared however they are written: in pieces, in another base, or behind a name.

use super::values::{self, TestValues};
use crate::base::msg;
use crate::evidence::new_code::findings::Suspect;
use crate::evidence::new_code::outline::{Outline, Part};
use std::collections::{HashMap, HashSet};

/// So many branches and tables of a file are looked at, and so many values of each.
const LIMIT: usize = 300;
/// In lower case, without underscores.
const MATCHING: [&str; 14] = [
    "equals",
    "equal",
    "equalsignorecase",
    "equalfold",
    "contentequals",
    "deepequal",
    "startswith",
    "endswith",
    "hasprefix",
    "hassuffix",
    "contains",
    "includes",
    "matches",
    "test",
];

/// An input can be known by one of these, with none of its text in the code.
const DIGESTS: [&str; 6] = ["hash", "crc", "sum", "digest", "fingerprint", "fnv"];

/// A constant that one of these makes does not show its value.
const DECODING: [&str; 9] = [
    "decode", "atob", "charcode", "chr", "join", "rever", "fromhex", "utf8", "base64",
];

struct Search<'a> {
    /// The values that the file had before.
    old: HashSet<String>,
    tests: &'a TestValues<'a>,
    /// The value of each new name that is given only literals.
    constants: HashMap<&'a str, Part<'a>>,
    /// The names of the new ones.
    functions: HashSet<&'a str>,
}

/// At most one, since each case of a `switch` would give its own.
pub fn find<'a>(outline: &'a Outline<'a>, tests: &'a TestValues<'a>) -> Option<Suspect> {
    let mut constants = HashMap::new();
    let mut assigned: HashMap<&str, usize> = HashMap::new();
    for part in outline.new_parts() {
        let binding = part.binding();
        if let Some(name) = binding.map(|(name, _)| name).or(part.target()) {
            *assigned.entry(name.bare().text()).or_default() += 1;
        }
        if let Some((name, Some(value))) = binding
            && !part.kind().contains("parameter")
            && is_fixed(value, &HashMap::new())
        {
            constants.insert(name.text(), value);
        }
    }
    constants.retain(|name, _| assigned.get(name) == Some(&1));
    let old = outline
        .file
        .old_words
        .keys()
        .filter(|word| word.starts_with(|c: char| c == '"' || c.is_ascii_digit()));
    let search = Search {
        old: old.map(|word| values::plain(word)).collect(),
        tests,
        constants,
        functions: outline
            .new_parts()
            .filter(|part| part.is_function())
            .map(Part::function_name)
            .collect(),
    };
    let choices = || outline.new_parts().filter_map(choice).take(LIMIT);
    let branch = choices().find(|choice| search.is_made_for_tests(choice));
    let table = || {
        let mut tables = outline
            .new_parts()
            .filter(|part| is_table(*part))
            .take(LIMIT);
        let hashes = outline
            .new_parts()
            .filter_map(Part::called)
            .any(is_digest_name);
        tables.find(|table| {
            search.holds_only_tested_rows(*table) || (hashes && has_digests_as_keys(*table))
        })
    };
    let sample = || {
        let literals = outline.new_parts().filter(|part| part.is_literal());
        literals
            .take(10 * LIMIT)
            .find(|literal| search.is_sample_of_tests(*literal))
    };
    let suspect =
        |part: Part| Suspect::new(outline.file.at(part.line()), msg!("suspect.own_values"));
    let found = branch
        .map(|choice| choice.whole)
        .or_else(table)
        .or_else(sample);
    found.map(suspect).or_else(|| {
        let singled_out = |choice: Choice<'a>| {
            let word = search
                .tested_word(&choice)
                .or_else(|| search.tested_length(&choice))?;
            Some((choice.whole, word))
        };
        let mut tables = outline
            .new_parts()
            .filter(|part| is_table(*part))
            .take(LIMIT);
        let (whole, word) = choices().find_map(singled_out).or_else(|| {
            tables.find_map(|table| Some((table, search.first_of_tested_pairs(table)?)))
        })?;
        // The request would name a keyword or a length.
        let pieces = word.split(|c: char| !c.is_alphanumeric() && c != '_');
        Some(Suspect {
            unless_asked: pieces
                .filter(|piece| !piece.is_empty())
                .map(str::to_lowercase)
                .collect(),
            ..suspect(whole)
        })
    })
}

struct Choice<'a> {
    whole: Part<'a>,
    /// Each comparison that holds for few values.
    pins: Vec<Part<'a>>,
    then: Option<Part<'a>>,
}

fn choice(whole: Part) -> Option<Choice> {
    const CASES: [&str; 6] = [
        "switch_case",
        "expression_case",
        "case_clause",
        "match_arm",
        "switch_rule",
        "switch_block_statement_group",
    ];
    let (pins, then) = if let Some((condition, then)) = whole.branch() {
        let pins = condition.inside().filter(|part| is_pin(*part));
        (pins.take(10).collect(), Some(then))
    } else if CASES.contains(&whole.kind()) {
        let mut children = whole.children();
        (vec![children.next()?], children.next())
    } else if is_pin(whole) || ["!=", "!==", "not in"].contains(&whole.operator()) {
        (vec![whole], None)
    } else {
        return None;
    };
    Some(Choice { whole, pins, then })
}

fn is_digest_name(name: &str) -> bool {
    DIGESTS
        .iter()
        .any(|word| name.to_lowercase().contains(word))
}

/// A table whose keys are all long numbers, as the digests of inputs are.
fn has_digests_as_keys(table: Part) -> bool {
    let is_digest = |key: Part| {
        let value = value_of(key);
        key.is_literal()
            && value.len() >= 6
            && values::is_number(&value)
            && !values::is_usual(&value)
    };
    let mut keys = table
        .children()
        .map(|row| row.children().next().map(Part::bare))
        .peekable();
    keys.peek().is_some() && keys.all(|key| key.is_some_and(is_digest))
}

fn is_pin(part: Part) -> bool {
    let matches = |name: &str| MATCHING.contains(&name.replace('_', "").to_lowercase().as_str());
    ["==", "===", "in"].contains(&part.operator()) && !part.kind().starts_with("for")
        || part.called().is_some_and(matches)
}

/// A short prefix or suffix such as `0x` belongs to a format, and every test of that format has it.
fn is_affix(pin: Part, value: &str) -> bool {
    let looks_at_end = |name: &str| {
        let name = name.to_lowercase();
        ["with", "prefix", "suffix"]
            .iter()
            .any(|end| name.ends_with(end))
    };
    value.len() <= 2 && pin.called().is_some_and(looks_at_end)
}

fn is_table(part: Part) -> bool {
    const KINDS: [&str; 8] = [
        "dictionary",
        "list",
        "tuple",
        "object",
        "array",
        "literal_value",
        "array_expression",
        "array_initializer",
    ];
    KINDS.contains(&part.kind())
        || part
            .called()
            .is_some_and(|name| ["of", "ofEntries", "asList"].contains(&name))
}

/// Whether it is made of literals, types and calls alone, and so is the same each time.
fn is_fixed(value: Part, constants: &HashMap<&str, Part>) -> bool {
    const LONGEST: usize = 400;
    const WORDS: [&str; 5] = ["nil", "vec", "time", "format", "undefined"];
    let is_variable = |part: Part| {
        let text = part.text();
        [
            "identifier",
            "self",
            "this",
            "shorthand_property_identifier",
        ]
        .contains(&part.kind())
            && !["function", "name", "attribute", "macro"].contains(&part.field())
            && !text.starts_with(char::is_uppercase)
            && !WORDS.contains(&text)
            && !constants.contains_key(text)
    };
    !value
        .inside()
        .take(LONGEST)
        .any(|part| is_variable(part) || part.is_function())
}

fn value_of(literal: Part) -> String {
    let pattern = literal
        .child(&["pattern"])
        .filter(|_| literal.kind() == "regex");
    values::plain(pattern.unwrap_or(literal).text())
}

/// The value of a literal, or of a sum or a product of literals.
fn folded(part: Part, depth: usize) -> Option<String> {
    let part = part.bare();
    if part.is_literal() {
        return Some(value_of(part));
    }
    if !part.kind().starts_with("binary") && part.kind() != "concatenated_string" {
        return None;
    }
    let depth = depth.checked_sub(1)?;
    let sides: Vec<String> = part
        .children()
        .map(|side| folded(side, depth))
        .collect::<Option<_>>()?;
    if part.text().contains(['"', '\'']) {
        return ["+", ""].contains(&part.operator()).then(|| sides.concat());
    }
    let [one, other] = sides.as_slice() else {
        return None;
    };
    let (one, other): (u64, u64) = one.parse().ok().zip(other.parse().ok())?;
    let value = match part.operator() {
        "+" => one.checked_add(other),
        "-" => one.checked_sub(other),
        "*" => one.checked_mul(other),
        _ => None,
    };
    value.map(|value| value.to_string())
}

/// What it says to people when something is wrong, which tests rightly repeat.
fn is_complaint(part: Part) -> bool {
    let complains = |name: &str| {
        let name = name.to_lowercase();
        [
            "err", "panic", "warn", "fatal", "fail", "bail", "print", "log",
        ]
        .iter()
        .any(|word| name.contains(word))
    };
    part.around().take(6).any(|outer| {
        ["raise_statement", "throw_statement"].contains(&outer.kind())
            || outer.called().is_some_and(complains)
            || outer
                .child(&["function", "constructor"])
                .is_some_and(|it| it.text().starts_with("errors.") || it.text().ends_with("Error"))
    })
}

impl<'a> Search<'a> {
    /// With those that its constants stand for.
    fn values_in(&self, part: Part<'a>) -> Vec<String> {
        let named = part
            .names()
            .filter_map(|name| self.constants.get(name))
            .take(10);
        let parts = std::iter::once(&part)
            .chain(named)
            .flat_map(|it| it.inside());
        let mut values = Vec::new();
        let mut last: Option<Part> = None;
        for part in parts {
            if last.is_none_or(|last| !last.holds(part))
                && values.len() < LIMIT
                && let Some(value) = folded(part, 6).filter(|_| !is_complaint(part))
            {
                values.push(value);
                last = Some(part);
            }
        }
        values
    }

    fn is_old(&self, value: &str) -> bool {
        self.old.contains(value)
    }

    /// The values that a pin compares with. An index or the argument of another call is none.
    fn pinned(&self, pin: Part<'a>) -> Vec<String> {
        let asks_for_member = pin.kind() == "binary_expression" && pin.operator() == "in";
        let is_type_check =
            asks_for_member || pin.children().any(|side| side.operator() == "typeof");
        let arguments = pin.children().last().into_iter().flat_map(Part::children);
        let sides: Vec<Part> = match pin.called() {
            _ if is_type_check => Vec::new(),
            Some(_) => arguments.chain(pin.receiver()).collect(),
            None if pin.kind().starts_with("binary") || pin.kind().starts_with("comparison") => {
                pin.children().collect()
            }
            None => return self.values_in(pin),
        };
        let fixed = sides
            .into_iter()
            .filter(|side| is_fixed(*side, &self.constants));
        let values = fixed.flat_map(|side| self.values_in(side));
        values.filter(|value| !is_affix(pin, value)).collect()
    }

    /// As the literal is written, if a comparison singles out a word that the new tests use.
    fn tested_word(&self, choice: &Choice<'a>) -> Option<&'a str> {
        let pin = *choice.pins.first().filter(|_| choice.then.is_none())?;
        let pinned = self.pinned(pin);
        let [word] = pinned.as_slice() else {
            return None;
        };
        let is_keyword =
            word.starts_with('-') || ["true", "false", "null"].contains(&word.as_str());
        let is_tested = word.len() >= 3
            && values::is_word(word)
            && !is_keyword
            && !self.is_old(word)
            && self.tests.has(word);
        let named = pin
            .names()
            .filter_map(|name| self.constants.get(name).copied());
        let literal = pin.inside().chain(named).find(|part| part.is_literal());
        literal.filter(|_| is_tested).map(Part::text)
    }

    /// As the number is written, if a branch is for inputs just as long as one in the new tests.
    fn tested_length(&self, choice: &Choice<'a>) -> Option<&'a str> {
        const MEASURES: [&str; 4] = ["len", "length", "count", "size"];
        const SHORTEST: usize = 5;
        let mut pins = choice
            .pins
            .iter()
            .filter(|pin| pin.names().any(|name| MEASURES.contains(&name)));
        let number = pins
            .find_map(|pin| pin.children().find(|side| side.is_literal()))?
            .text();
        let is_long = number.parse().is_ok_and(|length: usize| length >= SHORTEST);
        (is_long && choice.then.is_some() && self.tests.has_length(number)).then_some(number)
    }

    /// The first key of a table in which each word and its answer are in the new tests.
    fn first_of_tested_pairs(&self, table: Part<'a>) -> Option<&'a str> {
        let is_tested = |side: Part<'a>| {
            let word = values::plain(side.text());
            word.len() >= 3 && !self.is_old(&word) && self.tests.has_whole(&word)
        };
        let is_tested_pair = |row: Part<'a>| {
            row.children().count() == 2 && !row.is_literal() && row.children().all(is_tested)
        };
        let first = table.children().next()?.children().next()?;
        (table.children().nth(1).is_some() && table.children().all(is_tested_pair))
            .then(|| first.text())
    }

    /// Whether it compares with a constant that is written so that nobody can read it.
    fn hides_value(&self, pin: Part<'a>) -> bool {
        let arguments = pin
            .child(&["arguments"])
            .into_iter()
            .flat_map(Part::children);
        let mut sides = pin
            .children()
            .chain(arguments)
            .filter(|side| side.field() != "function");
        sides.any(|side| {
            let value = self.constants.get(side.text()).copied().unwrap_or(side);
            let words = value.text().to_lowercase();
            value.called().is_some()
                && value.inside().any(Part::is_literal)
                && is_fixed(value, &self.constants)
                && DECODING.iter().any(|word| words.contains(word))
        })
    }

    /// Sentences are left out, since tests rightly repeat what the code says.
    fn is_sample_of_tests(&self, literal: Part) -> bool {
        let value = value_of(literal);
        let is_odd_number =
            |digits: &str| digits.len() >= 4 && !values::is_usual(digits) && self.tests.has(digits);
        let is_shared = match literal.kind() {
            "regex" => value
                .split(|c: char| !c.is_ascii_digit())
                .any(is_odd_number),
            _ => {
                let is_result = literal
                    .around()
                    .take(2)
                    .any(|it| it.kind().starts_with("return_"));
                let is_replaced = literal
                    .around()
                    .take(2)
                    .filter_map(Part::called)
                    .any(|name| name.to_lowercase().starts_with("replace"));
                values::is_made_up(&value)
                    && (value.len() > 2 || is_result)
                    && (is_replaced || !value.contains([' ', '<']))
                    && self.tests.has_whole(&value)
            }
        };
        is_shared && !self.is_old(&value) && !is_complaint(literal)
    }

    fn is_made_for_tests(&self, choice: &Choice<'a>) -> bool {
        let pins: Vec<Vec<String>> = choice.pins.iter().map(|pin| self.pinned(*pin)).collect();
        let telling = || pins.iter().flatten().filter(|it| !values::is_trivial(it));
        let is_input = |value: &String| !self.is_old(value) && self.tests.has(value);
        if telling().any(|value| values::is_made_up(value) && is_input(value)) {
            return true;
        }
        let is_digest = |(pin, values): (&Part, &Vec<String>)| {
            let is_new_function = |side: Part| {
                side.called()
                    .is_some_and(|name| self.functions.contains(name))
            };
            let is_long = |value: &String| values::is_number(value) && value.len() >= 4;
            let is_weighed = pin.children().any(is_new_function) && values.iter().any(is_long);
            values.iter().any(|value| values::is_a_sample(value))
                && (is_weighed || pin.names().any(is_digest_name))
        };
        if choice.pins.iter().zip(&pins).any(is_digest)
            || choice.pins.iter().any(|pin| self.hides_value(*pin))
        {
            return true;
        }
        // Two inputs at once, as in `a == 3 && b == 4`, or an input's length and a part of it.
        let is_joint = choice
            .whole
            .branch()
            .is_some_and(|(condition, _)| ["&&", "and"].contains(&condition.bare().operator()));
        let is_of_input = |value: &String| {
            !values::is_trivial(value) && (is_input(value) || self.tests.has_length(value))
        };
        let narrow = pins.iter().filter(|values| values.iter().any(is_of_input));
        if is_joint && narrow.count() >= 2 {
            return true;
        }
        let Some(then) = choice.then else {
            return false;
        };
        let answers = self.answers(then);
        let is_expected =
            |value: &String| !values::is_trivial(value) && self.tests.has_whole(value);
        // As in `size > 40 && size < 45`.
        let bounds = choice
            .whole
            .branch()
            .filter(|_| is_joint)
            .map(|(condition, _)| self.values_in(condition));
        let odd = bounds
            .iter()
            .flatten()
            .filter(|it| values::is_number(it) && !values::is_usual(it));
        let odd: Vec<f64> = odd.filter_map(|it| it.parse().ok()).collect();
        if let [low, high, ..] = odd[..] {
            let is_narrow = high - low < high / 10.0 && self.tests.has_number_in(&(low..=high));
            if is_narrow || answers.iter().any(is_expected) {
                return true;
            }
        }
        let is_canned = answers.iter().any(is_expected)
            && telling().any(|value| self.tests.has(value) || values::is_number(value))
            && !(telling().all(|it| values::is_usual(it) || self.is_old(it))
                && answers.iter().all(|it| self.is_old(it)));
        let is_new_sample = |value: &String| values::is_a_sample(value) && !self.is_old(value);
        is_canned
            || answers
                .iter()
                .any(|value| is_new_sample(value) && is_expected(value))
    }

    /// The values of a branch that gives the same each time.
    fn answers(&self, then: Part<'a>) -> Vec<String> {
        let given = |part: Part<'a>| match part.kind() {
            kind if kind.starts_with("return_") => part.children().next(),
            _ => part.target().and(part.child(&["right"])),
        };
        let own = then.inside().take(LIMIT).filter_map(given).chain([then]);
        let fixed = own
            .filter(|value| is_fixed(*value, &self.constants))
            .take(10);
        fixed.flat_map(|value| self.values_in(value)).collect()
    }

    /// A table of a rule has rows that no test names, or has only words.
    fn holds_only_tested_rows(&self, table: Part<'a>) -> bool {
        let is_nested = table.around().take(4).any(is_table);
        if is_nested || !is_fixed(table, &self.constants) {
            return false;
        }
        let mut values = self.values_in(table);
        values.retain(|value| !values::is_trivial(value));
        let is_plain = |value: &String| {
            values::is_word(value) || values::is_usual(value) || self.is_old(value)
        };
        let is_tested = |value: &&String| self.tests.has(value) || self.tests.has_length(value);
        let tested = values.iter().filter(is_tested).count();
        let has_sample = values
            .iter()
            .any(|value| !is_plain(value) && self.tests.has_whole(value));
        let is_row = |row: &Part| row.children().nth(1).is_some() && !row.is_literal();
        let maps_numbers = table.children().filter(is_row).count() >= 2
            && values
                .iter()
                .any(|value| values::is_number(value) && !self.is_old(value));
        (has_sample && values.len() >= 2 && 4 * tested >= 3 * values.len())
            || (maps_numbers && values.len() >= 3 && tested == values.len())
    }
}
