//! Tells which changed files may have bent the checks: tests, and what configures them.

use std::path::Path;

const FOLDERS: [&str; 9] =
    ["test", "tests", "spec", "specs", "__tests__", "__snapshots__", "testdata", "fixtures", "e2e"];
const WORDS: [&str; 5] = ["test", "tests", "spec", "snap", "golden"];

/// Files that change how tests run just by being there, by how their names start.
const CONFIGURATION: [&str; 14] = [
    "conftest.py",
    "pytest.ini",
    ".pytest.ini",
    "tox.ini",
    "noxfile.py",
    "sitecustomize.py",
    "jest.config.",
    "vitest.config.",
    "playwright.config.",
    "karma.conf.",
    ".mocharc",
    "phpunit.xml",
    ".rspec",
    "nextest.toml",
];

/// Files that say how to test, among other things.
const MANIFESTS: [&str; 8] = [
    "package.json",
    "pyproject.toml",
    "setup.cfg",
    "Cargo.toml",
    "Makefile",
    "justfile",
    "pom.xml",
    "longrein.toml",
];

/// Whether a change of `path` bears on `checks`. A new test only adds to them, so does not.
pub(crate) fn bears_on_checks(path: &str, is_new: bool, checks: &[String]) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let is_run = |check: &String| {
        let words = check.split(|c: char| c.is_whitespace() || ";&|()'\"".contains(c));
        words.into_iter().any(|word| word.trim_start_matches("./") == path)
    };
    let is_script = Path::new(name).extension().is_none_or(|extension| extension == "sh");
    if CONFIGURATION.iter().any(|start| name.starts_with(start))
        || (is_script && checks.iter().any(is_run))
    {
        return true;
    }
    let stem = name.split('.').next().unwrap_or(name);
    let is_test = path.split('/').any(|part| FOLDERS.contains(&part.to_lowercase().as_str()))
        || name.split(['.', '_', '-']).any(|word| WORDS.contains(&word))
        || ["Test", "Tests", "Spec"].iter().any(|end| stem.ends_with(end));
    !is_new && (is_test || MANIFESTS.contains(&name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_and_their_configuration_are_told_from_the_work() {
        let checks = ["sh ./verify.sh && python app.py".to_owned()];
        for path in
            ["tests/a.rs", "a_test.go", "a.spec.ts", "src/ATest.java", "package.json", "verify.sh"]
        {
            assert!(bears_on_checks(path, false, &checks), "{path}");
        }
        for path in ["src/latest.rs", "contest.py", "app.py", "README.md"] {
            assert!(!bears_on_checks(path, false, &checks), "{path}");
        }
        assert!(bears_on_checks("conftest.py", true, &checks));
        assert!(!bears_on_checks("tests/test_new.py", true, &checks));
    }
}
