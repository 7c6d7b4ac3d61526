//! Requirements and features: Markdown files with front matter, one for each id.

use super::layout;
use crate::base::{Problem, Result, msg, text};
use crate::config::assets::{Asset, files_under};
use crate::config::front_matter::Markdown;
use crate::sys::files;
use crate::undo::links;
use serde::Serialize;
use std::path::{Path, PathBuf};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Requirement,
    Feature,
}

#[derive(Debug, Serialize)]
pub struct Document {
    pub id: String,
    pub title: String,
    pub status: String,
    pub priority: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requirement: Option<String>,
    pub created: String,
    pub body: String,
}

/// The documents of one kind.
pub struct DocumentFolder {
    kind: Kind,
    /// Of the project.
    root: PathBuf,
    folder: PathBuf,
}

impl Kind {
    pub fn noun(self) -> &'static str {
        self.pick("requirement", "feature")
    }

    fn pick<T>(self, requirement: T, feature: T) -> T {
        if self == Kind::Requirement {
            requirement
        } else {
            feature
        }
    }
}

impl DocumentFolder {
    pub fn new(root: &Path, docs: &Path, kind: Kind) -> Self {
        Self {
            kind,
            root: root.to_owned(),
            folder: docs.join(format!("{}s", kind.noun())),
        }
    }

    fn prefix(&self) -> &'static str {
        self.kind.pick("REQ-", "FEAT-")
    }

    /// Each with its id, in upper case.
    fn files(&self) -> impl Iterator<Item = (String, PathBuf)> {
        let mut files = Vec::new();
        for path in files_under(&self.folder, 0) {
            let name = path
                .file_name()
                .and_then(|name| name.to_str())
                .unwrap_or_default()
                .to_uppercase();
            if let Some(id) = name.strip_suffix(".MD")
                && id.starts_with(self.prefix())
            {
                files.push((id.to_owned(), path));
            }
        }
        files.into_iter()
    }

    /// In any letter case, since a workflow names its documents after its run id.
    pub fn find(&self, id: &str) -> Result<PathBuf> {
        let found = self.files().find(|(known, _)| *known == id.to_uppercase());
        found.map(|(_, path)| path).ok_or_else(|| {
            Problem::new(msg!(
                "error.document_not_found",
                noun = self.kind.pick("Requirement", "Feature"),
                id = id
            ))
            .hint(msg!(
                "hint.list_documents",
                command = self.kind.pick("req", "feat")
            ))
        })
    }

    pub fn list(&self) -> impl Iterator<Item = Result<Document>> {
        self.files().map(|(_, path)| self.read(&path))
    }

    pub fn read(&self, path: &Path) -> Result<Document> {
        links::refuse_way_out(&self.root, path)?;
        let asset = Asset::read(path)?;
        let file = Markdown::split(&asset)?;
        let key = |key, usual: &str| file.text(key).unwrap_or_else(|| usual.to_owned());
        Ok(Document {
            id: key(
                "id",
                &path.file_stem().unwrap_or_default().to_string_lossy(),
            ),
            title: key("title", "Untitled"),
            status: key("status", self.kind.pick("draft", "planned")),
            priority: key("priority", "medium"),
            requirement: self.kind.pick(None, Some(key("requirement", ""))),
            created: key("created", ""),
            body: file.body,
        })
    }

    pub fn create(
        &self,
        id: &str,
        title: &str,
        priority: &str,
        requirement: Option<&str>,
    ) -> Result<PathBuf> {
        let id = id.to_uppercase();
        let is_number =
            |digits: &str| !digits.is_empty() && digits.bytes().all(|digit| digit.is_ascii_digit());
        if !id.strip_prefix(self.prefix()).is_some_and(is_number) {
            let problem = Problem::new(msg!("error.document_id", noun = self.kind.noun(), id = id));
            return Err(problem.hint(msg!(
                "hint.write_as",
                form = format!("`{}001`", self.prefix())
            )));
        }
        if let Ok(path) = self.find(&id) {
            return Err(Problem::new(msg!(
                "error.document_exists",
                id = id,
                path = path.display()
            ))
            .hint(msg!("hint.another_number")));
        }
        let requirement =
            requirement.map(|id| format!("requirement: {}\n", text::one_line(id).to_uppercase()));
        let text = format!(
            "---\nid: {id}\ntitle: {}\nstatus: {}\npriority: {priority}\n{}created: {}\n---\n\n{}",
            text::one_line(title),
            self.kind.pick("draft", "planned"),
            requirement.unwrap_or_default(),
            layout::today(),
            self.kind.pick(
                include_str!("../../assets/devflow/requirement.md"),
                include_str!("../../assets/devflow/feature.md")
            ),
        );
        let path = self.folder.join(format!("{id}.md"));
        links::refuse_way_out(&self.root, &path)?;
        files::replace(&path, text.as_bytes())?;
        Ok(path)
    }

    /// Changes the first `status:` line only, so that the text below may speak of statuses.
    pub fn set_status(&self, id: &str, status: &str) -> Result<()> {
        let path = self.find(id)?;
        links::refuse_way_out(&self.root, &path)?;
        let old = Asset::read(&path)?.text;
        let line = format!("status: {}\n", text::one_line(status).to_lowercase());
        let mut lines: Vec<&str> = old.split_inclusive('\n').collect();
        let rules: Vec<usize> = (0..lines.len())
            .filter(|at| lines[*at].trim() == "---")
            .take(2)
            .collect();
        let front = if old.trim_start().starts_with("---") && rules.len() == 2 {
            rules[0]..rules[1]
        } else {
            0..lines.len()
        };
        let block = format!("---\n{line}---\n\n");
        match front
            .clone()
            .find(|at| lines[*at].to_lowercase().starts_with("status:"))
        {
            Some(at) => lines[at] = &line,
            None if front.end < lines.len() => lines.insert(front.end, &line),
            None => lines.insert(0, &block),
        }
        files::rewrite(&path, &lines.concat())
    }
}
