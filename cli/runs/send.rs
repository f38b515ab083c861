//! `substrate send`: a person's message to a producer of a live run.

use serde_json::json;
use substrate_bus::Data;
use substrate_kernel::{Actor, ChatMessage, Message, Payload, Problem, Role, Target, Topic};
use substrate_text::escape_line;

use super::setup;
use crate::context::Context;
use crate::output::{self, Outcome};

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("target").required(true)))]
pub struct Arguments {
    /// A run's id, a unique start of one, or a record's path
    run: String,
    /// What to say [default: standard input]
    #[arg(allow_hyphen_values = true)]
    text: Option<String>,
    /// A producer such as `desk`, or one instance such as `desk/analyst`
    #[arg(long, value_name = "ADDRESS", group = "target")]
    to: Option<Actor>,
    /// A topic, for the producers that follow it
    #[arg(long, value_name = "NAME", group = "target")]
    topic: Option<Topic>,
    /// Send it as JSON data, not as a chat message
    #[arg(long)]
    data: bool,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Outcome {
        let record = setup::store(context)?.find(&self.run)?;
        let target = self.to.map(Target::from).or(self.topic.map(Target::from));
        let target = target.expect("clap requires one of the two");
        let text = self.text.map_or_else(crate::rooms::input::stdin, Ok)?;
        let bad = |cause: String, hint| {
            Problem::usage("bad_message", format!("The message can't be sent: {cause}."), hint)
        };
        let payload = if self.data {
            let data = Data::from_json(&text);
            let hint = "Give JSON, or leave out `--data`.";
            Payload::Data(data.map_err(|error| bad(error.to_string(), hint))?.value()?)
        } else if text.trim().is_empty() {
            return Err(bad("it is empty".into(), "Give its text after the run's id."));
        } else {
            Payload::Chat(ChatMessage::new(Role::User, text))
        };
        let sender = context.name()?.map_or(Ok(Actor::user()), |name| Actor::new("user", name));
        let sender = sender.map_err(|error| bad(error.to_string(), "Give another name."))?;
        let seq = record.send(Message::new(sender.clone(), target.clone(), payload))?;
        if context.json {
            return output::json(&json!({"seq": seq, "sender": sender, "target": target}));
        }
        output::line(escape_line(&format!("Sent to {target} as {sender}: event {seq}.")))
    }
}
