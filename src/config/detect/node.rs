//! The commands of a project that has a `package.json`.

use super::manifest::read;
use crate::config::assets::files_under;
use crate::sys::{files, paths};
use serde_json::Value;
use std::path::{Path, PathBuf};

/// Each manager's lock file, and the command that installs exactly what it says.
const MANAGERS: [(&str, &str, &str); 5] = [
    ("pnpm", "pnpm-lock.yaml", "pnpm install --frozen-lockfile"),
    ("yarn", "yarn.lock", "yarn install --frozen-lockfile"),
    ("bun", "bun.lock", "bun install --frozen-lockfile"),
    ("bun", "bun.lockb", "bun install --frozen-lockfile"),
    ("npm", "package-lock.json", "npm ci"),
];

fn manifest(root: &Path) -> Option<Value> {
    match serde_json::from_str(&read(root, "package.json")?) {
        Ok(manifest) => Some(manifest),
        Err(error) => {
            tracing::debug!(%error, "package.json is not JSON, so it names no command");
            None
        }
    }
}

fn manager(root: &Path, manifest: &Value) -> &'static str {
    let declared = manifest["packageManager"]
        .as_str()
        .and_then(|named| named.split('@').next());
    let by_name = MANAGERS.iter().find(|(name, ..)| Some(*name) == declared);
    let by_lock = || {
        MANAGERS
            .iter()
            .find(|(_, lock, _)| root.join(lock).exists())
    };
    match by_name.or_else(by_lock) {
        Some((name, ..)) => name,
        None if root.join("pnpm-workspace.yaml").exists() => "pnpm",
        None => "npm",
    }
}

/// `npm init` writes a test script that only fails.
fn body<'a>(manifest: &'a Value, name: &str) -> Option<&'a str> {
    manifest["scripts"][name]
        .as_str()
        .filter(|body| !body.contains("no test specified"))
}

pub fn script(root: &Path, name: &str) -> Option<String> {
    let manifest = manifest(root)?;
    body(&manifest, name)?;
    Some(match (manager(root, &manifest), name) {
        (manager @ ("npm" | "pnpm" | "yarn"), "test") => format!("{manager} test"),
        (manager, _) => format!("{manager} run {name}"),
    })
}

pub fn tests(root: &Path) -> Option<String> {
    let own = manifest(root)?;
    let members = members(root, &own);
    let command = match script(root, "test") {
        Some(command) => command,
        None if members
            .iter()
            .any(|(_, member)| body(member, "test").is_some()) =>
        {
            match manager(root, &own) {
                "pnpm" => "pnpm --recursive test",
                "yarn" if root.join(".yarnrc.yml").exists() => {
                    "yarn workspaces foreach --all run test"
                }
                "bun" => "bun run --filter '*' test",
                _ => "npm test --workspaces --if-present",
            }
            .to_owned()
        }
        None => return None,
    };
    let builds = |name: &str| {
        body(&own, name).is_some_and(|body| {
            ["build", "turbo", "nx "]
                .iter()
                .any(|word| body.contains(word))
        })
    };
    match script(root, "build") {
        Some(build)
            if imports_what_is_built(&members)
                && !maps_names_to_source(root)
                && !builds("test")
                && !builds("pretest") =>
        {
            Some(format!("{build} && {command}"))
        }
        _ => Some(command),
    }
}

/// The packages of a workspace, each with its folder.
fn members(root: &Path, own: &Value) -> Vec<(PathBuf, Value)> {
    const MOST: usize = 500;
    let of_pnpm = read(root, "pnpm-workspace.yaml")
        .and_then(|text| serde_norway::from_str::<Value>(&text).ok());
    let lists = [
        &own["workspaces"],
        &own["workspaces"]["packages"],
        &of_pnpm.unwrap_or_default()["packages"],
    ]
    .map(Value::clone);

    let mut found = Vec::new();
    for pattern in lists
        .iter()
        .filter_map(Value::as_array)
        .flatten()
        .filter_map(Value::as_str)
    {
        // `**` would lead through every installed package.
        for folder in paths::matching(root, &pattern.replace("**", "*")).take(MOST) {
            found.extend(manifest(&folder).map(|member| (folder, member)));
        }
    }
    found
}

/// Whether one member gets another's code from a build. Tests would then run on an old one.
fn imports_what_is_built(members: &[(PathBuf, Value)]) -> bool {
    let is_imported = |name: &str| {
        let lists = members
            .iter()
            .flat_map(|(_, other)| [&other["dependencies"], &other["devDependencies"]]);
        lists.into_iter().any(|list| !list[name].is_null())
    };
    members.iter().any(|(folder, member)| {
        let entries = format!("{} {}", member["main"], member["exports"]);
        let has_built_entry = ["dist", "build"]
            .iter()
            .any(|built| entries.contains(&format!("{built}/")) && folder.join(built).is_dir());
        has_built_entry && member["name"].as_str().is_some_and(is_imported)
    })
}

/// Such a runner never looks at what was built.
fn maps_names_to_source(root: &Path) -> bool {
    let configs = files_under(root, 0)
        .into_iter()
        .filter_map(|file| Some(file.file_name()?.to_str()?.to_owned()));
    let is_runners = |name: &String| {
        ["vitest.", "vite.config", "jest.config"]
            .iter()
            .any(|start| name.starts_with(start))
    };
    let mut texts = configs
        .filter(is_runners)
        .filter_map(|name| read(root, &name));
    texts.any(|text| {
        ["alias", "moduleNameMapper", "tsconfigPaths"]
            .iter()
            .any(|word| text.contains(word))
    })
}

/// What a `copy` of the project at `original` has to run, if it lacks the packages that it locks.
pub fn install_command(original: &Path, copy: &Path) -> Option<&'static str> {
    let manager = manager(copy, &manifest(copy)?);
    let (_, lock, install) = MANAGERS
        .iter()
        .find(|(name, lock, _)| *name == manager && copy.join(lock).exists())?;
    let has_same_packages = copy.join("node_modules").exists()
        && files::are_alike(&original.join(lock), &copy.join(lock));
    (!has_same_packages).then_some(install)
}
