//! How the caller reaches us, which decides how a next step or a hint is written for it.

use std::fmt::Display;

use substrate_kernel::Problem;
use substrate_turns::{Name, UNKNOWN_OPTION, markup};

use super::table::{ACTIONS, Call, Effect};

/// About what a model reads at once.
const MODEL_PAGE_BYTES: usize = 8 << 10;
const PROGRAM_PAGE_BYTES: usize = 256 << 10;

#[derive(Clone, Debug)]
pub enum Transport {
    /// MCP on standard input and output: each call names its room.
    Tools,
    /// MCP at this invite URL.
    InvitedTools(String),
    /// Plain text from this invite URL.
    Urls(String),
    /// The command line's JSON, from an invite URL.
    Json,
}

/// An argument in a suggested call.
pub type Argument<'a> = (&'a str, &'a dyn Display);

/// The value of an argument that the caller is to supply.
pub const BLANK: &str = "";

impl Transport {
    pub fn page_bytes(&self) -> usize {
        if self.is_for_models() { MODEL_PAGE_BYTES } else { PROGRAM_PAGE_BYTES }
    }

    pub fn is_for_models(&self) -> bool {
        !matches!(self, Self::Json)
    }

    pub fn is_urls(&self) -> bool {
        matches!(self, Self::Urls(_))
    }

    /// Such as `call pass(room="api", turn=5)`, or `fetch` and a URL that posts nothing as it stands.
    pub fn step(&self, room: Option<&Name>, call: Call, arguments: &[Argument]) -> String {
        let tool = call.tool();
        let spelt = arguments.iter().map(|(name, value)| (*name, value.to_string()));
        let Self::Urls(base) = self else {
            let room = room.filter(|_| matches!(self, Self::Tools));
            let room = room.map(|room| format!("room=\"{room}\""));
            let arguments = spelt.map(|(name, value)| match value.as_str() {
                BLANK => format!("{name}=…"),
                "true" => format!("{name}=true"),
                _ if name != "text" && value.parse::<u64>().is_ok() => format!("{name}={value}"),
                _ => format!("{name}={}", serde_json::Value::from(value)),
            });
            let arguments: Vec<_> = room.into_iter().chain(arguments).collect();
            return format!("call {}({})", tool.name, arguments.join(", "));
        };
        let mut query = form_urlencoded::Serializer::new(String::new());
        if tool.effect == Effect::Reads {
            // Fetchers keep their own caches, whatever the headers say.
            query.append_pair("fresh", &format!("{:08x}", rand::random::<u32>()));
        }
        query.extend_pairs(spelt);
        if matches!(call, Call::Pass | Call::Hand) {
            query.append_pair("confirm", BLANK);
        }
        let verb = if tool.effect == Effect::Changes { "POST to" } else { "fetch" };
        format!("{verb} {base}/{}?{}", tool.route.unwrap_or_default(), query.finish())
    }

    /// Hints are written for the command line. This names what the caller has instead.
    pub fn reword(&self, problem: Problem) -> Problem {
        if !self.is_for_models() || problem.code == UNKNOWN_OPTION {
            return problem;
        }
        let mut hint = String::new();
        for (place, piece) in problem.hint.split('`').enumerate() {
            if place % 2 == 0 {
                hint += piece;
                continue;
            }
            let is_name = hint.ends_with("Did you mean ");
            let words = self.instead_of(piece).filter(|_| !is_name);
            // Only the verb of a command: `Run` can also be someone's name.
            if piece.starts_with("substrate ")
                && let Some(before) = hint.strip_suffix("Run ")
            {
                let verb = match (words.is_some(), self.is_urls()) {
                    (true, false) => "Call",
                    (true, true) => "Fetch",
                    (false, false) => "Ask a person to run",
                    (false, true) => "Ask the host to run",
                };
                hint = format!("{before}{verb} ");
            }
            hint += &words.unwrap_or_else(|| format!("`{piece}`"));
        }
        Problem { hint, ..problem }
    }

    fn instead_of(&self, quoted: &str) -> Option<String> {
        if let Some(flag) = quoted.strip_prefix("--").filter(|flag| !flag.starts_with("order")) {
            return Some(format!("`{}`", flag.replace(' ', "=")));
        }
        let words: Vec<_> = quoted.strip_prefix("substrate ")?.split(' ').collect();
        let (command, rest) = match words.as_slice() {
            ["seat", change, rest @ ..] => (format!("seat_{change}"), rest),
            [command, rest @ ..] => (command.to_string(), rest),
            [] => return None,
        };
        let action = ACTIONS.iter().find(|action| action.name == command);
        let call = match (command.as_str(), action) {
            (_, Some(_)) => Call::Moderate,
            ("rooms", _) => Call::Rooms,
            (route, _) => super::table::Tool::at(route)?.call,
        };
        let needed = call.tool().parameters.iter().filter(|parameter| parameter.required);
        let mut arguments: Vec<Argument> = match action {
            Some(action) => vec![("action", &action.name)],
            None => needed.map(|parameter| (parameter.name, &BLANK as _)).collect(),
        };
        let needed = action.iter().flat_map(|action| action.needs);
        arguments.extend(needed.map(|name| (*name, &BLANK as _)));
        let options =
            rest.windows(2).filter_map(|pair| Some((pair[0].strip_prefix("--")?, &pair[1] as _)));
        arguments.extend(options);
        let room = rest.first().and_then(|room| room.parse().ok());
        let step = self.step(room.as_ref(), call, &arguments);
        let named = step.trim_start_matches("call ").trim_start_matches("fetch ");
        // The space keeps a full stop from being taken as part of a URL.
        Some(if self.is_urls() { format!("{named} ") } else { named.into() })
    }

    /// A refusal as a model reads it.
    pub fn tell(problem: &Problem) -> String {
        let Problem { code, message, hint, .. } = problem;
        safe(&format!("Not done ({code}): {message}\n{hint}"))
    }
}

/// Someone's words as they may stand outside an entry's tag, on a terminal or before a model.
pub fn safe(words: &str) -> String {
    markup::escape(&substrate_text::escape_controls(words)).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reworded(transport: &Transport, hint: &str) -> String {
        transport.reword(Problem::usage("x", "", hint)).hint
    }

    #[test]
    fn hints_name_tools() {
        for (hint, expected) in [
            (
                "Run `substrate wait api`, or take the floor with `substrate redirect api`.",
                "Call wait_for_turn(room=\"api\"), or take the floor with \
                 moderate(room=\"api\", action=\"redirect\", turn=…).",
            ),
            (
                "Did you mean `api`? `substrate rooms` lists them.",
                "Did you mean `api`? list_rooms() lists them.",
            ),
            ("See `substrate fork api NEW --at 7`.", "See fork_room(room=\"api\", new=…, at=7)."),
            ("Run can go on. Did you mean `--x`?", "Run can go on. Did you mean `--x`?"),
            ("Leave out `--next`.", "Leave out `next`."),
            ("Run `substrate repair api`.", "Ask a person to run `substrate repair api`."),
        ] {
            assert_eq!(reworded(&Transport::Tools, hint), expected);
        }
    }

    #[test]
    fn hints_name_urls_that_post_nothing() {
        let transport = Transport::Urls("http://h/s/t".into());
        assert_eq!(
            reworded(
                &transport,
                "Run `substrate vote api OPTION`, or abstain with `substrate pass api`."
            ),
            "Fetch http://h/s/t/vote?option=&turn= , or abstain with http://h/s/t/pass?turn=&confirm= ."
        );
    }
}
