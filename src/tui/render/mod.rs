//! Text as styled rows: the theme, wrapping, Markdown and syntax colours.

pub mod contrast;
pub mod fallback;
mod highlight;
pub mod inline;
mod look;
pub mod markdown;
mod news;
pub mod verdict;
pub mod wrap;

pub use highlight::{Highlighted, Highlighter, Source};
pub use look::{Click, Look, SPINNER_MS};
pub use news::News;
