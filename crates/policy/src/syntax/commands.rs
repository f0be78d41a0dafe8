//! The grammar of lists, pipelines, compound commands and redirections.

use std::cell::OnceCell;
use std::rc::Rc;

use super::{
    Assignment, Node, Parser, Part, PendingDocument, Redirect, Word, ends_word, name_length,
};

const CLOSERS: [&str; 8] = ["}", "then", "elif", "else", "fi", "do", "done", "esac"];

impl Parser<'_> {
    pub(super) fn script(&mut self) -> Node {
        let list = self.list();
        if !self.rest.is_empty() {
            self.expected("a command");
        }
        list
    }

    /// Commands up to whatever closes the enclosing construct.
    pub(super) fn list(&mut self) -> Node {
        let mut nodes = Vec::new();
        while self.and_or(&mut nodes) {}
        nodes.shrink_to_fit();
        Node::List(nodes)
    }

    /// Adds the pipelines up to the next `;`, `&` or line end. False if the list ends here.
    pub(super) fn and_or(&mut self, nodes: &mut Vec<Node>) -> bool {
        self.lines();
        if self.peek().is_none_or(|c| matches!(c, ')' | ';'))
            || CLOSERS.iter().any(|word| self.at_keyword(word))
        {
            return false;
        }
        let mut pipeline = self.pipeline();
        while self.eat("&&") || self.eat("||") {
            self.lines();
            nodes.push(std::mem::replace(&mut pipeline, self.pipeline()));
        }
        if self.eat("&") {
            pipeline = Node::Subshell(Box::new(pipeline));
        } else if !self.rest.starts_with(";;") && !self.rest.starts_with(";&") {
            self.eat(";");
        }
        nodes.push(pipeline);
        true
    }

    fn pipeline(&mut self) -> Node {
        let mut stages = vec![self.command()];
        while !self.rest.starts_with("||") && (self.eat("|&") || self.eat("|")) {
            self.lines();
            stages.push(self.command());
        }
        if stages.len() == 1 { stages.remove(0) } else { Node::Pipeline(stages) }
    }

    fn command(&mut self) -> Node {
        self.grow();
        self.blanks();
        // Before a flag, `time` is read as the program of that name, whose flags are known.
        while self.keyword("!")
            || self.keyword("coproc")
            || !self.rest.starts_with("time -") && self.keyword("time")
        {
            self.blanks();
        }
        let read: fn(&mut Self) -> Node = if self.at_arithmetic() {
            |parser| Node::Expansions(vec![parser.arithmetic()])
        } else if self.eat("(") {
            |parser| Node::Subshell(Box::new(parser.parenthesised()))
        } else if self.keyword("{") {
            |parser| parser.list_until("}")
        } else if self.keyword("if") {
            Self::branches
        } else if self.keyword("while") || self.keyword("until") {
            |parser| Node::List(vec![parser.list_until("do"), parser.list_until("done")])
        } else if self.keyword("for") || self.keyword("select") {
            Self::for_loop
        } else if self.keyword("case") {
            Self::case
        } else if self.keyword("[[") {
            Self::test
        } else if self.keyword("function") {
            |parser| {
                parser.blanks();
                let name = parser.take_until(ends_word).to_owned();
                parser.function(name)
            }
        } else {
            return self.simple();
        };
        let node = self.nested(read);
        let mut redirects = Vec::new();
        while self.redirect(&mut redirects) {}
        if redirects.is_empty() { node } else { Node::Redirected(Box::new(node), redirects) }
    }

    pub(super) fn parenthesised(&mut self) -> Node {
        let list = self.list();
        self.require(")");
        list
    }

    fn list_until(&mut self, closer: &'static str) -> Node {
        let list = self.list();
        self.require_keyword(closer);
        list
    }

    fn branches(&mut self) -> Node {
        let mut nodes = vec![self.list_until("then"), self.list()];
        while self.keyword("elif") {
            nodes.extend([self.list_until("then"), self.list()]);
        }
        self.keyword("else");
        nodes.push(self.list_until("fi"));
        Node::List(nodes)
    }

    fn for_loop(&mut self) -> Node {
        self.blanks();
        let name = self.take_until(ends_word).to_owned();
        self.lines();
        let words = if self.rest.starts_with("((") {
            vec![vec![Part::Opaque(self.arithmetic())]]
        } else if self.keyword("in") {
            std::iter::from_fn(|| self.next_word()).collect()
        } else {
            vec![vec![Part::Variable {
                name: "@".into(),
                operator: None,
                operand: Vec::new(),
                quoted: true,
            }]]
        };
        self.blanks();
        self.eat(";");
        self.lines();
        let closer = if self.keyword("{") {
            "}"
        } else {
            self.require_keyword("do");
            "done"
        };
        Node::For { name, words, body: Box::new(self.list_until(closer)) }
    }

    fn case(&mut self) -> Node {
        let mut nodes = vec![Node::Expansions(vec![self.required_word()])];
        self.lines();
        self.require_keyword("in");
        self.lines();
        while !self.rest.is_empty() && !self.at_keyword("esac") {
            self.eat("(");
            let mut patterns = vec![self.required_word()];
            while {
                self.blanks();
                self.eat("|")
            } {
                patterns.push(self.required_word());
            }
            self.require(")");
            nodes.extend([Node::Expansions(patterns), self.list()]);
            if !(self.eat(";;&") || self.eat(";;") || self.eat(";&")) {
                break;
            }
            self.lines();
        }
        self.require_keyword("esac");
        Node::List(nodes)
    }

    /// Within `[[ ]]` the operators compare and group; none of them runs or redirects anything.
    fn test(&mut self) -> Node {
        let mut words = Vec::new();
        while {
            self.lines();
            !self.rest.is_empty() && !self.at_keyword("]]")
        } {
            match self.next_word() {
                Some(word) => words.push(word),
                None => _ = self.take_char(),
            }
        }
        self.require_keyword("]]");
        Node::Expansions(words)
    }

    fn function(&mut self, name: String) -> Node {
        self.blanks();
        if self.eat("(") {
            self.blanks();
            self.require(")");
        }
        self.lines();
        Node::Function { name, body: Rc::new(self.command()) }
    }

    fn simple(&mut self) -> Node {
        let (mut assignments, mut words, mut redirects) =
            (Vec::new(), Vec::<Word>::new(), Vec::new());
        loop {
            if self.redirect(&mut redirects) {
                continue;
            }
            match self.assignment(words.is_empty()) {
                Some(assignment) => assignments.push(assignment),
                None => match self.next_word() {
                    Some(word) => words.push(word),
                    None => break,
                },
            }
        }
        if self.rest.starts_with('(') {
            if let [word] = words.as_slice()
                && let [Part::Bare(name)] = word.as_slice()
            {
                return self.nested(|parser| parser.function(name.clone()));
            }
            self.expected("quotes around `(`");
        }
        if assignments.is_empty() && words.is_empty() && redirects.is_empty() {
            self.expected("a command");
        }
        assignments.shrink_to_fit();
        Node::Simple { assignments, words, redirects }
    }

    /// After the program's name only an array counts, as in `declare -a list=(a b)`.
    fn assignment(&mut self, leading: bool) -> Option<Assignment> {
        let (name, mut after) = self.rest.split_at(name_length(self.rest));
        let element = after.starts_with('[');
        if element {
            let end = after.find(|c| c == ']' || c == '`' || ends_word(c))?;
            after = after[end..].strip_prefix(']')?;
        }
        let append = after.starts_with('+');
        let value = after[usize::from(append)..].strip_prefix('=')?;
        let array = value.starts_with('(');
        if !super::is_name(name) || !(leading || array) {
            return None;
        }
        self.rest = &value[usize::from(array)..];
        self.grow();
        let mut values = Vec::with_capacity(1);
        if array {
            values.extend(std::iter::from_fn(|| {
                self.lines();
                self.next_word()
            }));
            self.require(")");
        } else {
            values.push(self.word());
        }
        Some(Assignment {
            name: name.into(),
            append: append || element,
            array: array || element,
            values,
        })
    }

    fn redirect(&mut self, redirects: &mut Vec<Redirect>) -> bool {
        const OPERATORS: [&str; 12] =
            ["<<<", "<<-", "<<", "<>", "<&", "<", "&>>", "&>", ">>", ">|", ">&", ">"];
        self.blanks();
        let after = self.rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let descriptor = &self.rest[..self.rest.len() - after.len()];
        if !after.starts_with(['<', '>', '&']) || after.starts_with("<(") || after.starts_with(">(")
        {
            return false;
        }
        let Some(operator) = OPERATORS.into_iter().find(|op| after.starts_with(op)) else {
            return false;
        };
        self.rest = &after[operator.len()..];
        self.grow();
        self.blanks();
        let before = self.rest;
        let mut word = self.required_word();
        let spelled = &before[..before.len() - self.rest.len()];
        redirects.push(match operator {
            "<<<" => {
                word.push(Part::Quoted("\n".into()));
                Redirect::Text(Rc::new(OnceCell::from(word)))
            }
            "<<" | "<<-" => {
                let body = Rc::new(OnceCell::new());
                let end = spelled.replace(['\'', '"', '\\'], "");
                let (strip_tabs, expands) = (operator == "<<-", end == spelled);
                self.documents.push(PendingDocument {
                    end,
                    strip_tabs,
                    expands,
                    body: body.clone(),
                });
                Redirect::Text(body)
            }
            "<&" | ">&" if spelled.bytes().all(|b| b.is_ascii_digit() || b == b'-') => return true,
            "<" | "<&" => Redirect::Read(word),
            _ => Redirect::Write {
                target: word,
                append: operator.ends_with(">>"),
                stdout: matches!(descriptor, "" | "1") && operator != "<>",
            },
        });
        true
    }

    fn next_word(&mut self) -> Option<Word> {
        self.blanks();
        Some(self.word()).filter(|word| !word.is_empty())
    }

    fn required_word(&mut self) -> Word {
        self.next_word().unwrap_or_else(|| {
            self.expected("a word");
            Vec::new()
        })
    }
}
