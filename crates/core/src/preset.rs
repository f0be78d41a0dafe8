//! What each preset stands for.

use crate::{Preset, Request, Sandbox};

struct Values {
    writes: bool,
    /// Otherwise a denial is tolerated only where checks decide the run.
    tolerates_denials: bool,
    require_changes: bool,
    repair: u32,
    max_repeats: u64,
}

impl Preset {
    fn values(self) -> Values {
        match self {
            Self::Code => Values {
                writes: true,
                tolerates_denials: false,
                require_changes: true,
                repair: 2,
                max_repeats: 10,
            },
            Self::Review => Values {
                writes: false,
                tolerates_denials: true,
                require_changes: false,
                repair: 0,
                max_repeats: 10,
            },
        }
    }
}

impl Request {
    /// This request with the values of `preset`. Set a field afterwards to override one.
    #[must_use]
    pub fn with_preset(mut self, preset: Preset) -> Self {
        let values = preset.values();
        self.preset = Some(preset);
        self.sandbox = Sandbox::External;
        self.external.read_only_workspace = !values.writes;
        self.guarded = true;
        self.waivers.slips = true;
        self.waivers.denials = values.tolerates_denials;
        self.waivers.checked_denials = true;
        self.require_changes = values.require_changes;
        self.repair = values.repair;
        self.limits.max_repeats = Some(values.max_repeats);
        self
    }
}
