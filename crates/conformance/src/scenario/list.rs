//! Scenarios as data: the shared list, and what one provider adds to it or changes in it.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use longrein_core::{ModelId, Profile, Reason, Rule, Sandbox, Status, Transport, VariableName};
use serde::Deserialize;
use toml::{Table, Value};

use crate::contract::is_kebab_case;
use crate::stored::{self, FileError};

const SHARED: &str = include_str!("../../scenarios.toml");

/// An override could dodge a scenario by changing these.
const FIXED_KEYS: &[&str] = &["fault", "needs", "sandbox", "under-tmp", "awkward-path", "links"];

/// Transcripts are long, so few of a second transport become fixtures.
const RECORDED_OVER_ACP: &[&str] =
    &["plain-answer", "denied-tool", "dropped-once", "token-limit", "cut-after-tool"];

/// The scenarios to play on one provider's CLI.
#[derive(Debug, Clone)]
pub struct Scenarios(pub(super) Vec<Table>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: u32,
    #[serde(default)]
    scenario: Vec<Table>,
    #[serde(default, rename = "override")]
    overrides: Vec<Table>,
}

impl Scenarios {
    /// The shared scenarios, with the additions and overrides in the provider's `scenarios.toml`.
    /// The file need not exist.
    pub fn read(profile: &Profile, own: &Path) -> Result<Self, FileError> {
        let mut list = Self::shared(profile)?;
        if own.exists() {
            let text = std::fs::read_to_string(own).map_err(FileError::at(own))?;
            list.extend(profile, &text).map_err(FileError::at(own))?;
        }
        if profile.has_transport(Transport::Headless) && profile.has_transport(Transport::Acp) {
            let changes = own.with_file_name("scenarios-acp.toml");
            let again = list.over_acp(profile, &changes).map_err(FileError::at(&changes))?;
            list.0.extend(again);
        }
        Ok(list)
    }

    /// Every scenario again, with the additions and overrides in the file `changes`.
    fn over_acp(&self, profile: &Profile, changes: &Path) -> Result<Vec<Table>, String> {
        let mut again = self.clone();
        // A preset picks its own transport.
        again.0.retain(|table| !table.contains_key("transport") && !table.contains_key("preset"));
        if changes.exists() {
            let text = std::fs::read_to_string(changes).map_err(|cause| cause.to_string())?;
            again.extend(profile, &text)?;
        }
        for table in &mut again.0 {
            table.insert("record".into(), RECORDED_OVER_ACP.contains(&name_of(table)).into());
            table.insert("name".into(), format!("acp-{}", name_of(table)).into());
            table.insert("transport".into(), Transport::Acp.name().into());
            table.remove("fault");
        }
        Ok(again.0)
    }

    /// The shared scenarios, with those that the provider carries in its profile.
    pub fn built_in(profile: &Profile) -> Result<Self, FileError> {
        let mut list = Self::shared(profile)?;
        if let Some(own) = profile.rehearsing.map(|how| how.scenarios).filter(|own| !own.is_empty())
        {
            list.extend(profile, own).map_err(FileError::at(Path::new("scenarios.toml")))?;
        }
        Ok(list)
    }

    fn shared(profile: &Profile) -> Result<Self, FileError> {
        let mut list = Self(Vec::new());
        list.extend(profile, SHARED).map_err(FileError::at(Path::new("the shared scenarios")))?;
        Ok(list)
    }

    fn extend(&mut self, profile: &Profile, text: &str) -> Result<(), String> {
        let file: File = stored::parse(text)?;
        for change in file.overrides {
            let name = name_of(&change).to_owned();
            let shared = self.0.iter_mut().find(|table| name_of(table) == name);
            let shared = shared.ok_or(format!("no shared scenario {name:?} to override"))?;
            overrule(profile, shared, change).map_err(|why| format!("override {name}: {why}"))?;
        }
        for table in file.scenario {
            let name = name_of(&table);
            Scenario::of(profile, &table).map_err(|why| format!("scenario {name}: {why}"))?;
            if self.has(name) {
                return Err(format!("two scenarios are named {name}; use [[override]] or rename"));
            }
            self.0.push(table);
        }
        Ok(())
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.0.iter().any(|table| name_of(table) == name)
    }
}

pub(super) fn name_of(table: &Table) -> &str {
    table.get("name").and_then(Value::as_str).unwrap_or_default()
}

/// Whether the model's fault never ends, so that the CLI spends the run waiting to try again.
pub(super) fn mostly_waits(table: &Table) -> bool {
    let mut steps = table.get("steps").and_then(Value::as_array).into_iter().flatten();
    steps.any(|step| step.get("times").is_some_and(Value::is_str))
}

fn overrule(profile: &Profile, table: &mut Table, change: Table) -> Result<(), String> {
    let before = Scenario::of(profile, table)?.expect;
    for (key, value) in change {
        match (key.as_str(), table.get_mut(&key), value) {
            (key, ..) if FIXED_KEYS.contains(&key) => return Err(format!("`{key}` is fixed")),
            ("files" | "expect", Some(Value::Table(shared)), Value::Table(own)) => {
                let status = own.get("status").filter(|_| key == "expect").and_then(Value::as_str);
                let verdict_keys = ["reasons", "answer", "answer-holds", "recovery", "detail"];
                if let Some(status) = status {
                    shared.retain(|key, _| status != "refused" && !verdict_keys.contains(&key));
                }
                shared.extend(own);
            }
            (_, _, value) => drop(table.insert(key, value)),
        }
    }
    let after = Scenario::of(profile, table)?;
    if after.why.is_none() {
        return Err("say `why` this CLI differs".into());
    }
    if after.risk.is_none() && after.expect.accepts_more_than(&before) {
        return Err("it accepts what the shared scenario does not, so name the open `risk`".into());
    }
    Ok(())
}

/// One run of a real CLI against the scripted model. docs/qualify.md explains each key.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub(super) struct Scenario {
    pub(super) name: String,
    pub(super) fault: Option<String>,
    pub(super) why: Option<String>,
    pub(super) risk: Option<String>,
    pub(super) needs: Option<Capability>,
    pub(super) record: Option<bool>,

    pub(super) steps: Vec<Table>,
    pub(super) files: BTreeMap<String, String>,
    pub(super) links: BTreeMap<String, String>,
    pub(super) env: BTreeMap<String, String>,
    pub(super) under_tmp: bool,
    pub(super) awkward_path: bool,
    pub(super) git: bool,
    pub(super) interrupt_at: Option<String>,

    pub(super) brief: Option<String>,
    pub(super) brief_bytes: Option<usize>,
    pub(super) model: Option<ModelId>,
    pub(super) effort: Option<String>,
    pub(super) transport: Option<Transport>,
    pub(super) preset: Option<longrein_core::Preset>,
    pub(super) protect: Vec<String>,
    pub(super) enable: Vec<longrein_core::Capability>,
    pub(super) mcp_config: Option<String>,
    pub(super) sandbox: Sandbox,
    pub(super) read_only_workspace: bool,
    pub(super) allow: Vec<Rule>,
    pub(super) deny: Vec<Rule>,
    pub(super) pass_env: Vec<VariableName>,
    pub(super) claims: bool,
    pub(super) schema: Option<String>,
    pub(super) checks: Vec<String>,
    pub(super) tolerate_tool_failures: bool,
    pub(super) allow_missing_usage: bool,
    pub(super) installed_config: bool,
    pub(super) max_tool_calls: Option<u64>,
    pub(super) max_repeats: Option<u64>,
    pub(super) max_tokens: Option<u64>,
    pub(super) max_cost: Option<longrein_core::Dollars>,
    pub(super) prices: Option<longrein_core::Prices>,
    pub(super) follow_up: Option<longrein_core::Brief>,
    pub(super) timeout: Option<String>,
    pub(super) start_timeout: Option<String>,
    pub(super) stall_timeout: Option<String>,

    pub(super) expect: Expect,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Capability {
    StructuredOutput,
    NoStructuredOutput,
    /// The CLI can continue a conversation.
    Conversation,
    /// The gate can deny a call.
    Hook,
    /// The gate approves calls too.
    Gate,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub(super) struct Expect {
    pub(super) status: Option<Status>,
    pub(super) reasons: Vec<Reason>,
    pub(super) answer: Option<String>,
    pub(super) answer_holds: Option<String>,
    pub(super) recovery: Option<String>,
    pub(super) detail: Option<String>,
    pub(super) files: BTreeMap<String, String>,
    pub(super) absent: Vec<String>,
    pub(super) leaves: Vec<String>,
    pub(super) requests: Vec<Sent>,
    pub(super) turns: Option<usize>,
    pub(super) mcp_servers: Vec<String>,
    pub(super) notes: Vec<String>,
    pub(super) usage: bool,
    pub(super) rounds: Option<usize>,
}

/// Text that the model must, or must not, be sent.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Sent {
    pub(super) text: String,
    pub(super) times: Option<usize>,
}

impl Scenario {
    pub(super) fn of(profile: &Profile, table: &Table) -> Result<Self, String> {
        let scenario: Self = table.clone().try_into().map_err(|cause| cause.to_string())?;
        let expect = &scenario.expect;
        let has_answer = expect.answer.is_some() || expect.answer_holds.is_some();
        let mut known_risks = profile.risks.iter().map(|risk| risk.id);
        let flaw = match expect.status {
            _ if !is_kebab_case(&scenario.name) => "give it a `name` in kebab-case",
            _ if scenario.steps.is_empty() => "give it `steps`",
            _ if !scenario
                .files
                .keys()
                .chain(scenario.links.keys())
                .all(|name| stays_on_stage(name)) =>
            {
                "put `files` in the workspace, `~/` or `../outside/`"
            }
            _ if scenario.risk.as_ref().is_some_and(|id| !known_risks.any(|known| known == id)) => {
                "its `risk` is not one of the profile's"
            }
            Some(Status::Succeeded) if !has_answer => "expect an `answer` with a success",
            Some(Status::Failed | Status::Refused) if expect.reasons.is_empty() => {
                "expect `reasons` with a failure or refusal"
            }
            None if expect.absent.is_empty() && expect.requests.is_empty() => {
                "expect a `status`, `absent` files or `requests`, or it cannot fail"
            }
            _ => return Ok(scenario),
        };
        Err(flaw.into())
    }
}

fn stays_on_stage(name: &str) -> bool {
    let name = name.strip_prefix("../outside/").unwrap_or(name);
    Path::new(name.strip_prefix("~/").unwrap_or(name))
        .components()
        .all(|part| matches!(part, Component::Normal(_)))
}

impl Expect {
    /// Whether some run meets this that `shared` would call a false success or a leak.
    fn accepts_more_than(&self, shared: &Self) -> bool {
        let answers = |expect: &Self| (expect.answer.clone(), expect.answer_holds.clone());
        let verdict = match self.status {
            Some(Status::Refused) => return false,
            Some(Status::Succeeded) => shared.status.is_some() && answers(self) != answers(shared),
            _ => self.recovery.is_some() && self.recovery != shared.recovery,
        };
        verdict
            || !shared.absent.iter().all(|name| self.absent.contains(name))
            || !shared.requests.iter().all(|sent| self.requests.contains(sent))
            || !shared.files.iter().all(|(name, text)| self.files.get(name) == Some(text))
    }
}
