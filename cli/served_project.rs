//! Gives the gateway the files and runs that it may not depend on itself.

use substrate_agents::Changes;
use substrate_gateway::Project;
use substrate_kernel::Problem;
use substrate_turns::{Entry, Space};

pub struct ServedProject;

impl Project for ServedProject {
    fn diff(&self, space: &Space, entry: &Entry) -> Result<String, Problem> {
        Ok(Changes::shown(&Changes::of(space, entry)?.diff()?))
    }
}
