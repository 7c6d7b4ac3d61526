//! DevFlow's commands. Their lines are in English in every language, because agents and scripts look for them.

mod arguments;
mod block;
mod judging;
pub mod looping;
mod papers;
mod setup;
mod steps;

pub use arguments::{Alias, AliasCommand, Flow, Format};
pub use setup::validate;

use super::{NO_RUN, output};
use crate::config::Places;
use crate::devflow;
use crate::messages::{Delivery, Event, Piece};
use crate::problem::Problem;
use crate::runtime::{Ledger, Project, Ui};
use crate::workflow::journal::RunFolder;
use serde_json::{Value, json};
use std::path::Path;
use tokio::sync::mpsc::UnboundedReceiver;

/// What a command has to say, in both forms.
pub struct Reply {
    text: String,
    json: Value,
    /// As `devdeck`. As `devflow` it is always 0.
    code: u8,
}

impl Reply {
    fn new(text: String, json: Value) -> Self {
        Self {
            text,
            json,
            code: 0,
        }
    }
}

pub enum Failure {
    /// DevFlow reports this kind on standard output and exits 0, and scripts rely on that.
    Routine(Box<Problem>),
    Refused(Box<Problem>),
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self::Refused(Box::new(problem))
    }
}

fn routine(problem: Problem) -> Failure {
    Failure::Routine(Box::new(problem))
}

type Outcome<T = Reply> = Result<T, Failure>;

impl Failure {
    fn report(self, json: bool) -> u8 {
        let (Failure::Routine(problem) | Failure::Refused(problem)) = &self;
        let is_routine = devflow::is_alias() && matches!(self, Failure::Routine(_));
        match (json, is_routine) {
            (true, _) => output::json(&output::problem_json(problem)),
            (false, true) => output::line(&format!("Error: {problem}")),
            (false, false) => output::error(problem),
        }
        if devflow::is_alias() {
            u8::from(!is_routine)
        } else {
            NO_RUN
        }
    }
}

struct Session<'a> {
    project: &'a Project,
    /// `--config`, which DevFlow reads for the project's name and folders only.
    config: Option<&'a Path>,
    ui: Ui,
    events: UnboundedReceiver<Delivery>,
    notices: Vec<String>,
}

impl<'a> Session<'a> {
    fn new(project: &'a Project, config: Option<&'a Path>) -> Self {
        let (ui, events) = Ui::new(false);
        Self {
            project,
            config,
            ui,
            events,
            notices: Vec::new(),
        }
    }

    fn is_project(&self) -> bool {
        let places = &self.project.places;
        self.project.repo.is_some() || devflow::is_project(places) || places.project().is_dir()
    }

    /// So that a command typed in the wrong folder leaves nothing behind there.
    fn need_project(&self) -> Outcome<()> {
        let problem = || {
            Problem::new("No workflows found.").hint(format!(
                "this folder is in no project; run `{} init` to make it one",
                devflow::program()
            ))
        };
        if self.is_project() {
            Ok(())
        } else {
            Err(routine(problem()))
        }
    }

    fn open(&self, run: Option<RunFolder>) -> Outcome<Ledger> {
        Ok(Ledger::open(self.project.open()?, &self.ui, run)?)
    }

    /// What the ledger took in is stored even if `work` fails.
    fn with<T>(
        &self,
        run: Option<RunFolder>,
        work: impl FnOnce(&mut Ledger) -> Outcome<T>,
    ) -> Outcome<T> {
        let mut ledger = self.open(run)?;
        let result = work(&mut ledger);
        let saved = ledger.save();
        result.and_then(|value| Ok(saved.map(|()| value)?))
    }

    fn places(&self) -> &Places {
        &self.project.places
    }

    fn hear(&mut self, event: &Event) {
        if let Event::Said {
            piece: Piece::Notice(text) | Piece::Error(text),
            ..
        } = event
        {
            self.notices.push(text.clone());
        }
    }

    fn take_notices(&mut self) -> Vec<String> {
        while let Ok(delivery) = self.events.try_recv() {
            self.hear(&delivery.event);
        }
        std::mem::take(&mut self.notices)
    }

    fn finish(mut self, outcome: Outcome, json: bool) -> u8 {
        let notices = self.take_notices();
        notices.iter().for_each(output::warning);
        let mut reply = match outcome {
            Ok(reply) => reply,
            Err(failure) => return failure.report(json),
        };
        if json {
            reply
                .json
                .as_object_mut()
                .map(|object| object.insert("notices".into(), json!(notices)));
            output::json(&reply.json);
        } else {
            output::line(&reply.text);
        }
        if devflow::is_alias() && reply.code == 1 {
            0
        } else {
            reply.code
        }
    }
}

pub fn run(project: &Project, command: Flow, config: Option<&Path>) -> u8 {
    let (mut session, json) = (Session::new(project, config), command.wants_json());
    let outcome = perform(&mut session, command);
    session.finish(outcome, json)
}

fn perform(session: &mut Session, command: Flow) -> Outcome {
    let names_its_workflow = matches!(
        command,
        Flow::SelectWorkflow { .. }
            | Flow::Current {
                workflow: Some(_),
                ..
            }
            | Flow::Restart {
                workflow: Some(_),
                ..
            }
    );
    if !names_its_workflow
        && !matches!(
            command,
            Flow::Init { .. } | Flow::ListWorkflows(_) | Flow::Req(_) | Flow::Feat(_)
        )
    {
        session.need_project()?;
    }
    match command {
        Flow::Init {
            language,
            name,
            force,
            ..
        } => setup::init(session, language, name, force),
        Flow::ListWorkflows(_) => setup::list(session),
        Flow::SelectWorkflow {
            workflow, prompt, ..
        } => steps::select(session, &workflow, prompt),
        Flow::Current { workflow, .. } => steps::current(session, workflow.as_deref()),
        Flow::Done(_) => judging::judge(session, false),
        Flow::Check(_) => judging::judge(session, true),
        Flow::Back(_) => steps::back(session),
        Flow::Restart {
            workflow, prompt, ..
        } => steps::restart(session, workflow.as_deref(), prompt),
        Flow::WorkflowStatus(_) => steps::status(session),
        Flow::Approve { item, run, .. } => steps::approve(session, &item, run.as_deref()),
        Flow::Set { key, value, .. } => steps::set(session, &key, &value),
        Flow::LoopStatus(_) => looping::status(session),
        Flow::SyncBacklog(_) => looping::sync(session),
        Flow::LoopReset(_) => looping::reset(session),
        Flow::Status(_) => papers::overview(session),
        Flow::Req(command) => {
            papers::paper(session, command.action, devflow::papers::Kind::Requirement)
        }
        Flow::Feat(command) => {
            papers::paper(session, command.action, devflow::papers::Kind::Feature)
        }
        Flow::Task(command) => papers::task(session, command.action),
    }
}
