//! How the caller reaches us, which decides how a next step or a hint is written for it.

use std::fmt::Display;

use substrate_kernel::Problem;
use substrate_turns::{Name, markup};

use super::table::{Call, Effect};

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
        format!("{} {}", self.verb(call), self.address(room, call, arguments))
    }

    pub fn verb(&self, call: Call) -> &'static str {
        match self {
            Self::Urls(_) if call.tool().effect == Effect::Changes => "POST to",
            Self::Urls(_) => "fetch",
            _ => "call",
        }
    }

    /// A step without its verb.
    pub fn address(&self, room: Option<&Name>, call: Call, arguments: &[Argument]) -> String {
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
            return format!("{}({})", tool.name, arguments.join(", "));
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
        format!("{base}/{}?{}", tool.route.unwrap_or_default(), query.finish())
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
