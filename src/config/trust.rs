//! Which projects may name programs to start and places to send keys.

use super::asset::Asset;
use super::mcp_files::ServerFile;
use super::places::{Places, no_home};
use crate::base::Result;
use crate::sys::files;
use serde_json::json;
use sha2::{Digest, Sha256};
use std::path::PathBuf;

const RESTRICTED_KEYS: [&str; 7] = [
    "forge",
    "agents",
    "providers",
    "mcp",
    "browser",
    "guard",
    "notify_command",
];

/// The tables of a project's config that need trust.
#[derive(Debug, Clone)]
pub struct Restricted {
    tables: toml::Table,
    /// One file for each project, so that two grants at once cannot lose one.
    record: Option<PathBuf>,
}

impl Restricted {
    /// `None` when there is nothing to trust, or the user trusted exactly these values.
    pub(super) fn untrusted(
        places: &Places,
        config: Option<&Asset>,
        server_files: &[(&str, ServerFile)],
    ) -> Option<Self> {
        // A config that does not parse is reported when its values are read.
        let mut tables: toml::Table = config
            .and_then(|config| config.text.parse().ok())
            .unwrap_or_default();
        tables.retain(|key, _| RESTRICTED_KEYS.contains(&key));
        for (name, file) in server_files {
            tables.insert((*name).to_owned(), format!("{:#}", file.listed).into());
        }
        let project = digest(places.root.as_os_str().as_encoded_bytes());
        let record = places
            .user
            .as_ref()
            .map(|user| user.join("trusted").join(project));
        let restricted = Self { tables, record };
        if restricted.tables.is_empty() || restricted.is_granted() {
            return None;
        }
        Some(restricted)
    }

    /// A record that cannot be read grants nothing.
    fn is_granted(&self) -> bool {
        let Some(record) = &self.record else {
            return false;
        };
        std::fs::read_to_string(record).is_ok_and(|line| line == self.grant_line())
    }

    /// Comments, layout and order do not count as a change.
    fn grant_line(&self) -> String {
        let mut values = json!(self.tables);
        values.sort_all_objects();
        format!("v1 {}\n", digest(values.to_string().as_bytes()))
    }

    pub fn grant(&self) -> Result<()> {
        files::write_atomic(
            self.record.as_ref().ok_or_else(no_home)?,
            self.grant_line().as_bytes(),
        )
    }

    pub fn defines(&self, table: &str, name: &str) -> bool {
        self.tables
            .get(table)
            .is_some_and(|table| table.get(name).is_some())
    }

    pub fn as_toml(&self) -> String {
        self.tables.to_string()
    }
}

fn digest(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}
