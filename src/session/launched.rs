//! What a wizard, a resume or a setup leads to.

use crate::runner::Driver;

pub enum Launched {
    Run(Box<Driver>),
    Chat(String),
    Demo,
    Nothing,
}
