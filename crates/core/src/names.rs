//! Text values of a request that cannot hold a bad value.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{MAX_BRIEF_BYTES, Problem};

macro_rules! checked_text {
    ($(#[$meta:meta])* $name:ident, $check:ident) => {
        #[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        $(#[$meta])*
        pub struct $name(String);

        impl $name {
            /// The text.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = Problem;
            fn try_from(text: String) -> Result<Self, Problem> {
                $check(text).map(Self).map_err(Problem::bad_request)
            }
        }

        impl FromStr for $name {
            type Err = Problem;
            fn from_str(text: &str) -> Result<Self, Problem> {
                text.to_owned().try_into()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

checked_text! {
    /// The name of one model. Parsing refuses `auto` and `default`, whose meaning changes
    /// unannounced.
    ModelId, model
}

impl ModelId {
    /// Lets the vendor choose, which only a profile with `auto_model` admits.
    pub fn auto() -> Self {
        Self("auto".into())
    }
}

impl<'de> Deserialize<'de> for ModelId {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let text = String::deserialize(from)?;
        if text == Self::auto().0 {
            return Ok(Self::auto());
        }
        text.try_into().map_err(serde::de::Error::custom)
    }
}

checked_text! {
    /// Names one run: lowercase ASCII letters, digits and hyphens, not starting with a hyphen.
    ///
    /// It is never cleaned up or shortened, so distinct ids give distinct paths.
    #[derive(Deserialize)]
    #[serde(try_from = "String")]
    InvocationId, invocation
}

checked_text! {
    /// The name of an environment variable, without a value.
    #[derive(Deserialize)]
    #[serde(try_from = "String")]
    VariableName, variable
}

checked_text! {
    /// What the worker is asked to do: text that is not blank and within the size limit.
    #[derive(Deserialize)]
    #[serde(try_from = "String")]
    Brief, brief
}

fn model(text: String) -> Result<String, String> {
    if ["auto", "default"].iter().any(|vague| text.eq_ignore_ascii_case(vague)) {
        return Err(format!("the model `{text}` lets the vendor choose; name one with --model"));
    }
    let allowed = |c: char| c.is_ascii_alphanumeric() || "._-:/@[]+".contains(c);
    let starts_well = text.starts_with(|c: char| c.is_ascii_alphanumeric());
    if !starts_well || text.len() > 200 || !text.chars().all(allowed) {
        return Err(format!(
            "{text:?} is no model name; use letters, digits and `._-:/@[]+`, as the CLI lists it"
        ));
    }
    Ok(text)
}

fn invocation(text: String) -> Result<String, String> {
    let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    if !(1..=63).contains(&text.len()) || text.starts_with('-') || !text.chars().all(allowed) {
        return Err(format!(
            "{text:?} is no run id; use 1 to 63 lowercase letters, digits and hyphens, \
             starting with a letter or digit"
        ));
    }
    Ok(text)
}

fn variable(text: String) -> Result<String, String> {
    // The value may be a secret, so the message leaves it out.
    if let Some((name, _)) = text.split_once('=') {
        return Err(format!("--env takes a name only; export {name} and pass `--env {name}`"));
    }
    let allowed = |c: char| c.is_ascii_alphanumeric() || c == '_';
    if !text.starts_with(|c: char| !c.is_ascii_digit()) || !text.chars().all(allowed) {
        return Err("--env takes a variable's name: letters, digits and underscores".into());
    }
    Ok(text)
}

fn brief(mut text: String) -> Result<String, String> {
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    if text.len() > MAX_BRIEF_BYTES {
        return Err(format!(
            "the brief is over the limit of {} MiB; put the bulk in files that the worker can read",
            MAX_BRIEF_BYTES >> 20
        ));
    }
    if text.trim().is_empty() {
        return Err("the brief is empty; write what the worker should do".into());
    }
    if text.contains('\0') {
        return Err("the brief holds a NUL byte; save it as UTF-8 text".into());
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bad_values_are_refused() {
        for bad in ["", "auto", "Default", "-m", "a b", "a\n", "a\"b"] {
            assert!(bad.parse::<ModelId>().is_err(), "{bad:?}");
        }
        for bad in ["", "-a", "A", "a_b", "a/b", "..", "é", &"a".repeat(64)] {
            assert!(bad.parse::<InvocationId>().is_err(), "{bad:?}");
        }
        for bad in ["", "1A", "A B", "A=b"] {
            assert!(bad.parse::<VariableName>().is_err(), "{bad:?}");
        }
        for bad in ["", " \r\n", "\u{feff}", "a\0", &"a".repeat(MAX_BRIEF_BYTES + 1)] {
            assert!(bad.parse::<Brief>().is_err());
        }
    }

    #[test]
    fn a_value_given_to_env_is_not_repeated() {
        let problem = "KEY=hunter2".parse::<VariableName>().unwrap_err();
        assert!(!problem.detail.contains("hunter2"));
    }

    #[test]
    fn a_byte_order_mark_does_not_hide_how_the_brief_starts() {
        assert_eq!("\u{feff}/plan".parse::<Brief>().unwrap().as_str(), "/plan");
    }
}
