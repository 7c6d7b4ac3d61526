//! The runs that the app follows, and what the user does to them.

use super::{Next, Service, send};
use crate::session::quitting;

use crate::base::{Result, msg, t};

use crate::guard::Autonomy;
use crate::host::{Followed, Follower, Order, orders};
use crate::project::{Registry, RunFolder};
use crate::protocol::{Addressee, Event};
use crate::session::board::BoardRequest;
use crate::session::launched::RunNews;
use crate::session::watching::Seen;
use crate::workflow::Run;

impl Service {
    /// If it is going, and this app follows it.
    pub(super) fn handle_of(&self, run: &str) -> Option<Followed> {
        self.followed.get(run).filter(|run| run.is_going()).cloned()
    }

    /// False if the run has stopped.
    pub(super) fn order(&self, run: &str, order: Order) -> bool {
        self.followed.get(run).is_some_and(|run| run.order(order))
    }

    /// A run in another terminal's foreground belongs to that terminal.
    fn in_background(&self) -> impl Iterator<Item = (&String, &Followed)> {
        self.followed
            .iter()
            .filter(|(_, run)| run.is_detached && run.is_going())
    }

    /// Sends the run that is to be shown, or begins to follow it. Gives it if it was read.
    pub(super) fn refresh(&mut self) -> Result<Option<Box<Run>>> {
        let followed = &self.followed;
        let folder = match self
            .watcher
            .refresh(|run| followed.get(run).is_some_and(Followed::is_going))?
        {
            Some(Seen::Hosted(folder)) => folder,
            Some(Seen::Read(run)) => return Ok(Some(run)),
            None => return Ok(None),
        };
        let id = folder.id().to_owned();
        let is_wanted =
            self.watcher.is_pinned() || (self.followed.is_empty() && self.launching.is_empty());
        if !self.order(&id, Order::CatchUp) && is_wanted && self.joining.insert(id) {
            self.runs.spawn(async move {
                let joined = Follower::join(&folder).await;
                RunNews::Joined(folder, joined.map(|follower| follower.map(Box::new)))
            });
        }
        Ok(None)
    }

    /// Nobody asked, so a journal that cannot be read is not reported again at each write.
    pub(super) fn refresh_quietly(&mut self) {
        if let Err(problem) = self.refresh() {
            tracing::debug!(%problem, "the followed run was not refreshed");
        }
    }

    /// A run that is being joined is read first, since the user waits for it.
    pub(super) fn update_board(&self) {
        if self.joining.is_empty() {
            send(&self.board, BoardRequest::Look);
        }
    }

    pub(super) fn journal_moved(&mut self) {
        self.update_board();
        self.refresh_quietly();
    }

    /// For a run that this app has started or resumed.
    pub(super) fn open_run(&mut self, follower: Follower) {
        let folder = follower.folder();
        // With several at once, the latest to move is not the one to follow.
        let has_company = self
            .project
            .runs
            .open_runs()
            .iter()
            .any(|other| other != folder && !other.is_child() && other.is_live());
        let has_worktree = folder.start().is_ok_and(|start| start.worktree.is_some());
        self.watcher
            .hand_over(folder.id(), has_company || has_worktree);
        self.follow(follower, true);
    }

    fn follow(&mut self, follower: Follower, is_own: bool) {
        let folder = follower.folder().clone();
        let (followed, following) = follower.start(&self.context.services);
        self.followed.insert(folder.id().to_owned(), followed);
        self.runs.spawn(async move {
            following.await;
            RunNews::Stopped { folder, is_own }
        });
    }

    pub(super) fn hear(&mut self, news: RunNews) {
        match news {
            RunNews::Joined(folder, joined) => self.joined(&folder, joined),
            RunNews::Stopped { folder, is_own } => self.stopped(&folder, is_own),
            RunNews::Quit => self.next = Some(Next::Nothing),
            RunNews::Nothing => {}
        }
    }

    fn joined(&mut self, folder: &RunFolder, joined: Result<Option<Box<Follower>>>) {
        self.joining.remove(folder.id());
        send(&self.board, BoardRequest::Look);
        match joined {
            // This app has launched it meanwhile, and it came with a follower.
            Ok(Some(_)) if self.handle_of(folder.id()).is_some() => {}
            Ok(Some(follower)) => self.follow(*follower, false),
            Ok(None) => self.refresh_quietly(),
            Err(problem) => {
                self.events().notice(problem);
                self.watcher.give_up_on_host(folder.id());
                self.refresh_quietly();
            }
        }
    }

    fn stopped(&mut self, folder: &RunFolder, is_own: bool) {
        self.followed.retain(|_, run| run.is_going());
        send(&self.board, BoardRequest::Look);
        let Some(run) = is_own.then(|| folder.read().ok()).flatten() else {
            return;
        };
        if let Some(model) = run.last_author() {
            self.context.services.tools.set_author(Some(model));
        }
        if run.start.worktree.is_some() && run.is_complete() {
            self.settle_worktree(Some(run.id().to_owned()), true);
        }
    }

    pub(super) fn steer(&self, run: &str, message: String) {
        let message = self.without_keys(message);
        let to = Addressee::Run(run.to_owned());
        self.events().emit(Event::Queued(to, message.clone()));
        if !self.order(run, Order::Steer(message.clone())) {
            self.events().give_back(message);
        }
    }

    /// `run` is the one whose sub-agent it is, if it is not the chat's.
    pub(super) fn steer_child(&self, run: Option<&str>, number: usize, message: String) {
        let message = self.without_keys(message);
        self.events()
            .emit(Event::Queued(Addressee::Child(number), message.clone()));
        let is_taken = match run {
            Some(run) => self.order(run, Order::SteerChild(number, message.clone())),
            None => self.context.services.tools.steer(number, message.clone()),
        };
        if !is_taken {
            self.events().give_back(message);
        }
    }

    pub(super) fn stop_children(&self, which: &str) {
        for run in self.followed.values() {
            run.order(Order::StopChildren(which.to_owned()));
        }
        let remark = match self.context.services.tools.stop(which) {
            // A run's own are seen to stop.
            0 if !self.followed.is_empty() => return,
            0 => t!("child.none_at_work"),
            count => t!("child.stopping", count = count),
        };
        self.events().emit(Event::Remark(remark));
    }

    pub(super) fn cancel_run(&mut self, run: String) {
        if self.order(&run, Order::Cancel) {
            return;
        }
        let home = self.project.clone();
        let context = self.context.clone();
        self.converse(async move {
            let (project, folder) = Registry::find(&home, Some(&run))?;
            orders::cancel(&project, &context, &folder).await
        });
    }

    /// The level that the user has just chosen holds for the runs on this screen too.
    pub(super) fn share_autonomy(&mut self) {
        let autonomy = self.context.services.policy.autonomy();
        if std::mem::replace(&mut self.shared_autonomy, autonomy) != autonomy {
            for (_, run) in self.in_background() {
                run.order(Order::Autonomy(autonomy));
            }
        }
    }

    pub(super) fn stop_every_agent(&mut self) {
        self.context.services.policy.set_autonomy(Autonomy::Guarded);
        self.share_autonomy();
        self.events().notice(msg!("auto.stopped"));
        self.chat_turn.borrow().cancel();
        for (_, run) in self.in_background() {
            run.order(Order::Cancel);
        }
    }

    pub(super) fn ask_to_quit(&mut self) {
        if self.is_demo() {
            self.next = Some(Next::Nothing);
        } else {
            self.runs
                .spawn(quitting::ask(self.project.clone(), self.context.clone()));
        }
    }

    fn is_demo(&self) -> bool {
        self.project.places.data.is_some()
    }

    /// The runs go on, but for the demo's, whose project is about to be deleted.
    pub(super) async fn leave_runs(&mut self) {
        let followed = Vec::from_iter(std::mem::take(&mut self.followed).into_values());
        if self.is_demo() {
            futures::future::join_all(followed.iter().map(Followed::stop)).await;
        }
        self.runs.shutdown().await;
    }
}
