//! How the tests met each mutant, when enough have been tried, and what that says of the tests.

use super::findings::{Line, Mutation, Suspect};
use super::mutants::Mutant;
use crate::base::msg;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fate {
    /// A test of the change found a wrong value.
    Caught,
    /// A test crashed or hung, as it would with no assertion at all.
    Crashed,
    /// The change brings tests, and only others failed.
    CaughtByOldTest,
    Survived,
}

#[derive(Debug, Clone, Default)]
pub struct Tally(Vec<(Mutant, Fate)>);

impl Tally {
    pub fn add(&mut self, mutant: Mutant, fate: Fate) {
        self.0.push((mutant, fate));
    }

    pub fn tried(&self) -> usize {
        self.0.len()
    }

    fn count(&self, wanted: Fate) -> usize {
        self.0.iter().filter(|(_, fate)| *fate == wanted).count()
    }

    /// Whether so many more were caught than have survived.
    pub fn leads_by(&self, lead: usize) -> bool {
        self.count(Fate::Caught) >= self.count(Fate::Survived) + lead
    }

    fn survivors(&self) -> impl Iterator<Item = &Mutant> {
        let survived = self.0.iter().filter(|(_, fate)| *fate == Fate::Survived);
        survived.map(|(mutant, _)| mutant)
    }

    pub fn mutation(&self) -> Mutation {
        Mutation {
            tried: self.tried(),
            killed: self.tried() - self.count(Fate::Survived),
            survived: self
                .survivors()
                .map(|mutant| mutant.survivor.clone())
                .collect(),
        }
    }

    /// With none noticed the gate blocks, and says it all.
    pub fn suspect(&self) -> Option<Suspect> {
        let survived = self.count(Fate::Survived);
        let noticed = self.tried() - survived;
        let place = |mutant: &Mutant| -> Line { mutant.survivor.at.clone() };
        let first = self.survivors().next().map(place);
        let (at, key) = if noticed == 0 {
            return None;
        } else if let Some(mutant) = self.survivors().find(|mutant| mutant.is_wrong_result) {
            (place(mutant), "suspect.any_result")
        } else if self.count(Fate::CaughtByOldTest) == noticed && self.tried() > 1 {
            (place(&self.0.first()?.0), "suspect.only_old_tests")
        } else if self.count(Fate::Crashed) == noticed {
            (first?, "suspect.only_crashes")
        } else if survived > noticed {
            (first?, "suspect.most_survive")
        } else {
            return None;
        };
        Some(Suspect::new(at, msg!(key)))
    }
}
