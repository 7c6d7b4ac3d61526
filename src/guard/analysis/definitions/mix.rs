//! The aliases of `mix.exs`, which can give any task another meaning, `mix test` too.

use super::files::{self, Call, Found, Missed, Step, needed};

/// A task that its own alias calls. It is not looked up again.
pub const UNALIASED: &str = "mix-task";

pub fn steps(call: &Call) -> Found<Vec<Step>> {
    let text = call.files.first(call.folder, &["mix.exs"])?;
    let (name, arguments) = needed(call.arguments.split_first())?;
    let Some(tasks) = alias(&text, &name.text)? else {
        return Err(Missed::NoFile);
    };
    // Mix runs these in the test environment, unless it is told another.
    let is_test = name.text == "test"
        || [":", "\":"].iter().any(|end| {
            let key = format!("{}{end} :test", name.text);
            text.split(&key).next().is_some_and(|before| {
                before.len() < text.len() && before.ends_with([' ', '[', '"'])
            })
        });
    let setting = if is_test && !call.variables.contains_key("MIX_ENV") {
        "MIX_ENV=test "
    } else {
        ""
    };
    let mut steps = Vec::new();
    for (at, task) in tasks.iter().enumerate() {
        let line = match task.strip_prefix("cmd ") {
            Some(command) => match command
                .strip_prefix("--cd ")
                .and_then(|it| it.split_once(' '))
            {
                Some((folder, command)) => format!("cd {folder} && {command}"),
                None => command.to_owned(),
            },
            None if task.split(' ').next() == Some(&name.text) => {
                format!("{setting}{UNALIASED} {task}")
            }
            None => format!("{setting}mix {task}"),
        };
        let passed = if at + 1 == tasks.len() {
            arguments
        } else {
            &[]
        };
        steps.push(Step::with_arguments(call.folder, &line, passed));
    }
    Ok(files::named(steps, &name.text))
}

/// Only a task, or a list of tasks, is understood: the rest is Elixir.
fn alias<'t>(text: &'t str, name: &str) -> Found<Option<Vec<&'t str>>> {
    let start = ["defp aliases", "def aliases", "aliases: ["]
        .iter()
        .find_map(|opening| text.find(opening));
    let Some(start) = start else {
        return if text.contains("aliases:") {
            Err(Missed::NotUnderstood)
        } else {
            Ok(None)
        };
    };
    let aliases = &text[start..];
    let aliases = aliases.split("\n  end").next().unwrap_or(aliases);
    let keys = [[" ", " "], ["[", " "], [" ", "\n"]]
        .map(|[before, after]| format!("{before}{name}:{after}"));
    let quoted_key = format!("\"{name}\":");
    let found = keys
        .iter()
        .chain([&quoted_key])
        .find_map(|key| aliases.split_once(key));
    let Some((_, value)) = found else {
        return Ok(None);
    };
    let value = value.trim_start();
    let Some(mut rest) = value.strip_prefix('[') else {
        return Ok(Some(vec![task(value)?.0]));
    };
    let mut tasks = Vec::new();
    loop {
        rest = rest.trim_start_matches([' ', '\n', ',']);
        if rest.starts_with(']') {
            return Ok(Some(tasks));
        }
        if rest.starts_with('#') {
            rest = files::needed(rest.split_once('\n'))?.1;
            continue;
        }
        let (next, after) = task(rest)?;
        tasks.push(next);
        rest = after;
    }
}

/// The plain string that `text` begins with, and what follows it. For a function such as `&check/1`,
/// the whole file is searched.
fn task(text: &str) -> Found<(&str, &str)> {
    if text.starts_with('&') {
        let mut depth = 0;
        let ends = |c: char| {
            depth += i32::from("([".contains(c)) - i32::from(")]".contains(c));
            depth < 0 || (depth == 0 && ",\n".contains(c))
        };
        return Ok(("cmd elixir mix.exs", &text[needed(text.find(ends))?..]));
    }
    let (string, rest) = needed(text.strip_prefix('"').and_then(|text| text.split_once('"')))?;
    if string.contains(['\\', '#']) || rest.trim_start().starts_with('<') {
        return Err(Missed::NotUnderstood);
    }
    Ok((string, rest))
}
