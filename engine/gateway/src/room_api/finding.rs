//! The calls that look across rooms: the list of rooms, and search.

use std::ops::ControlFlow;

use serde_json::json;
use substrate_kernel::Problem;
use substrate_turns::{Phase, Search, Seat, markup};

use super::arguments::Arguments;
use super::describing::line;
use super::table::Call;
use super::transport::{Argument, BLANK, Transport};
use super::{Reply, RoomApi};

/// How much of a long entry is shown around a match, and how much of that comes before it.
const EXCERPT_BYTES: usize = 600;
const LEAD_BYTES: usize = 200;

impl RoomApi {
    pub(super) fn rooms(&self, arguments: &Arguments) -> Result<Reply, Problem> {
        let names = match &self.invite {
            Some((room, _)) => vec![room.clone()],
            None => self.space.unarchived_room_names()?,
        };
        let skip = arguments.get("skip").unwrap_or(0);
        let you = self.name.as_ref().map_or("an onlooker", |name| name.as_str());
        let (mut rooms, mut words, mut bytes, mut yours) = (Vec::new(), String::new(), 0, None);
        for room in names.iter().skip(skip) {
            // One damaged room must not hide the others.
            let listed =
                match self.space.seat(room, self.name.clone()).and_then(|seat| seat.status()) {
                    Ok(status) => {
                        let is_seated =
                            self.name.iter().any(|name| status.participant(name).is_some());
                        let floor = self.describer(&status).floor();
                        let seat = if is_seated { "" } else { " You have no seat here." };
                        words += &format!("{room}: {}\n  {floor}{seat}\n", line(&status.topic));
                        if status.your_turn
                            || is_seated && status.status != Phase::Ended && yours.is_none()
                        {
                            yours = Some(room);
                        }
                        json!(status)
                    }
                    Err(problem) => {
                        let problem = self.explain(problem);
                        words += &format!("{room}: {}\n", line(&problem.message));
                        json!({ "room": room, "error": problem })
                    }
                };
            bytes += listed.to_string().len();
            rooms.push(listed);
            if bytes > self.transport.page_bytes() {
                break;
            }
        }
        let seen = skip.saturating_add(rooms.len());
        let next = match yours {
            _ if seen < names.len() => {
                let step = self.transport.step(None, Call::Rooms, &[("skip", &seen)]);
                format!("There are {} more rooms. For them, {step}", names.len() - seen)
            }
            Some(room) => {
                format!("To take part, {}", self.transport.step(Some(room), Call::Wait, &[]))
            }
            None => {
                format!("No open room here has a seat for {you}. Ask your user for one.")
            }
        };
        let words = format!("You are {you}. Rooms: {}.\n{words}", names.len());
        Ok(Reply::new(&json!({ "rooms": rooms, "more": seen < names.len() }), words, next))
    }

    pub(super) fn search(&self, arguments: &Arguments) -> Result<Reply, Problem> {
        let search = Search {
            text: arguments.text("text").unwrap_or_default().into(),
            room: self.room(arguments)?.map(Into::into),
            author: arguments.get("author"),
            reader: self.name.clone(),
        };
        let skip: usize = arguments.get("skip").unwrap_or(0);
        let (mut pieces, mut seen, mut bytes, mut more) = (Vec::new(), 0, 0, false);
        self.space.search(&search, |found| {
            if bytes > self.transport.page_bytes() {
                more = true;
                return ControlFlow::Break(());
            }
            seen += 1;
            if seen > skip {
                let body = &found.entry.body;
                let place = body.find(&found.line).filter(|_| body.len() > EXCERPT_BYTES);
                let from =
                    place.map_or(0, |line| (line + found.span.start).saturating_sub(LEAD_BYTES));
                let mut piece = self.piece(found.entry, from, EXCERPT_BYTES);
                piece.room = Some(found.room);
                bytes += piece.size();
                pieces.push(piece);
            }
            ControlFlow::Continue(())
        })?;

        let room = search.room.as_ref().and_then(|room| room.trim().parse().ok());
        let next = if more {
            let mut same: Vec<Argument> = vec![("text", &search.text), ("skip", &seen)];
            same.extend(search.author.iter().map(|author| ("author", author as _)));
            let step = self.transport.step(room.as_ref(), Call::Search, &same);
            format!("There are more matches. For them, {}", line(&step))
        } else {
            let unnamed = room.is_none() && matches!(self.transport, Transport::Tools);
            let place: [Argument; 2] = [("room", &BLANK), ("after", &BLANK)];
            let step =
                self.transport.step(room.as_ref(), Call::Read, &place[usize::from(!unnamed)..]);
            format!("There are no more matches. To read on from an entry, {step}")
        };
        let words = format!("{}\n{}", markup::LEGEND, self.section("Matches", &pieces));
        Ok(Reply::new(&json!({ "entries": pieces, "more": more }), words, next))
    }
}
