//! The dialects through their public interface.

mod config;
mod payloads;
mod replies;

#[test]
fn the_matrix_page_is_fresh() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/hook-matrix.md");
    let page = longrein_hooks::matrix_page();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, &page).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == page, "stale: run again with UPDATE_DOCS=1");
}
