//! The project with its settings and assets as they are now, and the agents that those name.

use super::location::Project;
use crate::agent::Agent;
use crate::base::secret_text::without_tokens;
use crate::base::{Problem, Result, msg};
use crate::config::assets::Assets;
use crate::config::models::Target;
use crate::config::reach::Reach;
use crate::config::role::Role;
use crate::config::template::{self, Template};
use crate::config::untrusted;
use crate::config::{AgentSpec, Named, Protocol, Settings, instructions, presets};
use crate::git::{AGENT_MARK, Repo};
use crate::guard::Guard;
use crate::protocol::MAIN_ROLE;
use crate::sys::Secrets;
use crate::sys::process::Launch;
use crate::workflow::{Run, receipt};

#[derive(Debug, Clone)]
pub struct Workspace {
    pub project: Project,
    pub settings: Settings,
    pub assets: Assets,
}

impl Workspace {
    pub const MAIN: &str = MAIN_ROLE;

    pub fn open(project: &Project) -> Result<Self> {
        let mut settings = Settings::load(&project.places)?;
        settings.choose(project.choose(|choices| choices.clone()));
        Ok(Self {
            settings,
            assets: Assets::new(&project.places),
            project: project.clone(),
        })
    }

    pub fn guard(&self) -> Result<Guard> {
        let project = &self.project;
        let aliases = project
            .repo
            .as_ref()
            .map(Repo::commit_aliases)
            .unwrap_or_default();
        let guard = Guard::new(
            &project.places,
            &self.settings,
            project.root(),
            &project.state,
        )?;
        Ok(guard.knowing_aliases(aliases))
    }

    /// `text` without any API key.
    pub fn hide_keys(&self, text: String) -> String {
        self.settings.secrets().hide(text)
    }

    /// Adds what every child is told about where it runs, and the keys to keep out of its output.
    pub fn place(&self, launch: Launch, run: &str, step: &str, role: &str) -> Launch {
        Launch {
            secrets: self.real_secrets(),
            ..self.surround(launch, run, step, role)
        }
    }

    fn surround(&self, mut launch: Launch, run: &str, step: &str, role: &str) -> Launch {
        for (name, value) in [
            ("DEVDECK_RUN", run),
            ("DEVDECK_STEP", step),
            ("DEVDECK_ROLE", role),
        ] {
            launch.env.insert(name.to_owned(), value.to_owned());
        }
        if let Some(slot) = self.project.slot {
            launch.env.insert("DEVDECK_SLOT".into(), slot.to_string());
        }
        if let Some(task) = &self.project.task {
            launch.env.insert("DEVDECK_TASK".into(), task.clone());
        }
        if !role.is_empty() {
            launch
                .env
                .insert("GIT_REFLOG_ACTION".into(), AGENT_MARK.into());
        }
        if !role.is_empty() || self.project.is_from_forge {
            launch.unset.extend(self.settings.forge.token_variables());
        }
        self.project.redirect(&mut launch);
        let home = &self.project.places.root;
        if home != self.project.root() {
            launch
                .env
                .insert(Project::HOME_VARIABLE.into(), home.display().to_string());
        }
        Launch {
            folder: self.project.root().to_owned(),
            owner: (!run.is_empty()).then(|| self.project.runs.lock_path()),
            ..launch
        }
    }

    /// What to hide in the output of a command, which goes into prompts and receipts.
    pub fn secrets_of_output(&self) -> Secrets {
        let values = self.project.repo.as_ref().map(Repo::secret_values);
        self.settings.secrets().and(values.unwrap_or_default())
    }

    /// What to hide in a diff or an agent's words, which go to models and reports. A hidden placeholder would look like a leak.
    pub fn real_secrets(&self) -> Secrets {
        let values = self.project.repo.as_ref().map(Repo::real_secret_values);
        self.settings.secrets().and(values.unwrap_or_default())
    }

    /// `text`, which may be Markdown, without the keys and passwords that the user has typed in it.
    pub fn for_others(&self, text: String) -> String {
        without_tokens(&self.real_secrets().also_escaped(template::plain).hide(text))
    }

    /// For a problem that quotes what a program printed.
    pub fn without_secrets(&self, mut problem: Problem) -> Problem {
        let secrets = self.secrets_of_output();
        problem
            .message
            .edit_literals(&|text| without_tokens(&secrets.hide(text)));
        problem
    }

    /// [`Self::place`], for a check.
    pub fn place_check(&self, run: &str, step: &str) -> Launch {
        Launch {
            secrets: self.secrets_of_output(),
            ..self.surround(Launch::default(), run, step, "")
        }
    }

    /// For a server or a browser, which all agents share and which gets no provider's key.
    pub fn helper_launch(&self) -> Launch {
        let providers = self.settings.providers.values();
        Launch {
            folder: self.project.places.root.clone(),
            secrets: self.settings.secrets(),
            unset: providers
                .filter_map(|provider| provider.api_key_env.clone())
                .collect(),
            ..Launch::default()
        }
    }

    /// The agent for a role, found to be ready to start. `chosen` replaces the configured main agent.
    pub fn agent(&self, role: &str, chosen: Option<&str>) -> Result<Agent> {
        let agent = self.configured_agent(role, chosen)?;
        let root = self.project.root();
        // The protocol names the folder in JSON.
        if agent.spec.protocol == Protocol::Acp && root.to_str().is_none() {
            let problem = Problem::new(msg!("error.folder_not_utf8", folder = root.display()));
            return Err(problem.hint(msg!("hint.rename_folder")));
        }
        agent.locate(root)?;
        if !agent.spec.is_builtin() {
            return Ok(agent);
        }
        let Some(model) = &agent.model_choice.model else {
            return Err(
                Problem::new(msg!("error.builtin_has_no_model")).hint(msg!("hint.choose_in_setup"))
            );
        };
        let provider = self.settings.target(model)?.provider;
        let brings_key = provider
            .api_key_env
            .as_ref()
            .is_some_and(|variable| agent.spec.env.contains_key(variable));
        if !brings_key {
            provider.key()?;
        }
        Ok(agent)
    }

    pub fn configured_agent(&self, role: &str, chosen: Option<&str>) -> Result<Agent> {
        let settings = &self.settings;
        let role_settings = settings.roles.get(role);
        let spec = match role_settings.and_then(|role| role.agent.as_ref()) {
            Some(named) => self.agent_named(named)?,
            None => self.main_agent(chosen)?,
        };
        let is_main = role == Self::MAIN
            || self
                .main_agent(chosen)
                .is_ok_and(|main| main.name == spec.name);
        let mut model_choice = settings.model_choice(role, is_main)?;
        // Not every role has a file, and a broken one is reported by whoever needs its instructions.
        if role_settings.is_none_or(|role| role.thinking.is_none() && role.tier.is_none())
            && let Ok(file) = Role::load(&self.assets, role)
        {
            model_choice.thinking = file.thinking.or(model_choice.thinking);
        }
        // The built-in agent reads these itself, into its system prompt.
        let instructions = if spec.is_builtin() {
            String::new()
        } else {
            instructions::for_every_agent(&self.project.places, settings)?
        };
        Ok(Agent {
            model_choice,
            instructions,
            ..Agent::new(spec.clone())
        })
    }

    fn agent_named(&self, named: &Named) -> Result<&AgentSpec> {
        self.settings
            .agent_named(&named.name)
            .map_err(|problem| named.blame(problem))
    }

    fn main_agent(&self, chosen: Option<&str>) -> Result<&AgentSpec> {
        match (chosen, &self.settings.agent) {
            (Some(name), _) => self.settings.agent_named(name),
            (None, Some(named)) => self.agent_named(named),
            (None, None) => self.default_agent(),
        }
    }

    /// The built-in agent for a model of a provider that the config sets up. Otherwise the first
    /// that is installed.
    fn default_agent(&self) -> Result<&AgentSpec> {
        let model = self.settings.model_choice(Self::MAIN, true)?.model;
        let is_configured = model
            .as_deref()
            .and_then(|model| self.configured_target(model))
            .is_some();
        let fits = |spec: &&AgentSpec| {
            if spec.is_builtin() {
                model.is_some()
            } else {
                !is_configured
                    && Agent::new((*spec).clone())
                        .locate(self.project.root())
                        .is_ok()
            }
        };
        let mut specs = presets()
            .iter()
            .filter_map(|preset| self.settings.agents.get(&preset.name));
        specs
            .find(fits)
            .ok_or_else(|| Problem::new(msg!("error.no_agent")).hint(msg!("hint.use_setup")))
    }

    /// `None` for a model that only another agent knows how to reach.
    fn configured_target(&self, model: &str) -> Option<Target> {
        self.settings
            .target(model)
            .ok()
            .filter(|target| target.provider.configured)
    }

    /// The one under `[guard]`, or else the main one if devdeck can reach it.
    pub fn judging_model(&self) -> Result<Target> {
        if let Some(model) = &self.settings.guard.model {
            return self.settings.target(model);
        }
        let main = self.settings.model_choice(Self::MAIN, true)?.model;
        main.and_then(|model| self.configured_target(&model))
            .ok_or_else(|| Problem::new(msg!("error.no_judge")).hint(msg!("hint.choose_judge")))
    }

    /// What tells an agent about refused calls, a person's words, or a reply that cannot be used.
    pub fn follow_up_template(&self) -> Result<Template> {
        Template::named(&self.assets, "follow-up")
    }

    /// What the user should know before anything starts.
    pub fn warnings(&self) -> Vec<Problem> {
        let mut warnings = self.settings.warnings.clone();
        if self.settings.untrusted.is_some() {
            warnings.push(
                Problem::new(msg!("error.untrusted_config"))
                    .hint(msg!("hint.read_both_then_trust")),
            );
        }
        if let Some(file) = &self.project.overlooked_config {
            warnings.push(
                Problem::new(msg!("error.overlooked_config", file = file.display()))
                    .hint(msg!("hint.move_config_to_root")),
            );
        }
        warnings.extend(
            untrusted::links(&self.project.places)
                .iter()
                .map(Reach::refusal),
        );
        warnings
    }

    /// Nothing happens for a run that has not stopped.
    pub fn write_receipt(&self, run: &Run) -> Result<()> {
        let Some(file) = run.receipt() else {
            return Ok(());
        };
        self.project.write_output(&file, &self.receipt(run)?)
    }

    pub fn receipt(&self, run: &Run) -> Result<String> {
        let text = receipt::render(run, &Template::named(&self.assets, "receipt")?)?;
        Ok(self.for_others(text))
    }
}
