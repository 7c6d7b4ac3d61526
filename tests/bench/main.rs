//! Speed and memory of the binary as the `dist` profile builds it, beside its peers.
//! docs/performance.md gives the command and the method.
//! Arguments name the groups to run; with none, all run.

mod background;
mod backtest;
mod checks;
#[path = "../../src/commit/cochange.rs"]
#[allow(dead_code, reason = "devdeck uses the rest")]
mod cochange;
mod commands;
mod idle;
mod review;
mod scale;
mod stage;
mod streaming;
mod tasks;
mod terminal;

use stage::Stage;

/// A name, what was measured, and the most that it may be. With no limit, it is there for comparison.
pub type Row = (String, f64, Option<f64>);
type Group = fn(&Stage) -> Vec<Row>;

const GROUPS: [(&str, Group); 16] = [
    ("start", idle::start),
    ("waiting", idle::waiting),
    ("typing", streaming::typing),
    ("output", streaming::output),
    ("step", scale::step),
    ("checks", checks::fix),
    ("history", scale::history),
    ("board", background::board),
    ("attach", background::attach),
    ("tasks", tasks::waves),
    ("agent", commands::agent),
    ("current", commands::current),
    ("review", review::rows),
    ("report", review::report),
    ("related", commands::related),
    ("backtest", backtest::rows),
];

pub fn row(name: &str, measured: f64, most: impl Into<Option<f64>>) -> Row {
    (name.to_owned(), measured, most.into())
}

fn main() {
    let wanted: Vec<String> = std::env::args()
        .skip(1)
        .filter(|word| !word.starts_with('-'))
        .collect();
    let mut misses = 0;
    println!("{:<64} {:>9} {:>8}", "", "measured", "at most");
    for (_, group) in GROUPS
        .iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|own| own == name))
    {
        for (name, measured, most) in group(&Stage::new()) {
            let is_missed = most.is_some_and(|most| measured > most);
            let most = most.map(|most| format!("{most:.2}")).unwrap_or_default();
            println!(
                "{name:<64} {measured:>9.2} {most:>8}{}",
                if is_missed { "  missed" } else { "" }
            );
            misses += i32::from(is_missed);
        }
    }
    std::process::exit(misses.min(1));
}
