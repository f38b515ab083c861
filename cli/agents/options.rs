//! The options that make up an agent's definition.

use std::path::Path;

use substrate_agents::{Definition, Preset, Price, Rights, Words};
use substrate_turns::Space;

use crate::values;

#[derive(clap::Args)]
pub struct Options {
    /// A model, as PROVIDER/MODEL: openai, anthropic, gemini, ollama, openrouter, deepseek, groq,
    /// mistral or xai. With --preset, that agent's own name for a model; with --topology, its
    /// default model
    #[arg(long, value_name = "MODEL")]
    model: Option<String>,
    /// A coding agent, run with your own login
    #[arg(long, ignore_case = true, value_parser = values::one_of::<Preset>(&["claude", "codex", "gemini"]))]
    preset: Option<Preset>,
    /// COMMAND speaks the Agent Client Protocol
    #[arg(long, requires = "command")]
    acp: bool,
    /// COMMAND is a check: its exit status is a verdict, and it runs confined
    #[arg(long, requires = "command", conflicts_with_all = ["acp", "setup"])]
    check: bool,
    /// COMMAND is no seat, but sets up the checkout of each check and attempt
    #[arg(long, requires = "command", conflicts_with = "acp")]
    setup: bool,
    /// A whole topology, whose result is the seat's answer
    #[arg(long, value_name = "NAME_OR_FILE")]
    topology: Option<String>,
    /// What the agent is there to do, for its briefing
    #[arg(long, value_name = "TEXT")]
    role: Option<String>,
    /// What it may do in the project during its turn
    #[arg(long, ignore_case = true, value_parser = values::one_of::<Rights>(&["read", "write", "exec"]))]
    tools: Option<Rights>,
    /// Run an ACP agent, a command, a check or a topology's commands outside the sandbox
    #[arg(long)]
    unconfined: bool,
    /// Keep no session for a preset or an ACP agent: brief it in full for each turn
    #[arg(long)]
    fresh: bool,
    /// MCP servers of yours that a preset may use, by their names in its own settings
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    mcp: Vec<String>,
    /// The longest a turn may take [default: 10m]
    #[arg(long, value_name = "D")]
    timeout: Option<String>,
    /// The size of its context, which bounds the briefing
    #[arg(long, value_name = "TOKENS", value_parser = values::count)]
    context: Option<u64>,
    /// Another server that speaks the provider's API
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The variable that holds the key; needed for a key to go to --base-url
    #[arg(long, value_name = "NAME")]
    key_env: Option<String>,
    /// Which of OpenAI's APIs to speak: responses or chat [default: the provider's own]
    #[arg(long, value_name = "API")]
    api: Option<String>,
    /// How much a model thinks: none, minimal, low, medium, high, xhigh or max
    #[arg(long, value_name = "LEVEL")]
    effort: Option<String>,
    /// Dollars for a million tokens, where no cost is reported [default: the list price]
    #[arg(long, value_name = "IN,OUT", allow_hyphen_values = true)]
    price: Option<Price>,
    /// The longest answer of a model
    #[arg(long, value_name = "TOKENS", value_parser = values::count)]
    max_tokens: Option<u64>,
    /// How freely a model chooses its words, from 0 to 2
    #[arg(long, value_name = "T")]
    temperature: Option<f64>,
    /// How many tool calls a model may make in one turn [default: 50]
    #[arg(long, value_name = "N")]
    max_calls: Option<u32>,
    /// A command that reads the briefing on stdin and answers on stdout
    #[arg(last = true)]
    command: Vec<String>,
}

impl Options {
    /// `space` is `None` for an agent of the person's own.
    pub fn definition(self, space: Option<&Space>) -> Definition {
        let words = command(self.command, space);
        let is_plain = !(self.acp || self.check || self.setup);
        let [acp, check, setup, command] =
            [self.acp, self.check, self.setup, is_plain].map(|is| words.clone().filter(|_| is));
        let topology = self.topology.map(|typed| from_project(&typed, space).unwrap_or(typed));
        let Self { preset, model, base_url, key_env, role, tools, timeout, .. } = self;
        let Self { context, max_tokens, temperature, max_calls, .. } = self;
        Definition {
            preset,
            command,
            acp,
            check,
            setup,
            topology,
            model,
            base_url,
            key_env,
            api: self.api,
            effort: self.effort,
            price: self.price,
            role,
            tools,
            unconfined: self.unconfined.then_some(true),
            fresh: self.fresh.then_some(true),
            mcp: Some(self.mcp.iter().map(|name| name.trim().into()).collect())
                .filter(|_| !self.mcp.is_empty()),
            max_calls,
            context,
            max_tokens,
            temperature,
            timeout,
        }
    }
}

pub fn command(mut words: Vec<String>, space: Option<&Space>) -> Option<Words> {
    let program = words.first_mut()?;
    if program.contains('/')
        && let Some(path) = from_project(program, space)
    {
        *program = if space.is_some() { format!("./{path}") } else { path };
    }
    // Only what looks like a file's name: in `make test`, the word stays whatever files there are.
    for word in words[1..].iter_mut().filter(|word| word.contains(['.', '/'])) {
        let here = Path::new(word).canonicalize().ok();
        let is_same_there =
            space.is_some_and(|it| it.project().join(&word).canonicalize().ok() == here);
        if !is_same_there && let Some(path) = from_project(word, space) {
            *word = path;
        }
    }
    Some(Words(words))
}

/// A relative path is typed from the current folder, but is followed from the project's. Without
/// a project it becomes absolute, so that no other project's file can stand in for it.
fn from_project(typed: &str, space: Option<&Space>) -> Option<String> {
    let typed = Some(Path::new(typed)).filter(|typed| typed.is_relative() && typed.is_file())?;
    let folder = std::path::absolute(typed).ok()?.parent()?.canonicalize().ok()?;
    let root = space.map_or(Path::new(""), Space::project);
    Some(folder.strip_prefix(root).ok()?.join(typed.file_name()?).to_str()?.into())
}
