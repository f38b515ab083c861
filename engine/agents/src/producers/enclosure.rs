//! Starts a child process inside one of the enclosures that `substrate_tools` makes.

use std::ffi::OsString;
use std::path::Path;

use substrate_bus::Failure;
use substrate_kernel::Problem;
use tokio::process::Command;

/// What a run's commands are held to. In both, the rest of the machine is as they know it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Enclosure {
    /// They can't change the project's files.
    Frozen,
    /// Nor can they see its secret files, `.substrate` or the user's credentials.
    ReadOnly,
}

impl Enclosure {
    /// The registry's option that names one.
    pub const OPTION: &str = "enclosure";

    pub fn name(self) -> &'static str {
        match self {
            Self::Frozen => "frozen",
            Self::ReadOnly => "read_only",
        }
    }

    /// A name that is not known gets the stricter one.
    pub(super) fn named(name: &str) -> Self {
        if name == Self::Frozen.name() { Self::Frozen } else { Self::ReadOnly }
    }

    pub(super) async fn around(self, command: Command) -> Result<Command, Failure> {
        match self {
            Self::Frozen => enclosed(command, substrate_tools::frozen_enclosure).await,
            Self::ReadOnly => enclosed(command, substrate_tools::read_only_enclosure).await,
        }
    }

    /// Adds the other way out to the cure for a missing sandbox.
    pub fn unavailable(error: substrate_tools::Error) -> Problem {
        let problem = Problem::from(error);
        let hint = format!("{} Or let the agent run as it is, with `unconfined`.", problem.hint);
        Problem { hint, ..problem }
    }
}

/// `command`, inside the enclosure that `words` gives for its folder.
pub(super) async fn enclosed(
    command: Command,
    words: impl FnOnce(&Path) -> Result<Vec<OsString>, substrate_tools::Error> + Send + 'static,
) -> Result<Command, Failure> {
    let inner = command.as_std();
    let folder = inner.get_current_dir().expect("a producer's command has a folder");
    let project = folder.to_owned();
    let words = tokio::task::spawn_blocking(move || words(&project)).await;
    let words = words.map_err(|error| error.to_string())?.map_err(Enclosure::unavailable)?;
    let mut outer = Command::new(&words[0]);
    outer.args(&words[1..]).arg(inner.get_program()).args(inner.get_args());
    outer.envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))));
    outer.current_dir(folder);
    Ok(outer)
}
