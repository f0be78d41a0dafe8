//! A run's options as people write them: as flags, under `[run]` in `longrein.toml`, or as a job
//! of a batch. All three have the same names and meanings.

mod defaults;
mod request;

use std::path::{Path, PathBuf};

use longrein_core::Dollars;
use serde::{Deserialize, Serialize};

pub(crate) use self::request::duration;

macro_rules! options {
    (
        values { $($(#[$value_meta:meta])* $value:ident: $type:ty = $value_name:literal,)* }
        lists { $($(#[$list_meta:meta])* $list:ident: $item:ty = $item_name:literal,)* }
        switches { $($(#[$switch_meta:meta])* $switch:ident,)* }
    ) => {
        /// The options of one run. Each is optional, so that layers of them can be merged.
        #[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
        #[cfg_attr(feature = "clap", derive(clap::Args), command(about = None, long_about = None))]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
        #[non_exhaustive]
        pub struct Options {
            $(
                $(#[$value_meta])*
                #[cfg_attr(feature = "clap", arg(long, value_name = $value_name))]
                #[serde(skip_serializing_if = "Option::is_none")]
                pub $value: Option<$type>,
            )*
            $(
                $(#[$list_meta])*
                #[cfg_attr(feature = "clap", arg(long, value_name = $item_name))]
                #[serde(skip_serializing_if = "Vec::is_empty")]
                pub $list: Vec<$item>,
            )*
            $(
                $(#[$switch_meta])*
                #[cfg_attr(feature = "clap", arg(
                    long, value_name = "BOOL", num_args = 0..=1, require_equals = true,
                    default_missing_value = "true", hide_possible_values = true
                ))]
                #[serde(skip_serializing_if = "Option::is_none")]
                pub $switch: Option<bool>,
            )*
            /// What the run that `continue` names would ask next, with a stand-in for the brief.
            #[cfg_attr(feature = "clap", arg(skip))]
            #[serde(skip)]
            pub(crate) earlier: Option<Box<longrein_core::Request>>,
        }

        impl Options {
            /// These options on top of `defaults`. A value replaces; a list adds. A model, an
            /// effort and a binary are not taken from defaults that name another provider.
            pub fn over(self, mut defaults: Self) -> Self {
                defaults.leave_for(self.provider.as_deref());
                $(defaults.$list.extend(self.$list);)*
                Self {
                    $($value: self.$value.or(defaults.$value),)*
                    $($list: defaults.$list,)*
                    $($switch: self.$switch.or(defaults.$switch),)*
                    earlier: self.earlier.or(defaults.earlier),
                }
            }
        }
    };
}

options! {
    values {
        /// The CLI to run, such as grok or claude-code; `longrein profiles` lists them
        provider: String = "ID",
        /// The model, by name
        model: String = "MODEL",
        /// The file that says what to do; `-` reads standard input
        brief: PathBuf = "FILE",
        /// The workspace (default: the current folder)
        cwd: PathBuf = "DIR",
        /// How hard the model thinks; `longrein profiles ID` lists the choices
        effort: String = "E",
        /// The vendor's binary (default: found on PATH)
        bin: PathBuf = "PATH",
        /// The kind of work, which sets other options: code or review
        preset: String = "NAME",
        /// How to drive the CLI: headless (default) or acp; a preset picks what the CLI needs
        transport: String = "HOW",
        /// What the worker may change: read-only (default), workspace-write or external
        sandbox: String = "MODE",
        /// What enforces longrein's boundary: bubblewrap, landlock or seatbelt (default: the best)
        boundary: String = "NAME",
        /// How long to wait for the first output (default: 60s)
        start_timeout: String = "D",
        /// How long the worker may be silent while no tool runs (default: 300s)
        stall_timeout: String = "D",
        /// How long the whole run may take (default: 30m)
        timeout: String = "D",
        /// How long each check may take (default: 10m)
        check_timeout: String = "D",
        /// End the run when it makes more tool calls than this
        max_tool_calls: u64 = "N",
        /// End the run when one call gets the same result this often in a row
        max_repeats: u64 = "N",
        /// End the run when it has used this many tokens, repairs included
        max_tokens: u64 = "N",
        /// End the run when it has cost this many US dollars, repairs included
        max_cost: Dollars = "USD",
        /// Hand a failed check, report or schema back to the worker, up to this often
        repair: u32 = "N",
        /// Give a new brief to this run's conversation and workspace; its options are the defaults
        r#continue: String = "RUN",
        /// Where a job in a repository of its own starts (default: HEAD)
        base: String = "REF",
        /// Give the worker the tools of the `mcpServers` in this JSON file
        mcp_config: PathBuf = "FILE",
        /// When the run or batch ends in any way, run this with the JSON result on standard input
        notify: String = "COMMAND",
        /// How long that command may take (default: 60s)
        notify_timeout: String = "D",
        /// Require an answer that fits the JSON Schema in this file
        schema: PathBuf = "FILE",
        /// Run the real CLI against a scripted model: this script, or `built-in`
        #[cfg_attr(feature = "clap", arg(num_args = 0..=1, default_missing_value = BUILT_IN_SCRIPT))]
        rehearse: PathBuf = "SCRIPT",
    }
    lists {
        /// Approve tool calls, as in 'Bash(git *)', 'Edit(src/**)' or 'Read'; repeatable
        #[cfg_attr(feature = "clap", arg(allow_hyphen_values = true))]
        allow: String = "RULE",
        /// Stop tool calls, whatever approves them; repeatable
        #[cfg_attr(feature = "clap", arg(allow_hyphen_values = true))]
        deny: String = "RULE",
        /// Pass this variable to the worker; repeatable
        env: String = "NAME",
        /// A command that must pass in the workspace after the worker; repeatable
        check: String = "COMMAND",
        /// A command that makes the workspace ready, before the worker; repeatable
        setup: String = "COMMAND",
        /// Ignored files to bring into a job's own repository; repeatable
        copy: String = "GLOB",
        /// Paths that must end as they began; repeatable
        protect: String = "GLOB",
        /// List these calls instead of failing the run: slips or denials; repeatable
        tolerate: String = "KIND",
        /// Give the worker skills, subagents, web or memory; repeatable
        enable: String = "WHAT",
        /// Let the external sandbox read this path; repeatable
        mount_ro: PathBuf = "PATH",
        /// Let the external sandbox write this path; repeatable
        mount_rw: PathBuf = "PATH",
    }
    switches {
        /// Put every tool call before longrein's guard
        guard,
        /// Require a report of what was done, and check its files on disk
        claims,
        /// Fail the run if the worker changes nothing
        require_changes,
        /// Run the checks first, and start no worker if all pass
        expect_red,
        /// Leave out the checks of the repository's `[project]` table, as a review may
        no_project_checks,
        /// Keep the workspace read-only in the external sandbox
        read_only_workspace,
        /// The caller is the external boundary, as a CI container is
        already_isolated,
        /// In a rehearsal, load the CLI's configuration as an ordinary start would
        installed_config,
        /// Run a version that nobody has approved
        allow_unqualified,
        /// List failed and denied tools instead of failing the run
        tolerate_tool_failures,
        /// Accept an endpoint that reports no token counts
        allow_missing_usage,
    }
}

const BUILT_IN_SCRIPT: &str = "built-in";
const STANDARD_INPUT: &str = "-";

impl Options {
    /// Drops what belongs to this provider, if `next` is another.
    fn leave_for(&mut self, next: Option<&str>) {
        let both = self.provider.as_deref().zip(next);
        if both.is_some_and(|(own, next)| !own.eq_ignore_ascii_case(next)) {
            self.model = None;
            self.effort = None;
            self.bin = None;
        }
    }

    /// Takes relative paths from `folder`, as for options that a file in it holds.
    pub fn relative_to(mut self, folder: &Path) -> Self {
        let is_word = |path: &Path, word: &str| path.as_os_str() == word;
        let brief = self.brief.as_mut().filter(|path| !is_word(path, STANDARD_INPUT));
        let script = self.rehearse.as_mut().filter(|path| !is_word(path, BUILT_IN_SCRIPT));
        // A bare name is looked up on PATH.
        let bin = self.bin.as_mut().filter(|path| path.components().count() > 1);
        let (cwd, schema) = (self.cwd.as_mut(), self.schema.as_mut());
        let single = [brief, script, bin, cwd, schema, self.mcp_config.as_mut()];
        for path in single.into_iter().flatten().chain(&mut self.mount_ro).chain(&mut self.mount_rw)
        {
            *path = match (path.strip_prefix("~"), std::env::home_dir()) {
                (Ok(rest), Some(home)) => home.join(rest),
                _ => folder.join(&*path),
            };
        }
        self
    }
}
