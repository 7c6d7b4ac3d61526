//! The processes that host a project's runs in the background.

use super::{Project, process_state, until};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

impl Project {
    /// Starts a run in the background, and gives its id.
    #[track_caller]
    pub fn detach(&self, workflow: &str, flags: &[&str]) -> String {
        let arguments = ["run", workflow, "--prompt", "Make add add", "--detach"];
        let printed = self.devdeck(&[&arguments, flags].concat()).exits(0).stdout;
        assert_eq!(printed.lines().count(), 1, "{printed}");
        printed.trim().to_owned()
    }

    /// Their process ids.
    pub fn hosts(&self) -> Vec<String> {
        let is_ours = |process: &&sysinfo::Process| {
            matches!(process.cmd(), [_, argument] if argument == "__host" || argument == "__watch")
                && process
                    .cwd()
                    .is_some_and(|folder| folder.starts_with(self.aside("")))
        };
        let system = super::processes(sysinfo::ProcessesToUpdate::All);
        system
            .processes()
            .values()
            .filter(is_ours)
            .map(|process| process.pid().to_string())
            .collect()
    }

    /// Returns when their locks are free, which can be a moment after the processes look dead.
    pub fn end_hosts(&self, signal: Signal) {
        self.signal_hosts(signal);
        let is_live = |run: &Value| {
            matches!(
                run["outcome"].as_str(),
                Some("running" | "waiting" | "queued")
            )
        };
        until(
            || "every run to show as stopped".into(),
            || (!self.json(&["runs"]).as_array()?.iter().any(is_live)).then_some(()),
        );
    }

    fn signal_hosts(&self, signal: Signal) {
        for pid in self.hosts() {
            // It may have ended by itself meanwhile.
            let _ = kill(Pid::from_raw(pid.parse().unwrap()), signal);
            until(
                || format!("the end of {pid}"),
                || process_state(&pid).is_none().then_some(()),
            );
        }
    }

    #[track_caller]
    pub fn await_no_host(&self) {
        until(
            || "the end of every host".into(),
            || self.hosts().is_empty().then_some(()),
        );
    }

    pub fn inbox(&self) -> Vec<Value> {
        self.json(&["inbox"]).as_array().unwrap().clone()
    }

    /// The question in the inbox that has these words.
    #[track_caller]
    pub fn await_question(&self, words: &str) -> Value {
        let has_words = |question: &Value| question["question"].as_str().unwrap().contains(words);
        until(
            || format!("{words:?} in {:?}", self.inbox()),
            || self.inbox().into_iter().find(has_words),
        )
    }

    pub fn outcome_of(&self, run: &str) -> String {
        let shown = self.json(&["show", run]);
        shown["outcome"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn await_outcome(&self, run: &str, outcome: &str) {
        until(
            || format!("{outcome}, and not {}", self.outcome_of(run)),
            || (self.outcome_of(run) == outcome).then_some(()),
        );
    }
}

impl Drop for Project {
    fn drop(&mut self) {
        self.signal_hosts(Signal::SIGKILL);
    }
}
