//! What goes into a worker and what comes out.

use longrein_core::Exit;

use crate::bench::{finish, shell, start};

#[tokio::test]
async fn output_and_exit() {
    for (script, stdout, stderr, exit) in [
        ("echo out; echo err >&2; exit 3", "out\n", "err\n", Exit::Code(3)),
        ("cat; printf 'no newline'", "no newline", "", Exit::Code(0)),
        ("kill -SEGV $$", "", "", Exit::Signal(11)),
        ("exit 139", "", "", Exit::Code(139)),
        ("exec >&- 2>&-; sleep 0.1; exit 4", "", "", Exit::Code(4)),
        ("setsid sleep 600 & echo left", "left\n", "", Exit::Code(0)),
    ] {
        let ran = finish(start(&shell(script, "/"))).await;
        assert_eq!(
            (&*ran.stdout, &*ran.stderr, ran.ending),
            (stdout, stderr, Ok(exit)),
            "{script}"
        );
    }
}
