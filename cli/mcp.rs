//! `substrate mcp`: an MCP server on standard input and output.

use clap::Subcommand;
use substrate_gateway::room_mcp;

use crate::context::{self, Context};
use crate::output::Outcome;
use crate::tools::McpTools;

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
    Mcp(McpTools),
}

impl Command {
    pub fn run(self, context: &Context) -> Outcome {
        let Self::Mcp(tools) = self;
        if let Some(outcome) = tools.serve(context) {
            return outcome;
        }
        let name = context.name()?.ok_or_else(substrate_turns::nameless)?;
        let runtime = context::single_thread_runtime()?;
        let outcome = runtime.block_on(room_mcp::serve_stdio(context.folder(), name));
        // A thread may still be reading standard input, and would be waited for.
        runtime.shutdown_background();
        outcome
    }
}
