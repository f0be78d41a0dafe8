//! From words to arguments: variables, substitutions, braces, `~` and field splitting.

use super::Shell;
use crate::arg::{Arg, UNKNOWN};
use crate::limits::VALUE;
use crate::syntax::{self, Part, Word};
use crate::{glob, site};

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// Unquoted text of the script: braces, `~` and wildcards count.
    Bare,
    /// Taken as it is.
    Quoted,
    /// The result of an unquoted expansion: split at blanks, and wildcards count.
    Split,
    /// Between two elements of an array.
    Boundary,
}

struct Piece(Role, Arg);

impl Shell<'_> {
    pub(super) fn fields(&mut self, words: &[Word], stdin: &Arg) -> Vec<Arg> {
        let mut fields = Vec::new();
        for word in words {
            let pieces = self.pieces(word, stdin);
            for choice in self.braces(&pieces) {
                self.split(&choice, &mut fields);
            }
        }
        fields
    }

    /// A word that stays one value, as in an assignment or a here-document.
    pub(super) fn text(&mut self, word: &Word, stdin: &Arg) -> Arg {
        let mut text = Arg::default();
        let pieces = self.pieces(word, stdin);
        for (index, Piece(role, arg)) in pieces.iter().enumerate() {
            let home = (index == 0 && *role == Role::Bare).then(|| self.tilde(&arg.text)).flatten();
            text.append(home.as_ref().unwrap_or(arg));
        }
        text
    }

    fn pieces(&mut self, word: &Word, stdin: &Arg) -> Vec<Piece> {
        let role = |quoted: bool| if quoted { Role::Quoted } else { Role::Split };
        let mut pieces = Vec::new();
        for part in word {
            match part {
                Part::Bare(text) | Part::Quoted(text) if !self.spend(text.len()) => break,
                Part::Bare(text) => pieces.push(Piece(Role::Bare, Arg::new(text))),
                Part::Quoted(text) => pieces.push(Piece(Role::Quoted, Arg::new(text))),
                Part::Variable { name, operator, operand, quoted } => {
                    let operand =
                        operator.map(|op| (op, self.deeper(0, |shell| shell.text(operand, stdin))));
                    for (index, value) in self.variable(name, operand).into_iter().enumerate() {
                        pieces.extend((index > 0).then(|| Piece(Role::Boundary, Arg::new(" "))));
                        pieces.push(Piece(role(*quoted), value));
                    }
                }
                Part::Substitution { node, quoted } => {
                    let mut output = self.deeper(0, |shell| shell.subshell(node, stdin));
                    output.text.truncate(output.text.trim_end_matches('\n').len());
                    pieces.push(Piece(role(*quoted), output));
                }
                Part::Process { node, writes } => {
                    let output = self.deeper(0, |shell| shell.subshell(node, stdin));
                    self.spend(2 * VALUE);
                    let path = format!("/dev/fd/{}", self.written.len() + 10);
                    self.written
                        .insert(path.clone(), if *writes { Arg::default() } else { output });
                    pieces.push(Piece(Role::Quoted, Arg::new(path)));
                }
                Part::Opaque(inner) => {
                    self.deeper(0, |shell| shell.text(inner, stdin));
                    pieces.push(Piece(Role::Quoted, Arg::unknown()));
                }
            }
        }
        pieces
    }

    fn variable(&mut self, name: &str, operand: Option<(char, Arg)>) -> Vec<Arg> {
        let known = self.lookup(name);
        let filled =
            known.as_ref().is_some_and(|all| all.iter().any(|value| !value.text.is_empty()));
        match (operand, known) {
            (Some(('-' | '=', fallback)), _) if !filled => vec![fallback],
            (Some(('+', other)), Some(_)) if filled => vec![other],
            (Some(('%', suffix)), Some(all)) if filled => {
                let cut = |value: &Arg| match suffix.text.as_str() {
                    "/*" => value.with(site::parent(&value.text)),
                    plain if glob::has_wildcard(plain) => Arg::unknown(),
                    plain => value.with(value.text.strip_suffix(plain).unwrap_or(&value.text)),
                };
                all.iter().map(cut).collect()
            }
            (None, Some(all)) => all,
            (Some(_), Some(all)) if filled => all,
            (None, None) => vec![Arg { unset: true, ..Arg::unknown() }],
            (Some(_), _) => vec![Arg::unknown()],
        }
    }

    pub(super) fn lookup(&mut self, name: &str) -> Option<Vec<Arg>> {
        self.spend(name.len());
        if let Ok(position) = name.parse::<usize>()
            && position > 0
        {
            let all = self.scope.all("@")?.clone();
            return all.get(position - 1).map(|value| vec![self.copy(value)]);
        }
        if let Some(all) = self.scope.all(if name == "*" { "@" } else { name }).cloned() {
            return all
                .iter()
                .map(|value| self.spend(VALUE + value.text.len()).then(|| value.clone()))
                .collect();
        }
        if let Some(secret) = self.secret_variable(name) {
            return Some(vec![secret]);
        }
        let context = self.site.context;
        let home = context.home.to_string_lossy();
        let text = match (name, self.site.variable(name)) {
            ("PWD", _) => self.scope.cwd().to_owned(),
            ("HOME", _) => home.into_owned(),
            // The hook's own last folder says nothing about the shell's.
            ("OLDPWD", _) => return None,
            (_, Some(value)) => value.to_owned(),
            ("USER" | "LOGNAME", _) => site::name(&home).to_owned(),
            ("SHELL" | "BASH", _) => "/bin/sh".to_owned(),
            ("TMPDIR", _) => context.temp.first()?.to_string_lossy().into_owned(),
            ("XDG_CONFIG_HOME", _) => format!("{home}/.config"),
            ("XDG_STATE_HOME", _) => format!("{home}/.local/state"),
            ("CODEX_HOME", _) => format!("{home}/.codex"),
            ("CLAUDE_PROJECT_DIR", _) => context.workspace.to_string_lossy().into_owned(),
            _ => return None,
        };
        self.spend(text.len()).then(|| vec![Arg::new(text)])
    }

    /// `text` with a leading `~` worked out, if it has one.
    fn tilde(&mut self, text: &str) -> Option<Arg> {
        let after = text.strip_prefix('~')?;
        let (user, rest) = after.split_at(after.find('/').unwrap_or(after.len()));
        let mut value = |name| self.lookup(name).and_then(|all| all.into_iter().next());
        let folder = match user {
            "" => value("HOME")?.text,
            "+" => value("PWD")?.text,
            "-" => value("OLDPWD").map_or(UNKNOWN.into(), |folder| folder.text),
            "root" => "/root".into(),
            _ if user.starts_with(char::is_alphabetic) => {
                site::join(&value("HOME")?.text, &format!("../{user}"))
            }
            _ => return None,
        };
        Some(Arg::new(folder + rest))
    }

    /// Each way to choose among the alternatives of `{a,b}`.
    fn braces<'p>(&mut self, pieces: &'p [Piece]) -> Vec<Vec<&'p Piece>> {
        let is = |piece: &Piece, mark: &str| piece.0 == Role::Bare && piece.1.text == mark;
        let mut done = Vec::new();
        let mut todo = vec![pieces.iter().collect::<Vec<_>>()];
        while let Some(word) = todo.pop() {
            // Innermost first: for each open brace, its place and those of its commas.
            let mut open: Vec<Vec<usize>> = Vec::new();
            let group = word.iter().enumerate().find_map(|(at, piece)| {
                if is(piece, "{") {
                    open.push(vec![at]);
                } else if is(piece, ",") {
                    open.last_mut()?.push(at);
                } else if is(piece, "}") {
                    let mut marks = open.pop().filter(|marks| marks.len() > 1)?;
                    marks.push(at);
                    return Some(marks);
                }
                None
            });
            let Some(marks) = group else {
                done.push(word);
                continue;
            };
            let (before, after) = (&word[..marks[0]], &word[marks[marks.len() - 1] + 1..]);
            for pair in marks.windows(2).rev() {
                let choice = [before, &word[pair[0] + 1..pair[1]], after].concat();
                let size: usize = choice.iter().map(|piece| piece.1.text.len() + 8).sum();
                if !self.spend(VALUE + size) {
                    return done;
                }
                todo.push(choice);
            }
        }
        done
    }

    fn split(&mut self, pieces: &[&Piece], fields: &mut Vec<Arg>) {
        let mut field: Option<Arg> = None;
        for Piece(role, arg) in pieces {
            match role {
                Role::Boundary => fields.extend(field.take()),
                Role::Quoted => field.get_or_insert_default().append(arg),
                Role::Bare => {
                    // A shell also expands the `~` of an argument such as `of=~/disk`.
                    let named = arg.text.split_once('=').filter(|(name, _)| syntax::is_name(name));
                    let (name, value) =
                        arg.text.split_at(named.map_or(0, |(name, _)| name.len() + 1));
                    let home = field.is_none().then(|| self.tilde(value)).flatten();
                    let field = field.get_or_insert_default();
                    field.text.extend([name, home.as_ref().map_or(value, |home| &home.text)]);
                    field.glob |= glob::has_wildcard(value);
                }
                Role::Split => {
                    for (index, text) in arg.text.split([' ', '\t', '\n']).enumerate() {
                        fields.extend(field.take_if(|_| index > 0));
                        if !text.is_empty() && self.spend(VALUE) {
                            let part = Arg {
                                glob: glob::has_wildcard(text),
                                unset: arg.unset,
                                ..arg.with(text)
                            };
                            field.get_or_insert_default().append(&part);
                        }
                    }
                }
            }
        }
        fields.extend(field);
    }
}
