//! Answers an ACP agent's request for permission, for that one call: by the seat's rights, and
//! beyond those by asking the moderator.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use agent_client_protocol::v1::schema::{
    PermissionOptionKind, RequestPermissionOutcome, RequestPermissionRequest,
    SelectedPermissionOutcome, SessionUpdate, ToolCall, ToolCallContent, ToolCallId,
    ToolCallUpdate, ToolKind, WriteTextFileRequest,
};
use futures::FutureExt;
use parking_lot::Mutex;
use serde_json::json;
use substrate_bus::{Failure, Job};
use substrate_turns::Need;
use substrate_turns::markup::fenced;
use tokio::sync::mpsc;

use super::updates::{News, is_pending};
use crate::Rights;
use crate::producers::Workplace;
use crate::producers::moderator::{Response, mcp, tools};

pub(super) struct Permissions {
    rights: Rights,
    root: PathBuf,
    job: Job,
    workplace: Workplace,
    /// A request need only name a call that was announced before.
    calls: Mutex<HashMap<ToolCallId, ToolCall>>,
    /// The files that we write for it, once each, while the call that was allowed lasts.
    allowed_files: Mutex<Vec<(ToolCallId, PathBuf)>>,
}

impl Permissions {
    pub fn new(rights: Rights, root: PathBuf, job: &Job, workplace: &Workplace) -> Self {
        let (job, workplace) = (job.clone(), workplace.clone());
        Self {
            rights,
            root,
            job,
            workplace,
            calls: Mutex::default(),
            allowed_files: Mutex::default(),
        }
    }

    pub fn follow(&self, update: &SessionUpdate) {
        match update {
            SessionUpdate::ToolCall(call) => drop(self.merged(call.clone().into())),
            SessionUpdate::ToolCallUpdate(update) => drop(self.merged(update.clone())),
            _ => {}
        }
    }

    /// All that is known of the call, with this update.
    fn merged(&self, update: ToolCallUpdate) -> ToolCall {
        let (id, is_pending) = (update.tool_call_id.clone(), is_pending(&update));
        let mut calls = self.calls.lock();
        let mut call = calls.remove(&id).unwrap_or_else(|| ToolCall::new(id.clone(), ""));
        call.update(update.fields);
        if is_pending {
            calls.insert(id, call.clone());
        } else {
            self.allowed_files.lock().retain(|(call, _)| *call != id);
        }
        call
    }

    pub async fn decide(
        &self,
        request: RequestPermissionRequest,
        news: mpsc::Sender<News>,
    ) -> RequestPermissionOutcome {
        let call = self.merged(request.tool_call.clone());
        let is_allowed = async {
            match beyond(&call, self.rights) {
                _ if is_for_moderator(&call, &request) => true,
                // Another mode could stop it asking.
                _ if call.kind == ToolKind::SwitchMode => false,
                _ if !paths(&call).all(|path| self.is_open(path)) => false,
                Some(needs) => self.ask(&call, needs, news).await,
                None => true,
            }
        };
        let wanted = tokio::select! {
            biased;
            () = self.job.cancelled() => return RequestPermissionOutcome::Cancelled,
            is_allowed = is_allowed => match is_allowed {
                true => PermissionOptionKind::AllowOnce,
                false => PermissionOptionKind::RejectOnce,
            },
        };
        match request.options.iter().find(|option| option.kind == wanted) {
            Some(option) => RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(
                option.option_id.clone(),
            )),
            None => RequestPermissionOutcome::Cancelled,
        }
    }

    async fn ask(&self, call: &ToolCall, needs: Need, news: mpsc::Sender<News>) -> bool {
        let (moderator, id) = (&self.workplace.moderator, &call.tool_call_id);
        // The receiver is gone only when the job has already failed.
        let _ = news.send(News::Waiting(id.to_string())).await;
        let during_call = moderator.during_call();
        let response = moderator.ask(&self.job, needs, self.describe(call)).await;
        drop(during_call);
        match response {
            Response::Allowed => {
                let _ = news.send(News::Allowed(id.to_string())).await;
                let files = paths(call).map(|path| (id.clone(), self.root.join(path)));
                self.allowed_files.lock().extend(files.filter(|_| needs == Need::Edit));
                true
            }
            // The protocol has no place for words, so they come as a note does: by an interruption.
            Response::Reply(words) => {
                moderator.send_note(words);
                self.job.cancelled().map(|()| false).await
            }
            Response::Refused(_) | Response::NobodyThere => false,
        }
    }

    /// For an agent whose sandbox shows the project read-only.
    pub async fn write(&self, request: WriteTextFileRequest) -> Result<(), Failure> {
        let is_it = |(_, path): &mut (_, PathBuf)| *path == request.path;
        if self.allowed_files.lock().extract_if(.., is_it).count() == 0 {
            return Err("The moderator has not allowed a change to this file.".into());
        }
        let input = json!({"path": request.path.to_string_lossy(), "content": request.content});
        let call = substrate_kernel::ToolCall { id: "allowed".into(), name: "Write".into(), input };
        let outcome = tools::run_once(&self.job, &self.workplace, call, Need::Edit).await?;
        if outcome.is_error { Err(outcome.output.into()) } else { Ok(()) }
    }

    fn is_open(&self, path: &Path) -> bool {
        self.root.join(path).strip_prefix(&self.root).is_ok_and(|inside| {
            inside.components().all(|part| match part {
                Component::Normal(name) => !substrate_workspace::protection::is_closed(name),
                _ => false,
            })
        })
    }

    fn describe(&self, call: &ToolCall) -> String {
        let diffs: Vec<_> = (call.content.iter())
            .filter_map(|content| {
                let ToolCallContent::Diff(diff) = content else { return None };
                let path = diff.path.strip_prefix(&self.root).unwrap_or(&diff.path);
                let before = diff.old_text.as_deref().unwrap_or_default();
                Some(tools::edit_as_diff(&path.to_string_lossy(), before, &diff.new_text))
            })
            .collect();
        let input = call.raw_input.iter().filter(|_| diffs.is_empty());
        let input = input.map(|input| fenced("json", &format!("{input:#}"))).collect();
        [vec![fenced("", &call.title)], input, diffs].concat().join("\n\n")
    }
}

/// What the call needs of the moderator, if anything.
fn beyond(call: &ToolCall, rights: Rights) -> Option<Need> {
    match call.kind {
        ToolKind::Read | ToolKind::Search | ToolKind::Think => None,
        ToolKind::Edit | ToolKind::Delete | ToolKind::Move => {
            (rights < Rights::Write).then_some(Need::Edit)
        }
        ToolKind::Fetch => Some(Need::Network),
        _ => (rights < Rights::Exec).then_some(Need::Command),
    }
}

fn paths(call: &ToolCall) -> impl Iterator<Item = &Path> {
    let edited = call.content.iter().filter_map(|content| match content {
        ToolCallContent::Diff(diff) => Some(&*diff.path),
        _ => None,
    });
    call.locations.iter().map(|location| &*location.path).chain(edited)
}

/// Whether it calls one of our own tools, which ask the moderator themselves.
fn is_for_moderator(call: &ToolCall, request: &RequestPermissionRequest) -> bool {
    let meta = json!(request.tool_call.meta);
    meta["gemini-cli"]["mcp"]["server_name"] == mcp::SERVER
        || call.kind == ToolKind::Other && mcp::own_name(&call.title).is_some()
}
