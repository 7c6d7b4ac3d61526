//! Taking a snapshot from the latest one, so that git need not walk the work tree again.
//!
//! The short way is taken only if a [`Survey`] shows nothing but plain writes to files that were
//! there before, and nothing else that git goes by has changed. In any doubt, git does the whole work.

use super::command::{join_paths, split_paths};
use super::index::HeldIndex;
use super::remembered::{Latest, Rules};
use super::snapshot::Taken;
use super::survey::{Survey, Touch};
use super::{Repo, Snapshot, Tree};
use crate::base::file_names::name_of;
use crate::base::{Result, lock};
use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

impl Repo {
    /// From now on, this value and its clones remember their latest snapshot.
    pub fn start_remembering(&mut self) {
        self.latest.get_or_insert_default();
    }

    /// Frees the memory, which grows with the number of files.
    pub fn stop_remembering(&mut self) {
        if let Some(latest) = self.latest.take() {
            lock(&latest).take();
        }
    }

    /// Leaves the user's index, stash and HEAD alone. `keeper` names the folder of refs that keeps
    /// the tree from being collected.
    pub fn snapshot(&self, keeper: &str) -> Result<Snapshot> {
        let snapshot = self.unkept_snapshot()?;
        self.keep_snapshot(&snapshot, keeper)?;
        Ok(snapshot)
    }

    pub fn keep_snapshot(&self, snapshot: &Snapshot, keeper: &str) -> Result<()> {
        self.keep(&snapshot.tree, keeper)?;
        self.keep_lfs_objects(&snapshot.tree, keeper)
    }

    /// A snapshot that no ref keeps.
    pub fn unkept_snapshot(&self) -> Result<Snapshot> {
        let Some(latest) = &self.latest else {
            return Ok(self.take_whole()?.snapshot);
        };
        let mut latest = lock(latest);
        let now = self.next_after(latest.take())?;
        Ok(latest.insert(now).snapshot.clone())
    }

    /// That of the latest snapshot, if it has only just been taken.
    pub fn survey(&self) -> Result<Arc<Survey>> {
        let recent = self.if_recent(|latest| Some(latest.survey.clone()));
        if let Some(survey) = recent {
            return Ok(survey);
        }
        self.first_survey().map(Arc::new)
    }

    fn first_survey(&self) -> Result<Survey> {
        let closed = self.closed_folders(&self.ignored()?)?;
        Ok(Survey::take(&self.root, &closed))
    }

    /// What git ignores, beside a `snapshot` that was just taken.
    pub(super) fn ignored_beside(&self, snapshot: &Snapshot) -> Result<Vec<PathBuf>> {
        let recent = self.if_recent(|latest| {
            (latest.snapshot.tree == snapshot.tree).then(|| latest.ignored.clone())
        });
        recent.map_or_else(|| self.ignored(), Ok)
    }

    fn if_recent<T>(&self, read: impl FnOnce(&Latest) -> Option<T>) -> Option<T> {
        const RECENT: Duration = Duration::from_millis(500);
        let latest = lock(self.latest.as_ref()?);
        let latest = latest.as_ref()?;
        latest
            .survey
            .is_younger_than(RECENT)
            .then(|| read(latest))?
    }

    fn next_after(&self, earlier: Option<Latest>) -> Result<Latest> {
        let rules = self.rules()?;
        let Some(mut earlier) = earlier else {
            return self.anew(rules, self.first_survey()?);
        };
        let survey = Survey::take(&self.root, &earlier.closed_folders);
        if rules == earlier.rules
            && let Some(written) = survey.written_since(&earlier.survey)
            && !written.iter().any(|path| holds_rules(path))
            // git would store such a file, large or secret, before it refuses to add it.
            && !written.iter().any(|path| earlier.snapshot.leaves_out(&name_of(path)))
            && self.sorts_alike(&earlier.unusual, &earlier.snapshot)?
        {
            match self.bring_up_to_date(&mut earlier, written) {
                Ok(()) => {
                    earlier.survey = Arc::new(survey);
                    return Ok(earlier);
                }
                // git refuses a file that the snapshot does not hold, such as a run's own output.
                Err(problem) => tracing::debug!(%problem, "the snapshot is taken anew"),
            }
        }
        self.anew(rules, survey)
    }

    /// What git ignores is listed after the `survey`, so that the next survey shows a change to it.
    fn anew(&self, rules: Rules, survey: Survey) -> Result<Latest> {
        let mut ignored = Ok(Vec::new());
        let Taken {
            snapshot,
            index,
            unusual,
        } = std::thread::scope(|scope| {
            scope.spawn(|| ignored = self.ignored());
            self.take_whole()
        })?;
        let ignored = ignored?;
        Ok(Latest {
            rules,
            survey: Arc::new(survey),
            snapshot,
            index: HeldIndex::of(&index)?,
            unusual,
            closed_folders: self.closed_folders(&ignored)?,
            ignored,
        })
    }

    fn bring_up_to_date(&self, latest: &mut Latest, mut written: Vec<PathBuf>) -> Result<()> {
        let ignored: HashSet<&Path> = latest.ignored.iter().map(PathBuf::as_path).collect();
        written.retain(|path| !path.ancestors().any(|place| ignored.contains(place)));
        let working = &latest.snapshot.working_files;
        written.retain(|path| !working.iter().any(|name| path == Path::new(name)));
        if !written.is_empty() {
            let index = latest.index.written_out()?;
            latest.snapshot.tree = self.with_files_read_again(&index, &written)?;
            latest.index = HeldIndex::of(&index)?;
        }
        Ok(())
    }

    /// Of what git lists as `ignored`, the folders that it does not look into. It also lists a
    /// folder whose files all happen to be ignored, although the next one may not be.
    fn closed_folders(&self, ignored: &[PathBuf]) -> Result<HashSet<PathBuf>> {
        // With its slash, a folder's name would match a pattern for what is in it. The dot keeps a
        // name that begins with a colon from being read as magic.
        let folders: Vec<PathBuf> = ignored
            .iter()
            .filter(|path| path.as_os_str().as_encoded_bytes().ends_with(b"/"))
            .map(|path| Path::new(".").join(path).components().collect())
            .collect();
        if folders.is_empty() {
            return Ok(HashSet::new());
        }
        let closed = self
            .git(&["check-ignore", "--no-index", "-z", "--stdin"])
            .search(&join_paths(folders.iter().map(PathBuf::as_path)))?;
        let closed = split_paths(&closed).filter_map(|path| path.strip_prefix(".").ok());
        Ok(closed.map(Path::to_path_buf).collect())
    }

    /// The files of `tree` that were written to between two surveys.
    pub fn touched_between(
        &self,
        tree: &Tree,
        earlier: &Survey,
        later: &Survey,
    ) -> Result<Vec<String>> {
        let touched = later.touched_since(earlier);
        if touched.is_empty() {
            return Ok(Vec::new());
        }
        let mut paths = self.paths_in(tree)?;
        paths.retain(|path| touched.contains(path));
        Ok(paths.iter().map(|it| it.display().to_string()).collect())
    }

    fn rules(&self) -> Result<Rules> {
        let config = self.git(&["config", "--list", "-z"]).bytes()?;
        let common = self.common_dir()?;
        let home = std::env::home_dir().unwrap_or_default();
        let xdg = std::env::var_os("XDG_CONFIG_HOME").filter(|folder| !folder.is_empty());
        let global = xdg.map_or_else(|| home.join(".config"), PathBuf::from);
        let mut files = vec![
            common.join("info/exclude"),
            common.join("info/attributes"),
            global.join("git/ignore"),
            global.join("git/attributes"),
        ];
        for setting in config.split(|byte| *byte == 0) {
            let value = setting
                .strip_prefix(b"core.excludesfile\n")
                .or_else(|| setting.strip_prefix(b"core.attributesfile\n"));
            if let Some(path) = value.map(|value| Path::new(OsStr::from_bytes(value))) {
                files.push(match path.strip_prefix("~") {
                    Ok(below) => home.join(below),
                    Err(_) => self.root.join(path),
                });
            }
        }
        let users_index = self.git_dir.join("index").metadata();
        Ok(Rules {
            config,
            users_index: users_index.ok().map(|meta| Touch::of(&meta)),
            files: files.iter().map(|file| std::fs::read(file).ok()).collect(),
        })
    }
}

/// Some disks ignore letter case.
fn holds_rules(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    name.eq_ignore_ascii_case(".gitignore") || name.eq_ignore_ascii_case(".gitattributes")
}

#[cfg(test)]
mod tests;
