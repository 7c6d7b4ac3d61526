//! The table of modules, and the rules that the code is held to. Code under `#[cfg(test)]` is
//! exempt from those on imports.

use super::circles::{self, Imports};
use super::paths::{Kind, Mention};
use super::resolve::{Target, macros_named, resolve};
use super::source::{self, Module, ModuleId, ROOT};
use std::collections::BTreeMap;
use std::path::Path;

/// A module imports only from rows above its own.
const ROWS: &[&[&str]] = &[
    &["base"],
    &["sys"],
    &["config", "git"],
    &[
        "agent",
        "provider",
        "capability",
        "forge",
        "review",
        "wizard",
        "undo",
    ],
    &["evidence"],
    &["guard", "builtin"],
    &["commit"],
    &["workflow"],
    &["protocol"],
    &["project"],
    &["turn"],
    &["check"],
    &["runner"],
    &["devflow"],
    &["jobs"],
    &["host"],
    &["batch"],
    &["pull"],
    &["session"],
    &["tui"],
    &["cli"],
];
/// The first and the last of the rows that `tui` reaches only through `protocol`.
const HIDDEN_FROM_TUI: (&str, &str) = ("project", "session");
/// Each crate, and the one module that may name it.
const HOMES: &[(&str, &str)] = &[("ratatui", "tui"), ("nix", "sys"), ("rustix", "sys")];
/// `workflow` only decides: it neither waits nor touches files.
const BANNED_IN_WORKFLOW: &[&str] = &["tokio", "std::fs"];
const LARGEST_SHARE_PERCENT: usize = 15;

/// One line for each fault, which begins with its file and line.
pub fn check(src: &Path) -> Vec<String> {
    let modules = source::read(src);
    let mut checker = Checker {
        modules: &modules,
        faults: BTreeMap::new(),
        imports: Imports::new(),
    };
    for (id, module) in modules.iter().enumerate() {
        checker.check_declaration(module);
        checker.check_text(id);
        checker.check_impls(id);
        for mention in &module.mentions {
            checker.check_mention(id, mention);
        }
    }
    let mut faults: Vec<_> = checker.faults.into_iter().collect();
    faults.sort_by_key(|&((file, _), line)| (file, line));
    faults
        .into_iter()
        .map(|((file, fault), line)| format!("src/{file}:{line}: {fault}"))
        .chain(circles::describe(&checker.imports))
        .collect()
}

pub fn oversized_modules(src: &Path) -> Vec<String> {
    let mut sizes: BTreeMap<String, usize> = BTreeMap::new();
    let folder = glob::Pattern::escape(src.to_str().unwrap());
    for file in glob::glob(&format!("{folder}/**/*.rs")).unwrap() {
        let file = file.unwrap();
        let top = file.strip_prefix(src).unwrap().iter().next().unwrap();
        let module = top.to_str().unwrap().trim_end_matches(".rs").to_owned();
        let lines = std::fs::read_to_string(&file).unwrap().lines().count();
        *sizes.entry(module).or_default() += lines;
    }
    let total: usize = sizes.values().sum();
    assert!(total > 0, "{} holds no code", src.display());
    sizes
        .into_iter()
        .filter(|(module, lines)| module != "tui" && lines * 100 > total * LARGEST_SHARE_PERCENT)
        .map(|(module, lines)| format!("`{module}` holds {lines} of {total} lines"))
        .collect()
}

fn row_of(module: &str) -> Option<usize> {
    ROWS.iter().position(|row| row.contains(&module))
}

/// What is wrong with one top-level module importing another. `main` is below every row.
fn import_fault(importer: &str, imported: &str) -> Option<String> {
    if importer == imported {
        return None;
    }
    let own_row = row_of(importer)?;
    let row = match imported {
        "main" => ROWS.len(),
        _ => row_of(imported)?,
    };
    let hidden = row_of(HIDDEN_FROM_TUI.0).unwrap()..=row_of(HIDDEN_FROM_TUI.1).unwrap();
    let why = if row == own_row {
        "is in the same row"
    } else if row > own_row {
        "is in a lower row"
    } else if importer == "tui" && hidden.contains(&row) {
        "it may reach only through `protocol`"
    } else {
        return None;
    };
    Some(format!("`{importer}` imports `{imported}`, which {why}"))
}

fn crate_fault(importer: &str, path: &[String]) -> Option<String> {
    let path = path.join("::") + "::";
    let is_within = |name: &str| path.starts_with(&format!("{name}::"));
    if let Some((name, home)) = HOMES.iter().find(|(name, _)| is_within(name))
        && importer != *home
    {
        return Some(format!("`{name}` belongs in `{home}`"));
    }
    let banned = BANNED_IN_WORKFLOW.iter().find(|name| is_within(name))?;
    (importer == "workflow").then(|| format!("`{banned}` has no place in `workflow`"))
}

/// `/proc` as a whole path or as the start of one, and not `/process` or `src/proc`.
fn names_proc(text: &str) -> bool {
    text.split(|c: char| !c.is_alphanumeric() && !"/_-.".contains(c))
        .any(|word| word == "/proc" || word.starts_with("/proc/"))
}

struct Checker<'a> {
    modules: &'a [Module],
    /// Each file and fault, with the first line that has it.
    faults: BTreeMap<(&'a str, String), usize>,
    imports: Imports<'a>,
}

impl<'a> Checker<'a> {
    fn top_module(&self, id: ModuleId) -> &'a str {
        self.modules[id].path.first().map_or("main", String::as_str)
    }

    fn report(&mut self, id: ModuleId, line: usize, fault: String) {
        let file = self.modules[id].file.as_str();
        self.faults.entry((file, fault)).or_insert(line);
    }

    fn check_declaration(&mut self, module: &Module) {
        if let [name] = module.path.as_slice()
            && row_of(name).is_none()
        {
            let fault = format!("`{name}` is missing from the table of modules");
            self.report(ROOT, module.declared_on, fault);
        }
    }

    fn check_text(&mut self, id: ModuleId) {
        let module = &self.modules[id];
        for &line in &module.unparsed_lines {
            self.report(id, line, "tree-sitter cannot parse this".to_owned());
        }
        for string in &module.strings {
            if self.top_module(id) != "sys" && names_proc(&string.text) {
                self.report(id, string.line, "`/proc` belongs in `sys`".to_owned());
            }
        }
    }

    fn check_impls(&mut self, id: ModuleId) {
        let modules = self.modules;
        for block in &modules[id].inherent_impls {
            let mut homes = Vec::new();
            for target in resolve(modules, id, &block.type_path) {
                if let Target::Item { defined_in, .. } = target {
                    homes.push(modules[defined_in].file.as_str());
                }
            }
            // The impl is in the type's file or below it if one of its ancestors is in that file.
            let mut ancestors = std::iter::successors(Some(id), |&id| modules[id].parent);
            if !homes.is_empty() && !ancestors.any(|id| homes.contains(&&*modules[id].file)) {
                let name = block.type_path.join("::");
                let fault = format!(
                    "`impl {name}` is outside its type's module, src/{}",
                    homes[0]
                );
                self.report(id, block.line, fault);
            }
        }
    }

    fn check_mention(&mut self, id: ModuleId, mention: &Mention) {
        let mut targets = resolve(self.modules, id, &mention.path);
        let is_unresolved = matches!(targets[..], [Target::External { .. }]);
        match (&mention.kind, mention.path.as_slice()) {
            (Kind::MacroCall, [name]) if is_unresolved => {
                targets.extend(macros_named(self.modules, name));
            }
            // A lone name that nothing imports is a local one, and not a crate.
            (Kind::Inline, [_]) if is_unresolved => return,
            _ => {}
        }
        for target in &targets {
            match target {
                Target::Module(module) => self.check_passage(id, mention, *module),
                Target::Item { defined_in, .. } => {
                    self.check_row(id, mention, *defined_in);
                    self.note_import(id, mention, *defined_in);
                }
                // What another module re-exports is judged there.
                Target::External { path, named_in } => {
                    if *named_in == id
                        && let Some(fault) = crate_fault(self.top_module(id), path)
                    {
                        self.report(id, mention.line, fault);
                    }
                }
            }
        }
        // To go through a module's re-export is to import that module too.
        for length in 1..mention.path.len() {
            for target in resolve(self.modules, id, &mention.path[..length]) {
                if let Target::Module(module) = target {
                    self.check_passage(id, mention, module);
                }
            }
        }
    }

    /// Any path may pass through the crate's root.
    fn check_passage(&mut self, id: ModuleId, mention: &Mention, module: ModuleId) {
        if module != ROOT {
            self.check_row(id, mention, module);
        }
    }

    fn check_row(&mut self, id: ModuleId, mention: &Mention, imported: ModuleId) {
        if let Some(fault) = import_fault(self.top_module(id), self.top_module(imported)) {
            self.report(id, mention.line, fault);
        }
    }

    fn note_import(&mut self, id: ModuleId, mention: &Mention, defined_in: ModuleId) {
        let from = self.modules[id].file.as_str();
        let to = self.modules[defined_in].file.as_str();
        let is_reexport = matches!(
            mention.kind,
            Kind::Use {
                is_public: true,
                ..
            }
        );
        if from != to && !is_reexport {
            let imported = self.imports.entry(from).or_default();
            imported.entry(to).or_insert(mention.line);
        }
    }
}
