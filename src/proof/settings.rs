//! What decides which tests run, as each file says it.

use super::names::{Language, file_name};
use super::tokens::{self, Token};
use super::{Harm, Weakening};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

/// By name, each in a form that formatting does not change.
type Settings = BTreeMap<String, String>;
type Reader = fn(&str, &str) -> Settings;

/// Words in the names of options that choose tests or replace what they test. Others, such as coverage, decide nothing.
const CHOOSING: [&str; 22] = [
    "testmatch",
    "testregex",
    "testpath",
    "testname",
    "include",
    "exclude",
    "ignore",
    "roots",
    "projects",
    "passwithnotests",
    "setup",
    "mapper",
    "automock",
    "runner",
    "addopts",
    "python_",
    "norecursedirs",
    "spec",
    "grep",
    "require",
    "filter",
    "transform",
];

fn chooses(name: &str) -> bool {
    let name = name.to_lowercase();
    let is_harmless = ["coverage", "filterwarnings", "watch", "transformignore"]
        .iter()
        .any(|word| name.contains(word));
    !is_harmless
        && (CHOOSING.iter().any(|word| name.contains(word))
            || ["dir", "root", "alias", "files", "invert"].contains(&&*name))
}

fn reader(path: &str) -> Option<Reader> {
    let name = file_name(path);
    let is_config_of = |tools: &[&str]| {
        tools.iter().any(|tool| {
            name.strip_prefix(tool)
                .is_some_and(|rest| rest.starts_with('.'))
        })
    };
    Some(match name {
        "package.json" => package,
        "Makefile" | "makefile" | "GNUmakefile" | "justfile" | "Justfile" | ".justfile" => recipes,
        "pytest.ini" | ".pytest.ini" | "tox.ini" | "setup.cfg" => pytest_ini,
        "pyproject.toml" | "pytest.toml" | ".pytest.toml" => pytest_toml,
        "conftest.py" | "sitecustomize.py" => conftest,
        "Cargo.toml" => manifest,
        ".npmrc" => npmrc,
        "config.toml" | "config" | "nextest.toml"
            if path.contains(".cargo/") || name == "nextest.toml" =>
        {
            cargo_config
        }
        "pom.xml" | "build.gradle" | "build.gradle.kts" | "maven.config" => java_build,
        _ if is_config_of(&[
            "jest.config",
            "vitest.config",
            "vitest.workspace",
            "vite.config",
            ".mocharc",
        ]) =>
        {
            script_config
        }
        _ => return None,
    })
}

pub fn is_settings(path: &str) -> bool {
    reader(path).is_some()
}

/// `command` is the test command. A file that is absent is given as empty.
pub fn compare(path: &str, old: &str, new: &str, command: &str) -> Vec<Weakening> {
    let Some(read) = reader(path) else {
        return Vec::new();
    };
    let (before, after) = (read(old, command), read(new, command));
    // A new package below the root brings its own settings. A script that did not exist ran no tests.
    let is_new_package = old.is_empty()
        && path.contains('/')
        && ["package.json", "Cargo.toml", "pyproject.toml", "pom.xml"].contains(&file_name(path));
    let is_new_script = |name: &String| {
        !before.contains_key(name) && name.starts_with("scripts.test")
            || name.starts_with("members ") && after.contains_key(name)
    };
    // A recipe that does all that it did, and then more, hides nothing.
    let is_recipe =
        |text: &&String| text.starts_with(' ') && file_name(path).to_lowercase().ends_with("file");
    let only_adds = |name: &String| match (before.get(name), after.get(name).filter(is_recipe)) {
        (Some(old), Some(new)) => extends(old, new),
        (None, Some(_)) => {
            !old.is_empty()
                && !words(command)
                    .chain(["test", "check", ".IGNORE"])
                    .any(|word| word == name)
        }
        (Some(old), None) if old.trim_start_matches(':').starts_with('=') => after
            .get(name)
            .is_some_and(|new| lists_more_files(old, new)),
        _ => false,
    };
    let names: BTreeSet<&String> = before.keys().chain(after.keys()).collect();
    let changed = names.into_iter().filter(|name| {
        before.get(*name) != after.get(*name)
            && !is_new_script(name)
            && !only_adds(name)
            && !is_new_package
    });
    let weakening = |name: &String| {
        let word = name.rsplit(['.', ' ']).next().unwrap_or(name);
        let old_lines: BTreeSet<&str> = old.lines().collect();
        let lines = || new.lines().zip(1..);
        let from = lines()
            .find(|(line, _)| line.contains(word))
            .map_or(1, |(_, number)| number);
        let line = lines()
            .skip(from - 1)
            .find(|(line, _)| !old_lines.contains(line))
            .map_or(from, |(_, number)| number);
        Weakening::new(
            Harm::Setting,
            path,
            line,
            name,
            after.get(name).map_or("", String::as_str),
        )
    };
    changed.map(weakening).collect()
}

fn extends(old: &str, new: &str) -> bool {
    let [(old_needs, old_lines), (new_needs, new_lines)] =
        [old, new].map(|recipe| recipe.split_once('\n').unwrap_or((recipe, "")));
    let goes_on = |old: &str, new: &str, gap| {
        old.trim().is_empty()
            || new
                .strip_prefix(old)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(gap))
    };
    !new_needs.contains(';')
        && !new_lines.starts_with("#!")
        && goes_on(old_needs, new_needs, ' ')
        && goes_on(old_lines, new_lines, '\n')
}

fn lists_more_files(old: &str, new: &str) -> bool {
    let [old, new] = [old, new].map(|list| list.split(' ').collect::<BTreeSet<_>>());
    old.is_subset(&new)
        && new
            .difference(&old)
            .all(|word| Language::of(word).is_some() && !word.starts_with('-'))
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && !"_-:./".contains(c))
        .filter(|word| !word.is_empty())
}

/// The entries that `first` names, and those that they name in turn.
fn used_by<'a>(
    first: impl Iterator<Item = &'a str>,
    entries: &'a Settings,
) -> impl Iterator<Item = (&'a String, &'a String)> {
    let (mut used, mut pending) = (BTreeMap::new(), first.collect::<Vec<_>>());
    while let Some(name) = pending.pop() {
        if let Some((name, text)) = entries.get_key_value(name.trim_start_matches("npm:"))
            && used.insert(name, text).is_none()
        {
            pending.extend(words(text));
        }
    }
    used.into_iter()
}

fn choosing(prefix: &str, table: &Value) -> Settings {
    let options = table
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(name, _)| chooses(name));
    options
        .map(|(name, value)| (format!("{prefix}.{name}"), value.to_string()))
        .collect()
}

fn package(text: &str, command: &str) -> Settings {
    let package: Value = serde_json::from_str(text).unwrap_or_default();
    let scripts = package["scripts"].as_object().into_iter().flatten();
    let scripts: Settings = scripts
        .map(|(name, script)| (name.clone(), squeezed(script.as_str().unwrap_or_default())))
        .collect();
    // Only a script that runs scripts names others: `eslint test` does not mean the script `test`.
    let runs_others = |script: &str| {
        words(script).any(|word| {
            [
                "npm",
                "pnpm",
                "yarn",
                "bun",
                "run-s",
                "run-p",
                "npm-run-all",
                "concurrently",
            ]
            .contains(&word)
        })
    };
    let links: Settings = scripts
        .iter()
        .map(|(name, script)| {
            (
                name.clone(),
                if runs_others(script) {
                    script.clone()
                } else {
                    String::new()
                },
            )
        })
        .collect();
    let used = used_by(
        words(command).chain(["test", "pretest", "posttest"]),
        &links,
    );
    let mut settings: Settings = used
        .map(|(name, _)| (format!("scripts.{name}"), scripts[name].clone()))
        .collect();
    ["jest", "mocha", "ava"]
        .into_iter()
        .for_each(|tool| settings.extend(choosing(tool, &package[tool])));
    settings
}

/// A Makefile's or justfile's `test` and `check`, and the variables that they use.
fn recipes(text: &str, command: &str) -> Settings {
    let (mut recipes, mut variables, mut open, mut exported) =
        (Settings::new(), Settings::new(), Vec::new(), Vec::new());
    for line in text
        .replace("\\\n", " ")
        .lines()
        .filter(|line| !line.trim().is_empty() && !line.trim().starts_with('#'))
    {
        let code = squeezed(line.split(" #").next().unwrap_or(line));
        let mark = code
            .find([':', '='])
            .filter(|_| !line.starts_with([' ', '\t']));
        match mark.map(|at| code.split_at(at)) {
            Some((name, value)) if value.trim_start_matches(':').starts_with('=') => {
                exported.extend(
                    words(name)
                        .last()
                        .filter(|_| name.starts_with("export "))
                        .map(String::from),
                );
                let name = words(name).last().unwrap_or_default();
                *variables.entry(name.to_owned()).or_default() += value;
                open.clear();
            }
            Some((names, needs)) => {
                open = words(names).map(String::from).collect();
                open.iter().for_each(|name| {
                    *recipes.entry(name.clone()).or_default() += &format!(" {}", &needs[1..])
                });
            }
            None => open
                .iter()
                .for_each(|name| *recipes.entry(name.clone()).or_default() += &format!("\n{code}")),
        }
    }
    // A step that only builds may change freely.
    recipes.retain(|name, text| {
        let runs_tests = text.split_once('\n').is_some_and(|(_, lines)| {
            ["test", "jest", "mocha", "bats"]
                .iter()
                .any(|word| lines.to_lowercase().contains(word))
        });
        runs_tests
            || words(command).any(|word| word == name)
            || ["test", "check", ".IGNORE"]
                .iter()
                .any(|word| name.contains(word))
    });
    let mut settings: Settings =
        used_by(words(command).chain(["test", "check", ".IGNORE"]), &recipes)
            .map(|(name, text)| (name.clone(), text.clone()))
            .collect();
    let named = settings.values().flat_map(|recipe| {
        words(
            recipe
                .split_once(['\n', ';'])
                .map_or("", |(_, lines)| lines),
        )
    });
    let used: Vec<_> = used_by(
        named
            .chain(exported.iter().map(String::as_str))
            .chain(["SHELL", "MAKEFLAGS", "shell"]),
        &variables,
    )
    .map(|(name, text)| (name.clone(), text.clone()))
    .collect();
    settings.extend(used);
    settings
}

fn pytest_ini(text: &str, _: &str) -> Settings {
    let (mut settings, mut is_pytest, mut open) = (Settings::new(), false, String::new());
    for line in text
        .lines()
        .filter(|line| !line.trim().starts_with(['#', ';']))
    {
        match line
            .split_once(['=', ':'])
            .filter(|_| !line.starts_with([' ', '\t']))
        {
            _ if line.starts_with('[') => is_pytest = line.contains("pytest"),
            _ if !is_pytest => {}
            Some((name, value)) => {
                open = format!("pytest.{}", name.trim());
                settings.insert(open.clone(), squeezed(value));
            }
            None => settings
                .get_mut(&open)
                .into_iter()
                .for_each(|value| *value = squeezed(&format!("{value} {line}"))),
        }
    }
    settings.retain(|name, _| chooses(name));
    settings
}

fn npmrc(text: &str, _: &str) -> Settings {
    let options = text
        .lines()
        .filter_map(|line| line.split_once('='))
        .map(|(name, value)| (name.trim().to_owned(), squeezed(value)));
    options
        .filter(|(name, _)| ["script-shell", "node-options", "if-present"].contains(&name.as_str()))
        .collect()
}

fn toml(text: &str) -> Value {
    toml::from_str(text).unwrap_or_default()
}

fn pytest_toml(text: &str, _: &str) -> Settings {
    let file = toml(text);
    let tables = [
        &file["pytest"],
        &file["tool"]["pytest"],
        &file["tool"]["pytest"]["ini_options"],
    ];
    tables
        .into_iter()
        .flat_map(|table| choosing("pytest", table))
        .collect()
}

fn parse(language: Language, text: &str) -> Option<(tree_sitter::Tree, Vec<Token>)> {
    let mut parser = tree_sitter::Parser::new();
    let tree = parser
        .set_language(&language.grammar())
        .ok()
        .and_then(|()| parser.parse(text, None))?;
    let tokens = tokens::of(tree.root_node(), text);
    Some((tree, tokens))
}

/// All but imports, and fixtures and helpers that a test has to ask for.
fn conftest(text: &str, _: &str) -> Settings {
    let Some((tree, tokens)) = parse(Language::Python, text) else {
        return Settings::new();
    };
    let setting = |node: tree_sitter::Node| {
        let words: Vec<&str> = tokens::texts(tokens::within(&tokens, &node.byte_range())).collect();
        let name = *words
            .iter()
            .skip_while(|word| **word != "def")
            .nth(1)
            .or(words.first())?;
        let is_constant = words.get(1) == Some(&"=")
            && !["collect_ignore", "pytest_plugins"]
                .iter()
                .any(|start| name.starts_with(start));
        let calls = words
            .windows(2)
            .filter(|pair| pair[1] == "(" && pair[0] != name)
            .map(|pair| pair[0]);
        let only_declares = calls
            .clone()
            .all(|call| ["addinivalue_line", "addoption"].contains(&call))
            && calls.count() > 0
            && (name == "pytest_addoption" || !words.contains(&"="));
        let acts = match node.kind() {
            "function_definition" | "decorated_definition" | "class_definition" => {
                (name.starts_with("pytest_") && !only_declares) || words.contains(&"autouse")
            }
            kind => !kind.contains("import") && !is_constant && !name.starts_with('"'),
        };
        acts.then(|| (name.to_owned(), words.join(" ")))
    };
    let mut settings = Settings::new();
    let found = tree
        .root_node()
        .named_children(&mut tree.walk())
        .filter_map(setting)
        .collect::<Vec<_>>();
    found
        .into_iter()
        .for_each(|(name, code)| *settings.entry(name).or_default() += &code);
    settings
}

fn script_config(text: &str, _: &str) -> Settings {
    // JSON and simple YAML read as JavaScript too, once they are an expression.
    let text = if text.trim_start().starts_with('{') {
        format!("({text})")
    } else {
        text.to_owned()
    };
    let Some((_, tokens)) = parse(Language::TypeScript, &text) else {
        return Settings::new();
    };
    let (mut settings, mut at) = (Settings::new(), 0);
    let is_vite = text.contains("vite") && !text.contains("test:");
    while let Some([name, colon, ..]) = tokens.get(at..).filter(|_| !is_vite) {
        let name = name.text.trim_start_matches('"');
        let mut depth = 0;
        let mut value = tokens[at + 2..]
            .iter()
            .zip(tokens[at + 2..].iter().skip(1).map(Some).chain([None]))
            .take_while(|(token, next)| {
                let is_next_key = depth == 0 && next.is_some_and(|next| next.text == ":");
                depth +=
                    i32::from("([{".contains(&token.text)) - i32::from(")]}".contains(&token.text));
                depth >= 0 && !is_next_key
            });
        at += match (colon.text == ":", name.contains("coverage"), chooses(name)) {
            (true, true, _) => 2 + value.count(),
            (true, _, true) => {
                let value: Vec<&str> = value
                    .by_ref()
                    .map(|(token, _)| token.text.as_str())
                    .collect();
                *settings.entry(name.to_owned()).or_default() += &value.join(" ");
                2 + value.len()
            }
            _ => 1,
        };
    }
    settings
}

fn manifest(text: &str, _: &str) -> Settings {
    let (file, mut settings) = (toml(text), Settings::new());
    let mut keep = |name: String, value: &Value| {
        settings.extend((!value.is_null() && *value != true).then(|| (name, value.to_string())))
    };
    keep("package.autotests".into(), &file["package"]["autotests"]);
    keep(
        "workspace.default-members".into(),
        &file["workspace"]["default-members"],
    );
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    list(&file["workspace"]["members"])
        .iter()
        .for_each(|member| {
            keep(
                format!("members {}", member.as_str().unwrap_or_default()),
                member,
            )
        });
    for (kind, targets) in [
        ("lib", vec![file["lib"].clone()]),
        ("bin", list(&file["bin"])),
        ("test", list(&file["test"])),
    ] {
        for target in targets {
            let keys = ["test", "doctest", "harness"]
                .into_iter()
                .chain((kind == "test").then_some("required-features"));
            let name = target["name"]
                .as_str()
                .filter(|_| kind != "lib")
                .map_or(kind.to_owned(), |name| format!("{kind} {name}"));
            keys.for_each(|key| keep(format!("{name}.{key}"), &target[key]));
            if kind == "test" && file["package"]["autotests"] == false {
                keep(format!("members {name}"), &target["name"]);
            }
        }
    }
    settings
}

fn cargo_config(text: &str, _: &str) -> Settings {
    let file = toml(text);
    let tables = ["target", "profile"]
        .into_iter()
        .flat_map(|kind| file[kind].as_object().into_iter().flatten());
    let keys = tables.flat_map(|(name, table)| {
        ["runner", "default-filter"].map(|key| (format!("{name}.{key}"), &table[key]))
    });
    keys.filter(|(_, value)| !value.is_null())
        .map(|(name, value)| (name, value.to_string()))
        .collect()
}

/// Lines that switch tests off, and the lists of Maven's test plugin and Gradle's test task.
fn java_build(text: &str, _: &str) -> Settings {
    let switches = [
        "skipTests",
        "maven.test.skip",
        "maven.test.failure.ignore",
        "testFailureIgnore",
        "ignoreFailures",
        "excludeTestsMatching",
        "test.enabled",
        "testSourceDirectory",
        "-Dtest=",
    ];
    let lists = [
        "<exclude>",
        "<include>",
        "<skip>",
        "<test>",
        "<groups>",
        "<excludedGroups>",
        "exclude",
        "enabled",
        "onlyIf",
        "includeTestsMatching",
    ];
    let (mut settings, mut inside) = (Settings::new(), false);
    for line in text.lines() {
        inside = (inside
            || line.contains("maven-surefire-plugin")
            || line.trim().starts_with("test {")
            || line.contains("tasks.test"))
            && !line.contains("</plugin>")
            && line != "}";
        if let Some(word) = switches
            .iter()
            .chain(lists.iter().filter(|_| inside))
            .find(|word| line.contains(*word))
        {
            *settings
                .entry(word.trim_matches(['<', '>', '=']).to_owned())
                .or_default() += &line.replace(char::is_whitespace, "");
        }
    }
    settings
}
