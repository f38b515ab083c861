//! Desktop notifications, for when a room needs someone who has turned to other work.

use std::env;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use substrate_turns::{Phase, Status};

use super::Session;

/// Whoever gets the floor back sooner than this is taken to be still watching.
const LOOKED_AWAY: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Notified {
    /// The room's last entry at the last look.
    head: Option<u64>,
    /// Since when the room has needed nothing of this person.
    idle_since: Option<Instant>,
}

impl Notified {
    /// A sentence, if the room has come to need this person since the last look.
    pub fn news(&mut self, status: &Status) -> Option<String> {
        let seen = self.head.replace(status.head).unwrap_or(status.head);
        let is_moderator = status.you.as_ref() == Some(&status.moderator);
        let request = status.request.filter(|_| is_moderator);
        let has_paused_itself = status.status == Phase::Paused && status.reason.is_some();
        let need = match request {
            Some(open) => format!("{} {}", status.floor, open.needs.in_words()),
            None if has_paused_itself && is_moderator => "The room has paused".into(),
            None if status.your_turn => "It is your turn".into(),
            None => {
                self.idle_since.get_or_insert_with(Instant::now);
                return None;
            }
        };
        let has_waited = self.idle_since.take().is_some_and(|it| it.elapsed() >= LOOKED_AWAY);
        (has_waited || request.is_some_and(|open| open.seq > seen))
            .then(|| format!("{need} in {}.", status.room))
    }
}

impl Session {
    /// As [`notify`], if the room has come to need this person.
    pub fn notify(&mut self) -> Option<String> {
        self.notified.news(&self.status).and_then(notify)
    }
}

/// Notifies the desktop. Where no program can do that, it gives the sentence back, for the terminal
/// to pass on.
pub(super) fn notify(sentence: String) -> Option<String> {
    let is_off = env::var("SUBSTRATE_NOTIFY").is_ok_and(|it| it.eq_ignore_ascii_case("off"));
    (!is_off && !show_on_desktop(&sentence)).then_some(sentence)
}

/// False if there is no desktop here, or it is not the user's.
fn show_on_desktop(sentence: &str) -> bool {
    let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
    let words: &[&str] = if is_set("SSH_CONNECTION") {
        return false;
    } else if cfg!(target_os = "macos") {
        let show = "display notification (item 1 of argv) with title \"Substrate\"";
        &["osascript", "-e", "on run argv", "-e", show, "-e", "end run", "--"]
    } else if is_set("DISPLAY") || is_set("WAYLAND_DISPLAY") {
        &["notify-send", "--app-name=Substrate", "--", "Substrate"]
    } else {
        return false;
    };
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).arg(sentence);
    let started = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    started.map(|mut child| std::thread::spawn(move || child.wait())).is_ok()
}
