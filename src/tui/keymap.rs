//! Every key, as data. The hints on each screen and the help are drawn from this table.

use super::commit_pane::{self, Key as Planning};
use super::look::Look;
use super::review::Key;
use super::scroll::Move;
use super::wrap::{self, Spans};
use crate::t;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Context {
    Everywhere,
    Composer,
    Chat,
    Run,
    Review,
    Agents,
    History,
    Commit,
    Finder,
    Dialog,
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
    Review(Key),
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
    Commit(commit_pane::Key),
}

#[derive(Clone)]
pub struct Binding {
    pub context: Context,
    /// How the keys are written for people.
    pub label: String,
    /// A key of the catalogue.
    pub description: &'static str,
    pub keys: Vec<(String, Action)>,
}

fn bind(
    context: Context,
    label: &str,
    description: &'static str,
    keys: &[(&str, Action)],
) -> Binding {
    let keys = keys
        .iter()
        .map(|(key, action)| ((*key).to_owned(), *action))
        .collect();
    Binding {
        context,
        label: label.to_owned(),
        description,
        keys,
    }
}

/// Each action has a key that plain tmux passes through.
pub fn usual() -> Vec<Binding> {
    use Action::*;
    use Context::{Agents, Chat, Composer, Dialog, Everywhere, Finder, History, Review, Run};
    let own = |label, description, keys: &[(&str, Key)]| {
        bind(
            Review,
            label,
            description,
            &keys
                .iter()
                .map(|(name, key)| (*name, Action::Review(*key)))
                .collect::<Vec<_>>(),
        )
    };
    vec![
        bind(Everywhere, "F1", "key.help", &[("F1", Help)]),
        bind(Everywhere, "Ctrl+P", "key.palette", &[("Ctrl+p", Palette)]),
        bind(Everywhere, "Ctrl+F", "key.search", &[("Ctrl+f", Search)]),
        bind(Everywhere, "Ctrl+Y", "key.copy", &[("Ctrl+y", Copy)]),
        bind(Everywhere, "Tab", "key.next_screen", &[("Tab", Screen(1))]),
        bind(
            Everywhere,
            "Shift+Tab",
            "key.previous_screen",
            &[("Shift+Tab", Screen(-1))],
        ),
        bind(
            Everywhere,
            "PgUp PgDn",
            "key.scroll",
            &[
                ("PageUp", Scroll(Move::Pages(-1))),
                ("PageDown", Scroll(Move::Pages(1))),
            ],
        ),
        bind(
            Everywhere,
            "Ctrl+Home End",
            "key.ends",
            &[
                ("Ctrl+Home", Scroll(Move::Start)),
                ("Ctrl+End", Scroll(Move::End)),
            ],
        ),
        bind(Everywhere, "Ctrl+O", "key.unfold", &[("Ctrl+o", Unfold)]),
        bind(Everywhere, "Ctrl+G", "key.answer", &[("Ctrl+g", Answer)]),
        bind(Everywhere, "Ctrl+C", "key.quit", &[("Ctrl+c", Quit)]),
        bind(Everywhere, "Ctrl+D", "key.leave", &[("Ctrl+d", Leave)]),
        bind(Everywhere, "Ctrl+Z", "key.suspend", &[("Ctrl+z", Suspend)]),
        bind(Everywhere, "Ctrl+L", "key.redraw", &[("Ctrl+l", Redraw)]),
        bind(Composer, "Enter", "key.send", &[("Enter", Accept)]),
        bind(
            Composer,
            "Ctrl+J",
            "key.newline",
            &[
                ("Ctrl+j", Newline),
                ("Alt+Enter", Newline),
                ("Shift+Enter", Newline),
            ],
        ),
        bind(Composer, "Alt+Enter", "key.newline", &[]),
        bind(Composer, "Ctrl+_", "key.undo", &[]),
        bind(Composer, "Tab", "key.complete", &[]),
        bind(Composer, "Ctrl+X", "key.editor", &[("Ctrl+x", Editor)]),
        bind(Composer, "@", "key.mention", &[]),
        bind(Composer, "!", "key.shell", &[]),
        bind(
            Chat,
            "↑↓",
            "key.recall",
            &[("Up", Select(-1)), ("Down", Select(1))],
        ),
        bind(Chat, "Esc", "key.stop", &[("Esc", Escape)]),
        bind(
            Run,
            "↑↓",
            "key.select",
            &[("Up", Select(-1)), ("Down", Select(1))],
        ),
        bind(Run, "Ctrl+R", "key.rewind", &[("Ctrl+r", Rewind)]),
        bind(Run, "Ctrl+S", "key.commit_run", &[("Ctrl+s", CommitRun)]),
        bind(Run, "Esc Esc", "key.cancel_run", &[("Esc", Escape)]),
        bind(
            Review,
            "←→",
            "key.file",
            &[
                ("Left", Select(-1)),
                ("Right", Select(1)),
                ("h", Select(-1)),
                ("l", Select(1)),
            ],
        ),
        bind(
            Review,
            "↑↓",
            "key.scroll",
            &[
                ("Up", Scroll(Move::Rows(-1))),
                ("Down", Scroll(Move::Rows(1))),
                ("k", Scroll(Move::Rows(-1))),
                ("j", Scroll(Move::Rows(1))),
            ],
        ),
        bind(
            Review,
            "Space b",
            "key.page",
            &[
                (" ", Scroll(Move::Pages(1))),
                ("b", Scroll(Move::Pages(-1))),
            ],
        ),
        bind(
            Review,
            "Home End",
            "key.ends",
            &[("Home", Scroll(Move::Start)), ("End", Scroll(Move::End))],
        ),
        own(
            "] [",
            "key.hunk",
            &[("]", Key::Hunk(1)), ("[", Key::Hunk(-1))],
        ),
        own(
            "n p",
            "key.finding",
            &[("n", Key::Note(1)), ("p", Key::Note(-1))],
        ),
        bind(Review, "f", "key.search", &[("f", Search)]),
        own("Enter", "key.expand", &[("Enter", Key::Expand(false))]),
        own("a", "key.whole_file", &[("a", Key::Expand(true))]),
        own("d", "key.split", &[("d", Key::Split)]),
        own("t", "key.tree", &[("t", Key::Tree)]),
        own("w", "key.viewed", &[("w", Key::Viewed)]),
        own("s", "key.scope", &[("s", Key::Scope)]),
        own("v", "key.range", &[("v", Key::Range)]),
        own("c", "key.comment", &[("c", Key::Comment)]),
        own("m", "key.mark", &[("m", Key::Choose)]),
        own("x", "key.dismiss", &[("x", Key::Close)]),
        own("Delete", "key.delete", &[("Delete", Key::Delete)]),
        own("S", "key.send_notes", &[("S", Key::Send)]),
        own(
            "r R",
            "key.revert",
            &[("r", Key::Revert(false)), ("R", Key::Revert(true))],
        ),
        own("u", "key.undo_revert", &[("u", Key::Undo)]),
        own("e", "key.open_line", &[("e", Key::Edit)]),
        bind(Review, "y", "key.copy_notes", &[("y", Copy)]),
        own("H", "key.report", &[("H", Key::Export)]),
        bind(Review, "/", "key.type", &[("/", Type)]),
        bind(Review, "Esc Esc", "key.cancel_run", &[("Esc", Escape)]),
        bind(
            Agents,
            "↑↓",
            "key.select",
            &[("Up", Select(-1)), ("Down", Select(1))],
        ),
        bind(Agents, "Esc Esc", "key.stop_child", &[("Esc", Escape)]),
        bind(
            History,
            "↑↓",
            "key.select",
            &[("Up", Select(-1)), ("Down", Select(1))],
        ),
        bind(History, "Enter", "key.open", &[("Enter", Accept)]),
        bind(History, "/", "key.type", &[("/", Type)]),
        bind(
            Context::Commit,
            "↑↓",
            "key.select",
            &[
                ("Up", Select(-1)),
                ("Down", Select(1)),
                ("k", Select(-1)),
                ("j", Select(1)),
            ],
        ),
        bind(
            Context::Commit,
            "←→",
            "key.move_file",
            &[
                ("Left", Commit(Planning::Shift(-1))),
                ("Right", Commit(Planning::Shift(1))),
            ],
        ),
        bind(
            Context::Commit,
            "x",
            "key.leave_out",
            &[("x", Commit(Planning::LeaveOut))],
        ),
        bind(
            Context::Commit,
            "e",
            "key.edit_message",
            &[("e", Commit(Planning::Edit))],
        ),
        bind(Context::Commit, "Enter", "key.keep_message", &[]),
        bind(
            Context::Commit,
            "v",
            "key.verify",
            &[("v", Commit(Planning::Verify))],
        ),
        bind(
            Context::Commit,
            "r",
            "key.plan_again",
            &[("r", Commit(Planning::Again))],
        ),
        bind(
            Context::Commit,
            "Enter",
            "key.apply_plan",
            &[("Enter", Accept)],
        ),
        bind(Context::Commit, "Esc", "key.close", &[("Esc", Escape)]),
        bind(
            Finder,
            "↑↓",
            "key.older",
            &[("Up", Select(-1)), ("Down", Select(1))],
        ),
        bind(Finder, "↑↓", "key.matches", &[]),
        bind(Finder, "Esc", "key.close", &[("Esc", Escape)]),
        bind(
            Dialog,
            "↑↓",
            "key.choose",
            &[("Up", Select(-1)), ("Down", Select(1))],
        ),
        bind(Dialog, "1-9 a-z", "key.pick", &[]),
        bind(Dialog, "PgUp PgDn", "key.page_dialog", &[]),
        bind(Dialog, "Enter", "key.accept", &[("Enter", Accept)]),
        bind(
            Dialog,
            "Shift+Tab",
            "key.back",
            &[("Shift+Tab", Back), ("Ctrl+Shift+Left", Back)],
        ),
        bind(Dialog, "Tab", "key.skip", &[("Ctrl+Shift+Right", Skip)]),
        bind(Dialog, "Ctrl+S", "key.finish", &[("Ctrl+s", Finish)]),
        bind(Dialog, "Ctrl+R", "key.recommend", &[("Ctrl+r", Recommend)]),
        bind(Dialog, "Esc", "key.close", &[("Esc", Escape)]),
        bind(Dialog, "Esc", "key.later", &[]),
    ]
}

pub fn name(key: KeyEvent) -> String {
    let base = match key.code {
        KeyCode::BackTab => return "Shift+Tab".into(),
        KeyCode::Char(c) if key.modifiers == KeyModifiers::SHIFT => return c.to_string(),
        KeyCode::Char(c) => c.to_string(),
        KeyCode::F(number) => format!("F{number}"),
        code => format!("{code:?}"),
    };
    let held = MODIFIERS
        .iter()
        .filter(|(modifier, _)| key.modifiers.contains(*modifier));
    held.map(|(_, name)| format!("{name}+")).collect::<String>() + &base
}

pub const MODIFIERS: [(KeyModifiers, &str); 3] = [
    (KeyModifiers::CONTROL, "Ctrl"),
    (KeyModifiers::ALT, "Alt"),
    (KeyModifiers::SHIFT, "Shift"),
];

pub struct Keymap(pub Vec<Binding>);

impl Keymap {
    /// What `key` does in the first of `contexts` that binds it.
    pub fn action(&self, key: KeyEvent, contexts: &[Context]) -> Option<Action> {
        let name = name(key);
        let bindings = contexts.iter().flat_map(|context| {
            self.0
                .iter()
                .filter(move |binding| binding.context == *context)
        });
        bindings
            .flat_map(|binding| &binding.keys)
            .find(|(known, _)| *known == name)
            .map(|(_, action)| *action)
    }
}

/// The character that a key types, if it is not a shortcut.
pub fn typed(key: KeyEvent) -> Option<char> {
    key.code.as_char().filter(|_| {
        !key.modifiers
            .intersects(KeyModifiers::CONTROL | KeyModifiers::ALT)
    })
}

/// `Tab next screen · Ctrl+O unfold`: as many of the described keys as fit, in order.
pub fn hints(context: Context, descriptions: &[&str], columns: usize, look: &Look) -> Spans {
    let mut spans = Spans::new();
    for description in descriptions {
        let described = || {
            look.keys
                .0
                .iter()
                .filter(|binding| binding.description == *description)
        };
        let label = described()
            .find(|binding| binding.context == context)
            .or_else(|| described().next())
            .map_or("", |binding| &binding.label);
        let gap = if spans.is_empty() { "" } else { " · " };
        let hint = [
            look.span("dim", gap),
            look.span("muted", label),
            look.span("dim", format!(" {}", t!(description))),
        ];
        if wrap::width(&spans) + wrap::width(&hint) <= columns {
            spans.extend(hint);
        }
    }
    spans
}
