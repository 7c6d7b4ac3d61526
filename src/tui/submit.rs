//! What Enter does with the composer's text, and calling that text back later.

use super::app::{App, Tab};
use super::editor::Editor;
use super::scroll::{Move, Scroll};
use super::slash::Does;
use crate::messages::{Command, Errand, Manage, Rewind};
use crate::review::{Scope, intent};
use crate::{t, text};

#[derive(Default)]
pub struct Recall {
    /// Oldest first.
    messages: Vec<String>,
    at: usize,
}

impl Recall {
    pub fn earlier(&mut self, messages: Vec<String>) {
        self.messages.splice(..0, messages);
    }

    /// The composer holds an earlier message, unchanged.
    pub fn shows(&self, composer: &Editor) -> bool {
        self.at > 0
            && self
                .messages
                .iter()
                .nth_back(self.at - 1)
                .is_some_and(|message| *message == composer.text())
    }

    /// False if the composer holds text of its own, which the arrows then move in.
    pub fn step(&mut self, step: isize, composer: &mut Editor) -> bool {
        if composer.is_empty() {
            self.at = 0;
        } else if !self.shows(composer) {
            return false;
        }
        self.at = self
            .at
            .saturating_add_signed(-step)
            .min(self.messages.len());
        composer.replace(
            self.messages
                .get(self.messages.len() - self.at)
                .map_or("", String::as_str),
        );
        true
    }
}

impl App {
    pub fn submit(&mut self) {
        let typed = self.composer.text();
        let (word, argument) = typed
            .split_once(char::is_whitespace)
            .unwrap_or((&typed, ""));
        let message = typed.trim().to_owned();
        // A second slash makes it a path.
        match word.strip_prefix('/').filter(|name| !name.contains('/')) {
            Some(name) => {
                // Cleared first, so that a quit does not keep its own command as unsent.
                self.composer.clear();
                self.keep_at = Some(self.now);
                if !self.command(name, argument.trim()) {
                    return self.composer.insert(&typed);
                }
            }
            None if message.is_empty() => return self.composer.clear(),
            None if let Some(command) = typed.strip_prefix('!') => {
                if self.refuses_while_busy() {
                    return;
                }
                let (command, tells) = command
                    .strip_prefix('!')
                    .map_or((command, true), |private| (private, false));
                self.tell_chat(Command::Shell(command.trim().to_owned(), tells));
            }
            None if let Some(child) = self.agents.working().filter(|_| self.tab == Tab::Agents) => {
                self.send(Command::SteerChild(child.number, message))
            }
            None if self.tab == Tab::Run && self.live_run().is_some() => {
                self.send(Command::Steer(message))
            }
            None if self.busy.contains(&Errand::Shell) && self.refuses_while_busy() => return,
            None if !self.busy.contains(&Errand::Chat) && intent::asks_for_review(&message) => {
                self.layers.expect_next(self.now);
                self.tell_chat(Command::Offer(message))
            }
            None => self.tell_chat(Command::Chat(message)),
        }
        self.composer = Editor::new("");
        let typed = typed.trim_end().to_owned();
        self.recall.messages.retain(|earlier| *earlier != typed);
        self.recall.messages.push(typed.clone());
        self.recall.at = 0;
        self.send(Command::Remember(typed));
    }

    fn tell_chat(&mut self, command: Command) {
        self.tab = Tab::Chat;
        self.chat.scroll.go(Move::End);
        self.send(command);
    }

    fn refuses_while_busy(&mut self) -> bool {
        self.remark = (self.busy.contains(&Errand::Chat) || self.busy.contains(&Errand::Shell))
            .then(|| t!("chat.busy"));
        self.remark.is_some()
    }

    pub fn copy(&mut self) {
        let notes = (self.tab == Tab::Review).then(|| self.review.as_markdown());
        match notes
            .or(self.transcript().map(|shown| shown.last_reply()))
            .filter(|reply| !reply.trim().is_empty())
        {
            Some(reply) => self.send(Command::Copy(reply)),
            None => self.remark = Some(t!("copy.nothing")),
        }
    }

    /// False, with a remark, if it cannot be done.
    pub fn command(&mut self, name: &str, argument: &str) -> bool {
        let Some(slash) = self
            .slashes
            .iter()
            .find(|slash| slash.name.eq_ignore_ascii_case(name))
        else {
            let names: Vec<&str> = self
                .slashes
                .iter()
                .map(|slash| slash.name.as_str())
                .collect();
            let near = crate::problem::near_miss(name, &names);
            let key = if near.is_some() {
                "composer.unknown_but"
            } else {
                "composer.unknown"
            };
            self.remark = Some(t!(
                key,
                name = text::headline(name, 30),
                near = near.unwrap_or_default()
            ));
            return false;
        };
        let ask = |app: &mut Self, command| {
            app.layers.expect_next(app.now);
            app.chat.scroll.go(Move::End);
            app.send(command);
        };
        match slash.does.clone() {
            Does::Say(_) | Does::NewChat | Does::Manage(Manage::ResumeChat)
                if self.refuses_while_busy() =>
            {
                return false;
            }
            Does::Show(page) => self.page = Some((page, Scroll::default())),
            Does::Copy => self.copy(),
            Does::Quit => self.quit(),
            Does::Say(name) => self.tell_chat(Command::Chat(
                format!("/{name} {argument}").trim().to_owned(),
            )),
            Does::NewChat => ask(self, Command::NewChat),
            Does::Manage(what) => ask(self, Command::Manage(what, argument.to_owned())),
            Does::Wizard(name) => ask(
                self,
                Command::StartWizard {
                    name,
                    task: argument.to_owned(),
                },
            ),
            Does::Rewind if argument == "--undo" => ask(self, Command::Rewind(Rewind::Undo)),
            Does::Rewind => ask(
                self,
                Command::Rewind(Rewind::To(
                    (!argument.is_empty()).then(|| argument.to_owned()),
                )),
            ),
            Does::Review(subject) => self.tell_chat(Command::Review(subject, argument.to_owned())),
            Does::Phase(phase) => self.tell_chat(Command::Phase(phase, argument.to_owned())),
            Does::Send(command) => self.tell_chat(command),
            Does::StopChildren => self.send(Command::StopChildren(argument.to_owned())),
            Does::Git(wanted) => ask(self, Command::Git(wanted(argument.to_owned()))),
            Does::Diff => {
                self.review.choose(Scope::parse(argument));
                self.tab = Tab::Review;
            }
            Does::Back => ask(self, Command::Rewind(Rewind::Back)),
            Does::Worktree => ask(self, Command::SettleWorktree),
            Does::Continue => ask(
                self,
                Command::ContinueRun((!argument.is_empty()).then(|| argument.to_owned())),
            ),
        }
        true
    }
}
