//! The mounts of a sandbox.
use longrein_core::{Access, Mount};
use std::ffi::OsString;
pub(super) struct View;
impl View {
    pub(super) fn restrict(mounts: &[Mount]) -> Vec<OsString> {
        let mut args: Vec<OsString> = Vec::new();
        for mount in mounts {
            let Ok(path) = mount.path.canonicalize() else { continue };
            match mount.access {
                Access::Writable => args.extend(["--bind".into(), path.clone().into()]),
                Access::ReadOnly => args.extend(["--ro-bind".into(), path.clone().into()]),
                _ if path.is_dir() => args.push("--tmpfs".into()),
                _ => args.extend(["--dev-bind".into(), "/dev/null".into()]),
            }
            args.push(path.into());
        }
        args
    }
}
