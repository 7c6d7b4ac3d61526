//! git-agent's YAML config: the user's, then the project's, then the local one.

use super::Places;
use super::asset::Asset;
use crate::base::{Message, Problem, Result, msg};
use crate::sys::files::{self, MIB};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;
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
        let in_project = |name| places.root.join(FOLDER).join(name);
        Ok(match self {
            Layer::User => places
                .user_folder()?
                .with_file_name("git-agent")
                .join("config.yml"),
            Layer::Project
                if !in_project("config.yml").exists() && in_project("project.yml").exists() =>
            {
                in_project("project.yml")
            }
            Layer::Project => in_project("config.yml"),
            Layer::Local => in_project("config.local.yml"),
        })
    }

    fn read(self, places: &Places) -> Result<Map<String, Value>> {
        if self == Layer::User && places.user.is_none() {
            return Ok(Map::new());
        }
        let Some(asset) = Asset::read_if_present(&self.file(places)?)? else {
            return Ok(Map::new());
        };
        let broken = |offset, why| {
            asset
                .problem(offset, why)
                .hint(msg!("hint.correct_hooks_file"))
        };
        let mut values: Map<String, Value> = match serde_norway::from_str(&asset.text) {
            Ok(Some(values)) => values,
            Ok(None) => Map::new(),
            Err(error) => {
                let offset = error.location().map_or(0, |at| at.index());
                return Err(broken(offset, Message::literal(error.to_string())));
            }
        };
        values.retain(|key, value| !value.is_null() && self.may_hold(key));
        if let Some(Value::String(one)) = values.get("hook").or(values.get("hook_type")).cloned() {
            values.insert("hook".into(), vec![one].into());
        }
        for (key, value) in &values {
            if let Err(error) = Options::deserialize(json!({key: value})) {
                let offset = asset.text.find(&format!("{key}:")).unwrap_or(0);
                return Err(broken(
                    offset,
                    msg!("error.about", subject = key, why = error),
                ));
            }
        }
        Ok(values)
    }

    fn may_hold(self, key: &str) -> bool {
        self == Layer::User || !USER_KEYS.contains(&key)
    }

    /// The file's other lines stay as they are.
    pub fn set(self, places: &Places, key: &str, value: Value) -> Result<()> {
        if !self.may_hold(key) {
            return Err(
                Problem::new(msg!("error.user_only", key = key)).hint(msg!("hint.add_user"))
            );
        }
        let entry = json!({key: value});
        Options::deserialize(&entry)
            .map_err(|error| Problem::new(msg!("error.about", subject = key, why = error)))?;
        let file = self.file(places)?;
        let yaml =
            serde_norway::to_string(&entry).map_err(|error| Problem::literal(error.to_string()))?;
        let text = without_key(&files::read_text_or_empty(&file, MIB)?, key) + &yaml;
        // The user's file may hold an API key, so a new one is private.
        if self == Layer::User && !file.exists() {
            files::write_atomic(&file, text.as_bytes())
        } else {
            files::rewrite(&file, &text)
        }
    }
}

/// `yaml` without a top-level key and the lines of its value. One with a comment is commented out.
fn without_key(yaml: &str, key: &str) -> String {
    let opening = format!("{key}:");
    let mut kept = String::new();
    let mut is_inside = false;
    for line in yaml.lines() {
        let continues = line.is_empty() || line.starts_with([' ', '-']);
        is_inside = line.starts_with(&opening) || (is_inside && continues);
        if !is_inside {
            kept += &format!("{line}\n");
        } else if line.contains(" #") {
            kept += &format!("# {line}\n");
        }
    }
    kept
}

pub fn parse_key(typed: &str) -> Result<String> {
    let key = typed.trim().to_lowercase().replace('-', "_");
    let known = [&USER_KEYS[..], &LISTS, &OTHER_KEYS].concat();
    if !known.contains(&key.as_str()) {
        return Err(Problem::new(msg!("error.unknown_key", name = typed)).among(&key, &known));
    }
    Ok(key)
}

pub fn parse_value(key: &str, typed: &str) -> Value {
    if LISTS.contains(&key) {
        let items = typed.split(',').map(str::trim);
        return items.filter(|item| !item.is_empty()).collect();
    }
    if USER_KEYS.contains(&key) {
        return typed.into();
    }
    // What is not a number or a flag is a text.
    serde_json::from_str(&typed.to_lowercase()).unwrap_or_else(|_| typed.into())
}

/// Each key's value, and the layer that gives it.
pub fn layered(places: &Places) -> Result<BTreeMap<String, (Value, Layer)>> {
    let mut values = BTreeMap::new();
    for layer in Layer::ALL {
        for (key, value) in layer.read(places)? {
            values.insert(key, (value, layer));
        }
    }
    Ok(values)
}

/// Fills `$NAME` and `${NAME}`. As in a shell, a variable that is not set is empty.
fn expanded(text: &str) -> String {
    let mut parts = text.split('$');
    let mut whole = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let end = part
            .find(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .unwrap_or(part.len());
        let braced = part
            .strip_prefix('{')
            .and_then(|inner| inner.split_once('}'));
        let (name, rest) = braced.unwrap_or(part.split_at(end));
        if let Ok(value) = std::env::var(name) {
            whole.push_str(&value);
        }
        whole.push_str(rest);
    }
    whole
}

impl Options {
    pub fn load(places: &Places) -> Result<Self> {
        let values: Map<String, Value> = layered(places)?
            .into_iter()
            .map(|(key, (value, _))| (key, value))
            .collect();
        let mut options = Self::deserialize(Value::Object(values))
            .map_err(|error| Problem::literal(error.to_string()))?;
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
