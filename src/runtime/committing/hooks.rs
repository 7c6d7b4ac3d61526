//! git-agent's `hook` list, which judges each message before any commit is made.

use super::{Committer, Failure};
use crate::commit::batch::Step;
use crate::commit::message;
use crate::problem::{Problem, Result};
use crate::sys::process::Launch;
use crate::t;
use crate::text::Tail;
use serde_json::json;
use std::time::Duration;
use tokio::io::AsyncWriteExt;

const LIMIT: Duration = Duration::from_secs(600);

impl Committer {
    /// What it said, if it refuses.
    async fn run_script(&self, hook: &str, step: &Step) -> Result<Option<String>> {
        let (options, program) = (
            &self.wish.options,
            self.repo.root.join(hook).display().to_string(),
        );
        let launch = Launch {
            command: vec![program],
            folder: self.repo.root.clone(),
            ..self.workspace.helper_launch()
        };
        launch.locate().ok_or_else(|| {
            Problem::new(format!("the hook {hook} was not found or cannot be run"))
                .hint("correct `hook` in git-agent's config")
        })?;
        let scopes: Vec<_> = options
            .scopes()
            .into_iter()
            .map(|(name, description)| json!({"name": name, "description": description}))
            .collect();
        let input = json!({
            "diff": self.repo.patch(&step.from, &step.to)?, "commitMessage": step.message, "intent": self.wish.intent, "stagedFiles": step.files,
            "config": {"scopes": scopes, "hooks": options.hook, "maxDiffLines": options.max_diff_lines.unwrap_or(0), "maxDiffBytes": options.max_diff_bytes.unwrap_or(0)},
        });
        let launch = Launch {
            command: Launch::merging_streams(launch.command),
            ..launch
        };
        let (mut child, mut pipes) = launch.spawn()?;
        tokio::spawn(async move { pipes.stdin.write_all(input.to_string().as_bytes()).await });
        let (mut output, mut said) = (launch.reader(pipes.stdout), Tail::new(4000));
        let ended = async {
            while let Some(text) = output.next().await {
                said.push(&text);
            }
            child.wait().await
        };
        let exit = tokio::time::timeout(LIMIT, self.cancel.run_until_cancelled(ended))
            .await
            .ok()
            .flatten();
        let exit = exit.ok_or_else(|| Problem::new(t!("commit.hook_stopped", hook = hook)))?;
        Ok((!exit.success()).then(|| format!("{} ({exit})", said.as_str().trim())))
    }

    pub async fn check(&self, steps: &[Step]) -> std::result::Result<(), Failure> {
        let scopes: Vec<&str> = self
            .wish
            .options
            .scopes()
            .into_iter()
            .map(|(name, _)| name)
            .collect();
        let each: Vec<_> = steps
            .iter()
            .flat_map(|step| self.wish.options.hook.iter().map(move |hook| (step, hook)))
            .collect();
        for (step, hook) in each {
            let refusal = match hook.as_str() {
                "empty" => None,
                "conventional" => Some(message::faults(&step.message, &scopes).join("; "))
                    .filter(|faults| !faults.is_empty()),
                script => self.run_script(script, step).await?,
            };
            if let Some(why) = refusal {
                let title = step.message.lines().next().unwrap_or_default();
                return Err(Failure::Blocked(Problem::new(t!(
                    "commit.blocked",
                    hook = hook,
                    title = title,
                    why = why
                ))));
            }
        }
        Ok(())
    }
}
