//! The commands that git itself starts, and the files that it uses.

use super::Shell;
use crate::arg::{Arg, Flags, among};
use crate::effects::git::Git;
use crate::event::{Command, Use};

impl Shell<'_> {
    pub(super) fn git(&mut self, argv: &[Arg], stdin: &Arg) {
        let command = Command { program: "git", args: &argv[1..], stdin, scope: &self.scope };
        let Some(git) = Git::read(&command) else { return };
        let flags = git.flags();
        let as_script = |alias: &str| match alias.strip_prefix('!') {
            Some(script) => format!("{script} \"$@\""),
            None => format!("git {alias} \"$@\""),
        };
        let used = format!("alias.{}", git.subcommand);
        let mut scripts: Vec<(String, &[Arg])> = Vec::new();
        scripts.extend(
            git.config
                .iter()
                .rfind(|(key, _)| *key == used)
                .map(|(_, alias)| (as_script(alias), git.args)),
        );
        if let Some((key, alias)) = git.config_change()
            && key.starts_with("alias.")
        {
            scripts.push((as_script(&alias), &[]));
        }
        match (git.subcommand, Flags::leading(git.args, "").1) {
            ("rebase", _) => {
                scripts.extend(flags.values("x exec").map(|script| (script.text.clone(), &[][..])))
            }
            ("submodule" | "bisect", [verb, rest @ ..]) if among(&verb.text, "foreach run") => {
                match Flags::leading(rest, "").1 {
                    [script] => scripts.push((script.text.clone(), &[])),
                    words => scripts.push(("\"$@\"".into(), words)),
                }
            }
            _ => {}
        }
        self.scope.enter(git.cwd.clone());
        for (script, args) in scripts {
            self.with_arguments(args, |shell| shell.script(&Arg::new(script), stdin));
        }
        self.git_files(&git, argv, stdin);
    }

    fn git_files(&mut self, git: &Git, argv: &[Arg], stdin: &Arg) {
        let flags = git.flags();
        if flags.has("cached check stat n dry-run") {
            return;
        }
        match git.subcommand {
            "mv" => self.transfer("mv", git.args, argv, stdin),
            // Git keeps what it tracks, so only what the files meant to the guard is at stake.
            "rm" => flags.operands.iter().for_each(|file| self.touch(file, &Use::Move, argv)),
            "apply" | "am" => {
                let text =
                    self.contents(flags.operands.first().copied().unwrap_or(&Arg::new("-")), stdin);
                self.apply_patch(&text, &flags, argv);
            }
            "stash" if flags.operand(0) == "push" || flags.separator == Some(0) => {
                flags.operands.iter().for_each(|file| self.touch(file, &Use::Move, argv));
            }
            "diff" if flags.has("no-index") => {
                flags.operands.iter().for_each(|file| self.touch(file, &Use::Read, argv));
            }
            "show" | "cat-file" => {
                for (_, path) in
                    flags.operands.iter().filter_map(|object| object.text.split_once(':'))
                {
                    self.touch(&Arg::new(path), &Use::Read, argv);
                }
            }
            "checkout" | "restore" => {
                let older = git.subcommand == "checkout"
                    && flags.operands.len() > 1
                    && flags.separator != Some(0)
                    && !flags.has("b B");
                let files = flags
                    .operands
                    .iter()
                    .skip(older.into())
                    .filter(|_| older || flags.has("s source"));
                files.for_each(|file| {
                    self.touch(
                        file,
                        &Use::Edit { old: String::new(), new: String::new(), exact: false },
                        argv,
                    )
                });
            }
            _ => {}
        }
    }
}
