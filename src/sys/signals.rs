//! The signals that devdeck itself answers.

use crate::base::{Problem, Result, msg};
use nix::sys::signal::Signal::{SIGSTOP, SIGTSTP};
use nix::sys::signal::{killpg, raise};
use tokio::signal::unix::{Signal, SignalKind, signal};

/// Any of a set of signals.
pub struct Signals(Vec<Signal>);

impl Signals {
    fn listen(kinds: &[SignalKind]) -> Result<Self> {
        let signals = kinds
            .iter()
            .map(|kind| signal(*kind))
            .collect::<std::io::Result<_>>();
        signals
            .map(Self)
            .map_err(|error| Problem::new(msg!("error.signals", error = error)))
    }

    pub fn stop_requests() -> Result<Self> {
        Self::listen(&[
            SignalKind::interrupt(),
            SignalKind::terminate(),
            SignalKind::quit(),
            SignalKind::hangup(),
        ])
    }

    pub fn interrupts() -> Result<Self> {
        Self::listen(&[SignalKind::interrupt()])
    }

    /// Of stop requests: a Ctrl+C that came while another program had the terminal was meant for
    /// that one.
    pub fn forget_interrupts(&mut self) {
        let Some(interrupts) = self.0.first_mut() else {
            return;
        };
        match signal(SignalKind::interrupt()) {
            Ok(fresh) => *interrupts = fresh,
            Err(error) => tracing::warn!(%error, "cannot forget earlier interrupts"),
        }
    }

    /// Heard so that the terminal can be put back before the process stops.
    pub fn suspend_requests() -> Result<Self> {
        Self::listen(&[SignalKind::from_raw(SIGTSTP as i32)])
    }

    pub fn resizes() -> Result<Self> {
        Self::listen(&[SignalKind::window_change()])
    }

    pub async fn next(&mut self) {
        futures::future::select_all(self.0.iter_mut().map(|signal| Box::pin(signal.recv()))).await;
    }
}

/// Asks the whole job to stop, as the terminal does for Ctrl+Z. Under `cargo run` or a wrapper
/// script, the shell takes over only once they have stopped too.
pub fn request_suspend() {
    if let Err(error) = killpg(nix::unistd::getpgrp(), SIGTSTP) {
        tracing::warn!(%error, "cannot suspend the job, so it goes on");
    }
}

/// Returns when the shell continues the process.
pub fn suspend() {
    if let Err(error) = raise(SIGSTOP) {
        tracing::warn!(%error, "cannot suspend the process, so it goes on");
    }
}
