//! The `scripts` of `composer.json`.

use super::super::word::{self, Word};
use super::files::{self, Call, Found, Missed, Step};
use serde_json::Value;

/// Composer's own commands win over a script of the same name.
const OWN_COMMANDS: [&str; 14] = [
    "archive",
    "bump",
    "clear-cache",
    "config",
    "create-project",
    "exec",
    "global",
    "init",
    "reinstall",
    "remove",
    "require",
    "self-update",
    "u",
    "upgrade",
];

pub fn steps(call: &Call) -> Found<Vec<Step>> {
    let manifest = files::json(&call.files.first(call.folder, &["composer.json"])?)?;
    let (name, arguments) = match call.arguments {
        [run, name, rest @ ..] if run.is_one_of(&["run", "run-script"]) => (name, rest),
        [name, rest @ ..] if !name.is_one_of(&OWN_COMMANDS) => (name, rest),
        _ => return Err(Missed::NotUnderstood),
    };
    let (own, passed) = word::split_at_dashes(arguments);
    let moves = |word: &Word| word.text.starts_with("-d") || word.text.starts_with("--w");
    let mut aliases = manifest["scripts-aliases"]
        .as_object()
        .into_iter()
        .flatten();
    let real = aliases.find(|(_, names)| files::items(names).iter().any(|it| *it == *name.text));
    let name = real.map_or_else(|| name.clone(), |(real, _)| Word::known(real));
    let script = &manifest["scripts"][&name.text];
    if own.iter().any(moves) {
        return Err(Missed::NotUnderstood);
    }
    if script.is_null() {
        return Err(Missed::NoFile);
    }
    let arguments = [own, passed].concat();
    let mut steps = lines(call, script, &arguments)?;
    for moment in ["pre", "post"] {
        let hook = &manifest["scripts"][format!("{moment}-{}", name.text)];
        steps.extend(lines(call, hook, &[])?);
    }
    Ok(files::named(steps, &name.text))
}

/// The scripts that `composer install` and its like set off.
pub fn install_steps(call: &Call) -> Found<Vec<Step>> {
    let manifest = files::json(&call.files.first(call.folder, &["composer.json"])?)?;
    let mut steps = Vec::new();
    for event in ["install-cmd", "update-cmd", "autoload-dump"] {
        for moment in ["pre", "post"] {
            let hook = &manifest["scripts"][format!("{moment}-{event}")];
            steps.extend(lines(call, hook, &[])?);
        }
    }
    Ok(steps)
}

fn lines(call: &Call, script: &Value, arguments: &[Word]) -> Found<Vec<Step>> {
    let mut steps = Vec::new();
    for line in files::strings(script)? {
        if line == "Composer\\Config::disableProcessTimeout" {
            continue;
        }
        let line = line
            .replace("@no_additional_args", "")
            .replace("@additional_args", &word::joined(arguments));
        let line = if let Some(setting) = line.strip_prefix("@putenv ") {
            steps.push(Step::new(call.folder, format!("export {setting}")));
            continue;
        } else if line.starts_with("@php ") || line.starts_with("@composer ") {
            line[1..].to_owned()
        } else if let Some(other) = line.strip_prefix('@') {
            format!("composer run {other}")
        } else {
            line
        };
        steps.push(Step::with_arguments(call.folder, &line, arguments));
    }
    Ok(steps)
}
