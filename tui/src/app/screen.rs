//! Takes over the terminal, and gives it back as it was: on quitting, a panic, a signal or a
//! suspend.

use std::io::{self, BufWriter, Stdout, Write};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread;

use crossterm::clipboard::CopyToClipboard;
use crossterm::execute;
use crossterm::terminal::{self, BeginSynchronizedUpdate, Clear, ClearType, EndSynchronizedUpdate};
use parking_lot::Mutex;
use ratatui::Frame;
use ratatui::backend::CrosstermBackend;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};
use signal_hook::iterator::Signals;
use substrate_kernel::Problem;
use substrate_text::escape_line;

use super::{Message, Outcome};

/// In order: save the title, alternate screen, bracketed paste, unambiguous keys (for Shift+Enter).
/// A terminal ignores the modes that it does not know, so none is asked about first.
const ENTER: &str = "\x1b[22;0t\x1b[?1049h\x1b[?2004h\x1b[>1u";
const LEAVE: &str = "\x1b[?2026l\x1b[<1u\x1b[?2004l\x1b[0m\x1b[?1049l\x1b[?25h\x1b[23;0t";
/// Clicks, drags and the wheel. Crossterm's own command also reports every movement.
const MOUSE_ON: &str = "\x1b[?1002h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1002l";

struct Modes {
    entered: bool,
    mouse: bool,
    /// What is on the terminal is no longer what was last drawn.
    stale: bool,
}

/// Shared with the panic hook and the signal thread. Whoever writes to the terminal holds it.
static MODES: Mutex<Modes> = Mutex::new(Modes { entered: false, mouse: true, stale: true });

static IS_OPEN: AtomicBool = AtomicBool::new(false);

/// Whether a full screen has the terminal, or has lent it to an editor.
pub fn screen_is_open() -> bool {
    IS_OPEN.load(Ordering::Relaxed)
}

impl Modes {
    fn enter(&mut self) -> io::Result<()> {
        terminal::enable_raw_mode()?;
        (self.entered, self.stale) = (true, true);
        write(&[ENTER, if self.mouse { MOUSE_ON } else { "" }].concat())
    }

    fn leave(&mut self) {
        if std::mem::take(&mut self.entered) {
            restore();
        }
    }
}

/// Errors are dropped, since they mean that the terminal is gone.
fn restore() {
    let _ = write(&[MOUSE_OFF, LEAVE].concat());
    let _ = terminal::disable_raw_mode();
}

fn write(text: &str) -> io::Result<()> {
    let mut out = io::stdout();
    out.write_all(text.as_bytes())?;
    out.flush()
}

pub(super) fn unusable(error: io::Error) -> Problem {
    let hint = "Run this in a terminal, or use `substrate tui --plain`.";
    Problem::failed("terminal", format!("The terminal cannot be used: {error}."), hint)
}

pub(super) struct Screen {
    /// Never dropped: it would show the cursor, as `leave` does, and panic if the terminal is gone.
    terminal: ManuallyDrop<ratatui::Terminal<CrosstermBackend<BufWriter<Stdout>>>>,
    title: String,
}

impl Screen {
    pub fn open(messages: mpsc::Sender<Message>) -> Result<Self, Problem> {
        let backend = CrosstermBackend::new(BufWriter::with_capacity(1 << 16, io::stdout()));
        let terminal = ratatui::Terminal::new(backend).map_err(unusable)?;
        watch_signals(messages.clone()).map_err(unusable)?;
        watch_hang_up(messages.clone());
        watch_panics(messages);
        let mut screen = Self { terminal: ManuallyDrop::new(terminal), title: String::new() };
        IS_OPEN.store(true, Ordering::Relaxed);
        screen.enter()?;
        Ok(screen)
    }

    pub fn enter(&mut self) -> Outcome {
        MODES.lock().enter().map_err(unusable)
    }

    pub fn leave(&mut self) {
        MODES.lock().leave();
    }

    pub fn invalidate(&mut self) {
        MODES.lock().stale = true;
    }

    /// Returns whether the app now gets the mouse.
    pub fn toggle_mouse(&mut self) -> Result<bool, Problem> {
        let mut modes = MODES.lock();
        modes.mouse = !modes.mouse;
        write(if modes.mouse { MOUSE_ON } else { MOUSE_OFF }).map_err(unusable)?;
        Ok(modes.mouse)
    }

    pub fn send(&mut self, escape: &str) -> Outcome {
        write(escape).map_err(unusable)
    }

    pub fn copy(&mut self, text: &str) -> Outcome {
        execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text)).map_err(unusable)
    }

    pub fn set_title(&mut self, title: &str) -> Outcome {
        if self.title == title {
            return Ok(());
        }
        self.title = title.to_owned();
        self.send(&format!("\x1b]2;{}\x07", escape_line(title)))
    }

    pub fn draw(&mut self, draw: impl FnOnce(&mut Frame)) -> io::Result<()> {
        let mut modes = MODES.lock();
        // Flushed at once: if drawing panics, what is still buffered would land on its message.
        execute!(self.terminal.backend_mut(), BeginSynchronizedUpdate)?;
        if std::mem::take(&mut modes.stale) {
            // `Terminal::clear` would ask for the cursor's place, and wait for the answer.
            execute!(self.terminal.backend_mut(), Clear(ClearType::All))?;
            self.terminal.swap_buffers();
            self.title.clear();
        }
        self.terminal.draw(draw)?;
        execute!(self.terminal.backend_mut(), EndSynchronizedUpdate)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        // The panic hook has left already, and leaving twice would move the cursor.
        if !thread::panicking() {
            self.leave();
        }
        IS_OPEN.store(false, Ordering::Relaxed);
    }
}

fn watch_signals(messages: mpsc::Sender<Message>) -> io::Result<()> {
    let mut signals = Signals::new([SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGTSTP])?;
    thread::spawn(move || {
        let mut asked_to_quit = false;
        for signal in &mut signals {
            // The app gets one chance to end in good order.
            if signal != SIGTSTP && !std::mem::replace(&mut asked_to_quit, true) {
                let _ = messages.send(Message::Quit);
                continue;
            }
            let mut modes = MODES.lock();
            let was_entered = modes.entered;
            modes.leave();
            let _ = signal_hook::low_level::emulate_default_handler(signal);
            if was_entered && modes.enter().is_ok() {
                let _ = messages.send(Message::Wake);
            }
        }
    });
    Ok(())
}

/// No signal tells a process outside the terminal's session that the terminal has gone, and
/// crossterm would go on reading its end for ever.
fn watch_hang_up(messages: mpsc::Sender<Message>) {
    thread::spawn(move || {
        let out = io::stdout();
        let mut terminal = [PollFd::new(&out, PollFlags::empty())];
        while poll(&mut terminal, None) == Err(Errno::INTR) {}
        if terminal[0].revents().intersects(PollFlags::HUP | PollFlags::ERR) {
            let _ = messages.send(Message::Quit);
        }
    });
}

/// A panic's message would vanish with the alternate screen, or be written across it.
fn watch_panics(messages: mpsc::Sender<Message>) {
    let drawing_thread = thread::current().id();
    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if thread::current().id() == drawing_thread {
            // Without taking the modes, which this thread holds while it draws.
            restore();
            return print(panic);
        }
        let hint = "This is a bug in Substrate. Restart it if something stops working.";
        let problem = Problem::failed("panic", format!("A background task {panic}."), hint);
        if messages.send(Message::Done(Box::new(|_| Err(problem)))).is_err() {
            print(panic);
        }
    }));
}

#[cfg(test)]
mod tests {
    use portable_pty::CommandBuilder;
    use substrate_test_support::Terminal;

    use super::*;

    /// The test runs itself in a terminal, and panics there in the middle of a frame.
    #[test]
    fn the_terminal_is_restored_after_a_panic_and_shows_its_message() {
        if std::env::var_os("PANIC_NOW").is_some() {
            let _ = Screen::open(mpsc::channel().0).unwrap().draw(|_| panic!("on purpose"));
            return;
        }
        let mut command = CommandBuilder::new(std::env::current_exe().unwrap());
        command.args(["--nocapture", "restored_after_a_panic"]);
        command.env("PANIC_NOW", "1");
        let mut terminal = Terminal::start(command, (100, 200));
        assert_ne!(terminal.finish(), 0);
        assert!(terminal.output().contains(ENTER) && terminal.is_restored());
        terminal.wait_for("on purpose");
    }
}
