//! The run's list of what the user has said, for agents and for people.

use super::Run;
use crate::base::{Message, msg, text};
use crate::workflow::said::{self, Kind, Said};

impl Run {
    pub(super) fn hear(&mut self, kind: Kind, text: &str) {
        let place = self.said.len();
        self.said.push(Said {
            kind,
            text: text.to_owned(),
            visit: self.position().map(|_| self.visits.len() - 1),
        });
        self.update(|step| step.pass.said.push(place));
    }

    /// Without the Grill's decisions, which are among what was said.
    pub fn bare_request(&self) -> String {
        said::split_request(&self.variable("prompt").unwrap_or_default())
            .0
            .to_owned()
    }

    /// Without the records that a wizard adds, which hold agents' words too.
    pub fn own_request(&self) -> String {
        let request = self.bare_request();
        request
            .split("\n---\n\n## ")
            .next()
            .unwrap_or_default()
            .to_owned()
    }

    /// What a judging model may take for the user's wish. An issue's text is not that.
    pub fn users_goal(&self) -> String {
        match self.start.issue {
            Some(_) => self.own_request(),
            None => self.start.request.clone(),
        }
    }

    /// What still holds, each with its place in the list.
    pub fn standing(&self) -> impl Iterator<Item = (usize, &Said)> {
        self.said
            .iter()
            .enumerate()
            .filter(|(_, said)| !said.text.is_empty())
    }

    fn step_of(&self, said: &Said) -> Option<&str> {
        Some(&self.visits.get(said.visit?)?.name)
    }

    pub fn origin_of(&self, said: &Said) -> Message {
        said.origin(self.step_of(said))
    }

    /// The instructions that were given in the step that the run is in.
    pub fn said_in_step(&self) -> Vec<&str> {
        let places = self.progress().into_iter().flat_map(|step| &step.pass.said);
        places
            .filter_map(|place| self.said.get(*place))
            .filter(|said| said.kind == Kind::Instruction)
            .map(Said::words)
            .collect()
    }

    pub fn said_for_agent(&self) -> Vec<String> {
        let is_due = |place| {
            self.progress()
                .is_some_and(|step| step.pass.said.contains(&place))
        };
        let told =
            |(place, said): (usize, &Said)| said.for_agent(self.step_of(said), is_due(place));
        self.standing().map(told).collect()
    }

    /// For an agent that has no part in the run.
    pub fn request_as_it_stands(&self) -> String {
        let said = self
            .standing()
            .map(|(_, said)| said.for_agent(self.step_of(said), false));
        let said: Vec<String> = said.collect();
        if said.is_empty() {
            return self.bare_request();
        }
        format!(
            "{}\n\n{}\n\n{}",
            text::head(&self.bare_request(), 4000),
            msg!("said.since").in_english(),
            said.join("\n\n")
        )
    }

    pub fn said_for_person(&self) -> Vec<String> {
        let line =
            |(_, said): (usize, &Said)| format!("[{}] {}", self.origin_of(said), said.words());
        self.standing().map(line).collect()
    }
}
