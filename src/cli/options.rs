//! The flags that `run`, `wizard` and `resume` share.

use crate::guard::Autonomy;
use crate::workflow::Mode;
use crate::workflow::engine::BudgetChoice;
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};

#[derive(Args, Default)]
pub struct RunOptions {
    /// Set a variable, or fill a wizard's field; `test_command=...` replaces the test command
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = parse_variable)]
    pub variables: Vec<(String, String)>,
    /// Use this agent in place of the configured one
    #[arg(long, visible_alias = "tool", value_name = "NAME")]
    pub agent: Option<String>,
    /// How often the run asks you: never, at its main steps, or at every step. In the foreground, a question pauses the run [default: full-auto]
    #[arg(long, value_parser = mode_parser())]
    pub mode: Option<Mode>,
    /// Pause after this many attempts at steps, counted over the whole run [default: 50]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub max_iterations: Option<u32>,
    /// What becomes of a risky tool call: guarded asks you or refuses it, auto has a model judge it, and auto-all allows it
    #[arg(long, value_enum, default_value_t)]
    pub autonomy: Autonomy,
    /// Pause at so many dollars, such as 2.50, or tokens, such as 200k; `off` lifts the cap
    #[arg(long, value_name = "AMOUNT", value_parser = parse_budget)]
    pub budget: Option<BudgetChoice>,
    /// Print the run's id, and leave it going in the background, where its questions wait
    #[arg(long)]
    pub detach: bool,
    /// Print one JSON object for each event
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct StepOptions {
    /// Switch a step off
    #[arg(long = "skip", value_name = "STEP")]
    pub skipped: Vec<String>,
    /// Give a step's agent more or less time, as in implement=45m
    #[arg(long = "timeout", value_name = "STEP=TIME", value_parser = parse_variable)]
    pub timeouts: Vec<(String, String)>,
    /// Work in a folder and on a branch of its own, from the last commit
    #[arg(long)]
    pub worktree: bool,
    /// If another run has the work tree, wait for it
    #[arg(long, conflicts_with = "worktree")]
    pub queue: bool,
    /// Also have tests written by an agent that does not see the change
    #[arg(long)]
    pub blind_tests: bool,
}

pub fn parse_budget(text: &str) -> Result<BudgetChoice, String> {
    BudgetChoice::parse(text).map_err(|problem| problem.hint.unwrap_or(problem.message).to_string())
}

fn mode_parser() -> impl TypedValueParser<Value = Mode> {
    let named = |name: String| {
        Mode::ALL
            .into_iter()
            .find(|mode| mode.name() == name)
            .ok_or("unknown mode")
    };
    PossibleValuesParser::new(Mode::ALL.map(Mode::name)).try_map(named)
}

fn parse_variable(pair: &str) -> Result<(String, String), &'static str> {
    let (name, value) = pair
        .split_once('=')
        .filter(|(name, _)| !name.is_empty())
        .ok_or("write it as KEY=VALUE")?;
    if name.ends_with("-command") {
        return Err("write the key with an underscore, as in test_command");
    }
    Ok((name.to_owned(), value.to_owned()))
}
