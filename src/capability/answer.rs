//! What an operation gives the model.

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
