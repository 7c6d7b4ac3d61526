//! The diagnostic log, which is off unless `DEVDECK_LOG` names a level or a file.

use super::output;
use crate::base::{Problem, Result, t, text};
use crate::guard::secrets::masked;
use crate::project::{Project, Workspace};
use crate::sys::{Secrets, process};
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

const VARIABLE: &str = "DEVDECK_LOG";
const USUAL_FILE: &str = "devdeck.log";

enum Wanted {
    Nothing,
    /// In the usual file.
    Level(Level),
    File(PathBuf),
}

impl Wanted {
    fn parse(value: &OsStr) -> Self {
        match value.to_string_lossy().trim().to_lowercase().as_str() {
            "" | "0" | "off" | "false" | "no" => Self::Nothing,
            "1" | "on" | "true" | "yes" | "debug" | "trace" => Self::Level(Level::DEBUG),
            "info" => Self::Level(Level::INFO),
            "warn" => Self::Level(Level::WARN),
            "error" => Self::Level(Level::ERROR),
            _ => Self::File(value.into()),
        }
    }
}

/// Each event comes in one write, and goes out as one line. The built-in agent appends to the
/// same file, so a line names its process.
struct MaskedFile(File);

impl Write for MaskedFile {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let without_keys = Secrets::all_seen().hide(String::from_utf8_lossy(event).into_owned());
        let line = text::one_line(masked(&without_keys).trim_end());
        self.0
            .write_all(format!("[{}] {line}\n", std::process::id()).as_bytes())?;
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// A log that cannot be opened is reported, and stops nothing.
pub fn start() {
    let Some(value) = std::env::var_os(VARIABLE) else {
        return;
    };
    if let Err(problem) = open(Wanted::parse(&value)) {
        output::warning(&problem);
    }
}

fn open(wanted: Wanted) -> Result<()> {
    let project = || Ok::<_, Problem>(Project::of_child(Project::here()?.root()));
    let (project, path, level) = match wanted {
        Wanted::Nothing => return Ok(()),
        Wanted::Level(level) => {
            let project = project()?;
            let path = project.state_folder("")?.join(USUAL_FILE);
            output::progress(&t!("cli.logging", path = path.display()));
            (project, path, level)
        }
        Wanted::File(path) => {
            // From the project's root, since children start in other folders and write there too.
            let project = project()?;
            let path = project.places.root.join(path);
            (project, path, Level::DEBUG)
        }
    };
    // Reading the keys makes them known. A config that does not load gives none to anybody.
    if let Ok(workspace) = Workspace::open(&project) {
        workspace.settings.secrets();
    }
    let lines =
        tracing_subscriber::fmt::layer().with_writer(Mutex::new(MaskedFile(append_to(&path)?)));
    // Libraries log whole requests, with their headers.
    let only_ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    tracing_subscriber::registry()
        .with(lines)
        .with(only_ours)
        .init();
    process::note_log(&path);
    let command = std::env::args_os().nth(1).unwrap_or_default();
    tracing::info!(version = env!("CARGO_PKG_VERSION"), command = %command.display(), "started");
    Ok(())
}

fn append_to(path: &Path) -> Result<File> {
    let file = File::options()
        .create(true)
        .append(true)
        .mode(0o600)
        .open(path);
    file.map_err(|error| Problem::io("io.write", path, &error))
}
