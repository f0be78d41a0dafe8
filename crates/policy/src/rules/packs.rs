//! The rules in `packs/*.toml`, which are written as a user writes rules.

use std::sync::OnceLock;

use super::Finding;
use super::custom::Custom;
use crate::event::{Event, Use};
use crate::site::Site;
use crate::{Level, RuleConfig};

type Texts = &'static [&'static str];

/// One rule, whose patterns are parsed when an event first comes that it could match.
#[derive(Debug)]
pub(crate) struct Packed {
    pub(crate) id: &'static str,
    pub(crate) reason: &'static str,
    /// Whether `commands` names this program.
    names: fn(&str) -> bool,
    commands: Texts,
    statements: Texts,
    fed_by: Texts,
    reads: Texts,
    writes: Texts,
    overwrites: Texts,
    outside_workspace: bool,
    compiled: OnceLock<Custom>,
}

include!(concat!(env!("OUT_DIR"), "/packs.rs"));

impl Packed {
    pub(crate) fn check(&self, event: Event, site: &Site) -> Option<Finding> {
        let could_match = match event {
            Event::Run(command) | Event::Implied(command) => (self.names)(command.program),
            Event::File(_, Use::Read) => !self.reads.is_empty(),
            Event::File(..) => !self.writes.is_empty() || !self.overwrites.is_empty(),
            _ => false,
        };
        if !could_match {
            return None;
        }
        // Where a user's own rule matches too, its reason is the better one.
        self.compiled.get_or_init(|| self.compile()).check(event, site).map(Finding::incidental)
    }

    fn compile(&self) -> Custom {
        let owned = |texts: Texts| texts.iter().map(|&text| text.to_owned()).collect();
        let rule = RuleConfig {
            statements: owned(self.statements),
            reads: owned(self.reads),
            writes: owned(self.writes),
            overwrites: owned(self.overwrites),
            outside_workspace: self.outside_workspace,
            ..RuleConfig::new(self.id, Level::Ask, self.reason)
        };
        Custom::packed(&rule, self.commands, self.fed_by)
    }
}
