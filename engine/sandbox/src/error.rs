//! Why a sandbox did not start, or stopped a command.

use substrate_kernel::{Class, Problem};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("Commands can't run, because there is no sandbox: {cause}")]
    Unavailable { cause: String, cure: &'static str },
    #[error("The command printed far past the output limit, and was stopped.")]
    Flooded,
    #[error("The command used more than {} MiB of memory, and was stopped.", .0 >> 20)]
    TooMuchMemory(u64),
    #[error("The command had more than {0} processes at once, and was stopped.")]
    TooManyProcesses(u64),
    #[error("The call was interrupted before it finished, and was not run again.")]
    Died,
    #[error(transparent)]
    Workspace(#[from] substrate_workspace::Error),
}

impl From<substrate_durable::Error> for Error {
    fn from(error: substrate_durable::Error) -> Self {
        substrate_workspace::Error::from(error).into()
    }
}

impl From<Error> for Problem {
    #[rustfmt::skip]
    fn from(error: Error) -> Self {
        use Class::{Failed, Refused};
        let message = error.to_string();
        let (class, code, hint) = match error {
            Error::Unavailable { cure, .. } => (Refused, "no_sandbox", cure),
            Error::Flooded => (Failed, "output_flood", "Send the output to a file, or filter it."),
            Error::TooMuchMemory(_) => (Failed, "too_much_memory", "Do less at once, or raise the policy's `process.maxMemoryBytes`."),
            Error::TooManyProcesses(_) => (Failed, "too_many_processes", "Do less at once, or raise the policy's `process.maxProcesses`."),
            Error::Died => (Failed, "interrupted", "It may have done part of its work. Look, then send it with a new id."),
            Error::Workspace(error) => return error.into(),
        };
        Problem::new(class, code, message, hint)
    }
}
