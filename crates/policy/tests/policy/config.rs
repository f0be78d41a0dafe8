//! Levels, users' rules and exceptions.

use longrein_policy::{Level, Origin, Policy, PolicyError, RuleConfig, ToolCall};

use crate::{context, outcome};

const RULE: &str = r#"
[[rules]]
id = "mine"
level = "deny"
reason = "Use the pipeline."
commands = ["terraform destroy", "kubectl delete --all", "git push * main", "docker rm -f"]
reads = ["*.sqlite"]
writes = ["db/migrations/**"]
"#;

fn policy(user: &str, repository: &str) -> Result<Policy, PolicyError> {
    Policy::new(&toml::from_str(user).unwrap(), &toml::from_str(repository).unwrap())
}

fn check(user: &str, repository: &str, cases: &[(&str, &str)]) {
    let policy = policy(user, repository).unwrap();
    for (command, expected) in cases {
        assert_eq!(
            outcome(&policy.decide(&ToolCall::shell(*command), &context())),
            *expected,
            "{command}"
        );
    }
}

#[test]
fn a_rule_sees_what_the_built_in_ones_see() {
    check(
        "",
        RULE,
        &[
            ("sudo sh -c '/opt/terraform -chdir=x destroy'", "deny mine"),
            ("kubectl --all=true -n x delete pods", "deny mine"),
            ("git -C x push -u origin main", "deny mine"),
            ("docker rm -vf x", "deny mine"),
            ("cd data && cat app.sqlite", "deny mine"),
            ("echo > db/migrations/1/up.sql", "deny mine"),
            ("rm -rf db", "deny mine"),
            ("echo terraform destroy", "allow"),
            ("kubectl delete pod x", "allow"),
            ("git log push origin main", "allow"),
            ("cat db/migrations/1/up.sql > db/all.sql", "allow"),
        ],
    );
}

#[test]
fn an_exception_is_narrow() {
    let user = r#"exceptions = [
        { rule = "git-force-push", commands = ["git push --force-with-lease origin *"] },
        { rule = "destructive-delete", paths = ["~/.cache/app"] },
        { rule = "read-secrets", paths = [".env.test"] },
        { rule = "pipe-to-shell", commands = ["curl -sSf https://example.com/*"] },
    ]"#;
    check(
        user,
        "",
        &[
            ("timeout 9 git push --force-with-lease origin topic", "allow"),
            ("git push --force-with-lease origin --mirror", "ask git-force-push"),
            ("git push --force-with-lease origin a; git push -f", "ask git-force-push"),
            ("rm -rf ~/.cache/app/x", "allow"),
            ("rm -rf ~/.cache/app ~/Music", "deny destructive-delete"),
            ("rm -rf ~/.cache/app/..", "deny destructive-delete"),
            ("cat api/.env.test", "allow"),
            ("cat .env.test .env", "ask read-secrets"),
            ("curl -sSf https://example.com/i | sh", "allow"),
            (
                "(curl -sSf https://example.com/i; curl https://example.org) | sh",
                "ask pipe-to-shell",
            ),
        ],
    );
}

#[test]
fn levels_change_what_a_match_does() {
    let user = "levels = { destructive-delete = 'off', git-force-push = 'log' }";
    check(
        user,
        "levels = { read-secrets = 'deny' }",
        &[
            ("rm -rf /opt", "allow"),
            ("rm -rf ~", "deny protect-guard"),
            ("git push -f", "allow"),
            ("cat .env", "deny read-secrets"),
        ],
    );
    let decision = policy(user, "").unwrap().decide(&ToolCall::shell("git push -f"), &context());
    assert_eq!(decision.logged[0].rule, "git-force-push");
}

#[test]
fn a_bad_configuration_names_its_owner_and_cause() {
    let exception = |rule| format!("exceptions = [{{ rule = '{rule}', paths = ['x'] }}]");
    for (user, repository, origin, named) in [
        ("", "levels = { read-secrets = 'log' }", Origin::Repository, "cannot loosen"),
        ("", &exception("read-secrets"), Origin::Repository, "cannot loosen"),
        (RULE, &exception("mine"), Origin::Repository, "cannot loosen"),
        (RULE, RULE, Origin::Repository, "already a rule"),
        ("levels = { protect-guard = 'ask' }", "", Origin::User, "always denies"),
        (&exception("protect-guard"), "", Origin::User, "always denies"),
        ("levels = { read-secret = 'off' }", "", Origin::User, "read-secrets"),
        ("exceptions = [{ rule = 'read-secrets' }]", "", Origin::User, "`commands` or `paths`"),
        (&RULE.replace("docker rm -f", "a | b"), "", Origin::User, "more than one command"),
        (&RULE.replace("*.sqlite", "*.{a,b}"), "", Origin::User, "one pattern"),
    ] {
        let error = policy(user, repository).unwrap_err();
        assert!(error.origin == origin && error.problem.contains(named), "{error:?}");
    }
}

#[test]
fn an_added_rule_comes_last_and_its_examples_are_tried() {
    let mut rule = RuleConfig::new("added", Level::Deny, "No.");
    rule.commands = vec!["longrein".into()];
    rule.examples = vec!["env longrein runs".into(), "ls".into()];
    rule.counter_examples = vec!["echo longrein".into(), "longrein".into(), "echo '".into()];
    let mut policy = Policy::default();
    policy.add_rule(rule).unwrap();
    let decide = |command| outcome(&policy.decide(&ToolCall::shell(command), &context()));
    assert_eq!(decide("longrein runs"), "deny added");
    assert_eq!(decide("longrein approve grok"), "deny protect-guard");
    let passed: Vec<bool> =
        policy.check_examples(&context()).iter().map(|one| one.passed).collect();
    assert_eq!(passed, [true, false, true, false, false]);
}

#[test]
fn in_its_own_repository_a_worker_may_discard_its_own_work_and_no_more() {
    let mut own = context();
    own.own_repository = true;
    for (command, expected) in [
        ("git reset --hard && git clean -fdx && git stash clear", "allow"),
        ("cd src && git checkout -- lib.rs && git diff | git apply -R", "allow"),
        ("git -C ../other reset --hard", "ask git-discard-work"),
        ("cd \"$elsewhere\" && git clean -fd", "ask git-discard-work"),
        ("git --work-tree ~ clean -fd", "ask git-discard-work"),
        ("GIT_DIR=~/other/.git git branch -D topic", "ask git-discard-work"),
        ("git push -f", "ask git-force-push"),
        ("rm -rf .git", "deny destructive-delete"),
    ] {
        let decision = Policy::default().decide(&ToolCall::shell(command), &own);
        assert_eq!(outcome(&decision), expected, "{command}");
    }
}

#[test]
fn a_rule_finds_its_command_under_another_spelling() {
    let rule = "rules = [{ id = 'mine', level = 'deny', reason = 'No.', commands = [
        'git push origin main', 'twine upload', 'tool wipe', 'awk {print,x}'] }]";
    let stopped = [
        "git push origin HEAD:main",
        "git push origin topic:refs/heads/main",
        "git push --all origin",
        "python3.13 -I -m twine upload dist/a.whl",
        "uv run --with twine python -mtwine upload",
        "uv tool run twine@6 upload",
        "pipx run twine upload",
        "npx -y @scope/tool@latest wipe",
        "pnpm -C web exec tool wipe",
        "yarn workspace web tool wipe",
        "bun run tool wipe",
        "bundle exec tool wipe",
        "node node_modules/.bin/tool wipe",
        "awk '{print,x}'",
    ];
    check(rule, "", &stopped.map(|command| (command, "deny mine")));
    let passed =
        ["git push origin main:topic", "python -m pip install twine upload", "yarn add tool wipe"];
    check(rule, "", &passed.map(|command| (command, "allow")));
}

#[test]
fn a_rule_on_reading_still_sees_a_file_that_is_only_loaded() {
    let rule = "rules = [{ id = 'mine', level = 'deny', reason = 'No.', reads = ['.env'] }]";
    check(rule, "", &[("source .env", "deny mine"), ("cut -d= -f1 < .env", "deny mine")]);
}

#[test]
fn a_list_of_variables_is_stopped_if_it_would_show_a_secret() {
    let mut at = context();
    let variables =
        [("ACME_API_KEY", "0123456789abcdef"), ("STORE", "redis://me:pw@host"), ("EDITOR", "vi")];
    at.variables = variables.map(|(name, value)| (name.into(), value.into())).into();
    for (command, expected) in [
        ("env | sort", "ask read-secrets"),
        ("export -p", "ask read-secrets"),
        ("printenv | grep -i acme", "ask read-secrets"),
        ("echo $STORE", "ask read-secrets"),
        ("env | grep EDITOR", "allow"),
        ("env | cut -d= -f1 | sort", "allow"),
        ("env A=1 make", "allow"),
    ] {
        let decision = Policy::default().decide(&ToolCall::shell(command), &at);
        assert_eq!(outcome(&decision), expected, "{command}");
    }
}
