//! The recipes that `make` may run for its goals, whether or not their files are up to date.

mod expansion;
mod parsing;

use super::super::word::Word;
use super::files::{self, Call, Found, Missed, NOT_KNOWN, Step, needed};
use expansion::{Expander, FILE_NAMES, stem};
use parsing::{Makefile, Rule};
use std::collections::BTreeSet;
use std::path::PathBuf;

const TARGETS_LIMIT: usize = 5000;
/// Of the values that conditions may give one variable.
const CHOICES_LIMIT: usize = 24;
const PLAIN_FLAGS: [&str; 22] = [
    "-e",
    "-O",
    "-R",
    "--ignore-errors",
    "--print-directory",
    "--no-builtin-rules",
    "--warn-undefined-variables",
    "--trace",
    "-i",
    "-r",
    "--dry-run",
    "--output-sync",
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
    let mut text = match &request.file {
        Some(file) => call.files.read(&request.folder.join(file))?,
        None => call
            .files
            .first(&request.folder, &["GNUmakefile", "makefile", "Makefile"])?,
    };
    // Gnulib's GNUmakefile only adds its maintainers' targets to the Makefile.
    if text.contains("\n_gl-Makefile := ") {
        text = call.files.first(&request.folder, &["Makefile"])?;
    }
    // The project did not write these, and their goals mean the same everywhere.
    if text.starts_with("# CMAKE generated file") || text.starts_with("# Makefile.in generated") {
        return Err(Missed::NoFile);
    }
    let mut steps = Vec::new();
    let mut choices = 1;
    let mut choice = 0;
    while choice < choices {
        let expander = Expander::new(&request.folder, call.variables, choice);
        let mut makefile = Makefile::new(expander);
        makefile
            .expander
            .note_file(request.file.as_deref().unwrap_or("Makefile"));
        makefile.read(&text, call.files, 0)?;
        let mut goals = request.goals.clone();
        if goals.is_empty() {
            goals.push(makefile.default_goal()?);
        }
        for goal in &goals {
            let mut own = recipes(&mut makefile, goal)?;
            // To make the default, or a file, is to build.
            if request.goals.is_empty() || goal.contains('/') {
                for step in &mut own {
                    step.task += " build";
                }
            }
            steps.extend(own);
        }
        let commands = makefile.expander.commands.iter();
        let commands = commands.map(|line| Step::new(&request.folder, line));
        let mut task = goals.join(" ");
        if request.goals.is_empty() {
            task += " build";
        }
        steps.extend(files::named(commands.collect(), &task));
        choices = choices.max(makefile.expander.choices());
        if choices > CHOICES_LIMIT {
            return Err(Missed::NotUnderstood);
        }
        choice += 1;
    }
    Ok(steps)
}

fn recipes(makefile: &mut Makefile, goal: &str) -> Found<Vec<Step>> {
    let shell = makefile.expander.expand("$(SHELL)")?;
    if !files::names_a_shell(&shell) {
        return Err(Missed::NotUnderstood);
    }
    let mut targets = makefile.rules.iter().flat_map(|rule| &rule.targets);
    let is_file = makefile.expander.folder.join(goal).exists();
    // make has no rule for it, or one that was not seen here, so its name decides.
    if !is_file && !targets.any(|target| stem(target, goal).is_some()) {
        let step = Step::by_name(makefile.expander.folder, &[Word::known(goal)]);
        return Ok(vec![step]);
    }
    let mut waiting = vec![goal.to_owned()];
    // make first brings the files that it reads up to date.
    waiting.extend(makefile.included.iter().cloned());
    waiting.reverse();
    let is_one_shell = makefile.has_target(".ONESHELL");
    let mut seen = BTreeSet::new();
    // make does not use a rule for `%` again for what that rule needs.
    let mut of_catch_all = BTreeSet::new();
    let mut steps = Vec::new();
    while let Some(name) = waiting.pop() {
        // With no part of a path beside it, what is not known may be any target.
        if (name.contains(NOT_KNOWN) && !name.contains(['/', '.'])) || seen.len() > TARGETS_LIMIT {
            return Err(Missed::NotUnderstood);
        }
        let name = name.replace(NOT_KNOWN, FILE_NAMES);
        if !seen.insert(name.clone()) {
            continue;
        }
        for (rule, target, stem) in rules_for(&makefile.rules, &name) {
            let is_catch_all = rule.targets == ["%"];
            if is_catch_all && of_catch_all.contains(&name) {
                continue;
            }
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
            // Only an assignment can be followed once the rules have been read.
            if !makefile.expander.evaluated.is_empty() {
                return Err(Missed::NotUnderstood);
            }
            if is_one_shell {
                recipe = vec![recipe.join("\n")];
            }
            let step = |line| Step::new(makefile.expander.folder, line);
            // A file's name says nothing about what its recipe does.
            let task = if name == goal || name.contains(['/', '.']) {
                goal.to_owned()
            } else {
                format!("{goal} {name}")
            };
            steps.extend(files::named(recipe.into_iter().map(step).collect(), &task));
            if is_catch_all {
                of_catch_all.extend(needs.iter().cloned());
            }
            waiting.extend(needs);
        }
    }
    Ok(steps)
}

/// Whether two names agree in what stands before and after their open parts.
fn may_be_the_same(name: &str, target: &str) -> bool {
    let open = |text: &str| text.replace(FILE_NAMES, "%").replace(NOT_KNOWN, "%");
    let fits = |pattern: &str, text: &str| files::matches(&pattern.replace('%', "*"), text);
    let name = open(name).replace('*', "%");
    let target = open(target);
    let (Some((start, _)), Some((other_start, _))) = (name.split_once('%'), target.split_once('%'))
    else {
        return fits(&name, &target) || fits(&target, &name);
    };
    let end = name.rsplit('%').next().unwrap_or("");
    let other_end = target.rsplit('%').next().unwrap_or("");
    (start.starts_with(other_start) || other_start.starts_with(start))
        && (end.ends_with(other_end) || other_end.ends_with(end))
}

/// Each rule that may make `name`, with the target and the stem that its recipe sees.
fn rules_for<'r>(rules: &'r [Rule], name: &str) -> Vec<(&'r Rule, String, String)> {
    let is_its = |target: &String| target.replace(NOT_KNOWN, FILE_NAMES) == name;
    let has_own_recipe = rules
        .iter()
        .any(|rule| !rule.recipe.is_empty() && rule.targets.iter().any(is_its));
    let mut found = Vec::new();
    for rule in rules {
        for target in &rule.targets {
            let is_pattern = target.contains('%');
            let is_suffix_rule = target.starts_with('.') && target.ends_with(".o");
            if target.contains(NOT_KNOWN) {
                if may_be_the_same(name, target) && !rule.recipe.is_empty() {
                    found.push((rule, name.to_owned(), FILE_NAMES.to_owned()));
                }
            } else if name.contains(FILE_NAMES) && target != name {
                let is_file = target.contains(['.', '/']) && !target.starts_with(['.', '$']);
                if is_file && may_be_the_same(name, target) && !has_own_recipe {
                    let file = target.replace('%', FILE_NAMES);
                    found.push((rule, file, FILE_NAMES.to_owned()));
                }
            } else if !is_pattern && target != name && files::matches(name, target) {
                found.push((rule, target.clone(), String::new()));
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
    // make turns to a rule for `%` only if no other pattern fits.
    let is_specific = |rule: &Rule| rule.targets != ["%"] && !rule.recipe.is_empty();
    if found.iter().any(|(rule, ..)| is_specific(rule)) {
        found.retain(|(rule, ..)| rule.targets != ["%"]);
    }
    found
}
