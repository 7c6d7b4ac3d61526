//! Lines that are laid out again only when what they depend on changes.

use crate::tui::render::Look;
use ratatui::text::Line;
use std::rc::Rc;

pub type Lines = Rc<[Line<'static>]>;

/// What all laid-out text depends on: the width, and the colours.
#[derive(Debug, PartialEq)]
pub struct LayoutKey {
    columns: usize,
    colours: u64,
}

impl LayoutKey {
    pub fn new(columns: usize, look: &Look) -> Self {
        Self {
            columns,
            colours: look.highlighter.generation(),
        }
    }
}

#[derive(Debug)]
pub struct Cached<K>(Option<(K, Lines)>);

impl<K> Default for Cached<K> {
    fn default() -> Self {
        Self(None)
    }
}

impl<K: PartialEq> Cached<K> {
    pub fn get(&mut self, key: K, lay_out: impl FnOnce() -> Vec<Line<'static>>) -> Lines {
        if let Some((known, lines)) = &self.0
            && *known == key
        {
            return lines.clone();
        }
        let lines = Lines::from(lay_out());
        self.0 = Some((key, lines.clone()));
        lines
    }
}
