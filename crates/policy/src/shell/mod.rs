//! Follows a script as a shell would run it, without running anything, and reports each event.
//!
//! Every branch is taken and every command succeeds. Text that only a real run would reveal is
//! carried along as [`UNKNOWN`](crate::arg::UNKNOWN).

mod builtins;
mod expand;
mod files;
mod find;
mod git;
mod implied;
mod launch;
mod output;
mod readers;
mod redirects;
mod secrets;
mod wrappers;

use std::collections::HashMap;
use std::rc::Rc;

use crate::arg::Arg;
use crate::event::{Event, Use};
use crate::limits::{self, FILE, MAX_NESTING, MAX_WORDS, STEP, Undecidable, VALUE};
use crate::scope::Scope;
use crate::site::{self, Site};
use crate::syntax::{Assignment, Node, Redirect, Script, Word};

/// Receives each event with the command that causes it.
pub(crate) type Observer<'a> = &'a mut dyn FnMut(Event, &[Arg]);

pub(crate) struct Shell<'a> {
    site: &'a Site<'a>,
    observer: Observer<'a>,
    scope: Scope,
    functions: HashMap<String, Rc<Node>>,
    aliases: HashMap<String, Arg>,
    pushed_folders: Vec<String>,
    /// What the script has put into files, so that running or copying one can be followed.
    written: HashMap<String, Arg>,
    secrets: secrets::Secrets,
    /// What is being followed is reported as [`Event::Implied`], and uses no file here.
    implied: bool,
    depth: usize,
    /// How many more words the parsed commands that are in memory may have.
    room: usize,
    /// How many functions have been defined.
    definitions: usize,
    work_left: usize,
    pub(crate) problem: Option<Undecidable>,
}

impl<'a> Shell<'a> {
    pub(crate) fn new(
        site: &'a Site<'a>,
        cwd: String,
        length: usize,
        observer: Observer<'a>,
    ) -> Self {
        let mut scope = Scope::default();
        scope.enter(cwd);
        Self {
            site,
            observer,
            scope,
            functions: HashMap::new(),
            aliases: HashMap::new(),
            pushed_folders: Vec::new(),
            written: HashMap::new(),
            secrets: secrets::Secrets::default(),
            implied: false,
            depth: 0,
            room: MAX_WORDS,
            definitions: 0,
            work_left: limits::work_allowed(length),
            problem: None,
        }
    }

    /// Follows `script` in this shell, and returns what it prints.
    pub(crate) fn script(&mut self, script: &Arg, stdin: &Arg) -> Arg {
        self.note_unseen(script);
        self.deeper(script.text.len(), |shell| {
            let mut commands = Script::new(&script.text, shell.depth);
            let mut output = Arg::default();
            while shell.work_left > 0 {
                let (room, definitions) = (shell.room, shell.definitions);
                let Some(node) = commands.next(&mut shell.room) else { break };
                output.append(&shell.node(&node, stdin));
                // A function's body stays in memory.
                if shell.definitions == definitions {
                    shell.room = room;
                }
            }
            // Another machine may have another shell.
            let matters =
                |problem: &_| !(shell.implied && matches!(problem, Undecidable::Syntax(_)));
            let problem = commands.problem().filter(matters);
            shell.note(problem);
            output
        })
    }

    /// Keeps the first problem, though any other outranks a mistake of syntax.
    fn note(&mut self, problem: Option<Undecidable>) {
        if problem.is_some()
            && self.problem.is_none_or(|known| matches!(known, Undecidable::Syntax(_)))
        {
            self.problem = problem;
        }
    }

    /// A download that merely fills in a version or a name within a line is not code.
    fn note_unseen(&mut self, code: &Arg) {
        let is_unseen = |line: &str| line.trim_start().starts_with(crate::arg::UNKNOWN);
        if let Some(source) = &code.source
            && !self.implied
            && code.text.split(['\n', ';']).any(is_unseen)
        {
            (self.observer)(Event::UnseenCode, source);
        }
    }

    /// Whether `bytes` more work is allowed. All that can repeat or multiply pays here.
    fn spend(&mut self, bytes: usize) -> bool {
        self.work_left = self.work_left.saturating_sub(bytes + STEP);
        if self.work_left == 0 {
            self.note(Some(Undecidable::TooMuchWork));
        }
        self.work_left > 0
    }

    fn copy(&mut self, text: &Arg) -> Arg {
        if self.spend(text.text.len()) { text.clone() } else { Arg::unknown() }
    }

    /// Every recursion passes through here, or follows one level of a parsed tree.
    fn deeper(&mut self, cost: usize, step: impl FnOnce(&mut Self) -> Arg) -> Arg {
        if self.depth >= MAX_NESTING {
            self.note(Some(Undecidable::TooDeep));
            return Arg::unknown();
        }
        if !self.spend(cost) {
            return Arg::unknown();
        }
        self.depth += 1;
        let output = step(self);
        self.depth -= 1;
        output
    }

    /// Runs `step` as another process would: its variables and folder do not last.
    fn isolated<T>(&mut self, step: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.scope.mark();
        let output = step(self);
        self.scope.restore(mark);
        output
    }

    fn subshell(&mut self, node: &Node, stdin: &Arg) -> Arg {
        self.isolated(|shell| shell.node(node, stdin))
    }

    fn node(&mut self, node: &Node, stdin: &Arg) -> Arg {
        let mut output = Arg::default();
        match node {
            _ if !self.spend(0) => {}
            Node::Simple { assignments, words, redirects } => {
                output = self.simple(assignments, words, redirects, stdin);
            }
            Node::List(nodes) => {
                for node in nodes {
                    output.append(&match node {
                        Node::List(_) => self.deeper(0, |shell| shell.node(node, stdin)),
                        _ => self.node(node, stdin),
                    });
                }
            }
            Node::Pipeline(stages) => {
                for (index, stage) in stages.iter().enumerate() {
                    let input = if index == 0 { stdin } else { &output };
                    output = self.deeper(0, |shell| shell.subshell(stage, input));
                }
            }
            Node::Subshell(inner) => output = self.deeper(0, |shell| shell.subshell(inner, stdin)),
            Node::Redirected(inner, redirects) => {
                output = self.redirected(redirects, &[], stdin, |shell, stdin| {
                    shell.deeper(0, |shell| shell.node(inner, stdin))
                });
            }
            Node::For { name, words, body } => output = self.for_loop(name, words, body, stdin),
            Node::Function { name, body } => {
                // It may be called in a way that cannot be seen, so it is followed here too.
                self.isolated(|shell| {
                    shell.scope.set("@", [Arg::unknown()]);
                    shell.deeper(name.len(), |shell| shell.node(body, &Arg::unknown()))
                });
                self.functions.insert(name.clone(), body.clone());
                self.definitions += 1;
            }
            Node::Expansions(words) => _ = self.fields(words, stdin),
        }
        output
    }

    fn for_loop(&mut self, name: &str, words: &[Word], body: &Node, stdin: &Arg) -> Arg {
        let mut values = self.fields(words, stdin);
        if values.is_empty() {
            values.push(Arg::unknown());
        }
        let mut output = Arg::default();
        for value in values {
            output.append(&self.deeper(name.len() + 2 * VALUE, |shell| {
                shell.scope.set(name, [value]);
                shell.node(body, stdin)
            }));
        }
        output
    }

    fn simple(
        &mut self,
        assignments: &[Assignment],
        words: &[Word],
        redirects: &[Redirect],
        stdin: &Arg,
    ) -> Arg {
        let argv = self.fields(words, stdin);
        let mark = self.scope.mark();
        for assignment in assignments {
            self.assign(assignment, stdin);
        }
        let output =
            self.redirected(redirects, &argv, stdin, |shell, stdin| shell.call(&argv, stdin));
        if !argv.is_empty() && assignments.iter().any(|assignment| !assignment.array) {
            self.scope.restore(mark);
        }
        output
    }

    fn assign(&mut self, assignment: &Assignment, stdin: &Arg) {
        let Assignment { name, append, array, values } = assignment;
        let old = self.scope.all(name).filter(|_| *append).cloned().unwrap_or_default();
        let mut all: Vec<Arg> = old.iter().map(|value| self.copy(value)).collect();
        if *array {
            all.extend(self.fields(values, stdin));
        } else {
            all.extend(values.iter().map(|word| self.text(word, stdin)));
            all = vec![self.stored(Arg::join(&all, ""))];
        }
        let size: usize = all.iter().map(|value| VALUE + value.text.len()).sum();
        self.spend(name.len() + 2 * VALUE + size);
        self.scope.set(name, all);
    }

    /// Reports that the command `by` uses a file.
    pub(crate) fn touch(&mut self, file: &Arg, how: &Use, by: &[Arg]) {
        let cost = file.text.len() + self.scope.cwd().len() / 16 + how.added().map_or(0, str::len);
        if self.implied
            || file.text.is_empty()
            || file.text == "/dev/null"
            || !self.spend(FILE + cost)
        {
            return;
        }
        let follow = !matches!(how, Use::Remove { .. } | Use::Move);
        let places = self.site.places(self.scope.cwd(), file, follow);
        for place in &places {
            (self.observer)(Event::File(place, how), by);
        }
        let path = || places[0].path.clone();
        match how {
            Use::Write(text) => _ = self.written.insert(path(), text.clone()),
            Use::Append(text) => {
                self.written.entry(path()).or_insert_with(Arg::unknown).append(text)
            }
            _ => {}
        }
    }

    /// What the script is known to have put into `file`.
    fn contents(&mut self, file: &Arg, stdin: &Arg) -> Arg {
        let text = match file.text.as_str() {
            "-" | "/dev/stdin" | "/dev/fd/0" | "/proc/self/fd/0" => return self.copy(stdin),
            "/dev/null" => Some(Arg::default()),
            _ if self.written.is_empty() || !self.spend(self.scope.cwd().len() / 16) => None,
            path => self.written.get(&site::join(self.scope.cwd(), path)).cloned(),
        };
        text.filter(|text| self.spend(text.text.len())).unwrap_or_else(Arg::unknown)
    }
}
