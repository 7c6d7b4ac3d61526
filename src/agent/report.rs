//! What an agent tells us, in terms that belong to no protocol.

use crate::sys::files::MIB;
use crate::usage::Usage;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::time::Duration;
use tokio::sync::oneshot;

/// How much of a final message is kept in memory. It is the end that holds a verdict.
pub const REPLY_LIMIT: usize = 4 * MIB;

#[derive(Debug)]
pub enum Report {
    /// The id by which this conversation can be reopened.
    Opened(String),
    Identity(Identity),
    /// The answer to [`super::Session::configure`].
    Configured(Result<Identity, String>),
    Text(String),
    Thinking(String),
    /// The whole state of a call, each time it changes.
    Tool(ToolCall),
    /// The agent waits for `answer`. It closes the channel if it stops waiting.
    Permission {
        call: ToolCall,
        answer: oneshot::Sender<Decision>,
        carries_reason: bool,
    },
    /// More usage since the last such report.
    Used(Usage),
    Window(Window),
    /// One whole reply, from its first token to its last.
    Generated {
        tokens: u64,
        time: Duration,
    },
    FirstToken(Duration),
    Notice(String),
    /// The agent's own plan, whole, with whether each entry is complete.
    Plan(Vec<(String, bool)>),
    /// Whether the agent took a message in the middle of its turn.
    Steered {
        text: String,
        heard: bool,
    },
    Ended(Result<Reply, String>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Reply {
    /// The agent's last message.
    pub text: String,
    pub cancelled: bool,
}

/// What the agent says it runs with, which may not be what was asked for.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Identity {
    pub provider: Option<String>,
    pub model: Option<String>,
    pub thinking: Option<String>,
    pub compacts: bool,
    /// Those that it could switch to.
    pub models: Vec<String>,
}

impl Identity {
    /// `provider/model`, as far as it is known.
    pub fn full_model(&self) -> Option<String> {
        let model = self.model.clone()?;
        Some(
            self.provider
                .as_ref()
                .map_or_else(|| model.clone(), |provider| format!("{provider}/{model}")),
        )
    }
}

/// The model's context window, in tokens.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Window {
    pub used: Option<u64>,
    pub size: Option<u64>,
    /// No provider has counted `used` yet.
    pub estimated: bool,
    /// Estimates for the system prompt, the tools and the skills.
    pub opening: Option<[u64; 3]>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Decision {
    Allow(Confinement),
    /// The user has edited the command. Only an agent whose refusals carry a reason can take it.
    Instead(String, Confinement),
    Refuse(String),
}

/// Where a command of the built-in agent may write, beside temporary folders and caches.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Confinement {
    /// Anywhere: a person has approved it.
    #[default]
    None,
    Project,
    BuildOutput,
    ReadOnly,
}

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
        let named = |keys: &'static [&str]| keys.iter().filter_map(|key| arguments[key].as_str());
        let folders = || named(&["dir_path", "cwd", "workdir", "directory"]);
        self.folder = folders().next().map(String::from).or(self.folder.take());
        let files = named(&[
            "path",
            "filePath",
            "filepath",
            "file_path",
            "absolute_path",
            "notebook_path",
        ]);
        // A file search can leave the project by its pattern alone. A text search's pattern is no path.
        let lists_files = ["glob", "find"]
            .iter()
            .any(|name| self.tool.eq_ignore_ascii_case(name));
        let patterns = named(&["pattern"]).filter(|pattern| {
            lists_files && (pattern.starts_with(['/', '~']) || pattern.contains(".."))
        });
        files
            .chain(folders())
            .chain(patterns)
            .for_each(|path| self.add_path(path));
        self.wants_no_sandbox |= arguments["no_sandbox"] == true;
        match &arguments["command"] {
            Value::String(command) => self.command = Some(command.clone()),
            Value::Array(words) => {
                let words: Vec<&str> = words.iter().filter_map(Value::as_str).collect();
                self.command = Some(match words[..] {
                    [
                        "sh" | "bash" | "zsh" | "/bin/sh" | "/bin/bash" | "/bin/zsh",
                        "-c" | "-lc",
                        script,
                    ] => script.to_owned(),
                    _ => {
                        let is_plain = |word: &str| {
                            word.chars()
                                .all(|c| c.is_alphanumeric() || "-_./=".contains(c))
                                && !word.is_empty()
                        };
                        let quote = |word: &&str| {
                            if is_plain(word) {
                                (*word).to_owned()
                            } else {
                                format!("'{}'", word.replace('\'', "'\\''"))
                            }
                        };
                        words.iter().map(quote).collect::<Vec<_>>().join(" ")
                    }
                });
            }
            _ => {}
        }
        if arguments
            .as_object()
            .is_some_and(|arguments| !arguments.is_empty())
        {
            self.arguments = Some(format!("{arguments:#}"));
        }
    }

    /// Each agent joins the server's name and the tool's in a way of its own.
    pub(super) fn recognise_capability(&mut self) {
        let name = if self.tool.is_empty() {
            &self.title
        } else {
            &self.tool
        }
        .to_lowercase();
        let is_filler = |word: &&str| ["", "mcp", "server", "tool", "devdeck"].contains(word);
        let words: Vec<&str> = name
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !is_filler(word))
            .collect();
        let is_ours = name.contains("devdeck") || name == words.join("_");
        let arguments = |text: &String| serde_json::from_str::<Value>(text).ok();
        if let (["load" | "call", "capability"], true, ToolKind::Other) =
            (&words[..], is_ours, self.kind)
        {
            let arguments = self
                .arguments
                .as_ref()
                .and_then(arguments)
                .unwrap_or_default();
            let named = ["capability", "operation"]
                .into_iter()
                .filter_map(|key| arguments[key].as_str());
            self.capability = Some(
                [words.join("_").as_str()]
                    .into_iter()
                    .chain(named)
                    .collect::<Vec<_>>()
                    .join(" "),
            );
        } else if self.status == ToolStatus::Running {
            self.capability = None;
        }
    }

    pub(super) fn add_path(&mut self, path: &str) {
        if !path.is_empty() && !self.paths.iter().any(|known| known == path) {
            self.paths.push(path.to_owned());
        }
    }

    pub(super) fn add_edit(&mut self, old: &str, new: &str) {
        let diff = similar::TextDiff::configure()
            .timeout(Duration::from_millis(200))
            .diff_lines(old, new);
        let text = diff.unified_diff().missing_newline_hint(false).to_string();
        self.diff.get_or_insert_default().push_str(&text);
    }

    /// `bash cargo test`, `edit src/lib.rs`.
    pub fn summary(&self) -> String {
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
            _ if let Some(purpose) = &self.capability => purpose.clone(),
            (ToolKind::Execute, Some(command), _) => format!("bash {command}"),
            (ToolKind::Edit, _, Some(path)) => format!("{} {path}", usual("edit")),
            (ToolKind::Read, _, Some(path)) => format!("{} {path}", usual("read")),
            _ if self.title.is_empty() => crate::text::headline(&self.output, 80),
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
