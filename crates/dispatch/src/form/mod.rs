//! The form that an answer must have: how the worker is told, and how it is checked.

mod artifacts;

use std::path::Path;

use jsonschema::Validator;
use longrein_core::{Brief, Claims, Problem, Profile, Reason, Report, json_in_answer};
use serde_json::Value;

/// Some CLIs take the schema as one argument, which Linux limits to 128 KiB.
const MAX_SCHEMA_BYTES: usize = 100 << 10;

const CLAIMS_INSTRUCTIONS: &str = r#"When you have finished, reply with one JSON object and nothing else:

{"version":1,"status":"success","summary":"...","claims":["..."],"artifacts":[{"path":"src/a.rs","digest":"sha256:..."}],"checks":["..."],"limitations":["..."]}

- status: "success" only if all of the brief is done, otherwise "partial" or "failure".
- summary: the outcome, with the answer to any question that the brief asks.
- artifacts: each file that you created or changed and that still exists, by its path in the workspace. The digest is "sha256:" and the 64 hex digits that `sha256sum` prints. Every file is hashed again, so never guess a digest; leave out a file that you cannot hash and say so in limitations.
- claims, checks, limitations: what you assert, how you verified it, what is left. Lists may be empty."#;

pub(crate) enum Form {
    Text,
    Claims,
    Schema { text: String, validator: Box<Validator> },
}

impl Form {
    pub(crate) fn new(report: &Report) -> Result<Self, Problem> {
        let refuse =
            |why: String| Problem::bad_request(format!("the schema {why}; check --schema"));
        match report {
            Report::Text => Ok(Self::Text),
            Report::Claims => Ok(Self::Claims),
            Report::Schema(text) if text.len() > MAX_SCHEMA_BYTES => {
                Err(refuse("is over the limit of 100 KiB".into()))
            }
            Report::Schema(text) => {
                let schema: Value = json_in_answer(text.trim_start_matches('\u{feff}'))
                    .and_then(serde_json::from_str)
                    .map_err(|cause| refuse(format!("is not JSON: {cause}")))?;
                let validator = jsonschema::validator_for(&schema)
                    .map_err(|cause| refuse(format!("is not a usable JSON Schema: {cause}")))?;
                Ok(Self::Schema { text: schema.to_string(), validator: validator.into() })
            }
            _ => Err(Problem::unsupported("this release cannot check that kind of report")),
        }
    }

    /// The user's schema, on one line.
    pub(crate) fn schema(&self) -> Option<String> {
        match self {
            Self::Schema { text, .. } => Some(text.clone()),
            _ => None,
        }
    }

    /// The brief as the worker gets it.
    pub(crate) fn instruct(&self, brief: &str, profile: &Profile) -> Result<Brief, Problem> {
        let text = match self {
            Self::Claims => format!("{brief}\n\n{CLAIMS_INSTRUCTIONS}\n"),
            Self::Schema { text, .. } if !profile.structured_output => format!(
                "{brief}\n\nWhen you have finished, reply with JSON that fits this JSON Schema, \
                 and nothing else:\n\n{text}\n"
            ),
            _ => brief.to_owned(),
        };
        if text.len() > profile.max_brief_bytes {
            return Err(Problem::bad_request(format!(
                "the brief is over {}'s limit of {} bytes; put the bulk in files that the worker \
                 can read",
                profile.id, profile.max_brief_bytes
            )));
        }
        text.try_into()
    }

    pub(crate) fn check(&self, answer: &str, workspace: &Path) -> Result<(), Problem> {
        match self {
            Self::Text => Ok(()),
            Self::Claims => artifacts::verify(&Claims::parse(answer)?.artifacts, workspace),
            Self::Schema { validator, .. } => {
                let mismatch = |detail: String| Problem::new(Reason::SchemaMismatch, detail);
                let value: Value = json_in_answer(answer)
                    .and_then(serde_json::from_str)
                    .map_err(|cause| mismatch(format!("the answer is not JSON: {cause}")))?;
                validator.validate(&value).map_err(|cause| {
                    let at = cause.instance_path();
                    mismatch(format!("the answer does not fit the schema at `#{at}`: {cause}"))
                })
            }
        }
    }
}
