//! Yarn's Plug'n'Play has no `node_modules`. Its map gives each package's place from the project's
//! folder, so in a copy those that lie in Yarn's own cache would lead nowhere.

use super::paths::without_dots;
use std::path::Path;

const KEY: &str = "\"packageLocation\": \"";
/// Then come a name, the number of folders to go up from `.yarn`, and the way down from there.
const VIRTUAL: &str = "./.yarn/__virtual__/";

pub fn is_map(file: &Path) -> bool {
    file.ends_with(".pnp.cjs") || file.ends_with(".pnp.data.json")
}

/// How many folders to go up from `start`, and the way down from there to `place`.
fn way<'a>(start: &Path, place: &'a Path) -> Option<(usize, &'a str)> {
    let mut above = start.ancestors().enumerate();
    let (ups, down) = above.find_map(|(ups, top)| Some((ups, place.strip_prefix(top).ok()?)))?;
    Some((ups, down.to_str()?))
}

/// `None` if it lies inside the project.
fn moved(location: &str, original: &Path, copy: &Path) -> Option<String> {
    let outside = |way: String| {
        let place = without_dots(&original.join(way));
        (!place.starts_with(original)).then_some(place)
    };
    let Some(rest) = location.strip_prefix(VIRTUAL) else {
        let place = outside(location.to_owned())?;
        let (ups, down) = way(copy, &place)?;
        return Some(format!("{}{down}/", "../".repeat(ups)));
    };
    let (name, rest) = rest.split_once('/')?;
    let (ups, down) = rest.split_once('/')?;
    let ups: u8 = ups.parse().ok()?;
    let place = outside(format!(".yarn/{}{down}", "../".repeat(ups.into())))?;
    let (ups, down) = way(&copy.join(".yarn"), &place)?;
    Some(format!("{VIRTUAL}{name}/{ups}/{down}/"))
}

/// The `map` of the project in `original`, for its `copy`.
pub fn for_copy(map: &str, original: &Path, copy: &Path) -> String {
    let mut parts = map.split(KEY);
    let mut result = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (location, rest) = part.split_at(part.find('"').unwrap_or(0));
        result += KEY;
        result += moved(location, original, copy)
            .as_deref()
            .unwrap_or(location);
        result += rest;
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_places_outside_the_project_are_moved() {
        for (location, wanted) in [
            ("./", "./"),
            ("./.yarn/cache/a.zip/a/", "./.yarn/cache/a.zip/a/"),
            ("../cache/a.zip/a/", "../../../cache/a.zip/a/"),
            (
                "./.yarn/__virtual__/a-1/1/lib/",
                "./.yarn/__virtual__/a-1/1/lib/",
            ),
            (
                "./.yarn/__virtual__/a-1/2/cache/a/",
                "./.yarn/__virtual__/a-1/4/cache/a/",
            ),
        ] {
            let [map, wanted] = [location, wanted].map(|it| format!("{{{KEY}{it}\"}}"));
            let copied = for_copy(&map, "/top/app".as_ref(), "/top/scratch/1/app".as_ref());
            assert_eq!(copied, wanted);
        }
    }
}
