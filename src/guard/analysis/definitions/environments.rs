//! `hatch run`, `pixi run` and `rye run`, which take a script's name, or else any command.

use super::super::word::{self, Word};
use super::files::{self, Call, Found, Missed, NOT_KNOWN, Step, needed, optional};
use serde_json::Value;
use std::path::{Path, PathBuf};

/// The tool's own file, or its part of `pyproject.toml`.
fn configs(call: &Call, tool: &str) -> Found<(PathBuf, Vec<Value>)> {
    let own = format!("{tool}.toml");
    let (folder, _) = call.files.nearest(call.folder, &[&own, "pyproject.toml"])?;
    let mut configs = Vec::new();
    if let Some(text) = optional(call.files.read(&folder.join(own)))? {
        configs.push(files::toml(&text)?);
    }
    if let Some(text) = optional(call.files.read(&folder.join("pyproject.toml")))? {
        configs.push(files::toml(&text)?["tool"][tool].clone());
    }
    Ok((folder, configs))
}

fn values(table: &Value) -> impl Iterator<Item = &Value> {
    table
        .as_object()
        .into_iter()
        .flat_map(|table| table.values())
}

/// Environments inherit scripts, so one that does not define a name gets every meaning of it.
pub fn hatch_steps(call: &Call) -> Found<Vec<Step>> {
    let (folder, configs) = configs(call, "hatch")?;
    let is_choice = |word: &&Word| word.text.starts_with('+');
    let words: Vec<Word> = call.arguments[1..]
        .iter()
        .skip_while(is_choice)
        .cloned()
        .collect();
    let (first, arguments) = needed(words.split_first())?;
    let (environment, name) = first
        .text
        .split_once(':')
        .unwrap_or(("default", &first.text));
    let mut scripts: Vec<&Value> = Vec::new();
    let mut steps = Vec::new();
    for config in &configs {
        scripts.extend(config["envs"][environment]["scripts"].get(name));
        for key in ["pre-install-commands", "post-install-commands"] {
            let lines = files::strings(&config["envs"][environment][key])?;
            steps.extend(lines.into_iter().map(|line| Step::new(&folder, line)));
        }
    }
    if scripts.is_empty() {
        let all = configs
            .iter()
            .flat_map(|config| values(&config["envs"]).chain([config]));
        scripts.extend(all.filter_map(|table| table["scripts"].get(name)));
    }
    if scripts.is_empty() {
        steps.push(Step::with_arguments(&folder, &files::quoted(name), arguments).of_caller());
    }
    for script in scripts {
        for line in files::strings(script)? {
            let line = hatch_fields(line.trim_start_matches("- "), arguments, &folder)?;
            let program = line.split(' ').next().unwrap_or("");
            let mut all = configs.iter().flat_map(|config| values(&config["envs"]));
            let is_script = program != name && all.any(|it| !it["scripts"][program].is_null());
            let line = if is_script {
                format!("hatch run {environment}:{line}")
            } else {
                line
            };
            steps.push(Step::new(&folder, line));
        }
    }
    Ok(files::named(steps, &first.text))
}

/// `{args}`, `{args:DEFAULT}`, `{root}` and their like.
fn hatch_fields(line: &str, arguments: &[Word], root: &Path) -> Found<String> {
    let mut whole = String::new();
    let mut rest = line;
    while let Some((before, inside)) = rest.split_once('{') {
        let (field, after) = needed(inside.split_once('}').filter(|(it, _)| !it.contains('{')))?;
        whole += before;
        whole += &match field.split_once(':').unwrap_or((field, "")) {
            ("args", default) if arguments.is_empty() => default.to_owned(),
            ("args", _) => word::joined(arguments),
            ("root", _) => root.to_string_lossy().into_owned(),
            _ => NOT_KNOWN.to_owned(),
        };
        rest = after;
    }
    Ok(whole + rest)
}

/// A task may differ by feature and platform, and each of its meanings counts.
pub fn pixi_steps(call: &Call) -> Found<Vec<Step>> {
    let (folder, configs) = configs(call, "pixi")?;
    let mut words = &call.arguments[1..];
    while let [flag, rest @ ..] = words
        && flag.text.starts_with('-')
    {
        words = match flag.text.as_str() {
            "-e" | "--environment" => needed(rest.get(1..))?,
            "--frozen" | "--locked" => rest,
            _ => return Err(Missed::NotUnderstood),
        };
    }
    let (name, arguments) = needed(words.split_first())?;
    let features = configs
        .iter()
        .flat_map(|config| values(&config["feature"]).chain([config]));
    let tables = features.flat_map(|feature| values(&feature["target"]).chain([feature]));
    let tasks: Vec<&Value> = tables
        .filter_map(|table| table["tasks"].get(&name.text))
        .collect();
    if tasks.is_empty() {
        // pixi gives a single word to its shell as it is.
        return Ok(vec![
            Step::with_arguments(call.folder, &name.text, arguments).of_caller(),
        ]);
    }
    let mut steps = Vec::new();
    for task in tasks {
        let needs = [
            task.as_array(),
            task["depends-on"].as_array(),
            task["depends_on"].as_array(),
        ];
        let single = [&task["depends-on"], &task["depends_on"]]
            .into_iter()
            .filter(|it| it.is_string());
        for need in needs.into_iter().flatten().flatten().chain(single) {
            let other = needed(need.as_str().or(need["task"].as_str()))?;
            steps.push(Step::new(
                &folder,
                format!("pixi run {}", files::quoted(other)),
            ));
        }
        let command = if task.is_string() { task } else { &task["cmd"] };
        let line = files::strings(command)?.join(" ");
        if !line.is_empty() {
            let line = files::filled(&line, |_| Ok(NOT_KNOWN.to_owned()))?;
            let folder = folder.join(task["cwd"].as_str().unwrap_or(""));
            steps.push(Step::with_arguments(&folder, &line, arguments));
        }
    }
    Ok(files::named(steps, &name.text))
}

pub fn rye_steps(call: &Call) -> Found<Vec<Step>> {
    let (folder, configs) = configs(call, "rye")?;
    let (name, arguments) = needed(call.arguments[1..].split_first())?;
    let Some(script) = configs
        .iter()
        .find_map(|config| config["scripts"].get(&name.text))
    else {
        let line = word::joined(&call.arguments[1..]);
        return Ok(vec![Step::new(call.folder, line).of_caller()]);
    };
    let mut steps = Vec::new();
    if let Some(chain) = script.get("chain") {
        for other in files::strings(chain)? {
            steps.push(Step::new(&folder, format!("rye run {other}")));
        }
    } else {
        let line = needed(script.get("cmd").unwrap_or(script).as_str())?;
        steps.push(Step::with_arguments(&folder, line, arguments));
    }
    Ok(files::named(steps, &name.text))
}
