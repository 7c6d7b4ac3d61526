//! Which files of the work tree are secrets, by their names or by how they begin.

use crate::base::secret_files::is_secret;
use crate::base::secret_text::{
    AGE_KEY, begins_key, holds_token, looks_made_up, secret_values, sets_password,
};
use std::fs::File;
use std::io::Read;
use std::path::Path;

const SETTINGS_ENDINGS: [&str; 13] = [
    "json",
    "yml",
    "yaml",
    "toml",
    "ini",
    "cfg",
    "conf",
    "properties",
    "txt",
    "bak",
    "backup",
    "old",
    "prod",
];
const COPY_ENDINGS: [&str; 11] = [
    "bak",
    "backup",
    "old",
    "orig",
    "save",
    "copy",
    "txt",
    "prod",
    "production",
    "staging",
    "dev",
];
/// A token there is a made-up one.
const TEST_FOLDERS: [&str; 7] = [
    "test",
    "tests",
    "spec",
    "fixtures",
    "testdata",
    "__tests__",
    "__fixtures__",
];

pub fn is_secret_path(path: &Path) -> bool {
    let is_named = path
        .file_name()
        .is_some_and(|name| is_secret(&name.to_string_lossy()));
    is_named
        || path
            .iter()
            .any(|folder| folder == ".ssh" || folder == ".aws")
}

/// People put keys for their agents and MCP servers into these.
pub fn is_agents_settings(path: &Path) -> bool {
    const NAMES: [&str; 10] = [
        ".aider.conf.yml",
        ".claude/settings.json",
        ".claude/settings.local.json",
        ".codex/config.toml",
        ".cursor/mcp.json",
        ".gemini/settings.json",
        ".mcp.json",
        ".qwen/settings.json",
        ".vscode/mcp.json",
        "opencode.json",
    ];
    NAMES.iter().any(|name| path.ends_with(name))
}

/// By its name, or because it is a private key, a file of settings with a key or a token, or a
/// copy of `.env` with a password.
pub fn is_secret_file(root: &Path, path: &Path) -> bool {
    let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
    let has_settings = SETTINGS_ENDINGS.iter().any(|it| ending == *it);
    let is_fixture = path
        .iter()
        .any(|part| TEST_FOLDERS.iter().any(|it| part == *it));
    let holds_password = || {
        let start = start_of(&root.join(path), 4096);
        // A script fetches its passwords, as in `$(pass show db)`.
        let is_real = |value: &String| !looks_made_up(value) && !value.starts_with(['$', '`']);
        !start.starts_with("#!")
            && !start.contains("$(")
            && secret_values(&start).iter().any(is_real)
    };
    let holds_secret = || {
        let start = start_of(&root.join(path), if has_settings { 4096 } else { 256 });
        if has_settings {
            let holds = if is_fixture { begins_key } else { holds_token };
            start.lines().any(holds) || is_saved_login(path, &start)
        } else {
            // `age-keygen` writes two lines of comment first.
            let mut lines = start.lines().skip_while(|line| line.starts_with("# "));
            let first = lines.next().unwrap_or_default();
            (first.starts_with('-') && begins_key(first)) || first.starts_with(AGE_KEY)
        }
    };
    is_secret_path(path)
        || holds_secret()
        || (is_agents_settings(path)
            && start_of(&root.join(path), 65_536)
                .lines()
                .any(sets_password))
        || (!is_fixture && may_be_copy_of_env(path) && holds_password())
}

/// As `env.backup`, `env.1` and `.flaskenv` may be, and `env.py` and `env.example` may not.
fn may_be_copy_of_env(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let name = name.to_lowercase();
    let name = name.trim_start_matches('.');
    let (stem, ending) = name.rsplit_once('.').unwrap_or((name, ""));
    let is_numbered = ending.contains(|c: char| c.is_ascii_digit());
    let is_sample = ["example", "sample", "template"]
        .iter()
        .any(|it| stem.contains(it));
    stem.contains("env")
        && !is_sample
        && (ending.is_empty() || is_numbered || COPY_ENDINGS.contains(&ending))
}

/// Empty for what is no readable file.
fn start_of(file: &Path, length: u64) -> String {
    let mut start = Vec::new();
    // Opening a pipe could wait for ever.
    let is_read = file.symlink_metadata().is_ok_and(|meta| meta.is_file())
        && File::open(file).is_ok_and(|file| file.take(length).read_to_end(&mut start).is_ok());
    String::from_utf8_lossy(if is_read { &start } else { &[] }).into_owned()
}

/// As Composer and OAuth libraries write them. Translations and fixtures have these names too.
fn is_saved_login(path: &Path, start: &str) -> bool {
    let has_key = |keys: &[&str]| keys.iter().any(|key| start.contains(&format!("\"{key}\"")));
    if path.ends_with("auth.json") {
        has_key(&[
            "http-basic",
            "github-oauth",
            "gitlab-token",
            "bearer",
            "refresh_token",
        ])
    } else {
        path.ends_with("token.json") && has_key(&["refresh_token"])
    }
}
