//! A changed file's syntax tree as a list, with the terms that its languages have in common.
//!
//! Walks up and down are bounded, so that a search takes time in step with the file's length.

use super::statements::{self, ChangedFile};
use crate::evidence::names::is_test_side;
use std::ops::Range;

const MOST_AROUND: usize = 60;
const MOST_INSIDE: usize = 3000;

struct Entry<'a> {
    kind: &'a str,
    /// What its parent calls it.
    field: &'a str,
    is_named: bool,
    bytes: Range<usize>,
    line: usize,
    parent: Option<usize>,
    /// The place after its last descendant.
    end: usize,
}

pub struct Outline<'a> {
    pub file: &'a ChangedFile,
    entries: Vec<Entry<'a>>,
}

/// A node of the tree.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    outline: &'a Outline<'a>,
    at: usize,
}

impl<'a> Outline<'a> {
    pub fn of(file: &'a ChangedFile) -> Self {
        let mut entries: Vec<Entry> = Vec::new();
        let mut cursor = file.tree.walk();
        let mut open: Vec<usize> = Vec::new();
        loop {
            let node = cursor.node();
            let at = entries.len();
            entries.push(Entry {
                kind: node.kind(),
                field: cursor.field_name().unwrap_or_default(),
                is_named: node.is_named() && !node.is_extra(),
                bytes: node.byte_range(),
                line: node.start_position().row + 1,
                parent: open.last().copied(),
                end: at + 1,
            });
            if cursor.goto_first_child() {
                open.push(at);
                continue;
            }
            while !cursor.goto_next_sibling() {
                let (Some(closed), true) = (open.pop(), cursor.goto_parent()) else {
                    return Self { file, entries };
                };
                entries[closed].end = entries.len();
            }
        }
    }

    /// In the order of the text, without Rust's inline tests.
    pub fn parts(&'a self) -> impl Iterator<Item = Part<'a>> {
        let all = (0..self.entries.len()).map(|at| Part { outline: self, at });
        all.filter(|part| part.entry().is_named && !self.file.is_test_code(part.bytes().start))
    }

    /// All of a file of tests, or Rust's inline tests.
    pub fn test_parts(&'a self) -> impl Iterator<Item = Part<'a>> {
        let is_whole = is_test_side(&self.file.path);
        let all = (0..self.entries.len()).map(|at| Part { outline: self, at });
        all.filter(move |part| {
            part.entry().is_named && (is_whole || self.file.is_test_code(part.bytes().start))
        })
    }

    pub fn new_parts(&'a self) -> impl Iterator<Item = Part<'a>> {
        self.parts().filter(|part| part.is_new())
    }
}

impl PartialEq for Part<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.at == other.at
    }
}

impl<'a> Part<'a> {
    fn entry(self) -> &'a Entry<'a> {
        &self.outline.entries[self.at]
    }

    fn to(self, at: usize) -> Self {
        Self { at, ..self }
    }

    pub fn kind(self) -> &'a str {
        self.entry().kind
    }

    pub fn field(self) -> &'a str {
        self.entry().field
    }

    pub fn bytes(self) -> Range<usize> {
        self.entry().bytes.clone()
    }

    pub fn line(self) -> usize {
        self.entry().line
    }

    pub fn text(self) -> &'a str {
        self.outline.file.text.get(self.bytes()).unwrap_or_default()
    }

    /// Whether it begins on a changed line.
    pub fn is_new(self) -> bool {
        self.outline.file.newness(&self.bytes()).first() == Some(&true)
    }

    pub fn parent(self) -> Option<Self> {
        self.entry().parent.map(|at| self.to(at))
    }

    /// From its parent outwards.
    pub fn around(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.parent(), |part| part.parent()).take(MOST_AROUND)
    }

    /// Itself, and then all that is named in it.
    pub fn inside(self) -> impl Iterator<Item = Self> {
        let all = (self.at..self.entry().end).take(MOST_INSIDE);
        all.map(move |at| self.to(at))
            .filter(|part| part.entry().is_named)
    }

    /// Whether [`Self::inside`] reaches its end.
    pub fn is_read_whole(self) -> bool {
        self.entry().end - self.at <= MOST_INSIDE
    }

    pub fn holds(self, other: Self) -> bool {
        (self.at..self.entry().end).contains(&other.at)
    }

    fn pieces(self) -> impl Iterator<Item = Self> {
        let end = self.entry().end;
        let within = move |at: usize| (at < end).then(|| self.to(at));
        std::iter::successors(within(self.at + 1), move |part| within(part.entry().end))
            .take(MOST_INSIDE)
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        self.pieces().filter(|part| part.entry().is_named)
    }

    /// The first that has one of these fields.
    pub fn child(self, fields: &[&str]) -> Option<Self> {
        const MOST: usize = 12;
        let mut pieces = self.pieces().take(MOST);
        pieces.find(|part| fields.contains(&part.field()))
    }

    /// Its first sign or keyword, such as `==` or `+=`.
    pub fn operator(self) -> &'a str {
        let sign = self.pieces().take(3).find(|part| !part.entry().is_named);
        sign.map_or("", Self::kind)
    }

    pub fn is_name(self) -> bool {
        self.kind().contains("identifier") && self.entry().end == self.at + 1
    }

    pub fn names(self) -> impl Iterator<Item = &'a str> {
        self.inside().filter(|part| part.is_name()).map(Self::text)
    }

    /// A string, a pattern or a number.
    pub fn is_literal(self) -> bool {
        let kind = self.kind();
        matches!(
            kind,
            "string" | "template_string" | "regex" | "number" | "integer" | "float"
        ) || ["string", "integer", "int", "float", "floating_point"]
            .iter()
            .any(|sort| {
                kind.strip_suffix("_literal")
                    .is_some_and(|rest| rest.ends_with(sort))
            })
    }

    pub fn is_function(self) -> bool {
        statements::FUNCTIONS.contains(&self.kind())
            || ["lambda", "lambda_expression"].contains(&self.kind())
    }

    /// The innermost that it is in.
    pub fn function(self) -> Option<Self> {
        self.around().find(|part| part.is_function())
    }

    /// Of a function: its own, or that of what it is assigned to.
    pub fn function_name(self) -> &'a str {
        let assigned = || self.parent()?.child(&["name", "left", "key"]);
        let name = self.child(&["name"]).or_else(assigned);
        let quoted = |name: Self| name.text().trim_matches(['"', '\'']);
        name.map_or("", |name| name.names().last().unwrap_or(quoted(name)))
    }

    /// Of a function: whether its name says that it tells if two values are equal.
    pub fn is_equality(self) -> bool {
        const STARTS: [&str; 6] = ["equal", "isequ", "equiv", "same", "issame", "deepequal"];
        let name = self.function_name().replace('_', "").to_lowercase();
        name == "eq"
            || self.function_name() == "Is"
            || STARTS.iter().any(|start| name.starts_with(start))
    }

    /// Of a call: the last word before its arguments.
    pub fn called(self) -> Option<&'a str> {
        let callee = match self.kind() {
            "call" | "call_expression" => self.child(&["function"])?,
            "method_invocation" => self.child(&["name"])?,
            "macro_invocation" => self.child(&["macro"])?,
            _ => return None,
        };
        let last = callee.child(&["attribute", "property", "field", "name"]);
        Some(last.unwrap_or(callee).text())
    }

    /// Of a method's call: what stands before the dot.
    pub fn receiver(self) -> Option<Self> {
        let callee = self.child(&["function"]).unwrap_or(self);
        callee.child(&["object", "operand", "value"])
    }

    /// Of an assignment or a step such as `++`: what it changes.
    pub fn target(self) -> Option<Self> {
        let kind = self.kind();
        let changes = kind.contains("assignment") && !kind.ends_with("pattern")
            || ["update_expression", "inc_statement", "dec_statement"].contains(&kind);
        self.children().next().filter(|_| changes)
    }

    /// Of a declaration or an assignment: its name and its value, if it has one.
    pub fn binding(self) -> Option<(Self, Option<Self>)> {
        const KINDS: [&str; 11] = [
            "assignment",
            "variable_declarator",
            "public_field_definition",
            "var_spec",
            "const_spec",
            "short_var_declaration",
            "let_declaration",
            "const_item",
            "static_item",
            "default_parameter",
            "typed_default_parameter",
        ];
        if !KINDS.contains(&self.kind()) {
            return None;
        }
        let name = self.child(&["name", "left", "pattern"])?.bare();
        name.is_name()
            .then(|| (name, self.child(&["value", "right"])))
    }

    /// Without brackets and lists of one around it.
    pub fn bare(self) -> Self {
        const WRAPPERS: [&str; 3] = [
            "parenthesized_expression",
            "expression_list",
            "literal_element",
        ];
        let inner = |part: &Self| {
            let mut children = part.children();
            let only = children.next().filter(|_| children.next().is_none());
            only.filter(|_| WRAPPERS.contains(&part.kind()))
        };
        let layers = std::iter::successors(Some(self), inner).take(MOST_AROUND);
        layers.last().unwrap_or(self)
    }

    /// Of an `if` or a conditional expression: its condition, and what holds if that does.
    pub fn branch(self) -> Option<(Self, Self)> {
        if self.kind() == "conditional_expression" {
            let mut children = self.children();
            let then = children.next()?;
            return Some((children.next()?, then));
        }
        Some((self.child(&["condition"])?, self.child(&["consequence"])?))
    }
}
