//! An MCP server on standard input and output.

use rmcp::service::ServerInitializeError;
use rmcp::{ServerHandler, ServiceExt};
use substrate_kernel::Problem;

/// Serves until the client closes its end, which it may do before it has said anything.
pub async fn serve(server: impl ServerHandler) -> Result<(), Problem> {
    let failed = |cause: &dyn std::fmt::Display| {
        let hint = "This command is for an MCP client to start; docs/mcp.md has the set-up.";
        Problem::failed("mcp", format!("The MCP connection failed: {cause}."), hint)
    };
    match server.serve(rmcp::transport::io::stdio_pipes()).await {
        Ok(running) => running.waiting().await.map(drop).map_err(|error| failed(&error)),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(failed(&error)),
    }
}
