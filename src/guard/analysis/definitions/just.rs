//! The recipes of a `justfile`.

use super::super::places;
use super::super::word::{self, Word};
use super::files::{self, Call, Found, Missed, NOT_KNOWN, Step, needed, optional};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const NAMES: [&str; 4] = ["justfile", "Justfile", ".justfile", "JUSTFILE"];
/// Of modules within modules.
const MODULES_LIMIT: usize = 4;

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
    working_folder: &'t str,
    /// Recipes get their arguments as `$@` too.
    is_positional: bool,
    /// For recipes with `[script]`, if it is not `sh`.
    interpreter: Option<&'t str>,
}

pub fn steps(call: &Call) -> Found<Vec<Step>> {
    let mut arguments = call.arguments;
    let mut file = None;
    let mut start = None;
    while let [flag, value, rest @ ..] = arguments
        && value.is_known
    {
        match flag.text.as_str() {
            "-f" | "--justfile" => file = Some(call.folder.join(&value.text)),
            "-d" | "--working-directory" => start = Some(call.folder.join(&value.text)),
            _ => break,
        }
        arguments = rest;
    }
    let Some(file) = file else {
        let (folder, text) = call.files.nearest(call.folder, &NAMES)?;
        return steps_of(call, &folder, &text, "");
    };
    // Its recipes call each other by name, so `just` must find this very file from its folder.
    let folder = needed(file.parent())?;
    let text = call.files.read(&file)?;
    if start.is_some_and(|start| start != folder)
        || call.files.first(folder, &NAMES) != Ok(text.clone())
    {
        return Err(Missed::NotUnderstood);
    }
    steps_of(
        &Call {
            folder,
            arguments,
            ..*call
        },
        folder,
        &text,
        "",
    )
}

/// The `NAME=value` or `--set NAME value` that `arguments` begin with, and what follows it.
fn assignment(arguments: &[Word]) -> Option<(&str, &str, &[Word])> {
    match arguments {
        [flag, name, value, rest @ ..] if flag.text == "--set" => {
            Some((&name.text, &value.text, rest))
        }
        [first, rest @ ..] => first
            .text
            .split_once('=')
            .map(|(name, value)| (name, value, rest)),
        [] => None,
    }
}

/// `module` is empty for the main file, and else ends in `::`.
fn steps_of(call: &Call, folder: &Path, text: &str, module: &str) -> Found<Vec<Step>> {
    let text = with_imports(call, folder, text)?.replace("\\\n", " ");
    if let Some(steps) = module_steps(call, folder, &text, module) {
        return steps;
    }
    let folder = folder.to_owned();
    let mut file = parse(&text, &folder)?;
    let mut arguments = call.arguments;
    while let Some((name, value, rest)) = assignment(arguments) {
        // What other variables were made from it is not worked out again.
        let is_used = |line: &str| {
            line.split_once(":=")
                .is_some_and(|(_, it)| it.contains(name))
        };
        if text.lines().any(is_used) {
            return Err(Missed::NotUnderstood);
        }
        value.clone_into(needed(file.values.get_mut(name))?);
        arguments = rest;
    }
    // A default holds only while nothing sets its variable.
    let is_read = |name: &String| {
        let mut lines = text
            .lines()
            .filter(|line| line.contains("env(") || line.contains("env_var"));
        lines.any(|line| line.split(['\'', '"']).any(|part| part == name))
    };
    if call.variables.keys().any(is_read) {
        return Err(Missed::NotUnderstood);
    }
    let mut steps: Vec<Step> = file
        .commands
        .iter()
        .map(|command| Step::new(&folder, *command))
        .collect();
    let is_default = |recipe: &&Recipe| recipe.attributes.contains(&"[default]");
    let default = file.recipes.iter().find(is_default);
    let default = [Word::known(needed(default.or(file.recipes.first()))?.name)];
    let mut words = if arguments.is_empty() {
        &default
    } else {
        arguments
    };
    while let Some((name, rest)) = words.split_first() {
        let name = name.text.as_str();
        let name = file.aliases.get(name).copied().unwrap_or(name);
        // There may be one for each operating system.
        let mut taken = None;
        for recipe in file.recipes.iter().filter(|recipe| recipe.name == name) {
            if !recipe.attributes.contains(&"[windows]") {
                let (values, count) = bind(recipe, &file, rest);
                let start = if recipe.attributes.iter().any(|it| it.contains("no-cd")) {
                    call.folder.to_owned()
                } else {
                    folder.join(file.working_folder)
                };
                let mut own = dependency_steps(
                    recipe,
                    &values,
                    if module.is_empty() {
                        &folder
                    } else {
                        call.folder
                    },
                    module,
                )?;
                own.extend(recipe_steps(recipe, &values, file.interpreter, start)?);
                if file.is_positional || recipe.attributes.contains(&"[positional-arguments]") {
                    for step in &mut own {
                        step.line = step.line.replace("\"$@\"", &word::joined(&rest[..count]));
                    }
                }
                steps.extend(files::named(own, name));
                taken = Some(count);
            }
        }
        let Some(count) = taken else {
            // just has no such recipe, or has it from a file that is not read, so its name decides.
            if name.starts_with('-') || name.contains(['/', ':']) {
                return Err(Missed::NotUnderstood);
            }
            steps.push(Step::by_name(&folder, words));
            break;
        };
        words = &rest[count..];
    }
    Ok(steps)
}

/// `None` unless the arguments begin with the name of a module, as in `just web test` or `just web::test`.
fn module_steps(call: &Call, folder: &Path, text: &str, module: &str) -> Option<Found<Vec<Step>>> {
    let (first, rest) = call.arguments.split_first()?;
    let (name, recipe) = first.text.split_once("::").unwrap_or((&first.text, ""));
    let path = text.lines().find_map(|line| match words(line)[..] {
        ["mod" | "mod?", own] if own == name && line.starts_with('m') => Some(name),
        ["mod" | "mod?", own, path] if own == name => Some(path.trim_matches(['\'', '"'])),
        _ => None,
    })?;
    let mut places = vec![
        folder.join(format!("{path}.just")),
        folder.join(path).join("mod.just"),
    ];
    places.extend(NAMES.map(|it| folder.join(path).join(it)));
    places.push(folder.join(path));
    let file = places.into_iter().find(|it| it.is_file())?;
    let own_folder = file.parent()?;
    let recipe = Some(Word::known(recipe)).filter(|it| !it.text.is_empty());
    let arguments = &[recipe.as_slice(), rest].concat();
    let module = format!("{module}{name}::");
    if module.matches("::").count() > MODULES_LIMIT {
        return Some(Err(Missed::NotUnderstood));
    }
    let text = call.files.read(&file);
    Some(text.and_then(|text| steps_of(&Call { arguments, ..*call }, own_folder, &text, &module)))
}

/// The files that it imports follow it. What those import is not read, so their recipes are not found.
fn with_imports(call: &Call, folder: &Path, text: &str) -> Found<String> {
    let mut whole = text.to_owned();
    for line in text.lines().filter(|line| line.starts_with("import")) {
        if let ["import" | "import?", path] = words(line)[..] {
            let path = needed(places::resolve(
                &folder.join(path.trim_matches(['\'', '"'])),
            ))?;
            // An optional import may name a sibling checkout that this user lacks.
            if !path.exists() && !path.starts_with(call.files.root) {
                continue;
            }
            whole += "\n";
            whole += &optional(call.files.read(&path))?.unwrap_or_default();
        }
    }
    Ok(whole)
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

fn parse<'t>(text: &'t str, folder: &Path) -> Found<Justfile<'t>> {
    let mut file = Justfile::default();
    for function in ["justfile_directory()", "justfile_dir()"] {
        file.values
            .insert(function, folder.to_string_lossy().into_owned());
    }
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
        file.is_positional |=
            line.starts_with("set positional-arguments") && !line.ends_with("false");
        if let Some((left, right)) = line.split_once(":=") {
            match words(left)[..] {
                ["alias", name] => {
                    file.aliases.insert(name, right.trim());
                }
                ["set", "shell"] if files::names_a_shell(right) => {}
                ["set", "shell"] => return Err(Missed::NotUnderstood),
                ["set", "script-interpreter"] => file.interpreter = Some(right),
                ["set", "working-directory"] => {
                    file.working_folder = right.trim().trim_matches(['\'', '"']);
                }
                ["set", _] => {}
                [name] | ["export", name] => {
                    let value = evaluate(right, &file.values);
                    file.values.insert(name, value);
                }
                _ => return Err(Missed::NotUnderstood),
            }
        } else if let [head, _, ..] = split(line, ':')[..]
            && let [name, parameters @ ..] = &words(head)[..]
        {
            let dependencies = &line[head.len() + 1..];
            in_recipe = true;
            file.recipes.push(Recipe {
                name: name.trim_start_matches('@'),
                parameters: parameters.to_vec(),
                dependencies: words(dependencies),
                attributes: std::mem::take(&mut attributes),
                body: Vec::new(),
            });
        }
    }
    Ok(file)
}

/// The last argument of `env("NAME", "default")`.
fn default_of(term: &str) -> Option<&str> {
    let arguments = term
        .strip_prefix("env(")
        .or(term.strip_prefix("env_var_or_default("))?;
    Some(arguments.strip_suffix(')')?.split_once(',')?.1.trim())
}

/// Strings and names, joined by `+` or `/`.
fn evaluate(expression: &str, values: &BTreeMap<&str, String>) -> String {
    const LENGTH_LIMIT: usize = 4096;
    let mut whole = String::new();
    for term in words(expression) {
        let term = default_of(term).unwrap_or(term);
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

fn dependency_steps(
    recipe: &Recipe,
    values: &BTreeMap<&str, String>,
    root: &Path,
    module: &str,
) -> Found<Vec<Step>> {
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
            &format!("just {module}{name}"),
            &arguments,
        ));
    }
    Ok(steps)
}

fn recipe_steps(
    recipe: &Recipe,
    values: &BTreeMap<&str, String>,
    interpreter: Option<&str>,
    mut folder: PathBuf,
) -> Found<Vec<Step>> {
    let mut steps = Vec::new();
    let mut script = None;
    for attribute in &recipe.attributes {
        if attribute.starts_with("[working-directory") {
            folder.push(needed(attribute.split(['\'', '"']).nth(1))?);
        } else if attribute.starts_with("[script(") {
            script = Some(*attribute);
        } else if *attribute == "[script]" {
            script = interpreter.or(Some("sh"));
        } else if ["script", "working-directory"].iter().any(|word| {
            attribute
                .split(['[', ' ', ',', '(', ']'])
                .any(|part| part == *word)
                && !attribute.starts_with("[doc")
        }) {
            return Err(Missed::NotUnderstood);
        }
    }
    let fill = |text: &str| {
        files::filled(
            &text.replace("{{{{", "{ {"),
            |expression| match expression {
                _ if expression.contains('`') || expression.contains("shell(") => {
                    Err(Missed::NotUnderstood)
                }
                _ => Ok(evaluate(expression, values)),
            },
        )
    };
    let lines: Vec<&str> = recipe.body.iter().map(|line| line.trim_start()).collect();
    match lines.first() {
        Some(first) if first.starts_with("#!") && !files::names_a_shell(first) => {
            steps.push(Step::of_program(&folder, &fill(&lines[1..].join("\n"))?));
        }
        Some(_) if script.is_some_and(|it| !files::names_a_shell(it)) => {
            steps.push(Step::of_program(&folder, &fill(&lines.join("\n"))?));
        }
        Some(first) if first.starts_with("#!") || script.is_some() => {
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
