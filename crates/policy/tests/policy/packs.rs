//! The rule packs: they are in the users' format, and their examples hold as they are built in.

use std::fs;

use longrein_policy::{GuardConfig, Policy, RuleConfig, ToolCall};

use crate::{context, decide, outcome};

fn policy(user: &str) -> Policy {
    Policy::new(&toml::from_str(user).unwrap(), &GuardConfig::default()).unwrap()
}

fn rules() -> Vec<RuleConfig> {
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/packs")).unwrap();
    let read = |text: String| -> Vec<RuleConfig> {
        let pack: toml::Table = text.parse().unwrap();
        pack["guard"]["rules"].clone().try_into().unwrap()
    };
    files.flat_map(|file| read(fs::read_to_string(file.unwrap().path()).unwrap())).collect()
}

#[test]
fn each_example_asks_and_each_counter_example_passes_every_rule() {
    let mut wrong = Vec::new();
    for rule in rules() {
        assert!(rule.examples.len() > 1 && rule.counter_examples.len() > 1, "{}", rule.id);
        let asks = format!("ask {}", rule.id);
        for (commands, expected) in [(&rule.examples, &*asks), (&rule.counter_examples, "allow")] {
            let outcomes = commands.iter().map(|command| (command, decide(command)));
            wrong.extend(
                outcomes.filter(|(_, got)| got != expected).map(|case| format!("{case:?}")),
            );
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_pack_does_the_same_in_a_users_file() {
    let mut policy = Policy::default();
    for rule in rules() {
        policy.add_rule(rule).unwrap();
    }
    let results = policy.check_examples(&context());
    let failed: Vec<_> = results.iter().filter(|result| !result.passed).collect();
    assert!(results.len() > 100 && failed.is_empty(), "{failed:#?}");
}

#[test]
fn a_packs_rule_is_switched_like_any_other() {
    let policy = policy(
        r#"levels = { cloud-destroy = "off", publish-package = "deny" }
        exceptions = [{ rule = "container-delete", commands = ["docker compose down -v"] }]"#,
    );
    for (command, expected) in [
        ("tofu destroy", "allow"),
        ("npm publish", "deny publish-package"),
        ("docker compose down -v", "allow"),
        ("docker volume prune", "ask container-delete"),
    ] {
        assert_eq!(outcome(&policy.decide(&ToolCall::shell(command), &context())), expected);
    }
}

#[test]
fn a_users_rule_keeps_its_id_and_gives_the_reason() {
    let policy = policy(
        r#"rules = [{ id = "cloud-destroy", level = "ask", reason = "Ask Ops.", commands = ["tofu destroy"] }]"#,
    );
    let reason =
        |command| policy.decide(&ToolCall::shell(command), &context()).cause.unwrap().reason;
    assert!(reason("tofu destroy").ends_with("Ask Ops."));
    assert!(reason("pulumi destroy").contains("Cloud resources"));
}
