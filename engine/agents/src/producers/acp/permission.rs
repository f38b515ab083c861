//! Answers an ACP agent's request for permission by the seat's rights, for that one call.

use std::path::{Component, Path};

use agent_client_protocol::v1::schema::{
    PermissionOptionKind, RequestPermissionOutcome, RequestPermissionRequest,
    SelectedPermissionOutcome, ToolKind,
};

use crate::Rights;

pub(super) fn decide(
    request: &RequestPermissionRequest,
    rights: Rights,
    root: &Path,
) -> RequestPermissionOutcome {
    let call = &request.tool_call.fields;
    let needs = match call.kind.unwrap_or_default() {
        ToolKind::Read | ToolKind::Search | ToolKind::Think => Some(Rights::Read),
        ToolKind::Edit | ToolKind::Delete | ToolKind::Move => Some(Rights::Write),
        // Another mode could stop it asking.
        ToolKind::SwitchMode | ToolKind::Fetch => None,
        _ => Some(Rights::Exec),
    };
    let is_open = |path: &Path| {
        root.join(path).strip_prefix(root).is_ok_and(|inside| {
            inside.components().all(|part| match part {
                Component::Normal(name) => !substrate_workspace::protection::is_closed(name),
                _ => false,
            })
        })
    };
    let is_allowed = needs.is_some_and(|needs| rights >= needs)
        && call.locations.iter().flatten().all(|location| is_open(&location.path));
    let wanted =
        if is_allowed { PermissionOptionKind::AllowOnce } else { PermissionOptionKind::RejectOnce };
    match request.options.iter().find(|option| option.kind == wanted) {
        Some(option) => RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(
            option.option_id.clone(),
        )),
        None => RequestPermissionOutcome::Cancelled,
    }
}
