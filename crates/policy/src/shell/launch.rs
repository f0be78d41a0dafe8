//! Starting a program, and following the code that shells and interpreters are handed.

use super::Shell;
use crate::arg::{Arg, Flags, UNKNOWN, among};
use crate::effects::inline::{self, Call};
use crate::event::{Command, Event, Use};
use crate::limits::{PROGRAM, STEP, Undecidable, VALUE};

const SHELLS: &str = "sh bash zsh dash ksh mksh ash fish csh tcsh";

/// Shells with a language of their own.
const OTHER_SHELLS: &str = "pwsh powershell cmd nu xonsh elvish";

/// Names, the flags that carry code, those that name other code to run, and other valued flags.
const INTERPRETERS: &[(&str, &str, &str, &str)] = &[
    ("python pypy", "c", "m", "c m W X"),
    ("node nodejs bun deno tsx", "e p eval print", "", "e p eval print r require input-type"),
    ("perl", "e E", "", "e E i? M? m? I? F?"),
    ("ruby", "e", "", "e r I i?"),
    ("php", "r", "f", "r f d"),
    ("lua osascript rscript", "e", "", "e"),
];

impl Shell<'_> {
    /// Follows one program, and returns what it prints.
    pub(crate) fn run(&mut self, argv: &[Arg], stdin: &Arg) -> Arg {
        let Some(first) = argv.first() else { return Arg::default() };
        let size: usize = argv.iter().map(|arg| arg.text.len() + STEP).sum();
        self.deeper(PROGRAM + size + 2 * stdin.text.len(), |shell| {
            let program = first.program();
            let command =
                Command { program: &program, args: &argv[1..], stdin, scope: &shell.scope };
            let event = if shell.implied { Event::Implied(&command) } else { Event::Run(&command) };
            (shell.observer)(event, argv);
            if first.text.starts_with(UNKNOWN) && first.text.len() == 1 {
                shell.note_unseen(first);
                // It may be empty or a wrapper, as `$SUDO` is.
                let next = argv.iter().position(Arg::is_known).unwrap_or(argv.len());
                let is_program = |arg: &Arg| !arg.text.contains('/') || arg.text.contains("bin/");
                return match argv.get(next).is_some_and(is_program) {
                    true => shell.run(&argv[next..], stdin),
                    false => Arg::unknown(),
                };
            } else if first.text.contains('/') {
                let script = shell.contents(first, stdin);
                let interpreter = script.text.lines().next().filter(|line| line.starts_with("#!"));
                if interpreter
                    .is_none_or(|line| line.split(['/', ' ']).any(|word| among(word, SHELLS)))
                {
                    shell.isolated(|shell| {
                        shell.with_arguments(&argv[1..], |shell| shell.script_file(first, stdin))
                    });
                }
            }
            shell.start(&program, argv, stdin)
        })
    }

    fn start(&mut self, program: &str, argv: &[Arg], stdin: &Arg) -> Arg {
        if let Some(output) = self.environment(program, argv) {
            return output;
        }
        if let Some(output) =
            self.builtin(program, argv, stdin).or_else(|| self.wrapper(program, argv, stdin))
        {
            return output;
        }
        match program {
            "find" | "gfind" => return self.find(argv),
            "fd" | "fdfind" => return self.fd(argv),
            _ if let Some(subcommand) = program.strip_prefix("git-") => {
                return self
                    .run(&[&[Arg::new("git"), Arg::new(subcommand)], &argv[1..]].concat(), stdin);
            }
            "git" => self.isolated(|shell| shell.git(argv, stdin)),
            // The other machine's paths mean nothing here, but unseen code is unseen there too.
            "ssh" if argv.iter().any(|arg| arg.text.split(' ').any(|word| among(word, SHELLS))) => {
                self.note_unseen(stdin)
            }
            "su" => _ = self.isolated(|shell| shell.script(stdin, &Arg::unknown())),
            _ if among(program, SHELLS) => {
                return self.isolated(|shell| shell.inner_shell(&argv[1..], stdin));
            }
            _ if among(program, OTHER_SHELLS) => self.other_shell(&argv[1..], stdin),
            _ => self.interpreter(program, argv, stdin),
        }
        self.implied_by(program, &argv[1..], stdin);
        let withheld = self.reads(program, argv);
        self.changes(program, argv, stdin);
        self.filtered(program, argv, withheld.as_ref().unwrap_or(stdin))
            .unwrap_or_else(|| self.output(program, argv, stdin))
    }

    /// Code in a file passes as any script does. Other code cannot be read, but is followed as if
    /// it were bash, since `git push -f` means the same in every shell.
    fn other_shell(&mut self, args: &[Arg], stdin: &Arg) {
        let carries_code = |arg: &Arg| {
            let flag = arg.text.to_ascii_lowercase();
            let shortens = |name: &str| flag.len() > 1 && name.starts_with(&flag);
            shortens("-command")
                || shortens("-encodedcommand")
                || among(&flag, "--command --commands -ec -cwa /c /k")
        };
        let names_file =
            |arg: &Arg| [".ps1", ".nu", ".xsh", ".elv"].iter().any(|end| arg.text.ends_with(end));
        let code = match args.iter().position(|arg| carries_code(arg) || names_file(arg)) {
            Some(at) if names_file(&args[at]) => return,
            Some(at) => Arg::join(&args[at + 1..], " "),
            None if stdin.text == "\0" && stdin.source.is_none() && stdin.printer.is_none() => {
                Arg::join(args.iter().filter(|arg| arg.text.contains(' ')), " ")
            }
            None => self.copy(stdin),
        };
        if !code.text.is_empty() && !self.implied {
            self.note(Some(Undecidable::OtherShell));
            self.isolated(|shell| shell.script(&code, &Arg::unknown()));
        }
    }

    fn inner_shell(&mut self, mut args: &[Arg], stdin: &Arg) -> Arg {
        let mut letters = String::new();
        while let Some(flag) =
            args.first().map(|arg| arg.text.as_str()).filter(|f| f.starts_with(['-', '+']))
        {
            let short = !flag.starts_with("--");
            let valued = short && flag.ends_with(['o', 'O']) || among(flag, "--rcfile --init-file");
            args = args.get(1 + usize::from(valued)..).unwrap_or_default();
            match flag {
                "-" | "--" => break,
                "--version" | "--help" => return Arg::unknown(),
                "--command" => letters.push('c'),
                _ if short && flag.starts_with('-') => letters.push_str(flag),
                _ => {}
            }
        }
        match args.split_first() {
            _ if letters.contains('n') => Arg::default(),
            Some((script, rest)) if letters.contains('c') => {
                self.scope.set("0", rest.get(..1).unwrap_or_default());
                self.scope.set("@", rest.get(1..).unwrap_or_default());
                self.script(script, stdin)
            }
            Some((file, rest)) if !letters.contains('s') => {
                self.scope.set("@", rest);
                self.script_file(file, stdin)
            }
            _ => {
                self.scope.set("@", args);
                self.script(stdin, &Arg::unknown())
            }
        }
    }

    /// Only a script that this same command has written or downloaded can be followed.
    pub(super) fn script_file(&mut self, file: &Arg, stdin: &Arg) -> Arg {
        let script = self.contents(file, stdin);
        self.script(&script, stdin)
    }

    fn interpreter(&mut self, program: &str, argv: &[Arg], stdin: &Arg) {
        let name = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let Some((_, inline, other, valued)) = INTERPRETERS.iter().find(|row| among(name, row.0))
        else {
            return;
        };
        let (flags, rest) = Flags::leading(&argv[1..], valued);
        match flags.value("m").filter(|_| name.starts_with("py")) {
            Some(module) => {
                let at = argv.iter().position(|arg| arg.text.ends_with(&module.text)).unwrap_or(0);
                self.imply(&[std::slice::from_ref(module), &argv[at + 1..]].concat(), stdin);
            }
            None if !flags.has(inline) => self.imply(rest, stdin),
            None => {}
        }
        let file = rest
            .iter()
            .find(|arg| arg.text != "run" && (arg.text == "-" || !arg.text.starts_with('-')));
        let code = match file {
            _ if flags.has(inline) => Arg::join(flags.values(inline), "\n"),
            Some(file) if flags.value("m").is_some_and(|module| module.text == "json.tool") => {
                return self.touch(file, &Use::Read, argv);
            }
            _ if flags.has(other) || flags.has("version") => return,
            Some(file)
                if name == "deno" && file.text.starts_with("http") && file.text.contains("://") =>
            {
                return (self.observer)(Event::UnseenCode, argv);
            }
            Some(file) if flags.separator.is_none() || name != "php" => self.contents(file, stdin),
            _ => self.copy(stdin),
        };
        self.note_unseen(&code);
        if ["exec(sys.stdin", "eval(sys.stdin"].iter().any(|call| code.text.contains(call)) {
            self.note_unseen(stdin);
        }
        for call in inline::calls(&code.text) {
            match call {
                Call::Shell(script) => {
                    _ = self.isolated(|shell| shell.script(&Arg::new(script), stdin))
                }
                Call::Argv(words) => {
                    let words = words.into_iter().take_while(|_| self.spend(VALUE));
                    let words: Vec<Arg> = words.map(Arg::new).collect();
                    self.isolated(|shell| shell.run(&words, stdin));
                }
                Call::File(path, how) => self.touch(&self.site.path_arg(path), &how, argv),
            }
        }
    }
}
