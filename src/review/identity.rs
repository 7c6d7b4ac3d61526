//! Giving a finding the id that it had in an earlier round.

use super::Finding;

/// How alike two titles must be. Mistaking a new finding for a dismissed one would hide it, so that takes more.
const SAME: f64 = 0.6;
const SAME_AS_DISMISSED: f64 = 0.9;

fn likeness(new: &Finding, old: &Finding) -> f64 {
    let titles = strsim::sorensen_dice(&new.title.to_lowercase(), &old.title.to_lowercase());
    match new.file == old.file {
        true if new.id == old.id => 1.0 + titles,
        true => titles,
        false => 0.0,
    }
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
    let pairs = findings.iter().enumerate().flat_map(|(at, new)| {
        known
            .iter()
            .map(move |old| (likeness(new, old), at, &old.id))
    });
    let mut pairs: Vec<_> = pairs.filter(|(likeness, ..)| *likeness >= SAME).collect();
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut ids, mut taken) = (
        vec![None; findings.len()],
        std::collections::BTreeSet::new(),
    );
    for (_, at, id) in pairs {
        if ids[at].is_none() && taken.insert(id) {
            ids[at] = Some(id.clone());
        }
    }
    findings
        .iter_mut()
        .zip(ids)
        .for_each(|(finding, id)| finding.id = id.unwrap_or_else(&mut new_id));
}
