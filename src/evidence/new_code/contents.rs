//! The words of a change and of its tests. A journal keeps them, since a worker may name the tests
//! for a criterion in a later turn that changes nothing.

use super::cases::Case;
use super::findings::{Line, Reach};
use super::statements::ChangedFile;
use crate::base::text;
use crate::evidence::suite::{Extent, Suite, Test};
use crate::evidence::tokens::{self, Token};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::ops::Range;
use tree_sitter::Node;

/// A change with more words, or with more tests in its files, is not kept.
const MOST_WORDS: usize = 10_000;
const MOST_TESTS: usize = 2000;
/// So much of a long string is kept.
const LONGEST_WORD: usize = 200;
/// A helper that lies deeper is not found.
const DEPTH_LIMIT: usize = 20;

/// What the gate `covered` has found.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    #[serde(flatten)]
    pub reach: Reach,
    /// Only of work that is meant to change behaviour.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub contents: Option<Contents>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Contents {
    /// Where the change to the program begins.
    pub at: Line,
    /// Of the functions that it changes, and of what it adds outside them.
    pub program: Words,
    /// The names of the functions that it brings.
    pub brought: BTreeSet<String>,
    /// Those that it adds or alters.
    pub tests: Vec<ChangedTest>,
    /// Of each block where it adds values outside any test, such as the rows of a table.
    pub tables: Words,
    /// It changes files that a test may read, so any old test may now check something new.
    pub changes_test_data: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ChangedTest {
    /// With its file and its groups.
    pub name: String,
    /// With those of the helpers and tables that it names.
    pub words: Words,
    pub cases: BTreeSet<Case>,
}

/// Names and literals, as [`plain`] gives them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Words(BTreeSet<String>);

/// Prose and code differ in case, in underscores and in escapes.
fn plain(word: &str) -> String {
    text::head(word, LONGEST_WORD)
        .replace(['_', '\\', '"'], "")
        .to_lowercase()
}

impl Words {
    fn add(&mut self, file: &ChangedFile, tokens: &[Token]) {
        for token in tokens {
            // A docstring may promise what the code does not do.
            let rest = file.text.get(token.start..).unwrap_or_default();
            if !rest.starts_with("\"\"\"") && token.text.contains(char::is_alphanumeric) {
                self.0.insert(plain(&token.text));
            }
        }
    }

    pub fn has_name(&self, name: &str) -> bool {
        self.0.contains(&plain(name))
    }

    /// Alone, or as a part of a longer one.
    pub fn has_value(&self, value: &str) -> bool {
        let value = plain(value.trim_start_matches('-'));
        self.0.iter().any(|word| word.contains(&value))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Contents {
    /// `None` if the change is too large.
    pub(super) fn of(at: Line, sources: &[ChangedFile], tests: &[ChangedFile]) -> Option<Self> {
        let mut contents = Self {
            at,
            program: Words::default(),
            brought: BTreeSet::new(),
            tests: Vec::new(),
            tables: Words::default(),
            changes_test_data: false,
        };
        for file in sources {
            contents.add_program(file);
            if !file.test_code.is_empty() {
                contents.add_tests(file, Extent::Inline)?;
            }
        }
        for file in tests {
            contents.add_tests(file, Extent::Whole)?;
        }
        let words = contents.all_words().map(|words| words.0.len());
        (words.sum::<usize>() <= MOST_WORDS).then_some(contents)
    }

    pub fn all_words(&self) -> impl Iterator<Item = &Words> {
        let of_tests = self.tests.iter().map(|test| &test.words);
        of_tests.chain([&self.program, &self.tables])
    }

    fn add_program(&mut self, file: &ChangedFile) {
        for definition in file.changed_definitions() {
            let bytes = if definition.is_function {
                &definition.whole
            } else {
                &definition.head
            };
            self.program.add(file, tokens::within(&file.tokens, bytes));
            if definition.is_function && !file.old_words.contains_key(definition.own_name()) {
                self.brought.insert(definition.own_name().to_owned());
            }
        }
        for (token, is_new) in file.tokens.iter().zip(&file.is_new) {
            if *is_new && !file.is_test_code(token.start) {
                self.program.add(file, std::slice::from_ref(token));
            }
        }
    }

    fn add_tests(&mut self, file: &ChangedFile, extent: Extent) -> Option<()> {
        let suite = Suite::read(file.language, &file.text, extent);
        if suite.tests.len() > MOST_TESTS {
            return None;
        }
        let helpers = helpers(file, &suite);
        for test in &suite.tests {
            let code = with_helpers(file, test, &helpers);
            // One that is no longer skipped has only lost something.
            let has_new_head = file.new_lines.binary_search(&test.line).is_ok();
            if has_new_head || code.iter().any(|token| is_added(file, token)) {
                let mut words = Words::default();
                words.add(file, &code);
                self.tests.push(ChangedTest {
                    name: format!("{} › {}", file.path, test.name),
                    words,
                    cases: Case::tried_by(file.language, &code),
                });
            }
        }
        let mut read_to = 0;
        for token in &suite.support {
            if token.is_literal && token.start >= read_to && is_added(file, token) {
                let block = block_around(file, token);
                self.tables.add(file, tokens::within(&file.tokens, &block));
                read_to = block.end;
            }
        }
        Some(())
    }
}

/// A diff may take a bracket of an old test for that of its new neighbour.
fn is_added(file: &ChangedFile, token: &Token) -> bool {
    token.nesting() == 0 && file.newness(&(token.start..token.start + 1)) == [true]
}

/// The name and the place of each function, table or constant that stands beside the tests.
fn helpers<'a>(file: &'a ChangedFile, suite: &Suite) -> Vec<(&'a str, Range<usize>)> {
    let mut found = Vec::new();
    let mut open = vec![(file.tree.root_node(), 0)];
    while let Some((node, depth)) = open.pop() {
        let bytes = node.byte_range();
        let support = tokens::within(&suite.support, &bytes).len();
        let has_no_test = support == tokens::within(&file.tokens, &bytes).len();
        let name = node
            .child_by_field_name("name")
            .or_else(|| node.child_by_field_name("left"))
            .and_then(|name| file.text.get(name.byte_range()));
        if let Some(name) = name.filter(|_| has_no_test) {
            found.push((name, bytes));
        } else if support > 0 && depth < DEPTH_LIMIT {
            let mut cursor = node.walk();
            let children = node.named_children(&mut cursor);
            open.extend(children.map(|child| (child, depth + 1)));
        }
    }
    found
}

fn with_helpers(file: &ChangedFile, test: &Test, helpers: &[(&str, Range<usize>)]) -> Vec<Token> {
    let named: BTreeSet<&str> = tokens::texts(&test.body).collect();
    let mut code = test.body.clone();
    for (name, bytes) in helpers {
        if named.contains(name) {
            code.extend_from_slice(tokens::within(&file.tokens, bytes));
        }
    }
    code
}

/// The innermost block or member of a class, or else the statement at the top of the file.
fn block_around(file: &ChangedFile, token: &Token) -> Range<usize> {
    let root = file.tree.root_node();
    let node = root.descendant_for_byte_range(token.start, token.start + 1);
    let is_outermost = |node: &Node| {
        let is_member = |parent: Node| {
            parent == root || ["class_body", "declaration_list", "block"].contains(&parent.kind())
        };
        node.kind() == "statement_block" || node.parent().is_some_and(is_member)
    };
    let block = std::iter::successors(node, Node::parent).find(is_outermost);
    block.unwrap_or(root).byte_range()
}
