//! The `commands` of the environments in `tox.ini`.

use super::files::{self, Files, Found, Missed, NOT_KNOWN, Step, needed};
use std::path::Path;

/// Of references within references, and of the lines that one stands for.
const DEPTH_LIMIT: usize = 2;
const REFERRED_LIMIT: usize = 50;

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
    let lines = lines.into_iter().flat_map(|(_, it)| referred(&text, it, 0));
    for line in lines.filter(|line| !line.is_empty()) {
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

/// The lines that `{[base]commands}` stands for, or else the line itself.
fn referred<'t>(text: &'t str, line: &'t str, depth: usize) -> Vec<&'t str> {
    let reference = line.strip_prefix("{[").and_then(|it| it.strip_suffix('}'));
    let Some((section, key)) = reference.and_then(|it| it.split_once(']')) else {
        return vec![line];
    };
    let mut found = values(text, key, |own| own == section);
    found.retain(|(own, _)| *own == key);
    if found.is_empty() || found.len() > REFERRED_LIMIT || depth == DEPTH_LIMIT {
        return vec![line];
    }
    let lines = found.into_iter();
    lines
        .flat_map(|(_, it)| referred(text, it, depth + 1))
        .collect()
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
    let mut found = Vec::new();
    let mut is_in_section = false;
    let mut key = "";
    for mut line in text.lines() {
        if line.trim().is_empty() || line.trim_start().starts_with(['#', ';']) {
            continue;
        }
        if let Some(section) = line.trim_end().strip_prefix('[') {
            is_in_section = is_chosen(section.trim_end_matches(']'));
        }
        if !line.starts_with([' ', '\t']) {
            (key, line) = line.split_once('=').unwrap_or_default();
        }
        if is_in_section && key.starts_with(start) {
            found.push((key.trim(), line.trim()));
        }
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
