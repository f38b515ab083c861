//! A person's or a script's secret is refused until they confirm it.

use substrate_test_support::samples::key;
use substrate_test_support::{assert_has, project};

use crate::{api, say, status};

#[test]
fn a_key_is_refused_in_every_text_and_attachment_until_it_is_allowed() {
    let (project, key) = (api(&[]), key());
    project.write("config.py", format!("import os\nKEY = \"{key}\"\n"));
    for (act, finding) in [
        (&["say", "api", &key][..], "The text holds an Anthropic API key."),
        (&["say", "api", "--file", "config.py"], "The text holds an Anthropic API key, in line 2."),
        (&["say", "api", "Hi", "--attach", "config.py"], "The attachment config.py holds"),
        (&["decide", "api", &key], "The text holds"),
        (&["redirect", "api", "--topic", &key], "The text holds"),
        (&["poll", "api", &key, "--options", "a,b"], "The text holds"),
    ] {
        let error = project.error(&[act, &["--as", "chair"]].concat(), 2);
        assert_eq!(error["code"], "holds_secret");
        assert_has(&error["message"], finding);
        assert_has(&error["hint"], "`--allow-secret`");
        assert!(!error.to_string().contains(&key));
    }
    assert_eq!(status(&project)["head"], 1);
    assert_eq!(project.json(&["say", "api", &key, "--allow-secret", "--as", "chair"])["body"], key);
    say(
        &project,
        "a",
        "Use sk-ant-api03-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx, as in 5f2e8c0b7d1a9364e2c8b05a7f13d9465f2e8c0b.",
    );
}

#[test]
fn a_secret_file_is_refused_by_its_name_even_behind_a_link() {
    let project = project!();
    let new = |path| ["new", "r", "--topic", "T", "--seats", "a", "--attach", path];
    for path in [".env", "deploy/server.PEM", "../home/.aws/config", "../home/.kube/config"] {
        project.write(path, "password=plain\n");
        assert_eq!(project.error(&new(path), 2)["code"], "holds_secret", "{path}");
    }
    std::os::unix::fs::symlink(".env", project.path().join("settings")).unwrap();
    assert_eq!(
        project.error(&new("settings"), 2)["message"],
        "settings is a secret file. Nothing was sent."
    );
    assert!(!project.path().join(".substrate").exists());

    project.write(".env.example", "password=\n");
    project.json(&new(".env.example"));
    project.json(&[
        "new",
        "s",
        "--topic",
        "T",
        "--seats",
        "a",
        "--attach",
        ".env",
        "--allow-secret",
    ]);
}

#[test]
fn refused_text_from_a_pipe_is_kept_outside_the_project() {
    let (project, said) = (api(&[]), format!("Try {}", key()));
    let ran = project.run_with_input(&["say", "api", "--as", "chair"], said.as_bytes());
    let kept = ran.stderr.split("is kept in ").nth(1).unwrap().trim_end_matches(".\n");
    assert!(kept.starts_with(project.home().to_str().unwrap()), "{kept}");
    assert_eq!(std::fs::read_to_string(kept).unwrap(), said);
}

#[test]
fn a_secret_file_is_refused_as_a_text_through_a_redirection_and_in_a_diff() {
    let project = api(&[]);
    project.write(".env", "password=plain\n");
    project.write("gone.diff", "--- a/app/.env\n+++ /dev/null\n@@ -1 +0,0 @@\n-password=plain\n");
    project.json(&["agent", "add", "echo", "--", "cat"]);
    for (line, finding) in [
        ("say api --file .env", ".env is a secret file."),
        ("say api < .env", ".env is a secret file."),
        ("say api Look --attach - < .env", ".env is a secret file."),
        ("new r --topic T --seats a --brief .env", ".env is a secret file."),
        ("ask --with echo < .env", ".env is a secret file."),
        ("ask Why --with echo < .env", ".env is a secret file."),
        ("ask Why --with echo < gone.diff", "stdin.diff shows the secret file app/.env."),
    ] {
        let ran = project.shell(&format!("substrate --as chair --json {line}")).output().unwrap();
        let told = String::from_utf8_lossy(&ran.stderr);
        assert!(told.contains("holds_secret") && told.contains(finding), "{line}: {told}");
    }
    assert_eq!(status(&project)["head"], 1);
    let allowed =
        project.json(&["say", "api", "--file", ".env", "--allow-secret", "--as", "chair"]);
    assert_has(&allowed["body"], "password=plain");
    project.write("sample.diff", "--- /dev/null\n+++ b/.env.example\n@@ -0,0 +1 @@\n+password=\n");
    project.json(&["say", "api", "--attach", "sample.diff", "--as", "a"]);
}
