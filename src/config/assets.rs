//! Finding workflows, wizards, roles, prompts, templates and themes by file stem.

use super::Places;
use crate::problem::{Problem, Result};
use crate::sys::files::{self, MIB};
use include_dir::{Dir, include_dir};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

static ASSETS: Dir = include_dir!("$CARGO_MANIFEST_DIR/assets");
static WORKFLOWS: Dir = include_dir!("$CARGO_MANIFEST_DIR/workflows");
static THEMES: Dir = include_dir!("$CARGO_MANIFEST_DIR/themes");

/// The files in `folder`, then those up to `depth` folders below it, in the order of their names. Hidden folders are left out.
pub fn files_under(folder: &Path, depth: usize) -> Vec<PathBuf> {
    const LIMIT: usize = 20_000;
    let mut paths: Vec<PathBuf> = folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .take(LIMIT)
        .collect();
    paths.sort();
    let (files, others): (Vec<_>, Vec<_>) = paths.into_iter().partition(|path| path.is_file());
    let is_plain = |path: &&PathBuf| {
        depth > 0
            && path.file_name().is_some_and(|name| {
                name != "node_modules" && !name.to_string_lossy().starts_with('.')
            })
    };
    files
        .into_iter()
        .chain(
            others
                .iter()
                .filter(is_plain)
                .flat_map(|inner| files_under(inner, depth - 1)),
        )
        .take(LIMIT)
        .collect()
}

pub(super) fn built_in_skills() -> impl Iterator<Item = Asset> {
    let files = ASSETS
        .get_dir("skills")
        .into_iter()
        .flat_map(Dir::dirs)
        .flat_map(Dir::files);
    files.map(|file| Asset {
        origin: format!("built-in {}", file.path().display()),
        text: file.contents_utf8().unwrap_or_default().to_owned(),
    })
}

/// The name and content of each file of the demo's project.
pub fn demo_project() -> impl Iterator<Item = (&'static std::ffi::OsStr, &'static [u8])> {
    let files = ASSETS
        .get_dir("demo/project")
        .into_iter()
        .flat_map(Dir::files);
    files.filter_map(|file| Some((file.path().file_name()?, file.contents())))
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Workflow,
    Wizard,
    Role,
    Prompt,
    Template,
    Theme,
}

impl Kind {
    pub fn noun(self) -> &'static str {
        match self {
            Kind::Workflow => "workflow",
            Kind::Wizard => "wizard",
            Kind::Role => "role",
            Kind::Prompt => "prompt",
            Kind::Template => "template",
            Kind::Theme => "theme",
        }
    }

    fn folder(self) -> String {
        format!("{}s", self.noun())
    }

    /// The asset's name, if `path` is a file of this kind.
    fn name_of(self, path: &Path) -> Option<String> {
        let extension = match self {
            Kind::Workflow | Kind::Wizard => "toml",
            Kind::Role | Kind::Prompt | Kind::Template => "md",
            Kind::Theme => "json",
        };
        let name = path
            .file_stem()?
            .to_str()
            .filter(|name| !name.starts_with('.'))?;
        path.extension()?.eq_ignore_ascii_case(extension).then(|| {
            if self == Kind::Role {
                super::role::own_name(name)
            } else {
                name.to_owned()
            }
        })
    }

    fn built_in(self) -> impl Iterator<Item = (String, &'static include_dir::File<'static>)> {
        let folder = match self {
            Kind::Workflow => Some(&WORKFLOWS),
            Kind::Theme => Some(&THEMES),
            _ => ASSETS.get_dir(self.folder()),
        };
        let files = folder.into_iter().flat_map(Dir::files);
        files.filter_map(move |file| Some((self.name_of(file.path())?, file)))
    }
}

#[derive(Debug, Clone)]
pub struct Asset {
    /// The file's path, for messages.
    pub origin: String,
    pub text: String,
}

impl Asset {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self {
            origin: path.display().to_string(),
            text: files::read_text(path, MIB)?,
        })
    }

    /// A problem at a byte offset of the text.
    pub fn problem(&self, offset: usize, message: impl Into<String>) -> Problem {
        let line = 1 + self
            .text
            .bytes()
            .take(offset)
            .filter(|byte| *byte == b'\n')
            .count();
        Problem::new(message).at(&self.origin, line)
    }
}

#[derive(Debug, Clone, Default)]
pub struct Assets {
    /// The project's folder, then DevFlow's, then the user's.
    layers: Vec<PathBuf>,
}

impl Assets {
    pub fn new(places: &Places) -> Self {
        Self {
            layers: [
                Some(places.project()),
                Some(places.devflow()),
                places.user.clone(),
            ]
            .into_iter()
            .flatten()
            .collect(),
        }
    }

    /// Names and files, the one that wins first.
    pub fn on_disk(&self, kind: Kind) -> impl Iterator<Item = (String, PathBuf)> {
        // pi-dev-workflow keeps its agents in folders.
        let depth = if kind == Kind::Role { 2 } else { 0 };
        // DevFlow's `prompts` are parts of its workflows, and no commands.
        let serves = move |layer: &&PathBuf| {
            kind == Kind::Workflow || !layer.ends_with(Places::DEVFLOW_FOLDER)
        };
        let paths = self
            .layers
            .iter()
            .filter(serves)
            .flat_map(move |layer| files_under(&layer.join(kind.folder()), depth));
        paths.filter_map(move |path| Some((kind.name_of(&path)?, path)))
    }

    pub fn names(&self, kind: Kind) -> BTreeSet<String> {
        self.on_disk(kind)
            .map(|(name, _)| name)
            .chain(kind.built_in().map(|(name, _)| name))
            .collect()
    }

    pub fn load(&self, kind: Kind, name: &str) -> Result<Asset> {
        if let Some((_, path)) = self.on_disk(kind).find(|(found, _)| found == name) {
            return Asset::read(&path);
        }
        let missing = || {
            Problem::new(format!("there is no {} named `{name}`", kind.noun()))
                .among(name, self.names(kind))
        };
        let (_, file) = kind
            .built_in()
            .find(|(found, _)| found == name)
            .ok_or_else(missing)?;
        let origin = format!("built-in {} {name}", kind.noun());
        Ok(Asset {
            origin,
            text: file.contents_utf8().unwrap_or_default().to_owned(),
        })
    }

    /// The text of a step's `prompt_file`, in any of the places where DevFlow's users keep them.
    pub fn prompt_file(&self, name: &str) -> Result<String> {
        let mut candidates = self
            .layers
            .iter()
            .flat_map(|layer| ["prompts", "workflows", ""].map(|sub| layer.join(sub).join(name)));
        let path = candidates.find(|path| path.is_file()).ok_or_else(|| {
            Problem::new(format!("the prompt file `{name}` does not exist"))
                .hint("put it in the prompts/ folder beside workflows/")
        })?;
        files::read_text(&path, MIB)
    }
}
