//! The suites that every longrein provider must pass.
