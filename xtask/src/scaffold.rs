//! Creates a provider's crate and registers it. The crate compiles and fails the contract suite,
//! whose messages then say what to fill in.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use longrein_core::Transport;
use toml_edit::{Array, DocumentMut, InlineTable, value};

use crate::workspace::say;

const TEMPLATE: &[(&str, &str)] = &[
    ("Cargo.toml", include_str!("../template/Cargo.toml.in")),
    ("scenarios.toml", include_str!("../template/scenarios.toml.in")),
    ("src/lib.rs", include_str!("../template/lib.rs.in")),
    ("src/profile.rs", include_str!("../template/profile.rs.in")),
    ("src/launch.rs", include_str!("../template/launch.rs.in")),
    ("src/stream.rs", include_str!("../template/stream.rs.in")),
    ("src/rehearsal.rs", include_str!("../template/rehearsal.rs.in")),
];

/// What an ACP agent has in place of those files.
const ACP_TEMPLATE: &[(&str, &str)] = &[
    ("src/lib.rs", include_str!("../template/acp/lib.rs.in")),
    ("src/launch.rs", include_str!("../template/acp/launch.rs.in")),
    ("src/stream.rs", include_str!("../template/acp/stream.rs.in")),
];

/// Adds a provider's registration to a file's text, unless it is there.
type Register = fn(&str, &str) -> Result<String>;

const REGISTRATIONS: &[(&str, Register)] = &[
    ("Cargo.toml", in_workspace),
    ("crates/longrein/Cargo.toml", in_facade),
    ("crates/longrein/src/lib.rs", in_registry),
    ("xtask/Cargo.toml", in_xtask),
];

pub(crate) fn create(root: &Path, name: &str, transport: Transport) -> Result<()> {
    let word = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_lowercase())
            && word.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
    };
    ensure!(name.split('-').all(word), "{name:?} is no provider id; write one like `my-agent`");
    let folder = root.join("crates").join(name);
    ensure!(!folder.exists(), "crates/{name} exists; choose another name or remove it");
    let taken = ["Self", "Provider", "Profile", "Problem", "Reader", "Request", "Terms", "Box"];
    ensure!(!taken.contains(&type_name(name).as_str()), "{name} clashes with a type's name");

    // Every change is worked out before any is written, so a refusal leaves nothing behind.
    let mut files = Vec::new();
    for (file, register) in REGISTRATIONS {
        let text = fs::read_to_string(root.join(file)).with_context(|| *file)?;
        let text = register(&text, name).with_context(|| format!("cannot register in {file}"))?;
        files.push((root.join(file), text));
    }
    for (file, text) in TEMPLATE {
        let text =
            if transport == Transport::Acp { over_acp(file, text) } else { text.to_string() };
        let text = text.replace("{{id}}", name).replace("{{Type}}", &type_name(name));
        files.push((folder.join(file), text));
    }
    fs::create_dir_all(folder.join("src"))?;
    files.into_iter().try_for_each(|(path, text)| fs::write(path, text))?;
    say(format_args!(
        "Created crates/{name}. `cargo xtask qualify {name}` lists what to fill in, and \
         docs/adding-a-provider.md shows how."
    ));
    Ok(())
}

fn over_acp(file: &str, text: &str) -> String {
    let own = ACP_TEMPLATE.iter().find(|(name, _)| *name == file);
    own.map_or(text, |(_, text)| text)
        .replace("formats = &[]", "formats = &[longrein_acp::FORMAT]")
        .replace("[dependencies]\n", "[dependencies]\nlongrein-acp.workspace = true\n")
        .replace("serde.workspace = true\n", "")
}

fn type_name(name: &str) -> String {
    name.split('-').map(|word| word[..1].to_ascii_uppercase() + &word[1..]).collect()
}

fn in_workspace(text: &str, name: &str) -> Result<String> {
    let (manifest, package) = (text.parse::<DocumentMut>()?, format!("longrein-{name}"));
    let workspace = &manifest["workspace"];
    if workspace["dependencies"].get(&package).is_some() {
        return Ok(text.to_owned());
    }
    let version = workspace["package"]["version"].as_str().context("it has no version")?;
    let (head, tail) = text.split_once("# Providers\n").context("it has no `# Providers` line")?;
    let (providers, tail) = tail.split_once("\n\n").context("no blank line ends the providers")?;
    let added = format!(r#"{package} = {{ version = "{version}", path = "crates/{name}" }}"#);
    let mut lines: Vec<_> = providers.lines().chain([added.as_str()]).collect();
    lines.sort_unstable();
    Ok(format!("{head}# Providers\n{}\n\n{tail}", lines.join("\n")))
}

fn in_facade(text: &str, name: &str) -> Result<String> {
    let (mut manifest, package) = (text.parse::<DocumentMut>()?, format!("longrein-{name}"));
    let optional = InlineTable::from_iter([("workspace", true), ("optional", true)]);
    manifest["dependencies"][&package].or_insert(value(optional));
    with_feature(manifest, name, format!("dep:{package}"))
}

fn in_xtask(text: &str, name: &str) -> Result<String> {
    with_feature(text.parse()?, name, format!("longrein/{name}"))
}

fn with_feature(mut manifest: DocumentMut, name: &str, enables: String) -> Result<String> {
    let feature = manifest["features"][name].or_insert(value(Array::from_iter([&enables])));
    let holds = |list: &Array, entry: &str| list.iter().any(|it| it.as_str() == Some(entry));
    let is_ours = feature.as_array().is_some_and(|list| holds(list, &enables));
    ensure!(is_ours, "the feature `{name}` means something else; choose another name");
    let default = manifest["features"]["default"].as_array_mut().context("no default features")?;
    if !holds(default, name) {
        default.push(name);
    }
    Ok(manifest.to_string())
}

fn in_registry(text: &str, name: &str) -> Result<String> {
    let provider = format!("longrein_{}::{}", name.replace('-', "_"), type_name(name));
    let start = text.find("\nproviders! {").context("it has no `providers!` list")?;
    let end = start + text[start..].find("\n}").context("`providers!` has no end")?;
    if text[start..end].contains(&format!("\"{name}\" =>")) {
        return Ok(text.to_owned());
    }
    Ok(format!("{}\n    \"{name}\" => {provider},{}", &text[..end], &text[end..]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workspace;

    /// The files that a provider is registered in, as they are in this workspace.
    fn copy_of_the_workspace() -> tempfile::TempDir {
        let root = tempfile::tempdir().unwrap();
        for (file, _) in REGISTRATIONS {
            fs::create_dir_all(root.path().join(file).parent().unwrap()).unwrap();
            fs::copy(workspace::root().join(file), root.path().join(file)).unwrap();
        }
        root
    }

    fn registrations(root: &Path) -> Vec<String> {
        REGISTRATIONS.iter().map(|(file, _)| fs::read_to_string(root.join(file)).unwrap()).collect()
    }

    #[test]
    fn a_provider_is_registered_once_in_each_place() {
        let root = copy_of_the_workspace();
        create(root.path(), "my-agent", Transport::Headless).unwrap();
        let first = registrations(root.path());
        for (text, line) in first.iter().zip([
            r#", path = "crates/my-agent" }"#,
            r#"my-agent = ["dep:longrein-my-agent"]"#,
            " => longrein_my_agent::MyAgent,",
            r#"my-agent = ["longrein/my-agent"]"#,
        ]) {
            assert_eq!(text.matches(line).count(), 1, "{line}");
        }
        fs::remove_dir_all(root.path().join("crates/my-agent")).unwrap();
        create(root.path(), "my-agent", Transport::Acp).unwrap();
        let manifest = fs::read_to_string(root.path().join("crates/my-agent/Cargo.toml")).unwrap();
        assert!(manifest.contains("longrein-acp"));
        assert_eq!(registrations(root.path()), first);
    }

    #[test]
    fn a_refused_name_changes_nothing() {
        let root = copy_of_the_workspace();
        let before = registrations(root.path());
        for name in ["", "My", "a--b", "../a", "9", "longrein", "cli", "default", "grok", "self"] {
            assert!(create(root.path(), name, Transport::Headless).is_err(), "{name:?}");
        }
        assert_eq!(registrations(root.path()), before);
        assert_eq!(fs::read_dir(root.path().join("crates")).unwrap().count(), 1);
    }
}
