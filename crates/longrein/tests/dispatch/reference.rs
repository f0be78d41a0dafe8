use serde_json::{Value, json};

use crate::site::{Site, said};

fn fits(site: &Site, shape: &str, value: &Value) -> bool {
    jsonschema::is_valid(&site.json(&format!("schema {shape}")), value)
}

#[test]
fn results_fit_their_schema() {
    let site = Site::new("say ok; end");
    let mut results = vec![site.run(""), site.run("--effort none-such"), site.run("--claims")];
    assert!(results.iter().all(|result| fits(&site, "result", result)), "{results:?}");
    results[0]["status"] = json!("fine");
    assert!(!fits(&site, "result", &results[0]));
}

#[test]
#[cfg(feature = "memory")]
fn the_examples_in_the_docs_fit_their_schemas() {
    let site = Site::new("");
    for (page, shape) in [
        ("run", "config"),
        ("rules", "config"),
        ("memory", "config"),
        ("panels", "config"),
        ("batch", "plan"),
        ("onboarding", "runners"),
    ] {
        let path = format!("{}/../../docs/{page}.md", env!("CARGO_MANIFEST_DIR"));
        let text = std::fs::read_to_string(path).unwrap();
        let blocks = text.split("```toml\n").skip(1).filter_map(|rest| rest.split("```").next());
        // A sandbox profile is a file of Grok's.
        let blocks: Vec<_> = blocks.filter(|block| !block.contains("[profiles.")).collect();
        assert!(!blocks.is_empty(), "{page}");
        for block in blocks {
            let mut example: Value = toml::from_str(block).unwrap();
            assert!(fits(&site, shape, &example), "{page}: {example}");
            example["mistyped"] = json!(1);
            assert!(!fits(&site, shape, &example), "{page}");
        }
    }
}

#[test]
fn completions_and_the_manual_know_the_flags() {
    let site = Site::new("");
    for line in ["completions bash", "completions zsh", "completions fish", "man"] {
        let text = said(&site.command(line).output().unwrap()).replace("\\-", "-");
        assert!(text.contains("allow-unqualified"), "{line}");
    }
}

/// The help of `command` and of each command below it.
#[cfg(feature = "memory")]
fn help(site: &Site, command: &str) -> String {
    let text = said(&site.command(&format!("{command} -h")).output().unwrap());
    let listed = text.split_once("Commands:\n").map_or("", |(_, rest)| rest);
    let names = listed
        .lines()
        .take_while(|line| !line.is_empty())
        .filter_map(|line| line.split_whitespace().next());
    let below: String = names
        .filter(|name| *name != "help")
        .map(|name| help(site, &format!("{command} {name}")))
        .collect();
    let lines: Vec<_> =
        text.lines().map(str::trim_end).filter(|line| !line.contains("-h, --help")).collect();
    let text = lines.join("\n");
    format!(
        "\n## longrein{command}\n\n```text\n{}\n```\n{below}",
        text.trim_end().trim_end_matches("Options:").trim_end()
    )
}

#[test]
#[cfg(feature = "memory")]
fn the_page_of_commands_is_fresh() {
    let refresh = "UPDATE_DOCS=1 cargo test -p longrein --test dispatch";
    let page = format!(
        "# Commands\n\n<!-- Generated. Refresh: {refresh} -->\n{}",
        help(&Site::new(""), "")
    );
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/commands.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, &page).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == page,
        "docs/commands.md is stale; run `{refresh}`"
    );
}
