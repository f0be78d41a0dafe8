//! The commands that need no rule, because they only read. Each lists the flags that it may have,
//! so one that writes, runs a program or names a further file is simply unknown.

use crate::arg::{Arg, among};

/// What a harmless command looks at.
#[derive(Default)]
pub(super) struct Reading {
    pub(super) paths: Vec<Arg>,
    /// It shows what the files in a folder hold.
    pub(super) searches: bool,
    /// The folder in which git looks for its repository.
    pub(super) repository: Option<Arg>,
}

#[derive(Clone, Copy)]
enum Operands {
    Text,
    Files,
    /// The current folder, if there are none.
    Folders,
    /// A second file would be written.
    OneFile,
    PatternThenFiles,
}
use Operands::*;

struct Reader {
    names: &'static str,
    /// As for `getopt`: a letter that takes a value has a `:` after it.
    short: &'static str,
    /// A name that takes the next word has a `=` after it.
    long: &'static str,
    operands: Operands,
}

const fn reader(
    names: &'static str,
    short: &'static str,
    long: &'static str,
    operands: Operands,
) -> Reader {
    Reader { names, short, long, operands }
}

const SEARCH: &str = "line-number no-line-number ignore-case smart-case case-sensitive word-regexp \
    line-regexp fixed-strings extended-regexp perl-regexp pcre2 invert-match count count-matches \
    files files-with-matches files-without-match only-matching quiet no-messages with-filename \
    no-filename heading no-heading column null text binary-files recursive color colour hidden \
    no-ignore multiline json stats trim vimgrep sort= max-count= max-depth= max-columns= context= \
    after-context= before-context= include= exclude= exclude-dir= glob= iglob= type= type-not= regexp=";

const READERS: &[Reader] = &[
    reader("pwd true false : whoami id uname nproc", "LPamnrsu", "", Text),
    reader("sleep seq basename dirname which type", "aw", "", Text),
    reader("tr", "cCdst", "", Text),
    reader("cd", "", "", OneFile),
    reader("cat tac rev", "AbeEnstTuv", "number show-all", Files),
    reader("head tail", "n:c:qv", "lines= bytes= quiet", Files),
    reader("nl", "b:n:s:v:w:", "", Files),
    reader("wc", "clLmw", "bytes chars lines words", Files),
    reader("cut", "b:c:d:f:s", "complement delimiter= fields=", Files),
    reader("sort", "bdfghk:MnrsuVt:z", "numeric-sort reverse unique", Files),
    reader("uniq", "cdiu", "count", OneFile),
    reader("diff cmp comm", "abBiqsuU:wy", "brief color unified", Files),
    reader("stat", "c:Lt", "format= printf=", Files),
    reader("file", "bi", "brief mime mime-type", Files),
    reader("readlink realpath", "efm", "", Files),
    reader("md5sum sha1sum sha256sum", "b", "", Files),
    reader("ls", "aAcdFghilnoprRsStuUX", "all almost-all color group-directories-first", Folders),
    reader("du", "abcd:hkms", "max-depth= exclude=", Folders),
    reader("tree", "adfFiI:L:P:", "dirsfirst gitignore noreport", Folders),
    reader("grep egrep fgrep", "abcEFhHiIlLnoPqrRsvwxzZA:B:C:e:m:", SEARCH, PatternThenFiles),
    reader("rg", "acFHiIlnNoPqsSuUvwxA:B:C:e:g:m:M:t:T:", SEARCH, PatternThenFiles),
];

const HISTORY: &str = "cached staged stat numstat shortstat summary compact-summary name-only \
    name-status diff-filter check quiet exit-code raw patch no-patch unified word-diff color \
    no-color no-ext-diff no-textconv minimal patience histogram find-renames no-renames relative \
    merge-base ignore-all-space ignore-space-change function-context oneline graph decorate \
    no-decorate all branches tags remotes abbrev abbrev-commit date follow reverse first-parent \
    merges no-merges left-right count pretty format max-count= skip= since= until= after= before= \
    author= grep=";

const GIT: &[Reader] = &[
    reader("diff log show rev-list shortlog", "bciMpRsuUwzn:G:L:S:", HISTORY, Files),
    reader("status", "bsuvzalno", "short branch porcelain untracked-files ignored", Files),
    reader("blame", "elsMCwL:", "porcelain line-porcelain date", Files),
    reader(
        "ls-files ls-tree",
        "cdlmorstz",
        "cached deleted modified others stage exclude-standard name-only full-name error-unmatch",
        Files,
    ),
    reader(
        "rev-parse merge-base describe cat-file",
        "pqst",
        "abbrev-ref short verify quiet show-toplevel show-prefix git-dir is-inside-work-tree \
         is-ancestor fork-point tags always",
        Text,
    ),
    reader("grep", "cEFhiIlLnoPvwA:B:C:e:", SEARCH, PatternThenFiles),
];

/// Git's subcommands that change something unless these are all their arguments.
const GIT_LISTS: &[(&str, &str)] = &[
    ("branch", "-a -r -v -vv --all --list --remotes --show-current"),
    ("remote", "-v"),
    ("tag", "-l --list"),
];

/// Tests of `find` without a value, and with one.
const FIND: [&str; 2] = [
    "( ) ! -not -a -and -o -or -print -print0 -prune -empty -executable -depth -ls -quit",
    "-name -iname -path -ipath -wholename -regex -iregex -type -maxdepth -mindepth -size -mtime \
     -mmin -perm -printf",
];

/// What `words` read, if that is all that they do.
pub(super) fn reading(words: &[Arg]) -> Option<Reading> {
    let (program, args) = words.split_first()?;
    // A shell's own commands evaluate the subscript in a word such as `a[$(…)]`.
    let is_inert = |arg: &Arg| !arg.text.contains("$(") && !arg.text.contains('`');
    match program.text.as_str() {
        _ if !words.iter().all(Arg::is_known) => None,
        "echo" => Some(Reading::default()),
        "printf" | "test" | "[" => {
            let assigns =
                args.iter().any(|arg| arg.text.starts_with("-v") || arg.text.contains("%n"));
            (!assigns && args.iter().all(is_inert)).then(Reading::default)
        }
        "cd" if args.first().is_none_or(|to| to.text == "-") => None,
        "find" => find(args),
        "sed" => sed(args),
        "git" => git(args),
        name => READERS.iter().find(|reader| among(name, reader.names))?.read(name, args),
    }
}

impl Reader {
    fn read(&self, name: &str, args: &[Arg]) -> Option<Reading> {
        let (flags, mut paths) = self.scan(args)?;
        let has = |names: &str| flags.iter().any(|flag| among(flag, names));
        let searches =
            name == "rg" || matches!(self.operands, PatternThenFiles) && has("r R recursive");
        match self.operands {
            Text => paths.clear(),
            OneFile if paths.len() > 1 => return None,
            PatternThenFiles if !has("e regexp files") && !paths.is_empty() => {
                drop(paths.remove(0))
            }
            _ => {}
        }
        paths.retain(|path| path.text != "-" && path.text != "/dev/null");
        if paths.is_empty() && (searches || matches!(self.operands, Folders)) {
            paths.push(Arg::new("."));
        }
        Some(Reading { paths, searches: searches && !has("files"), repository: None })
    }

    /// The names of the flags, and the operands. `None` if a flag is not listed.
    fn scan<'a>(&self, args: &'a [Arg]) -> Option<(Vec<&'a str>, Vec<Arg>)> {
        let (mut flags, mut operands) = (Vec::new(), Vec::new());
        let mut args = args.iter();
        while let Some(arg) = args.next() {
            let mut takes_next = false;
            if arg.text == "--" {
                operands.extend(args.by_ref().cloned());
            } else if let Some(long) = arg.text.strip_prefix("--") {
                let (name, value) = long.split_once('=').unzip();
                let name = name.unwrap_or(long);
                let valued = among(&format!("{name}="), self.long);
                (valued || among(name, self.long)).then_some(())?;
                flags.push(name);
                takes_next = valued && value.is_none();
            } else if let Some(letters) = arg.text.strip_prefix('-').filter(|rest| !rest.is_empty())
            {
                for (at, letter) in letters.char_indices().filter(|(_, c)| !c.is_ascii_digit()) {
                    let known = self.short.find(letter).filter(|_| letter != ':')?;
                    flags.push(&letters[at..=at]);
                    if self.short[known + 1..].starts_with(':') {
                        takes_next = at + 1 == letters.len();
                        break;
                    }
                }
            } else {
                operands.push(arg.clone());
            }
            // A wildcard there could stand for the value and for operands too.
            if takes_next && args.next().is_some_and(|value| value.glob && value.text.contains('/'))
            {
                return None;
            }
        }
        Some((flags, operands))
    }
}

fn find(args: &[Arg]) -> Option<Reading> {
    let is_test = |arg: &Arg| arg.text.starts_with('-') || among(&arg.text, "( !");
    let (folders, tests) = args.split_at(args.iter().position(is_test).unwrap_or(args.len()));
    let mut tests = tests.iter();
    while let Some(test) = tests.next() {
        if among(&test.text, FIND[1]) {
            tests.next();
        } else if !among(&test.text, FIND[0]) {
            return None;
        }
    }
    let paths = if folders.is_empty() { vec![Arg::new(".")] } else { folders.to_vec() };
    Some(Reading { paths, ..Reading::default() })
}

/// Only the form that prints ranges of lines: other scripts can write and run.
fn sed(args: &[Arg]) -> Option<Reading> {
    let [quiet, script, files @ ..] = args else { return None };
    let prints = script.text.chars().all(|c| c.is_ascii_digit() || ",$;p+ ".contains(c));
    let harmless =
        quiet.text == "-n" && prints && files.iter().all(|file| !file.text.starts_with('-'));
    harmless.then(|| Reading { paths: files.to_vec(), ..Reading::default() })
}

fn git(mut args: &[Arg]) -> Option<Reading> {
    let mut folder = Arg::new(".");
    let (subcommand, args) = loop {
        args = match args {
            [flag, rest @ ..] if flag.text == "--no-pager" => rest,
            [flag, to, rest @ ..] if flag.text == "-C" && folder.text == "." && !to.glob => {
                folder = to.clone();
                rest
            }
            _ => break args.split_first()?,
        };
    };
    let name = subcommand.text.as_str();
    let mut reading = match GIT_LISTS.iter().find(|(listing, _)| *listing == name) {
        Some((_, flags)) => {
            args.iter().all(|arg| among(&arg.text, flags)).then(Reading::default)?
        }
        None => GIT.iter().find(|reader| among(name, reader.names))?.read(name, args)?,
    };
    if name == "grep" {
        reading.searches = true;
        reading.paths.extend(reading.paths.is_empty().then(|| Arg::new(".")));
    }
    for path in reading.paths.iter_mut().filter(|path| !path.text.starts_with('/')) {
        path.text = format!("{}/{}", folder.text, path.text);
    }
    Some(Reading { repository: Some(folder), ..reading })
}
