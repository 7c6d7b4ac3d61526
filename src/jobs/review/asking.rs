//! A review by the agent outside any run, in as many parts as its model needs.

pub use super::report::html;

use super::notes;
use crate::base::usage::Usage;
use crate::base::{Result, msg, t, text};
use crate::config::role::Role;
use crate::config::template::Template;
use crate::evidence::Language;
use crate::project::{Project, Workspace};
use crate::protocol::{Channel, Event, TranscriptItem};
use crate::review::parts::Parts;
use crate::review::{FileDiff, Finding, Note, Scope, Severity, Sheet, State, Verdict, identity};
use crate::sys::blocking;
use crate::turn::{Answer, Consultation, Services};
use crate::workflow::REVIEWER;
use serde_json::json;
use std::cmp::Reverse;
use tokio_util::sync::CancellationToken;

/// Where the model's window is not known: about 60,000 tokens.
const USUAL_PART: usize = 200_000;
const SMALLEST_PART: usize = 2000;
/// Files that are in memory at once while the parts are cut.
const BATCH: usize = 100;
/// How many of the sheet's files a finding remembers. It is shown while one of them has changes.
const FILES_REMEMBERED: usize = 20;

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

fn unfixed_findings(sheet: &Sheet) -> Vec<Finding> {
    sheet
        .notes
        .iter()
        .filter(|note| note.state < State::Fixed)
        .filter_map(Note::finding)
        .collect()
}

impl Reviewed {
    pub fn open_findings(&self) -> Vec<Finding> {
        let mut findings = unfixed_findings(&self.sheet);
        findings.sort_by_key(|finding| Reverse(finding.severity));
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
            findings: self.open_findings(),
            ..Verdict::default()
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
    let model = workspace.agent(REVIEWER, agent)?.model_choice.model;
    // Only an agent that is not built in knows the window of a model that devdeck cannot name.
    let window =
        model.and_then(|model| workspace.settings.target(&model).ok()?.model.context_window);
    Ok(window
        .map_or(USUAL_PART, |tokens| (tokens as usize).saturating_mul(3) / 2)
        .clamp(SMALLEST_PART, 2 * USUAL_PART))
}

fn cut(workspace: &Workspace, sheet: &Sheet, limit: usize) -> Result<Parts> {
    let secrets = workspace.real_secrets();
    let mut parts = Parts::default();
    for batch in sheet.files.chunks(BATCH) {
        for file in &FileDiff::load_to_share(workspace.project.git()?, batch, &secrets)? {
            parts.add(file, limit);
        }
    }
    let repo = workspace.project.git()?;
    let withheld = repo.withheld()?;
    for path in &sheet.left_out {
        let why = if path.ends_with('/') {
            t!("review.out_repository")
        } else if withheld.is_private(repo, path.as_ref()) {
            t!("commit.secret")
        } else {
            t!("review.out_too_large")
        };
        parts.left_out.push((path.clone(), why));
        parts.lacks_code |= Language::of(path).is_some();
    }
    parts.lacks_code |= parts.diffs.is_empty();
    Ok(parts)
}

/// Those on the sheet's files, or on no file, from any earlier review.
fn dismissed_findings(project: &Project, sheet: &Sheet) -> Result<Vec<Finding>> {
    project.notebook(|book| {
        let mut findings = Vec::new();
        for stored in &book.notes {
            let note = &stored.note;
            let applies = note
                .spot
                .as_ref()
                .is_none_or(|spot| sheet.file_named(&spot.file).is_some());
            if note.state == State::Dismissed && applies {
                findings.extend(note.finding());
            }
        }
        Ok(findings)
    })
}

/// What the prompts of all parts are made from.
struct Prompts<'a> {
    workspace: &'a Workspace,
    ask: &'a Ask,
    sheet: &'a Sheet,
    diffs: &'a [String],
    dismissed: &'a [Finding],
}

impl Prompts<'_> {
    fn for_part(&self, at: usize) -> Result<String> {
        let assets = &self.workspace.assets;
        let diff = &self.diffs[at];
        let files: Vec<_> = self.sheet.files.iter().map(|file| &file.path).collect();
        let task = Template::named(assets, "review-task")?.render(json!({
            "title": self.sheet.title,
            "is_history": !matches!(self.ask.scope, Scope::Uncommitted | Scope::SinceLooked | Scope::Files(_)),
            "is_whole": matches!(self.ask.scope, Scope::Files(_)),
            "focus": self.ask.focus,
            "part": at + 1,
            "parts": self.diffs.len(),
            "files": files,
        }))?;
        let mut earlier = unfixed_findings(self.sheet);
        earlier.retain(|finding| match &finding.file {
            Some(file) => self.diffs.len() == 1 || diff.contains(&format!("+++ b/{file}\n")),
            None => at == 0,
        });
        Template::named(assets, "review")?.render_with_blanks(json!({
            "role": REVIEWER,
            "instructions": Role::load(assets, REVIEWER)?.instructions,
            "task": task,
            "findings": earlier,
            "dismissed": self.dismissed,
            "diff": diff,
        }))
    }
}

/// Adds what the verdict on one part says that is new.
fn merge(whole: &mut Verdict, mut part: Verdict) {
    if !whole.summary.contains(&part.summary) {
        let joined = format!("{}\n{}", whole.summary, part.summary);
        whole.summary = joined.trim().to_owned();
    }
    part.findings
        .retain(|finding| !whole.findings.contains(finding));
    whole.findings.append(&mut part.findings);
}

/// `None` if it was stopped.
pub async fn review(
    workspace: &Workspace,
    services: &Services,
    ask: Ask,
    sheet: Sheet,
    cancel: &CancellationToken,
) -> Result<Option<Reviewed>> {
    let limit = part_size(workspace, ask.agent.as_deref())?;
    let parts = {
        let workspace = workspace.clone();
        let sheet = sheet.clone();
        blocking(move || cut(&workspace, &sheet, limit)).await?
    };
    let project = &workspace.project;
    let dismissed = dismissed_findings(project, &sheet)?;
    let prompts = Prompts {
        workspace,
        ask: &ask,
        sheet: &sheet,
        diffs: &parts.diffs,
        dismissed: &dismissed,
    };
    let mut consultation = Consultation {
        workspace,
        services,
        role: REVIEWER,
        agent: ask.agent.as_deref(),
        step: "review",
        channel: ask.channel,
        hides_text: true,
        cancel,
        file: project.state_folder("review")?.join("last"),
        usage: Usage::default(),
    };
    let mut verdict = Verdict::default();
    let mut doubts = Vec::new();
    let count = parts.diffs.len();
    for at in 0..count {
        let prompt = prompts.for_part(at)?;
        if count > 1 {
            let notice = msg!("review.part", part = at + 1, parts = count);
            services.events.emit(Event::Said {
                channel: ask.channel,
                item: TranscriptItem::Notice(notice),
            });
        }
        match consultation.ask(prompt, Verdict::parse).await? {
            Answer::Cancelled => return Ok(None),
            Answer::Given(part) => merge(&mut verdict, part),
            Answer::Missing(why) => doubts.push(t!(
                "review.no_verdict",
                part = at + 1,
                parts = count,
                why = why
            )),
        }
    }

    if parts.lacks_code {
        doubts.push(t!("review.not_all_read"));
    }
    let is_whole = doubts.is_empty();
    let usage = consultation.usage;
    let project = project.clone();
    let sheet = blocking(move || {
        let mut sheet = sheet;
        store_verdict(&project, &sheet, verdict, &dismissed, is_whole)?;
        notes::add_to(&project, &mut sheet, None)?;
        Ok(sheet)
    })
    .await?;
    let left_out = parts
        .left_out
        .iter()
        .map(|(path, why)| format!("{}: {why}", text::one_line(path)))
        .collect();
    Ok(Some(Reviewed {
        sheet,
        left_out,
        doubts,
        usage,
    }))
}

/// Only a review of all of it can say that an earlier finding is fixed.
fn store_verdict(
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
        if let Some(file) = &finding.file
            && let Some(change) = sheet.file_named(file)
        {
            finding.file = Some(change.path.clone());
        }
    }
    project.notebook(|book| {
        identity::identify(
            &mut verdict.findings,
            &known.iter().collect::<Vec<_>>(),
            &dismissed.iter().collect::<Vec<_>>(),
            || book.new_id('R'),
        );
        if is_whole {
            for old in &known {
                if let Some(stored) = book.find(&old.id) {
                    stored.note.state = State::Fixed;
                }
            }
        }
        for finding in &verdict.findings {
            let note = Note::of(finding, State::Open);
            let text = match &note.spot {
                Some(spot) => notes::shown_text(project, sheet, spot)?,
                None => None,
            };
            book.put(note, &sheet.key, text.as_deref())?;
            if let Some(stored) = book.notes.last_mut() {
                stored.files = sheet
                    .files
                    .iter()
                    .take(FILES_REMEMBERED)
                    .map(|file| file.path.clone())
                    .collect();
            }
        }
        book.summaries.insert(sheet.key.clone(), verdict.summary);
        Ok(())
    })
}
