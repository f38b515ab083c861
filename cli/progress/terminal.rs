//! Standard error, for progress lines that are drawn again after a key was pressed.

use std::io;

use console::Term;
use indicatif::{ProgressDrawTarget, TermLike};

const FRAMES_PER_SECOND: u8 = 20;

pub fn draw_target() -> ProgressDrawTarget {
    if ProgressDrawTarget::stderr().is_hidden() {
        return ProgressDrawTarget::hidden();
    }
    let terminal = Box::new(CursorAtLeft(Term::buffered_stderr()));
    ProgressDrawTarget::term_like_with_hz(terminal, FRAMES_PER_SECOND)
}

/// indicatif leaves the cursor at the right edge. There the echo of a key or of `^C` would start a
/// new row, and every later frame would be drawn a row too low.
#[derive(Debug)]
struct CursorAtLeft(Term);

impl TermLike for CursorAtLeft {
    fn flush(&self) -> io::Result<()> {
        self.0.write_str("\r")?;
        self.0.flush()
    }

    fn width(&self) -> u16 {
        self.0.width()
    }

    fn height(&self) -> u16 {
        self.0.height()
    }

    fn move_cursor_up(&self, rows: usize) -> io::Result<()> {
        self.0.move_cursor_up(rows)
    }

    fn move_cursor_down(&self, rows: usize) -> io::Result<()> {
        self.0.move_cursor_down(rows)
    }

    fn move_cursor_right(&self, columns: usize) -> io::Result<()> {
        self.0.move_cursor_right(columns)
    }

    fn move_cursor_left(&self, columns: usize) -> io::Result<()> {
        self.0.move_cursor_left(columns)
    }

    fn write_line(&self, text: &str) -> io::Result<()> {
        self.0.write_line(text)
    }

    fn write_str(&self, text: &str) -> io::Result<()> {
        self.0.write_str(text)
    }

    fn clear_line(&self) -> io::Result<()> {
        self.0.clear_line()
    }
}
