//! Where secrets go. Loading one for a program is harmless; showing it to the model is not.

use super::Shell;
use crate::arg::{Arg, CREDENTIAL, Flags, among};
use crate::effects::inline;
use crate::event::{Event, Use};
use crate::limits::{FILE, VALUE};
use crate::rules::secrets::{is_secret_variable, is_secret_word};
use crate::site::Place;

/// Stands for the text of `.env` files, and is followed by their place in [`Secrets::withheld`].
const WITHHELD: &str = "\0withheld";
/// Stands for a list of all variables with their values.
const ENVIRONMENT: &str = "\0environment";

/// Programs that print some of their input and do nothing else with it.
pub(super) const FILTERS: &str =
    "cat grep egrep rg sed awk cut sort uniq head tail tr base64 jq yq";

#[derive(Default)]
pub(super) struct Secrets {
    /// The commands that print a credential, which is harmless unless it reaches the output.
    printers: Vec<Vec<Arg>>,
    /// Reads of `.env` files, each with its command. One counts unless its text is seen to end
    /// up in variables, or to lose its values.
    withheld: Vec<Option<(Vec<Place>, Vec<Arg>)>>,
    /// A `.env` file has been loaded into the environment.
    loaded: bool,
    /// `set -x` is on, so that assignments are printed.
    pub(super) traced: bool,
}

impl Shell<'_> {
    /// Takes what the whole call prints, which the model will read.
    pub(crate) fn show(&mut self, output: &Arg) {
        let lists_secrets = output.text.contains(ENVIRONMENT) && self.has_secret(|_| true);
        if lists_secrets || output.text.contains(CREDENTIAL) {
            self.reveal();
        }
        for (places, by) in std::mem::take(&mut self.secrets.withheld).into_iter().flatten() {
            for place in places {
                (self.observer)(Event::File(&Place { withheld: false, ..place }, &Use::Read), &by);
            }
        }
    }

    pub(super) fn reveal(&mut self) {
        for by in std::mem::take(&mut self.secrets.printers) {
            (self.observer)(Event::ShownCredential, &by);
        }
    }

    /// Stands for the credential that `by` prints.
    pub(super) fn credential(&mut self, by: &[Arg]) -> Arg {
        if self.spend(by.len() * VALUE) {
            self.secrets.printers.push(by.to_vec());
        }
        Arg::new(CREDENTIAL)
    }

    /// The value of an inherited variable, if it is a secret.
    pub(super) fn secret_variable(&mut self, name: &str) -> Option<Arg> {
        let is_address = ["_URL", "_URI", "_DSN"].iter().any(|end| name.ends_with(end))
            && name
                .split('_')
                .any(|part| among(part, "DATABASE DB POSTGRES MYSQL REDIS MONGO MONGODB"));
        (is_secret_variable(name, self.site.variable(name)) || self.secrets.loaded && is_address)
            .then(|| self.credential(&["printenv", name].map(Arg::new)))
    }

    /// The secret that a one-liner prints, if any.
    pub(super) fn printed_by_code(
        &mut self,
        program: &str,
        args: &[Arg],
        stdin: &Arg,
    ) -> Option<Arg> {
        if !program.starts_with("python") && !matches!(program, "node" | "bun" | "deno") {
            return None;
        }
        let mut names =
            args.iter().chain([stdin]).flat_map(|code| inline::printed_variables(&code.text));
        names.find_map(|name| self.secret_variable(name))
    }

    fn has_secret(&self, named: impl Fn(&str) -> bool) -> bool {
        let mut variables = self.site.context.variables.iter();
        self.secrets.loaded
            || variables.any(|(name, value)| named(name) && is_secret_variable(name, Some(value)))
    }

    /// What a command prints that lists variables.
    pub(super) fn environment(&mut self, program: &str, argv: &[Arg]) -> Option<Arg> {
        if !matches!(program, "env" | "printenv" | "set" | "export" | "declare" | "typeset") {
            return None;
        }
        let flags = Flags::read(&argv[1..], "");
        if flags.operands.is_empty() && (argv.len() == 1 || program != "set" && flags.has("p x 0"))
        {
            self.credential(argv);
            return Some(Arg::new(ENVIRONMENT));
        }
        (program == "printenv").then(|| {
            let names = flags.operands.iter();
            let values: Vec<Arg> = names
                .flat_map(|name| self.lookup(&name.text).unwrap_or(vec![Arg::unknown()]))
                .collect();
            Arg::join(&values, "\n")
        })
    }

    /// Reports that `by` reads these `.env` files, and stands for their text.
    pub(super) fn withhold(&mut self, files: &[Arg], by: &[Arg]) -> Arg {
        let mut places = Vec::new();
        for file in files {
            if !self.implied && self.spend(2 * FILE + file.text.len() + 2 * self.scope.cwd().len())
            {
                places.extend(self.site.places(self.scope.cwd(), file, true));
            }
        }
        for place in &mut places {
            place.withheld = true;
            (self.observer)(Event::File(place, &Use::Read), by);
        }
        if !self.spend(by.iter().map(|arg| VALUE + arg.text.len()).sum()) {
            return Arg::unknown();
        }
        self.secrets.withheld.push(Some((places, by.to_vec())));
        Arg::new(format!("{WITHHELD}{}\0", self.secrets.withheld.len() - 1))
    }

    /// Clears the reads that `text` stands for. Returns the command of one, if there are any.
    fn release(&mut self, text: &Arg) -> Option<Vec<Arg>> {
        let mut command = None;
        for rest in text.text.split(WITHHELD).skip(1) {
            let index: usize = rest.split('\0').next()?.parse().ok()?;
            command = Some(self.secrets.withheld.get_mut(index)?.take().unwrap_or_default().1);
        }
        command
    }

    /// Whether `text` is that of `.env` files, which now become variables.
    pub(super) fn load(&mut self, text: &Arg) -> bool {
        let loads = !self.secrets.traced && self.release(text).is_some();
        self.secrets.loaded |= loads;
        loads
    }

    /// `value` as a variable holds it: what came from a `.env` file is a credential from here on.
    pub(super) fn stored(&mut self, value: Arg) -> Arg {
        let by = if self.secrets.traced { None } else { self.release(&value) };
        by.map_or(value, |by| self.credential(&by))
    }

    /// What a program prints of an `input` that holds secrets.
    pub(super) fn filtered(&mut self, program: &str, argv: &[Arg], input: &Arg) -> Option<Arg> {
        let has_variables = is_withheld(input) || input.text.starts_with(ENVIRONMENT);
        if !has_variables && !input.text.contains(CREDENTIAL) {
            return None;
        }
        let flags = Flags::read(&argv[1..], if program == "head" { "c bytes" } else { "" });
        if hides_all(program, &flags) || has_variables && prints_only_names(program, &argv[1..]) {
            self.release(input);
            return Some(Arg::unknown());
        }
        if input.text == ENVIRONMENT && among(program, "grep egrep rg") && !flags.has("v") {
            let pattern = Arg::join(flags.operands, " ").text.to_ascii_uppercase();
            let mut words = pattern.split(|c: char| !c.is_alphanumeric() && c != '_').take(64);
            let finds = words.any(|word| {
                !word.is_empty()
                    && (is_secret_word(word) || self.has_secret(|name| name.contains(word)))
            });
            return Some(if finds {
                Arg::new([ENVIRONMENT, CREDENTIAL].concat())
            } else {
                Arg::unknown()
            });
        }
        match program {
            // Whatever it does with the text, the read counts.
            _ if !among(program, FILTERS) => is_withheld(input).then(Arg::unknown),
            _ if has_variables => Some(self.copy(input)),
            // The text around a credential may still become a file or a script.
            "cat" | "sort" | "uniq" => None,
            _ => Some(Arg { source: input.source.clone(), ..Arg::new(CREDENTIAL) }),
        }
    }
}

pub(super) fn is_withheld(text: &Arg) -> bool {
    text.text.starts_with(WITHHELD)
}

/// Whether a program tells no more of its input than a count, or a few letters.
fn hides_all(program: &str, flags: &Flags) -> bool {
    match program {
        "wc" => true,
        "grep" | "egrep" | "rg" => flags.has("q quiet c count"),
        "head" => flags.value("c bytes").is_some_and(|n| n.text.parse().is_ok_and(|n: u8| n <= 12)),
        "jq" | "yq" => flags.operand(0).ends_with("keys") || flags.operand(0).ends_with("keys[]"),
        _ => false,
    }
}

/// Whether a program prints lines of `NAME=value` without their values.
fn prints_only_names(program: &str, args: &[Arg]) -> bool {
    let valued = match program {
        "cut" => "d delimiter f fields",
        "awk" => "F",
        _ => "",
    };
    let flags = Flags::read(args, valued);
    let is = |names, text: &str| flags.value(names).is_some_and(|value| value.text == text);
    let script = flags.operand(0);
    match program {
        "cut" => is("d delimiter", "=") && is("f fields", "1") && !flags.has("complement"),
        "awk" => {
            let mut fields = script.split('$').skip(1);
            is("F", "=")
                && script.replace([' ', '('], "").contains("print$1")
                && script.matches("print").count() == 1
                && fields.all(|field| field.starts_with('1'))
        }
        "sed" => script.strip_prefix('s').and_then(|rest| rest.split_at_checked(1)).is_some_and(
            |(mark, rest)| {
                let mut parts = rest.split(mark);
                among(parts.next().unwrap_or_default(), "=.* =.*$ =.+ =.+$ =..*")
                    && parts.next().is_some_and(|new| !new.contains(['&', '\\']))
            },
        ),
        // A pattern that starts with the line and cannot get past the `=`.
        "grep" | "egrep" | "rg" => {
            let pattern = script.replace("[^=]", "").replace("[^#=]", "").replace("[^=#]", "");
            let pattern = pattern.trim_end_matches("(?==)").trim_end_matches('=');
            flags.has("o only-matching")
                && pattern.starts_with('^')
                && !pattern.contains(['.', '=', '|'])
                && !["[^", "\\S", "\\D", "\\W", "[:graph", "[:print"]
                    .iter()
                    .any(|wide| pattern.contains(wide))
        }
        _ => false,
    }
}
