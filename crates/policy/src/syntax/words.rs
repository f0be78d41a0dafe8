//! The grammar within a word: quotes, escapes and everything that starts with `$`.

use super::{Parser, Part, Word, ends_word, name_length};

/// How far to look for the `))` that tells arithmetic from two subshells.
const LOOKAHEAD: usize = 512;

impl Parser<'_> {
    /// Empty if no word starts here.
    pub(super) fn word(&mut self) -> Word {
        let mut word = Vec::with_capacity(1);
        // Open groups of an extended pattern such as `!(a|b)`.
        let mut groups = 0_usize;
        while let Some(letter) = self.peek() {
            if groups == 0 && (self.rest.starts_with("<(") || self.rest.starts_with(">(")) {
                let writes = self.take(2) == ">(";
                word.push(Part::Process { node: self.substitution(), writes });
            } else if letter == '(' && (groups > 0 || opens_pattern(&word)) {
                groups += 1;
                word.push(Part::Bare(self.take(1).into()));
            } else if ends_word(letter) && groups == 0 {
                break;
            } else if ends_word(letter) || matches!(letter, '{' | ',' | '}') {
                groups -= usize::from(letter == ')');
                word.push(Part::Bare(self.take(1).into()));
            } else if !self.quoting(&mut word) {
                let special = |c| {
                    ends_word(c) || matches!(c, '{' | ',' | '}' | '\'' | '"' | '\\' | '$' | '`')
                };
                word.push(Part::Bare(self.take_until(special).into()));
            }
            self.grow();
        }
        if groups > 0 {
            self.expected(")");
        }
        word
    }

    /// Reads a quotation, an escape or an expansion, if one starts here.
    fn quoting(&mut self, word: &mut Word) -> bool {
        if self.eat("\\\n") {
        } else if self.eat("\\") {
            word.push(Part::Quoted(self.take_char().into()));
        } else if self.eat("'") {
            word.push(Part::Quoted(self.take_until(|c| c == '\'').into()));
            self.require("'");
        } else if self.eat("$'") {
            let mut escaped = false;
            let end = self.rest.find(|c| {
                let closes = c == '\'' && !escaped;
                escaped = c == '\\' && !escaped;
                closes
            });
            word.push(Part::Quoted(unescape(self.take(end.unwrap_or(self.rest.len())))));
            self.require("'");
        } else if self.eat("\"") || self.eat("$\"") {
            word.extend(self.expanding_text(Some('"')));
            self.require("\"");
        } else {
            return self.expansion(word, false);
        }
        true
    }

    /// The inside of double quotes, or with no `closer` all of a here-document.
    pub(super) fn expanding_text(&mut self, closer: Option<char>) -> Word {
        let mut word = Vec::new();
        while self.peek().is_some_and(|c| Some(c) != closer) {
            if self.eat("\\\n") || self.expansion(&mut word, true) {
                continue;
            }
            let special = |c| matches!(c, '\\' | '$' | '`') || Some(c) == closer;
            let text = match self.eat("\\") {
                true if self.peek().is_some_and(special) => self.take(1),
                true => "\\",
                false => self.take_until(special),
            };
            match word.last_mut() {
                Some(Part::Quoted(before)) => before.push_str(text),
                _ => word.push(Part::Quoted(text.into())),
            }
        }
        if word.is_empty() {
            word.push(Part::Quoted(String::new()));
        }
        word
    }

    fn expansion(&mut self, word: &mut Word, quoted: bool) -> bool {
        let part = if self.eat("`") {
            self.backquoted(quoted)
        } else if !self.eat("$") {
            return false;
        } else if self.at_arithmetic() {
            Part::Opaque(self.nested(Self::arithmetic))
        } else if self.eat("(") {
            Part::Substitution { node: self.substitution(), quoted }
        } else if self.eat("{") {
            self.nested(|parser| parser.braced(quoted))
        } else {
            let single =
                self.rest.starts_with(|c: char| c.is_ascii_digit() || "@*#?$!-".contains(c));
            match self.take(if single { 1 } else { name_length(self.rest) }) {
                "" => Part::Quoted("$".into()),
                name => Part::Variable {
                    name: name.into(),
                    operator: None,
                    operand: Vec::new(),
                    quoted,
                },
            }
        };
        word.push(part);
        self.grow();
        true
    }

    fn substitution(&mut self) -> super::Node {
        // Documents opened earlier on this line start after it, not at a line end in here.
        let outer = std::mem::take(&mut self.documents);
        self.substitutions += 1;
        let node = self.nested(Self::parenthesised);
        self.substitutions -= 1;
        let unfinished = std::mem::replace(&mut self.documents, outer);
        self.documents.extend(unfinished);
        node
    }

    fn backquoted(&mut self, quoted: bool) -> Part {
        let mut script = String::new();
        while self.peek().is_some_and(|c| c != '`') {
            let unescapes = |c| matches!(c, '$' | '`' | '\\') || quoted && c == '"';
            if self.eat("\\") && !self.peek().is_some_and(unescapes) {
                script.push('\\');
            }
            script.push_str(self.take_char());
        }
        self.require("`");
        Part::Substitution { node: self.apart(&script, |inner| inner.script()), quoted }
    }

    fn braced(&mut self, quoted: bool) -> Part {
        let special = self.rest.starts_with(['@', '*']);
        let name = self.take(if special { 1 } else { name_length(self.rest) }).to_owned();
        let _all_elements = self.eat("[@]") || self.eat("[*]");
        if [":-", ":=", ":?", ":+"].iter().any(|operator| self.rest.starts_with(operator)) {
            self.take(1);
        }
        let operator = self.peek().filter(|c| matches!(c, '-' | '=' | '?' | '+' | '%'));
        self.take(usize::from(operator.is_some()));
        let mut operand = Vec::new();
        let subscript = self.rest.starts_with('[');
        while self.peek().is_some_and(|c| c != '}') {
            // In double quotes or a subscript, a single quote does not stop a substitution.
            if (quoted || subscript) && self.eat("'") {
                operand.push(Part::Quoted("'".into()));
            } else if !quoted && (self.eat("<(") || self.eat(">(")) {
                operand.push(Part::Process { node: self.substitution(), writes: false });
            } else if !self.quoting(&mut operand) {
                let special = |c| matches!(c, '}' | '\'' | '"' | '\\' | '$' | '`' | '<' | '>');
                let text = [self.take_char(), self.take_until(special)].concat();
                operand.push(if quoted { Part::Quoted(text) } else { Part::Bare(text) });
            }
            self.grow();
        }
        self.require("}");
        match name.is_empty() || operator.is_none() && !operand.is_empty() {
            true => Part::Opaque(operand),
            false => Part::Variable { name, operator, operand, quoted },
        }
    }

    pub(super) fn at_arithmetic(&self) -> bool {
        let Some(inside) = self.rest.strip_prefix("((") else { return false };
        let mut open = 1;
        let close = inside.bytes().take(LOOKAHEAD).position(|byte| {
            open += i32::from(byte == b'(') - i32::from(byte == b')');
            open == 0
        });
        close.is_none_or(|at| inside[at..].starts_with("))"))
    }

    /// The expansions within `((…))`.
    pub(super) fn arithmetic(&mut self) -> Word {
        self.require("((");
        let (mut word, mut open) = (Vec::new(), 0_usize);
        while let Some(letter) = self.peek().filter(|&c| c != ')' || open > 0) {
            if !self.expansion(&mut word, true) {
                open = open + usize::from(letter == '(') - usize::from(letter == ')');
                self.take_char();
            }
        }
        self.require("))");
        word
    }
}

fn opens_pattern(word: &Word) -> bool {
    matches!(word.last(), Some(Part::Bare(text)) if text.ends_with(['@', '!', '?', '+', '*']))
}

/// Works out the backslash escapes of `$'…'`, `printf` and `echo -e`.
pub(crate) fn unescape(mut text: &str) -> String {
    let mut plain = String::new();
    while let Some((before, after)) = text.split_once('\\') {
        plain.push_str(before);
        let mut letters = after.chars();
        let first = letters.next();
        text = letters.as_str();
        let (digits, radix, most) = match first {
            Some('x') => (text, 16, 2),
            Some('u') => (text, 16, 4),
            Some('U') => (text, 16, 8),
            Some('0'..='7') => (after, 8, 3),
            _ => ("", 10, 0),
        };
        let count = digits.chars().take(most).take_while(|c| c.is_digit(radix)).count();
        let code = u32::from_str_radix(&digits[..count], radix).ok().and_then(char::from_u32);
        if count > 0 {
            text = &digits[count..];
        }
        match (code, first) {
            // A NUL separates items as a line end does, and must not read as unknown text.
            (Some('\0'), _) | (_, Some('n')) => plain.push('\n'),
            (Some(code), _) => plain.push(code),
            (_, Some('t')) => plain.push('\t'),
            (_, Some('r')) => plain.push('\r'),
            (_, Some(same @ ('\\' | '\'' | '"'))) => plain.push(same),
            (_, other) => plain.extend(std::iter::once('\\').chain(other)),
        }
    }
    plain + text
}
