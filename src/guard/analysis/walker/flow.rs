//! What is sure at one point of a script: whether it is reached, and what its variables hold.

use std::collections::BTreeMap;

/// What a script has surely left.
#[derive(Clone, Copy, PartialEq)]
pub enum Left {
    Round,
    Loop,
    Function,
    Script,
}

#[derive(Clone, Default)]
pub struct Flow {
    /// The reasons why this point may not be reached, or may be in another process.
    pub doubts: usize,
    /// Those that there were at the start of the function.
    pub outer_doubts: usize,
    pub left: Option<Left>,
    /// The variables whose value is sure.
    pub settled: BTreeMap<String, String>,
    /// The variables that end with the function.
    pub locals: Vec<String>,
}

impl Flow {
    pub fn is_sure(&self) -> bool {
        self.doubts == 0
    }

    /// Whoever calls the function comes here.
    pub fn is_sure_in_function(&self) -> bool {
        self.doubts == self.outer_doubts
    }

    pub fn has_left(&self) -> bool {
        self.left.is_some()
    }

    /// Notes a command such as `exit`, after which nothing more may run.
    pub fn leave(&mut self, command: &str) {
        let words: Vec<&str> = command.split_whitespace().collect();
        let left = match words[..] {
            ["exit", ..] => Left::Script,
            ["exec", program, ..] if program.starts_with(char::is_alphabetic) => Left::Script,
            ["return", ..] => Left::Function,
            ["break", ..] => Left::Loop,
            ["continue", ..] => Left::Round,
            _ => return,
        };
        let counts_loops = matches!(left, Left::Loop | Left::Round) && words.len() > 1;
        if self.is_sure() && !counts_loops {
            self.left = Some(left);
        } else if left != Left::Script {
            // What follows is skipped on some ways through the script.
            self.doubts += 1;
            self.outer_doubts += usize::from(left == Left::Function);
        }
    }

    /// False if no further round follows.
    pub fn end_round(&mut self) -> bool {
        self.left.take_if(|left| *left == Left::Round);
        let goes_on = self.left.is_none();
        self.left.take_if(|left| *left == Left::Loop);
        goes_on
    }
}
