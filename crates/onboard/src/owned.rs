//! Whole files that longrein writes: agents and the skill. A line in each says so, and a file
//! without that line is the user's.

use serde_json::json;

pub(crate) const AGENT_PREFIX: &str = "longrein-";
const MARK: &str = "Written by longrein, which replaces this file unless you delete this line.";

const HOW_TO_VOTE: &str = "You are started to vote on a longrein panel. If you were given only a \
                           decision's id, `longrein panel brief NAME ID` prints your brief.";

/// A persona, to be written as a CLI's agent.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Agent {
    name: String,
    description: String,
    instructions: String,
}

/// How a CLI defines an agent.
#[derive(Debug, Clone, Copy)]
pub(crate) enum AgentForm {
    /// Markdown with this file extension and these further lines of front matter.
    Markdown(&'static str, &'static str),
    /// A layer of Codex's configuration.
    Toml,
}

impl Agent {
    /// `None` unless `name` is lower-case ASCII letters, digits, `-` and `_`.
    pub fn new(name: &str, description: &str, persona: &str) -> Option<Self> {
        let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c);
        (!name.is_empty() && name.chars().all(plain)).then(|| Self {
            name: format!("{AGENT_PREFIX}{name}"),
            description: format!("Panel member: {description}"),
            instructions: format!("{persona}\n\n{}\n", HOW_TO_VOTE.replace("NAME", name)),
        })
    }

    /// The file's name and contents.
    pub(crate) fn file(&self, form: AgentForm) -> (String, String) {
        let Self { name, description, instructions } = self;
        match form {
            AgentForm::Markdown(extension, more) => {
                (format!("{name}.{extension}"), markdown(name, description, more, instructions))
            }
            AgentForm::Toml => {
                let mut file = toml_edit::DocumentMut::new();
                file["name"] = toml_edit::value(name);
                file["description"] = toml_edit::value(description);
                file["developer_instructions"] = toml_edit::value(instructions);
                (format!("{name}.toml"), format!("# {MARK}\n{file}"))
            }
        }
    }
}

pub(crate) fn skill() -> String {
    let description = "Search and add remembered facts, track work items, and put a decision to a \
                       panel. Use it when asked to remember or recall something, to track work, or \
                       for independent opinions.";
    markdown("longrein", description, "", include_str!("skill.md"))
}

fn markdown(name: &str, description: &str, more: &str, body: &str) -> String {
    // A JSON string is a YAML string. Some CLIs end the front matter at any three hyphens.
    let description = json!(description).to_string().replace("---", r"-\u002d-");
    format!("---\n# {MARK}\nname: {name}\ndescription: {description}\n{more}---\n{body}")
}

pub(crate) fn is_ours(text: &str) -> bool {
    text.lines().take(2).any(|line| line.ends_with(MARK))
}

pub(crate) fn strip(text: &str) -> Result<String, String> {
    Ok(if is_ours(text) { String::new() } else { text.to_owned() })
}
