//! A profile must be complete and agree with itself. Each message says what to fill in.

use std::collections::HashSet;

use longrein_core::{Grade, MAX_BRIEF_BYTES, ModelId, Profile, VariableName, Version};

use crate::report::{Finding, require, skip};

type Check = fn(&Profile) -> Finding;

pub(super) const CHECKS: &[(&str, Check)] = &[
    ("identity", identity),
    ("versions", versions),
    ("offers", offers),
    ("flags", flags),
    ("claims", claims),
    ("rehearsing", rehearsing),
];

/// Whether `name` is lowercase words joined by hyphens, and so safe as a file name.
pub(crate) fn is_kebab_case(name: &str) -> bool {
    let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    name.split('-').all(|word| !word.is_empty() && word.chars().all(plain))
}

fn identity(profile: &Profile) -> Finding {
    require!(is_kebab_case(profile.id), "write the id {:?} in kebab-case", profile.id);
    require!(!profile.name.is_empty(), "set `name` to the product's name");
    require!(!profile.binaries.is_empty(), "set `binaries` to the names of the vendor's program");
    require!(!profile.install.is_empty(), "set `install` to how a user installs the CLI");
    require!(!profile.login.is_empty(), "set `login` to how a user signs in");
    Ok(())
}

fn versions(profile: &Profile) -> Finding {
    require!(!profile.versions.is_empty(), "set `versions` to those that the claims come from");
    for version in profile.versions {
        let parsed = Version::find(version).is_some_and(|found| found.as_str() == *version);
        require!(parsed, "write {version:?} in `versions` as a bare version, such as 1.2.3");
    }
    if let Some(pinned) = profile.package.map(|package| package.version) {
        require!(profile.versions.contains(&pinned), "add the pinned {pinned} to `versions`");
    }
    Ok(())
}

fn offers(profile: &Profile) -> Finding {
    require!(!profile.sandboxes.is_empty(), "set `sandboxes` to the modes that a plan can keep");
    require!(!profile.formats.is_empty(), "set `formats` to the output formats that are read");
    require!(
        (1..=MAX_BRIEF_BYTES).contains(&profile.max_brief_bytes),
        "keep `max_brief_bytes` between 1 and {MAX_BRIEF_BYTES}"
    );
    for name in profile.variables.iter().chain(profile.keys) {
        name.parse::<VariableName>()?;
    }
    for key in profile.keys {
        require!(!profile.variables.contains(key), "list {key} in `keys` alone, as it is secret");
    }
    Ok(())
}

fn flags(profile: &Profile) -> Finding {
    require!(
        !profile.flags.is_empty() || profile.help_args.is_empty(),
        "set `flags` to those of the help that a plan may hold"
    );
    for flag in profile.flags {
        require!(flag.starts_with('-') && !flag.contains([' ', '=']), "{flag:?} is no bare flag");
        require!(!profile.forbidden.contains(flag), "{flag} is in both `flags` and `forbidden`");
    }
    require!(
        !profile.forbidden.is_empty(),
        "set `forbidden` to the flags that bypass permissions or put a brief or key in argv"
    );
    Ok(())
}

fn claims(profile: &Profile) -> Finding {
    require!(!profile.claims.is_empty(), "set `claims` to what the code assumes about the CLI");
    for claim in profile.claims {
        let text = claim.text;
        let dated = humantime::parse_rfc3339(&format!("{}T00:00:00Z", claim.date)).is_ok();
        require!(dated, "date the claim {text:?} as YYYY-MM-DD");
        require!(!claim.source.is_empty() && !text.is_empty(), "give {text:?} a source and a text");
        require!(
            claim.grade != Grade::Rehearsed || profile.rehearsing.is_some(),
            "{text:?} is graded `rehearsed`, but the profile has no `rehearsing`"
        );
    }
    let mut seen = HashSet::new();
    for risk in profile.risks {
        let id = risk.id;
        require!(is_kebab_case(id) && seen.insert(id), "give {id:?} its own id in kebab-case");
        require!(!risk.text.is_empty(), "say what can go wrong in the risk {id}");
    }
    Ok(())
}

fn rehearsing(profile: &Profile) -> Finding {
    use longrein_core::Action::{Edit, Read, Shell, Write};

    let Some(rehearsing) = profile.rehearsing else {
        return skip("the CLI cannot be pointed at a scripted model");
    };
    rehearsing.model.parse::<ModelId>()?;
    let (path, text) = (|| "/project/marked".into(), || "marked".to_owned());
    for action in [
        Read { path: path() },
        Write { path: path(), content: text() },
        Edit { path: path(), old: text(), new: text() },
        Shell { command: text() },
    ] {
        let call = (rehearsing.tool_use)(&action);
        let carried = call.is_some_and(|call| call.input.to_string().contains("marked"));
        require!(carried, "make `tool_use` turn {action:?} into the CLI's own tool call");
    }
    Ok(())
}
