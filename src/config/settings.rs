//! `config.toml`: the user's, then the project's over it.

use super::agents::{AgentSpec, Protocol, presets};
use super::assets::{Asset, Assets, Kind};
use super::devflow::DevflowConfig;
use super::document::{Document, Schema};
use super::mcp::{self, RawMcp};
use super::models::{self, ModelSettings};
use super::providers::{self, Provider, RawProvider};
use super::strings::Language;
use super::theme::Theme;
use super::trust::Restricted;
use super::{Places, detect};
use crate::problem::{Problem, Result, near_miss};
use crate::usage::Budget;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::Path;
use toml::Spanned;

/// Shell commands by name: `test`, `lint` and any other.
pub type Commands = BTreeMap<String, String>;

const SCHEMA: Schema = &[
    (
        "",
        &[
            "agent",
            "model",
            "tier",
            "thinking",
            "shell",
            "theme",
            "language",
            "mouse",
            "notify",
            "ascii",
            "keys",
            "budget",
            "worktree",
            "commands",
            "agents",
            "roles",
            "tiers",
            "models",
            "providers",
            "mcp",
            "browser",
            "guard",
        ],
    ),
    ("worktree", &["copy", "setup"]),
    (
        "guard",
        &["model", "instructions", "max_calls", "raw_commits"],
    ),
    ("browser", &["cdp_port", "allow_hosts", "program"]),
    ("mcp", &["servers"]),
    (
        "mcp.servers.*",
        &[
            "command", "env", "cwd", "url", "headers", "timeout", "enabled", "policy", "tools",
        ],
    ),
    ("tiers.*", &["models", "thinking"]),
    ("models.*", &["thinking"]),
    (
        "providers.*",
        &[
            "api",
            "base_url",
            "api_key_env",
            "api_key",
            "allow_missing_finish_reason",
            "models",
        ],
    ),
    (
        "providers.*.models.*",
        &[
            "context_window",
            "max_output",
            "cost",
            "images",
            "thinking_levels",
        ],
    ),
    (
        "providers.*.models.*.cost",
        &["input", "output", "cache_read", "cache_write"],
    ),
    (
        "agents.*",
        &["protocol", "command", "env", "mode", "capabilities"],
    ),
    (
        "roles.*",
        &["agent", "model", "tier", "thinking", "timeout"],
    ),
];

type Text = Option<Spanned<String>>;

#[derive(Deserialize, Default)]
#[serde(default)]
struct RawTier {
    models: Option<Vec<String>>,
    thinking: Text,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct RawConfig {
    agent: Text,
    model: Option<String>,
    tier: Text,
    thinking: Text,
    shell: Text,
    tiers: BTreeMap<Spanned<String>, RawTier>,
    models: BTreeMap<String, RawTier>,
    providers: BTreeMap<Spanned<String>, RawProvider>,
    theme: Text,
    language: Text,
    mouse: Option<bool>,
    notify: Option<bool>,
    ascii: Option<bool>,
    keys: BTreeMap<Spanned<String>, Vec<String>>,
    commands: Commands,
    budget: Option<Spanned<toml::Value>>,
    worktree: WorktreeSettings,
    guard: GuardSettings,
    browser: BrowserSettings,
    mcp: RawMcp,
    agents: BTreeMap<Spanned<String>, RawAgent>,
    roles: BTreeMap<Spanned<String>, RawRole>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct RawAgent {
    protocol: Text,
    command: Option<Vec<String>>,
    env: BTreeMap<String, String>,
    mode: Option<String>,
    capabilities: Option<bool>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct RawRole {
    agent: Text,
    model: Option<String>,
    tier: Text,
    thinking: Text,
    timeout: Text,
}

/// A name from a config file, with the place to blame if nothing has that name.
#[derive(Debug, Clone)]
pub struct Named {
    pub name: String,
    place: Option<String>,
}

impl Named {
    pub fn blame(&self, problem: Problem) -> Problem {
        Problem {
            place: problem.place.clone().or_else(|| self.place.clone()),
            ..problem
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct RoleSettings {
    pub agent: Option<Named>,
    pub model: Option<String>,
    pub tier: Option<String>,
    pub thinking: Option<String>,
    pub timeout: Option<u64>,
}

#[derive(Debug, Clone, Default)]
pub struct Choices {
    pub agent: Option<String>,
    pub model: Option<String>,
    pub tier: Option<String>,
    pub thinking: Option<String>,
    pub theme: Option<String>,
    pub mouse: Option<bool>,
}

#[derive(Debug, Clone, Default)]
pub struct TerminalSettings {
    pub mouse: bool,
    pub notify: bool,
    /// Absent if the locale decides.
    pub ascii: Option<bool>,
    /// Each action's name, and the keys that replace its own.
    pub keys: Vec<(Named, Vec<String>)>,
}

#[derive(Debug, Clone, Default, Deserialize)]
pub struct WorktreeSettings {
    /// Patterns of the ignored files that a new worktree gets.
    pub copy: Option<Vec<String>>,
    pub setup: Option<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
pub struct GuardSettings {
    pub model: Option<String>,
    pub instructions: Option<String>,
    pub max_calls: Option<u32>,
    pub raw_commits: Option<bool>,
}

#[derive(Debug, Clone, Default, Deserialize)]
pub struct BrowserSettings {
    pub cdp_port: Option<u16>,
    pub allow_hosts: Option<Vec<String>>,
    pub program: Option<String>,
}

/// The built-in agent's shell.
#[derive(Debug, Clone, Copy, PartialEq)]
#[expect(clippy::enum_variant_names, reason = "PowerShell is its name")]
pub enum Shell {
    Bash,
    PowerShell,
    Cmd,
}

impl Shell {
    const ALL: [Shell; 3] = [Shell::Bash, Shell::PowerShell, Shell::Cmd];

    pub fn name(self) -> &'static str {
        match self {
            Shell::Bash => "bash",
            Shell::PowerShell => "powershell",
            Shell::Cmd => "cmd",
        }
    }

    fn parse(name: &str) -> Result<Self> {
        let unknown = || {
            Problem::new(format!("unknown shell `{name}`")).among(name, Self::ALL.map(Self::name))
        };
        Self::ALL
            .into_iter()
            .find(|shell| shell.name().eq_ignore_ascii_case(name.trim()))
            .ok_or_else(unknown)
    }
}

#[derive(Debug, Clone)]
pub struct Settings {
    pub agent: Option<Named>,
    pub models: ModelSettings,
    pub providers: BTreeMap<String, Provider>,
    pub shell: Shell,
    pub theme: Named,
    pub language: Language,
    pub terminal: TerminalSettings,
    pub commands: Commands,
    pub budget: Option<Budget>,
    pub worktree: WorktreeSettings,
    pub guard: GuardSettings,
    pub browser: BrowserSettings,
    pub mcp: mcp::Servers,
    pub agents: BTreeMap<String, AgentSpec>,
    pub roles: BTreeMap<String, RoleSettings>,
    /// The part of the project's config that is ignored until the user trusts it.
    pub untrusted: Option<Restricted>,
    pub warnings: Vec<Problem>,
}

impl Settings {
    pub fn load(places: &Places) -> Result<Self> {
        let mut settings = Self {
            agent: None,
            models: ModelSettings::default(),
            providers: providers::presets(places.user.as_deref()),
            shell: Shell::Bash,
            theme: Named {
                name: Theme::USUAL.into(),
                place: None,
            },
            language: Language::of_locale(),
            terminal: TerminalSettings {
                mouse: true,
                notify: true,
                ascii: None,
                keys: Vec::new(),
            },
            commands: detect::commands(&places.root),
            budget: None,
            worktree: WorktreeSettings::default(),
            guard: GuardSettings::default(),
            browser: BrowserSettings::default(),
            mcp: mcp::Servers::new(),
            agents: presets()
                .iter()
                .map(|preset| (preset.name.clone(), preset.clone()))
                .collect(),
            roles: BTreeMap::new(),
            untrusted: None,
            warnings: Vec::new(),
        };
        let role_names = Assets::new(places).names(Kind::Role);
        let role_names: Vec<&str> = role_names
            .iter()
            .map(String::as_str)
            .chain(["main"])
            .collect();
        let read = |folder: &Path| {
            let path = folder.join("config.toml");
            path.exists().then(|| Asset::read(&path)).transpose()
        };
        let of_pi = places
            .home
            .as_ref()
            .map(|home| home.join(".pi/agent/mcp-servers.json"));
        let of_project = settings.servers_in(&places.root.join(mcp::PROJECT_FILE));
        settings.untrusted = Restricted::untrusted(
            places,
            read(&places.project())?.as_ref(),
            of_project.as_ref().map(|(asset, _)| asset),
        );
        let of_pi = of_pi.and_then(|file| settings.servers_in(&file));
        let trusted = of_project.filter(|_| settings.untrusted.is_none());
        settings.mcp.extend(
            of_pi
                .into_iter()
                .chain(trusted)
                .flat_map(|(_, servers)| servers),
        );
        if let Some(asset) = places.user.as_deref().map(read).transpose()?.flatten() {
            settings.overlay(&asset, places, &role_names)?;
        }
        let devflow = DevflowConfig::read(
            &places.devflow().join("config.toml"),
            &mut settings.warnings,
        )?;
        settings.commands.extend(devflow.commands);
        if let Some(asset) = read(&places.project())? {
            let before = settings.untrusted.is_some().then(|| settings.clone());
            settings.overlay(&asset, places, &role_names)?;
            if let Some(Self {
                agents,
                providers,
                guard,
                browser,
                mcp,
                ..
            }) = before
            {
                settings = Self {
                    agents,
                    providers,
                    guard,
                    browser,
                    mcp,
                    ..settings
                };
            }
        }
        for name in settings.commands.keys() {
            let meant = near_miss(name, &["test", "lint", "build"])
                .filter(|meant| !settings.commands.contains_key(*meant));
            let typo = |meant| {
                Problem::new(format!(
                    "there is a command `{name}`, and none named `{meant}`"
                ))
                .hint("check its spelling under [commands]")
            };
            settings.warnings.extend(meant.map(typo));
            let misplaced = || {
                Problem::new(format!(
                    "`{name}` is under [commands], where it is taken for a command"
                ))
                .hint("move it above the first [table]")
            };
            settings.warnings.extend(
                ["budget", "agent", "model", "theme", "language"]
                    .contains(&name.as_str())
                    .then(misplaced),
            );
        }
        // An empty command switches a detected one off.
        settings
            .commands
            .retain(|_, command| !command.trim().is_empty());
        Ok(settings)
    }

    /// Another tool's file must not keep devdeck from starting.
    fn servers_in(&mut self, file: &Path) -> Option<(Asset, mcp::Servers)> {
        let read = |asset: Asset| mcp::from_json(&asset).map(|servers| (asset, servers));
        file.exists()
            .then(|| Asset::read(file).and_then(read))?
            .map_err(|problem| self.warnings.push(problem))
            .ok()
    }

    fn overlay(&mut self, asset: &Asset, places: &Places, role_names: &[&str]) -> Result<()> {
        let (mut document, raw) = Document::parse::<RawConfig>(asset, SCHEMA, &mut self.warnings)?;
        let named = |value: Spanned<String>| Named {
            place: asset.problem(value.span().start, "").place,
            name: value.into_inner().trim().to_owned(),
        };
        self.agent = raw.agent.map(named).or(self.agent.take());
        let level = |document: &mut Document, text: Text| {
            document.convert(&text?, |name| models::parse_level(name))
        };
        let tier = |document: &mut Document, text: Text| {
            document.convert(&text?, |name| models::parse_tier(name))
        };
        let all = &mut self.models;
        // A layer that names a model means that model, whatever tier the one under it names.
        all.tier =
            tier(&mut document, raw.tier).or(all.tier.take().filter(|_| raw.model.is_none()));
        all.model = raw.model.or(all.model.take());
        all.thinking = level(&mut document, raw.thinking).or(all.thinking.take());
        for (name, raw) in raw.tiers {
            let tier = all
                .tiers
                .entry(tier(&mut document, Some(name)).unwrap_or_default())
                .or_default();
            tier.models = raw.models.unwrap_or(std::mem::take(&mut tier.models));
            tier.thinking = level(&mut document, raw.thinking).or(tier.thinking.take());
        }
        for (model, raw) in raw.models {
            all.thinking_by_model
                .extend(level(&mut document, raw.thinking).map(|level| (model, level)));
        }
        for (name, raw) in raw.providers {
            let new = || Provider::new(name.get_ref(), places.user.as_deref());
            self.providers
                .entry(name.get_ref().clone())
                .or_insert_with(new)
                .overlay(&name, raw, &mut document);
        }
        self.shell = raw
            .shell
            .and_then(|shell| document.convert(&shell, |name| Shell::parse(name)))
            .unwrap_or(self.shell);
        if let Some(theme) = raw.theme {
            self.theme = named(theme);
        }
        self.language = raw
            .language
            .and_then(|name| document.convert(&name, |name| Language::parse(name)))
            .unwrap_or(self.language);
        let terminal = &mut self.terminal;
        (terminal.mouse, terminal.notify) = (
            raw.mouse.unwrap_or(terminal.mouse),
            raw.notify.unwrap_or(terminal.notify),
        );
        terminal.ascii = raw.ascii.or(terminal.ascii);
        terminal.keys.extend(
            raw.keys
                .into_iter()
                .map(|(action, keys)| (named(action), keys)),
        );
        self.commands.extend(raw.commands);
        let budget = |value: &toml::Value| {
            Budget::parse(
                &value
                    .as_str()
                    .map_or_else(|| value.to_string(), String::from),
            )
        };
        self.budget = raw
            .budget
            .and_then(|value| document.convert(&value, budget))
            .unwrap_or(self.budget);
        let GuardSettings {
            model,
            instructions,
            max_calls,
            raw_commits,
        } = std::mem::take(&mut self.guard);
        self.guard = GuardSettings {
            model: raw.guard.model.or(model),
            instructions: raw.guard.instructions.or(instructions),
            raw_commits: raw.guard.raw_commits.or(raw_commits),
            max_calls: raw.guard.max_calls.or(max_calls),
        };
        let BrowserSettings {
            cdp_port,
            allow_hosts,
            program,
        } = std::mem::take(&mut self.browser);
        self.browser = BrowserSettings {
            cdp_port: raw.browser.cdp_port.or(cdp_port),
            allow_hosts: raw.browser.allow_hosts.or(allow_hosts),
            program: raw.browser.program.or(program),
        };
        raw.mcp.overlay(&mut self.mcp, &mut document);
        let WorktreeSettings { copy, setup } = std::mem::take(&mut self.worktree);
        self.worktree = WorktreeSettings {
            copy: raw.worktree.copy.or(copy),
            setup: raw.worktree.setup.or(setup),
        };
        for (name, raw) in raw.agents {
            let agent = self.agents.entry(name.get_ref().clone()).or_default();
            agent.name.clone_from(name.get_ref());
            if let Some(protocol) = raw
                .protocol
                .and_then(|protocol| document.convert(&protocol, |p| parse_protocol(p)))
            {
                agent.protocol = protocol;
            }
            agent.command = raw.command.unwrap_or(std::mem::take(&mut agent.command));
            agent.env.extend(raw.env);
            agent.lacks_capabilities = raw
                .capabilities
                .map_or(agent.lacks_capabilities, |has| !has);
            agent.mode = raw.mode.or(agent.mode.take());
            if agent
                .command
                .first()
                .is_none_or(|program| program.trim().is_empty())
            {
                let problem = document.problem(
                    name.span(),
                    format!("the agent `{}` has no command", agent.name),
                );
                document.fail(problem.hint("add command = [\"program\", \"argument\"]"));
            }
        }
        for (name, raw) in raw.roles {
            // A role that this project lacks may be another project's, unless its name looks mistyped.
            document.convert(&name, |name| {
                match near_miss(name, role_names).filter(|known| known != name) {
                    Some(_) => Err(Problem::new(format!("there is no role named `{name}`"))
                        .among(name, role_names)),
                    None => Ok(()),
                }
            });
            let role = self.roles.entry(name.into_inner()).or_default();
            role.agent = raw.agent.map(named).or(role.agent.take());
            if raw.model.is_some() || raw.tier.is_some() {
                (role.model, role.tier) = (raw.model, tier(&mut document, raw.tier));
            }
            role.thinking = level(&mut document, raw.thinking).or(role.thinking.take());
            role.timeout = document.duration(raw.timeout.as_ref()).or(role.timeout);
        }
        document.finish(())
    }

    /// What the user chose in the app beats every file, until the app closes.
    pub fn choose(&mut self, choices: Choices) {
        self.theme.name = choices
            .theme
            .unwrap_or(std::mem::take(&mut self.theme.name));
        self.terminal.mouse = choices.mouse.unwrap_or(self.terminal.mouse);
        let main = self.roles.entry("main".into()).or_default();
        if let Some(name) = choices.agent {
            (self.agent, *main) = (Some(Named { name, place: None }), RoleSettings::default());
            (self.models.model, self.models.tier) = (None, None);
        }
        if choices.model.is_some() || choices.tier.is_some() {
            (main.model, main.tier) = (None, None);
            (self.models.model, self.models.tier) =
                (choices.model.or(self.models.model.take()), choices.tier);
        }
        main.thinking.take_if(|_| choices.thinking.is_some());
        self.models.session_thinking = choices.thinking;
    }

    pub fn agent_named(&self, name: &str) -> Result<&AgentSpec> {
        self.agents.get(name).ok_or_else(|| match &self.untrusted {
            Some(restricted) if restricted.defines("agents", name) => {
                restricted.refusal("agent", name)
            }
            _ => Problem::new(format!("there is no agent named `{name}`"))
                .among(name, self.agents.keys()),
        })
    }
}

fn parse_protocol(name: &str) -> Result<Protocol> {
    match name.trim().to_lowercase().as_str() {
        "acp" => Ok(Protocol::Acp),
        "pi" => Ok(Protocol::Pi),
        "command" => Ok(Protocol::Command),
        _ => Err(Problem::new(format!("unknown protocol `{name}`"))
            .among(name, ["acp", "pi", "command"])),
    }
}
