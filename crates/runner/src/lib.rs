//! Carries out a launch plan and leaves no process or file behind.
