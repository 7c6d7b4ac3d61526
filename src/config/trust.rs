//! Which projects may name programs to start and places to send keys.

use super::Places;
use super::assets::Asset;
use crate::problem::{Problem, Result};
use crate::sys::files;
use sha2::{Digest, Sha256};
use std::path::PathBuf;

const RESTRICTED_TABLES: [&str; 5] = ["agents", "providers", "mcp", "browser", "guard"];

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
        servers: Option<&Asset>,
    ) -> Option<Self> {
        // A config that does not parse is reported when its values are read.
        let mut tables: toml::Table = config
            .and_then(|config| config.text.parse().ok())
            .unwrap_or_default();
        tables.retain(|key, _| RESTRICTED_TABLES.contains(&key));
        let servers =
            servers.and_then(|file| serde_json::from_str::<serde_json::Value>(&file.text).ok());
        tables.extend(servers.map(|mut json| {
            (
                super::mcp::PROJECT_FILE.to_owned(),
                format!("{:#}", json["mcpServers"].take()).into(),
            )
        }));
        let project = digest(places.root.as_os_str().as_encoded_bytes());
        let record = places
            .user
            .as_ref()
            .map(|user| user.join("trusted").join(project));
        let restricted = Self { tables, record };
        let recorded = restricted
            .record
            .as_ref()
            .and_then(|path| std::fs::read_to_string(path).ok());
        let trusted = restricted.tables.is_empty() || recorded == Some(restricted.grant_line());
        (!trusted).then_some(restricted)
    }

    /// Comments, layout and order do not count as a change.
    fn grant_line(&self) -> String {
        let mut values = serde_json::to_value(&self.tables).unwrap_or_default();
        values.sort_all_objects();
        format!("v1 {}\n", digest(values.to_string().as_bytes()))
    }

    pub fn grant(&self) -> Result<()> {
        files::write_atomic(
            self.record.as_ref().ok_or_else(super::homeless)?,
            self.grant_line().as_bytes(),
        )
    }

    pub fn defines(&self, table: &str, name: &str) -> bool {
        self.tables
            .get(table)
            .is_some_and(|table| table.get(name).is_some())
    }

    pub(super) fn refusal(&self, noun: &str, name: &str) -> Problem {
        Problem::new(format!(
            "the {noun} `{name}` comes from this project's config, which you have not trusted"
        ))
        .hint("read .devdeck/config.toml, then run `devdeck trust`")
    }

    pub fn as_toml(&self) -> String {
        self.tables.to_string()
    }
}

fn digest(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}
