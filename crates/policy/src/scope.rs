//! The variables and the current folder of the shell being followed.

use std::collections::HashMap;
use std::rc::Rc;

use crate::arg::{Arg, UNKNOWN};
use crate::site::MAX_PATH_BYTES;

/// Not a valid name, so that no assignment can reach it.
const CWD: &str = ".";

/// Changes are logged and undone, because copying the scope for each subshell would be quadratic.
#[derive(Default)]
pub(crate) struct Scope {
    values: HashMap<String, Rc<[Arg]>>,
    undo: Vec<(String, Option<Rc<[Arg]>>)>,
}

impl Scope {
    /// A value that the command itself has set.
    pub(crate) fn get(&self, name: &str) -> Option<&Arg> {
        self.all(name)?.first()
    }

    /// Every element of an array, or of the arguments under the name `@`.
    pub(crate) fn all(&self, name: &str) -> Option<&Rc<[Arg]>> {
        self.values.get(name)
    }

    pub(crate) fn set(&mut self, name: &str, values: impl Into<Rc<[Arg]>>) {
        let old = self.values.insert(name.into(), values.into());
        self.undo.push((name.into(), old));
    }

    pub(crate) fn cwd(&self) -> &str {
        self.get(CWD).map_or("/", |cwd| &cwd.text)
    }

    pub(crate) fn enter(&mut self, folder: String) {
        let folder = if folder.len() > MAX_PATH_BYTES { UNKNOWN.into() } else { folder };
        self.set(CWD, [Arg::new(folder)]);
    }

    pub(crate) fn mark(&self) -> usize {
        self.undo.len()
    }

    pub(crate) fn restore(&mut self, mark: usize) {
        for (name, old) in self.undo.drain(mark..).rev() {
            match old {
                Some(old) => self.values.insert(name, old),
                None => self.values.remove(&name),
            };
        }
    }
}
