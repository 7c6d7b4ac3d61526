//! What a child is asked to do, and what it is told when its merge has gone wrong.

use crate::base::usage::Usage;
use crate::base::{Result, text};
use crate::config::template::Template;
use crate::project::Workspace;
use crate::runner::{AsChild, Request};
use crate::workflow::engine::BudgetChoice;
use crate::workflow::graph::{Graph, Node, Parent, Rebase, Stage};
use crate::workflow::{GateStatus, Run, Setup, said};
use serde_json::{Value, json};
use std::collections::BTreeSet;

/// Of the tasks that have landed, so many are described.
const DESCRIBED: usize = 20;
const WORDS_BYTES: usize = 400;
/// Of each side of a merge.
const DIFF_BYTES: usize = 32 * 1024;

/// What is left of the parent's, for a child that has used `own`. The parent stops its children
/// when they have spent it together, and this holds each of them if the parent is killed.
pub fn budget(parent: &Run, own: &Usage) -> BudgetChoice {
    match parent.start.budget {
        Some(budget) => BudgetChoice::Set(budget.adjusted(&parent.usage, own)),
        None => BudgetChoice::Lifted,
    }
}

/// `run` is the id that the child is to have, and `base` its commit.
pub fn request(
    workspace: &Workspace,
    parent: &Run,
    graph: &Graph,
    at: usize,
    run: String,
    base: String,
) -> Result<Request> {
    let node = &graph.nodes[at];
    let (prompt, title, context) = if graph.race.is_some() {
        (
            parent.start.request.clone(),
            &parent.start.title,
            String::new(),
        )
    } else {
        (
            task_prompt(node),
            &node.title,
            context(workspace, parent, graph, at)?,
        )
    };
    // Another task's workflow may be the one that has the step.
    let setup = Setup::load(
        &workspace.assets,
        &workspace.settings,
        &node.workflow,
        &mut Vec::new(),
    )?;
    let has_step = |id: &String| setup.steps().any(|step| step.id == *id);
    let mut tailoring = graph.tailoring.clone();
    tailoring.skipped.retain(has_step);
    tailoring.timeouts.retain(|id, _| has_step(id));
    let start = &parent.start;
    Ok(Request {
        title: Some(format!("{}: {title}", node.id)),
        mode: start.mode,
        agent: node.agent.clone().or(start.agent.clone()),
        variables: start.variables.clone(),
        max_iterations: start.max_iterations,
        tailoring,
        budget: budget(parent, &Usage::default()),
        has_worktree: true,
        blind_tests: graph.blind_tests,
        issue: start.issue.clone(),
        child: Some(AsChild {
            run,
            base,
            parent: Parent {
                run: parent.id().to_owned(),
                node: node.id.clone(),
                context,
            },
        }),
        ..Request::new(node.workflow.clone(), prompt)
    })
}

/// What the user has said to the parent. An entrant finds the Grill's decisions in its request.
pub fn said(parent: &Run) -> Vec<String> {
    let said = parent.standing().map(|(_, said)| said);
    let wanted = said.filter(|said| !parent.is_race() || said.kind != said::Kind::Decision);
    wanted.map(|said| said.text.clone()).collect()
}

fn task_prompt(node: &Node) -> String {
    let criteria: Vec<String> = node
        .criteria
        .iter()
        .map(|criterion| format!("- {}", criterion.trim().replace('\n', " ")))
        .collect();
    if criteria.is_empty() {
        node.prompt.clone()
    } else {
        format!(
            "{}\n\n## Acceptance criteria\n\n{}",
            node.prompt,
            criteria.join("\n")
        )
    }
}

fn context(workspace: &Workspace, parent: &Run, graph: &Graph, at: usize) -> Result<String> {
    let children = &parent.children;
    let latest = children.order.iter().rev().take(DESCRIBED);
    let described: BTreeSet<&usize> = latest.chain(&graph.nodes[at].needs).collect();
    let landed = children.order.iter().map(|at| {
        let node = &graph.nodes[*at];
        let account = children.all[*at].account.as_ref().filter(|_| described.contains(at));
        let words = account.map(|account| text::head(&account.words, WORDS_BYTES).split_whitespace().collect::<Vec<_>>().join(" "));
        json!({"id": node.id, "title": node.title, "files": account.map(|account| text::listed(&account.files)), "words": words})
    });
    let others = (0..graph.nodes.len())
        .filter(|other| *other != at && children.all[*other].stage != Stage::Landed);
    let others =
        others.map(|other| json!({"id": graph.nodes[other].id, "title": graph.nodes[other].title}));
    Template::named(&workspace.assets, "task")?.render(json!({
        "request": graph.has_request.then(|| parent.bare_request()),
        "landed": landed.collect::<Value>(),
        "others": others.collect::<Value>(),
    }))
}

/// Both sides of the merge, with what is wrong with it. `began_at` is the commit that `child` began at.
pub fn merge_note(
    workspace: &Workspace,
    child: &Run,
    began_at: &str,
    rebase: &Rebase,
    conflicts: &BTreeSet<String>,
) -> Result<String> {
    let repo = workspace.project.git()?;
    let diff = |from, to| -> Result<String> {
        let patch = repo.patch(from, to)?;
        let rest = if patch.len() > DIFF_BYTES {
            format!("\n… `git diff {:.12} {:.12}` shows the rest.", from.0, to.0)
        } else {
            String::new()
        };
        Ok(workspace
            .real_secrets()
            .hide(format!("{}{rest}", text::head(&patch, DIFF_BYTES))))
    };
    let first = repo.tree_of(began_at)?;
    let own_base = child.touched.base.as_ref().unwrap_or(&first);
    let failed = child.gates_that(GateStatus::Failed).map(|gate| json!({"label": gate.label, "detail": gate.detail.in_english(), "output": gate.output}));
    let landed = repo.log(&format!("{began_at}..{}", rebase.commit), DESCRIBED)?;
    Template::named(&workspace.assets, "merge")?.render(json!({
        "conflicts": conflicts,
        "failed": failed.collect::<Value>(),
        "landed": landed.into_iter().map(|(_, title)| title).collect::<Value>(),
        "theirs": diff(&first, &rebase.base)?,
        "ours": diff(own_base, &rebase.from)?,
    }))
}
