//! `/provider`, and the setup of a first run. No server is contacted until the user picks it.

use super::Workspace;
use super::desk::Desk;
use super::models::is_blank;
use super::wizard::Launched;
use crate::agent::Agent;
use crate::config::providers::{self, Api, Provider};
use crate::config::saving::Setting;
use crate::config::template::fenced;
use crate::config::{AgentSpec, Settings};
use crate::form::Choice;
use crate::messages::Meter;
use crate::problem::{Problem, Result, near_miss};
use crate::provider::{self, Failure, Message};
use crate::{t, text};

#[derive(Clone)]
enum Source {
    Agent(String),
    Known(Provider),
    /// A server that speaks OpenAI's chat API, as local ones do.
    Local,
    /// Any server, with its name if the user has given one.
    Address(Option<String>),
    Others,
    Demo,
}

const ACTIONS: [(&str, &str); 5] = [
    ("add", "provider.add"),
    ("list", "provider.list"),
    ("test", "provider.test"),
    ("models", "provider.fetch"),
    ("remove", "provider.remove"),
];

fn key_source(provider: &Provider) -> String {
    match (
        provider.key(),
        provider
            .key_from_environment()
            .and(provider.api_key_env.as_ref()),
    ) {
        (Err(problem), _) => problem.hint.unwrap_or(problem.message),
        (Ok(_), Some(variable)) => t!("provider.key_in", variable = variable),
        (Ok(Some(_)), None) => t!("provider.key_stored"),
        (Ok(None), None) => t!("provider.no_key"),
    }
}

/// Those that the user set up, or has a key for.
pub(super) fn in_use(settings: &Settings) -> impl Iterator<Item = &Provider> {
    settings
        .providers
        .values()
        .filter(|provider| provider.configured || matches!(provider.key(), Ok(Some(_))))
}

fn known(provider: &Provider) -> (Choice, Source) {
    (
        Choice::new(provider.name.clone()).note(provider.base_url.clone()),
        Source::Known(provider.clone()),
    )
}

fn parse_address(address: &str) -> Result<String> {
    providers::parse_url(&if address.contains("://") {
        address.to_owned()
    } else {
        format!("http://{address}")
    })
}

fn check_address(source: &Source, typed: &str) -> Result<()> {
    if matches!(source, Source::Local | Source::Address(_)) {
        parse_address(typed).map(drop)
    } else {
        Ok(())
    }
}

impl Desk {
    pub async fn setup(&self) -> Result<Launched> {
        let Workspace { settings, .. } = self.project.open()?;
        let installed = settings
            .agents
            .values()
            .filter(|spec| !spec.is_builtin())
            .filter_map(|spec| {
                let path = Agent::new(spec.clone()).locate(self.project.root()).ok()?;
                Some((
                    Choice::new(spec.name.clone()).note(path.display().to_string()),
                    Source::Agent(spec.name.clone()),
                ))
            });
        let keyed = in_use(&settings).map(|provider| {
            (
                Choice::new(t!("setup.builtin_with", name = provider.name))
                    .note(key_source(provider)),
                Source::Known(provider.clone()),
            )
        });
        let others = [
            (
                Choice::new(t!("setup.local"))
                    .note(t!("setup.local_note"))
                    .typing(t!("provider.address_placeholder"), ""),
                Source::Local,
            ),
            (Choice::new(t!("setup.others")), Source::Others),
            (
                Choice::new(t!("setup.demo")).note(t!("setup.demo_note")),
                Source::Demo,
            ),
        ];
        let options = installed.chain(keyed).chain(others).collect();
        match self
            .pick_checked(
                "setup.title",
                t!("setup.question"),
                String::new(),
                options,
                check_address,
            )
            .await
        {
            None => self.ui.notice(t!("setup.later")),
            Some((Source::Demo, _)) => return Ok(Launched::Demo),
            Some((source, text)) => self.add(source, text, true).await?,
        }
        Ok(Launched::Nothing)
    }

    pub async fn provider(&self, words: &[&str]) -> Result<()> {
        let settings = self.project.open()?.settings;
        let action = match words.first() {
            Some(action) => action.to_lowercase(),
            None => {
                let options = ACTIONS
                    .map(|(action, label)| (Choice::new(t!(label)), action))
                    .into();
                let Some((action, _)) = self
                    .pick(
                        "provider.title",
                        t!("provider.what"),
                        self.listing(&settings),
                        options,
                    )
                    .await
                else {
                    return Ok(());
                };
                action.to_owned()
            }
        };
        if let ("add", Some(name)) = (action.as_str(), words.get(1))
            && !settings.providers.contains_key(*name)
        {
            return self
                .add_named(&settings, providers::parse_name(name)?)
                .await;
        }
        let named = |name: &&str| {
            let unknown = || {
                Problem::new(format!("there is no provider named `{name}`"))
                    .among(name, settings.providers.keys())
            };
            settings.providers.get(*name).cloned().ok_or_else(unknown)
        };
        let provider = match (action.as_str(), words.get(1).map(named).transpose()?) {
            ("add", provider) => {
                return self
                    .add(
                        provider.map_or(Source::Others, Source::Known),
                        String::new(),
                        false,
                    )
                    .await;
            }
            ("list", _) => {
                self.ui.tell(self.listing(&settings));
                return Ok(());
            }
            ("test" | "models" | "remove", Some(provider)) => provider,
            ("test" | "models" | "remove", None) => {
                let options: Vec<_> = in_use(&settings)
                    .map(|provider| {
                        (
                            Choice::new(provider.name.clone()).note(provider.base_url.clone()),
                            provider.clone(),
                        )
                    })
                    .collect();
                if options.is_empty() {
                    return Err(Problem::new(t!("provider.none")));
                }
                let Some((provider, _)) = self
                    .pick(
                        "provider.title",
                        t!("provider.which"),
                        String::new(),
                        options,
                    )
                    .await
                else {
                    return Ok(());
                };
                provider
            }
            (other, _) => {
                return Err(Problem::new(format!("/provider cannot `{other}`"))
                    .among(other, ACTIONS.map(|(action, _)| action)));
            }
        };
        match action.as_str() {
            "test" => self.test(&settings, &provider).await,
            "remove" => self.remove(&provider).await,
            _ => {
                let models = self
                    .wait(provider::fetch_models(&provider))
                    .await
                    .map_err(Problem::from)?;
                let names =
                    text::headline(&models.keys().cloned().collect::<Vec<_>>().join(", "), 600);
                self.ui.tell(t!(
                    "provider.fetched",
                    name = provider.name,
                    count = models.len(),
                    models = names
                ));
                provider.store_models(models)
            }
        }
    }

    fn listing(&self, settings: &Settings) -> String {
        let row = |provider: &Provider| {
            let models = t!("provider.models", count = provider.models().len());
            let address = if provider.base_url.is_empty() {
                String::new()
            } else {
                format!(" `{}`", provider.base_url)
            };
            format!(
                "- **{}**{address} · {} · {models}\n",
                provider.name,
                key_source(provider)
            )
        };
        Some(in_use(settings).map(row).collect::<String>())
            .filter(|rows| !rows.is_empty())
            .unwrap_or_else(|| t!("provider.none"))
    }

    /// A name that is nearly a known one may be mistyped, so that one is offered too.
    async fn add_named(&self, settings: &Settings, name: String) -> Result<()> {
        let names: Vec<&str> = settings.providers.keys().map(String::as_str).collect();
        let meant = near_miss(&name, &names).and_then(|known| settings.providers.get(known));
        let label = t!("provider.which_address", name = name);
        let typed =
            Choice::new(t!("provider.type_address")).typing(t!("provider.address_placeholder"), "");
        let options = [(typed, Source::Address(Some(name)))]
            .into_iter()
            .chain(meant.map(known))
            .collect();
        match self
            .pick_checked(
                "provider.title",
                label,
                String::new(),
                options,
                check_address,
            )
            .await
        {
            Some((source, address)) => self.add(source, address, false).await,
            None => Ok(()),
        }
    }

    /// `adopts` if the user has said already that this is to be the main agent.
    async fn add(&self, mut source: Source, mut address: String, adopts: bool) -> Result<()> {
        let settings = self.project.open()?.settings;
        if let Source::Others = source {
            let by_address = (
                Choice::new(t!("provider.by_address"))
                    .typing(t!("provider.address_placeholder"), ""),
                Source::Address(None),
            );
            let options = settings
                .providers
                .values()
                .map(known)
                .chain([by_address])
                .collect();
            let Some(picked) = self
                .pick_checked(
                    "provider.title",
                    t!("provider.which"),
                    String::new(),
                    options,
                    check_address,
                )
                .await
            else {
                return Ok(());
            };
            (source, address) = picked;
        }
        let provider = match source {
            Source::Agent(name) => return self.adopt(&name, None),
            Source::Known(provider) => Some(provider),
            source => self.describe(&settings, &address, source).await?,
        };
        let Some(mut provider) = provider else {
            return Ok(());
        };
        if !self.reach(&mut provider).await? {
            return Ok(());
        }
        let api = Api::NAMES
            .iter()
            .find(|(_, api)| *api == provider.api)
            .map_or("openai", |(name, _)| name);
        let keys = [
            ("api", Some(api)),
            ("base_url", Some(provider.base_url.as_str())),
            ("api_key_env", provider.api_key_env.as_deref()),
        ];
        self.save(
            keys.into_iter()
                .filter_map(|(key, value)| {
                    Some((vec!["providers", &provider.name, key], value?.into()))
                })
                .collect(),
        )?;
        self.ui.tell(t!("provider.added", name = provider.name));

        let options = vec![
            (Choice::new(t!("provider.use_now")), true),
            (Choice::new(t!("provider.not_now")), false),
        ];
        if !adopts
            && self
                .pick(
                    "provider.title",
                    t!("provider.use", name = provider.name),
                    String::new(),
                    options,
                )
                .await
                .is_none_or(|(now, _)| !now)
        {
            return Ok(());
        }
        let Some(model) = self
            .pick_model(
                &provider.models().into_keys().collect::<Vec<_>>(),
                None,
                String::new(),
            )
            .await
        else {
            if adopts && is_blank(&settings) {
                // Otherwise `/model` would ask whichever agent is on PATH.
                self.save(vec![(vec!["agent"], AgentSpec::BUILTIN.into())])?;
                self.ui.notice(t!("models.later"));
            }
            return Ok(());
        };
        self.adopt_builtin(format!("{}/{model}", provider.name))
            .await
    }

    /// A model's name is of use only to the agent that it was chosen for.
    pub(super) fn adopt(&self, agent: &str, model: Option<String>) -> Result<()> {
        let setting = model.as_deref().map_or(Setting::Absent, Setting::from);
        self.save(vec![
            (vec!["agent"], agent.into()),
            (vec!["model"], setting),
            (vec!["tier"], Setting::Absent),
        ])?;
        self.project.choose(|choices| {
            (choices.agent, choices.model, choices.tier) = (Some(agent.to_owned()), model, None)
        });
        let asks = self
            .project
            .open()?
            .configured_agent(Workspace::MAIN, None)?
            .asks();
        self.ui.meter(
            Workspace::MAIN,
            Meter::Agent {
                name: agent.to_owned(),
                asks,
            },
        );
        self.ui.tell(t!("setup.done", name = agent));
        Ok(())
    }

    /// A new provider at `address`. Its name is new too, so that no stored key goes to another server.
    async fn describe(
        &self,
        settings: &Settings,
        address: &str,
        source: Source,
    ) -> Result<Option<Provider>> {
        let mut base_url = parse_address(address)?;
        let (mut api, is_free) = (Api::OpenAi, |name: &String| {
            !settings.providers.contains_key(name)
        });
        let mut name = ["local".to_owned()]
            .into_iter()
            .chain((2..).map(|number| format!("local{number}")))
            .find(is_free)
            .unwrap_or_default();
        if let Source::Address(given) = source {
            let apis = Api::NAMES
                .map(|(name, api)| (Choice::new(name.into()), api))
                .into();
            let Some((picked, _)) = self
                .pick(
                    "provider.title",
                    t!("provider.which_api"),
                    String::new(),
                    apis,
                )
                .await
            else {
                return Ok(None);
            };
            let named = if given.is_some() {
                given
            } else {
                self.ask_name(name).await
            };
            let Some(named) = named else { return Ok(None) };
            (api, name) = (picked, named);
        }
        if !is_free(&name) {
            return Err(Problem::new(t!("provider.taken", name = name)));
        }
        if base_url.matches('/').count() == 2 {
            base_url += if api == Api::Gemini { "/v1beta" } else { "/v1" };
        }
        let mut provider = Provider::new(&name, self.project.places.user.as_deref());
        provider.forget()?;
        (provider.api, provider.base_url) = (api, base_url);
        Ok(Some(provider))
    }

    async fn ask_name(&self, suggested: String) -> Option<String> {
        let names = vec![
            (Choice::new(suggested.clone()), false),
            (
                Choice::new(t!("provider.own_name")).typing(String::new(), ""),
                true,
            ),
        ];
        let check = |typed: &bool, text: &str| {
            if *typed {
                providers::parse_name(text).map(drop)
            } else {
                Ok(())
            }
        };
        let (typed, text) = self
            .pick_checked(
                "provider.title",
                t!("provider.which_name"),
                String::new(),
                names,
                check,
            )
            .await?;
        Some(if typed { text } else { suggested })
    }

    /// Fetches the model list, and asks for a key if the provider wants one. False if the user gives up.
    async fn reach(&self, provider: &mut Provider) -> Result<bool> {
        enum Next {
            Key,
            Variable,
            Retry,
            Keep,
        }
        loop {
            let failure = match self.wait(provider::fetch_models(provider)).await {
                Ok(models) => return provider.store_models(models).map(|()| true),
                Err(failure) => failure,
            };
            let key = (
                Choice::new(t!("provider.paste_key"))
                    .note(t!("provider.paste_key_note"))
                    .secret(),
                Next::Key,
            );
            let variable = (
                Choice::new(t!("provider.name_variable")).typing("LOCAL_KEY".into(), ""),
                Next::Variable,
            );
            let (label, options) = match failure {
                Failure::Login(_) if provider.key_from_environment().is_some() => {
                    ("provider.needs_key", vec![variable])
                }
                Failure::Login(_) => ("provider.needs_key", vec![key, variable]),
                _ => (
                    "provider.no_list",
                    vec![
                        (Choice::new(t!("ask.retry")), Next::Retry),
                        (Choice::new(t!("provider.keep")), Next::Keep),
                    ],
                ),
            };
            let check = |next: &Next, text: &str| match next {
                Next::Key => providers::parse_key(text).map(drop),
                Next::Variable => providers::parse_variable(text).map(drop),
                Next::Retry | Next::Keep => Ok(()),
            };
            let (label, why) = (
                t!(label, name = provider.name),
                fenced(&failure.to_string(), ""),
            );
            match self
                .pick_checked("provider.title", label, why, options, check)
                .await
            {
                None => return Ok(false),
                Some((Next::Keep, _)) => return Ok(true),
                Some((Next::Retry, _)) => {}
                Some((Next::Key, key)) => provider.store_key(&key)?,
                Some((Next::Variable, name)) => {
                    provider.api_key_env = Some(providers::parse_variable(&name)?)
                }
            }
        }
    }

    async fn test(&self, settings: &Settings, provider: &Provider) -> Result<()> {
        let current = settings.wish(Workspace::MAIN, true).ok().and_then(|wish| {
            Some(
                wish.model?
                    .strip_prefix(&format!("{}/", provider.name))?
                    .to_owned(),
            )
        });
        let model = match current {
            Some(model) => Some(model),
            None => {
                self.pick_model(
                    &provider.models().into_keys().collect::<Vec<_>>(),
                    None,
                    String::new(),
                )
                .await
            }
        };
        let Some(model) = model else { return Ok(()) };
        let mut client =
            provider::Client::new(settings.target(&format!("{}/{model}", provider.name))?);
        let reply = self
            .wait(client.ask("Answer in one word.", &[Message::user("Are you there?")]))
            .await?;
        self.ui.tell(t!(
            "provider.works",
            model = client.target.id(),
            time = text::duration(reply.first_token.as_millis() as u64)
        ));
        Ok(())
    }

    async fn remove(&self, provider: &Provider) -> Result<()> {
        let options = vec![
            (Choice::new(t!("provider.leave")), false),
            (Choice::new(t!("provider.remove_it")), true),
        ];
        if self
            .pick(
                "provider.title",
                t!("provider.sure", name = provider.name),
                String::new(),
                options,
            )
            .await
            .is_none_or(|(sure, _)| !sure)
        {
            return Ok(());
        }
        self.save(vec![(vec!["providers", &provider.name], Setting::Absent)])?;
        provider.forget()?;
        let settings = self.project.open()?.settings;
        let stays = in_use(&settings).any(|other| other.name == provider.name);
        self.ui.tell(t!(
            if stays {
                "provider.stays"
            } else {
                "provider.removed"
            },
            name = provider.name
        ));
        Ok(())
    }
}
