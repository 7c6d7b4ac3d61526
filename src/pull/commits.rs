//! Making a run's commits in a worktree that exists only for that, away from the user's files and branch.

use super::beginning;
use super::site::Site;
use crate::base::{Message, Problem, Result, msg, text};
use crate::commit::{Failure, Hold, Scope};
use crate::git::{Repo, Tree};
use crate::jobs::commit::{CommitRequest, Committer};
use crate::project::transcript::Recorder;
use crate::project::{self, Branch, Stock, Workspace, Worktree};
use crate::protocol::Channel;
use crate::sys::blocking;
use crate::turn::shell;
use std::collections::BTreeSet;

pub struct Commits {
    pub head: String,
    /// The run's files that they were made from.
    pub source: Tree,
    /// Which of them are the run's work, or were in an earlier push.
    pub paths: BTreeSet<String>,
    pub held_back: Vec<String>,
    /// The run's files that the user has since put back as they were, and that are left out.
    pub taken_back: Vec<String>,
    /// Where their tree is not the one that the gates judged, and how the tests went on it.
    pub differs: Vec<String>,
    pub failure: Option<Message>,
}

/// `tip` is the pull request's branch, if that exists.
pub async fn make(site: &Site, tip: Option<String>) -> Result<Commits> {
    let run = &site.run;
    let project = &site.workspace.project;
    let repo = project.git()?;
    let (Some(base), Some(last)) = (
        &run.touched.base,
        run.last_tree().filter(|_| !run.files.is_empty()),
    ) else {
        if run.children.tip.is_some() && !run.files.is_empty() {
            return Err(Problem::new(msg!("pull.tasks_unfinished", run = run.id())));
        }
        return Err(Problem::new(msg!("pull.no_changes", run = run.id())));
    };
    let published = site.record.published.clone().filter(|_| tip.is_some());
    let mut taken_back = project::taken_back(project, &site.folder, run, published.as_ref())?;
    taken_back.retain(|path| published.is_none() || site.record.paths.contains(path));
    let source = repo.restrict(last, base, &taken_back, run.id())?;
    let mut paths = project::paths_of_work(repo, run)?;
    paths.extend(site.record.paths.iter().cloned());
    let mut commits = Commits {
        head: String::new(),
        source: source.clone(),
        paths: paths.clone(),
        held_back: Vec::new(),
        taken_back: taken_back.into_iter().collect(),
        differs: Vec::new(),
        failure: None,
    };
    let (start, base) = match (tip, published) {
        (Some(tip), Some(published)) if published == source => {
            return Ok(Commits {
                head: tip,
                ..commits
            });
        }
        (Some(tip), Some(published)) => (tip, published),
        (Some(tip), None) => {
            let base = beginning::base_at(site, &tip, base)?;
            (tip, base)
        }
        (None, _) => beginning::find(site, base, &source, &paths)?,
    };
    let name = format!("{}-commits", run.id());
    let worktree = Worktree::new(project, &name, &name)?;
    let made = {
        let worktree = worktree.clone();
        let settings = site.workspace.settings.worktree.clone();
        let repo = repo.clone();
        blocking(move || {
            remove(&repo, &worktree)?;
            Ok((worktree.create(&start, None)?, worktree.equip(&settings)?))
        })
    };
    let (mut inside, set_up) = made.await?;
    // The user's own last plan and last commits stay on record.
    inside.state = site.folder.journal().with_file_name("commits");
    inside.is_from_forge = run.start.issue.is_some();
    let workspace = Workspace {
        project: inside,
        ..site.workspace.clone()
    };
    let scope = Scope::Run {
        base,
        last: source,
        paths,
    };
    let mut done = commit(site, &workspace, scope, &mut commits).await;
    if done.is_ok() {
        done = test_if_another_tree(site, &workspace, set_up, &mut commits).await;
    }
    let repo = repo.clone();
    blocking(move || remove(&repo, &worktree)).await?;
    done.map(|()| commits)
}

/// Its commits can be made again from the run.
fn remove(repo: &Repo, worktree: &Worktree) -> Result<()> {
    Stock::of(worktree, None)?.remove(Branch::Stays)?;
    repo.delete_branch(&worktree.branch)
}

async fn commit(
    site: &Site,
    workspace: &Workspace,
    scope: Scope,
    commits: &mut Commits,
) -> Result<()> {
    let run = &site.run;
    let mut request = CommitRequest::new(&site.workspace.project)?;
    request.prefer_agent(workspace);
    request.scope = scope;
    request.intent = text::head(&run.request_as_it_stands(), 20_000).to_owned();
    request.author = run.last_author();
    let committer = Committer::gather(
        workspace.clone(),
        &site.context.services,
        request,
        &site.context.cancel,
    )
    .await?;
    let held = |is_mixed: bool| -> Vec<String> {
        let items = committer.changes.items.iter();
        let held = items.filter(|item| {
            item.hold
                .is_some_and(|hold| (hold == Hold::Mixed) == is_mixed)
        });
        held.map(|item| item.change.path.clone()).collect()
    };
    if !held(true).is_empty() {
        let hint = if site.record.published.is_some() {
            "pull.merge_by_hand"
        } else {
            "pull.commit_yours"
        };
        return Err(
            Problem::new(msg!("pull.mixed", files = text::listed(&held(true))))
                .hint(msg!(hint, branch = site.record.branch)),
        );
    }
    commits.held_back = held(false);
    let repo = workspace.project.git()?;
    if committer.has_work() {
        let (plan, steps) = match committer.draft(true).await {
            Ok(drafted) => drafted,
            Err((None, Failure::Other(problem))) if !site.context.cancel.is_cancelled() => {
                site.events()
                    .notice(msg!("pull.one_commit", why = problem.message));
                let plan = committer.single(&run.start.title);
                let steps = committer.steps(&plan).await?;
                committer.check(&steps).await?;
                (plan, steps)
            }
            Err((_, failure)) => return Err(failure.into()),
        };
        committer.keep(&plan)?;
        // Hooks look at the files.
        if let Some(last) = steps.last() {
            repo.fill(&last.to)?;
        }
        committer.apply_drafted(plan, steps).await?;
    }
    commits.head = repo.head()?;
    Ok(())
}

/// The user's other edits, a hook or another's commits can make it a tree that no gate has seen.
async fn test_if_another_tree(
    site: &Site,
    workspace: &Workspace,
    set_up: Option<String>,
    commits: &mut Commits,
) -> Result<()> {
    let repo = workspace.project.git()?;
    let tree = repo.tree_of(&commits.head)?;
    let output: BTreeSet<&String> = site.run.evidence.test_output.iter().collect();
    let judged = site.run.last_tree().unwrap_or(&commits.source);
    commits.differs = repo
        .changed_but_for_logs(&tree, judged)?
        .into_iter()
        .filter(|path| !output.contains(path))
        .collect();
    let Some(test) = site
        .run
        .variable("test_command")
        .filter(|_| !commits.differs.is_empty())
    else {
        return Ok(());
    };
    site.events().notice(msg!("pull.testing", command = test));
    repo.fill(&tree)?;
    let mut log = Recorder::new(
        site.events(),
        Channel::Hidden,
        workspace.project.state_folder("")?.join("test.log"),
    );
    // If it fails, the tests say what is missing.
    if let Some(command) = set_up {
        shell::run(workspace, &command, &mut log, &site.context.cancel).await?;
    }
    let finished = shell::run(workspace, &test, &mut log, &site.context.cancel).await?;
    if !finished.succeeded {
        site.events()
            .notice(Message::literal(text::tail(&finished.output, 2000)));
        commits.failure = Some(msg!(
            "pull.tests_fail",
            command = test,
            files = text::listed(&commits.differs)
        ));
    }
    Ok(())
}
