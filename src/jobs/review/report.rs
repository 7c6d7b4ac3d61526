//! A sheet as one HTML page.

use super::{proof, sheets};
use crate::base::{Result, t, text};
use crate::project::{Project, Workspace};
use crate::review::{FileDiff, Sheet, report};
use crate::sys;

/// More are named in the report, without their lines.
const REPORTED_FILES: usize = 1000;

pub fn html(workspace: &Workspace, sheet: &Sheet, left_out: &[String]) -> Result<String> {
    let (shown, rest) = sheet.files.split_at(sheet.files.len().min(REPORTED_FILES));
    let secrets = workspace.real_secrets();
    let diffs = FileDiff::load_to_share(workspace.project.git()?, shown, &secrets)?;
    let mut left_out = left_out.to_vec();
    for change in rest {
        left_out.push(format!("{}: {}", change.label(), t!("report.too_long")));
    }
    let judged = proof::outcome(&workspace.project, sheet)?;
    let page = report::html(sheet, judged.as_ref(), &diffs, &left_out)?;
    // The user may have typed one in a comment or a command.
    Ok(secrets.also_escaped(report::escaped).hide(page))
}

/// Gives the file, relative to the project.
pub fn save(workspace: &Workspace, sheet: &Sheet, left_out: &[String]) -> Result<String> {
    if sheet.files.is_empty() {
        return Err(sheets::nothing_in(sheet));
    }
    let time = sys::local_time(sys::now(), "%Y%m%d-%H%M%S");
    let name = text::slug(&sheet.title);
    let file = format!("{}/reviews/{time}-{name}.html", Project::OUTPUT);
    let page = html(workspace, sheet, left_out)?;
    workspace.project.write_output(&file, &page)?;
    Ok(file)
}
