//! The tasks of a `Taskfile.yml`.

use super::super::word::{self, Word};
use super::files::{self, Call, Found, Missed, NOT_KNOWN, Step, needed, optional};
use super::python;
use serde_json::{Map, Value};
use std::path::{Path, PathBuf};

const NAMES: [&str; 6] = [
    "Taskfile.yml",
    "taskfile.yml",
    "Taskfile.yaml",
    "taskfile.yaml",
    "Taskfile.dist.yml",
    "Taskfile.dist.yaml",
];
/// Begins a line that calls another task.
const CALL: &str = "\u{4}";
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
    let Some((root, text)) = optional(call.files.nearest(call.folder, &NAMES))? else {
        return python::taskipy_steps(call);
    };
    let main = files::yaml(&text)?;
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
        if !name.starts_with('-') && is_undefined(&main, name) {
            steps.push(Step::by_name(&root, &[Word::known(name)]));
            continue;
        }
        let source = source(call, &main, &root, name)?;
        let file = &source.file;
        let folder = &source.folder;
        let task = find(file, &name[source.namespace.len()..])?;
        let mut variables = Map::new();
        for (variable, values) in call.variables {
            let value = values.last().cloned().flatten();
            variables.insert(variable.clone(), value.into());
        }
        variables.extend(main["vars"].as_object().cloned().unwrap_or_default());
        variables.extend(source.variables.clone());
        variables.extend(file["vars"].as_object().cloned().unwrap_or_default());
        variables.extend(given.clone());
        for (variable, value) in task["vars"].as_object().into_iter().flatten() {
            let is_default = value.to_string().contains(&format!(".{variable}"));
            if !is_default || !variables.contains_key(variable) {
                variables.insert(variable.clone(), value.clone());
            }
        }
        variables.insert("CLI_ARGS".into(), word::joined(passed).into());
        for (variable, path) in [
            ("ROOT_DIR", root.as_path()),
            ("TASKFILE_DIR", &source.own_folder),
            ("USER_WORKING_DIR", call.folder),
        ] {
            variables.insert(variable.into(), path.to_string_lossy().into());
        }
        let mut lines = lines(file, task, &source.namespace)?;
        lines.extend(commands_of_variables(&main));
        let mut own = Vec::new();
        for branch in [Branch::Then, Branch::Else] {
            let inner = fill(task["dir"].as_str().unwrap_or(""), &variables, branch, 0)?;
            if inner.contains('$') {
                return Err(Missed::NotUnderstood);
            }
            for line in &lines {
                let line = fill(line, &variables, branch, 0)?;
                // Another task is looked up from the top, wherever this one runs.
                match line.strip_prefix(CALL) {
                    Some(other) => own.push(Step::new(&root, format!("task {other}"))),
                    None => own.push(Step::new(&folder.join(Path::new(&inner)), line)),
                }
            }
        }
        steps.extend(files::named(own, name));
    }
    Ok(steps)
}

/// The file that has a task, which may be one of `includes`.
struct Source {
    file: Value,
    /// With its colon.
    namespace: String,
    /// Where its tasks run, and where it lies.
    folder: PathBuf,
    own_folder: PathBuf,
    variables: Map<String, Value>,
}

fn source(call: &Call, main: &Value, root: &Path, name: &str) -> Found<Source> {
    let mut source = Source {
        file: main.clone(),
        namespace: String::new(),
        folder: root.to_owned(),
        own_folder: root.to_owned(),
        variables: Map::new(),
    };
    if find(main, name).is_ok() {
        return Ok(source);
    }
    let (namespace, _) = needed(name.split_once(':'))?;
    let includes = needed(main["includes"].as_object())?;
    let has_alias = |it: &&Value| {
        files::items(&it["aliases"])
            .iter()
            .any(|is| is == namespace)
    };
    let include = needed(
        includes
            .get(namespace)
            .or_else(|| includes.values().find(has_alias)),
    )?;
    let path = root.join(needed(include.as_str().or(include["taskfile"].as_str()))?);
    let text = if path.is_dir() {
        source.own_folder.clone_from(&path);
        call.files.first(&path, &NAMES)
    } else {
        needed(path.parent())?.clone_into(&mut source.own_folder);
        call.files.read(&path)
    };
    source.file = files::yaml(&needed(text.ok())?)?;
    source.namespace = format!("{namespace}:");
    let inner = include["dir"].as_str().unwrap_or("");
    if inner.contains("{{") {
        return Err(Missed::NotUnderstood);
    }
    source.folder.push(inner);
    source.variables = include["vars"].as_object().cloned().unwrap_or_default();
    Ok(source)
}

fn commands_of_variables(owner: &Value) -> Vec<String> {
    let tables = [&owner["vars"], &owner["env"]]
        .into_iter()
        .filter_map(Value::as_object);
    let values = tables.flat_map(Map::values);
    values
        .filter_map(|value| value["sh"].as_str().map(String::from))
        .collect()
}

/// No task, pattern or included file could stand for it.
fn is_undefined(file: &Value, name: &str) -> bool {
    let mut names = file["tasks"].as_object().into_iter().flat_map(Map::keys);
    file["includes"].is_null()
        && !names.any(|it| it.contains(['*', '<']))
        && find(file, name).is_err()
}

fn find<'f>(file: &'f Value, name: &str) -> Found<&'f Value> {
    let tasks = needed(file["tasks"].as_object())?;
    let has_alias = |task: &&Value| files::items(&task["aliases"]).iter().any(|is| is == name);
    needed(tasks.get(name).or_else(|| tasks.values().find(has_alias)))
}

/// All that a task may run, with its templates still in it.
fn lines(file: &Value, task: &Value, namespace: &str) -> Found<Vec<String>> {
    let mut lines = [commands_of_variables(file), commands_of_variables(task)].concat();
    for other in files::items(&task["deps"]) {
        lines.push(task_call(other, namespace)?);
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
            None => lines.push(task_call(item, namespace)?),
        }
    }
    Ok(lines)
}

fn task_call(item: &Value, namespace: &str) -> Found<String> {
    let name = needed(item.as_str().or(item["task"].as_str()))?;
    let mut words = vec![Word::known(match name.strip_prefix(':') {
        Some(of_root) => of_root.to_owned(),
        None => format!("{namespace}{name}"),
    })];
    for (variable, value) in item["vars"].as_object().into_iter().flatten() {
        // What a command of the caller's gives would go unread.
        needed(value.get("sh").is_none().then_some(()))?;
        let value = plain(value).unwrap_or(NOT_KNOWN.to_owned());
        words.push(Word::known(format!("{variable}={value}")));
    }
    Ok(format!("{CALL}{}", word::joined(&words)))
}

fn plain(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        _ => None,
    }
}

/// `.NAME`, `.NAME | default "text"` or `default "text" .NAME`.
fn value_of(expression: &str, variables: &Map<String, Value>) -> Option<String> {
    let (name, default) = match expression.split('"').map(str::trim).collect::<Vec<_>>()[..] {
        [name] => return plain(variables.get(name.strip_prefix('.')?)?),
        ["default", default, name] => (name, default),
        [start, default, ""] => (
            start.strip_suffix("default")?.trim().strip_suffix('|')?,
            default,
        ),
        _ => return None,
    };
    match variables.get(name.trim().strip_prefix('.')?) {
        // `A: '{{.A | default "x"}}'` speaks of a value from outside.
        Some(value) if value != "" && !value.to_string().contains(name.trim()) => plain(value),
        _ => Some(default.to_owned()),
    }
}

fn fill(text: &str, variables: &Map<String, Value>, branch: Branch, depth: usize) -> Found<String> {
    // These mark the ends of branches until the text is cut at them.
    const IF: char = '\u{1}';
    const ELSE: char = '\u{2}';
    const END: char = '\u{3}';
    let marked = files::filled(text, |expression| {
        let value = value_of(expression, variables);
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
