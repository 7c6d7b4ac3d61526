//! Trying one entrant's tests on another's code.

use super::known::Known;
use super::memory::Memory;
use super::mixed_tree::why_never_ran;
use super::result::Interruption;
use super::scratch::Scratch;
use super::site::Site;
use crate::evidence::is_test_side;
use crate::evidence::results::TestStatus;
use crate::git::{Change, Tree};

/// Whether the tests among `rival`, which are a rival's changes, hold on `code`. That is not known
/// if there are none, or if they cannot run there, as when they call what only the rival has.
pub async fn try_tests(
    site: &mut Site,
    code: Tree,
    rival: Vec<Change>,
    known: &Known,
) -> Result<Option<bool>, Interruption> {
    let mut tests = rival;
    tests.retain(|change| change.new.is_some() && is_test_side(&change.path));
    let Some(command) = known.test_command.as_ref().filter(|_| !tests.is_empty()) else {
        return Ok(None);
    };
    let mixed = site.git(move |repo| {
        let edits: Vec<_> = tests
            .iter()
            .map(|change| (change.path.as_str(), change.new.clone()))
            .collect();
        repo.edited(&code, &edits)
    });
    let mixed = mixed.await?;
    let tried = Scratch::new(command, known, None, &Memory::default())
        .run(site, mixed, "", &[])
        .await?;
    if tried.is_green() {
        return Ok(Some(true));
    }
    let Some(report) = tried.report() else {
        let never_ran = why_never_ran(tried.result.end, &tried.result.output, &tried.result.detail);
        return Ok(never_ran.is_none().then_some(false));
    };
    let mut red = report
        .red()
        .filter(|id| !known.accepted_failures.contains(*id))
        .peekable();
    if red.peek().is_none() {
        return Ok(tried.has_red_test().then_some(true));
    }
    let has_run = |id: &String| {
        let test = &report.tests[id];
        test.status == TestStatus::Failed
            && why_never_ran(None, &test.output, &tried.result.detail).is_none()
    };
    Ok(red.any(has_run).then_some(false))
}
