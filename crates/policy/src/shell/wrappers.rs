//! Programs whose job is to start another one.

use super::Shell;
use super::implied::PACKAGES;
use crate::arg::{Arg, Flags, UNKNOWN, among};
use crate::event::Use;
use crate::limits::VALUE;

/// Names, the flags that take a value, and how many operands stand before the command.
const WRAPPERS: &[(&str, &str, usize)] = &[
    ("env", "u unset C chdir S split-string a argv0 P", 0),
    ("sudo doas run0 pkexec", "u user g group h host p prompt C D chdir R r role t type T U", 0),
    ("command builtin nohup setsid busybox toybox noglob unbuffer chronic caffeinate", "", 0),
    ("fakeroot eatmydata torsocks proxychains proxychains4 ssh-agent valgrind rtk", "", 0),
    ("exec", "a", 0),
    ("time", "f format o output", 0),
    ("nice", "n adjustment", 0),
    ("ionice", "c class n classdata", 0),
    ("stdbuf", "i o e input output error", 0),
    ("timeout gtimeout", "k kill-after s signal", 1),
    ("taskset chrt", "", 1),
    ("flock", "w timeout E", 1),
    ("strace ltrace", "e o p s u E P", 0),
    ("unshare", "map-user map-group w wd S G", 0),
    ("xvfb-run", "n s e f server-args", 0),
    ("systemd-run", "u unit p property E setenv", 0),
    ("screen", "S c e h p s T", 0),
    ("sshpass", "p f d", 0),
    ("npx bunx pnpx uvx", "p package from with c call", 0),
    ("cross-env dotenv", "e", 0),
];

/// Tools that start a command after one of these subcommands.
const RUNNERS: &[(&str, &str, usize)] = &[
    ("uv poetry pipenv pdm hatch pixi rye pipx conda mamba micromamba", "run", 0),
    ("npm pnpm yarn bun bundle composer asdf rbenv pyenv", "exec dlx x", 0),
    ("direnv", "exec", 1),
    ("rustup", "run", 1),
];

impl Shell<'_> {
    pub(super) fn wrapper(&mut self, program: &str, argv: &[Arg], stdin: &Arg) -> Option<Arg> {
        let args = &argv[1..];
        let (flags, rest, skip) = match WRAPPERS.iter().find(|(names, ..)| among(program, names)) {
            Some((_, valued, skip)) => {
                let (flags, rest) = Flags::leading(args, valued);
                (flags, rest, *skip)
            }
            None => {
                let Some((_, verbs, skip)) = RUNNERS.iter().find(|row| among(program, row.0))
                else {
                    return self.other_launcher(program, args, stdin);
                };
                let words = Flags::leading(args, PACKAGES).1;
                let tool = program == "uv" && words.first()?.text == "tool";
                let (verb, args) = words[usize::from(tool)..].split_first()?;
                if !among(&verb.text, verbs) {
                    return None;
                }
                let valued = "n name p python with from project package extra group env-file";
                let (flags, rest) = Flags::leading(args, valued);
                (flags, rest, *skip)
            }
        };
        let mut rest = rest.get(skip..).unwrap_or_default();
        if program == "command" && flags.has("v V") {
            return Some(Arg::new(format!("{UNKNOWN}/bin/{}", rest.first()?.text)));
        }
        if program == "sudo" && flags.has("e edit") {
            rest.iter().for_each(|file| self.touch(file, &Use::overwrite(), argv));
            return Some(Arg::default());
        }
        let mark = self.scope.mark();
        if let Some(folder) = flags.value(if program == "env" { "C chdir" } else { "D chdir" }) {
            self.change_folder(&folder.text);
        }
        while rest.first().is_some_and(|arg| among(&arg.text, "- --") || self.set_variable(arg)) {
            rest = &rest[1..];
        }
        let output = match (program, rest) {
            ("env", _) if let Some(line) = flags.value("S split-string") => {
                let script = line.with(format!("env {} \"$@\"", line.text));
                self.with_arguments(rest, |shell| shell.script(&script, stdin))
            }
            ("npx", _) if let Some(script) = flags.value("c call") => self.script(script, stdin),
            ("flock", [flag, script, ..]) if among(&flag.text, "-c --command") => {
                self.script(script, stdin)
            }
            ("sudo" | "doas", []) if flags.has("s i shell login") => {
                self.script(stdin, &Arg::unknown())
            }
            // A runner takes a package with its version.
            (_, [package, rest @ ..])
                if let Some((name, _)) = package
                    .text
                    .rsplit_once('@')
                    .filter(|(name, version)| !name.is_empty() && !version.contains('/')) =>
            {
                self.spend(rest.len() * VALUE);
                self.run(&[&[package.with(name)], rest].concat(), stdin)
            }
            _ => self.run(rest, stdin),
        };
        if !among(program, "command builtin") {
            self.scope.restore(mark);
        }
        Some(output)
    }

    fn other_launcher(&mut self, program: &str, args: &[Arg], stdin: &Arg) -> Option<Arg> {
        let script = match program {
            "xargs" | "parallel" => {
                return Some(self.isolated(|shell| shell.xargs(program, args, stdin)));
            }
            "mise" | "op" | "doppler" | "nix" | "aws-vault" => {
                let start = args.iter().position(|arg| among(&arg.text, "-- -c --command"))?;
                return Some(self.isolated(|shell| shell.run(&args[start + 1..], stdin)));
            }
            "tmux" => {
                let starts = "new new-session neww new-window splitw split-window run run-shell";
                let (verb, args) = Flags::leading(args, "L S f").1.split_first()?;
                let command = Flags::leading(args, "c e F l n s t x y").1;
                match among(&verb.text, starts).then_some(command)? {
                    [script] => script.clone(),
                    argv => return Some(self.isolated(|shell| shell.run(argv, stdin))),
                }
            }
            "watch" => Arg::join(Flags::leading(args, "n interval").1, " "),
            "su" | "runuser" | "script" | "sg" => {
                Flags::read(args, "c command s u g").value("c command")?.clone()
            }
            "nix-shell" => Flags::read(args, "run command").value("run command")?.clone(),
            _ => return None,
        };
        Some(self.isolated(|shell| shell.script(&script, stdin)))
    }

    fn xargs(&mut self, program: &str, args: &[Arg], stdin: &Arg) -> Arg {
        let valued =
            "a d E I J L n P s j jobs arg-file delimiter max-args max-procs max-chars i? l? e?";
        let (flags, mut command) = Flags::leading(args, valued);
        let parallel = program == "parallel";
        let mut input = match flags.value("a arg-file") {
            Some(file) => self.contents(file, stdin),
            None => self.copy(stdin),
        };
        if let Some(at) = command.iter().position(|arg| parallel && arg.text == ":::") {
            (command, input) = (&command[..at], Arg::join(&command[at + 1..], "\n"));
        }
        let slot = flags.value("I J i replace").map(|slot| slot.text.as_str());
        let slot = slot.or((flags.has("i replace")
            || parallel && command.iter().any(|arg| arg.text.contains("{}")))
        .then_some("{}"));
        let by_line = slot.is_some() || parallel || flags.has("0 null d delimiter");
        let items = input.text.split(|c: char| c == '\n' || !by_line && c.is_whitespace());
        let items = items.filter(|item| !item.is_empty()).take_while(|_| self.spend(2 * VALUE));
        let mut items: Vec<Arg> = items.map(|item| input.with(item)).collect();
        if command.is_empty() && !parallel {
            return Arg::join(&items, " ");
        }
        if items.is_empty() {
            items.push(Arg::unknown());
        }
        if slot.is_none() && !parallel {
            return self.run(&[command, &items].concat(), &Arg::unknown());
        }
        let mut output = Arg::default();
        for item in &items {
            let Some(mut argv) = self.fill(command, slot.unwrap_or("{}"), item) else { break };
            argv.extend(slot.is_none().then(|| item.clone()));
            output.append(&match parallel {
                true => self.script(&Arg::join(&argv, " "), &Arg::unknown()),
                false => self.run(&argv, &Arg::unknown()),
            });
        }
        output
    }

    /// `command` with `item` in the place of each `slot`.
    pub(super) fn fill(&mut self, command: &[Arg], slot: &str, item: &Arg) -> Option<Vec<Arg>> {
        let fill = |arg: &Arg| {
            let count = arg.text.matches(slot).count();
            let filled = || {
                if count == 0 { arg.clone() } else { item.with(arg.text.replace(slot, &item.text)) }
            };
            self.spend(VALUE + arg.text.len() + count * item.text.len()).then(filled)
        };
        command.iter().map(fill).collect()
    }
}
