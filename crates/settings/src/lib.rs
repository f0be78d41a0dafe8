//! Where longrein keeps its files, and how `longrein.toml` is found.
//!
//! Dispatch, the guard and memory each own one section of that file. This crate finds the
//! files and says whose they are; it knows no section's contents.

mod atomic;
mod file;
mod git;
mod places;
mod read;

pub use atomic::{remove_draft, write_atomically};
pub use file::{ConfigError, ConfigFile, FILE_NAME, repository_root, version_advice};
pub use places::{NoHome, Places};

// For longrein's other crates, and no part of the stable interface.
#[doc(hidden)]
pub use {
    git::{GitFolders, follow_git_pointer},
    read::{read_bounded, read_file, read_text, read_versioned},
};
