//! `longrein hook` beside `cc-safety-net hook`, on the same payloads.

use std::path::Path;

use anyhow::Result;

use super::figure::Figure;
use super::hook::{HARMLESS, HOOK, denial, payload, silence};
use super::measure::{race, time_reading};
use super::peers::SAFETY_NET;
use super::site::Site;

/// Both deny this. It is only ever text in a payload.
const DENIED: &str = "rm -rf /usr/share/longrein-bench";

pub(super) fn measure(site: &Site) -> Result<Vec<Figure>> {
    let Some(peer) = SAFETY_NET.program() else {
        return Ok(vec![Figure::skipped("cc-safety-net")]);
    };
    site.make_repository(1)?;
    let (harmless, denied) = (payload(site, "allow", HARMLESS)?, payload(site, "deny", DENIED)?);
    let ours = |payload: &Path| time_reading(&mut site.longrein(HOOK), payload);
    let theirs =
        |payload: &Path| time_reading(&mut site.command(&peer, "hook --coding-cli"), payload);
    let allowing = race(51, [&|| silence(&ours(&harmless)?), &|| silence(&theirs(&harmless)?)])?;
    let denying = race(
        51,
        [&|| denial(&ours(&denied)?, "destructive-delete"), &|| {
            denial(&theirs(&denied)?, "Rule: rm.")
        }],
    )?;
    Ok(vec![SAFETY_NET.compare("allow", allowing, "ms"), SAFETY_NET.compare("deny", denying, "ms")])
}
