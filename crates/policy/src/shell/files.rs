//! Programs that write, move and remove files.

use super::find::ANY_DEPTH;
use super::{Shell, readers};
use crate::arg::{Arg, Flags, UNSAVED, among};
use crate::effects::patch;
use crate::event::Use;
use crate::rules::secrets::is_secret;
use crate::{clis, site};

impl Shell<'_> {
    pub(super) fn changes(&mut self, program: &str, argv: &[Arg], stdin: &Arg) {
        let args = &argv[1..];
        let valued = match program {
            "sed" | "gsed" => readers::SED,
            "awk" | "gawk" => readers::AWK,
            "perl" | "ruby" => "e E i? M? I?",
            "truncate" | "shred" => "s size n iterations",
            "sort" => "o output k t",
            "patch" => "i input p d o",
            "tar" => "f file C directory",
            "unzip" => "d",
            "touch" => "r reference d date t",
            _ => "",
        };
        let flags = Flags::read(args, valued);
        let mut files = flags.operands.as_slice();
        let how = match program {
            "rm" | "grm" | "unlink" | "rimraf" | "trash" | "trash-put" => {
                let whole = flags.has("r R recursive") || !among(program, "rm grm unlink");
                for file in files {
                    self.touch(
                        file,
                        &Use::Remove { recursive: whole || file.text.contains(ANY_DEPTH) },
                        argv,
                    );
                }
                return;
            }
            "cp" | "mv" | "install" | "ln" | "rsync" | "scp" => {
                return self.transfer(program, args, argv, stdin);
            }
            "tee" | "sponge" if flags.has("a append") => Use::Append(self.copy(stdin)),
            "tee" | "sponge" => Use::Write(self.copy(stdin)),
            "touch" => Use::Append(Arg::default()),
            "truncate" | "shred" => Use::Write(Arg::default()),
            "ed" | "ex" | "vi" | "vim" | "nvim" | "nano" | "emacs" | "sudoedit" => Use::overwrite(),
            "chmod" if grants_only(flags.operand(0)) => return,
            "chmod" | "chown" | "chgrp" | "chattr" | "setfacl" => Use::Restrict,
            "sed" | "gsed" | "perl" | "ruby" | "awk" | "gawk" | "yq"
                if flags.has("i in-place inplace") =>
            {
                let script = match flags.has("e expression") {
                    true => Arg::join(flags.values("e expression"), "\n"),
                    // BSD's `-i` takes the backup suffix as a word, and yq may start with a verb.
                    false => {
                        let skip = files
                            .iter()
                            .take_while(|arg| arg.text.is_empty() || among(&arg.text, "e eval"))
                            .count();
                        files = &files[skip..];
                        files.split_off_first().map(|script| (*script).clone()).unwrap_or_default()
                    }
                };
                substitution(&script.text)
            }
            "dd" => return self.dd(argv, stdin),
            "sort" | "tar" | "unzip" => {
                if let Some(file) = output_of(program, &flags) {
                    self.touch(file, &Use::overwrite(), argv);
                }
                return;
            }
            "apply_patch" | "applypatch" => {
                return self.patch_from(args.first().unwrap_or(stdin), argv);
            }
            "patch" if !flags.has("dry-run") => {
                let text = self.contents(flags.value("i input").unwrap_or(&Arg::new("-")), stdin);
                self.apply_patch(&text, &flags, argv);
                files = files.get(..1).unwrap_or_default();
                Use::overwrite()
            }
            _ => return,
        };
        for file in files {
            self.touch(file, &how, argv);
        }
    }

    /// The patch of what is not committed, applied in reverse, deletes that work unless it was saved.
    pub(super) fn apply_patch(&mut self, text: &Arg, flags: &Flags, by: &[Arg]) {
        let saved = || self.written.values().any(|file| file.text.starts_with(UNSAVED));
        if flags.has("R reverse") && text.text.starts_with(UNSAVED) && !saved() {
            self.touch(&Arg::new(UNSAVED), &Use::Remove { recursive: false }, by);
        }
        self.patch_from(text, by);
    }

    pub(crate) fn patch_from(&mut self, text: &Arg, by: &[Arg]) {
        if self.spend(text.text.len()) {
            for (path, how) in patch::changes(&text.text) {
                self.touch(&self.site.path_arg(&path), &how, by);
            }
        }
    }

    fn dd(&mut self, argv: &[Arg], stdin: &Arg) {
        let operand =
            |key: &str| argv.iter().find_map(|arg| Some(arg.with(arg.text.strip_prefix(key)?)));
        let from = operand("if=").unwrap_or(Arg::new("-"));
        self.touch(&from, &Use::Read, argv);
        if let Some(to) = operand("of=") {
            let text = self.contents(&from, stdin);
            self.touch(&to, &Use::Write(text), argv);
        }
    }

    pub(super) fn transfer(&mut self, program: &str, args: &[Arg], by: &[Arg], stdin: &Arg) {
        let flags = Flags::read(
            args,
            match program {
                "rsync" => "e rsh exclude include filter f exclude-from files-from",
                "scp" => "i P o F J",
                "install" => "t target-directory m mode o owner g group",
                _ => "t target-directory S suffix",
            },
        );
        let local = !among(program, "rsync scp");
        let mut sources = flags.operands.as_slice();
        let folder = flags.value("t target-directory").filter(|_| local);
        let here = Arg::new("./");
        let target = match folder {
            _ if program == "rsync" && flags.has("n dry-run") => return,
            None if program == "ln" && sources.len() == 1 => Some(&here),
            None => sources.split_off_last().copied(),
            folder => folder,
        };
        let Some(target) = target else { return };
        let remote = |file: &Arg| {
            !local && file.text.split('/').next().is_some_and(|host| host.contains(':'))
        };
        if program == "rsync"
            && args.iter().any(|arg| arg.text.starts_with("--del"))
            && !remote(target)
        {
            // Without a slash after the source, only the copy of that folder is pruned.
            let inside = sources
                .first()
                .filter(|from| !from.text.ends_with(['/', '.']))
                .map_or("", |from| site::name(&from.text));
            self.touch(
                &target.with(format!("{}/{inside}", target.text)),
                &Use::Remove { recursive: true },
                by,
            );
        }
        let into_folder = folder.is_some()
            || sources.len() > 1
            || target.text.ends_with(['/', '.'])
            || self.site.metadata(&site::join(self.scope.cwd(), &target.text)).map_or(
                among(site::name(&target.text), "hooks workflows bin")
                    || clis::is_folder(site::name(&target.text)),
                |found| found.is_dir(),
            );
        for source in sources {
            if !self.spend(target.text.len()) {
                return;
            }
            let to = match into_folder && !flags.has("T no-target-directory") {
                true => source.with(format!("{}/{}", target.text, site::name(&source.text))),
                false => target.clone(),
            };
            let text = self.carried(source, &to, stdin);
            // A backup beside a secret stays as guarded as the secret.
            let stays_secret = !remote(target)
                && !target.text.starts_with('/')
                && is_secret(&site::join(self.scope.cwd(), &to.text));
            match program {
                "mv" if target.text == "/dev/null" => {
                    self.touch(source, &Use::Remove { recursive: true }, by)
                }
                "mv" => self.touch(source, &Use::Move, by),
                _ if program == "ln" || stays_secret || remote(source) => {}
                _ => self.touch(source, &Use::Read, by),
            }
            if !remote(target) {
                self.touch(&to, &Use::Write(text), by);
            }
        }
    }

    /// The text that a copy carries. Only for a configuration file is the disk asked.
    fn carried(&mut self, from: &Arg, to: &Arg, stdin: &Arg) -> Arg {
        let path = site::join(self.scope.cwd(), &from.text);
        let is_config =
            [".json", ".toml", ".yml", ".yaml"].iter().any(|end| to.text.ends_with(end));
        if from.text.ends_with("bin/true") {
            return Arg::new("true");
        }
        // Renaming a workflow adds no action.
        if !is_config || self.written.contains_key(&path) || site::under(&path, ".github/workflows")
        {
            return self.contents(from, stdin);
        }
        self.site
            .text(&path)
            .filter(|text| !text.is_empty())
            .map_or_else(|| self.contents(from, stdin), Arg::new)
    }
}

/// The file or folder that a sorter or an archiver is told to write.
fn output_of<'a>(program: &str, flags: &'a Flags) -> Option<&'a Arg> {
    // The first word of `tar` needs no dash.
    let mode = |names: &str| {
        flags.has(names) || !flags.has("f file") && flags.operand(0).starts_with(&names[..1])
    };
    match program {
        "sort" => flags.value("o output"),
        "unzip" => flags.value("d"),
        _ if mode("c create") => flags
            .value("f file")
            .or(flags.operands.get(1).copied())
            .filter(|_| flags.has("f file") || flags.operand(0).contains('f')),
        _ => flags.value("C directory").filter(|_| mode("x extract")),
    }
}

/// Whether a mode leaves the owner able to read and run the file.
fn grants_only(mode: &str) -> bool {
    let octal = u32::from_str_radix(mode, 8).ok();
    octal.map_or(mode.contains('+') && !mode.contains(['-', '=']), |bits| bits & 0o500 == 0o500)
}

/// What an in-place script takes out and puts in, as far as `s/old/new/` and `a text` tell.
fn substitution(script: &str) -> Use {
    let (mut old, mut new) = (String::new(), String::new());
    for command in script.split(['\n', ';']).map(|command| command.trim().replace("\\/", "\u{1}")) {
        let delimiter = command
            .strip_prefix('s')
            .and_then(|rest| rest.chars().next())
            .filter(char::is_ascii_punctuation);
        let mut parts =
            delimiter.into_iter().flat_map(|delimiter| command.split(delimiter).skip(1));
        let (from, to) = match (parts.next(), parts.next()) {
            (Some(from), Some(to)) => (from, to),
            _ if command.ends_with("/d") => (command.as_str(), ""),
            _ => ("", command.rfind("uses:").map_or(command.as_str(), |at| &command[at..])),
        };
        for (all, text) in [(&mut old, from), (&mut new, to)] {
            all.push_str(&text.replace('\u{1}', "/").replace("\\n", "\n"));
            all.push('\n');
        }
    }
    Use::Edit { old, new, exact: false }
}
