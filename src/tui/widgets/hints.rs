//! The keys that a screen or an overlay names at its foot.

use crate::base::t;
use crate::tui::keys::KeyContext;
use crate::tui::render::Look;
use crate::tui::render::wrap::{self, Spans};

/// Keys by their descriptions in the keymap, the most useful first.
pub struct Hints {
    /// A description that several contexts have is taken from this one.
    context: KeyContext,
    descriptions: Vec<&'static str>,
}

impl Hints {
    pub fn new(context: KeyContext) -> Self {
        Self {
            context,
            descriptions: Vec::new(),
        }
    }

    pub fn key(mut self, description: &'static str) -> Self {
        self.descriptions.push(description);
        self
    }

    pub fn key_if(self, applies: bool, description: &'static str) -> Self {
        if applies { self.key(description) } else { self }
    }

    /// `Tab next screen · Ctrl+O unfold`: as many as fit, in order.
    pub fn spans(&self, columns: usize, look: &Look) -> Spans {
        let mut spans = Spans::new();
        for description in &self.descriptions {
            let Some(label) = look.keys.label(self.context, description) else {
                continue;
            };
            let hint = [
                look.span("dim", if spans.is_empty() { "" } else { " · " }),
                look.span("muted", label),
                look.span("dim", format!(" {}", t!(description))),
            ];
            if wrap::width(&spans) + wrap::width(&hint) <= columns {
                spans.extend(hint);
            }
        }
        spans
    }

    /// For the lower border of a pane.
    pub fn footer(&self, columns: usize, look: &Look) -> Spans {
        wrap::pad(self.spans(columns, look))
    }
}
