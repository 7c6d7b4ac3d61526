//! `status`, `req`, `feat` and `task`.

use super::arguments::{DocumentAction, Filter, TaskAction};
use super::invocation::Invocation;
use super::reply::{FlowResult, Reply, routine};
use crate::base::{Problem, Result, msg, text};
use crate::cli::output;
use crate::config::devflow::DevflowConfig;
use crate::config::program;
use crate::devflow::documents::{Document, DocumentFolder, Kind};
use crate::devflow::selection::Selection;
use crate::devflow::tasks::Tasks;
use serde_json::json;
use std::collections::BTreeMap;
use unicode_width::UnicodeWidthStr;

fn devflow_config(invocation: &Invocation) -> Result<DevflowConfig> {
    let usual = invocation.places().devflow().join("config.toml");
    DevflowConfig::read(invocation.config.unwrap_or(&usual), &mut Vec::new())
}

fn folder_of(invocation: &Invocation, kind: Kind) -> Result<DocumentFolder> {
    let config = devflow_config(invocation)?;
    let docs = invocation.project.root().join(config.docs());
    Ok(DocumentFolder::new(invocation.project.root(), &docs, kind))
}

/// One unreadable file does not hide the others.
fn read_all(invocation: &Invocation, kind: Kind) -> Result<Vec<Document>> {
    let mut documents = Vec::new();
    for read in folder_of(invocation, kind)?.list() {
        match read {
            Ok(document) => documents.push(document),
            Err(problem) => invocation.context.events().notice(problem),
        }
    }
    Ok(documents)
}

/// As in DevFlow, a value that was left out is read from standard input.
fn or_ask(given: Option<String>, flag: &str) -> Result<String> {
    if let Some(given) = given {
        return Ok(given);
    }
    output::prompt(flag);
    output::read_answer().ok_or_else(|| {
        Problem::new(msg!("error.not_given", flag = flag)).hint(msg!("hint.add_flag", flag = flag))
    })
}

fn table(noun: &str, heads: &[&str], rows: &[Vec<&str>]) -> String {
    if rows.is_empty() {
        return format!("No {noun}s found.");
    }
    let shortened = |row: &[&str]| -> Vec<String> {
        row.iter()
            .map(|cell| text::one_line(&text::headline(cell, 100)))
            .collect()
    };
    let mut all = vec![shortened(heads)];
    all.extend(rows.iter().map(|row| shortened(row)));
    let widths: Vec<usize> = (0..heads.len())
        .map(|at| all.iter().map(|row| row[at].width()).max().unwrap_or(0))
        .collect();
    let mut table = String::new();
    for row in &all {
        let mut line = String::new();
        for (cell, width) in row.iter().zip(&widths) {
            line += cell;
            line += &" ".repeat(width + 2 - cell.width());
        }
        table += line.trim_end();
        table.push('\n');
    }
    format!("{table}\nTotal: {} {noun}s", rows.len())
}

pub fn document(invocation: &Invocation, action: DocumentAction, kind: Kind) -> FlowResult {
    let folder = folder_of(invocation, kind)?;
    match action {
        DocumentAction::New {
            id,
            title,
            requirement,
            priority,
        } => {
            let title = or_ask(title, "title")?;
            let requirement = match kind {
                Kind::Feature => Some(or_ask(requirement, "requirement")?),
                Kind::Requirement => None,
            };
            let path = folder
                .create(&id, &title, &priority, requirement.as_deref())
                .map_err(routine)?;
            let id = id.to_uppercase();
            let text = format!(
                "✓ Created {}: {id}\n  Edit: {}",
                kind.noun(),
                path.display()
            );
            Ok(Reply::new(
                text,
                json!({"id": id, "path": path.to_string_lossy()}),
            ))
        }
        DocumentAction::List(filter) => list_documents(invocation, kind, &filter),
        DocumentAction::Show { id } => {
            let path = folder.find(&id).map_err(routine)?;
            let document = folder.read(&path)?;
            Ok(Reply::new(document_text(&document), json!(document)))
        }
        DocumentAction::Status { id, status } => {
            folder.find(&id).map_err(routine)?;
            folder.set_status(&id, &status)?;
            Ok(Reply::new(
                format!("✓ Updated {id} status to: {status}"),
                json!({"id": id.to_uppercase(), "status": status.to_lowercase()}),
            ))
        }
    }
}

fn list_documents(invocation: &Invocation, kind: Kind, filter: &Filter) -> FlowResult {
    let mut documents = read_all(invocation, kind)?;
    documents.retain(|document| {
        let requirement = document.requirement.as_ref().unwrap_or(&document.id);
        filter.takes(&document.status, requirement)
    });
    let heads: &[&str] = match kind {
        Kind::Requirement => &["ID", "Title", "Status", "Priority", "Created"],
        Kind::Feature => &[
            "ID",
            "Title",
            "Status",
            "Priority",
            "Requirement",
            "Created",
        ],
    };
    let mut rows = Vec::new();
    for document in &documents {
        let mut row: Vec<&str> = vec![
            &document.id,
            &document.title,
            &document.status,
            &document.priority,
        ];
        if let Some(requirement) = &document.requirement {
            row.push(requirement);
        }
        row.push(&document.created);
        rows.push(row);
    }
    let noun = kind.noun();
    Ok(Reply::new(
        table(noun, heads, &rows),
        json!({format!("{noun}s"): documents}),
    ))
}

fn document_text(document: &Document) -> String {
    let mut text = format!(
        "{}: {}\nStatus: {}\nPriority: {}\n",
        document.id, document.title, document.status, document.priority
    );
    if let Some(requirement) = &document.requirement {
        text += &format!("Requirement: {requirement}\n");
    }
    text + &format!("Created: {}\n\n{}", document.created, document.body)
}

pub fn task(invocation: &Invocation, action: TaskAction) -> FlowResult {
    // The tasks share their file with the run's state.
    let lock = || Selection::lock(invocation.project, &invocation.context.cancel);
    let places = invocation.places();
    match action {
        TaskAction::New { requirement, title } => {
            let requirement = or_ask(requirement, "requirement")?.to_uppercase();
            let title = or_ask(title, "title")?;
            let requirements = folder_of(invocation, Kind::Requirement)?;
            if requirements.find(&requirement).is_err() {
                invocation
                    .context
                    .events()
                    .notice(format!("Requirement {requirement} not found."));
            }
            let _lock = lock()?;
            let id = Tasks::read(places)?.add(&requirement, &title)?;
            Ok(Reply::new(
                format!("✓ Created task: {id}\n  Title: {title}\n  Requirement: {requirement}"),
                json!({"id": id}),
            ))
        }
        TaskAction::List(filter) => {
            let mut tasks = Tasks::read(places)?.list();
            tasks.retain(|task| filter.takes(&task.status, &task.requirement));
            let heads = ["ID", "Title", "Requirement", "Status", "Created"];
            let mut rows: Vec<Vec<&str>> = Vec::new();
            for task in &tasks {
                rows.push(vec![
                    &task.id,
                    &task.title,
                    &task.requirement,
                    &task.status,
                    &task.created,
                ]);
            }
            Ok(Reply::new(
                table("task", &heads, &rows),
                json!({"tasks": tasks}),
            ))
        }
        TaskAction::Done { id } => {
            let _lock = lock()?;
            let id = id.to_uppercase();
            Tasks::read(places)?.finish(&id).map_err(routine)?;
            Ok(Reply::new(
                format!("✓ Marked {id} as done"),
                json!({"id": id}),
            ))
        }
    }
}

/// How many have each status.
fn count(statuses: impl Iterator<Item = String>) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for status in statuses {
        *counts.entry(status).or_default() += 1;
    }
    counts
}

pub fn overview(invocation: &Invocation) -> FlowResult {
    let requirements = read_all(invocation, Kind::Requirement)?.into_iter();
    let features = read_all(invocation, Kind::Feature)?.into_iter();
    let tasks = Tasks::read(invocation.places())?.list().into_iter();
    let groups = [
        ("Requirements", count(requirements.map(|it| it.status))),
        ("Features", count(features.map(|it| it.status))),
        ("Tasks", count(tasks.map(|it| it.status))),
    ];
    let about = devflow_config(invocation)?.project;
    let name = if about.name.is_empty() {
        invocation.project.root().display().to_string()
    } else {
        about.name
    };
    let mut text = format!("Project: {name}\n");
    let mut json = json!({"project": name});
    if !about.language.is_empty() {
        text += &format!("Language: {}\n", about.language);
    }
    text += "\nStatus Overview\n";
    for (title, counts) in groups {
        let total: usize = counts.values().sum();
        let breakdown: Vec<_> = counts
            .iter()
            .map(|(status, count)| format!("{status}: {count}"))
            .collect();
        text += format!("  {title:<13} {total:<4} {}", breakdown.join(", ")).trim_end();
        text.push('\n');
        json[title.to_lowercase()] = json!(counts);
    }
    let state = invocation.with_run(None, |outside| Ok(outside.devflow_state()))?;
    let program = program::name();
    let stage = match (&state.workflow, &state.step) {
        (Some(workflow), Some(step)) => format!("{workflow}, step {step}: {program} current"),
        _ => format!("Choose a workflow: {program} list-workflows"),
    };
    text += &format!("\nWorkflow Stage:\n  → {stage}");
    Ok(Reply::new(text, json).with(json!({"workflow": state.workflow, "step": state.step})))
}
