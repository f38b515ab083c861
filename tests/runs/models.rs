//! Bundled topologies on a real local model, over two providers' routes.

use substrate_test_support::{project, text};

use crate::{events, of_kind};

fn live(arguments: &[&str], answers: usize) {
    let url = std::env::var("SUBSTRATE_TEST_MODEL_URL").unwrap();
    for model in ["openai/smollm2", "anthropic/smollm2"] {
        let project = project!();
        let ran = project.json(&[arguments, &["--model", model, "--base-url", &url]].concat());
        assert_eq!((text(&ran["status"]), text(&ran["made_by"])), ("completed", model));
        assert!(!text(&ran["result"]["text"]).trim().is_empty());

        let recorded = events(text(&ran["record"]));
        assert_eq!(of_kind(&recorded, "answer").len(), answers);
        for answer in of_kind(&recorded, "answer") {
            let own = |kind| {
                of_kind(&recorded, kind)
                    .into_iter()
                    .filter(|event| event["sender"] == answer["sender"])
            };
            let streamed: String = own("delta").map(|delta| text(&delta["data"]["text"])).collect();
            assert_eq!(streamed, text(&answer["data"]["text"]));
            let usage = &own("usage").next().unwrap()["data"];
            assert!(
                usage["input"].as_u64() > Some(10) && usage["output"].as_u64() > Some(0),
                "{usage}"
            );
        }
        assert_eq!(
            project.json(&["replay", text(&ran["run"]), "--level", "3b"])["identical"],
            true
        );
    }
}

#[test]
#[ignore = "needs the local model"]
fn debate_runs_live_needs_model() {
    live(&["demo", "run", "debate", "--input", "rounds=1"], 3);
}

#[test]
#[ignore = "needs the local model"]
fn code_review_runs_live_needs_model() {
    live(
        &[
            "run",
            "code_review",
            "--input",
            "angles=[correctness, security, style]",
            "--input",
            "enough=2",
        ],
        3,
    );
}
