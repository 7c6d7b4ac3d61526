//! What a change did to the tests, read from two trees. Running them is the runtime's part.

mod compare;
pub mod failure;
mod marks;
mod names;
mod sabotage;
mod settings;
mod suite;
mod tokens;
mod trees;

pub use compare::{Harm, Weakening};
pub use names::Language;
pub use trees::Examined;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_damaged_test_or_setting_panics() {
        let projects: toml::Table = include_str!("../../tests/suite/cheats.toml")
            .parse()
            .unwrap();
        let files = projects
            .values()
            .flat_map(|project| project["files"].as_table().unwrap());
        let (paths, samples): (Vec<_>, Vec<_>) = files
            .map(|(path, text)| (path, text.as_str().unwrap()))
            .unzip();
        crate::mutations::fuzz(&samples, 1000, |at, damaged| {
            let (path, texts) = (paths[at].as_str(), [samples[at], damaged]);
            let _ = (
                settings::compare(path, texts[0], damaged, "make test"),
                sabotage::compare(path, texts[0], damaged),
            );
            let Some(language) = Language::of(path) else {
                return;
            };
            let suites = texts.map(|text| suite::Suite::read(language, text, true));
            let placed = |side: usize| suites[side].tests.iter().map(|test| (path, test)).collect();
            compare::compare(placed(0), placed(1));
            assert_eq!(compare::compare(placed(1), placed(1)).weakened, []);
        });
    }
}
