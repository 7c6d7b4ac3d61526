//! The runs that the app holds: those that it follows, and the one that it shows.

use super::widgets::{Cached, LayoutKey, Scroll, Transcript, edit};
use crate::agent::{ToolCall, ToolKind, ToolStatus};
use crate::base::Message;
use crate::evidence::results::Counts;
use crate::protocol::TranscriptItem;
use crate::workflow::graph::Child;
use crate::workflow::{Activity, ActivityKind, Entry, Event, Run, Status};
use std::collections::{BTreeMap, BTreeSet};

/// Older transcripts leave memory, and are loaded again when they are selected.
const TRANSCRIPTS_KEPT: usize = 3;

#[derive(Default)]
pub struct Runs {
    by_id: BTreeMap<String, RunView>,
    /// It is not in the map until the session has sent it.
    shown: Option<String>,
}

impl Runs {
    pub fn shown_id(&self) -> Option<&str> {
        self.shown.as_deref()
    }

    pub fn shown(&self) -> Option<&RunView> {
        self.by_id.get(self.shown.as_ref()?)
    }

    pub fn shown_mut(&mut self) -> Option<&mut RunView> {
        self.by_id.get_mut(self.shown.as_ref()?)
    }

    /// The shown run, if it is going and this app follows it.
    pub fn live(&self) -> Option<&RunView> {
        self.shown().filter(|view| view.is_live())
    }

    pub fn get_mut(&mut self, id: &str) -> Option<&mut RunView> {
        self.by_id.get_mut(id)
    }

    /// This app follows it, and shows another.
    pub fn is_in_background(&self, id: &str) -> bool {
        self.by_id.contains_key(id) && self.shown_id() != Some(id)
    }

    /// It is followed, or shown.
    pub fn has(&self, id: &str) -> bool {
        self.by_id.contains_key(id) || self.shown_id() == Some(id)
    }

    /// One that this app follows is going in the user's own folder, so the chat may only read.
    pub fn have_work_tree(&self) -> bool {
        self.by_id
            .values()
            .any(|view| view.is_live() && view.run.start.worktree.is_none())
    }

    pub fn follows_any(&self) -> bool {
        self.by_id.values().any(RunView::is_live)
    }

    pub fn show(&mut self, id: &str) {
        self.shown = Some(id.to_owned());
        self.forget_unused();
    }

    /// This app follows the run from now on, and shows it.
    pub fn open(&mut self, run: Run) {
        self.insert_and_show(RunView::new(run, Driver::Followed));
    }

    /// The same for a run that was going already, which takes the place only of one that is not.
    pub fn join(&mut self, run: Run) {
        let id = run.id().to_owned();
        let is_free = self.shown.is_none() || self.shown().is_some_and(|view| !view.is_live());
        let mut view = RunView::new(run, Driver::Followed);
        let earlier = self.by_id.remove(&id).filter(RunView::is_live);
        view.chosen = earlier.as_ref().and_then(|earlier| earlier.chosen);
        self.by_id.insert(id.clone(), view);
        if is_free && earlier.is_none() {
            self.show(&id);
        }
    }

    /// A run as its journal has it. It never displaces one that this app follows.
    pub fn see(&mut self, run: Run, driver: Driver) {
        if self.live().is_some() {
            return;
        }
        match self.by_id.get_mut(run.id()) {
            Some(view) if view.is_live() => {}
            Some(view) => view.reload(run, driver),
            None => self.insert_and_show(RunView::new(run, driver)),
        }
    }

    /// Its host is gone.
    pub fn close(&mut self, id: &str) {
        if let Some(view) = self.by_id.get_mut(id) {
            view.driver = Driver::Nobody;
            view.chosen = None;
        }
        self.forget_unused();
    }

    fn insert_and_show(&mut self, view: RunView) {
        let id = view.run.id().to_owned();
        self.by_id.insert(id.clone(), view);
        self.show(&id);
    }

    fn forget_unused(&mut self) {
        self.by_id
            .retain(|id, view| view.is_live() || Some(id) == self.shown.as_ref());
    }
}

/// Who moves a run on.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Driver {
    /// A host that tells this app all that happens.
    Followed,
    /// An outside agent, or a process that cannot be followed.
    Elsewhere,
    Nobody,
}

/// What the pane beside a run's tree shows.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub enum Subject {
    /// By its place in the graph.
    Child(usize),
    Activity(usize),
    Summary,
}

/// A run, with its transcripts and the user's place in it.
pub struct RunView {
    pub run: Run,
    driver: Driver,
    /// Absent while the selection follows the run.
    chosen: Option<Subject>,
    pub transcripts: BTreeMap<usize, Transcript>,
    /// The tests that have finished so far, in the gate that is running.
    pub counted: Option<Counts>,
    /// The lines that the open turn has added to each file and removed, by its agent's word.
    pub edited: BTreeMap<String, (u64, u64)>,
    /// Those of them that it has made, which have no old line to lose.
    made: BTreeSet<String>,
    /// How many calls have ended that may have changed a file.
    pub changing_calls: usize,
    /// By the text that it was laid out from.
    pub plan: Cached<(LayoutKey, String)>,
    pub summary: Cached<LayoutKey>,
    pub summary_scroll: Scroll,
}

/// Such a gate lets the run go on, but it is no evidence.
pub fn has_measured_nothing(detail: &Message) -> bool {
    [
        "new_code.nothing",
        "new_code.unmeasured",
        "new_code.no_mutant",
    ]
    .iter()
    .any(|key| detail.find(key).is_some())
}

/// Gates such as `changed` are worth a row only when they do not hold.
pub fn is_listed(activity: &Activity) -> bool {
    let is_quiet = matches!(
        activity.kind,
        ActivityKind::Gate {
            is_command: false,
            ..
        }
    );

    !(is_quiet || has_measured_nothing(&activity.detail))
        || !matches!(activity.status, Status::Passed | Status::Running)
}

impl RunView {
    fn new(run: Run, driver: Driver) -> Self {
        Self {
            run,
            driver,
            chosen: None,
            transcripts: BTreeMap::new(),
            counted: None,
            edited: BTreeMap::new(),
            made: BTreeSet::new(),
            changing_calls: 0,
            plan: Cached::default(),
            summary: Cached::default(),
            summary_scroll: Scroll::default(),
        }
    }

    pub fn is_live(&self) -> bool {
        self.driver == Driver::Followed
    }

    pub fn is_going(&self) -> bool {
        self.driver != Driver::Nobody
    }

    /// An agent is in a turn of it, which can be stopped.
    pub fn has_turn(&self) -> bool {
        self.is_live() && self.run.open_turn().is_some()
    }

    /// Its turn waits for the user, who stopped it.
    pub fn is_stopped(&self) -> bool {
        let last = self.run.activities.len().saturating_sub(1);
        self.has_turn()
            && self
                .transcripts
                .get(&last)
                .is_some_and(Transcript::is_stopped)
    }

    /// It waits neither for the user nor for its turn.
    pub fn is_at_work(&self) -> bool {
        self.is_live() && !self.is_stopped() && !self.run.host.is_waiting()
    }

    /// How long it has been going.
    pub fn elapsed(&self, now: u64) -> u64 {
        let run = &self.run;
        let unjournalled = if self.is_live() && run.ending.is_none() && !run.host.is_waiting() {
            now.saturating_sub(run.updated_at)
        } else {
            0
        };
        run.active_ms.saturating_add(unjournalled)
    }

    /// The selection goes back to what is happening now.
    pub fn follow(&mut self) {
        self.chosen = None;
    }

    pub fn apply(&mut self, entry: &Entry) {
        self.run.apply(entry);
        if self.run.open_turn().is_none() {
            self.edited.clear();
            self.made.clear();
        }
        if entry
            .events
            .iter()
            .any(|event| matches!(event, Event::GateEnded { .. } | Event::Stopped(_)))
        {
            self.counted = None;
        }
        let activities = &self.run.activities;
        if self.is_live()
            && activities
                .last()
                .is_some_and(|last| last.ended_at.is_none())
        {
            // Its transcript comes piece by piece, so it is never asked for.
            self.transcripts.entry(activities.len() - 1).or_default();
            self.prune();
        }
    }

    fn reload(&mut self, run: Run, driver: Driver) {
        if run.updated_at != self.run.updated_at || driver != self.driver {
            let activities = self.run.activities.iter();
            let ended = activities
                .take_while(|activity| activity.ended_at.is_some())
                .count();
            self.transcripts.retain(|at, _| *at < ended);
            if self.chosen == Some(Subject::Summary) {
                self.chosen = None;
            }
        }
        self.run = run;
        self.driver = driver;
        self.summary = Cached::default();
    }

    /// For an item that has just been said.
    pub fn push(&mut self, activity: usize, item: TranscriptItem) {
        if let TranscriptItem::Tool(call) = &item {
            self.count_call(call);
        }
        self.add(activity, item);
    }

    fn count_call(&mut self, call: &ToolCall) {
        if call.status == ToolStatus::Running || call.kind == ToolKind::Read {
            return;
        }
        self.changing_calls += 1;
        if call.kind == ToolKind::Edit
            && call.status == ToolStatus::Done
            && let Some(path) = call.paths.first()
        {
            let (added, removed) = edit::counts(call);
            let total = self.edited.entry(path.clone()).or_default();
            let is_new = call
                .diff
                .as_ref()
                .is_some_and(|diff| diff.starts_with("@@ -0,0 "));
            if is_new {
                self.made.insert(path.clone());
            }
            *total = if self.made.contains(path) {
                ((total.0 + added).saturating_sub(removed), 0)
            } else {
                (total.0 + added, total.1 + removed)
            };
        }
    }

    fn add(&mut self, activity: usize, item: TranscriptItem) {
        let turn = self.run.activities.get(activity).and_then(Activity::turn);
        let transcript = self.transcripts.entry(activity).or_default();
        transcript.is_review = turn.is_some_and(|turn| turn.reviews);
        transcript.push(item);
    }

    pub fn set_transcript(&mut self, activity: usize, items: Vec<TranscriptItem>) {
        self.transcripts.insert(activity, Transcript::default());
        for item in items {
            self.add(activity, item);
        }
        self.prune();
    }

    fn prune(&mut self) {
        let selected = self.selected();
        let recent = self.run.activities.len().saturating_sub(TRANSCRIPTS_KEPT);
        self.transcripts
            .retain(|at, _| *at >= recent || Subject::Activity(*at) == selected);
    }

    fn subjects(&self) -> impl DoubleEndedIterator<Item = Subject> {
        let activities = self.run.activities.iter().enumerate();
        let summary = (!self.is_going()).then_some(Subject::Summary);
        let listed = activities
            .filter(|(_, activity)| is_listed(activity))
            .map(|(at, _)| Subject::Activity(at));
        (0..self.run.children.all.len())
            .map(Subject::Child)
            .chain(listed)
            .chain(summary)
    }

    /// The run does not take away a transcript whose items the user is going through.
    pub fn selected(&self) -> Subject {
        let pointed = self
            .transcripts
            .iter()
            .find(|(_, transcript)| transcript.is_pointed_at());
        pointed
            .map(|(at, _)| Subject::Activity(*at))
            .or(self.chosen)
            .or_else(|| self.current())
            .unwrap_or(Subject::Activity(0))
    }

    /// What the selection is on while it follows the run.
    fn current(&self) -> Option<Subject> {
        let children = &self.run.children.all;
        let asking = children.iter().position(|child| child.question().is_some());
        let going = asking
            .or(children.iter().position(Child::is_going))
            .filter(|_| self.is_going());
        going
            .map(Subject::Child)
            .or_else(|| self.subjects().next_back())
    }

    pub fn select(&mut self, step: isize) {
        let current = self.selected();
        let next = if step < 0 {
            self.subjects().rfind(|other| *other < current)
        } else {
            self.subjects().find(|other| *other > current)
        };
        self.chosen = next.or(self.chosen);
        self.summary_scroll = Scroll::default();
        // Coming back to the last row follows the run again.
        if self.chosen == self.subjects().next_back()
            && !matches!(self.chosen, Some(Subject::Child(_)))
        {
            self.chosen = None;
        }
    }

    pub fn selected_transcript(&mut self) -> Option<&mut Transcript> {
        match self.selected() {
            Subject::Activity(at) => self.transcripts.get_mut(&at),
            Subject::Child(_) | Subject::Summary => None,
        }
    }
}
