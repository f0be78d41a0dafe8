//! What the workspace's tests share: namespaces of their own, and waiting.

use std::process::{Command, Output};
use std::time::{Duration, Instant};
use std::{env, thread};

/// The arguments with which bubblewrap leaves a program only loopback and its own processes.
pub const NAMESPACES: [&str; 8] = [
    "--dev-bind",
    "/",
    "/",
    "--unshare-net",
    "--unshare-pid",
    "--proc",
    "/proc",
    "--die-with-parent",
];

/// Long enough for a loaded machine.
const PATIENCE: Duration = Duration::from_secs(60);

/// bubblewrap with [`NAMESPACES`]. Add any further mounts, then the program.
pub fn enclosure() -> Command {
    let mut bubblewrap = Command::new("bwrap");
    bubblewrap.args(NAMESPACES);
    bubblewrap
}

/// The program and arguments that run the calling test again.
pub fn this_test() -> [String; 4] {
    let program = env::current_exe().unwrap().to_str().unwrap().to_owned();
    let name = thread::current().name().unwrap().to_owned();
    [program, name, "--exact".into(), "--include-ignored".into()]
}

/// True inside namespaces of the test's own, where a stray signal can harm nothing. Outside, it
/// runs the calling test in them and returns false.
pub fn enclosed() -> bool {
    const INSIDE: &str = "LONGREIN_TEST_NAMESPACE";
    if env::var_os(INSIDE).is_some() {
        return true;
    }
    let output = enclosure().args(this_test()).env(INSIDE, "1").output();
    let output = output.expect("these tests need bubblewrap");
    assert!(output.status.success() && said(&output).contains("1 passed"), "{}", said(&output));
    false
}

/// Standard output, then standard error.
pub fn said(output: &Output) -> String {
    String::from_utf8_lossy(&[&*output.stdout, &output.stderr].concat()).into_owned()
}

/// Returns once `holds` does, and fails the test if it never does.
#[track_caller]
pub fn wait_until(holds: impl FnMut() -> bool) {
    eventually("what the test waits for", holds);
}

/// As [`wait_until`], naming `what` it waits for.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "never happened: {what}");
        thread::sleep(Duration::from_millis(5));
    }
}
