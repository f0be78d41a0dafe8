//! The files that a patch changes, in the `*** Begin Patch` form or as a unified diff.

use crate::arg::Arg;
use crate::event::Use;

#[derive(Default)]
struct Reader {
    changes: Vec<(String, Use)>,
    path: String,
    creates: bool,
    old: String,
    new: String,
}

impl Reader {
    fn end_hunk(&mut self) {
        let (old, new) = (std::mem::take(&mut self.old), std::mem::take(&mut self.new));
        if std::mem::take(&mut self.creates) {
            self.changes.push((self.path.clone(), Use::Write(Arg::new(new))));
        } else if old != new {
            self.changes.push((self.path.clone(), Use::Edit { old, new, exact: true }));
        }
    }

    fn start_file(&mut self, path: &str) {
        self.end_hunk();
        let path = path.trim();
        // The kernel refuses a longer one, and each hunk gets a copy.
        self.path = path[..path.floor_char_boundary(crate::site::MAX_PATH_BYTES)].into();
    }

    fn lose_file(&mut self, how: Use) {
        self.changes.push((self.path.clone(), how));
    }
}

pub(crate) fn changes(patch: &str) -> Vec<(String, Use)> {
    const REMOVE: Use = Use::Remove { recursive: false };
    let mut reader = Reader::default();
    let mut lines = patch.lines().peekable();
    while let Some(line) = lines.next() {
        let header = |start: &str| line.trim_start().strip_prefix(start);
        if let Some(path) = header("*** Add File:") {
            reader.start_file(path);
            reader.creates = true;
        } else if let Some(path) = header("*** Update File:").or(line.strip_prefix("rename from "))
        {
            reader.start_file(path);
        } else if let Some(path) = header("*** Delete File:") {
            reader.start_file(path);
            reader.lose_file(REMOVE);
        } else if let Some(path) = header("*** Move to:").or(line.strip_prefix("rename to ")) {
            reader.lose_file(Use::Move);
            reader.start_file(path);
            reader.lose_file(Use::overwrite());
        } else if let Some(from) = line.strip_prefix("--- ")
            && let Some(to) = lines.next_if(|next| next.starts_with("+++ "))
        {
            let (from, to) = (diff_path(from), diff_path(&to[4..]));
            reader.start_file(if to == "/dev/null" { from } else { to });
            if to == "/dev/null" {
                reader.lose_file(REMOVE);
            }
            lines.next_if(|next| next.starts_with("@@"));
            reader.creates = from == "/dev/null";
        } else if line.starts_with("@@") {
            reader.end_hunk();
        } else {
            let (mark, text) = line.split_at_checked(1).unwrap_or((" ", line));
            for (side, own) in [(&mut reader.old, "-"), (&mut reader.new, "+")] {
                if mark == own || mark == " " {
                    side.extend([text, "\n"]);
                }
            }
        }
    }
    reader.end_hunk();
    reader.changes
}

fn diff_path(header: &str) -> &str {
    let path = header.split('\t').next().unwrap_or_default().trim().trim_matches('"');
    path.strip_prefix("a/").or(path.strip_prefix("b/")).unwrap_or(path)
}
