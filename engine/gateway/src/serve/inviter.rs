//! Invites for a front end, whose URLs work even when nobody has started a server.

use std::convert::Infallible;
use std::sync::Arc;

use parking_lot::Mutex;
use substrate_kernel::Problem;
use substrate_turns::{Name, Space};
use tokio_util::task::AbortOnDropHandle;

use super::Server;
use super::address::{DEFAULT_LISTEN, of_running_server};
use crate::invite::{DEFAULT_EXPIRY, Grant, Invitation, invite};
use crate::project::Project;
use crate::waiting::background;

/// Serves the space on loopback from its first invite until it is dropped, unless another process
/// does.
pub struct Inviter {
    space: Space,
    project: Arc<dyn Project>,
    server: Mutex<Option<AbortOnDropHandle<Infallible>>>,
}

impl Inviter {
    pub fn new(space: Space, project: Arc<dyn Project>) -> Self {
        Self { space, project, server: Mutex::default() }
    }

    pub fn invite(&self, room: &Name, seat: &Name) -> Result<Invitation, Problem> {
        let mut serving = self.server.lock();
        let mut invitation =
            invite(&self.space, room.as_str(), Grant::Seat(seat.clone()), None, DEFAULT_EXPIRY)?;
        if !invitation.served {
            let _runtime = background().enter();
            let bind = |listen| {
                Server::bind(self.space.clone(), self.project.clone(), listen, None, false)
            };
            // On the usual port, a later `substrate serve` keeps the URL working.
            let server = bind(DEFAULT_LISTEN).or_else(|_| bind("127.0.0.1:0"))?;
            invitation.url = format!("{}{}", server.url(), invitation.path);
            *serving = Some(AbortOnDropHandle::new(tokio::spawn(server.run())));
        }
        invitation.served = of_running_server(&self.space).is_some();
        invitation.served_here = serving.is_some();
        Ok(invitation)
    }
}
