//! The instructions that people keep for other coding agents, read where they are: `AGENTS.md`,
//! `CLAUDE.md`, Claude's rules, and the files that those import.

use super::asset::Asset;
use super::assets::files_under;
use super::front_matter::Markdown;
use super::reach::Reach;
use super::{Places, instructions};
use crate::base::{Problem, Result, msg};
use crate::sys::files::MIB;
use pulldown_cmark::{Event, Parser, Tag, TagEnd, TextMergeStream};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

const NAMES: [&str; 3] = ["AGENTS.md", "CLAUDE.md", "CLAUDE.local.md"];
/// As Claude Code has it.
const IMPORT_DEPTH: usize = 5;
const TOTAL_LIMIT: usize = MIB;

#[derive(Default)]
pub struct Gathered {
    /// From the general to the particular. None stands twice.
    pub texts: Vec<(PathBuf, String)>,
    /// One for each file that is left out.
    pub problems: Vec<Problem>,
    pub untrusted: Vec<Reach>,
    seen: BTreeSet<PathBuf>,
}

impl Gathered {
    /// The user's own, and those of each folder from the project's root down to `folder`.
    pub fn for_session(places: &Places, folder: &Path) -> Self {
        let mut gathered = Self::default();
        if let Some(home) = &places.home {
            gathered.add_claudes(places, home);
        }
        let inside = folder
            .ancestors()
            .take_while(|inner| inner.starts_with(&places.root));
        for folder in Vec::from_iter(inside.chain(places.user.as_deref()))
            .into_iter()
            .rev()
        {
            gathered.add_folder(places, folder);
        }
        gathered
    }

    pub fn add_folder(&mut self, places: &Places, folder: &Path) {
        for file in NAMES
            .iter()
            .filter_map(|name| instructions::find(folder, name))
        {
            self.add(places, &file, None, 0);
        }
        self.add_claudes(places, folder);
    }

    fn add_claudes(&mut self, places: &Places, above: &Path) {
        let folder = above.join(".claude");
        let rules = files_under(&folder.join("rules"), 3).into_iter();
        let rules = rules.filter(|file| {
            file.extension()
                .is_some_and(|end| end.eq_ignore_ascii_case("md"))
        });
        for file in instructions::find(&folder, "CLAUDE.md")
            .into_iter()
            .chain(rules)
        {
            self.add(places, &file, None, 0);
        }
    }

    fn add(&mut self, places: &Places, file: &Path, importer: Option<&Path>, depth: usize) {
        let real = file.canonicalize().unwrap_or_else(|_| file.to_owned());
        if !self.seen.insert(real.clone()) {
            return;
        }
        let reach = match importer {
            Some(importer) => Reach::of_import(places, importer, &real),
            None => Reach::behind(places, file),
        };
        if let Some(reach) = reach.filter(|reach| !reach.is_trusted(places)) {
            self.problems.push(reach.refusal());
            self.untrusted.push(reach);
            return;
        }
        let text = match self.read(file) {
            Ok(text) => text,
            Err(problem) => return self.problems.push(problem),
        };
        let imports = imports(&text);
        if !self
            .texts
            .iter()
            .any(|(_, known)| known.trim() == text.trim())
        {
            self.texts.push((file.to_owned(), text));
        }
        for name in imports {
            let imported = match (name.strip_prefix("~/"), &places.home) {
                (Some(rest), Some(home)) => home.join(rest),
                _ => file.with_file_name(&name),
            };
            if imported.is_file() && depth < IMPORT_DEPTH {
                self.add(places, &imported, Some(file), depth + 1);
            } else if name.ends_with(".md") {
                let problem = msg!(
                    "trust.no_import",
                    file = file.display(),
                    name = name,
                    depth = IMPORT_DEPTH
                );
                self.problems.push(Problem::new(problem));
            }
        }
    }

    /// Of a rule that holds only for some files, the agent is told where to find it.
    fn read(&self, file: &Path) -> Result<String> {
        let asset = Asset::read(file)?;
        let paths = Markdown::split(&asset)
            .ok()
            .and_then(|file| file.text("paths"));
        let text = match paths {
            Some(paths) => format!("Read this file before you work on files that match: {paths}"),
            None => asset.text,
        };
        let total: usize = self.texts.iter().map(|(_, text)| text.len()).sum();
        if total + text.len() > TOTAL_LIMIT {
            return Err(Problem::new(msg!(
                "trust.too_much_to_read",
                file = file.display()
            )));
        }
        Ok(text)
    }
}

/// The words that begin with `@`, outside code.
fn imports(markdown: &str) -> Vec<String> {
    let mut names = Vec::new();
    let mut is_code = false;
    for event in TextMergeStream::new(Parser::new(markdown)) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => is_code = true,
            Event::End(TagEnd::CodeBlock) => is_code = false,
            Event::Text(text) if !is_code => {
                let words = text.split(|c: char| c.is_whitespace() || "(（，。".contains(c));
                let marked = words.filter_map(|word| word.strip_prefix('@'));
                names.extend(marked.map(|name| {
                    name.trim_end_matches(['.', ',', ';', ':', ')', '）'])
                        .to_owned()
                }));
            }
            _ => {}
        }
    }
    names.retain(|name| !name.is_empty());
    names
}
