//! The tests in one file.

use super::marks::{self, Mark};
use super::names::Language::{self, Go, Java, Python, Rust, Shell, Tsx, TypeScript};
use super::tokens::{self, Token};
use std::collections::HashMap;
use std::ops::Range;
use tree_sitter::Node;

/// Deeper than this, a file's code is not searched for tests.
const DEPTH_LIMIT: usize = 100;

#[derive(Debug, Clone, Default)]
pub struct Test {
    /// With the names of the groups that it is in. Empty for a script that is one test as a whole.
    pub name: String,
    pub line: usize,
    pub body: Vec<Token>,
    /// The text of each that can be reached and can fail, also in the helpers of its file that it
    /// calls.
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

/// How much of a file is test code.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Whole,
    /// Only its [`Region`]s.
    Inline,
}

/// A statement or definition that may be a test, a group of tests or a helper.
struct Definition<'a, 't> {
    node: Node<'t>,
    name: &'a str,
    body: Option<Node<'t>>,
    /// With its attributes or decorators.
    whole: Range<usize>,
    /// Up to its body.
    head: Range<usize>,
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
    let mut shell = String::new();
    for line in source.lines() {
        if let Some(rest) = line.trim().strip_prefix("@test ")
            && let Some(title) = rest.strip_suffix('{')
        {
            let name = title
                .trim()
                .trim_matches(['"', '\''])
                .replace(|c: char| !c.is_alphanumeric(), "_");
            shell += &format!("test_{name}() {{");
        } else {
            shell.push_str(line);
        }
        shell.push('\n');
    }
    shell
}

/// `ranges` are in order, and do not overlap.
fn is_in(ranges: &[&Range<usize>], token: &Token) -> bool {
    let at = ranges.partition_point(|range| range.end <= token.start);
    ranges
        .get(at)
        .is_some_and(|range| range.contains(&token.start))
}

/// The statement that `tokens` start with.
fn statement_text(tokens: &[Token]) -> String {
    let words: Vec<&str> = tokens::texts(tokens::statement(tokens)).collect();
    words.join(" ")
}

impl Suite {
    pub fn read(language: Language, source: &str, extent: Extent) -> Self {
        let is_whole = extent == Extent::Whole;
        let rewritten = (language == Shell).then(|| without_bats(source));
        let source = rewritten.as_deref().unwrap_or(source);
        let Some(tree) = language.parse(source) else {
            return Self::default();
        };
        let tokens = tokens::of(tree.root_node(), source);
        let mut reader = Reader {
            language,
            source,
            tokens: &tokens,
            found: Vec::new(),
            helpers: HashMap::new(),
            suite: Self::default(),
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
        let is_build_constraint =
            |line: &str| line.starts_with("//go:build") || line.starts_with("// +build");
        if let Some(at) = source.lines().position(is_build_constraint) {
            for test in &mut tests {
                test.skips.push(at + 1);
            }
        }
        let Reader {
            found, mut suite, ..
        } = reader;
        let of_tests: Vec<_> = found.iter().map(|found| &found.whole).collect();
        let regions: Vec<_> = suite.regions.iter().map(|region| &region.bytes).collect();
        let support = tokens
            .iter()
            .filter(|token| (is_whole || is_in(&regions, token)) && !is_in(&of_tests, token));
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
        const ENDS: [&str; 6] = [
            "return",
            "return 0",
            "return None",
            "return Ok(())",
            "exit",
            "exit 0",
        ];
        for child in children(body) {
            let statements = if child.kind() == "statement_list" {
                children(child)
            } else {
                vec![child]
            };
            for statement in statements {
                let text = self.text(Some(statement)).trim().trim_end_matches(';');
                if ENDS.contains(&text) {
                    return body.start_byte()..statement.start_byte();
                }
            }
        }
        body.byte_range()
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
        if depth >= DEPTH_LIMIT {
            return;
        }
        let mut heads = heads.to_vec();
        if self.language == Python {
            heads.extend(self.python_heads(parent));
        }
        // Rust's attributes stand before their item, not in it.
        let mut attributes = None;
        for node in children(parent) {
            match node.kind() {
                kind if kind.ends_with("comment") => {}
                "attribute_item" => attributes = attributes.or(Some(node.start_byte())),
                "inner_attribute_item" => heads.push(node.byte_range()),
                _ => {
                    let start = attributes.take().unwrap_or(node.start_byte());
                    self.visit(&self.definition(node, start), group, &heads, depth);
                }
            }
        }
    }

    fn is_javascript(&self) -> bool {
        matches!(self.language, Tsx | TypeScript)
    }

    /// `start` is where its attributes start.
    fn definition<'t>(&self, outer: Node<'t>, start: usize) -> Definition<'a, 't> {
        let node = outer.child_by_field_name("definition").unwrap_or(outer);
        let mut name = self.text(node.child_by_field_name("name"));
        let mut body = node.child_by_field_name("body");
        if self.is_javascript()
            && node.kind() == "call_expression"
            && let Some((title, function_body)) = self.call(node)
        {
            name = title;
            body = Some(function_body);
        }
        Definition {
            node,
            name,
            body,
            whole: start..outer.end_byte(),
            head: start..body.unwrap_or(node).start_byte(),
        }
    }

    fn is_test(&self, definition: &Definition) -> bool {
        let Definition {
            node, name, head, ..
        } = definition;
        let name_start = node
            .child_by_field_name("name")
            .map_or(head.end, |name| name.start_byte());
        let before_name = head.start..name_start;
        match (self.language, node.kind()) {
            (Rust, "function_item") => {
                let is_marked = self.has_word(&before_name, |word| {
                    ["test", "rstest", "test_case"].contains(&word)
                });
                let is_conditional = self.has_word(&before_name, |word| word == "cfg");
                (is_marked && !is_conditional) || self.source[before_name].contains("test]")
            }
            (Python | Shell, "function_definition") => name.starts_with("test"),
            (Go, "function_declaration") => {
                *name != "TestMain"
                    && ["Test", "Fuzz", "Example"]
                        .iter()
                        .any(|start| name.starts_with(start))
            }
            (Go, "method_declaration") => name.starts_with("Test"),
            (Java, "method_declaration") => {
                let is_junit3 =
                    || !self.source.contains("@Test") && self.source.contains("TestCase");
                self.has_word(&before_name, |word| {
                    word == "TestFactory" || word.ends_with("Test")
                }) || (name.starts_with("test") && is_junit3())
            }
            (Tsx | TypeScript, "call_expression") => {
                definition.body.is_some() && !self.is_javascript_group(definition)
            }
            _ => false,
        }
    }

    fn is_javascript_group(&self, call: &Definition) -> bool {
        let first = tokens::within(self.tokens, &call.whole)
            .first()
            .map_or("", |token| &token.text);
        first.ends_with("describe")
            || first.ends_with("context")
            || first == "suite"
            || self.has_word(&call.head, |word| word == "describe")
    }

    /// A Python class is a group of tests only by its name or its parent.
    fn is_python_group(&self, class: &Definition) -> bool {
        let parents = self.text(class.node.child_by_field_name("superclasses"));
        !parents.is_empty() || self.has_word(&class.head, |word| word.contains("Test"))
    }

    fn is_compiled_only_for_tests(&self, item: &Definition) -> bool {
        let attributes = self
            .source
            .get(item.whole.start..item.node.start_byte())
            .unwrap_or_default()
            .replace(char::is_whitespace, "");
        attributes.contains("cfg(test") || attributes.contains("cfg(all(test")
    }

    /// Nothing is added for code inside the last region.
    fn add_region(&mut self, module: &str, bytes: &Range<usize>) {
        let regions = &mut self.suite.regions;
        if regions
            .last()
            .is_none_or(|last| last.bytes.end <= bytes.start)
        {
            regions.push(Region {
                module: module.to_owned(),
                bytes: bytes.clone(),
            });
        }
    }

    fn visit(
        &mut self,
        definition: &Definition<'a, '_>,
        group: &str,
        heads: &[Range<usize>],
        depth: usize,
    ) {
        let Definition {
            node, name, body, ..
        } = *definition;
        let is_test = self.is_test(definition);
        if self.language == Rust && (is_test || self.is_compiled_only_for_tests(definition)) {
            self.add_region(group, &definition.whole);
        }
        let path = if group.is_empty() {
            name.to_owned()
        } else {
            format!("{group} › {name}")
        };
        let heads_here = || [heads, std::slice::from_ref(&definition.head)].concat();
        let is_function = node.kind().starts_with("function") || node.kind().starts_with("method");
        match (body, node.kind()) {
            (Some(body), _) if is_test => self.found.push(Found {
                name: path,
                whole: definition.whole.clone(),
                body: body.byte_range(),
                reached: self.reached(body),
                heads: heads_here(),
            }),
            (Some(body), "class_definition") if !self.is_python_group(definition) => {
                self.helpers.insert(name, body.byte_range());
            }
            (
                Some(body),
                "mod_item" | "class_definition" | "class_declaration" | "call_expression",
            ) => {
                let end = body.end_byte().saturating_sub(1);
                self.suite.module_ends.insert(path.clone(), end);
                self.search(body, &path, &heads_here(), depth + 1);
            }
            (Some(body), _) if is_function && !name.is_empty() => {
                self.helpers.insert(name, body.byte_range());
                // JavaScript's tests are often made by a function.
                if self.is_javascript() {
                    self.search(body, group, heads, depth + 1);
                }
            }
            _ if self.is_javascript() || self.language == Python => {
                self.search(node, group, heads, depth + 1);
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
        if !is_runner {
            return None;
        }
        let arguments = children(node.child_by_field_name("arguments")?);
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
        let tokens = tokens::within(self.tokens, bytes);
        let language = self.language;
        (0..tokens.len())
            .filter(move |at| marks::at(language, tokens, *at) == Some(wanted))
            .map(move |at| &tokens[at..])
    }

    /// A call of a helper counts once for each assertion in the helper.
    fn assertions(&self, bytes: &Range<usize>) -> Vec<String> {
        const MOST_PER_HELPER: usize = 20;
        let mut assertions: Vec<String> = self
            .marked(bytes, Mark::Assertion)
            .map(statement_text)
            .collect();
        let tokens = tokens::within(self.tokens, bytes);
        let mut counts = HashMap::new();
        for (at, token) in tokens.iter().enumerate() {
            let Some(helper) = self.helpers.get(token.text.as_str()) else {
                continue;
            };
            if helper.contains(&token.start) || marks::at(self.language, tokens, at).is_some() {
                continue;
            }
            let count = counts.entry(&token.text).or_insert_with(|| {
                self.marked(helper, Mark::Assertion)
                    .take(MOST_PER_HELPER)
                    .count()
            });
            assertions.extend(std::iter::repeat_n(statement_text(&tokens[at..]), *count));
        }
        assertions
    }

    fn marked_lines(&self, found: &Found, mark: Mark) -> Vec<usize> {
        let places = found.heads.iter().chain([&found.body]);
        places
            .flat_map(|bytes| self.marked(bytes, mark))
            .map(|tokens| tokens[0].line)
            .collect()
    }

    fn test(&self, found: &Found) -> Test {
        let mut body = tokens::within(self.tokens, &found.whole).to_vec();
        let mut line = body.first().map_or(1, |token| token.line);
        // Without its name, a test that was only renamed has the same body.
        let short_name = found.name.rsplit(" › ").next().unwrap_or_default();
        if let Some(at) = body
            .iter()
            .position(|token| token.text.trim_start_matches('"') == short_name)
        {
            line = body.remove(at).line;
        }
        Test {
            name: found.name.clone(),
            line,
            body,
            assertions: self.assertions(&found.reached),
            skips: self.marked_lines(found, Mark::Skip),
            focuses: self.marked_lines(found, Mark::Focus),
        }
    }
}
