//! Everything that depends on the operating system: child processes, files and locks.

pub mod desktop;
mod doorbell;
mod family;
pub mod files;
pub mod keyboard;
pub mod lines;
mod lock;
pub mod process;
pub mod sandbox;
mod secrets;
pub mod signals;
pub mod socket;
pub mod supervisor;

pub use doorbell::Doorbell;
pub use family::{end_leftovers, is_running};
pub use lock::Lock;
pub use secrets::Secrets;

/// Milliseconds since the Unix epoch.
pub fn now() -> u64 {
    u64::try_from(jiff::Timestamp::now().as_millisecond()).unwrap_or(0)
}

/// A moment from [`now`] in the local time zone.
pub fn local_time(millis: u64, format: &str) -> String {
    let moment = i64::try_from(millis)
        .ok()
        .and_then(|ms| jiff::Timestamp::from_millisecond(ms).ok());
    moment
        .unwrap_or_default()
        .to_zoned(jiff::tz::TimeZone::system())
        .strftime(format)
        .to_string()
}

/// `work` for a part of the items on each core, in the items' order.
pub fn share_among_cores<'a, T: Sync, U: Send>(
    items: &'a [T],
    work: impl Fn(&'a [T]) -> U + Sync,
) -> Vec<U> {
    const FEWEST: usize = 256;
    if items.len() <= FEWEST {
        return vec![work(items)];
    }
    let share = items
        .len()
        .div_ceil(std::thread::available_parallelism().map_or(1, usize::from))
        .max(FEWEST);
    std::thread::scope(|scope| {
        let threads: Vec<_> = items
            .chunks(share)
            .map(|part| scope.spawn(|| work(part)))
            .collect();
        threads
            .into_iter()
            .map(|thread| {
                thread
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
            .collect()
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
