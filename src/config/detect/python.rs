//! The test command of a Python project, in the project's own environment.

use super::manifest::read;
use crate::config::assets::files_under;
use std::path::{Path, PathBuf};

/// Only a Python project has one of these.
const MANIFESTS: [&str; 5] = [
    "uv.lock",
    "poetry.lock",
    "pytest.ini",
    "pyproject.toml",
    "setup.py",
];
const MAY_NAME_PYTEST: [&str; 10] = [
    "uv.lock",
    "poetry.lock",
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "tox.ini",
    "Pipfile",
    "requirements.txt",
    "requirements-dev.txt",
    "requirements-test.txt",
];

/// For a project that says that it is one. One that only keeps a tool's settings in a
/// `pyproject.toml` beside its `package.json` is none.
pub fn declared(root: &Path) -> Option<String> {
    let is_declared = MANIFESTS.iter().any(|file| root.join(file).is_file());
    let is_other =
        || root.join("package.json").exists() && !names_pytest(root) && test_folder(root).is_none();
    (is_declared && !is_other()).then(|| command(root))
}

/// For one that only has tests to show for it.
pub fn by_its_files(root: &Path) -> Option<String> {
    (test_folder(root).is_some() || is_django(root)).then(|| command(root))
}

fn is_django(root: &Path) -> bool {
    read(root, "manage.py").is_some_and(|text| text.contains("django"))
}

fn test_files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    files_under(folder, 0).into_iter().filter(|file| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        (name.starts_with("test") && name.ends_with(".py")) || name.ends_with("_test.py")
    })
}

fn test_folder(root: &Path) -> Option<&'static str> {
    ["tests", "test", "."]
        .into_iter()
        .find(|folder| test_files(&root.join(folder)).next().is_some())
}

fn names_pytest(root: &Path) -> bool {
    ["pytest.ini", "conftest.py", "tests/conftest.py"]
        .iter()
        .any(|file| root.join(file).exists())
        || MAY_NAME_PYTEST
            .iter()
            .any(|file| read(root, file).is_some_and(|text| text.contains("pytest")))
}

/// The folder of the tests, if all of a sample are written for unittest alone.
fn unittest_folder(root: &Path) -> Option<&'static str> {
    let folder = test_folder(root)?;
    let is_unittest = |file: PathBuf| {
        let is_found = file
            .file_name()
            .is_some_and(|name| name.as_encoded_bytes().starts_with(b"test"));
        let text = read(root, &file.to_string_lossy()).unwrap_or_default();
        is_found
            && text.contains("unittest")
            && !text.contains("pytest")
            && !text.contains("\ndef test")
    };
    test_files(&root.join(folder))
        .take(20)
        .all(is_unittest)
        .then_some(folder)
}

fn command(root: &Path) -> String {
    let environment = [".venv", "venv"]
        .into_iter()
        .find(|folder| root.join(folder).join("bin").is_dir());
    let has_own = |program: &str| {
        environment.filter(|folder| root.join(folder).join("bin").join(program).exists())
    };
    let manager = [("uv.lock", "uv"), ("poetry.lock", "poetry")]
        .into_iter()
        .find(|(lock, _)| root.join(lock).exists());
    let start = |program: &str| match (manager, has_own(program)) {
        (Some((_, manager)), own) if own.is_none() || which::which(manager).is_ok() => {
            format!("{manager} run {}", program.trim_end_matches('3'))
        }
        (_, Some(folder)) => format!("{folder}/bin/{program}"),
        // A pytest from elsewhere would lack the project's packages.
        _ => match has_own("python") {
            Some(folder) if program == "pytest" => format!("{folder}/bin/python -m pytest"),
            _ => program.to_owned(),
        },
    };
    if names_pytest(root) || has_own("pytest").is_some() {
        return start("pytest");
    }
    match unittest_folder(root) {
        _ if is_django(root) => format!("{} manage.py test", start("python3")),
        Some(folder) if folder == "." || root.join(folder).join("__init__.py").exists() => {
            format!("{} -m unittest", start("python3"))
        }
        Some(folder) => format!("{} -m unittest discover -s {folder}", start("python3")),
        None => start("pytest"),
    }
}
