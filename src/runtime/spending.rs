//! What a budget cannot count, and waiting out a rate limit.

use super::Workspace;
use super::driver::Driver;
use crate::config::Protocol;
use crate::problem::{Problem, Result};
use crate::usage::Budget;
use crate::workflow::Setup;
use crate::{sys, t, text};
use std::collections::BTreeSet;
use std::time::Duration;

/// One for each agent of the run that is known to report nothing that `budget` could count.
pub(super) fn blind_spots(
    workspace: &Workspace,
    setup: &Setup,
    chosen: Option<&str>,
    budget: Option<Budget>,
) -> Result<Vec<Problem>> {
    let mut blind = BTreeSet::new();
    for role in setup.roles.keys().filter(|_| budget.is_some()) {
        let agent = workspace.configured_agent(role, chosen)?;
        let target = agent
            .wish
            .model
            .as_ref()
            .and_then(|model| workspace.settings.target(model).ok());
        let lacks_price =
            agent.spec.is_builtin() && target.is_some_and(|target| target.model.cost.is_none());
        let key = match budget {
            _ if agent.spec.protocol == Protocol::Command => "budget.nothing_reported",
            Some(Budget::Dollars(_)) if agent.spec.reports_no_cost => "budget.no_cost",
            Some(Budget::Dollars(_)) if lacks_price => "budget.no_price",
            _ => continue,
        };
        blind.insert(t!(key, name = agent.spec.name));
    }
    Ok(blind.into_iter().map(Problem::new).collect())
}

impl Driver {
    pub(super) fn having_warned(mut self, warnings: &[Problem]) -> Self {
        self.warned
            .extend(warnings.iter().map(|warning| warning.message.clone()));
        self
    }

    /// Of other agents this is only known after their first turn.
    pub(super) fn note_uncounted(&mut self, agent: &str) {
        let usage = self
            .run()
            .activities
            .last()
            .and_then(|activity| activity.turn())
            .map(|turn| turn.usage);
        let key = match self.run().start.budget.zip(usage) {
            Some((budget, usage)) if budget.share(&usage).is_some() => return,
            Some((_, usage)) if usage.total_tokens().is_some() => "budget.no_cost",
            Some(_) => "budget.nothing_reported",
            None => return,
        };
        let warning = t!(key, name = agent);
        if self.warned.insert(warning.clone()) {
            self.record.ui.notice(warning);
        }
    }

    /// False if the run was cancelled meanwhile.
    pub(super) async fn wait_out_limit(&self) -> bool {
        let Some(until) = self.run().wait.as_ref().map(|wait| wait.until) else {
            return true;
        };
        let left = until.saturating_sub(sys::now());
        self.record.ui.notice(t!(
            "limit.waiting",
            time = text::duration(left),
            until = sys::local_time(until, "%H:%M:%S")
        ));
        self.cancel
            .run_until_cancelled(tokio::time::sleep(Duration::from_millis(left)))
            .await
            .is_some()
    }
}
