//! A scripted model on loopback for trying real agent CLIs.
