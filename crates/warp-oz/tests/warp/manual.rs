use std::{env, fs};

use longrein_warp_oz::Warp;
use longrein_warp_oz::core::Provider;

#[test]
fn the_manual_lists_the_profiles_risks() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/providers/warp.md");
    let page = fs::read_to_string(path).unwrap();
    let (before, rest) = page.split_once("-->\n").unwrap();
    let after = &rest[rest.find("## ").unwrap()..];
    let risks = Warp::default().profile().risks;
    let rows: String = risks.iter().map(|it| format!("| `{}` | {} |\n", it.id, it.text)).collect();
    let fresh = format!("{before}-->\n| risk | meaning |\n|---|---|\n{rows}\n{after}");
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(path, fresh).unwrap();
    } else {
        assert_eq!(page, fresh, "run this test with UPDATE_DOCS=1");
    }
}
