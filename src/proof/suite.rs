//! The tests in one file.

use super::marks::{self, Mark};
use super::names::Language::{self, *};
use super::tokens::{self, Token};
use std::collections::HashMap;
use std::ops::Range;
use tree_sitter::{Node, Parser};

/// Deeper than this, a file's code is not searched for tests.
const DEPTH_LIMIT: usize = 100;

#[derive(Debug, Clone, Default)]
pub struct Test {
    /// With the names of the groups that it is in. Empty for a script that is one test as a whole.
    pub name: String,
    pub line: usize,
    pub body: Vec<Token>,
    /// The text of each that can be reached and can fail, also in the helpers of its file that it calls.
    pub assertions: Vec<String>,
    /// The line of each mark on it, in it, or on a group that it is in.
    pub skips: Vec<usize>,
    pub focuses: Vec<usize>,
}

/// Test code inside a Rust source file.
#[derive(Debug, Clone)]
pub struct Region {
    pub module: String,
    pub bytes: Range<usize>,
}

#[derive(Debug, Default)]
pub struct Suite {
    pub tests: Vec<Test>,
    /// The test code outside the tests: imports, helpers, fixtures and tables.
    pub support: Vec<Token>,
    pub regions: Vec<Region>,
    /// Where each Rust module with a body ends.
    pub module_ends: HashMap<String, usize>,
}

struct Found {
    name: String,
    whole: Range<usize>,
    body: Range<usize>,
    /// Up to a `return` that is always taken.
    reached: Range<usize>,
    /// Code around it that may skip or focus it.
    heads: Vec<Range<usize>>,
}

struct Reader<'a> {
    language: Language,
    source: &'a str,
    tokens: &'a [Token],
    found: Vec<Found>,
    helpers: HashMap<&'a str, Range<usize>>,
    suite: Suite,
}

fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}

/// Bats' `@test "name" {` is no shell syntax. A function takes its place.
fn without_bats(source: &str) -> String {
    let line = |line: &str| match line
        .trim()
        .strip_prefix("@test ")
        .and_then(|rest| rest.strip_suffix('{'))
    {
        Some(name) => {
            let name: String = name
                .trim()
                .trim_matches(['"', '\''])
                .chars()
                .map(|c| if c.is_alphanumeric() { c } else { '_' })
                .collect();
            format!("test_{name}() {{\n")
        }
        None => format!("{line}\n"),
    };
    source.lines().map(line).collect()
}

impl Suite {
    /// `is_whole` if all of the file is test code.
    pub fn read(language: Language, source: &str, is_whole: bool) -> Self {
        let rewritten = (language == Shell).then(|| without_bats(source));
        let (source, mut parser) = (rewritten.as_deref().unwrap_or(source), Parser::new());
        let Some(tree) = parser
            .set_language(&language.grammar())
            .ok()
            .and_then(|()| parser.parse(source, None))
        else {
            return Self::default();
        };
        let tokens = tokens::of(tree.root_node(), source);
        let (found, helpers, suite) = Default::default();
        let mut reader = Reader {
            language,
            source,
            tokens: &tokens,
            found,
            helpers,
            suite,
        };
        reader.search(tree.root_node(), "", &[], 0);
        let is_script = is_whole && reader.found.is_empty();
        if is_script {
            let whole = 0..source.len();
            let reached = reader.reached(tree.root_node());
            reader.found.push(Found {
                name: String::new(),
                body: whole.clone(),
                whole,
                reached,
                heads: Vec::new(),
            });
        }
        let mut tests: Vec<Test> = reader
            .found
            .iter()
            .map(|found| reader.test(found))
            .collect();
        let constraint = source
            .lines()
            .position(|line| line.starts_with("//go:build") || line.starts_with("// +build"));
        tests
            .iter_mut()
            .for_each(|test| test.skips.extend(constraint.map(|at| at + 1)));
        let Reader {
            found, mut suite, ..
        } = reader;
        let is_in = |ranges: &[&Range<usize>], token: &Token| {
            ranges
                .get(ranges.partition_point(|range| range.end <= token.start))
                .is_some_and(|range| range.contains(&token.start))
        };
        let (own, regions): (Vec<_>, Vec<_>) = (
            found.iter().map(|found| &found.whole).collect(),
            suite.regions.iter().map(|region| &region.bytes).collect(),
        );
        let support = tokens
            .iter()
            .filter(|token| (is_whole || is_in(&regions, token)) && !is_in(&own, token));
        suite.support = support.cloned().collect();
        Self { tests, ..suite }
    }
}

impl<'a> Reader<'a> {
    fn text(&self, node: Option<Node>) -> &'a str {
        node.and_then(|node| self.source.get(node.byte_range()))
            .unwrap_or_default()
    }

    fn has_word(&self, bytes: &Range<usize>, is_wanted: impl Fn(&str) -> bool) -> bool {
        tokens::texts(tokens::within(self.tokens, bytes)).any(is_wanted)
    }

    fn reached(&self, body: Node) -> Range<usize> {
        let statements = children(body).into_iter().flat_map(|node| {
            if node.kind() == "statement_list" {
                children(node)
            } else {
                vec![node]
            }
        });
        let mut ends = statements.filter(|node| {
            let text = self.text(Some(*node)).trim().trim_end_matches(';');
            [
                "return",
                "return 0",
                "return None",
                "return Ok(())",
                "exit",
                "exit 0",
            ]
            .contains(&text)
        });
        body.start_byte()
            ..ends
                .next()
                .map_or(body.end_byte(), |node| node.start_byte())
    }

    /// Statements of a Python module or class that skip all its tests.
    fn python_heads(&self, block: Node) -> Vec<Range<usize>> {
        let words = [
            "pytestmark",
            "allow_module_level",
            "SkipTest",
            "skipTest",
            "importorskip",
            "__test__",
        ];
        let is_set_up = |node: &Node| {
            self.text(node.child_by_field_name("name"))
                .to_lowercase()
                .starts_with("setup")
        };
        let is_plain = |node: &Node| {
            !node.kind().ends_with("definition") && !node.kind().starts_with("import")
        };
        let statements = children(block)
            .into_iter()
            .filter(|node| is_plain(node) || is_set_up(node));
        statements
            .map(|node| node.byte_range())
            .filter(|bytes| self.has_word(bytes, |word| words.contains(&word)))
            .collect()
    }

    fn search(&mut self, parent: Node, group: &str, heads: &[Range<usize>], depth: usize) {
        let mut heads = heads.to_vec();
        if self.language == Python {
            heads.extend(self.python_heads(parent));
        }
        // Rust's attributes stand before their item, not in it.
        let mut attributes = None;
        for node in children(parent)
            .into_iter()
            .filter(|node| depth < DEPTH_LIMIT && !node.kind().ends_with("comment"))
        {
            match node.kind() {
                "attribute_item" => attributes = attributes.or(Some(node.start_byte())),
                "inner_attribute_item" => heads.push(node.byte_range()),
                _ => self.visit(
                    node,
                    attributes.take().unwrap_or(node.start_byte()),
                    group,
                    &heads,
                    depth,
                ),
            }
        }
    }

    fn visit(
        &mut self,
        outer: Node,
        start: usize,
        group: &str,
        heads: &[Range<usize>],
        depth: usize,
    ) {
        let node = outer.child_by_field_name("definition").unwrap_or(outer);
        let (name, body) = match node.kind() {
            "call_expression" if matches!(self.language, Tsx | TypeScript) => {
                self.call(node).unzip()
            }
            _ => (
                Some(self.text(node.child_by_field_name("name"))),
                node.child_by_field_name("body"),
            ),
        };
        let whole = start..outer.end_byte();
        let head = start..body.map_or(node.start_byte(), |body| body.start_byte());
        let before_name = start
            ..node
                .child_by_field_name("name")
                .map_or(head.end, |name| name.start_byte());
        let is_marked = |is_mark: &dyn Fn(&str) -> bool| self.has_word(&before_name, is_mark);
        let (name, first) = (
            name.unwrap_or_default(),
            tokens::within(self.tokens, &whole)
                .first()
                .map_or("", |token| &token.text),
        );
        let is_test = match (self.language, node.kind()) {
            (Rust, "function_item") => {
                is_marked(&|word| ["test", "rstest", "test_case"].contains(&word))
                    && !is_marked(&|word| word == "cfg")
                    || self.source[before_name.clone()].contains("test]")
            }
            (Python | Shell, "function_definition") => name.starts_with("test"),
            (Go, "function_declaration") => {
                ["Test", "Fuzz", "Example"]
                    .iter()
                    .any(|start| name.starts_with(start))
                    && name != "TestMain"
            }
            (Go, "method_declaration") => name.starts_with("Test"),
            (Java, "method_declaration") => {
                is_marked(&|word| word == "TestFactory" || word.ends_with("Test"))
                    || (name.starts_with("test")
                        && !self.source.contains("@Test")
                        && self.source.contains("TestCase"))
            }
            (Tsx | TypeScript, "call_expression") => {
                body.is_some()
                    && !first.ends_with("describe")
                    && !first.ends_with("context")
                    && first != "suite"
                    && !self.has_word(&head, |word| word == "describe")
            }
            _ => false,
        };
        let is_for_tests = self
            .source
            .get(start..node.start_byte())
            .is_some_and(|attributes| {
                let attributes = attributes.replace(char::is_whitespace, "");
                attributes.contains("cfg(test") || attributes.contains("cfg(all(test")
            });
        if self.language == Rust
            && (is_test || is_for_tests)
            && self
                .suite
                .regions
                .last()
                .is_none_or(|last| last.bytes.end <= start)
        {
            self.suite.regions.push(Region {
                module: group.to_owned(),
                bytes: whole.clone(),
            });
        }
        let path = if group.is_empty() {
            name.to_owned()
        } else {
            format!("{group} › {name}")
        };
        let heads_here = || [heads, std::slice::from_ref(&head)].concat();
        match (body, node.kind()) {
            (Some(body), _) if is_test => {
                let reached = self.reached(body);
                self.found.push(Found {
                    name: path,
                    whole,
                    body: body.byte_range(),
                    reached,
                    heads: heads_here(),
                });
            }
            // A Python class is a group of tests only by its name or its parent.
            (Some(body), "class_definition")
                if !self.has_word(&head, |word| word.contains("Test"))
                    && self
                        .text(node.child_by_field_name("superclasses"))
                        .is_empty() =>
            {
                self.helpers.insert(name, body.byte_range());
            }
            (
                Some(body),
                "mod_item" | "class_definition" | "class_declaration" | "call_expression",
            ) => {
                self.suite
                    .module_ends
                    .insert(path.clone(), body.end_byte().saturating_sub(1));
                self.search(body, &path, &heads_here(), depth + 1);
            }
            (Some(body), kind)
                if !name.is_empty()
                    && (kind.starts_with("function") || kind.starts_with("method")) =>
            {
                self.helpers.insert(name, body.byte_range());
                // JavaScript's tests are often made by a function.
                if matches!(self.language, Tsx | TypeScript) {
                    self.search(body, group, heads, depth + 1);
                }
            }
            _ if matches!(self.language, Tsx | TypeScript | Python) => {
                self.search(node, group, heads, depth + 1)
            }
            _ => {}
        }
    }

    /// The title and the function of a call such as `it.each(rows)("adds", () => {})`.
    fn call<'t>(&self, node: Node<'t>) -> Option<(&'a str, Node<'t>)> {
        let callee = self.text(node.child_by_field_name("function"));
        let root = callee.split(['.', '(', '`']).next()?.trim();
        let runners = ["it", "test", "specify", "describe", "context", "suite"];
        let is_runner = runners.contains(&root)
            || root
                .strip_prefix(['x', 'f'])
                .is_some_and(|rest| runners.contains(&rest))
            || callee == "Deno.test";
        let arguments = children(
            node.child_by_field_name("arguments")
                .filter(|_| is_runner)?,
        );
        let function = arguments
            .iter()
            .skip(1)
            .find(|argument| argument.kind().contains("function"))?;
        Some((
            self.text(arguments.first().copied())
                .trim_matches(['"', '\'', '`']),
            function.child_by_field_name("body")?,
        ))
    }

    fn marked(
        &self,
        bytes: &Range<usize>,
        wanted: Mark,
    ) -> impl Iterator<Item = &'a [Token]> + use<'a> {
        let (tokens, language) = (tokens::within(self.tokens, bytes), self.language);
        (0..tokens.len())
            .filter(move |at| marks::at(language, tokens, *at) == Some(wanted))
            .map(move |at| &tokens[at..])
    }

    fn test(&self, found: &Found) -> Test {
        let words = |statement: &[Token]| {
            tokens::texts(tokens::statement(statement))
                .collect::<Vec<_>>()
                .join(" ")
        };
        let reached = tokens::within(self.tokens, &found.reached);
        let mut assertions: Vec<String> = self
            .marked(&found.reached, Mark::Assertion)
            .map(words)
            .collect();
        let mut asserting = HashMap::new();
        for (at, token) in reached
            .iter()
            .enumerate()
            .filter(|(at, _)| marks::at(self.language, reached, *at).is_none())
        {
            let count = self
                .helpers
                .get(token.text.as_str())
                .filter(|body| !body.contains(&token.start))
                .map(|body| {
                    *asserting
                        .entry(&token.text)
                        .or_insert_with(|| self.marked(body, Mark::Assertion).take(20).count())
                });
            assertions.extend(std::iter::repeat_n(
                words(&reached[at..]),
                count.unwrap_or(0),
            ));
        }
        let lines = |mark| {
            let places = found.heads.iter().chain([&found.body]);
            places
                .flat_map(|bytes| self.marked(bytes, mark))
                .map(|tokens| tokens[0].line)
                .collect()
        };
        let own_name = found.name.rsplit(" › ").next().unwrap_or_default();
        let is_name = |token: &&Token| token.text.trim_start_matches('"') == own_name;
        let whole = tokens::within(self.tokens, &found.whole);
        let named = whole.iter().position(|token| is_name(&token));
        Test {
            name: found.name.clone(),
            line: named
                .map(|at| &whole[at])
                .or(whole.first())
                .map_or(1, |token| token.line),
            body: whole
                .iter()
                .enumerate()
                .filter(|(at, _)| Some(*at) != named)
                .map(|(_, token)| token.clone())
                .collect(),
            assertions,
            skips: lines(Mark::Skip),
            focuses: lines(Mark::Focus),
        }
    }
}
