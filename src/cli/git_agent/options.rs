//! The flags that all of git-agent's commands take.

use clap::{Args, ValueEnum};
use std::io::IsTerminal;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Auto,
    Json,
    Text,
}

#[derive(Args)]
pub struct Shared {
    /// `auto` is JSON unless the output is a terminal [default: auto for related and status, else text]
    #[arg(long, short, global = true, value_enum)]
    output: Option<Format>,
    /// Draft with this model
    #[arg(long, global = true)]
    pub model: Option<String>,
    /// Draft through this OpenAI-style API, in place of the agent
    #[arg(long, global = true, value_name = "URL")]
    pub base_url: Option<String>,
    /// The API key for that provider
    #[arg(long, global = true, value_name = "KEY")]
    pub api_key: Option<String>,
    /// Show progress even if standard error is no terminal
    #[arg(long, short, global = true)]
    pub verbose: bool,
    #[arg(long, global = true, hide = true)]
    json: bool,
    #[arg(long, global = true, hide = true)]
    free: bool,
}

impl Shared {
    pub fn wants_json(&self, usual: Format) -> bool {
        let format = self.output.unwrap_or(usual);
        self.json
            || format == Format::Json
            || (format == Format::Auto && !std::io::stdout().is_terminal())
    }
}
