//! The tools as an MCP server on standard input and output.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use rmcp::ErrorData;
use rmcp::model::{CallToolRequestParams, CallToolResult, ContentBlock, ToolAnnotations};
use substrate_kernel::{Problem, ToolCall};
use substrate_server::mcp::{self, Called, Context};
use substrate_tools::{Cancel, Outcome, Tool, Toolbox};

const INSTRUCTIONS: &str = "File and shell tools for one project, which they see as /workspace. \
    .git is read-only, secret files are hidden, and commands have no network.";

struct ToolServer {
    toolbox: Arc<Toolbox>,
    calls: AtomicU64,
}

/// Serves until the client closes its end.
pub async fn serve(toolbox: Toolbox) -> Result<(), Problem> {
    mcp::serve_stdio(Arc::new(ToolServer { toolbox: toolbox.into(), calls: AtomicU64::new(0) }))
        .await
}

impl ToolServer {
    async fn run(&self, call: ToolCall, context: &Context) -> Option<Outcome> {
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

impl mcp::Tools for ToolServer {
    fn server_name(&self) -> &'static str {
        "substrate-tools"
    }

    fn instructions(&self) -> Option<String> {
        Some(INSTRUCTIONS.into())
    }

    fn list(&self) -> Vec<rmcp::model::Tool> {
        let describe = |tool: Tool| {
            let hints = ToolAnnotations::new().read_only(!tool.changes());
            rmcp::model::Tool::new(tool.name(), tool.description(), tool.schema()).annotate(hints)
        };
        self.toolbox.tools().into_iter().map(describe).collect()
    }

    fn call(&self, request: CallToolRequestParams, context: Context) -> Called<'_> {
        // A client may use a request's id again once it has the answer, so calls get their own.
        let id = self.calls.fetch_add(1, Ordering::Relaxed).to_string();
        let input = request.arguments.unwrap_or_default().into();
        let call = ToolCall { id, name: request.name.into(), input };
        Box::pin(async move {
            let stopped = || ErrorData::internal_error("The call was stopped.", None);
            let outcome = self.run(call, &context).await.ok_or_else(stopped)?;
            let result =
                if outcome.is_error { CallToolResult::error } else { CallToolResult::success };
            Ok(result(vec![ContentBlock::text(outcome.output)]))
        })
    }
}
