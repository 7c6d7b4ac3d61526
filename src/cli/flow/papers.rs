//! `status`, `req`, `feat` and `task`.

use super::arguments::{Filter, PaperAction, TaskAction};
use super::{Outcome, Reply, Session, routine};
use crate::config::devflow::DevflowConfig;
use crate::devflow::papers::{Kind, Paper, Shelf};
use crate::devflow::program;
use crate::devflow::tasks::Tasks;
use crate::problem::{Problem, Result};
use crate::text;
use serde_json::json;
use std::collections::BTreeMap;
use unicode_width::UnicodeWidthStr;

impl Session<'_> {
    fn devflow_config(&self) -> Result<DevflowConfig> {
        DevflowConfig::read(
            self.config
                .unwrap_or(&self.places().devflow().join("config.toml")),
            &mut Vec::new(),
        )
    }

    fn shelf(&self, kind: Kind) -> Result<Shelf> {
        Ok(Shelf::new(
            &self.project.root().join(self.devflow_config()?.docs()),
            kind,
        ))
    }

    /// One unreadable file does not hide the others.
    fn papers(&self, kind: Kind) -> Result<Vec<Paper>> {
        Ok(self
            .shelf(kind)?
            .list()
            .filter_map(|paper| paper.map_err(|problem| self.ui.notice(problem)).ok())
            .collect())
    }
}

impl Filter {
    fn takes(&self, status: &str, requirement: &str) -> bool {
        let matches = |wanted: &Option<String>, found: &str| {
            wanted
                .as_ref()
                .is_none_or(|wanted| wanted.to_lowercase() == found.to_lowercase())
        };
        matches(&self.status, status) && matches(&self.requirement, requirement)
    }
}

/// As in DevFlow, a value that was left out is read from standard input.
fn or_ask(given: Option<String>, flag: &str) -> Result<String> {
    let ask = || {
        let _ = std::io::Write::write_all(&mut std::io::stderr(), format!("{flag}: ").as_bytes());
        Some(std::io::stdin().lines().next()?.ok()?.trim().to_owned())
            .filter(|line| !line.is_empty())
    };
    given
        .or_else(ask)
        .ok_or_else(|| Problem::new(format!("no {flag} was given")).hint(format!("add --{flag}")))
}

fn table(noun: &str, heads: &[&str], rows: Vec<Vec<String>>) -> String {
    if rows.is_empty() {
        return format!("No {noun}s found.");
    }
    let all: Vec<Vec<String>> = [heads.iter().map(|head| (*head).to_owned()).collect()]
        .into_iter()
        .chain(rows)
        .map(|row: Vec<String>| {
            row.iter()
                .map(|cell| text::one_line(&text::headline(cell, 100)))
                .collect()
        })
        .collect();
    let widths: Vec<usize> = (0..heads.len())
        .map(|at| all.iter().map(|row| row[at].width()).max().unwrap_or(0))
        .collect();
    let padded = |(cell, width): (&String, &usize)| {
        format!("{cell}{}", " ".repeat(width + 2 - cell.width()))
    };
    let line = |row: &Vec<String>| {
        row.iter()
            .zip(&widths)
            .map(padded)
            .collect::<String>()
            .trim_end()
            .to_owned()
            + "\n"
    };
    format!(
        "{}\nTotal: {} {noun}s",
        all.iter().map(line).collect::<String>(),
        all.len() - 1
    )
}

pub fn paper(session: &Session, action: PaperAction, kind: Kind) -> Outcome {
    let (shelf, noun) = (session.shelf(kind)?, kind.noun());
    Ok(match action {
        PaperAction::New {
            id,
            title,
            requirement,
            priority,
        } => {
            let title = or_ask(title, "title")?;
            let requirement = (kind == Kind::Feature)
                .then(|| or_ask(requirement, "requirement"))
                .transpose()?;
            let path = shelf
                .create(&id, &title, &priority, requirement.as_deref())
                .map_err(routine)?;
            let text = format!(
                "✓ Created {noun}: {}\n  Edit: {}",
                id.to_uppercase(),
                path.display()
            );
            Reply::new(
                text,
                json!({"id": id.to_uppercase(), "path": path.to_string_lossy()}),
            )
        }
        PaperAction::List(filter) => {
            let mut papers = session.papers(kind)?;
            papers.retain(|paper| {
                filter.takes(
                    &paper.status,
                    paper.requirement.as_ref().unwrap_or(&paper.id),
                )
            });
            let row = |Paper {
                           id,
                           title,
                           status,
                           priority,
                           requirement,
                           created,
                           ..
                       }: &Paper| {
                [id, title, status, priority]
                    .into_iter()
                    .chain(requirement)
                    .chain([created])
                    .cloned()
                    .collect()
            };
            let heads = [
                &["ID", "Title", "Status", "Priority"][..],
                kind.pick(&[][..], &["Requirement"]),
                &["Created"],
            ]
            .concat();
            Reply::new(
                table(noun, &heads, papers.iter().map(row).collect()),
                json!({format!("{noun}s"): papers}),
            )
        }
        PaperAction::Show { id } => {
            let paper = shelf.read(&shelf.find(&id).map_err(routine)?)?;
            let Paper {
                id,
                title,
                status,
                priority,
                requirement,
                created,
                body,
            } = &paper;
            let requirement = requirement
                .as_ref()
                .map(|id| format!("Requirement: {id}\n"))
                .unwrap_or_default();
            let text = format!(
                "{id}: {title}\nStatus: {status}\nPriority: {priority}\n{requirement}Created: {created}\n\n{body}"
            );
            Reply::new(text, json!(paper))
        }
        PaperAction::Status { id, status } => {
            shelf.find(&id).map_err(routine)?;
            shelf.set_status(&id, &status)?;
            Reply::new(
                format!("✓ Updated {id} status to: {status}"),
                json!({"id": id.to_uppercase(), "status": status.to_lowercase()}),
            )
        }
    })
}

pub fn task(session: &Session, action: TaskAction) -> Outcome {
    // The tasks share their file with the run's state.
    let pen = || {
        session
            .project
            .state_folder("")
            .and_then(|_| session.project.runs.pen())
    };
    let tasks = || Tasks::read(session.places());
    Ok(match action {
        TaskAction::New { requirement, title } => {
            let (requirement, title) = (
                or_ask(requirement, "requirement")?.to_uppercase(),
                or_ask(title, "title")?,
            );
            if session
                .shelf(Kind::Requirement)?
                .find(&requirement)
                .is_err()
            {
                session
                    .ui
                    .notice(format!("Requirement {requirement} not found."));
            }
            let id = pen().and_then(|_pen| tasks()?.add(&requirement, &title))?;
            Reply::new(
                format!("✓ Created task: {id}\n  Title: {title}\n  Requirement: {requirement}"),
                json!({"id": id}),
            )
        }
        TaskAction::List(filter) => {
            let mut tasks = tasks()?.list();
            tasks.retain(|task| filter.takes(&task.status, &task.requirement));
            let rows = tasks.iter().map(|task| {
                [
                    &task.id,
                    &task.title,
                    &task.requirement,
                    &task.status,
                    &task.created,
                ]
                .map(String::clone)
                .into()
            });
            Reply::new(
                table(
                    "task",
                    &["ID", "Title", "Requirement", "Status", "Created"],
                    rows.collect(),
                ),
                json!({"tasks": tasks}),
            )
        }
        TaskAction::Done { id } => {
            let (_pen, id) = (pen()?, id.to_uppercase());
            tasks()?.finish(&id).map_err(routine)?;
            Reply::new(format!("✓ Marked {id} as done"), json!({"id": id}))
        }
    })
}

pub fn overview(session: &Session) -> Outcome {
    let statuses = |kind| {
        Ok::<_, Problem>(
            session
                .papers(kind)?
                .into_iter()
                .map(|paper| paper.status)
                .collect(),
        )
    };
    let groups: [(&str, Vec<String>); 3] = [
        ("Requirements", statuses(Kind::Requirement)?),
        ("Features", statuses(Kind::Feature)?),
        (
            "Tasks",
            Tasks::read(session.places())?
                .list()
                .into_iter()
                .map(|task| task.status)
                .collect(),
        ),
    ];
    let about = session.devflow_config()?.project;
    let name = Some(about.name)
        .filter(|name| !name.is_empty())
        .unwrap_or_else(|| session.project.root().display().to_string());
    let (mut text, mut json) = (format!("Project: {name}\n"), json!({"project": name}));
    text.extend((!about.language.is_empty()).then(|| format!("Language: {}\n", about.language)));
    text += "\nStatus Overview\n";
    for (title, statuses) in groups {
        let mut counts = BTreeMap::<&String, usize>::new();
        statuses
            .iter()
            .for_each(|status| *counts.entry(status).or_default() += 1);
        let breakdown: Vec<_> = counts
            .iter()
            .map(|(status, count)| format!("{status}: {count}"))
            .collect();
        text = text
            + format!(
                "  {title:<13} {:<4} {}",
                statuses.len(),
                breakdown.join(", ")
            )
            .trim_end()
            + "\n";
        json[title.to_lowercase()] = json!(counts);
    }
    let standing = session.with(None, |ledger| Ok(ledger.standing()))?;
    text += &match standing.workflow.as_ref().zip(standing.step.as_ref()) {
        Some((workflow, step)) => format!(
            "\nWorkflow Stage:\n  → {workflow}, step {step}: {} current",
            program()
        ),
        None => format!(
            "\nWorkflow Stage:\n  → Choose a workflow: {} list-workflows",
            program()
        ),
    };
    Ok(Reply::new(text, json).with(json!({"workflow": standing.workflow, "step": standing.step})))
}
