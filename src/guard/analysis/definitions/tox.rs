//! The `commands` of the environments in `tox.ini`.

use super::files::{self, Files, Found, Missed, NOT_KNOWN, Step, needed};
use std::collections::{HashMap, HashSet};
use std::path::Path;

/// Those of `[testenv]` count unless each chosen environment has its own.
pub fn steps(files: Files, folder: &Path, names: &[&str]) -> Found<Vec<Step>> {
    let text = files.read(&folder.join("tox.ini"))?.replace("\\\n", " ");
    let mut lines = Vec::new();
    let mut needs_base = names.is_empty();
    let listed = if names.is_empty() {
        listed(&text)
    } else {
        Vec::new()
    };
    for name in names.iter().chain(&listed) {
        let own = commands(&text, |section| is_section_of(section, name));
        needs_base |= !own.iter().any(|(key, _)| *key == "commands");
        lines.extend(own);
    }
    let base = commands(&text, |section| section == "testenv");
    lines.extend(
        base.into_iter()
            .filter(|(key, _)| needs_base || *key != "commands"),
    );
    let mut steps = Vec::new();
    for line in expanded(&text, lines.into_iter().map(|(_, line)| line)) {
        steps.push(Step::new(
            folder,
            plain_line(line).unwrap_or(NOT_KNOWN.into()),
        ));
    }
    if steps.is_empty() {
        return Err(Missed::NotUnderstood);
    }
    Ok(files::named(steps, &names.join(" ")))
}

/// Each of `lines` once, with a reference such as `{[base]commands}` replaced by what it stands for.
fn expanded<'t>(text: &'t str, lines: impl Iterator<Item = &'t str>) -> Vec<&'t str> {
    let mut by_reference: HashMap<String, Vec<&str>> = HashMap::new();
    for (section, key, line) in entries(text) {
        let reference = format!("{{[{section}]{key}}}");
        by_reference.entry(reference).or_default().push(line);
    }
    let mut pending: Vec<&str> = lines.collect();
    pending.reverse();
    let mut seen = HashSet::from([""]);
    let mut found = Vec::new();
    while let Some(line) = pending.pop() {
        if !seen.insert(line) {
            continue;
        }
        match by_reference.get(line) {
            Some(referred) => pending.extend(referred.iter().rev()),
            None => found.push(line),
        }
    }
    found
}

/// The environments that run when none is chosen.
fn listed(text: &str) -> Vec<&str> {
    let lines = values(text, "env", |section| section == "tox").into_iter();
    lines
        .filter(|(key, _)| ["envlist", "env_list"].contains(key))
        .flat_map(|(_, line)| line.split(','))
        .map(str::trim)
        .collect()
}

/// `[testenv:py{311,312}-web]` stands for several.
fn is_section_of(section: &str, name: &str) -> bool {
    section
        .strip_prefix("testenv:")
        .is_some_and(|own| stands_for(own, name))
}

/// After the first choice, or with a range such as `{9-13}`, any name that begins alike is taken.
fn stands_for(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('{') else {
        return pattern == name;
    };
    let choices = rest.split('}').next().unwrap_or(rest);
    name.strip_prefix(start).is_some_and(|end| {
        choices.contains('-')
            || choices
                .split(',')
                .any(|choice| end.starts_with(choice.trim()))
    })
}

/// The lines of `commands`, `commands_pre` and `commands_post`, each with its key.
fn commands(text: &str, is_chosen: impl Fn(&str) -> bool) -> Vec<(&str, &str)> {
    values(text, "commands", is_chosen)
}

/// The lines of the keys that begin with `start`, in the chosen sections.
fn values<'t>(
    text: &'t str,
    start: &str,
    is_chosen: impl Fn(&str) -> bool,
) -> Vec<(&'t str, &'t str)> {
    let entries = entries(text).into_iter();
    entries
        .filter(|(section, key, _)| key.starts_with(start) && is_chosen(section))
        .map(|(_, key, line)| (key, line))
        .collect()
}

/// Each line of a value, after its section and its key.
fn entries(text: &str) -> Vec<(&str, &str, &str)> {
    let mut found = Vec::new();
    let mut section = "";
    let mut key = "";
    for mut line in text.lines() {
        if line.trim().is_empty() || line.trim_start().starts_with(['#', ';']) {
            continue;
        }
        if let Some(name) = line.trim_end().strip_prefix('[') {
            section = name.trim_end_matches(']');
        }
        if !line.starts_with([' ', '\t']) {
            (key, line) = line.split_once('=').unwrap_or_default();
        }
        found.push((section, key.trim(), line.trim()));
    }
    found
}

/// Without a condition such as `py312:`, and with each `{…}` filled in.
fn plain_line(line: &str) -> Found<String> {
    let mut rest = match line.split_once(": ") {
        Some((condition, command)) if !condition.contains(' ') => command,
        _ => line,
    };
    rest = rest.trim_start_matches(['-', ' ']);
    let mut whole = String::new();
    while let Some((before, inside)) = rest.split_once('{') {
        let (field, after) = needed(inside.split_once('}'))?;
        whole += before;
        whole += match field.split_once(':').unwrap_or((field, "")) {
            ("posargs", default) if !default.contains('{') => default,
            ("toxinidir" | "tox_root", _) => ".",
            ("envpython" | "env_python", _) => "python",
            ("envtmpdir" | "env_tmp_dir", _) => ".tox/tmp",
            _ => NOT_KNOWN,
        };
        rest = after;
    }
    // The pip of an environment installs into that environment.
    let line = whole + rest;
    Ok(
        match line.trim_start_matches("python -m ").strip_prefix("pip ") {
            Some(arguments) => format!("uv pip {arguments}"),
            None => line,
        },
    )
}
