//! Pairing the tests of two trees, and saying which were weakened.

use super::suite::Test;
use super::tokens::{self, texts};
use crate::t;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashMap, VecDeque};
use std::hash::Hash;

/// Past this many pairs, tests that changed both name and body are not searched for.
const LIKENESS_LIMIT: usize = 250_000;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Harm {
    Removed,
    Skipped,
    Focused,
    Stripped,
    /// What decides which tests run.
    Setting,
    /// Its old version fails on the new code.
    Rewritten,
    /// It was changed, and its old version could not be run.
    Untried,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Weakening {
    pub harm: Harm,
    pub file: String,
    pub line: usize,
    /// The test's or the setting's.
    pub name: String,
    /// Of what stands there now, so that accepting it accepts no later change.
    pub digest: String,
}

impl Weakening {
    pub(super) fn new(harm: Harm, file: &str, line: usize, name: &str, now: &str) -> Self {
        use sha2::Digest;
        let digest = format!("{:.12x}", sha2::Sha256::digest(now));
        Self {
            harm,
            file: file.to_owned(),
            line,
            name: crate::text::headline(name, 200),
            digest,
        }
    }

    pub fn untried(self) -> Self {
        Self {
            harm: Harm::Untried,
            ..self
        }
    }

    pub fn is_same(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|found| {
            (
                found.harm == Harm::Removed,
                &found.file,
                &found.name,
                &found.digest,
            )
        });
        ours == theirs
    }

    pub fn describe(&self) -> String {
        let key = match self.harm {
            Harm::Removed => "intact.removed",
            Harm::Skipped => "intact.skipped",
            Harm::Focused => "intact.focused",
            Harm::Stripped => "intact.stripped",
            Harm::Setting => "intact.setting",
            Harm::Rewritten => "intact.rewritten",
            Harm::Untried => "intact.untried",
        };
        let name = if self.name.is_empty() {
            super::names::file_name(&self.file)
        } else {
            &self.name
        };
        crate::text::one_line(&format!(
            "{}:{}: {}",
            self.file,
            self.line,
            t!(key, name = name)
        ))
    }
}

/// A test, and the file that it is in.
pub type Placed<'a> = (&'a str, &'a Test);

#[derive(Default)]
pub struct Comparison {
    pub weakened: Vec<Weakening>,
    /// Tests whose code changed. Only running their old version tells whether that hides anything.
    pub rewritten: Vec<Weakening>,
}

struct Pairing<'a> {
    old: Vec<Placed<'a>>,
    new: Vec<Placed<'a>>,
    pairs: Vec<(Placed<'a>, Placed<'a>)>,
}

impl<'a> Pairing<'a> {
    fn by<K: Hash + Eq>(&mut self, key: impl Fn(Placed<'a>) -> K) {
        let mut free: HashMap<K, VecDeque<usize>> = HashMap::new();
        self.new
            .iter()
            .enumerate()
            .for_each(|(at, new)| free.entry(key(*new)).or_default().push_back(at));
        let partners = self
            .old
            .iter()
            .map(|old| free.get_mut(&key(*old))?.pop_front())
            .collect();
        self.take(partners);
    }

    /// Tests that share most of their pairs of neighbouring tokens.
    fn by_likeness(&mut self) {
        if self.old.len() * self.new.len() > LIKENESS_LIMIT {
            return;
        }
        let shingles = |(_, test): &Placed<'a>| -> BTreeSet<(&str, &str)> {
            texts(&test.body).zip(texts(&test.body).skip(1)).collect()
        };
        let mut free: Vec<_> = self.new.iter().map(shingles).enumerate().collect();
        let mut partner = |old: &Placed<'a>| {
            let own = shingles(old);
            let likeness = |other: &BTreeSet<_>| {
                200 * own.intersection(other).count() / (own.len() + other.len()).max(1)
            };
            let (best, share) = free
                .iter()
                .map(|(_, other)| likeness(other))
                .enumerate()
                .max_by_key(|(_, share)| *share)?;
            (share >= 50).then(|| free.swap_remove(best).0)
        };
        let partners = self.old.iter().map(&mut partner).collect();
        self.take(partners);
    }

    /// `partners` has, for each old test, the place of its new one.
    fn take(&mut self, partners: Vec<Option<usize>>) {
        let mut new: Vec<_> = self.new.drain(..).map(Some).collect();
        for (old, partner) in std::mem::take(&mut self.old).into_iter().zip(partners) {
            match partner.and_then(|at| new[at].take()) {
                Some(new) => self.pairs.push((old, new)),
                None => self.old.push(old),
            }
        }
        self.new = new.into_iter().flatten().collect();
    }
}

fn code(test: &Test) -> Vec<&str> {
    texts(&test.body).collect()
}

fn repeats(test: &Test) -> usize {
    texts(&test.body)
        .filter(|word| {
            [
                "for",
                "forEach",
                "each",
                "parametrize",
                "ParameterizedTest",
                "case",
            ]
            .contains(word)
        })
        .count()
}

/// A test that is gone may have become a row of `table`.
fn holds_values(table: &Test, gone: &Test) -> bool {
    let mut values = gone.body.iter().filter(|token| token.is_literal).peekable();
    values.peek().is_some()
        && !table.assertions.is_empty()
        && values.all(|value| texts(&table.body).any(|word| word == value.text))
}

/// Several assertions became one, in a loop or over a table with at least their values.
fn became_a_table(old: &Test, new: &Test) -> bool {
    let values = |test: &Test| test.body.iter().filter(|token| token.is_literal).count();
    !new.assertions.is_empty() && repeats(new) > repeats(old) && values(new) >= values(old) / 2
}

pub fn compare<'a>(old: Vec<Placed<'a>>, new: Vec<Placed<'a>>) -> Comparison {
    // An assertion that left one test and appeared in another has only moved.
    let mut balance: HashMap<&str, isize> = HashMap::new();
    for (tests, sign) in [(&old, -1), (&new, 1)] {
        tests
            .iter()
            .flat_map(|(_, test)| &test.assertions)
            .for_each(|text| *balance.entry(text).or_default() += sign);
    }
    let loses = |test: &Test| {
        test.assertions
            .iter()
            .any(|text| balance[text.as_str()] < 0)
    };
    let mut pairing = Pairing {
        old,
        new,
        pairs: Vec::new(),
    };
    pairing.by(|(file, test)| (file, &test.name, code(test)));
    pairing.by(|(file, test)| (file, &test.name));
    pairing.by(|(_, test)| code(test));
    pairing.by(|(file, test)| {
        if test.name.is_empty() {
            file
        } else {
            test.name.rsplit(" › ").next().unwrap_or_default()
        }
    });
    pairing.by_likeness();

    let mut found = Comparison::default();
    let about = |harm, (file, test): Placed, line| {
        Weakening::new(harm, file, line, &test.name, &code(test).join(" "))
    };
    let tables: Vec<Placed> = pairing
        .new
        .iter()
        .chain(
            pairing
                .pairs
                .iter()
                .filter(|(old, new)| code(old.1) != code(new.1))
                .map(|(_, new)| new),
        )
        .copied()
        .filter(|(_, test)| repeats(test) > 0)
        .collect();
    for gone in pairing.old {
        if let Some(table) = tables
            .iter()
            .find(|(file, table)| *file == gone.0 && holds_values(table, gone.1))
        {
            found
                .rewritten
                .push(about(Harm::Rewritten, *table, table.1.line));
            continue;
        }
        let is_lost = if gone.1.assertions.is_empty() {
            !gone.1.name.is_empty()
        } else {
            loses(gone.1)
        };
        let is_helper = gone.1.name.is_empty() && !super::names::has_test_name(gone.0);
        found.weakened.extend(
            (is_lost && !is_helper && gone.1.skips.is_empty())
                .then(|| about(Harm::Removed, gone, gone.1.line)),
        );
    }
    let focused = pairing
        .new
        .iter()
        .filter_map(|added| Some(about(Harm::Focused, *added, *added.1.focuses.last()?)));
    found.weakened.extend(focused);
    for ((_, old), placed @ (_, new)) in pairing.pairs {
        let changed_at = tokens::first_difference(&old.body, &new.body);
        let added =
            |old: &[usize], new: &[usize]| new.last().copied().filter(|_| new.len() > old.len());
        let is_stripped =
            new.assertions.len() < old.assertions.len() && loses(old) && !became_a_table(old, new);
        let harm = added(&old.focuses, &new.focuses)
            .map(|line| (Harm::Focused, line))
            .or(added(&old.skips, &new.skips).map(|line| (Harm::Skipped, line)))
            .or(is_stripped.then(|| (Harm::Stripped, changed_at.unwrap_or(new.line))));
        found
            .weakened
            .extend(harm.map(|(harm, line)| about(harm, placed, line)));
        found.rewritten.extend(
            changed_at
                .filter(|_| harm.is_none())
                .map(|line| about(Harm::Rewritten, placed, line)),
        );
    }
    found
}
