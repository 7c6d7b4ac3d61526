//! One call of one of DevFlow's commands: its project, its way to the run, and its notices.

use super::reply::{FlowResult, routine};
use crate::base::{Problem, msg};
use crate::cli::{background, headless, output};
use crate::config::{Places, program};
use crate::devflow::{self, OutsideRun};
use crate::project::{Project, RunFolder, Workspace};
use crate::protocol::{Delivery, Event};
use crate::runner::{Context, Driver};
use crate::workflow::{self, Run};
use serde_json::json;
use std::path::Path;
use tokio::sync::mpsc::UnboundedReceiver;

pub struct Invocation<'a> {
    pub project: &'a Project,
    /// `--config`, which DevFlow reads for the project's name and folders only.
    pub config: Option<&'a Path>,
    pub context: Context,
    deliveries: UnboundedReceiver<Delivery>,
    notices: Vec<String>,
}

impl<'a> Invocation<'a> {
    pub fn new(project: &'a Project, config: Option<&'a Path>) -> Self {
        let (context, deliveries) = background::unattended();
        Self {
            project,
            config,
            context,
            deliveries,
            notices: Vec::new(),
        }
    }

    pub fn is_project(&self) -> bool {
        let places = &self.project.places;
        self.project.repo.is_some() || devflow::is_project(places) || places.project().is_dir()
    }

    /// So that a command typed in the wrong folder leaves nothing behind there.
    pub fn need_project(&self) -> FlowResult<()> {
        if self.is_project() {
            return Ok(());
        }
        let problem = Problem::new(msg!("error.no_workflows"))
            .hint(msg!("hint.init_project", program = program::name()));
        Err(routine(problem))
    }

    pub fn open(&self, run: Option<RunFolder>) -> FlowResult<OutsideRun> {
        Ok(OutsideRun::open(
            Workspace::open(self.project)?,
            &self.context,
            run,
        )?)
    }

    /// Opens `run`, or else the selected one. Edits that it took in are stored even if `work` fails.
    pub fn with_run<T>(
        &self,
        run: Option<RunFolder>,
        work: impl FnOnce(&mut OutsideRun) -> FlowResult<T>,
    ) -> FlowResult<T> {
        let mut outside = self.open(run)?;
        let result = work(&mut outside);
        let saved = outside.save();
        let value = result?;
        saved?;
        Ok(value)
    }

    pub fn places(&self) -> &Places {
        &self.project.places
    }

    /// Drives a run to its stop, and gives it with the journal's events on the way.
    pub fn drive(&mut self, driver: Driver) -> FlowResult<(Run, Vec<workflow::Event>)> {
        let mut events = Vec::new();
        let observe = |event: Event| {
            if let Some(notice) = background::notice_in(&event) {
                self.notices.push(notice.to_string());
            }
            if let Event::Wrote { entry, .. } | Event::RunMoved(entry) = event {
                events.extend(entry.events);
            }
        };
        let run = background::block_on(async {
            background::stop_run_on_signal(&self.context)?;
            Ok(headless::follow(driver, &self.context, &mut self.deliveries, observe).await)
        })?;
        let run = run.ok_or_else(|| Problem::new(msg!("reason.crashed")))?;
        Ok((run, events))
    }

    /// Prints the notices so far as warnings, and gives them.
    pub fn print_notices(&mut self) -> Vec<String> {
        while let Ok(delivery) = self.deliveries.try_recv() {
            if let Some(notice) = background::notice_in(&delivery.event) {
                self.notices.push(notice.to_string());
            }
        }
        for notice in &self.notices {
            output::warning(notice);
        }
        std::mem::take(&mut self.notices)
    }

    /// Prints the reply or the failure, and gives the exit code.
    pub fn finish(mut self, result: FlowResult, json: bool) -> u8 {
        let notices = self.print_notices();
        let reply = match result {
            Ok(reply) => reply,
            Err(failure) => return failure.report(json),
        };
        let code = reply.code;
        if json {
            output::json(&reply.with(json!({"notices": notices})).json);
        } else {
            output::line(&reply.text);
        }
        if program::is_alias() && code == 1 {
            0
        } else {
            code
        }
    }
}
