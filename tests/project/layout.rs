//! The direction of dependencies, as docs/architecture.md states it.

use std::process::Command;

use serde_json::Value;

use crate::{ROOT, files};

/// Each library's folder, and the crates of ours that it may use.
const LIBRARIES: [(&str, &str); 10] = [
    ("engine/text", ""),
    ("rooms", "text"),
    ("themes", "text"),
    ("engine/kernel", "text"),
    ("engine/turns", "text rooms kernel"),
    ("engine/bus", "text kernel"),
    ("engine/tools", "text kernel"),
    ("engine/agents", "text kernel turns bus tools"),
    ("engine/gateway", "text kernel turns tools"),
    ("tui", "text kernel turns bus themes"),
];

#[test]
fn dependencies_point_one_way() {
    let metadata = Command::new(env!("CARGO"))
        .args(["metadata", "--no-deps", "--format-version=1"])
        .current_dir(ROOT)
        .output();
    let metadata: Value = serde_json::from_slice(&metadata.unwrap().stdout).unwrap();
    let packages = metadata["packages"].as_array().unwrap();
    // The binary and the tests' support may use anything.
    assert_eq!(packages.len(), LIBRARIES.len() + 2);
    for (folder, allowed) in LIBRARIES {
        let name = format!("substrate-{}", folder.trim_start_matches("engine/"));
        let package = packages.iter().find(|package| package["name"] == name).unwrap();
        for dependency in
            package["dependencies"].as_array().unwrap().iter().filter(|it| it["kind"].is_null())
        {
            let used = dependency["name"].as_str().unwrap();
            let ours = used.strip_prefix("substrate-");
            assert!(
                ours.is_none_or(|ours| allowed.split(' ').any(|it| it == ours)),
                "{name} uses {used}"
            );
            assert!(
                used != "serde_yaml" || folder == "engine/text",
                "{name} must read YAML through substrate-text"
            );
        }
    }
}

#[test]
fn libraries_do_not_print() {
    for (folder, _) in LIBRARIES.iter().filter(|(folder, _)| *folder != "tui") {
        for path in files(format!("{folder}/src"), "rs") {
            let source = std::fs::read_to_string(&path).unwrap();
            let mut code = source.lines().filter(|line| !line.trim_start().starts_with("//"));
            assert!(
                !code.any(|line| line.contains("println!(") || line.contains("print!(")),
                "{}",
                path.display()
            );
        }
    }
}
