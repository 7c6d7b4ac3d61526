//! Model providers: where they are, what their models can do, and where their keys come from.

use super::document::Document;
use super::places::no_home;
use crate::base::{Message, Problem, Result, msg};
use crate::sys::files::{self, MIB};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;
use toml::Spanned;

const CATALOGUE_URL: &str = "https://models.dev/api.json";
const USUAL_WAIT: Duration = Duration::from_secs(300);

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Api {
    #[default]
    OpenAi,
    OpenAiResponses,
    Anthropic,
    Gemini,
    /// The demo's replies.
    Recorded,
}

impl Api {
    pub const NAMES: [(&str, Api); 4] = [
        ("openai", Api::OpenAi),
        ("openai-responses", Api::OpenAiResponses),
        ("anthropic", Api::Anthropic),
        ("gemini", Api::Gemini),
    ];

    fn parse(name: &str) -> Result<Self> {
        let mut known = Self::NAMES.into_iter().chain([("recorded", Api::Recorded)]);
        let unknown = || {
            Problem::new(msg!("error.unknown_value", noun = "api", typed = name))
                .among(name, Self::NAMES.map(|(name, _)| name))
        };
        known
            .find(|(known, _)| known.eq_ignore_ascii_case(name.trim()))
            .map(|(_, api)| api)
            .ok_or_else(unknown)
    }
}

/// US dollars for a million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Prices {
    pub input: f64,
    pub output: f64,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Model {
    pub context_window: Option<u64>,
    /// What a request asks for.
    pub max_output: Option<u32>,
    /// The most that the model can write in one reply.
    pub output_limit: Option<u32>,
    pub cost: Option<Prices>,
    pub images: Option<bool>,
    pub thinking_levels: Option<Vec<String>>,
}

impl Model {
    fn over(self, under: Model) -> Model {
        Model {
            context_window: self.context_window.or(under.context_window),
            max_output: self.max_output.or(under.max_output),
            output_limit: self.output_limit.or(under.output_limit),
            cost: self.cost.or(under.cost),
            images: self.images.or(under.images),
            thinking_levels: self.thinking_levels.or(under.thinking_levels),
        }
    }
}

pub type Models = BTreeMap<String, Model>;

#[derive(Debug, Clone, Default)]
pub struct Provider {
    pub name: String,
    pub api: Api,
    /// Without a closing slash.
    pub base_url: String,
    pub api_key_env: Option<String>,
    pub allow_missing_finish_reason: bool,
    /// How long an outage is waited out.
    pub patience: Duration,
    /// How long a reply may send nothing at all.
    pub silence: Duration,
    /// Its name in the catalogue of models.
    pub catalogue: Option<String>,
    pub catalogue_url: String,
    /// A config file names it. The others are presets.
    pub configured: bool,
    configured_models: Models,
    /// The user's config folder, which holds stored keys and fetched model lists.
    home: Option<PathBuf>,
    /// From git-agent's flags or file.
    given_key: Option<String>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
pub(super) struct RawProvider {
    api: Option<Spanned<String>>,
    base_url: Option<Spanned<String>>,
    api_key_env: Option<Spanned<String>>,
    api_key: Option<Spanned<String>>,
    allow_missing_finish_reason: Option<bool>,
    patience: Option<Spanned<String>>,
    silence: Option<Spanned<String>>,
    catalogue: Option<String>,
    catalogue_url: Option<Spanned<String>>,
    models: Models,
}

#[derive(Serialize, Deserialize)]
struct Fetched {
    version: u32,
    base_url: String,
    models: Models,
}

pub fn presets(home: Option<&Path>) -> BTreeMap<String, Provider> {
    #[derive(Deserialize)]
    struct Preset {
        api: Option<String>,
        base_url: String,
        api_key_env: Option<String>,
        catalogue: Option<String>,
    }
    let presets: BTreeMap<String, Preset> =
        toml::from_str(include_str!("../../assets/providers.toml"))
            .expect("the presets are tested");
    let mut providers = BTreeMap::new();
    for (name, preset) in presets {
        let mut provider = Provider::new(&name, home);
        if let Some(api) = preset.api {
            provider.api = Api::parse(&api).expect("the presets are tested");
        }
        provider.base_url = preset.base_url;
        provider.api_key_env = preset.api_key_env;
        provider.catalogue = preset.catalogue;
        providers.insert(name, provider);
    }
    providers
}

/// Each model keeps the facts that `upper` does not give.
fn overlay_models(models: &mut Models, upper: Models) {
    for (name, model) in upper {
        let under = models.remove(&name).unwrap_or_default();
        models.insert(name, model.over(under));
    }
}

pub fn parse_name(name: &str) -> Result<String> {
    let plain = !name.is_empty()
        && !name.starts_with('.')
        && name
            .chars()
            .all(|c| c.is_alphanumeric() || "-_.".contains(c));
    if !plain {
        return Err(Problem::new(msg!("error.provider_name")).hint(msg!("hint.provider_name")));
    }
    Ok(name.to_owned())
}

pub fn parse_url(url: &str) -> Result<String> {
    let url = url.trim().trim_end_matches('/');
    let (scheme, rest) = url.split_once("://").unwrap_or_default();
    let is_web = ["http", "https"].contains(&scheme.to_lowercase().as_str());
    if !is_web || rest.is_empty() || rest.contains(['@', '?', '#', ' ']) {
        // The text is not repeated: it may hold a password.
        return Err(Problem::new(msg!("error.not_an_address")).hint(msg!("hint.address_form")));
    }
    Ok(url.to_owned())
}

fn is_word(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Refuses a line from a shell or `.env` file. The text is never repeated.
pub fn parse_key(text: &str) -> Result<String> {
    let key = text.trim();
    // Base64 may end in `=`.
    let assigns = key
        .trim_end_matches('=')
        .split_once('=')
        .is_some_and(|(name, _)| is_word(name));
    if assigns || key.contains(|c: char| c.is_whitespace() || "\"'`“”‘’".contains(c)) {
        return Err(Problem::new(msg!("error.more_than_a_key")).hint(msg!("hint.key_alone")));
    }
    Ok(key.to_owned())
}

pub fn parse_variable(name: &str) -> Result<String> {
    let name = name.trim().trim_start_matches('$');
    // Some keys would pass for a name. A long run with no `_` gives them away, unless such a
    // variable is set.
    let is_random = |word: &str| {
        word.len() >= 24 || (word.len() >= 16 && word.contains(|c: char| c.is_ascii_digit()))
    };
    let plain = name.len() <= 64
        && is_word(name)
        && (!name.split('_').any(is_random) || std::env::var_os(name).is_some());
    if !plain {
        return Err(Problem::new(msg!("error.not_a_variable")).hint(msg!("hint.variable_not_key")));
    }
    Ok(name.to_owned())
}

impl Provider {
    pub fn new(name: &str, home: Option<&Path>) -> Self {
        Self {
            name: name.to_owned(),
            home: home.map(Path::to_owned),
            patience: USUAL_WAIT,
            silence: USUAL_WAIT,
            catalogue_url: CATALOGUE_URL.to_owned(),
            ..Self::default()
        }
    }

    pub(super) fn overlay(
        &mut self,
        name: &Spanned<String>,
        raw: RawProvider,
        document: &mut Document,
    ) {
        self.configured = true;
        document.convert(name, |name| parse_name(name));
        if let Some(api) = document.optional(raw.api.as_ref(), Api::parse) {
            self.api = api;
        }
        match raw.base_url {
            Some(url) => {
                // Another server under a preset's name may have other models and prices.
                self.catalogue
                    .take_if(|_| url.get_ref().trim_end_matches('/') != self.base_url);
                self.base_url = document
                    .convert(&url, |url| parse_url(url))
                    .unwrap_or_default();
            }
            None if self.base_url.is_empty() && self.api != Api::Recorded => {
                let problem =
                    document.problem(name.span(), msg!("error.no_base_url", name = self.name));
                document.fail(problem.hint(msg!("hint.add_base_url")));
            }
            None => {}
        }
        if let Some(variable) = raw.api_key_env {
            self.api_key_env = document
                .convert(&variable, |name| parse_variable(name))
                .filter(|name| !name.is_empty());
        }
        if let Some(key) = raw.api_key {
            let problem = document.problem(key.span(), msg!("error.key_in_config"));
            document.fail(problem.hint(msg!("hint.store_key_elsewhere")));
        }
        self.allow_missing_finish_reason = raw
            .allow_missing_finish_reason
            .unwrap_or(self.allow_missing_finish_reason);
        for (wait, given) in [
            (&mut self.patience, raw.patience),
            (&mut self.silence, raw.silence),
        ] {
            *wait = document
                .duration(given.as_ref())
                .map_or(*wait, Duration::from_millis);
        }
        if let Some(name) = raw.catalogue {
            self.catalogue = Some(name).filter(|name| !name.is_empty());
        }
        if let Some(url) = document.optional(raw.catalogue_url.as_ref(), parse_url) {
            self.catalogue_url = url;
        }
        overlay_models(&mut self.configured_models, raw.models);
    }

    fn file(&self, folder: &str, extension: &str) -> Result<PathBuf> {
        let home = self.home.as_ref().ok_or_else(no_home)?;
        Ok(home.join(folder).join(format!("{}{extension}", self.name)))
    }

    pub fn key_file(&self) -> Result<PathBuf> {
        self.file("keys", "")
    }

    pub fn key_from_environment(&self) -> Option<String> {
        let key = std::env::var(self.api_key_env.as_ref()?).ok()?;
        Some(key.trim().to_owned()).filter(|key| !key.is_empty())
    }

    /// One that speaks OpenAI's chat API, and that no config of devdeck's names.
    pub fn given(name: &str, base_url: &str, key: Option<String>) -> Result<Self> {
        Ok(Self {
            base_url: parse_url(base_url)?,
            given_key: key,
            ..Self::new(name, None)
        })
    }

    /// From the environment, or else from its file. `None` for a provider that needs none.
    pub fn key(&self) -> Result<Option<String>> {
        if let Some(key) = self
            .given_key
            .clone()
            .or_else(|| self.key_from_environment())
        {
            return Ok(Some(key));
        }
        if let Ok(file) = self.key_file()
            && file.exists()
        {
            let key = parse_key(&files::read_private(&file)?).map_err(|_| {
                Problem::new(msg!("error.key_file", name = self.name))
                    .hint(msg!("hint.key_alone_in_file", file = file.display()))
            })?;
            return Ok(Some(key));
        }
        if self.api_key_env.is_some() {
            return Err(Problem::new(msg!("error.no_key", name = self.name)).hint(self.key_cure()));
        }
        Ok(None)
    }

    /// A key file that is refused, or overridden by a variable, still holds a key.
    pub fn keys_to_hide(&self) -> Vec<String> {
        let mut keys = Vec::new();
        // A key that cannot be had is reported when it is needed.
        if let Ok(Some(key)) = self.key() {
            keys.push(key);
        }
        if let Ok(file) = self.key_file()
            && let Some(stored) = files::read_text_if_possible(&file, MIB)
        {
            for line in stored.lines() {
                let value = line.split_once('=').map_or(line, |(_, value)| value);
                let value = value.trim().trim_matches(['"', '\'']);
                if value.len() >= 16 {
                    keys.push(value.to_owned());
                }
            }
        }
        keys
    }

    pub fn key_cure(&self) -> Message {
        match &self.api_key_env {
            Some(variable) if std::env::var_os(variable).is_none() => {
                msg!("hint.set_or_store_key", variable = variable)
            }
            Some(variable) => {
                msg!("hint.valid_key_or_unset", variable = variable)
            }
            None => msg!("hint.store_key", name = self.name),
        }
    }

    pub fn store_key(&self, key: &str) -> Result<()> {
        let file = self.key_file()?;
        // The config folder is often a repository of its own.
        files::create_ignored_dir(file.parent().unwrap_or(&file))?;
        files::write_atomic(&file, key.trim().as_bytes())
    }

    /// What the config says, over the provider's own list, over the catalogue.
    pub fn models(&self) -> Models {
        let mut models = self.catalogued_models();
        overlay_models(
            &mut models,
            self.fetched("models", &self.base_url).unwrap_or_default(),
        );
        overlay_models(&mut models, self.configured_models.clone());
        models
    }

    fn catalogue_source(&self) -> Option<String> {
        Some(format!(
            "{}#{}",
            self.catalogue_url,
            self.catalogue.as_ref()?
        ))
    }

    pub fn catalogued_models(&self) -> Models {
        let source = self.catalogue_source();
        source
            .and_then(|source| self.fetched("catalogue", &source))
            .unwrap_or_default()
    }

    /// `None` if it has not been fetched.
    pub fn catalogue_age(&self) -> Option<Duration> {
        self.fetched("catalogue", &self.catalogue_source()?)?;
        let file = self.file("catalogue", ".json").ok()?;
        file.metadata().ok()?.modified().ok()?.elapsed().ok()
    }

    /// A list is only a cache, so one that is damaged or is from another address counts as none.
    fn fetched(&self, folder: &str, source: &str) -> Option<Models> {
        let file = self.file(folder, ".json").ok()?;
        match serde_json::from_str::<Fetched>(&files::read_text_if_possible(&file, 16 * MIB)?) {
            Ok(fetched) if fetched.base_url == source => Some(fetched.models),
            Ok(_) => None,
            Err(error) => {
                tracing::warn!(file = %file.display(), %error, "a list of models is damaged");
                None
            }
        }
    }

    pub fn store_models(&self, models: Models) -> Result<()> {
        self.store("models", self.base_url.clone(), models)
    }

    pub fn store_catalogued(&self, models: Models) -> Result<()> {
        self.store(
            "catalogue",
            self.catalogue_source().unwrap_or_default(),
            models,
        )
    }

    fn store(&self, folder: &str, source: String, models: Models) -> Result<()> {
        let fetched = Fetched {
            version: 1,
            base_url: source,
            models,
        };
        files::write_json(&self.file(folder, ".json")?, &fetched)
    }

    /// Deletes its stored key and its fetched lists.
    pub fn forget(&self) -> Result<()> {
        let stored = [
            self.key_file()?,
            self.file("models", ".json")?,
            self.file("catalogue", ".json")?,
        ]
        .into_iter()
        .filter(|file| file.exists());
        for file in stored {
            std::fs::remove_file(&file).map_err(|error| Problem::io("io.remove", &file, &error))?;
        }
        Ok(())
    }
}
