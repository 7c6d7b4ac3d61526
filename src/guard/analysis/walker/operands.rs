//! The paths among a listed program's arguments, and what it does to each.

use super::super::arguments::Sorted;
use super::super::effect::Risk;
use super::super::knowledge::Known;
use super::super::places::Use;
use super::super::word::Word;
use super::{Analysis, Site};
use std::path::{Path, PathBuf};

fn name_is_printed(word: &Word) -> bool {
    word.text.trim_start_matches('"').starts_with("$(")
}

impl Analysis<'_> {
    /// Notes each path among the arguments. `how` is for the operands, and `does` is the program's
    /// own risk.
    pub(super) fn paths(
        &mut self,
        sorted: &Sorted,
        known: &Known,
        how: Use,
        does: Risk,
        site: Site,
    ) {
        let takes_any_text = known.takes_any_text();
        let mut arguments: Vec<(&Word, Use)> =
            sorted.operands.iter().map(|word| (word, how)).collect();
        if let Some(last_use) = known.last
            && let [_, .., (_, how)] = &mut arguments[..]
        {
            *how = last_use;
        }
        for value in &sorted.values {
            arguments.push((
                &value.word,
                if takes_any_text { Use::Text } else { value.how },
            ));
        }
        // A program that does more than read may write any path that it is given.
        let may_write = does > Risk::Read && known.last.is_none();
        let starts = self.named_folders(&arguments, does, site);
        for (word, how) in arguments {
            let is_from_a_start = |start: &PathBuf| {
                word.text.starts_with("..")
                    && self.places.risk(start, &word.text, Use::Write) == Risk::Write
            };
            if !word.is_known {
                let is_only_text = how == Use::Text
                    && (!word.splits || self.is_overlooked(site))
                    && !sorted.operands.contains(word);
                // A script may hand a tool whatever it has worked out, as in `go test $(go list ./...)`.
                let is_for_tool = self.is_in_script()
                    && does <= Risk::Run
                    && (known.with_operands.is_none() || self.is_overlooked(site))
                    && known.last.is_none()
                    && (known.does == Risk::Run
                        || matches!(how, Use::Read | Use::Text)
                        || (how == Use::Write
                            && known.does == Risk::Read
                            && self.is_overlooked(site)
                            && !self.reaches_far(site.text)));
                // As in `mv $(npm pack) app.tgz`. What it replaces is judged below.
                let is_moved = name_is_printed(word)
                    && sorted
                        .operands
                        .last()
                        .is_some_and(|to| to.is_known || self.lies_in_output(to, site.folders))
                    && !self.reaches_far(&word.text);
                let is_source = (how == Use::Read || is_moved)
                    && sorted.operands.len() > 1
                    && sorted.values.is_empty()
                    && known.last.is_some();
                // As in `git fetch origin "$tag"`.
                let is_only_named = how == Use::Read && known.last.is_none();
                let is_written = known.last.is_some() || matches!(how, Use::Write | Use::Replace);
                if does <= Risk::Write
                    && (self.lies_in_output(word, site.folders)
                        || (is_written && self.may_write_to(word, site.folders))
                        || ((is_source || is_only_named) && self.is_overlooked(site)))
                {
                    continue;
                }
                let is_listing = known.does == Risk::Run && self.listings.contains(&word.text);
                let is_for_work = known.does == Risk::Run
                    && known.wraps.is_none()
                    && matches!(how, Use::Read | Use::Text)
                    && self.is_plain_everyday_command(site);
                if !takes_any_text && !is_only_text && !is_for_tool && !is_listing && !is_for_work {
                    self.give_up(site.text);
                }
            } else if (how == Use::Read
                && does == Risk::Run
                && (self.is_no_path(&word.text) || self.is_only_a_word(word, site)))
                || (does == Risk::Run
                    && self.is_shared_ground(&word.text, how)
                    && self.is_plain_everyday_command(site))
                || (matches!(how, Use::Read | Use::Write) && starts.iter().any(is_from_a_start))
            {
                continue;
            } else if how == Use::Read && may_write && self.is_outside(&word.text, site.folders) {
                if !self.is_common_ground(&word.text, how) {
                    self.note(Risk::Outside, &word.text);
                }
            } else {
                self.touch(&word.text, how, site.folders);
            }
        }
        if known.last.is_some() {
            self.copies(sorted, known, site.folders);
        }
    }

    /// Bazel's `//app:all`, MSBuild's `/p:A=1` and a test's `/name/` only look like paths from the
    /// root. In a script, so does anything whose first folder is not there.
    fn is_no_path(&self, text: &str) -> bool {
        let Some(first) = text.split('/').find(|part| !part.is_empty()) else {
            return text == "//";
        };
        // A comment for a bundler's banner.
        if text.starts_with("/*") && text.contains('\n') {
            return true;
        }
        let has_the_form = text.starts_with("//")
            || text.starts_with("/*/")
            || first.contains(':')
            || text == format!("/{first}/");
        // A filter such as `/*/*/SumTests/*` or `/update.*record/` matches no file.
        let matches_nothing =
            || glob::glob(text).is_ok_and(|mut paths| !paths.any(|path| path.is_ok()));
        text.starts_with('/')
            && (has_the_form || self.is_in_script())
            && !text.contains('{')
            && !text.contains("**")
            && Path::new("/").join(first).symlink_metadata().is_err()
            && !text.split('/').any(|part| part == "..")
            && matches_nothing()
    }

    /// In `--features credentials`, nothing of that name is there to be read.
    fn is_only_a_word(&self, word: &Word, site: Site) -> bool {
        let is_absent = |folder: &PathBuf| folder.join(&word.text).symlink_metadata().is_err();
        !word.text.contains(['/', '.', '*', '?', '[']) && site.folders.iter().all(is_absent)
    }

    /// A tool that is given a folder may start from there, as in `pack crates/web --out ../../dist`.
    fn named_folders(&self, arguments: &[(&Word, Use)], does: Risk, site: Site) -> Vec<PathBuf> {
        let [folder] = site.folders else {
            return Vec::new();
        };
        let climbs = arguments.iter().any(|(it, _)| it.text.starts_with(".."));
        if !climbs || does != Risk::Run || !self.is_in_everyday_task() {
            return Vec::new();
        }
        let paths = arguments.iter().map(|(word, _)| folder.join(&word.text));
        paths.filter(|path| path.is_dir()).take(1).collect()
    }

    pub(super) fn is_outside(&self, path: &str, folders: &[PathBuf]) -> bool {
        folders
            .iter()
            .any(|folder| self.places.risk(folder, path, Use::Read) == Risk::OutsideRead)
    }

    /// Into a folder, a file goes under its own name. Anything else takes the target's place.
    fn copies(&mut self, sorted: &Sorted, known: &Known, folders: &[PathBuf]) {
        let named_folder = sorted
            .values
            .iter()
            .find(|value| value.flag == "-t" || value.flag.starts_with("--t"));
        let (target, sources) = match (named_folder, sorted.operands.split_last()) {
            (Some(value), _) => (&value.word, &sorted.operands[..]),
            (None, Some(split)) => split,
            (None, None) => return,
        };
        let how = if sorted.has(&known.keeps) {
            Use::Write
        } else {
            Use::Replace
        };
        let merges = sorted.has(&["-T".into(), "--no-target-directory".into()]);
        for folder in folders {
            let is_into = folder.join(&target.text).is_dir() && !merges;
            for source in sources {
                let path = match Path::new(&source.text).file_name() {
                    Some(name) if is_into && !source.text.ends_with("/.") => {
                        format!("{}/{}", target.text, name.display())
                    }
                    _ => target.text.clone(),
                };
                self.touch(&path, how, std::slice::from_ref(folder));
            }
        }
    }
}
