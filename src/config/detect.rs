//! The language, and the test, lint and benchmark commands, that a project's own files imply.

use super::Commands;
use super::assets::files_under;
use crate::sys::files::{self, MIB};
use std::path::Path;

const NAMES: [&str; 3] = ["test", "lint", "bench"];

/// A marker file, the language, and the commands of [`NAMES`] that come with it. The first match wins.
const TOOLCHAINS: [(&str, &str, [&str; 3]); 19] = [
    (
        "Cargo.toml",
        "Rust",
        ["cargo test", "cargo clippy", "cargo bench"],
    ),
    (
        "go.mod",
        "Go",
        ["go test ./...", "go vet ./...", "go test -bench=. ./..."],
    ),
    ("uv.lock", "Python", ["uv run pytest", "", ""]),
    ("poetry.lock", "Python", ["poetry run pytest", "", ""]),
    ("pytest.ini", "Python", ["pytest", "", ""]),
    ("pyproject.toml", "Python", ["pytest", "", ""]),
    ("setup.py", "Python", ["pytest", "", ""]),
    ("mvnw", "Java", ["./mvnw test", "", ""]),
    ("pom.xml", "Java", ["mvn test", "", ""]),
    ("gradlew", "Java", ["./gradlew test", "", ""]),
    ("build.gradle", "Java", ["gradle test", "", ""]),
    (
        "build.gradle.kts",
        "Kotlin or Java",
        ["gradle test", "", ""],
    ),
    ("*.sln", ".NET", DOTNET),
    ("*.slnx", ".NET", DOTNET),
    ("*.csproj", "C#, .NET", DOTNET),
    ("*.fsproj", "F#, .NET", DOTNET),
    ("tsconfig.json", "TypeScript", ["", "", ""]),
    ("package.json", "JavaScript", ["", "", ""]),
    ("requirements.txt", "Python", ["", "", ""]),
];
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

fn toolchain(root: &Path) -> Option<(&'static str, [&'static str; 3])> {
    let has = |marker: &str| match marker.strip_prefix("*.") {
        Some(wanted) => files_under(root, 0)
            .iter()
            .any(|file| file.extension().is_some_and(|own| own == wanted)),
        None => root.join(marker).is_file(),
    };
    TOOLCHAINS
        .iter()
        .find(|(marker, ..)| has(marker))
        .map(|(_, language, commands)| (*language, *commands))
}

pub fn commands(root: &Path) -> Commands {
    let usual = toolchain(root).map_or([""; 3], |(_, commands)| commands);
    let found = NAMES.into_iter().zip(usual).filter_map(|(name, usual)| {
        let usual = (!usual.is_empty()).then(|| usual.to_owned());
        let command = usual
            .or_else(|| node_script(root, name))
            .or_else(|| recipe(root, name))
            .or_else(|| ruff(root).filter(|_| name == "lint"))?;
        Some((name.to_owned(), command))
    });
    found.collect()
}

/// `TypeScript, react, vitest`.
pub fn stack(root: &Path) -> String {
    let mut parts: Vec<&str> = toolchain(root)
        .map(|(language, _)| language)
        .into_iter()
        .collect();
    for (manifest, frameworks) in FRAMEWORKS {
        let text = files::read_text(&root.join(manifest), MIB)
            .unwrap_or_default()
            .to_lowercase();
        let is_part = |c: char| {
            c.is_alphanumeric()
                || "-_".contains(c)
                || (manifest == "package.json" && "@/".contains(c))
        };
        let used = frameworks.iter().filter(|name| {
            !parts.contains(name) && text.split(|c| !is_part(c)).any(|word| word == **name)
        });
        parts.extend(used.collect::<Vec<_>>());
    }
    parts.join(", ")
}

fn ruff(root: &Path) -> Option<String> {
    let in_manifest = files::read_text(&root.join("pyproject.toml"), MIB)
        .is_ok_and(|text| text.contains("[tool.ruff"));
    (in_manifest || root.join("ruff.toml").exists()).then(|| "ruff check".to_owned())
}

fn node_script(root: &Path, name: &str) -> Option<String> {
    let manifest: serde_json::Value =
        serde_json::from_str(&files::read_text(&root.join("package.json"), MIB).ok()?).ok()?;
    // `npm init` writes a test script that only fails.
    manifest["scripts"][name]
        .as_str()
        .filter(|script| !script.contains("no test specified"))?;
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
    runners.iter().find_map(|(file, runner)| {
        let text = files::read_text(&root.join(file), MIB).ok()?;
        let mut rules = text
            .lines()
            .filter_map(|line| line.strip_prefix(name)?.trim_start().strip_prefix(':'));
        rules
            .any(|rest| !rest.starts_with('='))
            .then(|| format!("{runner} {name}"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn test_command(files: &[(&str, &str)]) -> Option<String> {
        let root = tempfile::tempdir().unwrap();
        files
            .iter()
            .for_each(|(name, text)| std::fs::write(root.path().join(name), text).unwrap());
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
            files
                .iter()
                .for_each(|(name, text)| std::fs::write(root.path().join(name), text).unwrap());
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
