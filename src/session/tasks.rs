//! Tasks and races from the app: reading and editing a list before it starts, and comparing entrants.

use super::launched::Launched;
use crate::base::form::{Choice, Form};
use crate::base::{Problem, Result, msg, t, text};
use crate::batch::{self, TaskList, race, split};
use crate::config::assets::Kind;
use crate::config::template::{fenced, plain};
use crate::host::launch;
use crate::jobs::stats;
use crate::project::{Project, Workspace};
use crate::protocol::{BusyReason, Channel, Event, Picked};
use crate::runner::{Context, REQUEST_LIMIT, Request, Resume};
use crate::sys::{self, files};
use crate::workflow::engine::Resumption;
use crate::workflow::graph::{Race, race::ranking};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

/// Of each task's prompt, in the list that the user reads.
const PROMPT_BYTES: usize = 1500;

pub struct Listing {
    pub workspace: Workspace,
    pub context: Context,
    /// Takes the token that Esc cancels while an agent writes the list.
    pub turn: watch::Sender<CancellationToken>,
    /// For the run, such as a test command that was typed in a wizard.
    pub variables: BTreeMap<String, String>,
}

enum Wish {
    Start,
    Revise,
    Edit,
    Later,
}

impl Listing {
    /// `typed` is a list's file, a document to cut into tasks, or else the request itself.
    pub async fn open(self, typed: &str) -> Result<Launched> {
        let file = self
            .workspace
            .project
            .root()
            .join(typed.trim_start_matches('@'));
        if typed.is_empty() {
            return Err(Problem::new(msg!("tasks.nothing_to_split")).hint(msg!("tasks.usage")));
        }
        if !file.is_file() && typed.contains(|c: char| c.is_whitespace() || !c.is_ascii()) {
            return self.split(typed).await;
        }
        match self.read(&file) {
            Ok(list) if list.tasks.is_empty() && is_prose(&file) => {
                self.split(&files::read_text(&file, REQUEST_LIMIT)?).await
            }
            Err(_) if is_prose(&file) => self.split(&files::read_text(&file, REQUEST_LIMIT)?).await,
            Err(problem) if !file.is_file() => Err(problem),
            _ => self.review(file).await,
        }
    }

    pub async fn split(&self, request: &str) -> Result<Launched> {
        match self.ask_splitter(request, None).await? {
            Some(list) => self.review(self.save(&list.title, &list.to_toml()?)?).await,
            None => Ok(Launched::Nothing),
        }
    }

    async fn ask_splitter(
        &self,
        request: &str,
        revises: Option<(&TaskList, &str)>,
    ) -> Result<Option<TaskList>> {
        let cancel = self.context.cancel.child_token();
        self.turn.send_replace(cancel.clone());
        let ask = split::Ask {
            request,
            revises,
            agent: None,
            channel: Channel::Chat,
        };
        let splitting = split::split(&self.workspace, &self.context.services, ask, &cancel);
        let list = self
            .context
            .events()
            .busy(BusyReason::Split)
            .during(splitting)
            .await?;
        Ok(list.map(|list| TaskList {
            request: self.workspace.hide_keys(request.to_owned()),
            ..list
        }))
    }

    fn read(&self, file: &Path) -> Result<TaskList> {
        batch::read(file, self.workspace.project.root(), &mut Vec::new())
    }

    /// Each version gets a file of its own, so that none is lost and the user's own is never rewritten.
    fn save(&self, title: &str, toml: &str) -> Result<PathBuf> {
        let project = &self.workspace.project;
        let stem = format!(
            "{}/tasks/{}-{}",
            Project::OUTPUT,
            sys::local_time(sys::now(), "%Y%m%d"),
            text::slug(title)
        );
        let mut names = (1..).map(|number| format!("{stem}-{number}.toml"));
        let name = names
            .find(|name| !project.root().join(name).exists())
            .unwrap_or_default();
        project.write_output(&name, toml)?;
        Ok(project.root().join(name))
    }

    /// The file is read anew for each decision, since the user may edit it with any editor.
    async fn review(&self, mut file: PathBuf) -> Result<Launched> {
        let mut title = String::new();
        loop {
            let name = file
                .strip_prefix(self.workspace.project.root())
                .unwrap_or(&file)
                .display()
                .to_string();
            let mut warnings = Vec::new();
            let list = batch::read(&file, self.workspace.project.root(), &mut warnings);
            for warning in warnings {
                self.context.events().notice(warning);
            }
            if let Ok(list) = &list {
                title.clone_from(&list.title);
            }
            let asking = self.ask(&file, &name, &list);
            let Some(picked) = self.context.cancel.run_until_cancelled(asking).await else {
                return Ok(Launched::Nothing);
            };
            match picked? {
                Picked::One(Wish::Start, _) => match self.start(&file).await {
                    Ok(launched) => return Ok(launched),
                    Err(problem) => self.context.events().error(problem),
                },
                Picked::One(Wish::Edit, typed) => {
                    if self.read(&file).ok().as_ref() != list.as_ref().ok() {
                        let notice = msg!("tasks.edited_meanwhile", file = name);
                        self.context.events().notice(notice);
                    }
                    file = self.save(&title, &with_request(&typed, list.as_ref().ok())?)?;
                }
                Picked::One(Wish::Revise, remark) => {
                    // If the user has broken it meanwhile, the next question says how.
                    let Ok(list) = self.read(&file) else { continue };
                    match self
                        .ask_splitter(&list.request, Some((&list, &remark)))
                        .await
                    {
                        Ok(Some(revised)) => file = self.save(&title, &revised.to_toml()?)?,
                        Ok(None) => {}
                        Err(problem) => self.context.events().error(problem),
                    }
                }
                Picked::One(Wish::Later, _) | Picked::Back | Picked::Dismissed => {
                    self.context
                        .events()
                        .notice(msg!("tasks.kept", file = name));
                    return Ok(Launched::Nothing);
                }
            }
        }
    }

    async fn ask(&self, file: &Path, name: &str, list: &Result<TaskList>) -> Result<Picked<Wish>> {
        let editable = match list {
            Ok(list) => TaskList {
                request: String::new(),
                ..list.clone()
            }
            .to_toml()?,
            Err(_) => files::read_text(file, REQUEST_LIMIT)?,
        };
        let mut options = Vec::new();
        let checked = list
            .as_ref()
            .map_err(Problem::clone)
            .and_then(|list| list.nodes(batch::WORKFLOW).map(|_| list));
        let (label, body) = match checked {
            Ok(list) => {
                options.push((
                    Choice::new(t!("wizard.start"))
                        .note(t!("tasks.start_note", count = batch::JOBS)),
                    Wish::Start,
                ));
                options.push((
                    Choice::new(t!("ask.revise_plan")).typing(t!("tasks.revise_placeholder"), ""),
                    Wish::Revise,
                ));
                (
                    t!("tasks.question", count = list.tasks.len()),
                    described(list),
                )
            }
            Err(problem) => (t!("tasks.cannot_start"), fenced(&problem.to_string(), "")),
        };
        options.push((
            Choice::new(t!("tasks.edit")).typing(String::new(), &editable),
            Wish::Edit,
        ));
        options.push((Choice::new(t!("tasks.later")).cancelling(), Wish::Later));
        let body = format!("{body}\n\n*{}*", t!("ask.plan_file", file = name));
        Ok(self
            .context
            .events()
            .choose(Form::question(t!("graph.tasks"), label, body), options)
            .await)
    }

    async fn start(&self, file: &Path) -> Result<Launched> {
        let mut request = self
            .read(file)?
            .into_request(batch::WORKFLOW, batch::JOBS)?;
        request.variables.clone_from(&self.variables);
        Ok(
            launch::start(&self.workspace.project, &self.context, request, Vec::new())
                .await?
                .into(),
        )
    }
}

fn is_prose(file: &Path) -> bool {
    let extension = file.extension().unwrap_or_default();
    file.is_file()
        && !file
            .file_stem()
            .is_some_and(|name| name.eq_ignore_ascii_case("tasks"))
        && !extension.eq_ignore_ascii_case("toml")
        && !extension.eq_ignore_ascii_case("json")
}

/// The request is long, so the user edits the list without it.
fn with_request(typed: &str, earlier: Option<&TaskList>) -> Result<String> {
    let Some(earlier) = earlier.filter(|earlier| !earlier.request.is_empty()) else {
        return Ok(typed.to_owned());
    };
    let request = toml::Table::from_iter([("request".to_owned(), earlier.request.clone().into())]);
    let request =
        toml::to_string_pretty(&request).map_err(|error| Problem::literal(error.to_string()))?;
    Ok(format!("{request}{typed}"))
}

fn described(list: &TaskList) -> String {
    let mut parts = Vec::new();
    for task in &list.tasks {
        let mut facts =
            Vec::from_iter(Some(task.workflow.clone()).filter(|workflow| !workflow.is_empty()));
        if !task.needs.is_empty() {
            facts.push(t!("graph.after", tasks = task.needs.join(", ")));
        }
        let facts: String = facts
            .iter()
            .flat_map(|fact| [" · ".to_owned(), plain(fact)])
            .collect();
        let mut lines = vec![format!(
            "**{}** {}{facts}",
            plain(&task.id),
            plain(&task.headline())
        )];
        if task.prompt.trim() != task.headline() {
            lines.extend(
                text::head(task.prompt.trim(), PROMPT_BYTES)
                    .lines()
                    .filter(|line| !line.trim().is_empty() && line.trim() != task.headline())
                    .map(|line| plain(line.trim())),
            );
        }
        lines.extend(
            task.criteria
                .iter()
                .map(|criterion| format!("- {}", plain(criterion))),
        );
        parts.push(lines.join("\n"));
    }
    parts.join("\n\n")
}

/// `typed` is the agents, then perhaps a workflow, then the request.
pub async fn start_race(project: Project, context: Context, typed: String) -> Result<Launched> {
    let usage = || Problem::new(msg!("race.needs_request")).hint(msg!("race.usage"));
    let (entrants, rest) = typed.split_once(char::is_whitespace).ok_or_else(usage)?;
    let workflows = Workspace::open(&project)?.assets.names(Kind::Workflow);
    let (workflow, prompt) = match rest.trim().split_once(char::is_whitespace) {
        Some((first, prompt)) if workflows.contains(first) => (first, prompt),
        _ => (batch::WORKFLOW, rest),
    };
    let mut request = Request::new(workflow.to_owned(), prompt.trim().to_owned());
    let entrants: Vec<String> = entrants.split(',').map(String::from).collect();
    race::enter(&mut request, &entrants, Race::Best)?;
    Ok(launch::start(&project, &context, request, Vec::new())
        .await?
        .into())
}

pub async fn pick(project: Project, context: Context, run: String, at: usize) -> Result<Launched> {
    let changes = Resumption {
        pick: Some(at),
        ..Resumption::default()
    };
    let resume = Resume {
        run: Some(run),
        adopt: false,
        changes,
    };
    let host = launch::resume(&project, &context, resume, Vec::new()).await?;
    Ok(host.map_or(Launched::Nothing, Launched::from))
}

/// The winner's diff beside that of the entrant `at`, or beside the next best if that is the winner.
pub fn compare(project: &Project, run: &str, at: usize) -> Result<Event> {
    let run = project.runs.find(Some(run))?.read()?;
    let graph = run
        .start
        .graph
        .clone()
        .ok_or_else(|| Problem::new(msg!("race.is_none", run = run.id())))?;
    let winner = run.children.winner.as_ref().map(|(winner, _)| *winner);
    let mut best_first = winner
        .into_iter()
        .chain(ranking(&graph, &run.children))
        .chain(0..graph.nodes.len());
    let other = best_first.find(|other| *other != at).unwrap_or(at);
    let workspace = Workspace::open(project)?;
    let side = |at: usize| -> Result<(String, String)> {
        let patch = workspace.hide_keys(race::patch(project, &run, at)?);
        Ok((
            format!(
                "{} · {}",
                graph.nodes[at].id,
                run.children.note(&graph, at, false)
            ),
            patch,
        ))
    };
    let [left, right] = if winner == Some(at) {
        [at, other]
    } else {
        [other, at]
    };
    Ok(Event::Compared(Box::new([side(left)?, side(right)?])))
}

pub fn stats(project: &Project) -> Result<Event> {
    Ok(Event::Stats(stats::gather(project, false)?.lines()))
}
