//! The aliases of `.cargo/config.toml`.

use super::super::word::Word;
use super::files::{self, Call, Found, Missed, Step, needed, optional};

/// Cargo's own commands win over an alias. `clippy`, `fmt` and `t` are not among them.
const OWN_COMMANDS: &str = "add bench build check clean doc fetch fix init install login metadata \
    new owner package publish remove run rustc rustdoc test tree uninstall update vendor yank";

pub fn steps(call: &Call) -> Found<Vec<Step>> {
    let Some((name, arguments)) = call.arguments.split_first() else {
        return Err(Missed::NoFile);
    };
    if OWN_COMMANDS.split(' ').any(|own| own == name.text) {
        return Err(Missed::NoFile);
    }
    let mut words = alias(call, &name.text)?;
    let runs = words
        .first()
        .is_some_and(|word| word.is_one_of(&["run", "r"]));
    words.extend_from_slice(arguments);
    let mut steps = vec![Step::with_arguments(call.folder, "cargo", &words)];
    if runs {
        // The program is not read, so the alias or its first argument must say what it does.
        let task = arguments.first().map_or("", |word| &word.text);
        let name = Word::known(format!("{} {task}", name.text));
        let words = [&[name], arguments.get(1..2).unwrap_or_default()].concat();
        steps.push(Step::by_name(call.folder, &words));
    }
    Ok(files::named(steps, &name.text))
}

/// The nearest file that defines it wins.
fn alias(call: &Call, name: &str) -> Found<Vec<Word>> {
    let in_project = |folder: &&std::path::Path| folder.starts_with(call.files.root);
    for folder in call.folder.ancestors().take_while(in_project) {
        let names = [".cargo/config", ".cargo/config.toml"];
        let Some(text) = optional(call.files.first(folder, &names))? else {
            continue;
        };
        let config = files::toml(&text)?;
        let alias = &config["alias"][name];
        let texts = match alias.as_str() {
            Some(line) => line.split_whitespace().collect(),
            None if alias.is_null() => continue,
            None => files::strings(alias)?,
        };
        // Cargo refuses an alias that names itself, which would otherwise be judged as done.
        needed(texts.first().filter(|first| **first != name))?;
        return Ok(texts.into_iter().map(Word::known).collect());
    }
    Err(Missed::NoFile)
}
