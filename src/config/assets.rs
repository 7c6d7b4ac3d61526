//! Finding workflows, wizards, roles, prompts, templates and themes by file stem.

use super::Places;
pub use super::asset::Asset;
use super::front_matter::Markdown;
use super::reach;
use crate::base::{Problem, Result, msg};
use crate::sys::files::{self, MIB};
use include_dir::{Dir, File, include_dir};
use sha2::{Digest, Sha256};
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

static ASSETS: Dir = include_dir!("$CARGO_MANIFEST_DIR/assets");
static WORKFLOWS: Dir = include_dir!("$CARGO_MANIFEST_DIR/workflows");
static THEMES: Dir = include_dir!("$CARGO_MANIFEST_DIR/themes");

/// The files in `folder`, then those up to `depth` folders below it, in the order of their names.
/// Hidden folders are left out.
pub fn files_under(folder: &Path, depth: usize) -> Vec<PathBuf> {
    const LIMIT: usize = 20_000;
    let mut paths: Vec<PathBuf> = files::readable_entries(folder).take(LIMIT).collect();
    paths.sort();
    let (mut found, folders): (Vec<_>, Vec<_>) = paths.into_iter().partition(|path| path.is_file());
    if depth == 0 {
        return found;
    }
    for inner in folders {
        let name = inner.file_name().unwrap_or_default().to_string_lossy();
        if found.len() < LIMIT && name != "node_modules" && !name.starts_with('.') {
            found.extend(files_under(&inner, depth - 1));
        }
    }
    found.truncate(LIMIT);
    found
}

/// Our name for the role in one of pi-dev-workflow's agent files.
fn role_name(stem: &str) -> String {
    let grilled = stem
        .strip_prefix("dev-")
        .and_then(|rest| rest.strip_suffix("-grill-agent"));
    match (stem, grilled) {
        ("docWriter" | "docWriter-agent", _) => "doc-writer".into(),
        ("planner-agent" | "worker-agent" | "reviewer-agent" | "trimmer-agent", _) => {
            stem.trim_end_matches("-agent").into()
        }
        ("dev-prd-agent", _) => "prd-writer".into(),
        ("dev-grill-agent", _) => "grill-feat".into(),
        (_, Some(subject)) => format!("grill-{subject}"),
        _ => stem.into(),
    }
}

/// Claude Code calls an agent by this, whatever its file is called.
fn claude_agents_name(file: &Path) -> Option<String> {
    let name = Markdown::split(&Asset::read(file).ok()?)
        .ok()?
        .text("name")?;
    name.chars()
        .all(|c| c.is_alphanumeric() || "-_".contains(c))
        .then_some(name)
}

fn built_in_folder(path: &str) -> &'static Dir<'static> {
    ASSETS
        .get_dir(path)
        .expect("the built-in assets are tested")
}

fn built_in_text(file: &File) -> String {
    String::from_utf8_lossy(file.contents()).into_owned()
}

/// Of the built-in files that decide how a run goes.
pub fn built_in_digest() -> String {
    let mut digest = Sha256::new();
    for folder in [
        &WORKFLOWS,
        built_in_folder("roles"),
        built_in_folder("templates"),
    ] {
        for file in folder.files() {
            digest.update(file.contents());
        }
    }
    format!("{:.12x}", digest.finalize())
}

pub(super) fn built_in_skills() -> impl Iterator<Item = Asset> {
    let files = built_in_folder("skills").dirs().flat_map(Dir::files);
    files.map(|file| Asset {
        origin: format!("built-in {}", file.path().display()),
        text: built_in_text(file),
    })
}

/// The name and content of each file of the demo's project.
pub fn demo_project() -> impl Iterator<Item = (&'static OsStr, &'static [u8])> {
    let files = built_in_folder("demo/project").files();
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
        let stem = path.file_stem()?.to_str()?;
        if stem.starts_with('.') || !path.extension()?.eq_ignore_ascii_case(extension) {
            return None;
        }
        match self {
            Kind::Role => Some(role_name(stem)),
            Kind::Prompt if stem.eq_ignore_ascii_case("APPEND_SYSTEM") => None,
            _ => Some(stem.to_owned()),
        }
    }

    fn built_in(self) -> impl Iterator<Item = (String, &'static File<'static>)> {
        let folder = match self {
            Kind::Workflow => Some(&WORKFLOWS),
            Kind::Theme => Some(&THEMES),
            _ => ASSETS.get_dir(self.folder()),
        };
        let entries = folder.map(Dir::entries).unwrap_or_default();
        let files = entries.iter().filter_map(|entry| entry.as_file());
        files.filter_map(move |file| Some((self.name_of(file.path())?, file)))
    }
}

#[derive(Debug, Clone, Default)]
pub struct Assets {
    /// The project's folder, then DevFlow's, then the user's.
    layers: Vec<PathBuf>,
    /// Absent if only the built-in assets are wanted.
    places: Option<Places>,
}

impl Assets {
    pub fn new(places: &Places) -> Self {
        let mut layers = vec![places.project(), places.devflow()];
        layers.extend(places.user.clone());
        Self {
            layers,
            places: Some(places.clone()),
        }
    }

    fn require_trust(&self, file: &Path) -> Result<()> {
        match &self.places {
            Some(places) => reach::require(places, file),
            None => Ok(()),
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
        paths
            .filter(|path| self.require_trust(path).is_ok())
            .filter_map(move |path| Some((kind.name_of(&path)?, path)))
            .chain(self.of_claude(kind))
    }

    /// Claude Code's commands and agents, the project's and then the user's.
    pub fn of_claude(&self, kind: Kind) -> Vec<(String, PathBuf)> {
        let (Some(places), Kind::Prompt | Kind::Role) = (&self.places, kind) else {
            return Vec::new();
        };
        let folder = if kind == Kind::Role {
            ".claude/agents"
        } else {
            ".claude/commands"
        };
        let homes = [&places.root].into_iter().chain(&places.home);
        let paths = homes.flat_map(|home| files_under(&home.join(folder), 2));
        let named = |path: PathBuf| {
            let stem = kind
                .name_of(&path)
                .filter(|stem| !stem.eq_ignore_ascii_case("readme"))?;
            let own = (kind == Kind::Role)
                .then(|| claude_agents_name(&path))
                .flatten();
            let name = own.unwrap_or(stem);
            // It was not written to take the place of a role of ours.
            let is_taken = name == "main" || kind.built_in().any(|(built_in, _)| built_in == name);
            Some((
                if is_taken {
                    format!("claude-{name}")
                } else {
                    name
                },
                path,
            ))
        };
        paths
            .filter(|path| reach::allows(places, path))
            .filter_map(named)
            .collect()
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
        let Some((_, file)) = kind.built_in().find(|(found, _)| found == name) else {
            let problem = Problem::new(msg!("error.none_named", noun = kind.noun(), name = name));
            return Err(problem.among(name, self.names(kind)));
        };
        let origin = format!("built-in {} {name}", kind.noun());
        Ok(Asset {
            origin,
            text: built_in_text(file),
        })
    }

    /// The text of a step's `prompt_file`, in any of the places where DevFlow's users keep them.
    pub fn prompt_file(&self, name: &str) -> Result<String> {
        let mut candidates = self
            .layers
            .iter()
            .flat_map(|layer| ["prompts", "workflows", ""].map(|sub| layer.join(sub).join(name)));
        let path = candidates.find(|path| path.is_file()).ok_or_else(|| {
            Problem::new(msg!("error.no_prompt_file", name = name))
                .hint(msg!("hint.put_in_prompts"))
        })?;
        self.require_trust(&path)?;
        files::read_text(&path, MIB)
    }
}
