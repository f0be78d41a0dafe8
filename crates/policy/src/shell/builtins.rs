//! Commands that change the shell itself: folders, variables, aliases and functions.

use super::Shell;
use crate::arg::{Arg, Flags, UNKNOWN, UNSET_FOLDER};
use crate::event::Use;
use crate::limits::VALUE;
use crate::rules::secrets::is_env_file;
use crate::{site, syntax};

impl Shell<'_> {
    /// Runs a command whose name may be an alias or a function.
    pub(super) fn call(&mut self, argv: &[Arg], stdin: &Arg) -> Arg {
        let Some((name, args)) = argv.split_first() else { return Arg::default() };
        // Each is taken out while it runs, which ends recursion.
        if let Some(alias) = self.aliases.remove(&name.text) {
            self.with_arguments(args, |shell| {
                shell.script(&alias.with(format!("{} \"$@\"", alias.text)), stdin)
            });
            self.aliases.insert(name.text.clone(), alias);
        }
        let Some(body) = self.functions.remove(&name.text) else { return self.run(argv, stdin) };
        let output =
            self.with_arguments(args, |shell| shell.deeper(0, |shell| shell.node(&body, stdin)));
        self.functions.insert(name.text.clone(), body);
        // Its definition may have stood in a branch or a subshell, leaving the program to run.
        self.run(argv, stdin);
        output
    }

    pub(super) fn with_arguments(
        &mut self,
        args: &[Arg],
        step: impl FnOnce(&mut Self) -> Arg,
    ) -> Arg {
        if !self.spend(args.len() * VALUE) {
            return Arg::unknown();
        }
        let outer = self.scope.all("@").cloned();
        self.scope.set("@", args);
        let output = step(self);
        self.scope.set("@", outer.unwrap_or_else(|| [Arg::unknown()].into()));
        output
    }

    pub(super) fn builtin(&mut self, program: &str, argv: &[Arg], stdin: &Arg) -> Option<Arg> {
        let args = &argv[1..];
        match program {
            "cd" | "pushd" => {
                let from = self.scope.cwd().to_owned();
                let to = match Flags::read(args, "").operands.first() {
                    Some(to) if to.unset && to.text.trim_end_matches('/') == "\0" => {
                        Some(UNSET_FOLDER.into())
                    }
                    Some(to) if to.text != "-" => Some(to.text.clone()),
                    back => self
                        .lookup(if back.is_some() { "OLDPWD" } else { "HOME" })
                        .map(|all| Arg::join(&all, "").text),
                };
                self.spend(4 * VALUE + 2 * from.len());
                self.change_folder(&to.unwrap_or(UNKNOWN.into()));
                self.pushed_folders.extend((program == "pushd").then(|| from.clone()));
                self.scope.set("OLDPWD", [Arg::new(from)]);
            }
            "popd" => {
                let folder = self.pushed_folders.pop();
                self.scope.enter(folder.unwrap_or(UNKNOWN.into()));
            }
            "export" | "declare" | "typeset" | "local" | "readonly" => {
                for arg in args {
                    self.set_variable(arg);
                }
            }
            "unset" => {
                for name in args.iter().filter(|arg| syntax::is_name(&arg.text)) {
                    self.set_variable(&Arg::new(format!("{}=", name.text)));
                }
            }
            "set" if args.first().is_some_and(|arg| arg.text == "--") => {
                self.spend(args.len() * VALUE);
                self.scope.set("@", &args[1..])
            }
            "set" => self.secrets.traced |= Flags::read(args, "o").has("x v"),
            "shift" => {
                let rest = self.lookup("@").unwrap_or_default().into_iter().skip(1);
                self.scope.set("@", rest.collect::<Vec<_>>());
            }
            "read" | "mapfile" | "readarray" => {
                // The loop around it is followed once, with the first line.
                let line = stdin.with(stdin.text.lines().next().unwrap_or_default());
                let names =
                    Flags::read(args, if program == "read" { "d n N p t u" } else { "d n" })
                        .operands;
                for name in names.iter().filter(|name| syntax::is_name(&name.text)) {
                    let value =
                        if names.len() == 1 { self.copy(&line) } else { stdin.with(UNKNOWN) };
                    self.spend(3 * VALUE);
                    self.scope.set(&name.text, [value]);
                }
                self.spend(line.text.len());
            }
            "alias" => {
                for (name, value) in args.iter().filter_map(|arg| arg.text.split_once('=')) {
                    self.isolated(|shell| shell.script(&Arg::new(value), stdin));
                    self.aliases.insert(name.into(), Arg::new(value));
                }
            }
            "eval" => {
                let code = Arg::join(args.iter().skip_while(|arg| arg.text == "--"), " ");
                self.load(&code);
                return Some(self.script(&code, stdin));
            }
            "trap" => {
                let handler = *Flags::read(args, "").operands.first()?;
                self.isolated(|shell| shell.script(handler, stdin));
            }
            "source" | "." => {
                let file = args.first()?;
                let text = if is_env_file(&file.text) {
                    self.withhold(&args[..1], argv)
                } else {
                    self.touch(file, &Use::Read, argv);
                    self.contents(file, stdin)
                };
                self.load(&text);
                return Some(self.script_file(file, stdin));
            }
            "true" | ":" | "false" | "exit" | "test" | "[" | "mkdir" => {}
            _ => return None,
        }
        Some(Arg::default())
    }

    pub(super) fn change_folder(&mut self, to: &str) {
        self.scope.enter(site::join(self.scope.cwd(), to));
    }

    /// Whether `arg` is an assignment or the text of a `.env` file, which then takes effect.
    pub(super) fn set_variable(&mut self, arg: &Arg) -> bool {
        let pair = arg.text.split_once('=').filter(|(name, _)| syntax::is_name(name));
        let Some((name, value)) = pair else { return self.load(arg) };
        if self.spend(3 * VALUE) {
            let value = self.stored(arg.with(value));
            self.scope.set(name, [value]);
        }
        true
    }
}
