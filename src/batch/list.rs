//! A list of tasks as people write it, and the checks that make a graph of it.

use crate::base::{Problem, Result, msg, text};
use crate::config::asset::Asset;
use crate::config::document::{Document, Schema};
use crate::runner::Request;
use crate::workflow::graph::{self, Graph, Node};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

pub const JOBS: usize = 3;
/// Of a task that names none.
pub const WORKFLOW: &str = "feat";
/// What the parent goes through once all have landed.
const WORKFLOW_OF_WHOLE: &str = "tasks";
const TASKS_LIMIT: usize = 200;
const ID_LIMIT: usize = 64;
const TITLE_LIMIT: usize = 72;

const SCHEMA: Schema = &[
    ("", &["title", "prd", "request", "tasks"]),
    (
        "tasks.*",
        &[
            "id",
            "title",
            "prompt",
            "workflow",
            "needs",
            "depends",
            "depends_on",
            "dependencies",
            "criteria",
        ],
    ),
];

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskList {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub title: String,
    /// The file that says what the tasks are for. It is read when the run starts.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub prd: String,
    /// The same in words.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub request: String,
    pub tasks: Vec<Task>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Task {
    pub id: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub title: String,
    pub prompt: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub workflow: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[serde(alias = "depends", alias = "depends_on", alias = "dependencies")]
    pub needs: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub criteria: Vec<String>,
}

impl Task {
    pub fn headline(&self) -> String {
        let words = if self.title.trim().is_empty() {
            &self.prompt
        } else {
            &self.title
        };
        text::one_line(&text::headline(words, TITLE_LIMIT))
    }

    fn is_called(&self, id: &str) -> bool {
        self.id.trim().to_lowercase() == id.trim().to_lowercase()
    }
}

impl TaskList {
    pub fn from_toml(file: &Asset, warnings: &mut Vec<Problem>) -> Result<Self> {
        let (document, list) = Document::parse(file, SCHEMA, warnings)?;
        document.finish(list)
    }

    pub fn to_toml(&self) -> Result<String> {
        toml::to_string_pretty(self).map_err(|error| Problem::literal(error.to_string()))
    }

    /// For the lists of other tools, which keep what is done. A need for such a task is met.
    pub(super) fn without(mut self, done: &[String]) -> Self {
        let done: BTreeSet<&String> = done.iter().collect();
        self.tasks.retain(|task| !done.contains(&task.id));
        for task in &mut self.tasks {
            task.needs.retain(|need| !done.contains(need));
        }
        self
    }

    /// `workflow` is for the tasks that name none.
    pub fn nodes(&self, workflow: &str) -> Result<Vec<Node>> {
        if self.tasks.is_empty() {
            return Err(Problem::new(msg!("tasks.none")).hint(msg!("tasks.how_to_write")));
        }
        if self.tasks.len() > TASKS_LIMIT {
            let problem = Problem::new(msg!(
                "tasks.too_many",
                count = self.tasks.len(),
                limit = TASKS_LIMIT
            ));
            return Err(problem.hint(msg!("tasks.several_lists")));
        }
        let mut nodes = Vec::new();
        let mut problems = Vec::new();
        for at in 0..self.tasks.len() {
            match self.node(at, workflow) {
                Ok(node) => nodes.push(node),
                Err(problem) => problems.push(problem),
            }
        }
        Problem::any(problems)?;
        match circle(&nodes) {
            Some(ids) => Err(Problem::new(msg!("tasks.circle", tasks = ids.join(" → ")))
                .hint(msg!("tasks.break_circle"))),
            None => Ok(nodes),
        }
    }

    fn node(&self, at: usize, workflow: &str) -> Result<Node> {
        let task = &self.tasks[at];
        let id = task.id.trim();
        if id.is_empty() || id.chars().count() > ID_LIMIT || id.contains(char::is_control) {
            return Err(
                Problem::new(msg!("tasks.bad_id", number = at + 1, limit = ID_LIMIT))
                    .hint(msg!("tasks.how_to_write")),
            );
        }
        if self.tasks[..at].iter().any(|earlier| earlier.is_called(id)) {
            return Err(Problem::new(msg!("tasks.twice", id = id)).hint(msg!("hint.rename_one")));
        }
        if task.prompt.trim().is_empty() {
            return Err(
                Problem::new(msg!("tasks.no_prompt", id = id)).hint(msg!("tasks.how_to_write"))
            );
        }
        let mut needs = Vec::new();
        for need in &task.needs {
            let Some(found) = self.tasks.iter().position(|other| other.is_called(need)) else {
                let problem = Problem::new(msg!(
                    "tasks.unknown_need",
                    id = id,
                    need = text::headline(need, ID_LIMIT)
                ));
                return Err(problem.among(need, self.tasks.iter().map(|other| &other.id)));
            };
            if !needs.contains(&found) {
                needs.push(found);
            }
        }
        Ok(Node {
            id: id.to_owned(),
            title: task.headline(),
            prompt: task.prompt.trim().to_owned(),
            workflow: if task.workflow.trim().is_empty() {
                workflow
            } else {
                task.workflow.trim()
            }
            .to_owned(),
            needs,
            criteria: task.criteria.clone(),
            ..Node::default()
        })
    }

    /// With no request, the whole is reviewed against the tasks themselves.
    pub fn into_request(self, workflow: &str, jobs: usize) -> Result<Request> {
        let nodes = self.nodes(workflow)?;
        let has_request = !self.request.trim().is_empty();
        let title = if !self.title.trim().is_empty() {
            self.title
        } else if has_request {
            self.request.trim_start_matches(['#', ' ', '\n']).to_owned()
        } else {
            text::listed(&nodes.iter().map(|node| node.id.clone()).collect::<Vec<_>>())
        };
        let mut graph = Graph::new(nodes, jobs, None);
        graph.has_request = has_request;
        let listed = graph
            .nodes
            .iter()
            .map(|node| format!("- {}: {}", node.id, node.prompt));
        let prompt = if has_request {
            self.request
        } else {
            listed.collect::<Vec<_>>().join("\n")
        };
        Ok(Request {
            title: Some(title),
            graph: Some(graph),
            ..Request::new(WORKFLOW_OF_WHOLE.to_owned(), prompt)
        })
    }
}

/// The ids around one circle of needs, with the first again at the end.
fn circle(nodes: &[Node]) -> Option<Vec<&str>> {
    let levels = graph::levels(nodes);
    let mut way = vec![levels.iter().position(Option::is_none)?];
    loop {
        let needs = &nodes[*way.last()?].needs;
        let next = *needs.iter().find(|need| levels[**need].is_none())?;
        let first = way.iter().position(|at| *at == next);
        way.push(next);
        if let Some(first) = first {
            return Some(
                way[first..]
                    .iter()
                    .map(|at| nodes[*at].id.as_str())
                    .collect(),
            );
        }
    }
}
