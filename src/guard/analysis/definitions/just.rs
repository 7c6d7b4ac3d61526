//! The recipes of a `justfile`.

use super::super::word::Word;
use super::files::{self, Call, Found, Missed, NOT_KNOWN, Step, needed};
use std::collections::BTreeMap;
use std::path::Path;

#[derive(Default)]
struct Recipe<'t> {
    name: &'t str,
    parameters: Vec<&'t str>,
    dependencies: Vec<&'t str>,
    attributes: Vec<&'t str>,
    body: Vec<&'t str>,
}

#[derive(Default)]
struct Justfile<'t> {
    recipes: Vec<Recipe<'t>>,
    aliases: BTreeMap<&'t str, &'t str>,
    values: BTreeMap<&'t str, String>,
    /// What stands in backticks outside recipes runs before any of them.
    commands: Vec<&'t str>,
}

pub fn steps(call: &Call) -> Found<Vec<Step>> {
    let names = ["justfile", "Justfile", ".justfile", "JUSTFILE"];
    let (folder, text) = call.files.nearest(call.folder, &names)?;
    let text = text.replace("\\\n", " ");
    let file = parse(&text)?;
    let mut steps: Vec<Step> = file
        .commands
        .iter()
        .map(|command| Step::new(&folder, *command))
        .collect();
    let is_default = |recipe: &&Recipe| recipe.attributes.contains(&"[default]");
    let default = file.recipes.iter().find(is_default);
    let default = [Word::known(needed(default.or(file.recipes.first()))?.name)];
    let mut words = if call.arguments.is_empty() {
        &default
    } else {
        call.arguments
    };
    while let Some((name, rest)) = words.split_first() {
        let name = name.text.as_str();
        let name = file.aliases.get(name).copied().unwrap_or(name);
        // There may be one for each operating system.
        let mut taken = None;
        for recipe in file.recipes.iter().filter(|recipe| recipe.name == name) {
            if !recipe.attributes.contains(&"[windows]") {
                let (values, count) = bind(recipe, &file, rest);
                steps.extend(recipe_steps(recipe, &values, &folder)?);
                taken = Some(count);
            }
        }
        words = &rest[needed(taken)?..];
    }
    Ok(steps)
}

/// Splits at `separator`, but not inside quotes or round brackets.
fn split(text: &str, separator: char) -> Vec<&str> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut quote = None;
    let mut depth = 0;
    for (at, c) in text.char_indices() {
        match c {
            _ if quote == Some(c) => quote = None,
            _ if quote.is_some() => {}
            '\'' | '"' | '`' => quote = Some(c),
            '(' => depth += 1,
            ')' => depth -= 1,
            _ if c == separator && depth == 0 => {
                parts.push(&text[start..at]);
                start = at + 1;
            }
            _ => {}
        }
    }
    parts.push(&text[start..]);
    parts
}

fn words(text: &str) -> Vec<&str> {
    let mut words = split(text, ' ');
    words.retain(|word| !word.is_empty() && *word != "&&");
    words
}

fn parse(text: &str) -> Found<Justfile<'_>> {
    let mut file = Justfile::default();
    let mut attributes = Vec::new();
    let mut in_recipe = false;
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        if let Some(recipe) = file.recipes.last_mut()
            && in_recipe
            && line.starts_with([' ', '\t'])
        {
            recipe.body.push(line);
            continue;
        }
        let line = split(line, '#')[0].trim();
        if line.is_empty() {
            continue;
        }
        in_recipe = false;
        if line.contains("shell(") || line.contains("```") {
            return Err(Missed::NotUnderstood);
        }
        if line.starts_with('[') {
            attributes.push(line);
            continue;
        }
        file.commands.extend(line.split('`').skip(1).step_by(2));
        if let Some((left, right)) = line.split_once(":=") {
            match words(left)[..] {
                ["alias", name] => {
                    file.aliases.insert(name, right.trim());
                }
                ["set", "shell"] if files::names_a_shell(right) => {}
                ["set", "shell" | "working-directory"] => return Err(Missed::NotUnderstood),
                ["set", _] => {}
                [name] | ["export", name] => {
                    let value = evaluate(right, &file.values);
                    file.values.insert(name, value);
                }
                _ => return Err(Missed::NotUnderstood),
            }
        } else if let [head, dependencies] = split(line, ':')[..]
            && let [name, parameters @ ..] = &words(head)[..]
        {
            in_recipe = true;
            file.recipes.push(Recipe {
                name: name.trim_start_matches('@'),
                parameters: parameters.to_vec(),
                dependencies: words(dependencies),
                attributes: std::mem::take(&mut attributes),
                body: Vec::new(),
            });
        } else if line.contains("::") {
            return Err(Missed::NotUnderstood);
        }
    }
    Ok(file)
}

/// Strings and names, joined by `+` or `/`.
fn evaluate(expression: &str, values: &BTreeMap<&str, String>) -> String {
    const LENGTH_LIMIT: usize = 4096;
    let mut whole = String::new();
    for term in words(expression) {
        let literal = ['\'', '"']
            .iter()
            .find_map(|quote| term.strip_prefix(*quote)?.strip_suffix(*quote));
        match (term, literal.or(values.get(term).map(String::as_str))) {
            ("+", _) => {}
            ("/", _) => whole.push('/'),
            ("just_executable()", _) => whole += "just",
            (_, Some(value)) if whole.len() < LENGTH_LIMIT => whole += value,
            _ => return NOT_KNOWN.to_owned(),
        }
    }
    whole
}

/// The values that a recipe sees, and how many of `arguments` it takes.
fn bind<'t>(
    recipe: &Recipe<'t>,
    file: &Justfile<'t>,
    arguments: &[Word],
) -> (BTreeMap<&'t str, String>, usize) {
    let mut values = file.values.clone();
    let mut taken = 0;
    for parameter in &recipe.parameters {
        let (name, default) = parameter.split_once('=').unwrap_or((parameter, ""));
        let left = &arguments[taken..];
        let count = if name.starts_with(['*', '+']) {
            left.len()
        } else {
            left.len().min(1)
        };
        // just pastes arguments into the line without quotes.
        let given: Vec<&str> = left[..count].iter().map(|word| &word.text[..]).collect();
        let value = if given.is_empty() {
            evaluate(default, &values)
        } else {
            given.join(" ")
        };
        values.insert(name.trim_start_matches(['*', '+', '$']), value);
        taken += count;
    }
    (values, taken)
}

fn recipe_steps(recipe: &Recipe, values: &BTreeMap<&str, String>, root: &Path) -> Found<Vec<Step>> {
    let mut steps = Vec::new();
    for dependency in &recipe.dependencies {
        let parts = words(dependency.trim_matches(['(', ')']));
        let (name, arguments) = needed(parts.split_first())?;
        let arguments: Vec<Word> = arguments
            .iter()
            .map(|argument| Word::known(evaluate(argument, values)))
            .collect();
        steps.push(Step::with_arguments(
            root,
            &format!("just {name}"),
            &arguments,
        ));
    }
    let mut folder = root.to_owned();
    for attribute in &recipe.attributes {
        if attribute.starts_with("[working-directory") {
            folder.push(needed(attribute.split(['\'', '"']).nth(1))?);
        } else if ["script", "no-cd", "working-directory"]
            .iter()
            .any(|word| attribute.contains(word) && !attribute.starts_with("[doc"))
        {
            return Err(Missed::NotUnderstood);
        }
    }
    let fill = |text: &str| {
        files::filled(text, |expression| match expression {
            "justfile_directory()" => Ok(root.to_string_lossy().into_owned()),
            _ if expression.contains('`') || expression.contains("shell(") => {
                Err(Missed::NotUnderstood)
            }
            _ => Ok(evaluate(expression, values)),
        })
    };
    let lines: Vec<&str> = recipe.body.iter().map(|line| line.trim_start()).collect();
    match lines.first() {
        Some(first) if first.starts_with("#!") => {
            if !files::names_a_shell(first) {
                return Err(Missed::NotUnderstood);
            }
            steps.push(Step::new(&folder, fill(&lines.join("\n"))?));
        }
        _ => {
            for line in lines {
                steps.push(Step::new(
                    &folder,
                    fill(line.trim_start_matches(['@', '-']))?,
                ));
            }
        }
    }
    Ok(steps)
}
