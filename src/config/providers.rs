//! Model providers: where they are, what their models can do, and where their keys come from.

use super::document::Document;
use crate::problem::{Problem, Result};
use crate::sys::files::{self, MIB};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use toml::Spanned;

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
            Problem::new(format!("unknown api `{name}`"))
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
    pub max_output: Option<u32>,
    pub cost: Option<Prices>,
    pub images: Option<bool>,
    pub thinking_levels: Option<Vec<String>>,
}

impl Model {
    fn over(self, under: Model) -> Model {
        Model {
            context_window: self.context_window.or(under.context_window),
            max_output: self.max_output.or(under.max_output),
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
    models: Models,
}

#[derive(Serialize, Deserialize)]
struct Fetched {
    version: u32,
    base_url: String,
    models: Models,
}

pub fn presets(home: Option<&Path>) -> BTreeMap<String, Provider> {
    let tables: BTreeMap<String, BTreeMap<String, String>> =
        toml::from_str(include_str!("../../assets/providers.toml"))
            .expect("the presets are tested");
    let provider = |(name, mut keys): (String, BTreeMap<String, String>)| {
        let api = keys
            .get("api")
            .and_then(|api| Api::parse(api).ok())
            .unwrap_or_default();
        let (base_url, api_key_env) = (
            keys.remove("base_url").unwrap_or_default(),
            keys.remove("api_key_env"),
        );
        (
            name.clone(),
            Provider {
                api,
                base_url,
                api_key_env,
                ..Provider::new(&name, home)
            },
        )
    };
    tables.into_iter().map(provider).collect()
}

pub fn parse_name(name: &str) -> Result<String> {
    let plain = !name.is_empty()
        && !name.starts_with('.')
        && name
            .chars()
            .all(|c| c.is_alphanumeric() || "-_.".contains(c));
    plain.then(|| name.to_owned()).ok_or_else(|| {
        Problem::new("this is no name for a provider").hint("use letters, digits, `-`, `_` and `.`")
    })
}

pub fn parse_url(url: &str) -> Result<String> {
    let url = url.trim().trim_end_matches('/');
    let host = url
        .split_once("://")
        .filter(|(scheme, _)| ["http", "https"].contains(&scheme.to_lowercase().as_str()));
    // The text is not repeated: it may hold a password.
    let usable =
        host.is_some_and(|(_, rest)| !rest.is_empty() && !rest.contains(['@', '?', '#', ' ']));
    usable.then(|| url.to_owned()).ok_or_else(|| {
        Problem::new("this is not a plain http or https address")
            .hint("write it as \"http://127.0.0.1:8080/v1\", with no password or query")
    })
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
    let bare = !assigns && !key.contains(|c: char| c.is_whitespace() || "\"'`“”‘’".contains(c));
    bare.then(|| key.to_owned()).ok_or_else(|| {
        Problem::new("this holds more than a key")
            .hint("give the key alone, with no `NAME=`, `export` or quotes")
    })
}

pub fn parse_variable(name: &str) -> Result<String> {
    let name = name.trim().trim_start_matches('$');
    // Some keys would pass for a name. A long run with no `_` gives them away, unless such a variable is set.
    let is_random = |word: &str| {
        word.len() >= 24 || (word.len() >= 16 && word.contains(|c: char| c.is_ascii_digit()))
    };
    let plain = name.len() <= 64
        && is_word(name)
        && (!name.split('_').any(is_random) || std::env::var_os(name).is_some());
    plain.then(|| name.to_owned()).ok_or_else(|| {
        Problem::new("this is not the name of an environment variable")
            .hint("give the variable's name, such as LOCAL_KEY, and not the key")
    })
}

impl Provider {
    pub fn new(name: &str, home: Option<&Path>) -> Self {
        Self {
            name: name.to_owned(),
            home: home.map(Path::to_owned),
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
        self.api = raw
            .api
            .and_then(|api| document.convert(&api, |api| Api::parse(api)))
            .unwrap_or(self.api);
        match raw.base_url {
            Some(url) => {
                self.base_url = document
                    .convert(&url, |url| parse_url(url))
                    .unwrap_or_default()
            }
            None if self.base_url.is_empty() && self.api != Api::Recorded => {
                let problem = document.problem(
                    name.span(),
                    format!("the provider `{}` has no base_url", self.name),
                );
                document.fail(problem.hint("add base_url = \"http://127.0.0.1:8080/v1\""));
            }
            None => {}
        }
        if let Some(variable) = raw.api_key_env {
            self.api_key_env = document
                .convert(&variable, |name| parse_variable(name))
                .filter(|name| !name.is_empty());
        }
        if let Some(key) = raw.api_key {
            let problem = document.problem(key.span(), "a key does not belong in config.toml");
            document.fail(
                problem.hint("name a variable with api_key_env, or store the key with /provider"),
            );
        }
        self.allow_missing_finish_reason = raw
            .allow_missing_finish_reason
            .unwrap_or(self.allow_missing_finish_reason);
        for (name, model) in raw.models {
            let under = self.configured_models.remove(&name).unwrap_or_default();
            self.configured_models.insert(name, model.over(under));
        }
    }

    fn file(&self, folder: &str, extension: &str) -> Result<PathBuf> {
        let home = self.home.as_ref().ok_or_else(super::homeless)?;
        Ok(home.join(folder).join(format!("{}{extension}", self.name)))
    }

    pub fn key_file(&self) -> Result<PathBuf> {
        self.file("keys", "")
    }

    pub fn key_from_environment(&self) -> Option<String> {
        let key = std::env::var(self.api_key_env.as_ref()?).ok()?;
        Some(key.trim().to_owned()).filter(|key| !key.is_empty())
    }

    /// From the environment, or else from its file. `None` for a provider that needs none.
    /// One that speaks OpenAI's chat API, and that no config of devdeck's names.
    pub fn given(name: &str, base_url: &str, key: Option<String>) -> Result<Self> {
        Ok(Self {
            base_url: parse_url(base_url)?,
            given_key: key,
            ..Self::new(name, None)
        })
    }

    pub fn key(&self) -> Result<Option<String>> {
        match (
            self.given_key
                .clone()
                .or_else(|| self.key_from_environment()),
            self.key_file().ok().filter(|file| file.exists()),
            &self.api_key_env,
        ) {
            (Some(key), ..) => Ok(Some(key)),
            (_, Some(file), _) => parse_key(&files::read_private(&file)?)
                .map(Some)
                .map_err(|_| {
                    Problem::new(format!(
                        "the key file of `{}` holds more than a key",
                        self.name
                    ))
                    .hint(format!(
                        "leave only the key in {}, with no `NAME=`, `export` or quotes",
                        file.display()
                    ))
                }),
            (_, _, Some(_)) => Err(Problem::new(format!(
                "the provider `{}` has no key",
                self.name
            ))
            .hint(self.key_cure())),
            _ => Ok(None),
        }
    }

    /// A key file that is refused, or overridden by a variable, still holds a key.
    pub fn keys_to_hide(&self) -> Vec<String> {
        let stored = self
            .key_file()
            .and_then(|file| files::read_text(&file, files::MIB))
            .unwrap_or_default();
        let values = stored
            .lines()
            .map(|line| line.split_once('=').map_or(line, |(_, value)| value));
        let values = values
            .map(|value| value.trim().trim_matches(['"', '\'']).to_owned())
            .filter(|value| value.len() >= 16);
        self.key()
            .ok()
            .flatten()
            .into_iter()
            .chain(values)
            .collect()
    }

    pub fn key_cure(&self) -> String {
        match &self.api_key_env {
            Some(variable) if std::env::var_os(variable).is_none() => {
                format!("set {variable}, or store a key with /provider")
            }
            Some(variable) => {
                format!("set {variable} to a valid key, or unset it and store one with /provider")
            }
            None => format!(
                "store a key with /provider, or name its variable with api_key_env under [providers.{}]",
                self.name
            ),
        }
    }

    pub fn store_key(&self, key: &str) -> Result<()> {
        let file = self.key_file()?;
        // The config folder is often a repository of its own.
        files::create_ignored_dir(file.parent().unwrap_or(&file))?;
        files::write_atomic(&file, key.trim().as_bytes())
    }

    /// The fetched list, under what the config says.
    pub fn models(&self) -> Models {
        let text = self
            .file("models", ".json")
            .and_then(|file| files::read_text(&file, 16 * MIB))
            .unwrap_or_default();
        let fetched = serde_json::from_str::<Fetched>(&text)
            .ok()
            .filter(|fetched| fetched.base_url == self.base_url);
        let mut models = fetched.map(|fetched| fetched.models).unwrap_or_default();
        for (name, model) in self.configured_models.clone() {
            let under = models.remove(&name).unwrap_or_default();
            models.insert(name, model.over(under));
        }
        models
    }

    pub fn store_models(&self, models: Models) -> Result<()> {
        let fetched = Fetched {
            version: 1,
            base_url: self.base_url.clone(),
            models,
        };
        files::write_atomic(
            &self.file("models", ".json")?,
            &serde_json::to_vec(&fetched).unwrap_or_default(),
        )
    }

    /// Deletes its stored key and its fetched list.
    pub fn forget(&self) -> Result<()> {
        let stored = [self.key_file()?, self.file("models", ".json")?]
            .into_iter()
            .filter(|file| file.exists());
        stored.into_iter().try_for_each(|file| {
            std::fs::remove_file(&file).map_err(|error| Problem::io("remove", &file, &error))
        })
    }
}
