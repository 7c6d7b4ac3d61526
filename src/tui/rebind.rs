//! The `[keys]` table of the config, laid over the usual keys.

use super::keymap::{self, Action, Context, Keymap, MODIFIERS};
use super::scroll::Move;
use crate::config::Named;
use crate::problem::{Problem, Result};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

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

impl Keymap {
    /// An entry that is wrong is reported, and leaves its action as it was.
    pub fn with(entries: &[(Named, Vec<String>)]) -> (Self, Vec<Problem>) {
        let mut map = Self(keymap::usual());
        let mut apply = |(action, keys): &(Named, Vec<String>)| {
            map.rebind(&action.name, keys)
                .err()
                .map(|problem| action.blame(problem))
        };
        let mut problems: Vec<Problem> = entries.iter().filter_map(&mut apply).collect();
        let is_bound = |action: &Action| {
            map.0
                .iter()
                .flat_map(|binding| &binding.keys)
                .any(|(_, bound)| bound == action)
        };
        if let Some(((name, _), (first, _))) = ACTIONS
            .iter()
            .find(|(_, action)| !is_bound(action))
            .zip(entries.first())
        {
            let problem = Problem::new(format!("this leaves the action `{name}` with no key"))
                .hint("give it one too, or use another key");
            problems.push(first.blame(problem));
            map = Self(keymap::usual());
        }
        (map, problems)
    }

    fn rebind(&mut self, name: &str, keys: &[String]) -> Result<()> {
        let unknown = || {
            Problem::new(format!("there is no action named `{name}`"))
                .among(name, ACTIONS.map(|(name, _)| name))
        };
        let (_, action) = ACTIONS
            .into_iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(name))
            .ok_or_else(unknown)?;
        let keys = keys
            .iter()
            .map(|key| parse(key))
            .collect::<Result<Vec<_>>>()?;
        let has_action =
            |binding: &keymap::Binding| binding.keys.iter().any(|(_, bound)| *bound == action);
        let contexts: Vec<Context> = self
            .0
            .iter()
            .filter(|binding| has_action(binding))
            .map(|binding| binding.context)
            .collect();
        let is_wide =
            |context: &Context| matches!(context, Context::Everywhere | Context::Composer);
        for binding in &mut self.0 {
            let (before, owns) = (binding.keys.clone(), has_action(binding));
            let competes = contexts.contains(&binding.context) || contexts.iter().any(is_wide);
            binding
                .keys
                .retain(|(key, bound)| *bound != action && !(competes && keys.contains(key)));
            binding.keys.extend(
                keys.iter()
                    .filter(|_| owns)
                    .map(|key| (key.clone(), action)),
            );
            if binding.keys != before {
                binding.label = binding
                    .keys
                    .iter()
                    .map(|(key, _)| key.as_str())
                    .collect::<Vec<_>>()
                    .join(" ");
            }
        }
        Ok(())
    }
}

fn parse(written: &str) -> Result<String> {
    use KeyCode::*;
    let (lower, mut modifiers) = (written.trim().to_lowercase(), KeyModifiers::NONE);
    let mut rest = lower.as_str();
    while let Some((modifier, after)) = MODIFIERS.iter().find_map(|(modifier, name)| {
        Some((
            modifier,
            rest.strip_prefix(&name.to_lowercase())?.strip_prefix('+')?,
        ))
    }) {
        (modifiers, rest) = (modifiers | *modifier, after);
    }
    let named = [
        Enter, Esc, Tab, Backspace, Delete, Insert, Up, Down, Left, Right, Home, End, PageUp,
        PageDown,
    ]
    .into_iter()
    .chain((1..=24).map(F));
    let character = (if rest == "space" {
        Some(' ')
    } else {
        rest.parse().ok()
    })
    .map(Char);
    let code = named
        .into_iter()
        .find(|code| keymap::name((*code).into()).eq_ignore_ascii_case(rest))
        .or(character);
    let key = code
        .map(|code| KeyEvent::new(code, modifiers))
        .filter(|key| keymap::typed(*key).is_none());
    // Terminals send these as Tab and Enter.
    key.map(keymap::name)
        .filter(|name| name != "Ctrl+i" && name != "Ctrl+m")
        .ok_or_else(|| {
            Problem::new(format!("`{written}` is not a key that an action can have"))
                .hint("write it as F2, Ctrl+k or Alt+Enter; a plain character is for typing")
        })
}
