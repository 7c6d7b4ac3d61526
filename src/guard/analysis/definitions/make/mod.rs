//! The recipes that `make` may run for its goals, whether or not their files are up to date.

mod expansion;
mod parsing;

use super::files::{self, Call, Found, Missed, NOT_KNOWN, Step, needed};
use expansion::{Expander, FILE_NAMES, stem};
use parsing::{Makefile, Rule};
use std::collections::BTreeSet;
use std::path::PathBuf;

const TARGETS_LIMIT: usize = 5000;
/// Of the values that conditions may give one variable.
const CHOICES_LIMIT: usize = 8;
const PLAIN_FLAGS: [&str; 10] = [
    "-s",
    "-k",
    "-B",
    "-n",
    "-w",
    "--silent",
    "--quiet",
    "--keep-going",
    "--always-make",
    "--no-print-directory",
];

struct Request {
    folder: PathBuf,
    file: Option<String>,
    goals: Vec<String>,
}

/// The walker has put the variables that the arguments set among `call.variables`.
fn request(call: &Call) -> Found<Request> {
    let mut request = Request {
        folder: call.folder.to_owned(),
        file: None,
        goals: Vec::new(),
    };
    let mut words = call.arguments.iter().map(|word| word.text.as_str());
    while let Some(word) = words.next() {
        match word {
            "-C" => request.folder.push(needed(words.next())?),
            "-f" => request.file = Some(needed(words.next())?.to_owned()),
            _ if PLAIN_FLAGS.contains(&word) || word.parse::<u32>().is_ok() => {}
            _ if word.starts_with("-j") || word.starts_with("--jobs") => {}
            _ if word.starts_with('-') => return Err(Missed::NotUnderstood),
            _ if word.contains('=') => {}
            goal => request.goals.push(goal.to_owned()),
        }
    }
    Ok(request)
}

pub fn steps(call: &Call) -> Found<Vec<Step>> {
    let request = request(call)?;
    let text = match &request.file {
        Some(file) => call.files.read(&request.folder.join(file))?,
        None => call
            .files
            .first(&request.folder, &["GNUmakefile", "makefile", "Makefile"])?,
    };
    // The project did not write these, and their goals mean the same everywhere.
    if text.starts_with("# CMAKE generated file") || text.starts_with("# Makefile.in generated") {
        return Err(Missed::NoFile);
    }
    let mut lines = Vec::new();
    let mut choices = 1;
    let mut choice = 0;
    while choice < choices {
        let expander = Expander::new(&request.folder, call.variables, choice);
        let mut makefile = Makefile::new(expander);
        makefile.read(&text, call.files, 0)?;
        lines.extend(recipes(&mut makefile, &request.goals)?);
        lines.append(&mut makefile.expander.commands);
        choices = choices.max(makefile.expander.choices());
        if choices > CHOICES_LIMIT {
            return Err(Missed::NotUnderstood);
        }
        choice += 1;
    }
    let step = |line| Step::new(&request.folder, line);
    Ok(lines.into_iter().map(step).collect())
}

fn recipes(makefile: &mut Makefile, goals: &[String]) -> Found<Vec<String>> {
    let shell = makefile.expander.expand("$(SHELL)")?;
    if !files::names_a_shell(&shell) {
        return Err(Missed::NotUnderstood);
    }
    let mut waiting = goals.to_vec();
    if waiting.is_empty() {
        waiting.push(makefile.default_goal()?);
    }
    let has_rule = |goal: &String| {
        let mut targets = makefile.rules.iter().flat_map(|rule| &rule.targets);
        targets.any(|target| stem(target, goal).is_some())
    };
    if !waiting.iter().all(has_rule) {
        return Err(Missed::NotUnderstood);
    }
    // make first brings the files that it reads up to date.
    waiting.extend(makefile.included.iter().cloned());
    waiting.reverse();
    let is_one_shell = makefile.has_target(".ONESHELL");
    let mut seen = BTreeSet::new();
    let mut lines = Vec::new();
    while let Some(name) = waiting.pop() {
        if name.contains(NOT_KNOWN) || seen.len() > TARGETS_LIMIT {
            return Err(Missed::NotUnderstood);
        }
        if !seen.insert(name.clone()) {
            continue;
        }
        for (rule, target, stem) in rules_for(&makefile.rules, &name) {
            let needs: Vec<String> = rule
                .needs
                .iter()
                .map(|need| need.replacen('%', &stem, 1))
                .collect();
            makefile.expander.enter_rule(&target, &stem, &needs);
            let mut recipe = Vec::new();
            for line in &rule.recipe {
                for line in makefile.expander.expand(line)?.lines() {
                    let line = line.trim_start_matches(['@', '-', '+', ' ', '\t']);
                    recipe.push(line.replace(FILE_NAMES, NOT_KNOWN));
                }
            }
            if is_one_shell {
                lines.push(recipe.join("\n"));
            } else {
                lines.extend(recipe);
            }
            waiting.extend(needs);
        }
    }
    Ok(lines)
}

/// Each rule that may make `name`, with the target and the stem that its recipe sees.
fn rules_for<'r>(rules: &'r [Rule], name: &str) -> Vec<(&'r Rule, String, String)> {
    let has_own_recipe = rules
        .iter()
        .any(|rule| !rule.recipe.is_empty() && rule.targets.iter().any(|target| target == name));
    let mut found = Vec::new();
    for rule in rules {
        for target in &rule.targets {
            let is_pattern = target.contains('%');
            let is_suffix_rule = target.starts_with('.') && target.ends_with(".o");
            if name.contains(FILE_NAMES) && target != name {
                let is_file = target.contains(['.', '/']) && !target.starts_with(['.', '$']);
                if is_file && !has_own_recipe {
                    let file = target.replace('%', FILE_NAMES);
                    found.push((rule, file, FILE_NAMES.to_owned()));
                }
            } else if is_suffix_rule && name.ends_with(".o") {
                found.push((rule, name.to_owned(), String::new()));
            } else if let Some(own_stem) = stem(target, name)
                && !(is_pattern && has_own_recipe)
            {
                let of_pattern = rule.pattern.as_ref().and_then(|is| stem(is, name));
                let stem = of_pattern.unwrap_or(own_stem);
                found.push((rule, name.to_owned(), stem.to_owned()));
            }
        }
    }
    found
}
