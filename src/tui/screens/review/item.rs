//! What a page of the Review screen is made of.

use std::ops::Range;

#[derive(Debug, Clone, PartialEq)]
pub enum Item {
    Remark(String),
    /// What the checks leave in doubt.
    Doubt(String),
    /// Stands for a generated file's lines.
    Folded,
    /// Lines of the diff that are not shown.
    Gap(Range<usize>),
    /// The lines of the diff at the left and at the right. Unified, they are the same.
    Row(Option<usize>, Option<usize>),
    /// A document's paragraph or list item.
    Block {
        bytes: Range<usize>,
        first_line: usize,
        last_line: usize,
    },
    /// By its place among the sheet's notes.
    Note(usize),
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum DiffLayout {
    #[default]
    Unified,
    SideBySide,
}
