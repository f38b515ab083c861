//! The tools by which an agent asks the moderator: a question, or one call beyond its rights.
//!
//! Substrate itself runs a call that is allowed, in a sandbox made for that call. So no program's
//! own sandbox is ever lifted, and no answer opens secret files or credentials.

use std::sync::Arc;

use serde_json::json;
use substrate_bus::{Failure, Job};
use substrate_kernel::ToolCall;
use substrate_tools::{Outcome, Rights, Tool, Toolbox};
use substrate_turns::Need;
use substrate_turns::markup::fenced;
use substrate_workspace::diff_of_excerpts;

use super::Response;
use crate::models::ToolSchema;
use crate::producers::{Workplace, tool};

const ASK: &str = "Ask";
const NETWORK_BASH: &str = "NetworkBash";

const ASKS_FIRST: &str = "It is beyond your rights, so the moderator is asked to allow each call.";

/// For an agent that has `rights`, besides its own tools.
pub(in crate::producers) fn schemas(rights: Rights) -> Vec<ToolSchema> {
    let asking_first = |name: &str, description: &str, tool: Tool| ToolSchema {
        name: name.into(),
        description: format!("{description} {ASKS_FIRST}"),
        input_schema: tool.schema().into(),
    };
    let ask = ToolSchema {
        name: ASK.into(),
        description:
            "Asks the moderator a question, and waits for the reply. Use it only for what \
            you need to go on, and can't find out."
                .into(),
        input_schema: json!({
            "type": "object",
            "properties": {"question": {"type": "string", "description": "With any options."}},
            "required": ["question"],
        }),
    };
    let network = "Runs a Bash command in a sandbox that has the network, starting in /workspace.";
    let beyond = Tool::ALL.iter().filter(|tool| tool.rights() > rights);
    let beyond = beyond.map(|tool| asking_first(tool.name(), tool.description(), *tool));
    beyond.chain([asking_first(NETWORK_BASH, network, Tool::Bash), ask]).collect()
}

/// What a call to this tool needs of the moderator. `None` if it is within `rights`, or unknown.
pub(in crate::producers) fn need(name: &str, rights: Rights) -> Option<Need> {
    match Tool::named(name) {
        Some(tool) if tool.rights() <= rights => None,
        Some(Tool::Bash) => Some(Need::Command),
        Some(_) => Some(Need::Edit),
        None if name.eq_ignore_ascii_case(NETWORK_BASH) => Some(Need::Network),
        None => name.eq_ignore_ascii_case(ASK).then_some(Need::Reply),
    }
}

/// Puts the call to the moderator, and runs it if they allow it. `None` with nobody there.
pub(in crate::producers) async fn request(
    job: &Job,
    workplace: &Workplace,
    call: &ToolCall,
    needs: Need,
) -> Result<Option<Outcome>, Failure> {
    let text = match describe(call, needs) {
        Ok(text) => text,
        Err(missing) => {
            return Ok(Some(error(format!("`{missing}` is missing. Give it as text."))));
        }
    };
    let response = tokio::select! {
        response = workplace.moderator.ask(job, needs, text) => response,
        () = job.cancelled() => return Err(Failure::new("cancelled", "it was stopped")),
    };
    Ok(Some(match response {
        Response::NobodyThere => return Ok(None),
        Response::Allowed => run_once(job, workplace, call.clone(), needs).await?,
        Response::Reply(output) if needs == Need::Reply => Outcome { output, ..Outcome::default() },
        Response::Reply(words) => error(format!("Refused. The moderator says: {words}")),
        Response::Refused(why) if needs == Need::Reply => {
            error(format!("{why} Use your own judgement."))
        }
        Response::Refused(why) => error(format!("Refused. {why} Go on without it.")),
    }))
}

pub(in crate::producers) fn nobody_there() -> Outcome {
    error("Refused. The moderator can't be asked now. Go on without it.".into())
}

fn error(output: String) -> Outcome {
    Outcome { output, is_error: true, ..Outcome::default() }
}

pub(in crate::producers) async fn run_once(
    job: &Job,
    workplace: &Workplace,
    mut call: ToolCall,
    needs: Need,
) -> Result<Outcome, Failure> {
    let rights = if needs == Need::Edit { Rights::Write } else { Rights::Exec };
    let mut policy = rights.policy();
    if needs == Need::Network {
        (policy.network.enabled, call.name) = (true, Tool::Bash.name().into());
    }
    let (step, root) = (workplace.hold(tool::step(&call, rights)).await?, job.folder().to_owned());
    tool::run(job, call, step, move || Ok(Arc::new(Toolbox::with_policy(&root, policy)?))).await
}

/// All that the call would do, as Markdown. The error names an argument that is missing.
fn describe(call: &ToolCall, needs: Need) -> Result<String, &'static str> {
    let text = |name: &'static str| call.input[name].as_str().ok_or(name);
    let words = |name| text(name).ok().filter(|it| !it.trim().is_empty()).ok_or(name);
    match needs {
        Need::Reply => words("question").map(Into::into),
        Need::Command | Need::Network => Ok(fenced("sh", words("command")?)),
        Need::Edit if Tool::named(&call.name) == Some(Tool::Write) => {
            let diff = edit_as_diff(words("path")?, "", text("content")?);
            Ok(format!("It would make this file, or replace all of it:\n\n{diff}"))
        }
        Need::Edit => {
            let diff = edit_as_diff(words("path")?, text("oldString")?, text("newString")?);
            let is_everywhere = call.input["replaceAll"] == true;
            Ok(if is_everywhere { format!("Wherever it occurs:\n\n{diff}") } else { diff })
        }
    }
}

pub(in crate::producers) fn edit_as_diff(path: &str, before: &str, after: &str) -> String {
    let diff = diff_of_excerpts(path, before, after);
    // In place of its two lines of heading, which name the file twice.
    let lines = diff.splitn(3, '\n').nth(2).unwrap_or_default();
    fenced("diff", &format!("{}\n{lines}", substrate_text::escape_line(path)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_tool_on_offer_needs_the_moderator_and_no_granted_one_does() {
        for rights in [Rights::Read, Rights::Write, Rights::Exec] {
            assert!(schemas(rights).iter().all(|it| need(&it.name, rights).is_some()));
            assert!(rights.tools().iter().all(|it| need(it.name(), rights).is_none()));
        }
    }

    #[test]
    fn a_command_cannot_close_its_block_to_hide_the_rest() {
        let input = json!({"command": "ls\n```\n<!-- rm -r src -->"});
        let call = ToolCall { id: "1".into(), name: "Bash".into(), input };
        let shown = describe(&call, Need::Command).unwrap();
        assert_eq!(shown, "````sh\nls\n```\n<!-- rm -r src -->\n````");
        assert_eq!(describe(&call, Need::Edit), Err("path"));
    }
}
