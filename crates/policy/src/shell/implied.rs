//! Commands that run out of sight: in a container, on another machine, or as a package's program.
//!
//! Their paths mean nothing here, but a database that they drop is gone all the same.

use super::Shell;
use crate::arg::{Arg, Flags, among};

const SSH: &str = "B b c D E e F I i J L l m O o p Q R S W w";
const CONTAINER: &str = "e env env-file u user w workdir v volume p publish l label name entrypoint index \
    network platform mount";
/// The flags that take a value before a package manager's verb.
pub(super) const PACKAGES: &str = "F filter C dir cwd prefix workspace directory project";

impl Shell<'_> {
    pub(super) fn imply(&mut self, argv: &[Arg], stdin: &Arg) {
        self.out_of_sight(|shell| shell.run(argv, stdin));
    }

    fn out_of_sight(&mut self, step: impl FnOnce(&mut Self) -> Arg) {
        let outer = std::mem::replace(&mut self.implied, true);
        self.isolated(step);
        self.implied = outer;
    }

    pub(super) fn implied_by(&mut self, program: &str, args: &[Arg], stdin: &Arg) {
        let command = match program {
            "ssh" => {
                let words = Flags::leading(operands(args, SSH).get(1..).unwrap_or_default(), SSH).1;
                return self.out_of_sight(|shell| match words {
                    [] => shell.script(stdin, &Arg::unknown()),
                    _ => shell.script(&Arg::join(words, " "), stdin),
                });
            }
            "docker" | "podman" | "nerdctl" | "docker-compose" | "podman-compose" => {
                in_container(args)
            }
            "kubectl" | "oc" => {
                args.iter().position(|arg| arg.text == "--").map(|at| &args[at + 1..])
            }
            "heroku" | "railway" => {
                after(args, "run").map(|rest| operands(rest, "a app s service e environment"))
            }
            // A word that is none of their own verbs names a package's program.
            "yarn" | "pnpm" => {
                let rest = operands(args, PACKAGES);
                after(rest, "run")
                    .or(after(rest, "workspace").and_then(|rest| rest.get(1..)))
                    .or(Some(rest))
            }
            "bun" | "deno" => after(args, "run").map(|rest| operands(rest, "")),
            _ => None,
        };
        if let Some(command) = command {
            self.imply(command, stdin);
        }
    }
}

fn operands<'a>(args: &'a [Arg], valued: &str) -> &'a [Arg] {
    Flags::leading(args, valued).1
}

/// What follows the first word, if that is one of `verbs`.
fn after<'a>(args: &'a [Arg], verbs: &str) -> Option<&'a [Arg]> {
    args.split_first().filter(|(verb, _)| among(&verb.text, verbs)).map(|(_, rest)| rest)
}

fn in_container(args: &[Arg]) -> Option<&[Arg]> {
    let global = "H host c context f file p project-name profile env-file project-directory";
    let rest = operands(args, global);
    let rest = after(rest, "compose container").map_or(rest, |rest| operands(rest, global));
    operands(after(rest, "exec run")?, CONTAINER).get(1..)
}
