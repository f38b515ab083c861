//! The time axis of the lanes, and the bars, counts and marks that are drawn along it.

use std::ops::Range;

use substrate_themes::Role;

use crate::fit;
use crate::replay::index::{Index, Seq, Sign, Track, through};

const LEVELS: [char; 7] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇'];

/// Which ticks the columns stand for.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Axis {
    first: u64,
    last: u64,
    columns: usize,
}

impl Axis {
    /// The range's end is on the axis too.
    pub fn new(ticks: &Range<u64>, columns: usize) -> Self {
        Self { first: ticks.start, last: ticks.end, columns: columns.max(1) }
    }

    fn column(self, tick: u64) -> usize {
        let scaled = u128::from(tick.saturating_sub(self.first)) * self.columns as u128;
        ((scaled / u128::from(self.last - self.first + 1)) as usize).min(self.columns - 1)
    }

    pub fn last_tick(self, column: usize) -> u64 {
        let after = (column as u128 + 1) * u128::from(self.last - self.first + 1);
        self.first + (after.div_ceil(self.columns.max(1) as u128) as u64 - 1)
    }

    /// The last event before the axis begins.
    fn before(self, index: &Index) -> Seq {
        self.first.checked_sub(1).map_or(0, |tick| index.seq_at(tick))
    }

    /// For each column, about how many of a node's instances ran at once.
    pub fn counts(self, track: &Track, index: &Index) -> Vec<usize> {
        let standing = |seq| (track.started(seq), track.open(seq));
        let mut was = standing(self.before(index));
        let count = |column| {
            let now = standing(index.seq_at(self.last_tick(column)));
            let was = std::mem::replace(&mut was, now);
            was.1.max(now.1).max(usize::from(now.0 > was.0))
        };
        (0..self.columns).map(count).collect()
    }

    /// Round times, each with its column, as far apart as their labels need.
    pub fn ruler(self) -> Vec<(usize, String)> {
        let mut steps = (0..18).flat_map(|power| [1, 2, 5].map(|digit| digit * 10u64.pow(power)));
        let span = u128::from(self.last - self.first);
        let step = steps
            .find(|step| u128::from(*step) * self.columns as u128 > 9 * span)
            .unwrap_or(u64::MAX);
        let (unit, name) = match self.last {
            0..1_000 => (1.0, "µs"),
            1_000..1_000_000 => (1e3, "ms"),
            _ => (1e6, "s"),
        };
        let (mut labels, mut free) = (Vec::new(), 0);
        // A round time within a column before the start still counts.
        let first = self.first.saturating_sub((self.last - self.first) / self.columns as u64);
        for tick in (first.next_multiple_of(step)..=self.last).step_by(step as usize) {
            let label =
                if tick == 0 { "0".into() } else { format!("{}{name}", tick as f64 / unit) };
            let (column, width) = (self.column(tick), fit::width(&label));
            if column >= free && column + width <= self.columns {
                free = column + width + 2;
                labels.push((column, label));
            }
        }
        labels
    }
}

/// One row of the lanes. What comes after the cursor is faint.
pub struct Strip<'a> {
    axis: Axis,
    index: &'a Index,
    cursor: Seq,
    cells: Vec<(char, Role)>,
}

impl<'a> Strip<'a> {
    pub fn new(axis: Axis, index: &'a Index, cursor: Seq) -> Self {
        Self { axis, index, cursor, cells: vec![(' ', Role::Text); axis.columns] }
    }

    fn column(&self, seq: Seq) -> usize {
        self.axis.column(self.index.tick(seq))
    }

    pub fn bar(&mut self, id: u32) {
        let (lane, cursor) = (self.index.lanes[id as usize], self.cursor);
        let (sign, latest) = (self.index.sign_of(id, cursor), self.index.seq_at(self.axis.last));
        if lane.end <= self.axis.before(self.index) || lane.start > latest {
            return;
        }
        let [first, last, here] = [lane.start, lane.end, cursor].map(|seq| self.column(seq));
        for (column, cell) in self.cells.iter_mut().enumerate().take(last + 1).skip(first) {
            let is_end = column == last && lane.end <= latest;
            let is_past = cursor >= lane.end || (cursor >= lane.start && column <= here);
            *cell = match (is_past, is_end, lane.sign) {
                (true, ..) if sign.is_open() && column == here => (sign.symbol(), sign.role()),
                (true, true, Sign::Done) => (if first == last { '┃' } else { '┫' }, sign.role()),
                (true, true, _) => (sign.symbol(), sign.role()),
                // A start never hides an end, nor what is to come what has been.
                _ if cell.0 != ' ' => continue,
                (true, false, _) => ('━', sign.role()),
                (false, true, Sign::Done) => (if first == last { '│' } else { '┤' }, Role::Faint),
                (false, true, end) => (end.symbol(), Role::Faint),
                (false, false, _) => ('─', Role::Faint),
            };
        }
    }

    /// Shows `Axis::counts`, and where any instance did not finish.
    pub fn density(&mut self, track: &Track, counts: &[usize]) {
        let (here, has_begun) = (self.column(self.cursor), track.started(self.cursor) > 0);
        let cells = self.cells.iter_mut().zip(counts).enumerate();
        for (column, (cell, count)) in cells.filter(|(_, (_, count))| **count > 0) {
            let role = match () {
                _ if column > here || !has_begun => Role::Faint,
                _ if column == here && track.open(self.cursor) > 0 => Role::StateRunning,
                _ => Role::StateDone,
            };
            let level = LEVELS[(count * LEVELS.len()).div_ceil(track.peak) - 1];
            let single = if role == Role::Faint { '─' } else { '━' };
            *cell = (if track.peak > 2 { level } else { single }, role);
        }
        for sign in [Sign::Passed, Sign::Cancelled, Sign::Failed] {
            self.mark(&track.ends[sign as usize], sign.symbol(), sign.role());
        }
    }

    /// Puts `symbol` in each column that holds one of `seqs`.
    pub fn mark(&mut self, seqs: &[Seq], symbol: char, role: Role) {
        let mut seqs = &seqs[through(seqs, self.axis.before(self.index))
            ..through(seqs, self.index.seq_at(self.axis.last))];
        while let Some(&seq) = seqs.first() {
            let column = self.column(seq);
            self.cells[column] = (symbol, if seq > self.cursor { Role::Faint } else { role });
            seqs = &seqs[through(seqs, self.index.seq_at(self.axis.last_tick(column)).max(seq))..];
        }
    }

    /// The row in pieces of one role, with the cursor's line where there is room for it.
    pub fn pieces(mut self) -> Vec<(Role, String)> {
        let here = self.column(self.cursor);
        if (self.axis.first..=self.axis.last).contains(&self.index.tick(self.cursor.max(2)))
            && self.cells[here].0 == ' '
        {
            self.cells[here] = ('│', Role::ScrubberCursor);
        }
        let runs = self.cells.chunk_by(|a, b| a.1 == b.1);
        runs.map(|run| (run[0].1, run.iter().map(|cell| cell.0).collect())).collect()
    }
}
