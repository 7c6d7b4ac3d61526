//! Follows a path through modules, imports and re-exports to where the thing is defined.
//!
//! A `use` inside a function counts for its whole module. A name can have several meanings: a
//! module and a function, say, or one definition for each operating system.

use super::paths::Kind;
use super::source::{ItemKind, Module, ModuleId, ROOT};

#[derive(Clone)]
pub enum Target {
    Module(ModuleId),
    Item {
        defined_in: ModuleId,
        kind: ItemKind,
    },
    /// Something of another crate's, or of the prelude.
    External {
        path: Vec<String>,
        named_in: ModuleId,
    },
}

pub fn resolve(modules: &[Module], from: ModuleId, path: &[String]) -> Vec<Target> {
    let mut resolver = Resolver {
        modules,
        open_imports: Vec::new(),
    };
    resolver.resolve(from, path)
}

/// Macros are in scope by the order of the text, or exported from the crate's root, so they are
/// found by name alone.
pub fn macros_named(modules: &[Module], name: &str) -> Vec<Target> {
    let kind = ItemKind::Macro;
    let defines = |id: &ModuleId| {
        let mut items = modules[*id].items.iter();
        items.any(|item| item.kind == kind && item.name == name)
    };
    (0..modules.len())
        .filter(defines)
        .map(|defined_in| Target::Item { defined_in, kind })
        .collect()
}

struct Resolver<'a> {
    modules: &'a [Module],
    /// The imports that are being followed, since none can be explained by itself.
    open_imports: Vec<(ModuleId, usize)>,
}

impl Target {
    fn has_members(&self) -> bool {
        !matches!(
            self,
            Self::Item {
                kind: ItemKind::Value | ItemKind::Macro,
                ..
            }
        )
    }
}

impl Resolver<'_> {
    fn resolve(&mut self, from: ModuleId, path: &[String]) -> Vec<Target> {
        let mut targets = self.look_up(from, &path[0]);
        if path.len() > 1 {
            targets.retain(Target::has_members);
        }
        if targets.is_empty() {
            return vec![Target::External {
                path: path.to_vec(),
                named_in: from,
            }];
        }
        for name in &path[1..] {
            targets = targets
                .into_iter()
                .filter(Target::has_members)
                .flat_map(|target| self.member(target, name))
                .collect();
        }
        targets
    }

    fn member(&mut self, mut owner: Target, name: &str) -> Vec<Target> {
        match &mut owner {
            Target::Module(id) => {
                let mut targets = self.look_up(*id, name);
                if targets.is_empty() && *id == ROOT {
                    targets = macros_named(self.modules, name);
                }
                // What the module does not visibly define, a macro has defined there.
                if targets.is_empty() {
                    targets.push(Target::Item {
                        defined_in: *id,
                        kind: ItemKind::Type,
                    });
                }
                targets
            }
            Target::Item { .. } => vec![owner],
            Target::External { path, .. } => {
                path.push(name.to_owned());
                vec![owner]
            }
        }
    }

    fn look_up(&mut self, id: ModuleId, name: &str) -> Vec<Target> {
        let module = &self.modules[id];
        match name {
            "crate" => return vec![Target::Module(ROOT)],
            "self" => return vec![Target::Module(id)],
            "super" => return Vec::from_iter(module.parent.map(Target::Module)),
            _ => {}
        }
        let mut targets = Vec::new();
        for item in module.items.iter().filter(|item| item.name == name) {
            targets.push(match item.kind {
                ItemKind::Module(child) => Target::Module(child),
                kind => Target::Item {
                    defined_in: id,
                    kind,
                },
            });
        }
        for (index, path) in self.imports_named(id, name) {
            self.open_imports.push((id, index));
            targets.extend(self.resolve(id, &path));
            self.open_imports.pop();
        }
        if targets.is_empty() {
            targets = self.look_up_in_globs(id, name);
        }
        targets
    }

    fn look_up_in_globs(&mut self, id: ModuleId, name: &str) -> Vec<Target> {
        let mut targets = Vec::new();
        for (index, path) in self.imports_named(id, "*") {
            self.open_imports.push((id, index));
            for source in self.resolve(id, &path) {
                if let Target::Module(source) = source {
                    targets.extend(self.look_up(source, name));
                }
            }
            self.open_imports.pop();
        }
        targets
    }

    /// Each with its index among the module's mentions.
    fn imports_named(&self, id: ModuleId, wanted: &str) -> Vec<(usize, Vec<String>)> {
        let mut imports = Vec::new();
        for (index, mention) in self.modules[id].mentions.iter().enumerate() {
            if let Kind::Use { name, .. } = &mention.kind
                && name == wanted
                && !self.open_imports.contains(&(id, index))
            {
                imports.push((index, mention.path.clone()));
            }
        }
        imports
    }
}
