//! The tasks of poe and taskipy, and the scripts of pdm, in `pyproject.toml`.

use super::super::word::{self, Word};
use super::files::{self, Call, Found, Missed, Step, needed};
use serde_json::Value;
use std::path::Path;

pub fn poe_steps(call: &Call) -> Found<Vec<Step>> {
    let (folder, text) = call.files.nearest(call.folder, &["pyproject.toml"])?;
    let project = files::toml(&text)?;
    let poe = &project["tool"]["poe"];
    let (name, arguments) = needed(call.arguments.split_first())?;
    let task = &poe["tasks"][&name.text];
    if !poe["default_task_type"].is_null() {
        return Err(Missed::NotUnderstood);
    }
    let steps = match task.as_str() {
        Some(line) => vec![Step::with_arguments(&folder, line, arguments)],
        None => poe_task(task, &folder, arguments)?,
    };
    Ok(files::named(steps, &name.text))
}

/// taskipy, whose program is called `task` too.
pub fn taskipy_steps(call: &Call) -> Found<Vec<Step>> {
    let (folder, text) = call.files.nearest(call.folder, &["pyproject.toml"])?;
    let project = files::toml(&text)?;
    let taskipy = project["tool"].get("taskipy").ok_or(Missed::NoFile)?;
    let (name, arguments) = needed(call.arguments.split_first())?;
    needed(taskipy["tasks"].get(&name.text))?;
    let mut steps = Vec::new();
    for (moment, arguments) in [("pre_", &[][..]), ("", arguments), ("post_", &[])] {
        let task = &taskipy["tasks"][format!("{moment}{}", name.text)];
        let folder = task["cwd"]
            .as_str()
            .or(taskipy["settings"]["cwd"].as_str())
            .map_or(folder.clone(), |inner| folder.join(inner));
        if let Some(line) = task.as_str().or(task["cmd"].as_str()) {
            // Its variables are not followed.
            if line.contains('{') {
                return Err(Missed::NotUnderstood);
            }
            steps.push(Step::with_arguments(&folder, line, arguments));
        }
    }
    Ok(files::named(steps, &name.text))
}

/// In a sequence, a plain string names another task.
fn poe_task(task: &Value, folder: &Path, arguments: &[Word]) -> Found<Vec<Step>> {
    let folder = &folder.join(task["cwd"].as_str().unwrap_or(""));
    let mut steps = Vec::new();
    let mut others = files::strings(&task["deps"])?;
    if let Some(uses) = task["uses"].as_object() {
        others.extend(uses.values().filter_map(Value::as_str));
    }
    others.extend(task.as_str().or(task["ref"].as_str()));
    for other in others {
        steps.push(Step::new(folder, format!("poe {other}")));
    }
    let parts = [task, &task["sequence"], &task["parallel"]]
        .into_iter()
        .find_map(Value::as_array);
    if let Some(parts) = parts {
        for part in parts {
            match (part.as_str(), task["default_item_type"].as_str()) {
                (Some(line), Some("cmd" | "shell")) => steps.push(Step::new(folder, line)),
                (_, None | Some("ref")) => steps.extend(poe_task(part, folder, &[])?),
                _ => return Err(Missed::NotUnderstood),
            }
        }
    } else if let Some(line) = task["cmd"].as_str() {
        let line = line.trim().replace('\n', " ");
        steps.push(Step::with_arguments(folder, &line, arguments));
    } else if let Some(text) = task["shell"].as_str()
        && task["interpreter"]
            .as_str()
            .is_none_or(files::names_a_shell)
    {
        steps.push(Step::new(folder, text));
    } else if let Some((module, _)) = task["script"].as_str().and_then(|it| it.split_once(':')) {
        steps.push(Step::with_arguments(
            folder,
            &format!("python -m {module}"),
            arguments,
        ));
    } else if !task.is_string() && !task["ref"].is_string() {
        return Err(Missed::NotUnderstood);
    }
    Ok(steps)
}

/// `pdm run` takes a script's name, or else any command.
pub fn pdm_steps(call: &Call) -> Found<Vec<Step>> {
    let (folder, text) = call.files.nearest(call.folder, &["pyproject.toml"])?;
    let project = files::toml(&text)?;
    let scripts = &project["tool"]["pdm"]["scripts"];
    let (name, arguments) = match call.arguments {
        [run, name, rest @ ..] if run.text == "run" => (&name.text, rest),
        _ => return Err(Missed::NotUnderstood),
    };
    let mut steps = Vec::new();
    if scripts[name].is_null() {
        steps.push(Step::new(call.folder, word::joined(&call.arguments[1..])).of_caller());
    } else {
        steps.extend(pdm_script(&scripts[name], name, &folder, arguments)?);
    }
    for hook in [name, "run", "script"] {
        for hook in [format!("pre_{hook}"), format!("post_{hook}")] {
            if !scripts[&hook].is_null() {
                steps.extend(pdm_script(&scripts[&hook], &hook, &folder, &[])?);
            }
        }
    }
    Ok(files::named(steps, name))
}

fn pdm_script(script: &Value, name: &str, folder: &Path, arguments: &[Word]) -> Found<Vec<Step>> {
    let folder = folder.join(script["working_dir"].as_str().unwrap_or(""));
    let text = [script, &script["cmd"], &script["shell"]]
        .into_iter()
        .find_map(Value::as_str);
    let lines = if let Some(text) = text {
        vec![text.to_owned()]
    } else if script["cmd"].is_array() {
        let words = files::strings(&script["cmd"])?;
        let words: Vec<Word> = words.into_iter().map(Word::known).collect();
        vec![word::joined(&words)]
    } else if script["composite"].is_array() {
        let mut lines = Vec::new();
        for part in files::strings(&script["composite"])? {
            let is_itself = part.split(' ').next() == Some(name);
            let runner = if is_itself { "" } else { "pdm run " };
            lines.push(format!("{runner}{part}"));
        }
        lines
    } else {
        return Err(Missed::NotUnderstood);
    };
    let step = |line: &String| {
        if line.contains("{args}") {
            Step::new(&folder, line.replace("{args}", &word::joined(arguments)))
        } else {
            Step::with_arguments(&folder, line, arguments)
        }
    };
    Ok(lines.iter().map(step).collect())
}
