//! What has to hold before a parent starts its children, or takes another result.

use super::preflight::preflight;
use super::request::Request;
use crate::base::{Problem, Result, msg, text};
use crate::config::Choices;
use crate::project::{self, Project, Workspace};
use crate::workflow::Run;
use crate::workflow::graph::Stage;
use std::collections::BTreeSet;

/// Finds every child's workflow and agent, and hands the children what is meant for them.
pub fn prepare(
    workspace: &mut Workspace,
    request: &mut Request,
    warnings: &mut Vec<Problem>,
) -> Result<()> {
    let Some(graph) = &mut request.graph else {
        return Ok(());
    };
    request.has_worktree = true;
    graph.blind_tests = std::mem::take(&mut request.blind_tests);
    graph.tailoring = std::mem::take(&mut request.tailoring);
    let kinds = graph
        .nodes
        .iter()
        .map(|node| (&node.workflow, &node.agent, &node.model));
    let mut steps = BTreeSet::new();
    let mut found = Vec::new();
    for (workflow, agent, model) in kinds.collect::<BTreeSet<_>>() {
        let mut own = workspace.clone();
        choose_model(&mut own, model.clone());
        let setup = preflight(
            &own,
            workflow,
            agent
                .as_ref()
                .or(request.agent.as_ref())
                .map(String::as_str),
            &mut found,
        )?;
        steps.extend(setup.steps().map(|step| step.id.clone()));
    }
    for warning in found {
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }
    let mut tailored = graph
        .tailoring
        .skipped
        .iter()
        .chain(graph.tailoring.timeouts.keys());
    if let Some(id) = tailored.find(|id| !steps.contains(*id)) {
        return Err(Problem::new(msg!(
            "error.no_step",
            workflow = graph.nodes[0].workflow,
            id = id
        ))
        .among(id, &steps));
    }
    for node in &mut graph.nodes {
        node.title = workspace.for_others(std::mem::take(&mut node.title));
        node.prompt = workspace.hide_keys(std::mem::take(&mut node.prompt));
        node.criteria = node
            .criteria
            .drain(..)
            .map(|criterion| workspace.hide_keys(criterion))
            .collect();
    }
    // A race has no agent of its own until it has a winner, and the configured one may not be there.
    if let Some(first) = graph.nodes.first().filter(|_| graph.race.is_some()) {
        request.agent.clone_from(&first.agent);
        choose_model(workspace, first.model.clone());
    }
    Ok(())
}

fn choose_model(workspace: &mut Workspace, model: Option<String>) {
    if model.is_some() {
        workspace.settings.choose(Choices {
            model,
            ..Choices::default()
        });
    }
}

/// `project` is at work in the race's worktree, whose files the pick would replace.
pub fn check_pick(project: &Project, run: &Run, pick: usize) -> Result<()> {
    let has_passed = run
        .children
        .all
        .get(pick)
        .is_some_and(|child| child.stage == Stage::Passed);
    if !run.is_race() || !has_passed {
        return Err(
            Problem::new(msg!("race.not_passed")).hint(msg!("race.see_show", run = run.id()))
        );
    }
    let edited = project::changed_since(project, run);
    if !edited.is_empty() || !run.visits.is_empty() {
        let files: Vec<String> = run.files.iter().map(|change| change.path.clone()).collect();
        let files = if edited.is_empty() { files } else { edited };
        let other = run.children.all[pick].run.clone().unwrap_or_default();
        return Err(
            Problem::new(msg!("race.worked_on", files = text::listed(&files)))
                .hint(msg!("race.apply_directly", run = other)),
        );
    }
    Ok(())
}
