//! Running a program for a tool, within a time limit.

use super::output::{Overflowing, Show};
use crate::base::text;
use crate::sys::process::{Exit, Launch};
use std::path::Path;
use std::time::Duration;

pub enum Ending {
    Exited(Exit),
    TimedOut,
}

pub struct Captured {
    pub ending: Ending,
    /// The end of its output and its errors, as they came.
    pub output: String,
}

pub async fn capture(
    launch: Launch,
    limit: Duration,
    overflow: &Path,
    show: Show<'_>,
) -> Result<Captured, String> {
    let launch = Launch {
        command: Launch::merging_streams(launch.command),
        ..launch
    };
    let (mut child, pipes) = launch.spawn().map_err(|problem| problem.to_string())?;
    drop(pipes.stdin);
    let mut reader = launch.reader(pipes.stdout);
    let mut output = Overflowing::new(overflow);
    let follow = async {
        let mut ticks = tokio::time::interval(Duration::from_millis(100));
        let mut is_new = false;
        ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                biased;
                _ = ticks.tick(), if is_new => {
                    is_new = false;
                    show(text::tail(output.end(), 8 * 1024));
                }
                text = reader.next() => {
                    let Some(text) = text else { break child.wait().await };
                    is_new = true;
                    output.push(&text);
                }
            }
        }
    };
    let ending = match tokio::time::timeout(limit, follow).await {
        Ok(exit) => Ending::Exited(exit),
        Err(_) => Ending::TimedOut,
    };
    child.stop(Duration::ZERO).await;
    Ok(Captured {
        ending,
        output: output.finish(),
    })
}
