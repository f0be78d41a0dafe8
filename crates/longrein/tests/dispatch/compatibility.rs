//! What other releases wrote. The files in `written-v1` are frozen.

use serde_json::json;

use crate::site::{Site, said};

#[test]
fn the_files_that_users_wrote_for_version_1_still_open() {
    let site = Site::new("say ok; end");
    for (name, text) in [
        ("longrein.toml", include_str!("written-v1/longrein.toml")),
        ("runners.toml", include_str!("written-v1/runners.toml")),
        ("plan.toml", include_str!("written-v1/plan.toml")),
        ("script.toml", include_str!("written-v1/script.toml")),
    ] {
        site.write(&format!("longrein/{name}"), text);
    }
    std::fs::remove_dir_all(site.root.join("work/.git")).unwrap();
    let commit = "git init -q && git add . && git -c user.name=T -c user.email=t@example.invalid commit -qm a";
    let mut git = std::process::Command::new("sh");
    assert!(
        git.args(["-c", commit]).current_dir(site.root.join("work")).status().unwrap().success()
    );

    for (line, words) in [
        ("batch ../longrein/plan.toml --dry-run", "2 of 2"),
        ("run --rehearse ../longrein/script.toml --dry-run", "--reasoning-effort low"),
        ("profiles acme", "acme"),
    ] {
        let output = site.command(line).output().unwrap();
        assert!(
            output.status.success() && said(&output).contains(words),
            "{line}: {}",
            said(&output)
        );
    }
}

#[test]
fn a_result_with_words_of_a_later_release_opens() {
    let site = Site::new("say ok");
    let path = format!("longrein/runs/{}/result.json", site.run("")["run_id"].as_str().unwrap());
    let mut stored: serde_json::Value = serde_json::from_str(&site.read(&path)).unwrap();
    stored["verdict"]["reason"] = json!("eaten_by_a_grue");
    stored["verdict"]["confinement"] = json!("virtual-machine");
    stored["verdict"]["mood"] = json!("calm");
    site.write(&path, &stored.to_string());
    let result = &site.json("runs show last --json")["result"];
    assert_eq!((&result["status"], &result["reason"]), (&json!("failed"), &json!("unknown")));

    let event = serde_json::from_value(json!({ "type": "daydream", "about": 1 }));
    assert_eq!(event.ok(), Some(longrein::core::Event::Unknown));
}
