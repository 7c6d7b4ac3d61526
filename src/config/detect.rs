//! The language, and the test, lint and benchmark commands, that a project's own files imply.

use super::Commands;
use super::assets::files_under;
use crate::sys::files::{self, MIB};
use std::path::Path;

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
    Toolchain::new("uv.lock", "Python", ["uv run pytest", "", ""]),
    Toolchain::new("poetry.lock", "Python", ["poetry run pytest", "", ""]),
    Toolchain::new("pytest.ini", "Python", ["pytest", "", ""]),
    Toolchain::new("pyproject.toml", "Python", ["pytest", "", ""]),
    Toolchain::new("setup.py", "Python", ["pytest", "", ""]),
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

/// A file that cannot be read implies nothing.
fn read(root: &Path, name: &str) -> Option<String> {
    files::read_text_if_possible(&root.join(name), MIB)
}

pub fn commands(root: &Path) -> Commands {
    let usual = Toolchain::of(root).map_or([""; 3], |toolchain| toolchain.commands);
    let mut commands = Commands::new();
    for (name, usual) in NAMES.into_iter().zip(usual) {
        if !usual.is_empty() {
            commands.insert(name.to_owned(), usual.to_owned());
        } else if let Some(command) = node_script(root, name).or_else(|| recipe(root, name)) {
            commands.insert(name.to_owned(), command);
        } else if name == "lint" && uses_ruff(root) {
            commands.insert(name.to_owned(), "ruff check".to_owned());
        }
    }
    commands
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

fn node_script(root: &Path, name: &str) -> Option<String> {
    let manifest: serde_json::Value = match serde_json::from_str(&read(root, "package.json")?) {
        Ok(manifest) => manifest,
        Err(error) => {
            tracing::debug!(%error, "package.json is not JSON, so it names no command");
            return None;
        }
    };
    // `npm init` writes a test script that only fails.
    if manifest["scripts"][name]
        .as_str()?
        .contains("no test specified")
    {
        return None;
    }
    let locks = [
        ("pnpm-lock.yaml", "pnpm"),
        ("yarn.lock", "yarn"),
        ("bun.lock", "bun"),
        ("bun.lockb", "bun"),
    ];
    let manager = locks
        .iter()
        .find(|(lock, _)| root.join(lock).exists())
        .map_or("npm", |(_, manager)| manager);
    Some(if name == "test" && manager != "bun" {
        format!("{manager} test")
    } else {
        format!("{manager} run {name}")
    })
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
            std::fs::write(root.path().join(name), text).unwrap();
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
