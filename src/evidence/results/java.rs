//! What Maven and Gradle print about the parts of a build that did not run.

use super::report::Report;
use std::collections::BTreeSet;

#[derive(Default)]
pub struct JavaBuild {
    /// Gradle's tasks whose earlier results still hold, as in `:app:test`.
    reused: BTreeSet<String>,
    names_tasks: bool,
}

impl JavaBuild {
    pub fn read(&mut self, line: &str, report: &mut Report) {
        if let Some(rest) = line.strip_prefix("> Task ") {
            self.names_tasks = true;
            match rest.split_once(' ') {
                Some((task, "UP-TO-DATE" | "FROM-CACHE")) => {
                    self.reused.insert(task.to_owned());
                }
                Some((task, "FAILED")) if task.contains(":compile") => report.is_partial = true,
                _ => {}
            }
        }
        let is_left_module = line.starts_with("[INFO] ") && line.ends_with(". SKIPPED");
        let has_crashed = line.starts_with("[ERROR] ")
            && (line.contains("COMPILATION ERROR") || line.contains("forked VM terminated"));
        report.is_partial |= is_left_module || has_crashed;
    }

    /// Whether Gradle stands by the old reports of `task` in the project folder with this name.
    pub fn has_reused(&self, folder: &str, task: &str) -> bool {
        if !self.names_tasks {
            // It was told to be quiet, and would have removed reports that no longer hold.
            return task == "test";
        }
        let ending = format!(":{folder}:{task}");
        let is_it = |path: &String| {
            path.ends_with(&ending) || (folder.is_empty() && *path == format!(":{task}"))
        };
        self.reused.iter().any(is_it)
    }
}
