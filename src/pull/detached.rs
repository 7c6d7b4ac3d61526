//! Watching in a process of its own, which outlives the terminal.

use super::record::Record;
use super::site::Site;
use super::watcher;
use crate::base::{Problem, Result, msg};
use crate::host::{launch, process};
use crate::project::{Project, RunFolder, Workspace};
use crate::protocol::EventSink;
use crate::sys::{Lock, detached};
use crate::workflow::Hosting;
use crate::workflow::engine::BudgetChoice;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

/// The first argument that makes the binary a watcher.
pub const ARGUMENT: &str = "__watch";

#[derive(Serialize, Deserialize)]
struct Commission {
    run: String,
    budget: BudgetChoice,
    hosting: Hosting,
}

/// Returns once the new process has the pull request.
pub async fn start(site: Site, budget: BudgetChoice) -> Result<()> {
    let project = site.workspace.project.clone();
    let commission = Commission {
        run: site.folder.id().to_owned(),
        budget,
        hosting: launch::as_chosen(&project, &site.context),
    };
    drop(site);
    let log = project.state.join("hosts.log");
    let failed = |error| Problem::io("io.start", "devdeck".as_ref(), &error);
    let mut stream = detached::spawn(ARGUMENT, &project.places.root, &log).map_err(failed)?;
    stream
        .write_all(format!("{}\n", serde_json::json!(commission)).as_bytes())
        .await
        .map_err(failed)?;
    match stream.read_u8().await {
        Ok(_) => Ok(()),
        Err(_) => Err(Problem::new(msg!("host.died_at_start"))
            .hint(msg!("host.read_log", path = log.display()))),
    }
}

/// Its rounds' questions wait in the inbox, and what it has to say is in its record.
pub async fn main(project: Project) -> Result<()> {
    let refused = |error: String| Problem::new(msg!("host.not_for_people", error = error));
    let mut stream =
        BufReader::new(detached::settle_in().map_err(|error| refused(error.to_string()))?);
    let mut line = String::new();
    stream
        .read_line(&mut line)
        .await
        .map_err(|error| refused(error.to_string()))?;
    let Commission {
        run,
        budget,
        hosting,
    } = serde_json::from_str(&line).map_err(|error| refused(error.to_string()))?;
    let context = process::settle_as(&project, &hosting, EventSink::new(true).0)?;
    let mut site = Site::open(Workspace::open(&project)?, &context, Some(&run)).await?;
    // Whoever started it may be gone already.
    let _ = stream.write_u8(1).await;
    watcher::watch(&mut site, budget).await.map(drop)
}

/// False if nobody watches the run's pull request. Returns when the watcher has ended.
pub async fn stop(folder: &RunFolder) -> Result<bool> {
    let lock = Record::lock_path(folder);
    let Some(pid) = Lock::holder(&lock).and_then(|name| name.parse().ok()) else {
        return Ok(false);
    };
    detached::interrupt(pid);
    Lock::until_free(&lock).await?;
    Ok(true)
}
