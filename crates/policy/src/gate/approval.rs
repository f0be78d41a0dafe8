//! Whether every simple command of a script is approved, and if not, what would approve it.
//!
//! No variable is ever followed here: a guess at its value could approve something else.

use std::path::Path;

use longrein_core::{Capability, GateCall, GateDecision, one_line};

use super::{Grants, readers};
use crate::arg::{Arg, Flags, UNKNOWN, among};
use crate::limits::{MAX_COMMAND_BYTES, MAX_NESTING};
use crate::site::{self, Place, Site};
use crate::syntax::{self, Assignment, Node, Part, Redirect, Word};

const UNAPPROVED: &str = "unapproved";

/// Past this many folders that a script may be in, its folder counts as unknown.
const MAX_FOLDERS: usize = 16;

/// Something that a request would have to say for a call to run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Need {
    /// An `--allow` with this rule.
    Rule(String),
    AnyCommand,
    WritableWorkspace,
    /// This folder outside the workspace, opened for writing.
    Mount(String),
    Enable(Capability),
    /// Nothing would help, for this reason.
    Never(String),
}

/// The model and the user both read a denial, so it names the flags without asking for them.
pub(super) fn decision(call: &GateCall, needs: Vec<Need>) -> GateDecision {
    let any_command = needs.contains(&Need::AnyCommand);
    let quoted = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
    let mut flags = Vec::new();
    for need in needs {
        let flag = match need {
            Need::Never(reason) => return GateDecision::deny(UNAPPROVED, reason),
            Need::Rule(_) if any_command => continue,
            Need::Rule(rule) => format!("--allow {}", quoted(&rule)),
            Need::AnyCommand => "--allow 'Bash'".into(),
            Need::WritableWorkspace => "--sandbox workspace-write".into(),
            Need::Mount(folder) => format!("--sandbox external --mount-rw {}", quoted(&folder)),
            Need::Enable(capability) => format!("--enable {capability}"),
        };
        if !flags.contains(&flag) {
            flags.push(flag);
        }
    }
    if flags.is_empty() {
        return GateDecision::allow();
    }
    // The external sandbox opens the workspace too.
    if flags.iter().any(|flag| flag.starts_with("--sandbox external")) {
        flags.retain(|flag| flag != "--sandbox workspace-write");
    }
    let subject = Some(one_line(&call.subject(), 200)).filter(|subject| !subject.is_empty());
    let reason = format!(
        "This run does not approve `{}`; take another way. It would with {}",
        subject.as_ref().unwrap_or(&call.tool),
        flags.join(" ")
    );
    GateDecision::deny(UNAPPROVED, reason)
}

pub(super) fn of_script(grants: &Grants, site: &Site, text: &str, cwd: Option<&Path>) -> Vec<Need> {
    if text.len() > MAX_COMMAND_BYTES || text.contains(UNKNOWN) {
        return vec![Need::AnyCommand];
    }
    let named = site.path_arg(&cwd.unwrap_or(Path::new("")).to_string_lossy());
    let mut walk = Walk {
        grants,
        site,
        folders: vec![site::join(&site.context.cwd.to_string_lossy(), &named.text)],
        straight: !text.trim().replace("&&", "").replace(">&", "").contains([';', '\n', '&'])
            && !text.contains("||"),
        spelt_out: grants.commands.iter().any(|pattern| pattern.is(text)),
        depth: 0,
        needs: Vec::new(),
    };
    walk.script(text);
    walk.needs
}

struct Walk<'a> {
    grants: &'a Grants,
    site: &'a Site<'a>,
    /// Every folder that the shell may be in, the likeliest last.
    folders: Vec<String>,
    /// A command runs only if all before it ran, so a `cd` leaves no doubt.
    straight: bool,
    /// A rule is this very script, so only its redirections are left to judge.
    spelt_out: bool,
    depth: usize,
    needs: Vec<Need>,
}

impl Walk<'_> {
    fn script(&mut self, text: &str) {
        let (node, problem) = syntax::parse(text, self.depth);
        match problem {
            Some(_) => self.needs_any_command(),
            None => self.node(&node),
        }
    }

    fn needs_any_command(&mut self) {
        self.needs.extend((!self.spelt_out).then_some(Need::AnyCommand));
    }

    fn apart(&mut self, step: impl FnOnce(&mut Self)) {
        if self.depth >= MAX_NESTING {
            return self.needs.push(Need::AnyCommand);
        }
        let folders = self.folders.clone();
        self.depth += 1;
        step(self);
        self.depth -= 1;
        self.folders = folders;
    }

    fn node(&mut self, node: &Node) {
        match node {
            Node::Simple { assignments, words, redirects } => {
                self.redirects(redirects);
                self.simple(assignments, words);
            }
            Node::List(nodes) => nodes.iter().for_each(|node| self.node(node)),
            Node::Pipeline(stages) => {
                for stage in stages {
                    self.apart(|walk| walk.node(stage));
                }
            }
            Node::Subshell(inner) => self.apart(|walk| walk.node(inner)),
            Node::Redirected(inner, redirects) => {
                self.redirects(redirects);
                self.node(inner);
            }
            Node::For { name, words, body } if is_private(name) => {
                self.words(words);
                self.node(body);
            }
            // A function can take a harmless name, and arithmetic runs what a variable holds.
            _ => self.needs_any_command(),
        }
    }

    fn words(&mut self, words: &[Word]) -> Vec<Arg> {
        words.iter().map(|word| self.word(word)).collect()
    }

    /// The word as far as it is spelt out. The commands within it are judged on the way.
    fn word(&mut self, word: &Word) -> Arg {
        let mut arg = Arg::default();
        let mut braces = false;
        for part in word {
            match part {
                Part::Bare(text) if arg.text.ends_with('$') && text.starts_with('[') => {
                    self.needs_any_command();
                }
                Part::Bare(text) if arg.text.is_empty() && text.starts_with('~') => {
                    let is_own_home = site::within(text, "~");
                    arg.append(&if is_own_home {
                        self.site.path_arg(text)
                    } else {
                        Arg::unknown()
                    });
                    arg.glob |= crate::glob::has_wildcard(text);
                }
                Part::Bare(text) => {
                    let expands = braces && (text == "," || text.contains(".."));
                    arg.append(&if expands { Arg::unknown() } else { Arg::new(text) });
                    braces |= text == "{";
                    arg.glob |= crate::glob::has_wildcard(text);
                }
                Part::Quoted(text) => arg.text.push_str(text),
                Part::Variable { operator, operand, .. } if *operator != Some('=') => {
                    self.word(operand);
                    arg.text.push(UNKNOWN);
                }
                Part::Substitution { node, .. } | Part::Process { node, .. } => {
                    self.apart(|walk| walk.node(node));
                    arg.text.push(UNKNOWN);
                }
                _ => self.needs_any_command(),
            }
        }
        arg
    }

    fn redirects(&mut self, redirects: &[Redirect]) {
        for redirect in redirects {
            match redirect {
                Redirect::Text(body) => drop(body.get().map(|word| self.word(word))),
                Redirect::Read(word) | Redirect::Write { target: word, .. } => {
                    let file = self.word(word);
                    let is_pipe = matches!(word.as_slice(), [Part::Process { .. }]);
                    if is_pipe || among(&file.text, "/dev/null /dev/stdin /dev/stdout /dev/stderr")
                    {
                        continue;
                    }
                    match redirect {
                        // Bash opens a connection for a name under /dev.
                        _ if !file.is_known() || file.text.starts_with("/dev/") => {
                            self.needs_any_command()
                        }
                        Redirect::Read(_) => self.needs.extend(self.to_read(&file)),
                        _ => self.write(&file),
                    }
                }
            }
        }
    }

    fn write(&mut self, file: &Arg) {
        let folders = self.folders.iter();
        let places: Vec<_> = folders.flat_map(|at| self.site.places(at, file, true)).collect();
        for place in places {
            // A later `*` would turn a name that starts with a dash into a flag.
            let is_odd = !place.real.starts_with('/') || site::name(&place.path).starts_with('-');
            match self.grants.to_write(&place, self.site) {
                _ if is_odd => self.needs_any_command(),
                // A temporary folder needs no mount, only a command that may write anywhere.
                Some(Need::Mount(_)) if self.site.is_scratch(&place.real) => {
                    self.needs_any_command()
                }
                need => self.needs.extend(need),
            }
        }
    }

    fn to_read(&self, path: &Arg) -> Vec<Need> {
        let mut needs = Vec::new();
        for (index, folder) in self.folders.iter().enumerate() {
            let matters = |place: &&Place| {
                let is_likeliest = index + 1 == self.folders.len();
                is_likeliest
                    || !place.real.starts_with('/')
                    || self.site.metadata(&place.real).is_some()
            };
            let places = self.site.places(folder, path, true);
            let places = places.iter().filter(matters);
            needs.extend(places.filter_map(|place| self.grants.to_read(place, self.site)));
        }
        needs
    }

    fn simple(&mut self, assignments: &[Assignment], words: &[Word]) {
        let mut command = Vec::new();
        for Assignment { name, array, values, .. } in assignments {
            let value = Arg::join(&self.words(values), " ");
            if *array {
                self.needs_any_command();
            }
            if !words.is_empty() || !is_private(name) {
                command.push(Arg::new(format!("{name}={}", value.text)));
            }
        }
        let prefix = command.len();
        command.extend(self.words(words));
        if !command.is_empty() {
            self.command(&command, prefix);
        }
    }

    /// The first `prefix` words set variables.
    fn command(&mut self, words: &[Arg], prefix: usize) {
        let mut rules = self.grants.commands.iter().filter(|pattern| pattern.approves(words));
        if let Some((flag, script)) = inner_script(words) {
            if !self.spelt_out && !rules.any(|pattern| pattern.names_flag(flag)) {
                let straight = std::mem::replace(&mut self.straight, false);
                self.apart(|walk| match script.is_known() && !script.glob {
                    true => walk.script(&script.text),
                    false => walk.needs_any_command(),
                });
                self.straight = straight;
            }
            return;
        }
        if !self.spelt_out && rules.next().is_none() {
            match (wrapped(words), self.as_reader(words)) {
                (Some(inner), _) => self.apart(|walk| walk.command(inner, 0)),
                (None, Some(needs)) => self.needs.extend(needs),
                (None, None) => self.needs.push(rule_for(words, prefix)),
            }
        }
        self.follow_folder(&words[prefix..]);
    }

    /// What reading its paths needs, if the command is a harmless reader.
    fn as_reader(&self, words: &[Arg]) -> Option<Vec<Need>> {
        let reading = readers::reading(words)?;
        let in_any_folder = |test: &dyn Fn(&str) -> bool| self.folders.iter().any(|at| test(at));
        let may_be_a_flag = |word: &Arg| {
            let matches = |at: &str| self.site.places(at, word, false).split_off(1);
            let dashed = |place: &Place| place.path.contains("/-");
            word.glob
                && (word.text.starts_with('-')
                    || in_any_folder(&|at| matches(at).iter().any(dashed)))
        };
        let is_steered =
            |folder: &Arg| in_any_folder(&|at| self.is_bare(&site::join(at, &folder.text)));
        if words.iter().any(may_be_a_flag) || reading.repository.as_ref().is_some_and(is_steered) {
            return None;
        }
        let paths = reading.paths.iter().chain(&reading.repository);
        Some(paths.flat_map(|path| self.to_read(path)).collect())
    }

    /// Whether git would take its settings from plain files of the workspace, as a bare repository.
    fn is_bare(&self, folder: &str) -> bool {
        let workspace = self.site.context.workspace.as_path();
        let mut above = Path::new(folder).ancestors().take_while(|at| at.starts_with(workspace));
        above.any(|at| at.join("HEAD").is_file() && at.join("objects").is_dir())
    }

    fn follow_folder(&mut self, words: &[Arg]) {
        let Some((program, args)) = words.split_first() else { return };
        if !among(&program.text, "cd pushd popd") {
            return;
        }
        let target = match Flags::read(args, "").operands.as_slice() {
            [to] if to.is_known() && !to.glob && to.text != "-" => to.text.clone(),
            _ => UNKNOWN.into(),
        };
        let entered: Vec<_> = self.folders.iter().map(|at| site::join(at, &target)).collect();
        let exists =
            |folder: &String| self.site.metadata(folder).is_some_and(|found| found.is_dir());
        if self.straight && entered.iter().all(exists) {
            self.folders.clear();
        }
        self.folders.retain(|folder| !entered.contains(folder));
        self.folders.extend(entered);
        if self.folders.len() > MAX_FOLDERS {
            self.folders = vec![UNKNOWN.into()];
        }
    }
}

/// Whether no program or shell reads the variable. Zsh ties `path` and its kin to `PATH`.
fn is_private(name: &str) -> bool {
    !name.contains(char::is_uppercase) && !name.ends_with("path") && !name.ends_with("_proxy")
}

/// The flag and the script of `sh -c SCRIPT`.
fn inner_script(words: &[Arg]) -> Option<(&str, &Arg)> {
    let [shell, flag, script, ..] = words else { return None };
    let name =
        ["/usr/bin/", "/bin/", ""].iter().find_map(|folder| shell.text.strip_prefix(folder))?;
    let letters = flag.text.strip_prefix('-')?;
    let runs = letters.contains('c') && letters.chars().all(|letter| "celux".contains(letter));
    (among(name, "sh bash dash zsh") && runs && !script.text.starts_with(['-', '+']))
        .then_some((&flag.text, script))
}

/// The command within a wrapper that changes only how long or how eagerly it runs.
fn wrapped(words: &[Arg]) -> Option<&[Arg]> {
    let is_amount = |word: &Arg| {
        let digits = word.text.trim_end_matches(['s', 'm', 'h']);
        !digits.is_empty() && digits.chars().all(|c| c.is_ascii_digit() || c == '.')
    };
    let inner = match (words.first()?.text.as_str(), &words[1..]) {
        ("timeout", [limit, inner @ ..]) if is_amount(limit) => inner,
        ("nice", [flag, amount, inner @ ..]) if flag.text == "-n" && is_amount(amount) => inner,
        ("nice" | "nohup", inner) => inner,
        _ => return None,
    };
    inner.first().is_some_and(|program| !program.text.starts_with('-')).then_some(inner)
}

/// A rule that approves this command, and its program with any other arguments.
fn rule_for(words: &[Arg], prefix: usize) -> Need {
    let (start, arguments) = words.split_at(words.len().min(prefix + 1));
    let plain = |c: char| c.is_alphanumeric() || "_-./+=:@,".contains(c);
    if !start.iter().all(|word| !word.text.is_empty() && word.text.chars().all(plain)) {
        return Need::AnyCommand;
    }
    let start = Arg::join(start, " ").text;
    Need::Rule(format!("Bash({start}{})", if arguments.is_empty() { "" } else { " *" }))
}
