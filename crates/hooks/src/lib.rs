//! Hook payloads, replies and config files of coding-agent CLIs.
