//! A review by the agent outside any run, in as many parts as its model needs, and the report of it.

use super::sheets;
use crate::config::role::Role;
use crate::config::template::Template;
use crate::messages::Channel;
use crate::problem::Result;
use crate::review::parts::Parts;
use crate::review::{
    FileDiff, Finding, Note, Scope, Severity, Sheet, State, Verdict, identity, report,
};
use crate::runtime::consulting::Consultation;
use crate::runtime::{Project, Ui, Workspace, blocking};
use crate::usage::Usage;
use crate::workflow::REVIEWER;
use crate::{sys, t, text};
use serde_json::json;
use tokio_util::sync::CancellationToken;

/// Where the model's window is not known: about 60,000 tokens.
const USUAL_PART: usize = 200_000;
const SMALLEST_PART: usize = 2000;
/// Files that are in memory at once while the parts are cut.
const BATCH: usize = 100;
/// More are named in the report, without their lines.
const REPORTED_FILES: usize = 1000;

pub struct Ask {
    pub scope: Scope,
    pub focus: String,
    pub agent: Option<String>,
    pub channel: Channel,
}

pub struct Reviewed {
    pub sheet: Sheet,
    /// A line for each thing that the reviewer did not read.
    pub left_out: Vec<String>,
    /// Why this is no pass, open findings aside.
    pub doubts: Vec<String>,
    pub usage: Usage,
}

impl Reviewed {
    pub fn open_findings(&self) -> Vec<Finding> {
        let mut findings: Vec<_> = self
            .sheet
            .notes
            .iter()
            .filter(|note| note.state < State::Fixed)
            .filter_map(Note::finding)
            .collect();
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        findings
    }

    pub fn passes(&self) -> bool {
        self.doubts.is_empty()
            && self
                .open_findings()
                .iter()
                .all(|finding| finding.severity < Severity::Critical)
    }

    pub fn headline(&self) -> String {
        let tally = Verdict {
            summary: String::new(),
            findings: self.open_findings(),
        }
        .tally();
        let result = if self.doubts.is_empty() {
            tally
        } else {
            t!("review.incomplete", tally = tally)
        };
        t!(
            "review.headline",
            scope = text::one_line(&self.sheet.title),
            result = result
        )
    }
}

/// A token is seldom under three bytes, and the rest of the window is for the instructions and what the reviewer reads.
fn part_size(workspace: &Workspace, agent: Option<&str>) -> Result<usize> {
    let model = workspace.agent(REVIEWER, agent)?.wish.model;
    let window =
        model.and_then(|model| workspace.settings.target(&model).ok()?.model.context_window);
    Ok(window
        .map_or(USUAL_PART, |tokens| (tokens as usize).saturating_mul(3) / 2)
        .clamp(SMALLEST_PART, 2 * USUAL_PART))
}

fn cut(workspace: &Workspace, sheet: &Sheet, limit: usize) -> Result<Parts> {
    let mut parts = Parts::default();
    for batch in sheet.files.chunks(BATCH) {
        FileDiff::load_all(
            workspace.project.git()?,
            batch,
            &workspace.settings.secrets(),
        )?
        .iter()
        .for_each(|file| parts.add(file, limit));
    }
    let why = |path: &String| {
        t!(if path.ends_with('/') {
            "review.out_repository"
        } else {
            "review.out_too_large"
        })
    };
    parts
        .left_out
        .extend(sheet.left_out.iter().map(|path| (path.clone(), why(path))));
    parts.lacks_code |= parts.diffs.is_empty()
        || sheet
            .left_out
            .iter()
            .any(|path| crate::proof::Language::of(path).is_some());
    Ok(parts)
}

/// `None` if it was stopped.
pub async fn review(
    workspace: &Workspace,
    ui: &Ui,
    ask: Ask,
    sheet: Sheet,
    cancel: &CancellationToken,
) -> Result<Option<Reviewed>> {
    let (limit, for_cut) = (
        part_size(workspace, ask.agent.as_deref())?,
        (workspace.clone(), sheet.clone()),
    );
    let parts = blocking(move || cut(&for_cut.0, &for_cut.1, limit)).await?;
    let (project, instructions) = (
        &workspace.project,
        Role::load(&workspace.assets, REVIEWER)?.instructions,
    );
    let is_dismissed = |note: &&Note| {
        note.state == State::Dismissed
            && note
                .spot
                .as_ref()
                .is_none_or(|spot| sheet.file_named(&spot.file).is_some())
    };
    let dismissed: Vec<Finding> = project.notebook(|book| {
        Ok(book
            .notes
            .iter()
            .map(|stored| &stored.note)
            .filter(is_dismissed)
            .filter_map(Note::finding)
            .collect())
    })?;
    let earlier: Vec<Finding> = sheet
        .notes
        .iter()
        .filter(|note| note.state < State::Fixed)
        .filter_map(Note::finding)
        .collect();
    let mut consultation = Consultation {
        workspace,
        ui,
        role: REVIEWER,
        agent: ask.agent.as_deref(),
        step: "review",
        channel: ask.channel,
        hides_text: true,
        cancel,
        file: project.state_folder("review")?.join("last"),
        usage: Usage::default(),
    };
    let (mut verdict, mut doubts) = (
        Verdict {
            summary: String::new(),
            findings: Vec::new(),
        },
        Vec::new(),
    );
    let (count, files) = (
        parts.diffs.len(),
        sheet
            .files
            .iter()
            .map(|change| &change.path)
            .collect::<Vec<_>>(),
    );
    for (at, diff) in parts.diffs.iter().enumerate() {
        let is_history = !matches!(ask.scope, Scope::Uncommitted | Scope::SinceLooked);
        let task = json!({"title": sheet.title, "is_history": is_history, "focus": ask.focus, "part": at + 1, "parts": count, "files": files});
        let is_here = |finding: &&Finding| {
            finding.file.as_ref().map_or(at == 0, |file| {
                count == 1 || diff.contains(&format!("+++ b/{file}\n"))
            })
        };
        let prompt = Template::named(&workspace.assets, "review")?.render_with_blanks(json!({
            "role": REVIEWER,
            "instructions": instructions,
            "task": Template::named(&workspace.assets, "review-task")?.render(task)?,
            "findings": earlier.iter().filter(is_here).collect::<Vec<_>>(),
            "dismissed": dismissed,
            "diff": diff,
        }))?;
        (count > 1).then(|| {
            ui.emit(crate::messages::Event::Said {
                channel: ask.channel,
                piece: crate::messages::Piece::Notice(t!(
                    "review.part",
                    part = at + 1,
                    parts = count
                )),
            })
        });
        match consultation.ask(prompt, Verdict::parse).await? {
            None => return Ok(None),
            Some(Ok(part)) => {
                if !verdict.summary.contains(&part.summary) {
                    verdict.summary = format!("{}\n{}", verdict.summary, part.summary)
                        .trim()
                        .to_owned();
                }
                let new: Vec<_> = part
                    .findings
                    .into_iter()
                    .filter(|found| !verdict.findings.contains(found))
                    .collect();
                verdict.findings.extend(new);
            }
            Some(Err(why)) => doubts.push(t!(
                "review.no_verdict",
                part = at + 1,
                parts = count,
                why = why
            )),
        }
    }
    let is_whole = doubts.is_empty() && !parts.lacks_code;
    doubts.extend(parts.lacks_code.then(|| t!("review.not_all_read")));
    let (usage, project) = (consultation.usage, project.clone());
    let sheet = blocking(move || {
        file_away(&project, &sheet, verdict, &dismissed, is_whole)?;
        sheets::with_notes(&project, sheet)
    });
    let left_out = parts
        .left_out
        .iter()
        .map(|(path, why)| format!("{}: {why}", text::one_line(path)))
        .collect();
    Ok(Some(Reviewed {
        sheet: sheet.await?,
        left_out,
        doubts,
        usage,
    }))
}

/// Only a review of all of it can say that an earlier finding is fixed.
fn file_away(
    project: &Project,
    sheet: &Sheet,
    mut verdict: Verdict,
    dismissed: &[Finding],
    is_whole: bool,
) -> Result<()> {
    let known: Vec<Finding> = sheet
        .notes
        .iter()
        .filter(|note| note.state != State::Dismissed)
        .filter_map(Note::finding)
        .collect();
    for finding in &mut verdict.findings {
        finding.file = finding
            .file
            .as_ref()
            .and_then(|file| sheet.file_named(file))
            .map(|change| change.path.clone())
            .or(finding.file.take());
    }
    project.notebook(|book| {
        identity::identify(
            &mut verdict.findings,
            &known.iter().collect::<Vec<_>>(),
            &dismissed.iter().collect::<Vec<_>>(),
            || book.new_id('R'),
        );
        for old in known.iter().filter(|_| is_whole) {
            book.find(&old.id)
                .into_iter()
                .for_each(|stored| stored.note.state = State::Fixed);
        }
        for note in verdict
            .findings
            .iter()
            .map(|finding| Note::of(finding, State::Open))
        {
            let text = note
                .spot
                .as_ref()
                .and_then(|spot| sheets::shown_text(project, sheet, spot));
            book.put(note, &sheet.key, text.as_deref())?;
            book.notes.last_mut().into_iter().for_each(|stored| {
                stored.files = sheet
                    .files
                    .iter()
                    .take(20)
                    .map(|file| file.path.clone())
                    .collect()
            });
        }
        book.summaries.insert(sheet.key.clone(), verdict.summary);
        Ok(())
    })
}

pub fn html(workspace: &Workspace, sheet: &Sheet, left_out: &[String]) -> Result<String> {
    let (shown, rest) = sheet.files.split_at(sheet.files.len().min(REPORTED_FILES));
    let diffs = FileDiff::load_all(
        workspace.project.git()?,
        shown,
        &workspace.settings.secrets(),
    )?;
    let rest = rest
        .iter()
        .map(|change| format!("{}: {}", change.label(), t!("report.too_long")));
    report::html(
        sheet,
        &diffs,
        &left_out.iter().cloned().chain(rest).collect::<Vec<_>>(),
    )
}

/// Gives the file, relative to the project.
pub(super) fn save_report(
    workspace: &Workspace,
    sheet: &Sheet,
    left_out: &[String],
) -> Result<String> {
    if sheet.files.is_empty() {
        return Err(sheets::nothing_in(sheet));
    }
    let file = format!(
        "{}/reviews/{}-{}.html",
        Project::OUTPUT,
        sys::local_time(sys::now(), "%Y%m%d-%H%M%S"),
        text::slug(&sheet.title)
    );
    workspace
        .project
        .write_output(&file, &html(workspace, sheet, left_out)?)
        .map(|()| file)
}
