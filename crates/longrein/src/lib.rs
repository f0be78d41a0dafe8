//! Runs coding-agent CLIs as unattended workers and guards them with hooks.
