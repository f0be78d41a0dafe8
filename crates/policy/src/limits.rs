//! The bounds that keep analysis quick and its stack small, and what is said past them.

/// The longest command that is analysed, in bytes.
pub(crate) const MAX_COMMAND_BYTES: usize = 2 << 20;

/// How deep groups, substitutions, wrappers and inner shells may nest, all counted together.
pub(crate) const MAX_NESTING: usize = 48;

/// How many words, or parts of words, one command may have with all that is nested in it. A
/// script's commands are read and dropped one by one.
pub(crate) const MAX_WORDS: usize = 200_000;

/// How much work a command of `length` may take. A unit is about a byte of memory, or a
/// hundredth of a microsecond.
pub(crate) fn work_allowed(length: usize) -> usize {
    ((4 << 20) + 40 * length).min(46 << 20)
}

/// The work of each step, on top of its text.
pub(crate) const STEP: usize = 8;
/// The work of making or keeping a value that was not spelled out.
pub(crate) const VALUE: usize = 112;
/// The work of putting a program before every rule.
pub(crate) const PROGRAM: usize = 320;
/// The work of putting a file before every rule.
pub(crate) const FILE: usize = 256;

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
    #[error("This command has more than {MAX_WORDS} words. Split it up.")]
    TooManyWords,
    #[error("Only the language of sh and bash can be checked. Write this command in that.")]
    OtherShell,
    #[error("This command expands to too much to check. Split it up.")]
    TooMuchWork,
}
