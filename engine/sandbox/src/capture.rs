//! Keeps the start and the end of a command's output, in bounded memory. The end is where most
//! programs say what went wrong.

use std::collections::VecDeque;
use std::os::fd::OwnedFd;

/// The most that a pipe can hold, so one round of reading empties it.
const ROUND_BYTES: u64 = 1 << 20;

pub struct Capture {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    half: usize,
    pub total: u64,
}

impl Capture {
    pub fn new(max_bytes: u64) -> Self {
        let half = max_bytes.div_ceil(2) as usize;
        Self { head: Vec::new(), tail: VecDeque::new(), half, total: 0 }
    }

    /// Takes what the pipe holds now.
    pub fn read_from(&mut self, pipe: &OwnedFd) {
        let (mut buffer, end) = ([0; 16 << 10], self.total + ROUND_BYTES);
        while self.total < end {
            match rustix::io::read(pipe, &mut buffer) {
                Ok(length @ 1..) => self.add(&buffer[..length]),
                _ => break,
            }
        }
    }

    fn add(&mut self, bytes: &[u8]) {
        self.total += bytes.len() as u64;
        let (first, rest) = bytes.split_at(bytes.len().min(self.half - self.head.len()));
        self.head.extend_from_slice(first);
        self.tail.extend(rest);
        self.tail.drain(..self.tail.len().saturating_sub(self.half));
    }

    fn text(self, max_bytes: u64) -> String {
        let mut bytes = self.head;
        bytes.extend(self.tail);
        if self.total <= max_bytes {
            return String::from_utf8_lossy(&bytes).into();
        }
        let half = max_bytes as usize / 2;
        let head = &bytes[..character_start(&bytes, half.saturating_sub(1))];
        let tail = &bytes[bytes.len() - half..];
        let tail = &tail[tail.iter().take(3).take_while(|byte| *byte & 0xc0 == 0x80).count()..];
        let cut = self.total - (head.len() + tail.len()) as u64;
        let (head, tail) = (String::from_utf8_lossy(head), String::from_utf8_lossy(tail));
        format!("{head}\n[Output cut: {cut} bytes are left out here.]\n{tail}")
    }
}

/// Divides the limit between two outputs. A short one is kept whole, however long the other is.
pub fn share([out, err]: [Capture; 2], max_bytes: u64) -> [String; 2] {
    let for_err = err.total.min(max_bytes.saturating_sub(out.total).max(max_bytes / 2));
    [out.text(max_bytes - for_err), err.text(for_err)]
}

/// The last place up to `index` where a UTF-8 character starts.
pub fn character_start(bytes: &[u8], index: usize) -> usize {
    let starts = |at: &usize| bytes.get(*at).is_none_or(|byte| byte & 0xc0 != 0x80);
    (index.saturating_sub(3)..=index).rev().find(starts).unwrap_or(index)
}
