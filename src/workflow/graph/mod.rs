//! A run whose children are runs: tasks that land on one branch, or a race. Its journal says how
//! each child stands, and [`next`] decides what to do about that.

mod children;
mod moves;
mod node;
pub mod race;

pub use children::{Account, Child, Children, GraphEvent, Stage, Standing};
pub use moves::{Move, RETURNS, ending, has_enough, next};
pub use node::{Graph, Node, Parent, Race, Rebase, levels};
