//! What each build tool needs, and where its tests lie.

use std::collections::BTreeSet;
use std::path::Path;

use super::{quoted, text_of};

pub(super) struct Ecosystem {
    pub(super) name: &'static str,
    pub(super) manifests: &'static [&'static str],
    /// Folders of tests, which end in a slash, and then patterns of names, in which `*` is any text.
    pub(super) tests: &'static [&'static str],
    pub(super) propose: fn(&Package) -> Way,
}

pub(super) const ECOSYSTEMS: [Ecosystem; 4] = [
    Ecosystem { name: "Rust", manifests: &["Cargo.toml"], tests: &["tests/"], propose: rust },
    Ecosystem {
        name: "JavaScript",
        manifests: &["package.json"],
        tests: &["tests/", "test/", "__tests__/", "*.test.*", "*.spec.*", "test.js"],
        propose: javascript,
    },
    Ecosystem {
        name: "Python",
        manifests: &["pyproject.toml", "setup.py", "requirements.txt"],
        tests: &["tests/", "test/", "test_*.py", "*_test.py", "conftest.py"],
        propose: python,
    },
    Ecosystem {
        name: "Go",
        manifests: &["go.mod"],
        tests: &["testdata/", "*_test.go"],
        propose: go,
    },
];

/// How to build and test one package, from its own folder.
pub(super) struct Way {
    pub(super) program: &'static str,
    pub(super) setup: Vec<String>,
    pub(super) check: Option<String>,
}

impl Way {
    fn new(program: &'static str, setup: &str, check: Option<&str>) -> Self {
        Self { program, setup: vec![setup.to_owned()], check: check.map(str::to_owned) }
    }
}

pub(super) struct Package<'a> {
    pub(super) top: &'a Path,
    /// From the top: empty, or ending in a slash.
    pub(super) folder: &'a str,
    pub(super) files: &'a BTreeSet<String>,
}

impl Package<'_> {
    fn has(&self, name: &str) -> bool {
        self.files.contains(&format!("{}{name}", self.folder))
    }

    fn text(&self, name: &str) -> String {
        text_of(&self.top.join(self.folder).join(name))
    }

    fn toml(&self, name: &str) -> toml::Value {
        toml::Value::Table(self.text(name).parse().unwrap_or_default())
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.files.iter().filter_map(|file| file.strip_prefix(self.folder))
    }

    /// For each of `patterns` that finds files which no earlier one did, its glob from the top.
    pub(super) fn test_globs(&self, patterns: &[&str]) -> Vec<String> {
        let (mut left, mut globs): (Vec<_>, _) = (self.names().collect(), Vec::new());
        let folder = self.folder.replace('[', "\\[");
        for pattern in patterns {
            let (found, rest): (Vec<_>, _) = left.iter().partition(|name| is_test(name, pattern));
            left = rest;
            if found.is_empty() {
                continue;
            }
            globs.push(match pattern.strip_suffix('/') {
                Some(_) if found.iter().all(|name: &&str| name.starts_with(pattern)) => {
                    format!("{folder}{pattern}**")
                }
                Some(_) => format!("{folder}**/{pattern}**"),
                None if folder.is_empty() => (*pattern).to_owned(),
                None => format!("{folder}**/{pattern}"),
            });
        }
        globs
    }
}

fn is_test(file: &str, pattern: &str) -> bool {
    let (folders, name) = file.rsplit_once('/').unwrap_or(("", file));
    if let Some(folder) = pattern.strip_suffix('/') {
        return folders.split('/').any(|part| part == folder);
    }
    match pattern.split('*').collect::<Vec<_>>()[..] {
        [start, end] => name.starts_with(start) && name.ends_with(end),
        [_, middle, _] => name.contains(middle),
        _ => name == pattern,
    }
}

fn rust(package: &Package) -> Way {
    let is_workspace = package.toml("Cargo.toml").get("workspace").is_some();
    let check = if is_workspace { "cargo test --workspace" } else { "cargo test" };
    Way::new("cargo", "cargo fetch", Some(check))
}

fn go(_: &Package) -> Way {
    Way::new("go", "go mod download", Some("go test ./..."))
}

fn javascript(package: &Package) -> Way {
    let manifest: serde_json::Value =
        serde_json::from_str(&package.text("package.json")).unwrap_or_default();
    let script = manifest["scripts"]["test"].as_str();
    let is_tested = script.is_some_and(|script| !script.contains("no test specified"));
    let manager = manifest["packageManager"].as_str().unwrap_or_default();
    let uses = |name: &str, file: &str| package.has(file) || manager.starts_with(name);
    let members = manifest.get("workspaces").is_some() || package.has("pnpm-workspace.yaml");
    let check =
        |alone, of_members| if is_tested { Some(alone) } else { members.then_some(of_members) };

    if uses("pnpm", "pnpm-lock.yaml") || package.has("pnpm-workspace.yaml") {
        let is_locked = package.has("pnpm-lock.yaml");
        let setup = if is_locked { "pnpm install --frozen-lockfile" } else { "pnpm install" };
        Way::new("pnpm", setup, check("pnpm test", "pnpm --recursive test"))
    } else if uses("yarn", "yarn.lock") {
        Way::new("yarn", "yarn install", is_tested.then_some("yarn test"))
    } else {
        let is_locked = package.has("package-lock.json") || package.has("npm-shrinkwrap.json");
        let setup = if is_locked { "npm ci" } else { "npm install --no-package-lock" };
        Way::new("npm", setup, check("npm test", "npm test --workspaces --if-present"))
    }
}

fn python(package: &Package) -> Way {
    let manifest = package.toml("pyproject.toml");
    let at = |path: &[&str]| path.iter().try_fold(&manifest, |table, key| table.get(key));
    // The first list in a table of lists that brings pytest.
    let with_pytest = |path: &[&str]| {
        let mut lists = at(path)?.as_table()?.iter();
        let names = |list: &toml::Value| list.to_string().to_lowercase().contains("\"pytest");
        lists.find(|(_, list)| names(list)).map(|(name, _)| name.clone())
    };
    let extra = with_pytest(&["project", "optional-dependencies"]);
    let group = with_pytest(&["dependency-groups"]);
    let is_test = |name: &str| ["test_*.py", "*_test.py"].iter().any(|test| is_test(name, test));
    let is_tested = package.names().any(is_test);

    if package.has("uv.lock") || at(&["tool", "uv"]).is_some() {
        let declared = package.text("pyproject.toml").contains("pytest");
        let choice = match (group.as_deref(), extra) {
            (Some("dev"), _) | (None, None) => String::new(),
            (Some(group), _) => format!(" --group {}", quoted(group)),
            (None, Some(extra)) => format!(" --extra {}", quoted(&extra)),
        };
        let check = if declared { "pytest" } else { "--with pytest python -m pytest" };
        let check = format!("uv run{choice} {check}");
        return Way::new("uv", &format!("uv sync{choice}"), is_tested.then_some(&check));
    }

    let is_list = |name: &&str| {
        let part = name.strip_suffix(".txt").map(|stem| stem.replace("requirements", ""));
        let kinds = ["", "dev", "test", "tests"];
        name.contains("requirements")
            && part.is_some_and(|part| kinds.contains(&part.trim_matches(['-', '_', '.', '/'])))
    };
    let lists: Vec<_> = package.names().filter(is_list).collect();
    let mut wanted: Vec<_> = lists.iter().map(|list| format!("-r {}", quoted(list))).collect();
    let is_package =
        at(&["project"]).or(at(&["build-system"])).is_some() || package.has("setup.py");
    if is_package {
        wanted.push(format!(
            "-e {}",
            quoted(&extra.as_ref().map_or(".".into(), |x| format!(".[{x}]")))
        ));
    }
    let in_group = group.and_then(|group| at(&["dependency-groups", &group])?.as_array());
    let in_group = in_group.into_iter().flatten().filter_map(toml::Value::as_str);
    wanted.extend(in_group.map(quoted));
    let is_pytest = |line: &str| line.trim_start_matches('\'').starts_with("pytest");
    let has_pytest = extra.is_some()
        || wanted.iter().any(|word| is_pytest(word))
        || lists.iter().any(|list| package.text(list).lines().any(is_pytest));
    if is_tested && !has_pytest {
        wanted.push("pytest".into());
    }
    let check = is_tested.then_some(".venv/bin/python -m pytest");
    let mut way = Way::new("python3", "python3 -m venv .venv", check);
    if !wanted.is_empty() {
        way.setup.push(format!(".venv/bin/pip install {}", wanted.join(" ")));
    }
    way
}
