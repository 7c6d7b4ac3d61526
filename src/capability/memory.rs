//! The notes and the goal of a work tree, which outlast a compaction and a restart.

use super::operations::{Goal, Notes};
use crate::problem::{Problem, Result};
use crate::sys::{self, Lock, lines};
use crate::text;
use serde::{Deserialize, Serialize};
use std::path::Path;

const VERSION: u32 = 1;
const FILE: &str = "memory.json";
const NOTES_LIMIT: usize = 8;
const NOTE_LIMIT: usize = 300;
const GOAL_LIMIT: usize = 2000;

#[derive(Default, Serialize, Deserialize)]
pub struct Memory {
    version: u32,
    pub notes: Vec<Note>,
    /// Only the last can be open.
    pub goals: Vec<Pursuit>,
}

#[derive(Serialize, Deserialize)]
pub struct Note {
    pub text: String,
    sticky: bool,
    /// No agent can remove it.
    pub by_user: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Pursuit {
    goal: String,
    pub began_at: u64,
    ending: Option<String>,
}

fn within(text: &str, limit: usize) -> Result<String> {
    match text.trim().chars().count() {
        count if (1..=limit).contains(&count) => Ok(text::one_line(text.trim())),
        count => Err(Problem::new(format!("this text has {count} characters"))
            .hint(format!("write from 1 to {limit} characters"))),
    }
}

impl Memory {
    pub fn load(state: &Path) -> Result<Self> {
        let mut memory = Self::default();
        if state.join(FILE).exists() {
            lines::read(&state.join(FILE), "list of notes", VERSION, |stored| {
                memory = stored
            })?;
        }
        Ok(memory)
    }

    /// Stores nothing if `change` fails.
    pub fn change<T, E: From<Problem>>(
        state: &Path,
        change: impl FnOnce(&mut Self) -> std::result::Result<T, E>,
    ) -> std::result::Result<T, E> {
        let (_lock, mut memory) = (Lock::wait(&state.join("memory.lock"))?, Self::load(state)?);
        let result = change(&mut memory)?;
        lines::Appender::create(
            &state.join(FILE),
            &Self {
                version: VERSION,
                ..memory
            },
        )?;
        Ok(result)
    }

    pub fn add(&mut self, text: &str, sticky: bool, by_user: bool) -> Result<()> {
        let text = within(text, NOTE_LIMIT)?;
        if self
            .notes
            .iter()
            .any(|note| note.text == text && (note.by_user || !by_user))
        {
            return Ok(());
        }
        if self
            .notes
            .iter()
            .filter(|note| note.by_user == by_user)
            .count()
            >= NOTES_LIMIT
        {
            return Err(
                Problem::new(format!("there are {NOTES_LIMIT} notes already"))
                    .hint("clear one first"),
            );
        }
        self.notes.push(Note {
            text,
            sticky,
            by_user,
        });
        Ok(())
    }

    pub fn open_goal(&self) -> Option<&str> {
        self.goals
            .last()
            .filter(|last| last.ending.is_none())
            .map(|last| last.goal.as_str())
    }

    pub fn drop_goal(&mut self) {
        let _ = self.end_goal("Dropped", "by the user");
    }

    pub fn on_notes(&mut self, operation: Notes) -> std::result::Result<String, String> {
        match operation {
            Notes::Add { content, sticky } => self.add(&content, sticky, false)?,
            Notes::List {} => {}
            Notes::Clear { number: None } => self.notes.retain(|note| note.sticky || note.by_user),
            Notes::Clear {
                number: Some(number),
            } => match self.notes.get(number.wrapping_sub(1)) {
                Some(note) if !note.by_user => drop(self.notes.remove(number - 1)),
                Some(_) => {
                    return Err("That note is the user's, and only they can remove it.".into());
                }
                None => return Err(format!("There are {} notes.", self.notes.len())),
            },
        }
        let line = |(note, number): (&Note, _)| {
            format!(
                "{number}. {}{}\n",
                note.text,
                if note.by_user { " (the user's)" } else { "" }
            )
        };
        Ok(if self.notes.is_empty() {
            "There are no notes.".into()
        } else {
            self.notes.iter().zip(1..).map(line).collect()
        })
    }

    fn end_goal(&mut self, how: &str, why: &str) -> std::result::Result<(), String> {
        let open = self
            .goals
            .last_mut()
            .filter(|last| last.ending.is_none())
            .ok_or("No goal is open. work_goal_start begins one.")?;
        open.ending = Some(format!("{how}: {}", within(why, GOAL_LIMIT)?));
        Ok(())
    }

    pub fn on_goal(&mut self, operation: Goal) -> std::result::Result<String, String> {
        match (operation, self.open_goal()) {
            (Goal::Start { .. }, Some(open)) => {
                return Err(format!("Finish or abort the open goal first: {open}"));
            }
            (Goal::Start { goal, title }, None) => {
                let goal = within(
                    &title.map_or(goal.clone(), |title| format!("{title}: {goal}")),
                    GOAL_LIMIT,
                )?;
                self.goals
                    .drain(..self.goals.len().saturating_sub(NOTES_LIMIT - 1));
                self.goals.push(Pursuit {
                    goal,
                    began_at: sys::now(),
                    ending: None,
                });
            }
            (Goal::Finish { summary }, _) => self.end_goal("Finished", &summary)?,
            (Goal::Abort { reason }, _) => self.end_goal("Aborted", &reason)?,
            (Goal::Status {} | Goal::Log { .. }, _) => {}
        }
        let line = |own: &Pursuit| {
            format!(
                "{} {} [{}]\n",
                sys::local_time(own.began_at, "%F %R"),
                own.goal,
                own.ending.as_deref().unwrap_or("Open")
            )
        };
        Ok(if self.goals.is_empty() {
            "There is no goal.".into()
        } else {
            self.goals.iter().map(line).collect()
        })
    }
}
