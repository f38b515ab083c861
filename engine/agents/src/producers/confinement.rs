//! Names the sandbox profiles for whole programs, and starts a child process inside one.

use std::path::Path;

use substrate_bus::Failure;
use substrate_kernel::Problem;
use substrate_sandbox::{Error, Profile};
use tokio::process::Command;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Confinement {
    /// A command that can't change the project's files.
    Frozen,
    /// Nor can it see secret files, `.substrate` or the user's credentials.
    ReadOnly,
    ReadingAgent,
    WritingAgent,
}

impl Confinement {
    /// The registry's option that names the one for a run's commands.
    pub const OPTION: &str = "enclosure";

    pub fn name(self) -> &'static str {
        if self == Self::Frozen { "frozen" } else { "read_only" }
    }

    /// A name that is not known gets the stricter one.
    pub(super) fn named(name: &str) -> Self {
        if name == Self::Frozen.name() { Self::Frozen } else { Self::ReadOnly }
    }

    pub(super) fn profile(self, project: &Path) -> Result<Profile, Error> {
        match self {
            Self::Frozen => Profile::with_project_read_only(project),
            Self::ReadOnly => Profile::for_reading_command(project),
            Self::ReadingAgent => Profile::for_reading_agent(project),
            Self::WritingAgent => Profile::for_writing_agent(project),
        }
    }
}

/// `command`, under the profile for its folder.
pub(super) async fn confined(
    command: Command,
    profile: impl FnOnce(&Path) -> Result<Profile, Error> + Send + 'static,
) -> Result<Command, Failure> {
    let inner = command.as_std();
    let folder = inner.get_current_dir().expect("a producer's command has a folder");
    let project = folder.to_owned();
    let words = tokio::task::spawn_blocking(move || profile(&project)?.words()).await;
    let words = words.map_err(|error| error.to_string())?.map_err(with_other_cure)?;
    let mut outer = Command::new(&words[0]);
    outer.args(&words[1..]).arg(inner.get_program()).args(inner.get_args());
    outer.envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))));
    outer.current_dir(folder);
    Ok(outer)
}

fn with_other_cure(error: Error) -> Problem {
    let problem = Problem::from(error);
    let hint = format!("{} Or let the agent run as it is, with `unconfined`.", problem.hint);
    Problem { hint: hint.into(), ..problem }
}

/// Names the cure where a program failed because macOS can't put its own sandbox inside ours.
pub(super) fn explain_nesting(failure: Failure) -> Failure {
    if !failure.message.contains("sandbox_apply") {
        return failure;
    }
    let hint =
        "It starts a sandbox of its own, and macOS can't nest them. Add it with `--unconfined`.";
    Failure::new("no_sandbox", failure.message).hint(hint)
}
