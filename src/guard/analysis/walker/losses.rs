//! Replacing and removing files: which of that loses something.

use super::super::holding::Holding;
use super::super::places;
use super::super::word::Word;
use super::Analysis;
use std::path::{Path, PathBuf};

impl Analysis<'_> {
    /// Whether `real` holds something that neither git nor a build can bring back.
    pub(super) fn holds_work(&self, real: &Path) -> bool {
        match (self.holdings)(real) {
            Holding::Nothing => false,
            Holding::Ignored => !self.is_output(real),
            Holding::Untracked => !self.knowledge.is_output_file(real),
            Holding::Changed => true,
        }
    }

    fn is_output(&self, real: &Path) -> bool {
        real.strip_prefix(&self.places.root).is_ok_and(|below| {
            self.knowledge.is_output_file(below) || self.knowledge.is_in_output_folder(below)
        })
    }

    /// A script may clear what a build makes, as in `rm -rf dist && tsc`.
    pub(super) fn clears_only_output(&self, operands: &[Word], folders: &[PathBuf]) -> bool {
        let is_spare = |path: &Path| {
            places::resolve(path).is_some_and(|real| {
                self.is_output(&real)
                    && !self.places.is_protected("", &real)
                    && !self.holds_work(&real)
            })
        };
        // Some removers expand a pattern themselves, so the part before it must be spare as a whole.
        let names_spare = |word: &Word, folder: &PathBuf| {
            let fixed: PathBuf = Path::new(&word.text)
                .iter()
                .take_while(|part| !part.to_string_lossy().contains(['*', '?', '[', '{']))
                .collect();
            let is_kind_of_output = self.knowledge.is_output_file(Path::new(&word.text))
                && folder.join(&fixed).starts_with(&self.places.root)
                && fixed != Path::new(&word.text);
            let climbs = word.text.contains("..") && fixed != Path::new(&word.text);
            !climbs && (is_kind_of_output || is_spare(&folder.join(fixed)))
        };
        self.is_in_script()
            && !self.has_moved_files
            && !operands.is_empty()
            && operands
                .iter()
                .all(|word| word.is_known && folders.iter().all(|folder| names_spare(word, folder)))
    }
}
