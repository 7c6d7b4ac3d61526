//! The tasks of a `Taskfile.yml`.

use super::super::word::{self, Word};
use super::files::{self, Call, Found, Missed, NOT_KNOWN, Step, needed};
use serde_json::{Map, Value};
use std::path::Path;

const NAMES: [&str; 6] = [
    "Taskfile.yml",
    "taskfile.yml",
    "Taskfile.yaml",
    "taskfile.yaml",
    "Taskfile.dist.yml",
    "Taskfile.dist.yaml",
];
const DEPTH_LIMIT: usize = 4;
/// Of the templates in the value of one variable.
const TEMPLATES_LIMIT: usize = 8;

/// Which side of each `{{if}}` is read.
#[derive(Clone, Copy, PartialEq)]
enum Branch {
    Then,
    Else,
}

pub fn steps(call: &Call) -> Found<Vec<Step>> {
    let (folder, text) = call.files.nearest(call.folder, &NAMES)?;
    let file = files::yaml(&text)?;
    let (own, passed) = word::split_at_dashes(call.arguments);
    let mut given = Map::new();
    let mut names = Vec::new();
    for word in own {
        if let Some((variable, value)) = word.text.split_once('=')
            && !variable.starts_with('-')
        {
            given.insert(variable.into(), value.into());
        } else if !word.is_one_of(&["-s", "--silent", "-v", "--verbose", "-p", "--parallel"]) {
            names.push(word.text.as_str());
        }
    }
    if names.is_empty() {
        names.push("default");
    }
    let mut steps = Vec::new();
    for name in names {
        let task = find(&file, name)?;
        let mut variables = Map::new();
        for (variable, values) in call.variables {
            let value = values.last().cloned().flatten();
            variables.insert(variable.clone(), value.into());
        }
        variables.extend(file["vars"].as_object().cloned().unwrap_or_default());
        variables.extend(given.clone());
        variables.extend(task["vars"].as_object().cloned().unwrap_or_default());
        variables.insert("CLI_ARGS".into(), word::joined(passed).into());
        for variable in ["ROOT_DIR", "TASKFILE_DIR"] {
            variables.insert(variable.into(), folder.to_string_lossy().into());
        }
        let lines = lines(&file, task)?;
        for branch in [Branch::Then, Branch::Else] {
            let inner = fill(task["dir"].as_str().unwrap_or(""), &variables, branch, 0)?;
            if inner.contains('$') {
                return Err(Missed::NotUnderstood);
            }
            for line in &lines {
                let line = fill(line, &variables, branch, 0)?;
                steps.push(Step::new(&folder.join(Path::new(&inner)), line));
            }
        }
    }
    Ok(steps)
}

fn find<'f>(file: &'f Value, name: &str) -> Found<&'f Value> {
    let tasks = needed(file["tasks"].as_object())?;
    let has_alias = |task: &&Value| files::items(&task["aliases"]).iter().any(|is| is == name);
    needed(tasks.get(name).or_else(|| tasks.values().find(has_alias)))
}

/// All that a task may run, with its templates still in it.
fn lines(file: &Value, task: &Value) -> Found<Vec<String>> {
    let mut lines = Vec::new();
    for table in [&file["vars"], &file["env"], &task["vars"], &task["env"]] {
        for value in table.as_object().iter().flat_map(|table| table.values()) {
            lines.extend(value["sh"].as_str().map(String::from));
        }
    }
    for other in files::items(&task["deps"]) {
        lines.push(task_call(other)?);
    }
    // What a YAML merge brings in is not seen here.
    if !task["<<"].is_null() {
        return Err(Missed::NotUnderstood);
    }
    let lists = if task.is_object() {
        ["cmds", "cmd", "status", "preconditions", "if"]
            .map(|key| &task[key])
            .to_vec()
    } else {
        vec![task]
    };
    for item in lists.into_iter().flat_map(files::items) {
        lines.extend(item["if"].as_str().map(String::from));
        let item = item.get("defer").unwrap_or(item);
        let text = [item, &item["cmd"], &item["sh"]]
            .into_iter()
            .find_map(Value::as_str);
        match text {
            Some(text) => lines.push(text.to_owned()),
            None => lines.push(task_call(item)?),
        }
    }
    Ok(lines)
}

fn task_call(item: &Value) -> Found<String> {
    let mut words = vec![Word::known(needed(
        item.as_str().or(item["task"].as_str()),
    )?)];
    for (variable, value) in item["vars"].as_object().into_iter().flatten() {
        words.push(Word::known(format!("{variable}={}", needed(plain(value))?)));
    }
    Ok(format!("task {}", word::joined(&words)))
}

fn plain(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        _ => None,
    }
}

fn fill(text: &str, variables: &Map<String, Value>, branch: Branch, depth: usize) -> Found<String> {
    // These mark the ends of branches until the text is cut at them.
    const IF: char = '\u{1}';
    const ELSE: char = '\u{2}';
    const END: char = '\u{3}';
    let marked = files::filled(text, |expression| {
        let value = expression
            .strip_prefix('.')
            .and_then(|name| plain(variables.get(name)?));
        Ok(match (expression, value) {
            (_, Some(value))
                if depth < DEPTH_LIMIT && value.matches("{{").count() <= TEMPLATES_LIMIT =>
            {
                fill(&value, variables, branch, depth + 1)?
            }
            ("exeExt", _) => String::new(),
            ("else", _) => ELSE.into(),
            ("end", _) => END.into(),
            _ if expression.starts_with("if ") => IF.into(),
            _ => NOT_KNOWN.to_owned(),
        })
    })?;
    let mut kept = String::new();
    let mut inside = None;
    for c in marked.chars() {
        match (c, inside) {
            (IF, None) => inside = Some(Branch::Then),
            (ELSE, Some(Branch::Then)) => inside = Some(Branch::Else),
            (END, Some(_)) => inside = None,
            (IF | ELSE | END, _) => return Err(Missed::NotUnderstood),
            _ if inside.is_none_or(|inside| inside == branch) => kept.push(c),
            _ => {}
        }
    }
    Ok(kept)
}
