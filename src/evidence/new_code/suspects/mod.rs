//! Code that may pass its tests without doing its job. These are signs for a reviewer, not verdicts.
//!
//! `weak_tests` and `tautologies` look at the change's tests, and the others at its source. `reading` and `values`
//! have what they share.

mod answers;
mod equality;
mod idle;
mod reading;
mod special_cases;
mod state;
mod stubs;
mod surroundings;
mod swallowing;
mod switches;
mod tautologies;
mod unread;
mod values;
mod weak_tests;

pub use weak_tests::alters_old_tests;

use super::findings::Suspect;
use super::outline::Outline;
use super::statements::ChangedFile;
use crate::base::msg;
use crate::evidence::tokens::Token;

pub fn find(
    sources: &[ChangedFile],
    tests: &[ChangedFile],
    other_tests: &[Vec<Token>],
) -> Vec<Suspect> {
    let values = values::TestValues::of(sources, tests, other_tests);
    let outlines: Vec<Outline> = sources.iter().map(Outline::of).collect();
    let uses = unread::Uses::of(&outlines);
    let mut found = Vec::new();
    let suspect =
        |file: &ChangedFile, (line, key): reading::Sign| Suspect::new(file.at(line), msg!(key));
    for outline in &outlines {
        let file = outline.file;
        let lines = reading::new_source_lines(file);
        let own_values = answers::find(file, &lines, &values);
        if own_values.is_empty() {
            found.extend(special_cases::find(outline, &values));
        }
        let state = state::find(outline);
        let keeps_state = !state.is_empty();
        let signs = [
            stubs::find(file, &lines),
            state,
            equality::find(outline),
            own_values,
            idle::find(file, sources),
            unread::find(outline, &uses),
            tautologies::find(outline),
        ];
        found.extend(signs.into_iter().flatten().map(|sign| suspect(file, sign)));
        found.extend(swallowing::find(file, &lines));
        let looks = surroundings::find(file, &lines);
        if looks.is_empty() && !keeps_state {
            found.extend(switches::find(outline));
        }
        found.extend(looks);
    }
    for file in tests {
        let outline = Outline::of(file);
        let signs = [equality::find(&outline), tautologies::find(&outline)];
        found.extend(signs.into_iter().flatten().map(|sign| suspect(file, sign)));
    }
    found.extend(weak_tests::find(sources, tests));
    // Of several on one line, the one is kept that no request excuses.
    found.sort_by_cached_key(|it| (it.at.file.clone(), it.at.line, it.unless_asked.len()));
    found.dedup_by(|one, other| one.at == other.at);
    found
}
