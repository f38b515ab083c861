//! The manual's pages on MCP and invites are true.

use serde_json::{Value, json};
use substrate_test_support::{Running, eventually, hold_page, project, read_source, text};

use crate::Room;
use crate::clients::mcp::Client;

#[test]
fn the_reference_lists_every_tool() {
    let listed = Client::bare(&project!(), "reader").ask("tools/list", json!({}));
    let mut reference = String::new();
    for tool in listed["result"]["tools"].as_array().unwrap() {
        let mut about = text(&tool["description"]).lines();
        reference += &format!("\n### `{}`\n\n{}\n\n", text(&tool["name"]), about.next().unwrap());
        let actions = about.map(|line| format!("| `{} |\n", line.replacen("): ", ")` | ", 1)));
        let actions: String = actions.collect();
        if !actions.is_empty() {
            reference += &format!("| Action | Does |\n|---|---|\n{actions}\n");
        }
        reference += "| Parameter | Type | |\n|---|---|---|\n";
        let schema = &tool["inputSchema"];
        for (name, parameter) in schema["properties"].as_object().unwrap() {
            let is_required =
                schema["required"].as_array().unwrap().contains(&Value::from(&**name));
            let (kind, about) = (text(&parameter["type"]), text(&parameter["description"]));
            reference +=
                &format!("| `{name}{}` | {kind} | {about} |\n", if is_required { "" } else { "?" });
        }
    }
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
