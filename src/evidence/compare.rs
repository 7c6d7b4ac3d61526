//! Pairing the tests of two trees, and saying which were weakened.

use super::names::has_test_name;
use super::suite::Test;
use super::tokens::{self, texts};
use super::weakening::{Harm, Weakening};
use std::collections::{BTreeSet, HashMap, VecDeque};
use std::hash::Hash;

/// Past this many pairs, tests that changed both name and body are not searched for.
const LIKENESS_LIMIT: usize = 250_000;

/// A test, and the file that it is in.
#[derive(Clone, Copy)]
pub struct Placed<'a> {
    pub file: &'a str,
    pub test: &'a Test,
}

impl<'a> Placed<'a> {
    fn harmed(self, harm: Harm, line: usize) -> Weakening {
        let now = code(self.test).join(" ");
        Weakening::new(harm, self.file, line, &self.test.name, &now)
    }

    /// Without its groups. A script that is one test goes by its file.
    fn short_name(self) -> &'a str {
        if self.test.name.is_empty() {
            return self.file;
        }
        self.test.name.rsplit(" › ").next().unwrap_or_default()
    }
}

/// A test's pairs of neighbouring tokens.
type Shingles<'a> = BTreeSet<(&'a str, &'a str)>;

fn shingles(test: &Test) -> Shingles<'_> {
    texts(&test.body).zip(texts(&test.body).skip(1)).collect()
}

fn percent_shared(one: &Shingles, other: &Shingles) -> usize {
    200 * one.intersection(other).count() / (one.len() + other.len()).max(1)
}

#[derive(Default)]
pub struct Comparison {
    pub weakened: Vec<Weakening>,
    /// Tests whose code changed. Only running their old version tells whether that hides anything.
    pub rewritten: Vec<Weakening>,
    pub moved: Vec<Moved>,
}

/// A test that goes on in another file or under another name. Each is a file and a name.
pub struct Moved {
    pub from: (String, String),
    pub to: (String, String),
}

/// `old` and `new` hold the tests that have no partner yet.
struct Pairing<'a> {
    old: Vec<Placed<'a>>,
    new: Vec<Placed<'a>>,
    pairs: Vec<(Placed<'a>, Placed<'a>)>,
}

impl<'a> Pairing<'a> {
    /// From the surest sign that two tests are the same one to the weakest.
    fn of(old: Vec<Placed<'a>>, new: Vec<Placed<'a>>) -> Self {
        let mut pairing = Self {
            old,
            new,
            pairs: Vec::new(),
        };
        pairing.by(|Placed { file, test }| (file, &test.name, code(test)));
        pairing.by(|Placed { file, test }| (file, &test.name));
        pairing.by(|placed| code(placed.test));
        pairing.by(Placed::short_name);
        pairing.by_likeness();
        pairing.by_longer_name();
        pairing
    }

    /// The new and changed tests that run over a list of cases.
    fn tables(&self) -> Vec<Placed<'a>> {
        let mut tables = self.new.clone();
        for (old, new) in &self.pairs {
            if code(old.test) != code(new.test) {
                tables.push(*new);
            }
        }
        tables.retain(|placed| repeats(placed.test) > 0);
        tables
    }
    fn by<K: Hash + Eq>(&mut self, key: impl Fn(Placed<'a>) -> K) {
        let mut free: HashMap<K, VecDeque<usize>> = HashMap::new();
        for (at, new) in self.new.iter().enumerate() {
            free.entry(key(*new)).or_default().push_back(at);
        }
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
        let mut free: Vec<_> = self
            .new
            .iter()
            .map(|new| shingles(new.test))
            .enumerate()
            .collect();
        let mut partners = Vec::new();
        for old in &self.old {
            let wanted = shingles(old.test);
            let shares = free.iter().map(|(_, new)| percent_shared(&wanted, new));
            let partner = match shares.enumerate().max_by_key(|(_, share)| *share) {
                Some((best, 50..)) => Some(free.swap_remove(best).0),
                _ => None,
            };
            partners.push(partner);
        }
        self.take(partners);
    }

    /// A test that was written anew in its file, under a name that says more or less, and that
    /// asserts no less.
    fn by_longer_name(&mut self) {
        if self.old.len() * self.new.len() > LIKENESS_LIMIT {
            return;
        }
        let is_successor = |old: Placed, new: Placed| {
            let [was, is] = [old, new].map(Placed::short_name);
            old.file == new.file
                && (is.starts_with(was) || was.starts_with(is))
                && new.test.assertions.len() >= old.test.assertions.len()
        };
        let partner = |old: &Placed| self.new.iter().position(|new| is_successor(*old, *new));
        let partners = self.old.iter().map(partner).collect();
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
    const LOOPS: [&str; 6] = [
        "for",
        "forEach",
        "each",
        "parametrize",
        "ParameterizedTest",
        "case",
    ];
    texts(&test.body)
        .filter(|word| LOOPS.contains(word))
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

/// How many more times each assertion is made than before. One that left a test and appeared in
/// another has only moved.
struct Balance<'a>(HashMap<&'a str, isize>);

impl<'a> Balance<'a> {
    fn of(old: &[Placed<'a>], new: &[Placed<'a>]) -> Self {
        let mut balance: HashMap<&str, isize> = HashMap::new();
        for (tests, sign) in [(old, -1), (new, 1)] {
            for text in tests.iter().flat_map(|placed| &placed.test.assertions) {
                *balance.entry(text).or_default() += sign;
            }
        }
        Self(balance)
    }

    fn lost_any_of(&self, test: &Test) -> bool {
        test.assertions.iter().any(|text| self.0[text.as_str()] < 0)
    }
}

/// Whether anything was proved by a test that is gone, and is not proved now.
fn is_missed(Placed { file, test }: Placed, balance: &Balance) -> bool {
    let is_helper = test.name.is_empty() && !has_test_name(file);
    if is_helper || !test.skips.is_empty() {
        return false;
    }
    if test.assertions.is_empty() {
        return !test.name.is_empty();
    }
    balance.lost_any_of(test)
}

/// The line of the last of the `new` marks, if they are more than the `old`.
fn added_mark(old: &[usize], new: &[usize]) -> Option<usize> {
    new.get(old.len()..)?.last().copied()
}

impl Comparison {
    fn add_move(&mut self, old: Placed, new: Placed) {
        let [from, to] =
            [old, new].map(|placed| (placed.file.to_owned(), placed.test.name.clone()));
        if from != to {
            self.moved.push(Moved { from, to });
        }
    }
    fn add_pair(&mut self, old: &Test, placed: Placed, balance: &Balance) {
        let new = placed.test;
        let changed_at = tokens::first_difference(&old.body, &new.body);
        let is_stripped = new.assertions.len() < old.assertions.len()
            && balance.lost_any_of(old)
            && !became_a_table(old, new);
        if let Some(line) = added_mark(&old.focuses, &new.focuses) {
            self.weakened.push(placed.harmed(Harm::Focused, line));
        } else if let Some(line) = added_mark(&old.skips, &new.skips) {
            self.weakened.push(placed.harmed(Harm::Skipped, line));
        } else if is_stripped {
            let line = changed_at.unwrap_or(new.line);
            self.weakened.push(placed.harmed(Harm::Stripped, line));
        } else if let Some(line) = changed_at {
            self.rewritten.push(placed.harmed(Harm::Rewritten, line));
        }
    }
}

pub fn compare<'a>(old: Vec<Placed<'a>>, new: Vec<Placed<'a>>) -> Comparison {
    let balance = Balance::of(&old, &new);
    let pairing = Pairing::of(old, new);
    let tables = pairing.tables();
    let mut found = Comparison::default();
    for gone in pairing.old {
        let absorbed =
            |table: &&Placed| table.file == gone.file && holds_values(table.test, gone.test);
        if let Some(table) = tables.iter().find(absorbed) {
            found.add_move(gone, *table);
            found
                .rewritten
                .push(table.harmed(Harm::Rewritten, table.test.line));
        } else if is_missed(gone, &balance) {
            found
                .weakened
                .push(gone.harmed(Harm::Removed, gone.test.line));
        }
    }
    for added in pairing.new {
        if let Some(line) = added.test.focuses.last() {
            found.weakened.push(added.harmed(Harm::Focused, *line));
        }
    }
    for (old, new) in pairing.pairs {
        found.add_move(old, new);
        found.add_pair(old.test, new, &balance);
    }
    found
}
