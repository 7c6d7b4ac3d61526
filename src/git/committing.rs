//! Making commits from trees through the `git` program, so that hooks and signing work.

use super::command::{join_paths, split_paths};
use super::index::{ScratchIndex, copy_index};
use super::objects::raw_changes;
use super::unheld::Stamp;
use super::{Edit, Repo, Tree, UNTRACKED_LIMIT, Version};
use crate::base::{Problem, Result, msg};
use crate::sys::files;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

const LOCK_TRIES: usize = 10;
const UNFINISHED: [(&str, &str); 5] = [
    ("MERGE_HEAD", "merge"),
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
];

/// How a `git commit` went that neither broke nor was interrupted.
pub enum Attempt {
    /// With what git said.
    Made(String),
    FilesRefused(Problem),
    MessageRefused(Problem),
}

impl Repo {
    pub fn refuse_unfinished(&self) -> Result<()> {
        // Such a repository keeps some of these among its refs.
        let has_reftable = self.common_dir()?.join("reftable").exists();
        for (name, what) in UNFINISHED {
            let is_ref = || {
                self.git(&["rev-parse", "--verify", "--quiet", name])
                    .answer()
                    .is_some()
            };
            if self.git_dir.join(name).exists()
                || (has_reftable && name.ends_with("_HEAD") && is_ref())
            {
                let problem = Problem::new(msg!("error.git_busy", what = what));
                return Err(problem.hint(msg!("hint.continue_or_abort", what = what)));
            }
        }
        Ok(())
    }

    /// The merge, rebase or the like that is in progress, if it began after `moment`.
    pub fn unfinished_since(&self, moment: SystemTime) -> Option<&'static str> {
        let is_new = |name: &str| {
            let changed = self
                .git_dir
                .join(name)
                .metadata()
                .and_then(|it| it.modified());
            changed.is_ok_and(|at| at >= moment)
        };
        let found = UNFINISHED.iter().find(|(name, _)| is_new(name));
        let has_conflicts = || {
            self.git(&["ls-files", "--unmerged"])
                .bytes()
                .is_ok_and(|list| !list.is_empty())
        };
        // `merge --squash` leaves no `MERGE_HEAD`.
        let squash = || (is_new("SQUASH_MSG") && has_conflicts()).then_some("merge");
        found.map(|(_, what)| *what).or_else(squash)
    }

    pub fn staged_tree(&self) -> Result<Tree> {
        let index = ScratchIndex::copied_from(&self.git_dir)?;
        let written = self.write_tree(&index);
        if files::is_disk_full(&self.git_dir) {
            return written;
        }
        written.map_err(|problem| problem.hint(msg!("hint.resolve_conflicts")))
    }

    /// The versions that are staged and not committed. It fails before the first commit.
    pub fn staged_changes(&self) -> Result<Vec<(PathBuf, Version)>> {
        let compare = ["diff-index", "--cached", "-z", "--no-renames", "HEAD", "--"];
        let changed = raw_changes(&self.git(&compare).bytes()?).into_iter();
        let versions = changed.filter_map(|(path, _, version)| Some((path, version?)));
        Ok(versions.filter(|(_, it)| !it.is_submodule()).collect())
    }

    /// The ids of all versions in the index and in HEAD.
    pub fn staged_or_committed(&self) -> Result<BTreeSet<String>> {
        let committed = self.tree_before("HEAD", 0)?;
        let mut held = BTreeSet::new();
        // An index with conflicts gives no tree.
        for tree in self.staged_tree().into_iter().chain([committed]) {
            let files = self.listing(&tree)?.into_values();
            held.extend(files.map(|file| file.version.id));
        }
        Ok(held)
    }

    /// Whether the work tree's file at `path` has that version.
    pub fn is_on_disk(&self, path: &Path, version: &Version) -> bool {
        let id = self.git(&["hash-object", "--"]).path(path).answer();
        id.as_ref() == Some(&version.id)
    }

    /// The versions that are staged, and neither committed nor in `files`.
    pub fn staged_only(&self, files: &Tree) -> Result<Vec<(PathBuf, Version)>> {
        // An index with conflicts gives no tree, and each side of those is in a commit.
        let Ok(staged) = self.staged_tree() else {
            return Ok(Vec::new());
        };
        let changed = self.changed_paths(&self.tree_before("HEAD", 0)?, &staged)?;
        if changed.is_empty() {
            return Ok(Vec::new());
        }
        let not_in_files: BTreeSet<PathBuf> = self
            .changed_paths(&staged, files)?
            .into_iter()
            .map(|(path, ..)| path)
            .collect();
        let mut versions = Vec::new();
        for (path, _, version) in changed {
            if let Some(version) = version
                && !version.is_submodule()
                && not_in_files.contains(&path)
            {
                versions.push((path, version));
            }
        }
        Ok(versions)
    }

    /// What `git add --all` would stage, but for the untracked files that are too large to store
    /// unasked, which it gives too.
    pub fn addable_tree(&self) -> Result<(Tree, Vec<PathBuf>)> {
        let index = ScratchIndex::copied_from(&self.git_dir)?;
        let git = |arguments| self.git(arguments).index(&index.path);
        if self.is_sparse() {
            // git takes its mark off a file that was written outside the checkout.
            git(&["update-index", "--force-write-index"]).run()?;
        }
        git(&["add", "--update"]).not_sparse().run()?;
        let listing = git(&["ls-files", "-z", "--others", "--exclude-standard"]).bytes()?;
        let mut small = Vec::new();
        let mut large = Vec::new();
        for path in split_paths(&listing) {
            match self.root.join(path).symlink_metadata() {
                // It vanished since it was listed, or is another repository.
                Err(_) => {}
                Ok(meta) if meta.is_dir() => {}
                Ok(meta) if meta.len() > UNTRACKED_LIMIT as u64 => large.push(path.to_owned()),
                Ok(_) => small.push(path),
            }
        }
        let add = [
            "update-index",
            "--add",
            "--remove",
            "--replace",
            "-z",
            "--stdin",
        ];
        git(&add).feed(&join_paths(small.into_iter()))?;
        Ok((self.write_tree(&index)?, large))
    }

    /// Stores a file of the work tree, through its filters.
    pub fn version_of(&self, path: &Path) -> Result<Option<Version>> {
        let index = ScratchIndex::empty()?;
        self.git(&["update-index", "--add", "--"])
            .path(path)
            .index(&index.path)
            .run()?;
        let mut listing = self.listing(&self.write_tree(&index)?)?;
        Ok(listing.remove(path).map(|file| file.version))
    }

    /// It begins as a copy of the user's, so that a hook's `git status` need not read every file.
    fn index_with<'a>(
        &self,
        tree: &Tree,
        edits: impl Iterator<Item = &'a Edit>,
    ) -> Result<(ScratchIndex, Tree)> {
        let index = ScratchIndex::copied_from(&self.git_dir)?;
        let git = |arguments| self.git(arguments).index(&index.path);
        let read = ["read-tree", "--reset", "-i", &tree.0];
        git(&read).run()?;
        let info = index_info(edits, tree);
        if info.is_empty() {
            return Ok((index, tree.clone()));
        }
        git(&["update-index", "-z", "--replace", "--index-info"]).feed(&info)?;
        let edited = self.write_tree(&index)?;
        Ok((index, edited))
    }

    /// `tree`, with these edits. No ref keeps it.
    pub fn tree_with<'a>(
        &self,
        tree: &Tree,
        edits: impl Iterator<Item = &'a Edit>,
    ) -> Result<Tree> {
        self.index_with(tree, edits).map(|(_, edited)| edited)
    }

    /// Commits `tree` as the user, and leaves their index alone.
    pub fn commit_tree(&self, tree: &Tree, message: &str, amends: bool) -> Result<Attempt> {
        let (index, _) = self.index_with(tree, [].iter())?;
        let file = index.path.with_file_name("message");
        fs::write(&file, message).map_err(|error| Problem::io("io.write", &file, &error))?;
        let arguments = [
            "commit",
            "--cleanup=whitespace",
            if amends { "--amend" } else { "--no-amend" },
            "--file",
        ];
        let mut commit = self.as_user(&arguments).path(&file).index(&index.path);
        if let Some(hooks) = self.hooks_of_main_tree()? {
            commit = commit.setting("core.hooksPath", &hooks);
        }
        // git writes this only once the `pre-commit` hook has passed.
        let draft = self.git_dir.join("COMMIT_EDITMSG");
        let earlier = Stamp::at(&draft);
        Ok(match commit.unless_refused()? {
            Ok(said) => Attempt::Made(said),
            Err(problem) if Stamp::at(&draft) == earlier => Attempt::FilesRefused(problem),
            Err(problem) => Attempt::MessageRefused(problem),
        })
    }

    /// Those in the git directory, which all work trees share.
    pub fn hooks(&self) -> Result<Vec<PathBuf>> {
        let entries = files::readable_entries(&self.common_dir()?.join("hooks"));
        let is_sample = |hook: &Path| hook.extension().is_some_and(|ending| ending == "sample");
        Ok(entries
            .filter(|it| !it.is_dir() && !is_sample(it))
            .collect())
    }

    /// In the git directory, or by any of the user's settings.
    pub fn may_run_hooks(&self) -> Result<bool> {
        let settings = self.as_user(&["config", "--get-regexp", r"^(core\.hookspath$|hook\.)"]);
        Ok(!self.hooks()?.is_empty() || settings.answer().is_some())
    }

    /// The folder of hooks that the repository's own config names.
    pub fn chosen_hooks(&self) -> Option<String> {
        self.git(&["config", "--local", "--get", "core.hooksPath"])
            .answer()
    }

    /// For a linked work tree that lacks the folder which `core.hooksPath` names. Husky's is ignored.
    fn hooks_of_main_tree(&self) -> Result<Option<PathBuf>> {
        // Other commands run with the hooks switched off.
        let configured = self.as_user(&["config", "--type=path", "--get", "core.hooksPath"]);
        let Some(folder) = configured.answer() else {
            return Ok(None);
        };
        if self.root.join(&folder).exists() {
            return Ok(None);
        }
        let listing = self.git(&["worktree", "list", "--porcelain"]).line()?;
        let mut trees = listing
            .lines()
            .filter_map(|line| line.strip_prefix("worktree "));
        Ok(trees
            .next()
            .map(|main| Path::new(main).join(folder))
            .filter(|hooks| hooks.is_dir()))
    }

    /// In the user's own index.
    pub fn stage(&self, edits: &[Edit], like: &Tree) -> Result<()> {
        let listing = self.flag_listing()?;
        let update = || {
            self.git(&["update-index", "-z", "--replace", "--index-info"])
                .feed(&index_info(edits.iter(), like))
        };
        // An editor's `git status` takes the index's lock for a moment.
        let mut tries = 1;
        while let Err(problem) = update() {
            if tries == LOCK_TRIES {
                return Err(problem);
            }
            tries += 1;
            std::thread::sleep(Duration::from_millis(50));
        }
        self.hide_again(&listing, edits)?;
        // This only spares the next `git status` some reading.
        if let Err(problem) = self.git(&["update-index", "-q", "--refresh"]).run() {
            tracing::debug!(%problem, "cannot refresh the index");
        }
        Ok(())
    }

    /// Only if it is at `from`. With no `to`, the branch is unborn again.
    pub fn move_head(&self, from: &str, to: Option<&str>) -> Result<()> {
        let mut arguments = vec!["update-ref", "-m", "devdeck: take back"];
        match to {
            Some(to) => arguments.extend(["HEAD", to, from]),
            None => arguments.extend(["-d", "HEAD", from]),
        }
        self.git(&arguments).run()
    }

    pub fn save_index(&self, to: &Path) -> Result<()> {
        files::remove_leftover(to);
        copy_index(&self.git_dir.join("index"), to)
    }

    /// Through `index.lock`, as git would.
    pub fn restore_index(&self, from: &Path) -> Result<()> {
        let lock = self.git_dir.join("index.lock");
        let index = self.git_dir.join("index");
        File::create_new(&lock).map_err(|error| {
            Problem::io("io.create", &lock, &error).hint(msg!("hint.delete_git_lock"))
        })?;
        let placed = copy_index(from, &lock).and_then(|()| {
            let moved = if from.exists() {
                fs::rename(&lock, &index)
            } else {
                fs::remove_file(&index)
            };
            moved.map_err(|error| Problem::io("io.write", &index, &error))
        });
        if placed.is_err() || !from.exists() {
            files::remove_leftover(&lock);
        }
        placed
    }

    pub fn setting(&self, name: &str) -> Option<String> {
        self.git(&["config", "--get", name])
            .answer()
            .filter(|value| !value.is_empty())
    }

    /// The user's other names for `git commit`.
    pub fn commit_aliases(&self) -> Vec<String> {
        let listed = self
            .git(&[
                "config",
                "--get-regexp",
                r"^alias\.",
                r"^(!git +)?commit( |$)",
            ])
            .answer()
            .unwrap_or_default();
        listed
            .lines()
            .filter_map(|line| Some(line.strip_prefix("alias.")?.split(' ').next()?.to_owned()))
            .collect()
    }

    pub fn with_trailers(&self, message: &str, trailers: &[String]) -> Result<String> {
        let mut arguments = vec![
            "interpret-trailers",
            "--no-divider",
            "--if-exists=addIfDifferent",
        ];
        for trailer in trailers {
            arguments.extend(["--trailer", trailer]);
        }
        let input = format!("{}\n", message.trim());
        let output = self.git(&arguments).feed(input.as_bytes())?;
        Ok(String::from_utf8_lossy(&output).trim_end().to_owned())
    }

    /// Changed or untracked.
    pub fn dirty_paths(&self) -> Result<Vec<String>> {
        let status = self
            .git(&[
                "status",
                "--porcelain",
                "-z",
                "--no-renames",
                "--untracked-files=all",
            ])
            .bytes()?;
        Ok(String::from_utf8_lossy(&status)
            .split('\0')
            .filter_map(|entry| Some(entry.get(3..)?.to_owned()))
            .collect())
    }
}

/// The input of `git update-index -z --index-info`. `like` shows how long this repository's ids
/// are.
fn index_info<'a>(edits: impl Iterator<Item = &'a Edit>, like: &Tree) -> Vec<u8> {
    let mut input = Vec::new();
    for (path, version) in edits {
        let header = match version {
            Some(Version { mode, id }) => format!("{mode} {id}\t"),
            None => format!("0 {}\t", "0".repeat(like.0.len())),
        };
        input.extend(header.as_bytes());
        input.extend(path.as_os_str().as_bytes());
        input.push(0);
    }
    input
}
