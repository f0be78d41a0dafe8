//! The agent CLIs' own files, as their dialects describe them, by the folder that holds them.
//!
//! A folder counts wherever it is, since a CLI may be started in any home or project.

use std::sync::LazyLock;

use longrein_hooks::{Dialect, Root};

/// An editor's settings, which can turn hooks off but never hold the guard.
pub(crate) const EDITOR_SETTINGS: [&str; 2] = [".vscode/settings.json", "User/settings.json"];

pub(crate) struct Folder {
    /// Its last names, such as `.github/copilot`; empty for the files at a project's root.
    pub(crate) name: &'static str,
    /// The CLI whose own folder this is, if a variable can move it.
    pub(crate) owner: Option<Dialect>,
    /// Its files that can hold or disable hooks.
    pub(crate) files: Vec<&'static str>,
    /// The folders in it from which every file is loaded.
    pub(crate) hook_folders: Vec<&'static str>,
}

pub(crate) static FOLDERS: LazyLock<Vec<Folder>> = LazyLock::new(|| {
    let mut folders: Vec<Folder> = Vec::new();
    for &dialect in Dialect::ALL {
        let system = dialect.vendor().system_settings.iter().map(|path| (Root::Home, &path[1..]));
        for (root, path) in dialect.hook_settings().chain(system) {
            // The plugin's source is among longrein's own files.
            if root == Root::Plugin || EDITOR_SETTINGS.contains(&path) {
                continue;
            }
            let (name, inside) =
                if root == Root::Cli { (dialect.folder(), path) } else { split(path) };
            let at = folders.iter().position(|folder| folder.name == name).unwrap_or_else(|| {
                folders.push(Folder {
                    name,
                    owner: None,
                    files: Vec::new(),
                    hook_folders: Vec::new(),
                });
                folders.len() - 1
            });
            let folder = &mut folders[at];
            if root == Root::Cli && dialect.folder_variable().is_some() {
                folder.owner = Some(dialect);
            }
            match inside.split_once('/') {
                Some((hook_folder, _)) => folder.hook_folders.push(hook_folder),
                None => folder.files.push(inside),
            }
        }
    }
    folders
});

/// A path as a folder and the rest, which is a file or starts with a folder of hooks.
fn split(path: &'static str) -> (&'static str, &'static str) {
    let (folder, file) = path.rsplit_once('/').unwrap_or(("", path));
    let is_hook_folder = file.is_empty() || file.starts_with("longrein");
    match folder.rsplit_once('/') {
        Some((outer, _)) if is_hook_folder => (outer, &path[outer.len() + 1..]),
        _ => (folder, file),
    }
}

/// The names of those folders and of what they hold.
pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    FOLDERS.iter().flat_map(|folder| {
        folder
            .files
            .iter()
            .chain(&folder.hook_folders)
            .copied()
            .chain(folder.name.rsplit('/').next())
    })
}

/// Whether `name` is that of a CLI's folder.
pub(crate) fn is_folder(name: &str) -> bool {
    Dialect::ALL.iter().any(|dialect| dialect.folder() == name)
}

/// The CLI that `program` starts.
pub(crate) fn started_by(program: &str) -> Option<Dialect> {
    Dialect::ALL
        .iter()
        .copied()
        .find(|dialect| !program.is_empty() && dialect.vendor().program == program)
}
