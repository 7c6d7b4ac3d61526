//! `/provider`: its menu, and listing, testing and removing providers.

use super::SettingsCommands;
use super::configured::{key_source, providers_in_use};
use crate::base::form::Choice;
use crate::base::{Problem, Result, msg, t, text};
use crate::config::Settings;
use crate::config::providers::{self, Provider};
use crate::config::saving::Setting;
use crate::project::Workspace;
use crate::provider::{self, Message};

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Add,
    List,
    Test,
    FetchModels,
    Remove,
}

impl Action {
    const ALL: [Self; 5] = [
        Self::Add,
        Self::List,
        Self::Test,
        Self::FetchModels,
        Self::Remove,
    ];

    fn word(self) -> &'static str {
        match self {
            Self::Add => "add",
            Self::List => "list",
            Self::Test => "test",
            Self::FetchModels => "models",
            Self::Remove => "remove",
        }
    }

    fn label(self) -> String {
        t!(match self {
            Self::Add => "provider.add",
            Self::List => "provider.list",
            Self::Test => "provider.test",
            Self::FetchModels => "provider.fetch",
            Self::Remove => "provider.remove",
        })
    }

    fn parse(word: &str) -> Result<Self> {
        let word = word.to_lowercase();
        match Self::ALL.into_iter().find(|action| action.word() == word) {
            Some(action) => Ok(action),
            None => Err(Problem::new(msg!("error.provider_action", other = word))
                .among(&word, Self::ALL.map(Self::word))),
        }
    }
}

fn listing(settings: &Settings) -> String {
    let mut rows = String::new();
    for provider in providers_in_use(settings) {
        rows += &format!("- **{}**", provider.name);
        if !provider.base_url.is_empty() {
            rows += &format!(" `{}`", provider.base_url);
        }
        let models = t!("provider.models", count = provider.models().len());
        rows += &format!(" · {} · {models}\n", key_source(provider));
    }
    if rows.is_empty() {
        t!("provider.none")
    } else {
        rows
    }
}

/// The main agent's model, if it is one of `provider`'s.
fn main_model_of(settings: &Settings, provider: &Provider) -> Option<String> {
    // A provider can be tested while the main model is set wrongly.
    let model = settings.model_choice(Workspace::MAIN, true).ok()?.model?;
    let name = model.strip_prefix(&format!("{}/", provider.name))?;
    Some(name.to_owned())
}

impl SettingsCommands {
    pub async fn provider(&self, words: &[&str]) -> Result<()> {
        let settings = self.workspace()?.settings;
        let action = match words.first() {
            Some(word) => Some(Action::parse(word)?),
            None => self.pick_action(&settings).await,
        };
        let Some(action) = action else { return Ok(()) };
        let mut named = None;
        if let Some(name) = words.get(1) {
            match settings.providers.get(*name) {
                Some(provider) => named = Some(provider),
                None if action == Action::Add => {
                    return self
                        .add_new_provider(&settings, providers::parse_name(name)?)
                        .await;
                }
                None => {
                    let message = msg!("error.none_named", noun = "provider", name = name);
                    return Err(Problem::new(message).among(name, settings.providers.keys()));
                }
            }
        }
        if named.is_none() && !matches!(action, Action::Add | Action::List) {
            named = self.pick_provider(&settings).await?;
        }
        match (action, named) {
            (Action::Add, known) => self.add_known_provider(known).await?,
            (Action::List, _) => self.events().tell(listing(&settings)),
            (Action::Test, Some(provider)) => self.test(&settings, provider).await?,
            (Action::FetchModels, Some(provider)) => self.fetch_models(provider).await?,
            (Action::Remove, Some(provider)) => self.remove(provider).await?,
            // The user closed the question.
            (_, None) => {}
        }
        Ok(())
    }

    async fn pick_action(&self, settings: &Settings) -> Option<Action> {
        let options = Action::ALL.map(|action| (Choice::new(action.label()), action));
        let label = t!("provider.what");
        let (action, _) = self
            .dialogs()
            .pick("provider.title", label, listing(settings), options.into())
            .await?;
        Some(action)
    }

    async fn pick_provider<'a>(&self, settings: &'a Settings) -> Result<Option<&'a Provider>> {
        let mut options = Vec::new();
        for provider in providers_in_use(settings) {
            let choice = Choice::new(provider.name.clone()).note(provider.base_url.clone());
            options.push((choice, provider));
        }
        if options.is_empty() {
            return Err(Problem::new(msg!("provider.none")));
        }
        Ok(self
            .dialogs()
            .select("provider.title", t!("provider.which"), options)
            .await)
    }

    async fn fetch_models(&self, provider: &Provider) -> Result<()> {
        if let Err(problem) = self
            .dialogs()
            .wait(provider::catalogue::refresh(provider))
            .await
        {
            self.events().notice(msg!(
                "catalogue.failed",
                why = Problem::from(problem).message
            ));
        }
        let models = self
            .dialogs()
            .wait(provider::fetch_models(provider))
            .await?;
        let names: Vec<&str> = models.keys().map(String::as_str).collect();
        let names = text::headline(&names.join(", "), 600);
        self.events().tell(t!(
            "provider.fetched",
            name = provider.name,
            count = models.len(),
            models = names
        ));
        provider.store_models(models)
    }

    async fn test(&self, settings: &Settings, provider: &Provider) -> Result<()> {
        let mut model = main_model_of(settings, provider);
        if model.is_none() {
            let models: Vec<String> = provider.models().into_keys().collect();
            model = self.pick_model(&models, None, String::new()).await;
        }
        let Some(model) = model else { return Ok(()) };
        let target = settings.target(&format!("{}/{model}", provider.name))?;
        let mut client = provider::Client::new(target);
        let question = [Message::user("Are you there?")];
        let asking = client.ask("Answer in one word.", &question);
        let reply = self.dialogs().wait(asking).await?;
        let time = text::duration(reply.first_token.as_millis() as u64);
        self.events().tell(t!(
            "provider.works",
            model = client.target.id(),
            time = time
        ));
        Ok(())
    }

    async fn remove(&self, provider: &Provider) -> Result<()> {
        let options = vec![
            (Choice::new(t!("provider.leave")), false),
            (Choice::new(t!("provider.remove_it")), true),
        ];
        let label = t!("provider.sure", name = provider.name);
        let is_sure = self
            .dialogs()
            .select("provider.title", label, options)
            .await;
        if is_sure != Some(true) {
            return Ok(());
        }
        self.save(vec![(vec!["providers", &provider.name], Setting::Absent)])?;
        provider.forget()?;
        let settings = self.workspace()?.settings;
        let stays = providers_in_use(&settings).any(|other| other.name == provider.name);
        let key = if stays {
            "provider.stays"
        } else {
            "provider.removed"
        };
        self.events().tell(t!(key, name = provider.name));
        Ok(())
    }
}
