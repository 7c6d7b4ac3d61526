//! What decides which tests run, as each file says it.
//!
//! Each reader turns a file into named settings, and one that differs afterwards is a weakening.

mod cargo;
mod common;
mod java;
mod javascript;
mod make;
mod python;

use super::names::file_name;
use super::weakening::{Harm, Weakening};
use common::Settings;
use std::collections::BTreeSet;

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Package,
    Npmrc,
    RunnerConfig,
    Recipes,
    PytestIni,
    PytestToml,
    Conftest,
    CargoManifest,
    CargoConfig,
    JavaBuild,
}

impl Format {
    fn of(path: &str) -> Option<Self> {
        const RUNNER_CONFIGS: [&str; 5] = [
            "jest.config.",
            "vitest.config.",
            "vitest.workspace.",
            "vite.config.",
            ".mocharc.",
        ];
        let format = match file_name(path) {
            "package.json" => Self::Package,
            ".npmrc" => Self::Npmrc,
            "Makefile" | "makefile" | "GNUmakefile" | "justfile" | "Justfile" | ".justfile" => {
                Self::Recipes
            }
            "pytest.ini" | ".pytest.ini" | "tox.ini" | "setup.cfg" => Self::PytestIni,
            "pyproject.toml" | "pytest.toml" | ".pytest.toml" => Self::PytestToml,
            "conftest.py" | "sitecustomize.py" => Self::Conftest,
            "Cargo.toml" => Self::CargoManifest,
            "nextest.toml" => Self::CargoConfig,
            "config.toml" | "config" if path.contains(".cargo/") => Self::CargoConfig,
            "pom.xml" | "build.gradle" | "build.gradle.kts" | "maven.config" => Self::JavaBuild,
            name if RUNNER_CONFIGS.iter().any(|start| name.starts_with(start)) => {
                Self::RunnerConfig
            }
            _ => return None,
        };
        Some(format)
    }

    fn read(self, text: &str, command: &str) -> Settings {
        match self {
            Self::Package => javascript::package(text, command),
            Self::Npmrc => javascript::npmrc(text),
            Self::RunnerConfig => javascript::runner_config(text),
            Self::Recipes => make::recipes(text, command),
            Self::PytestIni => python::pytest_ini(text),
            Self::PytestToml => python::pytest_toml(text),
            Self::Conftest => python::conftest(text),
            Self::CargoManifest => cargo::manifest(text),
            Self::CargoConfig => cargo::config(text),
            Self::JavaBuild => java::build(text),
        }
    }
}

pub fn is_settings(path: &str) -> bool {
    Format::of(path).is_some()
}

/// `command` is the test command. A file that is absent is given as empty.
pub fn compare(path: &str, old: &str, new: &str, command: &str) -> Vec<Weakening> {
    let Some(format) = Format::of(path) else {
        return Vec::new();
    };
    // A new package below the root brings its own settings.
    let is_manifest =
        ["package.json", "Cargo.toml", "pyproject.toml", "pom.xml"].contains(&file_name(path));
    if is_manifest && old.is_empty() && path.contains('/') {
        return Vec::new();
    }
    let before = format.read(old, command);
    let after = format.read(new, command);
    let is_recipe = |setting: &str| format == Format::Recipes && make::is_recipe(setting);
    let names: BTreeSet<&String> = before.keys().chain(after.keys()).collect();
    let mut found = Vec::new();
    for name in names {
        let is_harmless = match (before.get(name), after.get(name)) {
            (was, is) if was == is => true,
            // A script that did not exist ran no tests.
            (None, _) if name.starts_with("scripts.test") => true,
            (_, Some(_)) if name.starts_with("members ") => true,
            (None, Some(is)) => {
                is_recipe(is) && !old.is_empty() && !make::is_entry_point(name, command)
            }
            (Some(was), Some(is)) if is_recipe(is) => make::extends(was, is),
            (Some(was), Some(is)) => make::lists_more_files(was, is),
            (_, None) => false,
        };
        if !is_harmless {
            let line = changed_line(name, old, new);
            let now = after.get(name).map_or("", String::as_str);
            found.push(Weakening::new(Harm::Setting, path, line, name, now));
        }
    }
    found
}

/// The first line of `new` that `old` lacks, from where the setting is named.
fn changed_line(name: &str, old: &str, new: &str) -> usize {
    let word = name.rsplit(['.', ' ']).next().unwrap_or(name);
    let old_lines: BTreeSet<&str> = old.lines().collect();
    let named_at = new
        .lines()
        .position(|line| line.contains(word))
        .unwrap_or(0);
    let further = new
        .lines()
        .skip(named_at)
        .position(|line| !old_lines.contains(line))
        .unwrap_or(0);
    named_at + further + 1
}
