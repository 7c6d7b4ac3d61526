//! Task Master's `tasks.json`: one list of tasks, or one for each tag.

use super::list::{Task, TaskList};
use crate::base::{Message, Problem, Result, msg};
use crate::config::asset::Asset;
use serde_json::Value;

const USUAL_TAG: &str = "master";
/// Nobody is to work on a task with one of these.
const CLOSED: [&str; 4] = ["done", "completed", "cancelled", "deferred"];

/// `tag` is the one that Task Master has in use.
pub fn parse(file: &Asset, tag: Option<&str>) -> Result<TaskList> {
    let all: Value = serde_json::from_str(&file.text).map_err(|error| {
        Problem::new(Message::literal(error.to_string()))
            .at(&file.origin, error.line())
            .hint(msg!("tasks.check_json"))
    })?;
    let mut list = TaskList::default();
    let mut closed = Vec::new();
    for task in tasks_of(&all, tag)? {
        let id = words(&task["id"]);
        if is_closed(task) {
            closed.push(id.clone());
        }
        // A need for a subtask, as in `3.2`, is one for its task.
        let needed = items(&task["dependencies"])
            .map(|need| words(need).split('.').next().unwrap_or_default().to_owned());
        let needs = needed.filter(|need| *need != id).collect();
        list.tasks.push(Task {
            id,
            title: words(&task["title"]),
            prompt: prompt(task),
            needs,
            ..Task::default()
        });
    }
    Ok(list.without(&closed))
}

fn tasks_of<'a>(all: &'a Value, tag: Option<&str>) -> Result<&'a [Value]> {
    let chosen = [all, &all[tag.unwrap_or(USUAL_TAG)], &all[USUAL_TAG]];
    if let Some(tasks) = chosen.iter().find_map(|list| list["tasks"].as_array()) {
        return Ok(tasks);
    }
    let tagged = all.as_object().into_iter().flatten();
    let tagged: Vec<_> = tagged
        .filter_map(|(tag, list)| Some((tag.as_str(), list["tasks"].as_array()?)))
        .collect();
    match tagged[..] {
        [] => Ok(&[]),
        [(_, tasks)] => Ok(tasks),
        _ => {
            let tags: Vec<&str> = tagged.iter().map(|(tag, _)| *tag).collect();
            Err(
                Problem::new(msg!("tasks.which_tag", tags = tags.join(", ")))
                    .hint(msg!("tasks.use_tag")),
            )
        }
    }
}

/// An id may be a number or a string.
fn words(value: &Value) -> String {
    match value {
        Value::String(text) => text.trim().to_owned(),
        Value::Number(number) => number.to_string(),
        _ => String::new(),
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn is_closed(task: &Value) -> bool {
    CLOSED.contains(&words(&task["status"]).to_lowercase().as_str())
}

fn described(task: &Value, between: &str) -> String {
    let mut parts = Vec::from(["title", "description", "details"].map(|key| words(&task[key])));
    let testing = words(&task["testStrategy"]);
    if !testing.is_empty() {
        parts.push(format!("How to test it: {testing}"));
    }
    parts.retain(|part| !part.is_empty());
    parts.join(between)
}

fn prompt(task: &Value) -> String {
    let open = items(&task["subtasks"]).filter(|subtask| !is_closed(subtask));
    let steps: Vec<String> = open
        .map(|subtask| format!("- {}", described(subtask, "\n  ")))
        .collect();
    let whole = described(task, "\n\n");
    if steps.is_empty() {
        whole
    } else {
        format!("{whole}\n\nIts open steps:\n\n{}", steps.join("\n"))
    }
}
