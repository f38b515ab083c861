//! An MCP server that offers tools: on standard input, on a socket or over HTTP.
//!
//! Nothing here is generic, and the futures are boxed, so that the protocol is compiled once for
//! all of our servers. Each further copy would add about a megabyte to the binary.

use std::sync::Arc;

use axum::body::Body;
use axum::response::Response;
use futures::future::BoxFuture;
use hyper::Request;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use substrate_kernel::Problem;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::UnixStream;

/// A request's cancellation, and what its transport added to it.
pub type Context = RequestContext<RoleServer>;

/// The answer to a call. A tool's own failure is a result; an error is a wrong request.
pub type Called<'a> = BoxFuture<'a, Result<CallToolResult, ErrorData>>;

/// What one server offers.
pub trait Tools: Send + Sync {
    fn server_name(&self) -> &'static str;
    fn instructions(&self) -> Option<String>;
    fn list(&self) -> Vec<Tool>;
    fn call(&self, request: CallToolRequestParams, context: Context) -> Called<'_>;
}

pub fn serve_stdio(tools: Arc<dyn Tools>) -> BoxFuture<'static, Result<(), Problem>> {
    Box::pin(async {
        let (input, output) = rmcp::transport::io::stdio_pipes();
        serve(tools, Box::new(input), Box::new(output)).await
    })
}

pub fn serve_socket(
    tools: Arc<dyn Tools>,
    socket: UnixStream,
) -> BoxFuture<'static, Result<(), Problem>> {
    let (input, output) = socket.into_split();
    Box::pin(serve(tools, Box::new(input), Box::new(output)))
}

/// Serves until the client closes its end, which it may do before it has said anything.
async fn serve(
    tools: Arc<dyn Tools>,
    input: Box<dyn AsyncRead + Send + Unpin>,
    output: Box<dyn AsyncWrite + Send + Unpin>,
) -> Result<(), Problem> {
    let failed = |cause: &dyn std::fmt::Display| {
        let hint = "This command is for an MCP client to start; docs/mcp.md has the set-up.";
        Problem::failed("mcp", format!("The MCP connection failed: {cause}."), hint)
    };
    match Handler(tools).serve((input, output)).await {
        Ok(running) => running.waiting().await.map(drop).map_err(|error| failed(&error)),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(failed(&error)),
    }
}

/// Answers each request by itself, with no session. Requests from web pages are refused.
pub struct OverHttp(StreamableHttpService<Handler, NeverSessionManager>);

impl OverHttp {
    /// Any `Host` is accepted, as tunnels have any name, so the caller must check a secret.
    pub fn new(tools: Arc<dyn Tools>, max_body_bytes: usize) -> Self {
        let config = StreamableHttpServerConfig::default()
            .disable_allowed_hosts()
            .enforce_origin_validation()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .with_max_request_body_bytes(max_body_bytes);
        Self(StreamableHttpService::new(move || Ok(Handler(tools.clone())), Arc::default(), config))
    }

    pub fn answer(&self, request: Request<Body>) -> BoxFuture<'_, Response> {
        Box::pin(async { self.0.handle(request).await.map(Body::new) })
    }
}

struct Handler(Arc<dyn Tools>);

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let mut info = ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(self.0.server_name(), env!("CARGO_PKG_VERSION")));
        info.instructions = self.0.instructions();
        info
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.0.list()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        self.0.call(request, context).await.map(Into::into)
    }
}
