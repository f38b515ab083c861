//! The floor rules, through real seats on real files.

mod blind;
mod floor;
mod formats;
mod local_folder;
mod model;
mod moderation;
mod random_acts;
mod reading;
mod replacing;
mod requests;
mod waiting;

use substrate_turns::{
    Act, Entry, LocalSeat, Name, Query, Request, Seat, Setup, Space, Status, transcript,
};
use tempfile::TempDir;

/// The room `r`, with the moderator `chair` and the seats `a`, `b` and `c`.
struct Fixture {
    space: Space,
    _folder: TempDir,
}

fn name(text: &str) -> Name {
    text.parse().unwrap()
}

fn room() -> Fixture {
    room_with(|_| {})
}

fn room_with(adjust: impl FnOnce(&mut Setup)) -> Fixture {
    let folder = TempDir::new().unwrap();
    let space = Space::init(folder.path()).unwrap();
    let mut setup = Setup::new(name("r"), name("chair"), "Topic", ["a", "b", "c"].map(name).into());
    adjust(&mut setup);
    space.create(&setup).unwrap();
    Fixture { space, _folder: folder }
}

fn redirect(to: &str) -> Act {
    Act::ask([name(to)], "")
}

impl Fixture {
    fn seat(&self, who: &str) -> LocalSeat {
        self.space.seat("r", Some(name(who))).unwrap()
    }

    fn status(&self) -> Status {
        self.space.seat("r", None).unwrap().status().unwrap()
    }

    fn floor(&self) -> String {
        self.status().floor.to_string()
    }

    #[track_caller]
    fn act(&self, who: &str, request: impl Into<Request>) -> Entry {
        self.seat(who).act(request.into()).unwrap()
    }

    /// The refusal's code. Nothing may have been written.
    #[track_caller]
    fn refused(&self, who: &str, request: impl Into<Request>) -> String {
        let before = self.status();
        let problem = self.seat(who).act(request.into()).unwrap_err();
        assert_eq!(self.status(), before);
        problem.code.into()
    }

    /// Each says something new, in turn.
    #[track_caller]
    fn speak(&self, speakers: &str) {
        for who in speakers.split(' ') {
            self.act(who, Act::say(format!("{who} at {}", self.status().head)));
        }
    }

    #[track_caller]
    fn pass(&self, speakers: &str) {
        speakers.split(' ').for_each(|who| _ = self.act(who, Act::PASS));
    }

    fn seqs(&self, who: &str, query: Query) -> Vec<u64> {
        transcript(&self.seat(who), query).map(|entry| entry.unwrap().seq).collect()
    }
}
