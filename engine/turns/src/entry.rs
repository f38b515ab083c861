//! An entry: one act in a room, as it is stored and as `--json` prints it.

use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;
use substrate_rooms::{Condition, Damage, EntryFile, Error, FORMAT, Fields, Name, Room};

use crate::{
    Attachment, CouncilResult, CouncilStep, Details, Handover, Kind, Ranking, SeatUsage, Stage,
    Tally, Time, Work, is_default,
};

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Entry {
    pub seq: u64,
    pub author: Name,
    pub at: Time,
    /// The turn in which it was written.
    pub turn: u64,
    /// The format that it was written in, and so the rules that it is replayed by.
    #[serde(default = "first_format")]
    pub format: u64,
    #[serde(default)]
    pub attachments: Vec<Attachment>,
    #[serde(flatten)]
    pub derived: Derived,
    #[serde(flatten)]
    pub work: Work,
    // It comes after the other flattened fields, since serde copies all that those leave over.
    #[serde(flatten)]
    pub details: Details,
    /// Its file is no longer as it was written. This is found by reading, and never stored.
    #[serde(default)]
    pub altered: bool,
    /// The project's files have changed since its verdict. This too is found by reading.
    #[serde(default)]
    pub outdated: bool,
    /// What it holds may not be what was said: it could not be checked, and had no spare copy.
    #[serde(default)]
    pub unverified: bool,
    #[serde(default)]
    pub hash: String,
    #[serde(default)]
    pub body: String,
}

/// Entries of format 1 do not state it.
fn first_format() -> u64 {
    1
}

fn is_first_format(format: &u64) -> bool {
    *format == first_format()
}

/// What its author did not say, but follows from the room and its rules. It is stored so that an
/// entry can be read by itself.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Derived {
    /// The loop guard found that the message only repeats its author.
    pub repeat: bool,
    /// Whose tokens its `usage` is, on an act that stopped driven turns.
    pub stopped: Vec<SeatUsage>,
    /// The entry that this one corrects, or is another try at.
    pub replaces: Option<u64>,
    /// Written in a blind round.
    pub blind: bool,
    /// It stands in for the history before it.
    pub summary: bool,
    /// The result of the poll that this entry closed.
    pub tally: Option<Tally>,
    /// The step of a council whose turn it ended.
    pub council: Option<CouncilStep>,
    /// What the `ANSWER:` line of a council's answer says.
    pub conclusion: Option<String>,
    /// Where a council's step ends: the most seats that agree, or those that agree with the judge.
    pub agreed: Option<Vec<Name>>,
    /// On the decision that records a council's result.
    pub result: Option<Box<CouncilResult>>,
    /// The result of the attempt that this entry closed.
    pub ranking: Option<Ranking>,
    /// The special round that this entry began.
    pub stage: Option<Stage>,
    /// Why the room paused, or the floor returned early, after this entry.
    pub outcome: Option<String>,
}

/// Written out here because `kind` comes second, apart from the fields that it selects.
impl Serialize for Entry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct InOrder<'a> {
            seq: u64,
            kind: Kind,
            author: &'a Name,
            at: Time,
            turn: u64,
            #[serde(skip_serializing_if = "is_first_format")]
            format: u64,
            #[serde(flatten)]
            details: Fields,
            #[serde(skip_serializing_if = "<[_]>::is_empty")]
            attachments: &'a [Attachment],
            #[serde(flatten)]
            derived: &'a Derived,
            #[serde(flatten)]
            work: &'a Work,
            #[serde(skip_serializing_if = "is_default")]
            altered: bool,
            #[serde(skip_serializing_if = "is_default")]
            outdated: bool,
            #[serde(skip_serializing_if = "is_default")]
            unverified: bool,
            hash: &'a str,
            body: &'a str,
        }
        // Most entries have no field of their own, and then nothing is allocated.
        let mut details = Fields::new();
        if self.details.handover() != Some(&Handover::default()) {
            details = fields_of(&self.details);
            details.shift_remove("kind");
        }
        let Self { seq, at, turn, format, altered, outdated, unverified, .. } = *self;
        let Self { author, derived, work, hash, body, .. } = self;
        let kind = self.kind();
        InOrder {
            seq,
            kind,
            author,
            at,
            turn,
            format,
            details,
            attachments: &self.attachments,
            derived,
            work,
            altered,
            outdated,
            unverified,
            hash,
            body,
        }
        .serialize(serializer)
    }
}

fn fields_of(part: &impl Serialize) -> Fields {
    let Ok(Value::Object(fields)) = serde_json::to_value(part) else {
        unreachable!("an entry and its details are JSON objects")
    };
    fields
}

impl Entry {
    /// Not yet given its place in a room.
    pub(crate) fn draft(details: Details, author: Name) -> Self {
        let (seq, at, turn, derived, work, altered, unverified, hash, body) = Default::default();
        let format = FORMAT;
        Self {
            seq,
            author,
            at,
            turn,
            format,
            attachments: Vec::new(),
            details,
            derived,
            work,
            altered,
            outdated: false,
            unverified,
            hash,
            body,
        }
    }

    pub fn kind(&self) -> Kind {
        Kind::from(&self.details)
    }

    /// Whether a coding agent that has missed this entry would go on remembering what it undoes or
    /// replaces.
    pub fn ends_sessions(&self) -> bool {
        self.kind().traits().ends_sessions
            || self.derived.summary
            || self.derived.replaces.is_some()
    }

    /// A pass is left out of the transcript, unless a result or a new stage came with it.
    pub fn is_visible(&self) -> bool {
        let Derived { tally, ranking, stage, .. } = &self.derived;
        self.kind() != Kind::Pass || tally.is_some() || ranking.is_some() || stage.is_some()
    }

    /// Links the entry to the one before, which sets its hash.
    pub(crate) fn seal(&mut self, previous: &str) -> EntryFile {
        let body = std::mem::take(&mut self.body);
        let mut fields = fields_of(self);
        fields.retain(|key, _| key != "hash" && key != "body");
        let file = EntryFile::seal(previous, fields, body);
        (self.hash, self.body) = (file.hash.clone(), file.body.clone());
        file
    }

    pub(crate) fn from_file(room: &Room, file: EntryFile) -> Result<Self, Error> {
        let seq = file.seq();
        let altered = matches!(file.condition, Condition::FromSpare | Condition::Altered);
        let is_unchecked = matches!(file.condition, Condition::Altered | Condition::Unchecked);
        let entry = match Self::deserialize(&file.fields) {
            Ok(entry) => entry,
            // It keeps its place, so that the entries around it can be read.
            Err(_) if is_unchecked => {
                Self { seq, ..Self::draft(Details::Message(Handover::default()), Name::system()) }
            }
            Err(error) => return Err(room.damaged(seq, Damage::Unreadable(error.to_string()))),
        };
        let unverified = is_unchecked || entry.unverified;
        Ok(Self { altered, unverified, hash: file.hash, body: file.body, ..entry })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_is_written_as_it_was_read() {
        let origin = r#"{"room":"r","seq":1,"hash":"h","forked":"2027-01-02T10:15:04.120Z"}"#;
        let opening = format!(
            r#""topic":"T","seats":["a"],"roles":[{{"seat":"a","role":"R"}}],"order":"rotate","deadline_ms":5,"plan":[{{"blind":true}}],"origin":{origin},"rounds":2,"#
        );
        let fields = [
            ("open", opening.as_str()),
            ("message", ""),
            ("message", r#""rounds":2,"next":"a","repeat":true,"blind":true,"run":"r","#),
            ("pass", r#""next":"a","outcome":"Paused.","#),
            ("vote", r#""option":"yes","#),
            ("pause", r#""reason":"Why","#),
            ("resume", ""),
            ("note", ""),
            ("request", r#""needs":"network","#),
            ("response", r#""request":1,"ruling":"refuse","reason":"Why","#),
            ("redirect", r#""topic":"T","to":"a","#),
            ("redirect", r#""to":"a","also":["b"],"#),
            ("retry", r#""retries":1,"to":"a","#),
            ("amend", r#""replaces":1,"#),
            ("skip", r#""seat":"a","reason":"Why","stage":{"blind":true},"#),
            ("seat", r#""add":"a","#),
            ("seat", r#""remove":"a","run":"r","#),
            ("end", r#""run":"r","altered":true,"#),
            ("blind", ""),
            ("poll", r#""options":["a","b"],"#),
            ("council", r#""seats":["a"],"judge":"b","deep":true,"#),
            ("decision", r#""cites":[1],"#),
            ("budget", r#""turns":1,"tokens":2,"usd":5.0,"time_ms":3,"#),
            ("summarize", r#""to":"a","#),
            ("message", r#""until":"a","#),
            ("message", r#""check":{"passed":false,"exit":1},"files_hash":"h","outdated":true,"#),
            ("attempt", r#""with":["a"],"checked_by":"make test","judge":"b","#),
            ("adopt", r#""adopts":1,"run":"r","#),
            ("revert", r#""reverts":1,"changed":["a.py"],"#),
        ];
        for (kind, fields) in fields {
            let json = format!(
                r#"{{"seq":2,"kind":"{kind}","author":"a","at":"2027-01-02T10:15:04.120Z","turn":1,"format":2,{fields}"hash":"h","body":"B"}}"#
            );
            let entry: Entry = serde_json::from_str(&json).unwrap();
            assert_eq!(serde_json::to_string(&entry).unwrap(), json);
        }
    }
}
