//! The scripts of `package.json`, the packages of a workspace, and the tasks of turbo and Deno.

use super::super::places;
use super::super::word::{self, Word};
use super::files::{self, Call, Files, Found, Missed, NOT_KNOWN, Step, needed, optional};
use serde_json::Value;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

const MEMBERS_LIMIT: usize = 1000;
const WIREIT_DEPTH_LIMIT: usize = 4;
const TURBO_FLAGS_WITH_TEXT: [&str; 6] = [
    "--concurrency",
    "--cache-dir",
    "--output-logs",
    "--log-order",
    "--env-mode",
    "--ui",
];

/// `build:` for `^(build:.+)$`. Nothing where a sign may make that text optional.
fn plain_start(expression: &str) -> &str {
    let text = expression.trim_start_matches(['^', '(']);
    let end = text.find(|c: char| !c.is_alphanumeric() && !":-_".contains(c));
    let (start, rest) = text.split_at(end.unwrap_or(text.len()));
    if rest.replace(".*", "").contains(['?', '*', '{']) {
        ""
    } else {
        start
    }
}

#[derive(Clone)]
pub struct Package {
    pub folder: PathBuf,
    pub(super) manifest: Value,
}

impl Package {
    pub fn nearest(files: Files, folder: &Path) -> Found<Self> {
        let (folder, text) = files.nearest(folder, &["package.json"])?;
        let manifest = files::json(&text)?;
        Ok(Self { folder, manifest })
    }

    pub fn has(&self, script: &str) -> bool {
        self.manifest["scripts"][script].is_string()
    }

    /// The script with its `pre` and `post` scripts. Nothing if there is no such script.
    pub fn steps(&self, script: &str, arguments: &[Word]) -> Vec<Step> {
        let mut steps = Vec::new();
        for (moment, arguments) in [("pre", &[][..]), ("", arguments), ("post", &[])] {
            let name = format!("{moment}{script}");
            match self.manifest["scripts"][&name].as_str() {
                Some("wireit") => steps.extend(self.wireit_steps(&name, arguments, 0)),
                Some(line) => steps.push(Step::with_arguments(&self.folder, line, arguments)),
                None => {}
            }
        }
        files::named(steps, script)
    }

    /// Wireit keeps a script's command and dependencies in a table of its own.
    fn wireit_steps(&self, script: &str, arguments: &[Word], depth: usize) -> Vec<Step> {
        let task = &self.manifest["wireit"][script];
        if !task.is_object() || depth > WIREIT_DEPTH_LIMIT {
            return vec![Step::new(&self.folder, NOT_KNOWN)];
        }
        let mut steps = Vec::new();
        for need in files::items(&task["dependencies"]) {
            let name = need.as_str().or(need["script"].as_str()).unwrap_or("");
            let (folder, name) = match name.split_once(':') {
                Some((folder, name)) if folder.starts_with('.') => (folder, name),
                _ => ("", name),
            };
            if steps.len() > MEMBERS_LIMIT {
                return vec![Step::new(&self.folder, NOT_KNOWN)];
            } else if folder.is_empty() && !self.has(name) {
                steps.extend(self.wireit_steps(name, &[], depth + 1));
            } else {
                let line = format!("npm run {}", files::quoted(name));
                steps.push(Step::new(&self.folder.join(folder), line));
            }
        }
        if let Some(line) = task["command"].as_str() {
            steps.push(Step::with_arguments(&self.folder, line, arguments));
        }
        files::named(steps, script)
    }

    /// pnpm takes `/^build:.*/` for a regular expression. All that it may match is given.
    pub fn scripts_named(&self, name: &str) -> Vec<&String> {
        let Some(expression) = name
            .strip_prefix('/')
            .and_then(|name| name.strip_suffix('/'))
        else {
            return self.script_names().filter(|own| *own == name).collect();
        };
        // Each alternative begins with plain text, which a name that matches must hold.
        let starts: Vec<&str> = expression.split('|').map(plain_start).collect();
        let names = self.script_names();
        names
            .filter(|own| starts.iter().any(|start| own.contains(start)))
            .collect()
    }

    fn script_names(&self) -> impl Iterator<Item = &String> {
        let scripts = self.manifest["scripts"].as_object();
        scripts.into_iter().flat_map(|scripts| scripts.keys())
    }

    fn depends_on(&self, other: &Package) -> bool {
        other.manifest["name"]
            .as_str()
            .is_some_and(|name| self.needs(name))
    }

    pub fn needs(&self, name: &str) -> bool {
        ["dependencies", "devDependencies", "peerDependencies"]
            .iter()
            .any(|kind| !self.manifest[kind][name].is_null())
    }
}

pub struct Workspace {
    pub root: Package,
    pub members: Vec<Package>,
}

impl Workspace {
    /// A package that is in no workspace is one by itself.
    pub fn around(files: Files, folder: &Path) -> Found<Self> {
        let own = Package::nearest(files, folder)?;
        for folder in own.folder.ancestors() {
            let patterns = member_patterns(files, folder)?;
            if !patterns.is_empty() {
                return Ok(Self {
                    root: Package::nearest(files, folder)?,
                    members: members(files, folder, &patterns)?,
                });
            }
            if folder == files.root {
                break;
            }
        }
        Ok(Self {
            members: vec![own.clone()],
            root: own,
        })
    }

    /// A filter that is more than a name or a path chooses every package.
    pub fn chosen(&self, filters: &[String]) -> Vec<Package> {
        let mut chosen = Vec::new();
        for filter in filters.iter().filter(|filter| !filter.starts_with('!')) {
            let path = filter.trim_start_matches("./").trim_end_matches('/');
            let is_chosen = |package: &&Package| {
                let name = package.manifest["name"].as_str().unwrap_or("");
                let below = package.folder.strip_prefix(&self.root.folder);
                files::matches(filter, name)
                    || name.rsplit('/').next() == Some(filter)
                    || below.is_ok_and(|below| {
                        below.starts_with(path) || files::matches(path, &below.to_string_lossy())
                    })
            };
            let before = chosen.len();
            let all = self.members.iter().chain([&self.root]);
            chosen.extend(all.filter(is_chosen).cloned());
            if chosen.len() == before {
                return self.members.clone();
            }
        }
        if chosen.is_empty() {
            return self.members.clone();
        }
        chosen
    }

    fn with_dependencies(&self, mut packages: Vec<Package>) -> Vec<Package> {
        let mut at = 0;
        while at < packages.len() {
            for member in &self.members {
                if packages[at].depends_on(member)
                    && packages.iter().all(|old| old.folder != member.folder)
                {
                    packages.push(member.clone());
                }
            }
            at += 1;
        }
        packages
    }
}

fn member_patterns(files: Files, folder: &Path) -> Found<Vec<String>> {
    let list = if let Some(text) = optional(files.first(folder, &["pnpm-workspace.yaml"]))? {
        files::yaml(&text)?["packages"].clone()
    } else if let Some(text) = optional(files.first(folder, &["package.json"]))? {
        let manifest = files::json(&text)?;
        let workspaces = &manifest["workspaces"];
        workspaces.get("packages").unwrap_or(workspaces).clone()
    } else {
        Value::Null
    };
    let mut patterns: Vec<String> = files::strings(&list)?
        .into_iter()
        .map(String::from)
        .collect();
    if let Some(text) = optional(files.first(folder, &["lerna.json"]))? {
        let config = files::json(&text)?;
        patterns.extend(
            files::strings(&config["packages"])?
                .into_iter()
                .map(String::from),
        );
        if patterns.is_empty() {
            patterns.push("packages/*".into());
        }
    }
    Ok(patterns)
}

pub fn folders_matching(root: &Path, patterns: &[impl AsRef<str>]) -> Found<Vec<PathBuf>> {
    let mut folders = Vec::new();
    for pattern in patterns.iter().map(AsRef::as_ref) {
        let parts: Vec<&str> = pattern.split('/').collect();
        if pattern.starts_with('!') {
            continue;
        }
        if pattern.contains('{') || parts.len() > 32 {
            return Err(Missed::NotUnderstood);
        }
        descend(root, &parts, &mut folders, &mut (MEMBERS_LIMIT * 20))?;
    }
    folders.sort();
    folders.dedup();
    Ok(folders)
}

fn members(files: Files, root: &Path, patterns: &[String]) -> Found<Vec<Package>> {
    let folders = folders_matching(root, patterns)?;
    let mut members = Vec::new();
    for folder in folders {
        if let Some(text) = optional(files.first(&folder, &["package.json"]))? {
            members.push(Package {
                manifest: files::json(&text)?,
                folder: needed(places::resolve(&folder))?,
            });
        }
    }
    if members.len() > MEMBERS_LIMIT {
        return Err(Missed::NotUnderstood);
    }
    Ok(members)
}

/// Unlike `glob`, this stays out of `node_modules`, and stops when it has seen too many folders.
fn descend(folder: &Path, parts: &[&str], found: &mut Vec<PathBuf>, room: &mut usize) -> Found<()> {
    *room = needed(room.checked_sub(1))?;
    let Some((part, rest)) = parts.split_first() else {
        found.push(folder.to_owned());
        return Ok(());
    };
    if !part.contains(['*', '?', '[']) {
        return descend(&folder.join(part), rest, found, room);
    }
    if *part == "**" {
        descend(folder, rest, found, room)?;
    }
    // A folder that cannot be listed gives the package manager no packages either.
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
        if !is_folder || name == "node_modules" || name.starts_with('.') {
            continue;
        }
        if *part == "**" {
            descend(&entry.path(), parts, found, room)?;
        } else if files::matches(part, &name) {
            descend(&entry.path(), rest, found, room)?;
        }
    }
    Ok(())
}

/// `npm-run-all`, `run-s` and `run-p`, which take patterns of scripts.
pub fn run_all_steps(call: &Call) -> Found<Vec<Step>> {
    let package = Package::nearest(call.files, call.folder)?;
    let mut steps = Vec::new();
    // What follows `--` goes only where a pattern asks for it.
    let (own, passed) = word::split_at_dashes(call.arguments);
    for word in own {
        if word.text.starts_with("--npm") {
            return Err(Missed::NotUnderstood);
        }
        if word.text.starts_with('-') || word.text.parse::<u32>().is_ok() {
            continue;
        }
        let mut parts = word.text.split(' ');
        let pattern = needed(parts.next())?.replace(':', "/");
        // `lint:!(fix)` and `lint:{js,css}` are taken for all that begin alike.
        let pattern = pattern
            .split_once(['!', '{', '@', '('])
            .map_or(pattern.clone(), |(start, _)| format!("{start}*"));
        let pattern = glob::Pattern::new(&pattern).map_err(|_| Missed::NotUnderstood)?;
        let arguments: Vec<Word> = parts
            .filter(|part| *part != "--")
            .flat_map(|part| {
                if part.starts_with('{') {
                    passed.to_vec()
                } else {
                    vec![Word::known(part)]
                }
            })
            .collect();
        let options = glob::MatchOptions {
            require_literal_separator: true,
            ..glob::MatchOptions::new()
        };
        let before = steps.len();
        for name in package.script_names() {
            if pattern.matches_with(&name.replace(':', "/"), options) {
                steps.extend(package.steps(name, &arguments));
            }
        }
        if steps.len() == before {
            return Err(Missed::NotUnderstood);
        }
    }
    Ok(steps)
}

/// The tasks, and those that they depend on, in the chosen packages and in their dependencies.
pub fn turbo_steps(call: &Call) -> Found<Vec<Step>> {
    let workspace = Workspace::around(call.files, call.folder)?;
    let (own, passed) = word::split_at_dashes(call.arguments);
    let mut filters = Vec::new();
    let mut named = Vec::new();
    // One of these may be the value of a flag that is not listed.
    let flags = own.windows(2).filter(|pair| pair[0].text.starts_with('-'));
    let after_flags: Vec<&str> = flags.map(|pair| pair[1].text.as_str()).collect();
    let mut words = own.iter().map(|word| word.text.as_str());
    while let Some(word) = words.next() {
        match word.split_once('=').unwrap_or((word, "")) {
            ("--filter" | "-F", "") => filters.extend(words.next().map(String::from)),
            ("--filter" | "-F", filter) => filters.push(filter.to_owned()),
            (flag, "") if TURBO_FLAGS_WITH_TEXT.contains(&flag) => {
                words.next();
            }
            ("--cwd", _) => return Err(Missed::NotUnderstood),
            ("run" | "watch", _) if named.is_empty() && word == own[0].text => {}
            (flag, _) if flag.starts_with('-') => {}
            (task, _) => named.push(task),
        }
    }
    let packages = workspace.with_dependencies(workspace.chosen(&filters));
    let mut needs: Vec<(String, Value)> = Vec::new();
    for package in packages.iter().chain([&workspace.root]) {
        let names = ["turbo.json", "turbo.jsonc"];
        if let Some(text) = optional(call.files.first(&package.folder, &names))? {
            let config = files::json(&text)?;
            let tasks = config.get("tasks").unwrap_or(&config["pipeline"]);
            needs.extend(tasks.as_object().cloned().unwrap_or_default());
        }
    }
    let script_of = |task: &str| task.rsplit(['#', '^']).next().unwrap_or(task).to_owned();
    let mut waiting: Vec<String> = named.iter().map(|task| (*task).to_owned()).collect();
    let mut seen = BTreeSet::new();
    let mut steps = Vec::new();
    while let Some(task) = waiting.pop() {
        if !seen.insert(task.clone()) {
            continue;
        }
        let script = script_of(&task);
        let is_named = named.contains(&task.as_str());
        let arguments = if is_named { passed } else { &[] };
        let before = steps.len();
        let owners = if task.contains('#') {
            &workspace.members
        } else {
            &packages
        };
        for package in owners {
            steps.extend(package.steps(&script, arguments));
        }
        for (key, about) in needs.iter().filter(|(key, _)| script_of(key) == script) {
            if key.starts_with("//#") {
                steps.extend(workspace.root.steps(&script, arguments));
            }
            for kind in ["dependsOn", "with"] {
                waiting.extend(files::strings(&about[kind])?.into_iter().map(String::from));
            }
        }
        if is_named && steps.len() == before && !after_flags.contains(&task.as_str()) {
            return Err(Missed::NotUnderstood);
        }
    }
    Ok(steps)
}

/// `deno task`, which falls back on `package.json`.
pub fn deno_steps(call: &Call) -> Found<Vec<Step>> {
    let (folder, arguments) = match call.arguments {
        [task, flag, rest @ ..] if task.text == "task" && flag.text.starts_with("--cwd=") => {
            (call.folder.join(&flag.text["--cwd=".len()..]), rest)
        }
        [task, rest @ ..] if task.text == "task" => (call.folder.to_owned(), rest),
        _ => return Err(Missed::NotUnderstood),
    };
    let (name, arguments) = needed(arguments.split_first())?;
    let found = optional(call.files.nearest(&folder, &["deno.json", "deno.jsonc"]))?;
    let Some((folder, text)) = found else {
        let package = Package::nearest(call.files, &folder)?;
        if !package.has(&name.text) {
            return Err(Missed::NotUnderstood);
        }
        return Ok(package.steps(&name.text, arguments));
    };
    let config = files::json(&text)?;
    let task = needed(config["tasks"].get(&name.text))?;
    let mut steps = Vec::new();
    for other in files::strings(&task["dependencies"])? {
        steps.push(Step::new(
            &folder,
            format!("deno task {}", files::quoted(other)),
        ));
    }
    if let Some(line) = task.as_str().or(task["command"].as_str()) {
        steps.push(Step::with_arguments(&folder, line, arguments));
    }
    Ok(files::named(steps, &name.text))
}
