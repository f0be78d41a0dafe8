//! Looks at a project and proposes its `[project]` table. It reads files, and runs none of them.

mod tools;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use longrein_core::Problem;
use longrein_settings::{ConfigFile, FILE_NAME, GitFolders, write_atomically};

use self::tools::{ECOSYSTEMS, Package};
use crate::disk::start_of;
use crate::git::{Git, on_path};

/// How far below the top a package may lie, as in `services/api`.
const DEEPEST_PACKAGE: usize = 2;
/// Manifests below these belong to no part of the project that its checks should cover.
const SIDE_FOLDERS: [&str; 12] = [
    "benches",
    "docs",
    "example",
    "examples",
    "fixtures",
    "fuzz",
    "node_modules",
    "test",
    "testdata",
    "tests",
    "third_party",
    "vendor",
];

/// How a repository seems to be built.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Proposal {
    /// The `longrein.toml` at the top of the repository, which need not exist.
    pub file: PathBuf,
    /// Commands that install its dependencies.
    pub setup: Vec<String>,
    /// Commands that run its tests.
    pub check: Vec<String>,
    /// Globs of its test files.
    pub protect: Vec<String>,
    /// What a person should know before relying on it.
    pub notes: Vec<String>,
}

impl Proposal {
    /// For the repository around `folder`.
    pub fn of(folder: &Path) -> Result<Self, Problem> {
        let refuse = |why: &dyn std::fmt::Display| {
            Problem::bad_request(format!("{}: {why}", folder.display()))
        };
        let folder =
            folder.canonicalize().map_err(|cause| refuse(&format!("{cause}; check --cwd")))?;
        let checkout = GitFolders::holding(&folder);
        let top = checkout.as_ref().map_or(&folder, |checkout| &checkout.top);
        let files = files_in(top, checkout.is_some()).map_err(|cause| refuse(&cause))?;
        let mut proposal = Self { file: top.join(FILE_NAME), ..Self::default() };
        let mut programs = BTreeSet::new();
        for ecosystem in &ECOSYSTEMS {
            for folder in packages(&files, ecosystem.manifests) {
                let package = Package { top, folder, files: &files };
                let way = (ecosystem.propose)(&package);
                if way.check.is_none() {
                    let place = if folder.is_empty() { "the top" } else { folder };
                    proposal
                        .notes
                        .push(format!("no {} tests were found at {place}", ecosystem.name));
                    if !folder.is_empty() {
                        continue;
                    }
                }
                let from_top = |command: String| match folder.strip_suffix('/') {
                    Some(folder) => format!("cd {} && {command}", quoted(folder)),
                    None => command,
                };
                programs.insert(way.program);
                proposal.setup.extend(way.setup.into_iter().map(from_top));
                proposal.check.extend(way.check.map(from_top));
                for glob in package.test_globs(ecosystem.tests) {
                    if !proposal.protect.contains(&glob) {
                        proposal.protect.push(glob);
                    }
                }
            }
        }
        if programs.is_empty() {
            return Err(refuse(&format_args!(
                "no project of Cargo, npm, pnpm, uv, pip or Go is here; write a [project] table \
                 with `setup` and `check` in {FILE_NAME}"
            )));
        }
        for program in programs.into_iter().filter(|program| on_path(program).is_none()) {
            proposal.notes.push(format!("`{program}` is not on PATH; install it"));
        }
        if top.join(".env").is_file() && !files.contains(".env") {
            let advice =
                "if the tests need .env, add `copy = [\".env\"]`; workers then read it too";
            proposal.notes.push(advice.into());
        }
        Ok(proposal)
    }

    /// The `[project]` table, as TOML.
    pub fn table(&self) -> String {
        let mut text = String::from("[project]\n");
        for (key, list) in
            [("setup", &self.setup), ("check", &self.check), ("protect", &self.protect)]
        {
            if !list.is_empty() {
                text += &format!("{key} = {}\n", toml::Value::from(list.clone()));
            }
        }
        text
    }

    /// Adds the table to the file, and leaves the rest of that as it is. `false` means that the
    /// file has this very table already; one that has another is not changed.
    pub fn apply(&self) -> Result<bool, Problem> {
        let refuse = |why: &dyn std::fmt::Display| Problem::bad_request(why.to_string());
        let path = self.file.display();
        let mut text = String::new();
        if self.file.exists() {
            let file = ConfigFile::read(&self.file).map_err(|e| refuse(&e))?;
            let theirs: Option<toml::Table> = file.section("project").map_err(|e| refuse(&e))?;
            let ours: toml::Table = self.table().parse().map_err(|e| refuse(&e))?;
            match theirs.map(toml::Value::Table) {
                Some(theirs) if ours.get("project") == Some(&theirs) => return Ok(false),
                Some(_) => {
                    return Err(refuse(&format_args!(
                        "{path} has a [project] table already, which stays; edit it, or remove it \
                         and apply again"
                    )));
                }
                None => text = fs::read_to_string(&self.file).map_err(|e| refuse(&e))?,
            }
        }
        let ending = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let gap = match text.trim_start_matches('\u{feff}') {
            "" => "",
            ended if ended.ends_with('\n') => "\n",
            _ => "\n\n",
        };
        text += &(gap.to_owned() + &self.table()).replace('\n', ending);
        // A file of the repository is made as any other, and is not private.
        let written = fs::File::options().create(true).append(true).open(&self.file);
        let written = written.and_then(|_| write_atomically(&self.file, text.as_bytes()));
        written
            .map(|()| true)
            .map_err(|cause| refuse(&format_args!("cannot write {path}: {cause}")))
    }
}

/// The files that git has or would take, from the top.
fn files_in(top: &Path, is_checkout: bool) -> std::io::Result<BTreeSet<String>> {
    if is_checkout {
        let listing = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
        let names = Git::trusting(top)?.names(&listing)?;
        return Ok(names.into_iter().filter_map(|name| name.into_string().ok()).collect());
    }
    let walk =
        ignore::WalkBuilder::new(top).require_git(false).max_depth(Some(6)).build().flatten();
    Ok(walk
        .filter_map(|entry| Some(entry.path().strip_prefix(top).ok()?.to_str()?.into()))
        .collect())
}

/// The outermost folders with one of these manifests, each empty or ending in a slash.
fn packages<'a>(files: &'a BTreeSet<String>, manifests: &[&str]) -> Vec<&'a str> {
    let holding = |file: &'a String| {
        let (folder, name) = file.split_at(file.rfind('/').map_or(0, |slash| slash + 1));
        let mut parts = folder.split_terminator('/');
        let is_near = parts.clone().count() <= DEEPEST_PACKAGE;
        let is_aside = parts.any(|part| SIDE_FOLDERS.contains(&part) || part.starts_with('.'));
        (manifests.contains(&name) && is_near && !is_aside).then_some(folder)
    };
    let mut outermost: Vec<&str> = Vec::new();
    for folder in files.iter().filter_map(holding).collect::<BTreeSet<_>>() {
        if !outermost.iter().any(|above| folder.starts_with(above)) {
            outermost.push(folder);
        }
    }
    outermost
}

/// One word for `sh`.
fn quoted(word: &str) -> String {
    let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "_-./".contains(c));
    let word = if word.starts_with('-') { format!("./{word}") } else { word.to_owned() };
    if is_plain { word } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

fn text_of(path: &Path) -> String {
    let bytes = start_of(path, 4 << 20);
    String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn project(files: &[(&str, &str)]) -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        folder
    }

    #[track_caller]
    fn check(files: &[(&str, &str)], setup: &[&str], check: &[&str], protect: &[&str]) {
        let proposal = Proposal::of(project(files).path()).unwrap();
        assert_eq!(proposal.setup, setup);
        assert_eq!(proposal.check, check);
        assert_eq!(proposal.protect, protect);
    }

    #[test]
    fn each_tool_gets_its_own_commands() {
        let tested = "\u{feff}{\r\n\"scripts\": {\"test\": \"vitest\"}}";
        check(
            &[
                ("Cargo.toml", "[workspace]"),
                ("Cargo.lock", ""),
                ("a/Cargo.toml", ""),
                ("a/tests/t.rs", ""),
            ],
            &["cargo fetch"],
            &["cargo test --workspace"],
            &["**/tests/**"],
        );
        check(
            &[("package.json", tested), ("package-lock.json", ""), ("src/a.test.ts", "")],
            &["npm ci"],
            &["npm test"],
            &["*.test.*"],
        );
        check(
            &[("package.json", "{}"), ("pnpm-lock.yaml", ""), ("pnpm-workspace.yaml", "")],
            &["pnpm install --frozen-lockfile"],
            &["pnpm --recursive test"],
            &[],
        );
        check(
            &[
                ("pyproject.toml", "[dependency-groups]\ndev = ['pytest>=8']"),
                ("uv.lock", ""),
                ("tests/test_a.py", ""),
            ],
            &["uv sync"],
            &["uv run pytest"],
            &["tests/**"],
        );
        check(
            &[
                (
                    "pyproject.toml",
                    "[project]\nname = 'a'\noptional-dependencies.test = ['pytest']",
                ),
                ("test_a.py", ""),
            ],
            &["python3 -m venv .venv", ".venv/bin/pip install -e '.[test]'"],
            &[".venv/bin/python -m pytest"],
            &["test_*.py"],
        );
        check(
            &[("go.mod", ""), ("a_test.go", ""), ("examples/x/package.json", tested)],
            &["go mod download"],
            &["go test ./..."],
            &["*_test.go"],
        );
        check(
            &[("my api/requirements.txt", "flask"), ("my api/tests/test_a.py", "")],
            &[
                "cd 'my api' && python3 -m venv .venv",
                "cd 'my api' && .venv/bin/pip install -r requirements.txt pytest",
            ],
            &["cd 'my api' && .venv/bin/python -m pytest"],
            &["my api/tests/**"],
        );
    }

    #[test]
    fn a_test_script_that_only_fails_is_no_check() {
        let placeholder = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
        check(&[("package.json", placeholder)], &["npm install --no-package-lock"], &[], &[]);
    }

    #[test]
    fn applying_keeps_what_the_file_has() {
        let before = "\u{feff}# ours\r\n[run]\r\ntimeout = '1m'";
        let folder = project(&[("go.mod", ""), (FILE_NAME, before)]);
        let proposal = Proposal::of(folder.path()).unwrap();
        assert_eq!((proposal.apply(), proposal.apply()), (Ok(true), Ok(false)));
        let after = fs::read_to_string(&proposal.file).unwrap();
        assert_eq!(after, format!("{before}\r\n\r\n{}", proposal.table().replace('\n', "\r\n")));

        fs::write(&proposal.file, "[project]\ncheck = ['mine']").unwrap();
        assert!(proposal.apply().unwrap_err().detail.contains("already"));
        assert_eq!(fs::read_to_string(&proposal.file).unwrap(), "[project]\ncheck = ['mine']");
    }
}
