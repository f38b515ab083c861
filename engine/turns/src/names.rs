//! Names from outside: one that was typed, and the user's own.

use substrate_kernel::Problem;
use substrate_rooms::Name;

use crate::file_problem;

pub fn parse_name(typed: &str) -> Result<Name, Problem> {
    // An invite URL is a secret, which the usual error would repeat.
    if typed.contains("://") {
        let hint = "Run this on the machine that has the room, with the room's name.";
        return Err(Problem::usage("bad_name", "This takes a name, not a URL.", hint));
    }
    typed.trim().parse().map_err(file_problem)
}

/// The login name, with `-` for what a name cannot hold.
pub fn login_name() -> Name {
    let login = std::env::var("USER")
        .or_else(|_| std::env::var("LOGNAME"))
        .ok()
        .or_else(|| whoami::username().ok());
    let login = login
        .unwrap_or_default()
        .replace(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | '.'), "-");
    let name = login.parse().ok().filter(|name: &Name| !name.is_system());
    name.unwrap_or_else(|| "me".parse().expect("`me` is a name"))
}
