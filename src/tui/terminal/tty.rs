//! Taking the terminal, and giving it back as it was: after a quit, a panic or a suspend.

use super::{background, reader};
use crate::base::text;
use crossterm::event::{self, KeyboardEnhancementFlags};
use crossterm::style::Print;
use crossterm::terminal::{self, BeginSynchronizedUpdate, EndSynchronizedUpdate};
use crossterm::{cursor, execute, queue};
use ratatui::backend::CrosstermBackend;
use ratatui::{Frame, Terminal};
use std::io::{self, BufWriter, Stdout, Write};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering};

/// Clicks and the wheel, but not every move of the pointer, which would wake the app for nothing.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1000l";

static TAKEN: AtomicBool = AtomicBool::new(false);

pub struct Tty {
    /// Its own `Drop` prints, and so panics, when the terminal is gone. `give_back` does its job.
    terminal: ManuallyDrop<Terminal<CrosstermBackend<BufWriter<Stdout>>>>,
    has_mouse: bool,
    repaints: bool,
    asks_background: bool,
}

fn take() -> io::Result<()> {
    terminal::enable_raw_mode()?;
    TAKEN.store(true, Ordering::SeqCst);
    // A terminal that knows these flags can tell Shift+Enter from Enter. The others ignore them.
    let flags =
        event::PushKeyboardEnhancementFlags(KeyboardEnhancementFlags::DISAMBIGUATE_ESCAPE_CODES);
    execute!(
        io::stdout(),
        terminal::EnterAlternateScreen,
        event::EnableBracketedPaste,
        flags
    )
}

/// Each part is tried even if the one before it fails.
fn give_back() {
    if !TAKEN.swap(false, Ordering::SeqCst) {
        return;
    }
    let screen = execute!(
        io::stdout(),
        EndSynchronizedUpdate,
        Print(MOUSE_OFF),
        event::PopKeyboardEnhancementFlags,
        event::DisableBracketedPaste,
        terminal::LeaveAlternateScreen,
        cursor::Show
    );
    let mode = terminal::disable_raw_mode();
    if let Err(error) = screen.and(mode) {
        // The terminal is gone, so there is nobody to tell.
        tracing::debug!(%error, "cannot restore the terminal");
    }
}

impl Tty {
    pub fn enter() -> io::Result<Self> {
        let report = std::panic::take_hook();
        // A panic on any thread ends the app: the supervisors then end the children, and the run
        // resumes.
        std::panic::set_hook(Box::new(move |panic| {
            give_back();
            report(panic);
            std::process::exit(101);
        }));
        let backend = CrosstermBackend::new(BufWriter::with_capacity(64 * 1024, io::stdout()));
        let tty = Self {
            terminal: ManuallyDrop::new(Terminal::new(backend)?),
            has_mouse: false,
            repaints: false,
            asks_background: true,
        };
        take()?;
        Ok(tty)
    }

    /// Forgets what is on the screen, so that the next frame is drawn whole.
    fn wipe(&mut self) -> io::Result<()> {
        self.terminal.swap_buffers();
        queue!(
            self.terminal.backend_mut(),
            terminal::Clear(terminal::ClearType::All)
        )
    }

    /// A control sequence of devdeck's own.
    pub fn write_sequence(&mut self, sequence: &str) -> io::Result<()> {
        self.terminal.backend_mut().write_all(sequence.as_bytes())
    }

    pub fn enable_mouse(&mut self) -> io::Result<()> {
        if !self.has_mouse {
            self.has_mouse = true;
            self.write_sequence(MOUSE_ON)?;
        }
        Ok(())
    }

    pub fn disable_mouse(&mut self) -> io::Result<()> {
        if self.has_mouse {
            self.has_mouse = false;
            self.write_sequence(MOUSE_OFF)?;
        }
        Ok(())
    }

    /// The next frame is drawn whole, and the terminal is asked again whether it is dark or light.
    pub fn repaint(&mut self) {
        self.asks_background = true;
        self.repaints = true;
    }

    pub fn draw(&mut self, render: impl FnOnce(&mut Frame)) -> io::Result<()> {
        // Nothing waits for the answer, which may never come.
        if std::mem::take(&mut self.asks_background) {
            reader::expect_answer();
            self.write_sequence(background::QUESTION)?;
        }
        queue!(self.terminal.backend_mut(), BeginSynchronizedUpdate)?;
        if std::mem::take(&mut self.repaints) {
            self.wipe()?;
        }
        self.terminal.draw(|frame| {
            render(frame);
            // Widgets clean their own text. This is the net under all of them.
            for cell in &mut frame.buffer_mut().content {
                if cell.symbol().chars().any(text::is_unsafe) {
                    cell.set_char(char::REPLACEMENT_CHARACTER);
                }
            }
        })?;
        execute!(self.terminal.backend_mut(), EndSynchronizedUpdate)
    }

    /// Leaves the terminal to the shell, or to an editor, while `work` runs.
    pub fn release_while<T>(&mut self, work: impl FnOnce() -> T) -> io::Result<T> {
        let _paused = reader::pause();
        give_back();
        let result = work();
        self.has_mouse = false;
        take()?;
        self.wipe()?;
        Ok(result)
    }
}

impl Drop for Tty {
    fn drop(&mut self) {
        give_back();
    }
}
