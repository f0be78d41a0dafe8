//! What a program prints, where that can be told: it may become a path, a file or a script.

use super::Shell;
use crate::arg::{Arg, CREDENTIAL, Flags, UNKNOWN, UNSAVED, among};
use crate::event::Use;
use crate::rules::secrets::prints_credential;
use crate::{site, syntax};

const CURL: &str = "o output output-dir d data data-binary data-urlencode data-raw json F form T upload-file \
    H header X request u user A user-agent e w write-out m max-time K config b c x retry proto connect-timeout";
const WGET: &str = "O output-document P directory-prefix o post-file body-file header U T t";

impl Shell<'_> {
    pub(super) fn output(&mut self, program: &str, argv: &[Arg], stdin: &Arg) -> Arg {
        let args = &argv[1..];
        let flags = Flags::read(args, "");
        let first = flags.operand(0);
        let line = |text: &str| Arg::new(format!("{text}\n"));
        let unseen = || Arg { source: Some(argv.into()), ..Arg::unknown() };
        match program {
            _ if prints_credential(program, args) => line(&self.credential(argv).text),
            _ if let Some(secret) = self.printed_by_code(program, args, stdin) => secret,
            "echo" => {
                let is_flag = |arg: &&Arg| among(&arg.text, "-n -e -E -ne -en");
                let (options, words) = args.split_at(args.iter().take_while(is_flag).count());
                let text = Arg::join(words, " ");
                let escapes = options.iter().any(|option| option.text.contains('e'));
                text.with(
                    if escapes { syntax::unescape(&text.text) } else { text.text.clone() } + "\n",
                )
            }
            "printf" => self.printf(Flags::leading(args, "v").1),
            "cat" if !first.is_empty() => {
                let texts: Vec<Arg> =
                    flags.operands.iter().map(|file| self.contents(file, stdin)).collect();
                Arg::join(&texts, "")
            }
            "cat" | "tee" | "sort" | "uniq" | "tac" | "pv"
                if program == "tee" || first.is_empty() =>
            {
                self.copy(stdin)
            }
            "head" | "tail" | "grep" if stdin.glob => {
                let listing = self.copy(stdin);
                listing.with(listing.text.replace('*', "\0"))
            }
            "ls" if first.is_empty() && !flags.has("l") => Arg { glob: true, ..line("*") },
            "ls" if flags.has("d") => Arg::join(flags.operands.iter().copied(), "\n"),
            "git" if prints_unsaved(&flags) => line(UNSAVED),
            "git" if first == "ls-files" || first == "diff" && flags.has("name-only") => {
                line("./\0")
            }
            "pwd" => line(self.scope.cwd()),
            "whoami" => line(site::name(&self.site.context.home.to_string_lossy())),
            "dirname" if first.contains('/') => line(site::parent(first.trim_end_matches('/'))),
            "basename" if args.len() == 1 => line(site::name(first)),
            "realpath" | "readlink" if program == "realpath" || flags.has("f e m") => {
                line(&site::join(self.scope.cwd(), first))
            }
            "which" | "type" => line(&format!("{UNKNOWN}/bin/{first}")),
            "mktemp" => {
                let flags = Flags::read(args, "p suffix");
                let temp = Arg::join(&self.lookup("TMPDIR").unwrap_or_default(), "");
                let folder = match (flags.value("p tmpdir"), flags.operand(0)) {
                    (Some(folder), _) => &folder.text,
                    (None, template) if template.is_empty() || flags.has("t tmpdir") => &temp.text,
                    (None, template) => template.rsplit_once('/').map_or(".", |(folder, _)| folder),
                };
                line(&format!("{folder}/tmp.{UNKNOWN}"))
            }
            "git" if first == "rev-parse" => {
                let root = self.site.context.workspace.to_string_lossy();
                match () {
                    () if !site::within(self.scope.cwd(), &root) => Arg::unknown(),
                    () if flags.has("show-toplevel") => line(&root),
                    () if flags.has("git-dir git-common-dir absolute-git-dir") => {
                        line(&format!("{root}/.git"))
                    }
                    () if flags.has("git-path") => {
                        line(&format!("{root}/.git/{}", flags.operand(1)))
                    }
                    () => Arg::unknown(),
                }
            }
            "curl" | "wget" => self.download(program, argv, unseen()),
            "fetch" | "http" | "https" | "xh" | "nc" | "ncat" | "lynx" | "iwr" | "irm" => unseen(),
            "gh" if first == "api" || first == "gist" => unseen(),
            "base64" | "base32" | "xxd" | "openssl" if flags.has("d D r decode") => unseen(),
            // Whatever it makes of a download is still a download.
            _ => {
                let mut files = flags.operands.iter().take(4);
                let source = stdin
                    .source
                    .clone()
                    .or_else(|| files.find_map(|file| self.contents(file, &Arg::default()).source));
                Arg { source, ..Arg::printed_by(argv, stdin) }
            }
        }
    }

    fn printf(&mut self, args: &[Arg]) -> Arg {
        let Some((format, mut values)) = args.split_first() else { return Arg::unknown() };
        let template = syntax::unescape(&format.text);
        let mut output = format.with("");
        while self.spend(template.len()) {
            let (left, mut rest) = (values.len(), template.as_str());
            while let Some((text, spec)) = rest.split_once('%') {
                output.text.push_str(text);
                let mut letters = spec
                    .trim_start_matches(|c: char| c.is_ascii_digit() || "-+.".contains(c))
                    .chars();
                match letters.next() {
                    Some('%') => output.text.push('%'),
                    _ => output.append(values.split_off_first().unwrap_or(&Arg::default())),
                }
                rest = letters.as_str();
            }
            output.text.push_str(rest);
            if values.is_empty() || values.len() == left {
                break;
            }
        }
        output
    }

    fn download(&mut self, program: &str, argv: &[Arg], body: Arg) -> Arg {
        let curl = program == "curl";
        let flags = Flags::read(&argv[1..], if curl { CURL } else { WGET });
        // Its trace holds the headers that it sends.
        if flags.has(if curl { "v verbose trace trace-ascii" } else { "d debug" })
            && argv.iter().any(|arg| arg.text.contains(CREDENTIAL))
        {
            self.reveal();
        }
        for upload in flags.values(if curl { "T upload-file" } else { "post-file body-file" }) {
            self.touch(upload, &Use::Read, argv);
        }
        for data in flags.values("d data data-binary data-urlencode json F form") {
            if let Some(file) =
                data.text.strip_prefix('@').or(data.text.split_once("=@").map(|(_, file)| file))
            {
                self.touch(&self.site.path_arg(file), &Use::Read, argv);
            }
        }
        let mut files: Vec<String> = flags
            .values(if curl { "o output" } else { "O output-document" })
            .map(|file| file.text.clone())
            .collect();
        if files.is_empty() && (!curl || flags.has("O remote-name")) {
            let folder =
                flags.value("P directory-prefix output-dir").map_or(".", |folder| &folder.text);
            let urls = flags.operands.iter().filter_map(|url| url.text.split('?').next());
            files.extend(
                urls.take_while(|_| self.spend(folder.len()))
                    .map(|url| format!("{folder}/{}", site::name(url))),
            );
        }
        for file in files.iter().filter(|file| *file != "-") {
            self.touch(&Arg::new(file), &Use::Write(body.clone()), argv);
        }
        body
    }
}

/// Whether git is asked for its untracked files, or for the patch of what is not committed.
fn prints_unsaved(flags: &Flags) -> bool {
    let mut revisions = flags.operands.iter().take(flags.separator.unwrap_or(usize::MAX)).skip(1);
    match flags.operand(0) {
        "ls-files" => flags.has("o others") && !flags.has("i ignored"),
        "diff" => !flags.has("name-only") && revisions.all(|revision| revision.text == "HEAD"),
        _ => false,
    }
}
