//! Desktop notifications, for when a room needs someone who has turned to other work.

use std::env;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use super::Session;

/// Whoever gets the floor back sooner than this is taken to be still watching.
const LOOKED_AWAY: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Notified {
    request: Option<u64>,
    /// Since when the room has needed nothing of this person.
    idle_since: Option<Instant>,
}

impl Session {
    /// Notifies the desktop if the room has come to need this person. Where no program can do that,
    /// it gives the sentence, for the terminal to pass on.
    pub fn notify(&mut self) -> Option<String> {
        let Some(need) = self.need() else {
            self.notified.idle_since.get_or_insert_with(Instant::now);
            return None;
        };
        let request = self.open_request().map(|open| open.seq);
        let is_new_request =
            std::mem::replace(&mut self.notified.request, request) != request && request.is_some();
        let has_waited =
            self.notified.idle_since.take().is_some_and(|it| it.elapsed() >= LOOKED_AWAY);
        let is_off = env::var("SUBSTRATE_NOTIFY").is_ok_and(|it| it.eq_ignore_ascii_case("off"));
        let sentence = format!("{need} in {}.", self.status.room);
        ((is_new_request || has_waited) && !is_off && !show_on_desktop(&sentence))
            .then_some(sentence)
    }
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
