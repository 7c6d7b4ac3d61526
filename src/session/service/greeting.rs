//! What the app says and asks when it opens.

use super::Service;
use crate::base::form::{Choice, Form};
use crate::base::{msg, t, text};
use crate::config::template::fenced;
use crate::project::Workspace;
use crate::protocol::{Event, EventSink, Meter, Picked, SettingsCommand};
use crate::session::settings::configured;
use crate::session::settings::pi_import::Checkpoint;

use crate::session::{library, recall};
use crate::sys::sandbox;

impl Service {
    pub(super) fn greet(&mut self, workspace: Workspace) {
        let events = self.events().clone();
        match recall::messages(&self.project) {
            Ok(messages) => events.emit(Event::Messages(messages)),
            Err(problem) => {
                events.error(problem);
                self.remembers_messages = false;
            }
        }
        library::publish(&workspace, &events);
        introduce_agent(&workspace, &events);
        match self.refresh() {
            Ok(Some(run))
                if !run.is_complete() && !run.outside && run.host.questions.is_empty() =>
            {
                let is_going = run.ending.is_none() && self.project.runs.is_live(run.id());
                let key = if is_going {
                    "run.elsewhere"
                } else {
                    "run.can_continue"
                };
                events.notice(msg!(
                    key,
                    run = run.id(),
                    title = run.start.title,
                    status = run.status(is_going).label()
                ));
            }
            Ok(_) => {}
            Err(problem) => events.error(problem),
        }
        events.report(self.project.name_losses_after_kill(&events));
        self.update_board();
        let user_folder = workspace.project.places.user.as_ref();
        let has_config = user_folder.is_some_and(|folder| folder.join("config.toml").exists());
        if !has_config && configured::is_blank(&workspace.settings) {
            self.change_settings(SettingsCommand::Setup, String::new());
        } else {
            self.offer_pi_checkpoint();
        }
        tokio::spawn(offer_trust(workspace, events));
    }

    fn offer_pi_checkpoint(&mut self) {
        match Checkpoint::find(&self.project) {
            Ok(Some(checkpoint)) => {
                let commands = self.settings_commands();
                self.changing_settings
                    .spawn(async move { commands.offer_checkpoint(checkpoint).await });
            }
            Ok(None) => {}
            Err(problem) => self.events().error(problem),
        }
    }
}

/// With no agent that can start, the setup or the first message says so.
fn introduce_agent(workspace: &Workspace, events: &EventSink) {
    let Ok(agent) = workspace.agent(Workspace::MAIN, None) else {
        return;
    };
    events.meter(
        Workspace::MAIN,
        Meter::Agent {
            asks: agent.asks(),
            name: agent.spec.name.clone(),
        },
    );
    configured::announce(workspace, events);
    if agent.spec.is_builtin() && !sandbox::is_available() {
        events.notice(msg!("guard.no_sandbox"));
    }
    for caveat in agent.spec.caveats(&workspace.project.places) {
        events.notice(caveat);
    }
}

async fn offer_trust(workspace: Workspace, events: EventSink) {
    let Some(restricted) = workspace.settings.untrusted else {
        return;
    };
    let config = fenced(&text::reveal(&restricted.as_toml()), "toml");
    let form = Form::question(t!("trust.title"), t!("trust.question"), config);
    let options = vec![
        (Choice::new(t!("trust.no")), false),
        (Choice::new(t!("trust.yes")), true),
    ];
    if let Picked::One(true, _) = events.choose(form.interrupting(), options).await {
        match restricted.grant() {
            Ok(()) => events.notice(msg!("trust.granted")),
            Err(problem) => events.error(problem),
        }
    }
}
