//! Lines that switch tests off, and the lists of Maven's test plugin and Gradle's test task.

use super::common::Settings;

const SWITCHES: [&str; 9] = [
    "skipTests",
    "maven.test.skip",
    "maven.test.failure.ignore",
    "testFailureIgnore",
    "ignoreFailures",
    "excludeTestsMatching",
    "test.enabled",
    "testSourceDirectory",
    "-Dtest=",
];
/// These count only in the test plugin or task.
const LISTS: [&str; 10] = [
    "<exclude>",
    "<include>",
    "<skip>",
    "<test>",
    "<groups>",
    "<excludedGroups>",
    "exclude",
    "enabled",
    "onlyIf",
    "includeTestsMatching",
];

pub fn build(text: &str) -> Settings {
    let mut settings = Settings::new();
    let mut is_about_tests = false;
    for line in text.lines() {
        if line.contains("</plugin>") || line == "}" {
            is_about_tests = false;
        } else if line.contains("maven-surefire-plugin")
            || line.trim().starts_with("test {")
            || line.contains("tasks.test")
        {
            is_about_tests = true;
        }
        let lists: &[&str] = if is_about_tests { &LISTS } else { &[] };
        if let Some(word) = SWITCHES
            .iter()
            .chain(lists)
            .find(|word| line.contains(*word))
        {
            let name = word.trim_matches(['<', '>', '=']);
            let code = line.replace(char::is_whitespace, "");
            settings.entry(name.to_owned()).or_default().push_str(&code);
        }
    }
    settings
}
