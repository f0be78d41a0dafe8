//! The system that a plan is made for, as a value, so that any system's plan can be tested on any.

use std::env::consts;

/// An operating system and a processor.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Platform {
    /// The operating system.
    pub os: Os,
    /// The processor, as in [`std::env::consts::ARCH`].
    pub arch: &'static str,
}

/// An operating system.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Os {
    /// Linux.
    Linux,
    /// macOS.
    MacOs,
    /// Any other.
    Other,
}

/// The one that this program was built for.
impl Default for Platform {
    fn default() -> Self {
        let os = match consts::OS {
            "linux" => Os::Linux,
            "macos" => Os::MacOs,
            _ => Os::Other,
        };
        Self { os, arch: consts::ARCH }
    }
}
