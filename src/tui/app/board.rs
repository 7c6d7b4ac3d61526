//! What the app makes of the runs that are going in the project: counts for the HUD, and news.

use super::App;
use crate::base::{ToMessage, msg, t, text};
use crate::protocol::RunRow;
use crate::tui::render::News;
use crate::tui::screens::BoardScreen;
use crate::workflow::Status;

/// Of what happened while no app was open.
const TOLD_AT_START: usize = 8;

fn describe(run: &RunRow) -> String {
    let title = text::one_line(&run.title);
    let status = run.status.label();
    if run.status.is_going() {
        return t!(
            "board.still_going",
            workflow = run.workflow,
            run = run.id,
            status = status,
            title = title
        );
    }
    let time = text::duration(run.active_ms);
    t!(
        "board.ended",
        workflow = run.workflow,
        run = run.id,
        status = status,
        time = time,
        title = title
    )
}

impl App {
    pub(super) fn runs_going(&mut self, rows: Vec<RunRow>) {
        let mut own: Vec<&RunRow> = rows.iter().filter(|run| run.project.is_none()).collect();
        let waiting = own.iter().filter(|run| run.has_question).count();
        own.retain(|run| !run.is_child);
        let is_going = |run: &&&RunRow| matches!(run.status, Status::Running | Status::Queued);
        self.cx.hud.runs_going = own.iter().filter(is_going).count();
        self.cx.hud.runs_waiting = waiting;
        if std::mem::replace(&mut self.has_caught_up, true) {
            for run in own.into_iter().filter(|run| run.is_news) {
                if !self.followed.remove(&run.id) {
                    self.chat().is_unread = true;
                    self.announce_end(News::Of(run.status), &describe(run).to_message());
                }
            }
        } else {
            self.tell_of_absence(&own);
        }
        self.screens.get_mut::<BoardScreen>().update(rows);
    }

    fn tell_of_absence(&mut self, runs: &[&RunRow]) {
        if runs.is_empty() {
            return;
        }
        let transcript = &mut self.chat().transcript;
        transcript.push_news(News::Plain, &msg!("board.meanwhile"));
        for run in runs.iter().rev().take(TOLD_AT_START) {
            transcript.push_news(News::Of(run.status), &describe(run).to_message());
        }
        if runs.len() > TOLD_AT_START {
            transcript.push_news(
                News::Plain,
                &msg!("board.more", count = runs.len() - TOLD_AT_START),
            );
        }
    }
}
