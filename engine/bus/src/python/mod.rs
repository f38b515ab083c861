//! Topologies in Python. A worker process holds their functions and runs them when asked, while
//! the scheduler and the record stay here.
//!
//! The worker describes its topology as a YAML file would. A producer has the kind `python`, and any
//! other function is an expression such as `python.stop_when(views.notes)`, which `functions` answers.
//! The other end of `link` is `engine/clients/python/substrate/api`.

mod functions;
mod link;
mod program;
mod sources;
mod spawn;

pub(crate) use functions::{check_alive, link_of, variable};
pub(crate) use link::{Description, Link, Report, Request};
pub(crate) use program::{Interpreter, Program};
