//! `grep` and `glob`, by way of git, which follows no link and skips ignored files.

use super::capture::{Captured, Ending, capture};
use super::context::Context;
use super::spec::tool_spec;
use crate::provider::ToolSpec;
use serde::Deserialize;
use serde_json::json;
use std::path::{Path, PathBuf};
use std::time::Duration;

const TIME_LIMIT: Duration = Duration::from_secs(60);

#[derive(Deserialize)]
pub struct Grep {
    pub pattern: String,
    #[serde(default)]
    pub path: String,
    #[serde(default)]
    glob: String,
    #[serde(default)]
    ignore_case: bool,
}

#[derive(Deserialize)]
pub struct Glob {
    pub pattern: String,
    #[serde(default)]
    pub path: String,
}

pub fn grep_spec() -> ToolSpec {
    let properties = json!({
        "pattern": {"type": "string", "description": "A POSIX extended regular expression"},
        "path": {"type": "string", "description": "A file or folder; the project unless given"},
        "glob": {"type": "string", "description": "Only files such as *.py"},
        "ignore_case": {"type": "boolean"},
    });
    tool_spec(
        "grep",
        "Search the text of files. Gives FILE:LINE:TEXT. It skips ignored files and untracked secrets.",
        &["pattern"],
        properties,
    )
}

pub fn glob_spec() -> ToolSpec {
    let properties = json!({
        "pattern": {"type": "string", "description": "Such as *.py, or src/**/*.{ts,tsx}"},
        "path": {"type": "string", "description": "A folder; the project unless given"},
    });
    tool_spec(
        "glob",
        "Find files by name, at any depth.",
        &["pattern"],
        properties,
    )
}

/// Models write `\d` and `(?:` whatever they are told, and POSIX reads those otherwise.
fn as_posix(pattern: &str) -> String {
    let mut posix = String::new();
    let mut is_in_set = false;
    let mut chars = pattern.chars();
    while let Some(c) = chars.next() {
        if c != '\\' {
            posix.push(c);
            is_in_set = c == '[' || (is_in_set && c != ']');
            if c == '('
                && !is_in_set
                && let Some(rest) = chars.as_str().strip_prefix("?:")
            {
                chars = rest.chars();
            }
            continue;
        }
        let class = match chars.next() {
            Some('d') => "0-9",
            Some('s') => "[:space:]",
            Some('w') => "[:alnum:]_",
            other => {
                posix.push(c);
                posix.extend(other);
                continue;
            }
        };
        posix += &if is_in_set {
            class.to_owned()
        } else {
            format!("[{class}]")
        };
    }
    posix
}

impl Grep {
    pub async fn run(self, context: &Context, overflow: &Path) -> Result<String, String> {
        let pattern = as_posix(&self.pattern);
        let flags = if self.ignore_case { "-nIEi" } else { "-nIE" };
        let arguments = [
            "grep",
            "--no-index",
            "--exclude-standard",
            flags,
            "-e",
            &pattern,
        ];
        git(
            context,
            &arguments,
            &self.path,
            &self.glob,
            SecretFiles::Skipped,
            overflow,
        )
        .await
    }
}

impl Glob {
    pub async fn run(self, context: &Context, overflow: &Path) -> Result<String, String> {
        let arguments = ["ls-files", "--cached", "--others", "--exclude-standard"];
        git(
            context,
            &arguments,
            &self.path,
            &self.pattern,
            SecretFiles::Listed,
            overflow,
        )
        .await
    }
}

/// The folder to run git in, and what to look at there. Inside the project, paths are shown from
/// its root.
fn scope<'a>(project: &'a Path, path: &'a Path) -> (&'a Path, &'a Path) {
    if let Ok(inside) = path.strip_prefix(project) {
        return (project, inside);
    }
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if path.is_file() => (folder, name.as_ref()),
        _ => (path, "".as_ref()),
    }
}

fn pathspecs(within: &Path, glob: &str) -> Vec<String> {
    let within = Path::new(".").join(within);
    let within = within.to_string_lossy();
    if glob.is_empty() {
        return vec![format!(":(literal){within}")];
    }
    let depth = if glob.contains('/') { "" } else { "**/" };
    let start = format!(":(glob){}/{depth}", glob::Pattern::escape(&within));
    // git knows no braces.
    let braces = glob
        .split_once('{')
        .and_then(|(head, rest)| Some((head, rest.split_once('}')?)));
    let (head, (choices, tail)) = braces.unwrap_or((glob, ("", "")));
    choices
        .split(',')
        .map(|choice| format!("{start}{head}{choice}{tail}"))
        .collect()
}

/// What a search of a folder does with untracked secret files. The guard asks about one that is named.
#[derive(PartialEq)]
enum SecretFiles {
    Listed,
    Skipped,
}

/// The pathspecs that leave them out, for a git that runs in `folder`.
fn without_secrets(context: &Context, folder: &Path) -> Result<Vec<String>, String> {
    let Some(repo) = &context.repo else {
        return Ok(Vec::new());
    };
    let secrets = repo.untracked_secrets().map_err(|it| it.to_string())?;
    let exclusion = |path: &PathBuf| {
        let file = repo.root.join(path);
        let inside = file.strip_prefix(folder).ok()?;
        Some(format!(":(exclude,literal){}", inside.display()))
    };
    Ok(secrets.iter().filter_map(exclusion).collect())
}

async fn git(
    context: &Context,
    arguments: &[&str],
    path: &str,
    glob: &str,
    secrets: SecretFiles,
    overflow: &Path,
) -> Result<String, String> {
    // The guard judges `path`, so the pattern must not lead anywhere else.
    if glob.starts_with(['/', '~']) || glob.contains("..") {
        return Err("Give the folder as `path`, and a file pattern that stays inside it.".into());
    }
    let full = context.folder.join(path);
    let kind = full
        .metadata()
        .map_err(|error| format!("Cannot search {path}: {error}."))?;
    if !kind.is_file() && !kind.is_dir() {
        return Err(format!("{path} is neither a file nor a folder."));
    }
    let (folder, within) = scope(&context.folder, &full);
    let words = [&["git", "-c", "core.quotePath=false"], arguments, &["--"]].concat();
    let mut launch = context.launch(words.into_iter().map(String::from).collect());
    launch
        .command
        .extend(pathspecs(within, if kind.is_dir() { glob } else { "" }));
    if secrets == SecretFiles::Skipped && kind.is_dir() {
        launch.command.extend(without_secrets(context, folder)?);
    }
    launch.folder = folder.to_owned();
    let Captured { ending, output } = capture(launch, TIME_LIMIT, overflow, &mut |_| {}).await?;
    match ending {
        Ending::Exited(_) if output.is_empty() => Ok("[Nothing matches.]".into()),
        Ending::Exited(exit) if exit.success() => Ok(output),
        _ => Err(format!("The search failed or took too long. {output}")),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_usual_classes_and_groups_become_posix() {
        assert_eq!(
            super::as_posix(r"(?:a|b)\(\d+[\w.]\\d"),
            r"(a|b)\([0-9]+[[:alnum:]_.]\\d"
        );
    }
}
