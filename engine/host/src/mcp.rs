//! The tools as an MCP server on standard input and output.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock,
    Implementation, ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
    ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use substrate_kernel::{Problem, ToolCall};
use substrate_tools::{Cancel, Outcome, Tool, Toolbox};

const INSTRUCTIONS: &str = "File and shell tools for one project, which they see as /workspace. \
    .git is read-only, secret files are hidden, and commands have no network.";

struct ToolServer {
    toolbox: Arc<Toolbox>,
    calls: AtomicU64,
}

/// Serves until the client closes its end.
pub async fn serve(toolbox: Toolbox) -> Result<(), Problem> {
    substrate_server::mcp_stdio::serve(ToolServer {
        toolbox: toolbox.into(),
        calls: AtomicU64::new(0),
    })
    .await
}

impl ToolServer {
    async fn run(&self, call: ToolCall, context: &RequestContext<RoleServer>) -> Option<Outcome> {
        let tool = Tool::named(&call.name);
        let is_quick = matches!(tool, Some(Tool::Read | Tool::List | Tool::Glob));
        if let Some(outcome) = is_quick.then(|| self.toolbox.try_call(&call)).flatten() {
            return Some(outcome);
        }
        let (toolbox, cancel) = (Arc::clone(&self.toolbox), Cancel::default());
        if matches!(tool, Some(Tool::Write | Tool::Edit)) {
            // Calls that came with this one then hold the toolbox too. One that is alone has no
            // syncs to share, and a change of thread would add a tenth to its time.
            tokio::task::yield_now().await;
            if Arc::strong_count(&toolbox) == 2 {
                return Some(toolbox.call(&call, &cancel));
            }
        }
        let _stops_the_call = cancel.on_drop();
        let running = tokio::task::spawn_blocking(move || toolbox.call(&call, &cancel));
        context.ct.run_until_cancelled(running).await?.ok()
    }
}

impl ServerHandler for ToolServer {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("substrate-tools", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let describe = |tool: Tool| {
            let hints = ToolAnnotations::new().read_only(!tool.changes());
            rmcp::model::Tool::new(tool.name(), tool.description(), tool.schema()).annotate(hints)
        };
        let tools = self.toolbox.tools().into_iter().map(describe).collect();
        Ok(ListToolsResult::with_all_items(tools)
            .with_ttl_ms(0)
            .with_cache_scope(CacheScope::Private))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        // A client may use a request's id again once it has the answer, so calls get their own.
        let id = self.calls.fetch_add(1, Ordering::Relaxed).to_string();
        let input = request.arguments.unwrap_or_default().into();
        let outcome = self.run(ToolCall { id, name: request.name.into(), input }, &context).await;
        let outcome =
            outcome.ok_or_else(|| ErrorData::internal_error("The call was stopped.", None))?;
        let result = if outcome.is_error { CallToolResult::error } else { CallToolResult::success };
        Ok(result(vec![ContentBlock::text(outcome.output)]).into())
    }
}
