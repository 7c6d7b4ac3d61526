//! The keymap: the default keys, with the config's `[keys]` table laid over them.

use super::action::{Action, Binding, KeyContext, Move};
use super::{defaults, names};
use crate::base::{Problem, Result, msg};
use crate::config::Named;
use crossterm::event::KeyEvent;

const ACTIONS: [(&str, Action); 28] = [
    ("help", Action::Help),
    ("palette", Action::Palette),
    ("search", Action::Search),
    ("copy", Action::Copy),
    ("editor", Action::Editor),
    ("next_screen", Action::Screen(1)),
    ("previous_screen", Action::Screen(-1)),
    ("page_up", Action::Scroll(Move::Pages(-1))),
    ("page_down", Action::Scroll(Move::Pages(1))),
    ("start", Action::Scroll(Move::Start)),
    ("end", Action::Scroll(Move::End)),
    ("up", Action::Select(-1)),
    ("down", Action::Select(1)),
    ("unfold", Action::Unfold),
    ("answer", Action::Answer),
    ("quit", Action::Quit),
    ("leave", Action::Leave),
    ("suspend", Action::Suspend),
    ("redraw", Action::Redraw),
    ("accept", Action::Accept),
    ("newline", Action::Newline),
    ("escape", Action::Escape),
    ("back", Action::Back),
    ("skip", Action::Skip),
    ("finish", Action::Finish),
    ("recommend", Action::Recommend),
    ("rewind", Action::Rewind),
    ("commit", Action::CommitRun),
];

/// The user's own keys may take theirs, since a command or another screen does the same.
const SPARE_ACTIONS: [(&str, Action); 4] = [
    ("cancel", Action::CancelRun),
    ("continue", Action::ContinueRun),
    ("fix_findings", Action::FixFindings),
    ("pull_request", Action::PullRequest),
];

pub struct Keymap {
    bindings: Vec<Binding>,
}

impl Default for Keymap {
    fn default() -> Self {
        Self {
            bindings: defaults::bindings(),
        }
    }
}

impl Keymap {
    /// An entry that is wrong is reported, and leaves its action as it was.
    pub fn with(entries: &[(Named, Vec<String>)]) -> (Self, Vec<Problem>) {
        let mut map = Self::default();
        let mut problems = Vec::new();
        for (action, keys) in entries {
            if let Err(problem) = map.rebind(&action.name, keys) {
                problems.push(action.blame(problem));
            }
        }
        if let Some(name) = map.action_without_key()
            && let Some((first, _)) = entries.first()
        {
            let problem = Problem::new(msg!("error.action_without_key", name = name))
                .hint(msg!("hint.give_key"));
            problems.push(first.blame(problem));
            map = Self::default();
        }
        (map, problems)
    }

    #[cfg(test)]
    pub fn bindings(&self) -> &[Binding] {
        &self.bindings
    }

    pub fn bindings_in(&self, context: KeyContext) -> impl Iterator<Item = &Binding> {
        self.bindings
            .iter()
            .filter(move |binding| binding.context == context)
    }

    /// How the keys with this description are written, unless there are none. A description that
    /// several contexts have is taken from `context`.
    pub fn label(&self, context: KeyContext, description: &str) -> Option<&str> {
        let mut bindings = self.bindings_in(context).chain(&self.bindings);
        let binding = bindings.find(|binding| binding.description == description)?;
        Some(binding.label.as_str()).filter(|label| !label.is_empty())
    }

    /// What `key` does in the first of `contexts` that binds it, or else everywhere.
    pub fn action(&self, key: KeyEvent, contexts: &[KeyContext]) -> Option<Action> {
        let name = names::name(key);
        contexts
            .iter()
            .chain([&KeyContext::Everywhere])
            .flat_map(|context| self.bindings_in(*context))
            .flat_map(|binding| &binding.keys)
            .find(|(known, _)| *known == name)
            .map(|(_, action)| *action)
    }

    fn action_without_key(&self) -> Option<&'static str> {
        let is_bound = |action| self.bindings.iter().any(|binding| binding.has(action));
        ACTIONS
            .into_iter()
            .find(|(_, action)| !is_bound(*action))
            .map(|(name, _)| name)
    }

    /// Gives the action these keys, and takes them from any other action that they would hide.
    fn rebind(&mut self, name: &str, keys: &[String]) -> Result<()> {
        let all = || ACTIONS.into_iter().chain(SPARE_ACTIONS);
        let Some((_, action)) = all().find(|(known, _)| known.eq_ignore_ascii_case(name)) else {
            let problem = Problem::new(msg!("error.none_named", noun = "action", name = name));
            return Err(problem.among(name, all().map(|(name, _)| name)));
        };
        let keys: Vec<String> = keys
            .iter()
            .map(|key| names::parse(key))
            .collect::<Result<_>>()?;
        let holders = self.bindings.iter().filter(|binding| binding.has(action));
        let contexts: Vec<KeyContext> = holders.map(|binding| binding.context).collect();
        let is_wide =
            contexts.contains(&KeyContext::Everywhere) || contexts.contains(&KeyContext::Composer);
        for binding in &mut self.bindings {
            let before = binding.keys.clone();
            let had_action = binding.has(action);
            let competes = is_wide || contexts.contains(&binding.context);
            binding
                .keys
                .retain(|(key, bound)| *bound != action && !(competes && keys.contains(key)));
            if had_action {
                binding
                    .keys
                    .extend(keys.iter().map(|key| (key.clone(), action)));
            }
            if binding.keys != before {
                let names: Vec<&str> = binding.keys.iter().map(|(key, _)| key.as_str()).collect();
                binding.label = names.join(" ");
            }
        }
        Ok(())
    }
}
