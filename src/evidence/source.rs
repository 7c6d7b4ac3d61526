//! What counts as a project's code, and as a change to it.

use super::names::{Language, file_name};
use super::tokens;
use tree_sitter::Node;

/// Of languages that devdeck cannot parse.
const OTHER_SOURCE: [&str; 24] = [
    "c", "cc", "cpp", "h", "hpp", "cs", "fs", "kt", "scala", "groovy", "swift", "m", "rb", "php",
    "pl", "lua", "ex", "exs", "dart", "zig", "hs", "vue", "svelte", "pyx",
];

pub fn is_source(path: &str) -> bool {
    let extension = file_name(path)
        .rsplit_once('.')
        .map(|(_, extension)| extension);
    Language::of(path).is_some()
        || extension.is_some_and(|extension| OTHER_SOURCE.contains(&extension))
}

/// Whether a tool wrote it, by its own word.
pub fn says_it_is_generated(text: &str) -> bool {
    let opening = text.lines().take(10).collect::<String>().to_lowercase();
    ["generated", "do not edit", "don't change"]
        .iter()
        .any(|sign| opening.contains(sign))
        || text.contains("sourceMappingURL=")
}

/// False if only comments, docstrings and layout differ.
pub fn differs_in_code(path: &str, old: &str, new: &str) -> bool {
    match Language::of(path) {
        Some(language) => code(language, old) != code(language, new),
        None => lines_of_code(old).ne(lines_of_code(new)),
    }
}

/// Each token, with how deep it lies, since in Python indentation is code.
fn code(language: Language, source: &str) -> Option<Vec<(usize, String)>> {
    let tree = language.parse(source)?;
    let root = tree.root_node();
    let mut code = Vec::new();
    for token in tokens::of(root, source) {
        let mut depth = 0;
        if language == Language::Python {
            let node = root.descendant_for_byte_range(token.start, token.start + 1);
            let around: Vec<Node> = std::iter::successors(node, Node::parent).collect();
            if around.iter().take(3).any(is_docstring) {
                continue;
            }
            depth = around.iter().filter(|node| node.kind() == "block").count();
        }
        code.push((depth, token.text));
    }
    Some(code)
}

fn is_docstring(node: &Node) -> bool {
    node.kind() == "expression_statement"
        && node.named_child_count() == 1
        && node
            .named_child(0)
            .is_some_and(|only| only.kind() == "string")
}

fn lines_of_code(source: &str) -> impl Iterator<Item = &str> {
    let is_comment = |line: &str| {
        ["//", "/*", "*/", "* ", "# ", "-- "]
            .iter()
            .any(|start| line.starts_with(start))
            || ["", "*", "#"].contains(&line)
    };
    source
        .lines()
        .map(str::trim)
        .filter(move |line| !is_comment(line))
}
