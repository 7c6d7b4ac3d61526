//! Which change goes into which commit. Each change has one place, so none can be lost or committed
//! twice.

use super::message::wrapped;
use super::{Changes, Item};
use crate::base::reply::Rejection;
use crate::base::{msg, reply, text};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

const PROPOSED_LIMIT: usize = 5;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub messages: Vec<String>,
    /// For each item its commit, unless it is left out.
    places: Vec<Option<usize>>,
}

/// The `committer`'s reply.
#[derive(Deserialize)]
pub struct Proposal {
    groups: Vec<Group>,
}

#[derive(Deserialize)]
struct Group {
    #[serde(default)]
    files: Vec<String>,
    title: String,
    #[serde(default)]
    bullets: Vec<String>,
    #[serde(default)]
    explanation: String,
}

impl Proposal {
    pub fn first_message(&self) -> String {
        self.groups.first().map(Group::message).unwrap_or_default()
    }

    pub fn parse(message: &str) -> Result<Self, Rejection> {
        let mut json: serde_json::Value = reply::typed(message)?;
        if json.is_array() {
            json = serde_json::json!({"groups": json});
        }
        let proposal: Self = reply::parse(&json.to_string())?;
        let lacks_title = |group: &Group| group.title.trim().is_empty();
        if proposal.groups.is_empty() || proposal.groups.iter().any(lacks_title) {
            return Err(msg!("reply.no_groups"));
        }
        Ok(proposal)
    }
}

impl Group {
    fn message(&self) -> String {
        let bullets = self
            .bullets
            .iter()
            .map(|bullet| wrapped(bullet.trim_start_matches("- "), "- ", "  "));
        let parts = [
            text::one_line(self.title.trim()),
            bullets.collect::<Vec<_>>().join("\n"),
            wrapped(&self.explanation, "", ""),
        ];
        parts
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join("\n\n")
    }
}

/// Pairs of items whose first may not come after its second: a staged change and a later one to the
/// same file, and a file and the folder that takes its place.
fn ties(items: &[Item]) -> Vec<(usize, usize)> {
    let mut owners: HashMap<&Path, Vec<usize>> = HashMap::new();
    for (at, item) in items.iter().enumerate() {
        for (path, _) in &item.edits {
            owners.entry(path).or_default().push(at);
        }
    }
    let mut ties = Vec::new();
    for (at, item) in items.iter().enumerate() {
        let paths = item.edits.iter().flat_map(|(path, _)| path.ancestors());
        for other in paths.filter_map(|path| owners.get(path)).flatten() {
            ties.extend([(at, *other), (*other, at)]);
        }
    }
    ties.retain(|(first, second)| {
        first != second && (items[*first].is_staged || !items[*second].is_staged)
    });
    ties
}

/// Which way an item moves when the one that it is tied to has passed it.
#[derive(Clone, Copy)]
enum Shift {
    Later,
    Earlier,
}

/// An item that is left out comes after every commit.
fn rank(place: Option<usize>) -> usize {
    place.unwrap_or(usize::MAX)
}

/// The commit of the group that names the item's file, or a folder above it.
fn named_place(item: &Item, named: &HashMap<&Path, usize>) -> Option<usize> {
    let mut paths = item
        .change
        .paths()
        .flat_map(|path| Path::new(path).ancestors());
    paths.find_map(|path| named.get(path).copied())
}

impl Plan {
    /// One commit of all that is not held back.
    pub fn single(changes: &Changes, message: &str) -> Self {
        Self::settled(changes, vec![message.trim().to_owned()], |_| 0)
    }

    fn settled(changes: &Changes, messages: Vec<String>, place: impl Fn(&Item) -> usize) -> Self {
        let mut plan = Self {
            messages,
            places: changes
                .items
                .iter()
                .map(|item| item.hold.is_none().then(|| place(item)))
                .collect(),
        };
        plan.keep_order(changes, Shift::Later);
        plan
    }

    /// An invented path is dropped, a repeated one counts once, and one that is missing joins the
    /// first commit that may take it.
    pub fn proposed(changes: &Changes, Proposal { mut groups }: Proposal) -> Self {
        let (staged, unstaged): (Vec<&Item>, Vec<&Item>) = changes
            .items
            .iter()
            .filter(|item| item.hold.is_none())
            .partition(|item| item.is_staged);
        // What is staged is the first commit, with the message of the first group that names any of
        // it.
        let staged_paths: HashSet<&String> = staged.iter().map(|item| &item.change.path).collect();
        let names_staged =
            |group: &Group| group.files.iter().any(|file| staged_paths.contains(file));
        if let Some(at) = groups.iter().position(names_staged) {
            groups[..=at].rotate_right(1);
        }
        let first_unstaged = usize::from(!staged.is_empty());
        let mut named = HashMap::new();
        for (at, group) in groups.iter().enumerate().skip(first_unstaged) {
            for file in &group.files {
                let path = Path::new(file.trim_start_matches("./"));
                named.entry(path).or_insert(at.min(PROPOSED_LIMIT - 1));
            }
        }
        let for_unnamed = unstaged
            .iter()
            .filter_map(|item| named_place(item, &named))
            .min()
            .unwrap_or(first_unstaged);
        let mut messages: Vec<String> = groups
            .iter()
            .take(PROPOSED_LIMIT)
            .map(Group::message)
            .collect();
        if messages.len() <= first_unstaged {
            messages.resize(first_unstaged + 1, "chore: add the unstaged changes".into());
        }
        let place = |item: &Item| {
            if item.is_staged {
                0
            } else {
                named_place(item, &named).unwrap_or(for_unnamed)
            }
        };
        Self::settled(changes, messages, place).without_empty()
    }

    /// Moves tied items until each pair is in its order.
    fn keep_order(&mut self, changes: &Changes, shift: Shift) {
        let ties = ties(&changes.items);
        while let Some(&(first, second)) = ties
            .iter()
            .find(|(first, second)| rank(self.places[*first]) > rank(self.places[*second]))
        {
            match shift {
                Shift::Later => self.places[second] = self.places[first],
                Shift::Earlier => self.places[first] = self.places[second],
            }
        }
    }

    pub fn fits(&self, changes: &Changes) -> bool {
        self.places.len() == changes.items.len()
            && self
                .places
                .iter()
                .flatten()
                .all(|at| *at < self.messages.len())
    }

    pub fn place(&self, item: usize) -> Option<usize> {
        self.places[item]
    }

    /// A place past the last commit makes a new one.
    pub fn put(&mut self, changes: &Changes, item: usize, place: Option<usize>) {
        if let Some(at) = place
            && at >= self.messages.len()
        {
            self.messages.resize(at + 1, String::new());
        }
        let shift = if rank(place) > rank(self.places[item]) {
            Shift::Later
        } else {
            Shift::Earlier
        };
        self.places[item] = place;
        self.keep_order(changes, shift);
    }

    pub fn items_of<'a>(
        &'a self,
        changes: &'a Changes,
        place: Option<usize>,
    ) -> impl Iterator<Item = (usize, &'a Item)> {
        changes
            .items
            .iter()
            .enumerate()
            .filter(move |(at, _)| self.places[*at] == place)
    }

    pub fn files_of(&self, changes: &Changes, commit: usize) -> Vec<String> {
        let all = self
            .items_of(changes, Some(commit))
            .flat_map(|(_, item)| item.change.paths().cloned());
        all.collect::<BTreeSet<_>>().into_iter().collect()
    }

    pub fn without_empty(mut self) -> Self {
        for commit in (0..self.messages.len()).rev() {
            if !self.places.contains(&Some(commit)) {
                self.messages.remove(commit);
                for at in self.places.iter_mut().flatten() {
                    if *at > commit {
                        *at -= 1;
                    }
                }
            }
        }
        self
    }
}
