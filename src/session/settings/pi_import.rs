//! An unfinished run of pi-dev-workflow, offered as a new run with its prompt and plan. Its files are only read.

use super::SettingsCommands;
use crate::base::form::Choice;
use crate::base::{Problem, Result, msg, t, text};
use crate::config::assets::Kind;
use crate::host::launch;
use crate::project::{Project, Workspace};
use crate::runner::Request;
use crate::session::launched::Launched;

use crate::sys::files::{self, MIB};
use crate::workflow::Mode;
use serde::Deserialize;

const FILE: &str = ".pi-dev-output/pi-workflow/checkpoint.json";
/// In the state folder. It names the checkpoint that the user has dealt with.
const SETTLED_FILE: &str = "pi-checkpoint";

enum Answer {
    Later,
    Start,
    Never,
}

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
        if !path.exists() {
            return Ok(None);
        }
        let text = files::read_text(&path, 16 * MIB)?;
        let checkpoint: Self = serde_json::from_str(&text).map_err(|error| {
            Problem::new(msg!("error.unreadable_checkpoint", error = error))
                .at(FILE, error.line())
                .hint(msg!("hint.copy_prompt"))
        })?;
        let unfinished = checkpoint
            .steps
            .iter()
            .any(|step| step["status"] != "done" && step["status"] != "skipped");
        let marker = project.state.join(SETTLED_FILE);
        let settled = marker.exists() && files::read_text(&marker, MIB)? == checkpoint.identity();
        Ok((unfinished && !settled).then_some(checkpoint))
    }

    fn identity(&self) -> String {
        format!("{} {}", self.workflow_id, self.created_at)
    }

    /// Only from inside the project: a cloned repository must not have another file sent to a model.
    fn plan(&self, project: &Project) -> Option<String> {
        let named = project.root().join(self.plan_file_path.as_ref()?);
        // The offer says whether it comes with a plan, and stands without one.
        let path = named.canonicalize().ok()?;
        if !path.starts_with(project.root()) {
            return None;
        }
        match files::read_text(&path, 8 * MIB) {
            Ok(plan) if plan.trim().is_empty() => None,
            Ok(plan) => Some(plan.trim().to_owned()),
            Err(problem) => {
                tracing::warn!(%problem, "a checkpoint is offered without its plan");
                None
            }
        }
    }

    /// Its prompts begin with their wizard's name, as in `[fix]`.
    fn workflow(&self, workspace: &Workspace) -> String {
        if let Some(rest) = self.prompt.trim_start().strip_prefix('[')
            && let Some((name, _)) = rest.split_once(']')
            && workspace.assets.names(Kind::Workflow).contains(name)
        {
            return name.to_owned();
        }
        "feat".to_owned()
    }
}

impl SettingsCommands {
    pub async fn offer_checkpoint(&self, checkpoint: Checkpoint) -> Result<Launched> {
        let workspace = self.workspace()?;
        let workflow = checkpoint.workflow(&workspace);
        let plan = checkpoint.plan(&self.project);
        let start_key = if plan.is_some() {
            "checkpoint.with_plan"
        } else {
            "checkpoint.start"
        };
        let options = vec![
            (Choice::new(t!("trust.no")), Answer::Later),
            (Choice::new(t!(start_key, name = workflow)), Answer::Start),
            (Choice::new(t!("checkpoint.never")), Answer::Never),
        ];
        let body = text::head(&checkpoint.prompt, 64 * 1024).to_owned();
        let picked = self
            .dialogs()
            .pick("checkpoint.title", t!("checkpoint.question"), body, options)
            .await;
        let launched = match picked {
            None | Some((Answer::Later, _)) => return Ok(Launched::Nothing),
            Some((Answer::Never, _)) => Launched::Nothing,
            Some((Answer::Start, _)) => {
                let request = Request {
                    mode: Mode::Attended,
                    plan,
                    ..Request::new(workflow, checkpoint.prompt.clone())
                };
                launch::start(&self.project, &self.context, request, Vec::new())
                    .await?
                    .into()
            }
        };
        let marker = self.project.state_folder("")?.join(SETTLED_FILE);
        files::write_atomic(&marker, checkpoint.identity().as_bytes())?;
        Ok(launched)
    }
}
