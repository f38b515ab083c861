//! A line on standard error for each seat that is at work, at a terminal only.

use std::collections::HashMap;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use substrate_agents::TurnUnderWay;
use substrate_text::{escape_line, quantity, shortened};
use substrate_turns::{Act, Name, conclusion_of};

use crate::progress::draw_target;

/// It leaves nothing on the screen when it is dropped.
pub struct SeatProgress {
    lines: MultiProgress,
    /// What the round's seats are doing, such as `answering`.
    doing: &'static str,
    seats: Vec<(Name, ProgressBar)>,
    /// Each seat's latest step, such as `Bash pytest -q`, where that is known.
    pub steps: HashMap<Name, String>,
}

impl SeatProgress {
    /// How often to call `show`.
    pub const TICK: Duration = Duration::from_millis(100);

    /// Adds a line for each seat, below those of earlier rounds.
    pub fn begin_round(&mut self, seats: &[Name], doing: &'static str) {
        let width = seats.iter().map(|seat| seat.as_str().chars().count()).max().unwrap_or(0);
        let line = |seat: &Name| {
            let line = self.lines.add(ProgressBar::new_spinner().with_style(style("{spinner}")));
            line.set_prefix(format!("{:width$}", seat.as_str()));
            line.set_message("starting");
            (seat.clone(), line)
        };
        let lines: Vec<_> = seats.iter().map(line).collect();
        self.seats.extend(lines);
        self.doing = doing;
    }

    /// Adds a line for each of `seats` that has none open, as for a second try.
    pub fn keep_lines(&mut self, seats: &[Name], doing: &'static str) {
        let without = seats.iter().filter(|seat| self.open_line(seat).is_none());
        self.begin_round(&without.cloned().collect::<Vec<_>>(), doing);
    }

    /// `turns` are those of `Drivers::turns`.
    pub fn show(&self, turns: &HashMap<Name, TurnUnderWay>) {
        for (seat, _) in &self.seats {
            let (Some(line), Some(turn)) = (self.open_line(seat), turns.get(seat)) else {
                continue;
            };
            match &turn.done {
                None => {
                    let step = self.steps.get(seat).map(|step| format!(": {}", escape_line(step)));
                    let (took, step) = (seconds(turn.started.elapsed()), step.unwrap_or_default());
                    line.set_message(format!("{} {took}{step}", self.doing));
                    line.tick();
                }
                Some((took, Act::GiveUp { reason } | Act::Halt { reason })) => {
                    self.finish(seat, *took, Err(reason))
                }
                Some((took, Act::Say { text, .. })) => {
                    self.finish(seat, *took, Ok(&conclusion_of(text).unwrap_or_default()))
                }
                Some((took, _)) => self.finish(seat, *took, Ok("")),
            }
        }
    }

    /// Ends a seat's line with a few words on its result, or on its failure.
    pub fn finish(&self, seat: &Name, took: Duration, result: Result<&str, &str>) {
        let Some(line) = self.open_line(seat) else { return };
        let (mark, state, words) = match result {
            Ok(words) => ("✓", "done in", words),
            Err(reason) => ("✗", "failed after", reason),
        };
        let words = shortened(&escape_line(words), 200);
        let colon = if words.is_empty() { "" } else { ": " };
        line.set_style(style(mark));
        line.finish_with_message(format!("{state} {}{colon}{words}", seconds(took)));
    }

    /// A seat's line in the latest round, unless that is finished.
    fn open_line(&self, seat: &Name) -> Option<&ProgressBar> {
        let latest = self.seats.iter().rfind(|(known, _)| known == seat);
        latest.map(|(_, line)| line).filter(|line| !line.is_finished())
    }
}

impl Default for SeatProgress {
    fn default() -> Self {
        let lines = MultiProgress::with_draw_target(draw_target());
        Self { lines, doing: "", seats: Vec::new(), steps: HashMap::new() }
    }
}

impl Drop for SeatProgress {
    fn drop(&mut self) {
        self.seats.iter().for_each(|(_, line)| self.lines.remove(line));
        let _ = self.lines.clear();
    }
}

fn style(mark: &str) -> ProgressStyle {
    ProgressStyle::with_template(&format!("{mark} {{prefix}}  {{wide_msg}}"))
        .expect("it is a template")
}

fn seconds(time: Duration) -> String {
    match time.as_secs() {
        0 => "0s".into(),
        whole => quantity::spell(Duration::from_secs(whole)),
    }
}
