//! `substrate host` and `substrate worker`, which serve tools to other programs.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand};
use serde_json::json;
use substrate_host::Host;
use substrate_host::broker::{directory, nats};
use substrate_host::http::{Backend, HostClient, HostServer};
use substrate_kernel::Problem;
use tempfile::TempDir;
use tokio::signal::unix::{SignalKind, signal};

use crate::context::{self, Context};
use crate::output::{self, Outcome};

/// For a client that closed just before the owner did.
const TIME_TO_DETACH: Duration = Duration::from_millis(200);

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Serve sandboxed tool environments over HTTP, for the Python and TypeScript SDKs
    #[command(after_help = "Examples:
  substrate host
  substrate host --listen 127.0.0.1:0 --state ./environments
  substrate host --relay nats://queue:4222

The first line printed is the base URL. SDKs on this machine find the token by themselves; set \
SUBSTRATE_HOST_TOKEN to choose it.")]
    Host(HostArguments),
    /// Carry tool calls from a broker to a host
    #[command(after_help = "Examples:
  substrate worker --broker /var/tmp/calls
  substrate worker --broker nats://queue:4222 --host http://127.0.0.1:8765")]
    Worker(WorkerArguments),
}

#[derive(Args)]
pub struct HostArguments {
    /// Port 0 picks a free one
    #[arg(long, value_name = "ADDRESS:PORT", default_value = "127.0.0.1:8765")]
    listen: String,
    /// Where environments are kept [default: ~/.local/state/substrate/host]
    #[arg(long, value_name = "DIR")]
    state: Option<PathBuf>,
    /// Keep no environments; pass every request to the workers on this NATS server
    #[arg(long, value_name = "URL", env = "SUBSTRATE_RELAY", hide_env_values = true)]
    #[arg(conflicts_with = "state")]
    relay: Option<String>,
    /// Stop when standard input has closed, as it does when the starting process ends, and no client is attached
    #[arg(long)]
    managed: bool,
}

#[derive(Args)]
pub struct WorkerArguments {
    /// A folder, or the URL of a NATS server with JetStream [default with --managed: a temporary folder]
    #[arg(long, value_name = "DIR|URL", env = "SUBSTRATE_BROKER", hide_env_values = true)]
    #[arg(required_unless_present = "managed")]
    broker: Option<String>,
    /// The host that runs the calls
    #[arg(long, value_name = "URL", default_value = "http://127.0.0.1:8765")]
    host: String,
    /// A name by which to tell this worker from others, in its output and the process list
    #[arg(long, default_value = "worker")]
    id: String,
    /// Stop when standard input closes, as it does when the starting process ends
    #[arg(long)]
    managed: bool,
}

impl Command {
    pub fn run(self, context: &Context) -> Outcome {
        match self {
            Self::Host(arguments) => until_stopped(false, arguments.serve(context)),
            Self::Worker(arguments) => until_stopped(arguments.managed, arguments.serve(context)),
        }
    }
}

impl HostArguments {
    async fn serve(self, context: &Context) -> Outcome {
        let backend = match self.relay {
            Some(address) => Backend::Relay(nats::Relay::connect(&address).await?.into()),
            None => {
                let state =
                    self.state.map(|state| context.folder().join(state)).or_else(Host::usual_state);
                let homeless =
                    || Problem::usage("no_home", "There is no home folder.", "Give `--state DIR`.");
                Backend::Local(Host::open(&state.ok_or_else(homeless)?)?)
            }
        };
        let server = HostServer::start(&self.listen, backend)?;
        let (url, released) = (server.base_url(), self.managed.then(released));
        if context.json { output::json(&json!({"url": url})) } else { output::line(url) }?;
        let Some(released) = released else { return std::future::pending().await };
        released.await;
        if tokio::time::timeout(TIME_TO_DETACH, server.unattached()).await.is_err() {
            // Its owner must not wait for its end, and may be gone already.
            let _ = if context.json { output::json(&json!({"stays": true})) } else { Ok(()) };
            server.unattached().await;
        }
        Ok(())
    }
}

/// Completes when the owner has ended, or has said with SIGHUP that it is done.
fn released() -> impl Future<Output = ()> {
    let hang_up = signal(SignalKind::hangup());
    async {
        let said_so = async {
            let Ok(mut signals) = hang_up else { return std::future::pending().await };
            signals.recv().await
        };
        tokio::select! { _ = said_so => {}, () = owner_gone() => {} }
    }
}

async fn owner_gone() {
    // An input that can't be read is as good as closed.
    let _ = tokio::io::copy(&mut tokio::io::stdin(), &mut tokio::io::sink()).await;
}

impl WorkerArguments {
    async fn serve(self, context: &Context) -> Outcome {
        let host = HostClient::new(&self.host)?;
        let temporary = self.broker.is_none().then(temporary_broker).transpose()?;
        let folder = temporary.as_ref().map(|it| it.path().display().to_string());
        let broker = self.broker.clone().or(folder.clone()).unwrap_or_default();
        let report_ready = || match context.json {
            true => {
                output::json(&json!({"worker": self.id, "host": self.host, "temporary": folder}))
            }
            false => output::line(format!("{} takes calls for {}", self.id, self.host)),
        };
        if nats::is_address(&broker) {
            let worker = nats::Worker::connect(&broker, host).await?;
            report_ready()?;
            worker.serve().await;
            return Ok(());
        }
        if broker.contains("://") {
            let hint = "Give a folder, or a URL that starts with nats:// or tls://.";
            return Err(Problem::usage("bad_broker", "That URL is no broker's.", hint));
        }
        let worker = directory::Worker::open(&context.folder().join(&broker), host)?;
        if !self.managed {
            worker.announce()?;
        }
        report_ready()?;
        Ok(worker.serve().await?)
    }
}

/// It is the worker's to remove, since the worker outlives an owner that is killed.
fn temporary_broker() -> Result<TempDir, Problem> {
    let private = Permissions::from_mode(0o700);
    tempfile::Builder::new().prefix("substrate-broker-").permissions(private).tempdir().map_err(
        |error| {
            Problem::failed(
                "io",
                format!("Could not make a temporary folder: {error}."),
                "Give `--broker`.",
            )
        },
    )
}

/// A stop needs no winding down: the journal makes it as safe as a crash, and sandboxes end with
/// this process.
pub fn until_stopped(is_managed: bool, serve: impl Future<Output = Outcome>) -> Outcome {
    let runtime = context::single_thread_runtime()?;
    let outcome = runtime.block_on(async {
        let received = async |kind| match signal(kind) {
            Ok(mut signals) => drop(signals.recv().await),
            Err(_) => std::future::pending().await,
        };
        tokio::select! {
            biased;
            () = received(SignalKind::terminate()) => Ok(()),
            () = received(SignalKind::interrupt()) => Ok(()),
            () = owner_gone(), if is_managed => Ok(()),
            outcome = serve => outcome,
        }
    });
    // A thread may still be reading standard input, and would be waited for.
    runtime.shutdown_timeout(Duration::from_millis(100));
    outcome
}
