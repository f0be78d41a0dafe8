//! The program with a fake `warp-terminal` as its worker, inside the real external sandbox.
#![cfg(all(feature = "cli", feature = "warp", target_os = "linux"))]

mod approval;
mod claims;
mod faults;
mod machine;
mod sandbox;
mod skill;
