//! Locking a mutex.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A task that panicked must not take down the ones that still have children to end.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
