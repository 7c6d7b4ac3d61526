//! `init` and `config`.

use crate::cli::output;
use crate::commit::setup;
use crate::config::git_agent::{self, Layer};
use crate::git::Repo;
use crate::problem::{Problem, Result};
use crate::runtime::Project;
use crate::t;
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
    (project.repo.is_none() && !options.user)
        .then(|| Repo::init(project.root()))
        .transpose()?;
    let project = Project::at(project.root());
    let layer = if options.user {
        Layer::User
    } else if options.local {
        Layer::Local
    } else {
        Layer::Project
    };
    let (places, file) = (project.git_places(), layer.file(&project.git_places())?);
    let has_scopes = git_agent::layered(&places)?
        .get("scopes")
        .is_some_and(|(_, own)| *own == layer);
    if !options.force && ((is_whole && file.exists()) || (options.scope && has_scopes)) {
        return Err(
            Problem::new(format!("{} is set up already", file.display()))
                .hint("add --force to write it anew"),
        );
    }
    if is_whole || options.gitignore {
        setup::write_ignore_rules(project.git()?)?;
        output::line(&t!("commit.wrote", file = ".gitignore"));
    }
    let has_hooks = git_agent::layered(&places)?.contains_key("hook");
    let scopes = (is_whole || options.scope)
        .then(|| setup::scopes(project.git()?, options.max_commits))
        .transpose()?;
    let hooks = Some(json!(options.hook))
        .filter(|_| !options.hook.is_empty())
        .or((is_whole && !has_hooks).then(|| json!(["conventional"])));
    for (key, value) in [("scopes", scopes), ("hook", hooks)]
        .into_iter()
        .filter_map(|(key, value)| Some((key, value?)))
    {
        layer.set(&places, key, value)?;
        output::line(&t!(
            "commit.wrote",
            file = format!("{}: {key}", file.display())
        ));
    }
    Ok(())
}

fn masked(key: &str, value: Value) -> Value {
    value
        .as_str()
        .filter(|_| key == "api_key")
        .map_or(value.clone(), |key| format!("{key:.4}****").into())
}

fn plain(value: &Value) -> String {
    match value {
        Value::Array(items) => items
            .iter()
            .map(|item| plain(item.get("name").unwrap_or(item)))
            .collect::<Vec<_>>()
            .join(","),
        value => value
            .as_str()
            .map_or_else(|| value.to_string(), String::from),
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
            let (key, chosen) = (
                git_agent::parse_key(&key)?,
                [
                    (user, Layer::User),
                    (project, Layer::Project),
                    (local, Layer::Local),
                ],
            );
            let layer = chosen
                .into_iter()
                .find(|(is, _)| *is)
                .map_or(Layer::usual_for(&key), |(_, layer)| layer);
            layer.set(&places, &key, git_agent::parse_value(&key, &value))?;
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
            match json {
                true => output::json(
                    &json!({"key": key, "set": value.is_some(), "value": value, "scope": layer}),
                ),
                false => output::line(&value.unwrap_or_default()),
            }
        }
        Config::Show => {
            let all = git_agent::layered(&places)?
                .into_iter()
                .map(|(key, (value, _))| (key.clone(), masked(&key, value)));
            match json {
                true => output::json(&Value::Object(all.collect())),
                false => {
                    all.for_each(|(key, value)| output::line(&format!("{key}: {}", plain(&value))))
                }
            }
        }
    }
    Ok(())
}
