//! What can follow a batch of commits: pushing them, or taking them back.

use crate::base::{Problem, Result, msg, t, text};
use crate::commit::{batch, screen_commit};
use crate::git::Tree;
use crate::project::{Project, Workspace};
use crate::protocol::EventSink;
use crate::sys::blocking;
use crate::sys::helpers::Shield;
use crate::undo::Watch;

pub fn undo_commits(project: &Project) -> Result<String> {
    let _shield = Shield::raise();
    let count = batch::undo(project.git()?, &project.state_folder("")?)?;
    Ok(t!("commit.undone", count = count))
}

/// A hook that passes can destroy work too. What is in `committed` is safe, however a hook has formatted it.
pub(super) fn name_losses(
    project: &Project,
    events: &EventSink,
    watch: Option<Watch>,
    committed: Option<&Tree>,
) -> Result<()> {
    let Some(mut watch) = watch else {
        return Ok(());
    };
    if let Some(tree) = committed {
        watch.beyond(tree)?;
    }
    if let Some(losses) = Watch::describe(&watch.end(|| project.conflicts("hooks"))?) {
        events.error(losses);
    }
    Ok(())
}

/// An agent's own commit has passed no hold-back.
fn refuse_agents_secrets(project: &Project) -> Result<()> {
    let repo = project.git()?;
    let by_agents = repo.agents_commits()?;
    if by_agents.is_empty() {
        return Ok(());
    }
    let secrets = Workspace::open(project)?.settings.secrets();
    let mut unpushed = repo.latest_changes(&["HEAD", "--not", "--remotes"].map(String::from))?;
    unpushed.retain(|commit| by_agents.contains(commit));
    for commit in unpushed {
        let held = screen_commit(repo, &commit, &secrets)?.held;
        if !held.is_empty() {
            let commit = format!("{commit:.7}");
            let files = text::listed(&held);
            let problem = msg!("commit.agents_secret", commit = commit, files = files);
            return Err(Problem::new(problem).hint(msg!("commit.make_again", commit = commit)));
        }
    }
    Ok(())
}

pub async fn push(project: &Project, events: &EventSink) -> Result<String> {
    let project = project.clone();
    let events = events.clone();
    blocking(move || {
        let repo = project.git()?;
        refuse_agents_secrets(&project)?;
        let watch = Watch::of_hooks(repo, || repo.unkept_snapshot())?;
        let aside = events.step_aside(t!("commit.pushing"));
        let pushed = repo.push();
        drop(aside);
        let _shield = Shield::raise();
        events.report(name_losses(&project, &events, watch, None));
        pushed.map(|place| t!("commit.pushed", place = place))
    })
    .await
}
