//! The commit plan: its commits with their files, to be rearranged before it is applied.

use crate::base::{t, text};
use crate::commit::{Changes, Plan};
use crate::protocol::{Command, Planned};
use crate::tui::component::{Component, Context, Handover, Outcome, Overlay, Placement, Request};
use crate::tui::keys::{Action, CommitAction, KeyContext, KeyPress, Move};
use crate::tui::render::{Look, wrap};
use crate::tui::widgets::layout::{self, first_row_around};
use crate::tui::widgets::{Editor, Hints};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::{Block, Borders};
use std::sync::Arc;

const PAGE_ROWS: isize = 10;
const LIST_ROWS_KEPT: usize = 4;
/// A line of a commit's message fits, with the editor's lead.
const MESSAGE_COLUMNS: u16 = 76;

#[derive(Clone, Copy, PartialEq)]
enum Row {
    Commit(usize),
    File(usize),
}

pub struct CommitPane {
    changes: Arc<Changes>,
    plan: Plan,
    trailers: Vec<String>,
    /// Why the last try failed.
    problem: Option<String>,
    selected: Row,
    pub verifies: bool,
    draft: Option<Draft>,
}

/// A commit's message, while it is being written.
struct Draft {
    commit: usize,
    editor: Editor,
}

impl CommitPane {
    pub fn new(
        changes: Arc<Changes>,
        plan: Plan,
        trailers: Vec<String>,
        problem: Option<String>,
    ) -> Self {
        Self {
            changes,
            plan,
            trailers,
            problem,
            selected: Row::Commit(0),
            verifies: false,
            draft: None,
        }
    }

    /// Without a commit, the files that are left out.
    fn files_of(&self, commit: Option<usize>) -> impl Iterator<Item = Row> {
        self.plan
            .items_of(&self.changes, commit)
            .map(|(at, _)| Row::File(at))
    }

    fn has_files(&self, commit: usize) -> bool {
        self.files_of(Some(commit)).next().is_some()
    }

    fn rows(&self) -> Vec<Row> {
        let mut rows = Vec::new();
        for commit in 0..self.plan.messages.len() {
            rows.push(Row::Commit(commit));
            rows.extend(self.files_of(Some(commit)));
        }
        rows.extend(self.files_of(None));
        rows
    }

    fn selected_commit(&self) -> Option<usize> {
        match self.selected {
            Row::Commit(commit) => Some(commit),
            Row::File(item) => self.plan.place(item),
        }
    }

    fn select(&mut self, step: isize) {
        let rows = self.rows();
        let at = rows
            .iter()
            .position(|row| *row == self.selected)
            .unwrap_or(0);
        if let Some(row) = rows.get(at.saturating_add_signed(step)).or(rows.last()) {
            self.selected = *row;
        }
    }

    fn write_message(&mut self, commit: usize) {
        if let Some(message) = self.plan.messages.get(commit) {
            self.draft = Some(Draft {
                commit,
                editor: Editor::new(message),
            });
        }
    }

    fn send_plan(&self, cx: &Context) {
        cx.send(Command::Planned(Planned::Edited(self.plan.clone())));
    }

    fn move_file(&mut self, item: usize, commit: Option<usize>, cx: &Context) {
        self.plan.put(&self.changes, item, commit);
        while self.plan.messages.len() > 1
            && self.plan.messages.last().is_some_and(String::is_empty)
            && !self.has_files(self.plan.messages.len() - 1)
        {
            self.plan.messages.pop();
        }
        self.send_plan(cx);
    }

    /// Leaves the file out, or takes it back in.
    fn toggle_file(&mut self, item: usize, cx: &Context) {
        let commit = match self.plan.place(item) {
            Some(_) => None,
            None if self.changes.items[item].is_staged => Some(0),
            None => Some(self.plan.messages.len().saturating_sub(1)),
        };
        self.move_file(item, commit, cx);
    }

    /// Applies the plan, unless a commit still needs its message.
    fn accept(&mut self, cx: &Context) -> Outcome {
        let messages = &self.plan.messages;
        let unwritten = (0..messages.len())
            .find(|commit| self.has_files(*commit) && messages[*commit].trim().is_empty());
        let Some(commit) = unwritten else {
            return answer(
                Planned::Apply {
                    verifies: self.verifies,
                },
                cx,
            );
        };
        self.write_message(commit);
        Outcome::Handled
    }

    fn list_key(&mut self, action: Action, cx: &Context) -> Outcome {
        match (action, self.selected) {
            (Action::Escape, _) => return answer(Planned::Left, cx),
            (Action::Commit(CommitAction::Again), _) => return answer(Planned::Again, cx),
            (Action::Accept, _) => return self.accept(cx),
            (Action::Select(step), _) => self.select(step),
            (Action::Scroll(Move::Pages(pages)), _) => self.select(pages * PAGE_ROWS),
            (Action::Commit(CommitAction::Verify), _) => self.verifies = !self.verifies,
            (Action::Commit(CommitAction::Edit), _) => {
                if let Some(commit) = self.selected_commit() {
                    self.write_message(commit);
                }
            }
            (Action::Commit(CommitAction::Shift(step)), Row::File(item)) => {
                if let Some(commit) = self.plan.place(item) {
                    self.move_file(item, Some(commit.saturating_add_signed(step)), cx);
                }
            }
            (Action::Commit(CommitAction::LeaveOut), Row::File(item)) => self.toggle_file(item, cx),
            _ => {}
        }
        Outcome::Handled
    }

    fn line(&self, row: Row, columns: usize, look: &Look) -> Line<'static> {
        let is_selected = row == self.selected;
        let mut left = vec![look.span("accent", if is_selected { "› " } else { "  " })];
        let mut right = Vec::new();
        match row {
            Row::Commit(commit) => {
                left.push(look.span("muted", format!("{} ", commit + 1)));
                let title = text::headline(&self.plan.messages[commit], 200);
                left.push(if title.is_empty() {
                    look.span("warning", t!("commit.no_message"))
                } else {
                    Span::styled(title, look.fg("text").bold())
                });
                if !self.has_files(commit) {
                    right.push(look.span("dim", t!("commit.no_files")));
                }
            }
            Row::File(item) => {
                let item = &self.changes.items[item];
                let (name, counts) = look.change(&item.change);
                left.push("  ".into());
                left.extend(name);
                if let Some(hold) = item.hold {
                    right.push(look.span("warning", format!("{}  ", hold.label())));
                }
                if item.is_staged {
                    right.push(look.span("dim", t!("commit.staged") + "  "));
                }
                right.extend(counts);
            }
        }
        let line = wrap::spread(left, right, columns);
        if is_selected {
            look.selected(line)
        } else {
            line
        }
    }

    fn list(&self, columns: usize, height: usize, look: &Look) -> Vec<Line<'static>> {
        // The heading of the files that are left out is no row, since it cannot be selected.
        let mut rows: Vec<Option<Row>> = self.rows().into_iter().map(Some).collect();
        let left_out = self.files_of(None).count();
        if left_out > 0 {
            rows.insert(rows.len() - left_out, None);
        }
        let at = rows
            .iter()
            .position(|row| *row == Some(self.selected))
            .unwrap_or(0);
        let first = first_row_around(at, rows.len(), height);
        let line = |row: &Option<Row>| match row {
            Some(row) => self.line(*row, columns, look),
            None => look
                .span("warning", format!("  {}", t!("commit.left_out")))
                .into(),
        };
        rows[first..].iter().take(height).map(line).collect()
    }

    /// The selected commit's message as git will get it. What does not fit is cut from its middle.
    fn message_rows(&self, columns: usize, room: usize, look: &Look) -> Vec<Line<'static>> {
        let Some(message) = self
            .selected_commit()
            .and_then(|commit| self.plan.messages.get(commit))
        else {
            return Vec::new();
        };
        let rows_of = |text: &str| wrap::paragraph(text, look.fg("muted"), columns, "".into());
        let mut rows = rows_of(message);
        let added = self
            .trailers
            .iter()
            .filter(|trailer| !message.contains(*trailer));
        let mut ending: Vec<Line> = added.flat_map(|trailer| rows_of(trailer)).collect();
        if !ending.is_empty() {
            ending.insert(0, Line::default());
        }
        if rows.len() + ending.len() > room {
            let cut = rows.split_off(room.saturating_sub(ending.len() + 1).min(rows.len()));
            rows.push(
                look.span("warning", t!("commit.more_lines", count = cut.len()))
                    .into(),
            );
        }
        [rows, ending].concat()
    }

    /// Those of the list, a rule, and the message: side by side if there is room.
    fn areas(&mut self, area: Rect, look: &Look) -> [Rect; 3] {
        if area.width > layout::TEXT_WIDTH + MESSAGE_COLUMNS / 3 {
            return Layout::horizontal([Fill(1), Length(1), Length(MESSAGE_COLUMNS)])
                .spacing(1)
                .areas(area);
        }
        // The list keeps a few rows, and the rule one.
        let listed = self.rows().len().min(LIST_ROWS_KEPT);
        let room = usize::from(area.height).saturating_sub(listed + 1);
        let wanted = match &mut self.draft {
            Some(draft) => usize::from(draft.editor.height(area.width)),
            None => self.message_rows(area.width.into(), room, look).len(),
        };
        Layout::vertical([Fill(1), Length(1), Length(wanted.min(room) as u16)]).areas(area)
    }

    /// The last `limit` rows of the problem, where a hook says what it wants.
    fn problem_rows(&self, columns: usize, limit: usize, look: &Look) -> Vec<Line<'static>> {
        let Some(problem) = &self.problem else {
            return Vec::new();
        };
        wrap::last_rows(
            wrap::paragraph(problem, look.fg("error"), columns, "".into()),
            limit,
        )
    }
}

fn answer(answer: Planned, cx: &Context) -> Outcome {
    cx.send(Command::Planned(answer));
    Outcome::Close
}

impl Component for CommitPane {
    fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &mut Context) {
        let look = &cx.look;
        let columns = usize::from(area.width.saturating_sub(4));
        let title = if self.verifies {
            "commit.title_verified"
        } else {
            "commit.title"
        };
        let pane = look
            .pane(&t!(title), area.width)
            .title_bottom(self.hints(cx).footer(columns, look));
        let problem = self.problem_rows(columns, usize::from(area.height / 2), look);
        let [above, rest] =
            Layout::vertical([Length(problem.len() as u16), Fill(1)]).areas(pane.inner(area));
        let [list, rule, message] = self.areas(rest, look);
        frame.render_widget(Text::from(problem), above);
        frame.render_widget(
            Text::from(self.list(list.width.into(), list.height.into(), look)),
            list,
        );
        let side = if rule.width == 1 {
            Borders::LEFT
        } else {
            Borders::TOP
        };
        frame.render_widget(
            Block::new()
                .borders(side)
                .border_style(look.fg("borderMuted")),
            rule,
        );
        if let Some(draft) = &mut self.draft {
            draft
                .editor
                .draw(frame, message, &t!("commit.write_message"), look);
        } else {
            let rows = self.message_rows(message.width.into(), message.height.into(), look);
            frame.render_widget(Text::from(rows), message);
        }
        frame.render_widget(pane, area);
    }

    fn key_contexts(&self) -> &'static [KeyContext] {
        match self.draft {
            Some(_) => &[KeyContext::Composer, KeyContext::Chat],
            None => &[KeyContext::Commit],
        }
    }

    fn key(&mut self, key: KeyPress, cx: &mut Context) -> Outcome {
        if key.is_for_terminal() || key.action == Some(Action::Help) {
            return Outcome::Ignored;
        }
        match (&self.draft, key.action) {
            (None, Some(action)) => return self.list_key(action, cx),
            (None, None) => {}
            (Some(_), Some(Action::Accept | Action::Escape)) => self.draft = None,
            (Some(draft), Some(Action::Editor)) => {
                cx.request(Request::Handover(Handover::EditText(draft.editor.text())));
            }
            (Some(_), Some(Action::Newline)) => return self.paste("\n", cx),
            (Some(_), _) => return self.edit(&|editor| editor.key(key.event), cx),
        }
        Outcome::Handled
    }

    fn hints(&self, _cx: &Context) -> Hints {
        let hints = Hints::new(KeyContext::Commit);
        if self.draft.is_some() {
            return hints
                .key("key.keep_message")
                .key("key.newline")
                .key("key.editor");
        }
        hints
            .key("key.apply_plan")
            .key("key.move_file")
            .key("key.leave_out")
            .key("key.edit_message")
            .key("key.close")
            .key("key.verify")
            .key("key.plan_again")
    }
}

impl Overlay for CommitPane {
    fn placement(&self) -> Placement {
        Placement::Cover
    }

    /// What is typed is part of the plan at once, so that it is kept.
    fn edit(&mut self, change: &dyn Fn(&mut Editor), cx: &mut Context) -> Outcome {
        if let Some(draft) = &mut self.draft {
            change(&mut draft.editor);
            self.plan.messages[draft.commit] = draft.editor.text();
            self.send_plan(cx);
        }
        Outcome::Handled
    }

    fn takes_lines(&self) -> bool {
        self.draft.is_some()
    }

    fn waiting_note(&self) -> Option<&'static str> {
        Some("commit.waits")
    }
}
