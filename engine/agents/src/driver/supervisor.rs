//! Keeps a driver behind every seat that has an approved agent, and wakes the drivers that a change
//! of the room concerns. So a turn costs about the same with 200 driven seats as with two.

use std::collections::HashMap;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use substrate_kernel::Problem;
use substrate_turns::{
    Activity, LocalSeat, Name, Phase, Seat, Status, Subscription, is_unreadable,
};

use super::seat::Driver;
use super::threads::shared::{Notice, Shared};
use super::threads::wakeups::Wakeups;
use crate::Roster;

/// How often seats without a driver are looked at again, for a new definition or approval.
const CHECK_SEATS: Duration = Duration::from_millis(500);

pub(super) type Ended = Result<(), Problem>;

pub(super) struct Supervisor {
    shared: Arc<Shared>,
    room: LocalSeat,
    wakeups: Wakeups,
    _watch: Subscription,
    drivers: HashMap<Name, JoinHandle<Ended>>,
    /// The last problem of each seat, which is told only once.
    reported: HashMap<Name, Problem>,
}

impl Supervisor {
    pub fn new(shared: Arc<Shared>, room: LocalSeat) -> Result<Self, Problem> {
        let wakeups = shared.wakeups(None);
        let _watch = wakeups.follow(&room)?;
        Ok(Self {
            shared,
            room,
            wakeups,
            _watch,
            drivers: HashMap::new(),
            reported: HashMap::new(),
        })
    }

    /// Until the room ends, or the drivers are stopped.
    pub fn work(mut self) -> Ended {
        let (mut before, mut next_check) = (None, Instant::now());
        let ended = loop {
            let status = match self.room.status() {
                Ok(status) if status.status != Phase::Ended && !self.shared.is_stopped() => status,
                // The drivers tell of it, and wait for git or `repair` as this does.
                Err(problem) if is_unreadable(&problem) && !self.shared.is_stopped() => {
                    if before.take().is_some() {
                        self.drivers.keys().for_each(|seat| self.shared.wake(seat));
                    }
                    self.wakeups.wait(CHECK_SEATS);
                    continue;
                }
                _ if self.shared.is_stopped() => break Ok(()),
                other => break other.map(drop),
            };
            match before.as_ref().and_then(|before| finished_turns(before, &status)) {
                Some(finished) => {
                    finished.chain([&status.floor]).for_each(|seat| self.shared.wake(seat))
                }
                None => self.drivers.keys().for_each(|seat| self.shared.wake(seat)),
            }
            if Instant::now() >= next_check {
                self.check_seats(&status);
                next_check = Instant::now() + CHECK_SEATS;
            }
            before = Some(status);
            self.wakeups.wait(next_check.saturating_duration_since(Instant::now()));
        };
        if ended.is_ok() {
            self.shared.wake_all()
        } else {
            self.shared.stop()
        }
        self.drivers.into_values().map(join).fold(ended, Result::and)
    }

    fn check_seats(&mut self, status: &Status) {
        let finished: Vec<_> = self.drivers.extract_if(|_, driver| driver.is_finished()).collect();
        for (name, driver) in finished {
            join(driver).unwrap_or_else(|problem| self.report(&name, problem));
        }
        // A driver whose presence was removed announces it again at its next look.
        let presence = self.room.presence().unwrap_or_default();
        let away = presence.iter().filter(|seat| seat.activity == Activity::Away);
        away.for_each(|seat| self.shared.wake(&seat.name));
        let vacant: Vec<_> =
            status.seats.iter().filter(|seat| !self.drivers.contains_key(seat)).collect();
        if vacant.is_empty() {
            return;
        }
        let roster = match Roster::for_room(&self.shared.space, self.room.room_name()) {
            Ok(roster) => roster,
            Err(problem) => return self.report(&Name::system(), problem),
        };
        for name in vacant.into_iter().filter(|seat| roster.has(seat)) {
            self.start_driver(&roster, name).unwrap_or_else(|problem| self.report(name, problem));
        }
    }

    fn start_driver(&mut self, roster: &Roster, name: &Name) -> Result<(), Problem> {
        let agent = roster.agent(name)?.if_approved()?;
        let seat = Arc::new(self.shared.space.seat(self.room.room_name(), Some(name.clone()))?);
        let driver = Driver::new(self.shared.clone(), seat, &agent, None)?;
        self.reported.remove(name);
        self.drivers.insert(name.clone(), thread::spawn(move || driver.attend()));
        Ok(())
    }

    fn report(&mut self, name: &Name, problem: Problem) {
        let is_new = self.reported.insert(name.clone(), problem.clone()).as_ref() != Some(&problem);
        match self.shared.space.seat(self.room.room_name(), Some(name.clone())) {
            _ if !is_new || problem.code == "no_agent" => {}
            // Another driver's presence is not ours to overwrite.
            Ok(_) if problem.code == "already_driven" => {
                let text = "is driven by another process; this one stands by to take over".into();
                self.shared.tell(Notice {
                    seat: name.clone(),
                    text,
                    problem: Some(problem),
                    entry: None,
                });
            }
            Ok(seat) if name.is_system() => self.shared.warn(&seat, problem),
            Ok(seat) => self.shared.report(&seat, problem),
            Err(_) => {}
        }
    }
}

pub(super) fn join(thread: JoinHandle<Ended>) -> Ended {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// The seats whose turns have ended, if nothing else has happened in between.
fn finished_turns<'a>(
    before: &'a Status,
    now: &'a Status,
) -> Option<impl Iterator<Item = &'a Name>> {
    let setting = |it: &Status| (it.round, it.status, it.extra, it.seats.len());
    let count = before.due.len().checked_sub(now.due.len())?;
    let is_same = count > 0 || before.turn_started == now.turn_started;
    let is_all =
        is_same && setting(before) == setting(now) && before.head + count as u64 == now.head;
    is_all.then(|| before.due.iter().filter(|seat| !now.due.contains(seat)).take(count))
}
