//! The to-do list that DevFlow keeps as `[[tasks]]` in its state.

use super::state::{self, TASKS};
use crate::config::Places;
use crate::config::assets::Asset;
use crate::problem::{Problem, Result};
use crate::sys::files;
use serde::Serialize;
use std::path::PathBuf;
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table};

#[derive(Debug, Serialize)]
pub struct Task {
    pub id: String,
    pub title: String,
    pub requirement: String,
    pub status: String,
    pub created: String,
}

pub struct Tasks {
    path: PathBuf,
    document: DocumentMut,
    tables: ArrayOfTables,
}

fn text(table: &Table, key: &str) -> String {
    table
        .get(key)
        .and_then(Item::as_value)
        .map(state::shown)
        .unwrap_or_default()
}

impl Tasks {
    pub fn read(places: &Places) -> Result<Self> {
        let path = if super::is_project(places) {
            state::path(places)
        } else {
            places.project().join("tasks.toml")
        };
        let document = path
            .exists()
            .then(|| state::parse(&Asset::read(&path)?))
            .transpose()?
            .unwrap_or_default();
        let tables = match document.get(TASKS).cloned().map(Item::into_array_of_tables) {
            Some(Ok(tables)) => tables,
            Some(Err(other)) if other.as_array().is_none_or(|items| !items.is_empty()) => {
                let problem = Problem::new(format!(
                    "`tasks` in {} is not a list of tasks",
                    path.display()
                ));
                return Err(problem.hint("rename that key"));
            }
            _ => ArrayOfTables::new(),
        };
        Ok(Self {
            path,
            document,
            tables,
        })
    }

    pub fn list(&self) -> Vec<Task> {
        let task = |table: &Table| {
            let [id, title, requirement, status, created] =
                ["id", "title", "requirement", "status", "created"].map(|key| text(table, key));
            Task {
                id,
                title,
                requirement,
                status,
                created,
            }
        };
        self.tables.iter().map(task).collect()
    }

    /// Gives the new task's id.
    pub fn add(mut self, requirement: &str, title: &str) -> Result<String> {
        let number = |task: Task| {
            task.id
                .to_uppercase()
                .strip_prefix("TASK-")?
                .parse::<u32>()
                .ok()
        };
        let id = format!(
            "TASK-{:03}",
            u64::from(
                self.list()
                    .into_iter()
                    .filter_map(number)
                    .max()
                    .unwrap_or(0)
            ) + 1
        );
        let (requirement, today) = (requirement.to_uppercase(), super::today());
        let keys = [
            ("id", id.as_str()),
            ("title", title),
            ("requirement", &requirement),
            ("status", "backlog"),
            ("created", &today),
        ];
        self.tables.push(
            keys.into_iter()
                .map(|(key, text)| (key, state::quoted(text)))
                .collect(),
        );
        self.save().map(|()| id)
    }

    pub fn finish(mut self, id: &str) -> Result<()> {
        let found = self
            .tables
            .iter_mut()
            .find(|table| text(table, "id").eq_ignore_ascii_case(id));
        let table = found.ok_or_else(|| {
            Problem::new(format!("Task not found: {id}")).hint("`task list` shows them")
        })?;
        table["status"] = toml_edit::value("done");
        table["completed"] = toml_edit::value(super::today());
        self.save()
    }

    fn save(mut self) -> Result<()> {
        self.document
            .insert(TASKS, Item::ArrayOfTables(self.tables));
        files::replace(&self.path, self.document.to_string().as_bytes())
    }
}
