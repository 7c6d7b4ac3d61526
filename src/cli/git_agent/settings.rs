//! `init` and `config`.

use crate::base::{Problem, Result, msg, t};
use crate::cli::output;
use crate::commit::setup;
use crate::config::git_agent::{self, Layer};
use crate::config::reach::Reach;
use crate::config::{Places, untrusted};
use crate::git::Repo;
use crate::project::Project;
use crate::undo::links;
use serde_json::{Value, json};

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("action").multiple(true)))]
pub struct Init {
    /// Write only the scopes
    #[arg(long, group = "action")]
    scope: bool,
    /// Write only the ignore rules
    #[arg(long, group = "action")]
    gitignore: bool,
    /// Set the hooks: conventional, empty, or a script's path
    #[arg(long, group = "action")]
    hook: Vec<String>,
    /// Replace what is set already
    #[arg(long)]
    force: bool,
    /// How many commits to take scopes from
    #[arg(long, default_value_t = 200)]
    max_commits: usize,
    /// Write to config.local.yml
    #[arg(long, requires = "action")]
    local: bool,
    /// Write the hooks to your own file
    #[arg(long, requires = "hook", conflicts_with_all = ["local", "scope", "gitignore"])]
    user: bool,
}

#[derive(clap::Subcommand)]
pub enum Config {
    /// Show every setting, with the key masked
    Show,
    /// Show one setting, and where it is set
    Get { key: String },
    /// Change one setting; a list is separated by commas
    Set {
        key: String,
        #[arg(allow_negative_numbers = true)]
        value: String,
        #[arg(long, group = "layer")]
        user: bool,
        #[arg(long, group = "layer")]
        project: bool,
        #[arg(long, group = "layer")]
        local: bool,
    },
}

pub fn init(project: &Project, options: &Init) -> Result<()> {
    let is_whole = !options.scope && !options.gitignore && options.hook.is_empty();
    if project.repo.is_none() && !options.user {
        Repo::init(project.root())?;
    }
    let project = Project::at(project.root());
    let layer = if options.user {
        Layer::User
    } else if options.local {
        Layer::Local
    } else {
        Layer::Project
    };
    let places = project.git_places();
    let file = layer.file(&places)?;
    let has_scopes = git_agent::layered(&places)?
        .get("scopes")
        .is_some_and(|(_, set_in)| *set_in == layer);
    if !options.force && ((is_whole && file.exists()) || (options.scope && has_scopes)) {
        return Err(
            Problem::new(msg!("error.set_up_already", file = file.display()))
                .hint(msg!("hint.add_force")),
        );
    }
    if is_whole || options.gitignore {
        setup::write_ignore_rules(project.git()?)?;
        output::line(&t!("commit.wrote", file = ".gitignore"));
    }
    let has_hooks = git_agent::layered(&places)?.contains_key("hook");
    let mut settings = Vec::new();
    if is_whole || options.scope {
        settings.push((
            "scopes",
            setup::scopes(project.git()?, options.max_commits)?,
        ));
    }
    if !options.hook.is_empty() {
        settings.push(("hook", json!(options.hook)));
    } else if is_whole && !has_hooks {
        settings.push(("hook", json!(["conventional"])));
    }
    for (key, value) in settings {
        set(&places, layer, key, value)?;
        output::line(&t!(
            "commit.wrote",
            file = format!("{}: {key}", file.display())
        ));
    }
    Ok(())
}

/// A hook that the user has typed needs no further trust. One that an agent has typed does.
fn set(places: &Places, layer: Layer, key: &str, value: Value) -> Result<()> {
    let mut typed = Vec::new();
    if key == "hook" && std::env::var_os("DEVDECK_ROLE").is_none() {
        let scripts = value.as_array().into_iter().flatten();
        typed.extend(scripts.filter_map(Value::as_str).map(|script| Reach::Hook {
            root: places.root.clone(),
            script: script.to_owned(),
        }));
    }
    links::refuse_way_out(&places.root, &layer.file(places)?)?;
    layer.set(places, key, value)?;
    if !typed.is_empty() {
        for hook in untrusted::hooks(places)? {
            if typed.contains(&hook) {
                hook.trust(places)?;
            }
        }
    }
    Ok(())
}

fn masked(key: &str, value: Value) -> Value {
    match value {
        Value::String(secret) if key == "api_key" => format!("{secret:.4}****").into(),
        value => value,
    }
}

fn plain(value: &Value) -> String {
    match value {
        Value::Array(items) => items
            .iter()
            .map(|item| plain(item.get("name").unwrap_or(item)))
            .collect::<Vec<_>>()
            .join(","),
        Value::String(text) => text.clone(),
        value => value.to_string(),
    }
}

pub fn config(project: &Project, action: Config, json: bool) -> Result<()> {
    let places = project.git_places();
    match action {
        Config::Set {
            key,
            value,
            user,
            project,
            local,
        } => {
            let key = git_agent::parse_key(&key)?;
            let layer = if user {
                Layer::User
            } else if project {
                Layer::Project
            } else if local {
                Layer::Local
            } else {
                Layer::usual_for(&key)
            };
            set(&places, layer, &key, git_agent::parse_value(&key, &value))?;
            output::line(&t!(
                "commit.wrote",
                file = format!("{}: {key}", layer.file(&places)?.display())
            ));
        }
        Config::Get { key } => {
            let key = git_agent::parse_key(&key)?;
            let (value, layer) = git_agent::layered(&places)?
                .remove(&key)
                .map(|(value, layer)| (plain(&masked(&key, value)), layer))
                .unzip();
            if json {
                output::json(
                    &json!({"key": key, "set": value.is_some(), "value": value, "scope": layer}),
                );
            } else {
                output::line(&value.unwrap_or_default());
            }
        }
        Config::Show => {
            let all = git_agent::layered(&places)?
                .into_iter()
                .map(|(key, (value, _))| (key.clone(), masked(&key, value)));
            if json {
                output::json(&Value::Object(all.collect()));
            } else {
                for (key, value) in all {
                    output::line(&format!("{key}: {}", plain(&value)));
                }
            }
        }
    }
    Ok(())
}
