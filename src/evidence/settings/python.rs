//! pytest's options, and the code in `conftest.py` that acts on every test.

use super::common::{Settings, chooses, choosing, parsed_or_empty, squeezed};
use crate::evidence::names::Language;
use crate::evidence::tokens;

pub fn pytest_ini(text: &str) -> Settings {
    let mut settings = Settings::new();
    let mut is_pytest = false;
    let mut open = String::new();
    for line in text.lines() {
        if line.starts_with('[') {
            is_pytest = line.contains("pytest");
            continue;
        }
        if !is_pytest || line.trim().starts_with(['#', ';']) {
            continue;
        }
        if !line.starts_with([' ', '\t'])
            && let Some((name, value)) = line.split_once(['=', ':'])
        {
            open = format!("pytest.{}", name.trim());
            settings.insert(open.clone(), squeezed(value));
        } else if let Some(value) = settings.get_mut(&open) {
            *value = squeezed(&format!("{value} {line}"));
        }
    }
    settings.retain(|name, _| chooses(name));
    settings
}

pub fn pytest_toml(text: &str) -> Settings {
    let file = parsed_or_empty(toml::from_str(text));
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

/// All but imports, and fixtures and helpers that a test has to ask for.
pub fn conftest(text: &str) -> Settings {
    let mut settings = Settings::new();
    let Some(tree) = Language::Python.parse(text) else {
        return settings;
    };
    let tokens = tokens::of(tree.root_node(), text);
    for node in tree.root_node().named_children(&mut tree.walk()) {
        let words: Vec<&str> = tokens::texts(tokens::within(&tokens, &node.byte_range())).collect();
        let defined = words.iter().skip_while(|word| **word != "def").nth(1);
        if let Some(name) = defined.or(words.first())
            && acts_unasked(node.kind(), name, &words)
        {
            settings
                .entry((*name).to_owned())
                .or_default()
                .push_str(&words.join(" "));
        }
    }
    settings
}

/// Of a top-level statement. `name` is what it defines, or else its first word.
fn acts_unasked(kind: &str, name: &str, words: &[&str]) -> bool {
    if [
        "function_definition",
        "decorated_definition",
        "class_definition",
    ]
    .contains(&kind)
    {
        let is_hook = name.starts_with("pytest_") && !only_declares(name, words);
        return is_hook || words.contains(&"autouse");
    }
    let is_read_by_pytest =
        name.starts_with("collect_ignore") || name.starts_with("pytest_plugins");
    let is_constant = words.get(1) == Some(&"=") && !is_read_by_pytest;
    let is_docstring = name.starts_with('"');
    !kind.contains("import") && !is_constant && !is_docstring
}

/// A hook that does no more than declare markers or options.
fn only_declares(name: &str, words: &[&str]) -> bool {
    let calls: Vec<&str> = words
        .windows(2)
        .filter(|pair| pair[1] == "(" && pair[0] != name)
        .map(|pair| pair[0])
        .collect();
    !calls.is_empty()
        && calls
            .iter()
            .all(|call| ["addinivalue_line", "addoption"].contains(call))
        && (name == "pytest_addoption" || !words.contains(&"="))
}
