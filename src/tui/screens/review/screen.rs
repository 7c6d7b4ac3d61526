//! The Review screen among the others: which sheet it asks for, and what its keys do.

use super::drawing;
use super::file_list::FileList;
use super::page::{Page, Target};
use super::sheet_view::SheetView;
use crate::base::{Message, msg, t, text};
use crate::git::Change;
use crate::protocol::{Command, Git, Reviewing};
use crate::review::{FileDiff, Note, Scope, Sheet, State, as_markdown};
use crate::tui::component::{Component, Context, Find, Handover, Outcome, Request, Screen};
use crate::tui::keys::{Action, KeyContext, KeyPress, Move, ReviewAction};
use crate::tui::render::Click;
use crate::tui::widgets::{Hints, layout};
use crate::workflow::{Run, Step};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};

#[derive(Default)]
pub struct ReviewScreen {
    view: SheetView,
    files: FileList,
    hides_files: bool,
    /// The user's own choice. Without one, the screen follows the run.
    chosen: Option<Scope>,
    /// What was last asked for.
    asked: Option<Wanted>,
    /// In lower case.
    query: String,
    /// The files that hold the query, once they are known.
    matches: Option<Vec<String>>,
    /// The way to go when they are.
    seek_step: isize,
}

/// A sheet, with how far the run had come. It is asked for again when either changes.
#[derive(PartialEq)]
struct Wanted {
    scope: Scope,
    ended_turns: usize,
    /// Of the agent's calls that may have changed a file.
    ended_calls: usize,
    visits: usize,
    has_ended: bool,
}

/// What to review if the user has not chosen.
fn usual_scope(run: Option<&Run>) -> Scope {
    let Some(run) = run else {
        return Scope::Uncommitted;
    };
    let is_planning = run.step().is_some_and(Step::plans);
    // An outside agent's turn is also open while its documents wait to be read.
    let is_working =
        !run.outside && !is_planning && run.open_turn().is_some_and(|turn| turn.before.is_some());
    if is_working || !run.files.is_empty() || !run.findings().is_empty() {
        return Scope::Run(run.id().to_owned());
    }
    match &run.plan {
        Some(plan) if !run.is_complete() => {
            Scope::Document(plan.file.clone(), Some(run.id().to_owned()))
        }
        _ => Scope::Uncommitted,
    }
}

fn ended_turns(run: &Run) -> usize {
    let turns = run
        .activities
        .iter()
        .filter(|activity| activity.turn().is_some());
    turns.filter(|turn| turn.ended_at.is_some()).count()
}

fn send(cx: &Context, command: Reviewing) {
    cx.send(Command::Reviewing(command));
}

/// For a command that opens a dialog.
fn send_and_await(cx: &mut Context, command: Reviewing) {
    send(cx, command);
    cx.request(Request::AwaitAnswer);
}

impl ReviewScreen {
    /// For another run. The layout stays.
    pub fn reset(&mut self) {
        *self = Self {
            view: SheetView::new(self.view.layout),
            hides_files: self.hides_files,
            ..Self::default()
        };
    }

    /// The files may have changed.
    pub fn outdate(&mut self) {
        self.asked = None;
    }

    pub fn choose(&mut self, scope: Scope) {
        self.chosen = Some(scope);
        self.asked = None;
    }

    pub fn sheet_chosen(&mut self, sheet: Sheet) {
        self.chosen = Some(sheet.scope.clone());
        if let Some(asked) = &mut self.asked {
            asked.scope = sheet.scope.clone();
        }
        self.sheet_loaded(sheet);
    }

    pub fn sheet_loaded(&mut self, sheet: Sheet) {
        // Another is on its way, and would take this one from under the user's keys.
        if self
            .asked
            .as_ref()
            .is_some_and(|asked| asked.scope != sheet.scope)
        {
            return;
        }
        self.matches = None;
        self.files = FileList::new(&sheet.files);
        self.view.replace(sheet);
    }

    pub fn diff_loaded(&mut self, change: &Change, diff: Result<FileDiff, String>) {
        self.view.diff_loaded(change, diff);
    }

    /// The files that hold `query`.
    pub fn matched(&mut self, query: &str, files: Vec<String>, cx: &mut Context) {
        self.matches = (query == self.query).then_some(files);
        if self.matches.is_some() {
            self.seek(self.seek_step, cx);
        }
    }

    /// Goes to the next or the previous match. To leave the file, it may first have to ask which
    /// others have one.
    fn seek(&mut self, step: isize, cx: &mut Context) {
        if self.query.is_empty() {
            return;
        }
        if let Some(page) = &mut self.view.page
            && page.find(&self.query, step, &self.view.sheet)
        {
            return;
        }
        let Some(matches) = &self.matches else {
            self.seek_step = step;
            send(cx, Reviewing::Search(self.query.clone()));
            return;
        };
        let files = &self.view.sheet.files;
        let count = files.len();
        let from = self.view.selected.min(count);
        let mut ahead =
            (1..=count).map(|far| (from + if step < 0 { count * 2 - far } else { far }) % count);
        match ahead.find(|at| matches.contains(&files[*at].path)) {
            Some(next) => self
                .view
                .visit(next, Some(Target::Match(self.query.clone(), step))),
            None => cx.request(Request::Remark(t!("search.none"))),
        }
    }

    /// Ends the range that is being selected, or else the search.
    fn escape(&mut self) -> Outcome {
        if let Some(page) = &mut self.view.page
            && page.anchor.is_some()
        {
            page.anchor = None;
        } else if self.query.is_empty() {
            return Outcome::Ignored;
        } else {
            self.query.clear();
        }
        Outcome::Handled
    }

    fn require_note(&self) -> Result<Note, Message> {
        self.view
            .note_here()
            .cloned()
            .ok_or_else(|| msg!("review.not_on_note"))
    }

    fn require_file(&self) -> Result<Change, Message> {
        self.view
            .file()
            .cloned()
            .ok_or_else(|| msg!("review.not_on_file"))
    }

    /// The note at the cursor, if the user wrote it. A reviewer's has a severity.
    fn comment_here(&self) -> Option<&Note> {
        self.view.note_here().filter(|note| note.severity.is_none())
    }

    /// The error says why nothing happens.
    fn act(&mut self, action: ReviewAction, cx: &mut Context) -> Result<(), Message> {
        match action {
            ReviewAction::Hunk(step) => self.view.next_hunk(step),
            ReviewAction::Note(step) => {
                let next = self.view.note_beside(step).cloned();
                self.view
                    .go_to_note(&next.ok_or_else(|| msg!("review.no_findings"))?);
            }
            ReviewAction::Range => {
                if let Some(page) = &mut self.view.page {
                    page.toggle_range();
                }
            }
            ReviewAction::Comment => send_and_await(cx, self.comment()?),
            ReviewAction::Choose => self.view.toggle_chosen(self.require_note()?.id),
            ReviewAction::Close => send(cx, Reviewing::Close(self.require_note()?.id)),
            ReviewAction::Delete => send(cx, self.delete()?),
            ReviewAction::Send => {
                let notes: Vec<String> = self
                    .view
                    .chosen_notes()
                    .map(|note| note.id.clone())
                    .collect();
                if notes.is_empty() {
                    return Err(msg!("review.none_chosen"));
                }
                send(cx, Reviewing::Send(notes));
            }
            ReviewAction::RevertFile => send(cx, Reviewing::Revert(self.require_file()?, None)),
            ReviewAction::RevertHunk => {
                let hunk = self.view.page.as_ref().and_then(Page::hunk_here);
                let hunk = hunk.ok_or_else(|| msg!("review.not_on_hunk"))?;
                send(cx, Reviewing::Revert(self.require_file()?, Some(hunk)));
            }
            ReviewAction::Undo => send(cx, Reviewing::Undo),
            ReviewAction::Viewed => {
                let file = self.require_file()?;
                self.view.toggle_viewed(&file.path);
                send(cx, Reviewing::Viewed(file));
            }
            ReviewAction::Split => self.view.toggle_layout(),
            ReviewAction::Tree => self.hides_files = !self.hides_files,
            ReviewAction::Expand | ReviewAction::ExpandAll => {
                let view = &mut self.view;
                // On the page of all notes, it opens the note's file.
                if view.file().is_none()
                    && let Some(note) = view.note_here().cloned()
                {
                    view.go_to_note(&note);
                } else if let Some(page) = &mut view.page {
                    if action == ReviewAction::ExpandAll {
                        page.expand_all(&view.sheet, view.layout)?;
                    } else {
                        page.expand(&view.sheet, view.layout)?;
                    }
                }
            }
            ReviewAction::Edit => {
                let (path, line) = self
                    .view
                    .place_on_disk()
                    .ok_or_else(|| msg!("review.not_on_disk"))?;
                cx.request(Request::Handover(Handover::OpenFile { path, line }));
            }
            ReviewAction::Scope => {
                let run = cx.runs.shown().map(|view| view.run.id().to_owned());
                send_and_await(cx, Reviewing::PickScope(run));
            }
            ReviewAction::Export => send(cx, Reviewing::Export),
        }
        Ok(())
    }

    /// Edits the user's comment at the cursor, or else begins one.
    fn comment(&self) -> Result<Reviewing, Message> {
        if let Some(comment) = self.comment_here() {
            return Ok(Reviewing::Edit(comment.id.clone()));
        }
        match (&self.view.page, self.view.note_here()) {
            (Some(_), Some(finding)) => Ok(Reviewing::Comment(finding.spot.clone())),
            (Some(page), None) if !self.view.is_empty() => Ok(Reviewing::Comment(page.spot())),
            _ => Err(msg!("review.not_on_file")),
        }
    }

    /// A run's sheet commits that run's changes alone. Any other commits what `/git-commit` does.
    fn commit(&self) -> Git {
        match self.view.sheet.scope.run() {
            Some(run) => Git::CommitRun(run.to_owned()),
            None => Git::Commit {
                message: String::new(),
                intent: String::new(),
                pushes: false,
            },
        }
    }

    fn delete(&self) -> Result<Reviewing, Message> {
        match self.comment_here() {
            Some(comment) if comment.state == State::Fixed => {
                Ok(Reviewing::Delete(comment.id.clone()))
            }
            Some(comment) => Ok(Reviewing::Close(comment.id.clone())),
            None => Err(msg!("review.not_on_note")),
        }
    }
}

impl Component for ReviewScreen {
    fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &mut Context) {
        let [list, page] = if self.hides_files || self.view.sheet.document.is_some() {
            [Rect::default(), area]
        } else if layout::is_wide(area) {
            Layout::horizontal([Length((area.width / 4).clamp(30, 48)), Fill(1)]).areas(area)
        } else {
            let rows = self
                .files
                .height(&self.view)
                .min(usize::from(area.height / 6)) as u16;
            Layout::vertical([Length(rows + 2), Fill(1)]).areas(area)
        };
        self.files.draw(&self.view, frame, list, &cx.look);
        drawing::draw_page(&mut self.view, &self.query, frame, page, &cx.look);
    }

    fn key_contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::Review]
    }

    fn key(&mut self, key: KeyPress, cx: &mut Context) -> Outcome {
        match key.action {
            Some(Action::Escape) => return self.escape(),
            Some(Action::Select(step)) => self.view.next_page(step),
            Some(Action::Scroll(movement)) => {
                if let Some(page) = &mut self.view.page {
                    page.go(movement);
                }
            }
            Some(Action::Review(action)) => {
                if let Err(refusal) = self.act(action, cx) {
                    cx.request(Request::Remark(refusal.to_string()));
                }
            }
            Some(Action::CommitRun) if cx.runs.shown().is_some_and(|view| view.is_going()) => {
                cx.request(Request::Remark(t!("review.commit_later")));
            }
            Some(Action::CommitRun) => {
                cx.send(Command::Git(self.commit()));
                cx.request(Request::AwaitAnswer);
            }
            _ => return Outcome::Ignored,
        }
        Outcome::Handled
    }

    fn hints(&self, cx: &Context) -> Hints {
        let can_commit = cx
            .runs
            .shown()
            .is_some_and(|view| !view.is_going() && view.run.offers_commit());
        let has_pages = !self.view.is_empty();
        let is_on_note = self.view.note_here().is_some();
        Hints::new(KeyContext::Review)
            .key_if(self.view.chosen_notes().next().is_some(), "key.send_notes")
            .key_if(has_pages, "key.comment")
            .key_if(is_on_note, "key.dismiss")
            .key_if(is_on_note, "key.mark")
            .key_if(has_pages && can_commit, "key.commit_run")
            .key_if(has_pages, "key.file")
            .key_if(has_pages, "key.hunk")
            .key_if(has_pages, "key.finding")
            .key("key.scope")
            .key_if(has_pages, "key.viewed")
            .key_if(has_pages, "key.split")
            .key("key.next_screen")
    }

    fn scroll(&mut self, movement: Move, _cx: &mut Context) -> Outcome {
        if let Some(page) = &mut self.view.page {
            page.scroll(movement);
        }
        Outcome::Handled
    }

    fn click(&mut self, click: Click, _cx: &mut Context) -> Outcome {
        match (click, &mut self.view.page) {
            (Click::Item(item), Some(page)) => page.point_at(item),
            (Click::File(at), _) => self
                .view
                .visit(at.min(self.view.pages().saturating_sub(1)), None),
            _ => return Outcome::Ignored,
        }
        Outcome::Handled
    }
}

impl Screen for ReviewScreen {
    fn name(&self) -> &'static str {
        "screen.review"
    }

    fn empty_text(&self, _cx: &Context) -> Option<String> {
        if !self.view.is_empty() {
            return None;
        }
        if !self.view.is_loaded {
            return Some(String::new());
        }
        let sheet = &self.view.sheet;
        let why = if sheet.title.is_empty() {
            text::one_line(&sheet.summary)
        } else {
            t!("review.nothing_in", scope = text::one_line(&sheet.title))
        };
        Some(format!("{why}\n\n{}", t!("review.empty")))
    }

    fn opened(&mut self, cx: &mut Context) {
        cx.refresh_run();
    }

    /// Asks for the sheet, and then for the selected file's diff. Each is asked for once.
    fn prepare(&mut self, cx: &mut Context) {
        let run = cx.runs.shown().map(|view| &view.run);
        let wanted = Wanted {
            scope: self.chosen.clone().unwrap_or_else(|| usual_scope(run)),
            ended_turns: run.map_or(0, ended_turns),
            ended_calls: cx.runs.shown().map_or(0, |view| view.changing_calls),
            visits: run.map_or(0, |run| run.visits.len()),
            has_ended: run.is_some_and(|run| run.ending.is_some()),
        };
        if self.asked.as_ref() != Some(&wanted) {
            send(cx, Reviewing::Open(wanted.scope.clone()));
            self.asked = Some(wanted);
        } else if let Some(file) = self.view.next_diff_to_load() {
            cx.send(Command::LoadDiff(file));
        }
    }

    fn text_to_copy(&mut self, _cx: &mut Context) -> Option<String> {
        let notes = self.view.sheet.notes.iter();
        Some(as_markdown(notes.filter(|note| note.state < State::Fixed)))
    }

    fn search_hint(&mut self, _cx: &mut Context) -> Option<&'static str> {
        (!self.view.is_empty()).then_some("key.matches")
    }

    fn find(&mut self, find: Find, cx: &mut Context) {
        match find {
            Find::Query(query) => {
                self.query = query.to_lowercase();
                self.matches = None;
                if !query.is_empty()
                    && let Some(page) = &mut self.view.page
                {
                    page.find(&self.query, 0, &self.view.sheet);
                }
            }
            Find::Step(step) => self.seek(step, cx),
            Find::Next => self.seek(1, cx),
            // The matches stay marked until Esc.
            Find::End => {}
        }
    }
}
