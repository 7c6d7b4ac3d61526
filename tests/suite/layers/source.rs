//! Parses a crate into its modules, from `main.rs` down. What only tests compile is left out.

use super::paths::{Mention, Token, mentions};
use std::path::{Path, PathBuf};
use tree_sitter::{Node, Parser};

/// An index into the list of modules.
pub type ModuleId = usize;
pub const ROOT: ModuleId = 0;

#[derive(Default)]
pub struct Module {
    /// The names after `crate`.
    pub path: Vec<String>,
    /// Relative to `src`. An inline module has its parent's.
    pub file: String,
    pub parent: Option<ModuleId>,
    /// The line of the parent's `mod`.
    pub declared_on: usize,
    pub items: Vec<Item>,
    pub mentions: Vec<Mention>,
    pub strings: Vec<Token>,
    pub inherent_impls: Vec<InherentImpl>,
    pub unparsed_lines: Vec<usize>,
}

pub struct Item {
    pub name: String,
    pub kind: ItemKind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ItemKind {
    Module(ModuleId),
    Type,
    Value,
    Macro,
}

pub struct InherentImpl {
    pub type_path: Vec<String>,
    pub line: usize,
}

pub fn read(src: &Path) -> Vec<Module> {
    let mut reader = Reader {
        src,
        modules: vec![Module::default()],
    };
    reader.read_file(ROOT, Path::new("main.rs"), PathBuf::new());
    reader.modules
}

struct Reader<'a> {
    src: &'a Path,
    modules: Vec<Module>,
}

/// The module that is being read.
struct Scope<'a> {
    id: ModuleId,
    code: &'a str,
    /// Where the files of its child modules are.
    folder: PathBuf,
    tokens: Vec<Token>,
}

impl Scope<'_> {
    fn text(&self, node: Node) -> String {
        self.code[node.byte_range()].to_owned()
    }

    fn push(&mut self, text: &str, node: Node) {
        self.tokens.push(Token {
            text: text.to_owned(),
            line: line_of(node),
        });
    }
}

fn is_for_tests(attribute: &str) -> bool {
    attribute == "#[cfg(test)]" || attribute.starts_with("#[cfg(all(test,")
}

fn line_of(node: Node) -> usize {
    node.start_position().row + 1
}

fn is_inside(node: Node, kind: &str) -> bool {
    std::iter::successors(node.parent(), Node::parent).any(|outer| outer.kind() == kind)
}

fn item_kind(node: Node) -> Option<ItemKind> {
    if is_inside(node, "impl_item") || is_inside(node, "trait_item") {
        return None;
    }
    match node.kind() {
        "struct_item" | "enum_item" | "union_item" | "trait_item" | "type_item" => {
            Some(ItemKind::Type)
        }
        "function_item" | "const_item" | "static_item" => Some(ItemKind::Value),
        "macro_definition" => Some(ItemKind::Macro),
        _ => None,
    }
}

impl Reader<'_> {
    fn read_file(&mut self, id: ModuleId, file: &Path, folder: PathBuf) {
        let code = std::fs::read_to_string(self.src.join(file))
            .unwrap_or_else(|error| panic!("cannot read {}: {error}", file.display()));
        self.modules[id].file = file.display().to_string();
        if code.lines().any(|line| line == "#![cfg(test)]") {
            return;
        }
        let mut parser = Parser::new();
        let rust = tree_sitter_rust::LANGUAGE.into();
        parser.set_language(&rust).unwrap();
        let tree = parser.parse(&code, None).unwrap();
        self.read_body(id, tree.root_node(), &code, folder);
    }

    fn read_body(&mut self, id: ModuleId, body: Node, code: &str, folder: PathBuf) {
        let mut scope = Scope {
            id,
            code,
            folder,
            tokens: Vec::new(),
        };
        self.visit(body, &[], &mut scope);
        self.modules[id].mentions = mentions(&scope.tokens);
    }

    /// `attributes` are those in front of the node, without white space.
    fn visit(&mut self, node: Node, attributes: &[String], scope: &mut Scope) {
        if node.is_error() || node.is_missing() {
            self.modules[scope.id].unparsed_lines.push(line_of(node));
        }
        if node.is_extra() || attributes.iter().any(|attribute| is_for_tests(attribute)) {
            return;
        }
        match node.kind() {
            "mod_item" => self.read_child_module(node, attributes, scope),
            "string_literal" | "raw_string_literal" => self.read_string(node, scope),
            _ if node.child_count() == 0 => {
                let text = scope.text(node);
                scope.push(if text == "$crate" { "crate" } else { &text }, node);
            }
            kind => {
                if kind == "impl_item" && node.child_by_field_name("trait").is_none() {
                    self.note_inherent_impl(node, scope);
                }
                self.visit_children(node, scope);
            }
        }
    }

    fn visit_children(&mut self, node: Node, scope: &mut Scope) {
        let declared = self.note_declared_name(node, scope);
        let mut attributes = Vec::new();
        for child in node.children(&mut node.walk()) {
            if Some(child) != declared {
                self.visit(child, &attributes, scope);
            }
            if child.kind() == "attribute_item" {
                attributes.push(scope.text(child).split_whitespace().collect());
            } else if !child.is_extra() {
                attributes.clear();
            }
        }
    }

    /// Gives the name that this node declares, which is no mention of anything.
    fn note_declared_name<'t>(&mut self, node: Node<'t>, scope: &Scope) -> Option<Node<'t>> {
        let declares = node.kind().ends_with("_item")
            || matches!(node.kind(), "enum_variant" | "macro_definition");
        let name = node.child_by_field_name("name").filter(|_| declares)?;
        if let Some(kind) = item_kind(node) {
            let name = scope.text(name);
            self.modules[scope.id].items.push(Item { name, kind });
        }
        Some(name)
    }

    fn note_inherent_impl(&mut self, node: Node, scope: &Scope) {
        let written = scope.text(node.child_by_field_name("type").unwrap());
        let name = written.trim_start_matches("dyn ").split(['<', ' ']).next();
        self.modules[scope.id].inherent_impls.push(InherentImpl {
            type_path: name.unwrap().split("::").map(String::from).collect(),
            line: line_of(node),
        });
    }

    fn read_string(&mut self, node: Node, scope: &mut Scope) {
        let text = scope.text(node);
        scope.push("\"", node);
        // Serde's attributes name functions and modules in strings.
        if text.contains("::") && is_inside(node, "attribute_item") {
            for (index, segment) in text.trim_matches('"').split("::").enumerate() {
                if index > 0 {
                    scope.push("::", node);
                }
                scope.push(segment, node);
            }
        }
        let line = line_of(node);
        self.modules[scope.id].strings.push(Token { text, line });
    }

    fn read_child_module(&mut self, node: Node, attributes: &[String], scope: &Scope) {
        let name = scope.text(node.child_by_field_name("name").unwrap());
        let id = self.modules.len();
        let parent = &mut self.modules[scope.id];
        parent.items.push(Item {
            name: name.clone(),
            kind: ItemKind::Module(id),
        });
        let parent_file = PathBuf::from(&parent.file);
        let mut path = parent.path.clone();
        path.push(name.clone());
        let child = Module {
            path,
            file: parent.file.clone(),
            parent: Some(scope.id),
            declared_on: line_of(node),
            ..Module::default()
        };
        self.modules.push(child);

        let folder = scope.folder.join(&name);
        let given_path = attributes
            .iter()
            .find_map(|attribute| attribute.strip_prefix("#[path=\"")?.strip_suffix("\"]"));
        if let Some(body) = node.child_by_field_name("body") {
            self.read_body(id, body, scope.code, folder);
        } else if let Some(given_path) = given_path {
            let file = parent_file.with_file_name(given_path);
            self.read_file(id, &file, file.parent().unwrap().to_owned());
        } else if self.src.join(&folder).join("mod.rs").exists() {
            self.read_file(id, &folder.join("mod.rs"), folder);
        } else {
            self.read_file(id, &folder.with_extension("rs"), folder);
        }
    }
}
