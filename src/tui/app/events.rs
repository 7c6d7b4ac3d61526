//! What the session's events do to the app.

use super::App;
use crate::agent::Window;
use crate::base::form::{Form, Layout};
use crate::base::{Message, ToMessage, t, text};
use crate::protocol::{
    Addressee, BusyReason, Channel, Event, Library, MAIN_ROLE, Meter, TranscriptItem,
};
use crate::review::Sheet;
use crate::tui::component::{Handover, Opens, Overlay, Placement};
use crate::tui::composer::slash;
use crate::tui::keys::Keymap;
use crate::tui::overlays::Page;
use crate::tui::overlays::{CommitPane, Dialog, Grill, WizardPage};
use crate::tui::render::{Highlighted, News};
use crate::tui::runs::{Driver, RunView};
use crate::tui::screens::{AgentsScreen, BoardScreen, ChatScreen, ReviewScreen, RunScreen};
use crate::workflow::{Run, summary};
use base64::prelude::{BASE64_STANDARD, Engine};

impl App {
    /// `from` is the run whose driver sent the event.
    pub fn deliver(&mut self, from: Option<&str>, event: Event) {
        match event {
            Event::Said { channel, item } => self.said(from, channel, item),
            Event::Transcript {
                run,
                activity,
                items,
            } => {
                if let Some(view) = self.cx.runs.get_mut(&run) {
                    view.set_transcript(activity, items);
                }
            }
            Event::RunOpened(run) => self.run_opened(*run),
            Event::RunJoined(run) => {
                self.begin_following(run.id());
                self.cx.runs.join(*run);
            }
            Event::ShowRun(id) => self.show_run(id),
            Event::RunSeen { run, is_going } => self.run_seen(*run, is_going),
            Event::RunMoved(entry) => {
                if let Some(view) = self.run_named(from) {
                    view.apply(&entry);
                }
            }
            Event::Counted(counts) => {
                if let Some(view) = self.run_named(from) {
                    view.counted = Some(counts);
                }
            }
            // What this process writes comes back from the run's host, or from its journal.
            Event::Wrote { .. } | Event::InLine(_) => {}
            Event::RunClosed => self.run_closed(from),
            Event::RunRestarts(run) => self.restarting = Some(run),
            Event::Runs(runs) => self.screens.get_mut::<BoardScreen>().fill(runs),
            Event::Compared(sides) => self.open_form(Page::comparison(*sides), true),
            Event::Stats(lines) => self.open_form(Page::stats(lines), true),
            Event::RunsGoing(rows) => self.runs_going(rows),
            Event::RunPreview(id, run) => self
                .screens
                .get_mut::<BoardScreen>()
                .preview_loaded(id, run),
            Event::Child(row) => self.screens.get_mut::<AgentsScreen>().update(from, *row),
            Event::Sheet { sheet, is_chosen } if is_chosen => self.sheet_chosen(*sheet),
            Event::Sheet { sheet, .. } => self.review().sheet_loaded(*sheet),
            Event::Diff(change, diff) => self.review().diff_loaded(&change, diff.map(|diff| *diff)),
            Event::Matches(query, files) => {
                self.remark = None;
                let review = self.screens.get_mut::<ReviewScreen>();
                review.matched(&query, files, &mut self.cx);
            }
            Event::Finished(headline) => self.work_finished(headline.to_message()),
            Event::Ask { id, form } => match from {
                Some(run) => self.ask_for_run(run, id, form),
                None => self.ask(id, form),
            },
            Event::Revise { id, form } => self.overlays.revise(id, form),
            Event::Withdraw(form) => self.withdraw(form),
            Event::Queued(to, message) => self.queue_message(to, message),
            Event::Returned(text) => {
                self.cx.queue.remove(None, &text);
                self.give_back(&text);
            }
            Event::Busy { task, doing } => self.set_busy(task, doing),
            Event::Meter(role, meter) => self.measure(from, role, meter),
            Event::CommitPlan {
                trailers,
                changes,
                plan,
                verifies,
                problem,
            } => {
                let mut pane = CommitPane::new(changes, plan, trailers, problem);
                pane.verifies = verifies;
                self.show_commit_plan(pane);
            }
            Event::StepAside(aside) => self.handovers.push(Handover::StepAside(aside)),
            Event::ChatCleared => self.clear_chat(),
            Event::Policy(phase, autonomy) => self.cx.hud.set_policy(phase, autonomy),
            Event::Blocked(call) => self.cx.hud.blocked = Some(call),
            Event::Branch(branch) => self.cx.hud.place.branch = branch,
            Event::Plan(progress) => {
                let chat = self.screens.get_mut::<ChatScreen>();
                chat.plan.update(*progress, self.cx.now);
            }
            Event::Library(library) => self.use_library(*library),
            Event::AgentCommands(offers) => slash::set_agents(&mut self.slashes, &offers),
            Event::Messages(messages) => self.composer.add_earlier(messages),
            Event::Paths(paths) => {
                self.suggestions.paths = paths;
                self.suggest();
                self.suggestions.refresh(&self.slashes);
            }
            Event::Clipboard(text) => {
                self.sequences += &format!("\x1b]52;c;{}\x07", BASE64_STANDARD.encode(text));
            }
            Event::Remark(text) => self.note = Some(text::one_line(&text)),
            Event::Warning(text) => self.remark = Some(text::one_line(&text)),
            Event::Stopped => self.has_stopped = true,
        }
        self.perform_requests();
    }

    fn run_seen(&mut self, run: Run, is_going: bool) {
        let driver = if is_going {
            Driver::Elsewhere
        } else {
            Driver::Nobody
        };
        self.cx.runs.see(run, driver);
    }

    fn show_commit_plan(&mut self, pane: CommitPane) {
        self.overlays.remove_waiting::<CommitPane>();
        self.overlays.queue(pane, Opens::WhenFree);
        self.overlays.stop_awaiting();
    }

    pub fn highlighted(&mut self, colours: Highlighted) {
        self.cx.look.highlighter.finished(colours);
    }

    pub(super) fn review(&mut self) -> &mut ReviewScreen {
        self.screens.get_mut()
    }

    fn set_busy(&mut self, task: BusyReason, is_doing: bool) {
        if !is_doing {
            self.cx.busy.remove(&task);
            if task == BusyReason::Commit {
                self.cx.refresh_run();
            }
            return;
        }
        self.cx.busy.insert(task);
        if task != BusyReason::Checkpoint {
            self.show_answer();
        }
    }

    fn run_named(&mut self, id: Option<&str>) -> Option<&mut RunView> {
        self.cx.runs.get_mut(id?)
    }

    fn said(&mut self, from: Option<&str>, channel: Channel, item: TranscriptItem) {
        if let TranscriptItem::User(message) = &item {
            let heard_by = match channel {
                Channel::Chat | Channel::Hidden => Addressee::Chat,
                Channel::Activity(_) => Addressee::Run(from.unwrap_or_default().to_owned()),
                Channel::Child(number) => Addressee::Child(number),
            };
            if self.cx.queue.holds_any(&heard_by) {
                self.cx.queue.remove(Some(&heard_by), message);
                self.keep_at = Some(self.cx.now);
            }
        }
        match channel {
            // It is no news, and no answer.
            Channel::Chat if matches!(item, TranscriptItem::Pulse(_)) => {
                self.chat().transcript.push(item);
            }
            Channel::Chat => {
                self.show_answer();
                if let TranscriptItem::Error(error) = &item {
                    self.mention_under_page(error);
                }
                if from.is_none() {
                    self.mention_late_answer(&item);
                }
                self.chat().is_unread = true;
                self.chat().transcript.push(item);
            }
            Channel::Activity(activity) => {
                if let Some(view) = self.run_named(from) {
                    view.push(activity, item);
                }
            }
            Channel::Child(number) => self.screens.get_mut::<AgentsScreen>().push(number, item),
            Channel::Hidden => {}
        }
    }

    /// A page hides the chat, which gets the error too.
    pub(super) fn mention_under_page(&mut self, error: &Message) {
        if self.overlays.placement() == Some(Placement::Page) {
            self.remark = Some(text::one_line(&error.to_string()));
        }
    }

    /// An answer that comes late leaves the screen as it is, but must not go unnoticed.
    fn mention_late_answer(&mut self, item: &TranscriptItem) {
        if let TranscriptItem::Notice(message) | TranscriptItem::Error(message) = item
            && self.overlays.lacks_answer()
            && !self.screens.is_shown::<ChatScreen>()
        {
            self.overlays.stop_awaiting();
            self.remark = Some(text::one_line(&message.to_string()));
        }
    }

    /// Of a run in the background, only what it spends counts.
    fn measure(&mut self, from: Option<&str>, role: String, meter: Meter) {
        let is_hidden = from.is_some_and(|id| self.cx.runs.is_in_background(id));
        if !is_hidden || matches!(meter, Meter::Used(_)) {
            self.cx.hud.gauges.measure(role, meter);
        }
    }

    fn begin_following(&mut self, run: &str) {
        self.followed.insert(run.to_owned());
        self.overlays.invite_questions_of(run);
    }

    fn run_opened(&mut self, run: Run) {
        self.begin_following(run.id());
        self.screens.show::<RunScreen>();
        self.cx.hud.session = text::headline(&run.start.title, 40);
        self.overlays.stop_awaiting();
        self.remark = None;
        self.note = None;
        self.cx.runs.open(run);
        self.review().reset();
    }

    fn run_closed(&mut self, id: Option<&str>) {
        let Some(id) = id else { return };
        self.cx.hud.blocked = None;
        let restarts = self.restarting.take_if(|run| run == id).is_some();
        if !restarts && let Some(view) = self.cx.runs.get_mut(id) {
            let headline = summary::headline(&view.run, false);
            let news = News::Of(view.run.status(false));
            self.announce_end(news, &headline.to_message());
        }
        self.cx.queue.forget(&Addressee::Run(id.to_owned()));
        if !self.cx.runs.is_in_background(id) {
            self.is_stopping = false;
            self.armed = None;
        }
        self.cx.runs.close(id);
    }

    fn work_finished(&mut self, headline: Message) {
        self.awaits_review = self.cx.busy.contains(&BusyReason::Review);
        self.chat().is_unread = true;
        self.announce_end(News::Plain, &headline);
    }

    pub(super) fn announce_end(&mut self, news: News, headline: &Message) {
        self.notify(&t!("notify.ended", headline = headline));
        self.chat().transcript.push_news(news, headline);
    }

    fn sheet_chosen(&mut self, sheet: Sheet) {
        // A choice in the scope menu leads to no further question.
        if self.screens.is_shown::<ReviewScreen>() {
            self.overlays.stop_awaiting();
        }
        self.review().sheet_chosen(sheet);
        let is_free = self.composer.editor.is_empty() && self.overlays.has_only_questions();
        if std::mem::take(&mut self.awaits_review) && is_free {
            self.screens.show::<ReviewScreen>();
        }
    }

    fn queue_message(&mut self, to: Addressee, message: String) {
        self.cx.queue.push(to, message);
        self.keep_at = Some(self.cx.now);
    }

    fn ask(&mut self, id: u64, form: Form) {
        let is_awaited = self.awaits_answer();
        let works = self.cx.runs.shown().is_some_and(RunView::is_going) || !self.cx.busy.is_empty();
        if (form.interrupts && works) || (form.layout == Layout::Grill && !is_awaited) {
            self.notify(&t!("notify.needed"));
        }
        if form.interrupts {
            self.note = None;
            self.remark = None;
        }
        // Only a form that the user has just asked for opens at once, or one that takes a key,
        // which an early paste must not put in the message box.
        let expects_a_key = form.takes_a_secret() && self.composer.editor.is_empty();
        let opens_now = (is_awaited || expects_a_key) && !form.interrupts;
        match form.layout {
            Layout::Question => self.open_form(Dialog::new(id, form, self.cx.now), opens_now),
            Layout::Wizard { .. } => self.open_form(WizardPage::new(id, form), opens_now),
            Layout::Grill => self.open_form(Grill::new(id, form), opens_now),
        }
    }

    /// One that is neither followed nor shown does not take the screen unasked.
    fn ask_for_run(&mut self, run: &str, id: u64, form: Form) {
        if form.countdown_ms.is_none() {
            self.notify(&t!("notify.needed"));
        }
        let opens = if self.cx.runs.has(run) {
            self.note = None;
            self.remark.take_if(|remark| *remark != t!("inbox.gone"));
            Opens::AfterPause
        } else {
            Opens::OnRequest
        };
        self.overlays
            .queue(Dialog::new(id, form, self.cx.now).asked_by(run), opens);
    }

    fn open_form(&mut self, dialog: impl Overlay, opens_now: bool) {
        if opens_now {
            self.overlays.push(dialog);
            self.overlays.stop_awaiting();
        } else {
            self.overlays.queue(dialog, Opens::AfterPause);
        }
    }

    /// What was typed in the dialog moves to the composer.
    fn withdraw(&mut self, form: u64) {
        let is_it =
            |overlay: &dyn Overlay| overlay.question().is_some_and(|asked| asked.form == form);
        if self
            .overlays
            .top()
            .is_some_and(|top| is_it(top) && top.asker().is_some())
        {
            self.remark = Some(t!("inbox.gone"));
        }
        if let Some(dialog) = self.overlays.withdraw(form)
            && let Some(text) = dialog.unsent()
        {
            self.give_back(&text);
        }
    }

    fn clear_chat(&mut self) {
        self.chat().clear();
        self.cx
            .hud
            .gauges
            .measure(MAIN_ROLE.into(), Meter::Window(Window::default()));
        self.show_answer();
    }

    fn use_library(&mut self, library: Library) {
        let (keys, problems) = Keymap::with(&library.terminal.keys);
        for problem in problems {
            self.chat()
                .transcript
                .push(TranscriptItem::Error(problem.to_message()));
        }
        self.cx.look.keys = keys;
        let agents = self
            .slashes
            .extract_if(.., |slash| matches!(slash.does, slash::Does::Agent));
        self.slashes = agents.collect();
        self.slashes.splice(..0, slash::all(library.offers));
        self.settings = library.terminal;
        self.themes = library.themes;
        self.theme = library.theme;
        self.suggest();
        self.suggestions.refresh(&self.slashes);
    }

    /// A desktop notification where the terminal has them, and the bell, which tmux shows.
    fn notify(&mut self, text: &str) {
        if self.settings.notify && !self.is_stopping {
            self.sequences += &format!("\x1b]9;{}\x07\x07", text::headline(text, 200));
        }
    }

    /// The answer to a command comes in the chat, wherever the command was typed.
    fn show_answer(&mut self) {
        if self.awaits_answer() {
            self.screens.show::<ChatScreen>();
            self.overlays.stop_awaiting();
        }
    }
}
