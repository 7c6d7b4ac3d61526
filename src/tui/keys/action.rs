//! What a key can mean, and where.

use crossterm::event::KeyEvent;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum KeyContext {
    Everywhere,
    Composer,
    Chat,
    Run,
    Review,
    Agents,
    Board,
    Commit,
    Finder,
    Unfolding,
    Dialog,
    Wizard,
    Grill,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Action {
    Help,
    Screen(isize),
    Quit,
    Leave,
    Suspend,
    Redraw,
    Answer,
    Accept,
    Newline,
    Escape,
    Unfold,
    Scroll(Move),
    Select(isize),
    Review(ReviewAction),
    Back,
    Type,
    Palette,
    Search,
    Copy,
    Editor,
    Skip,
    Finish,
    Recommend,
    Rewind,
    CommitRun,
    ContinueRun,
    FixFindings,
    PullRequest,
    CancelRun,
    ReviewRun,
    SettleRun,
    NewRun,
    AllProjects,
    Commit(CommitAction),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Move {
    Rows(isize),
    Pages(isize),
    Start,
    End,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ReviewAction {
    Hunk(isize),
    Note(isize),
    Range,
    Comment,
    Choose,
    Close,
    Delete,
    Send,
    RevertHunk,
    RevertFile,
    Undo,
    Viewed,
    Split,
    Tree,
    /// A few more lines of the file.
    Expand,
    ExpandAll,
    Edit,
    Scope,
    Export,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum CommitAction {
    /// To an earlier or a later commit.
    Shift(isize),
    LeaveOut,
    Edit,
    Verify,
    Again,
}

/// A key, with what the keymap makes of it where it was pressed.
#[derive(Debug, Clone, Copy)]
pub struct KeyPress {
    pub event: KeyEvent,
    pub action: Option<Action>,
}

impl KeyPress {
    /// It is about the process or the terminal, so an overlay leaves it to the app.
    pub fn is_for_terminal(self) -> bool {
        matches!(
            self.action,
            Some(Action::Quit | Action::Suspend | Action::Redraw)
        )
    }
}

/// One entry of the help.
#[derive(Clone)]
pub struct Binding {
    pub context: KeyContext,
    /// How the keys are written for people.
    pub label: String,
    /// A key of the catalogue.
    pub description: &'static str,
    pub keys: Vec<(String, Action)>,
}

impl Binding {
    pub fn has(&self, action: Action) -> bool {
        self.keys.iter().any(|(_, bound)| *bound == action)
    }
}
