//! `find`: which files it may select, and what it does to them.

use super::Shell;
use crate::arg::{Arg, Flags, UNKNOWN, among};
use crate::event::Use;

/// Stands in a path for folders of any depth.
pub(super) const ANY_DEPTH: &str = "/\0/";

/// The work of judging one name below one folder, which far outweighs reading their few bytes.
/// It is charged before any is judged, so a command with too many is turned away at once.
const SELECTION_COST: usize = 512;

const NARROWING: &str = "-path -ipath -wholename -regex -iregex -lname -empty -size -mtime -mmin -atime \
    -amin -ctime -cmin -newer -newermt -user -group -perm -inum -links -samefile -xtype";

impl Shell<'_> {
    /// `fd PATTERN FOLDER… -x COMMAND` is followed as the `find` that it resembles.
    pub(super) fn fd(&mut self, argv: &[Arg]) -> Arg {
        let exec = argv.iter().position(|arg| among(&arg.text, "-x -X --exec --exec-batch"));
        let (search, command) = argv.split_at(exec.unwrap_or(argv.len()));
        let operands = Flags::read(search, "t type e extension E exclude d max-depth").operands;
        let mut find = vec![Arg::new("find")];
        find.extend(operands.into_iter().skip(2).cloned());
        find.extend(["-name", "\0"].map(Arg::new));
        if let Some((_, command)) = command.split_first() {
            find.extend([&[Arg::new("-exec")], command, &[Arg::new("{}")]].concat());
        }
        self.find(&find)
    }

    pub(super) fn find(&mut self, argv: &[Arg]) -> Arg {
        let args = &argv[1..];
        let args = &args
            [args.iter().take_while(|arg| among(&arg.text, "-H -L -P -E -x -O2 -O3 --")).count()..];
        let is_start = |arg: &&Arg| !arg.text.starts_with(['-', '(', '!']);
        let (starts, mut rest) = args.split_at(args.iter().take_while(is_start).count());
        let (mut names, mut commands) = (Vec::new(), Vec::new());
        let (mut narrowed, mut negated, mut deletes, mut folders_only) =
            (false, false, false, false);
        while let Some(word) = rest.split_off_first() {
            let next = |at: usize| rest.get(at).map_or("", |arg| arg.text.as_str());
            // `-name .git -prune -o …` leaves out what it names.
            let pruned = next(1) == "-prune" && among(next(2), "-o -or");
            let selects = !negated && !pruned;
            match word.text.as_str() {
                "-name" | "-iname" if selects => names.push(next(0)),
                "-type" if next(0) == "d" => folders_only = true,
                "-type" => narrowed |= next(0) != "f",
                "-delete" => deletes = true,
                "-exec" | "-execdir" | "-ok" | "-okdir" => {
                    let end =
                        rest.iter().position(|arg| among(&arg.text, "; +")).unwrap_or(rest.len());
                    commands.push(&rest[..end]);
                    rest = &rest[end..];
                }
                test => narrowed |= selects && among(test, NARROWING),
            }
            negated = among(&word.text, "! -not");
        }
        if names.is_empty() {
            // `-delete` removes no folder that holds a file.
            names.push(if narrowed || folders_only && deletes { "\0" } else { "*" });
        }
        let here = [Arg::new(".")];
        let mut found = Vec::new();
        for start in if starts.is_empty() { &here } else { starts } {
            for name in &names {
                if !self.spend(SELECTION_COST + 2 * (start.text.len() + name.len())) {
                    return Arg::unknown();
                }
                let name =
                    if narrowed && among(name, "* .*") { &UNKNOWN.to_string() } else { *name };
                let paths =
                    [ANY_DEPTH, "/"].map(|between| format!("{}{between}{name}", start.text));
                found.extend(paths.map(|path| Arg { glob: true, ..Arg::new(path) }));
            }
        }
        let mut output = Arg::default();
        for file in &found {
            if deletes {
                self.touch(file, &Use::Remove { recursive: true }, argv);
            }
            for command in &commands {
                let Some(command) = self.fill(command, "{}", file).filter(|_| self.spend(0)) else {
                    return output;
                };
                output.append(&self.isolated(|shell| shell.run(&command, &Arg::unknown())));
            }
        }
        if commands.is_empty() { Arg::join(&found, "\n") } else { output }
    }
}
