//! The sub-agents of one conversation.

use super::sub_agent::SubAgent;
use crate::base::lock;
use crate::base::usage::Usage;
use std::sync::{Arc, Mutex};
use tokio::sync::{mpsc, watch};

/// What their parent's conversation wakes for.
pub enum News {
    Used(Usage),
    Ended,
}

pub struct SubAgents {
    all: Mutex<Vec<Arc<SubAgent>>>,
    news: mpsc::UnboundedSender<News>,
    ended: watch::Sender<()>,
}

impl SubAgents {
    pub fn new(news: mpsc::UnboundedSender<News>) -> Self {
        Self {
            all: Mutex::default(),
            news,
            ended: watch::Sender::default(),
        }
    }

    /// Adds those that `start` makes for the next job, and gives the job's id.
    pub fn add_job(&self, start: impl FnOnce(&str) -> Vec<Arc<SubAgent>>) -> String {
        let mut all = lock(&self.all);
        let earlier_jobs = all.chunk_by(|one, next| one.job == next.job).count();
        let job = format!("job-{}", earlier_jobs + 1);
        all.extend(start(&job));
        job
    }

    /// Those of one job, or else all.
    pub fn of(&self, job: Option<&str>) -> Vec<Arc<SubAgent>> {
        let mut found = lock(&self.all).clone();
        found.retain(|sub_agent| job.is_none_or(|job| sub_agent.job == job));
        found
    }

    /// At least one. A task's id names the latest that has it. The error is for the model.
    pub fn find(
        &self,
        job: Option<&str>,
        task: Option<&str>,
    ) -> Result<Vec<Arc<SubAgent>>, String> {
        let mut found = self.of(job);
        if let Some(task) = task {
            found = Vec::from_iter(found.into_iter().rfind(|sub_agent| sub_agent.id == task));
        }
        if !found.is_empty() {
            return Ok(found);
        }
        let known: String = self
            .of(None)
            .iter()
            .map(|sub_agent| sub_agent.status() + "\n")
            .collect();
        Err(format!(
            "There is no such sub-agent. control_agent's list_saves has those from before a restart.\n{known}"
        ))
    }

    pub fn is_at_work(&self, job: Option<&str>) -> bool {
        self.of(job).iter().any(|sub_agent| !sub_agent.has_ended())
    }

    pub fn tell(&self, news: News) {
        if let News::Ended = news {
            self.ended.send_replace(());
        }
        // The conversation may be over.
        let _ = self.news.send(news);
    }

    /// Asks `is_so` now, and again each time that one ends.
    pub async fn until(&self, is_so: impl Fn() -> bool) {
        // The sender is in `self`, so the channel cannot close.
        let _ = self.ended.subscribe().wait_for(|()| is_so()).await;
    }

    pub async fn stop(&self, which: &[Arc<SubAgent>]) {
        for sub_agent in which {
            sub_agent.cancel.cancel();
        }
        self.until(|| which.iter().all(|sub_agent| sub_agent.has_ended()))
            .await;
    }

    /// At least one if there is one, and no more than fit in `room`.
    pub fn take_results(&self, job: Option<&str>, mut room: usize) -> Vec<String> {
        let mut taken = Vec::new();
        for sub_agent in self.of(job) {
            let limit = if taken.is_empty() { usize::MAX } else { room };
            if let Some(result) = sub_agent.take_result(limit) {
                room = room.saturating_sub(result.len());
                taken.push(result);
            }
        }
        taken
    }
}
