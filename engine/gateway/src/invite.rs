//! Invites: secret URLs, each for one seat in one room. Only the hash of the secret is stored.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use substrate_durable::{self as durable, Access};
use substrate_kernel::Problem;
use substrate_text::OrLog;
use substrate_turns::{Name, Seat, Space, Time};

use crate::serve::address::{self, DEFAULT_LISTEN};
use crate::unwritable::unwritable;

pub const DEFAULT_EXPIRY: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// Short, since some assistants fetch no URL of over 250 characters.
const TOKEN_BYTES: usize = 16;
pub const NO_INVITE: &str = "no_invite";
const INVITES: &str = "invites";

/// The secret in an invite URL. It has no `Debug` or `Display`, so that it reaches no message.
#[derive(Clone)]
pub struct Token(String);

/// What an invite lets its holder do.
pub enum Grant {
    Seat(Name),
    /// The moderator's seat, with the acts that run commands or change files here.
    Control(Name),
    /// Reading only, as an onlooker. It is revoked with the invites of the seat, if one is named.
    Watch(Option<Name>),
}

/// What is stored of an invite.
#[derive(Serialize, Deserialize)]
pub struct Invite {
    pub room: Name,
    /// `None` for a link that only watches.
    pub seat: Option<Name>,
    /// The seat that such a link was made for.
    #[serde(default)]
    watcher: Option<Name>,
    #[serde(default)]
    pub control: bool,
    /// The hash of the room's first entry, so that a later room of the same name stays closed.
    pub opening: String,
    /// The room's last entry then. If the seat is removed after it, the name may go to someone else.
    pub since: u64,
    pub expires: Time,
    pub base_url: Option<String>,
}

/// A new invite. This is the only time that its secret is known.
#[derive(Serialize)]
pub struct Invitation {
    pub room: Name,
    pub seat: Option<Name>,
    pub watch: bool,
    pub control: bool,
    pub path: String,
    pub url: String,
    pub expires: Time,
    /// A server for this space is running.
    pub served: bool,
    /// That server is part of this process, and ends with it.
    #[serde(skip)]
    pub served_here: bool,
}

impl Token {
    pub fn parse(text: &str) -> Option<Self> {
        let is_token =
            text.len() == 2 * TOKEN_BYTES && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_token.then(|| Self(text.to_ascii_lowercase()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn hash(&self) -> String {
        hex::encode(Sha256::digest(&self.0))
    }

    pub fn path(&self) -> String {
        format!("/s/{}", self.0)
    }
}

/// The one answer to a wrong path and to a wrong, expired or revoked token.
pub fn no_invite() -> Problem {
    let hint = "Check that the whole URL was copied, or ask the room's host for a new one.";
    Problem::usage(NO_INVITE, "This is not an invite URL, or it has expired or was revoked.", hint)
}

fn folder(space: &Space) -> PathBuf {
    space.local(INVITES)
}

/// Where the parts of a long answer wait for the rest.
pub(crate) fn parts_folder(space: &Space, hash: &str) -> PathBuf {
    space.local("parts").join(hash)
}

impl Invite {
    /// Nothing tells a token that is wrong from one that is expired or revoked. A disk that fails
    /// is another matter, since a guest who hears that the invite has ended gives up.
    pub fn find(space: &Space, token: &Token) -> Result<Self, Problem> {
        match fs::read(folder(space).join(token.hash())) {
            Ok(json) => serde_json::from_slice(&json).ok().filter(|it: &Self| !it.has_expired()),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => None,
            Err(error) => {
                let message = format!("The server could not read its invites: {error}.");
                return Err(Problem::failed("io", message, "Try again, or tell the room's host."));
            }
        }
        .ok_or_else(no_invite)
    }

    pub fn forget(space: &Space, token: &Token) {
        fs::remove_file(folder(space).join(token.hash())).or_log("remove an invite");
    }

    fn read(path: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(path).ok()?).ok()
    }

    fn save(&self, path: &Path) -> Result<(), Problem> {
        let json = serde_json::to_vec(self).expect("an invite is JSON");
        durable::replace(path, &json, Access::Private).map_err(|error| unwritable(path, error))
    }

    fn is_revoked_by(&self, grant: &Grant) -> bool {
        match grant {
            Grant::Seat(name) | Grant::Control(name) => {
                self.seat.as_ref().or(self.watcher.as_ref()) == Some(name)
            }
            Grant::Watch(name) => self.seat.is_none() && (name.is_none() || *name == self.watcher),
        }
    }

    fn has_expired(&self) -> bool {
        self.expires <= Time::now()
    }
}

/// Without `base_url`, the URL is that of the running server, or else of `substrate serve`'s default.
pub fn invite(
    space: &Space,
    room: &str,
    grant: Grant,
    base_url: Option<&str>,
    expiry: Duration,
) -> Result<Invitation, Problem> {
    let base_url = base_url.map(address::base_url).transpose()?;
    let onlooker = space.seat(room, None)?;
    let status = onlooker.status()?;
    let seated = |name: &Name| status.seated(name).cloned();
    let (seat, watcher) = match &grant {
        Grant::Control(name) if seated(name)? != status.moderator => {
            let message =
                format!("Only the moderator, {}, can be given control.", status.moderator);
            return Err(Problem::usage("not_moderator", message, "Leave out `--control`."));
        }
        Grant::Seat(name) | Grant::Control(name) => (Some(seated(name)?), None),
        Grant::Watch(name) => (None, name.as_ref().map(seated).transpose()?),
    };
    let invite = Invite {
        room: status.room.clone(),
        seat,
        watcher,
        control: matches!(grant, Grant::Control(_)),
        opening: onlooker.entry(1)?.map(|entry| entry.hash).unwrap_or_default(),
        since: status.head,
        expires: Time::now().plus(expiry),
        base_url,
    };
    let token = Token(hex::encode(rand::random::<[u8; TOKEN_BYTES]>()));
    let made = space.make_local(INVITES).map_err(|error| unwritable(&folder(space), error))?;
    invite.save(&made.join(token.hash()))?;

    let Invite { room, seat, watcher, control, expires, base_url, .. } = invite;
    let running = address::of_running_server(space);
    let (served, path) = (running.is_some(), token.path());
    let base = base_url.or(running).unwrap_or_else(|| format!("http://{DEFAULT_LISTEN}"));
    let (watch, seat) = (seat.is_none(), seat.or(watcher));
    Ok(Invitation {
        room,
        seat,
        watch,
        control,
        url: base + &path,
        path,
        expires,
        served,
        served_here: false,
    })
}

/// Ends every invite that was made for this seat, or with `Watch` only the links that watch, and
/// says how many were still good. Other invites that have expired are cleared away too.
pub fn revoke(space: &Space, room: impl AsRef<str>, grant: &Grant) -> Result<usize, Problem> {
    let (room, folder) = (space.seat(room, None)?, folder(space));
    let mut revoked = 0;
    for item in durable::finished_files(&folder) {
        let path = item.path();
        let Some(invite) = Invite::read(&path) else { continue };
        if invite.has_expired() || invite.room == *room.room_name() && invite.is_revoked_by(grant) {
            remove(space, &item)?;
            revoked += usize::from(!invite.has_expired());
        }
    }
    if let Grant::Seat(seat) | Grant::Control(seat) | Grant::Watch(Some(seat)) = grant
        && revoked == 0
    {
        // A mistyped name must not pass for a seat that is now shut out.
        room.status()?.seated(seat)?;
    }
    Ok(revoked)
}

/// Has a room's invites lead to its `new` name, or with none ends them.
pub fn move_invites(space: &Space, room: &Name, new: Option<&Name>) -> Result<(), Problem> {
    for item in durable::finished_files(&folder(space)) {
        match (Invite::read(&item.path()).filter(|invite| invite.room == *room), new) {
            (Some(invite), Some(new)) => {
                Invite { room: new.clone(), ..invite }.save(&item.path())?
            }
            (Some(_), None) => remove(space, &item)?,
            (None, _) => {}
        }
    }
    Ok(())
}

fn remove(space: &Space, file: &fs::DirEntry) -> Result<(), Problem> {
    let removed = fs::remove_file(file.path()).and_then(|()| Ok(durable::sync(&folder(space))?));
    removed.map_err(|error| unwritable(&file.path(), error))?;
    fs::remove_dir_all(parts_folder(space, &file.file_name().to_string_lossy()))
        .or_log("remove the parts of a message");
    Ok(())
}
