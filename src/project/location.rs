//! Where the project that devdeck was started in is, with its state and its output.

use super::journal::Store;
use crate::base::{Message, Problem, Result, ToMessage, lock, msg, text};
use crate::config::{Choices, Places};
use crate::git::Repo;
use crate::git::unheld::SAVED_COPIES;
use crate::protocol::EventSink;
use crate::review::Notebook;
use crate::sys::mirror::Mirror;
use crate::sys::process::Launch;
use crate::sys::{self, Lock, SharedInstalls, files, paths};
use crate::undo::{About, History, Plan, Watch, free_place, links};
use crate::workflow::Start;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

/// Finding this reads no config, so history can be read while the config is broken.
#[derive(Debug, Clone)]
pub struct Project {
    pub places: Places,
    pub repo: Option<Repo>,
    pub state: PathBuf,
    pub runs: Store,
    /// Where agents and gates work: the project's root, or its like in a worktree.
    root: PathBuf,
    /// The root of the user's repository, while `repo` is a worktree or a copy of it.
    original: Option<PathBuf>,
    choices: Arc<Mutex<Choices>>,
    /// Tells this process's run from the user's others, so that each can have its own ports.
    pub slot: Option<usize>,
    /// The id that this process's run has in its parent.
    pub task: Option<String>,
    /// Strangers have had a say in this process's run, so its gates get no forge's token.
    pub is_from_forge: bool,
    /// A config between the current folder and the root, which has no effect.
    pub overlooked_config: Option<PathBuf>,
}

impl Project {
    pub const OUTPUT: &str = Places::OUTPUT_FOLDER;
    /// Tells a child that works in a worktree which project it belongs to.
    pub const HOME_VARIABLE: &str = "DEVDECK_PROJECT";

    pub fn here() -> Result<Self> {
        let here = std::env::current_dir()
            .map_err(|error| Problem::io("io.open", Path::new("the current folder"), &error))?;
        Ok(Self::at(&here))
    }

    pub fn at(here: &Path) -> Self {
        let repo = Repo::discover(here);
        let places = Places::new(find_root(here, repo.as_ref()));
        let state = state_path(&places, repo.as_ref());
        let below_root = here.ancestors().take_while(|folder| *folder != places.root);
        let mut configs = below_root.map(|it| it.join(Places::PROJECT_FOLDER).join("config.toml"));
        Self {
            overlooked_config: configs.find(|file| file.is_file()),
            runs: Store::new(&state),
            root: places.root.clone(),
            places,
            repo,
            state,
            original: None,
            choices: Arc::default(),
            slot: None,
            task: None,
            is_from_forge: false,
        }
    }

    pub fn is_in_worktree(&self) -> bool {
        self.original.is_some()
    }

    /// The project that a child of devdeck belongs to, even if it works in a worktree.
    pub fn of_child(folder: &Path) -> Self {
        match std::env::var_os(Self::HOME_VARIABLE) {
            Some(home) => Self::at(Path::new(&home)),
            None => Self::at(folder),
        }
    }

    /// The same project, settings and history, at work in the worktree of `owner`.
    pub fn in_worktree(&self, owner: &str, repo: Repo) -> Self {
        let root = repo.root.join(self.inner()).components().collect();
        Self {
            runs: self.runs.in_tree(Some(owner)),
            root,
            repo: Some(repo),
            original: self
                .original
                .clone()
                .or(self.repo.clone().map(|main| main.root)),
            ..self.clone()
        }
    }

    /// The same project, for one turn in a copy of its tree. The tree's own lock covers it.
    pub fn in_copy(&self, repo: Repo) -> Self {
        Self {
            runs: self.runs.clone(),
            ..self.in_worktree("", repo)
        }
    }

    /// The project at work in the user's own tree again.
    pub fn users_own(&self) -> Self {
        Self {
            choices: self.choices.clone(),
            slot: self.slot,
            task: self.task.clone(),
            is_from_forge: self.is_from_forge,
            places: self.places.clone(),
            ..Self::at(&self.places.root)
        }
    }

    /// Keeps a child in a worktree from installing into the environment that the user has activated.
    pub fn redirect(&self, launch: &mut Launch) {
        if let (Some(original), Some(repo)) = (&self.original, &self.repo) {
            Mirror {
                original,
                copy: &repo.root,
            }
            .redirect(launch);
            if shares_cargo_target(launch)
                && let Ok(scratch) = self.scratch()
            {
                launch.set_cargo_target(&scratch.join(".cargo-target-of-tree"));
            }
        }
    }

    /// To hold while `launch` runs. `None` if it runs in the user's own tree.
    pub fn shared_installs(&self, launch: &Launch) -> Option<SharedInstalls> {
        let users = self.trees().pop()?;
        let here = launch
            .folder
            .ancestors()
            .nth(self.inner().components().count())?;
        (here != users).then(|| SharedInstalls::note(&users, here, launch))
    }

    /// The root of the tree that work is done in, then that of the user's own if it is another.
    pub fn trees(&self) -> Vec<PathBuf> {
        let here = self.repo.as_ref().map_or(&self.root, |repo| &repo.root);
        std::iter::once(here)
            .chain(&self.original)
            .cloned()
            .collect()
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The way from the repository's root to the project's.
    pub fn inner(&self) -> &Path {
        let inner = self
            .repo
            .as_ref()
            .and_then(|repo| self.root.strip_prefix(&repo.root).ok());
        inner.unwrap_or(Path::new(""))
    }

    /// For what cannot be done outside git.
    pub fn git(&self) -> Result<&Repo> {
        let Some(repo) = &self.repo else {
            return Err(Problem::new(msg!("error.not_in_git")).hint(msg!("hint.git_init")));
        };
        // The folder itself comes back as soon as devdeck stores something there.
        if self.original.is_none() && !repo.git_dir.join("HEAD").exists() {
            let problem = Problem::new(msg!("error.project_moved", folder = repo.root.display()));
            return Err(problem.hint(msg!("hint.start_there")));
        }
        Ok(repo)
    }

    /// git-agent keeps its files at the repository's root.
    pub fn git_places(&self) -> Places {
        let root = self
            .repo
            .as_ref()
            .map_or(&self.places.root, |repo| &repo.root);
        Places {
            root: root.clone(),
            ..self.places.clone()
        }
    }

    /// Where tests run away from this tree.
    pub fn scratch(&self) -> Result<PathBuf> {
        Places {
            root: self.root.clone(),
            ..self.places.clone()
        }
        .data_dir("scratch", false)
    }

    pub fn remove_scratch(&self) {
        // With no home folder there never was one.
        if let Ok(scratch) = self.scratch() {
            files::remove_leftover(&scratch);
        }
    }

    /// Changes what this app puts over the config files from now on.
    pub fn choose<T>(&self, change: impl FnOnce(&mut Choices) -> T) -> T {
        change(&mut lock(&self.choices))
    }

    /// The right to work in this project's tree, for `run`.
    pub fn take_work_tree(&self, run: &str) -> Result<Lock> {
        self.take(&self.runs, run)
    }

    /// The same for the run's worktree, if it has one.
    pub fn take_tree_of(&self, start: &Start) -> Result<Lock> {
        let owner = start.worktree.is_some().then_some(start.run.as_str());
        self.take(&self.runs.in_tree(owner), &start.run)
    }

    /// Once this returns, no process of an earlier run is left to write in the tree.
    fn take(&self, tree: &Store, run: &str) -> Result<Lock> {
        self.state_folder("runs")?;
        let lock = tree.lock(run)?;
        sys::end_leftovers(tree.lock_path().as_os_str());
        if let Some(repo) = &self.repo {
            repo.note_own_output()?;
        }
        Ok(lock)
    }

    /// A folder for devdeck's own files, which git never lists.
    pub fn state_folder(&self, name: &str) -> Result<PathBuf> {
        files::create_ignored_dir(&self.state)?;
        let folder = self.state.join(name);
        files::create_dir(&folder)?;
        Ok(folder)
    }

    /// Reads or changes the comments and findings of the Review screen.
    pub fn notebook<T>(&self, change: impl FnOnce(&mut Notebook) -> Result<T>) -> Result<T> {
        Notebook::change(&self.state_folder("review")?, change)
    }

    /// Never in a worktree, which does not last. `file` is relative to the project.
    pub fn output(&self, file: &str) -> Result<PathBuf> {
        let root = &self.places.root;
        links::refuse_way_out(root, &root.join(Places::PROJECT_FOLDER))?;
        for folder in Path::new(file).ancestors().skip(1).filter(|it| *it != "") {
            // Saved copies must not land among the project's own files either.
            if folder.starts_with(Self::OUTPUT) && root.join(folder).is_symlink() {
                links::refuse_tracked(root, folder)?;
            }
        }
        files::create_ignored_dir(&root.join(Self::OUTPUT))?;
        Ok(root.join(file))
    }

    /// Saves something for a person to read. `file` is relative to the project.
    pub fn write_output(&self, file: &str, text: &str) -> Result<()> {
        files::write_atomic(&self.output(file)?, format!("{text}\n").as_bytes())
    }

    /// Gives the file, relative to the project.
    pub fn save_plan(&self, run: &Start, began_at: u64, plan: &str) -> Result<String> {
        let file = run.output_file("plans", began_at);
        self.write_output(&file, plan)?;
        Ok(file)
    }

    /// What `rewind --undo` takes back.
    pub fn rewinds(&self) -> History {
        History {
            folder: self.state.join("rewinds"),
        }
    }

    /// A new folder for the versions of files that have to give way.
    pub fn conflicts(&self, run: &str) -> Result<PathBuf> {
        let now = sys::local_time(sys::now(), "%Y%m%d-%H%M%S");
        self.output(&format!("{}/conflicts/{now}-{run}", Self::OUTPUT))
    }

    /// Copies a file that is about to be replaced, and gives the words that name the copy.
    pub fn set_aside(&self, file: &Path) -> Result<Message> {
        let name = file.file_name().unwrap_or_default();
        let copy = free_place(&self.conflicts("replaced")?, name.as_ref());
        let copied = file
            .canonicalize()
            .and_then(|real| files::copy_new(&real, &copy));
        copied.map_err(|error| Problem::io("io.copy", file, &error))?;
        Ok(Message::Lines(self.name_saved(&[copy])))
    }

    /// Saves and names what was lost under a check, a hook or a reviewer during which devdeck died.
    pub fn end_cut_watches(&self) -> Result<Option<Message>> {
        let Some(repo) = &self.repo else {
            return Ok(None);
        };
        let mut lost = Vec::new();
        let mut failures = Vec::new();
        for watch in Watch::cut_off(repo)? {
            // A full disk must not stop `clean`. The watch stays for the next command.
            match watch.end(|| self.conflicts("killed")) {
                Ok(saved) => lost.extend(saved),
                Err(problem) => {
                    failures.push(msg!("summary.not_saved_yet", why = problem.to_message()));
                }
            }
        }
        let saved = Watch::describe_under(msg!("summary.lost_after_kill"), &lost);
        let lines: Vec<_> = saved.into_iter().chain(failures).collect();
        Ok((!lines.is_empty()).then_some(Message::Lines(lines)))
    }

    /// [`Self::end_cut_watches`], with a notice.
    pub fn name_losses_after_kill(&self, events: &EventSink) -> Result<()> {
        if let Some(losses) = self.end_cut_watches()? {
            events.error(losses);
        }
        Ok(())
    }

    /// Changes the files of `repo` in a way that can be taken back. Names each version that it saved.
    pub fn perform(&self, plan: &Plan, repo: &Repo, about: About) -> Result<Vec<Message>> {
        let conflicts = self.conflicts(&about.run)?;
        let saved = self.rewinds().perform(plan, repo, about, &conflicts)?;
        Ok(self.name_saved(&saved))
    }

    pub fn name_saved(&self, saved: &[PathBuf]) -> Vec<Message> {
        let name = |file: &PathBuf| {
            let relative = file.strip_prefix(&self.places.root).unwrap_or(file);
            msg!(
                "rewind.saved",
                file = text::one_line(&relative.to_string_lossy())
            )
        };
        saved.iter().map(name).collect()
    }

    /// Each folder of copies that was made for `run`.
    pub fn name_saved_for(&self, run: &str) -> Vec<Message> {
        let all = self.places.root.join(SAVED_COPIES);
        self.name_saved(&Vec::from_iter(paths::matching(&all, &format!("*-{run}*"))))
    }
}

fn shares_cargo_target(launch: &Launch) -> bool {
    let usual_home = || Some(format!("{}/.cargo", launch.variable("HOME")?));
    let home = launch
        .variable("CARGO_HOME")
        .or_else(usual_home)
        .map(PathBuf::from);
    let chooses_folder = |folder: PathBuf| {
        let config = files::read_text_if_possible(&folder.join("config.toml"), files::MIB);
        config.is_some_and(|config| config.contains("target-dir") || config.contains("build-dir"))
    };
    [
        "CARGO_TARGET_DIR",
        "CARGO_BUILD_TARGET_DIR",
        "CARGO_BUILD_BUILD_DIR",
    ]
    .iter()
    .any(|name| launch.variable(name).is_some())
        || home.is_some_and(chooses_folder)
}

/// A DevFlow project may be one folder of a repository.
fn find_root<'a>(here: &'a Path, repo: Option<&'a Repo>) -> &'a Path {
    let is_root = |folder: &&Path| match repo {
        _ if Places::is_devflow_root(folder) => true,
        Some(repo) => repo.root == *folder,
        None => folder.join(Places::PROJECT_FOLDER).is_dir(),
    };
    let otherwise = repo.map_or(here, |repo| &repo.root);
    here.ancestors().find(is_root).unwrap_or(otherwise)
}

fn state_path(places: &Places, repo: Option<&Repo>) -> PathBuf {
    let Some(repo) = repo else {
        return places.project().join("state");
    };
    let state = repo.git_dir.join("devdeck");
    match places.root.strip_prefix(&repo.root) {
        Ok(inner) if inner != "" => state.join("projects").join(inner),
        _ => state,
    }
}
