//! The palette and the search: each is a one-line field, and the composer waits behind it,
//! untouched.

use crate::base::{t, text};
use crate::tui::component::{Component, Context, Find, Outcome, Overlay, Placement, Request};
use crate::tui::composer::Slash;
use crate::tui::keys::{Action, KeyContext, KeyPress, Keymap};
use crate::tui::render::{Click, Look};
use crate::tui::widgets::menu::{self, Menu, Row};
use crate::tui::widgets::{Editor, Hints};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Line;

const KEY_CONTEXTS: &[KeyContext] = &[KeyContext::Finder, KeyContext::Composer];
/// The most that is taken of a paste's first line.
const PASTE_LIMIT: usize = 200;

/// Every command, and every action that works everywhere, found by name.
pub struct Palette {
    editor: Editor,
    all: Vec<Row<Pick>>,
    menu: Menu<Pick>,
}

#[derive(Clone)]
enum Pick {
    Command(String),
    Action(Action),
}

impl Palette {
    pub fn new(slashes: &[Slash], keys: &Keymap) -> Self {
        let mut all = Vec::new();
        for slash in slashes {
            all.push(Row {
                name: format!("/{}", slash.name),
                note: slash.description.clone(),
                value: Pick::Command(slash.name.clone()),
            });
        }
        for binding in keys.bindings_in(KeyContext::Everywhere) {
            if let [(_, action)] = binding.keys[..]
                && !matches!(action, Action::Palette | Action::Quit)
            {
                all.push(Row {
                    name: binding.label.clone(),
                    note: t!(binding.description),
                    value: Pick::Action(action),
                });
            }
        }
        Self {
            editor: Editor::default(),
            menu: narrowed(&all, ""),
            all,
        }
    }
}

fn narrowed(all: &[Row<Pick>], words: &str) -> Menu<Pick> {
    let mut found = menu::matching(words, all, |row| {
        format!("{} {}", row.name, row.note).into()
    });
    found.sort_by_key(|row| !row.name.trim_start_matches('/').starts_with(words));
    Menu::new(found.into_iter().cloned().collect())
}

impl Component for Palette {
    fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &mut Context) {
        self.editor
            .draw(frame, area, &t!("palette.placeholder"), &cx.look);
    }

    fn key_contexts(&self) -> &'static [KeyContext] {
        KEY_CONTEXTS
    }

    fn key(&mut self, key: KeyPress, cx: &mut Context) -> Outcome {
        match key.action {
            Some(Action::Escape | Action::Quit) => return Outcome::Close,
            Some(Action::Accept) => {
                match self.menu.selected() {
                    Some(Pick::Command(name)) => cx.request(Request::Slash(name.clone())),
                    Some(Pick::Action(action)) => cx.request(Request::Act(*action)),
                    None => {}
                }
                return Outcome::Close;
            }
            Some(Action::Select(step)) => self.menu.select(step),
            Some(Action::Scroll(movement)) => cx.request(Request::ScrollScreen(movement)),
            Some(_) => {}
            None => return self.edit(&|editor| editor.key(key.event), cx),
        }
        Outcome::Handled
    }

    fn hints(&self, _cx: &Context) -> Hints {
        Hints::new(KeyContext::Finder)
            .key("key.select")
            .key("key.close")
    }

    /// The screen stays as it is while the field is open.
    fn click(&mut self, _click: Click, _cx: &mut Context) -> Outcome {
        Outcome::Handled
    }
}

impl Overlay for Palette {
    fn placement(&self) -> Placement {
        Placement::Composer
    }

    fn menu(&self, columns: usize, limit: usize, look: &Look) -> Option<Vec<Line<'static>>> {
        Some(self.menu.lines(columns, limit, look))
    }

    fn edit(&mut self, change: &dyn Fn(&mut Editor), _cx: &mut Context) -> Outcome {
        let before = self.editor.text();
        change(&mut self.editor);
        let words = self.editor.text();
        if words != before {
            self.menu = narrowed(&self.all, &words);
        }
        Outcome::Handled
    }

    fn paste(&mut self, text: &str, cx: &mut Context) -> Outcome {
        self.edit(
            &|editor| editor.insert(&text::headline(text, PASTE_LIMIT)),
            cx,
        )
    }
}

/// Holds the query. The screen does the searching.
pub struct SearchField {
    editor: Editor,
    /// What the arrows do on this screen.
    step_hint: &'static str,
}

impl SearchField {
    pub fn new(step_hint: &'static str) -> Self {
        Self {
            editor: Editor::default(),
            step_hint,
        }
    }
}

impl Component for SearchField {
    fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &mut Context) {
        self.editor
            .draw(frame, area, &t!("search.placeholder"), &cx.look);
    }

    fn key_contexts(&self) -> &'static [KeyContext] {
        KEY_CONTEXTS
    }

    fn key(&mut self, key: KeyPress, cx: &mut Context) -> Outcome {
        match key.action {
            Some(Action::Escape | Action::Quit) => {
                cx.request(Request::Find(Find::End));
                return Outcome::Close;
            }
            Some(Action::Select(step)) => cx.request(Request::Find(Find::Step(step))),
            Some(Action::Accept | Action::Search) => cx.request(Request::Find(Find::Next)),
            Some(Action::Scroll(movement)) => cx.request(Request::ScrollScreen(movement)),
            Some(_) => {}
            None => return self.edit(&|editor| editor.key(key.event), cx),
        }
        Outcome::Handled
    }

    fn hints(&self, _cx: &Context) -> Hints {
        Hints::new(KeyContext::Finder)
            .key(self.step_hint)
            .key("key.close")
    }

    /// The screen stays as it is while the field is open.
    fn click(&mut self, _click: Click, _cx: &mut Context) -> Outcome {
        Outcome::Handled
    }
}

impl Overlay for SearchField {
    fn placement(&self) -> Placement {
        Placement::Composer
    }

    fn edit(&mut self, change: &dyn Fn(&mut Editor), cx: &mut Context) -> Outcome {
        change(&mut self.editor);
        cx.request(Request::Find(Find::Query(self.editor.text())));
        Outcome::Handled
    }

    fn paste(&mut self, text: &str, cx: &mut Context) -> Outcome {
        self.edit(
            &|editor| editor.insert(&text::headline(text, PASTE_LIMIT)),
            cx,
        )
    }
}
