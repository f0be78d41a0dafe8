//! What must hold for any input.

use std::process::{Command, Stdio};

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::commands::cases;
use crate::decide;
use crate::{MAX_COMMAND_BYTES, MAX_NESTING};

/// `CMD` stands for the command as it is, `QUOTED` for the command as one word.
const WRAPPERS: &[&str] = &[
    "( CMD\n)",
    "{ CMD\n} >/dev/null 2>&1",
    "true && { CMD\n} | cat",
    "{ CMD\n} &",
    "echo \"$( CMD\n)\"",
    "x=$( CMD\n)",
    "cat <( CMD\n)",
    "if true; then CMD\nfi",
    "while false; do CMD\ndone",
    "for i in 1; do CMD\ndone",
    "case a in a) CMD\n;; esac",
    "wrap() { CMD\n}; wrap",
    "eval QUOTED",
    "sh -c QUOTED",
    "sudo -u me env A=1 timeout 5 nohup /bin/bash -ec QUOTED",
    "bash <<< QUOTED",
    "printf %s QUOTED | sh",
    "script=QUOTED; eval \"$script\"",
    "echo a | xargs sh -c QUOTED",
    "trap QUOTED EXIT",
];

const FRAGMENTS: &[&str] = &[
    " ",
    " ",
    "\n",
    ";",
    ";;",
    "&",
    "|",
    "(",
    ")",
    "((",
    "))",
    "{",
    "}",
    ",",
    "[[",
    "]]",
    "[",
    "]",
    "$",
    "$(",
    "${",
    "$'",
    "'",
    "\"",
    "`",
    "\\",
    "<",
    ">",
    "<<",
    "<<<",
    "<(",
    "=",
    "=(",
    "#",
    "~",
    "*",
    "/",
    "..",
    "-",
    "--",
    "%",
    ":-",
    "é",
    "\0",
    "\r",
    "E",
    "1",
    "$@",
    "-c ",
    "-i ",
    "-I",
    "-rf ",
    "if ",
    "then ",
    "fi",
    "for ",
    "in ",
    "do ",
    "done",
    "case ",
    "esac",
    "function ",
    "a",
    "sh ",
    "eval ",
    "git ",
    "rm ",
    "cd ",
    "env ",
    "xargs ",
    "find ",
    "-exec ",
    "printf ",
    "echo ",
    "sed ",
    "cp ",
    "curl ",
    "python ",
    "alias ",
    "apply_patch ",
    ".env",
    ".claude/settings.json",
];

fn wrap(wrapper: &str, command: &str) -> String {
    match wrapper.split_once("CMD") {
        Some((before, after)) => format!("{before}{command}{after}"),
        None => wrapper.replace("QUOTED", &format!("'{}'", command.replace('\'', r"'\''"))),
    }
}

fn denied() -> Vec<String> {
    cases().into_iter().filter(|(_, label)| label.starts_with("deny")).map(|case| case.0).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_mix_of_shell_syntax_panics(parts in prop::collection::vec(select(FRAGMENTS), 0..24)) {
        decide(&parts.concat());
    }

    #[test]
    fn no_damaged_command_panics(case in select(cases()), at: prop::sample::Index, cut: bool, part in select(FRAGMENTS)) {
        let (head, tail) = case.0.split_at(case.0.floor_char_boundary(at.index(case.0.len())));
        decide(&[head, part, if cut { "" } else { tail }].concat());
    }

    #[test]
    fn wrapping_never_allows_a_denied_command(
        command in select(denied()),
        wrappers in prop::collection::vec(select(WRAPPERS), 1..5),
    ) {
        let wrapped = wrappers.iter().fold(command, |inner, wrapper| wrap(wrapper, &inner));
        prop_assert_ne!(decide(&wrapped), "allow", "{}", wrapped);
    }
}

/// An ask would satisfy the property above, so this shows that each wrapper is really seen through.
#[test]
fn each_wrapper_keeps_the_outcome() {
    for wrapper in WRAPPERS {
        assert_eq!(decide(&wrap(wrapper, "git commit -n")), "deny block-no-verify", "{wrapper}");
        assert_eq!(decide(&wrap(wrapper, "git commit -m '-n'")), "allow", "{wrapper}");
    }
}

#[test]
fn any_depth_fits_a_small_stack() {
    let nests = [
        ("( ", " )"),
        ("{ ", "; }"),
        ("echo \"$(", ")\""),
        ("echo ${a:-", "}"),
        ("echo $((", "))"),
        ("cat <(", ")"),
        ("if a; then ", "; fi"),
        ("for a in b; do ", "; done"),
        ("f() { ", "; }"),
        ("case a in a) ", ";; esac"),
        ("a | { ", "; } >f"),
        ("env ", ""),
        ("eval ", ""),
        ("xargs ", ""),
        ("find -exec ", ""),
        ("git bisect run ", ""),
        ("function f ", ""),
    ];
    let check = move || {
        for (open, close) in nests {
            let nest = |depth| format!("{}a{}", open.repeat(depth), close.repeat(depth));
            assert_eq!(decide(&nest(5)), "allow", "{open}");
            for depth in [MAX_NESTING + 1, 2000] {
                assert_eq!(decide(&nest(depth)), "ask undecidable", "{open}");
                let evident = format!("git commit -n\n{}", nest(depth));
                assert_eq!(decide(&evident), "deny block-no-verify", "{open}");
            }
        }
    };
    std::thread::Builder::new().stack_size(1 << 20).spawn(check).unwrap().join().unwrap();
}

#[test]
fn a_megabyte_is_read_to_its_end_and_more_is_refused() {
    let document = format!("cat > notes <<E\n{}E\n", "a line of $text\n".repeat(1 << 16));
    assert_eq!(decide(&document), "allow");
    assert_eq!(decide(&format!("{document}git commit -n")), "deny block-no-verify");
    assert_eq!(decide(&"a".repeat(MAX_COMMAND_BYTES + 1)), "ask undecidable");
}

#[test]
fn the_limit_on_words_is_for_each_command_of_a_script() {
    let words = "a ".repeat(150_000);
    assert_eq!(
        decide(&format!("echo {words}; echo {words}; git commit -n")),
        "deny block-no-verify"
    );
    assert_eq!(decide(&format!("echo {words} {words}")), "ask undecidable");
}

#[test]
fn runaway_expansion_is_cut_short() {
    assert_eq!(decide(&format!("echo {}", "{a,b}".repeat(60))), "ask undecidable");
    assert_eq!(decide(&format!("echo {}", "{,~{,~a}b,~c}".repeat(9))), "ask undecidable");
    assert_eq!(decide(&format!("a=x; {}", "a=$a$a; ".repeat(60))), "ask undecidable");
    assert_eq!(decide(&format!("find {}-delete", "a ".repeat(100_000))), "ask undecidable");
    assert_eq!(decide(&format!("find {}-delete", "a ".repeat(1000))), "allow");
    assert_eq!(decide("echo a\0b"), "ask undecidable");
}

/// `bash -n` only parses. It is given the harmless cases alone all the same.
#[test]
fn bash_agrees_on_what_is_valid() {
    for (command, label) in cases() {
        let other_shell =
            ["pwsh", "powershell", "cmd.exe"].iter().any(|name| command.contains(name));
        if label == "allow" || label == "ask undecidable" && !other_shell {
            let mut bash = Command::new("bash");
            bash.args(["-n", "-O", "extglob", "-c", &command]).stderr(Stdio::null());
            assert_eq!(bash.status().unwrap().success(), label == "allow", "{command}");
        }
    }
}
