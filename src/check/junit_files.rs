//! Finding the JUnit files that one run of the test command wrote.

use crate::evidence::results::Collector;
use crate::sys::files::{self, MIB};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub(super) const CONFIGURED: &str = "JUnit file";
pub(super) const GRADLE: &str = "Gradle";
const MAVEN: &str = "Maven";

const SIZE_LIMIT: u64 = 64 * MIB as u64;
/// How far below the project's root a module may lie.
const MODULE_DEPTH: usize = 4;
const BUILD_FILES: [&str; 5] = [
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "settings.gradle",
    "settings.gradle.kts",
];

pub(super) struct JunitFiles<'a> {
    pub folder: &'a Path,
    pub command: &'a str,
    /// The config's pattern.
    pub configured: Option<&'a str>,
    /// An older file is from an earlier run, and may name tests that are gone.
    pub since: SystemTime,
    pub is_green: bool,
}

impl JunitFiles<'_> {
    pub fn read_into(&self, collector: &mut Collector) {
        if let Some(pattern) = self.configured {
            let written = self.written(self.folder, pattern);
            return self.read(collector, CONFIGURED, &written);
        }
        let maven = self.names(&["mvn", "mvnw"]);
        let gradle = self.names(&["gradle", "gradlew"]);
        if !maven
            && !gradle
            && !BUILD_FILES
                .iter()
                .any(|file| self.folder.join(file).exists())
        {
            return;
        }
        for module in modules(self.folder, MODULE_DEPTH) {
            for plugin in ["surefire", "failsafe"] {
                let written = self.written(&module, &format!("target/{plugin}-reports/TEST-*.xml"));
                self.read(collector, MAVEN, &written);
            }
            let name = module
                .strip_prefix(self.folder)
                .ok()
                .and_then(Path::file_name);
            let name = name.unwrap_or_default().to_string_lossy();
            for task in files::readable_entries(&module.join("build/test-results")) {
                let task_name = task.file_name().unwrap_or_default().to_string_lossy();
                let reports = if gradle && collector.gradle_has_reused(&name, &task_name) {
                    matching(&task, "TEST-*.xml")
                } else {
                    self.written(&task, "TEST-*.xml")
                };
                self.read(collector, GRADLE, &reports);
            }
        }
        // Both succeed when they find no test, and then write nothing.
        if self.is_green && (maven || gradle) {
            collector.expect(if maven { MAVEN } else { GRADLE });
        }
    }

    fn names(&self, programs: &[&str]) -> bool {
        let mut words = self.command.split_whitespace();
        words.any(|word| {
            word.rsplit('/')
                .next()
                .is_some_and(|name| programs.contains(&name))
        })
    }

    fn written(&self, folder: &Path, pattern: &str) -> Vec<PathBuf> {
        let mut found = matching(folder, pattern);
        found.retain(|file| {
            file.metadata()
                .and_then(|meta| meta.modified())
                .is_ok_and(|at| at >= self.since)
        });
        found
    }

    fn read(&self, collector: &mut Collector, runner: &str, reports: &[PathBuf]) {
        for file in reports {
            collector.expect(runner);
            let is_small = file
                .metadata()
                .is_ok_and(|meta| meta.is_file() && meta.len() <= SIZE_LIMIT);
            match is_small.then(|| std::fs::read(file)) {
                Some(Ok(bytes)) => collector.junit(&String::from_utf8_lossy(&bytes)),
                _ => collector.note_partial(),
            }
        }
    }
}

/// A pattern that is not valid matches nothing, and the gate then names it.
fn matching(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let whole = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(pattern);
    let found = glob::glob(&whole.to_string_lossy());
    found.into_iter().flatten().flatten().collect()
}

/// `folder`, and those below it that may be a module.
fn modules(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let mut found = vec![folder.to_owned()];
    if depth == 0 {
        return found;
    }
    let mut inner: Vec<PathBuf> = files::readable_entries(folder).collect();
    inner.sort();
    for path in inner {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_no_module =
            name.starts_with('.') || ["src", "target", "build", "node_modules"].contains(&&*name);
        if !is_no_module && path.is_dir() && !path.is_symlink() {
            found.extend(modules(&path, depth - 1));
        }
    }
    found
}
