//! All the tools of a session: listing them, and reading, showing and running a call.

use super::context::Context;
use super::output::{Output, Show};
use super::seen::Seen;
use super::shell::Permit;
use super::{edit, jobs, mcp, read, search, shell};
use crate::base::text;
use crate::config::Settings;
use crate::provider::{Call, ToolSpec};
use agent_client_protocol::v1::schema as acp;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::path::Path;
use std::time::SystemTime;

pub enum Tool {
    Read(read::Read),
    Grep(search::Grep),
    Glob(search::Glob),
    Job(jobs::Look),
    Write(edit::Write),
    Edit(edit::Edit),
    Shell(shell::Command),
    Mcp(String, Value),
}

/// When a call that is being shown takes place.
#[derive(Clone, Copy, PartialEq)]
pub enum Timing {
    /// It is about to run, so the files are still as it will find them.
    Due,
    Past,
}

pub struct Tools {
    context: Context,
    servers: mcp::Servers,
    seen: Seen,
    jobs: jobs::Jobs,
}

fn arguments<T: DeserializeOwned>(call: &Call) -> Result<T, String> {
    T::deserialize(&call.arguments)
        .map_err(|error| format!("The arguments do not fit this tool's schema: {error}."))
}

impl Tools {
    pub async fn start(
        settings: &Settings,
        folder: &Path,
        servers: Vec<acp::McpServer>,
        notices: &mut Vec<String>,
    ) -> Self {
        let context = Context::new(settings, folder);
        let servers = mcp::Servers::start(servers, &context.launch(Vec::new()), notices).await;
        let seen = Seen::since(SystemTime::now());
        Self {
            context,
            servers,
            seen,
            jobs: jobs::Jobs::default(),
        }
    }

    /// For a conversation that is taken up again, and last moved at `moment`.
    pub fn continue_from(&mut self, moment: SystemTime) {
        self.seen = Seen::since(moment);
    }

    pub fn stop_jobs(&mut self) {
        self.jobs.stop_all();
    }

    pub fn folder(&self) -> &Path {
        &self.context.folder
    }

    pub fn hide_keys(&self, text: String) -> String {
        self.context.secrets.hide(text)
    }

    pub fn update_keys(&mut self, settings: &Settings) {
        self.context.update_keys(settings);
    }

    pub fn specs(&self) -> Vec<ToolSpec> {
        let mut specs = vec![
            read::spec(),
            search::grep_spec(),
            search::glob_spec(),
            edit::write_spec(),
            edit::edit_spec(),
            shell::spec(self.context.shell),
            jobs::spec(),
        ];
        specs.extend(self.servers.specs());
        specs
    }

    pub fn parse(&self, call: &Call) -> Result<Tool, String> {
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
            "read" | "write" | "edit" | "grep" | "glob"
                if call.arguments["path"]
                    .as_str()
                    .is_some_and(|path| Path::new(path).starts_with("~")) =>
            {
                Err(
                    "`~` is not expanded. Give an absolute path, or one relative to the project."
                        .into(),
                )
            }
            // A stored conversation keeps its list of tools, in which `read` may search too.
            "read"
                if call.arguments["pattern"]
                    .as_str()
                    .is_some_and(|text| !text.is_empty()) =>
            {
                arguments(call).map(Tool::Grep)
            }
            "read" => arguments(call).map(Tool::Read),
            "grep" => arguments(call).map(Tool::Grep),
            "glob" => arguments(call).map(Tool::Glob),
            "job" => arguments(call).map(Tool::Job),
            "write" => arguments(call).map(Tool::Write),
            "edit" => arguments(call).map(Tool::Edit),
            name if name == self.context.shell.name() => arguments(call).map(Tool::Shell),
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
    pub fn describe(&self, call: &Call, id: &str, timing: Timing) -> Value {
        let on_file = |kind: &str, path: &str, input: Value| {
            let title = format!("{} {path}", call.name);
            let full = self.folder().join(path);
            json!({
                "kind": kind,
                "title": title,
                "locations": [{"path": full.to_string_lossy()}],
                "rawInput": input,
            })
        };
        let changing = |path: &str, changes: Vec<(Option<String>, &str)>| {
            let mut shown = on_file("edit", path, json!({}));
            let path = &shown["locations"][0]["path"];
            let diff =
                |(old, new)| json!({"type": "diff", "path": path, "oldText": old, "newText": new});
            shown["content"] = changes.into_iter().map(diff).collect();
            shown
        };
        let mut shown = match self.parse(call) {
            Ok(Tool::Read(read)) => on_file("read", &read.path, json!({})),
            Ok(
                Tool::Grep(search::Grep { path, pattern, .. })
                | Tool::Glob(search::Glob { path, pattern }),
            ) => on_file("search", &path, json!({"pattern": pattern})),
            // It reaches only what was allowed to start.
            Ok(Tool::Job(_)) => {
                json!({"kind": "read", "title": format!("job {}", call.arguments["id"])})
            }
            Ok(Tool::Write(write)) => {
                let old = match timing {
                    Timing::Due => self.text_before(&write.path),
                    Timing::Past => None,
                };
                changing(&write.path, vec![(old, &write.content)])
            }
            Ok(Tool::Edit(edit)) => changing(
                &edit.path,
                edit.replacements()
                    .map(|it| (Some(it.old_text.clone()), it.new_text.as_str()))
                    .collect(),
            ),
            Ok(Tool::Shell(shell)) => {
                let input = json!({"command": shell.command, "no_sandbox": shell.no_sandbox});
                json!({"kind": "execute", "title": shell.command, "rawInput": input})
            }
            Ok(Tool::Mcp(..)) | Err(_) => {
                json!({"kind": "other", "title": call.name, "rawInput": call.arguments})
            }
        };
        shown["toolCallId"] = id.into();
        shown["name"] = call.name.as_str().into();
        shown["status"] = "pending".into();
        shown
    }

    /// For a diff. A file that is missing or is no text shows as new, and `write` itself says if
    /// that is wrong.
    fn text_before(&self, path: &str) -> Option<String> {
        let text = edit::current(&self.folder().join(path)).ok()?;
        Some(self.hide_keys(text.replace("\r\n", "\n")))
    }

    /// `overflow` is where output goes that is too long for the model.
    pub async fn run(
        &mut self,
        tool: Tool,
        permit: Permit,
        overflow: &Path,
        show: Show<'_>,
    ) -> Result<Output, String> {
        // The user may have added one while the model thought.
        self.context.update_passwords();
        let context = &self.context;
        match tool {
            Tool::Read(read) => self.read(&read),
            Tool::Grep(grep) => grep.run(context, overflow).await.map(Output::from),
            Tool::Glob(glob) => glob.run(context, overflow).await.map(Output::from),
            Tool::Job(look) => self.jobs.look(look).await.map(Output::from),
            Tool::Write(write) => self.write(write).map(Output::from),
            Tool::Edit(edit) => self.edit(edit).map(Output::from),
            Tool::Shell(command) => {
                let output = command
                    .run(context, &mut self.jobs, permit, overflow, show)
                    .await;
                output.map(Output::from)
            }
            Tool::Mcp(name, arguments) => {
                self.servers
                    .call(&name, arguments, &context.secrets, overflow)
                    .await
            }
        }
    }

    /// A part of a file may not be the part that is new.
    fn read(&self, read: &read::Read) -> Result<Output, String> {
        let file = self.folder().join(&read.path);
        if read.covers(&file) || !self.seen.is_stale(&file) {
            self.seen.note(&file);
        }
        read.run(&self.context)
    }

    fn write(&self, write: edit::Write) -> Result<String, String> {
        let file = self.folder().join(&write.path);
        if self.seen.is_stale(&file) {
            return Err(format!(
                "{} has changed since you last read it, and nothing was written. Read all of it in one call and keep what is new in it, or use `edit`.",
                write.path
            ));
        }
        let done = write.run(self.folder())?;
        self.seen.note(&file);
        Ok(done)
    }

    /// An edit loses nothing around its passage. But it does not show the model what is new there.
    fn edit(&self, edit: edit::Edit) -> Result<String, String> {
        let file = self.folder().join(&edit.path);
        let was_stale = self.seen.is_stale(&file);
        let done = edit.run(self.folder())?;
        if !was_stale {
            self.seen.note(&file);
        }
        Ok(done)
    }
}
