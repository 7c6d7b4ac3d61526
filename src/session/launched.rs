//! What a wizard, a resume or a setup leads to.

use crate::host::{Follower, launch};

pub enum Launched {
    Run(Box<Follower>),
    Chat(String),
    Demo,
    Nothing,
}

impl From<launch::Launched> for Launched {
    fn from(host: launch::Launched) -> Self {
        Self::Run(Box::new(host.into()))
    }
}
