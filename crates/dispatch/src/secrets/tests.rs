use longrein_core::{Event, Problem, Verdict};
use serde_json::{Value, json};

use super::variables::looks_secret;
use super::*;

fn stored(secrets: &Secrets, chunks: &[&[u8]]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let mut file = MaskedFile::new(folder.path().join("out"), secrets);
    for chunk in chunks {
        file.append(chunk).unwrap();
    }
    file.finish().unwrap();
    std::fs::read_to_string(file.path()).unwrap()
}

fn success(answer: &str) -> Verdict {
    let mut json =
        serde_json::to_value(Verdict::refused("external", Problem::bad_request(""))).unwrap();
    (json["status"], json["reason"], json["answer"]) =
        (json!("succeeded"), json!(null), json!(answer));
    json["confinement"] = json!("external");
    serde_json::from_value(json).unwrap()
}

#[test]
fn a_mask_is_visible_and_the_result_says_so() {
    let secrets = Secrets::new(["123456"]);
    let verdict = secrets.verdict(secrets.verdict(success("The total is 1234567.")));
    assert_eq!(verdict.answer(), Some("The total is [masked]7."));
    assert_eq!(verdict.notes.len(), 1);
    let report = secrets.verdict(success(r#"{"total":1234567,"pin":"123456"}"#));
    assert_eq!(report.answer(), Some(r#"{"total":1234567,"pin":"[masked]"}"#));
}

#[test]
fn keywords_names_and_numbers_are_not_text() {
    let secrets = Secrets::new(["external", "succeeded", "end_turn", "tokens", "123456"]);
    assert_eq!(secrets.verdict(success("Done.")), success("Done."));
    let line = "{\"stopReason\":\"end_turn\",\"input_tokens\":1234567,\"ids\":[123456]}\n";
    assert_eq!(stored(&secrets, &[line.as_bytes()]), line);
}

#[test]
fn a_password_that_is_a_word_leaves_paths_alone() {
    let secrets = Secrets::new(["postgres", "key-0f3a9c7e5b1d8642"]);
    let mut verdict = success("Done.");
    verdict.changed_files = Some(vec!["postgres/a.sql".into(), "key-0f3a9c7e5b1d8642.txt".into()]);
    assert_eq!(secrets.verdict(verdict).changed_files.unwrap(), ["postgres/a.sql", "[masked].txt"]);
    assert!(!secrets.is_given_away_by("--cwd=/srv/postgres"));
    assert!(secrets.is_given_away_by("Bash(curl -u key-0f3a9c7e5b1d8642)"));
}

#[test]
fn a_setting_is_no_secret() {
    for (name, value, secret) in [
        ("GIT_AUTHOR_NAME", "Some Body", false),
        ("GIT_AUTHOR_EMAIL", "somebody@example.com", false),
        ("GIT_AUTHOR_DATE", "2026-01-01", false),
        ("AUTH_MODE", "external", false),
        ("MAX_TOKENS", "100000", false),
        ("STAGE", "production", false),
        ("PGPASSWORD", "letmein", true),
        ("AUTHORIZATION", "Bearer abc", true),
        ("DB_PASS", "123456", true),
        ("LICENCE", "0f3a9c7e5b1d8642", true),
    ] {
        assert_eq!(looks_secret(name, value), secret, "{name}");
    }
}

#[test]
fn a_key_of_several_lines_is_masked_in_a_diff() {
    let secrets =
        Secrets::new(["-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG\nqhkiGw==\n-----END KEY-----\n"]);
    let diff =
        "@@\n+-----BEGIN KEY-----\n+MIIEvQIBADANBgkqhkiG\n+qhkiGw==\n+-----END KEY-----\n+ok\n";
    assert_eq!(secrets.mask(diff), format!("@@\n{}+ok\n", "+[masked]\n".repeat(4)));
}

fn text(rng: &mut fastrand::Rng, alphabet: &str, length: std::ops::Range<usize>) -> String {
    let alphabet: Vec<char> = alphabet.chars().collect();
    (0..rng.usize(length)).map(|_| alphabet[rng.usize(..alphabet.len())]).collect()
}

fn cut<'a>(rng: &mut fastrand::Rng, mut text: &'a str, longest: usize) -> Vec<&'a str> {
    let mut pieces = Vec::new();
    while !text.is_empty() {
        let (piece, rest) = text.split_at(text.ceil_char_boundary(rng.usize(1..=longest)));
        pieces.push(piece);
        text = rest;
    }
    pieces
}

#[test]
fn no_long_piece_survives_and_nothing_else_is_lost() {
    const KEY: &str = "ABCDEFGHJKLMNPQRSTUVWXYZ0123456789-_+/=\"\\é";
    const PROSE: &str = "abcdefg .,\t日😀";
    let mut rng = fastrand::Rng::with_seed(13);
    for _ in 0..300 {
        let lines: Vec<_> = (0..rng.usize(1..4)).map(|_| text(&mut rng, KEY, 12..60)).collect();
        let secret = lines.join("\n");
        let secrets = Secrets::new([secret.as_str()]);
        let (before, after) = (text(&mut rng, PROSE, 1..30), text(&mut rng, PROSE, 1..30));
        let assert_clean = |shown: &str| {
            for spelling in [secret.clone(), escaped(&secret)] {
                let leak = spelling
                    .as_bytes()
                    .windows(PIECE_BYTES)
                    .find(|piece| memchr::memmem::find(shown.as_bytes(), piece).is_some());
                assert!(leak.is_none(), "{secret:?} in {shown:?}");
            }
        };
        let assert_only_masked = |shown: &str| {
            let middle = shown.strip_prefix(&before).and_then(|rest| rest.strip_suffix(&after));
            let left = middle
                .filter(|middle| middle.contains(MASK))
                .map(|middle| middle.replace(MASK, ""));
            assert_eq!(left.as_deref().map(str::trim), Some(""), "{secret:?} in {shown:?}");
        };

        let said = format!("{before}{secret}{after}");
        assert_only_masked(&secrets.mask(&said));
        for part in cut(&mut rng, &said, 50) {
            assert_clean(&secrets.mask(part));
        }
        assert_clean(&secrets.masked_end(&said, rng.usize(..said.len())));
        assert_clean(&secrets.mask(&said.replace('\n', "\n+")));
        assert_clean(&stored(&secrets, &[said.as_bytes()]));

        let longest = rng.usize(1..20);
        let pieces = cut(&mut rng, &said, longest);
        let (mut mask, mut shown) = (EventMask::new(&secrets), String::new());
        let mut observe = |event: &Event| {
            if let Event::Text { text } = event {
                shown.push_str(text);
            }
        };
        for piece in &pieces {
            mask.pass(&Event::Text { text: (*piece).to_owned() }, &mut observe);
        }
        mask.release(&mut observe);
        assert_only_masked(&shown);

        let line =
            |piece: &&str| format!("{}\n", json!({"type": "delta", "data": {"text": piece}}));
        let stream: String = pieces.iter().map(line).collect();
        let stream = format!(
            "{stream}{}",
            json!({"whole": said, "bytes": said.as_bytes(), "quoted": json!([said]).to_string()})
        );
        let chunks: Vec<_> = stream.as_bytes().chunks(rng.usize(1..200)).collect();
        let file = stored(&secrets, &chunks);
        assert_clean(&file);
        let lines: Vec<Value> =
            file.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let joined: String =
            lines.iter().filter_map(|line| line["data"]["text"].as_str()).collect();
        let last = lines.last().unwrap();
        assert_only_masked(&joined);
        assert_only_masked(last["whole"].as_str().unwrap());
        assert_only_masked(
            &String::from_utf8(serde_json::from_value(last["bytes"].clone()).unwrap()).unwrap(),
        );
        assert_clean(last["quoted"].as_str().unwrap());
    }
}
