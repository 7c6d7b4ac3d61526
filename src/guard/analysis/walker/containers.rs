//! `docker run`, and `run` and `exec` of Compose: a command in a container that sees only the project.

use super::super::definitions::{Missed, compose};
use super::super::effect::Risk;
use super::super::knowledge::words_of;
use super::super::places::{self, Use};
use super::super::word::{self, Word};
use super::settings::is_live;
use super::{Analysis, Site};
use std::path::{Path, PathBuf};

const PLAIN_FLAGS: &str = "--rm -i -t -it -ti -T --tty --no-TTY --interactive --init --no-deps \
    --build --quiet-pull -d --detach -q --quiet --service-ports --use-aliases --remove-orphans \
    --read-only --compatibility --no-tty -P --publish-all --no-healthcheck --all-resources";
/// These give a container more than the project, or choose another one. Any other flag takes text.
const FAR_FLAGS: &str = "--privileged --cap-add --device --pid --ipc --security-opt --volumes-from \
    --use-api-socket --project-directory --cidfile --context --host -H";

/// The folder of the project in which a command starts, if that can be told.
type Start = Option<PathBuf>;

/// What the flags of a container say.
#[derive(Default)]
struct Options {
    files: Vec<String>,
    mounts: Vec<String>,
    working_folder: Option<String>,
    settings: Vec<Word>,
    settings_files: Vec<String>,
    project: Option<String>,
    files_are_unsure: bool,
    entrypoint: Option<Word>,
}

impl Options {
    /// Takes the flags that `words` begin with. `None` at one that reaches further than the project.
    fn take<'w>(&mut self, mut words: &'w [Word]) -> Option<&'w [Word]> {
        while let Some((word, rest)) = words.split_first()
            && (word.text.starts_with('-') || stands_for_flags(word, rest))
        {
            words = rest;
            if PLAIN_FLAGS.split(' ').any(|plain| plain == word.text) || !word.text.starts_with('-')
            {
                continue;
            }
            let attached = word.text.split_at_checked(2).filter(|(flag, text)| {
                ["-v", "-w"].contains(flag) && text.starts_with(['/', '.', '$', '`'])
            });
            let (flag, value) = if let Some((flag, text)) = attached.or(word.text.split_once('=')) {
                let text = text.to_owned();
                (flag, Word { text, ..*word })
            } else {
                let (value, rest) = words.split_first()?;
                words = rest;
                (word.text.as_str(), value.clone())
            };
            match flag {
                "-p" | "--project-name" => self.project = Some(value.text),
                "-e" | "--env" => self.settings.push(value),
                "--env-file" => self.settings_files.push(value.text),
                "-v" | "--volume" if !value.is_known => {
                    self.mounts.push(value.text.replace(['"', '\''], ""));
                }
                "-w" | "--workdir" if !value.is_known => {}
                "--mount" | "--entrypoint" | "-f" | "--file" if !value.is_known => return None,
                "--project-directory" if value.text == "." => {}
                "--mount" => self.mounts.push(as_volume(&value.text)?),
                "--entrypoint" => self.entrypoint = Some(value),
                "-f" | "--file" => self.files.push(value.text),
                "-v" | "--volume" => self.mounts.push(value.text),
                "-w" | "--workdir" => self.working_folder = Some(value.text),
                _ if FAR_FLAGS.split(' ').any(|far| far == flag) => return None,
                // `-itv` is several flags.
                _ if !flag.starts_with("--") && flag.len() > 2 => return None,
                _ => {}
            }
        }
        Some(words)
    }
}

/// Scripts work out whether to give `-it`, and whose files the container writes.
fn stands_for_flags(word: &Word, rest: &[Word]) -> bool {
    let words = words_of(&word.text);
    let says = |listed: &[&str]| words.iter().any(|it| listed.contains(&it.as_str()));
    let goes_on = rest.first().is_some_and(|next| next.text.starts_with('-'));
    !word.is_known
        && word.text.trim_start_matches('"').starts_with('$')
        && (says(&["tty", "interactive"]) || (goes_on && says(&["user", "platform", "network"])))
}

/// Docker's socket, or all of the disk or of the home folder.
fn gives_the_machine(mount: &str) -> bool {
    let source = mount.split(':').next().unwrap_or(mount);
    source.contains("sock")
        || ["", "~", "$HOME", "${HOME}", "..", "/home"].contains(&source.trim_end_matches('/'))
}

/// `.:/app` for `type=bind,source=.,target=/app`.
fn as_volume(mount: &str) -> Option<String> {
    let field = |keys: &[&str]| {
        let mut fields = mount.split(',').filter_map(|it| it.split_once('='));
        fields
            .find(|(key, _)| keys.contains(key))
            .map(|(_, value)| value)
    };
    let source = field(&["source", "src"]).filter(|_| !mount.contains("volume-opt"))?;
    Some(format!(
        "{source}:{}",
        field(&["target", "dst", "destination"])?
    ))
}

/// `./docker/start.sh` for `/app/docker/start.sh`, if the project has that file.
fn in_project(word: &str, folder: &Path) -> String {
    let mut ends = word.match_indices('/').map(|(at, _)| &word[at + 1..]);
    match ends.find(|end| word.starts_with('/') && folder.join(end).is_file()) {
        Some(end) => format!("./{end}"),
        None => word.to_owned(),
    }
}

impl Analysis<'_> {
    /// False for the subcommands that run nothing in a container.
    pub(super) fn container(&mut self, name: &str, arguments: &[Word], site: Site) -> bool {
        let words = match (name, &word::texts(arguments)[..]) {
            ("docker-compose", _) => arguments,
            (_, ["compose", ..]) => &arguments[1..],
            (_, ["run", ..]) => {
                if self.image_command(&arguments[1..], site).is_none() {
                    self.note_unknown(site.text);
                }
                return true;
            }
            (_, ["exec", ..]) => {
                if self.running_command(&arguments[1..], site).is_none() {
                    self.note_unknown(site.text);
                }
                return true;
            }
            _ => return false,
        };
        let mut options = Options::default();
        let mut rest = options.take(words);
        // A script may work out its choice of files or profiles.
        while let Some([unknown, after @ ..]) = rest
            && !unknown.is_known
            && self.is_in_everyday_task()
        {
            options.files_are_unsure = true;
            rest = options.take(after);
        }
        match rest {
            Some([verb, rest @ ..]) if verb.is_one_of(&["run", "exec"]) => {
                let starts = verb.text == "run";
                if self.service_command(options, starts, rest, site).is_none() {
                    self.note_unknown(site.text);
                }
            }
            Some(rest) => {
                for file in &options.files {
                    self.touch(file, Use::Read, site.folders);
                }
                self.tend_services(options, rest, site);
            }
            None => return false,
        }
        true
    }

    /// Compose's `up`, `down` and their like.
    fn tend_services(&mut self, options: Options, words: &[Word], site: Site) {
        let verb = words.first().map_or("", |word| &word.text);
        let starts = ["up", "start", "restart"].contains(&verb) && self.is_everyday_work();
        if starts && self.start_services(&options, &words[1..], site).is_none() {
            self.note_doubt(site.text);
        }
        let is_apart = verb == "down" && !self.may_share_volumes(&options, site);
        let names = options.project.map_or(options.files, |name| vec![name]);
        let renews_volumes =
            |word: &Word| word.text.contains('V') || word.text.starts_with("--ren");
        if (starts && !words.iter().any(renews_volumes) && !names.iter().any(|it| is_live(it)))
            || (is_apart && !options.files_are_unsure && self.is_test_stack(&names))
        {
            self.note(Risk::Run, site.text);
        } else {
            self.known_command("docker-compose", words, site);
        }
    }

    fn may_share_volumes(&self, options: &Options, site: Site) -> bool {
        let is_renamed = self.variables.contains_key("COMPOSE_PROJECT_NAME")
            || !options.settings_files.is_empty()
            || site.text.contains("--project-directory");
        let shares = |folder: &PathBuf| {
            compose::shares_volumes(self.files(), folder, &options.files, is_renamed)
        };
        options.project.is_none() && site.folders.iter().any(shares)
    }

    /// Searches what the named services run, or all of them. `None` if one may do harm.
    fn start_services(&mut self, options: &Options, named: &[Word], site: Site) -> Option<()> {
        for folder in site.folders {
            let named = word::texts(named);
            let started = compose::started(self.files(), folder, &options.files, &named);
            self.search_started(&started.unwrap_or_default(), folder, site)?;
        }
        Some(())
    }

    /// A service may be a job that resets the database.
    fn search_started(&mut self, lines: &[String], context: &PathBuf, site: Site) -> Option<()> {
        for line in lines {
            if self.knowledge.has_harmful_word(line) {
                return None;
            }
            let words: Vec<String> = line.split(' ').map(|it| in_project(it, context)).collect();
            let folders = std::slice::from_ref(context);
            self.search_command(&words.join(" "), Site { folders, ..site });
        }
        Some(())
    }

    /// `docker exec`, in a container of which only the name is known.
    fn running_command(&mut self, words: &[Word], site: Site) -> Option<()> {
        let mut options = Options::default();
        let (name, command) = options.take(words)?.split_first()?;
        if is_live(&name.text) {
            return None;
        }
        self.in_container(&options, command, site.folders.first()?.clone(), site)
    }

    /// `None` if it is not understood.
    fn image_command(&mut self, words: &[Word], site: Site) -> Option<()> {
        let mut options = Options::default();
        let (image, command) = options.take(words)?.split_first()?;
        let [folder] = site.folders else { return None };
        let name = image.text.split([':', '@']).next()?;
        // Docker's official images have no owner in their names. Others are for the project to choose.
        let program = name.rsplit('/').next()?;
        let is_a_tool =
            self.knowledge.is_only_a_tool(program) || self.knowledge.names_a_checker(program);
        if !self.is_in_script() && (!image.is_known || (name.contains('/') && !is_a_tool)) {
            return None;
        }
        let inside = self.mounted(&options, folder)?.unwrap_or(folder.clone());
        let command = &[options.entrypoint.as_slice(), command].concat()[..];
        // With none of the project's files and no volume, it starts a server that has no data yet.
        let is_at_work = self.is_in_everyday_task() || self.knowledge.is_test(&image.text);
        if options.mounts.is_empty() && command.is_empty() && is_at_work {
            return (!self.knowledge.is_risky(name)).then_some(());
        }
        if self.knowledge.is_risky(name)
            || name
                .split(['/', '-'])
                .any(|it| self.knowledge.is_harmful(it))
        {
            return None;
        }
        let starts_itself = (self.is_in_script() || is_a_tool)
            && self.knowledge.knows(program)
            && command
                .first()
                .is_none_or(|first| !self.knowledge.knows(&first.text));
        let command = if starts_itself {
            [&[Word::known(program)], command].concat()
        } else {
            command.to_vec()
        };
        // Another's image may hand a word such as `test` to an entry point of its own.
        let first = command.first().map_or("", |word| &word.text).to_owned();
        if first.is_empty() || first.starts_with('-') {
            let has_volume = options.mounts.iter().any(|it| !it.starts_with(['.', '/']));
            let shows_harm = self.text_shows_harm(&word::joined(&command), site);
            return (!has_volume && self.is_in_everyday_task() && !shows_harm).then_some(());
        }
        if self.is_in_everyday_task()
            && (self.knowledge.has_everyday_word(name) || self.knowledge.verbs.contains(&first))
            && !self.is_program(&first)
            && !self.knowledge.lists(&first)
        {
            return self.in_container(
                &options,
                &[&[Word::known(program)], &command[..]].concat(),
                inside,
                site,
            );
        }
        if name.contains('/') && self.knowledge.verbs.contains(&first) {
            return None;
        }
        self.in_container(&options, &command, inside, site)
    }

    /// Unless it `starts` the service, no entry point and no other service is run.
    fn service_command(
        &mut self,
        mut options: Options,
        starts: bool,
        words: &[Word],
        site: Site,
    ) -> Option<()> {
        let (name, command) = options.take(words)?.split_first()?;
        let [folder] = site.folders else { return None };
        let is_moved = |variable: &String| variable.starts_with("COMPOSE_FILE");
        if self.variables.keys().any(is_moved) {
            return None;
        }
        let mut service = match compose::service(self.files(), folder, &options.files, &name.text) {
            Ok(service) => service,
            // It may be defined in a file that is included, or made later.
            Err(Missed::NoFile) if self.is_everyday_work() && !is_live(&name.text) => {
                compose::Service {
                    folder: folder.clone(),
                    ..Default::default()
                }
            }
            Err(_) => return None,
        };
        if !starts {
            service.started.clear();
            service.other_mounts.clear();
            service.entrypoint.clear();
        }
        if let Some(entrypoint) = &options.entrypoint {
            service.entrypoint = vec![entrypoint.clone()];
        }
        // Everyday work may start the same services with `up`, unless they can steer Docker itself.
        let mut mounts = service.mounts.iter().chain(&service.other_mounts);
        let takes_its_mounts = self.is_everyday_work()
            && (!starts || (self.is_in_script() && mounts.all(|it| !gives_the_machine(it))));
        for mount in service.other_mounts.iter().filter(|_| !takes_its_mounts) {
            self.mount_source(mount, &service.folder)?;
        }
        let context = service.built_from.as_ref().unwrap_or(&service.folder);
        let entrypoint = service
            .image_setting(self.files(), "ENTRYPOINT")
            .filter(|_| starts && service.entrypoint.is_empty());
        let image_start = service
            .image_setting(self.files(), "WORKDIR")
            .and_then(|path| {
                // The image has the project in a folder such as `/app`.
                let (_, below) = path.trim_matches('/').split_once('/')?;
                Some(context.join(below)).filter(|start| start.is_dir())
            });
        self.search_started(
            &[&service.started[..], entrypoint.as_slice()].concat(),
            context,
            site,
        )?;
        for (name, value) in service.settings.iter().filter_map(|it| it.split_once('=')) {
            let is_given = |word: &Word| word.text.starts_with(&format!("{name}="));
            if self.knowledge.is_database_variable(name) && !options.settings.iter().any(is_given) {
                self.remember(name, Some(value));
            }
        }
        let mut entrypoint = service.entrypoint;
        for word in &mut entrypoint {
            word.text = in_project(&word.text, context);
        }
        let given = self.mounted(&options, folder)?;
        self.note_covered(&options.mounts);
        options.mounts = service.mounts;
        options.working_folder = options.working_folder.or(service.working_folder);
        let own = match self.mounted(&options, &service.folder) {
            // A test could reach these outside the container too.
            None if takes_its_mounts => None,
            found => found?,
        };
        let inside = given.or(own).or(image_start).or(service.built_from);
        let command = if command.is_empty() {
            &service.command
        } else {
            command
        };
        let command = [&entrypoint, command].concat();
        self.in_container(&options, &command, inside.unwrap_or(service.folder), site)
    }

    /// The real path of what a mount shows, or nothing for a volume. `None` if it is not the project's.
    fn mount_source(&self, mount: &str, folder: &Path) -> Option<Vec<PathBuf>> {
        let source = match mount.split_once(':') {
            Some((source, _)) if self.is_shared(source, mount) => return Some(Vec::new()),
            Some((source, _)) if source.contains(['/', '.', '~', '$']) => source,
            _ => return Some(Vec::new()),
        };
        let is_inside = !source.contains(['~', '$'])
            && self.places.risk(folder, source, Use::Write) == Risk::Write;
        let real = places::resolve(&folder.join(source)).filter(|_| is_inside)?;
        Some(vec![real])
    }

    /// The machine's clock, or a tool's cache.
    fn is_shared(&self, source: &str, mount: &str) -> bool {
        let is_clock = ["/etc/localtime", "/etc/timezone"].contains(&source);
        let is_cache = |text: &String| {
            let text = text.to_lowercase();
            [
                "gocache",
                "gomodcache",
                "/pkg/mod",
                "/.cache",
                "/.m2",
                "/.gradle",
                "/.npm",
                "/.cargo/registry",
            ]
            .iter()
            .any(|it| text.contains(it))
                && !text.contains("..")
        };
        let is_only_read = mount.ends_with(":ro")
            && self.is_everyday_work()
            && source.starts_with('$')
            && !self
                .readings(source)
                .iter()
                .any(|it| self.reaches_far(it) || it.contains("sock"));
        is_only_read
            || (is_clock && mount.ends_with(":ro"))
            || (source.contains(['$', '~'])
                && self.is_everyday_work()
                && self.readings(source).iter().all(is_cache))
            || (!source.starts_with(&*self.places.root.to_string_lossy())
                && self.is_common_ground(source, Use::Write))
    }

    /// `None` if a mount is not the project's.
    fn mounted(&self, options: &Options, folder: &Path) -> Option<Start> {
        let mut start = None;
        for mount in &options.mounts {
            for source in self.mount_source(mount, folder)? {
                let target = mount.split(':').nth(1)?;
                match &options.working_folder {
                    Some(working) => {
                        if let Ok(below) = Path::new(working).strip_prefix(target) {
                            start = places::resolve(&source.join(below));
                        }
                    }
                    None if source == folder => start = Some(source),
                    None => {}
                }
            }
        }
        Some(start)
    }

    /// With `rows:/app/dist`, a script that clears `dist` empties the volume.
    fn note_covered(&mut self, mounts: &[String]) {
        for mount in mounts {
            let mut names = mount
                .split(':')
                .map(|path| path.trim_end_matches('/').rsplit('/').next());
            if let (Some(source), Some(target)) = (names.next(), names.next())
                && (source != target || !mount.starts_with(['.', '/']))
            {
                self.covered.extend(target.map(String::from));
            }
        }
    }

    fn in_container(
        &mut self,
        options: &Options,
        command: &[Word],
        folder: PathBuf,
        site: Site,
    ) -> Option<()> {
        // With no command it runs whatever the image says.
        command.first()?;
        let line = word::joined(command);
        let is_everyday = self.is_in_everyday_task() || self.speaks_of_everyday_work(&line);
        if options
            .settings_files
            .iter()
            .any(|file| !is_everyday || is_live(file))
        {
            return None;
        }
        // The container has an environment of its own.
        let exported = std::mem::take(&mut self.exported);
        for setting in &options.settings {
            let (name, value) = setting.text.split_once('=').unwrap_or((&setting.text, "$"));
            let value = Some(value).filter(|value| setting.is_known && *value != "$");
            let is_its_home = name == "HOME" && self.is_in_script();
            if !is_its_home && !self.may_set(name, value) && !self.may_set_for(&line, name, value) {
                return None;
            }
            self.remember(name, value);
            self.exported
                .extend(value.map(|it| (name.to_owned(), it.to_owned())));
        }
        self.note(Risk::Run, site.text);
        self.note_covered(&options.mounts);
        let folders = &self.enter(&folder.to_string_lossy(), site.folders).success;
        self.run_contained(command, Site { folders, ..site });
        self.exported = exported;
        Some(())
    }

    pub(super) fn run_contained(&mut self, command: &[Word], site: Site) {
        let depth = self.container_depth.replace(self.frames.len());
        let outer = std::mem::replace(&mut self.contained, word::joined(command));
        self.run(command, site.inner());
        self.container_depth = depth;
        self.contained = outer;
    }
}
