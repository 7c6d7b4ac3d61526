//! Giving a finding the id that it had in an earlier round.

use super::Finding;
use std::collections::BTreeSet;

/// How alike two titles must be. Mistaking a new finding for a dismissed one would hide it, so that
/// takes more.
const SAME: f64 = 0.6;
const SAME_AS_DISMISSED: f64 = 0.9;

/// The same id outranks any likeness of titles.
fn likeness(new: &Finding, old: &Finding) -> f64 {
    if new.file != old.file {
        return 0.0;
    }
    let titles = strsim::sorensen_dice(&new.title.to_lowercase(), &old.title.to_lowercase());
    if new.id == old.id {
        1.0 + titles
    } else {
        titles
    }
}

/// A new finding, by its place in the list, and an id that it may have had.
struct Candidate<'a> {
    at: usize,
    id: &'a str,
    likeness: f64,
}

/// Drops those that were dismissed. `new_id` names one that is not among `known`.
pub fn identify(
    findings: &mut Vec<Finding>,
    known: &[&Finding],
    dismissed: &[&Finding],
    mut new_id: impl FnMut() -> String,
) {
    findings.retain(|new| {
        dismissed
            .iter()
            .all(|old| likeness(new, old) < SAME_AS_DISMISSED)
    });
    let mut candidates = Vec::new();
    for (at, new) in findings.iter().enumerate() {
        for old in known {
            let likeness = likeness(new, old);
            if likeness >= SAME {
                candidates.push(Candidate {
                    at,
                    id: &old.id,
                    likeness,
                });
            }
        }
    }
    candidates.sort_by(|a, b| b.likeness.total_cmp(&a.likeness));
    let mut ids = vec![None; findings.len()];
    let mut taken = BTreeSet::new();
    for Candidate { at, id, .. } in candidates {
        if ids[at].is_none() && taken.insert(id) {
            ids[at] = Some(id.to_owned());
        }
    }
    for (finding, id) in findings.iter_mut().zip(ids) {
        finding.id = id.unwrap_or_else(&mut new_id);
    }
}
