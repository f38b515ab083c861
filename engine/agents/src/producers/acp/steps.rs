//! Follows an ACP agent's tool calls, for the record of what its turn changes.

use std::collections::HashMap;
use std::time::Duration;

use agent_client_protocol::v1::schema::{
    SessionUpdate, ToolCallContent, ToolCallStatus, ToolCallUpdate, ToolKind,
};
use substrate_bus::Failure;
use substrate_workspace::StepKind;

use crate::producers::Workplace;
use crate::producers::tracker::Calls;

const LAG: Duration = Duration::from_millis(15);

pub(super) struct Steps {
    pub calls: Calls,
    /// A call's kind and files may come in any of its updates.
    known: HashMap<String, (ToolKind, Vec<String>)>,
}

impl Steps {
    pub async fn new(workplace: &Workplace) -> Result<Self, Failure> {
        // The protocol does not make an agent report its calls.
        let agent = workplace.hold(Some(StepKind::Unreported)).await?;
        Ok(Self { calls: Calls::new(workplace, agent, LAG), known: HashMap::new() })
    }

    /// For a call that was ended while it waited, as what changed meanwhile is not its work.
    pub async fn begin_again(&mut self, id: &str) -> Result<(), Failure> {
        self.calls.begin(id, self.known.get(id).and_then(step)).await
    }

    pub async fn follow(&mut self, update: &SessionUpdate) -> Result<(), Failure> {
        let ToolCallUpdate { tool_call_id, fields, .. } = match update {
            SessionUpdate::ToolCall(call) => call.clone().into(),
            SessionUpdate::ToolCallUpdate(update) => update.clone(),
            _ => return Ok(()),
        };
        let id = tool_call_id.to_string();
        let earlier = self.known.get(&id);
        let (kind, mut paths) = earlier.cloned().unwrap_or_default();
        let diffs = fields.content.into_iter().flatten().filter_map(|content| match content {
            ToolCallContent::Diff(diff) => Some(diff.path),
            _ => None,
        });
        let named = fields.locations.into_iter().flatten().map(|it| it.path).chain(diffs);
        paths.extend(named.map(|path| path.to_string_lossy().into_owned()));
        paths.sort();
        paths.dedup();
        let now = (fields.kind.unwrap_or(kind), paths);
        if earlier != Some(&now) {
            self.calls.begin(&id, step(&now)).await?;
            self.known.insert(id.clone(), now);
        }
        match fields.status {
            Some(ToolCallStatus::Completed) => self.calls.end(&id, true),
            Some(ToolCallStatus::Failed) => self.calls.end(&id, false),
            _ => {}
        }
        Ok(())
    }
}

fn step((kind, paths): &(ToolKind, Vec<String>)) -> Option<StepKind> {
    match kind {
        ToolKind::Read
        | ToolKind::Search
        | ToolKind::Think
        | ToolKind::Fetch
        | ToolKind::SwitchMode => None,
        // A removal or a move may name a whole folder.
        ToolKind::Edit if !paths.is_empty() => Some(StepKind::Edit(paths.clone())),
        _ => Some(StepKind::Command),
    }
}
