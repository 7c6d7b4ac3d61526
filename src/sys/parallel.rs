//! Spreading work on a long list over the machine's cores.

use std::{panic, thread};

/// `work` for a part of the items on each core, in the items' order.
pub fn share_among_cores<'a, T: Sync, U: Send>(
    items: &'a [T],
    work: impl Fn(&'a [T]) -> U + Sync,
) -> Vec<U> {
    const FEWEST: usize = 256;
    if items.len() <= FEWEST {
        return vec![work(items)];
    }
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let share = items.len().div_ceil(cores).max(FEWEST);
    thread::scope(|scope| {
        let threads: Vec<_> = items
            .chunks(share)
            .map(|part| scope.spawn(|| work(part)))
            .collect();
        let mut results = Vec::new();
        for thread in threads {
            match thread.join() {
                Ok(result) => results.push(result),
                Err(payload) => panic::resume_unwind(payload),
            }
        }
        results
    })
}

pub fn map_on_all_cores<'a, T: Sync, U: Send>(
    items: &'a [T],
    work: impl Fn(&'a T) -> U + Sync,
) -> Vec<U> {
    share_among_cores(items, |part| part.iter().map(&work).collect::<Vec<_>>())
        .into_iter()
        .flatten()
        .collect()
}
