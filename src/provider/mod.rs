//! Talking to model providers. The one home of genai and reqwest.
//!
//! A [`Client`] sends a [`Request`] to one model and tries again when that can help. `request` and
//! `options` put the request in genai's terms, `stream` and `frames` read the reply, and
//! [`Failure`] sorts what can go wrong.

mod catalogue;
mod client;
mod exchange;
mod failure;
mod frames;
mod http;
mod message;
mod options;
mod recorded;
mod request;
mod stream;

pub use catalogue::fetch_models;
pub use client::Client;
pub use exchange::{Completion, Progress, Request, Stop};
pub use failure::Failure;
pub use http::install_tls;
pub use message::{Call, Image, Message, Outcome, Part, ToolSpec};
