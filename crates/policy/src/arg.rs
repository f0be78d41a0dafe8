//! A word after expansion, and the flags that a list of them spells.

use std::rc::Rc;

/// Stands for text that only running the command would reveal. No real argument holds a NUL.
pub(crate) const UNKNOWN: char = '\0';

/// Stands for the changes or the files that git has not stored, as it prints them.
pub(crate) const UNSAVED: &str = "./\0unsaved";

/// Stands for a token or a key that a program prints.
pub(crate) const CREDENTIAL: &str = "\0credential";

/// Stands for the folder after `cd` to a variable that nothing is known to have set.
pub(crate) const UNSET_FOLDER: &str = "\0unset";

/// How many stages of a pipeline are remembered as the printers of its output, and words of each.
const MAX_PRINTERS: usize = 8;
const MAX_PRINTER_WORDS: usize = 12;

/// A command whose output cannot be told, and the one that it read from.
#[derive(Debug)]
pub(crate) struct Printer {
    argv: Vec<Arg>,
    before: Option<Rc<Printer>>,
}

/// The command that fetched or decoded some text.
pub(crate) type Source = Option<Rc<[Arg]>>;

/// One argument of a command, the value of a variable, or the text in a pipe.
#[derive(Debug, Clone, Default)]
pub(crate) struct Arg {
    pub(crate) text: String,
    /// It holds a wildcard that the shell would expand.
    pub(crate) glob: bool,
    /// It starts with a variable that nothing is known to have set.
    pub(crate) unset: bool,
    /// Set when the text is one that nobody has seen, such as a download.
    pub(crate) source: Source,
    pub(crate) printer: Option<Rc<Printer>>,
}

impl Arg {
    pub(crate) fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub(crate) fn unknown() -> Self {
        Self::new(UNKNOWN)
    }

    /// Other text of the same origin.
    pub(crate) fn with(&self, text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            glob: self.glob,
            unset: false,
            source: self.source.clone(),
            printer: self.printer.clone(),
        }
    }

    /// What `argv` prints when it reads `stdin`.
    pub(crate) fn printed_by(argv: &[Self], stdin: &Self) -> Self {
        let argv = argv.iter().take(MAX_PRINTER_WORDS).map(|arg| Self::new(&arg.text)).collect();
        let before = stdin.printer.clone().filter(|_| stdin.printers().count() < MAX_PRINTERS);
        Self { printer: Some(Rc::new(Printer { argv, before })), ..Self::unknown() }
    }

    /// The commands that this text came out of, the last one first.
    pub(crate) fn printers(&self) -> impl Iterator<Item = &[Self]> {
        std::iter::successors(self.printer.as_deref(), |printer| printer.before.as_deref())
            .map(|printer| printer.argv.as_slice())
    }

    pub(crate) fn has_printer_of(&self, other: &Self) -> bool {
        self.printer.as_ref().map(Rc::as_ptr) == other.printer.as_ref().map(Rc::as_ptr)
    }

    pub(crate) fn is_known(&self) -> bool {
        !self.text.contains(UNKNOWN)
    }

    pub(crate) fn append(&mut self, other: &Self) {
        self.unset |= other.unset && self.text.is_empty();
        self.text.push_str(&other.text);
        self.glob |= other.glob;
        self.printer = self.printer.take().or_else(|| other.printer.clone());
        self.source = match (self.source.take(), other.source.clone()) {
            // An exception names one download, so a mix of two is credited to neither.
            (Some(one), Some(two)) if !Rc::ptr_eq(&one, &two) => Some(Rc::new([])),
            (one, two) => one.or(two),
        };
    }

    pub(crate) fn join<'a>(args: impl IntoIterator<Item = &'a Self>, between: &str) -> Self {
        let mut all = Self::default();
        for (index, arg) in args.into_iter().enumerate() {
            all.text.push_str(if index == 0 { "" } else { between });
            all.append(arg);
        }
        all
    }

    /// The name of the program that this word starts, whatever its folder and letter case.
    pub(crate) fn program(&self) -> String {
        let name = self.text.rsplit('/').next().unwrap_or_default();
        // An unknown part may be empty.
        let name = name.trim_matches(UNKNOWN).to_ascii_lowercase();
        name.strip_suffix(".exe").map(str::to_owned).unwrap_or(name)
    }
}

/// Whether `word` is one of the space-separated `words`.
pub(crate) fn among(word: &str, words: &str) -> bool {
    // Most words are not, and a plain search says so fastest.
    words.contains(word) && words.split_ascii_whitespace().any(|one| one == word)
}

/// Arguments read as `getopt_long` reads them: `-abc`, `-mtext`, `--name=value`, `--abbrev`, `--`.
///
/// Methods take flag names without dashes, separated by spaces.
#[derive(Default)]
pub(crate) struct Flags<'a> {
    flags: Vec<Flag<'a>>,
    pub(crate) operands: Vec<&'a Arg>,
    /// How many operands stand before `--`.
    pub(crate) separator: Option<usize>,
}

struct Flag<'a> {
    name: &'a str,
    long: bool,
    value: Option<Arg>,
}

impl Flag<'_> {
    fn is(&self, names: &str) -> bool {
        names.split_ascii_whitespace().any(|name| match self.long {
            true => name.len() > 1 && !self.name.is_empty() && name.starts_with(self.name),
            false => name == self.name,
        })
    }
}

impl<'a> Flags<'a> {
    /// Reads all of `args`. `valued` names the flags that take a value; `x?` takes one only when
    /// it is attached.
    pub(crate) fn read(args: &'a [Arg], valued: &str) -> Self {
        Self::scan(args, valued, false).0
    }

    /// Reads up to the first operand, and returns it with all that follows.
    pub(crate) fn leading(args: &'a [Arg], valued: &str) -> (Self, &'a [Arg]) {
        Self::scan(args, valued, true)
    }

    fn scan(mut args: &'a [Arg], valued: &str, stop: bool) -> (Self, &'a [Arg]) {
        let mut read = Self::default();
        while let [arg, rest @ ..] = args {
            let text = arg.text.as_str();
            if read.separator.is_some() || text.len() < 2 || !text.starts_with('-') {
                if stop {
                    break;
                }
                read.operands.push(arg);
                args = rest;
                continue;
            }
            args = rest;
            if text == "--" {
                read.separator = Some(read.operands.len());
            } else if let Some(long) = text.strip_prefix("--") {
                let (name, value) =
                    long.split_once('=').map_or((long, None), |(n, v)| (n, Some(v)));
                let mut flag = Flag { name, long: true, value: value.map(|value| arg.with(value)) };
                if flag.value.is_none() && flag.is(valued) {
                    flag.value = args.split_off_first().cloned();
                }
                read.flags.push(flag);
            } else {
                let mut seen = [false; 128];
                for (at, letter) in text.char_indices().skip(1) {
                    // A repeat says nothing new, and no program has a flag beyond ASCII.
                    if seen
                        .get_mut(letter as usize)
                        .is_none_or(|seen| std::mem::replace(seen, true))
                    {
                        continue;
                    }
                    let (name, tail) = text[at..].split_at(letter.len_utf8());
                    let optional = valued.split(' ').any(|one| one.strip_suffix('?') == Some(name));
                    let value = match (among(name, valued), tail.is_empty()) {
                        (true, true) => args.split_off_first().cloned(),
                        (required, false) if required || optional => Some(arg.with(tail)),
                        _ => None,
                    };
                    let last = value.is_some();
                    read.flags.push(Flag { name, long: false, value });
                    if last {
                        break;
                    }
                }
            }
        }
        (read, args)
    }

    pub(crate) fn has(&self, names: &str) -> bool {
        self.flags.iter().any(|flag| flag.is(names))
    }

    pub(crate) fn values(&self, names: &str) -> impl Iterator<Item = &Arg> {
        self.flags.iter().filter(move |flag| flag.is(names)).filter_map(|flag| flag.value.as_ref())
    }

    pub(crate) fn value(&self, names: &str) -> Option<&Arg> {
        self.values(names).last()
    }

    /// The text of an operand, or nothing.
    pub(crate) fn operand(&self, index: usize) -> &'a str {
        self.operands.get(index).map_or("", |arg| &arg.text)
    }
}
