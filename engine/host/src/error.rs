//! What can go wrong at a host, with the code, hint and class under which it is reported.

use substrate_kernel::{Class, Problem};
pub(crate) use substrate_workspace::Doing;
pub use substrate_workspace::Error as FileError;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("There is no environment `{0}`: it was closed, destroyed, expired or never made.")]
    NoEnvironment(String),
    #[error("The environment `{0}` already exists.")]
    EnvironmentExists(String),
    #[error("Another running host holds the environment `{0}`.")]
    Elsewhere(String),
    #[error("The artifact is damaged: {0}.")]
    BadArtifact(String),
    #[error("`{0}` is not an empty folder.")]
    TargetInUse(String),
    #[error("The broker failed: {0}.")]
    Broker(String),
    #[error("No worker answered within {0} ms.")]
    NoAnswer(u64),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Tools(substrate_tools::Error),
}

impl Error {
    pub(crate) fn invalid(
        code: &'static str,
        cause: impl Into<String>,
        cure: impl Into<String>,
    ) -> Self {
        substrate_tools::Error::invalid(code, cause, cure).into()
    }
}

impl From<substrate_tools::Error> for Error {
    fn from(error: substrate_tools::Error) -> Self {
        match error {
            substrate_tools::Error::File(error) => Self::File(error),
            other => Self::Tools(other),
        }
    }
}

impl From<substrate_durable::Error> for Error {
    fn from(error: substrate_durable::Error) -> Self {
        FileError::from(error).into()
    }
}

impl From<Error> for Problem {
    #[rustfmt::skip]
    fn from(error: Error) -> Self {
        use Class::{Damaged, Failed, Refused, TimedOut};
        let message = error.to_string();
        let (class, code, hint) = match error {
            Error::File(error) => return error.into(),
            Error::Tools(error) => return error.into(),
            Error::NoEnvironment(_) => (Failed, "environment_not_found", "Check the id, or create a new environment."),
            Error::EnvironmentExists(_) => (Refused, "environment_exists", "Attach to it, or choose another id."),
            Error::Elsewhere(_) => (Refused, "environment_elsewhere", "Attach through that host, or stop it first."),
            Error::BadArtifact(_) => (Damaged, "bad_artifact", "Export the workspace again, and pass the artifact on unchanged."),
            Error::TargetInUse(_) => (Refused, "target_in_use", "Name a new or empty folder."),
            Error::Broker(_) => (Failed, "broker", "Check the broker's address and credentials, and that NATS runs with JetStream (`nats-server -js`)."),
            Error::NoAnswer(_) => (TimedOut, "no_answer", "Check that `substrate worker` and its host are running. A call sent again with the same id never runs twice."),
        };
        Problem::new(class, code, message, hint)
    }
}
