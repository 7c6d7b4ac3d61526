//! The language, and the test, lint and benchmark commands, that a project's own files imply.

mod manifest;
mod node;
mod python;

pub use node::install_command;

use super::Commands;
use super::assets::files_under;
use crate::sys::files;
use manifest::read;
use std::path::{Path, PathBuf};

const NAMES: [&str; 3] = ["test", "lint", "bench"];

struct Toolchain {
    /// A file in the project's root, or `*.` and an extension.
    marker: &'static str,
    language: &'static str,
    /// One for each of [`NAMES`], empty where it has none.
    commands: [&'static str; 3],
}

impl Toolchain {
    const fn new(
        marker: &'static str,
        language: &'static str,
        commands: [&'static str; 3],
    ) -> Self {
        Self {
            marker,
            language,
            commands,
        }
    }

    fn of(root: &Path) -> Option<&'static Self> {
        TOOLCHAINS
            .iter()
            .find(|toolchain| toolchain.is_used_in(root))
    }

    fn is_used_in(&self, root: &Path) -> bool {
        let Some(wanted) = self.marker.strip_prefix("*.") else {
            return root.join(self.marker).is_file();
        };
        files_under(root, 0).iter().any(|file| {
            file.extension()
                .is_some_and(|extension| extension == wanted)
        })
    }
}

/// The first match wins.
static TOOLCHAINS: [Toolchain; 19] = [
    Toolchain::new("Cargo.toml", "Rust", CARGO),
    Toolchain::new("go.mod", "Go", GO),
    Toolchain::new("uv.lock", "Python", ["", "", ""]),
    Toolchain::new("poetry.lock", "Python", ["", "", ""]),
    Toolchain::new("pytest.ini", "Python", ["", "", ""]),
    Toolchain::new("pyproject.toml", "Python", ["", "", ""]),
    Toolchain::new("setup.py", "Python", ["", "", ""]),
    Toolchain::new("mvnw", "Java", ["./mvnw test", "", ""]),
    Toolchain::new("pom.xml", "Java", ["mvn test", "", ""]),
    Toolchain::new("gradlew", "Java", ["./gradlew test", "", ""]),
    Toolchain::new("build.gradle", "Java", ["gradle test", "", ""]),
    Toolchain::new(
        "build.gradle.kts",
        "Kotlin or Java",
        ["gradle test", "", ""],
    ),
    Toolchain::new("*.sln", ".NET", DOTNET),
    Toolchain::new("*.slnx", ".NET", DOTNET),
    Toolchain::new("*.csproj", "C#, .NET", DOTNET),
    Toolchain::new("*.fsproj", "F#, .NET", DOTNET),
    Toolchain::new("tsconfig.json", "TypeScript", ["", "", ""]),
    Toolchain::new("package.json", "JavaScript", ["", "", ""]),
    Toolchain::new("requirements.txt", "Python", ["", "", ""]),
];
const CARGO: [&str; 3] = ["cargo test", "cargo clippy", "cargo bench"];
const GO: [&str; 3] = ["go test ./...", "go vet ./...", "go test -bench=. ./..."];
const DOTNET: [&str; 3] = ["dotnet test", "dotnet format --verify-no-changes", ""];

/// Libraries that shape how code is written, as their manifests spell them.
const FRAMEWORKS: [(&str, &[&str]); 6] = [
    (
        "Cargo.toml",
        &["tokio", "axum", "actix-web", "bevy", "ratatui", "tauri"],
    ),
    (
        "package.json",
        &[
            "next",
            "react",
            "vue",
            "svelte",
            "@angular/core",
            "@nestjs/core",
            "express",
            "vitest",
            "jest",
        ],
    ),
    (
        "pyproject.toml",
        &["django", "fastapi", "flask", "pandas", "torch", "pytest"],
    ),
    (
        "requirements.txt",
        &["django", "fastapi", "flask", "pandas", "torch", "pytest"],
    ),
    ("go.mod", &["gin", "echo", "cobra"]),
    ("pom.xml", &["spring-boot-starter-parent", "junit-jupiter"]),
];

pub fn commands(root: &Path) -> Commands {
    let mut commands = Commands::new();
    for (at, name) in NAMES.into_iter().enumerate() {
        let found = if name == "test" {
            test_command(root).or_else(|| tests_of_packages(root))
        } else {
            usual(root, at)
                .or_else(|| node::script(root, name))
                .or_else(|| recipe(root, name))
        };
        if let Some(command) = found {
            commands.insert(name.to_owned(), command);
        } else if name == "lint" && uses_ruff(root) {
            commands.insert(name.to_owned(), "ruff check".to_owned());
        }
    }
    commands
}

/// The toolchain's own command, by its place in [`NAMES`].
fn usual(root: &Path, at: usize) -> Option<String> {
    let command = Toolchain::of(root)?.commands[at];
    (!command.is_empty()).then(|| command.to_owned())
}

fn test_command(root: &Path) -> Option<String> {
    // With a package of its own at the root, plain `cargo test` leaves the other members out.
    let has_members = |manifest: String| {
        manifest.contains("[package]")
            && manifest.contains("\nmembers")
            && !manifest.contains("default-members")
    };
    if read(root, "Cargo.toml").is_some_and(has_members) {
        return Some("cargo test --workspace".into());
    }
    usual(root, 0)
        .or_else(|| python::declared(root))
        .or_else(|| node::tests(root))
        .or_else(|| recipe(root, "test"))
        .or_else(|| python::by_its_files(root))
}

/// For a repository whose root has no tests of its own: those of each package in it, in turn.
fn tests_of_packages(root: &Path) -> Option<String> {
    const GROUPS: [&str; 7] = [
        "apps", "packages", "services", "libs", "crates", "modules", "projects",
    ];
    const NO_PACKAGES: [&str; 9] = [
        "node_modules",
        "vendor",
        "third_party",
        "examples",
        "example",
        "docs",
        "venv",
        "target",
        "build",
    ];
    const MOST: usize = 20;
    let inner = |folder: &Path| {
        let is_package = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            // The name goes into a command.
            let is_plain = name
                .chars()
                .all(|c| c.is_alphanumeric() || "._-".contains(c));
            is_plain
                && !name.starts_with(['.', '-'])
                && !NO_PACKAGES.contains(&&*name)
                && path.is_dir()
        };
        let mut found: Vec<PathBuf> = files::readable_entries(folder)
            .take(200)
            .filter(is_package)
            .collect();
        found.sort();
        found
    };
    let mut folders = inner(root);
    for group in GROUPS {
        folders.extend(inner(&root.join(group)));
    }
    let mut commands = Vec::new();
    for folder in folders {
        // Another repository's tests are no evidence for this one.
        if Toolchain::of(&folder).is_some()
            && !folder.join(".git").exists()
            && let Some(command) = test_command(&folder)
        {
            commands.push(format!(
                "(cd {} && {command})",
                folder.strip_prefix(root).ok()?.display()
            ));
        }
    }
    (1..=MOST)
        .contains(&commands.len())
        .then(|| match commands.as_slice() {
            [only] => only.clone(),
            // One that is red must not keep the others from running.
            all => format!("red=0; {} || red=1; exit $red", all.join(" || red=1; ")),
        })
}

/// `TypeScript, react, vitest`.
pub fn stack(root: &Path) -> String {
    let mut parts = Vec::new();
    if let Some(toolchain) = Toolchain::of(root) {
        parts.push(toolchain.language);
    }
    for (manifest, frameworks) in FRAMEWORKS {
        let Some(text) = read(root, manifest) else {
            continue;
        };
        let text = text.to_lowercase();
        let signs = if manifest == "package.json" {
            "-_@/"
        } else {
            "-_"
        };
        let ends_word = |c: char| !c.is_alphanumeric() && !signs.contains(c);
        for name in frameworks {
            if !parts.contains(name) && text.split(ends_word).any(|word| word == *name) {
                parts.push(name);
            }
        }
    }
    parts.join(", ")
}

fn uses_ruff(root: &Path) -> bool {
    root.join("ruff.toml").exists()
        || read(root, "pyproject.toml").is_some_and(|text| text.contains("[tool.ruff"))
}

fn recipe(root: &Path, name: &str) -> Option<String> {
    let runners = [
        ("Makefile", "make"),
        ("makefile", "make"),
        ("justfile", "just"),
        ("Justfile", "just"),
    ];
    let is_rule = |line: &str| {
        let rest = line.strip_prefix(name).unwrap_or_default().trim_start();
        rest.starts_with(':') && !rest.starts_with(":=")
    };
    for (file, runner) in runners {
        if read(root, file).is_some_and(|text| text.lines().any(is_rule)) {
            return Some(format!("{runner} {name}"));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn test_command(files: &[(&str, &str)]) -> Option<String> {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in files {
            files::replace(&root.path().join(name), text.as_bytes()).unwrap();
        }
        commands(root.path()).remove("test")
    }

    #[test]
    fn the_projects_own_files_name_the_test_command() {
        let scripts = "\u{feff}{\"scripts\": {\"test\": \"vitest\"}}";
        assert_eq!(test_command(&[("Cargo.toml", "")]).unwrap(), "cargo test");
        assert_eq!(
            test_command(&[("package.json", scripts), ("pnpm-lock.yaml", "")]).unwrap(),
            "pnpm test"
        );
        assert_eq!(
            test_command(&[("Makefile", "all:\r\ntest : all\r\n")]).unwrap(),
            "make test"
        );
    }

    #[test]
    fn each_toolchain_gives_its_stack_and_commands() {
        let manifest = r#"{"scripts": {"test": "x", "lint": "x", "bench": "x"}, "dependencies": {"react": "1", "next-tick": "1"}}"#;
        let projects: [(&[(&str, &str)], &str); 6] = [
            (
                &[
                    ("package.json", manifest),
                    ("tsconfig.json", ""),
                    ("bun.lock", ""),
                ],
                "TypeScript, react: bun run bench; bun run lint; bun run test",
            ),
            (
                &[(
                    "pyproject.toml",
                    "dependencies = [\"FastAPI>=1\"]\n[tool.ruff]",
                )],
                "Python, fastapi: ruff check; pytest",
            ),
            (
                &[("go.mod", "require github.com/gin-gonic/gin v1")],
                "Go, gin: go test -bench=. ./...; go vet ./...; go test ./...",
            ),
            (&[("pom.xml", "")], "Java: mvn test"),
            (
                &[("App.csproj", "")],
                "C#, .NET: dotnet format --verify-no-changes; dotnet test",
            ),
            (
                &[("justfile", "bench:\ntest:\n")],
                ": just bench; just test",
            ),
        ];
        for (files, expected) in projects {
            let root = tempfile::tempdir().unwrap();
            for (name, text) in files {
                std::fs::write(root.path().join(name), text).unwrap();
            }
            assert_eq!(
                format!(
                    "{}: {}",
                    stack(root.path()),
                    commands(root.path())
                        .into_values()
                        .collect::<Vec<_>>()
                        .join("; ")
                ),
                expected
            );
        }
    }

    #[test]
    fn python_is_tested_in_its_own_environment_with_its_own_runner() {
        let unittest = "import unittest\nclass A(unittest.TestCase): ...";
        let projects: [(&[(&str, &str)], &str); 5] = [
            (&[("test_a.py", unittest)], "python3 -m unittest"),
            (
                &[("tests/test_a.py", unittest), (".venv/bin/python3", "")],
                ".venv/bin/python3 -m unittest discover -s tests",
            ),
            (
                &[
                    ("tests/test_a.py", "def test_a(): ..."),
                    ("venv/bin/pytest", ""),
                ],
                "venv/bin/pytest",
            ),
            (
                &[("pytest.ini", ""), (".venv/bin/python", "")],
                ".venv/bin/python -m pytest",
            ),
            (
                &[("manage.py", "import django"), ("poetry.lock", "")],
                "poetry run python manage.py test",
            ),
        ];
        for (files, expected) in projects {
            assert_eq!(test_command(files).unwrap(), expected);
        }
    }

    #[test]
    fn a_workspace_is_built_first_only_if_its_tests_would_import_an_old_build() {
        let mut files = vec![
            (
                "package.json",
                r#"{"workspaces": ["p/*"], "scripts": {"build": "tsc -b"}}"#,
            ),
            ("p/a/package.json", r#"{"name": "a", "main": "dist/a.js"}"#),
            (
                "p/b/package.json",
                r#"{"dependencies": {"a": "*"}, "scripts": {"test": "vitest"}}"#,
            ),
            ("p/a/dist/a.js", ""),
        ];
        let tests = "npm test --workspaces --if-present";
        assert_eq!(
            test_command(&files).unwrap(),
            format!("npm run build && {tests}")
        );
        files.push(("vitest.config.ts", "alias: {}"));
        assert_eq!(test_command(&files).unwrap(), tests);
    }

    #[test]
    fn placeholders_are_not_commands() {
        assert_eq!(
            test_command(&[(
                "package.json",
                r#"{"scripts": {"test": "echo no test specified"}}"#
            )]),
            None
        );
        assert_eq!(test_command(&[("Makefile", "test := 1\ntests:\n")]), None);
    }
}
