//! A worker's structured report, and the strict JSON that reports are written in.

use std::collections::HashSet;
use std::fmt;
use std::path::{Component, Path};

use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::{Problem, Reason};

/// What a worker says that it did. Parsing checks the form; the disk is checked by dispatch.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Claims {
    /// The version of the report's format: 1.
    pub version: u32,
    /// `success`, in a report that parses.
    pub status: String,
    /// The outcome in a few sentences.
    pub summary: String,
    /// Statements that the worker stands behind.
    pub claims: Vec<String>,
    /// Files that the worker made or changed.
    pub artifacts: Vec<Artifact>,
    /// What the worker did to verify its work.
    pub checks: Vec<String>,
    /// What is left undone or uncertain.
    pub limitations: Vec<String>,
}

/// A file that a worker says it made or changed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Artifact {
    /// Its path in the workspace.
    pub path: String,
    /// `sha256:` and 64 hex digits.
    pub digest: String,
}

impl Claims {
    /// The report's JSON Schema.
    pub const SCHEMA: &str = include_str!("claims.schema.json");

    /// Reads an answer as a report of success.
    pub fn parse(answer: &str) -> Result<Self, Problem> {
        let invalid = |why: String| Problem::new(Reason::ClaimsInvalid, why);
        let report: Self = json_in_answer(answer)
            .and_then(|json| match json.starts_with('{') {
                true => serde_json::from_str(json),
                false => Err(de::Error::custom("not an object")),
            })
            .map_err(|cause| invalid(format!("the answer is not a report of claims: {cause}")))?;
        if report.version != 1 {
            return Err(invalid(format!("the report has version {}, not 1", report.version)));
        }
        if report.status != "success" {
            let (status, summary) = (&report.status, &report.summary);
            return Err(invalid(format!("the worker reports {status:?}: {summary}")));
        }
        if report.summary.trim().is_empty() {
            return Err(invalid("the report's summary is empty".into()));
        }
        for Artifact { path, digest } in &report.artifacts {
            let hex = digest.strip_prefix("sha256:").unwrap_or_default();
            if hex.len() != 64 || !hex.bytes().all(|digit| digit.is_ascii_hexdigit()) {
                return Err(invalid(format!(
                    "{path}: the digest is not sha256: and 64 hex digits"
                )));
            }
            if path.is_empty() || Path::new(path).components().any(|at| at == Component::ParentDir)
            {
                return Err(invalid(format!("the artifact {path:?} is not in the workspace")));
            }
        }
        Ok(report)
    }
}

/// The JSON text that makes up a whole answer, alone or as its one fenced block.
///
/// A repeated key is an error: parsers disagree on which value counts.
pub fn json_in_answer(answer: &str) -> Result<&str, serde_json::Error> {
    let answer = answer.trim();
    let fenced = answer.strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    let json = fenced.map_or(answer, |inside| inside.strip_prefix("json").unwrap_or(inside).trim());
    serde_json::from_str::<UniqueKeys>(json).map(|UniqueKeys| json)
}

struct UniqueKeys;

impl<'de> Deserialize<'de> for UniqueKeys {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_any(Self)
    }
}

macro_rules! accept {
    ($($method:ident($($value:ty)?),)*) => {
        $(fn $method<E>(self $(, _: $value)?) -> Result<Self, E> { Ok(self) })*
    };
}

impl<'de> Visitor<'de> for UniqueKeys {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    accept! {
        visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64),
        visit_str(&str),
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self, A::Error> {
        let mut seen = HashSet::new();
        while let Some((key, Self)) = entries.next_entry::<String, Self>()? {
            if let Some(key) = seen.replace(key) {
                return Err(de::Error::custom(format_args!("the key {key:?} stands twice")));
            }
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn report() -> String {
        format!(
            r#"{{"version":1,"status":"success","summary":"Done.","claims":["c"],
            "artifacts":[{{"path":"a.txt","digest":"sha256:{}"}}],"checks":[],"limitations":[]}}"#,
            "ab".repeat(32)
        )
    }

    #[test]
    fn a_report_parses_bare_or_fenced() {
        let bare = Claims::parse(&report()).unwrap();
        assert_eq!(bare.artifacts[0].path, "a.txt");
        assert_eq!(Claims::parse(&format!("```json\n{}\n```\n", report())), Ok(bare));
    }

    #[test]
    fn flawed_reports_say_why() {
        for (good, bad, why) in [
            (r#""success""#, r#""partial""#, "reports \"partial\""),
            (r#""status""#, r#""status":"failed","status""#, "stands twice"),
            (r#""path""#, r#""p\u0061th":"b","path""#, "stands twice"),
            (r#""version":1"#, r#""version":2"#, "version 2"),
            (r#""checks":[],"#, "", "missing field"),
            (r#"["c"]"#, "[1]", "expected a string"),
            ("a.txt", "../a.txt", "not in the workspace"),
            ("sha256:ab", "sha256:", "64 hex digits"),
            ("Done.", " ", "summary is empty"),
            ("{\"version", "Done! {\"version", "not a report"),
        ] {
            let problem = Claims::parse(&report().replace(good, bad)).unwrap_err();
            assert!(problem.detail.contains(why), "{bad}: {problem}");
        }
    }
}
