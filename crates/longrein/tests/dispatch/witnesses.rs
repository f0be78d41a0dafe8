//! `judge` on the recorded answer of each CLI that has a witness.

use crate::site::{Site, result};

#[test]
fn a_witness_that_is_not_whole_fails_the_run_and_none_is_noted() {
    let site = Site::new("");
    for (provider, format, without) in [
        ("grok", "streaming-json", "succeeded"),
        ("codex", "json", "succeeded"),
        ("gemini", "stream-json", "succeeded"),
        ("copilot", "json", "failed"),
    ] {
        let case = format!(
            "{}/../../fixtures/{provider}/{format}/plain-answer",
            env!("CARGO_MANIFEST_DIR")
        );
        let judge = |flags: &str| {
            let line =
                format!("judge --json --provider {provider} --exit-code 0 {flags} '{case}/stdout'");
            result(&mut site.command(&line))
        };
        let alone = judge("");
        assert_eq!(alone["status"], without, "{alone}");
        assert!(format!("{}{}", alone["notes"], alone["detail"]).contains("witness"), "{alone}");

        let whole = std::fs::read_to_string(format!("{case}/witness")).unwrap();
        site.write("work/witness", &format!("\u{feff}{}", whole.replace('\n', "\r\n")));
        assert_eq!(judge("--witness witness")["status"], "succeeded", "{provider}");
        let (first, rest) = whole.split_once('\n').unwrap();
        for broken in
            ["", "\n", "no JSON\n", &whole[..whole.len() - 5], &format!("{first}\n???\n{rest}")]
        {
            site.write("work/witness", broken);
            assert_eq!(
                judge("--witness witness")["reason"],
                "missing_evidence",
                "{provider}: {broken}"
            );
        }
    }
}
