//! The agent's tools. An `Err` from any of them is text for the model, and the turn goes on.

mod edit;
mod mcp;
mod read;
mod shell;
mod writable;

use crate::config::{Settings, Shell};
use crate::provider::{Call, Image, ToolSpec};
use crate::sys::Secrets;
use crate::sys::process::Launch;
use crate::text;
use agent_client_protocol::v1::schema as acp;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

/// The most that one call gives the model.
const OUTPUT_BYTES: usize = 50_000;
const OUTPUT_LINES: usize = 2000;

type Output = Result<(String, Vec<Image>), String>;
/// Is shown a running command's output so far.
type Show<'a> = &'a mut (dyn FnMut(&str) + Send);

pub enum Tool {
    Read(read::Read),
    Write(edit::Write),
    Edit(edit::Edit),
    Shell(shell::Command),
    Mcp(String, Value),
}

/// What devdeck adds to its yes. Another client's is a person's, and confines nothing.
#[derive(Default, serde::Deserialize)]
#[serde(default)]
pub struct Permit {
    sandbox: crate::agent::Confinement,
    /// In place of the model's.
    command: Option<String>,
}

pub struct Tools {
    pub folder: PathBuf,
    pub secrets: Secrets,
    /// The variables that hold keys. Commands do not get them.
    key_variables: Vec<String>,
    shell: Shell,
    servers: mcp::Servers,
}

fn spec(name: &str, description: &str, required: &[&str], properties: Value) -> ToolSpec {
    ToolSpec {
        name: name.into(),
        description: description.into(),
        schema: json!({"type": "object", "properties": properties, "required": required}),
    }
}

impl Tools {
    pub async fn start(
        settings: &Settings,
        folder: &Path,
        servers: Vec<acp::McpServer>,
        notices: &mut Vec<String>,
    ) -> Self {
        let (secrets, key_variables, none) = Default::default();
        let mut tools = Self {
            folder: folder.to_owned(),
            secrets,
            key_variables,
            shell: settings.shell,
            servers: none,
        };
        tools.learn(settings);
        tools.servers = mcp::Servers::start(servers, &tools.launch(Vec::new()), notices).await;
        tools
    }

    pub fn learn(&mut self, settings: &Settings) {
        self.secrets = settings.secrets();
        self.key_variables = settings
            .providers
            .values()
            .filter_map(|provider| provider.api_key_env.clone())
            .collect();
    }

    fn launch(&self, command: Vec<String>) -> Launch {
        Launch {
            command,
            folder: self.folder.clone(),
            secrets: self.secrets.clone(),
            unset: self.key_variables.clone(),
            ..Launch::default()
        }
    }

    pub fn specs(&self) -> Vec<ToolSpec> {
        let own = [
            read::spec(),
            edit::write_spec(),
            edit::edit_spec(),
            shell::spec(self.shell),
        ];
        own.into_iter().chain(self.servers.specs()).collect()
    }

    pub fn parse(&self, call: &Call) -> Result<Tool, String> {
        fn arguments<T: DeserializeOwned>(call: &Call) -> Result<T, String> {
            T::deserialize(&call.arguments)
                .map_err(|error| format!("The arguments do not fit this tool's schema: {error}."))
        }
        if !call.arguments.is_object() {
            let given = call
                .arguments
                .as_str()
                .map_or_else(|| call.arguments.to_string(), String::from);
            return Err(format!(
                "The arguments are not a valid JSON object. Make the call again. You gave: {}",
                text::head(&given, 500)
            ));
        }
        match call.name.as_str() {
            // As a plain name it would make a folder called `~`, which is dangerous to remove.
            "read" | "write" | "edit"
                if call.arguments["path"]
                    .as_str()
                    .is_some_and(|path| Path::new(path).starts_with("~")) =>
            {
                Err(
                    "`~` is not expanded. Give an absolute path, or one relative to the project."
                        .into(),
                )
            }
            "read" => arguments(call).map(Tool::Read),
            "write" => arguments(call).map(Tool::Write),
            "edit" => arguments(call).map(Tool::Edit),
            name if name == self.shell.name() => arguments(call).map(Tool::Shell),
            name if self.servers.has(name) => {
                Ok(Tool::Mcp(name.to_owned(), call.arguments.clone()))
            }
            name => {
                let known: Vec<String> = self.specs().into_iter().map(|spec| spec.name).collect();
                Err(format!(
                    "There is no tool `{}`. These are there: {}.",
                    text::head(name, 100),
                    known.join(", ")
                ))
            }
        }
    }

    /// The call as ACP shows it. It holds exactly what will be done, so that a client can judge it.
    /// `is_due` if it is about to run, so that the files are still as it finds them.
    pub fn describe(&self, call: &Call, id: &str, is_due: bool) -> Value {
        let on_file = |kind: &str, path: &str, input: Value| {
            let (title, full) = (format!("{} {path}", call.name), self.folder.join(path));
            json!({"kind": kind, "title": title, "locations": [{"path": full.to_string_lossy()}], "rawInput": input})
        };
        let changing = |path: &str, old: Option<String>, new: &str| {
            let mut shown = on_file("edit", path, json!({}));
            shown["content"] = json!([{"type": "diff", "path": shown["locations"][0]["path"], "oldText": old, "newText": new}]);
            shown
        };
        let mut shown = match self.parse(call) {
            Ok(Tool::Read(read)) => on_file("read", &read.path, json!({"pattern": read.pattern})),
            Ok(Tool::Write(write)) => {
                let old = is_due
                    .then(|| edit::current(&self.folder.join(&write.path)).ok())
                    .flatten();
                changing(
                    &write.path,
                    old.map(|old| self.secrets.hide(old.replace("\r\n", "\n"))),
                    &write.content,
                )
            }
            Ok(Tool::Edit(edit)) => changing(&edit.path, Some(edit.old_text), &edit.new_text),
            Ok(Tool::Shell(shell)) => {
                json!({"kind": "execute", "title": shell.command, "rawInput": {"command": shell.command, "no_sandbox": shell.no_sandbox}})
            }
            Ok(Tool::Mcp(..)) | Err(_) => {
                json!({"kind": "other", "title": call.name, "rawInput": call.arguments})
            }
        };
        (shown["toolCallId"], shown["name"], shown["status"]) =
            (id.into(), call.name.as_str().into(), "pending".into());
        shown
    }

    /// `overflow` is where output goes that is too long for the model.
    pub async fn run(&self, tool: Tool, permit: Permit, overflow: &Path, show: Show<'_>) -> Output {
        let plain = |text| (text, Vec::new());
        match tool {
            Tool::Read(read) => read.run(self, overflow).await,
            Tool::Write(write) => write.run(&self.folder).map(plain),
            Tool::Edit(edit) => edit.run(&self.folder).map(plain),
            Tool::Shell(command) => command.run(self, permit, overflow, show).await.map(plain),
            Tool::Mcp(name, arguments) => {
                self.servers
                    .call(&name, arguments, &self.secrets, overflow)
                    .await
            }
        }
    }
}
