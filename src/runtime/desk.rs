//! What the commands that change settings share: questions, waiting, saving, and reaching the main agent.

use super::chat::Order;
use super::ui::Picked;
use super::workspace::Project;
use super::{Ui, Workspace};
use crate::agent::Identity;
use crate::config::Settings;
use crate::config::models::Wish;
use crate::config::saving::{self, Setting};
use crate::config::template::fenced;
use crate::form::{Choice, Form};
use crate::messages::{Errand, Event};
use crate::problem::{Problem, Result};
use crate::t;
use tokio::sync::{mpsc, oneshot, watch};
use tokio_util::sync::CancellationToken;

pub struct Desk {
    pub project: Project,
    pub ui: Ui,
    pub chat: mpsc::UnboundedSender<Order>,
    /// Cancelled unless the main agent is replying.
    pub turn: watch::Receiver<CancellationToken>,
}

/// The screen shows a wait for as long as this lives, even if its task is aborted.
pub struct Waiting<'a>(&'a Ui, Errand);

impl<'a> Waiting<'a> {
    pub fn on(ui: &'a Ui, task: Errand) -> Self {
        ui.emit(Event::Busy { task, doing: true });
        Self(ui, task)
    }

    pub async fn during<T>(self, work: impl Future<Output = T>) -> T {
        work.await
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.emit(Event::Busy {
            task: self.1,
            doing: false,
        });
    }
}

impl Desk {
    pub async fn wait<T>(&self, work: impl Future<Output = T>) -> T {
        Waiting::on(&self.ui, Errand::Settings).during(work).await
    }

    /// The option and its text, or `None` if the user closed the question.
    pub async fn pick<T>(
        &self,
        title: &str,
        label: String,
        body: String,
        options: Vec<(Choice, T)>,
    ) -> Option<(T, String)> {
        self.pick_checked(title, label, body, options, |_, _| Ok(()))
            .await
    }

    /// Asks again, with the reason, until `check` takes the answer, so that a slip loses no earlier one.
    pub async fn pick_checked<T>(
        &self,
        title: &str,
        label: String,
        mut body: String,
        mut options: Vec<(Choice, T)>,
        check: impl Fn(&T, &str) -> Result<()>,
    ) -> Option<(T, String)> {
        loop {
            let numbered = options
                .iter()
                .map(|(choice, _)| choice.clone())
                .zip(0..)
                .collect();
            let form = Form::question(t!(title), label.clone(), body);
            let Picked::<usize>::One(at, text) = self.ui.choose(form, numbered).await else {
                return None;
            };
            let ((choice, value), text) = (options.get(at)?, text.trim());
            let is_shown = choice.input.as_ref().is_some_and(|input| !input.secret);
            match if is_shown {
                self.refuse_keys(text)
            } else {
                Ok(())
            }
            .and_then(|()| check(value, text))
            {
                Ok(()) => return Some((options.swap_remove(at).1, text.to_owned())),
                Err(problem) => body = fenced(&problem.to_string(), ""),
            }
        }
    }

    /// What is typed here is repeated in errors and saved in `config.toml`.
    pub fn refuse_keys(&self, typed: &str) -> Result<()> {
        match self.project.open()?.settings.secrets().are_in(typed) {
            true => Err(Problem::new(t!("models.holds_key"))),
            false => Ok(()),
        }
    }

    pub fn save(&self, changes: Vec<(Vec<&str>, Setting)>) -> Result<()> {
        saving::save(&self.project.places, changes)
    }

    /// What the main agent runs with, once it has been asked for `wish`. It waits for a turn that is going.
    pub async fn tune(&self, wish: Wish) -> Result<Identity> {
        if !self.turn.borrow().is_cancelled() {
            self.ui.notice(t!("models.queued"));
        }
        let (answer, answered) = oneshot::channel();
        let _ = self.chat.send(Order::Tune(wish, answer));
        self.wait(answered)
            .await
            .map_err(|_| Problem::new(t!("agent.gone")))?
    }

    /// Applies a model or tier that was just saved, and says if the next start will have another.
    pub async fn apply_saved(&self) -> Result<()> {
        let now = self.project.open()?;
        let next_start = Workspace {
            settings: Settings::load(&self.project.places)?,
            ..now.clone()
        };
        let main = |workspace: &Workspace| {
            workspace
                .configured_agent(Workspace::MAIN, None)
                .ok()
                .map(|agent| (agent.spec.name, agent.wish.model))
        };
        self.apply(if main(&now) == main(&next_start) {
            "models.saved"
        } else {
            "models.shadowed"
        })
        .await
    }

    /// Brings the main agent in line with the settings, and says what it then runs with.
    pub async fn apply(&self, saved: &str) -> Result<()> {
        let wish = self
            .project
            .open()?
            .configured_agent(Workspace::MAIN, None)?
            .wish;
        let identity = self.tune(wish.clone()).await?;
        let thinking = match (identity.thinking.clone(), wish.thinking) {
            (Some(applied), Some(wished)) if applied != wished => {
                t!("models.nearest", level = applied, wished = wished)
            }
            (Some(applied), _) => t!("models.thinking", level = applied),
            (None, Some(_)) => t!("models.no_thinking"),
            (None, None) => String::new(),
        };
        let model = identity.full_model().unwrap_or_else(|| t!("models.own"));
        self.ui.tell(format!(
            "{} {thinking} {}",
            t!("models.using", model = model),
            t!(saved)
        ));
        Ok(())
    }
}
