//! What ran behind a turn that Substrate drove, and the files that it changed.

use serde::{Deserialize, Serialize};
use substrate_kernel::Usage;

use crate::is_default;

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Work {
    pub run: Option<String>,
    pub usage: Option<Usage>,
    pub duration_ms: Option<u64>,
    /// How many tool calls it made, and how much of its time went to them.
    pub steps: u64,
    pub tool_ms: u64,
    /// Workspace files, relative to the project.
    pub changed: Vec<String>,
    /// Those of `changed` that were only seen to change while a command ran.
    pub observed: Vec<String>,
    /// How many more changed that Git ignores. Their names stay on their machine.
    pub ignored: u64,
    pub changes: Coverage,
    /// The answer went on as another seat, and was cut there.
    pub cut: bool,
    /// The history up to this entry did not fit the briefing, and no summary stood in for it.
    pub left_out: Option<u64>,
    /// The names of the new attachments that the agent answered without.
    pub unseen: Vec<String>,
    pub check: Option<Verdict>,
    /// Of the files that the check ran on.
    pub files_hash: Option<String>,
    /// It is an attempt: `changed` are the files of a patch, and the project's are as they were.
    pub patch: Option<Patch>,
    /// The attempt that a judge found best.
    pub prefers: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub passed: bool,
    pub exit: i32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Patch {
    /// Lines.
    pub added: u64,
    pub removed: u64,
    pub changes_tests: bool,
    /// The hash of the files that it was made on.
    pub base: String,
}

/// How much of what a turn changed is listed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Coverage {
    #[default]
    Complete,
    Incomplete,
    /// It could change files, and nobody looked.
    Untracked,
}

impl Work {
    /// Takes all that `other` says of files.
    pub fn list_files_of(&mut self, other: Self) {
        let Self { changed, observed, ignored, changes, patch, .. } = other;
        self.patch = patch;
        (self.changed, self.observed, self.ignored, self.changes) =
            (changed, observed, ignored, changes);
    }

    /// Follows the seat's name.
    pub fn unseen_in_words(&self) -> Option<String> {
        (!self.unseen.is_empty()).then(|| format!("could not be shown {}", self.unseen.join(", ")))
    }

    /// Such as `patch +2 −1` and `check passed`.
    pub fn tags(&self) -> Vec<String> {
        let patch = self.patch.as_ref();
        let size = patch.map(|patch| match self.changed.is_empty() {
            true => "no patch".into(),
            false => format!("patch +{} −{}", patch.added, patch.removed),
        });
        let flag = patch.filter(|patch| patch.changes_tests).map(|_| "changes tests".into());
        let verdict = self.check.map(|verdict| match verdict.passed {
            true => "check passed".into(),
            false => format!("check failed (exit {})", verdict.exit),
        });
        [size, flag, verdict].into_iter().flatten().collect()
    }

    /// What a person should know before adopting its patch.
    pub fn doubt_about_patch(&self) -> Option<&'static str> {
        let patch = self.patch.as_ref()?;
        match self.check {
            Some(Verdict { passed: false, .. }) => Some("This patch failed the check."),
            _ => patch.changes_tests.then_some("This patch changes the tests."),
        }
    }

    /// Whether there may be a diff to show.
    pub fn has_files(&self) -> bool {
        !self.changed.is_empty() || self.ignored > 0 || self.changes == Coverage::Incomplete
    }

    /// Such as `a.py; b.txt (during a command); 1 ignored file`, with at most so many names of each.
    pub fn files_in_words(&self, most: usize) -> Option<String> {
        let names = |paths: Vec<&str>| {
            let (named, rest) = paths.split_at(paths.len().min(most));
            let rest =
                if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
            (!named.is_empty()).then(|| named.join(", ") + &rest)
        };
        let is_observed =
            |path: &&str| self.observed.binary_search_by(|it| it.as_str().cmp(path)).is_ok();
        let (observed, edited) = self.changed.iter().map(String::as_str).partition(is_observed);
        let gap = if self.changed.is_empty() {
            "files that are not known, if any"
        } else {
            "perhaps others"
        };
        let parts = [
            names(edited).map(|it| if self.patch.is_some() { it + " (as a patch)" } else { it }),
            names(observed).map(|names| format!("{names} (during a command)")),
            (self.ignored > 0).then(|| {
                format!("{} ignored file{}", self.ignored, if self.ignored == 1 { "" } else { "s" })
            }),
            (self.changes == Coverage::Incomplete).then(|| gap.into()),
        ];
        self.has_files().then(|| parts.into_iter().flatten().collect::<Vec<_>>().join("; "))
    }
}
