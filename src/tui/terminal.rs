//! Taking the terminal, and giving it back as it was: after a quit, a panic or a suspend.

use super::fallback;
use crate::text;
use crossterm::event::{self, KeyboardEnhancementFlags};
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

pub struct Screen {
    /// Its own `Drop` prints, and so panics, when the terminal is gone. `give_back` does its job.
    terminal: ManuallyDrop<Terminal<CrosstermBackend<BufWriter<Stdout>>>>,
    has_mouse: bool,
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
    if TAKEN.swap(false, Ordering::SeqCst) {
        let _ = execute!(
            io::stdout(),
            EndSynchronizedUpdate,
            crossterm::style::Print(MOUSE_OFF),
            event::PopKeyboardEnhancementFlags,
            event::DisableBracketedPaste,
            terminal::LeaveAlternateScreen,
            cursor::Show
        );
        let _ = terminal::disable_raw_mode();
    }
}

impl Screen {
    pub fn enter() -> io::Result<Self> {
        let report = std::panic::take_hook();
        // A panic on any thread ends the app: the supervisors then end the children, and the run resumes.
        std::panic::set_hook(Box::new(move |panic| {
            give_back();
            report(panic);
            std::process::exit(101);
        }));
        let backend = CrosstermBackend::new(BufWriter::with_capacity(64 * 1024, io::stdout()));
        let screen = Self {
            terminal: ManuallyDrop::new(Terminal::new(backend)?),
            has_mouse: false,
        };
        take().map(|()| screen)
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
    pub fn signal(&mut self, sequence: &str) -> io::Result<()> {
        self.terminal.backend_mut().write_all(sequence.as_bytes())
    }

    pub fn use_mouse(&mut self, on: bool) -> io::Result<()> {
        match std::mem::replace(&mut self.has_mouse, on) == on {
            true => Ok(()),
            false => self.signal(if on { MOUSE_ON } else { MOUSE_OFF }),
        }
    }

    pub fn draw(
        &mut self,
        repaint: bool,
        ascii: bool,
        render: impl FnOnce(&mut Frame),
    ) -> io::Result<()> {
        queue!(self.terminal.backend_mut(), BeginSynchronizedUpdate)?;
        if repaint {
            self.wipe()?;
        }
        self.terminal.draw(|frame| {
            render(frame);
            if ascii {
                fallback::to_ascii(frame.buffer_mut());
            }
            // Widgets clean their own text. This is the net under all of them.
            for cell in frame
                .buffer_mut()
                .content
                .iter_mut()
                .filter(|cell| cell.symbol().chars().any(text::is_unsafe))
            {
                cell.set_char(char::REPLACEMENT_CHARACTER);
            }
        })?;
        execute!(self.terminal.backend_mut(), EndSynchronizedUpdate)
    }

    /// Lends the terminal to the shell, or to an editor.
    pub fn lend<T>(&mut self, borrower: impl FnOnce() -> T) -> io::Result<T> {
        let _unread = super::reader::pause();
        give_back();
        let result = borrower();
        self.has_mouse = false;
        take()?;
        self.wipe().map(|()| result)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        give_back();
    }
}
