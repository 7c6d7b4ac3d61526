//! Python environments that a copy of the project shares with the user's own tree. Hatch, tox and
//! `pip install -e .` make such an environment import the copy, which may hold a mutant.

use super::mirror::{Mirror, is_editable_install, with_paths_moved};
use super::process::Launch;
use super::{files, paths};
use crate::base::Result;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// Each names one environment.
const ENVIRONMENTS: [&str; 2] = ["CONDA_PREFIX", "HATCH_ENV_TYPE_VIRTUAL_PATH"];
/// Each names a folder of environments.
const COLLECTIONS: [&str; 2] = ["WORKON_HOME", "TOX_WORK_DIR"];

/// When it is dropped, each that has come to import the copy imports the user's tree.
pub struct SharedInstalls {
    original: PathBuf,
    copy: PathBuf,
    site_packages: Vec<PathBuf>,
}

impl SharedInstalls {
    /// Before `launch` runs in `copy`.
    pub fn note(original: &Path, copy: &Path, launch: &Launch) -> Self {
        // Such an environment is the copy's own.
        let names_copy = |file: PathBuf| {
            let text = files::read_text_if_possible(&file, files::MIB).unwrap_or_default();
            with_paths_moved(&text, &[(copy, original)]) != text
        };
        let mut site_packages = Vec::new();
        for environment in environments(copy, launch) {
            if !environment.starts_with(copy)
                && !environment.starts_with(Mirror::environments_beside(copy))
            {
                site_packages.extend(paths::matching(&environment, "lib/*/site-packages"));
            }
        }
        site_packages.retain(|folder| !records(folder).any(names_copy));
        Self {
            original: original.to_owned(),
            copy: copy.to_owned(),
            site_packages,
        }
    }

    fn lead_back(&self, record: &Path) -> Result<()> {
        let text = files::read_text(record, files::MIB)?;
        let restored = with_paths_moved(&text, &[(&self.copy, &self.original)]);
        if restored == text {
            return Ok(());
        }
        files::replace(record, restored.as_bytes())
    }
}

impl Drop for SharedInstalls {
    fn drop(&mut self) {
        for folder in &self.site_packages {
            let origins = paths::matching(folder, "*.dist-info/direct_url.json");
            for record in records(folder).chain(origins) {
                if let Err(problem) = self.lead_back(&record) {
                    tracing::warn!(%problem, "an install may still lead to a copy");
                }
            }
        }
    }
}

fn records(site_packages: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    files::readable_entries(site_packages)
        .filter(|file| is_editable_install(file) && file.is_file())
}

/// Those that an installer may choose whatever folder it runs in.
fn environments(copy: &Path, launch: &Launch) -> BTreeSet<PathBuf> {
    let named = |name: &&str| launch.variable(name).map(PathBuf::from);
    let mut found: BTreeSet<PathBuf> = ENVIRONMENTS.iter().filter_map(named).collect();
    let mut collections: Vec<PathBuf> = COLLECTIONS.iter().filter_map(named).collect();
    if let Some(home) = named(&"HOME") {
        collections.push(home.join(".virtualenvs"));
        found.insert(home.join(".local"));
        collections.extend(tox_folder(copy, &home));
    }
    for folder in collections {
        found.extend(files::readable_entries(&folder));
    }
    found.extend(launch.python_environment());
    found
}

fn tox_folder(project: &Path, home: &Path) -> Option<PathBuf> {
    let config = files::read_text_if_possible(&project.join("tox.ini"), files::MIB)?;
    let mut settings = config.lines().filter_map(|line| line.split_once('='));
    let (_, folder) =
        settings.find(|(name, _)| ["work_dir", "toxworkdir"].contains(&name.trim()))?;
    let home = home.to_string_lossy();
    let folder = folder
        .trim()
        .replace("{homedir}", &home)
        .replace("{env:HOME}", &home);
    Some(project.join(folder))
}
