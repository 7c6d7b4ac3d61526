//! The app's state, and what the runtime's events do to it.

use super::agents_screen::AgentsScreen;
use super::commit_pane::CommitPane;
use super::editor::Editor;
use super::finder::Finder;
use super::history_screen::HistoryScreen;
use super::hud::{Hud, Place};
use super::keymap::Keymap;
use super::layers::Layers;
use super::look::{Look, SPINNER_MS};
use super::plan_panel::PlanPanel;
use super::review::ReviewScreen;
use super::run_screen::RunScreen;
use super::scroll::Scroll;
use super::slash::{self, Slash};
use super::submit::Recall;
use super::suggest::Suggestions;
use super::transcript::Transcript;
use crate::config::TerminalSettings;
use crate::config::theme::Theme;
use crate::messages::{Channel, Command, Errand, Event, Library, Piece};
use crate::workflow::summary;
use crate::{t, text};
use base64::prelude::{BASE64_STANDARD, Engine};
use std::collections::{BTreeMap, BTreeSet};
use tokio::sync::mpsc::UnboundedSender;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Tab {
    Chat,
    Run,
    Review,
    Agents,
    History,
}

impl Tab {
    pub const ALL: [Tab; 5] = [Tab::Chat, Tab::Run, Tab::Review, Tab::Agents, Tab::History];

    pub fn composes(self) -> bool {
        matches!(self, Tab::Chat | Tab::Run | Tab::Agents)
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Page {
    Help,
    Context,
}

/// A key that was pressed once, and acts when it is pressed again in time.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Armed {
    CancelRun,
    StopChild,
    Quit,
}

pub struct App {
    pub look: Look,
    /// Milliseconds since the Unix epoch, set before each step so that tests can choose it.
    pub now: u64,
    pub tab: Tab,
    pub chat: Transcript,
    /// Something was said in the chat while another screen was open.
    pub chat_unread: bool,
    pub run: Option<RunScreen>,
    /// The runs that this app drives, while another is on the screen.
    pub other_runs: BTreeMap<String, RunScreen>,
    pub review: ReviewScreen,
    /// The user has waited for a review, whose sheet opens when it comes.
    awaits_review: bool,
    pub composer: Editor,
    pub agents: AgentsScreen,
    pub history: HistoryScreen,
    pub slashes: Vec<Slash>,
    pub suggestions: Suggestions,
    pub recall: Recall,
    /// Takes the composer's place.
    pub finder: Option<Finder>,
    pub settings: TerminalSettings,
    themes: BTreeMap<String, Theme>,
    theme: String,
    /// Control sequences for the terminal, sent with the next frame.
    pub signals: String,
    /// Text to open in the user's editor.
    pub wants_editor: Option<String>,
    /// A file to open there, at a line.
    pub wants_file: Option<(std::path::PathBuf, usize)>,
    pub wants_aside: Option<crate::messages::Aside>,
    pub commit: Option<CommitPane>,
    /// Until the user has finished typing.
    pub waiting_commit: Option<CommitPane>,
    pub layers: Layers,
    /// Covers the screen until the next key.
    pub page: Option<(Page, Scroll)>,
    pub hud: Hud,
    pub plan: PlanPanel,
    pub unfolded: bool,
    pub busy: BTreeSet<Errand>,
    /// With when it lapses.
    pub armed: Option<(Armed, u64)>,
    /// A remark on the last key. The next key removes it.
    pub remark: Option<String>,
    /// A cancel or a quit is waiting for children to end.
    pub stopping: bool,
    pub stopped: bool,
    /// How many of the next keys were taken as a paste already.
    pub pasted_keys: usize,
    pub wants_suspend: bool,
    pub wants_repaint: bool,
    /// When what is typed is next sent to be kept.
    pub keep_at: Option<u64>,
    commands: UnboundedSender<Command>,
}

impl App {
    pub fn new(look: Look, place: Place, commands: UnboundedSender<Command>) -> Self {
        Self {
            look,
            now: 0,
            tab: Tab::Chat,
            chat: Transcript::default(),
            chat_unread: false,
            run: None,
            other_runs: BTreeMap::new(),
            review: ReviewScreen::default(),
            awaits_review: false,
            composer: Editor::new(""),
            agents: AgentsScreen::default(),
            history: HistoryScreen::default(),
            slashes: Vec::new(),
            suggestions: Suggestions::default(),
            recall: Recall::default(),
            finder: None,
            settings: TerminalSettings::default(),
            themes: BTreeMap::new(),
            theme: String::new(),
            signals: String::new(),
            wants_editor: None,
            wants_file: None,
            wants_aside: None,
            commit: None,
            waiting_commit: None,
            layers: Layers::default(),
            page: None,
            hud: Hud::new(place),
            plan: PlanPanel::default(),
            unfolded: false,
            busy: BTreeSet::new(),
            armed: None,
            remark: None,
            stopping: false,
            stopped: false,
            pasted_keys: 0,
            wants_suspend: false,
            wants_repaint: false,
            keep_at: None,
            commands,
        }
    }

    /// If the runtime is gone, its closed event channel ends the app.
    pub fn send(&self, command: Command) {
        let _ = self.commands.send(command);
    }

    pub fn quit(&mut self) {
        self.stopping = true;
        self.keep_unsent();
        self.send(Command::Quit);
    }

    pub fn keep_unsent(&mut self) {
        if self.keep_at.take().is_some() {
            let texts = [self.composer.text()]
                .into_iter()
                .chain(self.layers.unsent(None));
            self.send(Command::Unsent(
                texts
                    .filter(|text| !text.is_empty())
                    .collect::<Vec<_>>()
                    .join("\n\n"),
            ));
        }
    }

    pub fn put_in_composer(&mut self, text: &str) {
        self.composer.insert(&format!(
            "{}{text}",
            if self.composer.is_empty() { "" } else { "\n\n" }
        ));
        self.keep_at = Some(self.now);
    }

    pub fn live_run(&self) -> Option<&RunScreen> {
        self.run.as_ref().filter(|screen| screen.live)
    }

    pub fn drives_any(&self) -> bool {
        self.live_run().is_some() || !self.other_runs.is_empty() || self.agents.at_work() > 0
    }

    /// A run that is going stays at hand.
    pub fn put_on_screen(&mut self, screen: Option<RunScreen>) {
        let old = std::mem::replace(&mut self.run, screen).filter(|old| old.live);
        self.other_runs
            .extend(old.map(|old| (old.run.id().to_owned(), old)));
        self.review.reset();
    }

    pub fn deliver(&mut self, run: Option<&str>, event: Event) {
        let Some((id, screen)) = run.and_then(|id| Some((id, self.other_runs.get_mut(id)?))) else {
            return self.event(event);
        };
        match event {
            Event::Said {
                channel: Channel::Activity(at),
                piece,
            } => screen.say(at, piece),
            Event::RunMoved(entry) => screen.apply(&entry),
            Event::RunClosed => self
                .other_runs
                .remove(id)
                .iter()
                .for_each(|screen| self.announce_end(summary::headline(&screen.run, false))),
            Event::Meter(_, meter) if !matches!(meter, crate::messages::Meter::Used(_)) => {}
            event => self.event(event),
        }
    }

    fn announce_end(&mut self, headline: String) {
        self.notify(&t!("notify.ended", headline = headline));
        self.chat.push(Piece::Notice(headline));
        if self.tab == Tab::History {
            self.send(Command::ListRuns);
        }
    }

    pub fn event(&mut self, event: Event) {
        match event {
            Event::Said {
                channel: Channel::Chat,
                piece,
            } => {
                self.show_answer();
                self.chat_unread = true;
                self.chat.push(piece);
            }
            Event::Said {
                channel: Channel::Activity(at),
                piece,
            } => {
                if let Some(screen) = &mut self.run {
                    screen.say(at, piece);
                }
            }
            Event::Said {
                channel: Channel::Child(number),
                piece,
            } => self.agents.say(number, piece),
            Event::Child(row) => self.agents.update(*row),
            Event::Said {
                channel: Channel::Hidden,
                ..
            } => {}
            Event::Sheet { sheet, is_chosen } => {
                // A choice in the scope menu leads to no further question.
                (is_chosen && self.tab == Tab::Review).then(|| self.layers.stop_expecting());
                self.review.take(*sheet, is_chosen);
                if is_chosen && std::mem::take(&mut self.awaits_review) && self.is_free() {
                    self.tab = Tab::Review;
                }
            }
            Event::Matches(query, files) => self.remark = self.review.matched(&query, files),
            Event::Finished(headline) => {
                self.awaits_review = self.busy.contains(&Errand::Review);
                self.chat_unread = true;
                self.announce_end(headline);
            }
            Event::Transcript {
                run,
                activity,
                pieces,
            } => {
                if let Some(screen) = self.run.as_mut().filter(|screen| screen.run.id() == run) {
                    screen.loaded(activity, pieces);
                }
            }
            Event::RunSeen { run, is_going } => match &mut self.run {
                Some(screen) if screen.live => {}
                Some(screen) if screen.run.id() == run.id() => screen.see(*run, is_going),
                _ => self.run = Some(RunScreen::new(*run, false, is_going)),
            },
            Event::RunOpened(run) => {
                (self.tab, self.hud.session) = (Tab::Run, text::slug(&run.start.title));
                self.layers.stop_expecting();
                self.remark = None;
                self.put_on_screen(Some(RunScreen::new(*run, true, true)));
            }
            Event::RunMoved(entry) => self.run.iter_mut().for_each(|screen| screen.apply(&entry)),
            Event::RunClosed => {
                if let Some(screen) = &mut self.run {
                    screen.close();
                    let headline = summary::headline(&screen.run, false);
                    self.announce_end(headline);
                }
                (self.stopping, self.armed) = (false, None);
            }
            Event::Ask { id, form } => {
                let from_work = self.run.as_ref().is_some_and(|screen| screen.is_going)
                    || !self.busy.is_empty();
                if (form.interrupts && from_work)
                    || (form.is_grill && !self.layers.holds_input(self.now))
                {
                    self.notify(&t!("notify.needed"));
                }
                self.remark.take_if(|_| form.interrupts);
                self.layers.add(id, form, self.now);
            }
            Event::Withdraw(id) => {
                self.layers
                    .unsent(Some(id))
                    .iter()
                    .for_each(|text| self.put_in_composer(text));
                self.layers.remove(id);
            }
            Event::Returned(text) => self.put_in_composer(&text),
            Event::Busy { task, doing: true } => {
                self.busy.insert(task);
                self.show_answer();
            }
            Event::Busy { task, doing: false } => drop(self.busy.remove(&task)),
            Event::Meter(role, meter) => self.hud.gauges.measure(role, meter),
            Event::CommitPlan {
                changes,
                plan,
                verifies,
                problem,
            } => {
                self.waiting_commit = Some(CommitPane::new(changes, plan, verifies, problem));
                self.layers.stop_expecting();
            }
            Event::StepAside(aside) => self.wants_aside = Some(aside),
            Event::ChatCleared => {
                self.chat = Transcript::default();
                self.hud.gauges.measure(
                    crate::messages::MAIN_ROLE.into(),
                    crate::messages::Meter::Window(Default::default()),
                );
                self.show_answer();
            }
            Event::Policy(phase, autonomy) => self.hud.policy = (phase, autonomy),
            Event::Blocked(call) => self.hud.blocked = Some(call),
            // A finished plan has its moment, whatever the next turn says.
            Event::Plan(progress) if progress.steps.is_empty() && self.plan.leaves_at.is_some() => {
            }
            Event::Plan(progress) => self.plan = PlanPanel::of(*progress, self.now),
            Event::Branch(branch) => self.hud.place.branch = branch,
            Event::Diff(change, diff) => self.review.loaded(&change, diff.map(|diff| *diff)),
            Event::Library(library) => self.stock(*library),
            Event::Messages(messages) => self.recall.earlier(messages),
            Event::Paths(paths) => {
                self.suggestions.paths = paths;
                self.suggest(true);
            }
            Event::Runs(runs) => self.history.fill(runs),
            Event::Clipboard(text) => {
                self.signals += &format!("\x1b]52;c;{}\x07", BASE64_STANDARD.encode(text))
            }
            Event::Remark(text) => self.remark = Some(text::one_line(&text)),
            Event::Stopped => self.stopped = true,
        }
    }

    fn stock(
        &mut self,
        Library {
            offers,
            themes,
            theme,
            terminal,
        }: Library,
    ) {
        let (keys, problems) = Keymap::with(&terminal.keys);
        problems
            .iter()
            .for_each(|problem| self.chat.push(Piece::Error(problem.to_string())));
        (self.look.keys, self.slashes, self.settings) = (keys, slash::all(offers), terminal);
        (self.themes, self.theme) = (themes, theme);
        self.suggest(true);
    }

    /// A desktop notification where the terminal has them, and the bell, which tmux shows.
    fn notify(&mut self, text: &str) {
        if self.settings.notify && !self.stopping {
            self.signals += &format!("\x1b]9;{}\x07\x07", text::headline(text, 200));
        }
    }

    /// The transcript on the screen.
    pub fn transcript(&mut self) -> Option<&mut Transcript> {
        match self.tab {
            Tab::Chat => Some(&mut self.chat),
            Tab::Run => self.run.as_mut()?.transcript(),
            Tab::Agents => self.agents.transcript(),
            Tab::Review | Tab::History => None,
        }
    }

    /// The answer to a command comes in the chat, wherever the command was typed.
    fn show_answer(&mut self) {
        if self.layers.holds_input(self.now) {
            self.tab = Tab::Chat;
            self.layers.stop_expecting();
        }
    }

    fn is_free(&self) -> bool {
        self.composer.is_empty()
            && self.page.is_none()
            && self.finder.is_none()
            && self.commit.is_none()
    }

    /// Does what is due by the clock, and asks for what the screen lacks. True if that shows.
    pub fn settle(&mut self) -> bool {
        self.chat_unread &= self.tab != Tab::Chat;
        let wanted = match (self.tab, &mut self.run) {
            (Tab::Run, Some(screen)) => screen.wanted().map(Command::LoadTranscript),
            (Tab::Review, screen) => self
                .review
                .wanted(screen.as_ref().map(|screen| &screen.run)),
            _ => None,
        };
        wanted.into_iter().for_each(|command| self.send(command));
        if self.keep_at.is_some_and(|at| at <= self.now) {
            self.keep_unsent();
        }
        let lapsed = self
            .armed
            .take_if(|(_, until)| *until <= self.now)
            .is_some();
        let (over, has_ticked) = self.layers.tick(self.now);
        if let Some(form) = over {
            self.layers.remove(form);
            self.send(Command::Respond {
                form,
                response: crate::form::Response::Dismissed,
            });
        }
        let has_left = self.plan.leaves_at.is_some_and(|at| at <= self.now);
        has_left.then(|| self.plan = PlanPanel::default());
        let lapsed = lapsed || has_ticked || has_left;
        let is_due = self.is_free() && self.layers.top().is_none();
        let shows_plan = self
            .waiting_commit
            .take_if(|_| is_due)
            .map(|pane| self.commit = Some(pane))
            .is_some();
        let opened = shows_plan || self.layers.settle(self.now, self.is_free());
        let previewed = self
            .layers
            .top()
            .filter(|dialog| dialog.form.previews_themes);
        let name = previewed
            .and_then(|dialog| dialog.field().options.get(dialog.selected))
            .map_or(&self.theme, |option| &option.label);
        self.themes
            .get(name)
            .is_some_and(|theme| self.look.wear(theme))
            || opened
            || lapsed
    }

    /// When the screen next changes by itself. An idle app, or one that waits on a person, never does.
    pub fn next_wake(&self) -> Option<u64> {
        let works = self.live_run().is_some() || !self.busy.is_empty();
        let spins = works && !self.layers.blocks_work();
        let times = [
            spins.then_some((self.now / SPINNER_MS + 1) * SPINNER_MS),
            self.armed.map(|(_, until)| until),
            self.keep_at,
            self.plan.leaves_at,
            self.layers.next_wake(self.now, self.is_free()),
        ];
        times.into_iter().flatten().min()
    }
}
