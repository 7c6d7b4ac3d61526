//! The two lines at the bottom of the app, and the figures that they show.

mod gauges;
mod lines;

pub use gauges::{Focus, Gauge, Gauges};
pub use lines::{Hud, Place};
