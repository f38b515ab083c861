//! Sandboxed file and shell tools, in environments that outlive their users.
