//! The real binary in a pseudo-terminal, with an emulator that reads its screen.

use super::{DEVDECK, Project, until};
use nix::sys::signal::{Signal, kill};
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use std::io::{Read, Write};
use std::num::NonZero;
use std::sync::{Arc, Mutex, MutexGuard};

pub mod keys {
    pub const ENTER: &str = "\r";
    pub const TAB: &str = "\t";
    pub const BACK: &str = "\x1b[Z";
    /// In the form that cannot run together with the next key.
    pub const ESC: &str = "\x1b[27u";
    /// Ctrl+Q twice.
    pub const CANCEL: &str = "\x11\x11";
    pub const UNFOLD: &str = "\x0f";
    pub const UP: &str = "\x1b[A";
    pub const DOWN: &str = "\x1b[B";
}

pub struct Seen {
    pub parser: vt100::Parser,
    pub bytes: Vec<u8>,
    is_closed: bool,
}

impl Seen {
    fn screen(&self) -> String {
        self.parser
            .screen()
            .rows(0, u16::MAX)
            .collect::<Vec<_>>()
            .join("\n")
    }
}

pub struct App {
    pub master: Box<dyn MasterPty + Send>,
    child: Box<dyn Child + Send + Sync>,
    keyboard: Box<dyn Write + Send>,
    seen: Arc<Mutex<Seen>>,
}

fn size(columns: u16, rows: u16) -> PtySize {
    PtySize {
        rows,
        cols: columns,
        ..PtySize::default()
    }
}

impl App {
    pub fn open(project: &Project) -> Self {
        let app = Self::launch(project, &[], 120, 40);
        app.sees("F1 help");
        app
    }

    pub fn launch(project: &Project, arguments: &[&str], columns: u16, rows: u16) -> Self {
        let pair = native_pty_system().openpty(size(columns, rows)).unwrap();
        let mut command = CommandBuilder::new(DEVDECK);
        command.args(arguments);
        command.env_clear();
        for (name, value) in &project.env {
            command.env(name, value);
        }
        command.cwd(&project.root);
        let child = pair.slave.spawn_command(command).unwrap();
        let parser = vt100::Parser::new(
            NonZero::new(rows).unwrap(),
            NonZero::new(columns).unwrap(),
            0,
        );
        let seen = Arc::new(Mutex::new(Seen {
            parser,
            bytes: Vec::new(),
            is_closed: false,
        }));
        let mut output = pair.master.try_clone_reader().unwrap();
        let for_reader = seen.clone();
        std::thread::spawn(move || {
            let mut buffer = [0; 65536];
            while let Ok(length @ 1..) = output.read(&mut buffer) {
                let mut seen = for_reader.lock().unwrap();
                if seen.is_closed {
                    return;
                }
                seen.parser.process(&buffer[..length]);
                seen.bytes.extend(&buffer[..length]);
            }
        });
        Self {
            keyboard: pair.master.take_writer().unwrap(),
            master: pair.master,
            child,
            seen,
        }
    }

    pub fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap()
    }

    pub fn screen(&self) -> String {
        self.seen().screen()
    }

    /// Waits for a whole frame that satisfies `check`, and returns it.
    #[track_caller]
    pub fn until(&self, what: &str, check: impl Fn(&str) -> bool) -> String {
        let whole_frame = || {
            let seen = self.seen();
            seen.bytes.ends_with(b"\x1b[?2026l").then(|| seen.screen())
        };
        until(
            || format!("{what} on the screen:\n{}", self.screen()),
            || whole_frame().filter(|screen| check(screen)),
        )
    }

    #[track_caller]
    pub fn sees(&self, text: &str) -> String {
        self.until(&format!("{text:?}"), |screen| screen.contains(text))
    }

    #[track_caller]
    pub fn loses(&self, text: &str) -> String {
        self.until(&format!("no {text:?}"), |screen| !screen.contains(text))
    }

    /// Whether the terminal was ever sent these words, one after the other.
    pub fn has_shown(&self, words: &str) -> bool {
        let sent = String::from_utf8_lossy(&self.seen().bytes).into_owned();
        let mut rest = sent.as_str();
        // A frame skips the cells that stay as they are, spaces above all.
        words.split(' ').all(|word| {
            rest.split_once(word)
                .map(|(_, after)| rest = after)
                .is_some()
        })
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn paste(&mut self, text: &str) -> &mut Self {
        self.press(&format!("\x1b[200~{text}\x1b[201~"))
    }

    /// Types a line, and sends it once it shows.
    #[track_caller]
    pub fn enter(&mut self, line: &str) -> &mut Self {
        self.press(line).sees(&format!("› {}", line.trim_end()));
        self.press(keys::ENTER)
    }

    /// Waits for a dialog's option to show, moves to it and takes it.
    #[track_caller]
    pub fn pick(&mut self, option: &str) -> &mut Self {
        let selected = |screen: &str| {
            screen
                .lines()
                .rfind(|line| line.starts_with("│ › "))
                .map(String::from)
        };
        let mut screen = self.until(option, |screen| {
            screen.contains(option) && selected(screen).is_some()
        });
        while !selected(&screen).unwrap().contains(option) {
            screen = self.press(keys::DOWN).until("the next option", |next| {
                selected(next) != selected(&screen)
            });
        }
        self.press(keys::ENTER)
    }

    pub fn resize(&self, columns: u16, rows: u16) {
        self.seen()
            .parser
            .screen_mut()
            .set_size(NonZero::new(rows).unwrap(), NonZero::new(columns).unwrap());
        self.master.resize(size(columns, rows)).unwrap();
    }

    /// As when its window is closed, or ssh is lost.
    pub fn close_terminal(&mut self) {
        self.seen().is_closed = true;
        // The frame that this causes wakes the reader, which then lets go of the terminal too.
        self.master.resize(size(81, 25)).unwrap();
        self.keyboard = Box::new(std::io::sink());
        self.master = native_pty_system().openpty(size(1, 1)).unwrap().master;
    }

    pub fn pid(&self) -> String {
        self.child.process_id().unwrap().to_string()
    }

    pub fn signal(&self, signal: Signal) {
        kill(
            nix::unistd::Pid::from_raw(self.pid().parse().unwrap()),
            signal,
        )
        .unwrap();
    }

    #[track_caller]
    pub fn exit_code(&mut self) -> u32 {
        let seen = self.seen.clone();
        let screen = || seen.lock().unwrap().parser.screen().contents();
        until(
            || format!("the exit:\n{}", screen()),
            || self.child.try_wait().unwrap(),
        )
        .exit_code()
    }
}

impl Drop for App {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            self.signal(Signal::SIGKILL);
            let _ = self.child.wait();
        }
    }
}
