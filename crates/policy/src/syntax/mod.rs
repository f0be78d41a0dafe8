//! A parser for the shell language as bash reads it.
//!
//! A guard that crashes or runs out of time lets the call through, so this one never backtracks
//! and bounds its own recursion. After an error it still returns what it had read, since a shell
//! would run that much.
//!
//! The crates that were tried fall short of that: brush-parser 0.4 aborted or backtracked
//! exponentially on deeply nested input, and tree-sitter-bash 0.25 rejected valid bash.

mod commands;
mod words;

use std::cell::OnceCell;
use std::rc::Rc;

use crate::limits::{MAX_NESTING, MAX_WORDS, Undecidable};
pub(crate) use words::unescape;

pub(crate) enum Node {
    Simple {
        assignments: Vec<Assignment>,
        words: Vec<Word>,
        redirects: Vec<Redirect>,
    },
    /// Commands that may each run: a list, or all the branches of `if`, `case` or `while`.
    List(Vec<Node>),
    Pipeline(Vec<Node>),
    Subshell(Box<Node>),
    Redirected(Box<Node>, Vec<Redirect>),
    For {
        name: String,
        words: Vec<Word>,
        body: Box<Node>,
    },
    Function {
        name: String,
        body: Rc<Node>,
    },
    /// Expanded but not run, as in `[[ ]]` and `(( ))`.
    Expansions(Vec<Word>),
}

pub(crate) struct Assignment {
    pub(crate) name: String,
    pub(crate) append: bool,
    pub(crate) array: bool,
    pub(crate) values: Vec<Word>,
}

pub(crate) enum Redirect {
    Read(Word),
    Write {
        target: Word,
        append: bool,
        stdout: bool,
    },
    /// A here-string or a here-document, whose text is read only at the end of its line.
    Text(Rc<OnceCell<Word>>),
}

pub(crate) type Word = Vec<Part>;

pub(crate) enum Part {
    /// Unquoted text. Each `{`, `,` and `}` is a part of its own.
    Bare(String),
    Quoted(String),
    /// `$name` or `${name OPERATOR operand}`.
    Variable {
        name: String,
        operator: Option<char>,
        operand: Word,
        quoted: bool,
    },
    Substitution {
        node: Node,
        quoted: bool,
    },
    /// `<(…)` or `>(…)`.
    Process {
        node: Node,
        writes: bool,
    },
    /// A value that is not worked out, such as arithmetic. Substitutions within it still run.
    Opaque(Word),
}

/// Parses all of a script that already stands `depth` levels deep.
pub(crate) fn parse(text: &str, depth: usize) -> (Node, Option<Undecidable>) {
    let mut parser = Parser::new(text, depth, MAX_WORDS);
    (parser.script(), parser.problem)
}

/// Reads a script one command at a time, so that a long one is never in memory as a whole.
pub(crate) struct Script<'a>(Parser<'a>);

impl<'a> Script<'a> {
    /// A script that already stands `depth` levels deep.
    pub(crate) fn new(text: &'a str, depth: usize) -> Self {
        Self(Parser::new(text, depth, 0))
    }

    /// The next commands, whose words are taken off `room`.
    pub(crate) fn next(&mut self, room: &mut usize) -> Option<Node> {
        let parser = &mut self.0;
        parser.room = *room;
        let mut nodes = Vec::new();
        // A here-document is read at the end of its line, so the commands up to there go together.
        while parser.and_or(&mut nodes) {
            parser.lines();
            if parser.documents.is_empty() {
                break;
            }
        }
        *room = parser.room;
        if nodes.is_empty() && !parser.rest.is_empty() {
            parser.expected("a command");
        }
        (!nodes.is_empty()).then_some(Node::List(nodes))
    }

    pub(crate) fn problem(&self) -> Option<Undecidable> {
        self.0.problem
    }
}

struct PendingDocument {
    end: String,
    strip_tabs: bool,
    expands: bool,
    body: Rc<OnceCell<Word>>,
}

struct Parser<'a> {
    rest: &'a str,
    depth: usize,
    /// How many `$(` are open.
    substitutions: usize,
    /// How many more words may be read.
    room: usize,
    documents: Vec<PendingDocument>,
    problem: Option<Undecidable>,
}

fn ends_word(letter: char) -> bool {
    matches!(letter, ' ' | '\t' | '\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>')
}

fn name_length(text: &str) -> usize {
    text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len())
}

pub(crate) fn is_name(text: &str) -> bool {
    name_length(text) == text.len() && text.starts_with(|c: char| !c.is_ascii_digit())
}

impl<'a> Parser<'a> {
    fn new(rest: &'a str, depth: usize, room: usize) -> Self {
        Self { rest, depth, room, substitutions: 0, documents: Vec::new(), problem: None }
    }

    /// Keeps the first problem and drops the rest of the input, which ends every loop.
    fn fail(&mut self, problem: Undecidable) {
        self.problem.get_or_insert(problem);
        self.rest = "";
    }

    /// Counts something that has been added to the tree.
    fn grow(&mut self) {
        match self.room.checked_sub(1) {
            Some(room) => self.room = room,
            None => self.fail(Undecidable::TooManyWords),
        }
    }

    fn expected(&mut self, what: &'static str) {
        self.fail(Undecidable::Syntax(what));
    }

    /// Every recursion passes through here.
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            self.fail(Undecidable::TooDeep);
        }
        let value = read(self);
        self.depth -= 1;
        value
    }

    /// Reads text that had to be unescaped first.
    fn apart<T>(&mut self, text: &str, read: impl FnOnce(&mut Parser) -> T) -> T {
        let mut inner = Parser::new(text, self.depth, self.room);
        let value = inner.nested(read);
        self.room = inner.room;
        // A shell reports a mistake in there and goes on, so what follows must still be read.
        self.problem = self.problem.take().or(inner.problem);
        value
    }

    fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.rest = rest;
        taken
    }

    fn take_char(&mut self) -> &'a str {
        self.take(self.peek().map_or(0, char::len_utf8))
    }

    fn take_until(&mut self, stop: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest.find(stop).unwrap_or(self.rest.len()))
    }

    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn require(&mut self, text: &'static str) {
        if !self.eat(text) {
            self.expected(text);
        }
    }

    fn at_keyword(&self, word: &str) -> bool {
        self.rest.strip_prefix(word).is_some_and(|rest| rest.chars().next().is_none_or(ends_word))
    }

    fn keyword(&mut self, word: &str) -> bool {
        self.at_keyword(word) && self.eat(word)
    }

    fn require_keyword(&mut self, word: &'static str) {
        if !self.keyword(word) {
            self.expected(word);
        }
    }

    /// Skips spaces, line continuations and a comment.
    fn blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
        if self.rest.starts_with('#') {
            self.take_until(|c| c == '\n');
        }
    }

    /// Skips blanks and line ends, reading the here-documents that start at each.
    fn lines(&mut self) {
        self.blanks();
        while self.eat("\n") {
            for document in std::mem::take(&mut self.documents) {
                self.document(&document);
            }
            self.blanks();
        }
    }

    fn document(&mut self, document: &PendingDocument) {
        let mut text = String::new();
        while !self.rest.is_empty() {
            if document.strip_tabs {
                self.take_until(|c| c != '\t');
            }
            let after = self.rest.strip_prefix(&document.end);
            let closes = |rest: &str| self.substitutions > 0 && rest.starts_with(')');
            if after.is_some_and(|rest| rest.is_empty() || rest.starts_with('\n') || closes(rest)) {
                self.take(document.end.len());
                self.eat("\n");
                break;
            }
            text.push_str(self.take_until(|c| c == '\n'));
            text.push_str(self.take_char());
        }
        let body = match document.expands {
            true => self.apart(&text, |inner| inner.expanding_text(None)),
            false => vec![Part::Quoted(text)],
        };
        document.body.get_or_init(|| body);
    }
}
