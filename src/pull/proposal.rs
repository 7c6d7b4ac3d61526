//! A pull request as it is about to be opened or updated, for the user to read first.

use super::body::{self, Parts};
use super::commits::{self, Commits};
use super::site::Site;
use crate::base::{Message, Problem, Result, msg, t, text};
use crate::commit::screen_commit;
use crate::config::template::plain;
use crate::forge::{NewPull, Pull};
use crate::undo::turn::edited_only_in_pauses;
use crate::workflow::{Status, family, summary};
use std::collections::BTreeSet;

/// Of the worker's own account.
const SUMMARY_BYTES: usize = 4000;
const TITLE_LIMIT: usize = 200;
const COMMITS_LISTED: usize = 50;

#[derive(Default)]
pub struct Options {
    pub is_draft: bool,
    /// In place of the default branch.
    pub base: Option<String>,
}

pub struct Proposal {
    pub title: String,
    pub body: String,
    pub base: String,
    pub is_draft: bool,
    /// Those that the push would make public.
    pub new_commits: Vec<String>,
    /// Why it can only be a draft.
    pub doubts: Vec<Message>,
    /// What the user might not expect to be sent, or left out.
    pub cautions: Vec<String>,
    commits: Commits,
    existing: Option<Pull>,
    needs_push: bool,
}

fn doubts(site: &Site, commits: &Commits) -> Vec<Message> {
    let status = site.run.status(false);
    let mut doubts = Vec::from_iter(commits.failure.clone());
    if status != Status::Passed {
        doubts.push(msg!("pull.not_passed", outcome = status.label()));
        doubts.extend_from_slice(site.run.reasons());
    }
    doubts
}

fn cautions(site: &Site, commits: &Commits) -> Result<Vec<String>> {
    let run = &site.run;
    let repo = site.workspace.project.git()?;
    let secrets = site.workspace.settings.secrets();
    let mut others = BTreeSet::new();
    let mut held = BTreeSet::new();
    for commit in repo.latest_changes(&site.unpushed(&commits.head))? {
        let screened = screen_commit(repo, &commit, &secrets)?;
        others.extend(screened.files);
        held.extend(screened.held);
    }
    others.retain(|path| !commits.paths.contains(path));
    let mut edited = run.evidence.stale.clone();
    edited.retain(|path| !commits.taken_back.contains(path) && !others.contains(path));
    let mut lines = Vec::new();
    for (key, files) in [
        ("pull.holds_secrets", Vec::from_iter(held)),
        ("pull.other_files", Vec::from_iter(others)),
        ("pull.held_back", commits.held_back.clone()),
        (
            "commit.users_files",
            Vec::from_iter(edited_only_in_pauses(repo, &run.measured_turns())?),
        ),
        ("pull.taken_back", commits.taken_back.clone()),
        ("pull.later_edits", edited),
        ("pull.reverts", reverted(site, commits)?),
    ] {
        if !files.is_empty() {
            lines.push(t!(key, files = text::listed(&files)));
        }
    }
    if !run.evidence.stale.is_empty() && run.worktree_outcome.is_none() {
        lines.push(t!("pull.resume_first", run = run.id()));
    }
    Ok(lines)
}

/// The files whose published changes the push would take back, as after a switch and a `resume`.
fn reverted(site: &Site, commits: &Commits) -> Result<Vec<String>> {
    let (Some(base), Some(published)) = (&site.run.touched.base, &site.record.published) else {
        return Ok(Vec::new());
    };
    let repo = site.workspace.project.git()?;
    let sent = &repo.changed_set(base, published)? & &site.record.paths;
    Ok(Vec::from_iter(
        &sent - &repo.changed_set(base, &commits.source)?,
    ))
}

fn bullets(lines: &[Message]) -> String {
    let lines: Vec<String> = lines
        .iter()
        .map(|line| format!("- {}", plain(&text::one_line(&line.to_string()))))
        .collect();
    lines.join("\n")
}

/// The part of the body that is rewritten at each update.
pub(super) fn own_part(site: &Site, doubts: &[Message]) -> Result<String> {
    let mut parts = Vec::new();
    if !doubts.is_empty() {
        parts.push(format!(
            "**{}**\n\n{}",
            t!("pull.why_draft"),
            bullets(doubts)
        ));
    }
    if !site.record.rounds.is_empty() {
        parts.push(format!(
            "**{}**\n\n{}",
            t!("pull.since"),
            bullets(&site.record.rounds)
        ));
    }
    let receipt = site.workspace.receipt(&site.run)?;
    let headline = plain(&summary::headline(&site.run, false));
    parts.push(format!(
        "<details>\n<summary>{}</summary>\n\n{}\n\n</details>",
        t!("pull.receipt"),
        body::shortened(&receipt)
    ));
    Ok(site.public(format!("{headline}\n\n{}", parts.join("\n\n"))))
}

fn first_body(site: &Site, commits: &Commits) -> Result<String> {
    let run = &site.run;
    let repo = site.workspace.project.git()?;
    let words = run
        .closings()
        .first()
        .map(|(_, closing)| closing.words.clone())
        .filter(|words| !words.trim().is_empty());
    let mut words = words.unwrap_or(run.start.title.clone()) + "\n";
    for line in family::children(run, false)
        .iter()
        .filter(|_| !run.is_race())
    {
        words += &format!("\n- {}: {}", line.node.title, line.note);
    }
    let issue = run.start.issue.as_ref().map(|issue| {
        let repo = if issue.repo.eq_ignore_ascii_case(&site.record.target.repo) {
            ""
        } else {
            &issue.repo
        };
        format!("{repo}#{}", issue.number)
    });
    let gates = run.last_checks().iter().map(|gate| {
        format!(
            "- {}: {}",
            plain(&gate.label),
            Status::from(gate.status).label()
        )
    });
    let counts = run
        .evidence
        .tests
        .as_ref()
        .map(|tests| format!("- {}", tests.counts.describe()));
    let parts = Parts {
        summary: super::replies::inert(text::head(&words, SUMMARY_BYTES)),
        testing: gates.chain(counts).collect::<Vec<_>>().join("\n"),
        issue,
    };
    let template = body::template(repo, &repo.tree_of(&commits.head)?).unwrap_or_default();
    Ok(site.public(body::fill(&template, parts)))
}

impl Proposal {
    /// It makes the commits, and sends nothing.
    pub async fn of(site: &Site, options: Options) -> Result<Self> {
        if let Some(base) = &options.base
            && !site.forge.has_branch(&site.record.target, base).await?
        {
            let problem = msg!(
                "pull.no_base",
                repo = site.record.target.repo,
                branch = base
            );
            return Err(Problem::new(problem).hint(msg!("hint.check_spelling")));
        }
        if let Some(what) = &site.run.evidence.unseen.unfinished {
            // The run's last files may have git's conflict markers.
            return Err(Problem::new(msg!("reason.unfinished", what = what)));
        }
        let existing = site.pull().await?;
        let base = existing
            .as_ref()
            .map(|pull| pull.base.clone())
            .or(options.base)
            .unwrap_or(site.record.target.default_branch.clone());
        let base_commit = site.base_commit(&base).await?;
        let tip = site.fetch(&site.record.branch).await?;
        let commits = commits::make(site, tip.clone()).await?;
        let needs_push = tip.as_ref() != Some(&commits.head);
        let is_same = !needs_push && site.record.published.as_ref() == Some(&commits.source);
        // The user's later edits to their own files say nothing about what was pushed.
        let doubts = if is_same && site.run.status(false) != Status::Passed {
            site.record.doubts.clone()
        } else {
            doubts(site, &commits)
        };
        if let Some(pull) = &existing
            && !pull.is_draft
            && needs_push
            && !doubts.is_empty()
        {
            return Err(Problem::new(msg!(
                "pull.no_draft",
                url = pull.url,
                why = Message::join(&doubts, "; ")
            ))
            .hint(msg!("pull.pass_first")));
        }
        let body = match &existing {
            Some(pull) if is_same && site.run.status(false) != Status::Passed => pull.body.clone(),
            Some(pull) => body::with_own_part(&pull.body, &own_part(site, &doubts)?),
            None => body::with_own_part(&first_body(site, &commits)?, &own_part(site, &doubts)?),
        };
        let repo = site.workspace.project.git()?;
        let new_commits = repo.subjects(&site.unpushed(&commits.head))?;
        let mut cautions = cautions(site, &commits)?;
        if let Some(commit) = base_commit.filter(|_| existing.is_none()) {
            let all = repo.subjects(&[format!("{commit}..{}", commits.head)])?;
            if all.is_empty() && !commits.held_back.is_empty() {
                let files = text::listed(&commits.held_back);
                return Err(Problem::new(msg!("pull.held_back", files = files)));
            }
            if all.is_empty() {
                return Err(Problem::new(msg!("pull.nothing_new", base = base)));
            }
            if all.len() > new_commits.len() {
                let count = all.len() - new_commits.len();
                cautions.push(t!("pull.more_commits", count = count, base = base));
            }
        }
        let title = match &new_commits[..] {
            [only] => only.split_once(' ').map_or("", |(_, subject)| subject),
            _ => &site.run.start.title,
        };
        Ok(Self {
            title: site.public(text::headline(title, TITLE_LIMIT)),
            body,
            base,
            is_draft: options.is_draft || !doubts.is_empty(),
            new_commits,
            doubts,
            cautions,
            commits,
            existing,
            needs_push,
        })
    }

    /// The forge has all of it already.
    pub fn is_published(&self) -> bool {
        !self.needs_push
            && self
                .existing
                .as_ref()
                .is_some_and(|pull| pull.body.replace("\r\n", "\n").trim() == self.body.trim())
    }

    /// What would happen, without the body.
    pub fn lines(&self, site: &Site) -> Vec<String> {
        let target = &site.record.target;
        let mut lines = vec![match &self.existing {
            Some(pull) => t!("pull.updates", url = pull.url),
            None => t!(
                if self.is_draft {
                    "pull.opens_draft"
                } else {
                    "pull.opens"
                },
                repo = target.repo,
                base = self.base,
                title = self.title
            ),
        }];
        if self.needs_push {
            lines.push(t!(
                "pull.pushes",
                count = self.new_commits.len(),
                fork = target.fork,
                branch = site.record.branch
            ));
            let unlisted = self.new_commits.len().saturating_sub(COMMITS_LISTED);
            if unlisted > 0 {
                lines.push("  …".to_owned());
            }
            let listed = &self.new_commits[unlisted..];
            lines.extend(listed.iter().map(|commit| format!("  {commit}")));
        }
        lines.extend(self.cautions.iter().cloned());
        if !self.commits.differs.is_empty() && self.commits.failure.is_none() {
            lines.push(t!(
                "pull.differs",
                files = text::listed(&self.commits.differs)
            ));
        }
        if !self.doubts.is_empty() {
            lines.push(t!("pull.why_draft"));
            lines.extend(self.doubts.iter().map(|doubt| format!("  {doubt}")));
        }
        lines
    }

    pub async fn publish(&self, site: &mut Site) -> Result<()> {
        if self.needs_push {
            site.push(&self.commits.head).await?;
        }
        site.record.published = Some(self.commits.source.clone());
        site.record.paths.clone_from(&self.commits.paths);
        site.record.doubts.clone_from(&self.doubts);
        site.save()?;
        let target = &site.record.target;
        let pull = match &self.existing {
            Some(pull) => {
                if pull.body != self.body {
                    site.forge.set_body(target, pull.number, &self.body).await?;
                }
                pull.clone()
            }
            None => {
                let new = NewPull {
                    title: &self.title,
                    body: &self.body,
                    branch: &site.record.branch,
                    base: &self.base,
                    is_draft: self.is_draft,
                };
                site.forge.open_pull(target, &new).await?
            }
        };
        site.record.number = Some(pull.number);
        site.record.url = pull.url;
        site.save()
    }
}
