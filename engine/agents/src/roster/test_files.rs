//! Which of a project's files are its tests, by the names that test runners look for.

const FOLDERS: &[&str] =
    &["__snapshots__", "__tests__", "e2e", "spec", "specs", "test", "testdata", "tests"];
/// They decide which tests run.
const SETTINGS: &[&str] = &[
    ".rspec",
    "conftest.py",
    "jest.config.",
    "phpunit.xml",
    "pytest.ini",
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_are_known_by_their_folders_and_names() {
        let tests = "tests/data.csv test_calc.py a/calc_test.go a.test.ts a.spec.js a_spec.rb \
                     src/CalcTest.java conftest.py test.sh pkg/Tests/A.cs jest.config.js src/tests.rs";
        tests.split(' ').for_each(|path| assert!(is_test(path), "{path}"));
        let others = "src/latest.py contest/a.py attest.rs testament.md spec.rs src/calc.py";
        others.split(' ').for_each(|path| assert!(!is_test(path), "{path}"));
    }
}
