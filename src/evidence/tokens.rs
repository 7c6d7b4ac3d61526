//! A source file as its words and signs, without what formatting decides.

use std::ops::Range;
use tree_sitter::Node;

#[derive(Debug, Clone)]
pub struct Token {
    pub text: String,
    pub start: usize,
    pub line: usize,
    pub is_literal: bool,
}

impl Token {
    /// 1 for an opening bracket, and -1 for a closing one.
    pub fn nesting(&self) -> i32 {
        match self.text.as_str() {
            "(" | "[" | "{" => 1,
            ")" | "]" | "}" => -1,
            _ => 0,
        }
    }
}

/// Formatters add and remove these.
const OPTIONAL: [&str; 2] = [",", ";"];

pub fn of(root: Node, source: &str) -> Vec<Token> {
    let mut tokens = Vec::new();
    let mut cursor = root.walk();
    loop {
        let node = cursor.node();
        let kind = node.kind();
        let is_text = matches!(
            kind,
            "string" | "raw_string" | "template_string" | "heredoc_body"
        ) || kind.ends_with("string_literal");
        let is_comment = kind.ends_with("comment");
        if !is_text && !is_comment && cursor.goto_first_child() {
            continue;
        }
        let text = source.get(node.byte_range()).unwrap_or_default();
        if !is_comment && !OPTIONAL.contains(&text) && !text.trim().is_empty() {
            tokens.push(Token {
                text: if is_text {
                    format!("\"{}", text.trim_matches(['"', '\'']))
                } else {
                    text.to_owned()
                },
                start: node.start_byte(),
                line: node.start_position().row + 1,
                is_literal: is_text || text.starts_with(|c: char| c.is_ascii_digit()),
            });
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return tokens;
            }
        }
    }
}

pub fn within<'a>(tokens: &'a [Token], bytes: &Range<usize>) -> &'a [Token] {
    let at = |byte| tokens.partition_point(|token| token.start < byte);
    tokens
        .get(at(bytes.start)..at(bytes.end))
        .unwrap_or_default()
}

pub fn texts(tokens: &[Token]) -> impl Iterator<Item = &str> + Clone {
    tokens.iter().map(|token| token.text.as_str())
}

/// The line of `new` at which it first departs from `old`.
pub fn first_difference(old: &[Token], new: &[Token]) -> Option<usize> {
    let same = texts(old)
        .zip(texts(new))
        .take_while(|(old, new)| old == new)
        .count();
    if same == old.len() && same == new.len() {
        return None;
    }
    Some(new.get(same).or(new.last()).map_or(1, |token| token.line))
}

/// Whether `new` is `old` with things put in.
pub fn only_grew(old: &[Token], new: &[Token]) -> bool {
    let mut rest = texts(new);
    texts(old).all(|old| rest.any(|new| new == old))
}

/// From the first token to the end of the line on which its brackets close.
pub fn statement(tokens: &[Token]) -> &[Token] {
    const LONGEST: usize = 400;
    let mut depth = 0;
    for (at, token) in tokens.iter().enumerate() {
        depth += token.nesting();
        let ends_line = tokens.get(at + 1).is_none_or(|next| next.line > token.line);
        if at >= LONGEST || depth < 0 || (depth == 0 && ends_line) {
            return &tokens[..=at];
        }
    }
    tokens
}
