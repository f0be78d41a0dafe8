//! One fixture: what a CLI printed, how it exited, and the verdict that this must get.

use std::fs;
use std::path::{Path, PathBuf};

use longrein_core::{
    Event, Exit, Judge, Problem, Provider, Reason, Source, Status, Terms, Transport, Usage, Verdict,
};
use serde::{Deserialize, Serialize};

use crate::stored::{self, FileError};

/// Everything that a worker leaves to be judged.
#[derive(Debug, Clone)]
pub(crate) struct Output {
    pub(crate) stdout: Vec<u8>,
    pub(crate) stderr: Vec<u8>,
    pub(crate) witness: Vec<u8>,
    pub(crate) exit: Exit,
    pub(crate) terms: Terms,
}

impl Output {
    /// Reads the streams in `folder`, which is a fixture's or a run record's.
    pub(crate) fn read(folder: &Path, exit: Exit, terms: Terms) -> Result<Self, FileError> {
        let read = |name| stored::read_if_present(&folder.join(name));
        let (stdout, stderr, witness) = (read("stdout")?, read("stderr")?, read("witness")?);
        Ok(Self { stdout, stderr, witness, exit, terms })
    }

    /// Writes the streams as [`read`](Self::read) finds them.
    pub(crate) fn write(&self, folder: &Path) -> Result<(), FileError> {
        fs::create_dir_all(folder).map_err(FileError::at(folder))?;
        [("stdout", &self.stdout), ("stderr", &self.stderr), ("witness", &self.witness)]
            .into_iter()
            .filter(|(name, bytes)| *name == "stdout" || !bytes.is_empty())
            .try_for_each(|(name, bytes)| fs::write(folder.join(name), bytes))
            .map_err(FileError::at(folder))
    }

    pub(crate) fn judge(&self, provider: &dyn Provider) -> Result<Verdict, Problem> {
        self.judge_in_chunks(provider, usize::MAX)
    }

    pub(crate) fn judge_in_chunks(
        &self,
        provider: &dyn Provider,
        size: usize,
    ) -> Result<Verdict, Problem> {
        let mut judge = Judge::new(provider, &self.terms)?;
        for (source, bytes) in [
            (Source::Stdout, &self.stdout),
            (Source::Stderr, &self.stderr),
            (Source::Witness, &self.witness),
        ] {
            bytes.chunks(size).for_each(|chunk| judge.feed(source, chunk, &mut |_| {}));
        }
        Ok(judge.finish(self.exit, &mut |_| {}))
    }

    /// Whether the standard output holds both directions of ACP.
    pub(crate) fn is_transcript(&self) -> bool {
        self.terms.format.as_deref() == Some(Transport::Acp.name())
    }

    /// The same run without what follows the terminal event.
    pub(crate) fn up_to_the_end(&self, provider: &dyn Provider) -> Result<Self, Problem> {
        let mut judge = Judge::new(provider, &self.terms)?;
        let (mut kept, mut ended) = (Vec::new(), false);
        for line in self.stdout.split_inclusive(|byte| *byte == b'\n') {
            kept.extend(line);
            judge.feed(Source::Stdout, line, &mut |event| ended |= *event == Event::Terminal);
            if ended {
                break;
            }
        }
        // The TERM that ends a lingering agent is explained only by the lines left out.
        let exit = self.judge(provider)?.exit_code.map_or(self.exit, Exit::Code);
        Ok(Self { stdout: kept, exit, ..self.clone() })
    }

    /// The lines of standard output that are not blank, without their endings.
    pub(crate) fn lines(&self) -> Vec<&[u8]> {
        let lines = self.stdout.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii_end);
        lines.filter(|line| !line.is_empty()).collect()
    }

    /// The same run with these lines as its standard output.
    pub(crate) fn printing(&self, lines: &[&[u8]]) -> Self {
        let stdout = lines.iter().flat_map(|line| [line, b"\n".as_slice()]).flatten().copied();
        Self { stdout: stdout.collect(), ..self.clone() }
    }
}

/// The contents of `case.toml`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) struct Label {
    pub(crate) version: u32,
    pub(crate) origin: Origin,
    pub(crate) recorded_from: Option<String>,
    /// Marks a case that the recorder wrote, and so may replace.
    pub(crate) scenario: Option<String>,
    pub(crate) about: Option<String>,
    pub(crate) exit_code: Option<i32>,
    pub(crate) signal: Option<i32>,
    pub(crate) status: Status,
    pub(crate) reason: Option<Reason>,
    pub(crate) answer: Option<String>,
    pub(crate) detail: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) drift: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) usage: Usage,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) terms: StatedTerms,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Origin {
    Recorded,
    Synthetic,
    Fake,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

macro_rules! stated_terms {
    ($($key:ident: $kind:ty => $($field:ident).+,)*) => {
        /// [`Terms`] as a case spells them: flat, and named as the flags of `run` are.
        #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
        pub(crate) struct StatedTerms {
            $(#[serde(skip_serializing_if = "is_default")] $key: $kind,)*
        }

        impl StatedTerms {
            pub(crate) fn of(terms: &Terms) -> Self {
                Self { $($key: terms.$($field).+,)* }
            }

            fn in_format(&self, format: &str) -> Terms {
                let mut terms = Terms::default();
                terms.format = Some(format.to_owned());
                $(terms.$($field).+ = self.$key;)*
                terms
            }
        }
    };
}

stated_terms! {
    launched: bool => launched,
    writes: bool => writes,
    claims: bool => claims,
    structured: bool => structured,
    approved: bool => approved,
    smoke: bool => smoke,
    tolerate_tool_failures: bool => waivers.tool_failures,
    tolerate_slips: bool => waivers.slips,
    allow_missing_usage: bool => waivers.missing_usage,
    max_tool_calls: Option<u64> => limits.max_tool_calls,
}

#[derive(Debug, Clone)]
pub(crate) struct Case {
    /// `GRAMMAR/CASE`.
    pub(crate) name: String,
    pub(crate) grammar: String,
    pub(crate) label: Label,
    pub(crate) output: Output,
}

impl Case {
    /// The folders of a provider's cases. One that holds half a case is among them, so that it
    /// fails instead of going unchecked.
    pub(crate) fn folders(fixtures: &Path) -> Vec<PathBuf> {
        let grammars = stored::folders_in(fixtures);
        let folders = grammars.iter().flat_map(|grammar| stored::folders_in(grammar));
        folders.filter(|at| at.join("case.toml").exists() || at.join("stdout").exists()).collect()
    }

    pub(crate) fn name_of(folder: &Path) -> String {
        let mut parts: Vec<_> =
            folder.iter().rev().take(2).map(|at| at.to_string_lossy()).collect();
        parts.reverse();
        parts.join("/")
    }

    pub(crate) fn read(folder: &Path) -> Result<Self, FileError> {
        let path = folder.join("case.toml");
        let label: Label = stored::read(&path)?;
        let wrong = |why: &str| Err(FileError::at(&path)(why));
        let exit = match (label.exit_code, label.signal) {
            (Some(code), None) => Exit::Code(code),
            (None, Some(signal)) => Exit::Signal(signal),
            _ => return wrong("give either `exit-code` or `signal`"),
        };
        if (label.status == Status::Succeeded) != label.answer.is_some() {
            return wrong("give `answer` when the status is succeeded, and only then");
        }
        if label.origin == Origin::Recorded && label.recorded_from.is_none() {
            return wrong("name the CLI's version in `recorded-from`");
        }
        if !folder.join("stdout").is_file() {
            return wrong("the file `stdout` must stand beside it, even if empty");
        }
        let name = Self::name_of(folder);
        let grammar = name.split('/').next().unwrap_or_default().to_owned();
        let output = Output::read(folder, exit, label.terms.in_format(&grammar))?;
        Ok(Self { name, grammar, label, output })
    }
}
