//! The commit plan: its commits with their files, to be rearranged before it is applied.

use super::editor::Editor;
use super::keymap::{self, Action, Context};
use super::look::Look;
use super::scroll::Move;
use super::wrap;
use crate::commit::{Changes, Plan};
use crate::messages::Planned;
use crate::{t, text};
use crossterm::event::KeyEvent;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span, Text};
use std::sync::Arc;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Key {
    /// To an earlier or a later commit.
    Shift(isize),
    LeaveOut,
    Edit,
    Verify,
    Again,
}

#[derive(Clone, Copy, PartialEq)]
enum Row {
    Commit(usize),
    File(usize),
}

pub struct CommitPane {
    changes: Arc<Changes>,
    plan: Plan,
    problem: Option<String>,
    at: Row,
    verifies: bool,
    /// With the commit whose message it holds.
    pub editor: Option<(usize, Editor)>,
}

impl CommitPane {
    pub fn new(changes: Arc<Changes>, plan: Plan, verifies: bool, problem: Option<String>) -> Self {
        Self {
            changes,
            plan,
            problem,
            at: Row::Commit(0),
            verifies,
            editor: None,
        }
    }

    fn places(&self) -> impl Iterator<Item = Option<usize>> + use<> {
        (0..self.plan.messages.len()).map(Some).chain([None])
    }

    fn rows(&self) -> Vec<Row> {
        let of = |place: Option<usize>| {
            place.map(Row::Commit).into_iter().chain(
                self.plan
                    .items_of(&self.changes, place)
                    .map(|(at, _)| Row::File(at)),
            )
        };
        self.places().flat_map(of).collect()
    }

    fn commit(&self) -> Option<usize> {
        match self.at {
            Row::Commit(commit) => Some(commit),
            Row::File(item) => self.plan.place(item),
        }
    }

    fn select(&mut self, step: isize) {
        let rows = self.rows();
        let at = rows
            .iter()
            .position(|row| *row == self.at)
            .unwrap_or(0)
            .saturating_add_signed(step);
        self.at = rows.get(at).or(rows.last()).copied().unwrap_or(self.at);
    }

    fn edit(&mut self, commit: usize) {
        self.editor = self
            .plan
            .messages
            .get(commit)
            .map(|message| (commit, Editor::new(message)));
    }

    /// What is typed is part of the plan at once, so that it is kept.
    pub fn write(&mut self, change: impl FnOnce(&mut Editor)) -> Option<Planned> {
        let (commit, editor) = self.editor.as_mut()?;
        change(editor);
        self.plan.messages[*commit] = editor.text();
        Some(Planned::Edited(self.plan.clone()))
    }

    fn shift(&mut self, item: usize, place: Option<usize>) -> Option<Planned> {
        self.plan.put(&self.changes, item, place);
        let is_unused =
            |plan: &Plan, last| plan.items_of(&self.changes, Some(last)).next().is_none();
        while self.plan.messages.len() > 1
            && self.plan.messages.last().is_some_and(String::is_empty)
            && is_unused(&self.plan, self.plan.messages.len() - 1)
        {
            self.plan.messages.pop();
        }
        Some(Planned::Edited(self.plan.clone()))
    }

    pub fn key(&mut self, key: KeyEvent, action: Option<Action>) -> Option<Planned> {
        let (count, is_used) = (self.plan.messages.len(), |commit: &usize| {
            self.plan
                .items_of(&self.changes, Some(*commit))
                .next()
                .is_some()
        });
        let unwritten = (0..count)
            .filter(is_used)
            .find(|commit| self.plan.messages[*commit].trim().is_empty());
        match (action, self.at) {
            (Some(Action::Accept | Action::Escape), _) if self.editor.take().is_some() => {}
            (Some(Action::Newline), _) => return self.write(|editor| editor.insert("\n")),
            _ if self.editor.is_some() => return self.write(|editor| editor.key(key)),
            (Some(Action::Escape), _) => return Some(Planned::Left),
            (Some(Action::Accept), _) if let Some(commit) = unwritten => self.edit(commit),
            (Some(Action::Accept), _) => {
                return Some(Planned::Apply {
                    verifies: self.verifies,
                });
            }
            (Some(Action::Select(step)), _) => self.select(step),
            (Some(Action::Scroll(Move::Pages(pages))), _) => self.select(pages * 10),
            (Some(Action::Commit(Key::Again)), _) => return Some(Planned::Again),
            (Some(Action::Commit(Key::Verify)), _) => self.verifies = !self.verifies,
            (Some(Action::Commit(Key::Edit)), _) => self.edit(self.commit()?),
            (Some(Action::Commit(Key::Shift(step))), Row::File(item)) => {
                return self.shift(
                    item,
                    Some(self.plan.place(item)?.saturating_add_signed(step)),
                );
            }
            (Some(Action::Commit(Key::LeaveOut)), Row::File(item)) => {
                let back = if self.changes.items[item].is_staged {
                    0
                } else {
                    count.saturating_sub(1)
                };
                return self.shift(item, self.plan.place(item).is_none().then_some(back));
            }
            _ => {}
        }
        None
    }

    fn line(&self, row: Row, columns: usize, look: &Look) -> Line<'static> {
        let mark = look.span("accent", if row == self.at { "› " } else { "  " });
        let line = match row {
            Row::Commit(commit) => {
                let title = match text::headline(&self.plan.messages[commit], 200) {
                    title if title.is_empty() => look.span("warning", t!("commit.no_message")),
                    title => Span::styled(title, look.fg("text").bold()),
                };
                let is_empty = self
                    .plan
                    .items_of(&self.changes, Some(commit))
                    .next()
                    .is_none();
                wrap::spread(
                    vec![mark, look.span("muted", format!("{} ", commit + 1)), title],
                    Vec::from_iter(is_empty.then(|| look.span("dim", t!("commit.no_files")))),
                    columns,
                )
            }
            Row::File(item) => {
                let item = &self.changes.items[item];
                let (name, counts) = look.change(&item.change);
                let notes = [
                    item.hold
                        .map(|hold| look.span("warning", hold.label() + "  ")),
                    item.is_staged
                        .then(|| look.span("dim", t!("commit.staged") + "  ")),
                ];
                wrap::spread(
                    [vec![mark, "  ".into()], name].concat(),
                    notes.into_iter().flatten().chain(counts).collect(),
                    columns,
                )
            }
        };
        if row == self.at {
            line.style(look.bg("selectedBg"))
        } else {
            line
        }
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, look: &Look) {
        let columns = usize::from(area.width.saturating_sub(4));
        let hinted: &[&str] = match self.editor {
            Some(_) => &["key.keep_message", "key.newline", "key.editor"],
            None => &[
                "key.apply_plan",
                "key.move_file",
                "key.leave_out",
                "key.edit_message",
                "key.close",
                "key.verify",
                "key.plan_again",
            ],
        };
        let hints = [
            vec![" ".into()],
            keymap::hints(Context::Commit, hinted, columns, look),
            vec![" ".into()],
        ]
        .concat();
        let pane = look
            .pane(
                &t!(if self.verifies {
                    "commit.title_verified"
                } else {
                    "commit.title"
                }),
                area.width,
            )
            .title_bottom(hints);
        let mut problem = wrap::paragraph(
            self.problem.as_deref().unwrap_or_default(),
            look.fg("error"),
            columns,
            "".into(),
        );
        problem.drain(
            ..if self.problem.is_none() {
                problem.len()
            } else {
                problem.len().saturating_sub(usize::from(area.height / 2))
            },
        );
        let message = self
            .commit()
            .and_then(|commit| self.plan.messages.get(commit))
            .map_or("", String::as_str);
        let message = wrap::paragraph(message, look.fg("muted"), columns, "".into());
        let height = self
            .editor
            .as_mut()
            .map_or(message.len().min(100) as u16, |(_, editor)| {
                editor.height(columns as u16)
            })
            .min(area.height / 3);
        let parts = [
            Constraint::Length(problem.len() as u16),
            Constraint::Fill(1),
            Constraint::Length(1),
            Constraint::Length(height),
        ];
        let [above, list, rule, below] = Layout::vertical(parts).areas(pane.inner(area));

        let mut rows: Vec<Option<Row>> = self.rows().into_iter().map(Some).collect();
        let left_out = self.plan.items_of(&self.changes, None).count();
        (left_out > 0).then(|| rows.insert(rows.len() - left_out, None));
        let at = rows
            .iter()
            .position(|row| *row == Some(self.at))
            .unwrap_or(0);
        let first = at
            .saturating_sub(usize::from(list.height / 2))
            .min(rows.len().saturating_sub(list.height.into()));
        let line = |row: &Option<Row>| {
            row.map_or_else(
                || {
                    look.span("warning", format!("  {}", t!("commit.left_out")))
                        .into()
                },
                |row| self.line(row, columns, look),
            )
        };
        frame.render_widget(
            Text::from_iter(rows[first..].iter().take(list.height.into()).map(line)),
            list,
        );
        frame.render_widget(Text::from(problem), above);
        frame.render_widget(look.span("borderMuted", "─".repeat(columns)), rule);
        match &mut self.editor {
            Some((_, editor)) => editor.draw(frame, below, &t!("commit.write_message"), look),
            None => frame.render_widget(Text::from(message), below),
        }
        frame.render_widget(pane, area);
    }
}
