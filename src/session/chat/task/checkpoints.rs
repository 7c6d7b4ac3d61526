//! A checkpoint around each of the chat's turns, and `/undo` and `/rewind`, which go back to one.

use super::Chat;
use crate::base::form::{Choice, Form};
use crate::base::{Message, Result, msg, t, text};
use crate::config::template::fenced;
use crate::git::ChangeKind;
use crate::git::unheld::UnheldChange;
use crate::project::{Checkpoint, Checkpoints, Workspace};
use crate::protocol::{Picked, TranscriptItem};
use crate::runner::rewinding;
use crate::session::chat::request::Rewound;
use crate::sys::blocking;
use crate::undo::turn::End;
use std::time::Duration;

const MESSAGE_SHOWN: usize = 60;
/// An agent may write a file a moment before its transcript says so.
const TRANSCRIPT_LAG: Duration = Duration::from_secs(1);

/// What the user chose to go back to.
#[derive(Clone, Copy)]
enum Target {
    Turn(usize),
    RunStep,
}

impl Chat {
    fn checkpoints(&self) -> Checkpoints {
        Checkpoints::of_chat(&self.project, &self.files.name())
    }

    /// The chat goes on without one, but says so.
    pub(super) async fn begin_checkpoint(&mut self, message: &str) {
        // While a run has the work tree the agent only reads, and what changes is the run's.
        if self.project.repo.is_none() || self.project.runs.live().is_some() {
            return;
        }
        let checkpoints = self.checkpoints();
        let message = text::headline(message, MESSAGE_SHOWN);
        self.tools.pauses.follow(self.project.repo.clone());
        let is_exact = std::mem::take(&mut self.lacks_exact);
        if let Err(problem) = blocking(move || checkpoints.begin(message, is_exact)).await {
            self.lacks_exact = is_exact;
            self.events()
                .notice(msg!("chat_undo.failed", why = problem));
        }
    }

    pub(super) async fn end_checkpoint(&self, end: End) {
        let checkpoints = self.checkpoints();
        match blocking(move || checkpoints.end(end)).await {
            Ok(Some(measured)) => {
                self.name_unheld(&measured.unheld).await;
                for dropped in measured.after.dropped() {
                    let notice = TranscriptItem::Notice(dropped.describe());
                    self.recorder().record(notice).await;
                }
            }
            Ok(None) => {}
            Err(problem) => self
                .events()
                .notice(msg!("chat_undo.failed", why = problem)),
        }
    }

    /// For a chat that is taken up again, in case devdeck was killed during its last turn.
    pub(super) async fn end_cut_checkpoint(&self) {
        let transcript = self.files.transcript().metadata();
        let last_seen = transcript.and_then(|file| file.modified()).ok();
        let ended = last_seen.map(|at| at + TRANSCRIPT_LAG);
        self.end_checkpoint(End::Killed {
            at: ended,
            others: None,
        })
        .await;
    }

    async fn name_unheld(&self, changes: &[UnheldChange]) {
        if changes.is_empty() {
            return;
        }
        let (made, altered): (Vec<_>, Vec<_>) = changes
            .iter()
            .partition(|change| change.kind == ChangeKind::Added);
        let mut lines = vec![msg!("summary.unheld")];
        lines.extend(altered.iter().map(|change| Message::literal(change.line())));
        if !made.is_empty() {
            let paths: Vec<_> = made.iter().map(|change| change.path.clone()).collect();
            lines.push(Message::literal(format!("A {}", text::listed(&paths))));
        }
        let notice = TranscriptItem::Notice(Message::Lines(lines));
        self.recorder().record(notice).await;
    }

    pub(super) async fn undo(&mut self) -> Result<()> {
        self.project.git()?;
        let turns = self.checkpoints().standing()?;
        if turns.is_empty() {
            self.events().notice(msg!("chat_undo.none"));
            return Ok(());
        }
        self.take_back(&turns, turns.len() - 1).await
    }

    pub(super) async fn redo(&mut self) -> Result<()> {
        let workspace = Workspace::open(&self.project)?;
        let context = self.context.clone();
        let done = blocking(move || rewinding::undo(&workspace, &context)).await?;
        self.recorder().record(TranscriptItem::Notice(done)).await;
        self.state.untold += "I restored the changes that I had last taken back.\n\n";
        self.save();
        Ok(())
    }

    pub(super) async fn rewind(&mut self) -> Result<Rewound> {
        if self.project.repo.is_some() {
            self.project.git()?;
        }
        let turns = self.checkpoints().standing()?;
        let has_runs = !self.project.runs.list()?.is_empty();
        if turns.is_empty() && has_runs {
            return Ok(Rewound::LeftToRun);
        }
        if turns.is_empty() {
            self.events().notice(msg!("chat_undo.none"));
            return Ok(Rewound::InChat);
        }
        let mut options = Vec::new();
        for (at, turn) in turns.iter().enumerate().rev() {
            let choice = Choice::new(turn.message.clone()).note(text::listed(&turn.files));
            options.push((choice, Target::Turn(at)));
        }
        if has_runs {
            options.push((Choice::new(t!("chat_undo.run_step")), Target::RunStep));
        }
        let form = Form::question(t!("rewind.title"), t!("chat_undo.which"), String::new());
        match self.choose(form, options).await {
            Some(Target::Turn(at)) => self.take_back(&turns, at).await?,
            Some(Target::RunStep) => return Ok(Rewound::LeftToRun),
            None => {}
        }
        Ok(Rewound::InChat)
    }

    async fn choose<T>(&self, form: Form, options: Vec<(Choice, T)>) -> Option<T> {
        let asking = self.events().choose(form, options);
        match self.context.cancel.run_until_cancelled(asking).await? {
            Picked::One(chosen, _) => Some(chosen),
            Picked::Back | Picked::Dismissed => None,
        }
    }

    /// Shows what would happen to the files, and asks.
    async fn take_back(&mut self, turns: &[Checkpoint], first: usize) -> Result<()> {
        let message = &turns[first].message;
        let checkpoints = self.checkpoints();
        let plan = blocking(move || checkpoints.plan(first)).await?;
        let preview = plan.preview().join("\n");
        let staying = plan.left();
        if plan.only_waits() {
            let heading = msg!("chat_undo.not_there", message = message);
            let lines = vec![heading, Message::literal(preview)];
            self.events().notice(Message::Lines(lines));
            return Ok(());
        }
        let body = if preview.is_empty() {
            t!("rewind.no_files")
        } else {
            fenced(&preview, "")
        };
        let question = t!("chat_undo.question", message = message);
        let form = Form::question(t!("rewind.title"), question, body);
        let yes = Choice::new(t!("chat_undo.yes")).note(t!("rewind.only_note"));
        let options = vec![(yes, true), (Choice::new(t!("rewind.no")), false)];
        if self.choose(form, options).await != Some(true) {
            return Ok(());
        }
        let checkpoints = self.checkpoints();
        let shown = plan.preview();
        let Some(mut lines) = blocking(move || checkpoints.take_back(first, &shown)).await? else {
            self.events().notice(msg!("chat_undo.changed_meanwhile"));
            return Box::pin(self.take_back(turns, first)).await;
        };
        lines.push(if staying.is_empty() {
            msg!("chat_undo.done", message = message)
        } else if plan.changes_nothing() {
            msg!("rewind.all_stayed", files = text::listed(&staying))
        } else {
            msg!("chat_undo.partly_done", files = text::listed(&staying))
        });
        let notice = TranscriptItem::Notice(Message::Lines(lines));
        self.recorder().record(notice).await;
        self.state.untold += &format!(
            "I took back your changes to the files, from my message \"{message}\" on. Read a file again before you rely on it.\n\n{}\n\n",
            fenced(text::head(&preview, 4000), "")
        );
        self.save();
        Ok(())
    }
}
