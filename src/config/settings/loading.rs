//! Which files make the settings, in which order, and what of them needs the user's trust.

use super::Settings;
use crate::base::problem::near_miss;
use crate::base::strings::Language;
use crate::base::{Problem, Result, msg};
use crate::config::agents::presets;
use crate::config::assets::{Asset, Assets, Kind};
use crate::config::devflow::DevflowConfig;
use crate::config::forge::ForgeSettings;
use crate::config::mcp_files::{self, ServerFile};
use crate::config::models::ModelSettings;
use crate::config::places::Places;
use crate::config::sections::{
    BrowserSettings, GuardSettings, Named, ProofSettings, RunSettings, Shell, TerminalSettings,
    WorktreeSettings,
};
use crate::config::theme::Theme;
use crate::config::trust::Restricted;
use crate::config::{detect, mcp, providers};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

const FILE: &str = "config.toml";

impl Settings {
    pub fn load(places: &Places) -> Result<Self> {
        let mut settings = Self::of_files(places)?;
        settings.add_detected_commands(&places.root);
        settings.warn_of_odd_commands();
        // An empty command switches a detected one off.
        settings
            .commands
            .retain(|_, command| !command.trim().is_empty());
        Ok(settings)
    }

    /// Every command needs it first, and it does not need the project's commands detected.
    pub fn language_in(places: &Places) -> Result<Language> {
        Ok(Self::of_files(places)?.language)
    }

    fn of_files(places: &Places) -> Result<Self> {
        let mut settings = Self::built_in(places);
        let roles = Assets::new(places).names(Kind::Role);
        let role_names: Vec<&str> = roles.iter().map(String::as_str).chain(["main"]).collect();
        let project_config = Asset::read_if_present(&places.project().join(FILE))?;

        let mut read = |path: &Path| ServerFile::read(path, &places.root, &mut settings.warnings);
        let in_project = mcp_files::IN_PROJECT.into_iter();
        let server_files: Vec<_> = in_project
            .filter_map(|name| Some((name, read(&places.root.join(name))?)))
            .collect();
        let pis = places
            .home
            .as_ref()
            .and_then(|home| read(&home.join(".pi/agent/mcp-servers.json")));
        settings.untrusted = Restricted::untrusted(places, project_config.as_ref(), &server_files);
        let is_trusted = settings.untrusted.is_none();
        let trusted = server_files
            .into_iter()
            .filter(|_| is_trusted)
            .map(|(_, file)| file);
        for file in pis.into_iter().chain(trusted) {
            settings.mcp.extend(file.servers);
        }

        if let Some(folder) = &places.user
            && let Some(asset) = Asset::read_if_present(&folder.join(FILE))?
        {
            settings.overlay(&asset, places, &role_names)?;
        }
        let devflow = DevflowConfig::read(&places.devflow().join(FILE), &mut settings.warnings)?;
        settings.commands.extend(devflow.commands);
        match &project_config {
            Some(asset) if is_trusted => settings.overlay(asset, places, &role_names)?,
            Some(asset) => settings.overlay_untrusted(asset, places, &role_names)?,
            None => {}
        }

        Ok(settings)
    }

    /// What holds where no config file says otherwise.
    fn built_in(places: &Places) -> Self {
        Self {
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
            commands: BTreeMap::new(),
            detected: BTreeSet::new(),
            budget: None,
            runs: RunSettings::default(),
            worktree: WorktreeSettings::default(),
            proof: ProofSettings::default(),
            forge: ForgeSettings::default(),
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
        }
    }

    /// The whole file is checked, but its tables that need trust have no effect.
    fn overlay_untrusted(
        &mut self,
        asset: &Asset,
        places: &Places,
        role_names: &[&str],
    ) -> Result<()> {
        let before = self.clone();
        self.overlay(asset, places, role_names)?;
        self.agents = before.agents;
        self.providers = before.providers;
        self.guard = before.guard;
        self.forge = before.forge;
        self.browser = before.browser;
        self.mcp = before.mcp;
        self.runs.notify_command = before.runs.notify_command;
        Ok(())
    }

    fn add_detected_commands(&mut self, root: &Path) {
        for (name, command) in detect::commands(root) {
            if !self.commands.contains_key(&name) {
                self.detected.insert(name.clone());
                self.commands.insert(name, command);
            }
        }
    }

    /// `[commands]` takes any name, so a mistyped or misplaced key there would pass unseen.
    fn warn_of_odd_commands(&mut self) {
        for name in self.commands.keys() {
            if let Some(meant) = near_miss(name, &["test", "lint", "build"])
                && !self.commands.contains_key(meant)
            {
                let problem =
                    Problem::new(msg!("error.misspelt_command", name = name, meant = meant));
                self.warnings
                    .push(problem.hint(msg!("hint.check_spelling")));
            }
            if ["budget", "agent", "model", "theme", "language"].contains(&name.as_str()) {
                let problem = Problem::new(msg!("error.key_under_commands", name = name));
                self.warnings
                    .push(problem.hint(msg!("hint.move_above_tables")));
            }
        }
    }
}
