//! `destructive-delete`: recursive deletion of what is not the agent's to delete, and raw disks.

use super::Finding;
use crate::arg::{Flags, UNKNOWN, among};
use crate::event::{Command, Event, Use};
use crate::site::{self, Place, Site, within};
use crate::{Level, glob};

const DISKS: &str =
    "sd hd vd xvd nvme mmcblk disk rdisk mapper/ md dm- loop nbd rbd zvol/ root block/";

pub(super) fn check(event: Event, site: &Site) -> Option<Finding> {
    match event {
        Event::File(place, Use::Remove { recursive: true }) => deletion(place, site),
        Event::File(place, Use::Write(_) | Use::Append(_) | Use::Edit { .. }) => {
            place.either(is_disk).then(|| Finding::about("This writes to the disk", &place.path))
        }
        Event::Run(command) => erases_disk(command)
            .then(|| Finding::about("A disk is erased or repartitioned by", command.program)),
        _ => None,
    }
}

fn is_disk(path: &str) -> bool {
    path.strip_prefix("/dev/").is_some_and(|name| DISKS.split(' ').any(|d| name.starts_with(d)))
}

fn erases_disk(command: &Command) -> bool {
    let any = |words: &str| command.args.iter().any(|arg| among(&arg.text, words));
    let flags = || Flags::read(command.args, "");
    let writes = match command.program {
        "diskutil" => return any("eraseDisk eraseVolume zeroDisk secureErase partitionDisk"),
        "wipefs" => flags().has("a all o offset") && !flags().has("n no-act"),
        "fdisk" | "sfdisk" | "gdisk" | "cfdisk" => !flags().has("l list d dump J json"),
        "sgdisk" => flags().has("Z z zap zap-all o clear d delete n new"),
        "parted" => any("mklabel mktable mkpart rm resizepart"),
        "cryptsetup" => any("luksFormat erase luksErase"),
        "badblocks" => flags().has("w"),
        "nvme" => any("format sanitize"),
        name => {
            name.starts_with("mkfs")
                || name.starts_with("newfs")
                || among(name, "mke2fs mkswap mkdosfs mkntfs blkdiscard pvcreate")
        }
    };
    writes
        && command
            .args
            .iter()
            .any(|arg| is_disk(&site::join("/", &arg.text)) && arg.text.starts_with('/'))
}

fn deletion(place: &Place, site: &Site) -> Option<Finding> {
    if place.root_if_unset {
        let what = "If the variable is empty this deletes the root folder; write `${name:?}`.";
        return Some(Finding { at_most: Level::Ask, ..Finding::new(what) });
    }
    let path = place.real.as_str();
    if path.starts_with(UNKNOWN) {
        return None;
    }
    let folders = site.folders();
    // Emptying a folder is as bad as deleting it.
    let mut emptied = path;
    while place.glob && is_everything(site::name(emptied)) {
        emptied = site::parent(emptied);
    }
    let takes = |folder: &str| {
        within(folder, path)
            || folder == emptied && site::parent(path) == emptied
            || place.glob && path.len() <= site::MAX_PATH_BYTES && glob::covers(path, folder)
    };
    let history = format!("{}/.git", folders.workspace);
    let what = if emptied == "/" {
        "This deletes the root folder through"
    } else if takes(&folders.home) {
        "This deletes the home folder through"
    } else if takes(&folders.workspace) {
        "This deletes the workspace through"
    } else if path == history || path == format!("{history}/objects") || emptied == history {
        "This deletes the repository's history in"
    } else if folders.workspace != "/" && within(path, &folders.workspace) || site.is_scratch(path)
    {
        return None;
    } else {
        "This deletes recursively outside the workspace, at"
    };
    Some(Finding::about(what, &place.path))
}

fn is_everything(pattern: &str) -> bool {
    among(pattern, "* ** .* ?* .[!.]* .[^.]* .??*")
}
