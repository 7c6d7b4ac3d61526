//! How much of a transcript's cell is shown, and in what room.

/// Whether prompts, thinking and tool calls are shown whole.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fold {
    Closed,
    Open,
}

/// What a cell's rows depend on, beside its text and the colours.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Shape {
    pub columns: usize,
    pub fold: Fold,
    /// The rows that a folded call may show of its diff or its output.
    pub glimpse: usize,
    /// Absent where no clock runs.
    pub now: Option<u64>,
    pub is_pointed_at: bool,
}

impl Shape {
    pub fn unfolded(columns: usize) -> Self {
        Self {
            columns,
            fold: Fold::Open,
            glimpse: 0,
            now: None,
            is_pointed_at: false,
        }
    }
}
