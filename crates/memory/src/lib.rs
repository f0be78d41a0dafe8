//! Remembered claims, work items and ballots for coding agents.
