//! What a preset and the options on top of it came to, for `--dry-run`.

use std::collections::BTreeMap;

use longrein_core::{Tolerance, Transport};
use serde_json::{Value, json};

use super::Prepared;
use crate::secrets::Secrets;

pub(super) fn of_preset(prepared: &Prepared, secrets: &Secrets) -> BTreeMap<&'static str, Value> {
    let Prepared { request, terms, plan, machine, .. } = prepared;
    let Some(preset) = request.preset else { return BTreeMap::new() };
    let masked = |texts: &[String]| texts.iter().map(|text| secrets.mask(text)).collect::<Value>();
    let tolerated: Vec<_> =
        Tolerance::ALL.iter().filter(|kind| terms.waivers.tolerates(**kind)).collect();
    let over_acp = plan.format.as_deref() == Some(Transport::Acp.name());
    BTreeMap::from([
        ("preset", json!(preset)),
        ("transport", json!(if over_acp { Transport::Acp } else { Transport::Headless })),
        ("sandbox", json!(request.sandbox)),
        ("boundary", json!(machine.backend())),
        ("read-only-workspace", json!(!request.writes())),
        ("guard", json!(request.guarded)),
        ("tolerate", json!(tolerated)),
        ("require-changes", json!(request.require_changes)),
        ("repair", json!(request.repair)),
        ("max-repeats", json!(request.limits.max_repeats)),
        ("enable", json!(request.enable)),
        ("setup", masked(&request.setup)),
        ("check", masked(&request.checks)),
        ("protect", masked(&request.protect)),
    ])
}
