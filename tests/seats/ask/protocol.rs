//! Who is asked what, when it stops, and how the result is told.

use std::collections::HashSet;
use std::sync::Barrier;

use serde_json::json;
use substrate_test_support::mock_model::{Reply, text};

use super::{Asker, QUESTION, Step};
use crate::room::Room;

const SPLIT: [&str; 3] = ["ANSWER: 5", "ANSWER: -5", "ANSWER: 7"];

#[test]
fn a_majority_ends_it_after_one_call_each_and_the_dissenter_is_heard() {
    let asker = Asker::concluding(["ANSWER: 900", "**Answer:** $1,200.00", "answer: 1200."]);
    let result = asker.ask(&[]);
    assert_eq!(result["answer"], "Reason 1.\n\n**Answer:** $1,200.00");
    assert_eq!(
        (&result["conclusion"], &result["agreed"]),
        (&json!("$1,200.00"), &json!(["beta", "gamma"]))
    );
    let dissent =
        json!({"seat": "alpha", "conclusion": "900", "answer": "Reason 0.\n\nANSWER: 900"});
    assert_eq!(result["dissent"], json!([dissent]));
    assert_eq!((&result["calls"], &result["usage"]["input"]), (&json!(3), &json!(45)));
    assert_eq!(result["cost_usd"], json!(null));
    assert_eq!(asker.server.requests().len(), 3);

    let printed = asker.run(&asker.arguments(&[])).ok();
    insta::assert_snapshot!(printed.rsplit_once('-').unwrap().0);
}

#[test]
fn all_answer_at_once_and_get_only_the_question() {
    let together = Barrier::new(3);
    let asker = Asker::new(move |_, _| {
        together.wait();
        text("ANSWER: 1")
    });
    asker.ask(&[]);
    let prompts: HashSet<_> = asker.prompts(Step::Answer).into_iter().collect();
    let [prompt] = &Vec::from_iter(prompts)[..] else { panic!("the prompts differ") };
    assert_eq!(prompt.matches(QUESTION).count(), 1);
    for word in ["meeting", "seat", "moderator", "alpha", "PASS"] {
        assert!(!prompt.contains(word), "{prompt}");
    }
}

#[test]
fn without_a_majority_a_judge_reads_the_answers_shuffled_and_nameless() {
    let asker = Asker::concluding(SPLIT);
    let result = asker.ask(&[]);
    assert_eq!((&result["decided_by"], &result["judge"]), (&json!("judge"), &json!("alpha")));
    assert_eq!((&result["conclusion"], &result["agreed"]), (&json!("7"), &json!(["gamma"])));
    assert_eq!((&result["calls"], result["dissent"].as_array().unwrap().len()), (&json!(4), 2));
    let printed = asker.run(&asker.arguments(&[])).ok();
    assert!(printed.contains("the judge chose") && !printed.contains("agree"), "{printed}");

    let order = |prompt: &String| {
        assert!(
            ["alpha", "beta", "gamma", "yours"].iter().all(|it| !prompt.contains(it)),
            "{prompt}"
        );
        let places = [0, 1, 2].map(|place| prompt.find(&format!("Reason {place}")).unwrap());
        places.map(|at| places.iter().filter(|other| **other < at).count())
    };
    let is_shuffled =
        || asker.prompts(Step::Judge).iter().map(order).collect::<HashSet<_>>().len() > 1;
    assert!((0..20).any(|_| asker.ask(&[]).is_object() && is_shuffled()));
}

#[test]
fn missing_and_unknown_conclusions_never_agree() {
    for same in ["It is 5.", "ANSWER: unknown"] {
        assert_eq!(Asker::concluding([same; 3]).ask(&[])["decided_by"], "judge");
    }
}

#[test]
fn deep_puts_one_round_before_the_judge() {
    let asker = Asker::concluding(SPLIT);
    let result = asker.ask(&["--deep", "--judge", "openai/delta"]);
    assert_eq!((&result["calls"], &result["asked"]), (&json!(7), &json!(3)));
    assert_eq!((&result["decided_by"], &result["judge"]), (&json!("judge"), &json!("delta")));
    for prompt in asker.prompts(Step::Revise) {
        assert_eq!((prompt.matches("Reason ").count(), prompt.contains("Revised")), (3, false));
    }
    assert_eq!(asker.prompts(Step::Judge)[0].matches("Revised ").count(), 3);

    assert_eq!(Asker::concluding(["ANSWER: 5"; 3]).ask(&["--deep"])["calls"], 3);
}

#[test]
fn a_failed_seat_is_named_and_still_counts_among_those_asked() {
    let refused = || Reply::Status(401, r#"{"error":{"message":"Bad key"}}"#.into());
    let asker =
        Asker::new(move |model, _| if model == "alpha" { refused() } else { text("ANSWER: 1") });
    let printed = asker.run(&asker.arguments(&[])).ok();
    assert!(printed.contains("2 of 3 agree") && printed.contains("alpha failed:"), "{printed}");

    let asker =
        Asker::new(move |model, _| if model == "gamma" { text("ANSWER: 1") } else { refused() });
    let result = asker.ask(&[]);
    assert_eq!((&result["decided_by"], &result["judge"]), (&json!("judge"), &json!("gamma")));
    assert!(result["failed"][1]["reason"].as_str().unwrap().contains("Bad key"), "{result}");

    let asker = Asker::new(|_, _| Reply::Status(400, r#"{"error":{"message":"No way"}}"#.into()));
    let ran = asker.run(&asker.arguments(&[]));
    assert_eq!((ran.status, &*ran.stdout, ran.stderr.matches("No way").count()), (Some(1), "", 3));
}

#[test]
fn a_judge_that_fails_has_one_stand_in_and_no_answer_is_lost() {
    let failing = |judges: &'static [&str]| {
        Asker::new(move |model, step| match step {
            Step::Judge if judges.contains(&model) => Reply::Status(400, "{}".into()),
            _ => text(format!("ANSWER: {model}")),
        })
    };
    assert_eq!(failing(&["alpha"]).ask(&[])["judge"], "beta");

    let asker = failing(&["alpha", "beta"]);
    let ran = asker.run(&asker.arguments(&[]));
    assert_eq!((ran.status, ran.stdout.matches("ANSWER: ").count()), (Some(1), 3), "{ran:?}");
    assert_eq!(asker.server.requests().len(), 5);
}

#[test]
fn a_council_in_any_room_knows_the_discussion_and_records_its_result() {
    let room = Room::new("ann,bob");
    for seat in ["ann", "bob"] {
        room.add_script(
            seat,
            "cat > ~/$SUBSTRATE_AS; echo 'Two clients use it.'; echo 'ANSWER: no'",
        );
    }
    let _driver = room.attend();
    room.round("Look at the logs.");
    room.after(&["council", "Can we?"]);
    room.run(&["wait", "r", "--as", "chair"]).ok();
    let decision = room.json(&["decisions", "r"]);
    assert_eq!(decision["result"]["agreed"], json!(["ann", "bob"]));
    assert!(decision["body"].as_str().unwrap().starts_with("no\n\n2 of 2 agree: ann, bob."));
    let prompt = room.read("../home/bob");
    assert!(
        ["Drop XML?", "the logs", "Two clients", "Can we?"].iter().all(|it| prompt.contains(it))
    );
    assert!(!prompt.contains("ann") && !prompt.contains("chair"), "{prompt}");

    assert_eq!(room.round("Go on.").len(), 2);
    room.assert_sound();
}

#[test]
fn a_template_can_plan_a_council_and_go_on_after_it() {
    let room = Room::new("a");
    let steps =
        "[{council: Answer}, {council: revise}, {council: judge, by: b}, {prompt: Object now.}]";
    room.write("t.yaml", format!("{{topic: Which?, seats: [a, b], steps: {steps}}}"));
    let play = |name: &str, turns: &[(&str, &str)]| {
        room.json(&["new", name, "--template", "t.yaml", "--moderator", "chair"]);
        for (seat, said) in [("chair", "Pick one.")].iter().chain(turns) {
            room.json(&["say", name, said, "--as", seat]);
        }
        let status = room.json(&["status", name]);
        assert_eq!(
            (&status["stage"]["prompt"], &status["rounds_left"]),
            (&json!("Object now."), &json!(0))
        );
        room.json(&["decisions", name])["result"]["decided_by"].take()
    };
    assert_eq!(play("agreed", &[("a", "ANSWER: C"), ("b", "ANSWER: c")]), "majority");
    let split = [("a", "ANSWER: C"), ("b", "ANSWER: C#")];
    assert_eq!(play("split", &[&split[..], &split, &split[1..]].concat()), "judge");

    room.write("t.yaml", "{topic: Which?, seats: [a], steps: [{council: judge}]}");
    assert_eq!(room.error(&["new", "x", "--template", "t.yaml"], 2)["code"], "bad_template");
}

#[test]
fn an_answer_that_ran_out_of_tokens_is_told_and_not_paid_for_again() {
    let asker = Asker::new(|model, _| match model {
        "gamma" => Reply::OutOfRoom("The bug is in"),
        _ => text("ANSWER: 5"),
    });
    assert_eq!(asker.ask(&[])["failed"][0]["seat"], "gamma");
    assert_eq!(asker.server.requests().len(), 3, "the same prompt is not sent again");

    let limited = ["--model", "openai/gamma", "--max-tokens", "7", "--base-url", &asker.server.url];
    asker.json(&[&["agent", "add", "brief"][..], &limited].concat());
    let more = ["--with", "brief,openai/delta"];
    assert_eq!(asker.ask(&more)["cut"], json!(["brief"]));
    let printed = asker.run(&asker.arguments(&more)).ok();
    assert!(printed.contains("The answer of brief was cut short."), "{printed}");
}
