//! A tool call in terms that belong to no agent, and how it is read from a call's arguments.

use crate::base::text;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::time::Duration;

/// The names that agents give to an argument that holds a file, and to a working folder.
const FILE_KEYS: [&str; 6] = [
    "path",
    "filePath",
    "filepath",
    "file_path",
    "absolute_path",
    "notebook_path",
];
const FOLDER_KEYS: [&str; 4] = ["dir_path", "cwd", "workdir", "directory"];
const PATTERN_KEYS: [&str; 2] = ["pattern", "query"];

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolKind {
    Read,
    Edit,
    Execute,
    #[default]
    Other,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolStatus {
    #[default]
    Running,
    Done,
    Failed,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolCall {
    pub id: String,
    pub kind: ToolKind,
    /// The tool's name, or the agent's own words for the call.
    pub title: String,
    /// Every file or folder that the call names, its working folder included.
    pub paths: Vec<String>,
    /// The tool's own name, where the agent gives it.
    pub tool: String,
    pub command: Option<String>,
    /// Where the command runs, if not in the project's root.
    pub folder: Option<String>,
    pub status: ToolStatus,
    pub output: String,
    /// The change that an edit proposes, as a unified diff.
    pub diff: Option<String>,
    /// For each hunk of an edit that was made, its first line in the file, where that is known.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hunk_lines: Vec<Option<usize>>,
    /// What a search looks for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pattern: Option<String>,
    /// In milliseconds since the Unix epoch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub began_at: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended_at: Option<u64>,
    /// The arguments of a call that has no command and no diff to show.
    pub arguments: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub deletes: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub wants_no_sandbox: bool,
    /// For a call of one of devdeck's own two tools, what it is for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capability: Option<String>,
    /// For the operation inside such a call. No agent can set it.
    #[serde(skip)]
    pub nature: Option<Nature>,
}

/// What an operation of a capability amounts to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Nature {
    Looks,
    /// It reads what the user alone can see.
    Private,
    /// It changes nothing but what the work costs.
    Spends,
    /// Ordinary work.
    Changes,
    Acts,
}

impl ToolCall {
    pub fn running(command: &str) -> Self {
        Self {
            kind: ToolKind::Execute,
            command: Some(command.to_owned()),
            ..Self::default()
        }
    }

    /// Takes the command and the paths from a call's arguments, under the names that agents use.
    pub(super) fn read_arguments(&mut self, arguments: &Value) {
        let named = |key: &&str| arguments[*key].as_str();
        if let Some(folder) = FOLDER_KEYS.iter().find_map(named) {
            self.folder = Some(folder.to_owned());
        }
        for path in FILE_KEYS.iter().chain(&FOLDER_KEYS).filter_map(named) {
            self.add_path(path);
        }
        // A file search can leave the project by its pattern alone. A text search's pattern is no
        // path.
        let lists_files = ["glob", "find"]
            .iter()
            .any(|name| self.tool.eq_ignore_ascii_case(name));
        if lists_files
            && let Some(pattern) = arguments["pattern"].as_str()
            && (pattern.starts_with(['/', '~']) || pattern.contains(".."))
        {
            self.add_path(pattern);
        }
        if self.kind == ToolKind::Read
            && let Some(pattern) = PATTERN_KEYS.iter().find_map(named)
            && !pattern.is_empty()
        {
            self.pattern = Some(pattern.to_owned());
        }
        self.wants_no_sandbox |= arguments["no_sandbox"] == true;
        match &arguments["command"] {
            Value::String(command) => self.command = Some(command.clone()),
            Value::Array(words) => self.command = Some(command_line(words)),
            _ => {}
        }
        if arguments
            .as_object()
            .is_some_and(|arguments| !arguments.is_empty())
        {
            self.arguments = Some(format!("{arguments:#}"));
        }
    }

    /// The tool's own name, or else the agent's words for the call.
    pub fn name(&self) -> &str {
        if self.tool.is_empty() {
            &self.title
        } else {
            &self.tool
        }
    }

    /// Each agent joins the server's name and the tool's in a way of its own.
    pub(super) fn recognise_capability(&mut self) {
        let name = self.name().to_lowercase();
        let is_filler = |word: &&str| ["", "mcp", "server", "tool", "devdeck"].contains(word);
        let words: Vec<&str> = name
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !is_filler(word))
            .collect();
        let tool = words.join("_");
        let is_ours = name.contains("devdeck") || name == tool;
        if is_ours
            && self.kind == ToolKind::Other
            && matches!(words[..], ["load" | "call", "capability"])
        {
            self.capability = Some(self.purpose(&tool));
        } else if self.status == ToolStatus::Running {
            self.capability = None;
        }
    }

    /// `call_capability notes attention_add`, as far as the arguments have come.
    fn purpose(&self, tool: &str) -> String {
        let mut purpose = tool.to_owned();
        if let Some(text) = &self.arguments
            && let Ok(arguments) = serde_json::from_str::<Value>(text)
        {
            for key in ["capability", "operation"] {
                if let Some(word) = arguments[key].as_str() {
                    purpose = format!("{purpose} {word}");
                }
            }
        }
        purpose
    }

    pub(super) fn add_path(&mut self, path: &str) {
        if !path.is_empty() && !self.paths.iter().any(|known| known == path) {
            self.paths.push(path.to_owned());
        }
    }

    pub(super) fn add_edit(&mut self, old: &str, new: &str) {
        // A passage ends wherever the agent stopped quoting, which is no change to its last line.
        let is_passage = !old.ends_with('\n') && !new.ends_with('\n');
        let [old, new] = [old, new].map(|text| {
            let end = if is_passage && !text.is_empty() {
                "\n"
            } else {
                ""
            };
            format!("{text}{end}")
        });
        let diff = similar::TextDiff::configure()
            .timeout(Duration::from_millis(200))
            .diff_lines(&old, &new);
        let text = diff.unified_diff().missing_newline_hint(false).to_string();
        self.diff.get_or_insert_default().push_str(&text);
    }

    /// How much a finished search has found. Agents count it in their first line, say that there
    /// is nothing, or list one match in each line. Gemini tells only its model.
    pub fn match_count(&self) -> Option<usize> {
        let first = self.output.lines().next()?;
        if let Some(rest) = first.strip_prefix("Found ")
            && let Some(Ok(count)) = rest.split(' ').next().map(str::parse)
        {
            return Some(count);
        }
        Some(self.matches().count())
    }

    /// The lines of a search's output, without the agent's own remarks.
    pub fn matches(&self) -> impl Iterator<Item = &str> {
        const REMARKS: [&str; 5] = ["[", "Found ", "No matches", "No files", "---"];
        self.output.lines().filter(|line| {
            !line.trim().is_empty() && !REMARKS.iter().any(|start| line.starts_with(start))
        })
    }

    /// `bash cargo test`, `edit src/lib.rs`.
    pub fn summary(&self) -> String {
        if let Some(purpose) = &self.capability {
            return purpose.clone();
        }
        let plain_name =
            !self.title.is_empty() && self.title.chars().all(|c| c.is_alphanumeric() || c == '_');
        let usual = |name: &'static str| {
            if plain_name {
                self.title.to_lowercase()
            } else {
                name.to_owned()
            }
        };
        match (self.kind, &self.command, self.paths.first()) {
            (ToolKind::Execute, Some(command), _) => format!("bash {command}"),
            (ToolKind::Edit, _, Some(path)) => format!("{} {path}", usual("edit")),
            (ToolKind::Read, _, Some(path)) => format!("{} {path}", usual("read")),
            _ if self.title.is_empty() => text::headline(&self.output, 80),
            _ if self
                .title
                .to_lowercase()
                .starts_with(&self.tool.to_lowercase()) =>
            {
                self.title.clone()
            }
            _ => format!("{} {}", self.tool, self.title),
        }
    }
}

/// A command that came as a list of words, as one would type it.
fn command_line(words: &[Value]) -> String {
    const SHELLS: [&str; 6] = ["sh", "bash", "zsh", "/bin/sh", "/bin/bash", "/bin/zsh"];
    let words: Vec<&str> = words.iter().filter_map(Value::as_str).collect();
    match words[..] {
        [shell, "-c" | "-lc", script] if SHELLS.contains(&shell) => script.to_owned(),
        _ => words.into_iter().map(quoted).collect::<Vec<_>>().join(" "),
    }
}

fn quoted(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_./=".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', "'\\''"))
    }
}
