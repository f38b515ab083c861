//! Opens the session in which an ACP agent is prompted.

use std::path::PathBuf;

use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    AgentCapabilities, LoadSessionRequest, NewSessionRequest, ResumeSessionRequest, SessionId,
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
) -> Result<SessionId, Error> {
    let Some(id) = resumes.map(SessionId::new) else {
        return Ok(agent
            .send_request(NewSessionRequest::new(folder))
            .block_task()
            .await?
            .session_id);
    };
    // Loading does the same, but first sends the whole history back.
    if able.session_capabilities.resume.is_some() {
        agent.send_request(ResumeSessionRequest::new(id.clone(), folder)).block_task().await?;
    } else {
        agent.send_request(LoadSessionRequest::new(id.clone(), folder)).block_task().await?;
    }
    Ok(id)
}
