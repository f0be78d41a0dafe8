//! The options whose value is one of a few words.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::Problem;

macro_rules! choice {
    ($(#[$meta:meta])* $type:ident $what:literal { $($(#[$doc:meta])* $variant:ident $name:literal,)* }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[non_exhaustive]
        pub enum $type {
            $($(#[$doc])* #[serde(rename = $name)] $variant,)*
        }

        impl $type {
            /// Every value.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name on the command line.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.name())
            }
        }

        impl FromStr for $type {
            type Err = Problem;

            fn from_str(text: &str) -> Result<Self, Problem> {
                let found = Self::ALL.iter().find(|value| value.name().eq_ignore_ascii_case(text));
                found.copied().ok_or_else(|| {
                    let known = [$($name),*].join(" or ");
                    Problem::bad_request(format!("{text:?} is no {}; use {known}", $what))
                })
            }
        }
    };
}

choice! {
    /// A kind of work, which stands for a set of options. See [`Request::with_preset`](crate::Request::with_preset).
    Preset "preset" {
        /// Change the workspace, and prove it with checks.
        Code "code",
        /// Read the workspace, and answer.
        Review "review",
    }
}

choice! {
    /// How a CLI is driven.
    Transport "transport" {
        /// Its own mode for scripts: a brief in, a stream out.
        Headless "headless",
        /// The Agent Client Protocol.
        Acp "acp",
    }
}

choice! {
    /// Something that a worker has only on request.
    Capability "thing to enable" {
        /// The skills of the repository and the user.
        Skills "skills",
        /// Agents that the worker starts.
        Subagents "subagents",
        /// Searching the web and fetching pages.
        Web "web",
        /// What is remembered about the repository.
        Memory "memory",
    }
}

choice! {
    /// A kind of tool call that went wrong and need not fail the run.
    Tolerance "thing to tolerate" {
        /// Calls that failed without being denied.
        Slips "slips",
        /// Calls that a rule, hook or sandbox stopped.
        Denials "denials",
    }
}

choice! {
    /// What enforces longrein's boundary.
    Backend "boundary" {
        /// Linux namespaces, through the `bwrap` program.
        Bubblewrap "bubblewrap",
        /// Linux's Landlock, which needs no namespace and no privilege.
        Landlock "landlock",
        /// The sandbox of macOS.
        Seatbelt "seatbelt",
    }
}
