//! TOML. The editor writes line feeds only and drops the comments above a table that it removes,
//! so its output is laid over the user's lines.

use serde_json::Value;
use similar::{Algorithm, DiffTag};
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, TableLike};

use super::Document;

pub(super) struct Toml {
    original: String,
    tree: DocumentMut,
    added_tables: isize,
}

impl Toml {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        // The message leaves out the line itself, which may hold a key.
        let tree = text.parse().map_err(|cause: toml_edit::TomlError| {
            let before = text.bytes().take(cause.span().map_or(0, |span| span.start));
            let line = before.filter(|&byte| byte == b'\n').count() + 1;
            format!("not valid TOML at line {line}: {}", cause.message())
        })?;
        Ok(Self { original: text.to_owned(), tree, added_tables: 0 })
    }

    /// A table for the very end of the file, below any comments that close it.
    fn last_table(&mut self) -> Table {
        let closing = self.tree.trailing().as_str().unwrap_or_default().trim_end().to_owned();
        let gap = match (closing.is_empty(), self.tree.is_empty()) {
            (true, true) => "",
            (true, false) => "\n",
            (false, _) => "\n\n",
        };
        let mut table = Table::new();
        table.decor_mut().set_prefix(closing + gap);
        table.set_position(Some(isize::MAX / 2 + self.added_tables));
        self.added_tables += 1;
        self.tree.set_trailing("");
        table
    }
}

impl Document for Toml {
    fn get(&self, keys: &[&str]) -> Option<Value> {
        let whole: ::toml::Value = ::toml::from_str(&self.tree.to_string()).ok()?;
        serde_json::to_value(keys.iter().try_fold(&whole, |table, key| table.get(key))?).ok()
    }

    fn set(&mut self, keys: &[&str], value: &Value) -> Result<(), String> {
        let Some((last, above)) = keys.split_last() else { return Ok(()) };
        let mut headed = self.get(above).is_none().then(|| self.last_table());
        let (mut item, mut inline) = (self.tree.as_item_mut(), false);
        for (depth, key) in above.iter().enumerate() {
            let new = || match headed.take_if(|_| depth + 1 == above.len()) {
                _ if inline => Item::Value(InlineTable::new().into()),
                Some(table) => Item::Table(table),
                None => {
                    let mut table = Table::new();
                    table.set_implicit(true);
                    Item::Table(table)
                }
            };
            let table = item.as_table_like_mut().ok_or("a setting that must be a table is not")?;
            item = table.entry(key).or_insert_with(new);
            inline = item.is_inline_table();
        }
        let table = item.as_table_like_mut();
        let table = table.ok_or_else(|| format!("`{}` is not a table", above.join(".")))?;
        let mut new: toml_edit::Value = match value {
            Value::Array(items) => items.iter().filter_map(Value::as_str).collect::<Array>().into(),
            _ => value.as_str().unwrap_or_default().into(),
        };
        match table.get_mut(last).and_then(Item::as_value_mut) {
            Some(old) => {
                *new.decor_mut() = old.decor().clone();
                *old = new;
            }
            None => drop(table.insert(last, Item::Value(new))),
        }
        Ok(())
    }

    fn remove(&mut self, keys: &[&str]) {
        remove_below(self.tree.as_table_mut(), keys);
    }

    fn text(&self) -> String {
        let newline = if self.original.contains("\r\n") { "\r\n" } else { "\n" };
        let edited = self.tree.to_string();
        let [old, new] = [&self.original, &edited].map(|text| text.lines().collect::<Vec<_>>());
        let whole: Vec<&str> = self.original.split_inclusive('\n').collect();
        let mut text = String::new();
        let mut push = |line: &str| {
            text.extend([line, if line.ends_with('\n') { "" } else { newline }]);
        };
        for change in similar::capture_diff_slices(Algorithm::Myers, &old, &new) {
            let kept = whole[change.old_range()].iter().copied();
            if change.tag() == DiffTag::Equal {
                kept.for_each(&mut push);
            } else {
                let lost = |line: &&str| !new.contains(&line.trim_end_matches(['\r', '\n']));
                kept.filter(|it| it.trim_start().starts_with('#')).filter(lost).for_each(&mut push);
                new[change.new_range()].iter().copied().for_each(&mut push);
            }
        }
        text
    }
}

fn remove_below(table: &mut dyn TableLike, keys: &[&str]) {
    let Some((first, rest)) = keys.split_first() else { return };
    let below = table.get_mut(first).and_then(Item::as_table_like_mut);
    let emptied = below.filter(|_| !rest.is_empty()).is_some_and(|below| {
        remove_below(below, rest);
        below.is_empty()
    });
    // A header with nothing under it is the user's: longrein writes none.
    let headed = table.get(first).and_then(Item::as_table).is_some_and(|it| !it.is_implicit());
    if rest.is_empty() || (emptied && !headed) {
        table.remove(first);
    }
}
