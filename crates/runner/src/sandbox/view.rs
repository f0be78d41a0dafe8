//! The file system as a worker sees it: a mount for each path, the deepest one deciding.
//!
//! Mounts are kept by real path, since bubblewrap cannot mount on a link. The links that led to a
//! path are made again wherever the folder that held them is hidden.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use longrein_core::{Access, Backend, Mount, Openings, Problem};

use super::placeholder::Reservation;
use super::setup::unavailable;

/// What is mounted at a path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Layer {
    /// The machine's own, devices included.
    Machine,
    Writable,
    ReadOnly,
    /// An empty folder that takes writes and forgets them.
    Private,
    /// As `Private` where it can be mounted. Otherwise it is the machine's own, and writable.
    Temporary,
    /// The folder as it is, with every change going to this other one.
    Overlay(PathBuf),
    /// An empty folder that stays empty.
    EmptyFolder,
    EmptyFile,
    /// Another file, read-only.
    StandIn(PathBuf),
    Devices,
    Processes,
}

#[derive(Debug)]
pub(super) struct View {
    /// Paths sort parents first, which is the order to mount them in.
    layers: BTreeMap<PathBuf, Layer>,
    links: BTreeMap<PathBuf, PathBuf>,
    /// The run cannot do without these, so hiding a folder above them spares them.
    essential: Vec<PathBuf>,
    reservations: Vec<Reservation>,
    /// Read-only, but the user's own programs write there too, so a change is never undone.
    lenient: Vec<PathBuf>,
}

impl Layer {
    /// Whether it is a folder that starts out empty.
    fn is_blank(&self) -> bool {
        matches!(self, Self::Private | Self::Temporary | Self::EmptyFolder)
    }
}

impl View {
    /// Everything as `root` says, with a `/proc` of its own.
    pub(super) fn new(root: Layer) -> Self {
        let layers = [("/".into(), root), ("/proc".into(), Layer::Processes)].into();
        let (links, essential, reservations, lenient) = Default::default();
        Self { layers, links, essential, reservations, lenient }
    }

    pub(super) fn of_machine(workspace: &Path) -> Self {
        let mut view = Self::new(Layer::Machine);
        view.essential.push(workspace.to_owned());
        view
    }

    /// The mount that decides about a real path, and where it is.
    pub(super) fn covering<'a>(&self, real: &'a Path) -> (&'a Path, &Layer) {
        let found = real.ancestors().find_map(|above| Some((above, self.layers.get(above)?)));
        found.unwrap_or((real, &Layer::EmptyFolder))
    }

    pub(super) fn is_writable(&self, real: &Path) -> bool {
        matches!(self.covering(real).1, Layer::Machine | Layer::Writable)
    }

    pub(super) fn is_visible(&self, real: &Path) -> bool {
        self.is_writable(real)
            || matches!(self.covering(real).1, Layer::ReadOnly | Layer::Overlay(_))
    }

    /// Whether writes go only where a layer opens the way.
    pub(super) fn is_confined(&self) -> bool {
        !self.is_writable("/".as_ref())
    }

    pub(super) fn is_lenient(&self, real: &Path) -> bool {
        self.lenient.iter().any(|lenient| lenient == real)
    }

    /// What must stay closed below `folder`, if that is opened for writing as a whole. Of what lies
    /// in a writable layer, that is only a hidden home or a workspace.
    pub(super) fn walls_in(&self, folder: &Path) -> Vec<&Path> {
        let is_wall = |(path, layer): &(&Path, &Layer)| {
            let mut between = path.ancestors().take_while(|above| above.starts_with(folder));
            !matches!(layer, Layer::Writable | Layer::Temporary)
                && (**layer == Layer::Private
                    || self.essential.iter().any(|essential| essential == path)
                    || !between.any(|above| self.layers.get(above) == Some(&Layer::Writable)))
        };
        let below = self.layers().filter(|(path, _)| path.starts_with(folder));
        below.filter(is_wall).map(|(path, _)| path).collect()
    }

    /// Whether showing this real path would lay open a whole hidden folder, such as home.
    pub(super) fn holds_private(&self, real: &Path) -> bool {
        self.layers().any(|(path, layer)| layer.is_blank() && path.starts_with(real))
    }

    /// Mounts `layer` at `path`, if that exists.
    pub(super) fn put(&mut self, path: &Path, layer: Layer) {
        if path.exists() {
            let real = self.resolve(path);
            self.layers.insert(real, layer);
        }
    }

    /// Mounts `layer` at a path that the run cannot do without. It may not exist yet.
    pub(super) fn put_essential(&mut self, path: &Path, layer: Layer) {
        let real = self.resolve(path);
        self.essential.push(real.clone());
        self.layers.insert(real, layer);
    }

    /// Keeps `path` as it is when a folder above it is hidden.
    pub(super) fn spare(&mut self, path: &Path) {
        let real = self.resolve(path);
        self.essential.push(real);
    }

    /// Makes `path` readable if it is hidden, unless that would show a whole hidden folder.
    pub(super) fn reveal(&mut self, path: &Path) {
        if path.exists() {
            let real = self.resolve(path);
            if !self.is_visible(&real) && !self.holds_private(&real) {
                self.layers.insert(real, Layer::ReadOnly);
            }
        }
    }

    /// Makes `path`, and all that was mounted below it, look empty.
    pub(super) fn hide(&mut self, path: &Path) {
        let Ok(real) = path.canonicalize() else { return };
        let spared: Vec<_> = (self.essential.iter())
            .filter(|path| path.starts_with(&real) && **path != real)
            .map(|path| (path.clone(), self.covering(path).1.clone()))
            .collect();
        let visible = self.is_visible(&real);
        self.layers.retain(|path, _| {
            !path.starts_with(&real) || spared.iter().any(|(kept, _)| path.starts_with(kept))
        });
        // What was hidden already shows again, now that its layer is gone.
        if visible || self.is_visible(&real) {
            let layer = if real.is_dir() { Layer::EmptyFolder } else { Layer::EmptyFile };
            self.layers.insert(real, layer);
        }
        self.layers.extend(spared);
    }

    /// Stops writes to a real path. Each folder on the way to it becomes a mount as well: a mount
    /// cannot be renamed, so the path cannot be moved aside and made anew.
    pub(super) fn freeze(&mut self, real: &Path) {
        if self.is_writable(real) {
            let (mount, layer) = self.covering(real);
            if *layer == Layer::Writable {
                let between = real.ancestors().take_while(|above| *above != mount);
                self.layers.extend(between.map(|above| (above.to_owned(), Layer::Writable)));
            }
            self.layers.insert(real.to_owned(), Layer::ReadOnly);
        }
    }

    /// Stops `path` from being written, replaced or created. Until it exists, a placeholder holds
    /// its place: a file with `contents`, or else a folder.
    pub(super) fn protect(
        &mut self,
        path: &Path,
        contents: Option<&'static str>,
    ) -> Result<(), Problem> {
        let mut links = BTreeMap::new();
        let real = resolve(path, &mut links);
        if let Some(link) = links.keys().find(|link| self.is_writable(link)) {
            return Err(unavailable(format!(
                "{} is a link, which the sandbox cannot stop the worker from replacing. Make it a \
                 real file or folder (core.hooksPath can name a shared hooks folder), or use \
                 --read-only-workspace",
                link.display()
            )));
        }
        if self.is_writable(&real) {
            let first_missing = real.ancestors().take_while(|above| !above.exists()).last();
            let held = first_missing.unwrap_or(&real);
            self.freeze(held);
            let contents = contents.filter(|_| held == real);
            self.reservations.push(Reservation { path: held.to_owned(), contents });
        }
        Ok(())
    }

    /// Protects a file or folder of a CLI's own. Of a link, only what it leads to is protected.
    fn protect_setting(&mut self, path: &Path) -> Result<(), Problem> {
        let real = self.resolve(path);
        self.lenient.push(real.clone());
        let contents = real.extension().map(|kind| if kind == "json" { "{}\n" } else { "" });
        self.protect(&real, contents)
    }

    /// Opens the folder of a login, and closes again all in it but the login and its locks.
    fn open_around(&mut self, login: &Path) {
        let (Some(folder), Some(name)) = (login.parent(), login.file_name()) else { return };
        if self.holds_private(folder) {
            return self.put(login, Layer::Writable);
        }
        self.put(folder, Layer::Writable);
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let (path, found) = (entry.path(), entry.file_name().display().to_string());
            let comes_and_goes = found.contains(".lock") || found.contains(".tmp");
            let is_link = entry.file_type().is_ok_and(|kind| kind.is_symlink());
            if !comes_and_goes && !is_link && !found.starts_with(&*name.to_string_lossy()) {
                self.layers.entry(path.clone()).or_insert(Layer::ReadOnly);
                self.lenient.push(path);
            }
        }
    }

    /// Applies one of a plan's restrictions over everything mounted so far.
    pub(super) fn restrict(&mut self, mount: &Mount) -> Result<(), Problem> {
        let real = mount.path.canonicalize();
        match (&mount.stand_in, mount.access, real) {
            (Some(_), _, Err(error)) => {
                let path = mount.path.display();
                return Err(unavailable(format!("cannot replace {path} for this run: {error}")));
            }
            (Some(file), ..) => self.put(&mount.path, Layer::StandIn(file.clone())),
            (None, Access::Protected, _) => self.protect_setting(&mount.path)?,
            (None, _, Err(_)) => {}
            (None, Access::Renewable, Ok(real)) => self.open_around(&real),
            (None, Access::Writable, _) => self.put(&mount.path, Layer::Writable),
            (None, Access::ReadOnly, Ok(real)) => {
                let kept =
                    |path: &Path| self.essential.iter().any(|kept| *kept != real && kept == path);
                for (path, layer) in &mut self.layers {
                    if path.starts_with(&real) && *layer == Layer::Writable && !kept(path) {
                        *layer = Layer::ReadOnly;
                    }
                }
                if self.layers.get(&real) == Some(&Layer::Machine) {
                    // A read-only mount forbids devices, `/dev/null` among them.
                    self.layers.insert("/dev".into(), Layer::Devices);
                }
                self.freeze(&real);
            }
            (None, _, Ok(real)) => self.hide(&real),
        }
        Ok(())
    }

    pub(super) fn reservations(&self) -> &[Reservation] {
        &self.reservations
    }

    /// Parents first.
    pub(super) fn layers(&self) -> impl Iterator<Item = (&Path, &Layer)> {
        self.layers.iter().map(|(path, layer)| (path.as_path(), layer))
    }

    /// The links that led to what is shown, and lie in a hidden folder, each with its target.
    pub(super) fn hidden_links(&self) -> impl Iterator<Item = (&Path, &Path)> {
        let hidden = self.links.iter().filter(|(link, _)| self.covering(link).1.is_blank());
        hidden.map(|(link, target)| (link.as_path(), target.as_path()))
    }

    /// Where writes go through. A private folder takes them only if it is `mounted`.
    pub(super) fn openings(&self, mounted: bool) -> Openings {
        let mut openings = Openings::default();
        for (path, layer) in self.layers() {
            let open = match layer {
                Layer::ReadOnly | Layer::EmptyFolder | Layer::StandIn(_) => false,
                Layer::Private => mounted,
                _ => true,
            };
            openings.set(path, open);
        }
        openings
    }

    /// Only a mount can show one file in place of another.
    pub(super) fn refuse_stand_ins(&self, backend: Backend) -> Result<(), Problem> {
        match self.layers().find(|(_, layer)| matches!(layer, Layer::StandIn(_))) {
            Some((path, _)) => Err(unavailable(format!(
                "this run must replace {}, which {backend} cannot; use bubblewrap",
                path.display()
            ))),
            None => Ok(()),
        }
    }

    fn resolve(&mut self, path: &Path) -> PathBuf {
        resolve(path, &mut self.links)
    }
}

/// The real path of `path`, whose end need not exist. Notes each link on the way in `links`.
fn resolve(path: &Path, links: &mut BTreeMap<PathBuf, PathBuf>) -> PathBuf {
    fn walk(
        real: &mut PathBuf,
        path: &Path,
        links: &mut BTreeMap<PathBuf, PathBuf>,
        hops: &mut u8,
    ) {
        for part in path.components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir => _ = real.pop(),
                part => real.push(part),
            }
            if *hops > 0
                && let Ok(target) = real.read_link()
            {
                *hops -= 1;
                links.insert(real.clone(), target.clone());
                real.pop();
                walk(real, &target, links, hops);
            }
        }
    }
    let mut real = PathBuf::new();
    // The kernel gives up after as many.
    let mut hops = 40;
    walk(&mut real, &std::path::absolute(path).unwrap_or_default(), links, &mut hops);
    real
}
