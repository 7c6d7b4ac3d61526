//! What a file's path says about its part in the tests.

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Language {
    Rust,
    Python,
    /// JavaScript too.
    Tsx,
    TypeScript,
    Go,
    Java,
    Shell,
}

const TEST_FOLDERS: [&str; 12] = [
    "test",
    "tests",
    "spec",
    "specs",
    "__tests__",
    "__mocks__",
    "__snapshots__",
    "snapshots",
    "testdata",
    "fixtures",
    "e2e",
    "t",
];

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn folders(path: &str) -> impl Iterator<Item = &str> {
    path.rsplit('/').skip(1)
}

/// Installed packages, which some projects do not ignore, and what running the tests leaves behind.
pub fn is_foreign(path: &str) -> bool {
    let foreign = [
        "node_modules",
        "vendor",
        "site-packages",
        "__pycache__",
        ".pytest_cache",
        ".devdeck",
    ];
    folders(path).any(|folder| foreign.contains(&folder))
        || path.ends_with(".class")
        || path.starts_with("target/")
}

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        Some(match file_name(path).rsplit_once('.')?.1 {
            "rs" => Language::Rust,
            "py" => Language::Python,
            "js" | "jsx" | "mjs" | "cjs" | "tsx" => Language::Tsx,
            "ts" | "mts" | "cts" => Language::TypeScript,
            "go" => Language::Go,
            "java" => Language::Java,
            "sh" | "bash" | "bats" => Language::Shell,
            _ => return None,
        })
    }

    pub(super) fn parse(self, source: &str) -> Option<tree_sitter::Tree> {
        let mut parser = tree_sitter::Parser::new();
        if let Err(error) = parser.set_language(&self.grammar()) {
            tracing::warn!(%error, language = ?self, "cannot load a grammar");
            return None;
        }
        parser.parse(source, None)
    }

    pub fn grammar(self) -> tree_sitter::Language {
        match self {
            Language::Rust => tree_sitter_rust::LANGUAGE,
            Language::Python => tree_sitter_python::LANGUAGE,
            Language::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
            Language::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
            Language::Go => tree_sitter_go::LANGUAGE,
            Language::Java => tree_sitter_java::LANGUAGE,
            Language::Shell => tree_sitter_bash::LANGUAGE,
        }
        .into()
    }
}

pub fn has_test_name(path: &str) -> bool {
    let stem = file_name(path)
        .rsplit_once('.')
        .map_or(file_name(path), |(stem, _)| stem);
    match Language::of(path) {
        Some(Language::Go) => stem.ends_with("_test"),
        Some(Language::Java) => {
            stem.starts_with("Test")
                || ["Test", "Tests", "TestCase", "IT"]
                    .iter()
                    .any(|end| stem.ends_with(end))
        }
        _ => {
            let is_word = |word: Option<&str>| matches!(word, Some("test" | "tests" | "spec"));
            let mut words = stem.split(['_', '-', '.']);
            is_word(words.clone().next()) || is_word(words.next_back())
        }
    }
}

fn in_test_folder(path: &str) -> bool {
    folders(path).any(|folder| TEST_FOLDERS.contains(&folder))
}

/// A test, or a helper or data that tests use, as opposed to the code under test.
pub fn is_test_side(path: &str) -> bool {
    let is_main = path.contains("src/main/");
    let is_code = Language::of(path).is_some();
    let is_expected = !is_code
        && file_name(path)
            .split(['.', '_', '-'])
            .any(|word| ["expected", "golden", "approved"].contains(&word));
    is_expected
        || in_test_folder(path)
        || (is_code && has_test_name(path) && !is_main)
        || file_name(path) == "conftest.py"
        || path.ends_with(".snap")
        || path.ends_with(".bats")
}

/// Whether the language's usual runners would look for tests in it.
pub fn is_collected(path: &str) -> bool {
    let in_data = folders(path).any(|folder| ["testdata", "fixtures"].contains(&folder));
    match Language::of(path) {
        _ if in_data => false,
        Some(Language::Rust) => true,
        Some(Language::Python) => has_test_name(path),
        Some(Language::Go) => {
            has_test_name(path) && !path.split('/').any(|part| part.starts_with(['_', '.']))
        }
        _ => is_test_side(path),
    }
}
