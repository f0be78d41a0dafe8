//! The live table, as a terminal shows it.

use std::fs::File;
use std::io::Read;

use rustix::fs::{Mode, OFlags};
use rustix::pty;
use rustix::termios::{Winsize, tcsetwinsize};

use crate::site::{Site, assert_holds};

#[test]
fn the_table_fits_the_screen_and_leaves_only_the_lines_above_it() {
    let (rows, columns) = (30, 64);
    let wide = format!(r"tool '\u001b[2J{}' 'await seen'", "語".repeat(60));
    let site = Site::new(&[("a", ":"), ("b", "await seen; fail broken"), ("日本語", &wide)]);

    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let ours = rustix::fs::open(c"/dev/ptmx", flags, Mode::empty()).unwrap();
    pty::grantpt(&ours).and_then(|()| pty::unlockpt(&ours)).unwrap();
    let theirs = rustix::fs::open(pty::ptsname(&ours, []).unwrap(), flags, Mode::empty()).unwrap();
    let size = Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
    tcsetwinsize(&theirs, size).unwrap();
    let mut batch = site
        .command("batch ../briefs --timeout 60s --state ../s")
        .env("TERM", "xterm")
        .stdout(std::process::Stdio::null())
        .stderr(theirs)
        .spawn()
        .unwrap();

    let (mut ours, mut terminal) = (File::from(ours), vt100::Parser::new(rows, columns, 0));
    let (mut chunk, mut live) = ([0; 4096], String::new());
    while let Ok(read @ 1..) = ours.read(&mut chunk) {
        terminal.process(&chunk[..read]);
        let screen = terminal.screen().contents();
        if screen.contains("語語") && screen.contains("1 succeeded, 0 failed, 2 running") {
            live = screen;
            site.write("home/seen", "");
        }
    }
    assert_eq!(batch.wait().unwrap().code(), Some(1));
    assert_holds(&live, &["JOB     PROVIDER", "\n日本語  grok", r"\u{1b}[2J語", "語…\n"]);
    let left = terminal.screen().contents();
    assert_holds(&left, &["[1/3] a succeeded", "b failed", "日本語 succeeded"]);
    assert!(left.lines().all(|line| line.starts_with("longrein: ")), "{left}");
}
