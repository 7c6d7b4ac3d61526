//! A service of a Compose file, with those that it starts.

use super::super::word::Word;
use super::files::{self, Files, Found, Missed, needed, optional};
use serde_json::Value;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

const NAMES: [&str; 4] = [
    "compose.yaml",
    "compose.yml",
    "docker-compose.yaml",
    "docker-compose.yml",
];
/// These give a container more of the machine, or run what is not read here.
const UNREAD_KEYS: &str = "privileged cap_add devices pid ipc userns_mode security_opt \
    volumes_from use_api_socket provider post_start pre_stop";

#[derive(Default)]
pub struct Service {
    /// Its paths start here.
    pub folder: PathBuf,
    pub built_from: Option<PathBuf>,
    pub working_folder: Option<String>,
    pub entrypoint: Vec<Word>,
    pub command: Vec<Word>,
    /// As `SOURCE:TARGET`: its own, and those of the services that it starts.
    pub mounts: Vec<String>,
    pub other_mounts: Vec<String>,
    /// The commands of those services.
    pub started: Vec<String>,
    /// As `NAME=value`.
    pub settings: Vec<String>,
    pub dockerfile: Option<String>,
}

pub fn service(files: Files, folder: &Path, given: &[String], name: &str) -> Found<Service> {
    let (folder, configs) = configs(files, folder, given)?;
    let mut service = Service {
        folder,
        ..Service::default()
    };
    let mut waiting = vec![name.to_owned()];
    let mut seen = BTreeSet::new();
    while let Some(next) = waiting.pop() {
        if !seen.insert(next.clone()) {
            continue;
        }
        let parts = parts(&configs, &next);
        if parts.is_empty() && next == name {
            return Err(Missed::NoFile);
        }
        for part in parts {
            // With SELinux, a container cannot read the project's files without this option.
            let only_unlabels = |value: &Value| {
                files::items(value)
                    .iter()
                    .all(|it| it == "label:disable" || it == "label=disable")
            };
            if UNREAD_KEYS.split(' ').any(|key| !only_unlabels(&part[key])) {
                return Err(Missed::NotUnderstood);
            }
            waiting.extend(needs(part)?);
            if next == name {
                service.take(part)?;
            } else {
                service.other_mounts.extend(mounts(part)?);
                service.started.push(line(part));
            }
        }
    }
    Ok(service)
}

/// What `up` runs: the commands of the services among `words` and of those that they need, or of all.
pub fn started(
    files: Files,
    folder: &Path,
    given: &[String],
    words: &[&str],
) -> Found<Vec<String>> {
    let (_, configs) = configs(files, folder, given)?;
    let tables = configs.iter().filter_map(|it| it["services"].as_object());
    let all: Vec<String> = tables.flat_map(|table| table.keys().cloned()).collect();
    let mut waiting = all.clone();
    waiting.retain(|name| words.contains(&name.as_str()));
    if waiting.is_empty() {
        waiting = all;
    }
    let mut seen = BTreeSet::new();
    let mut lines = Vec::new();
    while let Some(next) = waiting.pop() {
        if seen.insert(next.clone()) {
            for part in parts(&configs, &next) {
                waiting.extend(needs(part)?);
                lines.push(line(part));
            }
        }
    }
    Ok(lines)
}

/// Whether the `given` files may name a volume of the stack that plain `docker compose up` starts.
/// Compose puts the project's name before a volume's, and takes that from the file's folder
/// unless it `is_renamed`.
pub fn shares_volumes(files: Files, folder: &Path, given: &[String], is_renamed: bool) -> bool {
    let (Ok((base, own)), Ok((main_base, main))) =
        (configs(files, folder, given), configs(files, folder, &[]))
    else {
        return false;
    };
    let settings = files.read(&base.join(".env")).unwrap_or_default();
    let is_beside = base.components().eq(main_base.components());
    let is_usual = |file: &String| NAMES.iter().any(|name| Path::new(file).ends_with(name));
    let is_main = is_beside && given.iter().all(is_usual);
    let is_one_project = is_beside
        || is_renamed
        || settings.contains("COMPOSE_PROJECT_NAME")
        || own.iter().any(|it| {
            it["name"]
                .as_str()
                .is_some_and(|name| !name.contains("test"))
        });
    let mut volumes = own
        .iter()
        .filter_map(|it| it["volumes"].as_object())
        .flatten();
    !is_main
        && volumes.any(|(key, volume)| match volume["name"].as_str() {
            Some(name) => !name.contains("test"),
            None => is_one_project && main.iter().any(|it| it["volumes"].get(key).is_some()),
        })
}

/// All that the files say of one service.
fn parts<'v>(configs: &'v [Value], name: &str) -> Vec<&'v Value> {
    let mut parts = Vec::new();
    for config in configs {
        with_merged(&config["services"][name], &mut parts);
    }
    parts
}

fn line(part: &Value) -> String {
    let parts = [&part["entrypoint"], &part["command"]];
    let words = parts.into_iter().flat_map(files::items);
    words
        .filter_map(Value::as_str)
        .collect::<Vec<_>>()
        .join(" ")
}

/// The folder that paths start from, and the files in the order in which they count.
fn configs(files: Files, folder: &Path, given: &[String]) -> Found<(PathBuf, Vec<Value>)> {
    let mut texts = Vec::new();
    let base = if let Some(first) = given.first() {
        for file in given {
            texts.push(files.read(&folder.join(file))?);
        }
        needed(folder.join(first).parent())?.to_owned()
    } else {
        let (base, text) = files.nearest(folder, &NAMES)?;
        texts.push(text);
        for name in NAMES {
            let more = base.join(name.replace(".y", ".override.y"));
            texts.extend(optional(files.read(&more))?);
        }
        base
    };
    let mut configs = Vec::new();
    for text in texts {
        let config = files::yaml(&text)?;
        // A volume's driver can show any folder of the machine.
        if config["volumes"].to_string().contains("\"device\"") {
            return Err(Missed::NotUnderstood);
        }
        configs.push(config);
    }
    Ok((base, configs))
}

/// What `<<` brings in comes first, so that the service's own keys win.
fn with_merged<'v>(part: &'v Value, parts: &mut Vec<&'v Value>) {
    if part.is_object() {
        for merged in files::items(&part["<<"]).iter().rev() {
            with_merged(merged, parts);
        }
        parts.push(part);
    }
}

fn needs(part: &Value) -> Found<Vec<String>> {
    let mut names = files::strings(&part["links"])?;
    match part["depends_on"].as_object() {
        Some(table) => names.extend(table.keys().map(String::as_str)),
        None => names.extend(files::strings(&part["depends_on"])?),
    }
    let without_alias = |name: &str| name.split(':').next().unwrap_or(name).to_owned();
    Ok(names.into_iter().map(without_alias).collect())
}

fn mounts(part: &Value) -> Found<Vec<String>> {
    let mut mounts = Vec::new();
    for mount in files::items(&part["volumes"]) {
        let text = match (mount.as_str(), mount["source"].as_str()) {
            (Some(text), _) => text.to_owned(),
            (None, Some(source)) => format!("{source}:{}", needed(mount["target"].as_str())?),
            (None, None) => continue,
        };
        mounts.push(with_default(
            &text.replace("${PWD}", ".").replace("$PWD", "."),
        ));
    }
    Ok(mounts)
}

/// `./data:/data` for `${DATA:-./data}:/data`.
fn with_default(mount: &str) -> String {
    let filled = || {
        let (variable, rest) = mount.strip_prefix("${")?.split_once('}')?;
        Some(format!("{}{rest}", variable.split_once(":-")?.1))
    };
    filled().unwrap_or_else(|| mount.to_owned())
}

fn words(command: &Value) -> Found<Vec<Word>> {
    let texts = match command.as_str() {
        Some(line) if line.contains(['"', '\'', '\\']) => return Err(Missed::NotUnderstood),
        Some(line) => line.split_whitespace().collect(),
        None => files::strings(command)?,
    };
    let word = |text: &str| Word {
        is_known: !text.contains('$'),
        ..Word::known(text)
    };
    Ok(texts.into_iter().map(word).collect())
}

impl Service {
    /// What follows the last `instruction`, such as `WORKDIR`, in its Dockerfile.
    pub fn image_setting(&self, files: Files, instruction: &str) -> Option<String> {
        let name = self.dockerfile.as_deref().unwrap_or("Dockerfile");
        let text = files.read(&self.built_from.as_ref()?.join(name)).ok()?;
        let line = text
            .lines()
            .rev()
            .find_map(|line| line.strip_prefix(instruction))?;
        Some(line.replace(['[', ']', '"', ','], " ").trim().to_owned())
    }

    fn take(&mut self, part: &Value) -> Found<()> {
        self.mounts.extend(mounts(part)?);
        if let Some(context) = part["build"].as_str().or(part["build"]["context"].as_str()) {
            self.built_from = Some(self.folder.join(context));
        }
        if let Some(file) = part["build"]["dockerfile"].as_str() {
            self.dockerfile = Some(file.to_owned());
        }
        for (name, value) in part["environment"].as_object().into_iter().flatten() {
            self.settings
                .extend(value.as_str().map(|value| format!("{name}={value}")));
        }
        let listed = files::items(&part["environment"]).iter();
        self.settings
            .extend(listed.filter_map(Value::as_str).map(String::from));
        if let Some(folder) = part["working_dir"].as_str() {
            self.working_folder = Some(folder.to_owned());
        }
        if !part["entrypoint"].is_null() {
            self.entrypoint = words(&part["entrypoint"])?;
        }
        if !part["command"].is_null() {
            // It matters only when no other is given, and then having none is asked about.
            self.command = words(&part["command"]).unwrap_or_default();
        }
        Ok(())
    }
}
