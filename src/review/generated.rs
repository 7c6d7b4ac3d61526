//! Files that a program writes, and nobody reads.

use crate::base::text;

const NAMES: [&str; 6] = [
    "package-lock.json",
    "npm-shrinkwrap.json",
    "pnpm-lock.yaml",
    "go.sum",
    "packages.lock.json",
    "Package.resolved",
];
const ENDINGS: [&str; 11] = [
    ".lock",
    ".lockb",
    ".lockfile",
    ".min.js",
    ".min.css",
    ".js.map",
    ".css.map",
    ".pb.go",
    "_pb2.py",
    ".g.dart",
    ".designer.cs",
];

pub fn by_name(path: &str) -> bool {
    NAMES.contains(&path.rsplit('/').next().unwrap_or(path))
        || ENDINGS.iter().any(|ending| path.ends_with(ending))
}

pub fn says_so(text: &str) -> bool {
    text::head(text, 1000)
        .lines()
        .take(5)
        .any(|line| line.contains("@generated") || line.contains("DO NOT EDIT"))
}
