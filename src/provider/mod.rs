//! Talking to model providers. The one home of genai and reqwest.
//!
//! A [`Client`] sends a [`Request`] to one model and tries again when that can help. `sendable` says
//! what of a conversation that model gets, `request` and `options` put it in genai's terms, `stream`
//! and `frames` read the reply, and [`Failure`] sorts what can go wrong. genai would reorder the
//! blocks of two APIs, so `anthropic` and `responses` read and write those themselves.

mod anthropic;
pub mod catalogue;
mod circling;
mod client;
mod exchange;
mod failure;
mod frames;
mod http;
mod listing;
mod mends;
mod message;
mod options;
mod recorded;
mod request;
mod responses;
mod sendable;
mod stream;

pub use client::Client;
pub use exchange::{Completion, Progress, Request, Stop};
pub use failure::Failure;
pub use http::install_tls;
pub use listing::fetch_models;
pub use message::{Call, Image, Message, Outcome, Part, ToolSpec};
