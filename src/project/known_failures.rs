//! The tests that a person lets fail in this project, by name.

use super::location::Project;
use crate::base::Result;
use crate::sys::{Lock, lines};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

const FILE: &str = "known-failures.json";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    tests: BTreeSet<String>,
}

pub fn read(project: &Project) -> Result<BTreeSet<String>> {
    let file = project.state.join("tests").join(FILE);
    let stored = lines::read_single::<Stored>(&file, "list of known failures", VERSION)?;
    Ok(stored.map(|stored| stored.tests).unwrap_or_default())
}

pub fn accept(project: &Project, more: Vec<String>) -> Result<()> {
    let folder = project.state_folder("tests")?;
    let _lock = Lock::wait(&folder.join("lock"))?;
    let mut tests = read(project)?;
    tests.extend(more);
    lines::Appender::create(
        &folder.join(FILE),
        &Stored {
            version: VERSION,
            tests,
        },
    )?;
    Ok(())
}
