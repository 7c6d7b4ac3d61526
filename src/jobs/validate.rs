//! Checking the config and every asset, with the loaders that a run would use.

use crate::base::msg;
use crate::base::{Problem, Result};
use crate::config::agents_md::Gathered;
use crate::config::assets::Kind;
use crate::config::prompts::Prompt;
use crate::config::role::Role;
use crate::config::template::Template;
use crate::config::theme::Theme;
use crate::config::{instructions, skills};
use crate::devflow::backlog::Backlog;
use crate::devflow::{selection, state};
use crate::project::Workspace;
use crate::sys::process::Launch;
use crate::wizard::Wizard;
use crate::workflow::Setup;
use std::collections::BTreeSet;

#[derive(Debug, Default)]
pub struct Validation {
    pub checked: usize,
    pub errors: Vec<Problem>,
    pub warnings: Vec<Problem>,
}

impl Validation {
    fn check<T>(&mut self, result: Result<T>) {
        if let Err(problem) = result {
            self.errors.push(problem);
        }
    }

    fn check_settings(&mut self, workspace: &Workspace) {
        let settings = &workspace.settings;
        let mut agents = Vec::from_iter(&settings.agent);
        agents.extend(
            settings
                .roles
                .values()
                .filter_map(|role| role.agent.as_ref()),
        );
        for named in agents {
            // An agent that only waits for trust is named correctly.
            if let Some(untrusted) = &settings.untrusted
                && untrusted.defines("agents", &named.name)
            {
                continue;
            }
            let agent = settings.agent_named(&named.name);
            self.check(agent.map_err(|problem| named.blame(problem)));
        }
        let notifier = Launch {
            command: settings.runs.notify_command.clone(),
            ..workspace.helper_launch()
        };
        if let Some(program) = notifier
            .command
            .first()
            .filter(|_| notifier.locate().is_none())
        {
            self.warnings
                .push(Problem::new(msg!("host.no_notifier", program = program)));
        }
        let theme = Theme::load(&workspace.assets, &settings.theme.name);
        self.check(theme.map_err(|problem| settings.theme.blame(problem)));
        for role in settings.roles.keys() {
            self.check(settings.model_choice(role, true));
        }
        self.check(settings.model_choice(Workspace::MAIN, true));
    }

    fn check_project_files(&mut self, workspace: &Workspace) {
        let places = &workspace.project.places;
        match selection::read_state(&workspace.project) {
            Ok(Some(found)) => self.check(state::parse(&found)),
            Ok(None) => {}
            Err(problem) => self.errors.push(problem),
        }
        self.check(workspace.guard().and_then(|guard| guard.rules.load()));
        self.check(Backlog::read(places));
        self.check(instructions::for_every_agent(places, &workspace.settings));
        self.warnings
            .extend(Gathered::for_session(places, &places.root).problems);
        self.checked += skills::load(places, &mut self.errors).len();
    }

    fn check_assets(&mut self, workspace: &Workspace) {
        let assets = &workspace.assets;
        let mut reached = BTreeSet::new();
        let mut unreached = Vec::new();
        for kind in [
            Kind::Workflow,
            Kind::Wizard,
            Kind::Role,
            Kind::Prompt,
            Kind::Template,
            Kind::Theme,
        ] {
            let of_claude = assets.of_claude(kind);
            for name in assets.names(kind) {
                self.checked += 1;
                let errors = self.errors.len();
                match kind {
                    Kind::Workflow => {
                        let survey =
                            Setup::survey(assets, &workspace.settings, &name, &mut self.warnings);
                        reached.extend(survey.reached);
                        unreached.extend(survey.unreached);
                        self.errors.extend(survey.problems);
                    }
                    Kind::Wizard => {
                        let wizard = Wizard::load(assets, &name, &mut self.warnings);
                        self.check(wizard);
                    }
                    Kind::Role => self.check(Role::load(assets, &name)),
                    Kind::Template => self.check(Template::named(assets, &name)),
                    Kind::Prompt => self.check(Prompt::load(assets, &name)),
                    Kind::Theme => self.check(Theme::load(assets, &name)),
                }
                // Another tool's file must not keep devdeck from working.
                if of_claude.iter().any(|(theirs, _)| *theirs == name) {
                    self.warnings.extend(self.errors.drain(errors..));
                }
            }
        }
        // Another workflow may jump to a step that its own never comes to.
        for (position, problem) in unreached {
            if !reached.contains(&position) {
                self.errors.push(problem);
            }
        }
    }
}

pub fn validate(workspace: &Workspace) -> Validation {
    let mut found = Validation {
        warnings: workspace.warnings(),
        ..Validation::default()
    };
    found.check_settings(workspace);
    found.check_project_files(workspace);
    found.check_assets(workspace);
    Validation {
        checked: found.checked,
        errors: distinct(found.errors),
        warnings: distinct(found.warnings),
    }
}

/// One broken role is met by every workflow that uses it.
fn distinct(problems: impl IntoIterator<Item = Problem>) -> Vec<Problem> {
    let mut seen = BTreeSet::new();
    problems
        .into_iter()
        .flat_map(Problem::each)
        .filter(|problem| seen.insert(problem.to_string()))
        .collect()
}
