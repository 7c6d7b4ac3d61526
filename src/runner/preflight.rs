//! Finding a workflow and its agents before anything starts.

use crate::base::{Problem, Result};
use crate::project::Workspace;
use crate::workflow::Setup;
use std::collections::BTreeSet;

/// The workflow as it is on disk now, with every agent that it needs found.
pub fn preflight(
    workspace: &Workspace,
    workflow: &str,
    agent: Option<&str>,
    warnings: &mut Vec<Problem>,
) -> Result<Setup> {
    let setup = Setup::load(&workspace.assets, &workspace.settings, workflow, warnings)?;
    check_agents(workspace, &setup, agent, warnings)?;
    Ok(setup)
}

pub(super) fn check_agents(
    workspace: &Workspace,
    setup: &Setup,
    chosen: Option<&str>,
    warnings: &mut Vec<Problem>,
) -> Result<()> {
    workspace.follow_up_template()?;
    workspace.guard()?;
    if let Some(name) = chosen {
        workspace.settings.agent_named(name)?;
    }
    let mut caveats = BTreeSet::new();
    for role in setup.roles.keys() {
        caveats.extend(
            workspace
                .agent(role, chosen)?
                .spec
                .caveats(&workspace.project.places),
        );
    }
    warnings.extend(caveats.into_iter().map(Problem::new));
    Ok(())
}
