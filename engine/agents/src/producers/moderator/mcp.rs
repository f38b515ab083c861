//! Gives a coding agent the tools by which it asks the moderator, as an MCP server.
//!
//! The server runs here, on a private socket. The agent starts `substrate mcp --moderator=SOCKET`,
//! which only passes bytes to and from it.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use rmcp::model::{CallToolRequestParams, CallToolResult, ContentBlock};
use serde_json::json;
use substrate_bus::{Failure, Job};
use substrate_durable::Scratch;
use substrate_kernel::ToolCall;
use substrate_server::mcp::{self, Called, Context};
use substrate_text::OrLog;
use substrate_tools::{Outcome, Rights};
use tokio::net::UnixListener;
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use super::{NOTE, tools};
use crate::models::ToolSchema;
use crate::producers::Workplace;

pub(in crate::producers) const SERVER: &str = "substrate-moderator";

/// For programs that give up on a call. The room limits the wait, and a pause may be long.
pub(in crate::producers) const PATIENCE_SECONDS: u64 = 7 * 24 * 60 * 60;

/// Our name for one of these tools, from the name that a coding agent has for it.
pub(crate) fn own_name(theirs: &str) -> Option<&str> {
    let name = theirs.strip_prefix("mcp").unwrap_or(theirs).trim_start_matches(['_', '.']);
    let name = name.strip_prefix(SERVER)?.trim_start_matches(['_', '.', '/']);
    tools::need(name, Rights::Read).map(|_| name)
}

/// It serves until it is dropped.
pub(in crate::producers) struct Server {
    /// What the agent starts.
    pub program: PathBuf,
    pub arguments: Vec<String>,
    _task: AbortOnDropHandle<()>,
    _folder: Scratch,
}

impl Server {
    /// `None` when the agent is offered no such tools. It can work without them.
    pub fn start(job: &Job, workplace: &Workplace, rights: Rights) -> Option<Self> {
        let handler = || Handler { job: job.clone(), workplace: workplace.clone(), rights };
        let started = workplace.moderator.offers_tools().then(|| Self::listen(handler()))?;
        started.or_log("offer an agent the tools to ask the moderator")
    }

    fn listen(handler: Handler) -> io::Result<Self> {
        // It is gone if Substrate was upgraded while it ran.
        let program = std::env::current_exe()?.canonicalize()?;
        let folder = Scratch::new()?;
        let socket = folder.path().join("mcp");
        let listener = UnixListener::bind(&socket)?;
        let handler = Arc::new(handler);
        let task = tokio::spawn(async move {
            let mut clients = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                clients.spawn(mcp::serve_socket(handler.clone(), stream));
            }
        });
        let arguments = vec!["mcp".into(), format!("--moderator={}", socket.display())];
        Ok(Self { program, arguments, _task: AbortOnDropHandle::new(task), _folder: folder })
    }
}

struct Handler {
    job: Job,
    workplace: Workplace,
    rights: Rights,
}

impl Handler {
    async fn run(&self, call: ToolCall) -> Result<Outcome, Failure> {
        let needs = tools::need(&call.name, self.rights).ok_or("There is no such tool here.")?;
        let _call = self.workplace.moderator.during_call();
        let outcome = tools::request(&self.job, &self.workplace, &call, needs).await?;
        let mut outcome = outcome.unwrap_or_else(tools::nobody_there);
        // An interruption would lose this result.
        for note in self.workplace.moderator.take_notes() {
            outcome.output += &format!("\n\n{note}");
            self.job.emit(NOTE, json!({"text": note})).await?;
        }
        Ok(outcome)
    }
}

impl mcp::Tools for Handler {
    fn server_name(&self) -> &'static str {
        SERVER
    }

    fn instructions(&self) -> Option<String> {
        None
    }

    fn list(&self) -> Vec<rmcp::model::Tool> {
        let describe = |ToolSchema { name, description, input_schema }| {
            let schema = input_schema.as_object().cloned().unwrap_or_default();
            rmcp::model::Tool::new(name, description, schema)
        };
        tools::schemas(self.rights).into_iter().map(describe).collect()
    }

    fn call(&self, request: CallToolRequestParams, context: Context) -> Called<'_> {
        let (name, input) = (request.name.into(), request.arguments.unwrap_or_default().into());
        // Each call that runs has a toolbox of its own, so any id will do.
        let call = self.run(ToolCall { id: "allowed".into(), name, input });
        Box::pin(async move {
            let (is_error, text) = match context.ct.run_until_cancelled(call).await {
                Some(Ok(outcome)) => (outcome.is_error, outcome.output),
                Some(Err(failure)) => (true, failure.message),
                None => (true, "The call was stopped.".into()),
            };
            let result = if is_error { CallToolResult::error } else { CallToolResult::success };
            Ok(result(vec![ContentBlock::text(text)]))
        })
    }
}
