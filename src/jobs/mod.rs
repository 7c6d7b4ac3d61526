//! Work that needs no screen and is no run: committing, a review by the agent, cleaning up,
//! statistics and validating. The app and the command line both use it.

pub mod clean;
pub mod commit;
pub mod review;
pub mod stats;
pub mod validate;
