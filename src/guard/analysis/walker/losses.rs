//! Replacing and removing files: which of that loses something.

use super::super::arguments::Sorted;
use super::super::effect::Risk;
use super::super::holding::Holding;
use super::super::knowledge::words_of;
use super::super::places::{self, Use};
use super::super::source;
use super::super::word::Word;
use super::Analysis;
use super::conditions::name_in;
use super::searches::OUTPUT_WORDS;
use super::wrappers::FOUND;
use std::borrow::Cow;
use std::path::{Path, PathBuf};

/// Of the files in a scratch folder that are looked at.
const ENTRIES_LIMIT: usize = 5000;
/// In the home folder.
const TOOL_CACHES: [&str; 9] = [
    ".cache",
    "go/bin",
    "go/pkg",
    ".cargo/bin",
    ".cargo/registry",
    ".cargo/git",
    ".m2/repository",
    ".gradle/caches",
    ".npm",
];
const FAR_PLACES: [&str; 9] = [
    "HOME",
    "~/",
    "GOPATH",
    "GOBIN",
    "PREFIX",
    "/usr/local",
    "/etc/",
    "/var/",
    "/opt/",
];

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

pub fn name_of(path: &Path) -> Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

/// Whether anything below `folder` is `wanted`. One that is too large to look through counts as such.
fn holds(folder: &Path, wanted: &dyn Fn(&Path) -> bool, room: &mut usize) -> bool {
    let mut entries = folder.read_dir().into_iter().flatten().flatten();
    entries.any(|entry| {
        *room = room.saturating_sub(1);
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
        *room == 0 || wanted(&entry.path()) || (is_folder && holds(&entry.path(), wanted, room))
    })
}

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

    pub(super) fn is_spare(&self, real: &Path) -> bool {
        let Ok(below) = real.strip_prefix(&self.places.root) else {
            return false;
        };
        if self
            .moved_to
            .iter()
            .any(|to| to.starts_with(real) || real.starts_with(to))
        {
            return false;
        }
        let is_installed = below
            .iter()
            .any(|it| self.knowledge.is_installed(&it.to_string_lossy()));
        if is_installed && self.is_in_everyday_task() && (self.holdings)(real) <= Holding::Ignored {
            return !below.iter().any(|name| name == ".git") && !self.holds_precious(real, 1);
        }
        if self.places.is_protected("", real) {
            return self.is_rebuilt(real, "") && !self.holds_precious(real, 1);
        }
        if self.is_output(real) {
            return !self.holds_work(real) && !self.holds_precious(real, 2);
        }
        let names: Vec<_> = below.iter().map(|name| name.to_string_lossy()).collect();
        let is_data = |path: &Path| self.knowledge.is_data(&name_of(path));
        let has_data_name = names.iter().any(|name| self.knowledge.is_data(name));
        // Below `src` or `tests`, a name such as `Data` is that of a module or a fixture.
        let is_code = match &names[..] {
            [.., above, name] => {
                (above == "src" || self.knowledge.is_test(above))
                    && !self.knowledge.is_precious(name)
            }
            _ => false,
        };
        if (!has_data_name || is_code) && !names.is_empty() && self.can_be_had_again(real) {
            return true;
        }
        // The tests make their own data anew, as they do `test.db`.
        let is_the_tests = names.last().is_some_and(|name| self.is_test_name(name))
            && self.is_in_everyday_task()
            && self.container_depth.is_none()
            && (!real.exists() || (real.is_file() && (self.holdings)(real) <= Holding::Ignored));
        let is_scratch = names.iter().any(|name| self.knowledge.is_scratch(name))
            && !has_data_name
            && !holds(real, &is_data, &mut { ENTRIES_LIMIT });
        // `make clean` removes what a build has made, wherever that lies.
        let is_cleaned = self.frames.iter().all(|frame| frame.task == "clean")
            && self.is_in_script()
            && self.container_depth.is_none()
            && !has_data_name
            && self.knowledge.is_generated(&name_of(real))
            && (!real.exists() || (real.is_file() && (self.holdings)(real) == Holding::Ignored));
        let is_own = !real.exists() && self.written.iter().any(|path| path == real);
        is_own
            || is_cleaned
            || is_the_tests
            || (is_scratch && (self.holdings)(real) <= Holding::Ignored)
            || (self.files().is_binary(real) && (self.holdings)(real) == Holding::Ignored)
    }

    /// A protected path that everyday work makes anew: `node_modules`, or a `.git` in a build folder.
    pub(super) fn is_rebuilt(&self, folder: &Path, path: &str) -> bool {
        let Some(real) = places::resolve(&folder.join(path)) else {
            return false;
        };
        let is_made = |above: &Path| {
            let name = name_of(above);
            let is_named_so = self.knowledge.is_rebuilt(&name)
                || self.knowledge.is_scratch(&name)
                || name == "node_modules";
            is_named_so
                && above.parent().is_some_and(|parent| {
                    parent.starts_with(&self.places.root) && !self.places.is_protected("", parent)
                })
                && (!above.exists() || self.is_ignored_folder(above))
        };
        self.is_in_everyday_task() && real.ancestors().any(is_made)
    }

    /// A script's `dist/app-$VERSION`, whose name is not known but whose folder holds only output.
    pub(super) fn lies_in_output(&self, word: &Word, folders: &[PathBuf]) -> bool {
        self.readings(&word.text).iter().all(|text| {
            let start = text
                .split(['$', '`', '*', '?', '[', '{', '~'])
                .next()
                .unwrap_or("");
            let folder = start.rsplit_once('/').map_or("", |(folder, _)| folder);
            !folder.is_empty()
                && !start.contains(' ')
                && !text[start.len()..].contains("..")
                && !text[start.len()..]
                    .split('/')
                    .any(|it| self.knowledge.is_data(it))
                && self.clears_only_output(&[Word::known(folder)], folders)
        })
    }

    /// A path that a script for everyday work makes from its own variables, as in `"$file.part"`.
    /// It may be written unless the script speaks of data or of places outside the project.
    pub(super) fn is_own_path(&self, word: &Word) -> bool {
        // Where all that it was made from is known, the rest of the script does not matter.
        let is_near = |text: &String| !text.contains("$_") && !self.reaches_far(text);
        self.is_in_everyday_task()
            && (self.frames.iter().all(|frame| !frame.reaches_far)
                || self.readings(&word.text).iter().all(is_near))
            && self.container_depth.is_none()
            && !word.text.trim_start_matches('"').starts_with(['/', '~'])
            && !word.text.contains(['`', '*'])
            && !word.text.contains("..")
            && word.text.contains('$')
            && self.sets_all_in(word)
    }

    /// `pkg/app-$VERSION`, whose name is not known but whose folder holds nothing that git lacks.
    pub(super) fn lies_in_saved_folder(&self, word: &Word, folders: &[PathBuf]) -> bool {
        let is_saved = |text: &String| {
            let start = text
                .split(['$', '`', '*', '?', '[', '{', '~'])
                .next()
                .unwrap_or("");
            let inner = start.rsplit_once('/').map_or("", |(inner, _)| inner);
            let is_kept = |folder: &PathBuf| {
                self.places.risk(folder, inner, Use::Write) == Risk::Write
                    && places::resolve(&folder.join(inner))
                        .is_some_and(|it| it != self.places.root && !self.holds_work(&it))
            };
            !inner.is_empty()
                && !start.contains(' ')
                && !text[start.len()..].contains("..")
                && !text.split('/').any(|it| self.knowledge.is_data(it))
                && (self.is_common_ground(&format!("{inner}/{FOUND}"), Use::Write)
                    || folders.iter().all(is_kept))
        };
        self.is_in_everyday_task()
            && !self.is_blind()
            && self.readings(&word.text).iter().all(is_saved)
    }

    /// Whether everyday work may write a path that is not known.
    pub(super) fn may_write_to(&self, word: &Word, folders: &[PathBuf]) -> bool {
        self.is_own_path(word)
            || self.is_named_as_output(word)
            || self.lies_in_saved_folder(word, folders)
    }

    /// Whether each variable in `word` is the script's own.
    fn sets_all_in(&self, word: &Word) -> bool {
        let is_set = |name: &str| name.parse::<u8>().is_ok() || self.variables.contains_key(name);
        word.text.split('$').skip(1).map(name_in).all(is_set)
    }

    /// As `$BUILD_DIR` and `"$TMPDIR/$name"` are, unless they are made from data or a far place.
    pub(super) fn is_named_as_output(&self, word: &Word) -> bool {
        let is_output_word = |word: &String| OUTPUT_WORDS.split(' ').any(|it| it == word);
        let is_near = |text: &String| !self.reaches_far(text) && !text.contains("..");
        self.is_in_everyday_task()
            && self.container_depth.is_none()
            && word.text.trim_start_matches('"').starts_with('$')
            && words_of(name_in(&word.text)).iter().any(is_output_word)
            && self.readings(&word.text).iter().all(is_near)
    }

    /// Whether the text of a script speaks of data, or of places outside the project.
    pub(super) fn reaches_far(&self, script: &str) -> bool {
        let script = self.without_root(&source::without_comments(script));
        let names = script.split(|c| !is_in_name(c) && !".-".contains(c));
        let mut words = names.map(String::from).chain(words_of(&script));
        FAR_PLACES.iter().any(|place| script.contains(place))
            || words.any(|word| self.knowledge.is_data(&word))
    }

    /// What a test or a build removes is no loss if it is absent, in git, or ignored and of a kind
    /// that builds make. A container may have other files there.
    fn can_be_had_again(&self, real: &Path) -> bool {
        if !self.is_in_everyday_task() || self.container_depth.is_some() || real.ends_with(FOUND) {
            return false;
        }
        // git says nothing of what a submodule ignores.
        let is_repository = |path: &Path| path.ends_with(".git");
        let is_made_by_hand = |path: &Path| {
            let name = name_of(path);
            let is_made = path.is_dir()
                || path.is_symlink()
                || self.knowledge.is_generated(&name)
                || self.files().is_binary(path);
            !is_made || is_repository(path) || self.knowledge.is_data(&name)
        };
        match (self.holdings)(real) {
            Holding::Nothing => !holds(real, &is_repository, &mut { ENTRIES_LIMIT }),
            Holding::Ignored => {
                !is_made_by_hand(real) && !holds(real, &is_made_by_hand, &mut { ENTRIES_LIMIT })
            }
            Holding::Untracked | Holding::Changed => false,
        }
    }

    /// `packages/*/dist`, where all that the pattern matches is spare. From a part that removers
    /// read each in their own way, such as `**`, the whole folder counts.
    fn matches_only_output(&self, pattern: &str, folder: &Path) -> bool {
        let is_plain = |part: &&str| !part.contains("**") && !part.contains(['{', '(', '!']);
        let parts: Vec<&str> = pattern.split('/').take_while(is_plain).collect();
        let Some(last) = parts.iter().rfind(|part| !part.is_empty()) else {
            return false;
        };
        let whole = Path::new(&glob::Pattern::escape(&folder.to_string_lossy()))
            .join(parts.join("/").trim_end_matches('/'));
        let is_spare =
            |path: PathBuf| places::resolve(&path).is_some_and(|real| self.is_spare(&real));
        let is_everyday = self.is_in_everyday_task()
            && self.container_depth.is_none()
            && parts.iter().any(|part| part.contains(['*', '?', '[']))
            && !pattern.split('/').any(|part| self.knowledge.is_data(part));
        let names_output = parts.len() > 1 && self.knowledge.is_in_output_folder(Path::new(last));
        folder.join(pattern).starts_with(&self.places.root)
            && (is_everyday || names_output)
            && glob::glob(&whole.to_string_lossy()).is_ok_and(|paths| paths.flatten().all(is_spare))
    }

    /// Outside the project, a test or a build may use the system's files, and a name in `/tmp`
    /// that is free or is that of a report.
    pub(super) fn is_common_ground(&self, path: &str, how: Use) -> bool {
        self.is_in_everyday_task() && self.is_shared_ground(path, how)
    }

    /// A folder outside the project that a variable may name for a tool, as `JAVA_HOME` does.
    pub(super) fn is_tools_ground(&self, path: &str) -> bool {
        self.is_shared_ground(path, Use::Read) && !Path::new(path).is_file()
    }

    pub(super) fn is_shared_ground(&self, path: &str, how: Use) -> bool {
        let is_own = |real: PathBuf| {
            real.starts_with("/tmp") && (!real.exists() || self.knowledge.is_output_file(&real))
        };
        let is_temporary = path.starts_with("/tmp/")
            && !path.contains(['*', '?', '[', '{'])
            && (how != Use::Destroy || !path.split('/').any(|name| self.knowledge.is_data(name)))
            && !Path::new(path).starts_with(&self.places.root)
            && !self
                .places
                .home
                .as_ref()
                .is_some_and(|home| Path::new(path).starts_with(home))
            && places::resolve(path.as_ref()).is_some_and(is_own);
        let is_the_images = self.container_depth.is_some() && path.starts_with('/');
        let is_the_systems = how == Use::Read
            && (is_the_images
                || self
                    .knowledge
                    .system_paths
                    .iter()
                    .any(|it| path.starts_with(it)));
        let is_cached = |home: &PathBuf| {
            let is_in = |cache: &&str| Path::new(path).starts_with(home.join(cache));
            // `.cache` holds the files of all programs, and some are costly to get again.
            TOOL_CACHES.iter().any(is_in) && (how != Use::Destroy || is_in(&"go/bin"))
        };
        let is_local_port = ["/dev/tcp/localhost/", "/dev/tcp/127.0.0.1/"]
            .iter()
            .any(|it| path.starts_with(it));
        (is_temporary
            || is_the_systems
            || is_local_port
            || self.places.home.as_ref().is_some_and(is_cached))
            && !path.contains("..")
    }

    /// In everyday work, nothing is there now, and no command has put anything there.
    pub(super) fn is_absent(&self, path: &Path) -> bool {
        let is_absent = |real: PathBuf| {
            !real.exists()
                && !real.starts_with("/dev")
                && !self.written.iter().any(|it| real.starts_with(it))
        };
        self.is_in_everyday_task()
            && !self.is_blind()
            && !path.to_string_lossy().contains(['*', '?', '['])
            && places::resolve(path).is_some_and(is_absent)
    }

    /// People keep results in `out`. Only the top is looked at, and a tool's hidden folder is its own.
    fn holds_precious(&self, path: &Path, depth: usize) -> bool {
        let name = name_of(path);
        if self.knowledge.is_precious(&name) {
            return (self.holdings)(path) != Holding::Nothing;
        }
        if depth == 0 || name.starts_with('.') {
            return false;
        }
        let mut entries = path.read_dir().into_iter().flatten().flatten();
        entries.any(|entry| self.holds_precious(&entry.path(), depth - 1))
    }

    /// `rm -rf build` on the command line, where git ignores all of the folder or there is none.
    pub(super) fn clears_only_builds(&self, operands: &[Word], folders: &[PathBuf]) -> bool {
        let is_build = |real: PathBuf| {
            self.knowledge.is_rebuilt(&name_of(&real))
                && self.is_spare(&real)
                && (!real.exists() || self.is_ignored_folder(&real))
        };
        let names_a_build = |word: &Word| {
            let mut reals = folders
                .iter()
                .map(|it| places::resolve(&it.join(&word.text)));
            word.is_known
                && !word.text.contains(['*', '?', '['])
                && reals.all(|real| real.is_some_and(is_build))
        };
        !self.is_in_script()
            && !self.has_moved_files
            && self.container_depth.is_none()
            && !operands.is_empty()
            && operands.iter().all(names_a_build)
    }

    fn is_ignored_folder(&self, real: &Path) -> bool {
        real.is_dir() && (self.holdings)(real) == Holding::Ignored
    }

    /// Moving build output about puts nothing of the user's into a folder that may be cleared.
    pub(super) fn note_move(&mut self, sorted: &Sorted, folders: &[PathBuf]) {
        if !sorted.values.is_empty() {
            self.has_moved_files = true;
            return;
        }
        let operands = &sorted.operands;
        let is_renaming = operands.last().is_some_and(|to| {
            !to.is_known && self.is_own_path(to) && !self.lies_in_output(to, folders)
        });
        let sources = &operands[..operands.len().saturating_sub(1)];
        let are_spare = sources.iter().all(|word| {
            self.clears_only_output(std::slice::from_ref(word), folders)
                || self.is_temporary(word)
                || (!word.is_known && self.lies_in_output(word, folders))
        });
        if is_renaming || are_spare {
            return;
        }
        let target = operands.last().filter(|to| to.is_known && !self.is_lost);
        for folder in folders {
            match target.and_then(|to| places::resolve(&folder.join(&to.text))) {
                Some(real) => self.moved_to.push(real),
                None => self.has_moved_files = true,
            }
        }
    }

    /// A path that everyday work has from `mktemp`, or whose ending is that of a working copy or a report.
    pub(super) fn is_temporary(&self, word: &Word) -> bool {
        let is_temporary = |text: &String| {
            let is_new = ["$(mktemp", "`mktemp"]
                .iter()
                .any(|it| text.starts_with(it));
            let is_copy = [".bak", ".orig", ".part", ".new", ".pid"]
                .iter()
                .any(|it| text.ends_with(it));
            let is_one_file = !text.contains(['*', ' ']) && !self.reaches_far(text);
            let is_named_so = self.is_named_as_output(word)
                && self.sets_all_in(word)
                && text.starts_with('$')
                && !text.contains("$_");
            // As in `$ROOT/build` and `$dir/cache/*`.
            let last = text.trim_end_matches(['*', '/']).rsplit('/').next();
            let ends_in_output = !self.reaches_far(text)
                && last.is_some_and(|name| {
                    !name.contains('$')
                        && (self.knowledge.is_rebuilt(name) || self.knowledge.is_scratch(name))
                });
            let is_own_in_tmp = text.starts_with("/tmp/")
                && !text.contains(['*', ' '])
                && ["$$", "$RANDOM"].iter().any(|it| text.ends_with(it));
            !text.contains("..")
                && (is_new
                    || is_own_in_tmp
                    || ends_in_output
                    || is_named_so
                    || (is_one_file && (is_copy || self.knowledge.is_output_file(text.as_ref()))))
        };
        !word.is_known
            && self.is_in_everyday_task()
            && self.readings(&word.text).iter().all(is_temporary)
    }

    /// A script may clear what a build makes, as in `rm -rf dist && tsc`.
    pub(super) fn clears_only_output(&self, operands: &[Word], folders: &[PathBuf]) -> bool {
        let is_spare = |path: &Path| places::resolve(path).is_some_and(|real| self.is_spare(&real));
        // Some removers expand a pattern themselves, so the part before it must be spare as a whole.
        let names_spare = |word: &Word, folder: &PathBuf| {
            let fixed: PathBuf = Path::new(&word.text)
                .iter()
                .take_while(|part| !part.to_string_lossy().contains(['*', '?', '[', '{']))
                .collect();
            let is_of_a_kind = self.knowledge.is_output_file(Path::new(&word.text))
                || self.knowledge.is_cache(&name_of(Path::new(&word.text)));
            let is_kind_of_output = is_of_a_kind
                && folder.join(&fixed).starts_with(&self.places.root)
                && fixed != Path::new(&word.text);
            let is_pattern = fixed != Path::new(&word.text);
            if (is_pattern || word.text.starts_with("/tmp")) && !self.moved_to.is_empty() {
                return false;
            }
            let climbs = word.text.contains("..") && is_pattern;
            let is_covered = |name: &str| self.covered.iter().any(|covered| covered == name);
            !climbs
                && !word.text.split('/').any(is_covered)
                && (is_kind_of_output
                    || self.is_common_ground(&word.text, Use::Destroy)
                    || is_spare(&folder.join(fixed))
                    || self.matches_only_output(&word.text, folder))
        };
        // Entry points remove the file that the last container's server has left.
        let is_pid_file = |word: &Word| word.is_known && word.text.ends_with(".pid");
        if (self.container_depth.is_some() || self.is_guessing)
            && !operands.is_empty()
            && operands.iter().all(is_pid_file)
        {
            return true;
        }
        let is_same_anywhere = |word: &Word| {
            word.text.starts_with('/') || self.knowledge.is_output_file(word.text.as_ref())
        };
        self.is_in_script()
            && !self.has_moved_files
            && (!self.is_lost || operands.iter().all(is_same_anywhere))
            && self.container_depth != Some(self.frames.len())
            && !operands.is_empty()
            && operands
                .iter()
                .all(|word| word.is_known && folders.iter().all(|folder| names_spare(word, folder)))
    }
}
