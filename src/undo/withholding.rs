//! Keeping ignored files out of git when a plan changes the ignore rules.

use super::plan::Plan;
use super::unheld_list::Stock;
use crate::base::Result;
use crate::git::Repo;

/// Runs `perform`, which carries `plan` out between turns. The files that it un-ignores are
/// withheld, as they would be after a turn that did the same.
pub fn withholding<T>(repo: &Repo, plan: &Plan, perform: impl FnOnce() -> Result<T>) -> Result<T> {
    if !plan.changes_ignore_rules() {
        return perform();
    }
    let before = repo.unkept_snapshot()?;
    let mut ignored = Stock::take(repo, &before)?.ignored;
    ignored.extend(repo.ignored_output()?);
    repo.withhold(ignored, &before)?;
    let done = perform()?;
    repo.withhold(Vec::new(), &repo.unkept_snapshot()?)?;
    Ok(done)
}
