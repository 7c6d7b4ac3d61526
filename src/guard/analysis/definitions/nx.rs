//! The targets of Nx, and `lerna run`, which goes through them.

use super::super::word::{self, Word};
use super::files::{self, Call, Found, Missed, NOT_KNOWN, Step, needed, optional};
use super::packages::{self, Package, Workspace};
use serde_json::Value;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// Nx's own commands win over a target of the same name.
const OWN_COMMANDS: &str = "add connect daemon exec g generate import init login logout migrate \
    release repair reset sync watch";
const FLAGS_WITH_TEXT: &str = "--base --head --parallel --output-style --outputStyle -c \
    --configuration --concurrency --since --ignore --loglevel";
const PLAIN_FLAGS: &str = "--all --verbose --skip-nx-cache --skipNxCache --nx-bail --nxBail --stream \
    --no-bail --no-prefix --no-sort --no-private --include-dependencies --no-cloud --no-tui";
/// How deep a `project.json` is looked for.
const PROJECT_FOLDERS: [&str; 4] = ["*", "*/*", "*/*/*", "*/*/*/*"];

struct Project {
    folder: PathBuf,
    package: Option<Package>,
    /// `project.json`, and the `nx` of `package.json`.
    configs: Vec<Value>,
}

impl Project {
    fn name(&self) -> String {
        let mut configs = self.configs.iter();
        let own = configs.find_map(|config| config["name"].as_str());
        let of_package = || self.package.as_ref()?.manifest["name"].as_str();
        let of_folder = || self.folder.file_name()?.to_str();
        own.or_else(of_package)
            .or_else(of_folder)
            .unwrap_or("")
            .to_owned()
    }

    fn is_named(&self, pattern: &str) -> bool {
        let name = self.name();
        files::matches(pattern, &name) || name.rsplit('/').next() == Some(pattern)
    }
}

#[derive(Default)]
struct Request {
    operands: Vec<String>,
    targets: Vec<String>,
    projects: Vec<String>,
    excluded: Vec<String>,
    passed: Vec<Word>,
}

fn request(arguments: &[Word]) -> Request {
    let (own, passed) = word::split_at_dashes(arguments);
    let mut request = Request::default();
    let mut words = own.iter().peekable();
    while let Some(word) = words.next() {
        let (flag, attached) = word.text.split_once('=').unwrap_or((&word.text, ""));
        let is_value = |word: &&Word| attached.is_empty() && !word.text.starts_with('-');
        let list = match flag {
            "-t" | "--target" | "--targets" => &mut request.targets,
            "-p" | "--project" | "--projects" | "--scope" => &mut request.projects,
            "--exclude" => &mut request.excluded,
            _ if FLAGS_WITH_TEXT.split(' ').any(|own| own == flag) => {
                // `lerna run --parallel test` gives it no value.
                words.next_if(|next| {
                    is_value(next) && (flag != "--parallel" || next.text.parse::<u32>().is_ok())
                });
                continue;
            }
            _ if PLAIN_FLAGS.split(' ').any(|own| own == flag) => continue,
            _ if flag.starts_with('-') || !request.passed.is_empty() => {
                request.passed.push(word.clone());
                continue;
            }
            _ => {
                request.operands.push(word.text.clone());
                continue;
            }
        };
        let mut values = vec![attached];
        while let Some(value) = words.next_if(is_value) {
            values.push(&value.text);
            if flag == "--scope" {
                break;
            }
        }
        let names = values.into_iter().flat_map(|value| value.split(','));
        list.extend(names.filter(|name| !name.is_empty()).map(String::from));
    }
    request.passed.extend_from_slice(passed);
    request
}

struct Graph {
    root: PathBuf,
    config: Value,
    projects: Vec<Project>,
}

pub fn steps(call: &Call) -> Found<Vec<Step>> {
    let graph = Graph::around(call)?;
    let mut request = request(call.arguments);
    let operands = std::mem::take(&mut request.operands);
    let operands: Vec<&str> = operands.iter().map(String::as_str).collect();
    let mut rest = &[][..];
    match &operands[..] {
        ["watch"] if !request.passed.is_empty() => {
            let words: Vec<&str> = request
                .passed
                .iter()
                .map(|word| word.text.as_str())
                .collect();
            return Ok(vec![Step::new(&graph.root, words.join(" ")).of_caller()]);
        }
        ["run-many" | "affected"] => {}
        ["run", task, more @ ..] => {
            let (project, target) = task.split_once(':').unwrap_or(("*", task));
            request.projects = vec![project.to_owned()];
            request.targets = vec![target.to_owned()];
            rest = more;
        }
        [target, more @ ..] if !OWN_COMMANDS.split(' ').any(|own| own == *target) => {
            request.targets = vec![target.trim_start_matches("affected:").to_owned()];
            request
                .projects
                .extend(more.first().map(|name| (*name).to_owned()));
            rest = more.get(1..).unwrap_or_default();
        }
        _ => return Err(Missed::NotUnderstood),
    }
    request.passed.extend(rest.iter().copied().map(Word::known));
    graph.steps(&request)
}

pub fn lerna_steps(call: &Call) -> Found<Vec<Step>> {
    let mut request = request(call.arguments);
    let mut graph = Graph::around(call)?;
    // Lerna leaves out the root, whose script is often the very one that calls it.
    graph
        .projects
        .retain(|project| project.folder != graph.root);
    match &std::mem::take(&mut request.operands)[..] {
        [run, scripts, rest @ ..] if run == "run" => {
            request.targets = scripts.split(',').map(String::from).collect();
            request.passed.extend(rest.iter().map(Word::known));
            graph.steps(&request)
        }
        [exec, command @ ..] if exec == "exec" => {
            // Lerna joins the words and gives them to a shell.
            let passed = request.passed.iter().map(|word| word.text.clone());
            let words: Vec<String> = command.iter().cloned().chain(passed).collect();
            let step =
                |at: usize| Step::new(&graph.projects[at].folder, words.join(" ")).of_caller();
            Ok(graph
                .chosen(&request.projects)
                .into_iter()
                .map(step)
                .collect())
        }
        _ => Err(Missed::NotUnderstood),
    }
}

impl Graph {
    fn around(call: &Call) -> Found<Self> {
        let (root, _) = call
            .files
            .nearest(call.folder, &["nx.json", "lerna.json"])?;
        let read = |folder: &Path, name: &str| -> Found<Option<Value>> {
            let text = optional(call.files.read(&folder.join(name)))?;
            text.map(|text| files::json(&text)).transpose()
        };
        let config = read(&root, "nx.json")?.unwrap_or_default();
        let workspace = Workspace::around(call.files, &root)?;
        let mut folders = packages::folders_matching(&root, &PROJECT_FOLDERS)?;
        folders.retain(|folder| folder.join("project.json").exists());
        let mut members = workspace.members;
        members.push(workspace.root);
        folders.extend(members.iter().map(|member| member.folder.clone()));
        folders.sort();
        folders.dedup();
        let mut projects = Vec::new();
        for folder in folders {
            let package = match read(&folder, "package.json")? {
                Some(_) => Some(Package::nearest(call.files, &folder)?),
                None => None,
            };
            let mut configs = Vec::from_iter(read(&folder, "project.json")?);
            configs.extend(package.as_ref().map(|it| it.manifest["nx"].clone()));
            projects.push(Project {
                folder,
                package,
                configs,
            });
        }
        Ok(Self {
            root,
            config,
            projects,
        })
    }

    /// A pattern that is more than a name, such as `tag:ui`, chooses every project.
    fn chosen(&self, patterns: &[String]) -> Vec<usize> {
        let is_name = |pattern: &String| self.projects.iter().any(|it| it.is_named(pattern));
        let is_chosen = |at: &usize| {
            patterns.is_empty()
                || !patterns.iter().all(is_name)
                || patterns
                    .iter()
                    .any(|name| self.projects[*at].is_named(name))
        };
        (0..self.projects.len()).filter(is_chosen).collect()
    }

    fn steps(&self, request: &Request) -> Found<Vec<Step>> {
        needed(request.targets.first())?;
        let mut waiting = Vec::new();
        for at in self.chosen(&request.projects) {
            if !request.excluded.contains(&self.projects[at].name()) {
                waiting.extend(request.targets.iter().map(|target| (at, target.clone())));
            }
        }
        let mut seen = BTreeSet::new();
        let mut steps = Vec::new();
        runtime_inputs(&self.config, &self.root, &mut steps);
        while let Some((at, target)) = waiting.pop() {
            if !seen.insert((at, target.clone())) {
                continue;
            }
            let project = &self.projects[at];
            let is_named = request.targets.contains(&target);
            let passed = if is_named { &request.passed[..] } else { &[] };
            let target = self.without_configuration(project, &target);
            let layers = self.layers(project, target);
            let own = self.target_steps(project, target, &layers, passed)?;
            if own.is_empty() && self.config["plugins"].is_null() && !defines(project, target) {
                continue;
            }
            steps.extend(files::named(own, target));
            for need in layers.iter().flat_map(|it| files::items(&it["dependsOn"])) {
                waiting.extend(self.needs(at, need)?);
            }
        }
        if steps.is_empty() {
            return Err(Missed::NotUnderstood);
        }
        Ok(steps)
    }

    /// `build:production` may be a target, or `build` with one of its configurations.
    fn without_configuration<'t>(&self, project: &Project, target: &'t str) -> &'t str {
        match target.rsplit_once(':') {
            Some((start, end)) if !defines(project, target) => {
                let layers = self.layers(project, start);
                let has_it = layers.iter().any(|it| !it["configurations"][end].is_null());
                if has_it { start } else { target }
            }
            _ => target,
        }
    }

    /// All that is said of a target. The first to set a key wins.
    fn layers<'g>(&'g self, project: &'g Project, target: &str) -> Vec<&'g Value> {
        let mut layers: Vec<&Value> = project
            .configs
            .iter()
            .map(|it| &it["targets"][target])
            .collect();
        let executor = layers.iter().find_map(|layer| layer["executor"].as_str());
        for (key, defaults) in self.config["targetDefaults"]
            .as_object()
            .into_iter()
            .flatten()
        {
            if executor == Some(key) || files::matches(key, target) {
                layers.extend(files::items(defaults));
            }
        }
        layers.retain(|layer| layer.is_object());
        layers
    }

    /// Which projects one depends on is not known without its imports, so `^build` is every build.
    fn needs(&self, at: usize, need: &Value) -> Found<Vec<(usize, String)>> {
        let text = needed(need.as_str().or(need["target"].as_str()))?;
        if text.contains('*') {
            return Err(Missed::NotUnderstood);
        }
        let is_project = |name: &str| self.projects.iter().any(|it| it.name() == name);
        let (projects, target) = match text.split_once(':') {
            Some((name, target)) if is_project(name) => (self.chosen(&[name.to_owned()]), target),
            _ if text.starts_with('^') || need.is_object() => {
                (self.chosen(&[]), text.trim_start_matches('^'))
            }
            _ => (vec![at], text),
        };
        Ok(projects
            .into_iter()
            .map(|at| (at, target.to_owned()))
            .collect())
    }

    fn target_steps(
        &self,
        project: &Project,
        target: &str,
        layers: &[&Value],
        passed: &[Word],
    ) -> Found<Vec<Step>> {
        let option = |key: &str| layers.iter().find_map(|it| it["options"][key].as_str());
        let mut lines = Vec::new();
        let mut options = Vec::new();
        for layer in layers {
            let configurations = layer["configurations"].as_object();
            options.extend([*layer, &layer["options"]]);
            options.extend(configurations.into_iter().flat_map(|table| table.values()));
        }
        for table in &options {
            let commands = files::items(&table["commands"]).iter();
            for command in commands.chain(table.get("command")) {
                lines.push(needed(command.as_str().or(command["command"].as_str()))?);
            }
        }
        let mut arguments = String::new();
        for table in &options {
            if !lines.is_empty() {
                arguments += &format!(" {}", files::strings(&table["args"])?.join(" "));
            }
        }
        let folder = self
            .root
            .join(self.filled(option("cwd").unwrap_or(""), project));
        let step = |line: &&str| {
            let line = self.filled(&format!("{line}{arguments}"), project);
            Step::with_arguments(&folder, &line, passed)
        };
        let mut steps: Vec<Step> = lines.iter().map(step).collect();
        let included = project
            .configs
            .iter()
            .find_map(|it| it["includedScripts"].as_array());
        if let Some(package) = &project.package
            && included.is_none_or(|scripts| scripts.iter().any(|script| script == target))
        {
            steps.extend(package.steps(target, passed));
        }
        if let (Some(package), Some(script)) = (&project.package, option("script")) {
            steps.extend(package.steps(script, passed));
        }
        let executor = layers.iter().find_map(|layer| layer["executor"].as_str());
        let is_read = executor.is_some_and(|name| name.starts_with("nx:"));
        // An executor or a plugin is a program, so names are all there is to go by.
        let has_program = executor.is_some() && defines(project, target);
        if !is_read && (has_program || (steps.is_empty() && self.is_inferred(target))) {
            let names = [Word::known(target), Word::known(executor.unwrap_or(""))];
            steps.push(Step::by_name(&self.root, &[&names[..], passed].concat()));
        }
        Ok(steps)
    }

    /// Whether a plugin may give the target to projects that do not define it.
    fn is_inferred(&self, target: &str) -> bool {
        let plugins = &self.config["plugins"];
        !plugins.is_null()
            && (plugins.to_string().contains(&format!("\"{target}\""))
                || !self.projects.iter().any(|project| defines(project, target)))
    }

    fn filled(&self, text: &str, project: &Project) -> String {
        let text = text
            .replace("{workspaceRoot}", &self.root.to_string_lossy())
            .replace("{projectRoot}", &project.folder.to_string_lossy())
            .replace("{projectName}", &project.name());
        let mut parts = text.split("{args");
        let mut whole = parts.next().unwrap_or("").to_owned();
        for part in parts {
            whole += NOT_KNOWN;
            whole += part.split_once('}').map_or(part, |(_, rest)| rest);
        }
        whole
    }
}

fn defines(project: &Project, target: &str) -> bool {
    project.package.as_ref().is_some_and(|it| it.has(target))
        || project
            .configs
            .iter()
            .any(|it| !it["targets"][target].is_null())
}

/// Nx runs these to see whether its cache holds.
fn runtime_inputs(value: &Value, root: &Path, steps: &mut Vec<Step>) {
    steps.extend(value["runtime"].as_str().map(|line| Step::new(root, line)));
    let values = value
        .as_object()
        .into_iter()
        .flat_map(|table| table.values());
    for inner in values.chain(value.as_array().into_iter().flatten()) {
        runtime_inputs(inner, root, steps);
    }
}
