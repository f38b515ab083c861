//! What each of the room's commands does, by subject. `actions` names them.

pub(super) mod again;
pub(super) mod agents;
pub(super) mod attachments;
pub(super) mod attempts;
pub(super) mod changes;
pub(super) mod commands;
pub(super) mod council;
pub(super) mod requests;
pub(super) mod seats;
pub(super) mod tidying;
