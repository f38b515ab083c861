//! Holds the files that are made from the tools' table. `UPDATE_DOCS=1` rewrites them.

use std::fmt::Write;

use serde_json::{Value, json};
use substrate_host::operation::OPERATIONS;
use substrate_test_support::{hold_file, hold_page};
use substrate_tools::Tool;

#[test]
fn the_sdks_carry_the_tools_schemas() {
    let describe = |tool: &Tool| json!({"name": tool.name(), "description": tool.description(), "input_schema": tool.schema()});
    let tools: Value = Tool::ALL.iter().map(describe).collect();
    hold_file("engine/clients/python/substrate/tools.json", &format!("{tools:#}\n"));
    let note = "// Generated from the tools' table by tests/tools/generated.rs.";
    hold_file(
        "engine/clients/typescript/src/tools.ts",
        &format!("{note}\n\nexport const TOOLS: unknown = {tools:#};\n"),
    );
}

#[test]
fn the_manual_lists_every_tool_and_operation() {
    let mut tools = String::new();
    for tool in Tool::ALL {
        let (schema, rights) =
            (Value::from(tool.schema()), format!("{:?}", tool.rights()).to_lowercase());
        let description = tool.description().replace("**/*.py", "`**/*.py`");
        writeln!(tools, "### {}\n\n{description} Needs `{rights}` rights.\n", tool.name()).unwrap();
        tools += "| Argument | Type | |\n|---|---|---|\n";
        for (name, property) in schema["properties"].as_object().unwrap() {
            let is_required =
                schema["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
            let [kind, about] = ["type", "description"].map(|key| property[key].as_str().unwrap());
            let optional = if is_required { "" } else { ", optional" };
            writeln!(tools, "| `{name}` | {kind}{optional} | {about} |").unwrap();
        }
        tools += "\n";
    }
    hold_page("docs/tools.md", &tools);

    let rows = OPERATIONS.iter().map(|it| format!("| `{}` | {} |\n", it.name, it.description));
    hold_page(
        "docs/tool-host.md",
        &format!("| Operation | |\n|---|---|\n{}\n", rows.collect::<String>()),
    );
}
