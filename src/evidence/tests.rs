//! Every reader of this module, on damaged files.

use super::compare::{Placed, compare};
use super::names::Language;
use super::suite::{Extent, Suite};
use super::{sabotage, settings};
use crate::mutations::fuzz;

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
    fuzz(&samples, 1000, |at, damaged| {
        let file = paths[at].as_str();
        settings::compare(file, samples[at], damaged, "make test");
        sabotage::compare(file, samples[at], damaged);
        let Some(language) = Language::of(file) else {
            return;
        };
        let suites = [samples[at], damaged].map(|text| Suite::read(language, text, Extent::Whole));
        let placed = |side: usize| {
            let tests = suites[side].tests.iter();
            tests.map(|test| Placed { file, test }).collect()
        };
        compare(placed(0), placed(1));
        assert_eq!(compare(placed(1), placed(1)).weakened, []);
    });
}
