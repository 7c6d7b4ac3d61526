//! What screens and overlays implement, and what they get from the app.

use super::hud::Hud;
use super::keys::{Action, KeyContext, KeyPress, Move};
use super::render::{Click, Look};
use super::runs::Runs;
use super::widgets::{Editor, Fold, Hints, Queue, Search, Showing, Transcript};
use crate::base::form::Form;
use crate::protocol::{Aside, BusyReason, Command};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Line;
use std::any::Any;
use std::collections::{BTreeSet, VecDeque};
use std::path::PathBuf;
use tokio::sync::mpsc::UnboundedSender;

/// A part of the app that draws itself and takes keys.
pub trait Component: Any {
    /// A text field also places the terminal's cursor.
    fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &mut Context);

    /// Where its keys are looked up, in order. With none, they mean what they mean under it.
    fn key_contexts(&self) -> &'static [KeyContext];

    fn key(&mut self, key: KeyPress, cx: &mut Context) -> Outcome;

    /// The keys to name in the rule above the composer.
    fn hints(&self, _cx: &Context) -> Hints {
        Hints::new(KeyContext::Everywhere)
    }

    /// The wheel was turned.
    fn scroll(&mut self, _movement: Move, _cx: &mut Context) -> Outcome {
        Outcome::Ignored
    }

    fn click(&mut self, _click: Click, _cx: &mut Context) -> Outcome {
        Outcome::Ignored
    }

    /// Does what is due by the clock, whether it is on the screen or not.
    fn tick(&mut self, _cx: &mut Context) -> Outcome {
        Outcome::Ignored
    }

    /// When `tick` next has something to do.
    fn next_wake(&self) -> Option<u64> {
        None
    }
}

/// A component with a tab.
pub trait Screen: Component {
    /// The catalogue's key of the tab's name.
    fn name(&self) -> &'static str;

    /// What to draw in its place while it has nothing to show, in Markdown.
    fn empty_text(&self, cx: &Context) -> Option<String>;

    /// Its tab has a dot.
    fn has_news(&self) -> bool {
        false
    }

    /// The user has switched to it.
    fn opened(&mut self, _cx: &mut Context) {}

    /// Called before each frame while it is shown, to ask for what it lacks.
    fn prepare(&mut self, _cx: &mut Context) {}

    /// Rows at its foot, for which a dialog leaves no room.
    fn panel(&self, _columns: usize, _cx: &Context) -> Vec<Line<'static>> {
        Vec::new()
    }

    fn has_composer(&self) -> bool {
        self.key_contexts().contains(&KeyContext::Composer)
    }

    /// What the empty composer says, if a message would not go to the chat.
    fn placeholder(&self, _cx: &Context) -> Option<String> {
        None
    }

    /// The command that takes a message to the agent on this screen, if one is at work.
    fn steer(&self, _message: &str, _cx: &Context) -> Option<Command> {
        None
    }

    /// The transcript that it shows. Copying and searching use it, unless the screen has its own
    /// way.
    fn transcript<'a>(&'a mut self, _runs: &'a mut Runs) -> Option<&'a mut Transcript> {
        None
    }

    fn text_to_copy(&mut self, cx: &mut Context) -> Option<String> {
        Some(self.transcript(&mut cx.runs)?.last_reply())
    }

    /// The hint for the keys that move among matches, if there is anything to search.
    fn search_hint(&mut self, cx: &mut Context) -> Option<&'static str> {
        self.transcript(&mut cx.runs).map(|_| "key.older")
    }

    fn find(&mut self, find: Find, cx: &mut Context) {
        let Some(transcript) = self.transcript(&mut cx.runs) else {
            return;
        };
        match (find, &mut transcript.search) {
            (Find::Query(query), search) if query.is_empty() => *search = None,
            (Find::Query(query), search) => *search = Some(Search::new(&query)),
            (Find::Step(step), Some(search)) => search.step(step),
            (Find::Next, Some(search)) => search.step(-1),
            (Find::End, Some(_)) => transcript.end_search(),
            (_, None) => {}
        }
    }
}

/// A component on the stack above the screen. The top one gets each key first.
pub trait Overlay: Component {
    fn placement(&self) -> Placement;

    /// The rows that it needs to show everything, if it is not placed to cover the screen.
    fn height(&mut self, _width: u16, _look: &Look) -> u16 {
        1
    }

    /// A list of its own that stands above it, of at most `limit` rows.
    fn menu(&self, _columns: usize, _limit: usize, _look: &Look) -> Option<Vec<Line<'static>>> {
        None
    }

    /// Where its field stood in the last frame, if it is placed as a page.
    fn field_area(&self) -> Rect {
        Rect::ZERO
    }

    /// The form that it asks has changed.
    fn revise(&mut self, _form: Form) {}

    /// Changes the text in its field.
    fn edit(&mut self, _change: &dyn Fn(&mut Editor), _cx: &mut Context) -> Outcome {
        Outcome::Ignored
    }

    fn paste(&mut self, text: &str, cx: &mut Context) -> Outcome {
        self.edit(&|editor| editor.insert(text), cx)
    }

    /// Whether several lines that arrive at once as keys are a paste, and not typing ahead.
    fn takes_lines(&self) -> bool {
        false
    }

    /// The word at its cursor, if paths should be offered for it.
    fn path_being_typed(&self) -> Option<&str> {
        None
    }

    /// What is typed in it that nothing else keeps.
    fn unsent(&self) -> Option<String> {
        None
    }

    fn question(&self) -> Option<Question> {
        None
    }

    /// The run whose question it is.
    fn asker(&self) -> Option<&str> {
        None
    }

    /// The user is at the keys, so a countdown gives them more time.
    fn extend_countdown(&mut self) {}

    /// The catalogue's key of what the status says while it waits to open.
    fn waiting_note(&self) -> Option<&'static str> {
        None
    }

    /// The theme to draw with while it is open.
    fn previewed_theme(&self) -> Option<&str> {
        None
    }
}

/// What a component has made of an input.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Outcome {
    /// It is for the app, or for what lies under the component.
    Ignored,
    Handled,
    /// The overlay leaves the stack for good.
    Close,
    /// The overlay leaves the stack, and waits to open again.
    PutOff(Opens),
}

/// When a waiting overlay opens.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Opens {
    /// As soon as the user is not in the middle of anything.
    WhenFree,
    /// When the keys have also rested for a moment.
    AfterPause,
    /// Only by the key that answers.
    OnRequest,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Placement {
    /// All between the tabs and the HUD.
    Cover,
    /// In the place of the screen and the composer, with the suggestions next to its field.
    Page,
    /// Under the screen, which gets the rows that are left.
    Bottom,
    /// In the composer's place.
    Composer,
}

/// The form that an overlay asks.
#[derive(Debug, Clone, Copy)]
pub struct Question {
    pub form: u64,
    /// Background work waits for the answer.
    pub blocks_work: bool,
}

/// What the search field asks of the screen.
#[derive(Debug)]
pub enum Find {
    Query(String),
    Step(isize),
    /// The next match in the screen's usual direction.
    Next,
    End,
}

/// What is done only when its key is pressed twice.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Confirm {
    CancelRun,
    StopChild,
    Quit,
}

/// A reason to leave the terminal to another program for a while.
#[derive(Debug)]
pub enum Handover {
    Suspend,
    /// The result comes back to the field that has the keys.
    EditText(String),
    OpenFile {
        path: PathBuf,
        line: usize,
    },
    StepAside(Aside),
}

/// What a component wants of the app. It is done once the component has returned.
#[derive(Debug)]
pub enum Request {
    /// Shown until the next key.
    Remark(String),
    /// Keys wait for the answer to the command that was just sent, so that typing ahead lands in
    /// it.
    AwaitAnswer,
    /// Sends the command if the same was asked by the key before.
    Confirm(Confirm, Command),
    Handover(Handover),
    /// Text for the composer, at its cursor.
    Type(String),
    /// Text that went nowhere, for the composer as a paragraph.
    GiveBack(String),
    /// The `/` command of this name, with no argument.
    Slash(String),
    /// As if its key had been pressed.
    Act(Action),
    /// By its place among the tabs.
    ShowScreen(usize),
    /// To the next or the previous tab.
    SwitchScreen(isize),
    ShowRun(String),
    NewRun,
    ReviewRun(String),
    /// Opens its question.
    AnswerRun(String),
    /// To this project, and this run of it.
    SwitchProject(PathBuf, String),
    ScrollScreen(Move),
    Find(Find),
    /// Done to the screen's transcript, if it has one.
    InTranscript(fn(&mut Transcript)),
}

/// What every component may read, and its way to the session and to the app.
pub struct Context {
    pub look: Look,
    /// Milliseconds since the Unix epoch, set before each step so that tests can choose it.
    pub now: u64,
    pub runs: Runs,
    pub hud: Hud,
    pub busy: BTreeSet<BusyReason>,
    /// Background work waits for an answer, as of the frame that is being drawn.
    pub work_is_blocked: bool,
    pub fold: Fold,
    pub queue: Queue,
    commands: UnboundedSender<Command>,
    requests: VecDeque<Request>,
}

impl Context {
    pub fn new(look: Look, hud: Hud, commands: UnboundedSender<Command>) -> Self {
        Self {
            look,
            now: 0,
            runs: Runs::default(),
            hud,
            busy: BTreeSet::new(),
            work_is_blocked: false,
            fold: Fold::Closed,
            queue: Queue::default(),
            commands,
            requests: VecDeque::new(),
        }
    }

    /// For a transcript whose agent may be at work. No clock runs while a person is being asked.
    pub fn showing(&self, is_at_work: bool) -> Showing {
        Showing {
            fold: self.fold,
            now: (is_at_work && !self.work_is_blocked).then_some(self.now),
        }
    }

    pub fn send(&self, command: Command) {
        if self.commands.send(command).is_err() {
            // Its closed channel of events ends the app.
            tracing::debug!("a command was sent after the session had ended");
        }
    }

    /// Asks for the shown run again, unless this app follows it and so knows it as it is.
    pub fn refresh_run(&self) {
        if self.runs.live().is_none() {
            self.send(Command::RefreshRun);
        }
    }

    pub fn request(&mut self, request: Request) {
        self.requests.push_back(request);
    }

    pub fn next_request(&mut self) -> Option<Request> {
        self.requests.pop_front()
    }
}
