//! What the user has allowed for good in one project. It is kept with their own config, where a
//! repository cannot bring it.

use crate::base::{Problem, Result, msg};
use crate::config::Places;
use crate::sys::{Lock, files, lines};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::PathBuf;

const VERSION: u32 = 1;

#[derive(Debug, Clone)]
pub struct Rules {
    file: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    rules: BTreeSet<String>,
}

impl Rules {
    pub fn of(places: &Places) -> Self {
        Self {
            file: places.user.as_ref().map(|folder| {
                folder
                    .join("permissions")
                    .join(format!("{}.json", places.tag()))
            }),
        }
    }

    pub fn load(&self) -> Result<BTreeSet<String>> {
        let mut rules = BTreeSet::new();
        if let Some(file) = &self.file
            && file.exists()
        {
            lines::read(file, "list of permissions", VERSION, |stored: Stored| {
                rules = stored.rules;
            })?;
        }
        Ok(rules)
    }

    pub fn change(&self, change: impl FnOnce(&mut BTreeSet<String>)) -> Result<()> {
        let file = self
            .file
            .as_ref()
            .ok_or_else(|| Problem::new(msg!("error.no_home")).hint(msg!("hint.set_home")))?;
        if let Some(folder) = file.parent() {
            files::create_dir(folder)?;
        }
        let _lock = Lock::wait(&file.with_extension("lock"))?;
        let mut rules = self.load()?;
        change(&mut rules);
        lines::Appender::create(
            file,
            &Stored {
                version: VERSION,
                rules,
            },
        )?;
        Ok(())
    }
}
