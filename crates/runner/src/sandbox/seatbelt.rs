//! The Seatbelt back end, for macOS: each layer of the view is a rule, and a later rule wins.
//!
//! Paths go in as parameters, so that none is ever read as part of the profile.

use std::ffi::OsString;
use std::fmt::Write;

use longrein_core::{Backend, Problem};

use super::view::{Layer, View};

const PROGRAM: &str = "/usr/bin/sandbox-exec";

const PREAMBLE: &str = "(version 1)
(allow default)
(deny signal)
(allow signal (target same-sandbox))
(deny appleevent-send lsopen job-creation)
";

const DEVICES: &str = r##"(allow file-write-data (regex #"^/dev/(null|zero|u?random|dtracehelper|ptmx|tty|ttys[0-9]+|fd/[0-9]+|std(out|err))$"))"##;

/// The command line up to the program.
pub(super) fn command(view: &View) -> Result<Vec<OsString>, Problem> {
    view.refuse_stand_ins(Backend::Seatbelt)?;
    let mut profile = PREAMBLE.to_owned();
    let mut argv = vec![PROGRAM.into()];
    for (number, (path, layer)) in view.layers().enumerate() {
        let within = format!("(subpath (param \"P{number}\"))");
        let rule = match layer {
            Layer::Processes => continue,
            Layer::Devices => DEVICES.to_owned(),
            // As a mount cannot, the folder itself cannot move and take what is protected along.
            Layer::Writable | Layer::Temporary => format!(
                "(allow file-read-data file-write* {within}) \
                 (deny file-write-unlink (require-all (literal (param \"P{number}\")) (vnode-type DIRECTORY)))"
            ),
            Layer::ReadOnly => {
                format!("(allow file-read-data {within}) (deny file-write* {within})")
            }
            // Names can still be looked up, or nothing below could be reached.
            _ => format!("(deny file-read-data file-write* {within})"),
        };
        let _ = writeln!(profile, "{rule}");
        let mut parameter = OsString::from(format!("P{number}="));
        parameter.push(path);
        argv.extend(["-D".into(), parameter]);
    }
    argv.extend(["-p".into(), profile.into(), "--".into()]);
    Ok(argv)
}
