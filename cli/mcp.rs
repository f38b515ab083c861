//! `substrate mcp`: an MCP server on standard input and output.

use clap::Subcommand;
use substrate_kernel::Problem;

use crate::context::Context;
use crate::output::Outcome;
use crate::tools::McpTools;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Serve MCP on standard input and output
    #[command(after_help = "Examples:
  substrate mcp --tools . --rights write")]
    Mcp(McpTools),
}

impl Command {
    pub fn run(self, context: &Context) -> Outcome {
        let Self::Mcp(tools) = self;
        let missing = || Err(Problem::usage("usage", "No folder was given.", "Add `--tools DIR`."));
        tools.serve(context).unwrap_or_else(missing)
    }
}
