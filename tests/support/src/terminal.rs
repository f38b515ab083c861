//! Runs the real binary in a pseudo-terminal, and reads its screen as an emulator shows it.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::{Project, eventually};

/// Longer than the gap within which the app takes keys for a paste.
const BETWEEN_KEYS: Duration = Duration::from_millis(25);
const CLEAR: &str = "\x1b[2J";
const FRAME_END: &str = "\x1b[?2026l";

pub struct Terminal {
    master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    child: Box<dyn Child + Send + Sync>,
    seen: Arc<Mutex<Seen>>,
    modes_at_start: String,
}

struct Seen {
    emulator: vt100::Parser<Signals>,
    bytes: Vec<u8>,
    frames: usize,
    /// The screen after the last whole frame, so that no test sees half of one.
    screen: vt100::Screen,
    closed: bool,
}

#[derive(Default)]
struct Signals {
    bells: usize,
    title: String,
}

impl vt100::Callbacks for Signals {
    fn audible_bell(&mut self, _: &mut vt100::Screen) {
        self.bells += 1;
    }

    fn set_window_title(&mut self, _: &mut vt100::Screen, title: &[u8]) {
        self.title = String::from_utf8_lossy(title).into_owned();
    }
}

impl Project {
    /// Starts `substrate ARGUMENTS` in a true-colour terminal of `(columns, rows)`.
    pub fn terminal(&self, arguments: &[&str], size: (u16, u16)) -> Terminal {
        Terminal::start(self.terminal_command(arguments), size)
    }

    /// For `Terminal::start`, when a test has more to set.
    pub fn terminal_command(&self, arguments: &[&str]) -> CommandBuilder {
        let mut command = CommandBuilder::new(&self.binary);
        command.args(arguments);
        command.cwd(self.path());
        command.env_clear();
        command.env("TERM", "xterm-256color");
        command.env("COLORTERM", "truecolor");
        self.environment().into_iter().for_each(|(name, value)| command.env(name, value));
        command
    }
}

impl Terminal {
    pub fn start(command: CommandBuilder, (columns, rows): (u16, u16)) -> Self {
        let pty = native_pty_system()
            .openpty(PtySize { rows, cols: columns, ..PtySize::default() })
            .unwrap();
        let modes_at_start = format!("{:?}", pty.master.get_termios());
        let child = pty.slave.spawn_command(command).unwrap();
        let emulator = vt100::Parser::new_with_callbacks(
            nonzero(rows),
            nonzero(columns),
            0,
            Signals::default(),
        );
        let screen = emulator.screen().clone();
        let seen = Arc::new(Mutex::new(Seen {
            emulator,
            bytes: Vec::new(),
            frames: 0,
            screen,
            closed: false,
        }));
        let (mut output, shared) = (pty.master.try_clone_reader().unwrap(), seen.clone());
        std::thread::spawn(move || {
            let mut chunk = [0; 1 << 14];
            while let Ok(count @ 1..) = output.read(&mut chunk) {
                shared.lock().unwrap().receive(&chunk[..count]);
            }
            shared.lock().unwrap().closed = true;
        });
        Self {
            keyboard: pty.master.take_writer().unwrap(),
            master: pty.master,
            child,
            seen,
            modes_at_start,
        }
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap()
    }

    /// With colours and the cursor.
    pub fn screen(&self) -> vt100::Screen {
        let seen = self.seen();
        let now = seen.emulator.screen();
        if now.alternate_screen() { seen.screen.clone() } else { now.clone() }
    }

    /// One line for each row, without the spaces at its end.
    pub fn text(&self) -> String {
        self.screen().rows(0, u16::MAX).map(|row| row.trim_end().to_owned() + "\n").collect()
    }

    /// All that the program has written, escapes included.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&self.seen().bytes).into_owned()
    }

    pub fn frames(&self) -> usize {
        self.seen().frames
    }

    pub fn bells(&self) -> usize {
        self.seen().emulator.callbacks().bells
    }

    pub fn title(&self) -> String {
        self.seen().emulator.callbacks().title.clone()
    }

    pub fn process_id(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    /// Waits until the screen's text passes `test`, and returns that text.
    #[track_caller]
    pub fn wait_until(&self, what: &str, mut test: impl FnMut(&str) -> bool) -> String {
        let started = Instant::now();
        loop {
            let closed = self.seen().closed;
            let text = self.text();
            if test(&text) {
                return text;
            }
            let hopeless = closed || started.elapsed() > Duration::from_secs(60);
            assert!(!hopeless, "gave up waiting for {what}; the screen shows:\n{text}");
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    #[track_caller]
    pub fn wait_for(&self, wanted: &str) -> String {
        self.wait_until(&format!("`{wanted}`"), |text| text.contains(wanted))
    }

    #[track_caller]
    pub fn wait_gone(&self, unwanted: &str) -> String {
        self.wait_until(&format!("`{unwanted}` to go"), |text| !text.contains(unwanted))
    }

    /// Writes bytes as they are, and does not wait.
    pub fn send(&mut self, bytes: &str) {
        self.keyboard.write_all(bytes.as_bytes()).unwrap();
        self.keyboard.flush().unwrap();
    }

    /// Writes bytes and waits for the next frame, so what follows is not part of the same burst.
    #[track_caller]
    pub fn send_and_settle(&mut self, bytes: &str) {
        self.wait_until("the first frame", |_| self.frames() > 0);
        let before = self.frames();
        self.send(bytes);
        self.wait_until("a frame", |_| self.frames() > before || self.seen().closed);
        std::thread::sleep(BETWEEN_KEYS);
    }

    /// Presses keys one after another, such as `"ctrl+k down enter"` or `"G"`.
    #[track_caller]
    pub fn press(&mut self, keys: &str) {
        for key in keys.split(' ') {
            self.send_and_settle(&bytes_of(key));
        }
    }

    #[track_caller]
    pub fn paste(&mut self, text: &str) {
        self.send_and_settle(&format!("\x1b[200~{text}\x1b[201~"));
    }

    /// Puts a message, a `/command` or an answer where the cursor is, and presses Enter.
    #[track_caller]
    pub fn submit(&mut self, text: &str) {
        self.paste(text);
        self.press("enter");
    }

    /// Clicks the first place where `text` is shown.
    #[track_caller]
    pub fn click_on(&mut self, text: &str) {
        let shown = self.wait_for(text);
        let (row, line) = shown.lines().enumerate().find(|(_, line)| line.contains(text)).unwrap();
        self.click(line[..line.find(text).unwrap()].chars().count() as u16, row as u16);
    }

    /// Columns and rows count from 0.
    pub fn click(&mut self, column: u16, row: u16) {
        let place = format!("{};{}", column + 1, row + 1);
        self.send_and_settle(&format!("\x1b[<0;{place}M\x1b[<0;{place}m"));
    }

    /// Turns the wheel; negative notches scroll up.
    pub fn wheel(&mut self, column: u16, row: u16, notches: i32) {
        let notch =
            format!("\x1b[<{};{};{}M", if notches < 0 { 64 } else { 65 }, column + 1, row + 1);
        self.send_and_settle(&notch.repeat(notches.unsigned_abs() as usize));
    }

    #[track_caller]
    pub fn resize(&mut self, columns: u16, rows: u16) {
        let start = self.seen().bytes.len();
        self.seen().emulator.screen_mut().set_size(nonzero(rows), nonzero(columns));
        self.master.resize(PtySize { rows, cols: columns, ..PtySize::default() }).unwrap();
        // A frame of the old size may be on its way. The first of the new size clears the screen.
        self.wait_until("a frame of the new size", |_| {
            let output = String::from_utf8_lossy(&self.seen().bytes[start..]).into_owned();
            output.split_once(CLEAR).is_some_and(|(_, rest)| rest.contains(FRAME_END))
        });
    }

    /// Sends a signal, such as `"TERM"`, to the program.
    pub fn signal(&self, name: &str) {
        let script = format!("kill -s {name} {}", self.process_id());
        assert!(std::process::Command::new("sh").args(["-c", &script]).status().unwrap().success());
    }

    /// Waits for the program to end, and returns its exit status.
    #[track_caller]
    pub fn finish(&mut self) -> u32 {
        let status = eventually("the program ends", || self.child.try_wait().unwrap());
        eventually("its output ends", || self.seen().closed.then_some(()));
        status.exit_code()
    }

    /// Whether the terminal's modes are the ones that the program found.
    pub fn is_restored(&self) -> bool {
        let screen = self.screen();
        format!("{:?}", self.master.get_termios()) == self.modes_at_start
            && !(screen.alternate_screen() || screen.hide_cursor() || screen.bracketed_paste())
            && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
    }
}

impl Seen {
    fn receive(&mut self, chunk: &[u8]) {
        for piece in chunk.split_inclusive(|byte| *byte == b'l') {
            self.emulator.process(piece);
            self.bytes.extend(piece);
            if self.bytes.ends_with(FRAME_END.as_bytes()) {
                self.frames += 1;
                self.screen = self.emulator.screen().clone();
            }
        }
    }
}

fn nonzero(size: u16) -> NonZeroU16 {
    size.try_into().unwrap()
}

fn bytes_of(key: &str) -> String {
    let bytes = match key {
        "enter" => "\r",
        // The unambiguous form, which cannot run together with the next key.
        "esc" => "\x1b[27u",
        "tab" => "\t",
        "shift+tab" => "\x1b[Z",
        "shift+enter" => "\x1b[13;2u",
        "space" => " ",
        "backspace" => "\x7f",
        "delete" => "\x1b[3~",
        "up" => "\x1b[A",
        "down" => "\x1b[B",
        "right" => "\x1b[C",
        "left" => "\x1b[D",
        "shift+right" => "\x1b[1;2C",
        "shift+left" => "\x1b[1;2D",
        "home" => "\x1b[H",
        "end" => "\x1b[F",
        "ctrl+home" => "\x1b[1;5H",
        "ctrl+end" => "\x1b[1;5F",
        "pageup" => "\x1b[5~",
        "pagedown" => "\x1b[6~",
        "f1" => "\x1bOP",
        "f2" => "\x1bOQ",
        _ => match key.split_once('+') {
            Some(("ctrl", letter)) => return char::from(letter.as_bytes()[0] & 0x1f).to_string(),
            Some(("alt", rest)) => return format!("\x1b{}", bytes_of(rest)),
            _ if key.chars().count() == 1 => key,
            _ => panic!("there is no key `{key}`"),
        },
    };
    bytes.to_owned()
}
