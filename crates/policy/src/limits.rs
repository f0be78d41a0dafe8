//! The bounds that keep analysis quick and its stack small, and what is said past them.

/// The longest command that is analysed, in bytes.
pub(crate) const MAX_COMMAND_BYTES: usize = 2 << 20;

/// How deep groups, substitutions, wrappers and inner shells may nest, all counted together.
pub(crate) const MAX_NESTING: usize = 48;

/// How many bytes loops, variables and inner shells may go through for a command of `length`.
pub(crate) fn work_allowed(length: usize) -> usize {
    (1 << 20) + 32 * length
}

/// Why a call could not be analysed in full.
#[derive(Debug, Clone, Copy, thiserror::Error)]
pub(crate) enum Undecidable {
    #[error("This is not valid shell (expected: {0}). Fix its syntax or quoting.")]
    Syntax(&'static str),
    #[error("This command holds a NUL byte. Remove it.")]
    Nul,
    #[error("This command is longer than {} MiB. Split it up.", MAX_COMMAND_BYTES >> 20)]
    TooLong,
    #[error("This command nests more than {MAX_NESTING} levels deep. Flatten it.")]
    TooDeep,
    #[error("This command expands to too much to check. Split it up.")]
    TooMuchWork,
}
