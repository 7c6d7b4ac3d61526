//! `attach --json` and `wait`. Both read the run's files, and use its host only to learn when to
//! look again, so they cannot slow it down and miss nothing if they are slow themselves.

use super::background::block_on;
use super::progress::Printer;
use super::{history, output};
use crate::base::{Problem, Result, t, text};
use crate::host::Watch;
use crate::host::notices::{self, Notice};
use crate::project::{self, Project, RunFolder, transcript};
use crate::protocol::{Channel, Event};
use crate::sys::lines::Reader;
use crate::workflow::{Entry, Outcome, Run, summary};
use std::collections::VecDeque;
use std::time::Duration;

/// As `timeout` has it.
const TIMED_OUT: u8 = 124;

fn goes_on(run: &Run, is_live: bool) -> bool {
    is_live || (run.outside && run.ending.is_none())
}

/// The run's own or a child's, with the run that asks. A parent hears of an answer a moment late, so
/// the child's own journal decides.
fn open_question(project: &Project, run: &Run) -> Option<(String, String)> {
    let own = |run: &Run| {
        Some((
            run.id().to_owned(),
            run.host.question_for_person()?.label.clone(),
        ))
    };
    own(run).or_else(|| {
        run.children.questions().find_map(|(child, _)| {
            own(&project.runs.find(child.run.as_deref()).ok()?.read().ok()?)
        })
    })
}

pub fn wait(project: &Project, folder: &RunFolder, limit_ms: Option<u64>) -> Result<u8> {
    let (mut run, mut journal) = folder.read_first()?;
    let mut changes = Watch::of(folder);
    let deadline = limit_ms
        .and_then(|limit| tokio::time::Instant::now().checked_add(Duration::from_millis(limit)));
    block_on(async {
        loop {
            let is_live = changes.listen().await;
            journal.read_to(u64::MAX, |entry: Entry, _| run.apply(&entry))?;
            if let Some((asker, question)) = open_question(project, &run) {
                output::progress(&t!(
                    "cli.needs_you",
                    run = asker,
                    question = text::headline(&question, 200)
                ));
                return Ok(Outcome::Paused.exit_code());
            }
            if !goes_on(&run, is_live) {
                let run = project::read_run(project, folder)?;
                output::progress(&summary::headline(&run, false));
                if let Some(line) = history::full_disk_line(project, &run, false) {
                    output::progress(&line);
                }
                let outcome = run.ending.map_or(Outcome::Failed, |ending| ending.outcome);
                return Ok(outcome.exit_code());
            }
            let Some(deadline) = deadline else {
                changes.wait().await;
                continue;
            };
            if tokio::time::Instant::now() >= deadline {
                output::progress(&summary::headline(&run, true));
                return Ok(TIMED_OUT);
            }
            // The next round finds out which it was.
            let _ = tokio::time::timeout_at(deadline, changes.wait()).await;
        }
    })
}

/// Prints a run's events from its files, in the order in which they happened.
struct Replay {
    folder: RunFolder,
    printer: Printer,
    notices: Reader,
    /// Those that have been read, and whose moment has not come.
    due: VecDeque<Notice>,
    /// The turn whose transcript is being read, and how far that has come.
    turn: usize,
    turn_offset: u64,
}

impl Replay {
    fn read_notices(&mut self) -> Result<()> {
        if !self.folder.notices().exists() {
            return Ok(());
        }
        self.notices
            .read_to(u64::MAX, |notice, _| self.due.push_back(notice))
    }

    /// What was said before the journal grew past `offset`.
    fn print_said(&mut self, offset: u64) {
        let activities = self
            .printer
            .run
            .as_ref()
            .map_or(0, |run| run.activities.len());
        if self.turn != activities.saturating_sub(1) {
            self.turn = activities - 1;
            self.turn_offset = 0;
        }
        let channel = Channel::Activity(self.turn);
        let file = self.folder.activity_file(self.turn, "jsonl");
        if activities > 0 && file.exists() {
            let print = |item| self.printer.print(Event::Said { channel, item });
            if let Err(error) = transcript::read_on(&file, &mut self.turn_offset, print) {
                output::warning(&Problem::io("io.read", &file, &error));
            }
        }
        while let Some(notice) = self.due.pop_front_if(|notice| notice.after <= offset) {
            self.printer.print(notice.into_event());
        }
    }
}

/// Gives the run's exit code.
pub fn print_from_start(folder: &RunFolder) -> Result<u8> {
    let (run, mut journal) = folder.read_first()?;
    let mut changes = Watch::of(folder);
    let mut replay = Replay {
        folder: folder.clone(),
        printer: Printer::new(true),
        notices: notices::reader(folder),
        due: VecDeque::new(),
        turn: 0,
        turn_offset: 0,
    };
    replay.printer.print(Event::RunOpened(Box::new(run)));
    block_on(async {
        loop {
            let is_live = changes.listen().await;
            replay.read_notices()?;
            let mut offset = journal.offset();
            journal.read_to(u64::MAX, |entry: Entry, end| {
                replay.print_said(std::mem::replace(&mut offset, end));
                replay.printer.print(Event::RunMoved(entry));
            })?;
            replay.print_said(offset);
            if !replay
                .printer
                .run
                .as_ref()
                .is_some_and(|run| goes_on(run, is_live))
            {
                return Ok(replay.printer.finish());
            }
            changes.wait().await;
        }
    })
}
