//! One child, from giving it a host until that is gone. The parent only reads its journal.

use crate::base::{Result, ToMessage, text};
use crate::host::{Order, Watch, Work, launch};
use crate::project::{Project, RunFolder};
use crate::workflow::graph::{Account, GraphEvent, Standing};
use crate::workflow::{Entry, Hosting, Run, family};
use tokio::sync::mpsc;

pub struct Attendant {
    pub project: Project,
    /// The child's place in the graph, and its run's id.
    pub at: usize,
    pub run: String,
    pub news: mpsc::UnboundedSender<(usize, GraphEvent)>,
    pub orders: mpsc::UnboundedReceiver<Order>,
}

fn standing(run: &Run) -> Standing {
    let role = run.activities.last().filter(|_| run.open_turn().is_some());
    let doing = match (&run.host.queued, run.step(), role) {
        (Some(_), ..) => run.status(true).label(),
        (None, Some(step), Some(turn)) => format!("{} · {}", step.title(), turn.name),
        (None, Some(step), None) => step.title(),
        (None, None, _) => String::new(),
    };
    Standing {
        doing,
        usage: run.usage,
        question: run
            .host
            .question_for_person()
            .map(|asking| text::headline(&asking.label, 200)),
    }
}

impl Attendant {
    /// Its last news is always that the child has ended. `messages` are for its first agent.
    pub async fn attend(mut self, work: Work, hosting: Hosting, messages: Vec<String>) {
        let account = match self.see_through(work, hosting, messages).await {
            Ok(run) => family::account(&run),
            Err(problem) => Account::failure(problem.to_message()),
        };
        self.tell(GraphEvent::Ended(Box::new(account)));
    }

    fn tell(&self, event: GraphEvent) {
        // A parent that has broken down finds it in the child's journal when it is resumed.
        let _ = self.news.send((self.at, event));
    }

    async fn see_through(
        &mut self,
        work: Work,
        hosting: Hosting,
        messages: Vec<String>,
    ) -> Result<Run> {
        // It may have outlived its parent, or the user may have resumed it themselves.
        if !self.project.runs.is_live(&self.run) {
            launch::in_silence(&self.project, work, hosting, messages).await?;
        }
        let folder = self.project.runs.find(Some(&self.run))?;
        self.follow(&folder).await
    }

    async fn follow(&mut self, folder: &RunFolder) -> Result<Run> {
        let (mut run, mut journal) = folder.read_first()?;
        let mut watch = Watch::of(folder);
        let mut told = None;
        loop {
            let is_live = watch.listen().await;
            journal.read_to(u64::MAX, |entry: Entry, _| run.apply(&entry))?;
            let now = standing(&run);
            if told.as_ref() != Some(&now) {
                told = Some(now.clone());
                self.tell(GraphEvent::Seen(now));
            }
            if !is_live {
                return Ok(run);
            }
            tokio::select! {
                () = watch.wait() => {}
                Some(order) = self.orders.recv() => {
                    watch.order(&order).await;
                }
            }
        }
    }
}
