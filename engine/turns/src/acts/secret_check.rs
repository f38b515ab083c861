//! Keeps secrets out of a room, whose files are committed and whose words go to every model.

use std::borrow::Cow;
use std::path::Path;

use serde::{Deserialize, Serialize};
use substrate_kernel::{Problem, Remedy, Secrets, hint};
use substrate_text::secret_files::holds_secrets;

use crate::Upload;

pub const HOLDS_SECRET: &str = "holds_secret";

/// What happens to a key in what is sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnSecret {
    /// For an agent, which can't be asked.
    #[default]
    Blank,
    /// For a person or a script, who would want to know.
    Refuse,
    /// They have confirmed it, and it is posted as it is.
    Allow,
}

impl OnSecret {
    /// For a person or a script.
    pub fn unless_allowed(is_allowed: bool) -> Self {
        if is_allowed { Self::Allow } else { Self::Refuse }
    }

    /// For a text that was read from `path`.
    pub fn check_file(self, path: &Path) -> Result<(), Problem> {
        match self != Self::Allow && is_secret_file(path) {
            true => Err(secret_file(&path.to_string_lossy())),
            false => Ok(()),
        }
    }

    /// `secrets` gives the values to look for besides the well-known forms, if a text may hold one.
    pub(crate) fn apply(
        self,
        texts: Vec<&mut String>,
        uploads: &mut [Upload],
        secrets: impl FnOnce(&[&str]) -> Secrets,
    ) -> Result<(), Problem> {
        if self == Self::Allow || texts.is_empty() && uploads.is_empty() {
            return Ok(());
        }
        if let Some(upload) = uploads.iter().find(|upload| upload.is_secret_file) {
            return Err(secret_file(&upload.about().name));
        }
        for upload in uploads.iter().filter(|_| self == Self::Refuse) {
            if let Some(file) = upload.text().and_then(secret_file_in_diff) {
                let (name, file) = (&upload.about().name, substrate_text::shortened(file, 200));
                return Err(refusal(format!(
                    "The attachment {name} shows the secret file {file}."
                )));
            }
        }
        let mut named: Vec<_> =
            texts.iter().map(|text| ("The text".into(), text.as_str())).collect();
        for upload in uploads.iter() {
            let name = upload.about().name.as_str();
            named.push((Cow::from("An attachment's name"), name));
            named.extend(upload.text().map(|text| (format!("The attachment {name}").into(), text)));
        }
        let secrets = secrets(&named.iter().map(|(_, text)| *text).collect::<Vec<_>>());
        let found = named.iter().find_map(|(name, text)| Some((name, text, secrets.find(text)?)));
        let Some((name, text, key)) = found else { return Ok(()) };
        if self == Self::Refuse {
            let line = text[..key.range.start].matches('\n').count() + 1;
            let place =
                if text.contains('\n') { format!(", in line {line}") } else { String::new() };
            return Err(refusal(format!("{name} holds {}{place}.", key.what)));
        }
        blank(texts, uploads, |text| secrets.blank_answer(text))
    }
}

pub(crate) fn blank(
    texts: Vec<&mut String>,
    uploads: &mut [Upload],
    blanked: impl Fn(&str) -> Cow<'_, str>,
) -> Result<(), Problem> {
    texts.into_iter().for_each(|text| *text = blanked(text).into_owned());
    uploads.iter_mut().try_for_each(|upload| {
        let content = upload.text().map(|text| blanked(text).into_owned().into_bytes());
        let content = content.unwrap_or_else(|| upload.content().into());
        Upload::new(&blanked(&upload.about().name), content).map(|new| *upload = new)
    })
}

/// By its own name, or by that of the file which it links to.
pub(crate) fn is_secret_file(path: &Path) -> bool {
    holds_secrets(path) || path.canonicalize().is_ok_and(|real| holds_secrets(&real))
}

/// The first one whose lines a unified diff shows.
fn secret_file_in_diff(text: &str) -> Option<&str> {
    let pairs = text.lines().zip(text.lines().skip(1));
    let headers =
        pairs.filter_map(|(old, new)| Some([new.strip_prefix("+++ ")?, old.strip_prefix("--- ")?]));
    let mut files = headers.flatten().map(|header| {
        // A time may follow a tab, and git quotes an unusual name.
        let file = header.split('\t').next().unwrap_or_default().trim_matches('"');
        file.strip_prefix("a/").or(file.strip_prefix("b/")).unwrap_or(file)
    });
    files.find(|file| holds_secrets(file.as_ref()))
}

fn secret_file(name: &str) -> Problem {
    refusal(format!("{name} is a secret file."))
}

fn refusal(finding: String) -> Problem {
    let message = format!("{finding} Nothing was sent.");
    let hint = hint![
        "It would go to every seat, and stay in the room's files. Take it out, or confirm with ",
        Remedy::flag("allow-secret"),
        "."
    ];
    Problem::usage(HOLDS_SECRET, message, hint)
}
