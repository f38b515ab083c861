//! Opens the session in which an ACP agent is prompted.

use std::path::PathBuf;

use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    AgentCapabilities, LoadSessionRequest, McpServer, NewSessionRequest, ResumeSessionRequest,
    SessionId,
};
use agent_client_protocol::{Agent, Error};

/// Whether a later process could go on with a session of this agent's.
pub(super) fn can_resume(able: &AgentCapabilities) -> bool {
    able.load_session || able.session_capabilities.resume.is_some()
}

/// The session `resumes`, or else a new one.
pub(super) async fn open(
    agent: &ConnectionTo<Agent>,
    able: &AgentCapabilities,
    folder: PathBuf,
    resumes: Option<String>,
    servers: Vec<McpServer>,
) -> Result<SessionId, Error> {
    let Some(id) = resumes.map(SessionId::new) else {
        return Ok(agent
            .send_request(NewSessionRequest::new(folder).mcp_servers(servers))
            .block_task()
            .await?
            .session_id);
    };
    // Loading does the same, but first sends the whole history back.
    if able.session_capabilities.resume.is_some() {
        let request = ResumeSessionRequest::new(id.clone(), folder).mcp_servers(servers);
        agent.send_request(request).block_task().await?;
    } else {
        let request = LoadSessionRequest::new(id.clone(), folder).mcp_servers(servers);
        agent.send_request(request).block_task().await?;
    }
    Ok(id)
}
