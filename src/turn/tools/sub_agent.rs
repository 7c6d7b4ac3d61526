//! One sub-agent, as its parent and the screen know it.

use crate::base::usage::Usage;
use crate::base::{lock, text};
use crate::capability::operations::{TaskStatus, Update};
use crate::protocol::{ChildRow, ChildState, Event, EventSink};
use crate::sys;
use std::sync::Mutex;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

const MILESTONES_KEPT: usize = 40;

pub struct SubAgent {
    /// Counts over the whole process.
    pub number: usize,
    pub id: String,
    pub job: String,
    pub result_id: String,
    pub cancel: CancellationToken,
    messages: mpsc::UnboundedSender<String>,
    events: EventSink,
    state: Mutex<State>,
}

struct State {
    row: ChildRow,
    status: TaskStatus,
    conclusion: String,
    /// For the parent, until it has had it.
    result: Option<String>,
}

/// What a sub-agent has said of its own work, through `update_agent_task`.
pub struct OwnAccount {
    pub status: TaskStatus,
    pub conclusion: String,
    pub milestones: Vec<String>,
}

impl SubAgent {
    pub const ROLE: &str = "sub-agent";
    pub const CONCLUSION_LIMIT: usize = 8000;

    /// Shows it as queued. Also gives the end that its messages come out of.
    pub fn new(
        row: ChildRow,
        job: &str,
        events: &EventSink,
    ) -> (Self, mpsc::UnboundedReceiver<String>) {
        let (messages, inbox) = mpsc::unbounded_channel();
        events.emit(Event::Child(Box::new(row.clone())));
        let sub_agent = Self {
            number: row.number,
            id: row.id.clone(),
            job: job.to_owned(),
            result_id: format!("agent-{:08x}", fastrand::u32(..)),
            cancel: CancellationToken::new(),
            messages,
            events: events.clone(),
            state: Mutex::new(State {
                row,
                status: TaskStatus::Running,
                conclusion: String::new(),
                result: None,
            }),
        };
        (sub_agent, inbox)
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        let mut state = lock(&self.state);
        change(&mut state);
        self.events.emit(Event::Child(Box::new(state.row.clone())));
    }

    pub fn begin(&self) {
        self.change(|state| {
            state.row.state = ChildState::Running;
            state.row.began_at = Some(sys::now());
        });
    }

    pub fn add_usage(&self, usage: &Usage) {
        self.change(|state| state.row.usage.add(usage));
    }

    pub fn update(&self, update: &Update) {
        self.change(|state| {
            if let Some(status) = update.status {
                state.status = status;
            }
            if let Some(conclusion) = &update.conclusion {
                state.conclusion = text::head(conclusion, Self::CONCLUSION_LIMIT).to_owned();
            }
            if let Some(percent) = update.progress {
                state.row.progress = Some(percent.min(100));
            }
            let milestones = &mut state.row.milestones;
            for milestone in [&update.current_step, &update.note].into_iter().flatten() {
                milestones.push(text::headline(milestone, 120));
            }
            milestones.drain(..milestones.len().saturating_sub(MILESTONES_KEPT));
        });
    }

    pub fn end(&self, how: ChildState, result: String) {
        self.change(|state| {
            state.row.state = how;
            state.row.ended_at = Some(sys::now());
            state.result = Some(result);
        });
    }

    pub fn own_account(&self) -> OwnAccount {
        let state = lock(&self.state);
        OwnAccount {
            status: state.status,
            conclusion: state.conclusion.clone(),
            milestones: state.row.milestones.clone(),
        }
    }

    pub fn has_ended(&self) -> bool {
        lock(&self.state).row.ended_at.is_some()
    }

    pub fn has_result(&self) -> bool {
        lock(&self.state).result.is_some()
    }

    pub fn take_result(&self, room: usize) -> Option<String> {
        lock(&self.state)
            .result
            .take_if(|result| result.len() <= room)
    }

    /// False if it has ended.
    pub fn steer(&self, message: String) -> bool {
        self.messages.send(message).is_ok()
    }

    /// One line, for its parent.
    pub fn status(&self) -> String {
        let row = &lock(&self.state).row;
        let line = format!("- {} ({}): {}", self.id, self.job, row.state.name());
        match row.milestones.last() {
            Some(step) if row.ended_at.is_none() => format!("{line}, at: {step}"),
            _ => line,
        }
    }
}
