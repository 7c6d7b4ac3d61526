//! A program in a pseudo-terminal.

use crate::stage::{DEVDECK, Stage, milliseconds};
use portable_pty::{CommandBuilder, PtySize, native_pty_system};
use std::io::{Read, Write};
use std::num::NonZero;
use std::path::Path;
use std::sync::mpsc;
use std::time::{Duration, Instant};

/// The end of a synchronized update, and so of one of devdeck's frames.
const FRAME_END: &[u8] = b"\x1b[?2026l";
const SIZE: (u16, u16) = (45, 160);
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Started {
    child: Box<dyn portable_pty::Child + Send + Sync>,
    /// With when each piece arrived.
    output: mpsc::Receiver<(Instant, Vec<u8>)>,
    /// In milliseconds.
    pub to_prompt: f64,
    keyboard: Box<dyn Write + Send>,
    screen: vt100::Parser,
    has_frames: bool,
}

impl Drop for Started {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

impl Started {
    pub fn app(stage: &Stage) -> Self {
        Self::new(stage, DEVDECK.as_ref(), &[], "Message the agent")
    }

    pub fn attached(stage: &Stage, prompt: &str) -> Self {
        Self::with_arguments(stage, DEVDECK.as_ref(), &["attach"], &[], prompt)
    }

    /// Returns once `prompt` is on the screen.
    pub fn new(stage: &Stage, program: &Path, env: &[(&str, String)], prompt: &str) -> Self {
        Self::with_arguments(stage, program, &[], env, prompt)
    }

    fn with_arguments(
        stage: &Stage,
        program: &Path,
        arguments: &[&str],
        env: &[(&str, String)],
        prompt: &str,
    ) -> Self {
        let pair = native_pty_system()
            .openpty(PtySize {
                rows: SIZE.0,
                cols: SIZE.1,
                ..PtySize::default()
            })
            .unwrap();
        let mut command = CommandBuilder::new(program);
        command.args(arguments);
        command.env_clear();
        command.env("HOME", stage.home());
        let usual = [
            ("PATH", "/usr/bin:/bin"),
            ("TERM", "xterm-256color"),
            ("LANG", "C.UTF-8"),
        ];
        for (name, value) in usual {
            command.env(name, value);
        }
        for (name, value) in env {
            command.env(name, value);
        }
        command.cwd(&stage.project);
        let ((sender, output), keyboard) = (mpsc::channel(), pair.master.take_writer().unwrap());
        std::thread::spawn(move || {
            let (mut reader, mut buffer) = (pair.master.try_clone_reader().unwrap(), [0; 65536]);
            while let Ok(length @ 1..) = reader.read(&mut buffer) {
                let _ = sender.send((Instant::now(), buffer[..length].to_vec()));
            }
        });
        let screen = vt100::Parser::new(
            NonZero::new(SIZE.0).unwrap(),
            NonZero::new(SIZE.1).unwrap(),
            0,
        );
        let (began, child) = (Instant::now(), pair.slave.spawn_command(command).unwrap());
        let mut started = Self {
            child,
            output,
            to_prompt: 0.0,
            keyboard,
            screen,
            has_frames: program == DEVDECK,
        };
        started.to_prompt = milliseconds(started.until(|screen| screen.contains(prompt)) - began);
        started
    }

    pub fn pid(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    /// When the first whole frame that satisfies `check` arrived.
    pub fn until(&mut self, check: impl Fn(&str) -> bool) -> Instant {
        loop {
            let (arrived, bytes) = self
                .output
                .recv_timeout(PATIENCE)
                .unwrap_or_else(|_| panic!("no such frame:\n{}", self.screen()));
            self.screen.process(&bytes);
            // A peer that asks what the terminal is would wait for the answer.
            if bytes.windows(3).any(|three| three == b"\x1b[c") {
                self.keyboard.write_all(b"\x1b[?62;22c").unwrap();
            }
            if (!self.has_frames || bytes.ends_with(FRAME_END)) && check(&self.screen()) {
                return arrived;
            }
        }
    }

    /// Takes what has been written meanwhile, and gives its size.
    pub fn drain(&mut self) -> usize {
        self.output
            .try_iter()
            .inspect(|(_, bytes)| self.screen.process(bytes))
            .map(|(_, bytes)| bytes.len())
            .sum()
    }

    /// Milliseconds from the keys to the first frame that shows their effect.
    pub fn time(&mut self, keys: &str, check: impl Fn(&str) -> bool) -> f64 {
        self.drain();
        let began = Instant::now();
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        milliseconds(self.until(check) - began)
    }

    pub fn send(&mut self, message: &str, until: &str) {
        self.time(message, |screen| screen.contains(&format!("› {message}")));
        self.time("\r", |screen| screen.contains(until));
    }

    pub fn screen(&self) -> String {
        self.screen.screen().contents()
    }
}
