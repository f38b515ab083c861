//! From an act to its request: what is attached goes along, and a secret waits for the user's yes.

use std::path::Path;

use substrate_kernel::Problem;
use substrate_turns::{Act, HOLDS_SECRET, Kind, OnSecret, Request};

use super::Session;

/// The last request that was refused for a secret. A yes is for just that request.
#[derive(Default)]
pub(super) struct SecretQuestion {
    refused: Option<Request>,
    is_confirmed: bool,
}

impl Session {
    /// Fails before anything is written if it holds a secret that the user has not confirmed.
    pub fn request_for(&mut self, act: Act) -> Result<Request, Problem> {
        let attachments = if takes_files(&act) { self.attached.files().into() } else { Vec::new() };
        let mut request = Request { attachments, on_secret: OnSecret::Refuse, ..act.into() };
        if self.secret.is_confirmed && self.secret.refused.as_ref() == Some(&request) {
            return Ok(Request { on_secret: OnSecret::Allow, ..request });
        }
        let folder = self.place.space.as_ref().map_or(Path::new("."), |space| space.path());
        if let Err(problem) = request.check_secrets(folder) {
            self.secret = SecretQuestion { refused: Some(request), is_confirmed: false };
            let hint = "Take it out, or send it from the composer and confirm it there.";
            return Err(Problem { hint: hint.into(), ..problem });
        }
        Ok(request)
    }

    /// What the user is to read before they confirm, if that is what `problem` calls for.
    pub fn secret_warning(problem: &Problem) -> Option<String> {
        let finding = problem.message.trim_end_matches(" Nothing was sent.");
        let risk = "It would go to every seat, and stay in the room's files.";
        (problem.code == HOLDS_SECRET).then(|| format!("{finding} {risk}"))
    }

    pub fn confirm_secret(&mut self) {
        self.secret.is_confirmed = true;
    }
}

/// Those in which the user asks or tells the seats something.
fn takes_files(act: &Act) -> bool {
    matches!(act.kind(), Kind::Message | Kind::Poll | Kind::Council)
        || matches!(act, Act::Redirect { text: Some(_), .. })
}
