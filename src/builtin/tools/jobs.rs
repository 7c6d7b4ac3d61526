//! Commands that go on in the background, such as a dev server, and `job`, which looks at one.

use super::capture::{Captured, Ending, capture};
use super::spec::tool_spec;
use crate::base::{lock, text};
use crate::provider::ToolSpec;
use crate::sys::process::Launch;
use serde::Deserialize;
use serde_json::json;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio_util::task::AbortOnDropHandle;

const JOBS_LIMIT: usize = 8;
const LIFETIME: Duration = Duration::from_secs(24 * 3600);
/// Long enough for a command that cannot start to say why.
const FIRST_LOOK: Duration = Duration::from_secs(1);
const LONGEST_WAIT: f64 = 300.0;

#[derive(Deserialize)]
pub struct Look {
    id: usize,
    #[serde(default)]
    stop: bool,
    #[serde(default)]
    wait: f64,
}

pub fn spec() -> ToolSpec {
    let properties = json!({
        "id": {"type": "integer"},
        "wait": {"type": "number", "description": "Seconds to wait for its end first"},
        "stop": {"type": "boolean"},
    });
    tool_spec(
        "job",
        "See the latest output of a background command, or stop it.",
        &["id"],
        properties,
    )
}

/// Dropping it ends the command.
struct Job {
    task: AbortOnDropHandle<Result<Captured, String>>,
    output: Arc<Mutex<String>>,
}

#[derive(Default)]
pub struct Jobs {
    going: BTreeMap<usize, Job>,
    last_id: usize,
}

impl Jobs {
    /// `files` are what the command needs for as long as it runs.
    pub async fn start(
        &mut self,
        launch: Launch,
        files: impl Send + 'static,
        overflow: PathBuf,
    ) -> Result<String, String> {
        if self
            .going
            .values()
            .filter(|job| !job.task.is_finished())
            .count()
            == JOBS_LIMIT
        {
            return Err(format!("{JOBS_LIMIT} jobs are running. Stop one first."));
        }
        let output = Arc::new(Mutex::new(String::new()));
        let latest = output.clone();
        let task = AbortOnDropHandle::new(tokio::spawn(async move {
            let _files = files;
            capture(launch, LIFETIME, &overflow, &mut |end| {
                end.clone_into(&mut lock(&latest));
            })
            .await
        }));
        self.last_id += 1;
        self.going.insert(self.last_id, Job { task, output });
        self.report(self.last_id, FIRST_LOOK).await
    }

    pub async fn look(&mut self, Look { id, stop, wait }: Look) -> Result<String, String> {
        let report = self
            .report(id, Duration::from_secs_f64(wait.clamp(0.0, LONGEST_WAIT)))
            .await;
        match self.going.extract_if(id..=id, |_, _| stop).next() {
            Some((_, job)) => Ok(format!("{}\n[Job {id} is stopped.]", job.latest_output())),
            None => report,
        }
    }

    pub fn stop_all(&mut self) {
        self.going.clear();
    }

    async fn report(&mut self, id: usize, wait: Duration) -> Result<String, String> {
        let job = self
            .going
            .get_mut(&id)
            .ok_or(format!("No job {id} is running."))?;
        let Ok(ended) = tokio::time::timeout(wait, &mut job.task).await else {
            return Ok(format!("{}\n[Job {id} is running.]", job.latest_output()));
        };
        self.going.remove(&id);
        let Captured { ending, output } = ended.map_err(|error| error.to_string())??;
        match ending {
            Ending::Exited(exit) if exit.success() => {
                Ok(format!("{output}\n[Job {id} has ended.]"))
            }
            Ending::Exited(exit) => Err(format!("{output}\n[Job {id} failed: {exit}.]")),
            Ending::TimedOut => Err(format!("{output}\n[Job {id} was ended after a day.]")),
        }
    }
}

impl Job {
    fn latest_output(&self) -> String {
        text::clean(lock(&self.output).trim_end()).into_owned()
    }
}
