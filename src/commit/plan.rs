//! Which change goes into which commit. Each change has one place, so none can be lost or committed twice.

use super::{Changes, Item};
use crate::reply::{self, Rejection};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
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
        let json: serde_json::Value = reply::typed(message)?;
        let proposal: Self = reply::parse(
            &if json.is_array() {
                serde_json::json!({"groups": json})
            } else {
                json
            }
            .to_string(),
        )?;
        let is_whole = !proposal.groups.is_empty()
            && proposal
                .groups
                .iter()
                .all(|group| !group.title.trim().is_empty());
        is_whole
            .then_some(proposal)
            .ok_or_else(|| "`groups` needs at least one entry, and each a title".into())
    }
}

impl Group {
    fn message(&self) -> String {
        let wrapped = |text: &str, first, rest| {
            let options = textwrap::Options::new(72)
                .initial_indent(first)
                .subsequent_indent(rest)
                .break_words(false);
            textwrap::fill(
                &crate::text::clean(text.trim()),
                options
                    .word_splitter(textwrap::WordSplitter::NoHyphenation)
                    .word_separator(textwrap::WordSeparator::AsciiSpace),
            )
        };
        let bullets = self
            .bullets
            .iter()
            .map(|bullet| wrapped(bullet.trim_start_matches("- "), "- ", "  "));
        let parts = [
            crate::text::one_line(self.title.trim()),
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

/// Pairs of items whose first may not come after its second: a staged change and a later one to the same file,
/// and a file and the folder that takes its place.
fn ties(items: &[Item]) -> Vec<(usize, usize)> {
    let paths = || {
        items
            .iter()
            .enumerate()
            .flat_map(|(at, item)| item.edits.iter().map(move |(path, _)| (path.as_path(), at)))
    };
    let mut owners: HashMap<&Path, Vec<usize>> = HashMap::new();
    paths().for_each(|(path, at)| owners.entry(path).or_default().push(at));
    let overlapping = paths().flat_map(|(path, at)| {
        path.ancestors()
            .filter_map(|own| owners.get(own))
            .flatten()
            .map(move |other| (at, *other))
    });
    overlapping
        .flat_map(|(one, other)| [(one, other), (other, one)])
        .filter(|(first, second)| {
            first != second && items[*first].is_staged >= items[*second].is_staged
        })
        .collect()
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
        plan.keep_order(changes, true);
        plan
    }

    /// An invented path is dropped, a repeated one counts once, and one that is missing joins the first commit that may take it.
    pub fn proposed(changes: &Changes, Proposal { mut groups }: Proposal) -> Self {
        let stage = |is_staged| {
            changes
                .items
                .iter()
                .filter(move |item| item.is_staged == is_staged && item.hold.is_none())
        };
        let first = usize::from(stage(true).next().is_some());
        let staged: std::collections::HashSet<&String> =
            stage(true).map(|item| &item.change.path).collect();
        let for_staged = groups
            .iter()
            .position(|group| group.files.iter().any(|file| staged.contains(file)));
        groups[..=for_staged.unwrap_or(0)].rotate_right(1);
        let mut named = HashMap::new();
        for (at, group) in groups.iter().enumerate().skip(first).rev() {
            named.extend(group.files.iter().map(|file| {
                (
                    Path::new(file.trim_start_matches("./")),
                    at.min(PROPOSED_LIMIT - 1),
                )
            }));
        }
        let of = |path: &String| {
            Path::new(path)
                .ancestors()
                .find_map(|own| named.get(own))
                .copied()
        };
        let found = |item: &Item| item.change.paths().find_map(of);
        let usual = stage(false).filter_map(found).min().unwrap_or(first);
        let mut messages: Vec<String> = groups
            .iter()
            .take(PROPOSED_LIMIT)
            .map(Group::message)
            .collect();
        messages.resize(
            messages.len().max(first + 1),
            "chore: add the unstaged changes".into(),
        );
        Self::settled(changes, messages, |item| {
            if item.is_staged {
                0
            } else {
                found(item).unwrap_or(usual)
            }
        })
        .without_empty()
    }

    /// Tied items give way: the later to a later commit, or else the earlier to an earlier one.
    fn keep_order(&mut self, changes: &Changes, later: bool) {
        let (ties, rank) = (ties(&changes.items), |place: Option<usize>| {
            place.unwrap_or(usize::MAX)
        });
        while let Some((first, second)) = ties
            .iter()
            .copied()
            .find(|(first, second)| rank(self.places[*first]) > rank(self.places[*second]))
        {
            if later {
                self.places[second] = self.places[first]
            } else {
                self.places[first] = self.places[second]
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
        self.messages.resize(
            self.messages.len().max(place.map_or(0, |at| at + 1)),
            String::new(),
        );
        let later = place.unwrap_or(usize::MAX) > self.places[item].unwrap_or(usize::MAX);
        self.places[item] = place;
        self.keep_order(changes, later);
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
        all.collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .collect()
    }

    pub fn without_empty(mut self) -> Self {
        for commit in (0..self.messages.len()).rev() {
            if !self.places.contains(&Some(commit)) {
                self.messages.remove(commit);
                self.places
                    .iter_mut()
                    .flatten()
                    .for_each(|at| *at -= usize::from(*at > commit));
            }
        }
        self
    }
}
