//! The statements of a file that a change has added or altered.

use super::definitions::{self, Definition};
use super::findings::Line;
use crate::evidence::marks::{self, Mark};
use crate::evidence::names::Language::{self, Go, Python, Rust, Shell};
use crate::evidence::names::is_test_side;
use crate::evidence::suite::{Extent, Suite};
use crate::evidence::tokens::{self, Token};
use similar::{Algorithm, DiffOp};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::time::{Duration, Instant};
use tree_sitter::{Node, Tree};

/// Past this, the rest of a file's tokens count as changed.
const DIFF_TIME: Duration = Duration::from_secs(1);
/// A statement that lies deeper is not found.
const DEPTH_LIMIT: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Shape {
    /// Another can be put before it on its line.
    Simple,
    /// Python's `if`, `for` and the like, which begin a line.
    Compound,
    /// The body of an arrow function, or of an arm of a `match`.
    Expression,
}

#[derive(Debug, Clone)]
pub struct Statement {
    pub bytes: Range<usize>,
    pub line: usize,
    pub shape: Shape,
    /// Whether all it does is to call or assign something.
    pub is_effect: bool,
    /// What it returns.
    pub value: Option<Range<usize>>,
    pub condition: Option<Range<usize>>,
    /// Its operators and truth values, without those of the statements within it.
    pub operators: Vec<Range<usize>>,
}

/// A source file after a change.
pub struct ChangedFile {
    pub path: String,
    pub language: Language,
    pub text: String,
    pub tree: Tree,
    pub tokens: Vec<Token>,
    /// For each token.
    pub is_new: Vec<bool>,
    /// The changed ones that are inside a function. What is outside runs on any import.
    pub statements: Vec<Statement>,
    /// The changed ones that assert something, in tests.
    pub assertions: Vec<Statement>,
    /// Rust's inline tests.
    pub test_code: Vec<Range<usize>>,
    pub definitions: Vec<Definition>,
    /// How often each token was in the file before.
    pub old_words: HashMap<String, usize>,
    /// The numbers of the lines that it did not have, comments too.
    pub new_lines: Vec<usize>,
}

impl ChangedFile {
    pub fn read(path: &str, old: &str, text: String) -> Option<Self> {
        let language = Language::of(path).filter(|language| *language != Shell)?;
        let tree = language.parse(&text)?;
        let tokens = tokens::of(tree.root_node(), &text);
        let old_tokens = tokens::of(language.parse(old)?.root_node(), old);
        let mut file = Self {
            path: path.to_owned(),
            language,
            is_new: new_among(&old_tokens, &tokens),
            tokens,
            statements: Vec::new(),
            assertions: Vec::new(),
            test_code: Vec::new(),
            definitions: definitions::find(language, tree.root_node(), &text),
            old_words: HashMap::new(),
            new_lines: lines_not_in(old, &text),
            text,
            tree,
        };
        for token in old_tokens {
            *file.old_words.entry(token.text).or_default() += 1;
        }
        if language == Rust {
            let regions = Suite::read(Rust, &file.text, Extent::Inline).regions;
            file.test_code = regions.into_iter().map(|region| region.bytes).collect();
        }
        let is_test = is_test_side(path);
        for statement in file.find_statements() {
            if !is_test && !file.is_test_code(statement.bytes.start) {
                file.statements.push(statement);
            } else if file.asserts(&statement) {
                file.assertions.push(statement);
            }
        }
        Some(file)
    }

    pub fn at(&self, line: usize) -> Line {
        Line {
            file: self.path.clone(),
            line,
        }
    }

    pub fn is_test_code(&self, at: usize) -> bool {
        let next = self.test_code.partition_point(|bytes| bytes.end <= at);
        self.test_code
            .get(next)
            .is_some_and(|bytes| bytes.contains(&at))
    }

    /// Whether each token in `bytes` is new.
    pub fn newness(&self, bytes: &Range<usize>) -> &[bool] {
        let at = |byte| self.tokens.partition_point(|token| token.start < byte);
        self.is_new
            .get(at(bytes.start)..at(bytes.end))
            .unwrap_or_default()
    }

    /// Those outside the tests that the change has added or altered.
    pub fn changed_definitions(&self) -> impl Iterator<Item = &Definition> {
        self.definitions.iter().filter(|definition| {
            !self.is_test_code(definition.whole.start)
                && self.newness(&definition.whole).contains(&true)
        })
    }

    /// The line of each new function in which no statement starts that `ran`.
    pub fn idle_functions(&self, ran: &BTreeSet<usize>) -> impl Iterator<Item = usize> {
        /// With fewer statements it is a getter or hands its work on.
        const FEWEST: usize = 2;
        self.changed_definitions().filter_map(move |function| {
            let first = |byte| self.statements.partition_point(|it| it.bytes.start < byte);
            let statements = first(function.whole.end) - first(function.whole.start);
            let is_idle = function.is_function
                && !self.old_words.contains_key(&function.name)
                && statements >= FEWEST
                && ran.range(function.whole.clone()).next().is_none();
            let head = tokens::within(&self.tokens, &function.head).first()?;
            is_idle.then_some(head.line)
        })
    }

    /// The line of each function's last statement that works something out and never `ran`, though
    /// an earlier `return` did. The tests then meet only its special cases.
    pub fn idle_endings(&self, ran: &BTreeSet<usize>) -> impl Iterator<Item = usize> {
        const FAILING: [&str; 8] = [
            "raise",
            "throw",
            "Err",
            "err",
            "Errorf",
            "errors",
            "panic",
            "unreachable",
        ];
        self.changed_definitions().filter_map(move |function| {
            let first = |byte| self.statements.partition_point(|it| it.bytes.start < byte);
            let own = self
                .statements
                .get(first(function.whole.start)..first(function.whole.end))?;
            let words = |statement: &Statement| {
                tokens::texts(tokens::within(&self.tokens, &statement.bytes))
            };
            let last = own.last().filter(|_| function.is_function)?;
            let after = tokens::within(&self.tokens, &(last.bytes.end..function.whole.end));
            let is_nested = own
                .iter()
                .any(|it| it.bytes.start < last.bytes.start && it.bytes.end >= last.bytes.end);
            let works = words(last).any(|word| word == "(")
                && !words(last).any(|word| FAILING.contains(&word));
            let has_returned = own
                .iter()
                .any(|it| words(it).next() == Some("return") && ran.contains(&it.bytes.start));
            let is_idle =
                after.len() <= 1 && !is_nested && works && !ran.contains(&last.bytes.start);
            (is_idle && has_returned).then_some(last.line)
        })
    }

    /// Whether it checks something, and so ought to run. One that only reports a failure ought not to.
    fn asserts(&self, statement: &Statement) -> bool {
        let tokens = tokens::within(&self.tokens, &statement.bytes);
        let is_mark = |at| marks::at(self.language, tokens, at) == Some(Mark::Assertion);
        let opening: Vec<&str> = tokens::texts(tokens).take(4).collect();
        if self.language == Go && opening.first() == Some(&"if") {
            return (0..tokens.len()).any(is_mark);
        }
        let is_check =
            |word: &&str| word.starts_with("assert") || ["expect", "require"].contains(word);
        let only_fails = opening
            .iter()
            .any(|word| ["fail", "False", "false"].contains(word));
        statement.shape == Shape::Simple
            && opening.iter().any(is_check)
            && !only_fails
            && (0..opening.len()).any(is_mark)
    }

    fn find_statements(&self) -> Vec<Statement> {
        // By where each lies. It is changed once one of its own tokens is new.
        let mut found: BTreeMap<(usize, usize), (Statement, bool)> = BTreeMap::new();
        let mut path = vec![self.tree.root_node()];
        for (token, is_new) in self.tokens.iter().zip(&self.is_new) {
            descend(&mut path, token.start);
            let Some((node, shape)) = innermost(self.language, &path) else {
                continue;
            };
            let key = (node.start_byte(), node.end_byte());
            let (statement, is_changed) = found
                .entry(key)
                .or_insert_with(|| (describe(node, shape), false));
            // A diff may pair any bracket with any other.
            *is_changed |= *is_new && token.nesting() == 0;
            if is_operator(&path) {
                statement
                    .operators
                    .push(token.start..token.start + token.text.len());
            }
        }
        let changed = found.into_values().filter(|(_, is_changed)| *is_changed);
        changed.map(|(statement, _)| statement).collect()
    }
}

fn lines_not_in(old: &str, new: &str) -> Vec<usize> {
    let old: HashSet<&str> = old.lines().map(str::trim).collect();
    let numbered = new.lines().zip(1..);
    numbered
        .filter(|(line, _)| !old.contains(line.trim()))
        .map(|(_, number)| number)
        .collect()
}

/// Whole lines are compared, so that a new statement is not pieced together from old ones.
fn new_among(old: &[Token], new: &[Token]) -> Vec<bool> {
    fn lines(tokens: &[Token]) -> Vec<Vec<&str>> {
        let lines = tokens.chunk_by(|one, next| one.line == next.line);
        lines.map(|line| tokens::texts(line).collect()).collect()
    }
    let old = lines(old);
    let new = lines(new);
    let mut is_new = Vec::new();
    let deadline = Some(Instant::now() + DIFF_TIME);
    for step in similar::capture_diff_slices_deadline(Algorithm::Patience, &old, &new, deadline) {
        let words = new[step.new_range()].concat();
        // A formatter only moves the ends of lines.
        let is_same =
            matches!(step, DiffOp::Equal { .. }) || old[step.old_range()].concat() == words;
        is_new.extend(std::iter::repeat_n(!is_same, words.len()));
    }
    is_new
}

/// Makes `path` lead from the root to the token at `at`. Tokens come in order.
fn descend(path: &mut Vec<Node>, at: usize) {
    while path.len() > 1 && path.last().is_some_and(|node| node.end_byte() <= at) {
        path.pop();
    }
    while path.len() < DEPTH_LIMIT
        && let Some(child) = path.last().and_then(|node| node.first_child_for_byte(at))
        && child.start_byte() <= at
    {
        path.push(child);
    }
}

fn is_operator(path: &[Node]) -> bool {
    const OPERATIONS: [&str; 4] = [
        "binary_expression",
        "binary_operator",
        "boolean_operator",
        "comparison_operator",
    ];
    match path {
        [.., parent, token] => {
            ["true", "false"].contains(&token.kind())
                || (!token.is_named() && OPERATIONS.contains(&parent.kind()))
        }
        _ => false,
    }
}

pub const FUNCTIONS: [&str; 12] = [
    "function_definition",
    "function_declaration",
    "function_expression",
    "generator_function_declaration",
    "generator_function",
    "method_definition",
    "arrow_function",
    "method_declaration",
    "constructor_declaration",
    "compact_constructor_declaration",
    "func_literal",
    "function_item",
];

fn is_function(node: &Node) -> bool {
    FUNCTIONS.contains(&node.kind())
}

/// Rust works these out while it compiles, where no probe may stand.
fn is_constant(node: &Node) -> bool {
    let is_const_fn = || {
        let modifiers = node
            .children(&mut node.walk())
            .find(|child| child.kind() == "function_modifiers");
        modifiers.is_some_and(|words| {
            words
                .children(&mut words.walk())
                .any(|word| word.kind() == "const")
        })
    };
    match node.kind() {
        "const_item" | "static_item" | "const_block" => true,
        "function_item" => is_const_fn(),
        _ => false,
    }
}

/// The innermost statement of a function on the way to a token.
fn innermost<'t>(language: Language, path: &[Node<'t>]) -> Option<(Node<'t>, Shape)> {
    const BLOCKS: [&str; 7] = [
        "block",
        "statement_block",
        "statement_list",
        "constructor_body",
        "switch_case",
        "switch_default",
        "switch_block_statement_group",
    ];
    const NO_STATEMENTS: [&str; 3] = ["statement_list", "case_clause", "switch_label"];
    let function = path.iter().position(is_function)?;
    if language == Rust && path.iter().any(is_constant) {
        return None;
    }
    for &[parent, node] in path[function..].array_windows().rev() {
        if !node.is_named() || NO_STATEMENTS.contains(&node.kind()) {
            continue;
        }
        let is_its = |field| parent.child_by_field_name(field) == Some(node);
        let is_block = BLOCKS.contains(&node.kind());
        match parent.kind() {
            "arrow_function" if is_its("body") && !is_block => {
                return Some((node, Shape::Expression));
            }
            "match_arm" if is_its("value") && !is_block => return Some((node, Shape::Expression)),
            "switch_case" if is_its("value") => {}
            kind if BLOCKS.contains(&kind) => {
                return runs(language, node).then(|| (node, shape_of(language, node)));
            }
            _ => {}
        }
    }
    None
}

/// False for what only declares something, or must come first.
fn runs(language: Language, node: Node) -> bool {
    const IDLE: [&str; 11] = [
        "pass_statement",
        "global_statement",
        "nonlocal_statement",
        "empty_statement",
        "label",
        "labeled_statement",
        "explicit_constructor_invocation",
        "use_declaration",
        "type_alias_declaration",
        "interface_declaration",
        "class_declaration",
    ];
    let kind = node.kind();
    let is_text = kind == "expression_statement"
        && node
            .named_child(0)
            .is_some_and(|only| ["string", "ellipsis"].contains(&only.kind()));
    let has_attribute = language == Rust
        && node
            .prev_named_sibling()
            .is_some_and(|before| before.kind() == "attribute_item");
    let declares = kind.ends_with("_item") || kind.ends_with("_definition") || is_function(&node);
    !IDLE.contains(&kind) && !is_text && !has_attribute && !declares
}

fn shape_of(language: Language, node: Node) -> Shape {
    const COMPOUND: [&str; 6] = [
        "if_statement",
        "for_statement",
        "while_statement",
        "try_statement",
        "with_statement",
        "match_statement",
    ];
    if language == Python && COMPOUND.contains(&node.kind()) {
        Shape::Compound
    } else {
        Shape::Simple
    }
}

fn describe(node: Node, shape: Shape) -> Statement {
    const EFFECTS: [&str; 11] = [
        "call",
        "call_expression",
        "method_invocation",
        "augmented_assignment",
        "assignment_expression",
        "augmented_assignment_expression",
        "compound_assignment_expr",
        "update_expression",
        "assignment_statement",
        "raise_statement",
        "throw_statement",
    ];
    let inner = node
        .named_child(0)
        .filter(|_| node.kind() == "expression_statement");
    let core = inner.unwrap_or(node);
    // Without its assignment a name of Python's would not exist, which any test notices.
    let sets_field = core.kind() == "assignment"
        && core
            .named_child(0)
            .is_some_and(|left| ["attribute", "subscript"].contains(&left.kind()));
    let value = match shape {
        Shape::Expression => Some(node),
        _ => node
            .named_child(0)
            .filter(|_| node.kind() == "return_statement"),
    };
    let condition = core
        .child_by_field_name("condition")
        .filter(|_| core.kind().starts_with("if_"));
    Statement {
        bytes: node.byte_range(),
        line: node.start_position().row + 1,
        shape,
        is_effect: shape == Shape::Simple && (sets_field || EFFECTS.contains(&core.kind())),
        value: value.map(|value| value.byte_range()),
        condition: condition
            .filter(|condition| !condition.kind().starts_with("let_"))
            .map(|condition| condition.byte_range()),
        operators: Vec::new(),
    }
}
