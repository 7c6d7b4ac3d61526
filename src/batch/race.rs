//! A race: who takes part, their tests on each other's code, and the winner's files.

use crate::base::{Problem, Result, msg};
use crate::check::{Interruption, Known, Reports, Site, rivals};
use crate::git::Tree;
use crate::project::transcript::Recorder;
use crate::project::{Project, Worktree, known_failures};
use crate::protocol::Channel;
use crate::runner::{ActiveRun, Request, worktrees};
use crate::workflow::Run;
use crate::workflow::engine::Input;
use crate::workflow::graph::{Graph, GraphEvent, Node, Race, Rebase, race};

/// Each one's tests run on the code of every other.
const ENTRANTS_LIMIT: usize = 8;

/// Makes `request` a race between `entrants`, each a `NAME` or a `NAME:PROVIDER/MODEL`.
pub fn enter(request: &mut Request, entrants: &[String], kind: Race) -> Result<()> {
    let entrants: Vec<&str> = entrants
        .iter()
        .map(|entrant| entrant.trim())
        .filter(|entrant| !entrant.is_empty())
        .collect();
    if !(2..=ENTRANTS_LIMIT).contains(&entrants.len()) {
        return Err(Problem::new(msg!("race.how_many", limit = ENTRANTS_LIMIT))
            .hint(msg!("race.how_to_name")));
    }
    let mut nodes = Vec::new();
    for (at, entrant) in entrants.iter().enumerate() {
        let (agent, model) = match entrant.split_once(':') {
            Some((agent, model)) => (agent, Some(model.to_owned())),
            None => (*entrant, None),
        };
        let id = match entrants[..at]
            .iter()
            .filter(|earlier| *earlier == entrant)
            .count()
        {
            0 => (*entrant).to_owned(),
            earlier => format!("{entrant}#{}", earlier + 1),
        };
        nodes.push(Node {
            id,
            workflow: request.workflow.clone(),
            agent: Some(agent.to_owned()),
            model,
            ..Node::default()
        });
    }
    request.graph = Some(Graph::new(nodes, entrants.len(), Some(kind)));
    Ok(())
}

/// The place of the entrant with this id, or with this run.
pub fn entrant(run: &Run, name: &str) -> Result<usize> {
    let Some(graph) = run.start.graph.as_ref().filter(|_| run.is_race()) else {
        return Err(Problem::new(msg!("race.is_none", run = run.id())).hint(msg!("hint.list_runs")));
    };
    let name = name.trim();
    let mut entrants = graph.nodes.iter().zip(&run.children.all);
    let found = entrants.position(|(node, child)| {
        node.id.eq_ignore_ascii_case(name) || child.run.as_deref() == Some(name)
    });
    found.ok_or_else(|| {
        Problem::new(msg!("race.no_entrant", name = name))
            .among(name, graph.nodes.iter().map(|node| &node.id))
    })
}

fn read_child(project: &Project, parent: &Run, at: usize) -> Result<Run> {
    let id = parent
        .children
        .all
        .get(at)
        .and_then(|child| child.run.as_deref());
    project
        .runs
        .find(Some(id.ok_or_else(|| Problem::new(msg!("run.not_begun")))?))?
        .read()
}

/// What an entrant has changed so far, as a diff.
pub fn patch(project: &Project, parent: &Run, at: usize) -> Result<String> {
    let child = read_child(project, parent, at)?;
    let (Some(base), Some(last)) = (&child.touched.base, child.last_tree()) else {
        return Ok(String::new());
    };
    let repo = project.git()?;
    repo.patch(
        base,
        &repo.restrict(base, last, &child.touched.paths, child.id())?,
    )
}

fn proven_tree(child: &Run) -> Result<Tree> {
    child
        .evidence
        .sealed
        .clone()
        .ok_or_else(|| Problem::new(msg!("race.not_passed")))
}

/// Takes the entrant that the user has picked, or else the best. With none that passed, it does nothing.
pub(super) async fn decide(
    active: &mut ActiveRun,
    graph: &Graph,
    pick: Option<usize>,
) -> Result<()> {
    if pick.is_none() && active.run().children.winner.is_some() {
        return Ok(());
    }
    for (at, rival) in race::uncrossed(graph, &active.run().children) {
        let holds = match cross(active, at, rival).await {
            Ok(holds) => holds,
            Err(Interruption::Cancelled) => return Ok(()),
            Err(Interruption::Broke(problem)) => {
                active.events().notice(problem);
                None
            }
        };
        active.feed(Input::Child(at, GraphEvent::Crossed { of: rival, holds }))?;
    }
    let picked = pick.map(|at| (at, msg!("race.picked")));
    let Some((at, why)) = picked.or_else(|| race::best(graph, &active.run().children)) else {
        return Ok(());
    };
    let project = active.workspace.project.users_own();
    let winner = read_child(&project, active.run(), at)?;
    let repo = project.git()?;
    let commit = active.run().tip().cloned().unwrap_or_default();
    let base = repo.tree_of(&commit)?;
    let tree = proven_tree(&winner)?;
    repo.keep(&tree, active.run().id())?;
    let from = match Worktree::of_run(&project, active.run()).and_then(|worktree| worktree.open()) {
        Some(inside) => inside.git()?.snapshot(active.run().id())?.tree,
        None => tree.clone(),
    };
    let rebase = Rebase {
        commit,
        base,
        from,
        tree,
        files: winner.files,
        note: String::new(),
    };
    active.feed(Input::Choose(
        at,
        GraphEvent::Chosen {
            why,
            proofs: winner.gates,
        },
        rebase,
    ))
}

/// In the scratch copy of the entrant `at`, which has what its code needs to run.
async fn cross(
    active: &ActiveRun,
    at: usize,
    rival: usize,
) -> std::result::Result<Option<bool>, Interruption> {
    let home = active.workspace.project.users_own();
    let child = read_child(&home, active.run(), at)?;
    let tests = read_child(&home, active.run(), rival)?.files;
    let _work_tree = home.take_tree_of(&child.start)?;
    let mut workspace = active.workspace.clone();
    workspace.project = worktrees::enter(&home, &child, active.events())?;
    let folder = &active.record.journal.folder;
    let log = folder
        .journal()
        .with_file_name(format!("tests-of-{}-on-{}.log", rival + 1, at + 1));
    let mut site = Site {
        launch: workspace.place_check(child.id(), ""),
        project: workspace.project,
        tree: None,
        seen: None,
        keeper: active.run().id().to_owned(),
        time_limit_ms: child.gate_timeout_ms(),
        log: Recorder::new(active.events(), Channel::Hidden, log),
        reports: Reports {
            folder: folder.reports(),
        },
        cancel: active.cancel().child_token(),
    };
    let known = Known {
        test_command: child.variable("test_command"),
        accepted_failures: known_failures::read(&home)?,
        work: child.touched.clone(),
        ..Known::default()
    };
    rivals::try_tests(&mut site, proven_tree(&child)?, tests, &known).await
}
