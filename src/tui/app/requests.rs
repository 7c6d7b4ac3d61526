//! Doing what components ask of the app.

use super::{App, Armed};
use crate::base::t;
use crate::protocol::Command;
use crate::review::Scope;
use crate::tui::component::{Confirm, Request};
use crate::tui::composer::Does;
use crate::tui::keys::Action;
use crate::tui::keys::{KeyPress, Move};
use crate::tui::screens::{ChatScreen, ReviewScreen, RunScreen};
use crossterm::event::KeyCode;

const SECOND_PRESS_MS: u64 = 3000;

impl App {
    pub(super) fn perform_requests(&mut self) {
        while let Some(request) = self.cx.next_request() {
            self.perform(request);
        }
    }

    fn perform(&mut self, request: Request) {
        match request {
            Request::Remark(remark) => self.remark = Some(remark),
            Request::AwaitAnswer => self.overlays.await_answer(self.cx.now),
            Request::Confirm(what, command) => {
                if self.is_confirmed(what) {
                    self.cx.send(command);
                }
            }
            Request::Handover(handover) => self.handovers.push(handover),
            Request::Type(text) => self.type_in_composer(&text),
            Request::NewRun if self.composer.editor.is_empty() => self.type_in_composer("/dev-"),
            // The palette has the wizards too, and leaves a draft as it is.
            Request::NewRun => self.cx.request(Request::Act(Action::Palette)),
            Request::GiveBack(text) => self.give_back(&text),
            Request::Slash(name) => self.pick_slash(&name),
            Request::Act(action) => self.press(KeyPress {
                event: KeyCode::Null.into(),
                action: Some(action),
            }),
            Request::ShowScreen(at) => self.switch_to(at),
            Request::SwitchScreen(step) => self.switch_to(self.screens.neighbour(step)),
            Request::ShowRun(id) => self.show_run(id),
            Request::ReviewRun(id) => {
                self.show_run(id.clone());
                self.review().choose(Scope::Run(id));
                self.screens.show::<ReviewScreen>();
            }
            Request::AnswerRun(id) => {
                if !self.overlays.open_question_of(&id) {
                    self.remark = Some(t!("board.no_question"));
                }
            }
            Request::SwitchProject(..) if !self.cx.busy.is_empty() => {
                self.remark = Some(t!("chat.busy"));
            }
            Request::SwitchProject(root, run) => {
                self.keep_unsent();
                self.cx.send(Command::SwitchProject { root, run });
            }
            Request::ScrollScreen(movement) => self.scroll_screen(movement),
            Request::Find(find) => self.screens.shown_mut().find(find, &mut self.cx),
            Request::InTranscript(act) => {
                if let Some(transcript) = self.transcript() {
                    act(transcript);
                }
            }
        }
    }

    /// True on the second press. The first only arms the key.
    pub(super) fn is_confirmed(&mut self, what: Confirm) -> bool {
        if self.armed.is_some_and(|armed| armed.what == what) {
            self.armed = None;
            return true;
        }
        self.armed = Some(Armed {
            what,
            until: self.cx.now + SECOND_PRESS_MS,
        });
        false
    }

    pub(super) fn type_in_composer(&mut self, text: &str) {
        if !self.screen().has_composer() {
            self.screens.show::<ChatScreen>();
        }
        self.composer.editor.insert(text);
    }

    pub(super) fn give_back(&mut self, text: &str) {
        self.composer.add_paragraph(text);
        self.keep_at = Some(self.cx.now);
    }

    /// The user's own move to a screen, which then brings itself up to date.
    pub(super) fn switch_to(&mut self, at: usize) {
        self.screens.show_at(at);
        self.review().outdate();
        self.screens.shown_mut().opened(&mut self.cx);
    }

    pub(super) fn scroll_screen(&mut self, movement: Move) {
        self.screens.shown_mut().scroll(movement, &mut self.cx);
    }

    pub(super) fn show_run(&mut self, id: String) {
        // A click behind a dialog only selects.
        if !self.overlays.is_empty() {
            return;
        }
        if self.cx.runs.shown_id() != Some(&id) {
            self.cx.runs.show(&id);
            self.review().reset();
        }
        self.overlays.invite_questions_of(&id);
        self.cx.send(Command::FollowRun { run: Some(id) });
        self.screens.show::<RunScreen>();
    }

    fn pick_slash(&mut self, name: &str) {
        let slash = self.slashes.iter().find(|slash| slash.name == name);
        if slash.is_some_and(|slash| matches!(slash.does, Does::Say | Does::Agent)) {
            // It wants a request, which the composer may hold already.
            let editor = &mut self.composer.editor;
            editor.replace(&format!("/{name} {}", editor.text()));
            self.screens.show::<ChatScreen>();
        } else if let Err(refusal) = self.run_slash(name, "") {
            self.remark = Some(refusal.to_string());
        }
    }
}
