//! Reports as files, each named by its digest. A journal holds that, and the counts.

use crate::base::{Problem, Result, msg};
use crate::evidence::results::Report;
use crate::sys::lines;
use crate::workflow::GateResult;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::path::PathBuf;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored<R> {
    version: u32,
    report: R,
}

pub struct Reports {
    pub folder: PathBuf,
}

impl Reports {
    fn file(&self, digest: &str) -> PathBuf {
        self.folder.join(format!("{digest}.json"))
    }

    /// Gives its digest.
    pub(super) fn save(&self, report: &impl Serialize) -> Result<String> {
        let json = serde_json::to_vec(report)
            .map_err(|error| Problem::io("io.write", &self.folder, &error.into()))?;
        let digest = format!("{:.16x}", Sha256::digest(json));
        if !self.file(&digest).exists() {
            lines::Appender::create(
                &self.file(&digest),
                &Stored {
                    version: VERSION,
                    report,
                },
            )?;
        }
        Ok(digest)
    }

    /// `None` for a result that rests on an exit code, and for none at all.
    pub fn of(&self, result: Option<&GateResult>) -> Result<Option<Report>> {
        let Some(summary) = result.and_then(|result| result.tests.as_ref()) else {
            return Ok(None);
        };
        self.load(&summary.report).map(Some)
    }

    pub(super) fn load<R: DeserializeOwned + Send>(&self, digest: &str) -> Result<R> {
        let file = self.file(digest);
        match lines::read_single::<Stored<R>>(&file, "test report", VERSION)? {
            Some(stored) => Ok(stored.report),
            None => Err(
                Problem::new(msg!("tests.report_gone", file = file.display()))
                    .hint(msg!("hint.new_run")),
            ),
        }
    }
}
