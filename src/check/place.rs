//! The folder and the environment that a check's command runs in.

use crate::git::unheld::is_built_in;
use crate::sys::files::{self, MIB};
use crate::sys::mirror::{self, Mirror};
use crate::sys::process::Launch;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// Nobody is there to close a pager or an editor, or to stop a runner that watches files.
const UNATTENDED: [(&str, &str); 9] = [
    ("CI", "true"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("EDITOR", "true"),
    ("VISUAL", "true"),
    ("GIT_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    // pnpm would install again wherever its packages were copied to.
    ("pnpm_config_verify_deps_before_run", "false"),
    // Python takes an edit of the same size in the same second for no edit, and would run the
    // baseline's bytecode.
    ("PYTHONDONTWRITEBYTECODE", "1"),
];

#[derive(Clone)]
pub(super) struct Place {
    pub launch: Launch,
    /// The root of the tree that is checked, then those of the trees that it is a copy of.
    pub trees: Vec<PathBuf>,
}

impl Place {
    pub fn root(&self) -> &Path {
        self.trees.first().unwrap_or(&self.launch.folder)
    }

    pub fn originals(&self) -> &[PathBuf] {
        self.trees.get(1..).unwrap_or_default()
    }

    /// The same, in a copy of this tree.
    pub fn in_copy(&self, copy: &Path) -> Self {
        let mut launch = self.launch.clone();
        let inner = launch
            .folder
            .strip_prefix(self.root())
            .unwrap_or(Path::new(""));
        launch.folder = copy.join(inner).components().collect();
        for original in &self.trees {
            Mirror { original, copy }.redirect(&mut launch);
        }
        launch.set_cargo_target(&copy.with_file_name(".cargo-target"));
        Self {
            launch,
            trees: [&[copy.to_owned()], self.trees.as_slice()].concat(),
        }
    }

    pub fn launching(&self, command: &str) -> Launch {
        let mut command = command.to_owned();
        for original in self.originals() {
            command = Mirror {
                original,
                copy: self.root(),
            }
            .redirected_in(&command);
        }
        let mut launch = self.launch.clone();
        launch.command = Launch::shell(&command);
        for (name, value) in UNATTENDED {
            launch.env.insert(name.into(), value.into());
        }
        add_own_programs(&mut launch);
        launch
    }

    /// A folder that `command` names, and that the user's tree has and this copy lacks.
    pub fn missing_folder<'a>(&self, command: &'a str) -> Option<&'a str> {
        let inner = self.launch.folder.strip_prefix(self.root()).ok()?;
        let users = self.originals().last()?.join(inner);
        let mut words = command.split(|c: char| c.is_whitespace() || "\"'=;&|".contains(c));
        words.find(|word| {
            let (theirs, ours) = (users.join(word), self.launch.folder.join(word));
            (theirs.is_dir() && !ours.exists()) || (is_built_in(&theirs) && !is_built_in(&ours))
        })
    }

    /// The file of an editable install that leads a Python outside this tree to another tree's code.
    pub fn install_of_other_tree(
        &self,
        launch: &Launch,
        changed: &BTreeSet<String>,
    ) -> Option<PathBuf> {
        if self.originals().is_empty() || !changed.iter().any(|path| path.ends_with(".py")) {
            return None;
        }
        let environment = launch
            .python_environment()
            .filter(|folder| !folder.starts_with(self.root()))?;
        let mut records = Vec::new();
        for version in files::readable_entries(&environment.join("lib")) {
            records.extend(
                files::readable_entries(&version.join("site-packages"))
                    .filter(|file| mirror::is_editable_install(file)),
            );
        }
        records.into_iter().find(|file| {
            let text = files::read_text_if_possible(file, MIB).unwrap_or_default();
            let mut paths = text.split(['\n', '\'', '"']).map(Path::new);
            paths.any(|path| self.originals().iter().any(|tree| path.starts_with(tree)))
        })
    }

    /// A linked package of `node_modules` that leads to another tree's copy of a changed file.
    pub fn link_to_other_tree<'a>(
        &self,
        changed: impl Iterator<Item = &'a String> + Clone,
    ) -> Option<PathBuf> {
        if self.originals().is_empty() {
            return None;
        }
        let mut packages = Vec::new();
        for entry in files::readable_entries(&self.launch.folder.join("node_modules")) {
            match entry.file_name() {
                Some(name) if name.as_encoded_bytes().starts_with(b"@") => {
                    packages.extend(files::readable_entries(&entry));
                }
                _ => packages.push(entry),
            }
        }
        let links = packages.iter().filter(|package| package.is_symlink());
        let mut targets = links.filter_map(|link| link.canonicalize().ok());
        targets.find(|target| {
            let mut inner = self
                .originals()
                .iter()
                .filter_map(|tree| target.strip_prefix(tree).ok());
            !target.starts_with(self.root())
                && inner.any(|inner| {
                    changed
                        .clone()
                        .any(|path| Path::new(path).starts_with(inner))
                })
        })
    }
}

/// The project's own environment need not be activated. One that is stays first.
fn add_own_programs(launch: &mut Launch) {
    let mut path = launch.variable("PATH").unwrap_or_default();
    let mut environments = [".venv/bin", "venv/bin"]
        .iter()
        .map(|bin| launch.folder.join(bin));
    if let Some(bin) = environments.find(|bin| bin.is_dir()) {
        path = match launch.variable("VIRTUAL_ENV") {
            Some(_) => format!("{path}:{}", bin.display()),
            None => format!("{}:{path}", bin.display()),
        };
    }
    let bin = launch.folder.join("node_modules/.bin");
    if bin.is_dir() {
        path = format!("{path}:{}", bin.display());
    }
    if !path.is_empty() {
        launch.env.insert("PATH".into(), path);
    }
}

/// The first word of `command`, if it is plainly a program that a check in `folder` would not find.
pub fn missing_program<'a>(folder: &Path, command: &'a str) -> Option<&'a str> {
    const OF_THE_SHELL: [&str; 14] = [
        "cd", ".", "source", "export", "set", "for", "if", "while", "test", "true", "false",
        "exec", "echo", "exit",
    ];
    let program = command
        .split_whitespace()
        .find(|word| !word.contains('='))?;
    let is_plain = program
        .chars()
        .all(|c| c.is_alphanumeric() || "._-/".contains(c));
    let mut launch = Launch {
        command: vec![program.to_owned()],
        folder: folder.to_owned(),
        ..Launch::default()
    };
    add_own_programs(&mut launch);
    (is_plain && !OF_THE_SHELL.contains(&program) && launch.locate().is_none()).then_some(program)
}
