//! A folder that lasts for one run of the test command. It holds `assets/hooks`, which the
//! environment makes the runners load, what they are asked to do, and the report that they write.

use super::place::Place;
use crate::base::{Problem, Result};
use crate::evidence::results::TestResult;
use crate::sys::process::Launch;
use include_dir::{Dir, include_dir};
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::SystemTime;
use tempfile::TempDir;

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/assets/hooks");
const SHIM: &str = "shim.sh";
const SHIMMED: [&str; 5] = ["node", "go", "cargo", "poetry", "uv"];
/// Of the report, at one time.
const READ_LIMIT: u64 = 4 * 1024 * 1024;

/// What the hooks are asked to do.
#[derive(Clone, Copy)]
pub(super) struct Asked<'a> {
    /// Run these tests. A runner may run more, and with none it runs all.
    pub only: &'a [TestResult],
    /// Maven can be made to go on after failed tests, but not to say that it did. So it is only
    /// where its reports are known to be found.
    pub maven_goes_on: bool,
    /// The work's files, of which no other copy may be run.
    pub changed: &'a BTreeSet<String>,
}

pub(super) struct Hooks {
    folder: TempDir,
    report: File,
    unfinished_line: Vec<u8>,
    /// By the clock that files get their times from.
    pub made_at: SystemTime,
}

impl Hooks {
    /// Changes `launch` so that it loads them.
    pub fn install(place: &Place, launch: &mut Launch, asked: Asked) -> Result<Self> {
        let hooks = Self::create(place, launch, asked)
            .map_err(|error| Problem::io("io.write", &std::env::temp_dir(), &error))?;
        hooks.point_at(launch, asked);
        Ok(hooks)
    }

    fn create(place: &Place, launch: &Launch, asked: Asked) -> io::Result<Self> {
        let temporary = tempfile::Builder::new().prefix("devdeck-").tempdir()?;
        let folder = temporary.path();
        fs::create_dir(folder.join("bin"))?;
        for file in FILES.files() {
            fs::write(folder.join(file.path()), file.contents())?;
        }
        // Vitest 3.2 on Vite 6 loads no reporter from outside the project, except from such a folder.
        fs::create_dir(folder.join("node_modules"))?;
        let reporter = "module.exports = require(\"../vitest.cjs\");\n";
        fs::write(folder.join("node_modules/devdeck-vitest.cjs"), reporter)?;
        fs::set_permissions(folder.join(SHIM), fs::Permissions::from_mode(0o755))?;
        for program in SHIMMED {
            let real = Launch {
                command: vec![program.to_owned()],
                ..launch.clone()
            };
            if real.locate().is_some() {
                fs::hard_link(folder.join(SHIM), folder.join("bin").join(program))?;
            }
        }
        for (name, lines) in requests(place, asked) {
            let text: String = lines.iter().map(|line| format!("{line}\n")).collect();
            fs::write(folder.join(name), text)?;
        }
        File::create(folder.join("report"))?;
        let report = File::open(folder.join("report"))?;
        Ok(Self {
            made_at: report.metadata()?.modified()?,
            report,
            folder: temporary,
            unfinished_line: Vec::new(),
        })
    }

    fn point_at(&self, launch: &mut Launch, asked: Asked) {
        let folder = self.folder.path().display();
        put_first(launch, "PATH", &format!("{folder}/bin"), ":");
        put_first(launch, "PYTHONPATH", &folder.to_string(), ":");
        put_first(
            launch,
            "NODE_OPTIONS",
            &format!("--require \"{folder}/preload.cjs\""),
            " ",
        );
        put_first(launch, "GRADLE_OPTS", "-Dorg.gradle.continue=true", " ");
        if asked.maven_goes_on {
            put_first(
                launch,
                "MAVEN_OPTS",
                "-Dmaven.test.failure.ignore=true",
                " ",
            );
        }
        // A result from their caches would name no test.
        for name in ["TURBO_FORCE", "NX_SKIP_NX_CACHE"] {
            launch.env.insert(name.into(), "true".into());
        }
        // Turborepo would store a failure that our hooks have forgiven as a success.
        for (name, value) in [
            ("TURBO_CACHE_DIR", format!("{folder}/turbo")),
            ("TURBO_REMOTE_CACHE_READ_ONLY", "true".to_owned()),
        ] {
            launch.env.insert(name.into(), value);
        }
        // devdeck itself may be running under a test.
        launch.unset.push("DEVDECK_IN_TESTS".into());
        // `PYTHONPATH=src pytest` would put ours aside.
        launch
            .env
            .insert("DEVDECK_HOOKS".into(), folder.to_string());
        if let Some(script) = launch.command.last_mut() {
            let keep_ours = |word: &str| match word.strip_prefix("PYTHONPATH=") {
                Some(theirs) => format!("PYTHONPATH=\"$DEVDECK_HOOKS\":{theirs}"),
                None => word.to_owned(),
            };
            *script = script
                .split(' ')
                .map(keep_ours)
                .collect::<Vec<_>>()
                .join(" ");
        }
    }

    /// Some of the whole lines that were written since the last call. `None` if nothing was.
    pub fn new_lines(&mut self) -> io::Result<Option<String>> {
        if (&self.report)
            .take(READ_LIMIT)
            .read_to_end(&mut self.unfinished_line)?
            == 0
        {
            return Ok(None);
        }
        let Some(end) = self.unfinished_line.iter().rposition(|byte| *byte == b'\n') else {
            // No hook writes so long a line.
            if self.unfinished_line.len() as u64 > READ_LIMIT {
                return Err(io::ErrorKind::InvalidData.into());
            }
            return Ok(Some(String::new()));
        };
        let lines: Vec<u8> = self.unfinished_line.drain(..=end).collect();
        Ok(Some(String::from_utf8_lossy(&lines).into_owned()))
    }
}

fn put_first(launch: &mut Launch, name: &str, ours: &str, separator: &str) {
    let value = match launch.variable(name) {
        Some(theirs) => format!("{ours}{separator}{theirs}"),
        None => ours.to_owned(),
    };
    launch.env.insert(name.to_owned(), value);
}

/// Each file that the hooks read, with its lines.
fn requests(place: &Place, asked: Asked) -> Vec<(&'static str, Vec<String>)> {
    let mut go = vec!["-json".to_owned()];
    let mut rust = Vec::new();
    if !asked.only.is_empty() {
        let outermost = asked
            .only
            .iter()
            .filter_map(|test| test.name.split('/').next());
        let outermost: Vec<&str> = outermost.collect::<BTreeSet<_>>().into_iter().collect();
        go.extend([
            "-count=1".to_owned(),
            format!("-run=^({})$", outermost.join("|")),
        ]);
        // A documentation test's name has spaces, and has lost its line.
        if asked.only.iter().all(|test| !test.file.ends_with("(docs)")) {
            rust.push("--exact".to_owned());
            rust.extend(asked.only.iter().map(|test| test.name.clone()));
        }
    }
    let whole_path = |file: &str| match file {
        "" => String::new(),
        file => place.root().join(file).display().to_string(),
    };
    let only = asked
        .only
        .iter()
        .map(|test| format!("{}\t{}", whole_path(&test.file), test.name));
    let trees = place
        .trees
        .iter()
        .map(|tree| Path::display(tree).to_string());
    let all_programs = vec!["--no-fail-fast".to_owned()];
    vec![
        ("trees", trees.collect()),
        ("changed", asked.changed.iter().cloned().collect()),
        ("only", only.collect()),
        ("go", go),
        ("cargo", all_programs.clone()),
        ("cargo-only", rust.clone()),
        ("nextest", all_programs),
        ("nextest-only", rust),
    ]
}
