//! Where a command's input comes from and where its output goes.

use super::Shell;
use super::secrets::is_withheld;
use crate::arg::Arg;
use crate::event::Use;
use crate::rules::secrets::is_env_file;
use crate::syntax::{Part, Redirect};

impl Shell<'_> {
    pub(super) fn redirected(
        &mut self,
        redirects: &[Redirect],
        argv: &[Arg],
        stdin: &Arg,
        run: impl FnOnce(&mut Self, &Arg) -> Arg,
    ) -> Arg {
        let mut input = None;
        let mut targets = Vec::new();
        for redirect in redirects {
            match redirect {
                Redirect::Text(body) => input = body.get().map(|word| self.text(word, stdin)),
                Redirect::Read(word) => {
                    for file in self.fields(std::slice::from_ref(word), stdin) {
                        if is_env_file(&file.text) {
                            input = Some(self.withhold(&[file], argv));
                            continue;
                        }
                        if argv.first().is_none_or(|first| first.program() != "wc") {
                            self.touch(&file, &Use::Read, argv);
                        }
                        input = Some(self.contents(&file, stdin));
                    }
                }
                Redirect::Write { target, append, stdout } => {
                    targets.push((target, *append, *stdout))
                }
            }
        }
        let cwd = (!targets.is_empty()).then(|| self.scope.cwd().to_owned());
        let mut output = run(self, input.as_ref().unwrap_or(stdin));
        let diverted = targets.iter().any(|(.., stdout)| *stdout);
        for (target, append, stdout) in targets {
            // A copy of a secret in another file counts as a read, whatever is done with it later.
            let text =
                if stdout && !is_withheld(&output) { self.copy(&output) } else { Arg::unknown() };
            if let [Part::Process { node, .. }] = target.as_slice() {
                self.deeper(0, |shell| shell.subshell(node, &text));
                continue;
            }
            // The file is opened before the command can change folder.
            self.isolated(|shell| {
                shell.scope.enter(cwd.clone().unwrap_or_default());
                let change = if append { Use::Append(text) } else { Use::Write(text) };
                for file in shell.fields(std::slice::from_ref(target), stdin) {
                    shell.touch(&file, &change, argv);
                }
            });
        }
        if diverted {
            output = Arg::default();
        }
        output
    }
}
