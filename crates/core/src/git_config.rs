//! Reads a setting from the text of a git config file.
//!
//! Starting git would obey the repository's own configuration, and `gix-config` would take a
//! program with one provider past its limit of dependencies.

/// Each value of `key` in any section of this name, whatever its subsection, in the file's order.
pub fn git_config_values(text: &str, section: &str, key: &str) -> Vec<String> {
    let (mut values, mut in_section) = (Vec::new(), false);
    let mut lines = text.trim_start_matches('\u{feff}').lines();
    while let Some(line) = lines.next() {
        let mut line = line.trim_start();
        if let Some(header) = line.strip_prefix('[') {
            let name = header.split([' ', '\t', ']']).next().unwrap_or_default();
            in_section = name.eq_ignore_ascii_case(section);
            let end = header.split_once("\"]").or_else(|| header.split_once(']'));
            line = end.unwrap_or_default().1.trim_start();
        }
        if line.starts_with(['#', ';']) {
            continue;
        }
        let (name, start) = line.split_once('=').unwrap_or((line, ""));
        let value = value(start, &mut lines);
        if in_section && name.trim().eq_ignore_ascii_case(key) {
            values.push(value);
        }
    }
    values
}

/// The value that begins with `start`. A backslash at the end of a line continues it in `lines`.
fn value<'a>(start: &'a str, lines: &mut impl Iterator<Item = &'a str>) -> String {
    let (mut text, mut quoted) = (String::new(), false);
    let mut characters = start.chars();
    while let Some(character) = characters.next() {
        match character {
            '"' => quoted = !quoted,
            '#' | ';' if !quoted => break,
            '\\' => match characters.next() {
                Some(escaped) => text.push(escaped),
                None => characters = lines.next().unwrap_or_default().chars(),
            },
            other => text.push(other),
        }
    }
    text.trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_read_as_git_reads_them() {
        for (text, wanted) in [
            ("\u{feff}[Core]\r\n\tHooksPath = a # why\r\n", &["a"][..]),
            ("[core] hookspath = \"a;b\"\n[other]\nhookspath = c", &["a;b"]),
            ("[core]\nhookspath = a/\\\nb\nhookspath = c\\\\", &["a/b", "c\\"]),
            ("[core]\npager = less \\\n[other]\nhookspath = a", &["a"]),
            ("[core]\n# hookspath = a \\\nhookspath = b", &["b"]),
        ] {
            assert_eq!(git_config_values(text, "core", "hookspath"), wanted, "{text}");
        }
    }
}
