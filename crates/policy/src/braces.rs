//! `{a,b}` in a rule's pattern.

const MAX_ALTERNATIVES: usize = 256;

/// Every text that `pattern` stands for; `None` if there are too many.
pub(crate) fn expand(pattern: &str) -> Option<Vec<String>> {
    let (mut done, mut todo) = (Vec::new(), vec![pattern.to_owned()]);
    while let Some(text) = todo.pop() {
        let Some(marks) = first_group(&text) else {
            done.push(text);
            continue;
        };
        let (before, after) = (&text[..marks[0]], &text[marks[marks.len() - 1] + 1..]);
        for pair in marks.windows(2).rev() {
            todo.push([before, &text[pair[0] + 1..pair[1]], after].concat());
        }
        if done.len() + todo.len() > MAX_ALTERNATIVES {
            return None;
        }
    }
    Some(done)
}

/// Where the braces and commas stand of the first group to close. Without a comma it is plain text.
fn first_group(text: &str) -> Option<Vec<usize>> {
    let mut open: Vec<Vec<usize>> = Vec::new();
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'{' => open.push(vec![at]),
            b',' if let Some(marks) = open.last_mut() => marks.push(at),
            b'}' if let Some(mut marks) = open.pop().filter(|marks| marks.len() > 1) => {
                marks.push(at);
                return Some(marks);
            }
            _ => {}
        }
    }
    None
}
