//! Checks: commands whose exit status is a verdict on the project's files, or on a patch.
//!
//! A check runs what agents wrote. So it runs in a private checkout, where it changes nothing, and in
//! a sandbox without network or secrets.

mod checkouts;
mod output;
mod running;

use std::path::PathBuf;
use std::time::Duration;

use parking_lot::Mutex;
use substrate_kernel::Problem;
use substrate_text::OrLog;
use substrate_turns::{Name, Space, Verdict};
use substrate_workspace::{FilesHash, Sharing};

pub(crate) use self::checkouts::Checkouts;
pub(crate) use self::running::Checked;
use self::running::Runner;
use crate::changes::state_folder;
use crate::roster::{Approval, is_test, named_files};
use crate::{Agent, Definition, Error, Kind, Roster};

pub(crate) struct Check {
    pub runner: Runner,
    /// The files of the project that its command starts.
    scripts: Vec<PathBuf>,
}

impl Check {
    pub fn of(agent: &Agent, space: &Space) -> Result<Self, Problem> {
        let Kind::Check(words) = &agent.kind else {
            return Err(Error::NotACheck(agent.name.clone()).into());
        };
        let (line, is_confined) = (shell_words::join(words), agent.traits().is_confined);
        Self::new(space, line, words, is_confined, agent.time_limit)
    }

    pub fn named(space: &Space, name: &Name) -> Result<Self, Problem> {
        let roster = Roster::load(space)?;
        roster.definition(name).ok_or_else(|| Error::NotACheck(name.clone()))?;
        let agent = roster.agent(name)?;
        Self::of(&agent, space).and_then(|check| agent.if_approved().map(|_| check))
    }

    /// What a person typed on this machine: a check's name, or else a line for a shell. Drivers may
    /// run that line from now on.
    pub fn typed(space: &Space, typed: &str) -> Result<Self, Problem> {
        if typed.trim().is_empty() {
            let hint = "Give a command line or the name of a check, or leave out `--check`.";
            return Err(Problem::usage("empty", "The check is empty.", hint));
        }
        if name_of_check(space, typed)?.is_none() {
            approval(space, typed)?.give()?;
        }
        Self::of_attempt(space, typed)
    }

    /// `checked_by` is from an entry, which anyone may have written.
    pub fn of_attempt(space: &Space, checked_by: &str) -> Result<Self, Problem> {
        if let Some(name) = name_of_check(space, checked_by)? {
            return Self::named(space, &name);
        }
        if !approval(space, checked_by)?.is_given() {
            return Err(Error::NotTypedHere(checked_by.into()).into());
        }
        let words = ["bash", "-c", checked_by].map(String::from);
        Self::new(space, checked_by.into(), &words, true, Definition::default().time_limit()?)
    }

    fn new(
        space: &Space,
        line: String,
        words: &[String],
        is_confined: bool,
        time_limit: Duration,
    ) -> Result<Self, Problem> {
        let named = named_files(space.project(), words).into_iter();
        let within =
            |path: PathBuf| path.strip_prefix(space.project()).map_or(path.clone(), Into::into);
        let (programs, scripts) = named.map(within).partition(|path| path.is_absolute());
        let checkouts = Checkouts::of(space)?;
        Ok(Self { runner: Runner { line, programs, is_confined, time_limit, checkouts }, scripts })
    }

    /// Whether a patch to this file changes what a verdict means.
    pub fn is_part_of_tests(check: Option<&Self>, path: &str) -> bool {
        let is_it = |script: &PathBuf| script.strip_prefix(".").unwrap_or(script) == path;
        is_test(path) || check.is_some_and(|check| check.scripts.iter().any(is_it))
    }

    /// Whether an editable install would have it test the project's own files in place of a patch.
    pub fn may_miss_patches(&self) -> bool {
        let checkouts = &self.runner.checkouts;
        ["pyproject.toml", "setup.py"].iter().any(|it| checkouts.project().join(it).exists())
            && !checkouts.has_set_up()
            && self.runner.sharing() == Sharing::Links
    }

    /// Runs it on the project as it is, and fails if it can't start. Also gives its output in short.
    pub fn try_out(&self) -> Result<(Verdict, String), Problem> {
        // The caller may be on a runtime's thread.
        let run = || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.map_err(Error::Threads)?.block_on(self.runner.run(None))
        };
        let checked = std::thread::scope(|threads| threads.spawn(run).join());
        let checked = checked.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        self.require_started(&checked)?;
        Ok((checked.check, output::summary(&checked.output)))
    }

    pub fn require_started(&self, checked: &Checked) -> Result<(), Problem> {
        let refusal = |cause| Error::CheckCannotStart(self.runner.line.clone(), cause).into();
        checked.not_started.clone().map(refusal).map_or(Ok(()), Err)
    }

    /// If so, a seat's edit may be what keeps it from starting, and another may mend that.
    pub fn starts_project_files(&self) -> bool {
        !self.scripts.is_empty()
    }
}

fn name_of_check(space: &Space, typed: &str) -> Result<Option<Name>, Problem> {
    let roster = Roster::load(space)?;
    let is_check = |name: &Name| roster.definition(name).is_some_and(|it| it.check.is_some());
    Ok(typed.trim().parse().ok().filter(is_check))
}

fn approval(space: &Space, line: &str) -> Result<Approval, Error> {
    let line = substrate_text::unix_line_ends(line.trim());
    Approval::of(space.project(), serde_json::json!({"typed_check": line}))
}

/// Fails unless the agent of that name is an approved check.
pub fn require_check(space: &Space, name: &Name) -> Result<(), Problem> {
    Check::named(space, name).map(drop)
}

/// Of the project's files as they are now, to hold against that of a verdict.
pub fn files_hash(space: &Space) -> Option<String> {
    static LAST: Mutex<Option<FilesHash>> = Mutex::new(None);
    let cache = state_folder(space, "checkouts").or_log("find the state folder")?.join("hashes");
    let mut last = LAST.lock();
    let kept = last.take().filter(|kept| kept.cache() == cache);
    let fresh = || FilesHash::of_project(space.project(), cache).or_log("open the project");
    Some(last.insert(kept.or_else(fresh)?).now().to_string())
}
