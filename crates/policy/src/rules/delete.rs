//! `destructive-delete`: recursive deletion of what is not the agent's to delete, and raw disks.

use super::Finding;
use crate::arg::{Flags, UNKNOWN, UNSET_FOLDER, among};
use crate::event::{Command, Event, Use};
use crate::glob;
use crate::site::{self, Place, Site, within};

const DISKS: &str =
    "sd hd vd xvd nvme mmcblk disk rdisk mapper/ md dm- loop nbd rbd zvol/ root block/";

/// What package managers download again, below the home folder unless it starts with `/`.
const CACHES: &str = ".npm/_cacache .npm/_npx .npm/_logs .yarn/cache .yarn/berry/cache .pnpm-store \
    .local/share/pnpm/store Library/pnpm/store .bun/install/cache .node-gyp .cargo/registry .cargo/git \
    go/pkg/mod .m2/repository .gradle/caches .ivy2/cache .nuget/packages .composer/cache .pub-cache \
    .bundle/cache .conda/pkgs Library/Developer/Xcode/DerivedData /var/lib/apt/lists /var/cache/apt \
    /var/cache/apk /var/cache/dnf /var/cache/yum";
/// The same, within `~/.cache` or `~/Library/Caches`.
const CACHE_NAMES: &str = "pip uv pypoetry pipenv pdm pre-commit yarn Yarn pnpm node node-gyp deno \
    typescript go-build golangci-lint composer ccache sccache ms-playwright Cypress puppeteer prisma \
    CocoaPods Homebrew";

/// What a repository cannot do without, or holds nowhere else.
const GIT_PARTS: &str = "HEAD index packed-refs refs objects logs";

pub(super) fn check(event: Event, site: &Site) -> Option<Finding> {
    match event {
        Event::File(place, Use::Write(_) | Use::Append(_) | Use::Edit { .. })
            if place.either(is_disk) =>
        {
            Some(Finding::about("This writes to the disk", &place.path))
        }
        Event::File(place, Use::Remove { recursive: true }) => {
            deletion(place, site).or_else(|| git_part(place, site))
        }
        Event::File(place, Use::Remove { .. }) => {
            sweep(place, site).or_else(|| git_part(place, site))
        }
        Event::File(place, Use::Write(_) | Use::Move) => git_part(place, site),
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
        return Some(Finding::new(what).only_ask());
    }
    let path = place.real.as_str();
    // Emptying a folder is as bad as deleting it.
    let mut emptied = path;
    while place.glob && is_everything(site::name(emptied)) {
        emptied = site::parent(emptied);
    }
    if emptied == UNSET_FOLDER {
        let what = "If the variable is empty, `cd` fails to leave and this deletes the wrong folder; write `${name:?}`.";
        return Some(Finding::new(what).only_ask());
    }
    if path.starts_with(UNKNOWN) {
        return None;
    }
    let folders = site.folders();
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
    } else if folders.workspace != "/" && within(path, &folders.workspace)
        || site.is_scratch(path)
        || is_cache(path, site)
    {
        return None;
    } else {
        "This deletes recursively outside the workspace, at"
    };
    Some(Finding::about(what, &place.path))
}

/// `rm FOLDER/*`, which needs no `-r` to do harm.
fn sweep(place: &Place, site: &Site) -> Option<Finding> {
    let path = place.real.as_str();
    (place.glob
        && is_everything(site::name(path))
        && site.is_outside(path)
        && !is_cache(path, site))
    .then(|| Finding::about("This deletes every file in", site::parent(&place.path)).only_ask())
}

fn git_part(place: &Place, site: &Site) -> Option<Finding> {
    let inside = place.real.strip_prefix(&site.folders().workspace)?.strip_prefix("/.git")?;
    let part = inside.strip_prefix('/').and_then(|inside| inside.split('/').next());
    let left_behind = inside.ends_with(".lock") || site::name(inside).starts_with("tmp_");
    (inside.is_empty() || part.is_some_and(|part| among(part, GIT_PARTS)) && !left_behind)
        .then(|| Finding::about("This damages the repository through", &place.path).only_ask())
}

fn is_cache(path: &str, site: &Site) -> bool {
    let below_home =
        path.strip_prefix(&site.folders().home).and_then(|rest| rest.strip_prefix('/'));
    let path = below_home.unwrap_or(path);
    let named = path.strip_prefix(".cache/").or(path.strip_prefix("Library/Caches/"));
    named.and_then(|rest| rest.split('/').next()).is_some_and(|name| among(name, CACHE_NAMES))
        || CACHES.split(' ').any(|cache| within(path, cache))
}

fn is_everything(pattern: &str) -> bool {
    among(pattern, "* ** .* ?* .[!.]* .[^.]* .??*")
}
