//! The powers that every agent reaches through two fixed tools. An `Err` from any of them is text for the model.

pub mod browser;
pub mod mcp;
pub mod memory;
pub mod operations;
pub mod pages;
pub mod router;
pub mod server;

#[derive(Debug, Default)]
pub struct Answer {
    pub text: String,
    /// Each image's media type and Base64.
    pub images: Vec<(String, String)>,
}

pub type Outcome = Result<Answer, String>;

impl From<String> for Answer {
    fn from(text: String) -> Self {
        Self {
            text,
            images: Vec::new(),
        }
    }
}

/// What is behind one of these locks is whole between any two statements.
pub fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}
