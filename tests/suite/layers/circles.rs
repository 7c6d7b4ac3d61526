//! Finds the groups of files that import each other, and a shortest circle in each.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

/// For each file, the files that it imports, each with the first line that does.
pub type Imports<'a> = BTreeMap<&'a str, BTreeMap<&'a str, usize>>;

pub fn describe(imports: &Imports) -> Vec<String> {
    let routes: BTreeMap<&str, _> = imports
        .keys()
        .map(|&file| (file, shortest_routes(imports, file)))
        .collect();
    let reaches = |from, to| routes.get(from).is_some_and(|own| own.contains_key(to));
    let mut groups = BTreeSet::new();
    for &file in routes.keys().filter(|&&file| reaches(file, file)) {
        let group: Vec<&str> = routes[file]
            .keys()
            .copied()
            .filter(|&other| reaches(other, file))
            .collect();
        groups.insert(group);
    }

    let mut descriptions = Vec::new();
    for group in groups {
        let circles = group.iter().map(|file| &routes[file][file]);
        let shortest = circles.min_by_key(|circle| circle.len()).unwrap();
        let mut description = String::new();
        for step in shortest.windows(2) {
            description += &format!("src/{}:{} -> ", step[0], imports[step[0]][step[1]]);
        }
        description += &format!("src/{}: a circle", shortest[0]);
        if group.len() >= shortest.len() {
            description += &format!(", the shortest among {}", group.join(", "));
        }
        descriptions.push(description);
    }
    descriptions
}

/// A route to each file that `start` reaches, both ends included.
fn shortest_routes<'a>(imports: &Imports<'a>, start: &'a str) -> BTreeMap<&'a str, Vec<&'a str>> {
    let mut routes = BTreeMap::new();
    let mut pending = VecDeque::from([vec![start]]);
    while let Some(route) = pending.pop_front() {
        let Some(imported) = imports.get(route[route.len() - 1]) else {
            continue;
        };
        for &next in imported.keys() {
            routes.entry(next).or_insert_with(|| {
                let longer = [route.as_slice(), &[next]].concat();
                pending.push_back(longer.clone());
                longer
            });
        }
    }
    routes
}
