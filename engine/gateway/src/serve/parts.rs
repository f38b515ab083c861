//! An answer that comes in several URLs, each too short for all of it.
//!
//! Parts wait on disk, so they may come in any order, twice, or across a restart. They stay after
//! the answer is posted, so that a repeated part is a repeated post, which adds nothing.

use std::fs;
use std::path::Path;

use parking_lot::Mutex;
use serde_json::{Map, Value, json};
use substrate_durable::{self as durable, Access};
use substrate_kernel::Problem;
use substrate_text::OrLog;
use substrate_turns::{Kind, MAX_BODY_BYTES, Refusal, Seat};

use super::guest::Guest;
use crate::invite::parts_folder;
use crate::room_api::Reply;
use crate::room_api::arguments::{Arguments, bad};
use crate::room_api::table::Call;
use crate::room_api::transport::BLANK;
use crate::unwritable::unwritable;
use crate::waiting::blocking;

const MAX_PARTS: u64 = 1000;

struct Part {
    turn: u64,
    number: u64,
    of: u64,
    text: String,
}

enum Progress {
    Missing(Vec<u64>),
    Whole(String),
}

pub async fn add(guest: &Guest, mut given: Map<String, Value>) -> Result<Reply, Problem> {
    let mut count = |name| {
        given.remove(name).and_then(|value| match value {
            Value::String(digits) => digits.trim().parse::<u64>().ok(),
            other => other.as_u64(),
        })
    };
    let (Some(number), Some(of @ 1..=MAX_PARTS)) = (count("part"), count("of")) else {
        return Err(misnumbered());
    };
    let arguments = Arguments::check(Call::Say.tool(), given.clone())?;
    let (turn, text) =
        (arguments.get("turn").unwrap_or(0), arguments.get("text").unwrap_or_default());
    let part = Part { turn, number, of, text };
    let missing = match blocking(|| keep(guest, &part))? {
        Progress::Missing(missing) => missing,
        Progress::Whole(text) => {
            given.insert("text".into(), text.into());
            return guest.room_api.call(Call::Say.tool(), given).await;
        }
    };
    let place =
        [("turn", &turn as _), ("part", &missing[0] as _), ("of", &of as _), ("text", &BLANK as _)];
    let next = format!(
        "Add part {} and {}",
        missing[0],
        guest.room_api.transport.step(None, Call::Say, &place)
    );
    let words = format!("Part {number} of {of} is kept. Nothing is posted until all are in.\n");
    Ok(Reply::new(
        &json!({ "turn": turn, "part": number, "of": of, "missing": missing }),
        words,
        next,
    ))
}

fn misnumbered() -> Problem {
    let hint = format!("Number the parts from 1, as in part=1&of=3. There may be {MAX_PARTS}.");
    bad("`part` and `of` must be numbers, with `part` at most `of`.".into(), hint)
}

fn keep(guest: &Guest, part: &Part) -> Result<Progress, Problem> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    if !(1..=part.of).contains(&part.number) {
        return Err(misnumbered());
    }
    if part.text.is_empty() {
        return Err(Problem::usage(
            "empty_message",
            "This part is empty.",
            "Add its text after text=.",
        ));
    }
    let _alone = ONE_AT_A_TIME.lock();
    let all = parts_folder(&guest.room_api.space, &guest.token.hash());
    let folder = all.join(format!("{}-{}", part.turn, part.of));
    let path = |number: u64| folder.join(number.to_string());
    let missing = || (1..=part.of).filter(|number| !path(*number).exists()).collect::<Vec<_>>();

    if fs::read(path(part.number)).ok().as_deref() != Some(part.text.as_bytes()) {
        let status = guest.seat.status()?;
        let timely =
            if part.turn == status.turn { Ok(()) } else { Err(Refusal::StaleTurn(part.turn)) };
        timely
            .and(status.may(guest.room_api.participant()?, Kind::Message))
            .map_err(|refusal| status.refusal(&refusal))?;
        // Another turn, another count, or a new text after a whole one that was refused.
        if !folder.exists() || missing().is_empty() {
            fs::remove_dir_all(&all).or_log("remove the parts of a message");
        }
        if size(&folder) - size_of(&path(part.number)) + part.text.len() as u64
            > MAX_BODY_BYTES as u64
        {
            return Err(Problem::usage(
                "too_large",
                "The parts come to over 1 MiB.",
                "Shorten the text.",
            ));
        }
        let file = path(part.number);
        durable::make_folder(durable::folder_of(&file))
            .and_then(|()| durable::replace(&file, part.text.as_bytes(), Access::Private))
            .map_err(|error| unwritable(&file, error))?;
    }
    match missing() {
        missing if !missing.is_empty() => Ok(Progress::Missing(missing)),
        _ => {
            let whole: Result<_, _> =
                (1..=part.of).map(|number| fs::read_to_string(path(number))).collect();
            let lost = |error| {
                Problem::failed("io", format!("A part was lost: {error}."), "Send all again.")
            };
            whole.map(Progress::Whole).map_err(lost)
        }
    }
}

fn size(folder: &Path) -> u64 {
    durable::finished_files(folder).map(|item| size_of(&item.path())).sum()
}

fn size_of(path: &Path) -> u64 {
    fs::metadata(path).map_or(0, |file| file.len())
}
