//! git-agent's `hook` list, which judges each message before any commit is made.

use super::Committer;
use crate::base::text::Tail;
use crate::base::{Problem, Result, msg};
use crate::commit::batch::Step;
use crate::commit::{Failure, message};
use crate::sys::process::Launch;
use serde_json::{Value, json};
use std::time::Duration;
use tokio::io::AsyncWriteExt;

const LIMIT: Duration = Duration::from_secs(600);

impl Committer {
    /// What a script reads on its standard input, in git-agent's format.
    fn script_input(&self, step: &Step) -> Result<Value> {
        let options = &self.request.options;
        let scopes: Vec<_> = options
            .scopes()
            .into_iter()
            .map(|(name, description)| json!({"name": name, "description": description}))
            .collect();
        Ok(json!({
            "diff": self.repo.patch(&step.from, &step.to)?,
            "commitMessage": step.message,
            "intent": self.request.intent,
            "stagedFiles": step.files,
            "config": {
                "scopes": scopes,
                "hooks": options.hook,
                "maxDiffLines": options.max_diff_lines.unwrap_or(0),
                "maxDiffBytes": options.max_diff_bytes.unwrap_or(0),
            },
        }))
    }

    /// What it printed, if it refuses.
    async fn run_script(&self, hook: &str, step: &Step) -> Result<Option<String>> {
        let program = self.repo.root.join(hook).display().to_string();
        let mut launch = Launch {
            command: vec![program],
            folder: self.repo.root.clone(),
            ..self.workspace.helper_launch()
        };
        if launch.locate().is_none() {
            let problem = Problem::new(msg!("error.hook_missing", hook = hook));
            return Err(problem.hint(msg!("hint.correct_hook")));
        }
        let input = self.script_input(step)?.to_string();
        launch.command = Launch::merging_streams(launch.command);
        let (mut child, mut pipes) = launch.spawn()?;
        // A script need not read its input, so a write that fails is no fault.
        tokio::spawn(async move { pipes.stdin.write_all(input.as_bytes()).await });
        let mut reader = launch.reader(pipes.stdout);
        let mut output = Tail::new(4000);
        let running = self.cancel.run_until_cancelled(async {
            while let Some(text) = reader.next().await {
                output.push(&text);
            }
            child.wait().await
        });
        let Ok(Some(exit)) = tokio::time::timeout(LIMIT, running).await else {
            return Err(Problem::new(msg!("commit.hook_stopped", hook = hook)));
        };
        if exit.success() {
            return Ok(None);
        }
        Ok(Some(format!("{} ({exit})", output.as_str().trim())))
    }

    /// Why `hook` refuses the step's message, if it does.
    async fn refusal(&self, hook: &str, step: &Step) -> Result<Option<String>> {
        match hook {
            "empty" => Ok(None),
            "conventional" => {
                let scopes = self.request.options.scopes();
                let names: Vec<&str> = scopes.into_iter().map(|(name, _)| name).collect();
                let faults = message::faults(&step.message, &names);
                Ok((!faults.is_empty()).then(|| faults.join("; ")))
            }
            script => self.run_script(script, step).await,
        }
    }

    pub async fn check(&self, steps: &[Step]) -> std::result::Result<(), Failure> {
        for step in steps {
            for hook in &self.request.options.hook {
                if let Some(why) = self.refusal(hook, step).await? {
                    let title = step.message.lines().next().unwrap_or_default();
                    let message = msg!("commit.blocked", hook = hook, title = title, why = why);
                    return Err(Failure::Blocked(Problem::new(message)));
                }
            }
        }
        Ok(())
    }
}
