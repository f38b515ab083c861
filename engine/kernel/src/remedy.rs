//! What to do about a problem, as a value. `Display` words it for the shell; a screen, MCP and the
//! URL routes each word it in their own terms.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Remedy {
    /// `room` is `None` for one that is reached by an invite URL, which is too secret to print.
    InRoom {
        room: Option<String>,
        command: RoomCommand,
    },
    ListRooms,
    /// Passing in place of the message that was sent.
    PassInstead,
    TrustAgent(String),
    /// An option of the call that failed, to add or to leave out.
    Flag {
        name: String,
        value: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RoomCommand {
    Wait,
    Status,
    Read,
    ReadAll,
    Say,
    Pass,
    Vote,
    Hand,
    TakeFloor,
    GiveFloor(String),
    ChangeTopic,
    Skip,
    AddSeat(String),
    RemoveSeat(String),
    Pause,
    Resume,
    End,
    Fork { at: u64 },
    Repair,
}

impl Remedy {
    pub fn flag(name: &str) -> Self {
        Self::Flag { name: name.into(), value: None }
    }
}

impl RoomCommand {
    pub fn of(self, room: impl Display) -> Remedy {
        Remedy::InRoom { room: Some(room.to_string()), command: self }
    }

    /// The shell command's words before the room, and after it.
    fn shell_words(&self) -> (&'static str, String) {
        match self {
            Self::Wait => ("wait", String::new()),
            Self::Status => ("status", String::new()),
            Self::Read => ("read", String::new()),
            Self::ReadAll => ("read", " --all".into()),
            Self::Say => ("say", String::new()),
            Self::Pass => ("pass", String::new()),
            Self::Vote => ("vote", " OPTION [REASON]".into()),
            Self::Hand => ("hand", String::new()),
            Self::TakeFloor => ("redirect", String::new()),
            Self::GiveFloor(to) => ("redirect", format!(" --to {to}")),
            Self::ChangeTopic => ("redirect", " --topic TOPIC".into()),
            Self::Skip => ("skip", String::new()),
            Self::AddSeat(name) => ("seat add", format!(" {name}")),
            Self::RemoveSeat(name) => ("seat remove", format!(" {name}")),
            Self::Pause => ("pause", String::new()),
            Self::Resume => ("resume", String::new()),
            Self::End => ("end", String::new()),
            Self::Fork { at } => ("fork", format!(" NEW --at {at}")),
            Self::Repair => ("repair", String::new()),
        }
    }
}

impl Display for Remedy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::InRoom { room, command } => {
                let (name, rest) = command.shell_words();
                write!(f, "`substrate {name} {}{rest}`", room.as_deref().unwrap_or("URL"))
            }
            Self::ListRooms => f.write_str("`substrate rooms`"),
            Self::PassInstead => f.write_str("`pass`"),
            Self::TrustAgent(name) => write!(f, "`substrate agent trust {name}`"),
            Self::Flag { name, value: None } => write!(f, "`--{name}`"),
            Self::Flag { name, value: Some(value) } => write!(f, "`--{name} {value}`"),
        }
    }
}
