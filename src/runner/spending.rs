//! What a budget cannot count, and waiting out a rate limit.

use super::active::ActiveRun;
use crate::base::usage::Budget;
use crate::base::{Message, Result, msg, text};
use crate::config::Protocol;
use crate::project::Workspace;
use crate::provider::catalogue;
use crate::sys;
use crate::workflow::Setup;
use std::collections::BTreeSet;
use std::time::Duration;

/// A warning for each agent of the run that is known to report nothing that `budget` could count.
pub fn blind_spots(
    workspace: &Workspace,
    setup: &Setup,
    chosen: Option<&str>,
    budget: Option<Budget>,
) -> Result<BTreeSet<Message>> {
    let mut warnings = BTreeSet::new();
    let Some(budget) = budget else {
        return Ok(warnings);
    };
    for role in setup.roles.keys() {
        let agent = workspace.configured_agent(role, chosen)?;
        let has_no_price = |model: &str| {
            workspace
                .settings
                .target(model)
                // Its agent is about to fetch the price.
                .is_ok_and(|target| target.model.cost.is_none() && !catalogue::is_due(&target))
        };
        let lacks_price = agent.spec.is_builtin()
            && agent
                .model_choice
                .model
                .as_deref()
                .is_some_and(has_no_price);
        let key = match budget {
            _ if agent.spec.protocol == Protocol::Command => "budget.nothing_reported",
            Budget::Dollars(_) if agent.spec.reports_no_cost => "budget.no_cost",
            Budget::Dollars(_) if lacks_price => "budget.no_price",
            _ => continue,
        };
        warnings.insert(msg!(key, name = agent.spec.name));
    }
    Ok(warnings)
}

/// Of other agents this is only known after their first turn.
pub fn warn_if_uncounted(active: &mut ActiveRun, agent: &str) {
    let run = active.run();
    let turn = run.activities.last().and_then(|activity| activity.turn());
    let (Some(budget), Some(turn)) = (run.start.budget, turn) else {
        return;
    };
    if budget.share(&turn.usage).is_some() {
        return;
    }
    let key = if turn.usage.total_tokens().is_some() {
        "budget.no_cost"
    } else {
        "budget.nothing_reported"
    };
    let warning = msg!(key, name = agent);
    if active.warned.insert(warning.clone()) {
        active.events().notice(warning);
    }
}

/// A cancel ends the wait too.
pub async fn wait_out_limit(active: &ActiveRun) {
    let Some(wait) = &active.run().wait else {
        return;
    };
    let left = wait.until.saturating_sub(sys::now());
    let until = sys::local_time(wait.until, "%H:%M:%S");
    active.events().notice(msg!(
        "limit.waiting",
        time = text::duration(left),
        until = until
    ));
    active
        .cancel()
        .run_until_cancelled(tokio::time::sleep(Duration::from_millis(left)))
        .await;
}
