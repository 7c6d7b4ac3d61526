//! The tasks of mise: those in `mise.toml`, and those that are files.

use super::super::word::{self, Word};
use super::files::{self, Call, Found, Missed, NOT_KNOWN, Step, needed, optional};
use serde_json::{Map, Value, json};
use std::path::Path;

const CONFIGS: [&str; 7] = [
    "mise.local.toml",
    ".mise.local.toml",
    "mise.toml",
    ".mise.toml",
    ".mise/config.toml",
    ".config/mise.toml",
    ".config/mise/config.toml",
];
const TASK_FOLDERS: [&str; 5] = [
    "mise-tasks",
    ".mise-tasks",
    "mise/tasks",
    ".mise/tasks",
    ".config/mise/tasks",
];
const FILES_LIMIT: usize = 500;
/// mise's own commands win over a task of the same name.
const OWN_COMMANDS: &str = "activate cache config deactivate doctor edit en env exec fmt generate \
    i implode install link lock plugins prune reshim rm self-update set settings shell sync tasks \
    trust uninstall unset unuse up upgrade use watch x";

pub fn steps(call: &Call) -> Found<Vec<Step>> {
    let (folder, _) = call.files.nearest(call.folder, &CONFIGS)?;
    let tasks = all_tasks(call, &folder)?;
    let calls = match call.arguments {
        [run, rest @ ..] if run.is_one_of(&["run", "r"]) => rest,
        [name, ..] if !OWN_COMMANDS.split(' ').any(|own| own == name.text) => call.arguments,
        _ => return Err(Missed::NotUnderstood),
    };
    let mut steps = Vec::new();
    for words in calls.split(|word| word.text == ":::") {
        let (name, arguments) = needed(words.split_first())?;
        let mut is_defined = false;
        for (own_name, task) in &tasks {
            let has_alias = files::strings(&task["alias"])?.contains(&name.text.as_str());
            if has_alias || files::matches(&name.text.replace("**", "*"), own_name) {
                is_defined = true;
                steps.extend(files::named(
                    task_steps(task, &folder, arguments)?,
                    own_name,
                ));
            }
        }
        if !is_defined {
            return Err(Missed::NotUnderstood);
        }
    }
    Ok(steps)
}

/// A name may come more than once, and then each of its meanings counts.
fn all_tasks(call: &Call, folder: &Path) -> Found<Vec<(String, Value)>> {
    let mut tasks = Vec::new();
    let mut places: Vec<String> = TASK_FOLDERS.map(String::from).into();
    for name in CONFIGS {
        if let Some(text) = optional(call.files.read(&folder.join(name)))? {
            let config = files::toml(&text)?;
            let includes = files::strings(&config["task_config"]["includes"])?;
            places.extend(includes.into_iter().map(String::from));
            if !config["task_config"]["dir"].is_null() {
                return Err(Missed::NotUnderstood);
            }
            tasks.extend(config["tasks"].as_object().cloned().unwrap_or_default());
        }
    }
    for place in places {
        let place = folder.join(place);
        if place.is_file() {
            let included = files::toml(&call.files.read(&place)?)?;
            tasks.extend(needed(included.as_object())?.clone());
            continue;
        }
        let pattern = format!("{}/**/*", glob::Pattern::escape(&place.to_string_lossy()));
        let paths = glob::glob(&pattern).map_err(|_| Missed::NotUnderstood)?;
        for path in paths.flatten().take(FILES_LIMIT) {
            if let Ok(name) = path.with_extension("").strip_prefix(&place)
                && path.is_file()
            {
                let name = name.to_string_lossy().replace('/', ":");
                let name = name.trim_end_matches(":_default").to_owned();
                // One that cannot be read is no task's body, and so fails only when it is called.
                tasks.push((name, file_task(call, &path).unwrap_or(Value::Bool(false))));
            }
        }
    }
    Ok(tasks)
}

/// Its settings stand in comments, as TOML.
fn file_task(call: &Call, path: &Path) -> Found<Value> {
    let mut task = Map::new();
    for line in call.files.read(path)?.lines() {
        let setting = ["#MISE ", "# MISE ", "# mise ", "# [MISE] ", "//MISE "]
            .iter()
            .find_map(|mark| line.strip_prefix(mark));
        if let Some(setting) = setting {
            task.extend(needed(files::toml(setting)?.as_object())?.clone());
        }
    }
    task.insert("file".into(), json!(path.to_string_lossy()));
    Ok(task.into())
}

fn task_steps(task: &Value, root: &Path, arguments: &[Word]) -> Found<Vec<Step>> {
    let fill = |text: &str| {
        files::filled(text, |expression| match expression {
            "config_root" => Ok(root.to_string_lossy().into_owned()),
            _ if expression.contains("exec") => Err(Missed::NotUnderstood),
            _ => Ok(NOT_KNOWN.to_owned()),
        })
    };
    let inner_folder = fill(task["dir"].as_str().unwrap_or(""))?;
    if inner_folder.contains(NOT_KNOWN) || !task["shell"].as_str().is_none_or(files::names_a_shell)
    {
        return Err(Missed::NotUnderstood);
    }
    let folder = root.join(inner_folder);
    let mut steps = Vec::new();
    for key in ["depends", "depends_post"] {
        for other in files::items(&task[key]) {
            let mut parts = files::strings(other.get("task").unwrap_or(other))?;
            parts.extend(files::strings(&other["args"])?);
            let words: Vec<Word> = parts.join(" ").split(' ').map(Word::known).collect();
            steps.push(Step::with_arguments(root, "mise run", &words));
        }
    }
    let (own, passed) = word::split_at_dashes(arguments);
    let arguments = [own, passed].concat();
    if let Some(file) = task["file"].as_str() {
        let file = files::quoted(&root.join(file).to_string_lossy());
        steps.push(Step::with_arguments(&folder, &file, &arguments));
    }
    let run = if task.is_object() { &task["run"] } else { task };
    let mut lines = Vec::new();
    for item in files::items(run) {
        if let Some(line) = item.as_str() {
            lines.push(line);
            continue;
        }
        for other in files::strings(needed(item.get("task").or(item.get("tasks")))?)? {
            let words: Vec<Word> = other.split(' ').map(Word::known).collect();
            steps.push(Step::with_arguments(root, "mise run", &words));
        }
    }
    for (at, text) in lines.iter().enumerate() {
        let first_line = text.trim_start().lines().next().unwrap_or("");
        let text = &without_tags(text)?;
        if first_line.starts_with("#!") && !files::names_a_shell(first_line) {
            steps.push(Step::of_program(&folder, &fill(text)?));
            continue;
        }
        let is_last = at + 1 == lines.len();
        let passed = if is_last { &arguments[..] } else { &[] };
        steps.push(Step::with_arguments(&folder, &fill(text)?, passed));
    }
    Ok(steps)
}

/// Each branch of an `{% if %}` counts. One within a line could only be guessed at.
fn without_tags(text: &str) -> Found<String> {
    let is_tag = |line: &str| {
        line.trim().starts_with("{%")
            && line.trim().ends_with("%}")
            && line.matches("{%").count() == 1
            && !line.contains("exec")
    };
    let lines: Vec<&str> = text.lines().filter(|line| !is_tag(line)).collect();
    needed(Some(lines.join("\n")).filter(|text| !text.contains("{% ")))
}
