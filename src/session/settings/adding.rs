//! Adding a provider, and the setup of a first run. No server is contacted until the user picks it.

use super::SettingsCommands;
use super::configured::{is_blank, key_source, providers_in_use};
use crate::agent::Agent;
use crate::base::form::Choice;
use crate::base::problem::near_miss;
use crate::base::text;
use crate::base::{Problem, Result, msg, t};
use crate::config::providers::{self, Api, Provider};
use crate::config::template::fenced;
use crate::config::{AgentSpec, Settings};
use crate::provider::{self, Failure};
use crate::session::launched::Launched;
use crate::sys::process::Launch;

const TITLE: &str = "provider.title";

enum SetupChoice {
    Agent(String),
    /// An agent whose adapter is missing, and the command that installs it.
    Adapter(String, String),
    Provider(Source),
    OtherProviders,
    Demo,
}

enum Source {
    Known(Box<Provider>),
    /// A server that speaks OpenAI's chat API, as local ones do.
    Local,
    /// Any server, with its name if the user has given one.
    Address(Option<String>),
}

/// Whether an added provider is to serve the main agent.
#[derive(Clone, Copy, PartialEq)]
enum Adoption {
    Agreed,
    Ask,
}

/// What to do about a provider that gave no list of models.
enum Remedy {
    Key,
    Variable,
    Retry,
    Keep,
}

impl Source {
    fn known(provider: &Provider) -> Self {
        Self::Known(Box::new(provider.clone()))
    }

    fn check(&self, typed: &str) -> Result<()> {
        if matches!(self, Self::Local | Self::Address(_)) {
            parse_address(typed)?;
        }
        Ok(())
    }
}

impl Remedy {
    fn check(&self, typed: &str) -> Result<()> {
        match self {
            Self::Key => {
                providers::parse_key(typed)?;
            }
            Self::Variable => {
                providers::parse_variable(typed)?;
            }
            Self::Retry | Self::Keep => {}
        }
        Ok(())
    }
}

fn known_option(provider: &Provider) -> (Choice, Source) {
    let choice = Choice::new(provider.name.clone()).note(provider.base_url.clone());
    (choice, Source::known(provider))
}

fn address_choice(label: String) -> Choice {
    Choice::new(label).typing(t!("provider.address_placeholder"), "")
}

fn parse_address(address: &str) -> Result<String> {
    if address.contains("://") {
        providers::parse_url(address)
    } else {
        providers::parse_url(&format!("http://{address}"))
    }
}

fn unused_name(settings: &Settings) -> String {
    let mut name = "local".to_owned();
    let mut number = 1;
    while settings.providers.contains_key(&name) {
        number += 1;
        name = format!("local{number}");
    }
    name
}

/// The question about `failure`, and its options.
fn remedies(provider: &Provider, failure: &Failure) -> (String, Vec<(Choice, Remedy)>) {
    if !matches!(failure, Failure::Login(_)) {
        let options = vec![
            (Choice::new(t!("ask.retry")), Remedy::Retry),
            (Choice::new(t!("provider.keep")), Remedy::Keep),
        ];
        return (t!("provider.no_list", name = provider.name), options);
    }
    let mut options = Vec::new();
    if provider.key_from_environment().is_none() {
        let paste = Choice::new(t!("provider.paste_key")).note(t!("provider.paste_key_note"));
        options.push((paste.secret(), Remedy::Key));
    }
    let variable = Choice::new(t!("provider.name_variable")).typing("LOCAL_KEY".into(), "");
    options.push((variable, Remedy::Variable));
    (t!("provider.needs_key", name = provider.name), options)
}

impl SettingsCommands {
    pub async fn setup(&self) -> Result<Launched> {
        let options = self.setup_options(&self.workspace()?.settings);
        let check = |choice: &SetupChoice, typed: &str| match choice {
            SetupChoice::Provider(source) => source.check(typed),
            _ => Ok(()),
        };
        let label = t!("setup.question");
        let picked = self
            .dialogs()
            .pick_checked("setup.title", label, String::new(), options, check)
            .await;
        match picked {
            None => self.events().notice(msg!("setup.later")),
            Some((SetupChoice::Demo, _)) => return Ok(Launched::Demo),
            Some((SetupChoice::Agent(name), _)) => self.adopt(&name, None)?,
            Some((SetupChoice::Adapter(name, command), _)) => {
                self.install(&command).await?;
                self.adopt(&name, None)?;
            }
            Some((SetupChoice::OtherProviders, _)) => self.add_any(Adoption::Agreed).await?,
            Some((SetupChoice::Provider(source), address)) => {
                self.add(source, &address, Adoption::Agreed).await?;
            }
        }
        Ok(Launched::Nothing)
    }

    /// It runs outside the project, whose `.npmrc` could name another registry.
    async fn install(&self, command: &str) -> Result<()> {
        self.events()
            .tell(t!("setup.installing", command = command));
        let launch = Launch {
            command: Launch::merging_streams(Launch::shell(command)),
            folder: "/".into(),
            ..Launch::default()
        };
        let (mut child, pipes) = launch.spawn()?;
        drop(pipes.stdin);
        let mut reader = launch.reader(pipes.stdout);
        let mut output = text::Tail::new(2000);
        while let Some(more) = reader.next().await {
            output.push(&more);
        }
        if child.wait().await.success() {
            return Ok(());
        }
        let problem = Problem::new(msg!("setup.not_installed", output = output.as_str().trim()));
        Err(problem.hint(msg!("setup.install_by_hand", command = command)))
    }

    fn setup_options(&self, settings: &Settings) -> Vec<(Choice, SetupChoice)> {
        let mut options = Vec::new();
        for spec in settings.agents.values() {
            if !spec.is_builtin()
                && let Ok(path) = Agent::new(spec.clone()).locate(self.project.root())
            {
                let choice = Choice::new(spec.name.clone()).note(path.display().to_string());
                options.push((choice, SetupChoice::Agent(spec.name.clone())));
            } else if let (Some(program), Some(command)) = (&spec.adapts, &spec.install)
                && which::which(program).is_ok()
            {
                let choice = Choice::new(t!("setup.install_adapter", name = spec.name))
                    .note(command.clone());
                options.push((
                    choice,
                    SetupChoice::Adapter(spec.name.clone(), command.clone()),
                ));
            }
        }
        for provider in providers_in_use(settings) {
            let choice = Choice::new(t!("setup.builtin_with", name = provider.name))
                .note(key_source(provider));
            options.push((choice, SetupChoice::Provider(Source::known(provider))));
        }
        let local = address_choice(t!("setup.local")).note(t!("setup.local_note"));
        options.push((local, SetupChoice::Provider(Source::Local)));
        options.push((Choice::new(t!("setup.others")), SetupChoice::OtherProviders));
        let demo = Choice::new(t!("setup.demo")).note(t!("setup.demo_note"));
        options.push((demo, SetupChoice::Demo));
        options
    }

    /// With none named, the user picks one.
    pub(super) async fn add_known_provider(&self, named: Option<&Provider>) -> Result<()> {
        match named {
            Some(provider) => self.add(Source::known(provider), "", Adoption::Ask).await,
            None => self.add_any(Adoption::Ask).await,
        }
    }

    /// A name that is nearly a known one may be mistyped, so that one is offered too.
    pub(super) async fn add_new_provider(&self, settings: &Settings, name: String) -> Result<()> {
        let label = t!("provider.which_address", name = name);
        let by_address = address_choice(t!("provider.type_address"));
        let mut options = vec![(by_address, Source::Address(Some(name.clone())))];
        let names: Vec<&str> = settings.providers.keys().map(String::as_str).collect();
        if let Some(meant) = near_miss(&name, &names)
            && let Some(provider) = settings.providers.get(meant)
        {
            options.push(known_option(provider));
        }
        self.pick_and_add(label, options, Adoption::Ask).await
    }

    async fn add_any(&self, adoption: Adoption) -> Result<()> {
        let settings = self.workspace()?.settings;
        let mut options: Vec<_> = settings.providers.values().map(known_option).collect();
        options.push((
            address_choice(t!("provider.by_address")),
            Source::Address(None),
        ));
        self.pick_and_add(t!("provider.which"), options, adoption)
            .await
    }

    async fn pick_and_add(
        &self,
        label: String,
        options: Vec<(Choice, Source)>,
        adoption: Adoption,
    ) -> Result<()> {
        let picked = self
            .dialogs()
            .pick_checked(TITLE, label, String::new(), options, Source::check)
            .await;
        match picked {
            Some((source, address)) => self.add(source, &address, adoption).await,
            None => Ok(()),
        }
    }

    async fn add(&self, source: Source, address: &str, adoption: Adoption) -> Result<()> {
        let settings = self.workspace()?.settings;
        let mut provider = match source {
            Source::Known(provider) => *provider,
            Source::Local => {
                self.new_provider(&settings, &unused_name(&settings), Api::OpenAi, address)?
            }
            Source::Address(name) => {
                let Some((api, name)) = self.ask_api_and_name(&settings, name).await else {
                    return Ok(());
                };
                self.new_provider(&settings, &name, api, address)?
            }
        };
        if !self.reach(&mut provider).await? {
            return Ok(());
        }
        self.save_provider(&provider)?;
        self.events()
            .tell(t!("provider.added", name = provider.name));
        if adoption == Adoption::Ask && !self.wants_to_use(&provider).await {
            return Ok(());
        }
        let models: Vec<String> = provider.models().into_keys().collect();
        if let Some(model) = self.pick_model(&models, None, String::new()).await {
            self.adopt_builtin(format!("{}/{model}", provider.name))
                .await?;
        } else if adoption == Adoption::Agreed && is_blank(&settings) {
            // Otherwise `/model` would ask whichever agent is on PATH.
            self.save(vec![(vec!["agent"], AgentSpec::BUILTIN.into())])?;
            self.events().notice(msg!("models.later"));
        }
        Ok(())
    }

    fn save_provider(&self, provider: &Provider) -> Result<()> {
        let api = Api::NAMES
            .iter()
            .find(|(_, api)| *api == provider.api)
            .map_or("openai", |(name, _)| name);
        let key = |name| vec!["providers", provider.name.as_str(), name];
        let mut changes = vec![
            (key("api"), api.into()),
            (key("base_url"), provider.base_url.as_str().into()),
        ];
        if let Some(variable) = &provider.api_key_env {
            changes.push((key("api_key_env"), variable.as_str().into()));
        }
        self.save(changes)
    }

    async fn wants_to_use(&self, provider: &Provider) -> bool {
        let options = vec![
            (Choice::new(t!("provider.use_now")), true),
            (Choice::new(t!("provider.not_now")), false),
        ];
        let label = t!("provider.use", name = provider.name);
        self.dialogs().select(TITLE, label, options).await == Some(true)
    }

    /// Its name must be new too, so that no stored key goes to another server.
    fn new_provider(
        &self,
        settings: &Settings,
        name: &str,
        api: Api,
        address: &str,
    ) -> Result<Provider> {
        let mut base_url = parse_address(address)?;
        if settings.providers.contains_key(name) {
            return Err(Problem::new(msg!("provider.taken", name = name)));
        }
        let has_no_path = base_url.matches('/').count() == 2;
        if has_no_path {
            base_url += if api == Api::Gemini { "/v1beta" } else { "/v1" };
        }
        let mut provider = Provider::new(name, self.project.places.user.as_deref());
        provider.forget()?;
        provider.api = api;
        provider.base_url = base_url;
        Ok(provider)
    }

    async fn ask_api_and_name(
        &self,
        settings: &Settings,
        given_name: Option<String>,
    ) -> Option<(Api, String)> {
        let apis = Api::NAMES.map(|(name, api)| (Choice::new(name.into()), api));
        let api = self
            .dialogs()
            .select(TITLE, t!("provider.which_api"), apis.into())
            .await?;
        let name = match given_name {
            Some(name) => name,
            None => self.ask_name(unused_name(settings)).await?,
        };
        Some((api, name))
    }

    async fn ask_name(&self, suggested: String) -> Option<String> {
        let typing = Choice::new(t!("provider.own_name")).typing(String::new(), "");
        let options = vec![
            (Choice::new(suggested.clone()), Some(suggested)),
            (typing, None),
        ];
        let check = |picked: &Option<String>, typed: &str| {
            if picked.is_none() {
                providers::parse_name(typed)?;
            }
            Ok(())
        };
        let label = t!("provider.which_name");
        let (picked, typed) = self
            .dialogs()
            .pick_checked(TITLE, label, String::new(), options, check)
            .await?;
        Some(picked.unwrap_or(typed))
    }

    /// Fetches the model list, and asks for a key if the provider wants one. False if the user gives up.
    async fn reach(&self, provider: &mut Provider) -> Result<bool> {
        let dialogs = self.dialogs();
        loop {
            let failure = match dialogs.wait(provider::fetch_models(provider)).await {
                Ok(models) => {
                    provider.store_models(models)?;
                    return Ok(true);
                }
                Err(failure) => failure,
            };
            let (label, options) = remedies(provider, &failure);
            let why = fenced(&failure.to_string(), "");
            let picking = dialogs.pick_checked(TITLE, label, why, options, Remedy::check);
            let Some((remedy, typed)) = picking.await else {
                return Ok(false);
            };
            match remedy {
                Remedy::Keep => return Ok(true),
                Remedy::Retry => {}
                Remedy::Key => provider.store_key(&typed)?,
                Remedy::Variable => provider.api_key_env = Some(providers::parse_variable(&typed)?),
            }
        }
    }
}
