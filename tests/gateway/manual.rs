//! The manual's pages on MCP and invites are true.

use serde_json::{Value, json};
use substrate_test_support::{Running, eventually, hold_page, project, read_source, text};

use crate::Room;
use crate::clients::mcp::Client;

#[test]
fn the_reference_lists_every_tool() {
    let listed = Client::bare(&project!(), "reader").ask("tools/list", json!({}));
    let mut tools = String::from("\n| Tool | Does |\n|---|---|\n");
    let mut actions = String::from("\n| `action` of `moderate` | Does |\n|---|---|\n");
    for tool in listed["result"]["tools"].as_array().unwrap() {
        let (name, schema) = (text(&tool["name"]), &tool["inputSchema"]);
        let required = schema["required"].as_array().unwrap();
        let parameters = schema["properties"].as_object().unwrap().keys().map(|it| {
            if required.contains(&Value::from(&**it)) { it.clone() } else { format!("{it}?") }
        });
        let mut parameters: Vec<_> = parameters.collect();
        let mut about = text(&tool["description"]).lines();
        let summary = about.next().unwrap();
        // The lines after the first are actions, each with its own parameters.
        for action in about {
            actions += &format!("| `{} |\n", action.replacen("): ", ")` | ", 1));
            parameters.retain(|it| !it.ends_with('?'));
        }
        tools += &format!("| `{name}({})` | {summary} |\n", parameters.join(", "));
    }
    let reference = tools + &actions;
    hold_page("docs/mcp.md", &reference);
}

#[test]
#[ignore = "needs curl and jq"]
fn each_recipe_takes_a_turn_needs_shell_tools() {
    let invites = read_source("docs/invites.md");
    let blocks = invites.split("```bash\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let recipes: Vec<_> =
        blocks.filter(|block| block.contains("\"$URL") && !block.contains("tui")).collect();
    assert_eq!(recipes.len(), 4);
    for recipe in recipes {
        let (room, away) = (Room::with(&["--seats", "critic"]), project!());
        let _server = room.serve();
        room.speak("Views?");
        let guest = Running::start(away.shell(recipe).env("URL", room.invite("critic")));
        eventually(recipe, || (room.head() == 3).then_some(()));
        let said = room.last().body;
        assert!(said == "Two clients still send XML." || said.starts_with("I was told"), "{said}");
        room.act("chair", substrate_turns::Act::End);
        assert_eq!(guest.finish().0, Some(0), "{recipe}");
    }
}
