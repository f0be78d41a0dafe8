//! Turns the rule packs into tables, so that a hook reads no TOML and only the rules that name its
//! program.

#[path = "src/braces.rs"]
mod braces;

use std::collections::BTreeSet;
use std::error::Error;
use std::path::Path;
use std::{env, fs};

use toml::de::{DeTable, DeValue};

const LISTS: [&str; 6] = ["commands", "statements", "fed-by", "reads", "writes", "overwrites"];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=packs");
    let mut paths = Vec::new();
    for entry in fs::read_dir("packs")? {
        paths.push(entry?.path());
    }
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "toml"));
    paths.sort();
    let mut rules = Vec::new();
    for path in paths {
        let text = fs::read_to_string(&path)?;
        let pack = DeTable::parse(&text).map_err(|error| format!("{}: {error}", path.display()))?;
        let pack = DeValue::Table(pack.into_inner());
        let listed = field(&pack, "guard").and_then(|guard| field(guard, "rules")?.as_array());
        for rule in listed.ok_or("a pack has no `[[guard.rules]]`")?.iter() {
            rules.push(table_row(rule.get_ref())?);
        }
    }
    let code =
        format!("pub(crate) static PACKED: [Packed; {}] = [{}];", rules.len(), rules.join(","));
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("packs.rs"), code)?)
}

fn field<'a>(table: &'a DeValue<'a>, key: &str) -> Option<&'a DeValue<'a>> {
    table.get(key).map(|value| value.get_ref())
}

/// One rule as a `Packed`. The tests read the same files as a user's, which finds a wrong key.
fn table_row<'a>(rule: &'a DeValue<'a>) -> Result<String, String> {
    let text =
        |key| field(rule, key).and_then(DeValue::as_str).ok_or(format!("a rule has no `{key}`"));
    let list = |key| -> Vec<&str> {
        let items =
            field(rule, key).and_then(DeValue::as_array).into_iter().flat_map(|all| all.iter());
        items.filter_map(|item| item.get_ref().as_str()).collect()
    };
    let (id, reason) = (text("id")?, text("reason")?);
    if text("level")? != "ask" {
        return Err(format!("`{id}`: a pack's rule asks"));
    }
    let programs: BTreeSet<String> = list("commands")
        .iter()
        .filter(|command| !command.starts_with('!'))
        .filter_map(|command| command.split(' ').find(|word| !word.contains('=')))
        .flat_map(|word| braces::expand(word).unwrap_or_default())
        .collect();
    if let Some(program) = programs.iter().find(|name| name.contains(['*', '?', '[', '/'])) {
        return Err(format!("`{id}`: a pack names each program in full, unlike `{program}`"));
    }
    let arms: String = programs.iter().map(|name| format!("| {name:?} ")).collect();
    let names =
        if arms.is_empty() { "|_| false".into() } else { format!("|name| matches!(name, {arms})") };
    let outside = field(rule, "outside-workspace").and_then(DeValue::as_bool) == Some(true);
    let lists = LISTS.map(|key| format!("{}: &{:?},", key.replace('-', "_"), list(key))).concat();
    Ok(format!(
        "Packed {{ id: {id:?}, reason: {reason:?}, names: {names}, {lists} \
         outside_workspace: {outside}, compiled: OnceLock::new() }}"
    ))
}
