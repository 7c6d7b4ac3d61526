//! What Enter does with the composer's text.

use super::App;
use crate::base::problem::near_miss;
use crate::base::{Message, msg, t, text};
use crate::protocol::{BusyReason, Command, Rewind, SettingsCommand};
use crate::review::{Scope, intent};
use crate::tui::composer::{Does, Slash};

use crate::tui::keys::Move;
use crate::tui::overlays::Page;
use crate::tui::screens::{ChatScreen, ReviewScreen};

impl App {
    pub(super) fn submit(&mut self) {
        let typed = self.composer.editor.text();
        if typed.trim().is_empty() {
            self.composer.editor.clear();
            return;
        }
        let (word, argument) = typed
            .split_once(char::is_whitespace)
            .unwrap_or((&typed, ""));
        // A second slash makes it a path.
        let name = word.strip_prefix('/').filter(|name| !name.contains('/'));
        let sent = if let Some(name) = name {
            // Cleared first, so that a quit does not keep its own command as unsent.
            self.composer.editor.clear();
            self.keep_at = Some(self.cx.now);
            let sent = self.run_slash(name, argument.trim());
            if sent.is_err() {
                self.composer.editor.insert(&typed);
            }
            sent
        } else if let Some(command) = typed.strip_prefix('!') {
            self.run_shell(command)
        } else {
            self.send_message(typed.trim())
        };
        match sent {
            Ok(()) => {
                let typed = typed.trim_end();
                self.cx.hud.blocked = None;
                self.composer.sent(typed);
                // It would be the first thing that the next start recalls.
                if !name.is_some_and(|name| name.eq_ignore_ascii_case("quit")) {
                    self.cx.send(Command::Remember(typed.to_owned()));
                }
            }
            Err(refusal) => self.remark = Some(refusal.to_string()),
        }
    }

    /// After a second `!`, the agent does not hear of it.
    fn run_shell(&mut self, typed: &str) -> Result<(), Message> {
        self.require_idle_chat()?;
        let private = typed.strip_prefix('!');
        let command = private.unwrap_or(typed).trim().to_owned();
        self.send_in_chat(Command::Shell(command, private.is_none()));
        Ok(())
    }

    fn send_message(&mut self, message: &str) -> Result<(), Message> {
        if let Some(command) = self.screen().steer(message, &self.cx) {
            self.cx.send(command);
        } else if self.writes_for_wizard() {
            self.send_in_chat(Command::TellWizard(message.to_owned()));
        } else if self.cx.busy.contains(&BusyReason::Shell) {
            return Err(msg!("chat.busy"));
        } else if !self.cx.busy.contains(&BusyReason::Chat) && intent::asks_for_review(message) {
            self.overlays.await_answer(self.cx.now);
            self.send_in_chat(Command::Offer(message.to_owned()));
        } else {
            self.send_in_chat(Command::Chat(message.to_owned()));
        }
        Ok(())
    }

    fn send_in_chat(&mut self, command: Command) {
        self.screens.show::<ChatScreen>();
        self.chat().transcript.scroll.go(Move::End);
        self.cx.send(command);
    }

    /// For a command whose answer is a dialog, or a line in the chat.
    fn send_and_await(&mut self, command: Command) {
        self.overlays.await_answer(self.cx.now);
        self.chat().transcript.scroll.go(Move::End);
        self.cx.send(command);
    }

    fn require_idle_chat(&self) -> Result<(), Message> {
        if self.cx.busy.contains(&BusyReason::Chat) || self.cx.busy.contains(&BusyReason::Shell) {
            return Err(msg!("chat.busy"));
        }
        Ok(())
    }

    pub(super) fn copy(&mut self) {
        match self.screens.shown_mut().text_to_copy(&mut self.cx) {
            Some(text) if !text.trim().is_empty() => self.cx.send(Command::Copy(text)),
            _ => self.remark = Some(t!("copy.nothing")),
        }
    }

    pub(super) fn cancel_run(&mut self) -> Result<(), Message> {
        let view = self
            .cx
            .runs
            .live()
            .ok_or_else(|| msg!("run.none_to_cancel"))?;
        let run = view.run.id().to_owned();
        self.is_stopping = true;
        self.cx.send(Command::CancelRun { run });
        Ok(())
    }

    fn slash_named(&self, name: &str) -> Result<Slash, Message> {
        if let Some(slash) = self
            .slashes
            .iter()
            .find(|slash| slash.name.eq_ignore_ascii_case(name))
        {
            return Ok(slash.clone());
        }
        let known: Vec<&str> = self
            .slashes
            .iter()
            .map(|slash| slash.name.as_str())
            .collect();
        let typed = text::headline(name, 30);
        match near_miss(name, &known) {
            Some(near) => Err(msg!("composer.unknown_but", name = typed, near = near)),
            // The agent may have it, and lists its commands only once it has started.
            None if !name.is_empty() && self.require_idle_chat().is_ok() => Ok(Slash {
                name: name.to_owned(),
                description: String::new(),
                does: Does::Agent,
            }),
            None => Err(msg!("composer.unknown", name = typed)),
        }
    }

    /// The error says why the command cannot be run.
    pub(super) fn run_slash(&mut self, name: &str, argument: &str) -> Result<(), Message> {
        let Slash { name, does, .. } = self.slash_named(name)?;
        if matches!(
            does,
            Does::Say
                | Does::Agent
                | Does::NewChat
                | Does::Undo
                | Does::Settings(SettingsCommand::ResumeChat)
        ) {
            self.require_idle_chat()?;
        }
        let argument = argument.to_owned();
        let given = (!argument.is_empty()).then(|| argument.clone());
        let run = self.cx.runs.shown_id().map(String::from);
        match does {
            Does::Help => self.overlays.push(Page::help()),
            Does::Context => self.overlays.push(Page::context(self.focus())),
            Does::Copy => self.copy(),
            Does::Cancel => self.cancel_run()?,
            Does::Quit => {
                self.keep_unsent();
                self.send_and_await(Command::AskToQuit);
            }

            Does::Say | Does::Agent => {
                let message = format!("/{name} {argument}");
                self.send_in_chat(Command::Chat(message.trim().to_owned()));
            }
            Does::Review(subject) => self.send_in_chat(Command::Review(subject, argument)),
            Does::Phase(phase) => self.send_in_chat(Command::Phase(phase, argument)),
            Does::Send(command) => self.send_in_chat(command),
            Does::StopChildren => self.cx.send(Command::StopChildren(argument)),
            Does::Diff => {
                self.review().choose(Scope::parse(&argument));
                self.screens.show::<ReviewScreen>();
            }
            Does::NewChat => self.send_and_await(Command::NewChat),
            Does::Settings(what) => self.send_and_await(Command::Settings(what, argument)),
            Does::Wizard(name) => self.send_and_await(Command::StartWizard {
                name,
                task: argument,
            }),
            Does::Git(from_argument) => self.send_and_await(Command::Git(from_argument(argument))),
            Does::Launch(from_argument) => self.send_and_await(from_argument(argument)),
            Does::Undo => self.send_and_await(Command::UndoChat),
            Does::Rewind
                if given.is_none()
                    && self.screens.is_shown::<ChatScreen>()
                    && self.require_idle_chat().is_ok() =>
            {
                self.send_and_await(Command::RewindChat { run });
            }
            Does::Rewind => {
                let to = if argument == "--undo" {
                    Rewind::Undo
                } else {
                    Rewind::To(given)
                };
                self.send_and_await(Command::Rewind { run, to });
            }
            Does::Back => self.send_and_await(Command::Rewind {
                run,
                to: Rewind::Back,
            }),
            Does::Instructions => self.send_and_await(Command::EditInstructions { run }),
            Does::Export => self.send_in_chat(Command::ExportChat(argument)),
            Does::Worktree => self.send_and_await(Command::SettleWorktree { run }),
            Does::Continue => self.send_and_await(Command::ContinueRun { run: given.or(run) }),
        }
        Ok(())
    }
}
