//! An unfinished run of pi-dev-workflow, offered as a new run with its prompt and plan. Its files are only read.

use super::blocking;
use super::desk::Desk;
use super::launch::{self, Request};
use super::wizard::Launched;
use super::workspace::Project;
use crate::config::assets::Kind;
use crate::form::Choice;
use crate::problem::{Problem, Result};
use crate::sys::files::{self, MIB};
use crate::workflow::Mode;
use crate::{t, text};
use serde::Deserialize;

const FILE: &str = ".pi-dev-output/pi-workflow/checkpoint.json";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Checkpoint {
    #[serde(default)]
    workflow_id: String,
    #[serde(default)]
    created_at: String,
    prompt: String,
    steps: Vec<serde_json::Value>,
    plan_file_path: Option<String>,
}

impl Checkpoint {
    /// `None` if there is none, it is finished, or the user has dealt with it.
    pub fn find(project: &Project) -> Result<Option<Self>> {
        let path = project.root().join(FILE);
        let Some(text) = path
            .exists()
            .then(|| files::read_text(&path, 16 * MIB))
            .transpose()?
        else {
            return Ok(None);
        };
        let checkpoint: Self = serde_json::from_str(&text).map_err(|error| {
            Problem::new(format!("this checkpoint cannot be read: {error}"))
                .at(FILE, error.line())
                .hint("copy its prompt out by hand, then delete it")
        })?;
        let unfinished = checkpoint
            .steps
            .iter()
            .any(|step| step["status"] != "done" && step["status"] != "skipped");
        let settled = std::fs::read_to_string(project.state.join("pi-checkpoint"))
            .is_ok_and(|known| known == checkpoint.identity());
        Ok((unfinished && !settled).then_some(checkpoint))
    }

    fn identity(&self) -> String {
        format!("{} {}", self.workflow_id, self.created_at)
    }

    /// Only from inside the project: a cloned repository must not have another file sent to a model.
    fn plan(&self, project: &Project) -> Option<String> {
        let path = project
            .root()
            .join(self.plan_file_path.as_ref()?)
            .canonicalize()
            .ok()
            .filter(|path| path.starts_with(project.root()))?;
        files::read_text(&path, 8 * MIB)
            .ok()
            .map(|plan| plan.trim().to_owned())
            .filter(|plan| !plan.is_empty())
    }
}

impl Desk {
    pub async fn offer_checkpoint(&self, checkpoint: Checkpoint) -> Result<Launched> {
        let workspace = self.project.open()?;
        // Its prompts begin with their wizard's name, as in `[fix]`.
        let kind = checkpoint
            .prompt
            .trim_start()
            .strip_prefix('[')
            .and_then(|rest| Some(rest.split_once(']')?.0));
        let workflow = kind
            .filter(|kind| workspace.assets.names(Kind::Workflow).contains(*kind))
            .unwrap_or("feat")
            .to_owned();
        let plan = checkpoint.plan(&self.project);
        let start = t!(
            if plan.is_some() {
                "checkpoint.with_plan"
            } else {
                "checkpoint.start"
            },
            name = workflow
        );
        let options = vec![
            (Choice::new(t!("trust.no")), None),
            (Choice::new(start), Some(true)),
            (Choice::new(t!("checkpoint.never")), Some(false)),
        ];
        let body = text::head(&checkpoint.prompt, 64 * 1024).to_owned();
        let Some((Some(starts), _)) = self
            .pick("checkpoint.title", t!("checkpoint.question"), body, options)
            .await
        else {
            return Ok(Launched::Nothing);
        };
        let (request, ui) = (
            Request {
                mode: Mode::Attended,
                plan,
                ..Request::new(workflow, checkpoint.prompt.clone())
            },
            self.ui.clone(),
        );
        let driver = blocking(move || {
            starts
                .then(|| launch::start(workspace, &ui, request))
                .transpose()
        })
        .await?;
        files::write_atomic(
            &self.project.state_folder("")?.join("pi-checkpoint"),
            checkpoint.identity().as_bytes(),
        )?;
        Ok(driver.map_or(Launched::Nothing, |driver| Launched::Run(Box::new(driver))))
    }
}
