//! The one-line field of the palette and of a search. The composer waits behind it, untouched.

use super::app::{App, Tab};
use super::editor::Editor;
use super::keymap::Action;
use super::look::Look;
use super::search::Search;
use super::slash::Does;
use super::suggest::Pick;
use crate::t;
use crossterm::event::{KeyCode, KeyEvent};
use ratatui::Frame;
use ratatui::layout::Rect;

pub struct Finder {
    pub editor: Editor,
    pub searches: bool,
}

impl Finder {
    pub fn draw(&mut self, frame: &mut Frame, area: Rect, look: &Look) {
        self.editor.draw(
            frame,
            area,
            &t!(if self.searches {
                "search.placeholder"
            } else {
                "palette.placeholder"
            }),
            look,
        );
    }
}

impl App {
    pub fn open_palette(&mut self) {
        self.finder = Some(Finder {
            editor: Editor::new(""),
            searches: false,
        });
    }

    pub fn open_search(&mut self) {
        let has_text =
            self.transcript().is_some() || (self.tab == Tab::Review && !self.review.is_empty());
        self.finder = has_text.then(|| Finder {
            editor: Editor::new(""),
            searches: true,
        });
    }

    pub fn finder_edit(&mut self, change: impl FnOnce(&mut Editor)) {
        let Some(finder) = &mut self.finder else {
            return;
        };
        change(&mut finder.editor);
        let query = Some(finder.editor.text()).filter(|query| finder.searches && !query.is_empty());
        if self.tab == Tab::Review {
            self.review.search_for(query.as_deref().unwrap_or_default());
        }
        self.transcript()
            .into_iter()
            .for_each(|shown| shown.search = query.as_deref().map(Search::new));
    }

    fn close_finder(&mut self) {
        // What was found in a folded part stays in view.
        self.unfolded |= self
            .transcript()
            .and_then(|shown| shown.search.take())
            .is_some_and(|search| search.in_fold);
        self.finder = None;
    }

    pub fn finder_key(&mut self, key: KeyEvent, action: Option<Action>) {
        let searches = self.finder.as_ref().is_some_and(|finder| finder.searches);
        if let (Tab::Review, true, Some(Action::Select(_) | Action::Accept | Action::Search)) =
            (self.tab, searches, action)
        {
            return self.seek_in_review(if action == Some(Action::Select(-1)) {
                -1
            } else {
                1
            });
        }
        let mut seek = |step| {
            self.transcript()
                .and_then(|shown| shown.search.as_mut())
                .into_iter()
                .for_each(|search| search.step(step))
        };
        match action {
            Some(Action::Select(step)) if searches => seek(step),
            Some(Action::Accept | Action::Search) if searches => seek(-1),
            Some(Action::Escape | Action::Quit) => self.close_finder(),
            Some(Action::Select(step)) => self.suggestions.menu.select(step),
            Some(Action::Scroll(movement)) => self.scroll(movement),
            Some(Action::Accept) => {
                self.close_finder();
                match self.suggestions.menu.selected().cloned() {
                    // It wants a request, which the composer may hold already.
                    Some(Pick::Command(name))
                        if self.slashes.iter().any(|slash| {
                            slash.name == name && matches!(slash.does, Does::Say(_))
                        }) =>
                    {
                        self.composer
                            .replace(&format!("/{name} {}", self.composer.text()));
                        self.tab = Tab::Chat;
                    }
                    Some(Pick::Command(name)) => drop(self.command(&name, "")),
                    Some(Pick::Action(action)) => {
                        self.act(KeyCode::Null.into(), Some(action), None)
                    }
                    Some(Pick::Word(_)) | None => {}
                }
            }
            Some(_) => {}
            None => self.finder_edit(|editor| editor.key(key)),
        }
    }
}
