//! The to-do list that DevFlow keeps as `[[tasks]]` in its state.

use super::layout;
use super::state::{self, TASKS};
use crate::base::{Problem, Result, msg};
use crate::config::Places;
use crate::sys::files;
use crate::undo::links;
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

impl Task {
    /// Absent if its user gave it an id of another form.
    fn number(&self) -> Option<u32> {
        self.id.to_uppercase().strip_prefix("TASK-")?.parse().ok()
    }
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
        let path = if layout::is_project(places) {
            state::path(places)
        } else {
            places.project().join("tasks.toml")
        };
        links::refuse_way_out(&places.root, &path)?;
        let document = state::read_or_empty(&path)?;
        let tables = match document.get(TASKS).cloned().map(Item::into_array_of_tables) {
            Some(Ok(tables)) => tables,
            Some(Err(other)) if other.as_array().is_none_or(|items| !items.is_empty()) => {
                let problem = Problem::new(msg!("error.not_tasks", path = path.display()));
                return Err(problem.hint(msg!("hint.rename_key")));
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
        let task = |table: &Table| Task {
            id: text(table, "id"),
            title: text(table, "title"),
            requirement: text(table, "requirement"),
            status: text(table, "status"),
            created: text(table, "created"),
        };
        self.tables.iter().map(task).collect()
    }

    /// Gives the new task's id.
    pub fn add(mut self, requirement: &str, title: &str) -> Result<String> {
        let highest = self.list().iter().filter_map(Task::number).max();
        let id = format!("TASK-{:03}", u64::from(highest.unwrap_or(0)) + 1);
        let requirement = requirement.to_uppercase();
        let today = layout::today();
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
        self.save()?;
        Ok(id)
    }

    pub fn finish(mut self, id: &str) -> Result<()> {
        let found = self
            .tables
            .iter_mut()
            .find(|table| text(table, "id").eq_ignore_ascii_case(id));
        let table = found.ok_or_else(|| {
            Problem::new(msg!("error.document_not_found", noun = "Task", id = id))
                .hint(msg!("hint.list_documents", command = "task"))
        })?;
        table["status"] = toml_edit::value("done");
        table["completed"] = toml_edit::value(layout::today());
        self.save()
    }

    fn save(mut self) -> Result<()> {
        self.document
            .insert(TASKS, Item::ArrayOfTables(self.tables));
        files::replace(&self.path, self.document.to_string().as_bytes())
    }
}
