//! The basic floor rules a second time, in another shape: a pointer that moves along the seats,
//! where the engine keeps a queue. The property test holds the two together.

use substrate_turns::{Act, Phase};

pub const CHAIR: &str = "chair";

#[derive(Debug)]
pub struct Model {
    pub seats: Vec<String>,
    pub phase: Phase,
    pub turn: u64,
    pub head: u64,
    /// The seat whose regular turn it is; `None` is the moderator.
    pointer: Option<usize>,
    lent_to: Option<String>,
    rounds_left: u32,
    spoken: bool,
    moderator_passed: bool,
}

impl Model {
    pub fn new() -> Self {
        let seats = ["a", "b", "c"].map(String::from).into();
        let (pointer, lent_to, rounds_left, spoken, moderator_passed) = Default::default();
        Self {
            seats,
            phase: Phase::Active,
            turn: 1,
            head: 1,
            pointer,
            lent_to,
            rounds_left,
            spoken,
            moderator_passed,
        }
    }

    pub fn floor(&self) -> &str {
        self.lent_to.as_deref().unwrap_or(self.pointer.map_or(CHAIR, |seat| &self.seats[seat]))
    }

    fn has(&self, who: &str) -> bool {
        who == CHAIR || self.seats.iter().any(|seat| seat == who)
    }

    /// Whether the act is allowed. If it is, it has been applied.
    pub fn act(&mut self, who: &str, act: &Act) -> bool {
        let active = self.phase == Phase::Active;
        let allowed = match act {
            _ if self.phase == Phase::Ended => false,
            Act::Say { rounds, .. } | Act::Pass { rounds, .. } => {
                active && who == self.floor() && (rounds.is_none() || who == CHAIR)
            }
            _ if who != CHAIR => false,
            Act::Pause => active,
            Act::Resume => !active,
            Act::Skip => self.floor() != CHAIR,
            Act::Redirect { to, .. } => to.as_ref().is_none_or(|to| self.has(to.as_str())),
            Act::SeatAdd { name } => !self.has(name.as_str()),
            Act::SeatRemove { name } => {
                name.as_str() != CHAIR && self.has(name.as_str()) && self.seats.len() > 1
            }
            _ => true,
        };
        if allowed {
            self.head += 1;
            self.apply(act);
        }
        allowed
    }

    fn apply(&mut self, act: &Act) {
        match act {
            Act::Say { rounds, .. } => self.end_turn(true, *rounds),
            Act::Pass { rounds, .. } => self.end_turn(false, *rounds),
            Act::Skip => self.end_turn(false, None),
            Act::Pause => self.phase = Phase::Paused,
            Act::Resume => self.phase = Phase::Active,
            Act::End => self.phase = Phase::Ended,
            Act::Redirect { to, topic, .. } => {
                if to.is_some() || topic.is_none() {
                    self.lent_to = Some(to.as_ref().map_or(CHAIR.into(), ToString::to_string));
                }
                self.turn = self.head;
            }
            Act::SeatAdd { name } => self.seats.push(name.to_string()),
            Act::SeatRemove { name } => self.remove(name.as_str()),
            _ => {}
        }
    }

    fn end_turn(&mut self, spoke: bool, rounds: Option<u32>) {
        self.turn = self.head;
        self.spoken |= spoke;
        match (self.lent_to.take(), self.pointer) {
            (Some(_), _) => self.rounds_left = rounds.unwrap_or(self.rounds_left),
            (None, None) => {
                (self.pointer, self.rounds_left) = (Some(0), rounds.unwrap_or(1));
                (self.spoken, self.moderator_passed) = (false, !spoke);
            }
            (None, Some(seat)) => self.point_at(seat + 1),
        }
    }

    fn remove(&mut self, who: &str) {
        if who == self.floor() {
            (self.turn, self.lent_to) = (self.head, None);
        }
        let place = self.seats.iter().position(|seat| seat == who).unwrap();
        self.seats.remove(place);
        if let Some(seat) = self.pointer {
            self.point_at(seat - usize::from(place < seat));
        }
    }

    fn point_at(&mut self, seat: usize) {
        self.pointer = Some(seat);
        if seat == self.seats.len() {
            self.rounds_left -= 1;
            self.pointer = (self.spoken && self.rounds_left > 0).then_some(0);
            if !self.spoken && self.moderator_passed && self.lent_to.is_none() {
                self.phase = Phase::Paused;
            }
            (self.spoken, self.moderator_passed) = (false, false);
        }
    }
}
