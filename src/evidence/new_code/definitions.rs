//! The functions and types that a source file defines, outside any function.

use crate::evidence::names::Language::{self, Go, Java, Python, Rust};
use std::ops::Range;
use tree_sitter::Node;

/// A definition that lies deeper is not found.
const DEPTH_LIMIT: usize = 20;
const FUNCTIONS: [&str; 7] = [
    "function_definition",
    "function_declaration",
    "generator_function_declaration",
    "method_definition",
    "method_declaration",
    "constructor_declaration",
    "function_item",
];
const NAMELESS: [&str; 3] = ["arrow_function", "function_expression", "func_literal"];
/// These have functions in them.
const OWNERS: [&str; 7] = [
    "class_definition",
    "class_declaration",
    "abstract_class_declaration",
    "record_declaration",
    "enum_declaration",
    "impl_item",
    "trait_item",
];
const TYPES: [&str; 5] = [
    "struct_item",
    "enum_item",
    "type_spec",
    "interface_declaration",
    "type_alias_declaration",
];

pub struct Definition {
    pub name: String,
    pub whole: Range<usize>,
    /// All that a caller needs: the whole without the body of a function or a class.
    pub head: Range<usize>,
    pub is_function: bool,
    pub is_public: bool,
    /// Its name and parameters are prescribed: by a trait, a base class or a decorator.
    pub is_prescribed: bool,
    /// Where the name of each parameter is.
    pub parameters: Vec<Range<usize>>,
}

impl Definition {
    /// `first` for `List.prototype.first`.
    pub fn own_name(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or(&self.name)
    }
}

struct Finder<'a> {
    language: Language,
    source: &'a str,
    found: Vec<Definition>,
}

pub fn find(language: Language, root: Node, source: &str) -> Vec<Definition> {
    let mut finder = Finder {
        language,
        source,
        found: Vec::new(),
    };
    finder.search(root, false, 0);
    finder.found
}

fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}

fn field<'t>(node: Node<'t>, names: &[&str]) -> Option<Node<'t>> {
    names.iter().find_map(|name| node.child_by_field_name(name))
}

fn parameter_name(parameter: Node) -> Option<Range<usize>> {
    let name = match parameter.kind() {
        "identifier" => parameter,
        "typed_parameter" => parameter.named_child(0)?,
        _ => field(parameter, &["name", "pattern"])?,
    };
    (name.kind() == "identifier").then(|| name.byte_range())
}

impl Finder<'_> {
    fn text(&self, bytes: Range<usize>) -> &str {
        self.source.get(bytes).unwrap_or_default()
    }

    fn search(&mut self, parent: Node, is_prescribed: bool, depth: usize) {
        for node in children(parent) {
            let kind = node.kind();
            // As in `const add = (a, b) => a + b`.
            let assigned =
                field(node, &["value", "right"]).filter(|it| NAMELESS.contains(&it.kind()));
            let function = assigned.or(FUNCTIONS.contains(&kind).then_some(node));
            if function.is_some() || OWNERS.contains(&kind) || TYPES.contains(&kind) {
                let is_decorated = parent.kind() == "decorated_definition";
                self.add(node, function, is_prescribed || is_decorated);
            }
            if function.is_none() && !NAMELESS.contains(&kind) && depth < DEPTH_LIMIT {
                let inherits =
                    kind == "trait_item" || field(node, &["trait", "superclasses"]).is_some();
                self.search(node, is_prescribed || inherits, depth + 1);
            }
        }
    }

    fn add(&mut self, node: Node, function: Option<Node>, is_prescribed: bool) {
        let name = field(node, &["name", "left", "key", "type"])
            .map_or("", |name| self.text(name.byte_range()));
        let body =
            field(function.unwrap_or(node), &["body"]).filter(|_| !TYPES.contains(&node.kind()));
        // A comment before the body may tell how it works.
        let before_body = body.and_then(|body| {
            std::iter::successors(body.prev_sibling(), Node::prev_sibling)
                .find(|part| !part.is_extra())
        });
        let head = node.start_byte()..before_body.unwrap_or(node).end_byte();
        let words = self.text(head.clone());
        let says = |word| words.split_whitespace().any(|own| own == word);
        let is_public = match self.language {
            Python => !name.starts_with('_') || name.ends_with("__"),
            Go => name.starts_with(char::is_uppercase),
            Rust => words.starts_with("pub") || is_prescribed || node.kind() == "impl_item",
            Java => says("public") || says("protected"),
            _ => !name.starts_with(['#', '_']) && !says("private"),
        };
        let parameters = function.and_then(|function| field(function, &["parameters"]));
        self.found.push(Definition {
            name: name.to_owned(),
            whole: node.byte_range(),
            head,
            is_function: function.is_some(),
            is_public,
            is_prescribed: is_prescribed
                || says("@Override")
                || says("override")
                || (self.language == Java && says("default"))
                || name.ends_with("__"),
            parameters: parameters
                .into_iter()
                .flat_map(children)
                .filter_map(parameter_name)
                .collect(),
        });
    }
}
