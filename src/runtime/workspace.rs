//! The project that devdeck was started in, with its settings as they are now.

use crate::agent::Agent;
use crate::config::assets::Assets;
use crate::config::models::Wish;
use crate::config::role::Role;
use crate::config::template::Template;
use crate::config::{AgentSpec, Choices, Places, Settings, instructions, presets};
use crate::git::Repo;
use crate::guard::Guard;
use crate::problem::{Problem, Result};
use crate::sys::files;
use crate::sys::process::Launch;
use crate::workflow::journal::Store;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

/// Where the project and its state are. Finding this reads no config, so history can be read while
/// the config is broken.
#[derive(Debug, Clone)]
pub struct Project {
    pub places: Places,
    pub repo: Option<Repo>,
    pub state: PathBuf,
    pub runs: Store,
    /// Where agents and gates work: the project's root, or its like in a run's worktree.
    root: PathBuf,
    choices: Arc<Mutex<Choices>>,
    pub hub: Arc<super::powers::Hub>,
}

#[derive(Debug, Clone)]
pub struct Workspace {
    pub project: Project,
    pub settings: Settings,
    pub assets: Assets,
}

impl Project {
    pub fn here() -> Result<Self> {
        let here = std::env::current_dir()
            .map_err(|error| Problem::io("open", Path::new("the current folder"), &error))?;
        Ok(Self::at(&here))
    }

    pub fn at(here: &Path) -> Self {
        let repo = Repo::discover(here);
        // A DevFlow project may be one folder of a repository.
        let is_root = |folder: &&Path| {
            Places::is_devflow_root(folder)
                || repo.as_ref().map_or_else(
                    || folder.join(Places::PROJECT_FOLDER).is_dir(),
                    |repo| repo.root == *folder,
                )
        };
        let places = Places::new(
            here.ancestors()
                .find(is_root)
                .or(repo.as_ref().map(|repo| &*repo.root))
                .unwrap_or(here),
        );
        let state = match repo.as_ref().map(|repo| {
            (
                repo.git_dir.join("devdeck"),
                places.root.strip_prefix(&repo.root),
            )
        }) {
            Some((state, Ok(inner))) if inner != "" => state.join("projects").join(inner),
            Some((state, _)) => state,
            None => places.project().join("state"),
        };
        let (choices, hub) = Default::default();
        Self {
            runs: Store::new(&state),
            root: places.root.clone(),
            places,
            repo,
            state,
            choices,
            hub,
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The same project, settings and history, at work in the worktree of `run`.
    pub fn in_worktree(&self, run: &str, repo: Repo) -> Self {
        let root = repo.root.join(self.inner()).components().collect();
        Self {
            runs: self.runs.in_tree(Some(run)),
            root,
            repo: Some(repo),
            ..self.clone()
        }
    }

    pub(super) fn with_runs(&self, runs: Store) -> Self {
        Self {
            runs,
            ..self.clone()
        }
    }

    /// Where tests run away from this tree.
    pub(super) fn scratch(&self) -> Result<PathBuf> {
        Places {
            root: self.root.clone(),
            ..self.places.clone()
        }
        .apart("scratch", false)
    }

    /// The way from the repository's root to the project's.
    pub fn inner(&self) -> &Path {
        self.repo
            .as_ref()
            .and_then(|repo| self.root.strip_prefix(&repo.root).ok())
            .unwrap_or(Path::new(""))
    }

    /// The project that a child of devdeck belongs to, even if it works in a worktree.
    pub fn of_child(folder: &Path) -> Self {
        Self::at(
            &std::env::var_os(Self::HOME_VARIABLE).map_or_else(|| folder.to_owned(), PathBuf::from),
        )
    }

    const HOME_VARIABLE: &str = "DEVDECK_PROJECT";

    /// For what cannot be done outside git.
    pub fn git(&self) -> Result<&Repo> {
        self.repo
            .as_ref()
            .ok_or_else(|| Problem::new("this folder is not in git").hint("run `git init`"))
    }

    pub fn open(&self) -> Result<Workspace> {
        let mut settings = Settings::load(&self.places)?;
        settings.choose(self.choose(|choices| choices.clone()));
        Ok(Workspace {
            settings,
            assets: Assets::new(&self.places),
            project: self.clone(),
        })
    }

    /// Changes what every later [`Project::open`] of this app puts over the files.
    pub fn choose<T>(&self, change: impl FnOnce(&mut Choices) -> T) -> T {
        change(&mut self.choices.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// A folder for devdeck's own files, which git never lists.
    pub fn state_folder(&self, name: &str) -> Result<PathBuf> {
        files::create_ignored_dir(&self.state)?;
        let folder = self.state.join(name);
        files::create_dir(&folder).map(|()| folder)
    }

    /// Saves something for a person to read. `file` is relative to the project.
    pub fn write_output(&self, file: &str, text: &str) -> Result<()> {
        files::write_atomic(&self.output(file)?, format!("{text}\n").as_bytes())
    }

    /// Never in a worktree, which does not last.
    pub fn output(&self, file: &str) -> Result<PathBuf> {
        files::create_ignored_dir(&self.places.root.join(Self::OUTPUT))
            .map(|()| self.places.root.join(file))
    }

    /// Gives the file, relative to the project.
    pub fn save_plan(
        &self,
        run: &crate::workflow::Start,
        began_at: u64,
        plan: &str,
    ) -> Result<String> {
        let file = run.output_file("plans", began_at);
        self.write_output(&file, plan).map(|()| file)
    }

    pub const OUTPUT: &str = Places::OUTPUT_FOLDER;
}

impl Workspace {
    pub const MAIN: &str = crate::messages::MAIN_ROLE;

    pub fn guard(&self) -> Result<Guard> {
        let aliases = self
            .project
            .repo
            .as_ref()
            .map(Repo::commit_aliases)
            .unwrap_or_default();
        Ok(Guard::new(
            &self.project.places,
            &self.settings,
            self.project.root(),
            &self.project.state,
        )?
        .knowing_aliases(aliases))
    }

    /// Adds what every child is told about where it runs, and the keys to keep out of its output.
    pub fn place(&self, mut launch: Launch, run: &str, step: &str, role: &str) -> Launch {
        let told = [
            ("DEVDECK_RUN", run),
            ("DEVDECK_STEP", step),
            ("DEVDECK_ROLE", role),
        ];
        launch
            .env
            .extend(told.map(|(name, value)| (name.to_owned(), value.to_owned())));
        let home = &self.project.places.root;
        launch.env.extend(
            (home != self.project.root())
                .then(|| (Project::HOME_VARIABLE.into(), home.display().to_string())),
        );
        let owner = (!run.is_empty()).then(|| self.project.runs.lock_path());
        Launch {
            folder: self.project.root().to_owned(),
            owner,
            secrets: self.settings.secrets(),
            ..launch
        }
    }

    /// For a server or a browser, which all agents share and which gets no provider's key.
    pub fn helper_launch(&self) -> Launch {
        let unset = self
            .settings
            .providers
            .values()
            .filter_map(|provider| provider.api_key_env.clone())
            .collect();
        Launch {
            folder: self.project.places.root.clone(),
            secrets: self.settings.secrets(),
            unset,
            ..Launch::default()
        }
    }

    /// The agent for a role, found to be ready to start. `chosen` replaces the configured main agent.
    pub fn agent(&self, role: &str, chosen: Option<&str>) -> Result<Agent> {
        let agent = self.configured_agent(role, chosen)?;
        agent.locate(self.project.root())?;
        if agent.spec.is_builtin() {
            let no_model = || {
                Problem::new("the built-in agent has no model")
                    .hint("choose one with /setup in the app, or set model = \"PROVIDER/MODEL\" in config.toml")
            };
            let provider = self
                .settings
                .target(agent.wish.model.as_ref().ok_or_else(no_model)?)?
                .provider;
            if provider
                .api_key_env
                .as_ref()
                .is_none_or(|variable| !agent.spec.env.contains_key(variable))
            {
                provider.key()?;
            }
        }
        Ok(agent)
    }

    pub fn configured_agent(&self, role: &str, chosen: Option<&str>) -> Result<Agent> {
        let settings = &self.settings;
        let main = || match (chosen, &settings.agent) {
            (Some(name), _) => settings.agent_named(name),
            (None, Some(named)) => settings
                .agent_named(&named.name)
                .map_err(|problem| named.blame(problem)),
            (None, None) => self.default_agent(),
        };
        let spec = match settings
            .roles
            .get(role)
            .and_then(|role| role.agent.as_ref())
        {
            Some(named) => settings
                .agent_named(&named.name)
                .map_err(|problem| named.blame(problem))?,
            None => main()?,
        };
        let mut wish = settings.wish(
            role,
            role == Self::MAIN || main().is_ok_and(|main| main.name == spec.name),
        )?;
        if settings
            .roles
            .get(role)
            .is_none_or(|role| role.thinking.is_none() && role.tier.is_none())
        {
            wish.thinking = Role::load(&self.assets, role)
                .ok()
                .and_then(|role| role.thinking)
                .or(wish.thinking);
        }
        // The built-in agent reads these itself, into its system prompt.
        let standing = if spec.is_builtin() {
            String::new()
        } else {
            instructions::standing(&self.project.places, settings)?
        };
        Ok(Agent {
            wish,
            standing,
            ..Agent::new(spec.clone())
        })
    }

    /// The built-in agent for a model of a provider that the config sets up. Otherwise the first that is installed.
    fn default_agent(&self) -> Result<&AgentSpec> {
        let settings = &self.settings;
        let Wish { model, .. } = settings.wish(Self::MAIN, true)?;
        let is_ours = model.as_ref().is_some_and(|model| {
            settings
                .target(model)
                .is_ok_and(|target| target.provider.configured)
        });
        let mut specs = presets()
            .iter()
            .filter_map(|preset| settings.agents.get(&preset.name));
        let fits = |spec: &&AgentSpec| match spec.is_builtin() {
            true => model.is_some(),
            false => {
                !is_ours
                    && Agent::new((*spec).clone())
                        .locate(self.project.root())
                        .is_ok()
            }
        };
        specs.find(fits).ok_or_else(|| {
            Problem::new("no coding agent or model is configured, and no agent was found on PATH")
                .hint("use /setup in the app, or set `agent` or `model` in config.toml; `devdeck demo` needs neither")
        })
    }

    /// What tells an agent about refused calls, a person's words, or a reply that cannot be used.
    pub fn follow_up_template(&self) -> Result<Template> {
        Template::named(&self.assets, "follow-up")
    }

    /// What the user should know before anything starts.
    pub fn warnings(&self) -> Vec<Problem> {
        let untrusted = self.settings.untrusted.as_ref().map(|_| {
            Problem::new("this project's config names agents or servers, which are ignored until you trust it")
                .hint("read .devdeck/config.toml and .mcp.json, then run `devdeck trust`")
        });
        self.settings
            .warnings
            .iter()
            .cloned()
            .chain(untrusted)
            .collect()
    }
}
