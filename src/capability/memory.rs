//! The notes and the goal of a work tree, which outlast a compaction and a restart.

use super::operations::{Goal, Notes};
use crate::base::{Problem, msg, text};
use crate::sys::{self, Lock, lines};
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
    pub goals: Vec<GoalRecord>,
}

#[derive(Serialize, Deserialize)]
pub struct Note {
    pub text: String,
    sticky: bool,
    /// No agent can remove it.
    pub by_user: bool,
}

#[derive(Serialize, Deserialize)]
pub struct GoalRecord {
    goal: String,
    pub began_at: u64,
    ending: Option<String>,
}

fn checked_line(text: &str, limit: usize) -> Result<String, Problem> {
    match text.trim().chars().count() {
        count if (1..=limit).contains(&count) => Ok(text::one_line(text.trim())),
        count => Err(Problem::new(msg!("error.text_length", count = count))
            .hint(msg!("hint.text_length", limit = limit))),
    }
}

impl Memory {
    pub fn load(state: &Path) -> Result<Self, Problem> {
        let mut memory = Self::default();
        if state.join(FILE).exists() {
            lines::read(&state.join(FILE), "list of notes", VERSION, |stored| {
                memory = stored;
            })?;
        }
        Ok(memory)
    }

    /// Stores nothing if `change` fails.
    pub fn change<T, E: From<Problem>>(
        state: &Path,
        change: impl FnOnce(&mut Self) -> Result<T, E>,
    ) -> Result<T, E> {
        let _lock = Lock::wait(&state.join("memory.lock"))?;
        let mut memory = Self::load(state)?;
        let result = change(&mut memory)?;
        memory.version = VERSION;
        lines::Appender::create(&state.join(FILE), &memory)?;
        Ok(result)
    }

    pub fn add(&mut self, text: &str, sticky: bool, by_user: bool) -> Result<(), Problem> {
        let text = checked_line(text, NOTE_LIMIT)?;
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
                Problem::new(msg!("error.too_many_notes", limit = NOTES_LIMIT))
                    .hint(msg!("hint.clear_note")),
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

    /// Ends the open goal, if there is one, on the user's word.
    pub fn drop_goal(&mut self) {
        if let Some(open) = self.open_goal_mut() {
            open.ending = Some("Dropped: by the user".to_owned());
        }
    }

    fn open_goal_mut(&mut self) -> Option<&mut GoalRecord> {
        self.goals.last_mut().filter(|last| last.ending.is_none())
    }

    /// Performs an agent's operation, and gives the notes as they then are.
    pub fn on_notes(&mut self, operation: Notes) -> Result<String, String> {
        match operation {
            Notes::Add { content, sticky } => self.add(&content, sticky, false)?,
            Notes::List {} => {}
            Notes::Clear { number: None } => self.notes.retain(|note| note.sticky || note.by_user),
            Notes::Clear {
                number: Some(number),
            } => self.remove_note(number)?,
        }
        if self.notes.is_empty() {
            return Ok("There are no notes.".into());
        }
        let mut list = String::new();
        for (at, note) in self.notes.iter().enumerate() {
            let mark = if note.by_user { " (the user's)" } else { "" };
            list += &format!("{}. {}{mark}\n", at + 1, note.text);
        }
        Ok(list)
    }

    /// `number` counts from 1.
    fn remove_note(&mut self, number: usize) -> Result<(), String> {
        if !(1..=self.notes.len()).contains(&number) {
            return Err(format!("There are {} notes.", self.notes.len()));
        }
        if self.notes[number - 1].by_user {
            return Err("That note is the user's, and only they can remove it.".into());
        }
        self.notes.remove(number - 1);
        Ok(())
    }

    fn start_goal(&mut self, goal: String, title: Option<String>) -> Result<(), String> {
        if let Some(open) = self.open_goal() {
            return Err(format!("Finish or abort the open goal first: {open}"));
        }
        let goal = match title {
            Some(title) => format!("{title}: {goal}"),
            None => goal,
        };
        let goal = checked_line(&goal, GOAL_LIMIT)?;
        self.goals
            .drain(..self.goals.len().saturating_sub(NOTES_LIMIT - 1));
        self.goals.push(GoalRecord {
            goal,
            began_at: sys::now(),
            ending: None,
        });
        Ok(())
    }

    fn end_goal(&mut self, how: &str, why: &str) -> Result<(), String> {
        let open = self
            .open_goal_mut()
            .ok_or("No goal is open. work_goal_start begins one.")?;
        open.ending = Some(format!("{how}: {}", checked_line(why, GOAL_LIMIT)?));
        Ok(())
    }

    /// Performs an agent's operation, and gives the goals as they then are.
    pub fn on_goal(&mut self, operation: Goal) -> Result<String, String> {
        match operation {
            Goal::Start { goal, title } => self.start_goal(goal, title)?,
            Goal::Finish { summary } => self.end_goal("Finished", &summary)?,
            Goal::Abort { reason } => self.end_goal("Aborted", &reason)?,
            Goal::Status {} | Goal::Log { .. } => {}
        }
        if self.goals.is_empty() {
            return Ok("There is no goal.".into());
        }
        let mut list = String::new();
        for pursuit in &self.goals {
            let began = sys::local_time(pursuit.began_at, "%F %R");
            let ending = pursuit.ending.as_deref().unwrap_or("Open");
            list += &format!("{began} {} [{ending}]\n", pursuit.goal);
        }
        Ok(list)
    }
}
