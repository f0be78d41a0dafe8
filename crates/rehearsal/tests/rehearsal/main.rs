//! The scripted model as a client sees it. The conformance suite plays it to the real CLIs.

mod client;
mod http;
mod play;
mod script;
mod wires;
