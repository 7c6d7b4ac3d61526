//! git-agent's YAML config: the user's, then the project's, then the local one.

use super::Places;
use super::assets::Asset;
use crate::problem::{Problem, Result};
use crate::sys::files;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::path::PathBuf;

pub const FOLDER: &str = ".git-agent";
/// A project's file cannot say where a key or a diff is sent.
const USER_KEYS: [&str; 6] = [
    "api_key",
    "base_url",
    "model",
    "request_timeout",
    "heartbeat_interval",
    "cloudflare_ai_gateway_id",
];
const LISTS: [&str; 3] = ["scopes", "hook", "model_co_author_domains"];
const OTHER_KEYS: [&str; 12] = [
    "max_diff_lines",
    "max_diff_bytes",
    "max_plan_files",
    "max_input_tokens",
    "plan_fallback",
    "graph_autobuild",
    "language",
    "require_model_co_author",
    "auto_model_co_author",
    "require_git_agent_co_author",
    "no_git_agent_co_author",
    "no_model_co_author",
];

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Layer {
    User,
    Project,
    Local,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(
    untagged,
    expecting = "each scope must be a name, or have `name` and `description`"
)]
enum RawScope {
    Name(String),
    Described {
        name: String,
        #[serde(default)]
        description: String,
    },
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Options {
    pub api_key: Option<String>,
    pub base_url: Option<String>,
    pub model: Option<String>,
    pub request_timeout: Option<String>,
    pub max_diff_lines: Option<i64>,
    pub max_diff_bytes: Option<i64>,
    pub max_plan_files: Option<i64>,
    pub language: Option<String>,
    pub hook: Vec<String>,
    pub require_model_co_author: bool,
    pub auto_model_co_author: Option<bool>,
    pub no_model_co_author: bool,
    pub model_co_author_domains: Vec<String>,
    scopes: Vec<RawScope>,
}

impl Layer {
    const ALL: [Layer; 3] = [Layer::User, Layer::Project, Layer::Local];

    pub fn usual_for(key: &str) -> Self {
        if USER_KEYS.contains(&key) {
            Layer::User
        } else {
            Layer::Project
        }
    }

    pub fn file(self, places: &Places) -> Result<PathBuf> {
        let own = |name| places.root.join(FOLDER).join(name);
        Ok(match self {
            Layer::User => places
                .user
                .as_ref()
                .ok_or_else(super::homeless)?
                .with_file_name("git-agent")
                .join("config.yml"),
            Layer::Project if !own("config.yml").exists() && own("project.yml").exists() => {
                own("project.yml")
            }
            Layer::Project => own("config.yml"),
            Layer::Local => own("config.local.yml"),
        })
    }

    fn read(self, places: &Places) -> Result<Map<String, Value>> {
        let Some(file) = self.file(places).ok().filter(|file| file.exists()) else {
            return Ok(Map::new());
        };
        let asset = Asset::read(&file)?;
        let broken = |offset, why: String| {
            asset
                .problem(offset, why)
                .hint("correct this file; its hooks cannot be known until then")
        };
        let values = serde_norway::from_str::<Option<Map<String, Value>>>(&asset.text);
        let mut values = values
            .map_err(|error| {
                broken(
                    error.location().map_or(0, |at| at.index()),
                    error.to_string(),
                )
            })?
            .unwrap_or_default();
        values.retain(|key, value| {
            !value.is_null() && (self == Layer::User || !USER_KEYS.contains(&key.as_str()))
        });
        if let Some(Value::String(one)) = values.get("hook").or(values.get("hook_type")).cloned() {
            values.insert("hook".into(), vec![one].into());
        }
        for (key, value) in &values {
            let at = asset.text.find(&format!("{key}:")).unwrap_or(0);
            Options::deserialize(serde_json::json!({key: value}))
                .map_err(|error| broken(at, format!("{key}: {error}")))?;
        }
        Ok(values)
    }

    /// The file's other lines stay as they are.
    pub fn set(self, places: &Places, key: &str, value: Value) -> Result<()> {
        if self != Layer::User && USER_KEYS.contains(&key) {
            return Err(
                Problem::new(format!("`{key}` is only read from the user's file"))
                    .hint("add --user"),
            );
        }
        let entry = serde_json::json!({key: value});
        Options::deserialize(&entry).map_err(|error| Problem::new(format!("{key}: {error}")))?;
        let (file, mut is_old) = (self.file(places)?, false);
        let old = if file.exists() {
            Asset::read(&file)?.text
        } else {
            String::new()
        };
        let stays = |line: &&str| {
            is_old = line.starts_with(&format!("{key}:"))
                || (is_old && (line.is_empty() || line.starts_with([' ', '-'])));
            !is_old
        };
        let kept: String = old
            .lines()
            .filter(stays)
            .map(|line| format!("{line}\n"))
            .collect();
        let text = kept + &serde_norway::to_string(&entry).unwrap_or_default();
        if self == Layer::User && !file.exists() {
            files::write_atomic(&file, text.as_bytes())
        } else {
            files::rewrite(&file, &text)
        }
    }
}

pub fn parse_key(typed: &str) -> Result<String> {
    let (key, known) = (
        typed.trim().to_lowercase().replace('-', "_"),
        [&USER_KEYS[..], &LISTS, &OTHER_KEYS].concat(),
    );
    let unknown = || Problem::new(format!("unknown key `{typed}`")).among(&key, &known);
    known
        .contains(&key.as_str())
        .then(|| key.clone())
        .ok_or_else(unknown)
}

pub fn parse_value(key: &str, typed: &str) -> Value {
    match key {
        _ if LISTS.contains(&key) => typed
            .split(',')
            .map(str::trim)
            .filter(|item| !item.is_empty())
            .collect(),
        _ if USER_KEYS.contains(&key) => typed.into(),
        _ => serde_json::from_str(&typed.to_lowercase()).unwrap_or_else(|_| typed.into()),
    }
}

/// Each key's value, and the layer that gives it.
pub fn layered(places: &Places) -> Result<std::collections::BTreeMap<String, (Value, Layer)>> {
    let of = |layer: Layer| {
        Ok(layer
            .read(places)?
            .into_iter()
            .map(move |(key, value)| (key, (value, layer))))
    };
    Ok(Layer::ALL
        .into_iter()
        .map(of)
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .flatten()
        .collect())
}

/// `$NAME` and `${NAME}`.
fn expanded(text: &str) -> String {
    let mut parts = text.split('$');
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |whole, part| {
        let end = part
            .find(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .unwrap_or(part.len());
        let (name, rest) = part
            .strip_prefix('{')
            .and_then(|inner| inner.split_once('}'))
            .unwrap_or(part.split_at(end));
        whole + &std::env::var(name).unwrap_or_default() + rest
    })
}

impl Options {
    pub fn load(places: &Places) -> Result<Self> {
        let values: Map<String, Value> = layered(places)?
            .into_iter()
            .map(|(key, (value, _))| (key, value))
            .collect();
        let mut options = Self::deserialize(Value::Object(values))
            .map_err(|error| Problem::new(error.to_string()))?;
        for value in [
            &mut options.api_key,
            &mut options.base_url,
            &mut options.model,
        ] {
            *value = value
                .as_deref()
                .map(expanded)
                .filter(|value| !value.is_empty());
        }
        Ok(options)
    }

    /// Each name and description.
    pub fn scopes(&self) -> Vec<(&str, &str)> {
        let parts = self.scopes.iter().map(|scope| match scope {
            RawScope::Name(name) => (name.as_str(), ""),
            RawScope::Described { name, description } => (name.as_str(), description.as_str()),
        });
        parts.collect()
    }

    pub fn is_conventional(&self) -> bool {
        self.hook.iter().any(|hook| hook == "conventional")
    }
}
