//! `substrate mcp`: an MCP server on standard input and output.

use std::io;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Subcommand;
use substrate_gateway::room_mcp;
use substrate_kernel::Problem;
use substrate_tools::{Rights, Toolbox};

use crate::context::{self, Context};
use crate::output::Outcome;
use crate::served_project::ServedProject;
use crate::tools::until_stopped;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Give an MCP client a seat in the rooms here, or tools on a folder
    #[command(
        after_help = "The client starts this command, and talks to it on standard input and output.

Examples:
  claude mcp add substrate -- substrate mcp --as claude
  substrate -C ~/project mcp --as codex
  substrate mcp --tools . --rights write"
    )]
    Mcp {
        /// Offer the file and shell tools on this folder, in place of rooms
        #[arg(long, value_name = "DIR")]
        tools: Option<PathBuf>,
        /// What those tools may do: read, write or exec [default: exec]
        #[arg(long, value_name = "RIGHTS", requires = "tools")]
        rights: Option<Rights>,
        /// Let the client, as moderator, allow an agent's request, attempt, adopt and commit
        #[arg(long, conflicts_with = "tools")]
        control: bool,
        /// A seat's coding agent starts this, to reach the server that its driver has there
        #[arg(long, value_name = "SOCKET", hide = true, conflicts_with_all = ["tools", "control"])]
        moderator: Option<PathBuf>,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Outcome {
        let Self::Mcp { tools, rights, control, moderator } = self;
        if let Some(socket) = moderator {
            return relay(&socket).map_err(|error| {
                let message = format!("The seat's driver can't be reached: {error}.");
                Problem::failed("mcp", message, "Only a seat's agent starts this, during its turn.")
            });
        }
        match tools {
            Some(root) => until_stopped(false, async {
                let root = context.folder().join(root);
                substrate_host::mcp::serve(Toolbox::open(&root, rights.unwrap_or(Rights::Exec))?)
                    .await
            }),
            None => {
                let name = context.name()?.ok_or_else(substrate_turns::nameless)?;
                let runtime = context::single_thread_runtime()?;
                let outcome = runtime.block_on(room_mcp::serve_stdio(
                    context.folder(),
                    Arc::new(ServedProject),
                    name,
                    control,
                ));
                // A thread may still be reading standard input, and would be waited for.
                runtime.shutdown_background();
                outcome
            }
        }
    }
}

/// Joins standard input and output to the socket, until its other end closes.
fn relay(socket: &Path) -> io::Result<()> {
    let mut from_server = UnixStream::connect(socket)?;
    let mut to_server = from_server.try_clone()?;
    std::thread::spawn(move || {
        let _ = pass_on(&mut io::stdin(), &mut to_server);
        to_server.shutdown(Shutdown::Write)
    });
    pass_on(&mut from_server, &mut io::stdout())
}

/// Unlike `io::copy`, it holds nothing back.
fn pass_on(from: &mut impl io::Read, to: &mut impl io::Write) -> io::Result<()> {
    let mut buffer = [0; 8192];
    while let length @ 1.. = from.read(&mut buffer)? {
        to.write_all(&buffer[..length])?;
        to.flush()?;
    }
    Ok(())
}
