//! Which of a project's files are its tests, by the names that test runners look for.

const FOLDERS: &[&str] =
    &["__snapshots__", "__tests__", "e2e", "spec", "specs", "test", "testdata", "tests"];
/// They decide which tests run.
const SETTINGS: &[&str] = &[
    ".mocharc.",
    ".pytest.",
    ".rspec",
    "conftest.py",
    "jest.config.",
    "phpunit.xml",
    "pytest.ini",
    "pytest.toml",
    "tox.ini",
    "vitest.config.",
];

pub(crate) fn is_test(path: &str) -> bool {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    let (stem, lower) = (name.rsplit_once('.').map_or(name, |(stem, _)| stem), name.to_lowercase());
    let words: Vec<_> = stem.split(['_', '-', '.']).map(str::to_lowercase).collect();
    let is_test = |word: &String| word == "test" || word == "tests";
    folders.split('/').any(|folder| FOLDERS.iter().any(|it| folder.eq_ignore_ascii_case(it)))
        || SETTINGS.iter().any(|start| lower.starts_with(start))
        || words.first().is_some_and(is_test)
        || words.last().is_some_and(|last| is_test(last) || last == "spec" && words.len() > 1)
        || stem.ends_with("Test")
        || stem.ends_with("Tests")
}

/// For a kind of file that holds tests or their settings among other things, what picks those out.
pub(crate) fn tests_within(path: &str) -> Option<fn(&str) -> String> {
    match path.rsplit('/').next()? {
        "pyproject.toml" | "setup.cfg" => Some(pytest_settings),
        "package.json" => Some(test_scripts),
        name => name.ends_with(".rs").then_some(test_module),
    }
}

fn pytest_settings(text: &str) -> String {
    let mut is_inside = false;
    let lines = text.lines().map(str::trim_end).filter(|line| {
        if line.starts_with('[') {
            is_inside = line.contains("pytest");
        }
        let is_dotted_key = line.starts_with("pytest.") || line.starts_with("tool.pytest");
        is_dotted_key || is_inside && !line.is_empty()
    });
    lines.collect::<Vec<_>>().join("\n")
}

fn test_scripts(text: &str) -> String {
    let package: serde_json::Value = serde_json::from_str(text).unwrap_or_default();
    let scripts = package["scripts"].as_object().into_iter().flatten();
    let scripts = scripts.filter(|(name, _)| name.contains("test")).map(|(_, line)| line);
    let settings = ["ava", "jest", "mocha"].map(|runner| &package[runner]);
    scripts.chain(settings).map(ToString::to_string).collect()
}

fn test_module(text: &str) -> String {
    let is_start = |line: &&str| line.starts_with("mod test") && line.ends_with('{');
    let module = text.lines().skip_while(|line| !is_start(line));
    module.take_while(|line| *line != "}").collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_tests_part_of_a_mixed_file_counts() {
        for (path, text) in [
            (
                "pyproject.toml",
                "[tool.pytest.ini_options]\naddopts = 'TEST'\n[project]\nname = 'REST'",
            ),
            ("a/setup.cfg", "[metadata]\nname = REST\n[tool:pytest]\naddopts =\n  TEST"),
            ("package.json", r#"{"scripts": {"build": "REST", "test:unit": "TEST"}}"#),
            ("src/a.rs", "REST\n#[cfg(test)]\nmod tests {\n    TEST\n}\nREST"),
        ] {
            let part = tests_within(path).unwrap()(text);
            assert!(part.contains("TEST") && !part.contains("REST"), "{part}");
        }
    }

    #[test]
    fn tests_are_known_by_their_folders_and_names() {
        let tests = "tests/data.csv test_calc.py a/calc_test.go a.test.ts a.spec.js a_spec.rb \
                     src/CalcTest.java conftest.py test.sh pkg/Tests/A.cs jest.config.js src/tests.rs";
        tests.split(' ').for_each(|path| assert!(is_test(path), "{path}"));
        let others = "src/latest.py contest/a.py attest.rs testament.md spec.rs src/calc.py";
        others.split(' ').for_each(|path| assert!(!is_test(path), "{path}"));
    }
}
