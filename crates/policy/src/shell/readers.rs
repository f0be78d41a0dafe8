//! Programs that show or send the contents of the files that they are given.

use super::Shell;
use super::secrets::FILTERS;
use crate::arg::{Arg, Flags, among};
use crate::event::Use;
use crate::rules::secrets::is_env_file;

pub(super) const SED: &str = "e expression f file l i?";
pub(super) const AWK: &str = "f file F v i include e source";

/// Names, the flags that take a value, and those that replace a leading pattern or program.
/// `None` there means that every operand is a file.
const READERS: &[(&str, &str, Option<&str>)] = &[
    (
        "cat tac nl less more most bat batcat view strings rev fold fmt pr column expand paste",
        "",
        None,
    ),
    (
        "base64 base32 xxd od hexdump hd uniq comm join diff sdiff colordiff delta zcat zless",
        "",
        None,
    ),
    ("vi vim nvim nano emacs code open iconv gpg", "", None),
    ("head tail", "n c lines bytes", None),
    ("cut", "d f c b", None),
    ("sort", "k t o", None),
    (
        "grep egrep fgrep zgrep rg ag ack",
        "e regexp f file A B C m g glob iglob t type type-not include exclude exclude-dir max-count context",
        Some("e regexp f file"),
    ),
    ("sed gsed", SED, Some("e expression f file")),
    ("awk gawk mawk nawk", AWK, Some("f file e source")),
    ("jq yq gojq", "f from-file indent", Some("f from-file")),
];

impl Shell<'_> {
    /// Returns what stands for the text of the `.env` files, if the program only filters them.
    pub(super) fn reads(&mut self, program: &str, argv: &[Arg]) -> Option<Arg> {
        let args = &argv[1..];
        let files: Vec<Arg> = match program {
            "tar" | "zip" | "7z" => {
                let flags = Flags::read(args, "f file C exclude x");
                let excluded = args.iter().position(|arg| arg.text == "-x").unwrap_or(args.len());
                let packs =
                    program != "tar" || flags.has("c create") || flags.operand(0).starts_with('c');
                let members = Flags::read(&args[..excluded], "f file C exclude").operands;
                members.into_iter().filter(|_| packs).cloned().collect()
            }
            "gh" if args.first().is_some_and(|noun| noun.text == "gist") => args.to_vec(),
            "openssl"
                if args.first().is_some_and(|verb| {
                    among(&verb.text, "rsa ec pkey pkcs8 pkcs12 base64 enc")
                }) =>
            {
                let discreet =
                    args.iter().any(|arg| among(&arg.text, "-pubout -pubin -out -check"));
                args.windows(2)
                    .filter(|pair| pair[0].text == "-in" && !discreet)
                    .map(|pair| pair[1].clone())
                    .collect()
            }
            _ => {
                let (names, valued, script) = READERS.iter().find(|row| among(program, row.0))?;
                let flags = Flags::read(args, valued);
                let searches = names.starts_with("grep");
                let silent = searches && flags.has("q quiet silent c count l files-with-matches")
                    || names.starts_with("sed") && flags.has("i in-place");
                if silent {
                    return None;
                }
                let skip = script.is_some_and(|flag| !flags.has(flag));
                let chosen = flags
                    .values("g glob iglob include")
                    .filter(|glob| searches && !glob.text.starts_with('!'));
                let chosen = chosen.map(|glob| Arg { glob: true, ..glob.clone() });
                flags
                    .operands
                    .iter()
                    .skip(skip.into())
                    .map(|file| (*file).clone())
                    .chain(chosen)
                    .collect()
            }
        };
        let mut withheld = Vec::new();
        for file in files {
            if is_env_file(&file.text) && among(program, FILTERS) {
                withheld.push(file);
            } else {
                self.touch(&file, &Use::Read, argv);
            }
        }
        (!withheld.is_empty()).then(|| self.withhold(&withheld, argv))
    }
}
