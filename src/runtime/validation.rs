//! Checking the config and every asset, with the loaders that a run would use.

use super::Workspace;
use crate::config::assets::Kind;
use crate::config::prompts::Prompt;
use crate::config::role::Role;
use crate::config::template::Template;
use crate::config::theme::Theme;
use crate::config::{instructions, skills};
use crate::devflow::backlog::Backlog;
use crate::devflow::state;
use crate::problem::Problem;
use crate::wizard::Wizard;
use crate::workflow::Setup;
use std::collections::BTreeSet;

#[derive(Debug, Default)]
pub struct Validation {
    pub checked: usize,
    pub errors: Vec<Problem>,
    pub warnings: Vec<Problem>,
}

pub fn validate(workspace: &Workspace) -> Validation {
    let Workspace {
        assets,
        settings,
        project,
    } = workspace;
    let mut warnings = workspace.warnings();
    let mut results = Vec::new();
    // An agent that only waits for trust is named correctly.
    let named_agents = settings.agent.iter().chain(
        settings
            .roles
            .values()
            .filter_map(|role| role.agent.as_ref()),
    );
    let named_agents = named_agents.filter(|named| {
        !settings
            .untrusted
            .as_ref()
            .is_some_and(|config| config.defines("agents", &named.name))
    });
    results.extend(named_agents.map(|named| {
        settings
            .agent_named(&named.name)
            .err()
            .map(|problem| named.blame(problem))
    }));
    results.push(
        Theme::load(assets, &settings.theme.name)
            .err()
            .map(|problem| settings.theme.blame(problem)),
    );

    results.extend(
        settings
            .roles
            .keys()
            .map(String::as_str)
            .chain([Workspace::MAIN])
            .map(|role| settings.wish(role, true).err()),
    );

    results.push(
        super::selection::read_state(project)
            .and_then(|found| found.as_ref().map(state::parse).transpose())
            .err(),
    );
    results.push(workspace.guard().and_then(|guard| guard.rules.load()).err());
    results.push(Backlog::read(&project.places).err());
    results.push(instructions::standing(&project.places, settings).err());
    let mut broken_skills = Vec::new();
    let mut checked = skills::load(&project.places, &mut broken_skills).len();
    results.extend(broken_skills.into_iter().map(Some));
    let (mut reached, mut unreached) = (BTreeSet::new(), Vec::new());
    for kind in [
        Kind::Workflow,
        Kind::Wizard,
        Kind::Role,
        Kind::Prompt,
        Kind::Template,
        Kind::Theme,
    ] {
        for name in assets.names(kind) {
            checked += 1;
            results.push(match kind {
                Kind::Workflow => {
                    let survey = Setup::survey(assets, settings, &name, &mut warnings);
                    reached.extend(survey.reached);
                    unreached.extend(survey.unreached);
                    Problem::any(survey.problems).err()
                }
                Kind::Wizard => Wizard::load(assets, &name, &mut warnings).err(),
                Kind::Role => Role::load(assets, &name).err(),
                Kind::Template => Template::named(assets, &name).err(),
                Kind::Prompt => Prompt::load(assets, &name).err(),
                Kind::Theme => Theme::load(assets, &name).err(),
            });
        }
    }
    // Another workflow may jump to a step that its own never comes to.
    results.extend(
        unreached
            .into_iter()
            .map(|(at, problem)| (!reached.contains(&at)).then_some(problem)),
    );
    Validation {
        checked,
        errors: distinct(results.into_iter().flatten()),
        warnings: distinct(warnings),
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
